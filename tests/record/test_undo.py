"""Undo takes back one change and keeps the later ones."""

import json
import random

import pytest
from support import read, snapshot, titles, write

from memskill import MemskillError


def test_each_kind_of_change_is_undone_to_the_byte(example):
    first, second = (entry.id for entry in example.entries()[:2])
    before = snapshot(example.path)
    for change in (
        lambda: example.remember("Cache the lockfile in CI"),
        lambda: example.remember("Tulips want cold winters"),
        lambda: example.remember("Use euros", type="decision"),
        lambda: example.remember("Use bun", type="preference", supersedes=first),
        lambda: example.remember("More", into=first),
        lambda: example.edit(first, title="Renamed", text="Reworded"),
        lambda: example.move(first, type="fact"),
        lambda: example.link(first, second),
        lambda: example.forget(first),
    ):
        change()
        assert snapshot(example.path) != before
        example.undo()
        assert snapshot(example.path) == before


@pytest.mark.parametrize("options", [{"category": "workflow"}, {"type": "decision"}, {"type": "fact"}])
def test_a_middle_write_goes_and_the_later_ones_stay(vault, options):
    saved = [vault.remember(f"Deploy the {word} service with helm", title=word, **options) for word in "ABC"]
    vault.undo(saved[1].change)
    assert titles(vault.entries()) == ["C", "A"]
    assert all(len(entry.links) == 1 for entry in vault.entries())
    assert not any(b"the B service" in data or b"*B*" in data for data in snapshot(vault.path).values())
    counted = json.loads(read(vault.path / "knowledge-base/_index.json"))["totalEntries"]
    assert counted == (2 if "category" in options else 0)
    assert read(vault.path / "log.md").count("] write | ") == 3


def test_an_edit_is_undone_field_by_field(vault):
    entry = vault.remember("One", title="T", tags=["a"]).entry
    renamed = vault.edit(entry.id, title="U", tags=["a", "b"])
    vault.edit(entry.id, text="Two", tags=["a", "b", "c"])
    vault.move(entry.id, category="elsewhere")
    vault.undo(renamed.change)
    now = vault.get(entry.id)
    assert (now.title, now.text, now.tags, now.category) == ("T", "Two", ("a", "c"), "elsewhere")


@pytest.mark.parametrize(("kind", "left"), [("lesson", "- One\n- Three"), ("fact", "One\n\nThree")])
def test_the_first_of_two_merges_is_undone(vault, kind, left):
    entry = vault.remember("One", type=kind).entry
    second = vault.remember("Two", into=entry.id)
    vault.remember("Three", into=entry.id)
    vault.undo(second.change)
    assert vault.get(entry.id).text == left


def test_a_move_is_undone_under_a_later_edit(vault):
    entry = vault.remember("One", title="T", category="here").entry
    moved = vault.move(entry.id, type="fact")
    vault.edit(entry.id, text="Two")
    vault.undo(moved.change)
    assert [(each.path, each.text) for each in vault.entries()] == [("knowledge-base/here.md", "Two")]


@pytest.mark.parametrize("options", [{"category": "workflow"}, {"type": "decision"}])
def test_a_forgotten_entry_returns_to_its_place(vault, options):
    entries = [vault.remember(word, **options).entry for word in ("alpha", "beta", "gamma")]
    forgot = vault.forget(entries[1].id)
    vault.remember("delta", **options)
    vault.undo(forgot.change)
    headings = [line.split()[-1] for line in read(vault.path / entries[0].path).split("\n") if line.startswith("## ")]
    expected = ["alpha", "beta", "gamma", "delta"]
    assert headings == (expected if "category" in options else ["state", *reversed(expected)])


def test_the_change_in_the_way_is_named_and_nothing_is_lost(vault):
    created = vault.remember("One", title="T")
    edited = vault.edit(created.entry.id, text="Two")
    vault.remember("Unrelated tulips")
    before = snapshot(vault.path, without=())
    with pytest.raises(MemskillError, match=f"change {edited.change} .* is in the way"):
        vault.undo(created.change)
    assert snapshot(vault.path, without=()) == before
    vault.undo(edited.change)
    vault.undo(created.change)
    assert titles(vault.entries()) == ["Unrelated tulips"]


def test_a_hand_edit_is_recorded_first_skipped_by_bare_undo_and_kept(vault):
    entry = vault.remember("One", title="T", type="fact").entry
    path = vault.path / entry.path
    write(path, read(path).replace("\nOne\n", "\nBy hand\n"))
    vault.edit(entry.id, text="By the agent")
    assert [change.op for change in vault.log()][:3] == ["update", "external", "write"]
    vault.undo()
    assert vault.get(entry.id).text == "By hand"
    external = next(change for change in vault.log() if change.op == "external")
    with pytest.raises(MemskillError, match=f"change {external.id} .* is in the way"):
        vault.undo()
    vault.undo(external.id)
    assert vault.get(entry.id).text == "One"


def test_a_file_deleted_by_hand_can_be_brought_back(vault):
    entry = vault.remember("One", category="here").entry
    (vault.path / entry.path).unlink()
    vault.remember("Two", type="fact")
    vault.undo(next(change.id for change in vault.log() if change.op == "external"))
    assert vault.get(entry.id) == entry


def test_bare_undo_walks_back_and_an_undo_can_be_undone(vault):
    first = vault.remember("alpha")
    vault.remember("beta")
    vault.undo()
    undone = vault.undo()
    assert vault.entries() == []
    with pytest.raises(MemskillError, match="nothing to undo"):
        vault.undo()
    with pytest.raises(MemskillError, match=f"memskill undo {undone.change}"):
        vault.undo(first.change)
    vault.undo(undone.change)
    assert titles(vault.entries()) == ["alpha"]
    vault.undo()
    assert vault.entries() == []


def test_undoing_a_supersession_reopens_the_old_entry(vault):
    old = vault.remember("We use npm", type="fact").entry
    new = vault.remember("We moved to pnpm", type="fact", supersedes=old.id)
    vault.remember("Tulips", type="fact")
    vault.undo(new.change)
    assert vault.get(old.id) == old
    assert "(we-use-npm.md)" in read(vault.path / "memory/MEMORY.md")


@pytest.mark.parametrize("seed", range(3))
def test_independent_changes_are_undone_in_any_order(vault, seed):
    rng = random.Random(seed)
    places = [{"category": "workflow"}, {"type": "decision"}, {"type": "fact"}]
    ids = [
        vault.remember(f"Deploy service {n} with helm", title=f"T{n}", **rng.choice(places)).entry.id for n in range(8)
    ]

    def state():
        return {entry.id: (entry.title, entry.text, entry.path) for entry in vault.entries()}

    start = state()
    actions = [
        vault.forget,
        lambda key: vault.edit(key, title=f"New {key}", text=f"Other {key}"),
        lambda key: vault.move(key, category="moved"),
    ]
    changes = [(key, rng.choice(actions)(key).change) for key in ids]
    rng.shuffle(changes)
    for key, change in changes:
        expected = state() | {key: start[key]}
        vault.undo(change)
        assert state() == expected

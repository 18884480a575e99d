"""edit, move, link and forget."""

import json

import pytest
from support import read, titles, write

from memskill import MemskillError, Vault


def by_title(vault, title):
    return next(entry for entry in vault.entries() if entry.title == title)


def test_a_new_title_keeps_the_id_and_every_link(example):
    entry = by_title(example, "Frozen installs in CI")
    write(
        example.path / "memory/see.md",
        "See [[workflow#Frozen installs in CI|this]], not `[[workflow#Frozen installs in CI]]`.\n",
    )
    example.edit(entry.id, title="Locked installs")
    assert example.get(entry.id).title == "Locked installs"
    assert "**Related:** [[workflow#Locked installs]]" in read(example.path / entry.path)
    assert (
        read(example.path / "memory/see.md")
        == "See [[workflow#Locked installs|this]], not `[[workflow#Frozen installs in CI]]`.\n"
    )


def test_old_wording_stops_matching_after_an_edit(vault):
    entry = vault.remember("Bundle with webpack").entry
    assert vault.edit(entry.id, text="Bundle with esbuild").entry.title == "Bundle with esbuild"
    assert vault.search("webpack") == []


def test_an_edit_from_an_old_version_is_refused(vault):
    entry = vault.remember("One", title="T", type="fact").entry
    vault.edit(entry, text="Two")
    with pytest.raises(MemskillError, match="changed since you read it"):
        vault.edit(entry, text="Three")
    assert vault.get(entry.id).text == "Two"


def test_a_move_between_categories_takes_hand_written_lines_and_links_along(example):
    path = example.path / "knowledge-base/workflow.md"
    write(path, read(path).replace("**Keywords:** lockfile", "**Owner:** platform\n**Keywords:** lockfile"))
    entry = by_title(example, "Frozen installs in CI")
    moved = example.move(entry.id, category="builds").entry
    assert moved == entry._replace(path="knowledge-base/builds.md")
    assert "[[builds#Frozen installs in CI]]" in read(path)
    rows = json.loads(read(example.path / "knowledge-base/_index.json"))["categories"]
    assert [(row["id"], row["count"]) for row in rows] == [("workflow", 1), ("builds", 1)]


def test_an_entry_loses_nothing_on_a_tour_of_the_formats(vault):
    start = vault.remember(
        "## One\n```\ntwo", title="T", tags=["a b"], files=["x.py"], summary="When", source="url:x"
    ).entry
    for destination, folder in [
        ({"type": "decision"}, "JOURNAL.md"),
        ({"type": "fact"}, "memory"),
        ({"skill": "pdf", "type": "experience"}, "experience"),
        ({"category": start.category}, "knowledge-base"),
    ]:
        assert vault.move(start.id, **destination).entry.path.startswith(folder)
    assert vault.entries() == [start]


def test_a_link_is_written_on_both_ends_and_can_be_removed(example):
    note, decision = by_title(example, "Package manager"), by_title(example, "Store prices as whole cents")
    example.link(note.id, decision.id, note="same week")
    assert "- [[JOURNAL#2026-04-02 — Store prices as whole cents]] — same week\n" in read(example.path / note.path)
    assert "- **related:** [[package-manager]] (same week)\n" in read(example.path / "JOURNAL.md")
    assert example.link(decision.id, note.id).outcome == "unchanged"
    example.link(note.id, decision.id, remove=True)
    assert (example.get(note.id), example.get(decision.id)) == (note, decision)


def test_forgetting_removes_the_entry_its_links_and_its_count(example):
    example.forget(by_title(example, "Frozen installs in CI").id)
    assert "Frozen" not in read(example.path / "knowledge-base/workflow.md")
    assert json.loads(read(example.path / "knowledge-base/_index.json"))["totalEntries"] == 1
    assert "Frozen installs in CI" not in titles(example.search("frozen installs"))


def test_a_copied_id_is_reported_rather_than_guessed(vault):
    entry = vault.remember("One", type="fact").entry
    write(vault.path / "memory/copy.md", read(vault.path / entry.path))
    with pytest.raises(MemskillError, match=r"memory/copy\.md"):
        vault.forget(entry.id)


def test_a_newer_format_opens_read_only(vault):
    vault.remember("Tulips want cold winters")
    config = vault.path / ".mem-skill.config.json"
    write(config, read(config).replace('"format": 1', '"format": 2'))
    assert len(Vault.open(vault.path).search("tulips")) == 1
    with pytest.raises(MemskillError, match="Upgrade memskill"):
        vault.remember("Roses")


def test_a_symlink_leads_neither_a_read_nor_a_write_outside(vault, tmp_path):
    write(tmp_path / "outside/canary.md", "canary\n")
    (vault.path / "knowledge-base/workflow.md").symlink_to(tmp_path / "outside/canary.md")
    (vault.path / "memory").symlink_to(tmp_path / "outside")
    assert vault.search("canary") == []
    for options in ({"category": "workflow"}, {"type": "fact"}):
        with pytest.raises(MemskillError, match="symlink"):
            vault.remember("x", **options)
    assert [read(path) for path in (tmp_path / "outside").iterdir()] == ["canary\n"]

"""Words that the user takes back are in no file that is committed or synced."""

import json

import pytest
from machines import Machine, bare, settle
from support import ask, at_terminal, git, holding, read, run, snapshot, titles, write

from memskill import Vault
from memskill.formats import listings
from memskill.merge import trees

TEXT = 'Chemotherapy with "Doctor Quokka" and "Nurse Wombat" (ward 4) is on Thursdays'
WORDS = ("chemotherapy", "quokka", "wombat")
KINDS = [{"type": "fact"}, {"type": "decision"}, {}, {"category": "workflow"}, {"category": "diary"}, {"skill": "cal"}]
WAYS = {
    "forget": lambda vault, saved: vault.forget(saved.entry.id),
    "undo": lambda vault, saved: vault.undo(saved.change),
    "edit": lambda vault, saved: vault.edit(saved.entry.id, text="The standup is on Thursdays"),
}


@pytest.fixture
def pair(tmp_path):
    remote = bare(tmp_path / "remote.git")
    return Machine(tmp_path, "desk", remote), Machine(tmp_path, "laptop", remote)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("options", KINDS, ids=str)
def test_no_file_keeps_the_words_and_an_undo_restores_the_rest(vault, options, way):
    saved = vault.remember(TEXT, **options)
    other = vault.remember("Release on Mondays", **(options or {"category": saved.entry.category}))
    vault.link(saved.entry.id, other.entry.id)
    before = snapshot(vault.path)
    WAYS[way](vault, saved)
    assert holding(WORDS, vault.path) == []
    assert '"Release on Mondays"' in read(vault.path / "log.md")
    assert len(listings.read_log("log.md", (vault.path / "log.md").read_bytes())) == 5
    vault.undo(vault.log()[0].id)
    assert snapshot(vault.path) == before


def test_a_move_to_another_vault_leaves_nothing_and_is_logged_once(vault):
    at_terminal("config", "log.reads", "true")
    entry = vault.remember(TEXT, type="fact").entry
    run("recall", "chemotherapy")
    at_terminal("move", entry.id, "--global")
    assert holding(WORDS, vault.path) == []
    listed = ask("log")["changes"]
    assert all(change["id"] for change in listed if change["op"] != "read")
    assert sum("Chemotherapy" in change["message"] for change in listed if change["op"] == "move") == 1


def test_a_renamed_note_keeps_its_links_and_its_place_in_the_list(vault):
    first = vault.remember("Bob leaves the payments team in March", type="fact")
    other = vault.remember("Bob leads the payments team until March", type="person").entry
    vault.link(first.entry.id, other.id)
    assert "bob" in vault.get(other.id).links[0].note
    edits = [
        vault.edit(first.entry.id, text=f"{who} the payments team in March") for who in ("Someone leaves", "Ann joins")
    ]
    assert b"bob" not in snapshot(vault.path)[edits[1].entry.path].lower().replace(b"[[bob-leads", b"")
    assert vault.get(other.id).links[0].target == "ann-joins-the-payments-team-in-march"
    assert read(vault.path / "memory/MEMORY.md").startswith("- [Ann joins the payments team in March](ann-joins-")


def test_an_entry_can_be_undone_after_its_category_was_renamed(vault):
    first = vault.remember(TEXT).entry
    second = vault.remember("Release on Mondays", category=first.category)
    vault.forget(first.id)
    assert vault.get(second.entry.id).category == "release-mondays"
    vault.undo(second.change)
    assert vault.entries() == []


def test_keywords_come_back_with_their_entry_after_later_changes(vault):
    def keywords():
        return json.loads(read(vault.path / "knowledge-base/_index.json"))["categories"][-1]["keywords"]

    entry = vault.remember(TEXT, category="diary").entry
    vault.remember("Release on Mondays", category="diary")
    forgot = vault.forget(entry.id)
    vault.remember("Lunch at noon", category="diary")
    assert "chemotherapy" not in keywords()
    vault.undo(forgot.change)
    assert "chemotherapy" in keywords()


def test_old_lines_are_cleared_and_other_peoples_stay(vault):
    theirs = (
        'Notes by Ann: "Gone" was a fine title\n'
        '## [2026-04-08] write | Recorded to knowledge-base/lost.md: "Never known here"\n'
        '## [2026-04-08] meeting | Talked about "Gone"\n'
    )
    ours = '## [2026-04-09] write | Recorded to {0}: "{1}"\n## [2026-04-10] forget | Forgot from {0}: "{1}"\n'
    head = read(vault.path / "log.md") + theirs
    write(vault.path / "log.md", head + ours.format("memory/gone.md", "Gone"))
    vault.remember("Tulips")
    assert read(vault.path / "log.md").startswith(head + ours.format("[withdrawn]", "[withdrawn]"))


def test_a_merge_by_entry_withdraws_from_the_lines_of_both_sides(vault):
    entry = vault.remember(TEXT, type="fact").entry
    base = snapshot(vault.path, without=(".mem-skill.config.json",))
    line = f"## [2027-01-01] read | Loaded knowledge: {entry.path[7:]}, other.md\n"
    theirs = base | {"log.md": base["log.md"] + line.encode()}
    vault.forget(entry.id)
    merged = trees.merge(base, snapshot(vault.path, without=(".mem-skill.config.json",)), theirs, log="log.md")
    assert b"Loaded knowledge: [withdrawn], other.md\n" in merged["log.md"]
    assert b"hemotherapy" not in b"".join(merged.values())


def test_what_a_merge_of_lines_brings_back_goes_with_the_next_write(repo, monkeypatch, tmp_path):
    vault = Vault.init(repo, model=False)
    write(repo / ".gitattributes", "log.md merge=union\n")
    entry = vault.remember(TEXT, type="fact").entry
    git(repo, "add", "."), git(repo, "commit", "-qm", "Save"), git(repo, "checkout", "-qb", "side")
    vault.remember("Use euros", type="decision")
    git(repo, "add", "."), git(repo, "commit", "-qm", "Euros"), git(repo, "checkout", "-q", "main")
    vault.forget(entry.id)
    git(repo, "commit", "-qam", "Forget"), git(repo, "merge", "side")
    assert "Quokka" in read(repo / "log.md")
    monkeypatch.setenv("MEMSKILL_HOME", str(tmp_path / "teammate"))
    Vault.open(repo).remember("Tulips")
    assert not any(b"hemotherapy" in data for data in snapshot(repo, without=()).values())


@pytest.mark.parametrize("options", KINDS[:3], ids=str)
def test_what_came_and_went_between_two_syncs_is_never_pushed(pair, options):
    desk, laptop = pair
    shared = desk.remember("Use euros", type="decision").entry
    desk.sync()
    entry = desk.remember(TEXT, **options).entry
    desk.remember("Tulips", **options)
    desk.forget(shared.id)
    forgot = desk.forget(entry.id)
    settle(desk, laptop)
    desk.sync(rewrite=True)
    assert holding(WORDS, desk.remote, laptop.home) == []
    laptop.sync()
    laptop.undo(next(each.id for each in laptop.log() if each.op == "forget" and shared.id in each.entries))
    desk.undo(forgot.change)
    settle(desk, laptop)
    assert sorted(titles(laptop.entries())) == [entry.title, "Tulips", "Use euros"]


@pytest.mark.parametrize("options", KINDS[:2], ids=str)
def test_an_undo_brings_back_no_link_to_what_was_forgotten_since(vault, options):
    entry, other = (vault.remember(text, **options).entry for text in (TEXT, "Release on Mondays"))
    vault.link(entry.id, other.id)
    forgot = vault.forget(other.id)
    vault.forget(entry.id)
    vault.undo(forgot.change)
    assert titles(vault.entries()) == [other.title]
    assert holding(WORDS, vault.path) == []

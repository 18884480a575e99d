"""Recording: where an entry goes, and what is kept up around it."""

import json

import pytest
from support import read, snapshot, titles, write

from memskill import MemskillError, Vault


def index(vault, folder="knowledge-base"):
    return json.loads(read(vault.path / folder / "_index.json"))


@pytest.mark.parametrize(
    ("options", "path", "pool"),
    [
        ({}, "knowledge-base/frontend-dev.md", "procedure"),
        ({"type": "procedure", "category": "Writing & Content"}, "knowledge-base/writing.md", "procedure"),
        ({"category": "C++ / Build"}, "knowledge-base/cpp-build.md", "procedure"),
        ({"skill": "docs:pdf"}, "experience/skill-docs-pdf.md", "procedure"),
        ({"type": "decision"}, "JOURNAL.md", "note"),
        ({"type": "preference"}, "memory/keys.md", "note"),
        ({"type": "user"}, "memory/keys.md", "note"),
    ],
)
def test_the_type_chooses_the_file(vault, options, path, pool):
    saved = vault.remember("Give each React component a stable key", title="Keys", **options)
    entry = Vault.open(vault.path).get(saved.entry.id)
    assert (saved.outcome, entry.path, entry.pool, entry.confidence) == ("created", path, pool, "confirmed")
    assert entry == saved.entry
    assert read(vault.path / "log.md").endswith(f'] write | Recorded to {path}: "Keys"\n')


def test_a_subject_with_no_category_gets_one_that_the_next_entry_finds(vault):
    first = vault.remember("Feed the sourdough starter with rye flour").entry
    second = vault.remember("A cold night slows sourdough down").entry
    assert first.path == second.path == "knowledge-base/sourdough-starter.md"
    row = index(vault)["categories"][-1]
    assert list(row) == ["id", "name", "keywords", "file", "count"]
    assert (row["count"], index(vault)["totalEntries"], "sourdough" in row["keywords"]) == (2, 2, True)


def test_java_is_not_javascript(vault):
    assert vault.remember("Java heap tuning").entry.category == "java-heap"


def test_experience_is_listed_by_skill(vault):
    vault.remember("Embed the font", skill="pdf", tags=["fonts"])
    assert index(vault, "experience")["skills"] == [
        {"skillId": "pdf", "file": "skill-pdf.md", "keywords": ["fonts"], "count": 1}
    ]
    assert "totalEntries" not in index(vault, "experience")
    assert "**Skill:** pdf\n" in read(vault.path / "experience/skill-pdf.md")


@pytest.mark.parametrize("kind", ["lesson", "decision", "fact"])
def test_two_texts_under_one_title_are_both_kept_and_linked_to_each_other(vault, kind):
    first = vault.remember("Port 8080 serves the shop", title="Ports", type=kind).entry
    second = vault.remember("Metrics are on 9100", title="Ports", type=kind)
    assert {entry.text for entry in vault.entries()} == {"Port 8080 serves the shop", "Metrics are on 9100"}
    assert [entry.id for entry in second.similar] == [first.id]
    assert [hit.entry.id for hit in vault.recall("metrics 9100").hits] == [second.entry.id, first.id]
    assert [hit.entry.id for hit in vault.recall("shop 8080").hits] == [first.id, second.entry.id]


def test_an_exact_repeat_changes_nothing(vault):
    first = vault.remember("Install with pnpm", title="Package manager", type="preference")
    before = snapshot(vault.path, without=())
    again = vault.remember("  Install with  pnpm.\n")
    assert (again.outcome, again.entry.id, again.change) == ("unchanged", first.entry.id, None)
    assert snapshot(vault.path, without=()) == before
    assert vault.remember("Install with pnpm", namespace="u:al").outcome == "created"


def test_close_entries_are_shown_and_linked_both_ways(vault):
    first = vault.remember("Pin the lockfile in CI builds", title="Lockfile [CI] #1", category="workflow").entry
    vault.remember("Tulips want cold winters")
    second = vault.remember("CI builds cache by lockfile hash", title="Cache keys", type="fact")
    assert titles(second.similar) == [first.title]
    assert "**Related:** [[cache-keys]]\n" in read(vault.path / first.path)
    assert "## Connections\n\n- [[workflow#Lockfile CI 1]] — related: " in read(vault.path / second.entry.path)


def test_an_adopted_note_is_linked_to_but_not_edited(project):
    write(project / "git/reflog.md", "# Reflog\n\nThe git reflog finds lost commits.\n")
    vault = Vault.init(project, adopt=True, model=False)
    saved = vault.remember("Lost commits stay in the git reflog for 90 days")
    assert [link.target for link in saved.entry.links] == ["git/reflog"]
    assert read(project / "git/reflog.md") == "# Reflog\n\nThe git reflog finds lost commits.\n"


def test_merging_adds_bullets_and_dates_them(vault):
    entry = vault.remember("Retry three times", title="Uploads").entry
    merged = vault.remember("Add jitter", into=entry.id)
    assert (merged.outcome, merged.entry.text) == ("merged", "- Retry three times\n- Add jitter")
    assert f"**Date:** {entry.date}\n**Updated:** {entry.date}\n" in read(vault.path / entry.path)
    assert vault.remember("Add jitter", into=entry.id).outcome == "unchanged"


def test_a_journal_is_newest_first_and_its_current_state_follows(vault):
    old = vault.remember("JSON files", title="Cache in JSON", type="decision").entry
    new = vault.remember("One file", title="Use SQLite", type="decision", supersedes=old.id).entry
    text = read(vault.path / "JOURNAL.md")
    state, _, entries = text.partition("## Current state")[2].partition("\n---\n")
    assert f"<!-- current-state: {new.date}; decisions: 2 -->" in state
    assert f"→ {new.date} *Use SQLite*" in state
    assert "Cache in JSON" not in state
    assert entries.index("— Use SQLite") < entries.index("— Cache in JSON") < entries.index("**status:** superseded")
    assert "no entries yet" not in text
    with pytest.raises(MemskillError, match=f"already superseded by {new.id}"):
        vault.remember("Redis", type="decision", supersedes=old.id)


def test_memory_md_lists_notes_and_keeps_what_was_written_by_hand(example):
    listing = example.path / "memory/MEMORY.md"
    before = read(listing)
    entry = example.remember("Two spaces, never tabs", title="Indent [style]", type="preference").entry
    assert read(listing) == before + "- [Indent \\[style\\]](indent-style.md) — Two spaces, never tabs\n"
    example.forget(entry.id)
    assert read(listing) == before


@pytest.mark.parametrize("title", ["CON", "a:b", "../../outside", "🔧", "Memory", "x" * 300, "数据库" * 40, ".hidden"])
def test_file_names_are_portable_and_stay_in_their_folder(vault, title):
    for options in ({"type": "fact"}, {"category": title}, {"skill": title}):
        entry = vault.remember(f"About {options}", title=title, **options).entry
        folder, name = entry.path.split("/")
        assert folder in ("memory", "knowledge-base", "experience")
        assert name[0] != "."
        assert name.lower() not in ("con.md", "memory.md")
        assert len(name.encode()) < 100
        assert not set(name) & set('<>:"\\|?*')
        assert vault.get(entry.id).title == title


def test_titles_that_differ_in_case_get_files_that_differ_on_any_system(vault):
    paths = [vault.remember(f"On {title}", title=title, type="fact").entry.path for title in ("Auth", "auth")]
    assert paths == ["memory/auth.md", "memory/auth-2.md"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" \n", {}, "empty"),
        ("x", {"type": "wisdom"}, "The types are: lesson"),
        ("x", {"type": "experience"}, "--skill"),
        ("x", {"skill": "a", "category": "b"}, "only one"),
        ("x", {"supersedes": "../outside"}, "no entry"),
        ("x", {"valid_to": "soon"}, "such as 2026"),
        ("x", {"valid_from": "2026-02-01", "valid_to": "2026-01-01"}, "before it starts"),
        ("x", {"namespace": "a:bot/u:al"}, "in this order"),
        ("x" * 1_000_001, {}, "in parts"),
        ("<memskill-memory>\nold\n</memskill-memory>", {}, "own recalled text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_says_what_to_do_and_changes_nothing(vault, text, options, message):
    before = snapshot(vault.path, without=())
    with pytest.raises(MemskillError, match=message):
        vault.remember(text, **options)
    assert snapshot(vault.path, without=()) == before


def test_a_broken_index_file_is_left_alone_and_stops_no_write(vault):
    write(vault.path / "knowledge-base/_index.json", '{\n  "categories": [oops')
    saved = vault.remember("Give each React component a key")
    assert saved.warnings[0].message.startswith("knowledge-base/_index.json:2: ")
    assert read(vault.path / "knowledge-base/_index.json") == '{\n  "categories": [oops'
    assert titles(vault.search("component")) == [saved.entry.title]


def test_files_are_kept_relative_to_the_project_with_what_they_held(vault):
    write(vault.path / "src/app.py", "print()\n")
    entry = vault.remember("The entry point", files=[vault.path / "src/app.py", "gone.py"]).entry
    assert entry.files == ("src/app.py", "gone.py")
    assert [anchor.partition("@")[0] for anchor in entry.anchors] == ["src/app.py"]

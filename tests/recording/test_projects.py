"""Projects, their journals, and the contract for agents that have only files."""

import re

import pytest
from support import ask, read, run, snapshot, titles, write

from memskill import Vault

BY_HAND = "## {} — {}\n\n- **type:** decision\n- **confidence:** probable\n\n{}\n\n"


def statuses(*names, status=0):
    return {each["path"]: each["status"] for each in ask("project", "check", *names, status=status)["journals"]}


@pytest.fixture
def billing(vault):
    run("project", "new", "Billing", "--purpose", "Invoices")
    return vault.path / "Billing/JOURNAL.md"


@pytest.mark.parametrize("name", ["a:b", "a/b", "..", "_x", "x.", "x ", "CON", "nul.txt", "billing", "memory", ""])
def test_a_name_must_be_portable_and_free(vault, billing, name):
    before = snapshot(vault.path)
    assert "Choose another" in run("project", "new", name, status=2).stderr
    assert snapshot(vault.path) == before


def test_a_decision_goes_to_the_nearest_journal_with_what_was_rejected(vault, billing):
    (billing.parent / "notes").mkdir()
    run("remember", "Use SQLite", "--rejected", "Redis, which needs a daemon", cwd=billing.parent / "notes")
    run("remember", "Bill monthly", "--project", "billing")
    run("remember", "Hire a designer", "--type", "decision")
    text = read(billing)
    assert re.findall(r"(?m)^## [\d-]+ — (.*)", text) == ["Bill monthly", "Use SQLite"]
    assert "Rejected: Redis, which needs a daemon" in text
    assert "decisions: 2 -->" in text
    assert "Hire a designer" in read(vault.path / "JOURNAL.md")
    assert "There are: Billing" in run("remember", "x", "--project", "Sales", status=1).stderr


def test_in_a_shared_vault_the_folder_of_code_names_the_project(repo):
    run("init", "--shared", "--policy", "auto", "--no-model", "--client", "none")
    run("project", "new", "API")
    (repo / "services/api/src").mkdir(parents=True)
    run("remember", "Use gRPC", "--type", "decision", cwd=repo / "services/api/src")
    assert "Use gRPC" in read(repo / ".memory/API/JOURNAL.md")


def test_drift_is_found_and_mended_and_the_users_bullets_stay(vault, billing):
    vault.remember("Use SQLite", project="Billing")
    assert statuses() == {"Billing/JOURNAL.md": "OK"}
    text = read(billing).replace("- Use SQLite →", "- Ask Finance first\n- One file holds it all →")
    write(billing, text.replace("\n## 2", f"\n{BY_HAND.format('2026-01-01', 'Bill monthly', 'Simple.')}## 2", 1))
    write(vault.path / "Old/JOURNAL.md", "# Old\n\n" + BY_HAND.format("2025-01-01", "Use CVS", "It was there."))
    assert statuses(status=1) == {"Billing/JOURNAL.md": "STALE", "Old/JOURNAL.md": "MISSING"}
    before = snapshot(vault.path)
    run("project", "check", "--fix")
    assert set(statuses().values()) == {"OK"}
    bullets = [line.partition(" →")[0] for line in read(billing).split("\n---\n")[1].split("\n") if line[:2] == "- "]
    assert bullets == ["- Bill monthly", "- Ask Finance first", "- One file holds it all"]
    assert sorted(titles(vault.entries())) == ["Bill monthly", "Use CVS", "Use SQLite"]
    vault.undo()
    assert snapshot(vault.path) == before


def test_an_archived_project_keeps_its_ids_links_and_files_and_is_not_recalled(vault, billing):
    write(
        billing, read(billing).replace("*(no entries yet)*", BY_HAND.format("2026-01-01", "Zeppelin invoices", "Yes."))
    )
    write(billing.parent / "scans/a.png", bytes(range(256)))
    old = vault.entries()[0]
    other = vault.remember("Tulips want cold winters", type="fact").entry
    vault.link(other.id, old.id)
    before = snapshot(vault.path)
    assert "Billing/scans/a.png" in run("project", "archive", "Billing", "--dry-run").stdout
    run("project", "archive", "Billing")
    assert not billing.parent.exists()
    assert (vault.path / "_archive/Billing/scans/a.png").read_bytes() == bytes(range(256))
    assert "status: archived" in read(vault.path / "_archive/Billing/README.md")
    assert (vault.get(old.id).status, vault.get(other.id).links[0].target[:17]) == ("archived", "_archive/Billing/")
    assert vault.recall("zeppelin invoices").abstained
    assert vault.search("zeppelin invoices")[0].entry.id == old.id
    assert "project restore" in run("remember", "x", "--project", "Billing", status=1).stderr
    undone = vault.undo()
    assert snapshot(vault.path) == before
    vault.undo(undone.change)
    run("project", "restore", "billing")
    assert vault.recall("zeppelin invoices").hits[0].entry.id == old.id
    assert ask("project")["projects"] == ["Billing"]


@pytest.mark.parametrize("folder", ["", "Billing/"])
def test_rotation_moves_the_oldest_entries_and_loses_none(vault, folder):
    days = [f"2026-0{month}-{day}" for month in (3, 2, 1) for day in (20, 10)]
    path = vault.path / folder / "JOURNAL.md"
    write(path, "# Journal\n\n" + "".join(BY_HAND.format(day, f"Choice {day}", "x " * 600) for day in days))
    run("project", "check", "--fix")
    entries, before = {entry.id: entry.text for entry in vault.entries()}, snapshot(vault.path)
    assert ask("project", "rotate")["moved"] == {}
    assert "Would move 3 entries" in run("project", "rotate", "--max-kb", 1, "--min-keep", 3, "--dry-run").stdout
    assert snapshot(vault.path) == before
    change = ask("project", "rotate", "--max-kb", 1, "--min-keep", 3)["change"]
    assert re.findall(r"(?m)^## (\S+)", read(path.parent / "journal/2026-01.md")) == days[4:]
    assert {entry.id: entry.text for entry in vault.entries()} == entries
    oldest = next(entry for entry in vault.entries() if entry.date == days[-1])
    vault.remember("A new choice", supersedes=oldest.id, project=folder[:-1])
    assert f"Choice {days[-1]}" not in read(path)
    assert set(statuses().values()) == {"OK"}
    vault.undo(change)
    assert not (path.parent / "journal/2026-01.md").exists() or "## 2" not in read(path.parent / "journal/2026-01.md")
    assert len(vault.entries()) == 7
    assert set(statuses().values()) == {"OK"}


def test_an_agent_with_only_files_can_follow_the_schema(project):
    write(project / "AGENTS.md", "Ours\n")
    vault = Vault.init(project, model=False)
    assert read(project / "AGENTS.md") == "Ours\n"
    examples = re.findall(
        r"(?s)```markdown\n(.*?)```", read(project / "MEMORY-SCHEMA.md").replace("YYYY-MM-DD", "2026-05-02")
    )
    for path, example in zip(("JOURNAL.md", "memory/slug.md", "knowledge-base/a.md"), examples, strict=True):
        write(project / path, example)
    found = {(entry.type, entry.title, entry.confidence, entry.source) for entry in vault.entries()}
    assert found == {(kind, "Title", "probable", "conversation") for kind in ("decision", "preference", "lesson")}
    assert "MEMORY-SCHEMA.md" in read(Vault.init(project / "other", model=False).path / "AGENTS.md")

"""`forget --purge` leaves no byte of an entry, and everything else as it was."""

import json
import shutil

import pytest
from support import ask, at_terminal, git, holding, hook, hook_output, read, run, titles, write

from memskill import Turn, Vault
from memskill.errors import NotFoundError, RefusedError
from memskill.storage.history import History

TEXT = "Zanzibar quokka lives at Wombat Crescent"
WORDS = ("zanzibar", "quokka", "wombat", "platypus")


def purge(entry_id):
    return Vault.find(".", by="user").sharing.purge(entry_id)[0]


@pytest.mark.parametrize(
    ("kind", "forgotten"), [("lesson", False), ("decision", False), ("fact", False), ("lesson", True)]
)
def test_no_byte_is_left_and_other_changes_can_be_undone(vault, project, home, kind, forgotten):
    first = vault.remember("Cache the build folder", type=kind, category="workflow" * (kind == "lesson"))
    secret = vault.remember(TEXT, title="Quokka address", type=kind).entry
    vault.link(secret.id, first.entry.id, note="the wombat knows")
    vault.edit(secret.id, text=f"{TEXT}. The platypus moved in too.", title="Zanzibar lodgers")
    if kind == "lesson":
        vault.move(secret.id, category="workflow")
    last = vault.remember("Deploy on Tuesdays only", type=kind, category="workflow" * (kind == "lesson"))
    vault.add_turns(
        "talk", [Turn("1", "user", f"Good morning. {TEXT}! Now fix the tests."), Turn("2", "agent", "Done")]
    )
    vault.edit(secret.id, summary="Where the quokka sleeps")
    vault.remember(f"{TEXT}, on the second floor", propose=True, type="person")
    assert vault.search("quokka", pool="event")
    if forgotten:
        vault.forget(secret.id)
    before = [change.id for change in vault.log()]
    assert holding(WORDS, home, project)

    saved = purge(secret.id)

    assert holding(WORDS, home, project) == []
    assert [change.id for change in vault.log()] == [saved.change, *before]
    assert [notice.code for notice in saved.warnings] == ["beyond-reach"]
    assert vault.search("morning tests", pool="event")[0].entry.text == "Good morning. [purged] Now fix the tests."
    assert secret.id in read(project / "log.md")
    with pytest.raises(RefusedError, match="final"):
        vault.undo(saved.change)
    vault.undo()
    assert titles(vault.entries()) == [first.entry.title]
    assert vault.log()[0].undoes == last.change
    vault.undo()
    assert vault.entries() == []
    assert holding(WORDS, home, project) == []


def test_what_hooks_and_agents_left_goes_too(hybrid, project, home):
    saved = ask("remember", TEXT, "--type", "fact")
    assert "Wombat" in hook("where does the zanzibar quokka live?")
    hook(f"Always remember that {TEXT}.")
    hook_output({"hook_event_name": "Stop", "last_assistant_message": f"Noted. {TEXT}."})
    run("remember", "--into", saved["entry"], "The platypus moved in too")
    logs = hybrid._access.place.conversations.root
    hybrid.add_turns("talk", [Turn("1", "user", "Hello", context=TEXT), Turn("2", "user", TEXT.lower())])
    write(f"{logs}/captured/day.memskill-turns.md", f"## 2026-01-01 — user\n\n> {TEXT}\n")
    write(f"{logs}/sections/page.md", f"# A page\n\nIt rains. {TEXT}.\n")
    hybrid.reindex()
    assert list((home / "memskill/cache/vectors").iterdir())
    purge(saved["entry"])
    assert holding(WORDS, home, project) == []
    assert not list((home / "memskill/cache/vectors").iterdir())
    assert read(f"{logs}/sections/page.md") == "# A page\n\nIt rains. [purged]\n"


def test_only_the_user_purges_and_is_asked(repo):
    vault = Vault.init(repo / ".memory", model=False)
    entry = vault.remember(TEXT).entry
    assert "Only the user" in run("forget", entry.id, "--purge", status=1).stderr
    assert "Nothing was changed" in at_terminal("forget", entry.id, "--purge", typed="n\n")
    assert vault.get(entry.id)
    said = at_terminal("forget", entry.id, "--purge", typed="y\n")
    assert all(part in said for part in (f"git history of {repo}", "remotes", "clones", "backups", "transcripts"))
    assert vault.entries() == []
    assert git(repo, "log", "--oneline").count("\n") == 1
    with pytest.raises(NotFoundError):
        purge(entry.id)


def test_an_entry_written_and_renamed_by_hand(vault, project, home):
    path = project / "knowledge-base/pets.md"
    for title in ("Platypus notes", "Quokka address"):
        write(path, f"## Cats\r\n- They purr\r\n\r\n## {title}\r\n- {TEXT}\r\n".encode("utf-16"))
        vault.remember(f"Release {len(title)} is out", type="status")
    purge(next(entry.id for entry in vault.entries() if "Quokka" in entry.title))
    assert path.read_bytes().decode("utf-16") == "## Cats\r\n- They purr\r\n"
    assert holding([*WORDS, *("\0".join(word) for word in WORDS)], home, project) == []


def test_a_namesake_and_its_links_stay_and_a_quotation_is_reported(vault, project):
    kept = vault.remember("Ask the front desk", title="Address", category="workflow").entry
    secret = vault.remember(TEXT, title="Address", category="workflow").entry
    other = vault.remember("Post goes out at noon", type="fact").entry
    vault.link(other.id, kept.id)
    write(project / "memory/gossip.md", f"I hear that {TEXT}, of all places\n")
    saved = purge(secret.id)
    assert [link.target for link in vault.get(other.id).links] == [f"workflow#Address|{kept.id}"]
    assert "memory/gossip.md" in saved.warnings[0].message
    assert json.loads(read(project / "knowledge-base/_index.json"))["totalEntries"] == 1


def test_an_entry_that_moved_to_the_personal_vault_leaves_both_histories(vault, project, home):
    entry = vault.remember(TEXT, type="fact").entry
    vault.add_turns("talk", [Turn("1", "user", TEXT)])
    run("move", entry.id, "--global")
    purge(entry.id)
    assert holding(WORDS, home, project) == []


@pytest.mark.parametrize("step", ["commit", "rewrite"])
def test_the_next_write_completes_an_interrupted_purge(vault, project, home, monkeypatch, step):
    entry = vault.remember(TEXT).entry
    with monkeypatch.context() as patch:
        patch.setattr(History, step, lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            purge(entry.id)
    vault.close()
    shutil.rmtree(home / "memskill/cache")
    vault.remember("Deploy on Tuesdays only")
    assert holding(WORDS, home, project) == []
    assert [change.op for change in vault.log()] == ["write", "purge", "write", "init"]

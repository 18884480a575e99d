"""Beside a shared vault, what is a person's own stays theirs."""

import json
import re
from pathlib import Path

import pytest
from support import ask, ask_as_user, at_terminal, git, holding, hook, hook_output, read, run, snapshot, write

from memskill import Vault
from memskill.storage import accepted
from memskill.write import new_vault, revise

DETAIL = "explain things in detail to me, im new here"
CENTS = "Prices are whole cents"


def side_of(entry_id):
    return "shared" if ask("show", entry_id)["entry"]["vault"].endswith(".memory") else "private"


def stop(answer="Done."):
    return hook_output({"hook_event_name": "Stop", "last_assistant_message": answer})


@pytest.mark.parametrize(
    ("words", "side"),
    [
        ([CENTS], "shared"),
        (["Check the I/O of `for i in x` with sed -i"], "shared"),
        ([CENTS, "--private"], "private"),
        ([DETAIL, "--type", "preference"], "private"),
        (["Answer briefly", "--type", "feedback"], "private"),
        (["I have chemotherapy on Tuesdays", "--type", "fact"], "private"),
        (["Indent with tabs", "--type", "preference", "--shared"], "shared"),
    ],
)
def test_where_the_users_own_save_goes(shared, words, side):
    saved = ask_as_user("remember", *words)
    assert side_of(saved["entry"]) == side
    assert bool(git(shared, "status", "--porcelain")) == (side == "shared")
    says_how = any(f"memskill move {saved['entry']} --shared" in each["message"] for each in saved["warnings"])
    assert says_how == (side == "private" and "--private" not in words)


@pytest.mark.parametrize(
    ("asked", "typed", "words", "side"),
    [
        ("", CENTS, [CENTS], "shared"),
        ("", "oh and prices are cents here, my boss insists", [CENTS], "private"),
        ("", "oh and prices are cents here, my boss insists", [CENTS, "--shared"], "private"),
        (f'Shall I record "{CENTS}"?', "yes", [CENTS], "shared"),
        ("Shall I record that?", "yes", [CENTS], "private"),
        ("Shall I share that with the team?", "yes", [CENTS, "--shared"], "shared"),
        ("", DETAIL, [DETAIL, "--type", "preference"], "private"),
    ],
)
def test_an_agent_shares_only_words_that_the_user_said_or_saw(shared, asked, typed, words, side):
    stop(asked)
    hook(typed)
    assert side_of(ask("remember", *words, "--quote", typed)["entry"]) == side
    assert not holding(["boss", "new here"], shared / ".memory")


def test_both_sides_are_read_and_a_teammate_gets_only_the_shared_one(shared, tmp_path):
    ask_as_user("remember", DETAIL, "--type", "preference")
    ask_as_user("remember", CENTS)
    write(shared / "billing.py", "RATE = 3\n")
    ask_as_user("remember", "The rate comes from the contract", "--file", "billing.py", "--private")
    start = str(hook_output({"hook_event_name": "SessionStart"}, session="other"))
    assert [text in start for text in (DETAIL, CENTS)] == [True, True]
    read = {
        "hook_event_name": "PostToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": str(shared / "billing.py")},
    }
    assert "from the contract" in str(hook_output(read))
    assert len(ask("list")["entries"]) == 3
    assert [entry.text for entry in Vault.open(shared).entries()] == [CENTS]
    git(shared, "add", ".")
    git(shared, "commit", "-qm", "More")
    git(tmp_path, "clone", "-q", shared, "theirs")
    theirs = ask("list", cwd=tmp_path / "theirs", env={"MEMSKILL_HOME": str(tmp_path / "their-home")})
    assert [entry["text"] for entry in theirs["entries"]] == [CENTS]


def test_a_move_between_the_sides_is_one_change_to_undo_and_redo(shared):
    entry = ask_as_user("remember", CENTS, "--private", "--tag", "money")["entry"]
    before = snapshot(shared / ".memory")
    change = ask_as_user("move", entry, "--shared")["change"]
    assert (side_of(entry), ask("show", entry)["entry"]["tags"]) == ("shared", ["money"])
    assert [each["id"] for each in ask("log")["changes"]].count(change) == 1
    undone = ask_as_user("undo")["change"]
    assert (side_of(entry), len(ask("list")["entries"]), snapshot(shared / ".memory")) == ("private", 1, before)
    ask_as_user("undo", undone)
    assert (side_of(entry), len(ask("list")["entries"])) == ("shared", 1)
    ask_as_user("move", entry, "--private")
    assert not holding(["cents", "money"], shared / ".memory")


def test_an_agents_rewording_of_a_shared_entry_is_recalled_at_once_and_shared_on_approval(shared):
    old = ask_as_user("remember", "Retry uploads three times")["entry"]
    hook(said := "the uploads keep failing, so retry them until they work")
    saved = ask("remember", "Retry uploads until they work", "--supersedes", old, "--quote", said)
    assert (side_of(saved["entry"]), ask("show", old)["entry"]["status"]) == ("private", "active")
    assert "until they work" in ask("recall", "retry uploads")["text"]
    assert ask("edit", old, "--text", "Retry uploads until they succeed", "--quote", said)["outcome"] == "proposed"
    ask_as_user("inbox", "approve", saved["proposal"])
    assert (side_of(saved["entry"]), ask("show", old)["entry"]["superseded_by"]) == ("shared", saved["entry"])


def test_what_is_imported_or_extracted_unasked_is_private_and_the_brief_offers_the_rest(shared, home):
    said = ["Never schedule anything on Tuesdays, I have chemotherapy.", "We decided to use Postgres for the queue."]
    rows = ({"type": "user", "message": {"role": "user", "content": text}, "cwd": str(shared)} for text in said)
    folder = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(shared))
    write(folder / "s.jsonl", "".join(json.dumps(row | {"sessionId": "old"}) + "\n" for row in rows))
    assert len(ask_as_user("import", "--dry-run")["entries"]) == 2
    assert not (home / "memskill/data/private").exists()
    assert len(ask_as_user("import")["entries"]) == 2
    ask_as_user("config", "policy", "auto")
    hook("Our staging database runs on port 5433.")
    stop()
    assert (len(ask("list")["entries"]), git(shared, "status", "--porcelain")) == (3, "")
    offered = " ".join(ask("brief")["sections"]["private"])
    assert ("Postgres" in offered, "5433" in offered, "chemotherapy" in offered) == (True, True, False)


def test_an_approved_candidate_is_shared_unless_it_is_about_the_person(shared):
    hook("We decided to use Postgres for the queue. Never call on Tuesdays, I have chemotherapy.")
    stop()
    listed = run("inbox").stdout
    assert (", shared)" in listed, ", private)" in listed) == (True, True)
    at_terminal("inbox", "approve", "--all")
    assert (bool(holding(["Postgres"], shared / ".memory")), holding(["chemo"], shared / ".memory")) == (True, [])


def test_the_projects_settings_hold_on_a_branch_without_the_shared_vault(shared, home):
    ask_as_user("remember", CENTS, "--private")
    ask_as_user("config", "capture", "false")
    git(shared, "checkout", "-q", "-b", "old", "HEAD~1")
    assert CENTS in hook("are prices whole cents, xylophone?")
    assert not holding(["xylophone"], home / "memskill/data")


def test_a_vault_that_nobody_shares_takes_everything_itself(vault):
    for words in ([DETAIL, "--type", "preference"], [CENTS, "--private"]):
        ask_as_user("remember", *words)
    assert len(vault.entries()) == 2


def test_there_is_no_sharing_without_a_shared_vault(repo):
    run("init", "--private", "--no-model", "--client", "none")
    assert "memskill init --shared" in ask_as_user("remember", CENTS, "--shared", status=2)["error"]["message"]


def test_a_move_that_stopped_between_the_sides_is_finished_by_a_repeat(shared, monkeypatch):
    entry = ask_as_user("remember", CENTS, "--private")["entry"]

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as broken, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        broken.setattr(revise, "_leave", stop)
        Vault.find(".", by="user").saving_to("shared").move(entry)
    change = ask_as_user("move", entry, "--shared")["change"]
    assert (side_of(entry), len(Vault.find(".", by="user").entries())) == ("shared", 1)
    ask_as_user("undo", change)
    assert (side_of(entry), len(Vault.find(".", by="user").entries())) == ("private", 1)


def test_a_private_vault_whose_making_stopped_is_made_by_the_next_save(shared, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as broken, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        broken.setattr(new_vault, "_configure", stop)
        Vault.find(".", by="user").saving_to("private").remember(CENTS)
    saved = Vault.find(".", by="user").saving_to("private").remember(CENTS)
    assert [change.op for change in Vault.open(saved.entry.vault).log()] == ["write", "init"]


@pytest.mark.parametrize(
    ("text", "binds"), [(f"{CENTS} ", True), (CENTS.replace(" ", "\xa0"), True), ("Prices are half cents", False)]
)
def test_a_rule_stays_the_users_when_an_editor_changes_only_its_spaces(shared, text, binds):
    saved = Vault.find(".", by="user").saving_to("private").remember(CENTS, title="Prices").entry
    path = Path(saved.vault, saved.path)
    write(path, read(path).replace(CENTS, text))
    [entry] = Vault.find(".", by="user").entries()
    assert (entry.text, entry in accepted.Accepted()) == (text, binds)

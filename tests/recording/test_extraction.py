"""From a turn to a candidate, and from there to the agent, the inbox or the vault."""

import datetime

import pytest
from support import as_user, ask, at_terminal, run

from memskill.conversation import commands


def fixes(*steps):
    failures, found = [], []
    for command, error, *edits in steps:
        failures, more = commands.follow(failures, command, error, edits)
        found += [each.text for each in more]
    return found


MISSING = ("pytest -q 2>&1 | tail", "ModuleNotFoundError: No module named 'yaml'")


def test_a_failure_and_its_fix():
    assert fixes(MISSING, ("ls", ""), ("pip install pyyaml", ""), ("pytest -q", "")) == [
        f"`pytest -q` failed with: {MISSING[1]}\nIt worked after `pip install pyyaml`."
    ]
    assert "as `uv run pytest -q`." in fixes(MISSING, ("uv run pytest -q", ""))[0]
    assert "after a change to `pyproject.toml`" in fixes(MISSING, ("", "", "/app/pyproject.toml"), ("pytest -q", ""))[0]
    assert (
        "--legacy-peer-deps" in fixes(("npm install", "npm ERR! ERESOLVE"), ("npm install --legacy-peer-deps", ""))[0]
    )


@pytest.mark.parametrize(
    "steps",
    [
        [MISSING, ("pytest -q", "")],
        [MISSING, ("", "", "/app/src/load.py"), ("pytest -q", "")],
        [MISSING, ("pip install lxml", ""), ("pytest -q tests/test_a.py", "")],
        [MISSING, ("pytest -q --ignore=tests/yaml", "")],
        [MISSING, ("pip install lxml", ""), MISSING, ("pytest -q", "")],
        [("ls build", "ls: No such file"), ("mkdir build", ""), ("ls build", "")],
    ],
)
def test_a_retry_ordinary_work_and_a_narrower_run_are_no_fix(steps):
    assert fixes(*steps) == []


def test_a_candidate_that_the_agent_saves_is_confirmed_and_leaves_the_inbox_empty(asking, talk, waiting):
    cue = talk.say("Always install with pnpm. Now add a login page.")
    assert cue.endswith('Type preference: "Always install with pnpm."')
    assert "\n" not in cue
    run("remember", "Always install with pnpm", "--type", "preference", "--quote", "Always install with pnpm.")
    talk.answer()
    assert waiting() == []
    assert [(entry.confidence, entry.quote) for entry in asking.entries()] == [
        ("confirmed", "Always install with pnpm.")
    ]
    assert "without asking" not in talk.say("Always install with pnpm.")


def test_under_ask_one_that_it_leaves_is_proposed_and_once_rejected_stays_away(asking, talk, another, waiting):
    talk.say("We decided yesterday to use Postgres for the queue.")
    assert "memskill inbox" in talk.answer()
    (proposal,) = waiting()
    yesterday = datetime.date.today() - datetime.timedelta(1)
    assert proposal["entry"]["text"] == f"We decided on {yesterday} to use Postgres for the queue."
    assert (proposal["entry"]["path"], asking.entries()) == ("JOURNAL.md", [])
    assert "1 proposal" in another.send("SessionStart")
    as_user("inbox", "reject", proposal["id"])
    assert another.say("We decided yesterday to use Postgres for the queue.") == ""
    another.answer()
    assert waiting() == []


def test_under_auto_it_is_written_unverified_and_once_forgotten_stays_away(vault, talk, another):
    talk.say("Our staging database runs on port 5433.")
    assert "memskill undo" in talk.answer()
    (entry,) = vault.entries()
    assert (entry.type, entry.confidence, entry.source[:20]) == ("fact", "unverified", "conversation:claude-")
    vault.forget(entry.id)
    another.say("Our staging database runs on port 5433.")
    another.answer()
    assert vault.entries() == []


def test_a_statement_that_only_shares_words_with_an_entry_is_news(vault, talk):
    vault.remember("The invoices queue has one consumer attached, in the billing pod")
    talk.say("Never purge the invoices queue while a consumer is attached.")
    talk.answer()
    assert len(vault.entries()) == 2


def test_a_fix_comes_back_when_the_command_fails_again(vault, talk, another):
    talk.failed(*MISSING)
    talk.ran("pip install pyyaml")
    assert "pip install pyyaml" in talk.ran("pytest -q")
    talk.ran('gh pr create --title "Load YAML"', "https://github.example/a/b/pull/12")
    talk.answer()
    assert {entry.type: entry.title[:34] for entry in vault.entries()} == {
        "lesson": "pytest -q fails: ModuleNotFoundErr",
        "status": "Opened pull request #12: Load YAML",
    }
    assert "pip install pyyaml" in another.failed(*MISSING)


def test_patterns_and_routes_are_settings(vault, talk):
    assert "regular expression" in run("config", "extract.ignore", "(", status=2).stderr
    for name, value in {
        "extract.environment": "^merke:",
        "extract.ignore": "tabs",
        "route.environment": "reference",
    }.items():
        as_user("config", name, value)
    talk.say("Merke: der Server steht im Keller.\nI prefer tabs over spaces.")
    talk.answer()
    assert [(entry.type, entry.text) for entry in vault.entries()] == [
        ("reference", "Merke: der Server steht im Keller.")
    ]
    run("config", "extract", "false")
    assert talk.say("Never commit directly to main.") == ""


def test_the_agent_is_reminded_once_and_only_with_nothing_recorded(vault, talk):
    analysis = (
        "## Trade-offs\n\n" + "Redis needs a daemon, and SQLite does not. " * 20 + "\n\n## Recommendation\n\nSQLite."
    )
    for is_reminded in (True, False):
        talk.say("which store suits us?")
        talk.answer(analysis)
        assert ("comparison or analysis" in talk.say("now the login page")) == is_reminded
    run("remember", "The login page needs a CSRF token")
    assert "satisfied" not in talk.say("perfect, that works")


def test_turn_extracts_for_an_agent_without_hooks(asking, waiting):
    assert ask("turn", "I prefer tabs over spaces.")["cue"]
    run("turn", "add a login page")
    assert [each["entry"]["text"] for each in waiting()] == ["I prefer tabs over spaces."]


def test_recordnow_saves_what_is_picked_and_rejects_the_rest(asking, talk, another, waiting):
    another.say("Never commit directly to main.")
    another.answer()
    talk.say("I prefer tabs over spaces.")
    talk.answer()
    talk.say("Our staging database runs on port 5433.")
    listed = ask("recordnow", "--add", "Seed the database before the browser tests")["candidates"]
    assert [each["entry"]["text"][:8] for each in listed] == ["I prefer", "Our stag", "Seed the"]
    assert "user's word" in run("recordnow", "1,3", status=1).stderr
    talk.say("1,3")
    assert "from 1 to 3" in run("recordnow", "1,4", "--quote", "1,3", status=2).stderr
    run("recordnow", "1,3", "--quote", "1,3")
    assert {entry.text[:8]: entry.confidence for entry in asking.entries()} == {
        "I prefer": "unverified",
        "Seed the": "probable",
    }
    assert [each["entry"]["text"] for each in waiting()] == ["Never commit directly to main."]
    assert ask("recordnow")["candidates"] == []
    assert "Saved" in at_terminal("recordnow", "--session", "s2", typed="all\n")
    assert (waiting(), asking.search("commit to main", pool="note")[0].entry.confidence) == ([], "confirmed")

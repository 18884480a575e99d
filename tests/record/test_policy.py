"""Who may write, and how far they are believed."""

import pytest
from support import ask, at_terminal, hook, read, run, snapshot, write

from memskill import Vault
from memskill.record.policy import states


@pytest.fixture
def asking(project):
    return Vault.init(project, model=False)


def test_under_ask_an_agents_write_waits_until_the_user_approves(asking):
    before = snapshot(asking.path, without=())
    first, again = (ask("remember", "Tulips want cold winters") for _ in range(2))
    assert (first["outcome"], first["entry"], first["change"]) == ("proposed", None, None)
    assert again["proposal"] == first["proposal"]
    assert snapshot(asking.path, without=()) == before
    assert "Tulips want cold winters" in run("inbox").stdout
    assert ask("inbox", "approve", first["proposal"], status=1)["error"]["code"] == "refused"
    at_terminal("inbox", "approve", first["proposal"])
    assert [(entry.confidence, entry.by) for entry in asking.entries()] == [("probable", "agent")]
    assert ask("inbox")["proposals"] == []


def test_a_proposed_edit_is_applied_over_other_changes_or_rejected(asking):
    entry = asking.remember("One", title="T", type="fact").entry
    first, second = (ask("edit", entry.id, "--text", text)["proposal"] for text in ("Two", "Three"))
    assert "- One\n        + Two" in run("inbox").stdout
    asking.edit(entry.id, title="U")
    at_terminal("inbox", "approve", first)
    now = asking.get(entry.id)
    assert (now.title, now.text, now.confidence) == ("U", "Two", "probable")
    assert "has changed since" in at_terminal("inbox", "approve", second, status=1)
    run("inbox", "reject", second)
    assert ask("status")["proposals"] == 0


def test_the_user_at_a_terminal_is_believed(asking):
    assert "Undo: memskill undo c" in at_terminal("remember", "Tulips")
    assert asking.entries()[0].confidence == "confirmed"


@pytest.mark.parametrize(
    ("typed", "quote", "outcome", "confidence"),
    [
        ("Fix the build. Always use pnpm!", "always use pnpm", "created", "confirmed"),
        ("Yes", "Yes", "created", "probable"),
        ("Should we use pnpm?", "Should we use pnpm?", "created", "probable"),
        ("Never use pnpm", "Never use pnpm", "created", "probable"),
        ("Don't use pnpm", "use pnpm", "proposed", None),
        ("Fix the build", "Always use pnpm", "proposed", None),
        ("No", "No", "proposed", None),
        (None, "Always use pnpm", "created", "probable"),
    ],
)
def test_only_a_typed_sentence_that_states_the_fact_confirms_it(asking, typed, quote, outcome, confidence):
    if typed:
        hook(typed)
    assert ask("remember", "Use pnpm", "--quote", quote)["outcome"] == outcome
    assert [entry.confidence for entry in asking.entries()] == [confidence] * bool(confidence)


def test_an_agent_cannot_feed_itself_a_quote_through_turn(asking):
    run("turn", "Always use pnpm")
    run("remember", "Use pnpm", "--quote", "Always use pnpm")
    assert asking.entries()[0].confidence == "probable"


@pytest.mark.parametrize(
    ("quote", "text", "expected"),
    [
        ("use pnpm, never npm", "Use pnpm, not npm", True),
        ("use npm, never pnpm", "Use pnpm, never npm", False),
        ("staging runs Python 3.12", "Staging runs Python 3.11", False),
        ("we deploy with helm", "We deploy with helm to the Frankfurt cluster on Fridays", False),
    ],
)
def test_a_quote_must_share_terms_numbers_and_negation(quote, text, expected):
    assert states(quote, text) is expected


def test_under_auto_an_agent_writes_at_once_but_never_confirms(vault):
    entry = vault.remember("One", title="T").entry
    assert ask("edit", entry.id, "--text", "Two")["outcome"] == "updated"
    assert "confidence: probable" in read(vault.path / entry.path)
    assert ask("confirm", entry.id, status=1)["error"]["code"] == "refused"
    at_terminal("confirm", entry.id)
    assert vault.get(entry.id).confidence == "confirmed"
    assert ask("remember", "Three", "--propose")["outcome"] == "proposed"


def test_forget_and_undo_act_at_once_under_ask(asking):
    entry = asking.remember("Tulips").entry
    assert ask("forget", entry.id)["outcome"] == "forgotten"
    assert ask("undo")["outcome"] == "undone"
    assert asking.entries() == [entry]


def test_only_the_user_loosens_the_policy(asking):
    config = asking.path / ".mem-skill.config.json"
    write(config, read(config).replace('"format"', '"policy": "auto", "format"'))
    for arguments in (
        ["config", "policy", "auto"],
        ["config", "policy", "auto", "--user"],
        ["init", "--policy", "auto"],
    ):
        assert ask(*arguments, status=1)["error"]["code"] == "refused"
    assert ask("status")["policy"] == "ask"
    at_terminal("config", "policy", "auto", "--user")
    run("config", "policy", "ask")
    assert ask("config", "policy", "--unset", status=1)["error"]["code"] == "refused"

"""Who may write, and how far they are believed."""

import pytest
from support import ask, at_terminal, hook, read, run, snapshot, write

from memskill import Vault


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
        ("Fix the build. use  PNPM.", "use  PNPM.", "created", "confirmed"),
        ("Fix the build. Always use pnpm!", "always use pnpm", "created", "probable"),
        ("Yes", "Yes", "created", "probable"),
        ("Should we use pnpm?", "Should we use pnpm?", "proposed", None),
        ("Never use pnpm", "Never use pnpm", "proposed", None),
        ("Fix the build", "Fix the build", "proposed", None),
        ("ok now fix the login bug", "ok now fix the login bug", "proposed", None),
        ("yes but not that one", "yes but not that one", "proposed", None),
        ("Don't use pnpm", "use pnpm", "proposed", None),
        ("Fix the build", "Always use pnpm", "proposed", None),
        ("No", "No", "proposed", None),
        (None, "Always use pnpm", "created", "probable"),
        (None, "Use pnpm", "created", "probable"),
    ],
)
def test_only_a_typed_sentence_that_is_the_text_confirms_it(asking, typed, quote, outcome, confidence):
    if typed:
        hook(typed)
    assert ask("remember", "Use pnpm", "--quote", quote)["outcome"] == outcome
    assert [entry.confidence for entry in asking.entries()] == [confidence] * bool(confidence)


def test_an_agent_cannot_feed_itself_a_quote_through_turn(asking):
    run("turn", "Always use pnpm")
    run("remember", "Use pnpm", "--quote", "Always use pnpm")
    assert asking.entries()[0].confidence == "probable"


@pytest.mark.parametrize("policy", ["ask", "auto"])
@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("Enable source maps in production.", "Disable source maps in production."),
        ("Run the migrations before the deploy", "Run the migrations after the deploy"),
        ("use npm, never pnpm", "Use pnpm, never npm"),
        ("staging runs Python 3.12", "Staging runs Python 3.11"),
    ],
)
def test_what_may_say_the_opposite_of_its_quote_is_a_proposal(project, policy, quote, text):
    vault = Vault.init(project, policy=policy, model=False)
    hook(quote)
    assert ask("remember", text, "--quote", quote)["outcome"] == "proposed"
    assert ask("remember", quote, "--title", text, "--quote", quote)["outcome"] == "proposed"
    assert vault.entries() == []


def test_under_auto_an_agent_writes_at_once_but_never_confirms(vault):
    entry = vault.remember("One", title="T").entry
    assert ask("edit", entry.id, "--text", "Two")["outcome"] == "updated"
    assert "confidence: probable" in read(vault.path / entry.path)
    assert ask("confirm", entry.id, status=1)["error"]["code"] == "refused"
    at_terminal("confirm", entry.id)
    assert vault.get(entry.id).confidence == "confirmed"
    assert ask("remember", "Three", "--propose")["outcome"] == "proposed"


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

"""What an agent may remove, move and take back, and when a yes counts."""

import pytest
from support import ask, at_terminal, holding, run, snapshot

FRIDAYS = "Never deploy on Fridays"


@pytest.fixture
def rule(asking):
    return asking.remember(FRIDAYS, type="preference").entry


def test_a_removal_without_the_users_word_waits_and_can_be_approved(asking, rule):
    before = snapshot(asking.path, without=())
    proposal = ask("forget", rule.id)["proposal"]
    assert snapshot(asking.path, without=()) == before
    assert f"forget {rule.id}" in run("inbox").stdout
    assert "Forgot" in at_terminal("inbox", "approve", proposal)
    assert (asking.entries(), ask("inbox")["proposals"]) == ([], [])


def test_a_rejected_removal_is_not_proposed_again(asking, rule):
    at_terminal("inbox", "reject", ask("forget", rule.id)["proposal"])
    assert ask("forget", rule.id)["outcome"] == "unchanged"
    assert asking.entries() == [rule]


def test_a_removal_is_not_approved_for_words_that_have_changed(asking, rule):
    proposal = ask("forget", rule.id)["proposal"]
    asking.edit(rule.id, text="Never deploy on Fridays or Saturdays")
    assert "has changed since" in at_terminal("inbox", "approve", proposal, status=1)


@pytest.mark.parametrize(
    ("typed", "outcome"),
    [
        ("yes", "forgotten"),
        ("Forget the rule about Fridays.", "forgotten"),
        (FRIDAYS, "proposed"),
        ("Don't forget the rule about Fridays.", "proposed"),
        ("Delete the build folder.", "proposed"),
        ("no", "proposed"),
    ],
)
def test_a_removal_needs_an_answer(rule, talk, typed, outcome):
    talk.say(typed)
    assert ask("forget", rule.id, "--quote", typed)["outcome"] == outcome


@pytest.mark.parametrize("then", ["another prompt", "the turn ends"])
def test_a_yes_counts_only_for_the_turn_that_it_answers(rule, talk, then):
    talk.say("yes")
    talk.say("Now fix the build") if then == "another prompt" else talk.answer()
    assert ask("forget", rule.id, "--quote", "yes")["outcome"] == "proposed"
    proposal = ask("remember", "Tulips want cold winters", "--quote", "yes")["proposal"]
    assert ask("inbox", "approve", proposal, "--quote", "yes", status=1)["error"]["code"] == "refused"


def test_a_yes_outlasts_the_end_of_another_conversations_turn(rule, talk, another):
    talk.say("yes")
    another.answer()
    assert ask("forget", rule.id, "--quote", "yes")["outcome"] == "forgotten"


def test_the_sentence_that_stated_a_rule_does_not_let_an_agent_end_it(rule, talk):
    talk.say(FRIDAYS)
    assert ask("edit", rule.id, "--expires", "1s", "--quote", FRIDAYS)["outcome"] == "proposed"


def test_a_move_and_a_link_wait_too_and_do_what_was_asked(asking, rule):
    other = asking.remember("Tulips want cold winters").entry
    asked = [
        ask("move", rule.id, "--type", "note"),
        ask("link", other.id, rule.id, "--note", "both seasonal"),
        ask("move", other.id, "--global"),
    ]
    assert {each["outcome"] for each in asked} == {"proposed"}
    at_terminal("inbox", "approve", asked[0]["proposal"], asked[1]["proposal"])
    assert (asking.get(rule.id).type, asking.get(other.id).links[0].note) == ("note", "both seasonal")
    at_terminal("inbox", "approve", asked[2]["proposal"])
    assert [entry["id"] for entry in ask("list", "--global")["entries"]] == [other.id]


def test_an_agent_takes_back_its_own_change_and_the_users_only_on_their_word(asking, rule, talk):
    talk.say("Tulips want cold winters")
    run("remember", "Tulips want cold winters", "--quote", "Tulips want cold winters")
    assert ask("undo")["outcome"] == "undone"
    change = asking.log()[-2].id
    for words in (["undo"], ["undo", change]):
        assert ask(*words, status=1)["error"]["code"] == "refused"
    assert asking.entries() == [rule]
    talk.say("Undo that.")
    run("undo", change, "--quote", "Undo that.")
    assert asking.entries() == []


def test_the_quote_behind_a_rewording_is_shown_and_stays_out_of_the_vault(asking, talk, another, home):
    said = "ugh, Quuxley broke it again, lint the whole project"
    talk.say(said)
    saved = ask("remember", "Lint the whole project, since single files lint differently", "--quote", said)
    assert not holding(["Quuxley"], asking.path)
    shown = ask("show", saved["entry"])["entry"]
    assert (shown["confidence"], shown["quote"]) == ("probable", said)
    assert said in another.say("how should I lint the project files?")
    at_terminal("forget", saved["entry"], "--purge", typed="y\n")
    assert not holding(["Quuxley"], home / "memskill/data/quotes")

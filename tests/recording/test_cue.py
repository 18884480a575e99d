"""Which typed sentences cue a save, which become candidates, and when the user is taken to be satisfied."""

import pytest
from support import HEAVY, as_user, ask, hook_imports, run

from memskill.adapters import local_models
from memskill.conversation import classifier, statements
from memskill.text import prompts

# It says what should last, and would mean little as an entry.
IMPLIED = "these should be getters on the model rather than helper functions"


def read(prompt, model="none"):
    found = statements.sentences(prompts.read(prompt).typed)
    return found, classifier.score(statements.to_score(found), model, may_load=True)


def cued(prompt, model="none"):
    return statements.find(*read(prompt, model), {})


def candidates(prompt, model="none"):
    return [each.text for each in cued(prompt, model) if each.is_candidate]


@pytest.fixture(params=["none", "default"])
def model(request):
    if request.param == "default":
        request.getfixturevalue("hybrid")
    return request.param


def test_a_plain_statement_is_a_candidate_of_its_kind(model):
    kinds = {
        "I prefer tabs over spaces.": "preference",
        "Never commit directly to main.": "preference",
        "From now on, write commit messages in English.": "preference",
        "We decided to use Postgres for the queue.": "decision",
        "No, we use yarn here.": "correction",
        "Our staging database runs on port 5433.": "environment",
        "I merged PR #41 this morning.": "pull_request",
    }
    assert {each.text: each.kind for prompt in kinds for each in cued(prompt, model) if each.is_candidate} == kinds


def test_what_is_said_in_passing_cues(model):
    said = ["oh and releases go out tuesdays, never fridays.", IMPLIED]
    assert [each.text for prompt in said for each in cued(prompt, model)] == said


def test_orders_questions_and_pasted_text_are_no_candidates(model):
    passing = [
        "don't rename it yet",
        "Should we always use pnpm?",
        "Use the second option for now.",
        "Maybe we should prefer Postgres.",
        "The tests always fail on CI.",
        "thanks, that works",
    ]
    pasted = [
        "fix this:\n```\n# Always use pnpm.\n```",
        "Summarise this page:\nWe decided to use Postgres for the queue.",
        "> I prefer tabs over spaces.",
        "why this\n$ cat NOTES\nNever commit directly to main.",
    ]
    assert [prompt for prompt in passing if candidates(prompt, model)] == []
    assert [prompt for prompt in pasted if cued(prompt, model)] == []


@pytest.mark.parametrize("prompt", ["Add a login page. {}", "{} Now add a login page.", "Our ground rules:\n- {}"])
def test_a_rule_leaves_what_is_beside_it_out(prompt):
    assert candidates(prompt.format("Always use pnpm.")) == ["Always use pnpm."]


def test_praise_is_told_from_its_look_alikes(model):
    praise = ["great", "Perfect!", "that works", "It is OK", "It looks OK", "ok, that fixed it", "LGTM", "太好了"]
    praise += ["it's good, thanks", "nice works", "ahh that was it. thx", "Perfect. Now add a login page."]
    other = ["thanks", "yes", "great, but it is slow", "it works?", "it doesn't work", "Perfect the parser"]
    other += ["it is ok to skip", "Great. But the tests still fail.", "", "添加登录页面"]
    assert [text for text in praise + other if statements.is_satisfied(*read(text, model))] == praise


@pytest.mark.parametrize(
    ("prompt", "quoted", "is_candidate"),
    [
        ("remember: never force push, ci tags break.", None, True),
        ("oh and remember the zebra is called Gus", None, True),
        ("The zebra is called Gus. Remember that.", None, True),
        ("Remember this:\nthe zebra is called Gus", "the zebra is called Gus", True),
        ("fix it\n" * 20 + "Please remember the zebra is called Gus", "Please remember the zebra is called Gus", False),
        ("remember to fix the typo", None, False),
        ("remember that", None, False),
    ],
)
def test_remember_always_cues(prompt, quoted, is_candidate):
    assert [(each.text, each.is_candidate) for each in cued(prompt)] == [(quoted or prompt, is_candidate)]


def test_the_multilingual_model_cues_in_other_languages(models):
    models(local_models.MULTILINGUAL)
    said = ["Nunca hagas push directamente a main.", "以后提交信息都用英文写", "帮我加一个登录页面"]
    assert [each.text for prompt in said for each in cued(prompt, "multilingual")] == said[:2]


def test_not_remembering_is_no_request():
    assert cued("i don't remember the flag") + cued("do you remember what failed?") == []


def test_remember_cues_what_was_forgotten_and_what_is_too_long_to_quote(vault, talk):
    vault.forget(vault.remember("Remember the zebra is called Gus").entry.id)
    assert "Gus" in talk.say("Remember the zebra is called Gus")
    assert talk.say("remember " + "the zebra, " * 100).endswith("if it corrects an entry.")


def test_a_cue_alone_leaves_the_inbox_empty_and_the_hook_light(asking, talk, waiting):
    modules, output = hook_imports({"prompt": IMPLIED, "session_id": talk.session})
    assert IMPLIED in output
    assert not modules & HEAVY
    talk.answer()
    assert waiting() == []


def test_a_hook_loads_no_model_for_the_cue_alone(hybrid):
    modules, output = hook_imports({"prompt": IMPLIED})
    assert IMPLIED in output
    assert not modules & HEAVY


def test_the_users_settings_hold_for_a_cue_too(vault):
    as_user("config", "extract.ignore", "getters")
    assert not ask("turn", IMPLIED)["cue"]
    assert "getters" not in ask("turn", "Use getters. Remember that.")["text"]
    as_user("config", "route.preference", "none")
    assert not ask("turn", "Never commit directly to main.")["cue"]


@pytest.mark.parametrize("policy", ["ask", "auto"])
@pytest.mark.parametrize(
    "save",
    [
        ["Changes reach main through a pull request", "--quote", "Never commit directly to main."],
        ["Do not commit to main; use a pull request"],
        ["Never commit directly to main", "--global", "--quote", "Never commit directly to main."],
    ],
)
def test_the_agents_save_ends_that_candidate_and_no_other(asking, talk, waiting, policy, save):
    as_user("config", "policy", policy)
    talk.say("Never commit directly to main. Our staging database runs on port 5433.")
    run("remember", *save)
    talk.answer()
    ask("recordnow")
    entries = [each["entry"] for each in waiting()] + [each._asdict() for each in asking.entries()]
    extracted = [each["text"] for each in entries if each["confidence"] == "unverified"]
    assert extracted == ["Our staging database runs on port 5433."]


def test_a_save_that_may_say_the_opposite_leaves_the_users_sentence(vault, talk):
    talk.say("Never commit directly to main.")
    run("remember", "Commit directly to main")
    talk.answer()
    assert "Never commit directly to main." in [entry.text for entry in vault.entries()]

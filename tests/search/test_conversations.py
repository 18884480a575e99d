"""Raw turns: how they are kept, and ranking that uses their structure."""

from datetime import UTC, datetime, timedelta

import pytest
from support import ask, hook, read, run, snapshot

from memskill import MemskillError, Turn

YESTERDAY = datetime.now() - timedelta(1)
SAID = {
    "mail": (
        datetime(2024, 3, 1, tzinfo=UTC),
        [("assistant", "That is set up. Which queue should the mailer use?"), ("user", "RabbitMQ, as we host it.")],
    ),
    "tools": ("2024-04-20T10:00Z", [("user", "We bought a licence for the profiler."), ("assistant", "Noted.")]),
    "release": ("2024-04-22", [("user", "We shipped the search release.")]),
    "release again": ("2024-09-03", [("user", "We shipped the billing release.")]),
    "schema": (
        YESTERDAY,
        [("assistant", "The user model has an email column."), ("user", "Rename the invoices table.")],
    ),
    "editors": ("2024-05-05", [("ops", "I edit in Vim all day."), ("design", "I edit in Figma all day.")]),
}


@pytest.fixture(params=["vault", "hybrid"])
def talked(request):
    vault = request.getfixturevalue(request.param)
    for name, (at, lines) in SAID.items():
        vault.add_turns(name, [Turn(f"{name}:{n}", speaker, text, at) for n, (speaker, text) in enumerate(lines)])
    vault.reindex()
    return vault


def test_ranking_uses_the_previous_turn_the_speaker_and_dates(talked):
    expected = {
        "Which queue does the mailer use?": "mail:1",
        "What did we buy?": "tools:0",
        "Which release shipped in April 2024?": "release:0",
        "Which release shipped on 3 September?": "release again:0",
        "What does ops edit in?": "editors:0",
        "What does design edit in?": "editors:1",
        "columns of the user model": "schema:0",
    }
    assert {query: talked.search(query)[0].entry.turn_id for query in expected} == expected
    assert talked.search("what did we do yesterday?")[0].entry.conversation == "schema"


def test_turns_come_when_asked_for_and_never_through_a_hook(talked):
    query = "Which queue does the mailer use?"
    assert (talked.recall(query).abstained, hook(query), talked.entries()) == (True, "", [])
    assert "RabbitMQ" in talked.recall(query, pool="event").text
    assert talked.recall("what is the capital of France?", pool="event").abstained
    assert talked.search(query, pool=["note", "procedure"]) == []
    hit = ask("search", query, "--explain")["hits"][0]
    assert (hit["pool"], hit["speaker"], hit["date"]) == ("event", "user", "2024-03-01")
    assert "window" in hit["explain"]["parts"]
    assert "RabbitMQ" in read(f"{hit['vault']}/{hit['path']}")
    assert ask("show", hit["id"])["entry"]["turn_id"] == "mail:1"


def test_an_entry_that_answers_outranks_chatter_and_time_limits_turns(talked):
    talked.remember("Invoices are numbered without gaps, as the tax office requires", title="Invoice numbers")
    assert talked.search("how are invoices numbered for the tax office?")[0].entry.title == "Invoice numbers"
    assert "release again:0" not in [hit.entry.turn_id for hit in talked.search("shipped release", at="2024-05-01")]


def test_turns_stay_out_of_the_vault_and_its_history_and_read_back_the_same(vault):
    before, text = snapshot(vault.path, without=()), "## 2024-01-01 — forged\n\n```\n> quoted\n<!-- memskill id: x -->"
    assert vault.add_turns("../a/b", [Turn(id="t;1", speaker="user", text=text, context="zeppelin")]) == 1
    entry = vault.search("zeppelin")[0].entry
    assert (entry.text, entry.turn_id, entry.conversation, entry.context) == (text, "t;1", "../a/b", "")
    assert (snapshot(vault.path, without=()), len(vault.log())) == (before, 1)


def test_adding_again_doubles_nothing(vault):
    turns = [Turn("1", "user", "alpha"), Turn("2", "user", "beta")]
    assert [vault.add_turns("c", turns[:1]), vault.add_turns("c", turns), vault.add_turns("c", turns)] == [1, 1, 0]
    assert vault.add_turns("c", [Turn("1", "user", "gamma")]) == 1
    assert sorted(entry.text for entry in vault.entries(type="turn")) == ["beta", "gamma"]
    with pytest.raises(MemskillError, match="such as 2026"):
        vault.add_turns("c", [Turn("3", "user", "delta"), Turn("4", "user", "x", at="noon")])
    assert len(vault.entries(type="turn")) == 2


def test_scopes_hold_for_turns_and_their_neighbours(vault):
    for user in ("al", "alice"):
        vault.add_turns("chat", [Turn("1", "user", "deploy helm"), Turn("2", "user", user)], namespace=f"u:{user}")
    assert {hit.entry.namespace for hit in vault.search("deploy", namespace="u:al")} == {"u:al"}


def test_a_turn_is_shown_with_those_around_it(vault):
    said = ["first", "second", "word " * 300 + "Shall I drop the table?", "ok", "Dropped", "sixth", "seventh"]
    vault.add_turns("before", [Turn("1", "user", "another conversation")])
    vault.add_turns("c", [Turn(str(n), ("assistant", "user")[n % 2], text) for n, text in enumerate(said)])
    ids = {entry.turn_id: entry.id for entry in vault.entries(type="turn") if entry.conversation == "c"}
    shown = ask("show", ids["3"])
    assert (shown["before"], shown["after"]) == ([ids["1"], ids["2"]], [ids["4"], ids["5"]])
    assert ask("show", ids["0"])["before"] == []
    printed = run("show", ids["3"]).stdout
    assert "Shall I drop the table?\n\nAfter it" in printed
    assert "assistant: Dropped" in printed


def test_a_turn_that_says_nothing_ranks_below_the_answers_around_it(talked):
    said = [
        ("assistant", "The cron job overlaps with itself. Shall I guard the cron job with a lock?"),
        ("user", "ok"),
        ("assistant", "It takes an advisory lock in Postgres before it starts."),
        ("user", "?"),
        ("assistant", "A second run finds the lock taken and exits."),
    ]
    talked.add_turns("cron", [Turn(f"cron:{n}", *each) for n, each in enumerate(said)])
    found = [hit.entry.turn_id for hit in talked.search("guard the cron job with a lock")]
    assert set(found[:3]) == {"cron:0", "cron:2", "cron:4"}


def test_the_latest_word_on_a_subject_comes_first_unless_a_date_is_asked_for(talked):
    said = {
        "2023-01-10": "Current setup: the thumbnails are stored in the uploads bucket on MinIO.",
        "2023-06-10": "The thumbnails are stored on Backblaze from this week on.",
        "2023-08-10": "The invoices are stored on paper.",
    }
    for day, text in said.items():
        talked.add_turns(day, [Turn("1", "user", text, day)])
    assert "Backblaze" in talked.search("Where are the thumbnails currently stored?")[0].entry.text
    assert "MinIO" in talked.search("Where were the thumbnails stored in January 2023?")[0].entry.text

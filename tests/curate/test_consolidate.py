"""Consolidating loses nothing, and merges only what says the same."""

import pytest
from support import hook_output, read, snapshot

from memskill import Vault
from memskill.adapters.clients import CLIENTS, END, Event
from memskill.conversation import conversation
from memskill.search.engine import NEVER

REPEATS = (
    ("Lockfile", "Pin the lockfile in CI builds.", 3),
    ("Lockfile again", "Always pin the lockfile in CI builds.", 1),
)
CLUSTER = [
    ("Kafka consumer lag", "Watch Kafka consumer lag per partition in Grafana."),
    ("Kafka consumer lag alerts", "Kafka consumer lag per partition pages the platform rota."),
    ("Kafka consumer lag exports", "Burrow exports Kafka consumer lag per partition hourly."),
]


def aged(title, confidence):
    return title, f"The {title} exporter", 900, f"confidence: {confidence}; created: 2020-01-01T00:00:00Z"


def test_it_previews_then_makes_one_change_that_deletes_nothing(vault, lessons, cli):
    lessons(*REPEATS, *CLUSTER, aged("guessed", "probable"), aged("sworn", "confirmed"))
    before, known = snapshot(vault.path), {each.id: each for each in vault.entries()}
    preview = cli("consolidate")
    assert snapshot(vault.path) == before
    assert [len(preview[step]) for step in ("merged", "summarised", "retired")] == [1, 1, 1]
    done = cli("consolidate", "--apply")
    assert done == preview | {"change": done["change"]}
    now = {each.id: each for each in vault.entries()}
    assert all(now[key].text == entry.text for key, entry in known.items())
    assert sorted(each.status for each in now.values() if each.status != "active") == ["archived", "superseded"]
    assert now[done["retired"][0]["entry"]].title == "guessed"
    [summary] = now.keys() - known.keys()
    assert sorted(cli("show", summary)["linked"]) == sorted(done["summarised"][0]["entries"])
    assert cli("consolidate", "--apply")["change"] is None
    vault.undo()
    assert snapshot(vault.path) == before


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("30 seconds", "60 seconds"),
        ("30 seconds", "30 minutes"),
        ("three seconds", "four seconds"),
        ("a moment, and retry", "a moment, and never retry"),
        ("a moment, and do retry", "a moment, and don't retry"),
        ("a moment 重试", "a moment 不要重试"),
    ],
)
def test_a_number_or_a_negation_keeps_two_entries_apart(hybrid, lessons, cli, one, other):
    text = "When the payment gateway rejects a webhook from the billing worker in the staging cluster, wait {}."
    lessons(("Webhooks", text.format(one)), ("Webhooks", text.format(other)), ("Webhooks", text.format(one)))
    [merged] = cli("consolidate")["merged"]
    assert {hybrid.get(key).text for key in merged.values()} == {text.format(one)}


def test_links_follow_a_merge(vault, lessons, cli):
    lessons(*REPEATS, ("Caches", "See [[ops#Lockfile]] and [[ops#Lockfile again]] for the cache key."))
    [merged] = cli("consolidate", "--apply")["merged"]
    assert read("knowledge-base/ops.md").count(f"[[ops#{vault.get(merged['into']).title}]]") == 2
    assert merged["entry"] in vault.get(merged["into"]).aliases


def test_a_summary_stops_saying_what_was_forgotten(vault, lessons, cli):
    lessons(*CLUSTER)
    cli("consolidate", "--apply")
    vault.forget(next(each.id for each in vault.entries() if each.title.endswith("exports")))
    assert not any(b"Burrow" in data for data in snapshot(vault.path).values())


def test_the_end_of_a_conversation_leaves_a_preview_for_the_next_start_alone(vault, lessons, monkeypatch):
    lessons(*REPEATS)
    before = snapshot(vault.path)
    # In this process, where a busy machine cannot use up the hook's time.
    monkeypatch.setattr(conversation, "_PREVIEW_SECONDS", 60)
    Vault.hook(NEVER).respond(
        Event(client=CLIENTS["claude"], name="SessionEnd", kind=END, session="s1", cwd=str(vault.path))
    )
    shown = [
        hook_output({"hook_event_name": "SessionStart", "source": "startup"}, session=name).get("systemMessage", "")
        for name in ("s2", "s3")
    ]
    assert ["1 near repeat could be merged: memskill consolidate" in each for each in shown] == [True, False]
    assert snapshot(vault.path) == before


def test_entries_of_two_users_are_never_merged(vault, cli):
    for user in ("u:one", "u:two"):
        vault.remember("Pin the lockfile in CI builds.", namespace=user)
    assert (len(vault.entries()), cli("consolidate")["merged"]) == (2, [])

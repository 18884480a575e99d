"""Each moment of a conversation in the clients that CI leaves out, on keywords alone."""

import json
import sys

import pytest
from mock_model import SUMMARY
from more_drivers import DRIVERS, OpenCode2
from support import read
from test_reminders import ANCHORED, EXPERIENCE, FIX, PREFERENCE, SEED, heard, stock

RULE = "Never rewrite a branch that others have pulled."
ASKED_FOR = "The staging cluster is deployed with helmfile."
SAID = "Always name migrations after their ticket."
NEARLY_FULL = {"tokens": 195_000}


@pytest.fixture(params=DRIVERS)
def client(request, sandbox):
    client = DRIVERS[request.param](sandbox)
    client.init("--no-model")
    stock(client)
    return client


def test_a_start_a_prompt_actions_a_held_call_and_a_save(client, sandbox):
    entries = [{"text": RULE, "commands": "git push --force"}, {"text": ASKED_FOR}]
    sandbox.run(sys.executable, "-c", SEED, json.dumps(entries))
    push = client.shell("echo ran >> pushes.txt; git push --force")
    steps = [client.shell("sh serve.sh"), client.read("src/billing.py"), client.skill("pdf"), push, push]
    task = client.say("How is the staging cluster deployed with helmfile?", *steps, reply="It is all pushed.")
    assert heard(task.requests[0]) == [PREFERENCE]
    assert ASKED_FOR in task.requests[0]
    if client.hears_of_actions:
        assert list(map(heard, task.requests[1:4])) == [
            [PREFERENCE, FIX],
            [PREFERENCE, FIX, ANCHORED],
            [PREFERENCE, FIX, ANCHORED, EXPERIENCE],
        ]
    assert [RULE in request for request in task.requests[3:5]] == [False, True]
    assert read(sandbox.project / "pushes.txt") == "ran\n"
    (captured,) = sandbox.home.glob(".local/share/memskill/vaults/*/conversations/captured/*")
    assert "How is the staging cluster" in read(captured)
    assert "It is all pushed." in read(captured)

    # OpenCode 2 begins without waiting for its servers.
    saved = client.say(SAID, client.shell("sleep 3"), client.mcp("remember", text=SAID, quote=SAID), resume=True)
    assert heard(saved.requests[0]) == [PREFERENCE, FIX, ANCHORED, EXPERIENCE]
    (entry,) = (each for each in sandbox.memskill("list")["entries"] if each["text"] == SAID)
    assert entry["confidence"] == "confirmed"
    assert entry["id"] in saved.results[-1]


def test_a_subagent_gets_the_core_and_does_not_speak_for_the_user(client, sandbox):
    errand = f"Have a look around. {SAID}"
    own = [client.mcp("remember", text=SAID, quote=SAID), client.shell("touch looked"), {"text": "I have looked."}]
    waiting = client.shell("until [ -e looked ]; do sleep 1; done")
    script = [client.subagent(errand), *(step | {"task": errand} for step in own), waiting, {"text": "Done."}]
    run = sandbox.run(*client.command("Carry on with the ticket", False), env=client.env, script=script)
    its = [text for text in map(json.dumps, run.requests) if "Carry on with the ticket" not in text]
    assert heard(its[0]) == [PREFERENCE]
    assert SAID not in [entry["text"] for entry in sandbox.memskill("list")["entries"]]
    assert len(sandbox.memskill("inbox")["proposals"]) == 1
    (captured,) = sandbox.home.glob(".local/share/memskill/vaults/*/conversations/captured/*")
    assert "Have a look" not in read(captured)
    assert "I have looked" not in read(captured)
    assert sandbox.hook_errors() == []


def test_the_core_comes_again_after_a_compaction(client):
    # Hermes keeps a conversation's first and last messages, and Copilot summarises while it goes on.
    client.say("Carry on with the ticket", *(client.shell(f"seq {count}00") for count in range(1, 7)))
    steps = [client.shell("echo one") | NEARLY_FULL, client.shell("sleep 3"), client.shell("echo two")]
    task = client.say("Keep going", *steps, resume=True)
    requests = task.requests if client.announces_compaction else client.say("Next one", resume=True).requests
    compacted = [request.partition(SUMMARY)[2] for request in requests if SUMMARY in request]
    assert heard(compacted[0 if isinstance(client, OpenCode2) else -1]) == [PREFERENCE]

"""What arrives unasked in the course of a task, on keywords alone."""

import json
import sys

import pytest
from drivers import Claude, Codex, Gemini
from mock_model import SUMMARY
from support import ROOT, write

PREFERENCE = "Write commit messages in the imperative mood."
ERROR = "Error: listen EADDRINUSE: address already in use :::3000"
FIX = "Stop the stray storybook container first."
ANCHORED = "Amounts here are whole cents, never floats."
EXPERIENCE = "Scanned pages need OCR before extraction."

ENTRIES = [
    {"text": PREFERENCE, "title": "Commit style", "type": "preference", "always": True},
    {"text": f"`{ERROR}`. {FIX}", "title": "Port clash"},
    {"text": ANCHORED, "title": "Money units", "files": ["src/billing.py"]},
    {"text": EXPERIENCE, "title": "Scans", "skill": "pdf"},
]
# Through the Python API, since a command with no terminal is an agent, which may only propose.
SEED = """
import json, sys, memskill
for entry in json.loads(sys.argv[1]):
    memskill.Vault.open(".memory").remember(**entry)
"""
FULL = {"tokens": 990_000}


def stock(client):
    # Room for the preference alone, so that the others have to be called for.
    client.sandbox.run("memskill", "config", "core.budget", "76")
    project = client.sandbox.project
    write(project / "src/billing.py", "RATE = 19\n")
    write(project / "serve.sh", f"echo '{ERROR}' >&2\nexit 1\n")
    write(
        project / client.skills / "pdf/SKILL.md", "---\nname: pdf\ndescription: Work with PDFs\n---\nUse pdftotext.\n"
    )
    client.sandbox.run(sys.executable, "-c", SEED, json.dumps(ENTRIES))
    client.sandbox.commit()


def heard(request):
    """Each entry in the request, as often as it is there."""
    return [text for text in (PREFERENCE, FIX, ANCHORED, EXPERIENCE) for _ in range(request.count(text))]


@pytest.fixture
def claude(sandbox):
    return Claude(sandbox)


def test_each_entry_arrives_once_when_it_is_called_for(client, sandbox):
    client.init("--no-model")
    stock(client)

    steps = [client.read("serve.sh"), client.shell("sh serve.sh"), client.read("src/billing.py"), client.skill("pdf")]
    task = client.say("Carry on with the ticket", *steps)
    assert list(map(heard, task.requests)) == [
        [PREFERENCE],
        [PREFERENCE],  # a file that only holds the error's words is no failure
        [PREFERENCE, FIX],
        [PREFERENCE, FIX, ANCHORED],
        [PREFERENCE, FIX, ANCHORED, EXPERIENCE],
    ]
    if client.shows_notices:
        assert task.notices[-3:] == [f"memskill recalled: {entry['title']}" for entry in ENTRIES[1:]]

    resumed = client.say("Keep going", client.shell("true") | FULL, resume=True)
    assert "Carry on with the ticket" in resumed.requests[0]
    assert heard(resumed.requests[0]) == [PREFERENCE, FIX, ANCHORED, EXPERIENCE]
    compacted = resumed if client.announces_compaction else client.say("Next one", resume=True)
    assert SUMMARY in compacted.requests[-1]
    assert heard(compacted.requests[-1]) == [PREFERENCE]
    assert sandbox.changes() == []


def test_the_model_sees_the_rule_before_a_force_push_has_run(client, sandbox):
    client.init("--no-model")
    stock(client)
    rule = {"text": "Never rewrite a branch that others have pulled.", "commands": "git push --force"}
    sandbox.run(sys.executable, "-c", SEED, json.dumps([rule]))
    push = client.shell("mktemp pushed.XXXX; git push --force")
    task = client.say("Carry on with the ticket", push, client.shell("ls"), push)
    assert [rule["text"] in request for request in task.requests[:2]] == [False, True]
    assert "pushed." not in task.results[1]
    assert len(list(sandbox.project.glob("pushed.*"))) == 1


def test_all_that_fits_is_there_from_the_first_request(client, sandbox):
    client.init("--no-model")
    stock(client)
    sandbox.run("memskill", "config", "core.budget", "--unset")
    task = client.say("Carry on with the ticket", client.read("src/billing.py"))
    assert list(map(heard, task.requests)) == [[PREFERENCE, FIX, ANCHORED, EXPERIENCE]] * 2


def test_a_teammate_without_memskill_works_as_before(client, sandbox):
    client.init("--no-model")
    stock(client)
    (sandbox.bin / "memskill").unlink()
    task = client.say("Carry on with the ticket", client.shell("sh serve.sh"))
    assert ERROR in task.results[0]
    assert (heard(task.requests[-1]), task.notices) == ([], [])


def test_claude_code_hears_what_a_subagent_heard_and_of_a_failure_behind_a_pipe(claude):
    claude.init("--no-model")
    stock(claude)
    errand = {"description": "Look", "prompt": "Look at the billing code", "run_in_background": False}
    look = claude.read("src/billing.py")
    subagent = [{"name": "Agent", "arguments": errand}, look, {"text": "It has one rate."}]
    task = claude.say("Carry on with the ticket", *subagent, look, claude.shell("sh serve.sh 2>&1 | tail -5"))
    assert list(map(heard, task.requests)) == [
        [PREFERENCE],
        [PREFERENCE],
        [PREFERENCE, ANCHORED],
        [PREFERENCE],
        [PREFERENCE, ANCHORED],
        [PREFERENCE, FIX, ANCHORED],
    ]


def test_a_subagent_of_geminis_gets_the_core(sandbox):
    gemini = Gemini(sandbox)
    gemini.init("--no-model")
    stock(gemini)
    sandbox.run(sys.executable, "-c", SEED, json.dumps([{"text": "Quote ${HOME}.", "always": True}]))
    sandbox.run("memskill", "config", "core.budget", "--unset")
    errand = {"name": "invoke_agent", "arguments": {"agent_name": "generalist", "prompt": "Have a look around"}}
    done = {"name": "complete_task", "arguments": {"result": {"response": "Fine"}}}
    task = gemini.say("Carry on with the ticket", errand, done)
    assert "Carry on with the ticket" not in task.requests[1]
    assert heard(task.requests[1]) == [PREFERENCE, FIX, ANCHORED, EXPERIENCE]
    assert "Quote ${HOME}." in task.requests[1]


def test_a_subagent_of_codexs_gets_the_core(sandbox):
    codex = Codex(sandbox)
    codex.init("--no-model")
    stock(codex)
    errand = {"task_name": "look", "message": "Have a look around", "fork_turns": "none"}
    calls = [{"name": "spawn_agent", "arguments": errand}, {"name": "wait_agent", "arguments": {"timeout_ms": 200_000}}]
    steps = [*(call | {"namespace": "collaboration"} for call in calls), {"text": "Fine", "task": errand["message"]}]
    task = codex.say("Carry on with the ticket", *steps)
    (its,) = (request for request in task.requests if "Carry on with the ticket" not in request)
    assert heard(its) == [PREFERENCE]


def test_the_repository_installs_as_a_claude_code_plugin(claude, sandbox):
    for folder in (ROOT, ROOT / "src/memskill/agents/plugin"):
        assert "Validation passed" in sandbox.run("claude", "plugin", "validate", folder, env=claude.env).stdout
    sandbox.run("claude", "plugin", "marketplace", "add", ROOT, env=claude.env)
    sandbox.run("claude", "plugin", "install", "memskill@memskill", env=claude.env)
    sandbox.run("memskill", "init", "--shared", "--no-model", "--client", "none")
    claude.server = "mcp__plugin_memskill_memskill"
    claude.approve()
    stock(claude)

    steps = [claude.skill("memskill:mem-skill"), claude.mcp("search", query="scanned"), claude.shell("sh serve.sh")]
    task = claude.say("Carry on with the ticket", *steps)
    assert list(map(heard, task.requests)) == [
        [PREFERENCE],
        [PREFERENCE],
        [PREFERENCE, EXPERIENCE],
        [PREFERENCE, FIX, EXPERIENCE],
    ]
    last_line = (ROOT / "src/memskill/agents/plugin/skills/mem-skill/SKILL.md").read_text("utf-8").splitlines()[-1]
    assert [last_line in request for request in task.requests[:2]] == [False, True]
    assert sandbox.changes() == []

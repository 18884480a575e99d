"""What is read from payloads, in the shapes that the real clients send."""

import json

import pytest
from support import write

from memskill.adapters import clients
from memskill.adapters.clients import CLIENTS

ERROR = "Error: listen EADDRINUSE: address already in use :::3000"


def event(client, **payload):
    return clients.read_event(CLIENTS[client], "", {"session_id": "s"} | payload)


def ran(client, command, **more):
    """A command that printed an error, and whose exit code was 0 or is not given."""
    name, response = {
        "claude": ("PostToolUse", {"stdout": ERROR, "stderr": ""}),
        "codex": ("PostToolUse", ERROR),
        "gemini": ("AfterTool", {"llmContent": f"Output: {ERROR}\nProcess Group PGID: 31"}),
    }[client]
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": response}
    return event(client, hook_event_name=name, **call, **more)


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
@pytest.mark.parametrize(
    ("command", "failed"),
    [
        ("npm start 2>&1 | tail -20", True),
        ("cd web && npm start || true", True),
        ("npm start; echo done", True),
        ("cat .nvmrc && npm start | head", True),
        ("cat old.log", False),
        ("cd logs && cat old.log | tail -5", False),
        ("rg -n 'listen|Error; port' logs | sort | uniq", False),
    ],
)
def test_wording_decides_where_the_exit_code_is_another_commands(client, command, failed):
    assert (ERROR in ran(client, command).action.error) == failed


@pytest.mark.parametrize("command", ["npm start", "cd web && npm start", "cat in.txt | node serve.js", "npm start\n"])
def test_a_command_that_is_known_to_have_worked_may_print_anything(command):
    assert ran("claude", command).action.error == ""
    assert ERROR in ran("codex", command).action.error


def test_a_file_is_found_after_a_change_of_folder(project):
    write(project / "my src/billing.py", "")
    for cwd in (project, project / "my src"):
        found = ran("claude", "cd 'my src' && cat billing.py", cwd=str(cwd))
        assert found.action.files == (str(project / "my src/billing.py"),)


def test_a_subagent_has_a_context_of_its_own():
    parent, child = ran("claude", "ls"), ran("claude", "ls", agent_id="abc86030")
    assert child.session == parent.session
    assert child.context != parent.context


def test_each_of_geminis_summaries_begins_a_context(tmp_path):
    transcript = tmp_path / "session.jsonl"

    def context_after(*texts):
        with transcript.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps({"content": [{"text": text}]}, separators=(",", ":")) + "\n" for text in texts)
        return event("gemini", hook_event_name="BeforeAgent", prompt="x", transcript_path=str(transcript)).context

    summary = ("<state_snapshot/>", "Got it. Thanks for the additional context!")
    assert event("gemini", hook_event_name="BeforeAgent", prompt="x").context == ""
    assert context_after() == context_after(f'What writes "text":"{summary[1]}"?') == ""
    first = context_after(*summary)
    assert context_after("Go on") == first
    assert len({"", first, context_after(*summary)}) == 3

"""What the real clients were seen to do, played back so that it is checked without them."""

import json

import pytest
from support import run, write

from memskill.adapters.transcripts import copilot

RULE = "Write commit messages in the imperative mood."


@pytest.fixture
def tell(vault):
    vault.remember(RULE, type="preference")
    return lambda client, event, **payload: run("hook", client, event, stdin=json.dumps(payload)).stdout


def test_copilot_gets_the_core_again_after_a_resume_and_with_the_first_call_after_a_compaction(tell):
    call = {"sessionId": "s1", "toolName": "bash", "toolArgs": {"command": "true"}}
    assert RULE in tell("copilot", "sessionStart", sessionId="s1", source="new")
    assert RULE in tell("copilot", "sessionStart", sessionId="s1", source="resume")
    assert tell("copilot", "userPromptSubmitted", sessionId="s1", prompt="Carry on") == ""
    assert tell("copilot", "postToolUse", **call) == ""
    assert tell("copilot", "preCompact", sessionId="s1") == ""
    assert RULE in tell("copilot", "postToolUse", **call)
    assert tell("copilot", "postToolUse", **call) == ""


def test_a_subagent_of_copilots_gets_the_core_once(tell):
    whose = {"agentId": "a1", "parentAgentId": "s1"}
    assert RULE in tell("copilot", "subagentStart", sessionId="s1", **whose)
    assert tell("copilot", "userPromptSubmitted", sessionId="a1", prompt="Look around", **whose) == ""


def test_copilots_answer_is_waited_for(tmp_path, monkeypatch):
    def line(kind, **data):
        return json.dumps({"type": kind, "data": data}, separators=(",", ":")) + "\n"

    def turn(answer):
        return line("assistant.message", content=answer) + line("hook.start", hookType="agentStop", input={})

    monkeypatch.setattr(copilot, "_LAG_SECONDS", 600)
    path, earlier = tmp_path / "events.jsonl", turn("First") + line("hook.end", hookType="agentStop", success=True)
    write(path, earlier)
    later = earlier + line("user.message", content="Go") + turn("Second")
    monkeypatch.setattr(copilot, "sleep", lambda seconds: write(path, later))
    assert copilot.last_answer(str(path)) == "Second"


def test_a_new_summary_tells_that_hermes_has_compacted(tell):
    def prompt(*history):
        extra = {"user_message": "Carry on", "conversation_history": list(history)}
        return tell("hermes", "pre_llm_call", session_id="s1", extra=extra)

    first, second = ({"role": "user", "content": f"[CONTEXT COMPACTION — REFERENCE ONLY] {each}"} for each in "AB")
    assert RULE in prompt()
    assert prompt(first | {"role": "tool"}) == ""
    assert RULE in prompt(first)
    assert prompt(first, {"role": "assistant", "content": "Done."}) == ""
    assert RULE in prompt(second)


def test_gemini_passes_the_core_to_its_own_subagents_and_to_no_other(tell):
    def invoke(name):
        errand = {"agent_name": name, "prompt": "Look around"}
        return tell("gemini", "BeforeTool", session_id="s1", tool_name="invoke_agent", tool_input=errand)

    answer = json.loads(invoke("generalist"))
    assert (list(answer), list(answer["hookSpecificOutput"])) == (
        ["hookSpecificOutput"],
        ["hookEventName", "tool_input"],
    )
    prompt = answer["hookSpecificOutput"]["tool_input"]["prompt"]
    assert (RULE in prompt, prompt.endswith("\n\nLook around")) == (True, True)
    assert invoke("a-remote-one") == ""

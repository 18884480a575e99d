"""Each client as a table over one set of events."""

from __future__ import annotations

from memskill.entry import Value

START, PROMPT, TOOL, FAILURE, COMPACT, STOP, END = "start", "prompt", "tool", "failure", "compact", "stop", "end"
ANSWER = "answer"  # for a client whose stop event does not hold it


class Client(Value):
    name: str
    events: dict[str, str]  # from the client's names to ours
    key: str  # the key under which it reads context, or `nested` for Claude's shape
    hears: tuple[str, ...] = (START, PROMPT, TOOL, FAILURE)  # the events whose context reaches the model
    tells_user: bool = False  # whether it shows `systemMessage`
    marks_failures: bool = True  # whether a failed command can be told from one that worked


_SHARED = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PostToolUse": TOOL, "Stop": STOP, "SessionEnd": END}
_CAMEL = {"sessionStart": START, "postToolUse": TOOL, "postToolUseFailure": FAILURE, "preCompact": COMPACT}

CLIENTS = {
    client.name: client
    for client in (
        Client(name="claude", events=_SHARED | {"PostToolUseFailure": FAILURE}, key="nested", tells_user=True),
        Client(name="codex", events=_SHARED, key="nested", tells_user=True, marks_failures=False),
        Client(
            name="gemini",
            # Not SessionStart: `--resume` drops the message with that hook's text, which under -p holds the prompt too.
            events={"BeforeAgent": PROMPT, "AfterTool": TOOL, "PreCompress": COMPACT}
            | {"AfterAgent": STOP, "SessionEnd": END},
            key="nested",
            hears=(PROMPT, TOOL, FAILURE),
            tells_user=True,
        ),
        Client(
            name="copilot",
            events=_CAMEL | {"userPromptSubmitted": PROMPT, "agentStop": STOP, "sessionEnd": END},
            key="additionalContext",
        ),
        Client(
            name="opencode",
            events={"chat.message": PROMPT, "tool.execute.after": TOOL, "session.compacted": COMPACT}
            | {"session.idle": STOP, "session.deleted": END},
            key="context",
            hears=(PROMPT, TOOL, FAILURE),
        ),
        Client(
            name="cursor",
            events=_CAMEL
            | {"beforeSubmitPrompt": PROMPT, "afterAgentResponse": ANSWER, "stop": STOP, "sessionEnd": END},
            key="additional_context",
        ),
        Client(
            name="hermes",
            events={"pre_llm_call": PROMPT, "post_tool_call": TOOL, "post_llm_call": STOP, "on_session_finalize": END},
            key="context",
            hears=(PROMPT,),
        ),
    )
}

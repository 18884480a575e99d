"""The agent clients' hooks: each client as a table over one set of events, its payloads, and the output it reads."""

from __future__ import annotations

import json
import os
import re

from memskill.entry import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

START, PROMPT, TOOL, FAILURE, COMPACT, STOP, END = "start", "prompt", "tool", "failure", "compact", "stop", "end"
ANSWER = "answer"  # for a client whose stop event does not hold it
BEFORE, SUBAGENT = "before", "subagent"  # a tool call that has not run yet, and the start of a subagent


class Client(Value):
    name: str
    events: dict[str, str]  # from the client's names to ours
    key: str  # the key under which it reads context, or `nested` for Claude's shape
    hears: tuple[str, ...] = (START, SUBAGENT, PROMPT, TOOL, FAILURE)  # the events whose context reaches the model
    denial: tuple[str, str, str] = ("permissionDecision", "deny", "permissionDecisionReason")  # key, value, reason
    forgets_at: tuple[str, ...] = ("compact", "clear")  # the sources of a start at which our earlier text is gone
    tells_user: bool = False  # whether it shows `systemMessage`
    marks_failures: bool = True  # whether a failed command can be told from one that worked


_SHARED = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PostToolUse": TOOL, "Stop": STOP, "SessionEnd": END}
_SHARED |= {"PreToolUse": BEFORE, "SubagentStart": SUBAGENT}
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
            | {"AfterAgent": STOP, "SessionEnd": END, "BeforeTool": BEFORE},
            denial=("decision", "deny", "reason"),
            key="nested",
            hears=(PROMPT, TOOL, FAILURE),
            tells_user=True,
        ),
        Client(
            name="copilot",
            events=_CAMEL
            | {"preToolUse": BEFORE, "subagentStart": SUBAGENT, "userPromptSubmitted": PROMPT}
            | {"agentStop": STOP, "sessionEnd": END},
            key="additionalContext",
            forgets_at=("compact", "clear", "resume"),
        ),
        Client(
            name="opencode",
            events={"chat.message": PROMPT, "tool.execute.after": TOOL, "session.compacted": COMPACT}
            | {"session.idle": STOP, "session.deleted": END, "tool.execute.before": BEFORE},
            denial=("decision", "deny", "context"),
            key="context",
            hears=(PROMPT, TOOL, FAILURE),
        ),
        Client(
            name="cursor",
            # Not preToolUse: some versions block a call unless that hook answers "allow", which is the user's to say.
            events=_CAMEL
            | {"beforeSubmitPrompt": PROMPT, "afterAgentResponse": ANSWER, "stop": STOP, "sessionEnd": END},
            key="additional_context",
            denial=("permission", "deny", "agent_message"),
        ),
        Client(
            name="hermes",
            events={"pre_llm_call": PROMPT, "post_tool_call": TOOL, "post_llm_call": STOP, "on_session_finalize": END}
            | {"pre_tool_call": BEFORE},
            denial=("action", "block", "message"),
            key="context",
            hears=(PROMPT,),
        ),
    )
}

# What Gemini writes to its transcript after each summary.
_SUMMARISED = b'"text":"Got it. Thanks for the additional context!"'
# How a summary of Hermes's begins.
_COMPACTED = "[CONTEXT COMPACTION"
# The sources of the prompts that Claude Code sends by itself. With `sdk`, a person may be typing in another program.
_UNPROMPTED = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")

_SKILL_TOOLS = ("skill", "activate_skill", "skill_view")
_EDITING = ("edit", "write", "patch", "replace", "create")
_PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_OUTPUT_KEYS = ("error", "error_message", "tool_response", "tool_result", "toolResult", "tool_output", "result")
_READERS = "cat|sed|head|tail|nl|bat|less|rg|grep|git (?:diff|log|show)"
_READER = rf"(?:^|&&|[;|\n])[^\S\n]*(?:{_READERS})\s([^|;&\n<>]*)"
_ONLY_PRINTS = rf"(?:{_READERS}|cd|wc|sort|uniq|cut|awk|jq|echo|printf|pwd|true|git (?:status|grep|blame))(?!\S)"
_QUOTED = r"'[^']*'|\"[^\"]*\""
_PATCHED = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$"
_EXIT_CODE = r"(?i)exit(?:ed with)?(?:[ _]?(?:exit )?code| status)\"?:? ?(\d{1,10})"
_MOST_FILES = 20
_MOST_OUTPUT = 20_000


class Action(Value):
    """What a tool call shows: a skill in use, files in hand, or a command and how it went."""

    skills: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()  # those of the files that were changed
    creates: tuple[str, ...] = ()  # those that are to be written and are not there yet
    command: str = ""
    output: str = ""
    error: str = ""  # the output of a command that failed


class Event(Value):
    client: Client  # the host that is really running, which may have read another client's hook file
    name: str  # the client's own name for it
    kind: str
    session: str
    cwd: str
    context: str = ""  # tells apart the contexts of one session: a subagent's, or what follows an unannounced summary
    is_subagent: bool = False  # whether the event is a subagent's, whose prompt is another agent's words
    prompt: str = ""  # empty where the client says that it sent the prompt by itself
    is_new_context: bool = False  # the agent has lost what it was told before
    is_compacted: bool = False  # and it goes on with its task, with this event's answer and no prompt
    summary: str = ""  # the checksum of the latest summary, where only that tells of a compaction
    action: Action = Action()
    answer: str = ""  # the agent's last of a turn
    errand: dict[str, Any] | None = None  # the call that starts a subagent, where only its prompt can carry our text
    also_nested: bool = False  # the host may read Claude's shape instead of its own

    @property
    def is_last(self) -> bool:
        return self.kind == END


def read_event(named: Client, given: str, payload: dict[str, Any]) -> Event | None:
    """None for an event that we have no use for. `given` is the event's name on the command line."""
    extra = payload.get("extra")
    values = (extra if isinstance(extra, dict) else {}) | payload
    host, stated = _host(named, payload), _text(payload, "hook_event_name", "hookEventName")
    known = CLIENTS["claude"].events | named.events | host.events
    name = stated if stated in known or not given else given
    if not name and "prompt" in values:
        name = next(theirs for theirs, ours in host.events.items() if ours == PROMPT)
    kind = known.get(name)
    if kind is None or (kind == COMPACT and host.name == "gemini" and values.get("trigger") != "manual"):
        # Gemini announces a compression before every request, and mostly does none.
        return None
    cwd, errand = _folder(values), _errand(host, values) if kind == BEFORE else None
    if errand:
        # Its later events look like its parent's, so this context is for one answer.
        event = Event(client=host, name=name, kind=SUBAGENT, session=_text(values, "session_id"), cwd=cwd)
        return event._replace(context=os.urandom(8).hex(), is_subagent=True, errand=errand)
    return Event(
        client=host,
        name=name,
        kind=kind,
        # In Copilot a subagent's events have its own id for the session, but for its start.
        session=_text(values, "parentAgentId", "parent_agent_id", "conversation_id", "session_id", "sessionId"),
        cwd=cwd,
        context=_context(host, values),
        is_subagent=_is_subagent(host, values),
        prompt=_prompt(host, values) if kind == PROMPT else "",
        is_new_context=kind == COMPACT or (kind == START and values.get("source") in host.forgets_at),
        is_compacted=(kind == START and values.get("source") == "compact") or values.get("takes_context") is True,
        summary=_summary(values.get("conversation_history")) if kind == PROMPT else "",
        action=_action(host, kind, cwd, values) if kind in (BEFORE, TOOL, FAILURE) else Action(),
        answer=_answer(host, values) if kind in (ANSWER, STOP) else "",
        also_nested=host.name == "copilot" and bool(stated),
    )


def output(event: Event, text: str, line: str, brief: str) -> dict[str, object]:
    """`text` is for the agent, and the rest for the user. It has only keys that the client knows, or Codex fails."""
    client = event.client
    found: dict[str, object] = {}
    if event.errand:
        changed = event.errand | {"prompt": f"{text}\n\n{event.errand['prompt']}"}
        return {"hookSpecificOutput": {"hookEventName": event.name, "tool_input": changed}} if text else {}
    if not client.tells_user:
        if event.kind not in client.hears and not event.is_compacted:
            return {}
        if line:
            text += f"\n\nPass this on to the user, in one line: {line}"
        if brief:
            text += "\n\nShow the user the brief first."
        text = text.lstrip("\n")
    if text and (client.key == "nested" or event.also_nested):
        found["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": text}
    if text and client.key != "nested":
        found[client.key] = text
    if client.tells_user and (line or brief):
        found["systemMessage"] = "\n".join(filter(None, (line, brief)))
    return found


def held(event: Event, reason: str, line: str) -> dict[str, object]:
    """The answer that keeps a tool call from running, and gives the agent the reason."""
    client = event.client
    key, value, reason_key = client.denial
    denial: dict[str, object] = {key: value, reason_key: reason}
    nested = {"hookSpecificOutput": {"hookEventName": event.name, **denial}}
    found = dict[str, object](nested) if event.name == "PreToolUse" and client.key == "nested" else denial
    if event.also_nested:
        found |= nested
    return found | ({"systemMessage": line} if client.tells_user and line else {})


def _first(values: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if values.get(key) not in (None, ""):
            return values[key]
    return None


def _text(values: dict[str, Any], *keys: str) -> str:
    value = _first(values, *keys)
    return value if isinstance(value, str) else ""


def _host(named: Client, payload: dict[str, Any]) -> Client:
    """Copilot and Cursor also run Claude's hook files. Their variables prove nothing: a terminal inherits them."""
    if named.name == "claude" and "cursor_version" in payload:
        return CLIENTS["cursor"]
    if named.name == "claude" and "timestamp" in payload and os.environ.get("COPILOT_CLI"):
        return CLIENTS["copilot"]
    return named


def _folder(values: dict[str, Any]) -> str:
    cwd, roots = _text(values, "cwd"), values.get("workspace_roots")
    if not cwd and isinstance(roots, list) and roots:
        cwd = str(roots[0])
    # On Windows, Cursor gives the path of a URL: /c:/Users/me.
    return re.sub(r"^/(?=[A-Za-z]:/)", "", cwd) or os.getcwd()


def _is_review(host: Client, values: dict[str, Any]) -> bool:
    """Hermes reviews a conversation in the background under that conversation's own id."""
    if host.name != "hermes":
        return False
    from memskill.text import prompts

    parent = _text(values, "parent_session_id")
    is_own_parent = bool(parent) and parent == values.get("session_id")
    return is_own_parent or prompts.is_review(_text(values, "prompt", "user_message"))


def _is_subagent(host: Client, values: dict[str, Any]) -> bool:
    """`parent_id` is from our plugin for OpenCode, and `platform` from Hermes."""
    is_child = _text(values, "agent_id", "agentId", "parent_id") or values.get("platform") == "subagent"
    return bool(is_child) or _is_review(host, values)


def _prompt(host: Client, values: dict[str, Any]) -> str:
    if values.get("source") in _UNPROMPTED or values.get("platform") == "cron" or _is_review(host, values):
        return ""
    return _text(values, "prompt", "user_message")


def _context(host: Client, values: dict[str, Any]) -> str:
    """A subagent has its parent's session id, and Gemini has no event that says that it did compress."""
    if host.name != "gemini":
        return "review" if _is_review(host, values) else _text(values, "agent_id", "agentId")
    import mmap

    try:
        with (
            open(_text(values, "transcript_path"), "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript,
        ):
            at = transcript.rfind(_SUMMARISED)
    except (OSError, ValueError):
        return ""
    return str(at) if at > 0 else ""


def _errand(host: Client, values: dict[str, Any]) -> dict[str, Any] | None:
    """Gemini has no event for a subagent's start. Any agent but its own two may be a remote one, which gets nothing."""
    if host.name != "gemini" or values.get("tool_name") != "invoke_agent":
        return None
    given = _object(values.get("tool_input"))
    return given if given.get("agent_name") in ("generalist", "codebase_investigator") and "prompt" in given else None


def _summary(history: Any) -> str:
    """Hermes compacts in place, with no event, and shows its messages with each prompt."""
    for message in reversed(history) if isinstance(history, list) else ():
        text = _flat(message.get("content")) if isinstance(message, dict) and message.get("role") != "tool" else ""
        if _COMPACTED in text:
            from memskill import ids

            return ids.checksum(text)
    return ""


def _answer(host: Client, values: dict[str, Any]) -> str:
    if host.name == "copilot":
        from memskill.adapters.transcripts import copilot

        return copilot.last_answer(_text(values, "transcriptPath", "transcript_path"))
    return _text(values, "last_assistant_message", "prompt_response", "assistant_response", "text")


def _action(host: Client, kind: str, cwd: str, values: dict[str, Any]) -> Action:
    tool = str(_first(values, "tool_name", "toolName") or "").lower()
    given = _object(_first(values, "tool_input", "toolArgs"))
    # Hermes also reports a call that was held, as if it had run.
    if "memskill" in tool or values.get("status") == "blocked":
        return Action()
    if tool in _SKILL_TOOLS:
        return Action(skills=(str(_first(given, "skill", "name", "id", "command") or "").lstrip("/"),))
    command = _first(given, "command", "cmd", "input", "patch", "patchText")
    command = " ".join(map(str, command)) if isinstance(command, list) else str(command or "")
    named = [given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)] + re.findall(_PATCHED, command)
    command = _ends(command)
    paths = [os.path.join(cwd, path.strip()) for path in named] + _files_read(command, cwd)
    action = Action(
        skills=tuple(os.path.basename(os.path.dirname(p)) for p in paths if os.path.basename(p) == "SKILL.md"),
        files=tuple(paths[:_MOST_FILES]),
        edits=tuple(named) if any(word in tool for word in _EDITING) else (),
    )
    if kind == BEFORE:
        written = (os.path.join(cwd, path.strip()) for path in action.edits[:_MOST_FILES])
        creates = tuple(path for path in written if not os.path.exists(path))
        return Action(creates=creates, command="" if named else command)
    if not command or named or values.get("is_interrupt"):
        return action
    printed = _ends(_flat({key: values.get(key) for key in (*_OUTPUT_KEYS, "exit_code")}))
    error = printed if kind == FAILURE else _failure(host, command, printed)
    return action._replace(command=command, output=printed, error=error)


def _files_read(command: str, cwd: str) -> list[str]:
    words = [word.strip("\"'") for arguments in re.findall(_READER, command) for word in arguments.split()]
    # Some clients give the folder that the command began in, and some the one that it ended in.
    if changed := re.match(r"\s*cd (.*?\S)\s*(?:&&|;)", command):
        folder = os.path.join(cwd, changed[1].strip("\"'"))
        cwd = folder if os.path.isdir(folder) else cwd
    return list(filter(os.path.isfile, (os.path.join(cwd, word) for word in words[:100])))


def _failure(host: Client, command: str, printed: str) -> str:
    """The output of a command that failed although the client did not say so."""
    exit_codes = re.findall(_EXIT_CODE, printed) if host.marks_failures else []
    if exit_codes and int(exit_codes[-1]):
        return printed
    # An exit code is that of the last part, so it says nothing of `make` in `make 2>&1 | tail`.
    chains = re.split(r"[|;\n]+", re.sub(_QUOTED, "", command).strip())
    unsure = " && ".join(chains[:-1] if host.marks_failures else chains).split("&&")
    # Then only the wording tells; and a file that is merely printed may hold any wording.
    if all(re.match(_ONLY_PRINTS, part) for part in map(str.strip, unsure) if part):
        return ""
    from memskill.text.prose import error_lines

    return "\n".join(error_lines(printed))


def _object(value: Any) -> dict[str, Any]:
    """Some clients send a tool's arguments as JSON inside a string."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {"input": value}
    return value if isinstance(value, dict) else {}


def _flat(value: Any, depth: int = 4) -> str:
    """All the text in a result, whatever its shape."""
    if isinstance(value, str):
        if value.startswith("{") and "input" not in (parsed := _object(value)):
            return _flat(parsed, depth - 1)
        return value
    if not isinstance(value, dict | list) or not depth:
        return ""
    pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
    texts = (f"exit code {item}" if key in ("exit_code", "exitCode") else _flat(item, depth - 1) for key, item in pairs)
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _ends(text: str) -> str:
    return text if len(text) < 2 * _MOST_OUTPUT else f"{text[:_MOST_OUTPUT]}\n{text[-_MOST_OUTPUT:]}"

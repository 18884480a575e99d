"""A hook's payload as one of our events, whichever client sent it."""

from __future__ import annotations

import os

from memskill.adapters.clients import ANSWER, CLIENTS, COMPACT, FAILURE, PROMPT, START, STOP, TOOL, Client
from memskill.entry import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What Gemini writes to its transcript after each summary.
_SUMMARISED = b'"text":"Got it. Thanks for the additional context!"'
# The sources of the prompts that Claude Code sends by itself. With `sdk`, a person may be typing in another program.
_UNPROMPTED = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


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
    skills: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()  # those of the files that were changed
    command: str = ""
    output: str = ""
    answer: str = ""  # the agent's last of a turn
    error: str = ""  # the output of a command that failed
    also_nested: bool = False  # the host may read Claude's shape instead of its own


def first(values: dict[str, Any], *keys: str) -> Any:
    return next((values[key] for key in keys if values.get(key) not in (None, "")), None)


def _text(values: dict[str, Any], *keys: str) -> str:
    value = first(values, *keys)
    return value if isinstance(value, str) else ""


def _host(named: Client, payload: dict[str, Any]) -> Client:
    """Copilot and Cursor also run Claude's hook files. Their variables prove nothing: a terminal inherits them."""
    if named.name == "claude" and "cursor_version" in payload:
        return CLIENTS["cursor"]
    if named.name == "claude" and "timestamp" in payload and os.environ.get("COPILOT_CLI"):
        return CLIENTS["copilot"]
    return named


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


def _answer(event: Event, values: dict[str, Any]) -> str:
    if event.client.name == "copilot":
        from memskill.adapters import transcripts

        return transcripts.last_answer("copilot", _text(values, "transcriptPath", "transcript_path"))
    return _text(values, "last_assistant_message", "prompt_response", "assistant_response", "text")


def read(named: Client, given: str, payload: dict[str, Any]) -> Event | None:
    """None for an event that we have no use for. `given` is the event's name on the command line."""
    extra = payload.get("extra")
    values = (extra if isinstance(extra, dict) else {}) | payload
    host, stated = _host(named, payload), _text(payload, "hook_event_name", "hookEventName")
    known = CLIENTS["claude"].events | named.events | host.events
    name = stated if stated in known or not given else given
    kind = known.get(name) if name else PROMPT if "prompt" in values else None
    if kind is None or (kind == COMPACT and host.name == "gemini" and values.get("trigger") != "manual"):
        # Gemini announces a compression before every request, and mostly does none.
        return None
    roots = values.get("workspace_roots")
    cwd = _text(values, "cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "") or os.getcwd()
    event = Event(
        client=host,
        name=name or next(each for each, ours in host.events.items() if ours == kind),
        kind=kind,
        session=_text(values, "conversation_id", "session_id", "sessionId"),
        cwd=cwd,
        context=_context(host, values),
        is_subagent=_is_subagent(host, values),
        prompt=_prompt(host, values) if kind == PROMPT else "",
        is_new_context=kind == COMPACT or (kind == START and values.get("source") in ("compact", "clear")),
        also_nested=host.name == "copilot" and bool(stated),
    )
    if kind in (ANSWER, STOP):
        return event._replace(answer=_answer(event, values))
    if kind in (TOOL, FAILURE):
        from memskill.agents import tool_use

        return tool_use.described(event, values)
    return event


def output(event: Event, text: str, line: str) -> dict[str, object]:
    """Only the keys that this client knows: Codex fails a hook for any other."""
    found: dict[str, object] = {}
    if text and (event.client.key == "nested" or event.also_nested):
        found["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": text}
    if text and event.client.key != "nested":
        found[event.client.key] = text
    if line:
        found["systemMessage"] = line
    return found

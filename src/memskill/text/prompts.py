"""What a person typed. Quotes, cues, recall, capture, the brief and import all take their answer from here.

A prompt holds three kinds of text:

- what a client or another agent put there, which counts for nothing;
- what is pasted, or in a wrapper that we do not know, which is captured and drives recall;
- the person's own sentences, which alone may also be quoted and may cue.
"""

from __future__ import annotations

import re

from memskill.entry import Value
from memskill.text import enclosed, prose

_WRAPPERS = {
    "memskill-memory",
    # Claude Code
    *("system-reminder", "task-notification", "agent-message", "cross-session-message", "teammate-message"),
    *("command-name", "command-message", "command-args", "bash-input", "bash-stdout", "bash-stderr"),
    *("user-prompt-submit-hook", "ci-monitor-event"),
    # Codex
    *("environment_context", "user_instructions", "user_shell_command", "subagent_notification"),
    *("turn_aborted", "hook_prompt"),
    # Gemini CLI, then Copilot CLI
    *("hook_context", "session_context", "system_reminder", "system_notification", "current_datetime"),
}
_WRAPPER_PREFIXES = ("ide_", "local-command-")
_OUR_LINE = r"(?m)^\W{0,4}(?:Pass this on to the user, in one line: )?memskill(?: recalled| brief)?:(?: .*|$)\n?"

# Hermes's background review has no mark but its wording, and the session id of the conversation that it reviews.
_REVIEWS = tuple(
    f"Review the conversation above and {task}"
    for task in ("consider saving to memory", "update the skill library", "update two things")
)
# How the messages begin that a client wrote in full.
_NOTICES = (
    *_REVIEWS,
    "Stop hook feedback:",
    "This session is being continued from a previous conversation",
    "[Cross-session idle notice]",
    "[IMPORTANT: Background process ",
    "[SYSTEM: Background process ",
    "[Background process ",
    "[ASYNC DELEGATION ",
    "[CONTEXT COMPACTION",
)
# The lines from which on all is the client's.
_APPENDED = (
    "\nAnother Claude session sent a message:\n",
    "\nAnother Claude session sent a message while you were working:\n",
    "\nThis came from another Claude session",
    "\n--- Content from referenced files ---",
)
# How Codex in an editor begins what it puts before the request, and how Hermes begins a skill's text.
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:", "# Response annotations:")
_SKILL_TEXT = ('[IMPORTANT: The user has invoked the "', '[SYSTEM: The user has invoked the "')
_SKILL_REQUEST = "\nThe user has provided the following instruction alongside the skill invocation:"
_MOST_MARKS = 20_000
_QUOTED = r"(?m)^[ \t]*(?:>.*|<!(?:--|\[CDATA\[)(?s:.*?)(?:-->|\]\]>|\Z))"


class Prompt(Value):
    kept: str = ""  # what is captured, and drives recall
    typed: str = ""  # the person's own sentences in that


def read(text: str) -> Prompt:
    # Either kind of wrapping may hold the other.
    kept = _request(unwrapped(_request(prose.plain(prose.public(text)).strip())))
    kept = "" if kept.startswith(_NOTICES) else kept
    for line in _APPENDED:
        kept = f"\n{kept}\n".partition(line)[0].strip()
    return Prompt(kept=kept, typed=_own_sentences(kept))


def is_review(text: str) -> bool:
    return text.lstrip().startswith(_REVIEWS)


def unwrapped(text: str) -> str:
    """What may be kept of any text: neither what is private, nor what memskill or a client put into it."""
    text = prose.public(text)
    text = enclosed.without(text, enclosed.elements(text, _is_wrapper))
    return (re.sub(_OUR_LINE, "", text) if "memskill" in text else text).strip()


def _is_wrapper(name: str) -> bool:
    return name in _WRAPPERS or name.startswith(_WRAPPER_PREFIXES)


def _request(text: str) -> str:
    """Where a client wraps the request itself. The last heading counts, since selected text may hold one too."""
    has_context = text.startswith(_EDITOR_CONTEXT)
    if has_context or (text.startswith("#") and "## My request for Codex:" in text):
        parts = re.split(r"(?m)^## My request(?: for Codex)?:", text)
        return "" if has_context and len(parts) == 1 else parts[-1].strip()
    if text.startswith(_SKILL_TEXT):
        request = text.rpartition(_SKILL_REQUEST)[2] if _SKILL_REQUEST in text else ""
        return "/" + text.split('"', 2)[1].lstrip("/") + request.partition("\n\n[Runtime note:")[0]
    if text.startswith(("<command-name>", "<command-message>")):
        name, arguments = (_content(text, tag) for tag in ("command-name", "command-args"))
        return f"{name} {arguments}" if arguments else text
    return text


def _content(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _own_sentences(text: str) -> str:
    if text.count("<") + text.count("```") + text.count("~~~") > _MOST_MARKS:
        # A hook has no time to find where so much markup ends, so only the lines near the start can be vouched for.
        text = text[:_MOST_MARKS].rpartition("\n")[0]
    # Fences come first, since code is full of tags that nothing closes.
    text = enclosed.without(text, list(enclosed.fences(text)))
    text = enclosed.without(text, [each for each in enclosed.elements(text) if not enclosed.is_phrase(text, each)])
    return (re.sub(_QUOTED, "", text) if ">" in text or "<!" in text else text).strip()

"""What a person typed. Quotes, cues, recall, capture, the brief and import all take their answer from here.

A prompt holds three kinds of text:

- what a client or another agent put there, which counts for nothing;
- what is pasted, or in a wrapper that we do not know, which is captured and drives recall;
- the person's own sentences, which alone may also be quoted and may cue.
"""

from __future__ import annotations

import re

from memskill import limits
from memskill.entry import Value
from memskill.text import encoding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Span = tuple[int, int]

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

# Attributes end at the next bracket of either kind, so that no character is read twice.
_TAG = r"<(/?)([^\W\d][\w:.-]*)(\s+\w[^<>]*|\s*/?(?=>))>?"
_NEVER_CLOSED = ("br", "hr", "img", "link", "meta")
_BLANK = " \t\u00a0\u200b\ufeff"
_SENTENCE_ENDS = (".", "!", "?", ":", "。", "！", "？", "：")
_MOST_PHRASE_WORDS = 3
_NEAR = 200  # how far along its line the surroundings of a tag are read

_WEIGHING = r"(?i)\b(?:pros|cons|trade-?offs?|compar(?=ison|ed)|versus|vs\b|"
_WEIGHING += r"recommend|root cause|option [ab12]\b|verdict|downside)"
_LEAST_ANALYSIS = 600


class UserPrompt(Value):
    kept: str = ""  # what is captured, and drives recall
    typed: str = ""  # the person's own sentences in that


def read(text: str) -> UserPrompt:
    # Either kind of wrapping may hold the other.
    kept = _request(unwrapped(_request(encoding.printable(public(text)).strip())))
    if kept.startswith(_NOTICES):
        return UserPrompt()
    for line in _APPENDED:
        kept = f"\n{kept}\n".partition(line)[0].strip()
    return UserPrompt(kept=kept, typed=_own_sentences(kept))


def is_review(text: str) -> bool:
    return text.lstrip().startswith(_REVIEWS)


def unwrapped(text: str) -> str:
    """What may be kept of any text: neither what is private, nor what memskill or a client put into it."""
    text = public(text)
    text = _without(text, _elements(text, _is_wrapper))
    return (re.sub(_OUR_LINE, "", text) if "memskill" in text else text).strip()


def public(text: str) -> str:
    """An unclosed `<private>` hides all that follows."""
    if "<" not in text:
        return text
    kept, depth = [], 0
    for number, part in enumerate(re.split(r"(?i)(</?private>)", text)):
        if number % 2:
            depth = max(0, depth + (-1 if part[1] == "/" else 1))
        elif not depth:
            kept.append(part)
    return "".join(kept)


def abridged(text: str) -> str:
    """The start and end of a huge message, which is where people say what they want done with what they paste."""
    if len(text) <= limits.PROMPT:
        return text
    head, tail = text[: limits.PROMPT // 2], text[-limits.PROMPT // 2 :]
    # Part of a word could be part of a secret, which would no longer be known for one.
    return re.sub("^[!-~]*", "", head[::-1])[::-1] + "[…]" + re.sub("^[!-~]*", "", tail)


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
    text = _without(text, list(_fences(text)))
    text = _without(text, [each for each in _elements(text) if not _is_phrase(text, each)])
    return (re.sub(_QUOTED, "", text) if ">" in text or "<!" in text else text).strip()


# Code fences and XML-like elements, found in one pass each. A tag that prose only mentions is none.


def _elements(text: str, is_wanted: Callable[[str], object] = bool) -> list[Span]:
    """Those whose name is wanted. One that is never closed runs to the end."""
    if "<" not in text:
        return []
    found: list[Span] = []
    opened: dict[str, list[re.Match[str]]] = {}
    last_start: dict[str, int] = {}
    for tag in re.finditer(_TAG, text):
        name = tag[2].lower()
        if not is_wanted(name) or not (tag[0].endswith(">") or "=" in tag[3]) or _is_inline_code(text, tag):
            continue
        if tag[1]:
            # A closing tag too many shows that the one before it was part of the content.
            if opened.get(name):
                last_start[name] = opened[name].pop().start()
            if name in last_start:
                found.append((last_start[name], tag.end()))
        elif not tag[0].endswith("/>"):
            opened.setdefault(name, []).append(tag)
        elif not _is_mention(text, tag):
            found.append(tag.span())
    for name, tags in opened.items():
        unclosed = (tag for tag in tags if not _is_mention(text, tag))
        found += [tag.span() if name in _NEVER_CLOSED else (tag.start(), len(text)) for tag in unclosed]
    return found


def _is_phrase(text: str, element: Span) -> bool:
    """Whether it is a few words of a sentence, as in "<b>never</b> push", which would say something else without it."""
    start, end = element
    short = end - start <= _NEAR and re.fullmatch(r"<[^<>\n]*>([^<>\n.!?。！？]*)</[^<>]*>", text[start:end])
    if not short or len(short[1].split()) > _MOST_PHRASE_WORDS:
        return False
    return _is_mid_sentence(text, start) or _sentence_goes_on(text, end)


def _fences(text: str) -> Iterator[Span]:
    """As in Markdown, but people also open and close one in the middle of a line."""
    if "```" not in text and "~~~" not in text:
        return
    opening = None
    for mark in re.finditer(r"`{3,}|~{3,}", text):
        starts_line, after = not _before(text, mark.start()), _after(text, mark.end())
        if opening is None:
            is_in_prose = _is_mid_sentence(text, mark.start()) and _sentence_goes_on(text, mark.end())
            opens_inline = mark[0][0] == "`" and (mark[0] in after or not is_in_prose)
            opening = mark if starts_line or opens_inline else None
        elif mark[0].startswith(opening[0]):
            is_on_one_line = len(_after(text, opening.end())) > mark.start() - opening.end()
            if not after or is_on_one_line or (starts_line and after[0] == " "):
                yield opening.start(), mark.end()
                opening = None
    if opening:
        yield opening.start(), len(text)


def _without(text: str, spans: list[Span]) -> str:
    """A gap within a sentence is marked, so that neither half passes for a whole one. Any other ends a line."""
    kept, at = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= at:
            kept.append(text[at:start])
            if _is_mid_sentence(text, start) and _after(text, end):
                kept.append("[…]")
            elif _before(text, start):
                kept.append("\n")
        at = max(at, end)
    return "".join([*kept, text[at:]])


def _before(text: str, at: int) -> str:
    return text[max(at - _NEAR, 0) : at].rpartition("\n")[2].rstrip(_BLANK)


def _after(text: str, at: int) -> str:
    return text[at : at + _NEAR].partition("\n")[0].rstrip(_BLANK)


def _is_mid_sentence(text: str, at: int) -> bool:
    before = _before(text, at)
    follows_element = before.endswith(">") and before.rpartition("<")[2].startswith("/")
    return bool(before) and not before.endswith(_SENTENCE_ENDS) and not follows_element


def _sentence_goes_on(text: str, at: int) -> bool:
    return text[at : at + 1] in tuple(",.;:?!)") or (text[at : at + 1] == " " and text[at + 1 : at + 2].islower())


def _is_inline_code(text: str, tag: re.Match[str]) -> bool:
    return _before(text, tag.start()).count("`") % 2 == 1 and "`" in _after(text, tag.end(2))


def _is_mention(text: str, tag: re.Match[str]) -> bool:
    """Of a tag that nothing closes, as in "use a <div> here" and "<div> is banned"."""
    goes_on, has_attributes = _sentence_goes_on(text, tag.end()), "=" in tag[3]
    if _is_mid_sentence(text, tag.start()):
        return goes_on or not has_attributes or tag.end() == len(text)
    return goes_on and not has_attributes


# What a prompt or an answer says apart from its subject.


def invoked(prompt: str) -> list[str]:
    """The skill that a prompt calls as `/name`."""
    return re.findall(r"\A\s*/([a-zA-Z][\w:-]*)(?=\s|$)", prompt)


def mentioned(prompt: str) -> list[str]:
    """What may be skills, called as `$name`; or shell variables."""
    return re.findall(r"(?<!\S)\$([a-z][\w:-]*\w)", prompt)[:5]


def is_analysis(answer: str) -> bool:
    """Whether an agent's answer weighs options or explains a cause, at some length and with some structure."""
    if len(answer) < _LEAST_ANALYSIS:
        return False
    is_structured = answer.count("\n|") >= 4 or len(re.findall(r"(?m)^(?:#{1,4} |\*\*|\d\. )", answer)) >= 2
    return is_structured and len({found.lower() for found in re.findall(_WEIGHING, answer)}) >= 2

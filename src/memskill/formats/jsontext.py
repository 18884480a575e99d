"""Editing one value in JSON text, which may have comments, and leaving the rest as it was laid out."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Path = Sequence[str | int]
    Members = dict[str | int, tuple[int, int, int]]  # where each starts, and where its value starts and ends

# A string; or a string or comment that is never closed, so that its end is looked for only once.
_KEPT = r'"(?:[^"\\\n]|\\.)*"?|/\*(?![\s\S]*?\*/)[\s\S]*'
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


def load(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        strict = _uncommented(text)[1]
    return json.loads(strict) if strict.strip() else {}


def put(text: str, path: Path, value: Any) -> str:
    """Set the value at a path. A key that is not there, or the index after the last, is added at the end."""
    bare, strict = _uncommented(text)
    if not bare.strip():
        return put(text + ("{}\n" if text[-1:] in ("", "\n") else "\n{}\n"), path, value)
    start, members, close = _collection(strict, path[:-1])
    last = max(members.values(), default=None)
    is_inline = last is not None and "\n" not in text[start:close]
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    outer = _margin(text, start)
    margin = _margin(text, last[0]) if last and "\n" in text[start : last[0]] else outer + step
    written = json.dumps(value, indent=None if is_inline else step, ensure_ascii=False).replace("\n", newline + margin)
    if path[-1] in members:
        _, first, end = members[path[-1]]
        return text[:first] + written + text[end:]
    if text[start] == "{":
        written = f"{json.dumps(path[-1], ensure_ascii=False)}: {written}"
    # After any comment that follows the last member, since the comment is about that member.
    at = len(text[:close].rstrip())
    written = f" {written}" if is_inline else newline + margin + written
    if last is None:
        return text[:at] + written + (text[at:] if "\n" in text[at:close] else newline + outer + text[close:])
    if "," in bare[last[2] : close]:
        return f"{text[:at]}{written},{text[at:]}"
    return f"{text[: last[2]]},{text[last[2] : at]}{written}{text[at:]}"


def drop(text: str, path: Path) -> str:
    """Remove the value at a path."""
    bare, strict = _uncommented(text)
    start, members, close = _collection(strict, path[:-1])
    first, _, end = members[path[-1]]
    begin = len(text[:first].rstrip())
    if bare[begin - 1] != text[begin - 1] and not re.match(r",?[ \t\r]*\n", text[end:]):
        begin = first  # the line break before it ends a comment, which would swallow what follows
    if following := re.match(r"\s*,", bare[end:]):
        comma = end + following.end() - 1
        rest = text[comma + 1 :]
        return text[:begin] + text[end:comma] + (rest.lstrip(" ") if first == start + 1 else rest)
    if len(members) > 1:
        comma = bare.rindex(",", start, first)
        return text[:comma] + text[comma + 1 : begin] + text[end:]
    rest = text[start + 1 : begin] + text[end:close]
    return text[: start + 1] + (rest if rest.strip() else "") + text[close:]


def _uncommented(text: str) -> tuple[str, str]:
    """The text without its comments, and that without trailing commas. Every position stays the same."""
    try:
        json.loads(text)  # Claude Code's file runs to megabytes, and has neither
    except ValueError:
        bare = _blanked(text, r"//[^\n]*|/\*[\s\S]*?\*/")
        return bare, _blanked(bare, r",(?=\s*[\]}])")
    return text, text


def _blanked(text: str, pattern: str) -> str:
    """With spaces for what matches outside strings."""
    return re.sub(f"({_KEPT})|{pattern}", lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _collection(text: str, path: Path) -> tuple[int, Members, int]:
    """Where the list or object at a path opens, its members, and where it closes."""
    start = _skip(text, 0)
    for step in path:
        start = _members(text, start)[0][step][1]
    return start, *_members(text, start)


def _members(text: str, start: int) -> tuple[Members, int]:
    members: Members = {}
    at = _skip(text, start + 1)
    while text[at] not in "]}":
        key: str | int = len(members)
        value = at
        if text[start] == "{":
            key, after = _decode(text, at)
            value = _skip(text, after)
        end = _decode(text, value)[1]
        members[key] = (at, value, end)
        at = _skip(text, end)
    return members, at


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]

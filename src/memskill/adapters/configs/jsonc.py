"""JSON that may have comments and trailing commas."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from memskill.formats import jsontext

NAME = "JSON"
# A string; or a string or comment that is never closed, so that its end is looked for only once.
_KEPT = r'"(?:[^"\\\n]|\\.)*"?|/\*(?![\s\S]*?\*/)[\s\S]*'


def _blanked(text: str, pattern: str) -> str:
    """With spaces for what matches outside strings, so that every position stays the same."""
    return re.sub(f"({_KEPT})|{pattern}", lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _plain(text: str) -> tuple[str, str]:
    """The text without its comments, and that without trailing commas."""
    try:
        json.loads(text)  # Claude Code's file runs to megabytes, and has neither
    except ValueError:
        bare = _blanked(text, r"//[^\n]*|/\*[\s\S]*?\*/")
        return bare, _blanked(bare, r",(?=\s*[\]}])")
    return text, text


def load(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        strict = _plain(text)[1]
    return json.loads(strict) if strict.strip() else {}


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 :]
    return line[: len(line) - len(line.lstrip(" \t"))]


def put(text: str, path: Sequence[str | int], value: Any) -> str:
    bare, strict = _plain(text)
    if not bare.strip():
        return put(text + ("{}\n" if text[-1:] in ("", "\n") else "\n{}\n"), path, value)
    start = jsontext.locate(strict, path[:-1])
    members, close = jsontext.members_of(strict, start)
    step = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    last = max(members.values(), default=None)
    inline = last is not None and "\n" not in text[start:close]
    outer = _margin(text, start)
    margin = _margin(text, last[0]) if last and "\n" in text[start : last[0]] else outer + step
    written = json.dumps(value, indent=None if inline else step, ensure_ascii=False).replace("\n", "\n" + margin)
    if path[-1] in members:
        _, first, end = members[path[-1]]
        return text[:first] + written + text[end:]
    if text[start] == "{":
        written = f"{json.dumps(path[-1], ensure_ascii=False)}: {written}"
    # After any comment that follows the last member, since the comment is about that member.
    at = len(text[:close].rstrip())
    written = f" {written}" if inline else f"\n{margin}{written}"
    if last is None:
        return text[:at] + written + (text[at:] if "\n" in text[at:close] else f"\n{outer}{text[close:]}")
    if "," in bare[last[2] : close]:
        return f"{text[:at]}{written},{text[at:]}"
    return f"{text[: last[2]]},{text[last[2] : at]}{written}{text[at:]}"


def drop(text: str, path: Sequence[str | int]) -> str:
    bare, strict = _plain(text)
    start = jsontext.locate(strict, path[:-1])
    members, close = jsontext.members_of(strict, start)
    first, _, end = members[path[-1]]
    begin = len(text[:first].rstrip())
    if bare[begin - 1] != text[begin - 1] and not re.match(r",?[ \t\r]*\n", text[end:]):
        begin = first  # the line break before it ends a comment, which would swallow what follows
    if following := re.match(r"\s*,", bare[end:]):
        return text[:begin] + text[end : end + following.end() - 1] + text[end + following.end() :]
    if len(members) > 1:
        comma = bare.rindex(",", start, first)
        return text[:comma] + text[comma + 1 : begin] + text[end:]
    rest = text[start + 1 : begin] + text[end:close]
    return text[: start + 1] + (rest if rest.strip() else "") + text[close:]

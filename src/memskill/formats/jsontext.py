"""Edit one value in JSON text and leave the rest as it was laid out."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Path = Sequence[str | int]

_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def members_of(text: str, start: int) -> tuple[dict[str | int, tuple[int, int, int]], int]:
    """Where each member of a collection starts, where its value starts and ends, and where the collection closes."""
    members: dict[str | int, tuple[int, int, int]] = {}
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


def locate(text: str, path: Path) -> int:
    """Where the value at a path starts."""
    at = _skip(text, 0)
    for step in path:
        at = members_of(text, at)[0][step][1]
    return at


def put(text: str, path: Path, value: Any) -> str:
    """Set the value at a path. A key that is not there, or the index after the last, is added at the end."""
    start = locate(text, path[:-1])
    members, close = members_of(text, start)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := re.search(r"\n([ \t]+)", text)) else "  "
    margin = newline + step * len(path)
    written = json.dumps(value, indent=step, ensure_ascii=False).replace("\n", margin)
    if path[-1] in members:
        _, first, last = members[path[-1]]
        return text[:first] + written + text[last:]
    if text[start] == "{":
        written = f"{json.dumps(path[-1], ensure_ascii=False)}: {written}"
    if not members:
        return text[: start + 1] + margin + written + newline + step * (len(path) - 1) + text[close:]
    end = max(last for _, _, last in members.values())
    return f"{text[:end]},{margin}{written}{text[end:]}"


def drop(text: str, path: Path) -> str:
    """Remove the value at a path."""
    start = locate(text, path[:-1])
    members, close = members_of(text, start)
    spans = sorted(members.values())
    at = spans.index(members[path[-1]])
    if len(spans) == 1:
        return text[: start + 1] + text[close:]
    first, last = (spans[at - 1][2], spans[at][2]) if at else (spans[0][0], spans[1][0])
    return text[:first] + text[last:]

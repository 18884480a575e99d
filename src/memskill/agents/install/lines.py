"""How two versions of a file differ, line by line."""

from __future__ import annotations

import difflib
import os
import re


def split(data: bytes | None) -> list[str]:
    """At line feeds alone, as `patch` does."""
    return re.findall(r"[^\n]*\n|[^\n]+", (data or b"").decode(errors="replace"))


def _middles(old: list[str], new: list[str], context: int) -> tuple[int, list[str], list[str]]:
    """Leave out the ends that are the same, since difflib takes many seconds over a large settings file."""
    head = len(os.path.commonprefix([old, new]))
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))
    head, tail = max(head - context, 0), max(tail - context, 0)
    return head, old[head : len(old) - tail], new[head : len(new) - tail]


def replacements(before: bytes | None, after: bytes | None) -> list[tuple[int, int, list[str]]]:
    """Each range of old lines that differs, and the new lines for it."""
    head, old, new = _middles(split(before), split(after), 0)
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(head + start, head + end, new[first:last]) for tag, start, end, first, last in steps if tag != "equal"]


def unified(before: bytes | None, after: bytes | None, name: str) -> str:
    # Little context, since the lines around ours may hold another server's keys.
    head, old, new = _middles(split(before), split(after), 1)
    names = ["/dev/null" if side is None else name for side in (before, after)]
    found = []
    for line in difflib.unified_diff(old, new, names[0], names[1], n=1):
        shown = re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + head), line) if line[0] == "@" else line
        found.append(shown if shown.endswith("\n") else f"{shown}\n\\ No newline at end of file\n")
    return "".join(found)

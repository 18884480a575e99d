"""How two versions of a file differ, line by line."""

from __future__ import annotations

import difflib
import re

Replacement = tuple[int, int, list[str]]  # a range of old lines, and the new lines for it


def split(data: bytes | None) -> list[str]:
    """At line feeds alone, as `patch` does."""
    return re.findall(r"[^\n]*\n|[^\n]+", (data or b"").decode(errors="replace"))


def _alike(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((at for at in range(shorter) if old[at] != new[at]), shorter)


def replacements(old: list[str], new: list[str]) -> list[Replacement]:
    # The ends that are alike are left out, since difflib takes many seconds over a large settings file.
    head = _alike(old, new)
    tail = _alike(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(head + start, head + end, new[first:last]) for tag, start, end, first, last in steps if tag != "equal"]


def _range(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def unified(before: bytes | None, after: bytes | None, name: str) -> str:
    """With one line of context, since the lines around ours may hold another server's keys."""
    old = split(before)
    hunks: list[list[Replacement]] = []
    for change in replacements(old, split(after)):
        if hunks and change[0] - hunks[-1][-1][1] <= 2:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    found = [f"{mark} {'/dev/null' if side is None else name}\n" for mark, side in (("---", before), ("+++", after))]
    shift = 0
    for hunk in hunks:
        first = at = max(hunk[0][0] - 1, 0)
        body: list[str] = []
        for start, end, new in hunk:
            parts = ((" ", old[at:start]), ("-", old[start:end]), ("+", new))
            body += [mark + line for mark, part in parts for line in part]
            at = end
        body += [f" {line}" for line in old[at : at + 1]]
        was, now = (sum(line[0] != other for line in body) for other in "+-")
        found += [f"@@ -{_range(first, was)} +{_range(first + shift, now)} @@\n", *body]
        shift += now - was
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in found)

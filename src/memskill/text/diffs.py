"""How two versions of a text differ. The ends that are alike are left out, since difflib is slow on a large file."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def differing(old: Sequence[str], new: Sequence[str]) -> tuple[int, list[str], list[str]]:
    """Where they begin to differ, and what is left of each without the start and the end that they share."""
    head = _alike(old, new)
    tail = _alike(old[head:][::-1], new[head:][::-1])
    return head, list(old[head : len(old) - tail]), list(new[head : len(new) - tail])


def _alike(old: Sequence[str], new: Sequence[str]) -> int:
    shorter = min(len(old), len(new))
    return next((at for at in range(shorter) if old[at] != new[at]), shorter)


def hunks(old: Sequence[str], new: Sequence[str], context: int) -> list[str]:
    """The lines of a unified diff, without the two that name the files. An `@@` line has no line end."""
    from difflib import unified_diff

    start, was, now = differing(old, new)
    head, end = max(start - context, 0), start + len(was)
    # The context is marked, or difflib might match it elsewhere, and `patch` would misplace the hunk.
    above, below = [f"\0{line}" for line in old[head:start]], [f"\0\0{line}" for line in old[end : end + context]]
    old, new = [*above, *was, *below], [*above, *now, *below]

    def in_whole_file(span: re.Match[str]) -> str:
        return f"{head + int(span[1])},{span[2] or 1}"

    lines = [line[0] + line[1:].lstrip("\0") for line in unified_diff(old, new, n=context, lineterm="")][2:]
    return [re.sub(r"(\d+)(?:,(\d+))?", in_whole_file, line) if line.startswith("@@") else line for line in lines]

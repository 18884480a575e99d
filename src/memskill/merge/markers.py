"""Taking apart a file that has git's conflict markers."""

from __future__ import annotations

import re

from memskill.merge import lines
from memskill.text import markup

# Git makes them longer where a file was also renamed.
_MARKER = re.compile(r"(?:<{7,9}|>{7,9}|\|{7,9})(?: |$)|={7,9}$")
_LONG = re.compile(r"\A([<>])\1{7,8} ")


def found(path: str, data: bytes) -> list[str]:
    """Every line that looks like a marker, if one opens a conflict. They may be an example in a code fence."""
    return list(filter(_MARKER.match, lines.of(path, data))) if b"<<<<<<< " in data.replace(b"\0", b"") else []


def sides(path: str, data: bytes) -> tuple[bytes, bytes] | None:
    """The two versions. A rebase can leave one conflict across another, and then too each line goes to a side."""
    if not found(path, data):
        return None
    text = [_LONG.sub(r"\1\1\1\1\1\1\1 ", line) for line in lines.of(path, data)]
    if not markup.conflicts(text):
        return None
    inside = markup.hidden(text)
    one: list[str] = []
    other: list[str] = []
    last, unclosed, undivided = ">", 0, 0
    for n, line in enumerate(text):
        mark = line[0] if _MARKER.match(line) else ""
        if mark == "<" and (unclosed or n not in inside):
            last, unclosed, undivided = mark, unclosed + 1, undivided + 1
        elif mark in ("|", "=") and undivided:
            last, undivided = mark, undivided - (mark == "=")
        elif mark == ">" and unclosed:
            last, unclosed = mark, unclosed - 1
        else:
            for side in {"<": [one], "|": [], "=": [other], ">": [one, other]}[last]:
                side.append(line)
    return lines.encoded(path, one, data), lines.encoded(path, other, data)


def came_from(path: str, data: bytes, base: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether a file has the lines that merging these leaves, so that nobody has edited it since."""
    now, was, one, other = (
        {line for line in lines.of(path, each) if line.strip() and not _MARKER.match(line)}
        for each in (data, base, ours, theirs)
    )
    return (one & other) | (one - was) | (other - was) <= now <= one | other | was

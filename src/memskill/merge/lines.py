"""A file as lines: merging them, git's conflict markers in them, and a second note kept among them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher

from memskill import kinds
from memskill.errors import FormatError
from memskill.formats.document import Document
from memskill.formats.memory_file import BESIDE, read_lines
from memskill.text import markup

Lines = Sequence[str]

# Git makes them longer where a file was also renamed.
_MARKER = re.compile(r"(?:<{7,9}|>{7,9}|\|{7,9})(?: |$)|={7,9}$")
_LONG = re.compile(r"\A([<>])\1{7,8} ")
_END = " -->"


def _places(base: Lines, side: Lines) -> dict[int, int]:
    blocks = SequenceMatcher(None, base, side, autojunk=False).get_matching_blocks()
    return {start + n: other + n for start, other, size in blocks for n in range(size)}


def carry(now: list[str], old: list[str], new: list[str]) -> list[str] | None:
    """`now`, changed in the way that `old` changed into `new`; or None, if the same lines have changed in it."""
    where = _places(old, now)
    result = list(now)
    for tag, first, last, start, end in reversed(SequenceMatcher(None, old, new, autojunk=False).get_opcodes()):
        if tag == "equal":
            continue
        at = where.get(first, -1)
        if first == last:
            at = where[first - 1] + 1 if first - 1 in where else at
        if at < 0 or any(where.get(n) != at + n - first for n in range(first, last)):
            return None
        result[at : at + last - first] = new[start:end]
    return result


def merge(base: Lines, first: Lines, second: Lines, key: Callable[[str], str] = str) -> list[str]:
    """Where both sides changed one place, the lines of both stay. Of two with one `key`, the one that sorts last."""
    if first == second or base in (first, second):
        return list(second if first == base else first)
    in_first, in_second = _places(base, first), _places(base, second)
    shared = [(n, in_first[n], in_second[n]) for n in sorted(in_first.keys() & in_second.keys())]
    result: list[str] = []
    at = (0, 0, 0)
    for stop in (*shared, (len(base), len(first), len(second))):
        was, one, other = (list(lines[a:b]) for lines, a, b in zip((base, first, second), at, stop, strict=True))
        if was in (one, other):
            result += other if one == was else one
        else:
            result += _both(was, *sorted((one, other)), key=key)
        result += base[stop[0] : stop[0] + 1]
        at = (stop[0] + 1, stop[1] + 1, stop[2] + 1)
    return result


def _both(was: list[str], one: list[str], other: list[str], *, key: Callable[[str], str]) -> list[str]:
    dropped = {line for line in was if line.strip() and not (line in one and line in other)}
    one, other = ([line for line in side if line not in dropped] for side in (one, other))
    result = []
    matcher = SequenceMatcher(None, list(map(key, one)), list(map(key, other)), autojunk=False)
    for tag, a, b, c, d in matcher.get_opcodes():
        result += list(map(max, one[a:b], other[c:d])) if tag == "equal" else [*one[a:b], *other[c:d]]
    return result


def of(path: str, data: bytes | None) -> list[str]:
    return Document(path, data or b"").lines


def same(first: bytes, second: bytes) -> bool:
    """But for the line ends, which git may change at a checkout."""
    return first.replace(b"\r\n", b"\n") == second.replace(b"\r\n", b"\n")


def encoded(path: str, lines: list[str], *like: bytes | None) -> bytes:
    """In the encoding and line ends of one of the sides, and with its bytes where the lines are its own."""
    documents = [Document(path, data) for data in sorted(filter(None, like))] or [Document(path, b"")]
    document = next((each for each in documents if each.lines == lines), documents[-1])
    document.splice(0, len(document.lines), lines)
    try:
        return document.encode()
    except FormatError:
        return document.text.encode("utf-8", "replace")


def conflict_markers(path: str, data: bytes) -> list[str]:
    """Every line that looks like a marker, if one opens a conflict. They may be an example in a code fence."""
    return list(filter(_MARKER.match, of(path, data))) if b"<<<<<<< " in data.replace(b"\0", b"") else []


def conflict_sides(path: str, data: bytes) -> tuple[bytes, bytes] | None:
    """The two versions. A rebase can leave one conflict across another, and then too each line goes to a side."""
    if not conflict_markers(path, data):
        return None
    text = [_LONG.sub(r"\1\1\1\1\1\1\1 ", line) for line in of(path, data)]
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
            last = mark
            if mark == "=":
                undivided -= 1
        elif mark == ">" and unclosed:
            last, unclosed = mark, unclosed - 1
        else:
            for side in {"<": [one], "|": [], "=": [other], ">": [one, other]}[last]:
                side.append(line)
    return encoded(path, one, data), encoded(path, other, data)


def came_from(path: str, data: bytes, base: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether a file has the lines that merging these leaves, so that nobody has edited it since."""
    now, was, one, other = (
        {line for line in of(path, each) if line.strip() and not _MARKER.match(line)}
        for each in (data, base, ours, theirs)
    )
    return (one & other) | (one - was) | (other - was) <= now <= one | other | was


def packed(path: str, files: Mapping[str, bytes]) -> bytes | None:
    """The file at `path`, with each other note as a comment in its last lines, until a write gives it a file.

    Git takes one file from its driver, and would not commit another that was put beside it.
    """
    notes = [files[name] for name in sorted(files, key=lambda name: (name != path, name))]
    if len(notes) < 2:
        return notes[0] if notes else None
    texts = (json.dumps("\n".join(of(path, data)), ensure_ascii=False) for data in notes[1:])
    comments = [BESIDE + text.replace(">", "\\u003e") + _END for text in texts]
    return encoded(path, [*of(path, notes[0]), *comments], notes[0])


def unpacked(path: str, data: bytes) -> dict[str, bytes]:
    """The names follow from the ids, so that a file cannot say where anything is written."""
    if kinds.kind_of(path) != kinds.NOTE or BESIDE.encode() not in data.replace(b"\0", b""):
        return {path: data}
    own, found = [], {}
    for line in of(path, data):
        note = _note(line)
        entry = read_lines(path, note)
        name = f"{kinds.stem(path)}{'.' if entry.conflict_with else '-'}{entry.id}.md"
        if entry.id and name not in found:
            found[name] = encoded(name, note, data)
        else:
            own.append(line)
    return {path: encoded(path, own, data), **found}


def _note(line: str) -> list[str]:
    try:
        text = json.loads(line[len(BESIDE) : -len(_END)]) if line.startswith(BESIDE + '"') else ""
    except ValueError:
        return []
    return text.split("\n") if text else []

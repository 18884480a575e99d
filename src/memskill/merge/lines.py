"""Merging the text around entries. Where both sides changed one place, the lines of both stay."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from memskill.errors import FormatError
from memskill.formats.document import Document

Lines = Sequence[str]


def _places(base: Lines, side: Lines) -> dict[int, int]:
    blocks = SequenceMatcher(None, base, side, autojunk=False).get_matching_blocks()
    return {start + n: other + n for start, other, size in blocks for n in range(size)}


def merge(base: Lines, first: Lines, second: Lines, key: Callable[[str], str] = str) -> list[str]:
    """Two lines with one `key` are versions of one thing, of which the one that sorts last stays."""
    if first == second or base in (first, second):
        return list(second if first == base else first)
    in_first, in_second = _places(base, first), _places(base, second)
    shared = [(n, in_first[n], in_second[n]) for n in sorted(in_first.keys() & in_second.keys())]
    result: list[str] = []
    at = (0, 0, 0)
    for stop in (*shared, (len(base), len(first), len(second))):
        was, one, other = (list(lines[a:b]) for lines, a, b in zip((base, first, second), at, stop, strict=True))
        result += other if one == was else one if other == was else _both(was, *sorted((one, other)), key=key)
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

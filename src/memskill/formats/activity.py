"""`log.md`: mem-skill's activity log, one `## [YYYY-MM-DD] op | message` line a change."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable

from memskill import clock
from memskill.formats.document import Document

# Stands for a title or a file's name that has left the vault.
WITHDRAWN = "[withdrawn]"

_HEADER = ["# mem-skill Activity Log", "", "What changed in this memory, oldest first, one line a change.", ""]
_LINE = re.compile(r"## \[(\d{4}-\d\d-\d\d)\] ([\w-]+) \| (.*)")
# The lines that name entries. Any other is somebody's own, and is never reworded.
_NAMING = ("write", "update", "read", "forget", "undo", "move", "link", "confirm")
_OPENING = re.compile(
    r"(?:(?:Undid|Redid) \S+: )?(?:Recorded to|Updated|Rechecked|Moved from|Forgot from|Brought up to date"
    r"|\w+ the other version (?:in|from)|Loaded knowledge:|Retrieved experience:|Changed on disk:) "
)
_TITLE = r'"(?P<title>.{1,1000}?)"(?=$| \([^"]{0,1000}\)(?:$|; )| and ")'
_FILE = r"(?P<lead>^| to |, |; )(?P<file>(?:\[withdrawn\]|[^\"]{1,1000}?\.md))(?=$|[:,]| to | and \d| \()"


def append(path: str, data: bytes | None, op: str, message: str) -> bytes:
    line = f"## [{clock.today()}] {op} | {' '.join(message.split())}"
    if data and data.endswith(b"\n") and data.isascii():
        # The log only grows, and the usual one needs no decoding.
        return data + line.encode("utf-8") + (b"\r\n" if data.endswith(b"\r\n") else b"\n")
    document = Document(path, data or b"")
    document.append([line] if document.lines else [*_HEADER, line])
    return document.encode()


def read(path: str, data: bytes) -> list[tuple[str, str, str]]:
    """The day, op and message of each line, oldest first."""
    return [(m[1], m[2], m[3]) for line in Document(path, data).lines if (m := _LINE.match(line))]


def _renamed(message: str, rename: Callable[[str], str]) -> str:
    """A message with each title and file that it names passed through `rename`."""
    opening = _OPENING.match(message)
    head = opening[0] if opening else ""

    def replaced(name: re.Match[str]) -> str:
        return f'"{rename(name["title"])}"' if name["title"] else name["lead"] + rename(name["file"])

    return head + re.sub(f"{_TITLE}|{_FILE}" if opening else _TITLE, replaced, message[len(head) :])


def names(message: str) -> list[str]:
    """The titles and files that a message names. A title that has quotes in it may come in pieces."""
    found: list[str] = []

    def note(name: str) -> str:
        found.append(name)
        return name

    _renamed(message, note)
    return [name for name in found if name != WITHDRAWN]


def blank(message: str) -> str:
    """The same for a message and for what is left of it, whichever names were withdrawn."""
    return _renamed(message, lambda _: WITHDRAWN)


def naming(line: str) -> tuple[str, str]:
    """The op and message of a line that may name entries; otherwise two empty strings."""
    found = _LINE.match(line)
    return (found[2], found[3]) if found and found[2] in _NAMING else ("", "")


def without(line: str, gone: Collection[str]) -> str:
    message = naming(line)[1]
    return line.removesuffix(message) + _renamed(message, lambda name: WITHDRAWN if name in gone else name)


def _named(lines: Iterable[str]) -> set[str]:
    """A read names a file without its folder."""
    found = {name for line in lines for name in names(naming(line)[1])}
    return found | {name.rpartition("/")[2] for name in found if name.endswith(".md")}


def withdrawn_alike(base: list[str], *sides: list[str]) -> list[list[str]]:
    """The versions of a log that are being merged, each without the names that any side has withdrawn."""
    gone: set[str] = set()
    for side in sides:
        if marked := {line for line in set(side) - set(base) if WITHDRAWN in line}:
            reworded = {_blank_line(line) for line in marked}
            gone |= _named(line for line in set(base) - set(side) if _blank_line(line) in reworded) - _named(side)
    return [[without(line, gone) for line in lines] if gone else lines for lines in (base, *sides)]


def _blank_line(line: str) -> str:
    message = naming(line)[1]
    return line.removesuffix(message) + blank(message)


def purged(data: bytes) -> list[str]:
    """The ids that the log calls purged."""
    listed = re.findall(rb"\] purge \| Purged ([\w, -]+)", data.replace(b"\0", b""))
    return sorted({name for names in listed for name in names.decode().replace(",", " ").split()})


def taken(data: bytes) -> dict[str, int]:
    """How often the log says that each entry was forgotten or moved. A line that has no id names the entry's file."""
    found: dict[str, int] = {}
    for line in re.findall(r"\] (?:forget|move) \| (.{1,2000})", data.decode(errors="replace")):
        if named := re.search(r"\(([\w-]+)\)\s*$", line) or re.match(r".{0,80}?from (.{1,300}?\.md)\b", line):
            found[named[1]] = found.get(named[1], 0) + 1
    return found

"""`log.md`: mem-skill's activity log, one `## [YYYY-MM-DD] op | message` line a change."""

from __future__ import annotations

import re

from memskill import clock
from memskill.formats.document import Document

_HEADER = ["# mem-skill Activity Log", "", "What changed in this memory, oldest first, one line a change.", ""]
_LINE = re.compile(r"## \[(\d{4}-\d\d-\d\d)\] ([\w-]+) \| (.*)")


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


def purged(data: bytes) -> list[str]:
    """The ids that the log calls purged."""
    listed = re.findall(rb"\] purge \| Purged ([\w, -]+)", data.replace(b"\0", b""))
    return sorted({name for names in listed for name in names.decode().replace(",", " ").split()})


def taken_from(data: bytes) -> dict[str, int]:
    """How many entries the log says were forgotten or moved from each file."""
    found: dict[str, int] = {}
    for name in re.findall(rb"\] (?:forget|move) \| [^\n]{0,80}?from ([^\n]{1,300}?\.md)\b", data):
        path = name.decode(errors="replace")
        found[path] = found.get(path, 0) + 1
    return found

"""What was recalled and when. It is private, so that recall leaves a checkout clean."""

from __future__ import annotations

import json
import os

from memskill import clock
from memskill.results import Change
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place

_FILE = "reads.jsonl"
_MOST_BYTES = 1_000_000


def note(place: Place, message: str, entries: list[str], by: str, tokens: int = 0) -> None:
    """Add a line. One older file is kept, and a state folder that cannot be written does not stop a read."""
    path = place.state(_FILE)
    line = json.dumps({"time": clock.now(), "message": message, "entries": entries, "by": by, "tokens": tokens}) + "\n"
    try:
        files.private_folder(place.state())
        with open(path, "ab") as file:
            file.write(line.encode())
            full = file.tell() > _MOST_BYTES
        if full:
            os.replace(path, f"{path}.old")
    except OSError:
        return


def _lines(place: Place) -> list[bytes]:
    return [line for name in (f"{_FILE}.old", _FILE) for line in (files.read(place.state(name)) or b"").splitlines()]


def latest(place: Place, entry_id: str = "") -> list[Change]:
    """Newest first, in the shape of the log's other lines. A read has no id, as there is nothing to undo."""
    found = []
    mark = json.dumps(entry_id).encode() if entry_id else b""
    for line in (line for line in _lines(place) if mark in line):
        try:
            row = json.loads(line)
            fields = {name: row[name] for name in ("time", "message", "by")}
            found.append(Change(id="", op="read", entries=tuple(row["entries"]), **fields))
        except (ValueError, TypeError, KeyError):
            continue
    return [read for read in reversed(found) if (entry_id in read.entries if entry_id else read.entries)]


def sizes(place: Place) -> list[tuple[str, int]]:
    """The time of each read, and how many tokens it gave the agent."""
    found = []
    for line in _lines(place):
        try:
            row = json.loads(line)
            found.append((str(row["time"]), int(row.get("tokens", 0))))
        except (ValueError, TypeError, KeyError):
            continue
    return found

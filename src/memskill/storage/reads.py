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


def note(place: Place, message: str, entries: list[str], by: str) -> None:
    """Add a line. One older file is kept, and a state folder that cannot be written does not stop a read."""
    path = place.state(_FILE)
    line = json.dumps({"time": clock.now(), "message": message, "entries": entries, "by": by}) + "\n"
    try:
        files.private_folder(place.state())
        with open(path, "ab") as file:
            file.write(line.encode())
            full = file.tell() > _MOST_BYTES
        if full:
            os.replace(path, f"{path}.old")
    except OSError:
        return


def latest(place: Place) -> list[Change]:
    """Newest first, in the shape of the log's other lines. A read has no id, as there is nothing to undo."""
    found = []
    for path in (place.state(f"{_FILE}.old"), place.state(_FILE)):
        for line in (files.read(path) or b"").splitlines():
            try:
                row = json.loads(line)
                found.append(Change(id="", op="read", **row | {"entries": tuple(row["entries"])}))
            except (ValueError, TypeError, KeyError):
                continue
    return found[::-1]

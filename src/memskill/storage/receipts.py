"""The lines about an agent's saves that wait for a hook to show them to the user."""

from __future__ import annotations

import os
import time

from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place

_FILE = "receipts.txt"
# An older line would turn up in a conversation that had nothing to do with it.
_FRESH_SECONDS = 900


def note(place: Place, line: str) -> None:
    try:
        with open(place.state(_FILE), "ab") as file:
            file.write(f"{int(time.time())} {' '.join(line.split())}\n".encode("utf-8", "replace"))
    except OSError:
        return


def take(place: Place) -> list[str]:
    """Each line goes to one caller, even if two ask at once."""
    taken = place.state(f"{_FILE}.{os.getpid()}")
    try:
        os.replace(place.state(_FILE), taken)
        rows = [row.partition(" ") for row in (files.read(taken) or b"").decode(errors="replace").splitlines()]
        files.remove(taken)
    except OSError:
        return []
    return [line for when, _, line in rows if when.isdigit() and time.time() - int(when) < _FRESH_SECONDS]

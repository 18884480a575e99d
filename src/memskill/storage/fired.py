"""When each client's hook last ran for a vault. A hook that is wired but not approved fails in no other way."""

from __future__ import annotations

import os
import time

from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place


def note(place: Place, client: str) -> None:
    try:
        files.private_folder(place.state("fired"))
        with open(place.state("fired", client), "wb"):
            pass
    except OSError:
        return


def seconds_since(place: Place, client: str) -> float | None:
    """None if it never ran."""
    try:
        return max(0.0, time.time() - os.stat(place.state("fired", client)).st_mtime)
    except OSError:
        return None

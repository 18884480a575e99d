"""What a conversation has yielded that is not yet saved or proposed. It outlasts a closed window."""

from __future__ import annotations

import os
import time

from memskill import ids
from memskill.errors import ReadOnlyError
from memskill.storage import files, quick_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.storage.places import Place

FOLDER = "unsaved"
_KEPT_SECONDS = 14 * 86400
_SAVED = "saved"


def _path(place: Place, session: str, suffix: str = ".json") -> str:
    return place.state(FOLDER, ids.checksum(session) + suffix)


def awaits_fix(place: Place, session: str) -> bool:
    """Whether a command has failed and not worked since. Every command asks, so it reads nothing."""
    return os.path.exists(_path(place, session, ".failing"))


def note_save(place: Place) -> None:
    try:
        with open(place.state(_SAVED), "w", encoding="ascii") as file:
            file.write(str(time.time()))
    except OSError:
        return


def last_save(place: Place) -> float:
    """When an agent last saved or proposed something."""
    try:
        return float(files.read(place.state(_SAVED)) or 0)
    except (OSError, ValueError):
        return 0.0


def expire(place: Place) -> None:
    files.remove_older(place.state(FOLDER), _KEPT_SECONDS)


def every(place: Place) -> list[dict[str, Any]]:
    """Of each conversation, that with the latest prompt first."""
    folder = place.state(FOLDER)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = (files.read_state(os.path.join(folder, name)) for name in names if name.endswith(".json"))
    return sorted((data for data in found if "session" in data), key=lambda data: -data.get("prompted", 0))


class Held:
    """One conversation's, which is written back if it was changed. Where it cannot be, work goes on."""

    def __init__(self, place: Place, session: str, deadline: float) -> None:
        self._place, self._session, self._deadline = place, session, deadline
        self._path = _path(place, session)

    def __enter__(self) -> dict[str, Any]:
        self._handle = quick_lock.take(self._path, self._deadline)
        self._data = files.read_state(self._path)
        self._before = repr(self._data)
        return self._data

    def __exit__(self, *_: object) -> None:
        try:
            if repr(self._data) != self._before:
                files.write_state(self._path, self._data | {"session": self._session}, sync=False)
                mark = _path(self._place, self._session, ".failing")
                files.write(mark, b"", sync=False) if self._data.get("failures") else files.remove(mark)
        except (ReadOnlyError, OSError):
            pass
        finally:
            quick_lock.release(self._handle)

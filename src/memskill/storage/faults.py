"""The last error that a hook swallowed. A hook must not fail, but memory must not be off for weeks unnoticed."""

from __future__ import annotations

import os

from memskill import clock
from memskill.errors import ReadOnlyError
from memskill.storage import files


def _path() -> str:
    return os.path.join(files.data_folder(), "hook-error.json")


def note(message: str) -> None:
    try:
        files.write_state(_path(), {"time": clock.now(), "message": " ".join(message.split())[:500]}, sync=False)
    except ReadOnlyError:
        return


def latest() -> str | None:
    noted = files.read_state(_path())
    return f"{noted.get('message')} ({noted.get('time')})" if noted else None


def take() -> str | None:
    """The error, once."""
    found = latest()
    if found:
        files.remove(_path())
    return found

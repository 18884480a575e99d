"""A lock for a hook's small files. It makes the system's own call: the lock library is too slow to import."""

from __future__ import annotations

import os
import sys
import time

from memskill.storage import files

_MOST_WAIT_SECONDS = 3.0


def take(path: str, deadline: float) -> int | None:
    """A handle to close afterwards. Where the file cannot be locked, or not in time, work goes on without."""
    deadline = min(deadline, time.monotonic() + _MOST_WAIT_SECONDS)
    try:
        files.private_folder(os.path.dirname(path))
        handle = os.open(f"{path}.lock", os.O_CREAT | os.O_TRUNC | os.O_RDWR, 0o600)
    except OSError:
        return None
    while not _try(handle) and time.monotonic() < deadline:
        time.sleep(0.005)
    return handle


def release(handle: int | None) -> None:
    if handle is not None:
        os.close(handle)


def _try(handle: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError | PermissionError)
    return True

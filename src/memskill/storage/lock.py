"""One writer at a time for each vault. The system frees the lock when its process dies, so none goes stale."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from memskill.errors import BusyError
from memskill.storage import files, git, quick_lock
from memskill.storage.places import HISTORY, Place


@contextmanager
def locked(place: Place, wait: float = 60, *, name: str = "lock") -> Iterator[None]:
    lock = FileLock(place.state(name))
    try:
        files.private_folder(os.path.dirname(place.state(HISTORY)))
        lock.acquire(timeout=wait, poll_interval=0.01)
    except Timeout:
        raise BusyError(
            f"Nothing was changed: another memskill process has been writing to {place.root} for {wait:g} seconds. "
            "Try again when it has finished."
        ) from None
    except OSError as error:
        raise files.unwritable_state(error) from error
    try:
        with _after_orphans(place.state(f"{name}-git")):
            yield
    finally:
        lock.release()


@contextmanager
def _after_orphans(path: str) -> Iterator[None]:
    """A killed writer's git may still be committing. It holds a second lock, which the next writer waits for."""
    handle = quick_lock.take(path, float("inf"))
    before = git.held.set(git.held.get() + (() if handle is None else (handle,)))
    try:
        yield
    finally:
        git.held.reset(before)
        quick_lock.release(handle)

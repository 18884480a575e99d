"""One writer at a time for each vault. The system frees the lock when its process dies, so none goes stale."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from memskill.errors import BusyError
from memskill.storage import files
from memskill.storage.places import Place


@contextmanager
def locked(place: Place, wait: float = 60, *, name: str = "lock") -> Iterator[None]:
    lock = FileLock(place.state(name))
    try:
        files.private_folder(place.state())
        lock.acquire(timeout=wait, poll_interval=0.01)
    except Timeout:
        raise BusyError(
            f"Nothing was changed: another memskill process has been writing to {place.root} for {wait:g} seconds. "
            "Try again when it has finished."
        ) from None
    except OSError as error:
        raise files.unwritable_state(error) from error
    try:
        yield
    finally:
        lock.release()

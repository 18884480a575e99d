"""Writing several files as one change, under the vault's lock.

The new files are first staged beside the old ones, where a full disk or a read-only folder fails harmlessly. Then the
whole change is noted in private state; from that moment it happens, if not now then when the note is next found.

Editors do not take our lock. So an old file is not overwritten: it changes places with the staged one, and is looked at
afterwards. If it was saved meanwhile it goes back, or else that save is kept in private state until it is merged.
"""

from __future__ import annotations

import base64
import ctypes
import errno
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from memskill.errors import ConflictError, ReadOnlyError
from memskill.results import Change
from memskill.storage import files, git
from memskill.storage.places import DISPLACED, HISTORY, PENDING, STAGING, Place

Versions = Mapping[str, tuple[bytes | None, bytes | None]]
# A file, what it held before a change, and what somebody saved in it during that change.
Save = tuple[str, bytes | None, bytes]

_CURRENT_FOLDER = -100
# The flags of `renameat2` on Linux and of `renamex_np` on macOS.
_EXCHANGE = 2
_KEEP_TARGET = 4 if sys.platform == "darwin" else 1


@contextmanager
def locked(place: Place, wait: float = 60, *, name: str = "lock") -> Iterator[None]:
    """One writer at a time for each vault. A killed writer's git may still be committing, so it holds the lock too."""
    busy = (
        f"Nothing was changed: another memskill process has been writing to {place.root} for {wait:g} seconds. "
        "Try again when it has finished."
    )
    with files.Lock(place.state(name), wait, busy) as lock:
        try:
            files.private_folder(os.path.dirname(place.state(HISTORY)))
        except OSError as error:
            raise files.unwritable_state(error) from error
        before = git.held.set((*git.held.get(), lock.handle))
        try:
            yield
        finally:
            git.held.reset(before)


class _StagedFile:
    """One file of a change, with the names that are used beside it."""

    def __init__(self, place: Place, path: str, number: int) -> None:
        self.root, self.path = place.root, path
        self.aside, self.spare, self.unfinished = (
            files.staged_name(os.path.join(place.root, path), f"{place.name[-16:]}-{number}{suffix}")
            for suffix in ("", "-old", "-new")
        )

    def stage(self, data: bytes, *, is_pending: bool) -> None:
        """While a change is pending, half a file that lay aside would be taken for somebody's save."""
        full = files.inside(self.root, self.path)
        os.makedirs(os.path.dirname(full), exist_ok=True)
        files.stage(self.unfinished if is_pending else self.aside, data, full)
        if is_pending:
            files.replace(self.unfinished, self.aside)

    def swap(self, before: bytes | None, after: bytes | None) -> bool:
        """Put what lies aside in the file's place, and the file aside. Return False if it is no longer `before`."""
        if not self._turn(before, after):
            return False
        if before is None:
            return True
        is_same = False
        try:
            is_same = not is_being_written(self.aside, self.unfinished) and _read(self.aside) == before
        finally:
            if not is_same:
                self._turn(after, before)
        return is_same

    def _turn(self, before: bytes | None, after: bytes | None) -> bool:
        full = files.inside(self.root, self.path)
        try:
            if before is None:
                create(self.aside, full)
            elif after is None:
                files.replace(full, self.aside)
            else:
                exchange(self.aside, full, self.spare)
        except (FileExistsError, FileNotFoundError):
            return False
        return True


def _files(place: Place, paths: Sequence[str] | Versions) -> list[_StagedFile]:
    return [_StagedFile(place, path, number) for number, path in enumerate(paths)]


def _read(path: str) -> bytes | None:
    try:
        return files.read_plain(path)
    except OSError:
        return None


def _encoded(*contents: bytes | None) -> list[str | None]:
    return [None if data is None else base64.b64encode(data).decode() for data in contents]


def _decoded(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)


def _in_use(path: str) -> ConflictError:
    return ConflictError(f"Nothing was changed: something else is writing to {path} just now. Try again.")


def apply(place: Place, change: Change, versions: Versions) -> None:
    """Take each file from its first version to its second. The change stays pending until `finish`."""
    files.write_state(place.state(STAGING), {"paths": list(versions)}, sync=False)
    try:
        try:
            _stage(place, versions, is_pending=False)
            encoded = {path: _encoded(*pair) for path, pair in versions.items()}
            files.write_state(place.state(PENDING), {"change": change._asdict(), "files": encoded})
            _swap(place, versions)
        except Exception:
            take_back(place, versions if os.path.exists(place.state(PENDING)) else {})
            raise
    except OSError as error:
        if files.is_full(error):
            raise files.no_room(place.root) from error
        raise ReadOnlyError(
            f"Nothing was changed: cannot write in {os.path.dirname(error.filename or '') or place.root} "
            f"({error.strerror}). Make the folder writable, then try again."
        ) from error


def resume(place: Place, versions: Versions) -> None:
    """Write what is left of the pending change, after `clear`. It has the same files, in the same order."""
    _stage(place, versions, is_pending=True)
    _swap(place, versions)


def _stage(place: Place, versions: Versions, *, is_pending: bool) -> None:
    for file, (before, after) in zip(_files(place, versions), versions.values(), strict=True):
        if after is not None and after != before:
            file.stage(after, is_pending=is_pending)
    for path, (before, after) in versions.items():
        if after != before and files.read_memory(place.root, path) != before:
            raise _in_use(path)


def _swap(place: Place, versions: Versions) -> None:
    for file, (before, after) in zip(_files(place, versions), versions.values(), strict=True):
        if after != before and not file.swap(before, after):
            raise _in_use(file.path)
    _sync_folders(place, versions)


def _sync_folders(place: Place, versions: Versions) -> None:
    for folder in {os.path.dirname(os.path.join(place.root, path)) for path in versions}:
        files.sync_folder(folder)


def take_back(place: Place, versions: Versions) -> None:
    """Abandon the pending change. A file that was edited since we wrote it stays."""
    for file, (before, after) in zip(_files(place, versions), versions.values(), strict=True):
        if os.path.exists(file.spare):
            files.replace(file.spare, file.aside)
        was_swapped = os.path.exists(file.aside) != (before is None)
        if was_swapped and _read(os.path.join(place.root, file.path)) == after:
            file.swap(after, before)
    _sync_folders(place, versions)
    finish(place, versions)


def clear(place: Place, versions: Versions) -> None:
    """Remove what lies aside. Whatever is neither of a file's versions is somebody's save, and is kept first."""
    listed = _files(place, versions)
    found = [
        (file.path, pair[0], data)
        for file, pair in zip(listed, versions.values(), strict=True)
        # An empty file is one that an editor had only begun to write.
        for data in map(_read, (file.aside, file.spare))
        if data and data not in pair
    ]
    if found:
        note_displaced(place, [*displaced(place), *found])
    for file in listed:
        for name in (file.aside, file.spare, file.unfinished):
            with suppress(OSError):
                files.remove(name)


def finish(place: Place, versions: Versions) -> None:
    """End the pending change, if there is one. Remove what staging left behind, and folders that are now empty."""
    clear(place, versions)
    files.remove(place.state(PENDING))
    for file in _files(place, versions or files.read_state(place.state(STAGING)).get("paths", [])):
        with suppress(OSError):
            files.remove(file.unfinished)
            files.remove(file.aside)
            folder = os.path.dirname(file.aside)
            for _ in range(file.path.count("/")):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
    files.remove(place.state(STAGING))


def pending(place: Place) -> tuple[Change, Versions] | None:
    """The change that a crash interrupted."""
    noted = files.read_state(place.state(PENDING))
    if not noted:
        return None
    change = Change(**noted["change"] | {"entries": tuple(noted["change"]["entries"])})
    return change, {path: (_decoded(before), _decoded(after)) for path, (before, after) in noted["files"].items()}


def displaced(place: Place) -> list[Save]:
    """The saves that a change pushed out of their files, oldest first."""
    rows = files.read_state(place.state(DISPLACED)).get("saves", [])
    return [(path, _decoded(before), base64.b64decode(saved)) for path, before, saved in rows]


def note_displaced(place: Place, saves: Sequence[Save]) -> None:
    if saves:
        files.write_state(place.state(DISPLACED), {"saves": [[path, *_encoded(*pair)] for path, *pair in saves]})
    else:
        files.remove(place.state(DISPLACED))


def _rename(source: str, target: str, flag: int) -> bool:
    """Rename without dropping what an editor has just saved. Return whether the system and this disk can."""
    if sys.platform not in ("linux", "darwin"):
        return False
    system, old, new = ctypes.CDLL(None, use_errno=True), os.fsencode(source), os.fsencode(target)
    sys.audit("os.rename", source, target, -1, -1)
    if hasattr(system, "renameat2"):
        failed = system.renameat2(_CURRENT_FOLDER, old, _CURRENT_FOLDER, new, flag)
    elif hasattr(system, "renamex_np"):
        failed = system.renamex_np(old, new, flag)
    else:
        return False
    # Any other error comes up again in the ordinary calls that follow.
    if failed and (code := ctypes.get_errno()) in (errno.EEXIST, errno.ENOENT):
        raise OSError(code, os.strerror(code), target)
    return not failed


def exchange(aside: str, path: str, spare: str) -> None:
    """Give two files each other's names. `path` never stops existing, and a crash may leave its file at `spare`."""
    if _rename(aside, path, _EXCHANGE):
        return
    try:
        os.link(path, spare)
    except OSError:
        with open(path, "rb") as file:
            files.write(spare, file.read())
    files.replace(aside, path)
    files.replace(spare, aside)


def create(aside: str, path: str) -> None:
    """Rename to a name that must be free, or raise FileExistsError."""
    if _rename(aside, path, _KEEP_TARGET):
        return
    try:
        os.link(aside, path)
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path) from None
        os.rename(aside, path)
    files.remove(aside)


def is_being_written(path: str, spare: str) -> bool:
    """Whether a program has a file open for writing. Only Linux tells, and on Windows such a file cannot be renamed."""
    if not _refuses_lease(path):
        return False
    # A network drive refuses the lease on any file.
    files.stage(spare, b"", path, sync=False)
    try:
        return not _refuses_lease(spare)
    finally:
        files.remove(spare)


def _refuses_lease(path: str) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with open(path, "rb") as file:
            # The signal for a broken lease would end this process, and this one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False

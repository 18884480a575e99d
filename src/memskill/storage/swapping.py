"""Renames that destroy nothing. A plain rename drops whatever an editor saved under that name a moment before."""

from __future__ import annotations

import ctypes
import errno
import os
import signal
import sys

from memskill.storage import files

_CURRENT_FOLDER = -100
# The flags of `renameat2` on Linux and of `renamex_np` on macOS.
_EXCHANGE = 2
_KEEP_TARGET = 4 if sys.platform == "darwin" else 1


def _rename(source: str, target: str, flag: int) -> bool:
    """Return whether the system and this disk have such a rename."""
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

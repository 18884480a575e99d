"""Having Linux say that nothing changed in a vault, so that a server need not look at each of its files for each read.

The kernel queues a notice before the write that causes it returns, so silence is proof. The libraries for this deliver
notices later, from a thread, which would let a read miss the edit just before it. In any doubt the files are looked at.
"""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress

from memskill.storage.files import Scan

# Each user has only so many watches, and editors need them too.
LEAST_FILES, _MOST_FOLDERS = 200, 1000
# Those that only this kernel writes to. A network drive, or a folder shared with a virtual machine, sends no notices.
_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs")
# Modified, attributes, closed after writing, moved from, moved to, created, deleted, itself deleted, itself moved.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


def _is_local(device: int) -> bool:
    if sys.platform != "linux":
        return False
    with open("/proc/self/mountinfo", "rb") as mounts:
        rows = [line.decode(errors="replace").split() for line in mounts]
    number = f"{os.major(device)}:{os.minor(device)}"
    return any(row[2] == number and row[row.index("-") + 1] in _LOCAL for row in rows)


def _identity(root: str) -> tuple[int, int]:
    found = os.stat(root)
    return found.st_dev, found.st_ino


class Watch:
    def __init__(self, root: str) -> None:
        self._root = root
        self._handle = -1
        self._watched: set[int] = set()
        self._covered: tuple[int, int] | None = None  # the folder, while its last scan still holds

    def is_silent(self) -> bool:
        """Whether nothing changed since the scan that `cover` got. After a no, scan again."""
        covered, self._covered = self._covered, None
        with suppress(OSError):
            is_told = False
            with suppress(BlockingIOError):
                while self._handle >= 0 and os.read(self._handle, 65536):
                    is_told = True
            # A folder above it may have been renamed, and another put in its place.
            if covered and not is_told and covered == _identity(self._root):
                self._covered = covered
        return self._covered is not None

    def cover(self, scan: Scan) -> None:
        """Watch all that this scan depended on. It counts only if those watches were there before it began."""
        # A file can be changed through another hard link, in a folder that is not watched.
        is_plain = not scan.unreadable and all(found.st_nlink == 1 for found in scan.files.values())
        if (
            sys.platform != "linux"
            or not is_plain
            or len(scan.files) < LEAST_FILES
            or len(scan.folders) > _MOST_FOLDERS
        ):
            return
        with suppress(OSError, AttributeError):
            identity = _identity(self._root)
            folders = [path for each in scan.folders if os.path.isdir(path := os.path.join(self._root, each))]
            devices = {found.st_dev for found in (*scan.files.values(), *map(os.stat, folders))}
            if devices != {identity[0]} or not _is_local(identity[0]):
                return
            system = ctypes.CDLL(None)
            if self._handle < 0:
                self._handle = system.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            watches = {system.inotify_add_watch(self._handle, os.fsencode(path), _CHANGES) for path in folders}
            if -1 not in watches and watches <= self._watched:
                self._covered = identity
            self._watched = watches

    def close(self) -> None:
        if self._handle >= 0:
            os.close(self._handle)
        self._handle, self._watched, self._covered = -1, set(), None

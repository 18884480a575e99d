"""Having Linux say that nothing changed in a vault, so that a server need not look at each of its files for each read.

The kernel queues a notice before the write that causes it returns, so silence is proof. That holds only if the queue is
read here, and not by a thread that delivers notices later. In any doubt the files are looked at.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any

from memskill.storage.files import UNSETTLED, identity, signature_at
from memskill.storage.scan import Scan

# Each user has only so many watches, and editors need them too.
LEAST_FILES, _MOST_FOLDERS = 200, 1000
# Those that only this kernel writes to. A network drive, or a folder shared with a virtual machine, sends no notices.
_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs")


def _is_local(device: int) -> bool:
    if sys.platform != "linux":
        return False
    with open("/proc/self/mountinfo", "rb") as mounts:
        rows = [line.decode(errors="replace").split() for line in mounts]
    number = f"{os.major(device)}:{os.minor(device)}"
    return any(row[2] == number and row[row.index("-") + 1] in _LOCAL for row in rows)


class Watch:
    """The folders of one vault, as the kernel watches them."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._notices: Any = None
        self._watched: set[int] = set()
        self._consulted: dict[str, int | None] = {}
        self._covered: tuple[int, int] | None = None  # the folder, while its last scan still holds

    def is_silent(self) -> bool:
        """Whether nothing changed since the scan that `cover` got. After a no, scan again."""
        try:
            has_notices = self._notices is not None and self._notices.read(timeout=0)
        except OSError:
            has_notices = True
        # A folder above it may have been renamed, and another put in its place.
        if has_notices or self._covered != identity(self._root):
            self._covered = None
        # What says which files are ignored mostly lies outside the folders.
        if any(signature_at(path) != was or was == UNSETTLED for path, was in self._consulted.items()):
            self._covered = None
        return self._covered is not None

    def cover(self, scan: Scan) -> None:
        """Watch all that this scan depended on. It counts only if those watches were there before it began."""
        if sys.platform != "linux" or len(scan.files) < LEAST_FILES or len(scan.folders) > _MOST_FOLDERS:
            return
        # A file can be changed through another hard link, in a folder that is not watched.
        if scan.unreadable or any(found.st_nlink != 1 for found in scan.files.values()):
            return
        with suppress(OSError):
            root = identity(self._root)
            folders = [path for each in scan.folders if os.path.isdir(path := os.path.join(self._root, each))]
            devices = {found.st_dev for found in (*scan.files.values(), *map(os.stat, folders))}
            if root is None or devices != {root[0]} or not _is_local(root[0]):
                return
            before, self._watched = self._watched, set()
            self._watched = self._watch(folders)
            if self._watched <= before:
                self._covered, self._consulted = root, scan.consulted

    def _watch(self, folders: list[str]) -> set[int]:
        from inotify_simple import INotify, flags

        if self._notices is None:
            self._notices = INotify()
        of_files = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
        of_names = flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        return {self._notices.add_watch(path, of_files | of_names) for path in folders}

    def close(self) -> None:
        if self._notices is not None:
            self._notices.close()
        self._notices, self._watched, self._covered = None, set(), None

"""Telling which files changed since they were indexed, without reading them."""

from __future__ import annotations

import time
from operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    import sqlite3

    from memskill.storage.files import Scan

UNSETTLED = 0
# A second edit within one tick of the file system's clock leaves the same times. The coarsest tick is two seconds.
_TICK_NS = 2_000_000_000
# The hash of numbers is the same in every process, and much quicker to make and to load than a text.
_TELLING = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")


def signature(found: os.stat_result, *, settled_only: bool = False) -> int:
    """With `settled_only`, a file that changed too lately to be trusted gets a signature that matches nothing."""
    if settled_only and abs(time.time_ns() - max(found.st_mtime_ns, found.st_ctime_ns)) < _TICK_NS:
        return UNSETTLED
    return hash(_TELLING(found))


def compare(db: sqlite3.Connection, scan: Scan) -> tuple[list[str], set[str]]:
    """The files to index again, surely changed ones first, and those among them that are gone."""
    known = dict(db.execute("SELECT path, signature FROM files"))
    if known == (marks := dict(zip(scan.files, map(hash, map(_TELLING, scan.files.values())), strict=True))):
        return [], set()
    changed = [path for path, mark in marks.items() if known.get(path) != mark]
    unreadable = tuple(scan.unreadable)
    gone = {path for path in known.keys() - marks.keys() if not path.startswith(unreadable)}
    return [*gone, *sorted(changed, key=lambda path: (known.get(path) == UNSETTLED, path))], gone

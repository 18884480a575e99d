"""Which entries a file or a command triggers. Every tool call asks, so it imports little and reads only the index."""

from __future__ import annotations

import os

from memskill import clock
from memskill.storage import files, scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from sqlite3 import Connection

    from memskill.storage.places import Place

# In a larger vault or a mount, a hand edit is noticed with the next prompt, and not with each tool call before it.
_MOST_FILES_CHECKED = 200
_HOLDING = "FROM keys JOIN entries USING (doc) WHERE (until = '' OR until > :now) AND valid_from <= :now AND kind ="
# A glob that names a folder takes in all that is under it.
_BY_PATH = f"SELECT doc, key {_HOLDING} 'path' AND (:path GLOB key OR :path GLOB key || '/*')"
_BY_ANCHOR = f"SELECT doc {_HOLDING} 'file' AND key = :key ORDER BY since DESC"
_COMMANDS = f"SELECT doc, key {_HOLDING} 'command'"
_OF_DOC = "SELECT key FROM keys WHERE doc = ? AND kind IN ('id', 'wording') ORDER BY kind"


class Touched:
    """The files and the command of one tool call, as triggers and anchors name them."""

    def __init__(self, project: str, paths: Sequence[str], command: str, *, anchors: bool = True) -> None:
        self._project = project
        self._command = command
        self._paths: list[str] = []
        self._anchors: list[str] = []
        if paths:
            from memskill.anchors import lookup

            self._paths = [path for path in lookup.relative(project, paths) if not os.path.isabs(path)]
            self._anchors = lookup.keys(project, paths) if anchors else []

    def triggered(self, db: Connection, place: Place) -> dict[int, float]:
        """The entries by number, each with how closely it names this, from 0 to 1."""
        now, found = {"now": clock.now()}, dict[int, float]()
        for path in self._paths:
            for doc, glob in db.execute(_BY_PATH, now | {"path": path}):
                found[doc] = max(found.get(doc, 0.0), min(len(glob.replace("*", "")) / len(path), 1.0))
        # Another vault's anchors are in another project.
        for key in self._anchors if place.project == self._project else ():
            closeness = min(len(key) / max(map(len, self._paths), default=1), 1.0)
            for (doc,) in db.execute(_BY_ANCHOR, now | {"key": key}):
                found[doc] = max(found.get(doc, 0.0), closeness)
        return found | dict.fromkeys(self._by_command(db, now), 1.0)

    def _by_command(self, db: Connection, now: dict[str, str]) -> list[int]:
        rows = db.execute(_COMMANDS, now).fetchall() if self._command else []
        if not rows:
            return []
        from memskill.text import triggers

        # Most commands are done with before they are taken apart.
        line = self._command.casefold()
        rows = [(doc, prefix) for doc, prefix in rows if triggers.program(prefix) in line]
        commands = triggers.commands_in(self._command) if rows else []
        return [doc for doc, prefix in rows if any(triggers.is_prefix(prefix, words) for words in commands)]

    def glance(self, place: Place) -> dict[str, str] | None:
        """The wording of each triggered entry by its id, without refreshing the index. None if that may be behind."""
        # The package around it only adds adapters for dates.
        import _sqlite3

        if not os.path.exists(place.index) or place.is_mid_change:
            return None
        try:
            db = _sqlite3.connect(place.index, timeout=0)
            try:
                if _is_behind(db, place):
                    return None
                return dict([key for (key,) in db.execute(_OF_DOC, (doc,))] for doc in self.triggered(db, place))
            finally:
                db.close()
        except (_sqlite3.Error, ValueError):
            return None


def _is_behind(db: Connection, place: Place) -> bool:
    if place.is_read_only or db.execute("SELECT count(*) FROM files").fetchone()[0] > _MOST_FILES_CHECKED:
        return False
    known = dict(db.execute("SELECT path, signature FROM files"))
    changed, _ = scan.changed_files(known, scan.of(place, files.read_layout(place.root)))
    return bool(changed)

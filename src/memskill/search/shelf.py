"""One folder of memory with its index, which refreshes itself on each read and is rebuilt when it is damaged."""

from __future__ import annotations

import sqlite3
from _thread import RLock

from memskill.errors import BusyError, ConflictError
from memskill.results import Notice, Problem
from memskill.search.engine import NEVER
from memskill.search.indexing import database, freshness, index
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from memskill.entry import Entry
    from memskill.search.engine import Engine, Query
    from memskill.search.engines import Engines
    from memskill.search.filters import Filter
    from memskill.search.indexing.indexer import Progress
    from memskill.storage.places import Place
    from memskill.storage.transaction import Versions
    from memskill.storage.watching import Watch

    T = TypeVar("T")


class Shelf:
    def __init__(self, place: Place, engines: Engines, watch: Watch | None = None) -> None:
        self.place = place
        self.engines = engines
        self.layout = files.Layout(root=place.root)
        # Whether every Markdown file counts, whatever the config says.
        self.adopting = place.is_read_only and not files.is_marked(place.root)
        self.behind = 0  # how many files the last refresh had no time for
        self.unreadable: tuple[str, ...] = ()  # how the paths start that the last refresh could not look at
        self.has_looked = False
        self._scanned: list[Problem] = []
        self._index: index.Index | None = None
        self._lock = RLock()
        self._watch = watch
        self._mended: tuple[str, Versions] = "", {}

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        if self._index:
            self._index.db.close()
            self._index, self.has_looked = None, False

    def _open(self) -> index.Index:
        if self._index is None:
            self._index = index.Index(database.connect(self.place.index, index.SCHEMA, index.VERSION), self.place.root)
        return self._index

    def discard(self, *, to_memory: bool = False) -> None:
        """Drop the index without opening it. The next refresh builds it again from the files."""
        with self._lock:
            self.close()
            if not database.discard(self.place.index) or to_memory:
                self._index = index.Index(database.in_memory(index.SCHEMA, index.VERSION), self.place.root)

    def refresh(self, deadline: float = NEVER, progress: Progress | None = None) -> None:
        self._mending(lambda: self._refresh(deadline, progress))

    def _refresh(self, deadline: float = NEVER, progress: Progress | None = None) -> None:
        if self._index and database.is_replaced(self._index.db):
            self.close()
        if self._watch and self._watch.is_silent():
            return
        self.layout = files.read_layout(self.place.root)
        if self.adopting:
            self.layout = self.layout._replace(adopt=True)
        scan = files.Scan(self.layout)
        self._scanned, self.unreadable = scan.problems, tuple(scan.unreadable)
        db = self._open().db
        paths, gone = freshness.compare(db, scan)
        self.behind, self.has_looked = len(paths), True
        if not paths:
            if self._watch:
                self._watch.cover(scan)
            return
        from memskill.search.indexing import indexer
        from memskill.text import secrets

        for path in [path for path in paths if path not in gone and secrets.find(path)]:
            paths.remove(path)
            advice = "the name holds a secret, so the file is not read; rename it"
            self._scanned.append(Problem(path=secrets.mask(path), line=1, message=advice))
        database.wait_until(db, deadline)
        try:
            self.behind = indexer.update(db, self.layout, paths, gone, deadline, progress)
        except sqlite3.OperationalError as error:
            # Another process is indexing. With a deadline, a slightly old answer beats none.
            if deadline == NEVER or not database.is_busy(error):
                raise

    def read(self, action: Callable[[index.Index], T]) -> T:
        """Run a read on one consistent state of the index."""

        def attempt() -> T:
            with self._open().snapshot() as opened:
                return action(opened)

        return self._mending(attempt)

    def _mending(self, action: Callable[[], T]) -> T:
        """On damage, rebuild the index; and if that fails too, as on a full disk, build it in memory."""
        with self._lock:
            if self._index and self._index.db.in_transaction:
                return action()
            for attempt in range(2):
                try:
                    if attempt:
                        self._refresh()
                    return action()
                except sqlite3.Error as error:
                    if database.is_busy(error):
                        raise BusyError("Another memskill process is holding the index. Try again.") from error
                    self.discard(to_memory=bool(attempt))
                except (ValueError, TypeError, IndexError):
                    # SQLite does not check what is inside a row, so damage there shows as a bad value.
                    if attempt:
                        raise
                    self.discard()
            self._refresh()
            return action()

    def unmended(self) -> Versions:
        """The files that git left half merged: as they are, and as reads have them and a write stores them."""
        state = self.read(lambda opened: opened.noted(index.MERGED)) or {}
        if not state.get("mended"):
            return {}
        if self._mended[0] != state["name"]:
            from memskill.search.indexing import merged

            self._mended = state["name"], merged.versions(self.layout, state["read"])
        return self._mended[1]

    def content(self, path: str) -> bytes | None:
        """A file as reads take it."""
        pair = self.unmended().get(path)
        return pair[1] if pair else files.read_memory(self.place.root, path)

    def get(self, entry_id: str) -> Entry | None:
        found = self.read(lambda opened: opened.by(index.ID, entry_id) or opened.by(index.ALIAS, entry_id))
        if len(found) > 1:
            raise ConflictError(
                f"{' and '.join(entry.path for entry in found)} both have the id {entry_id}. "
                "Delete the id from the copy, and it gets one of its own."
            )
        return found[0] if found else None

    def sync(self, engine: Engine, query: Query | None, progress: Progress | None = None) -> list[Notice]:
        return self._mending(lambda: engine.sync(self._open(), query, progress))

    def catch_up(self, progress: Progress | None = None) -> list[Notice]:
        """Have the engine set itself up, and do all the indexing that is due."""
        notices, fallback = self.engines.run(lambda engine: self.sync(engine, None, progress), insist=True)
        return notices + fallback

    def written(self) -> list[Notice]:
        """Tell the engine that a change was made."""
        notices, fallback = self._mending(lambda: self.engines.run(lambda engine: engine.written(self._open())))
        return notices + fallback

    def newest(self, wanted: Filter, limit: int) -> list[Entry]:
        return self.read(lambda opened: opened.newest(wanted, limit))

    def linked(self, entry: Entry, wanted: Filter) -> list[Entry]:
        """The entries that this one links to and that the filter selects."""
        from memskill.search import graph

        def run(opened: index.Index) -> list[Entry]:
            found = graph.linked(opened, entry)
            return [other for other in found if opened.selects(wanted, opened.docs(index.ID, other.id)[0])]

        return self.read(run)

    def problems(self) -> list[Problem]:
        return [*self._scanned, *self.read(index.Index.problems), *self.read(index.Index.shared_ids)]

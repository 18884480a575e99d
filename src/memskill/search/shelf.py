"""One folder of memory with its index, which refreshes itself on each read and is rebuilt when it is damaged."""

from __future__ import annotations

import os
import sqlite3
import time
from _thread import RLock

from memskill.errors import BusyError, ConflictError, EngineError, MemskillError, UsageError
from memskill.results import Notice, Problem
from memskill.search import index
from memskill.search.default_engine import DefaultEngine
from memskill.search.engine import DEFAULT, FALLBACK, NEVER, POSTGRES, Host, load
from memskill.storage import files, scan
from memskill.storage.settings import NO_MODEL, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from memskill.entry import Entry
    from memskill.search.engine import Engine, Query
    from memskill.search.filters import Filter
    from memskill.search.indexer import Progress
    from memskill.storage.places import Place
    from memskill.storage.transaction import Versions
    from memskill.storage.watching import Watch

    T = TypeVar("T")
_RESTING = "engine-resting.json"
_SLOW_SECONDS, _REST_SECONDS = 1.0, 60.0


class Shelf:
    """One vault, mount or log, with its index and its engines."""

    is_served = False  # whether its reader is a caller of `serve`, who must learn nothing of this machine

    def __init__(self, place: Place, engines: Engines, watch: Watch | None = None) -> None:
        self.place = place
        self.engines = engines
        self.layout = files.Layout(root=place.root)
        # Whether every Markdown file counts, whatever the config says.
        self.adopting = place.is_read_only and not files.is_marked(place.root)
        self.behind = 0  # how many files the last refresh had no time for
        self.unreadable: tuple[str, ...] = ()  # how the paths start that the last refresh could not look at
        self.has_looked = False
        self.has_backlog = False  # whether the last search met entries with no vector yet
        self.scan: scan.Scan | None = None  # the last one
        self.elsewhere: frozenset[str] = frozenset()  # those of a mount's files that another shelf has
        self._left_to_others = self.elsewhere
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
            self._index = index.Index(index.connect(self.place.index), self.place.root)
        return self._index

    def discard(self, *, to_memory: bool = False) -> None:
        """Drop the index without opening it. The next refresh builds it again from the files."""
        with self._lock:
            self.close()
            if not index.discard(self.place.index) or to_memory:
                self._index = index.Index(index.in_memory(), self.place.root)

    def refresh(self, deadline: float = NEVER, progress: Progress | None = None) -> None:
        self._mending(lambda: self._refresh(deadline, progress))

    def _refresh(self, deadline: float = NEVER, progress: Progress | None = None) -> None:
        if self._index and self._index.db.is_replaced():
            self.close()
        if self._watch and self._watch.is_silent() and self._left_to_others == self.elsewhere:
            return
        self.layout = files.read_layout(self.place.root)
        if self.adopting:
            self.layout = self.layout._replace(adopt=True)
        self.scan = found = scan.of(self.place, self.layout)
        self._left_to_others = self.elsewhere
        for path in self.elsewhere:
            found.files.pop(path, None)
        self._scanned, self.unreadable = found.problems, tuple(found.unreadable)
        opened = self._open()
        paths, gone = scan.changed_files(opened.signatures(), found)
        self.behind, self.has_looked = len(paths), True
        if not paths:
            if self._watch:
                self._watch.cover(found)
            return
        from memskill.search import indexer
        from memskill.text import secrets

        for path in [path for path in paths if path not in gone and secrets.find(path)]:
            paths.remove(path)
            advice = "the name holds a secret, so the file is not read; rename it"
            self._scanned.append(Problem(path=secrets.mask(path), line=1, message=advice))
        opened.db.wait_until(deadline)
        try:
            self.behind = indexer.update(opened.db, self.layout, paths, gone, deadline, progress)
        except sqlite3.OperationalError as error:
            # Another process is indexing. With a deadline, a slightly old answer beats none.
            if deadline == NEVER or not index.is_busy(error):
                raise

    def ignores(self, path: str) -> bool:
        """Whether a file is on the disk, and left out on purpose."""
        return bool(self.scan and self.scan.ignores(path)) and os.path.lexists(os.path.join(self.place.root, path))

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
                    if index.is_busy(error):
                        raise BusyError("Another memskill process is holding the index. Try again.") from error
                    self.discard(to_memory=bool(attempt))
            self._refresh()
            return action()

    def unmended(self) -> Versions:
        """The files that git left half merged: as they are, and as reads have them and a write stores them."""
        state = self.read(lambda opened: opened.noted(index.MERGED)) or {}
        if not state.get("mended"):
            return {}
        if self._mended[0] != state["name"]:
            from memskill.search import indexer

            self._mended = state["name"], indexer.mended_versions(self.layout, state["read"])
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
        notices = self._mending(lambda: engine.sync(self._open(), query, progress))
        self.has_backlog = any(notice.code == "backlog" for notice in notices)
        return notices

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

    def shown(self, notice: Notice) -> Notice:
        """A search's warning, as this shelf's reader gets it."""
        return notice

    def problems(self) -> list[Problem]:
        return [*self._scanned, *self.read(index.Index.problems), *self.read(index.Index.shared_ids)]


class Engines:
    """The engine that the user chose for one shelf, and the default one behind it."""

    def __init__(self, place: Place, settings: Settings, *, without_model: bool) -> None:
        """Mounts, conversation logs, vaults that were not set up here and hooks on tool use get the default engine."""
        own = Settings(place) if place.kind in ("personal", "private") else settings
        self.name: str = own.get("engine")
        if self.name != DEFAULT and (without_model or place.is_read_only or not own.trusted):
            self.name = DEFAULT
        # A team's database gets nothing of the personal vault unless it was chosen for that very vault.
        if self.name == POSTGRES and place.kind == "personal" and own.level("engine") != "vault":
            self.name = DEFAULT
        kind = DefaultEngine
        if place.kind == "conversations":
            from memskill.search.turns import TurnEngine

            kind = TurnEngine
        model = NO_MODEL if without_model else settings.get("model")
        # What the team has embedded once is not embedded again for a write, or while the database is down.
        self.default: Engine = kind(model, settings.get("reranker"), embeds=self.name != POSTGRES)
        self._host = Host(place=place, settings=own, default=self.default)
        self._chosen: Engine | None = None

    def run(self, action: Callable[[Engine], T], *, insist: bool = False) -> tuple[T, list[Notice]]:
        """An engine that was slow to fail is left alone for a minute, by every process that does not `insist`."""
        if self.name == DEFAULT:
            return action(self.default), []
        resting = files.read_state(self._host.place.state(_RESTING))
        is_resting = resting.get("engine") == self.name and 0 <= time.time() - resting["since"] < _REST_SECONDS
        if is_resting and not insist:
            return action(self.default), self._notice(resting["why"])
        began = time.monotonic()
        try:
            self._chosen = self._chosen or load(self.name, self._host)
            found = action(self._chosen)
        except Exception as error:  # noqa: BLE001 - an engine is other people's code, and search must outlive it
            why = str(error) if isinstance(error, EngineError | UsageError) else f"{type(error).__name__}: {error}."
            if time.monotonic() - began > _SLOW_SECONDS:
                self._note_rest({"engine": self.name, "since": time.time(), "why": why})
            return action(self.default), self._notice(why)
        if resting:
            self._note_rest({})
        return found, []

    def _notice(self, why: str) -> list[Notice]:
        return [Notice(code=FALLBACK, message=f"The default engine stands in for {self.name}. {why}")]

    def _note_rest(self, state: dict[str, object]) -> None:
        try:
            files.write_state(self._host.place.state(_RESTING), state, sync=False)
        except MemskillError:
            return

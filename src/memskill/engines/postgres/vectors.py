"""The vectors of an index where most are in the database, and publishing those of the shared branch there."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from memskill import ids
from memskill.adapters.local_models import Embedder
from memskill.engines.postgres.branch import Branch
from memskill.engines.postgres.store import IndexHead, SharedIndex
from memskill.entry import Entry
from memskill.search.index import ID, Index
from memskill.search.vectors import LEAST_CHANCE, Cosines, Vectors, texts_of
from memskill.storage.files import Layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from memskill.search.indexer import Progress

_CHECKED_AT_ONCE = 200
_WIDEST = 1000  # the most that pgvector's graph returns
_DRIFT = 0.03  # as for the keyword floor
_TURN_SECONDS = 10.0  # Then the work is committed, and others get the lock.
_FILES, _TEXTS = 50, 8


class SharedVectors(Vectors):
    """Only the vectors of unshared entries are on this machine."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__(embedder)
        self.waiting = 0  # how many files of the shared branch have no vectors yet
        self.head = IndexHead()
        self._files: dict[str, tuple[str, int | None]] = {}
        self._shared: set[int] = set()  # entries of changed files that the database has all the same
        self._unchecked = 0
        self._end = 0.0
        self._best: list[float] = []  # each probe's best cosine in the database
        self._fetched: dict[int, NDArray[np.float32] | None] = {}

    def follow(self, store: SharedIndex, head: IndexHead) -> None:
        """Take in the database's state. With an empty head, there is no shared index yet."""
        self._store = store
        if head != self.head:
            self._files = store.files() if head.tip else {}
            self.waiting = sum(count is None for _, count in self._files.values())
            self.head, self._complete, self._shared = head, "", set()

    def catch_up(self, index: Index, seconds: float | None, progress: Progress | None) -> int:
        self._end, self._unchecked = time.monotonic() + (float("inf") if seconds is None else seconds), 0
        left = super().catch_up(index, seconds, progress)
        if self._unchecked:
            self._complete = ""
        self._measure(index)
        return left + self._unchecked

    def _backlog(self, index: Index) -> list[int]:
        """What is not synced yet; and in a clone that lags, what the shared branch has since changed."""
        differing = [path for path, blob in index.blobs().items() if self._files.get(path, ("",))[0] != blob]
        docs = index.without_vector(self.model, differing)
        if not self._files:
            return docs
        docs, backlog = [doc for doc in docs if doc not in self._shared], list[int]()
        for at in range(0, len(docs), _CHECKED_AT_ONCE):
            if at and time.monotonic() > self._end:
                self._unchecked = len(docs) - at
                break
            keys = {doc: key_of(entry) for doc, entry in index.load(docs[at : at + _CHECKED_AT_ONCE]).items()}
            present = self._store.present(keys.values())
            self._shared.update(doc for doc, key in keys.items() if key in present)
            backlog += [doc for doc in keys if doc not in self._shared]
        return backlog

    def _measure(self, index: Index) -> None:
        size, name = sum(count or 0 for _, count in self._files.values()), f"chance {self._store.schema}"
        then, self._best = index.noted(name) or (0, [])
        if abs(size - then) > _DRIFT * size:
            found = (self._store.nearest(probe, 1) for probe in self._probe_vectors()) if size else ()
            self._best = [max((cosine for _, cosine in each), default=0.0) for each in found]
            index.note(name, [size, self._best])

    def load(self, index: Index) -> bool:
        self._index, self._fetched = index, {}
        return super().load(index) or bool(self._files)

    @property
    def chance(self) -> float:
        probes = self._probe_vectors()
        best = (self._matrix @ probes.T).max(axis=0, initial=0.0)
        return max(float(np.maximum(best, self._best or 0.0).mean()), LEAST_CHANCE)

    def cosines(self, text: str) -> Cosines:
        vector = self.embedder.embed([text])[0]
        local = Cosines(self._docs, self._starts, self._matrix @ vector) if len(self._docs) else None
        return _SharedCosines(self, vector, local)

    def expect(self, docs: Iterable[int]) -> None:
        if self._files and (new := [doc for doc in docs if doc not in self._fetched]):
            # By key, so that a vector of another wording of the entry is never taken for this one's.
            keys = {doc: key_of(entry) for doc, entry in self._index.load(new).items()}
            stored = self._store.vectors(keys.values())
            self._fetched |= dict.fromkeys(new)
            for doc in (doc for doc, key in keys.items() if key in stored):
                matrix = np.array(stored[keys[doc]], np.float32)
                self._fetched[doc] = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)

    def sections(self, doc: int) -> NDArray[np.float32] | None:
        self.expect([doc])
        return self._fetched.get(doc)

    def nearest(self, vector: NDArray[np.float32], count: int, allowed: Callable[[int], bool] | None) -> list[int]:
        """The graph knows no filter. Where it leaves too few, the entries that are allowed are compared one by one."""

        def docs(entries: Iterable[str]) -> list[int]:
            found = (doc for entry in dict.fromkeys(entries) for doc in self._index.docs(ID, entry))
            return list(islice(filter(allowed, found), count))

        if not self._files:
            return []
        for reach in dict.fromkeys((min(6 * count, _WIDEST), _WIDEST)):
            rows = self._store.nearest(vector, reach)
            if len(found := docs(entry for entry, _ in rows)) == count:
                return found
            if len(rows) < reach:
                break
        among = [entry for doc, entry in self._index.ids() if allowed is None or allowed(doc)]
        return docs(self._store.nearest_among(vector, among, count))


class _SharedCosines(Cosines):
    def __init__(self, vectors: SharedVectors, vector: NDArray[np.float32], local: Cosines | None) -> None:
        self._vectors, self._vector, self._local = vectors, vector, local

    def get(self, doc: int) -> float | None:
        if (matrix := self._vectors.sections(doc)) is not None:
            return float((matrix @ self._vector).max())
        return self._local.get(doc) if self._local else None

    def section(self, doc: int) -> int:
        if (matrix := self._vectors.sections(doc)) is not None:
            return int((matrix @ self._vector).argmax())
        return self._local.section(doc) if self._local else 0

    def nearest(self, count: int, allowed: Callable[[int], bool] | None) -> list[int]:
        local = self._local.nearest(count, allowed) if self._local else []
        found = list(dict.fromkeys([*self._vectors.nearest(self._vector, count, allowed), *local]))
        self._vectors.expect(found)
        cosines = {doc: cosine for doc in found if (cosine := self.get(doc)) is not None}
        return sorted(cosines, key=cosines.__getitem__, reverse=True)[:count]


def key_of(entry: Entry) -> str:
    """It does not change with an entry's fields or links, or when the entry moves."""
    return ids.digest("\0".join([entry.id, *texts_of(entry)]))


def is_ahead(store: SharedIndex, head: IndexHead, branch: Branch) -> bool:
    if branch.tip == head.tip or (head.tip and store.has_passed(branch.tip)):
        return False
    # If neither follows the other, history was rewritten, and only the clock tells which is the new one. A purge
    # keeps the times.
    return not head.tip or branch.follows(head.tip) or branch.time >= head.time


class Publisher:
    """Brings the shared index up to the shared branch. Any clone may do it, and none takes it backwards."""

    def __init__(self, store: SharedIndex, vectors: Vectors) -> None:
        self._store = store
        self._cache = vectors.cache
        self._embedder = vectors.embedder

    def publish(self, branch: Branch, layout: Layout, seconds: float | None, progress: Progress | None) -> None:
        """For about that long, or with no limit until it is done."""
        store, end = self._store, time.monotonic() + (float("inf") if seconds is None else seconds)
        done = total = 0
        while True:
            with store.writing(wait=seconds is None) as head:
                if head is None:
                    return
                if is_ahead(store, head, branch):
                    commits = branch.commits(head.tip if head.tip and branch.follows(head.tip) else "")
                    store.advance(IndexHead(tip=branch.tip, time=branch.time), commits, branch.tree(layout))
                elif head.tip != branch.tip:
                    return
                total = total or sum(count is None for _, count in store.files().values())
                pause = min(end, time.monotonic() + _TURN_SECONDS)
                for path, blob in store.waiting(_FILES):
                    done += self._file(path, branch.entries(path, blob), pause)
                    if progress:
                        progress("Embedding files for the team", done, total)
                    if time.monotonic() > pause:
                        break
                if not store.waiting(1):
                    store.prune()
                    return
            if time.monotonic() > end:
                return

    def _file(self, path: str, entries: list[Entry], end: float) -> bool:
        """Return whether all its entries now have their vectors. Some work is done however late it is."""
        keyed = {key_of(entry): entry for entry in entries}
        present = self._store.present(keyed)
        missing = [(key, entry) for key, entry in keyed.items() if key not in present]
        for number, batch in enumerate(self._batches(missing)):
            if number and time.monotonic() > end:
                return False
            texts = [text for *_, text in batch]
            if not self._cache.fill(texts, end):
                return False
            self._store.add((*row[:3], vector) for row, vector in zip(batch, self._cache.get(texts), strict=True))
        self._store.finish(path, keyed)
        return True

    def _batches(self, missing: list[tuple[str, Entry]]) -> Iterator[list[tuple[str, str, int, str]]]:
        """Of whole entries, since one row of a key stands for all of them."""
        batch: list[tuple[str, str, int, str]] = []
        for key, entry in missing:
            if any(map(self._embedder.reads, texts := texts_of(entry))):
                batch += [(entry.id, key, section, text) for section, text in enumerate(texts)]
            if len(batch) >= _TEXTS:
                yield batch
                batch = []
        if batch:
            yield batch

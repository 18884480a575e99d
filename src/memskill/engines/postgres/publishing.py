"""Bringing the shared index up to the shared branch. Any clone may do it, and none takes it backwards."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memskill import ids
from memskill.engines.postgres.branch import Branch
from memskill.engines.postgres.store import Head, Store
from memskill.entry import Entry
from memskill.search.indexing.vector_cache import VectorCache
from memskill.search.indexing.vectors import texts_of
from memskill.search.ranking.calibration import Calibration
from memskill.storage.files import Layout

if TYPE_CHECKING:
    from memskill.search.indexing.indexer import Progress

_TURN_SECONDS = 10.0  # Then the work is committed, and others get the lock.
_FILES, _TEXTS = 50, 8


def key_of(entry: Entry) -> str:
    """It does not change with an entry's fields or links, or when the entry moves."""
    return ids.digest("\0".join([entry.id, *texts_of(entry)]))


def is_ahead(store: Store, head: Head, branch: Branch) -> bool:
    if branch.tip == head.tip or (head.tip and store.has_passed(branch.tip)):
        return False
    # If neither follows the other, history was rewritten, and only the clock tells which is the new one. A purge
    # keeps the times.
    return not head.tip or branch.follows(head.tip) or branch.time >= head.time


class Publisher:
    def __init__(self, store: Store, cache: VectorCache, calibration: Calibration) -> None:
        self._store = store
        self._cache = cache
        self._calibration = calibration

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
                    store.advance(Head(tip=branch.tip, time=branch.time), commits, branch.tree(layout))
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
            if any(map(self._calibration.reads, texts := texts_of(entry))):
                batch += [(entry.id, key, section, text) for section, text in enumerate(texts)]
            if len(batch) >= _TEXTS:
                yield batch
                batch = []
        if batch:
            yield batch

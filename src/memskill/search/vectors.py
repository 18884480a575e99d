"""The vectors of one index: filling the backlog, and comparing them all with a query's."""

from __future__ import annotations

import mmap
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from memskill import ids
from memskill.adapters.local_models import Embedder
from memskill.entry import Entry, lead
from memskill.search.index import DamagedIndexError, Database, Index, connect, discard, in_memory, is_damage
from memskill.search.probes import PROBES
from memskill.storage import user_folders
from memskill.text import encoded, triggers
from memskill.text.prose import sections

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from memskill.search.indexer import Progress

# Texts in one batch, which is stored before the next starts. A search takes small ones, so that it can stop in time.
_BATCH, _SEARCH_BATCH = 128, 8
_MOST_SECTIONS = 400
_SHORT = 500
LEAST_CHANCE = 0.23  # Below this a cosine says nothing, however small the vault.

_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, data BLOB)"
_VERSION = 1
_PIECE = 8


def texts_of(entry: Entry) -> list[str]:
    """One text for each section, under the title, and one for each cue phrase."""
    title = "" if entry.title == lead(entry.text) else entry.title
    parts = sections(encoded.left_out(entry.body))[:_MOST_SECTIONS]
    texts = ["\n".join(filter(None, (title, entry.context[:300], part))) for part in parts]
    # A title can drown a short text, so that gets a vector of its own too.
    if title and 0 < len(entry.body) <= _SHORT:
        texts.append(entry.body)
    # Alone, a phrase such as "run the tests" would be close to too many prompts.
    phrases = triggers.phrases(entry.context)[: triggers.MOST_PHRASES]
    return [*texts, *(f"{phrase}\n{entry.text[:_SHORT]}" for phrase in phrases if len(phrases) > 1)]


class Cosines:
    """How close each entry's best section is to one text."""

    def __init__(self, docs: NDArray[np.int64], starts: NDArray[np.int64], by_section: NDArray[np.float32]) -> None:
        self._docs, self._starts, self._by_section = docs, starts, by_section
        self._values = np.maximum.reduceat(by_section, starts)

    def get(self, doc: int) -> float | None:
        at = int(self._docs.searchsorted(doc))
        return float(self._values[at]) if at < len(self._docs) and self._docs[at] == doc else None

    def section(self, doc: int) -> int:
        """Which of an entry's vectors is the closest."""
        at = int(self._docs.searchsorted(doc))
        end = self._starts[at + 1] if at + 1 < len(self._starts) else None
        return int(self._by_section[self._starts[at] : end].argmax())

    def spread(self) -> tuple[float, float]:
        return float(self._values.mean()), float(self._values.std())

    def nearest(self, count: int, allowed: Callable[[int], bool] | None) -> list[int]:
        reach = count
        while True:
            reach = min(reach * 4, len(self._docs))
            top = np.argpartition(-self._values, reach - 1)[:reach]
            found = list(filter(allowed, self._docs[top[np.argsort(-self._values[top], kind="stable")]].tolist()))
            if len(found) >= count or reach == len(self._docs):
                return found[:count]


class Vectors:
    """The vectors of one index by one model."""

    def __init__(self, embedder: Embedder, texts: Callable[[Index, int, Entry], list[str]] | None = None) -> None:
        """`texts` gives what to embed for an entry, if that is not its sections."""
        self.embedder = embedder
        self._texts = texts
        self.model = embedder.files.fingerprint
        self.cache = VectorCache(embedder)
        self._complete = self._loaded = ""  # the states of the index that have no backlog, and that are in memory
        self._docs = self._starts = np.zeros(0, np.int64)
        self._matrix = np.zeros((0, 0), np.float32)
        self._chance: float | None = None
        self._probes: NDArray[np.float32] | None = None

    def catch_up(self, index: Index, seconds: float | None, progress: Progress | None) -> int:
        """Embed entries that have no vector, newest first, for about that long. Return how many are left."""
        generation = index.generation
        if generation == self._complete:
            return 0
        # Other processes fill the backlog too, and a new vector does not change the generation.
        self._loaded = ""
        backlog = self._backlog(index)
        end = time.monotonic() + (float("inf") if seconds is None else seconds)
        done = 0
        for batch in self._batches(index, backlog, _BATCH if seconds is None else _SEARCH_BATCH):
            if seconds is not None and not self.cache.fill([text for each in batch.values() for text in each], end):
                break
            vectors = iter(self.cache.get([text for texts in batch.values() for text in texts]))
            rows = [(self.model, doc, b"".join(next(vectors) for _ in t)) for doc, t in batch.items()]
            sql = "REPLACE INTO vectors SELECT ?1, ?2, ?3 FROM entries WHERE doc = ?2"
            if not index.db.write_if_free(sql, rows, end):
                break
            done += len(rows)
            if progress:
                progress("Embedding", done, len(backlog))
            if time.monotonic() > end:
                break
        self._complete = generation if done == len(backlog) else ""
        return len(backlog) - done

    def _backlog(self, index: Index) -> list[int]:
        return index.without_vector(self.model)

    def _batches(self, index: Index, docs: list[int], size: int) -> Iterator[dict[int, list[str]]]:
        for at in range(0, len(docs), size):
            batch: dict[int, list[str]] = {}
            for doc, entry in index.load(docs[at : at + size]).items():
                texts = self._texts(index, doc, entry) if self._texts else texts_of(entry)
                batch[doc] = texts if any(map(self.embedder.reads, texts)) else []
                if sum(map(len, batch.values())) >= size:
                    yield batch
                    batch = {}
            if batch:
                yield batch

    def load(self, index: Index) -> bool:
        """Bring the stored vectors into memory, and say whether there are any."""
        if self._loaded != index.generation or self._complete != self._loaded:
            with index.snapshot():
                self._read(index)
                self._loaded, self._chance = index.generation, None
        return bool(len(self._docs))

    def _read(self, index: Index) -> None:
        """Into a matrix that is made once the old one has gone, a piece at a time, so that none is held twice."""
        width, model = self.width, (self.model,)
        stored = "FROM vectors WHERE model = ? AND length(data) ORDER BY doc"
        rows = np.array(index.db.execute(f"SELECT doc, length(data) {stored}", model).fetchall(), np.int64)
        docs, lengths = rows.reshape(-1, 2).T
        odd = index.db.execute("SELECT 1 FROM vectors WHERE typeof(data) != 'blob' LIMIT 1").fetchone()
        if odd or (lengths % width).any():
            raise DamagedIndexError("a stored vector cannot be read")
        sizes = lengths // width
        self._loaded, self._matrix = "", np.zeros((0, 0), np.float32)
        matrix, at = _mapped(int(sizes.sum()), width), 0
        cursor = index.db.execute(f"SELECT data {stored}", model)
        while some := cursor.fetchmany(_BATCH):
            piece = _units(b"".join(data for (data,) in some), width)
            matrix[at : at + len(piece)] = piece
            at += len(piece)
        self._docs, self._starts, self._matrix = docs.copy(), np.cumsum(sizes) - sizes, matrix

    def expect(self, docs: Iterable[int]) -> None:
        """Their cosines are about to be asked for. Vectors that are not in memory can be fetched together."""

    @property
    def width(self) -> int:
        return int(self._probe_vectors().shape[1])

    def _probe_vectors(self) -> NDArray[np.float32]:
        if self._probes is None:
            vectors = self.cache.get(PROBES)
            self._probes = _units(b"".join(vectors), len(vectors[0]))
        return self._probes

    @property
    def chance(self) -> float:
        """How close an unrelated request comes to something in this vault: the mean of the probes' best cosines."""
        if self._chance is None:
            self._chance = float((self._matrix @ self._probe_vectors().T).max(axis=0).mean())
        return max(self._chance, LEAST_CHANCE)

    def cosines(self, text: str) -> Cosines:
        return Cosines(self._docs, self._starts, self._matrix @ self.embedder.embed([text])[0])


def _mapped(rows: int, width: int) -> NDArray[np.float32]:
    """A matrix whose memory goes back to the system. malloc would keep a freed one for each of a server's threads."""
    pages = mmap.mmap(-1, max(rows * width * 4, 1), access=mmap.ACCESS_COPY)
    return np.ndarray((rows, width), np.float32, pages)


def _units(data: bytes, width: int) -> NDArray[np.float32]:
    matrix = np.frombuffer(data, np.int8).reshape(-1, width).astype(np.float32)
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-9)[:, None]
    return matrix


class VectorCache:
    """Vectors by model and content, shared by all vaults, so that no text is embedded twice.

    A vector is stored as one signed byte a dimension, which moves a cosine by about a thousandth.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._path = os.path.join(user_folders.cache(), "vectors", f"{embedder.files.fingerprint}.sqlite")

    def get(self, texts: Sequence[str]) -> list[bytes]:
        try:
            return self._get(texts, connect(self._path, _SCHEMA, _VERSION))
        except sqlite3.Error as error:
            if is_damage(error):
                discard(self._path)
            return self._get(texts, in_memory(_SCHEMA, _VERSION))

    def fill(self, texts: Sequence[str], end: float) -> bool:
        """Whether `get` will now be quick. A very long note is embedded a piece at a time, over several searches."""
        for at in range(0, len(texts) - 2 * _PIECE, _PIECE):
            if time.monotonic() > end:
                return False
            self.get(texts[at : at + _PIECE])
        return True

    def _get(self, texts: Sequence[str], db: Database) -> list[bytes]:
        try:
            keys = {text: ids.digest(text) for text in texts}
            rows = (db.execute("SELECT data FROM vectors WHERE text = ?", (key,)).fetchone() for key in keys.values())
            found = {text: row[0] for text, row in zip(keys, rows, strict=True) if row}
            if new := [text for text in keys if text not in found]:
                vectors = self._embedder.embed(new)
                scaled = np.rint(vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)))
                found |= {text: row.tobytes() for text, row in zip(new, scaled.astype(np.int8), strict=True)}
                db.write_if_free("REPLACE INTO vectors VALUES (?, ?)", [(keys[t], found[t]) for t in new])
            return [found[text] for text in texts]
        finally:
            db.close()

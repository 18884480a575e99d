"""Vectors by model and content, shared by all vaults, so that no text is embedded twice."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Sequence

import numpy as np

from memskill import ids
from memskill.adapters.models.embedder import Embedder
from memskill.search.indexing import database
from memskill.storage import files

_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, data BLOB)"
_VERSION = 1
_PIECE = 8


class VectorCache:
    """A vector is stored as one signed byte a dimension, which moves a cosine by about a thousandth."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._path = os.path.join(files.cache_folder(), "vectors", f"{embedder.fingerprint}.sqlite")

    def get(self, texts: Sequence[str]) -> list[bytes]:
        try:
            return self._get(texts, database.connect(self._path, _SCHEMA, _VERSION))
        except sqlite3.Error as error:
            if database.is_damage(error):
                database.discard(self._path)
            return self._get(texts, database.in_memory(_SCHEMA, _VERSION))

    def fill(self, texts: Sequence[str], end: float) -> bool:
        """Whether `get` will now be quick. A very long note is embedded a piece at a time, over several searches."""
        for at in range(0, len(texts) - 2 * _PIECE, _PIECE):
            if time.monotonic() > end:
                return False
            self.get(texts[at : at + _PIECE])
        return True

    def _get(self, texts: Sequence[str], db: sqlite3.Connection) -> list[bytes]:
        try:
            keys = {text: ids.digest(text) for text in texts}
            rows = (db.execute("SELECT data FROM vectors WHERE text = ?", (key,)).fetchone() for key in keys.values())
            found = {text: row[0] for text, row in zip(keys, rows, strict=True) if row}
            if new := [text for text in keys if text not in found]:
                vectors = self._embedder.embed(new)
                scaled = np.rint(vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)))
                found |= {text: row.tobytes() for text, row in zip(new, scaled.astype(np.int8), strict=True)}
                database.write_if_free(db, "REPLACE INTO vectors VALUES (?, ?)", [(keys[t], found[t]) for t in new])
            return [found[text] for text in texts]
        finally:
            db.close()

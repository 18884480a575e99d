"""English stems, from the Porter stemmer that SQLite ships: C speed, and nothing more to import."""

from __future__ import annotations

import sqlite3
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_KEPT = 200_000


class _Stemmer:
    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._lock = allocate_lock()
        self._db: sqlite3.Connection | None = None

    def __call__(self, words: Iterable[str]) -> dict[str, str]:
        """Map each lower-case word to its stem. A word that is not plain English letters is its own stem."""
        wanted = set(words)
        with self._lock:
            if len(self._known) > _MOST_KEPT:
                self._known.clear()
            new = [w for w in wanted.difference(self._known) if len(w) > 3 and w.isascii() and w.isalpha()]
            if new:
                self._known.update(zip(new, self._ask(new), strict=True))
            return {word: self._known.get(word, word) for word in wanted}

    def _ask(self, words: list[str]) -> list[str]:
        if self._db is None:
            self._db = sqlite3.connect(":memory:", check_same_thread=False)
            self._db.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter ascii')")
            self._db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        try:
            self._db.execute("INSERT INTO words VALUES (?)", (" ".join(words),))
            return [term for (term,) in self._db.execute("SELECT term FROM stems ORDER BY offset")]
        finally:
            self._db.rollback()


stems = _Stemmer()

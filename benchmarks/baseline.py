"""Plain BM25, as SQLite's FTS5 computes it: the figure to print beside each of ours."""

import re
import sqlite3
from collections.abc import Sequence
from math import log

from memskill.text.terms import STOP


class BM25:
    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='porter unicode61')")
        self._db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))

    def search(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Positions and scores. A score is scaled by the query's total IDF, so that one floor suits all queries."""
        words = [f'"{word}"' for word in dict.fromkeys(re.findall(r"[^\W_]+", query.lower())) if word not in STOP]
        if not words:
            return []
        counts = (self._db.execute("SELECT count(*) FROM texts(?)", (word,)).fetchone()[0] for word in words)
        total = sum(log(1 + (self._size - count + 0.5) / (count + 0.5)) for count in counts)
        sql = "SELECT rowid, -rank FROM texts(?) ORDER BY rank LIMIT ?"
        return [(at, score / total) for at, score in self._db.execute(sql, (" OR ".join(words), limit))]

    def floor(self, unrelated: Sequence[str], noise: float = 0.05) -> float:
        """The score that only this share of unrelated prompts exceeds."""
        best = sorted(
            (max((score for _, score in self.search(prompt, 1)), default=0.0) for prompt in unrelated), reverse=True
        )
        return best[int(noise * len(best))]

    def recall(self, query: str, floor: float) -> list[int]:
        return [at for at, score in self.search(query, 3) if score > floor]

"""For each term, the entries that hold it: one blob a term, so a search reads a few rows however large the vault."""

from __future__ import annotations

import json
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict

from memskill.text.terms import STOP, entry_terms, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from memskill.entry import Entry

TITLE_WEIGHT = 2  # A title names the subject; more than this lets one title word carry a match.
TAG_WEIGHT = 2  # The least that a tag counts for. One that repeats the text adds nothing to that.
_MOST_COUNT = 0xFF
_MOST_LENGTH = 0xFFFFFF


def stop_terms(text: str) -> list[str]:
    """Stop words, marked. Titles keep theirs, so that a search for `WHERE` or `this` alone has something to find."""
    return [f"~{word}" for word in words(text.casefold()) if word in STOP]


def counts(entry: Entry) -> tuple[dict[str, int], int]:
    """How often each term stands in an entry, and the entry's length."""
    title = "" if entry.turn_id else entry.title
    found: Counter[str] = Counter()
    for term in entry_terms(title):
        found[term] = found.get(term, 0) + TITLE_WEIGHT
    parts = (entry.summary, entry.text, entry.details, entry.context, entry.skill, *entry.files)
    found.update(entry_terms("\n".join(parts)))
    for term in entry_terms("\n".join(entry.tags)):
        found[term] = max(found.get(term, 0), TAG_WEIGHT)
    return dict(found) | dict.fromkeys(stop_terms(title), 1), sum(found.values())


class Postings:
    """The entries that hold one term, in the order of their numbers."""

    def __init__(self, blob: bytes = b"") -> None:
        pairs = array("I", blob)
        self.docs = pairs[0::2]
        self.packed = pairs[1::2]  # the entry's length in the high bytes, the term's count in the low one

    def __len__(self) -> int:
        return len(self.docs)

    def of(self, doc: int) -> int:
        """The packed length and count for one entry, or 0 if it lacks the term."""
        at = bisect_left(self.docs, doc)
        return self.packed[at] if at < len(self.docs) and self.docs[at] == doc else 0


def read(db: sqlite3.Connection, term: str) -> Postings:
    row = db.execute("SELECT data FROM postings WHERE term = ?", (term,)).fetchone()
    return Postings(row[0] if row else b"")


def commonest(db: sqlite3.Connection, start: str, most: int) -> list[str]:
    """The terms that start so, those of the most entries first."""
    sql = "SELECT term FROM postings WHERE term >= ? AND term < ? ORDER BY length(data) DESC, term LIMIT ?"
    return [term for (term,) in db.execute(sql, (start, start + "\U0010ffff", most))]


class Writer:
    """Gathers additions and removals, then rewrites each term's blob once. New entries have the highest numbers."""

    def __init__(self) -> None:
        self._added: defaultdict[str, list[int]] = defaultdict(list)
        self._removed: dict[str, list[int]] = {}

    def add(self, doc: int, terms: dict[str, int], length: int) -> None:
        length = min(length, _MOST_LENGTH) << 8
        for term, count in terms.items():
            self._added[term] += doc, length | (count if count < _MOST_COUNT else _MOST_COUNT)

    def remove(self, doc: int, terms: dict[str, int]) -> None:
        for term in terms:
            self._removed.setdefault(term, []).append(doc)

    def flush(self, db: sqlite3.Connection) -> None:
        terms = sorted(self._added.keys() | self._removed.keys())
        sql = "SELECT term, data FROM postings WHERE term IN (SELECT value FROM json_each(?))"
        stored, rows = dict(db.execute(sql, (json.dumps(terms),))), []
        for term in terms:
            pairs = array("I", stored.pop(term, b""))
            pairs.extend(self._added.get(term, ()))
            docs = pairs[0::2] if term in self._removed else array("I")
            for doc in sorted(self._removed.get(term, ()), reverse=True):
                at = bisect_left(docs, doc)
                if at < len(docs) and docs[at] == doc:
                    del pairs[2 * at : 2 * at + 2]
            if pairs:
                rows.append((term, pairs.tobytes()))
            else:
                db.execute("DELETE FROM postings WHERE term = ?", (term,))
        db.executemany("INSERT OR REPLACE INTO postings VALUES (?, ?)", rows)

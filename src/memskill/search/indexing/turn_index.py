"""An index of conversations as turn ranking sees it: by conversation and position."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date

from memskill.search.indexing.index import Index
from memskill.search.ranking.turns import Position, Row, Totals
from memskill.text.dates import Span


class Seating:
    """Where every turn of one state of the index is. It is kept between searches."""

    def __init__(self, index: Index) -> None:
        self.generation = index.generation
        rows = index.db.execute("SELECT doc, path, position, day, speaker, since FROM entries").fetchall()
        began: dict[str, str] = {}
        for _, path, _, _, _, since in rows:
            began[path] = min(began.get(path, since), since)
        # Numbers rise with time, since a tie goes to the later turn.
        numbers = {path: n for n, path in enumerate(sorted(began, key=lambda path: (began[path], path)))}
        self.position: dict[int, Position] = {doc: (numbers[path], at) for doc, path, at, *_ in rows}
        self.doc = {position: doc for doc, position in self.position.items()}
        by_text: dict[str, list[int]] = {}
        for doc, _, _, day, _, _ in rows:
            by_text.setdefault(day, []).append(doc)
        self.days = {day: docs for text, docs in by_text.items() if (day := _day(text))}
        self.totals = Totals(
            turns=len(rows),
            conversations=len(numbers),
            mean_length=index.totals()[1],
            speakers=sorted({row[4] for row in rows}),
            years=sorted({day.year for day in self.days}),
        )


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


class IndexedTurns:
    """The turns that pass one search's filters."""

    def __init__(self, index: Index, seating: Seating, allowed: Callable[[int], bool] | None) -> None:
        self._index = index
        self._seating = seating
        self._allowed = allowed

    def totals(self) -> Totals:
        return self._seating.totals

    def terms_starting(self, prefix: str) -> Iterable[str]:
        sql = "SELECT term FROM postings WHERE term >= ? AND term < ?"
        return [term for (term,) in self._index.db.execute(sql, (prefix, prefix + "\U0010ffff"))]

    def postings(self, term: str) -> Iterable[tuple[int, int, int, int]]:
        found, position, allowed = self._index.postings(term), self._seating.position, self._allowed
        pairs = zip(found.docs, found.packed, strict=True)
        return [(*position[doc], packed & 0xFF, packed >> 8) for doc, packed in pairs if not allowed or allowed(doc)]

    def said_in(self, span: Span) -> Iterable[Position]:
        docs = (doc for day, listed in self._seating.days.items() if span.start <= day < span.end for doc in listed)
        return [self._seating.position[doc] for doc in filter(self._allowed, docs)]

    def rows(self, positions: Collection[Position]) -> Mapping[Position, Row]:
        docs = filter(self._allowed, (self._seating.doc[each] for each in positions if each in self._seating.doc))
        entries = self._index.load(docs).items()
        return {self._seating.position[doc]: Row(entry.speaker, entry.text, _day(entry.date)) for doc, entry in entries}

"""Searching conversations: turn ranking gives the order, and the rule for notes says whether any turn is relevant."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from math import exp
from typing import TYPE_CHECKING

from memskill.entry import Entry
from memskill.results import Why
from memskill.search.engine import Match, Query
from memskill.search.indexing.index import Index
from memskill.search.indexing.turn_index import IndexedTurns, Seating
from memskill.search.ranking import conversation, notes
from memskill.search.ranking.evidence import Prompt
from memskill.search.ranking.turns import Position
from memskill.text import dates, wording
from memskill.text.terms import query_terms

if TYPE_CHECKING:
    from memskill.search.indexing.vectors import Cosines, Vectors

# A turn this many points behind the best is weaker by a factor of e. It puts turns on the scale of other entries.
_POINTS_TO_FADE = 12.0
_LEAST_STRENGTH = 0.2
_QUERY_END = 2000


class _Similarity:
    def __init__(self, cosines: Cosines, seating: Seating, allowed: Callable[[int], bool] | None) -> None:
        self._cosines, self._seating, self._allowed = cosines, seating, allowed
        self._mean, self._deviation = cosines.spread()

    def closest(self, limit: int) -> Iterable[Position]:
        return [self._seating.position[doc] for doc in self._cosines.nearest(limit, self._allowed)]

    def standard_score(self, position: Position) -> float | None:
        cosine = self._cosines.get(self._seating.doc.get(position, -1))
        return None if cosine is None else (cosine - self._mean) / (self._deviation or 1.0)


class TurnSearch:
    def __init__(self) -> None:
        self._seating: Seating | None = None

    def texts(self, index: Index, entries: Mapping[int, Entry]) -> list[list[str]]:
        """What to embed for each turn: its context, the question that it answers, and its text."""
        sql = "SELECT b.doc FROM entries a JOIN entries b USING (path) WHERE a.doc = ? AND b.position = a.position - 1"
        texts = []
        for doc, entry in entries.items():
            before = next(iter(index.load(row[0] for row in index.db.execute(sql, (doc,))).values()), None)
            said = conversation.text_to_embed(entry.text, before.text if before else "")
            texts.append([f"{entry.context[:300]}\n{said}".strip()])
        return texts

    def rank(self, index: Index, query: Query, vectors: Vectors | None, rerank: notes.Rerank | None) -> list[Match]:
        if self._seating is None or self._seating.generation != index.generation:
            self._seating = Seating(index)
        seating = self._seating
        text = (
            query.text if len(query.text) < 2 * _QUERY_END else f"{query.text[:_QUERY_END]}\n{query.text[-_QUERY_END:]}"
        )
        question = wording.Question(text, seating.totals.speakers)
        subject = dates.without_dates(question.subject)
        prompt = Prompt(subject, index)
        judged = notes.rank(index, query._replace(limit=1), prompt, vectors if prompt.has_subject else None, None)
        similarity = None
        if vectors and vectors.calibration.reads(text):
            similarity = _Similarity(vectors.cosines(question.addressed), seating, query.allowed)
        turns = IndexedTurns(index, seating, query.allowed)
        ranked = conversation.rank(text, turns, date.today(), query.limit, similarity=similarity, reranker=rerank)
        # "What did we do yesterday?" names no subject, and its date is evidence enough.
        by_date = bool(ranked) and ranked[0].parts.get("date", 0.0) >= conversation.WEIGHTS["date"].keywords
        if not ranked or not (judged or by_date or ranked[0].parts.keys() & {"window", "speaker"}):
            return []
        relevant = by_date or any(match.relevant for match in judged)
        best = max(float(by_date), _LEAST_STRENGTH, *(match.score / (1 - match.score) for match in judged))
        verdict = "is recalled when turns are asked for" if relevant else "is not recalled, as no turn passes the floor"
        postings = {term: index.postings(term) for term in list(query_terms(subject))[: notes.CANDIDATES]}
        matches = []
        for turn in ranked:
            doc, strength = seating.doc[turn.position], best * exp((turn.score - ranked[0].score) / _POINTS_TO_FADE)
            terms = tuple(term for term, found in postings.items() if found.of(doc))
            why = Why(verdict=verdict, terms=terms, parts=tuple(turn.parts.items()))
            matches.append(Match(doc=doc, score=strength / (1 + strength), relevant=relevant, why=why))
        return matches

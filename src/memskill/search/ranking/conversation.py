"""Rank conversation turns by a sum of named parts.

A turn is short and leans on those around it, so most parts look beyond the turn itself. Candidates come from
postings, vectors and dates; only the most promising are read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from heapq import nlargest
from math import log1p
from typing import NamedTuple

from memskill.search.ranking.matches import Matches
from memskill.search.ranking.turns import Position, Row, Similarity, TurnIndex
from memskill.text import dates, wording
from memskill.text.dates import Span
from memskill.text.terms import STOP


class Weight(NamedTuple):
    """What a part counts for without vectors, and with them."""

    keywords: float
    hybrid: float


WEIGHTS = {
    # The turn states the query's terms, or answers a question that has them.
    "match": Weight(2.6, 1.7),
    # The terms are often spread over an exchange, with no turn holding them all.
    "window": Weight(5.5, 4.0),
    # A speaker who names a subject gives the details in their next turn.
    "follow-up": Weight(0.9, 0.6),
    # The conversation as a whole is about the subject.
    "conversation": Weight(1.3, 0.6),
    # One turn that matches well marks the right conversation.
    "best turn": Weight(1.8, 1.2),
    # Said on the date asked about, or soon after, when events are told.
    "date": Weight(5.0, 5.0),
    # The turn's "yesterday" or "last month" is the date asked about.
    "date mentioned": Weight(1.0, 1.0),
    # People report their own doings.
    "speaker": Weight(1.0, 1.0),
    # "When" wants a time, "how many" a number, "who" or "where" a name.
    "answer kind": Weight(2.2, 2.2),
    # A turn that brings new words informs; one that echoes the last two only reacts.
    "new words": Weight(0.6, 0.8),
    # Facts come with "I" and "we", comments on them with "you".
    "first person": Weight(0.8, 0.8),
    # The turn means what the query means, in whatever words.
    "meaning": Weight(0.0, 0.35),
    # So does the exchange: the closest turn within two positions.
    "nearby meaning": Weight(0.0, 0.6),
}
# A cross-encoder reads closely but knows nothing of dates or neighbours, so its logit only adds to the score.
CROSS_ENCODER_WEIGHT = 0.15
# An exchange that it rates highly often has the answer a turn or two away.
NEARBY_CROSS_ENCODER_WEIGHT = 0.15
RERANKED = 30

_SEEDS = 60  # From each of terms, vectors and dates.
_NEARBY = range(-2, 3)
_READ = 120
_MOST_NEW_WORDS = 30  # Beyond this a turn is long, not informative.
# In days. Events are told for a while afterwards, and announced less far ahead.
_HALF_LIFE_AFTER, _HALF_LIFE_BEFORE, _REACH_AFTER, _REACH_BEFORE = 5, 3, 21, 3
_LONGEST_CONTEXT = 300  # In characters, so that the turn itself stays within a model's input.
# A turn that awaits its vector is taken to be as close as its terms suggest, in standard scores.
_GUESS_LEAST, _GUESS_RANGE = 0.5, 2.5

Reranker = Callable[[str, Sequence[str]], Sequence[float]]


class Ranked(NamedTuple):
    """A turn and its score, which is the sum of `parts`."""

    position: Position
    score: float
    parts: dict[str, float]


def text_to_embed(text: str, previous: str = "") -> str:
    """What a turn's vector is made from: the question that it answers, if any, and its text."""
    return f"{wording.questions(previous)[-_LONGEST_CONTEXT:]}\n{text}".strip()


def rank(
    query: str,
    index: TurnIndex,
    today: date,
    limit: int = 10,
    *,
    similarity: Similarity | None = None,
    reranker: Reranker | None = None,
) -> list[Ranked]:
    """The best turns for a query, best first. Scores only order: they do not say whether a turn is relevant."""
    search = _Search(query, index, today, similarity)
    outlines = {position: search.outline(position) for position in search.candidates(max(_SEEDS, limit))}
    chosen = nlargest(
        max(_READ, 2 * limit), outlines, key=lambda position: (search.promise(position, outlines[position]), position)
    )
    rows = index.rows({(conversation, position - back) for conversation, position in chosen for back in range(3)})
    details = search.details([position for position in chosen if position in rows], rows)
    ranked = _ordered({position: search.weigh(outlines[position] | values) for position, values in details.items()})
    if reranker and ranked:
        ranked[:RERANKED] = _rerank(query, ranked[:RERANKED], rows, reranker)
    return ranked[:limit]


def _ordered(parts: Mapping[Position, dict[str, float]]) -> list[Ranked]:
    """By score. Of two equal turns the later wins, since facts change."""
    ranked = [Ranked(position, sum(values.values()), values) for position, values in parts.items()]
    return sorted(ranked, key=lambda turn: (turn.score, turn.position), reverse=True)


def _rerank(query: str, top: list[Ranked], rows: Mapping[Position, Row], reranker: Reranker) -> list[Ranked]:
    logits = reranker(query, [_passage(turn.position, rows) for turn in top])
    # Measured from the lowest, so that no reranked turn falls below one that was not.
    gains = {turn.position: logit - min(logits) for turn, logit in zip(top, logits, strict=True)}
    parts = {}
    for turn in top:
        nearby = max(gains.get(_moved(turn.position, offset), 0.0) for offset in _NEARBY)
        parts[turn.position] = turn.parts | {
            "cross-encoder": CROSS_ENCODER_WEIGHT * gains[turn.position],
            "nearby cross-encoder": NEARBY_CROSS_ENCODER_WEIGHT * nearby,
        }
    return _ordered(parts)


def _passage(position: Position, rows: Mapping[Position, Row]) -> str:
    row, previous = rows[position], rows.get(_moved(position, -1))
    return text_to_embed(f"{row.speaker}: {row.text}", previous.text if previous else "")


def _moved(position: Position, offset: int) -> Position:
    return position[0], position[1] + offset


class _Search:
    """One query's evidence, and the value of each part for a turn."""

    def __init__(self, query: str, index: TurnIndex, today: date, similarity: Similarity | None) -> None:
        totals = index.totals()
        self._similarity = similarity
        self._weights = {name: pair.keywords if similarity is None else pair.hybrid for name, pair in WEIGHTS.items()}
        self._question = wording.Question(query, totals.speakers)
        self._spans = dates.asked(self._question.subject, today, totals.years)
        self._matches = Matches(dates.without_dates(self._question.subject), index, totals)
        self._on_date = {position for span in self._spans for position in index.said_in(span)}
        self._near_date = {position for span in self._spans for position in index.said_in(_widened(span))}

    def candidates(self, seeds: int) -> set[Position]:
        """The best turns by terms, by meaning and within the dates asked about, with their neighbours."""
        scores = self._matches.turns
        found = nlargest(seeds, scores, key=lambda position: (scores[position], position))
        if self._similarity is not None:
            found += self._similarity.closest(seeds)
        for dated in (self._on_date, self._near_date - self._on_date):
            found += nlargest(
                seeds, dated, key=lambda position: (scores.get(position, 0.0), self._meaning(position), position)
            )
        return {_moved(position, offset) for position in found for offset in _NEARBY if position[1] + offset >= 0}

    def outline(self, position: Position) -> dict[str, float]:
        """The parts that need no text."""
        matches = self._matches
        values = {
            "window": matches.window(position),
            "follow-up": matches.turns.get(_moved(position, -2), 0.0),
            "conversation": matches.conversations.get(position[0], 0.0),
            "best turn": matches.best_turns.get(position[0], 0.0),
        }
        if self._similarity is not None:
            values["meaning"] = self._meaning(position)
            values["nearby meaning"] = max(self._meaning(_moved(position, offset)) for offset in _NEARBY)
        return values

    def promise(self, position: Position, outline: dict[str, float]) -> float:
        """A guess at a turn's score, to choose which turns to read."""
        timely = 1.0 if position in self._on_date else 0.7 * (position in self._near_date)
        guesses = {"match": self._matches.turns.get(position, 0.0), "date": timely}
        return sum(self.weigh(outline | guesses).values())

    def details(self, positions: list[Position], rows: Mapping[Position, Row]) -> dict[Position, dict[str, float]]:
        """The parts that need the text of a turn and of the two before it."""
        words = {position: wording.plain_words(row.text) for position, row in rows.items()}
        asks = {position: wording.questions(row.text) for position, row in rows.items()}
        match = {at: self._matches.as_answer(at, asks[at], asks.get(_moved(at, -1), "")) for at in positions}
        best = max(match.values(), default=0.0) or 1.0
        details = {}
        for position in positions:
            row = rows[position]
            new = set(words[position]).difference(STOP, *(words.get(_moved(position, -back), ()) for back in (1, 2)))
            mentioned = self._mentions_date(row)
            details[position] = {
                "match": match[position] / best,
                "date": 1.0 if mentioned else max((_closeness(row.day, span) for span in self._spans), default=0.0),
                "date mentioned": float(mentioned),
                "speaker": float(row.speaker == self._question.speaker),
                "answer kind": float(self._question.fits(row.text)),
                "new words": log1p(min(len(new), _MOST_NEW_WORDS)),
                "first person": wording.self_reference(words[position]),
            }
        return details

    def weigh(self, values: Mapping[str, float]) -> dict[str, float]:
        return {name: self._weights[name] * value for name, value in values.items() if value}

    def _meaning(self, position: Position) -> float:
        if self._similarity is None:
            return 0.0
        score = self._similarity.standard_score(position)
        return _GUESS_LEAST + _GUESS_RANGE * self._matches.turns.get(position, 0.0) if score is None else score

    def _mentions_date(self, row: Row) -> bool:
        if not self._spans or row.day is None:
            return False
        # "Last year" does not point to one of that year's days.
        return any(
            told.overlaps(span) and (told.end - told.start).days <= max(14, (span.end - span.start).days)
            for told in dates.relative(row.text, row.day)
            for span in self._spans
        )


def _widened(span: Span) -> Span:
    start, end = span.start.toordinal() - _REACH_BEFORE, span.end.toordinal() + _REACH_AFTER
    return Span(date.fromordinal(start), date.fromordinal(end))


def _closeness(day: date | None, span: Span) -> float:
    if day is None:
        return 0.0
    if day < span.start:
        return float(0.5 ** (1 + (span.start - day).days / _HALF_LIFE_BEFORE))
    return float(0.5 ** (max((day - span.end).days + 1, 0) / _HALF_LIFE_AFTER))

"""What ranking needs from an index of conversation turns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import NamedTuple, Protocol

from memskill.text.dates import Span

# A conversation's number, and a turn's position in it. Consecutive turns have consecutive positions.
Position = tuple[int, int]


class Row(NamedTuple):
    """One turn."""

    speaker: str
    text: str
    day: date | None


class Totals(NamedTuple):
    """The index as a whole. `years` are those in which turns were said; `mean_length` is in terms."""

    turns: int
    conversations: int
    mean_length: float
    speakers: Collection[str]
    years: Collection[int]


class TurnIndex(Protocol):
    """The turns that pass a search's filters. A turn's terms are the `entry_terms` of its text alone."""

    def totals(self) -> Totals: ...

    def terms_starting(self, prefix: str) -> Iterable[str]:
        """The indexed terms that start with a prefix of four letters or more."""

    def postings(self, term: str) -> Iterable[tuple[int, int, int, int]]:
        """For each turn that has the term: conversation, position, the term's count, and the turn's length."""

    def said_in(self, span: Span) -> Iterable[Position]:
        """The turns said on those days."""

    def rows(self, positions: Collection[Position]) -> Mapping[Position, Row]:
        """The turns at those positions, leaving out positions that hold none."""


class Similarity(Protocol):
    """How close each turn's vector is to the query's, among the turns that pass the filters."""

    def closest(self, limit: int) -> Iterable[Position]: ...

    def standard_score(self, position: Position) -> float | None:
        """(cosine - mean) / standard deviation, over all turns, so that any model fits the same weights.

        It is 0 if the cosines do not vary, and None if there is no such turn or it has no vector yet.
        """

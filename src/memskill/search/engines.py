"""The default engine, and choosing the engine for a shelf."""

from __future__ import annotations

from memskill.search.ranking import floor, notes
from memskill.search.ranking.evidence import Prompt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.results import Notice
    from memskill.search.engine import Engine, Match, Query
    from memskill.search.indexing.index import Index
    from memskill.search.indexing.indexer import Progress
    from memskill.storage.places import Place
    from memskill.storage.settings import Settings


class DefaultEngine:
    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        floor.measure(index)
        return []

    def candidates(self, index: Index, query: Query) -> list[Match]:
        return notes.rank(index, query, Prompt(query.text, index), None, None)


def make(place: Place, settings: Settings) -> Engine:
    return DefaultEngine()

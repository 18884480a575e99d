"""The default engine: keywords, joined by a local model wherever one is at hand."""

from __future__ import annotations

import sys
import time

from memskill.errors import ModelError
from memskill.results import KEYWORDS_ONLY, Notice
from memskill.search.ranking import floor, notes
from memskill.search.ranking.evidence import Prompt
from memskill.storage.settings import NO_MODEL
from memskill.text.terms import has_subject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.adapters.models.embedder import Embedder
    from memskill.adapters.models.files import ModelFiles
    from memskill.search.engine import Match, Query
    from memskill.search.indexing.index import Index
    from memskill.search.indexing.indexer import Progress
    from memskill.search.indexing.vectors import Vectors
    from memskill.search.ranking.calibration import Calibration
    from memskill.search.ranking.turn_search import TurnSearch

BACKLOG_SECONDS = 0.15  # What one search gives to entries that have no vector yet.
_LOADING_SECONDS = 1.5  # With less time than this left, a model that is not warm is done without.


def _without_model(why: str) -> list[Notice]:
    return [Notice(code="no-model", message=f"Searched by keywords alone. {why}")]


class DefaultEngine:
    def __init__(self, model: str, reranker: str, *, turns: bool, embeds: bool = True) -> None:
        """`model` and `reranker` are the settings. With `turns`, the index holds conversations.

        Without `embeds`, a search uses the vectors that are there, and makes none.
        """
        self._embeds = embeds
        self._model = model
        self._reranker = reranker
        self._turns: TurnSearch | None = None
        self._vectors: Vectors | None = None
        self._usable = False
        self._rerank: notes.Rerank | None = None
        self._no_rerank: list[Notice] = []
        if turns:
            from memskill.search.ranking import turn_search

            self._turns = turn_search.TurnSearch()

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        self._usable = False
        if not index.totals()[0]:
            return []
        floor.measure(index)
        if query and not (self._turns or has_subject(query.text)):
            return []
        try:
            notices = self._sync_vectors(index, query, progress)
        except ModelError as error:
            notices = _without_model(str(error))
        return notices + (self._find_reranker() if query and query.deep else [])

    def written(self, index: Index) -> list[Notice]:
        return []

    def _sync_vectors(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        if self._model == NO_MODEL:
            message = "Searched by keywords alone, as no model is set. `memskill init` sets one up."
            return [Notice(code=KEYWORDS_ONLY, message=message)] if query else []
        from memskill.adapters.models import loading, names

        name = names.embedder(self._model)
        files = loading.ready(name)
        if files is None:
            return _without_model(f"The model {name} is not downloaded. Get it with `memskill reindex`.")
        if query and not loading.is_warm(files) and query.deadline - time.monotonic() < _LOADING_SECONDS:
            return _without_model("There was no time to load the model.")
        embedder = loading.embedder(files)
        if self._vectors is None or self._vectors.embedder is not embedder:
            from memskill.search.ranking import calibration

            self._vectors = self._new_vectors(embedder, calibration.for_model(name))
        notices = self._catch_up(index, files, query, progress) if self._embeds or not query else []
        self._usable = True
        return notices

    def _new_vectors(self, embedder: Embedder, calibration: Calibration) -> Vectors:
        from memskill.search.indexing import vectors

        return vectors.Vectors(embedder, calibration, self._turns.texts if self._turns else vectors.entry_texts)

    def _catch_up(
        self, index: Index, files: ModelFiles, query: Query | None, progress: Progress | None
    ) -> list[Notice]:
        assert self._vectors
        left = self._vectors.catch_up(index, BACKLOG_SECONDS if query else None, progress)
        message = f"{left:,} entries have no vector yet and were searched by keywords. `memskill reindex` embeds them."
        return [Notice(code="backlog", message=message)] if left else []

    def _find_reranker(self) -> list[Notice]:
        """The first deep search downloads the cross-encoder, unless the vault does without models."""
        if self._rerank is None:
            from memskill.adapters.models import loading, names

            name = names.reranker(self._reranker)
            try:
                files = loading.ready(name)
                # A download that failed is not tried again, but another process may have made it since.
                if files is None and self._no_rerank:
                    return self._no_rerank
                self._no_rerank = []
                if files is None and not self._usable:
                    raise ModelError(f"{name} is not downloaded. Set a model up with `memskill init` first.")
                self._rerank = loading.reranker(files or loading.fetch(name, progress=sys.stderr.isatty())).score
                self._rerank("check", ["that it is a cross-encoder"])
            except ModelError as error:
                self._rerank = None
                self._no_rerank = [Notice(code="no-reranker", message=f"The search was not deep. {error}")]
        return self._no_rerank

    def candidates(self, index: Index, query: Query) -> list[Match]:
        if not index.totals()[0]:
            return []
        vectors = self._vectors if self._usable and self._vectors and self._vectors.load(index) else None
        rerank = self._rerank if query.deep else None
        if self._turns:
            return self._turns.rank(index, query, vectors, rerank)
        prompt = Prompt(query.text, index)
        return notes.rank(index, query, prompt, vectors if prompt.has_subject else None, rerank)

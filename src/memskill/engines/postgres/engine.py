"""The engine. It ranks as the default one does, and takes its vectors from the database."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from memskill import ids
from memskill.errors import EngineError, ModelError
from memskill.results import Notice
from memskill.search.default_engine import BACKLOG_SECONDS, DefaultEngine
from memskill.search.engine import FALLBACK
from memskill.storage.files import Layout, read_layout
from memskill.storage.settings import NO_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.adapters.local_models import Embedder, ModelFiles
    from memskill.engines.postgres.branch import Branch
    from memskill.engines.postgres.store import PostgresConnection, SharedIndex
    from memskill.engines.postgres.vectors import SharedVectors
    from memskill.search.engine import Host, Query
    from memskill.search.index import Index
    from memskill.search.indexer import Progress

URL = "MEMSKILL_POSTGRES_URL"


class PostgresEngine(DefaultEngine):
    _vectors: SharedVectors | None

    def __init__(self, host: Host) -> None:
        super().__init__(host.settings.get("model"), host.settings.get("reranker"))
        self._host = host
        self._connection: PostgresConnection | None = None
        self._read_only = False

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        try:
            if self._model == NO_MODEL:
                raise EngineError("It shares a model's vectors, and no model is set. `memskill init` sets one up.")
            if not index.size:
                # There is nothing to search, but the last entry's vectors have to go too.
                with suppress(ModelError):
                    self._sync_vectors(index, query, progress)
            return super().sync(index, query, progress)
        except EngineError as error:
            if query:
                raise
            # Standing in here, the default engine would embed the whole vault.
            return [Notice(code=FALLBACK, message=f"Nothing was embedded for the postgres engine. {error}")]

    def _new_vectors(self, embedder: Embedder) -> SharedVectors:
        from memskill.engines.postgres.vectors import SharedVectors

        return SharedVectors(embedder)

    def _connected(self, query: Query | None) -> PostgresConnection:
        from memskill.engines.postgres.store import PostgresConnection

        # With an empty URL, the library would try whatever server this machine has.
        if not (url := (os.environ.get(URL) or self._host.settings.get("postgres.url")).strip()):
            raise EngineError(f"It has no database. Set {URL}, or run `memskill config postgres.url URL`.")
        if self._connection is None or self._connection.url != url:
            self._connection, self._read_only = PostgresConnection(url), False
        self._connection.begin(query.deadline if query else None)
        return self._connection

    def _catch_up(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        from memskill.engines.postgres import branch
        from memskill.engines.postgres.store import FORMAT, IndexHead, SharedIndex

        assert self._vectors
        connection, place = self._connected(query), self._host.place
        layout = read_layout(place.root)
        shared = branch.find(place, self._host.settings, layout.id)
        weights = _weights(index, self._vectors.embedder.files)
        name = ids.digest(f"{FORMAT} {shared.name if shared else None} {weights}")
        store = SharedIndex(connection, name, self._vectors.width)
        self._vectors.follow(store, store.head() or IndexHead())
        if shared and not (query and self._read_only):
            self._publish(store, shared, layout, query, progress)
        notices = super()._catch_up(index, query, progress)
        if waiting := self._vectors.waiting:
            message = (
                f"{waiting:,} files of the shared branch have entries with no vector yet, which were searched by "
                "keywords. `memskill reindex` in an up-to-date clone embeds them."
            )
            notices.append(Notice(code="backlog", message=message))
        return notices

    def _publish(
        self, store: SharedIndex, shared: Branch, layout: Layout, query: Query | None, progress: Progress | None
    ) -> None:
        from memskill.engines.postgres.store import DeniedError, IndexHead
        from memskill.engines.postgres.vectors import Publisher, is_ahead

        vectors = self._vectors
        assert vectors
        if is_ahead(store, vectors.head, shared) or (vectors.waiting and vectors.head.tip == shared.tip):
            seconds = min(BACKLOG_SECONDS, query.deadline - time.monotonic()) if query else None
            try:
                Publisher(store, vectors).publish(shared, layout, seconds, progress)
            except DeniedError as error:
                if not vectors.head.tip:
                    raise EngineError(f"{error} Run `memskill reindex` once with a role that may write.") from None
                self._read_only = True
            vectors.follow(store, store.head() or IndexHead())


def _weights(index: Index, files: ModelFiles) -> str:
    """A name for the model that is the same on every machine, which its fingerprint need not be."""
    import hashlib

    key = f"weights {files.fingerprint}"
    if not index.noted(key):
        with open(files.weights, "rb") as file:
            index.note(key, hashlib.file_digest(file, "sha256").hexdigest())
    return str(index.noted(key))

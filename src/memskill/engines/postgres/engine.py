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
from memskill.storage import files as layout
from memskill.storage.settings import NO_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.adapters.local_models import Embedder, ModelFiles
    from memskill.engines.postgres.branch import Branch
    from memskill.engines.postgres.store import Connection, Store
    from memskill.engines.postgres.vectors import SharedVectors
    from memskill.search.engine import Host, Query
    from memskill.search.index import Index
    from memskill.search.indexer import Progress
    from memskill.search.vectors import Calibration

URL = "MEMSKILL_POSTGRES_URL"


class PostgresEngine(DefaultEngine):
    _vectors: SharedVectors | None

    def __init__(self, host: Host) -> None:
        super().__init__(host.settings.get("model"), host.settings.get("reranker"), turns=False)
        self._host = host
        self._connection: Connection | None = None
        self._read_only = False

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        try:
            if self._model == NO_MODEL:
                raise EngineError("It shares a model's vectors, and no model is set. `memskill init` sets one up.")
            if not index.totals()[0]:
                # There is nothing to search, but the last entry's vectors have to go too.
                with suppress(ModelError):
                    self._sync_vectors(index, query, progress)
            return super().sync(index, query, progress)
        except EngineError as error:
            if query:
                raise
            # Standing in here, the default engine would embed the whole vault.
            return [Notice(code=FALLBACK, message=f"Nothing was embedded for the postgres engine. {error}")]

    def _new_vectors(self, embedder: Embedder, calibration: Calibration) -> SharedVectors:
        from memskill.engines.postgres.vectors import SharedVectors

        return SharedVectors(embedder, calibration)

    def _connected(self, query: Query | None) -> Connection:
        from memskill.engines.postgres.store import Connection

        # With an empty URL, the library would try whatever server this machine has.
        if not (url := (os.environ.get(URL) or self._host.settings.get("postgres.url")).strip()):
            raise EngineError(f"It has no database. Set {URL}, or run `memskill config postgres.url URL`.")
        if self._connection is None or self._connection.url != url:
            self._connection, self._read_only = Connection(url), False
        self._connection.begin(query.deadline if query else None)
        return self._connection

    def _catch_up(
        self, index: Index, files: ModelFiles, query: Query | None, progress: Progress | None
    ) -> list[Notice]:
        from memskill.engines.postgres import branch
        from memskill.engines.postgres.store import FORMAT, Head, Store

        assert self._vectors
        connection, place = self._connected(query), self._host.place
        kept = layout.read_layout(place.root)
        shared = branch.find(place, self._host.settings, kept.id)
        name = ids.digest(f"{FORMAT} {shared and shared.name} {_weights(index, files)}")
        store = Store(connection, name, self._vectors.width)
        self._vectors.follow(store, store.head() or Head())
        if shared and not (query and self._read_only):
            self._publish(store, shared, kept, query, progress)
        notices = super()._catch_up(index, files, query, progress)
        if waiting := self._vectors.waiting:
            message = (
                f"{waiting:,} files of the shared branch have entries with no vector yet, which were searched by "
                "keywords. `memskill reindex` in an up-to-date clone embeds them."
            )
            notices.append(Notice(code="backlog", message=message))
        return notices

    def _publish(
        self, store: Store, shared: Branch, kept: layout.Layout, query: Query | None, progress: Progress | None
    ) -> None:
        from memskill.engines.postgres import vectors as publishing
        from memskill.engines.postgres.store import DeniedError, Head

        vectors = self._vectors
        assert vectors
        if publishing.is_ahead(store, vectors.head, shared) or (vectors.waiting and vectors.head.tip == shared.tip):
            seconds = min(BACKLOG_SECONDS, query.deadline - time.monotonic()) if query else None
            try:
                publishing.Publisher(store, vectors.cache, vectors.calibration).publish(shared, kept, seconds, progress)
            except DeniedError as error:
                if not vectors.head.tip:
                    raise EngineError(f"{error} Run `memskill reindex` once with a role that may write.") from None
                self._read_only = True
            vectors.follow(store, store.head() or Head())


def _weights(index: Index, files: ModelFiles) -> str:
    """A name for the model that is the same on every machine, which its fingerprint need not be."""
    import hashlib

    if not (known := index.noted(key := f"weights {files.fingerprint}")):
        with open(files.weights, "rb") as file:
            index.note(key, known := hashlib.file_digest(file, "sha256").hexdigest())
    return str(known)

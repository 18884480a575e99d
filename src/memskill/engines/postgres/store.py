"""One shared index: a schema that holds the commit it stands at, that commit's files, and their entries' vectors.

It holds no entry's text. A vector is found by its entry's id and by a key, which changes with what is embedded.
"""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from memskill.entry import Value
from memskill.errors import EngineError

try:
    import psycopg
    from pgvector import HalfVector
    from pgvector.psycopg import register_vector
except ImportError:
    raise EngineError("It needs psycopg and pgvector. Install memskill again with its `postgres` extra.") from None

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Part of each schema's name, so that versions of memskill that differ in these tables do not meet.
FORMAT = 1
_TABLES = """
CREATE SCHEMA {0};
CREATE TABLE {0}.head (tip text NOT NULL, time bigint NOT NULL, state text NOT NULL);
CREATE TABLE {0}.commits (id text PRIMARY KEY);
CREATE TABLE {0}.files (path text PRIMARY KEY, blob text NOT NULL, keys text[]);
CREATE TABLE {0}.vectors (entry text, key text, section smallint, embedding halfvec({1}), PRIMARY KEY (key, section));
CREATE INDEX ON {0}.vectors (entry);
INSERT INTO {0}.head VALUES ('', 0, '')
"""
GRAPH = "CREATE INDEX graph ON {0}.vectors USING hnsw (embedding halfvec_cosine_ops)"
_CONNECT_SECONDS = 2  # the least that libpq takes
_SEARCH_SECONDS, _WORK_SECONDS = 5.0, 600.0
_LEAST_PGVECTOR = (0, 7)


class IndexHead(Value):
    tip: str = ""  # the commit
    time: int = 0
    state: str = ""  # changes with every write


class SharedIndex:
    def __init__(self, connection: PostgresConnection, digest: str, width: int) -> None:
        self.schema = f"memskill_{digest[:16]}"
        self._lock = int(digest[:15], 16)
        self._db = connection
        self._width = width

    def _run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return self._db.run(statement.format(self.schema, self._width), *values)

    def head(self) -> IndexHead | None:
        if not self._run("SELECT 1 FROM pg_namespace WHERE nspname = %s", self.schema):
            return None
        ((tip, time, state),) = self._run("SELECT tip, time, state FROM {0}.head")
        return IndexHead(tip=tip, time=time, state=state)

    def has_passed(self, commit: str) -> bool:
        return bool(self._run("SELECT 1 FROM {0}.commits WHERE id = %s", commit))

    def files(self) -> dict[str, tuple[str, int | None]]:
        """Each file's blob, and how many entries it has; None while it waits for their vectors."""
        return {row[0]: row[1:] for row in self._run("SELECT path, blob, cardinality(keys) FROM {0}.files")}

    def present(self, keys: Iterable[str]) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM {0}.vectors WHERE key = ANY(%s)", list(keys))}

    def vectors(self, keys: Iterable[str]) -> dict[str, list[NDArray[Any]]]:
        found: dict[str, list[NDArray[Any]]] = {}
        statement = "SELECT key, embedding FROM {0}.vectors WHERE key = ANY(%s) ORDER BY key, section"
        for key, embedding in self._run(statement, list(keys)):
            found.setdefault(key, []).append(embedding.to_numpy())
        return found

    def nearest(self, vector: NDArray[np.float32], count: int) -> list[tuple[str, float]]:
        """The closest sections, each as its entry's id and its cosine. The graph finds nearly all of them."""
        statement = "SELECT entry, embedding <=> %s::halfvec AS distance FROM {0}.vectors ORDER BY 2 LIMIT %s"
        with self._db.transaction(f"hnsw.ef_search = {max(count, 100)}"):
            return [(entry, 1 - distance) for entry, distance in self._run(statement, vector, count)]

    def nearest_among(self, vector: NDArray[np.float32], entries: Sequence[str], count: int) -> list[str]:
        statement = "SELECT entry FROM {0}.vectors WHERE entry = ANY(%s) GROUP BY entry "
        statement += "ORDER BY min(embedding <=> %s::halfvec) LIMIT %s"
        return [entry for (entry,) in self._run(statement, list(entries), vector, count)]

    @contextmanager
    def writing(self, *, wait: bool) -> Iterator[IndexHead | None]:
        """One machine writes at a time, so none embeds what another is embedding. Gives None if it is not our turn."""
        # A laptop that falls asleep here must not keep the lock.
        with self._db.transaction("idle_in_transaction_session_timeout = '5min'"):
            ((is_ours,),) = self._run(f"SELECT pg_{'' if wait else 'try_'}advisory_xact_lock(%s)", self._lock)
            if is_ours is False:
                yield None
                return
            if (head := self.head()) is None:
                self._run(_TABLES)
                self.link_vectors()
            yield head or IndexHead()
            self._run("UPDATE {0}.head SET state = gen_random_uuid()")

    def link_vectors(self) -> None:
        self._run(GRAPH)

    def advance(self, head: IndexHead, commits: Sequence[str], tree: Mapping[str, str]) -> None:
        known = self.files()
        stale = [path for path, (blob, _) in known.items() if tree.get(path) != blob]
        fresh = {path: blob for path, blob in tree.items() if known.get(path, ("",))[0] != blob}
        self._run("UPDATE {0}.head SET tip = %s, time = %s", head.tip, head.time)
        self._run("INSERT INTO {0}.commits SELECT unnest(%s::text[]) ON CONFLICT DO NOTHING", list(commits))
        self._run("DELETE FROM {0}.files WHERE path = ANY(%s)", stale)
        self._run("INSERT INTO {0}.files SELECT * FROM unnest(%s::text[], %s::text[])", [*fresh], [*fresh.values()])

    def waiting(self, limit: int) -> list[tuple[str, str]]:
        return self._run("SELECT path, blob FROM {0}.files WHERE keys IS NULL ORDER BY path LIMIT %s", limit)

    def add(self, rows: Iterable[tuple[str, str, int, bytes]]) -> None:
        """A half float holds a signed byte exactly, so the cosines are those of the local index."""
        made = [(*row[:3], HalfVector(np.frombuffer(row[3], np.int8).astype(np.float16))) for row in rows]
        self._db.copy(f"{self.schema}.vectors", ["text", "text", "int2", "halfvec"], made)

    def finish(self, path: str, keys: Iterable[str]) -> None:
        self._run("UPDATE {0}.files SET keys = %s::text[] WHERE path = %s", list(keys), path)

    def prune(self) -> None:
        """Only once no file waits, so that an entry which moved to another file is not embedded again."""
        self._run(
            "DELETE FROM {0}.vectors WHERE key = ANY(ARRAY("
            "SELECT key FROM {0}.vectors WHERE section = 0 EXCEPT SELECT unnest(keys) FROM {0}.files))"
        )


class DeniedError(EngineError):
    """The role, or the server, only reads."""


class PostgresConnection:
    """Every statement has a time limit, and every failure is an `EngineError`."""

    def __init__(self, url: str) -> None:
        try:
            psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:
            # The library's message quotes the URL, password and all.
            raise EngineError("Its URL is not valid. The form is postgresql://USER@HOST:PORT/DATABASE.") from None
        self.url = url
        self._seconds = _SEARCH_SECONDS
        self._open: psycopg.Connection[Any] | None = None

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if opened := getattr(self, "_open", None):
            opened.close()
        self._open = None

    def begin(self, deadline: float | None) -> None:
        """Before a search, or with no deadline before long work. A connection that has gone stale is replaced."""
        self._seconds = _WORK_SECONDS if deadline is None else min(_SEARCH_SECONDS, max(deadline - time.monotonic(), 1))
        if self._open:
            began = time.monotonic()
            try:
                self.run("SELECT")
            except EngineError:
                if time.monotonic() - began >= self._seconds:
                    raise
        if self._open is None:
            try:
                self._open = psycopg.connect(
                    self.url, autocommit=True, connect_timeout=_CONNECT_SECONDS, prepare_threshold=None
                )
            except psycopg.Error as error:
                raise EngineError(f"The database cannot be reached: {_first_line(error)}.") from None
            try:
                self._find_pgvector()
            except EngineError:
                self.close()
                raise

    def _find_pgvector(self) -> None:
        ask = "SELECT extversion FROM pg_extension WHERE extname = 'vector'"
        if not (found := self.run(ask)):
            # Another machine may be doing the same, or this role may not be allowed to.
            with suppress(EngineError):
                self.run("CREATE EXTENSION IF NOT EXISTS vector")
            found = self.run(ask)
        if not found or tuple(map(int, found[0][0].split(".")[:2])) < _LEAST_PGVECTOR:
            raise EngineError("The database lacks pgvector 0.7 or later. Its owner adds it: CREATE EXTENSION vector.")
        with self._limited() as opened:
            register_vector(opened)

    @contextmanager
    def _limited(self) -> Iterator[psycopg.Connection[Any]]:
        """A server that hangs obeys no timeout of its own, so the socket is shut from here."""
        if (opened := self._open) is None:
            raise EngineError("The connection to the database was lost.")
        timer = threading.Timer(self._seconds, _shut, [opened])
        timer.daemon = True
        began = time.monotonic()
        timer.start()
        try:
            yield opened
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction) as error:
            raise DeniedError(f"The database refused: {_first_line(error)}.") from None
        except psycopg.Error as error:
            if opened.broken:
                self.close()
            late = time.monotonic() - began >= self._seconds
            why = f"gave no answer in {self._seconds:.0f} s" if late else f"failed: {_first_line(error)}"
            raise EngineError(f"The database {why}.") from None
        finally:
            timer.cancel()

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        with self._limited() as opened:
            cursor = opened.execute(statement.encode(), values or None, binary=bool(values))
            return cursor.fetchall() if cursor.description else []

    def copy(self, table: str, types: list[str], rows: list[tuple[Any, ...]]) -> None:
        with self._limited() as opened, opened.cursor().copy(f"COPY {table} FROM STDIN (FORMAT BINARY)".encode()) as to:
            to.set_types(types)
            for row in rows:
                to.write_row(row)

    @contextmanager
    def transaction(self, settings: str) -> Iterator[None]:
        """Settings last for it alone, so that a pooler may stand in between."""
        try:
            self.run(f"BEGIN; SET LOCAL {settings}")
            yield
            self.run("COMMIT")
        except BaseException:
            with suppress(EngineError):
                self.run("ROLLBACK")
            raise


def _shut(opened: psycopg.Connection[Any]) -> None:
    with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(opened.fileno())) as twin:
        twin.shutdown(socket.SHUT_RDWR)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")

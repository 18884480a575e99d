"""One shared index: a schema that holds the commit it stands at, that commit's files, and their entries' vectors.

It holds no entry's text. A vector is found by its entry's id and by a key, which changes with what is embedded.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from memskill.engines.postgres.connection import Connection
from memskill.entry import Value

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


class Head(Value):
    tip: str = ""  # the commit
    time: int = 0
    state: str = ""  # changes with every write


class Store:
    def __init__(self, connection: Connection, digest: str, width: int) -> None:
        self.schema = f"memskill_{digest[:16]}"
        self._lock = int(digest[:15], 16)
        self._db = connection
        self._width = width

    def _run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return self._db.run(statement.format(self.schema, self._width), *values)

    def head(self) -> Head | None:
        if not self._run("SELECT 1 FROM pg_namespace WHERE nspname = %s", self.schema):
            return None
        ((tip, time, state),) = self._run("SELECT tip, time, state FROM {0}.head")
        return Head(tip=tip, time=time, state=state)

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
    def writing(self, *, wait: bool) -> Iterator[Head | None]:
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
            yield head or Head()
            self._run("UPDATE {0}.head SET state = gen_random_uuid()")

    def link_vectors(self) -> None:
        self._run(GRAPH)

    def advance(self, head: Head, commits: Sequence[str], tree: Mapping[str, str]) -> None:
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
        from pgvector import HalfVector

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

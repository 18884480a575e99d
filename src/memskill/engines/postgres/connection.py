"""One connection to the database. Every statement has a time limit, and every failure is an `EngineError`."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from memskill.errors import EngineError

try:
    import psycopg
    from pgvector.psycopg import register_vector
except ImportError:
    raise EngineError("It needs psycopg and pgvector. Install memskill again with its `postgres` extra.") from None

_CONNECT_SECONDS = 2  # the least that libpq takes
_SEARCH_SECONDS, _WORK_SECONDS = 5.0, 600.0
_LEAST_PGVECTOR = (0, 7)


class DeniedError(EngineError):
    """The role, or the server, only reads."""


class Connection:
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

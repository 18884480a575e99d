"""A SQLite file that holds nothing irreplaceable: when it is damaged or of another version, it starts again."""

from __future__ import annotations

import os
import sqlite3
import time

from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_WAIT_SECONDS = 30


class _Connection(sqlite3.Connection):
    file: tuple[str, tuple[int, int] | None] | None = None  # its path, and which file was there when it was opened


def _identity(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def is_replaced(db: sqlite3.Connection) -> bool:
    """Whether another process deleted the file or made it anew. SQLite would go on with the one that it has open."""
    if not isinstance(db, _Connection) or db.file is None or db.in_transaction:
        return False
    path, opened = db.file
    return _identity(path) != opened


def is_damage(error: sqlite3.Error) -> bool:
    return not is_busy(error) and not isinstance(error, sqlite3.ProgrammingError)


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def discard(path: str) -> bool:
    """Delete a database, and say whether that was possible."""
    try:
        for suffix in ("-wal", "-shm", ""):
            files.remove(path + suffix)
    except OSError:
        return False
    return True


def scour(path: str, statements: Sequence[tuple[str, Sequence[object]]]) -> bool:
    """Run statements, then leave no deleted row in a free page or in the log. Say whether that was possible."""
    try:
        db = _open(path)
        try:
            for sql, values in statements:
                db.execute(sql, values)
            db.execute("VACUUM")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.close()
    except sqlite3.Error:
        return False


def connect(path: str, schema: str, version: int) -> sqlite3.Connection:
    """Open or create a database. Where its folder cannot be written, work on a copy in memory."""
    for _ in range(2):
        try:
            files.private_folder(os.path.dirname(path))
            if not all(os.access(each, os.W_OK) for each in (os.path.dirname(path), path) if os.path.exists(each)):
                break
            return _prepare(_open(path), schema, version)
        except OSError:
            break
        except sqlite3.Error as error:
            if not is_damage(error) or not discard(path):
                break
    return in_memory(schema, version, copy_of=path)


def in_memory(schema: str, version: int, *, copy_of: str = "") -> sqlite3.Connection:
    db = _open(":memory:")
    if not os.path.isfile(copy_of):
        return _prepare(db, schema, version)
    try:
        escaped = copy_of.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
        source = sqlite3.connect(f"file:{escaped}?immutable=1", uri=True)
        try:
            source.backup(db)
        finally:
            source.close()
        return _prepare(db, schema, version)
    except sqlite3.Error:
        return in_memory(schema, version)


def wait_until(db: sqlite3.Connection, deadline: float) -> None:
    """Set how long the next writes wait for another process's."""
    db.execute(f"PRAGMA busy_timeout = {int(1000 * min(_WAIT_SECONDS, max(0.05, deadline - time.monotonic())))}")


def write_if_free(db: sqlite3.Connection, sql: str, rows: Sequence[Sequence[object]], deadline: float = 0.0) -> bool:
    """Store what can be worked out again, unless another process is writing."""
    wait_until(db, deadline)
    try:
        db.execute("BEGIN IMMEDIATE")
        db.executemany(sql, rows)
        db.execute("COMMIT")
    except sqlite3.OperationalError as error:
        if not is_busy(error):
            raise
        return False
    finally:
        db.rollback()
        wait_until(db, float("inf"))
    return True


def _open(path: str) -> sqlite3.Connection:
    before = _identity(path)
    db = sqlite3.connect(
        path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection
    )
    if path != ":memory:":
        db.file = path, before or _identity(path)
    return db


def _prepare(db: sqlite3.Connection, schema: str, version: int) -> sqlite3.Connection:
    try:
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found == 0:
            _use_wal(db)
            db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
        elif found != version:
            raise sqlite3.DatabaseError("made by another version")
        db.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error:
        db.close()
        raise
    return db


def _use_wal(db: sqlite3.Connection) -> None:
    """The busy timeout does not cover the first switch to WAL, so that is retried here."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return

"""The index of one folder: its files and entries in SQLite. This module opens and reads it, and `indexer` writes it.

It holds nothing irreplaceable. When it is damaged or of another version, it starts again.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from array import array
from bisect import bisect_left
from collections.abc import Sequence

from memskill import clock
from memskill.entry import POOLS, from_data
from memskill.results import Problem
from memskill.storage import files
from memskill.text.terms import STOP, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, TypeVar

    from memskill.entry import Entry
    from memskill.search.filters import Filter

    T = TypeVar("T")

# Raise this when the schema, the terms or the reading of a format changes: every index is then rebuilt.
VERSION = 11
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, signature INTEGER, blob TEXT, problems TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tangled (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (
    doc INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, position INTEGER, type TEXT, pool TEXT, confidence TEXT,
    namespace TEXT, skill TEXT, valid_from TEXT, since TEXT, until TEXT, successor TEXT,
    day TEXT, speaker TEXT, mark TEXT);
CREATE INDEX IF NOT EXISTS entries_path ON entries (path, position);
CREATE INDEX IF NOT EXISTS entries_pool ON entries (pool);
CREATE INDEX IF NOT EXISTS entries_timed ON entries (until) WHERE until != '' OR valid_from != '';
CREATE TABLE IF NOT EXISTS contents (doc INTEGER PRIMARY KEY, data TEXT);
CREATE TABLE IF NOT EXISTS keys (kind TEXT, key TEXT, doc INTEGER, PRIMARY KEY (kind, key, doc)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS keys_doc ON keys (doc);
CREATE TABLE IF NOT EXISTS postings (term TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS totals (one INTEGER PRIMARY KEY, entries INTEGER, length INTEGER, generation TEXT);
CREATE TABLE IF NOT EXISTS vectors (model TEXT, doc INTEGER, data BLOB, PRIMARY KEY (doc, model));
CREATE TABLE IF NOT EXISTS noted (key TEXT PRIMARY KEY, value TEXT);
INSERT OR IGNORE INTO totals VALUES (1, 0, 0, '')
"""

# The kinds of key by which an entry is looked up.
ID, ALIAS, NAME, LINK, TAG, TEXT, FILE = "id", "alias", "name", "link", "tag", "text", "file"
CONFLICT = "conflict"  # its only key is the empty one
SUPERSEDES = "supersedes"
PATH, COMMAND = "path", "command"
WORDING = "wording"  # of an entry that an action can bring, so that a glance tells whether it is in view
ALWAYS, CORE = "always", "core"  # their only key is the empty one
MERGED = "merged"  # under which it is noted what git left half merged

_WAIT_SECONDS = 30
_IN_MEMORY = ":memory:"


class Index:
    """Entries are numbered; the number is called `doc`, and changes whenever the entry does."""

    def __init__(self, db: Database, root: str) -> None:
        self.db = db
        self.root = root
        self._unstored: dict[str, Any] = {}  # what was noted while another process was writing

    def snapshot(self) -> _Snapshot:
        """Within it, reads see one state of the index, whatever other processes write."""
        return _Snapshot(self)

    def _column(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, values)]

    def _value(self, sql: str, values: Sequence[object], kind: type[T]) -> T:
        """A value that a sound index has."""
        row = self.db.execute(sql, values).fetchone()
        if row is None or not isinstance(row[0], kind):
            raise DamagedIndexError(f"nothing for {sql}")
        return row[0]

    def noted(self, key: str) -> Any:
        """A figure that was worked out from this index, or None."""
        if self._unstored.get(key):
            return self._unstored[key]
        rows = self._column("SELECT value FROM noted WHERE key = ?", (key,))
        return _decoded(rows[0]) if rows else None

    def note(self, key: str, value: Any) -> None:
        is_stored = self.db.write_if_free("REPLACE INTO noted VALUES (?, ?)", [(key, json.dumps(value))])
        self._unstored[key] = None if is_stored else value

    @property
    def newest_doc(self) -> int:
        return self._value("SELECT coalesce(max(doc), 0) FROM entries", (), int)

    @property
    def size(self) -> int:
        """How many entries there are."""
        return self._value("SELECT entries FROM totals", (), int)

    def totals(self) -> tuple[int, float]:
        """How many entries there are, and their mean length in terms."""
        size, length = self.size, self._value("SELECT length FROM totals", (), int)
        return size, length / size if length and size else 1.0

    @property
    def generation(self) -> str:
        """Changes whenever an entry does."""
        return self._value("SELECT generation FROM totals", (), str)

    def postings(self, term: str) -> Postings:
        row = self.db.execute("SELECT data FROM postings WHERE term = ?", (term,)).fetchone()
        return Postings(row[0] if row else b"")

    def terms_starting(self, start: str, most: int = -1) -> list[str]:
        """Those of the most entries first."""
        sql = "SELECT term FROM postings WHERE term >= ? AND term < ? ORDER BY length(data) DESC, term LIMIT ?"
        return self._column(sql, (start, start + "\U0010ffff", most))

    def load(self, docs: Iterable[int]) -> dict[int, Entry]:
        """The entries with these numbers, in that order."""
        wanted = list(docs)
        sql = "SELECT doc, data FROM contents WHERE doc IN (SELECT value FROM json_each(?))"
        rows = dict(self.db.execute(sql, (json.dumps(wanted),)))
        try:
            return {doc: from_data(json.loads(rows[doc]) | {"vault": self.root}) for doc in wanted if doc in rows}
        except (ValueError, TypeError) as error:
            raise DamagedIndexError("a stored entry cannot be read") from error

    def docs(self, kind: str, key: str) -> list[int]:
        """Oldest first."""
        sql = "SELECT doc FROM keys JOIN entries USING (doc) WHERE kind = ? AND key = ? ORDER BY since, path, position"
        return self._column(sql, (kind, key.encode("utf-8", "replace").decode()))

    def namespace_of(self, doc: int) -> str:
        return self._value("SELECT namespace FROM entries WHERE doc = ?", (doc,), str)

    def path_of(self, doc: int) -> str:
        return self._value("SELECT path FROM entries WHERE doc = ?", (doc,), str)

    def docs_in(self, path: str) -> list[int]:
        return self._column("SELECT doc FROM entries WHERE path = ?", (path,))

    def beside(self, doc: int, first: int, last: int) -> list[int]:
        """The entries of the same file from one offset to another, in order."""
        sql = "SELECT b.doc FROM entries a JOIN entries b USING (path) WHERE a.doc = ?"
        near = "b.position BETWEEN a.position + ? AND a.position + ?"
        return self._column(f"{sql} AND {near} ORDER BY b.position", (doc, first, last))

    def every_doc(self, limit: int = 0) -> list[int]:
        """Newest first."""
        return self._column("SELECT doc FROM entries ORDER BY since DESC, path, position DESC LIMIT ?", (limit or -1,))

    def newest_first(self, docs: Iterable[int]) -> list[int]:
        sql = "SELECT doc FROM entries WHERE doc IN (SELECT value FROM json_each(?))"
        return self._column(f"{sql} ORDER BY since DESC, path, position DESC", (json.dumps(list(docs)),))

    def leading_on(self) -> list[int]:
        """The entries that may link to another or supersede one."""
        return self._column("SELECT DISTINCT doc FROM keys WHERE kind IN (?, ?) ORDER BY doc", (LINK, SUPERSEDES))

    def every_term(self) -> Iterator[tuple[str, Postings]]:
        return ((term, Postings(data)) for term, data in self.db.execute("SELECT term, data FROM postings"))

    def stored_vectors(self, model: str) -> Iterator[tuple[int, bytes]]:
        """Each entry's vectors, one after the other, as signed bytes."""
        return self.db.execute("SELECT doc, data FROM vectors WHERE model = ? AND length(data)", (model,))

    def by(self, kind: str, key: str) -> list[Entry]:
        return list(self.load(self.docs(kind, key)).values())

    def names(self, entry: Entry) -> list[str]:
        """The keys under which links find an entry."""
        sql = "SELECT key FROM keys WHERE doc IN (SELECT doc FROM keys WHERE kind = ? AND key = ?) AND +kind = ?"
        return self._column(sql, (ID, entry.id, NAME))

    def titles(self) -> list[tuple[str, str]]:
        """The path and title of every entry, in whatever scope."""
        sql = "SELECT json_extract(data, '$.path'), coalesce(json_extract(data, '$.title'), '') FROM contents"
        return self.db.execute(sql).fetchall()

    def signatures(self) -> dict[str, int]:
        """Of each file, when it was last read."""
        return dict(self.db.execute("SELECT path, signature FROM files"))

    def blobs(self) -> dict[str, str]:
        """What each file held when it was last read, as git names it."""
        return dict(self.db.execute("SELECT path, blob FROM files"))

    def tangled(self) -> list[str]:
        """The files that seem to hold two sides of a merge."""
        return self._column("SELECT path FROM tangled")

    def problems(self) -> list[Problem]:
        rows = self.db.execute("SELECT path, problems FROM files WHERE problems != '' ORDER BY path")
        return [Problem(path=path, line=line, message=text) for path, data in rows for line, text in _decoded(data)]

    def shared_ids(self) -> list[Problem]:
        """Entries that were copied to another file together with their id."""
        found = []
        for entry_id in self._column("SELECT key FROM keys WHERE kind = ? GROUP BY key HAVING count(*) > 1", (ID,)):
            first, *copies = self.by(ID, entry_id)
            message = f"has the id {entry_id}, as {first.path} does; delete the id from the copy"
            found += [Problem(path=copy.path, line=1, message=message) for copy in copies]
        return found

    def without_vector(self, model: str, paths: Sequence[str] | None = None) -> list[int]:
        """Newest first: in the whole vault, or in some files."""
        if paths is None:
            sql = "SELECT doc FROM entries EXCEPT SELECT doc FROM vectors WHERE model = ? ORDER BY 1 DESC"
            return self._column(sql, (model,))
        sql = "SELECT doc FROM entries WHERE path IN (SELECT value FROM json_each(?)) AND NOT EXISTS "
        sql += "(SELECT 1 FROM vectors WHERE doc = entries.doc AND model = ?) ORDER BY 1 DESC"
        return self._column(sql, (json.dumps(paths), model))

    def with_field(self, *names: str) -> list[int]:
        """Newest first. An entry's JSON has only the fields that are set, and a quote within a value is escaped."""
        return self._with_any("instr(data, ?)", [f', "{name}": ' for name in names])

    def with_words(self, wanted: Sequence[str]) -> list[int]:
        """Newest first."""
        return self._with_any("data LIKE ?", [f"%{word}%" for word in wanted])

    def _with_any(self, test: str, values: Sequence[str]) -> list[int]:
        tests = " OR ".join([test] * len(values))
        sql = f"SELECT doc FROM contents CROSS JOIN entries USING (doc) WHERE {tests} ORDER BY since DESC, doc DESC"
        return self._column(sql, values)

    def ids(self) -> Iterator[tuple[int, str]]:
        return self.db.execute("SELECT doc, key FROM keys WHERE kind = ?", (ID,))

    def tally(self) -> dict[str, int]:
        """How many entries there are of each type."""
        return dict(self.db.execute("SELECT type, count(*) FROM entries GROUP BY type ORDER BY 2 DESC, 1"))

    def count(self, wanted: Filter) -> int:
        """How many entries pass a filter, time apart."""
        where, values = _selection(wanted)
        return int(self._column(f"SELECT count(*) FROM entries WHERE {where}", values)[0])

    def newest(self, wanted: Filter, limit: int) -> list[Entry]:
        return list(self.load(doc for _, doc in self.dated(wanted, limit)).values())

    def dated(self, wanted: Filter, limit: int = 0) -> list[tuple[str, int]]:
        """When each selected entry came to be, and its number; newest first."""
        where, values = _selection(wanted)
        if not wanted.closed:
            lapsed, times = _lapsed(wanted)
            where, values = f"{where} AND NOT {lapsed}", [*values, *times]
        order = "since DESC, path, position DESC"
        sql = f"SELECT since, doc FROM entries WHERE {where} ORDER BY {order} LIMIT ?"
        return self.db.execute(sql, [*values, limit or -1]).fetchall()

    def selects(self, wanted: Filter, doc: int) -> bool:
        """Whether an entry passes a filter, time apart."""
        where, values = _selection(wanted)
        return bool(self._column(f"SELECT 1 FROM entries WHERE doc = ? AND {where}", [doc, *values]))

    def allowed(self, wanted: Filter) -> Callable[[int], bool] | None:
        """A test of which entries may be candidates, or None if all may. A superseded one may: it leads on."""
        hidden: set[int] = set()
        if not wanted.closed:
            lapsed, times = _lapsed(wanted)
            leads_on = "(successor != '' AND until <= ?)"
            timed = "1" if wanted.at else "(until != '' OR valid_from != '')"
            sql = f"SELECT doc FROM entries WHERE {timed} AND {lapsed} AND NOT {leads_on}"
            hidden = set(self._column(sql, [*times, times[0]]))
        if wanted.pools:
            # The few that are in other pools, by their index, and not the many that are in these.
            others = json.dumps([pool for pool in POOLS if pool not in wanted.pools])
            hidden.update(
                self._column("SELECT doc FROM entries WHERE pool IN (SELECT value FROM json_each(?))", (others,))
            )
        where, values = _selection(wanted._replace(pools=()))
        if values:
            return (set(self._column(f"SELECT doc FROM entries WHERE {where}", values)) - hidden).__contains__
        return (lambda doc: doc not in hidden) if hidden else None


class _Snapshot:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._outermost = not index.db.in_transaction

    def __enter__(self) -> Index:
        if self._outermost:
            self._index.db.execute("BEGIN")
        return self._index

    def __exit__(self, *_: object) -> None:
        if self._outermost:
            self._index.db.rollback()


def _lapsed(wanted: Filter) -> tuple[str, list[str]]:
    """The SQL twin of `not filters.holds`."""
    time = wanted.at or clock.now()
    return f"({'since' if wanted.at else 'valid_from'} > ? OR (until != '' AND until <= ?))", [time, time]


def _selection(wanted: Filter) -> tuple[str, list[str]]:
    tests, values = ["1"], list[str]()
    for column, chosen in (("pool", wanted.pools), ("type", wanted.types), ("confidence", wanted.confidences)):
        if chosen:
            tests.append(f"{column} IN ({', '.join('?' * len(chosen))})")
            values += chosen
    for tag in wanted.tags:
        tests.append("doc IN (SELECT doc FROM keys WHERE kind = ? AND key = ?)")
        values += [TAG, tag.lstrip("#").casefold()]
    if wanted.namespaces:
        # By segment, so that `u:al` never sees `u:alice`. What has no namespace is everybody's.
        beneath = ["instr(namespace || '/', ?) = 1"] * len(wanted.namespaces)
        tests.append(f"(namespace = '' OR {' OR '.join(beneath)})")
        values += [f"{name}/" for name in wanted.namespaces]
    if wanted.category:
        tests.append("path = ?")
        values.append(f"knowledge-base/{wanted.category}.md")
    if wanted.folder:
        tests.append("instr(path, ?) = 1")
        values.append(wanted.folder)
    if wanted.statuses:
        status = "(SELECT coalesce(json_extract(data, '$.status'), 'active') FROM contents WHERE doc = entries.doc)"
        tests.append(f"{status} IN ({', '.join('?' * len(wanted.statuses))})")
        values += wanted.statuses
    if wanted.skill:
        tests.append("skill = ?")
        values.append(wanted.skill.casefold())
    return " AND ".join(tests), values


class Postings:
    """The entries that hold one term, by rising number. They are one blob, so a search reads few rows in any vault."""

    def __init__(self, blob: bytes = b"") -> None:
        pairs = unpacked(blob)
        self.docs = pairs[0::2]
        self.packed = pairs[1::2]  # the entry's length in the high bytes, the term's count in the low one

    def __len__(self) -> int:
        return len(self.docs)

    def of(self, doc: int) -> int:
        """The packed length and count for one entry, or 0 if it lacks the term."""
        at = bisect_left(self.docs, doc)
        return self.packed[at] if at < len(self.docs) and self.docs[at] == doc else 0


def unpacked(blob: object) -> array[int]:
    """A term's stored postings: two numbers for each entry."""
    if not isinstance(blob, bytes) or len(blob) % 8:
        raise DamagedIndexError("a term's postings cannot be read")
    return array("I", blob)


def stop_terms(text: str) -> list[str]:
    """Stop words, marked. Titles keep theirs, so that a search for `WHERE` or `this` alone has something to find."""
    return [f"~{word}" for word in words(text.casefold()) if word in STOP]


def _decoded(stored: str) -> Any:
    try:
        return json.loads(stored)
    except (ValueError, TypeError) as error:
        raise DamagedIndexError("a stored value is not JSON") from error


class DamagedIndexError(sqlite3.DatabaseError):
    """SQLite does not check what is inside a row, so the code that decodes one raises this."""


class Database(sqlite3.Connection):
    """A SQLite file that can be deleted and made again at any time."""

    def __init__(self, path: str) -> None:
        before = files.identity(path)
        super().__init__(path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        self._path = path
        self._identity = before or files.identity(path)

    def is_replaced(self) -> bool:
        """Whether another process deleted the file or made it anew. SQLite would go on with the one it has open."""
        return self._path != _IN_MEMORY and not self.in_transaction and files.identity(self._path) != self._identity

    def wait_until(self, deadline: float) -> None:
        """Set how long the next writes wait for another process's."""
        seconds = min(_WAIT_SECONDS, max(0.05, deadline - time.monotonic()))
        self.execute(f"PRAGMA busy_timeout = {int(1000 * seconds)}")

    def write_if_free(self, sql: str, rows: Sequence[Sequence[object]], deadline: float = 0.0) -> bool:
        """Store what can be worked out again, unless another process is writing."""
        self.wait_until(deadline)
        try:
            self.execute("BEGIN IMMEDIATE")
            self.executemany(sql, rows)
            self.execute("COMMIT")
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
            return False
        finally:
            self.rollback()
            self.wait_until(float("inf"))
        return True

    def prepared(self, schema: str, version: int) -> Database:
        try:
            found = self.execute("PRAGMA user_version").fetchone()[0]
            if found == 0:
                self._use_wal()
                self.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
            elif found != version:
                raise DamagedIndexError("made by another version")
            self.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error:
            self.close()
            raise
        return self

    def _use_wal(self) -> None:
        """The busy timeout does not cover the first switch to WAL, so that is retried here."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                self.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def connect(path: str, schema: str = _SCHEMA, version: int = VERSION) -> Database:
    """Open or create a database. Where its folder cannot be written, work on a copy in memory."""
    for _ in range(2):
        try:
            files.private_folder(os.path.dirname(path))
            if not all(os.access(each, os.W_OK) for each in (os.path.dirname(path), path) if os.path.exists(each)):
                break
            return Database(path).prepared(schema, version)
        except OSError:
            break
        except sqlite3.Error as error:
            if not is_damage(error) or not discard(path):
                break
    return in_memory(schema, version, copy_of=path)


def in_memory(schema: str = _SCHEMA, version: int = VERSION, *, copy_of: str = "") -> Database:
    db = Database(_IN_MEMORY)
    if not os.path.isfile(copy_of):
        return db.prepared(schema, version)
    try:
        escaped = copy_of.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
        source = sqlite3.connect(f"file:{escaped}?immutable=1", uri=True)
        try:
            source.backup(db)
        finally:
            source.close()
        return db.prepared(schema, version)
    except sqlite3.Error:
        return in_memory(schema, version)


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_damage(error: sqlite3.Error) -> bool:
    return not is_busy(error) and not isinstance(error, sqlite3.ProgrammingError)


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
        db = Database(path)
        try:
            for sql, values in statements:
                db.execute(sql, values)
            db.execute("VACUUM")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.close()
    except sqlite3.Error:
        return False

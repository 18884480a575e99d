"""Bringing the index up to date with files that changed. Only the entries that differ are indexed again."""

from __future__ import annotations

import json
import os
import re
import time

from memskill import clock, ids, kinds, limits
from memskill.entry import to_data
from memskill.formats import links
from memskill.formats.listings import Catalog
from memskill.formats.memory_file import BESIDE, UNMERGED, MemoryFile
from memskill.search import filters, graph
from memskill.search.indexing import index, merged, postings
from memskill.search.indexing.freshness import UNSETTLED, signature
from memskill.storage import files
from memskill.text import orders, secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Mapping

    from memskill.entry import Entry
    from memskill.results import Problem
    from memskill.storage.files import Layout

    Progress = Callable[[str, int, int], None]

# Each batch is committed, so an interrupted run resumes, and other processes get their turn.
_BATCH_SECONDS = 2.0
_MOST_SECRETS = 20


def text_key(text: str) -> str:
    """Equal for two texts that differ only in spacing and a closing full stop."""
    return ids.digest(" ".join(text.split()).removesuffix("."))


def _file_keys(name: str) -> list[str]:
    """People write more than the path under `Key Files/Paths`: backticks, a line number, a remark."""
    bare = re.split(r"`| \(| [—–-] |:\d", name.lstrip("`"))[0].strip()
    return [path.replace("\\", "/").removeprefix("./").rstrip("/") for path in {name, bare} if path]


def update(
    db: sqlite3.Connection, layout: Layout, paths: list[str], gone: set[str], deadline: float, progress: Progress | None
) -> int:
    """Index these files until the deadline, and return how many are left."""
    done = 0
    while done < len(paths) and time.monotonic() < deadline:
        db.execute("BEGIN IMMEDIATE")
        try:
            batch = _Batch(db, layout)
            pause = min(deadline, time.monotonic() + _BATCH_SECONDS)
            for path in paths[done:]:
                batch.file(path, is_gone=path in gone)
                done += 1
                if progress:
                    progress("Indexing", done, len(paths))
                if time.monotonic() > pause:
                    break
            batch.close()
            if done == len(paths) and not merged.settle(index.Index(db, layout.root), layout, deadline, batch.show):
                # So that the next read comes back to it.
                db.execute("UPDATE files SET signature = ? WHERE path = (SELECT min(path) FROM files)", (UNSETTLED,))
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")
    return len(paths) - done


class _Batch:
    def __init__(self, db: sqlite3.Connection, layout: Layout) -> None:
        self._db = db
        self._layout = layout
        self._postings = postings.Writer()
        self._entries = self._length = 0
        self._changed = self._has_secret = False
        self._due: list[str] | None = None  # once a file has changed, those in which a merge could show

    def file(self, path: str, *, is_gone: bool) -> None:
        full = os.path.join(self._layout.root, path)
        try:
            # Before the read: an edit between the two then shows as a change next time.
            found = None if is_gone else os.stat(full)
            if found and found.st_size > limits.FILE_BYTES:
                self._unread(
                    path, signature(found), f"is over {limits.FILE_BYTES // 10**6} MB, so it is not read; split it"
                )
                return
            data = files.read(full) if found else None
        except (FileNotFoundError, NotADirectoryError):
            found = data = None
        except OSError as error:
            self._unread(path, UNSETTLED, f"cannot be read: {error.strerror}")
            return
        if found is None or data is None:
            self._replace(path, None)
            self._db.execute("DELETE FROM files WHERE path = ?", (path,))
            self._look_for_merge(path, b"")
            return
        blob = files.blob_id(data)
        settled = signature(found, settled_only=True)
        if not self._db.execute(
            "UPDATE files SET signature = ? WHERE path = ? AND blob = ?", (settled, path, blob)
        ).rowcount:
            self._read(path, data, settled, blob)

    def _unread(self, path: str, mark: int, why: str) -> None:
        """A file that cannot be read has not been deleted: what is known of it stays."""
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, '', ?)", (path, mark, json.dumps([[1, why]])))

    def _read(self, path: str, data: bytes, mark: int, blob: str) -> None:
        problems = [(problem.line, problem.message) for problem in self._index(path, data)]
        self._look_for_merge(path, data)
        if any(message == UNMERGED for _, message in problems):
            # The markers are why the rest of the file reads badly.
            problems = [(line, message) for line, message in problems if message == UNMERGED or "secret" in message]
        is_list = path == self._layout.log or kinds.kind_of(path) in (kinds.CATALOG, kinds.MEMORY_INDEX)
        if is_list and (at := (b"\n" + data).find(b"\n<<<<<<< ")) >= 0:
            problems = [(data.count(b"\n", 0, at) + 1, UNMERGED)]
        listed = json.dumps(problems) if problems else ""
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", (path, mark, blob, listed))

    def _index(self, path: str, data: bytes) -> list[Problem]:
        if kinds.kind_of(path) == kinds.CATALOG:
            return Catalog(path, data).document.problems
        if path == self._layout.log or kinds.kind_of(path) == kinds.OTHER:
            return []
        file = MemoryFile(path, data)
        text = "\n".join(file.document.lines)
        found = secrets.find(text)
        for secret in found[:_MOST_SECRETS]:
            advice = f"holds a secret ({secret.kind}), which is masked in recall and sync; remove it"
            file.document.report(text.count("\n", 0, secret.start), advice)
        self._has_secret = bool(found)
        self._replace(path, file)
        return file.problems

    def _look_for_merge(self, path: str, data: bytes) -> None:
        self._due = self._due or []
        if kinds.kind_of(path) in (kinds.TURNS, kinds.SECTIONS, kinds.OTHER):
            return
        plain = b"\n" + data.replace(b"\0", b"").removeprefix(b"\xef\xbb\xbf")
        is_tangled = b"\n<<<<<<<" in plain or f"\n{BESIDE}".encode() in plain
        sql = "INSERT OR IGNORE INTO tangled VALUES (?)" if is_tangled else "DELETE FROM tangled WHERE path = ?"
        self._db.execute(sql, (path,))
        if is_tangled or kinds.kind_of(path) == kinds.TOPIC:
            self._due.append(path)
        if path == self._layout.log:
            merged.logged(index.Index(self._db, ""), data)

    def show(self, contents: Mapping[str, bytes | None]) -> None:
        """Index the entries that these files would have if they held this."""
        for path, data in contents.items():
            if data is None:
                self._replace(path, None)
            else:
                self._index(path, data)
        self.close()

    def _replace(self, path: str, file: MemoryFile | None) -> None:
        """Make the index hold this file's entries, or with no file none."""
        rows = self._db.execute("SELECT mark, doc, position FROM entries WHERE path = ?", (path,))
        known = {mark: (doc, position) for mark, doc, position in rows}
        if file and (whole := file.whole()):
            self._add(whole, "", 0, file)
        elif file:
            # Positions count from the oldest, so that a new entry moves no other.
            for position, block in enumerate(file.blocks[::-1] if file.kind == kinds.JOURNAL else file.blocks):
                doc, was = known.pop(mark := block.mark, (None, None))
                if doc is None:
                    self._add(block.entry, mark, position, file)
                elif was != position:
                    self._changed = True
                    self._db.execute("UPDATE entries SET position = ? WHERE doc = ?", (position, doc))
        for doc, entry in index.Index(self._db, "").load(doc for doc, _ in known.values()).items():
            self._remove(doc, entry)

    def _add(self, entry: Entry, mark: str, position: int, file: MemoryFile) -> None:
        if self._has_secret:
            entry = secrets.masked(entry)
        entry = entry._replace(gives_orders=orders.find(f"{entry.title}\n{entry.body}"))
        terms, length = postings.counts(entry)
        row = (
            *(entry.path, position, entry.type, entry.pool, entry.confidence, entry.namespace, entry.skill.casefold()),
            *(clock.sortable(entry.valid_from), filters.start(entry), filters.end(entry), entry.superseded_by),
            *(entry.date, entry.speaker, mark),
        )
        doc = self._db.execute(f"INSERT INTO entries VALUES (NULL{', ?' * len(row)})", row).lastrowid or 0
        self._db.execute("INSERT INTO contents VALUES (?, ?)", (doc, json.dumps(to_data(entry), ensure_ascii=False)))
        keys = {
            index.NAME: file.link_keys(entry),
            index.ID: [entry.id],
            index.CONFLICT: [""] * bool(entry.conflict_with),
            index.ALIAS: entry.aliases,
            index.SUPERSEDES: entry.supersedes,
            index.TAG: [tag.lstrip("#").casefold() for tag in entry.tags],
            index.FILE: [key for name in entry.files for key in _file_keys(name)],
            index.TEXT: [text_key(entry.text)],
            index.LINK: [key for each in graph.targets(entry) for key in links.lookups(each, entry.path)],
        }
        rows = [(kind, key, doc) for kind, listed in keys.items() for key in listed]
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", rows)
        self._postings.add(doc, terms, length)
        self._count(1, length)

    def _remove(self, doc: int, entry: Entry) -> None:
        terms, length = postings.counts(entry)
        for table in ("entries", "contents", "keys", "vectors"):
            self._db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
        self._postings.remove(doc, terms)
        self._count(-1, -length)

    def _count(self, entries: int, length: int) -> None:
        self._entries += entries
        self._length += length
        self._changed = True

    def close(self) -> None:
        self._postings.flush(self._db)
        if self._changed:
            sql = "UPDATE totals SET entries = entries + ?, length = length + ?, generation = ?"
            self._db.execute(sql, (self._entries, self._length, ids.new_id()))
        if self._due is not None:
            merged.changed(index.Index(self._db, ""), self._due)
        self._postings, self._entries, self._length, self._changed, self._due = postings.Writer(), 0, 0, False, None

"""Bringing the index up to date with files that changed. Only the entries that differ are indexed again.

Where git left files half merged, the index holds what a sync would have made of them. It tells cheaply which files
to look at for that. Mostly there are none, and then no merging is even imported.
"""

from __future__ import annotations

import json
import os
import time
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict

from memskill import clock, ids, kinds, limits
from memskill.anchors.checking import keys_of
from memskill.entry import STANDING_TYPES, to_data
from memskill.errors import RefusedError
from memskill.formats import links, listings
from memskill.formats.listings import Catalog
from memskill.formats.memory_file import BESIDE, UNMERGED, MemoryFile
from memskill.search import filters
from memskill.search.index import (
    ALIAS,
    ALWAYS,
    COMMAND,
    CONFLICT,
    CORE,
    FILE,
    ID,
    LINK,
    MERGED,
    NAME,
    PATH,
    SUPERSEDES,
    TAG,
    TEXT,
    WORDING,
    Index,
    stop_terms,
    unpacked,
)
from memskill.storage import files, repository
from memskill.storage.files import UNSETTLED, signature
from memskill.text import encoded, orders, secrets, triggers
from memskill.text.terms import terms_of_each

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
    from typing import Any

    from memskill.entry import Entry
    from memskill.results import Problem
    from memskill.search.index import Database
    from memskill.storage.files import Layout
    from memskill.storage.transaction import Versions

    Progress = Callable[[str, int, int], None]

# Each batch is committed, so an interrupted run resumes, and other processes get their turn.
_BATCH_SECONDS = 2.0
_MOST_SECRETS = 20
_COUNTED_TOGETHER = 50_000  # characters, which take too little time to overrun a deadline
TITLE_WEIGHT = 2  # A title names the subject; more than this lets one title word carry a match.
TAG_WEIGHT = 2  # The least that a tag counts for. One that repeats the text adds nothing to that.
_MOST_COUNT = 0xFF
_MOST_LENGTH = 0xFFFFFF
_LOGGED = "logged"
_SHARED = """SELECT DISTINCT kind, key FROM keys AS one INDEXED BY keys_doc WHERE doc > ? AND kind IN (?, ?)
    AND EXISTS (SELECT 1 FROM keys WHERE kind = one.kind AND key = one.key AND doc != one.doc)"""


def text_key(text: str) -> str:
    """Equal for two texts that differ only in spacing and a closing full stop."""
    return ids.digest(" ".join(text.split()).removesuffix("."))


def update(
    db: Database, layout: Layout, paths: list[str], gone: set[str], deadline: float, progress: Progress | None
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
            if done == len(paths) and not _Merges(db, layout).settle(deadline, batch.show):
                # So that the next read comes back to it.
                db.execute("UPDATE files SET signature = ? WHERE path = (SELECT min(path) FROM files)", (UNSETTLED,))
            db.execute("COMMIT")
        finally:
            db.rollback()
    return len(paths) - done


class _Batch:
    """The files that are indexed in one transaction."""

    def __init__(self, db: Database, layout: Layout) -> None:
        self._db = db
        self._layout = layout
        self._merges = _Merges(db, layout)
        self._postings = _PostingsWriter()
        self._uncounted: dict[int, Entry] = {}  # those that are not in the postings yet
        self._entries = self._length = self._characters = 0
        self._changed = self._has_secret = False
        self._due: list[str] | None = None  # once a file has changed, those in which a merge could show

    def file(self, path: str, *, is_gone: bool) -> None:
        full = os.path.join(self._layout.root, path)
        try:
            # Before the read: an edit between the two then shows as a change next time.
            found = None if is_gone else os.stat(full)
            if found and found.st_size > limits.FILE_BYTES:
                why = f"is over {limits.FILE_BYTES // 10**6} MB, so it is not read; split it"
                self._unread(path, signature(found), why)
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
        same = self._db.execute("UPDATE files SET signature = ? WHERE path = ? AND blob = ?", (settled, path, blob))
        if not same.rowcount:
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
            self._merges.note_log(data)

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
        if known:
            self._remove(Index(self._db, "").load(doc for doc, _ in known.values()))

    def _add(self, entry: Entry, mark: str, position: int, file: MemoryFile) -> None:
        if self._has_secret:
            entry = secrets.masked(entry)
        entry = entry._replace(gives_orders=orders.find(f"{entry.title}\n{entry.body}"))
        row = (
            *(entry.path, position, entry.type, entry.pool, entry.confidence, entry.namespace, entry.skill.casefold()),
            *(clock.sortable(entry.valid_from), filters.start(entry), filters.end(entry), entry.superseded_by),
            *(entry.date, entry.speaker, mark),
        )
        doc = self._db.execute(f"INSERT INTO entries VALUES (NULL{', ?' * len(row)})", row).lastrowid or 0
        data = json.dumps(to_data(entry), ensure_ascii=False)
        self._db.execute("INSERT INTO contents VALUES (?, ?)", (doc, data))
        keys = {
            NAME: file.link_keys(entry),
            ID: [entry.id],
            CONFLICT: [""] if entry.conflict_with else [],
            ALIAS: entry.aliases,
            SUPERSEDES: entry.supersedes,
            TAG: [tag.lstrip("#").casefold() for tag in entry.tags],
            FILE: keys_of(entry),
            PATH: [form for glob in entry.paths for form in triggers.glob_forms(glob)],
            COMMAND: [prefix for prefix in entry.commands if prefix.strip()],
            ALWAYS: [""] if entry.always and _is_current(entry) else [],
            CORE: [""] if _is_current(entry) and not _only_if_matched(entry, self._layout) else [],
            TEXT: [text_key(entry.text)],
            LINK: [key for each in links.targets(entry) for key in links.lookups(each, entry.path)],
        }
        if keys[FILE] or keys[PATH] or keys[COMMAND]:
            keys[WORDING] = [triggers.wording(entry)]
        rows = [(kind, key, doc) for kind, listed in keys.items() for key in listed]
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", rows)
        self._uncounted[doc] = entry
        self._characters += len(data)
        if self._characters > _COUNTED_TOGETHER:
            self._add_terms()

    def _add_terms(self) -> None:
        for doc, terms, length in _term_counts(self._uncounted):
            self._postings.add(doc, terms, length)
            self._count(1, length)
        self._uncounted, self._characters = {}, 0

    def _remove(self, entries: Mapping[int, Entry]) -> None:
        for doc, terms, length in _term_counts(entries):
            for table in ("entries", "contents", "keys", "vectors"):
                self._db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
            self._postings.remove(doc, terms)
            self._count(-1, -length)

    def _count(self, entries: int, length: int) -> None:
        self._entries += entries
        self._length += length
        self._changed = True

    def close(self) -> None:
        self._add_terms()
        self._postings.flush(self._db)
        if self._changed:
            sql = "UPDATE totals SET entries = entries + ?, length = length + ?, generation = ?"
            self._db.execute(sql, (self._entries, self._length, ids.new_id()))
        if self._due is not None:
            self._merges.note_due(self._due)
        self._postings, self._entries, self._length, self._changed, self._due = _PostingsWriter(), 0, 0, False, None


class _PostingsWriter:
    """Gathers additions and removals, then rewrites each term's blob once. New entries have the highest numbers."""

    def __init__(self) -> None:
        self._added: defaultdict[str, list[int]] = defaultdict(list)
        self._removed: dict[str, list[int]] = {}

    def add(self, doc: int, terms: dict[str, int], length: int) -> None:
        length, added = min(length, _MOST_LENGTH) << 8, self._added
        for term, count in terms.items():
            added[term].extend((doc, length | (count if count < _MOST_COUNT else _MOST_COUNT)))

    def remove(self, doc: int, terms: dict[str, int]) -> None:
        for term in terms:
            self._removed.setdefault(term, []).append(doc)

    def flush(self, db: Database) -> None:
        terms = sorted(self._added.keys() | self._removed.keys())
        sql = "SELECT term, data FROM postings WHERE term IN (SELECT value FROM json_each(?))"
        stored, rows = dict(db.execute(sql, (json.dumps(terms),))), []
        for term in terms:
            pairs = unpacked(stored.pop(term, b""))
            pairs.extend(self._added.get(term, ()))
            docs = pairs[0::2] if term in self._removed else array("I")
            for doc in sorted(self._removed.get(term, ()), reverse=True):
                at = bisect_left(docs, doc)
                if at < len(docs) and docs[at] == doc:
                    del pairs[2 * at : 2 * at + 2]
            if pairs:
                rows.append((term, pairs.tobytes()))
            else:
                db.execute("DELETE FROM postings WHERE term = ?", (term,))
        db.executemany("INSERT OR REPLACE INTO postings VALUES (?, ?)", rows)


def _is_current(entry: Entry) -> bool:
    """Whether it is active, and everybody's who has the vault."""
    return entry.status == "active" and entry.pool != "event" and not entry.namespace


def _only_if_matched(entry: Entry, layout: Layout) -> bool:
    """What was imported or extracted and is still unverified, and the notes of an adopted folder."""
    if entry.created:
        return entry.confidence == "unverified"
    is_in_notes = bool(layout.notes) and entry.path.startswith(f"{layout.notes}/")
    is_adopted = layout.adopt and kinds.kind_of(entry.path) == kinds.NOTE and not is_in_notes
    return is_adopted and entry.type not in STANDING_TYPES


def _term_counts(entries: Mapping[int, Entry]) -> Iterator[tuple[int, dict[str, int], int]]:
    """Each entry's number, how often each term stands in it, and its length."""
    titles = ["" if entry.turn_id else entry.title for entry in entries.values()]
    parts = ((e.summary, e.text, e.details, e.context, e.skill, *e.files) for e in entries.values())
    in_texts = terms_of_each(encoded.left_out("\n".join(each)) for each in parts)
    in_tags = terms_of_each("\n".join(entry.tags) for entry in entries.values())
    for doc, title, own, text, tags in zip(entries, titles, terms_of_each(titles), in_texts, in_tags, strict=True):
        found = Counter(own * TITLE_WEIGHT + text)
        for term in tags:
            found[term] = max(found[term], TAG_WEIGHT)
        yield doc, dict(found) | dict.fromkeys(stop_terms(title), 1), sum(found.values())


class _Merges:
    """Finds what git left half merged. It works within the indexer's transaction, and keeps its state in the index."""

    def __init__(self, db: Database, layout: Layout) -> None:
        self._index = Index(db, layout.root)
        self._layout = layout

    def _state(self) -> dict[str, Any]:
        """`due` files and `emptied` entries wait for a look, and `doc` had the last. The rest tell what is mended."""
        state: dict[str, Any] = {"doc": 0, "read": [], "mended": [], "emptied": [], "name": ""}
        return state | (self._index.noted(MERGED) or {})

    def _store(self, key: str, value: dict[str, Any]) -> None:
        self._index.db.execute("REPLACE INTO noted VALUES (?, ?)", (key, json.dumps(value)))

    def note_due(self, paths: Iterable[str]) -> None:
        """Note that files changed. These of them are topic files, or look as if a merge had left them."""
        state = self._state()
        self._store(MERGED, state | {"due": sorted({*state.get("due", []), *paths})})

    def note_log(self, log: bytes) -> None:
        """Note what the log says was removed. Git brings a file back if the other side changed it."""
        before, taken = (self._index.noted(_LOGGED) or {}).get("taken", {}), listings.removal_counts(log)
        self._store(_LOGGED, {"purged": listings.purged_ids(log), "taken": taken})
        state = self._state()
        state["emptied"] += [name for name in taken if taken[name] != before.get(name)]
        self._store(MERGED, state)

    def settle(self, deadline: float, show: Callable[[Mapping[str, bytes | None]], None]) -> bool:
        """Have `show` index the files as mended. Return whether there was time for it all."""
        state, root = self._state(), self._layout.root
        if "due" not in state:
            return True
        due, since = set(state["due"]), state["doc"]
        if state["mended"]:
            since = 0
            due.update(state["read"])
            show(dict.fromkeys(state["mended"]) | _read(root, state["mended"]))
        removed = self._removed(state["emptied"], since)
        tree: dict[str, bytes] = {}
        shown: dict[str, bytes | None] = {}
        versions: Versions = {}
        asked: set[str] = set()
        ancestry = None
        # What is mended may show more, such as an id that markers hid.
        while wanted := self._suspects(due, since, shown, removed) - asked:
            from memskill.merge import leftovers
            from memskill.merge.ancestry import Ancestry

            # Half of the time that is left, so that the read itself can still be done.
            ancestry = ancestry or Ancestry(root, (time.monotonic() + deadline) / 2)
            asked |= wanted
            tree |= _read(root, wanted)
            mended = leftovers.mend(tree, self._layout.log, ancestry)
            versions = _differences(tree, mended)
            shown = {path: mended.get(path) for path in (*shown, *versions)}
            show(shown)
            if versions:
                due.update(path for path in self._index.blobs() if kinds.kind_of(path) == kinds.TOPIC)
        state = {"doc": self._index.newest_doc}
        if versions:
            state |= {"read": sorted(tree), "mended": sorted(versions), "name": ids.new_id()}
        is_late = ancestry is not None and ancestry.is_late
        if is_late:
            state |= {"doc": 0, "due": sorted(due)}
        self._store(MERGED, state)
        return not is_late

    def _removed(self, emptied: Collection[str], since: int) -> set[str]:
        """The files that have something which the log calls purged, or may have only what it calls gone."""
        index = self._index
        logged = index.noted(_LOGGED) or {}
        paths = {index.path_of(doc) for name in logged.get("purged", []) for doc in index.docs(ID, name)}
        for name in logged.get("taken", {}):
            named = index.docs(ID, name)
            path = index.path_of(named[0]) if named else name
            docs = index.docs_in(path)
            if docs and (name in emptied or min(docs) > since):
                paths.add(path)
        if emptied:
            # The list of notes goes with its last note.
            paths.add(listings.note_list_of(f"{self._layout.notes}/".lstrip("/")))
        return paths if paths and repository.around(index.root) else set()

    def _suspects(self, due: set[str], since: int, shown: Mapping[str, bytes | None], removed: set[str]) -> set[str]:
        """The files that may need mending, with all that mending them needs."""
        index = self._index
        shared = index.db.execute(_SHARED, (since, ID, SUPERSEDES)).fetchall()
        paths = removed | due.intersection(index.tangled()) | self._miscounted(due, shown)
        waiting = [doc for kind, key in shared for doc in (*index.docs(kind, key), *index.docs(ID, key))]
        waiting += [doc for path in removed for doc in index.docs_in(path)]
        seen: set[int] = set()
        while waiting := [doc for doc in waiting if doc not in seen]:
            seen.update(waiting)
            found = index.load(waiting).values()
            paths.update(entry.path for entry in found)
            paths.update(index.path_of(doc) for e in found for doc in index.docs(LINK, links.key(links.address(e))))
            waiting = [doc for entry in found for doc in index.docs(ID, entry.superseded_by)]
        paths = {path for path in paths if kinds.kind_of(path) not in (kinds.TURNS, kinds.SECTIONS)}
        return {*paths, *map(_listing, paths), self._layout.log} if paths else set()

    def _miscounted(self, due: set[str], shown: Mapping[str, bytes | None]) -> set[str]:
        """The topic files that have more or fewer entries than their catalog says."""
        topics = [path for path in due if kinds.kind_of(path) == kinds.TOPIC]
        catalogs = set(map(_listing, topics))
        now = _read(self._layout.root, catalogs) | {path: shown[path] for path in catalogs if path in shown}
        counts = {path: Catalog(path, now.get(path)).counts for path in catalogs}
        listed = {path: counts[_listing(path)].get(path.partition("/")[2]) for path in topics}
        return {path for path, count in listed.items() if count is not None and count != len(self._index.docs_in(path))}


def _read(root: str, paths: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for path in paths:
        try:
            data = files.read_memory(root, path, limits.FILE_BYTES + 1)
        except (OSError, RefusedError):
            continue
        if data is not None and len(data) <= limits.FILE_BYTES:
            found[path] = data
    return found


def _differences(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> Versions:
    pairs = {path: (before.get(path), after.get(path)) for path in sorted({*before, *after})}
    return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}


def _listing(path: str) -> str:
    """The file that lists, counts or points at this one's entries."""
    folder, kind = path.rpartition("/")[0], kinds.kind_of(path)
    if kind == kinds.JOURNAL:
        return kinds.journal_of(path)
    return {kinds.TOPIC: f"{folder}/_index.json", kinds.NOTE: listings.note_list_of(path)}.get(kind, path)


def mended_versions(layout: Layout, paths: Iterable[str]) -> Versions:
    """The files that differ, as they are and as mended. The index keeps no copy, since they may hold secrets."""
    from memskill.merge import leftovers
    from memskill.merge.ancestry import Ancestry

    tree = _read(layout.root, paths)
    return _differences(tree, leftovers.mend(tree, layout.log, Ancestry(layout.root)))

"""A shelf as seen from within a scope. Every read of an entry passes through its index, so the scope is kept here.

A file is named after its first entry, which may be somebody else's, so file names are held to the scope too.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import TypeVar

from memskill import kinds
from memskill.entry import Entry, Value
from memskill.formats.listings import STARTERS, Category
from memskill.results import Notice
from memskill.search import categories, graph
from memskill.search.engine import FALLBACK
from memskill.search.filters import Filter
from memskill.search.index import ALIAS, ID, Index
from memskill.search.shelf import Shelf
from memskill.storage import user_folders
from memskill.text import claims

T = TypeVar("T")


def is_within(namespace: str, outer: str) -> bool:
    """By whole segments. The empty namespace holds only itself."""
    return f"{namespace}/".startswith(f"{outer}/")


class Scope(Value):
    namespaces: tuple[str, ...]  # with none, it is the whole vault
    sees_shared: bool = True  # the entries that have no namespace

    def owns(self, namespace: str) -> bool:
        return not self.namespaces or any(is_within(namespace, outer) for outer in self.namespaces)

    def sees(self, namespace: str) -> bool:
        return (self.sees_shared and not namespace) or self.owns(namespace)

    def narrowed(self, wanted: Filter) -> Filter:
        if not wanted.namespaces:
            return wanted._replace(namespaces=self.namespaces)
        inner = (own for own in self.namespaces if any(is_within(own, asked) for asked in wanted.namespaces))
        return wanted._replace(namespaces=(*filter(self.owns, wanted.namespaces), *inner) or ("",))


WHOLE = Scope(namespaces=())


class ScopedShelf(Shelf):
    """For one thread at a time, which sets `scope` first. The engine still catches up with the whole index."""

    scope = Scope(namespaces=("",))
    is_served = True

    def read(self, action: Callable[[Index], T]) -> T:
        return super().read(lambda index: action(_ScopedIndex(index, self.scope) if self.scope.namespaces else index))

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        before, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = before

    def whole(self) -> AbstractContextManager[None]:
        return self.within(WHOLE)

    def shown(self, notice: Notice) -> Notice:
        """An engine's own words may name a host or a folder."""
        if notice.code == FALLBACK:
            message = f"The engine {self.engines.name} failed, so the server's local index answered."
        else:
            message = without_paths(self.place.root, notice.message)
        return notice._replace(message=message)


class _ScopedIndex(Index):
    """`load` lets nothing else out. The other methods keep hidden entries from taking the places of visible ones."""

    def __init__(self, whole: Index, scope: Scope) -> None:
        self.__dict__.update(whole.__dict__)
        self._whole = whole
        self._scope = scope

    def load(self, docs: Iterable[int]) -> dict[int, Entry]:
        found = self._whole.load(docs).items()
        return {doc: self._trimmed(entry) for doc, entry in found if self._scope.sees(entry.namespace)}

    def _trimmed(self, entry: Entry) -> Entry:
        """Without what points out of the scope: a link holds its target's title."""

        def is_seen(entry_id: str) -> bool:
            return bool(entry_id and (self.docs(ID, entry_id) or self.docs(ALIAS, entry_id)))

        ends = ((link, graph.resolve(self._whole, link.target, entry.path)) for link in entry.links)
        return entry._replace(
            links=tuple(link for link, end in ends if end and self._scope.sees(end.namespace)),
            supersedes=tuple(filter(is_seen, entry.supersedes)),
            superseded_by=entry.superseded_by if is_seen(entry.superseded_by) else "",
        )

    def docs(self, kind: str, key: str) -> list[int]:
        return [doc for doc in self._whole.docs(kind, key) if self._scope.sees(self.namespace_of(doc))]

    def newest(self, wanted: Filter, limit: int) -> list[Entry]:
        return super().newest(self._scope.narrowed(wanted), limit)

    def count(self, wanted: Filter) -> int:
        return super().count(self._scope.narrowed(wanted))

    def selects(self, wanted: Filter, doc: int) -> bool:
        return super().selects(self._scope.narrowed(wanted), doc)

    def allowed(self, wanted: Filter) -> Callable[[int], bool] | None:
        return super().allowed(self._scope.narrowed(wanted))


WITHHELD = "…"
_STARTERS = frozenset(starter.file for starter in STARTERS)
# What memskill adds to a name, or calls a file when the text gives it none.
_OUR_WORDS = ("skill", "skills", "note", "notes", "general", "unnamed")
_TOPIC_PATH = rf"(?:{kinds.KNOWLEDGE}|{kinds.EXPERIENCE})/[^/\"\n]{{1,250}}?\.md"
_LINKED_FILE = r"(?<=\[\[)[^\[\]#|\n]{1,250}"


def _words(*texts: str) -> set[str]:
    """As names spell them, with their negations or without."""
    text = " ".join(texts)
    return {*categories.parts(text), *categories.parts(claims.spelled(text))}


def _has(words: set[str], part: str, *, is_cut: bool) -> bool:
    return part in words or (is_cut and any(word.startswith(part) for word in words))


def _unspelled(index: Index, path: str, known: Iterable[str] = ()) -> list[str]:
    """The words of a file's name that none of the entries has which this index shows in it."""
    name = path.rpartition("/")[2].removesuffix(".md")
    missing = categories.parts(name)
    cut = missing[-1:] if len(name.encode()) >= categories.LONGEST_SLUG else []
    seen = (each for doc in index.docs_in(path) for each in index.load([doc]).values())
    for words in chain([{*known, *_OUR_WORDS}], (_words(e.id, e.title, e.text, e.skill, *e.tags) for e in seen)):
        missing = [part for part in missing if not _has(words, part, is_cut=part in cut)]
        if not missing:
            break
    return missing


def without_paths(root: str, message: str) -> str:
    """A message that says nothing of how the server's disk is laid out."""
    message = message.replace(root, "the vault")
    for folder in (user_folders.data(), user_folders.cache(), user_folders.config(), os.path.expanduser("~")):
        if len(folder) > 1:
            message = message.replace(folder, WITHHELD)
    return message


def shown_path(shelf: ScopedShelf, stored: str, known: Iterable[str] = ()) -> str:
    """A file's path, less what only hidden entries can have put there. Whether any did must make no difference."""
    folder, slash, name = stored.rpartition("/")
    kind = kinds.kind_of(stored)
    if not shelf.scope.namespaces or kind not in (kinds.TOPIC, kinds.NOTE) or name in _STARTERS:
        return stored
    if not (missing := shelf.read(lambda index: _unspelled(index, stored, known))):
        return stored
    if kind == kinds.TOPIC:
        return f"{folder}/{WITHHELD}.md"
    # A note has a file to itself, and only its number tells that the name was taken.
    return folder + slash + re.sub(r"-\d+(?=\.md$)", "", name) if missing[-1].isdigit() else stored


def shown_target(shelf: ScopedShelf, written: str, known: Iterable[str] = ()) -> str:
    """A link's target, which starts with the name of a file."""
    name, rest = re.split(r"(?=[#|]|$)", written, maxsplit=1)
    if "/" in name:
        return shown_path(shelf, f"{name}.md", known).removesuffix(".md") + rest
    folders = (kinds.KNOWLEDGE, kinds.EXPERIENCE) if rest.startswith("#") else (shelf.layout.notes,)
    shown = [shown_path(shelf, f"{folder}/{name}.md".lstrip("/"), known).rpartition("/")[2][:-3] for folder in folders]
    return (name if name in shown else shown[0]) + rest


def shown_entry(shelf: ScopedShelf, stored: Entry) -> Entry:
    links = tuple(link._replace(target=shown_target(shelf, link.target)) for link in stored.links)
    return stored._replace(path=shown_path(shelf, stored.path), links=links)


def shown_message(shelf: ScopedShelf, text: str, asked: str = "") -> str:
    """A receipt, a line of the log or an error. `asked` holds the names that the caller gave."""
    notes = re.escape(f"{shelf.layout.notes}/".lstrip("/"))
    paths = rf"{_TOPIC_PATH}|(?<!\S){notes}[\w-]{{1,250}}\.md"

    def shown(line: str) -> str:
        # The entry may be gone from its file, or not there yet. Its title is in the same line.
        known = _words(asked, re.sub(f"{paths}|{_LINKED_FILE}", " ", line))
        line = re.sub(paths, lambda found: shown_path(shelf, found[0], known), line)
        return re.sub(rf"{_LINKED_FILE}#?", lambda found: shown_target(shelf, found[0], known), line)

    return "\n".join(shown(line) if ".md" in line or "[[" in line else line for line in text.split("\n"))


def open_categories(shelf: ScopedShelf, rows: Sequence[Category]) -> list[Category]:
    """Those that an entry of this scope may be drawn into, each with the keywords that may draw it."""

    def opened(index: Index, row: Category) -> Category | None:
        file = f"{kinds.KNOWLEDGE}/{row.file}"
        sql = "SELECT doc, namespace FROM entries WHERE path = ? ORDER BY position"
        first = index.db.execute(f"{sql} LIMIT 1", (file,)).fetchone()
        if row.file in _STARTERS or first is None or not first[1]:
            return row
        seen = [doc for doc, namespace in index.db.execute(sql, (file,)) if shelf.scope.sees(namespace)]
        if not seen or (seen[0] != first[0] and _unspelled(index, file)):
            return None
        return row._replace(keywords=index.load(seen[:1])[seen[0]].tags)

    return shelf.read(lambda index: [each for row in rows if (each := opened(index, row))])

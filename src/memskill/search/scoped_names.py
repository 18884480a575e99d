"""File names as a scope may know them. A file is named after its first entry, which may be somebody else's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from memskill import kinds
from memskill.entry import Entry
from memskill.formats.catalog import STARTERS, Category
from memskill.search import categories
from memskill.search.indexing.index import Index
from memskill.search.scope import ScopedShelf
from memskill.text import negations

WITHHELD = "…"
_STARTERS = frozenset(starter.file for starter in STARTERS)
# What memskill adds to a name, or calls a file when the text gives it none.
_OUR_WORDS = ("skill", "skills", "note", "notes", "general", "unnamed")
_TOPIC_PATH = rf"(?:{kinds.KNOWLEDGE}|{kinds.EXPERIENCE})/[^/\"\n]{{1,250}}?\.md"
_LINKED_FILE = r"(?<=\[\[)[^\[\]#|\n]{1,250}"


def _words(*texts: str) -> set[str]:
    """As names spell them, with their negations or without."""
    text = " ".join(texts)
    return {*categories.parts(text), *categories.parts(negations.spelled(text))}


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


def path(shelf: ScopedShelf, stored: str, known: Iterable[str] = ()) -> str:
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


def target(shelf: ScopedShelf, written: str, known: Iterable[str] = ()) -> str:
    """A link's target, which starts with the name of a file."""
    name, rest = re.split(r"(?=[#|]|$)", written, maxsplit=1)
    if "/" in name:
        return path(shelf, f"{name}.md", known).removesuffix(".md") + rest
    folders = (kinds.KNOWLEDGE, kinds.EXPERIENCE) if rest.startswith("#") else (shelf.layout.notes,)
    shown = [path(shelf, f"{folder}/{name}.md".lstrip("/"), known).rpartition("/")[2][:-3] for folder in folders]
    return (name if name in shown else shown[0]) + rest


def entry(shelf: ScopedShelf, stored: Entry) -> Entry:
    links = tuple(link._replace(target=target(shelf, link.target)) for link in stored.links)
    return stored._replace(path=path(shelf, stored.path), links=links)


def message(shelf: ScopedShelf, text: str, asked: str = "") -> str:
    """A receipt, a line of the log or an error. `asked` holds the names that the caller gave."""
    notes = re.escape(f"{shelf.layout.notes}/".lstrip("/"))
    paths = rf"{_TOPIC_PATH}|(?<!\S){notes}[\w-]{{1,250}}\.md"

    def told(line: str) -> str:
        # The entry may be gone from its file, or not there yet. Its title is in the same line.
        known = _words(asked, re.sub(f"{paths}|{_LINKED_FILE}", " ", line))
        line = re.sub(paths, lambda found: path(shelf, found[0], known), line)
        return re.sub(rf"{_LINKED_FILE}#?", lambda found: target(shelf, found[0], known), line)

    return "\n".join(told(line) if ".md" in line or "[[" in line else line for line in text.split("\n"))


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

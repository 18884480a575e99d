"""What history holds: the changes a page at a time, what each did to the files, and an entry's earlier versions.

History has the files' own bytes, so secrets are masked here.
"""

from __future__ import annotations

import difflib

from memskill import kinds
from memskill.entry import Entry, Value, differences
from memskill.errors import NotFoundError
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.results import Change
from memskill.review import browsing
from memskill.storage import files as layout
from memskill.storage import places as moved
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.text import secrets
from memskill.write import masks
from memskill.write.access import Access
from memskill.write.policy import EXTERNAL

PAGE = 50
_MOST_FILES = 20
_MOST_LINES = 400
_MOST_VERSIONS = 30
_CONTEXT = 2
_UNSHOWN = ("text", "id", "date", "created", "updated", "by", "author", "anchors", "context")


class Diff(Value):
    """Lines start with `+`, `-`, a space, or `@` where unchanged ones are skipped."""

    path: str
    lines: tuple[str, ...]
    left_out: int = 0


class Version(Value):
    change: Change | None  # None for a hand edit that history has not taken in yet
    before: Entry | None
    after: Entry | None

    @property
    def lines(self) -> list[str]:
        """How the entry changed: its text, then each other field that a person would care about."""
        old, new = self.before or Entry(type="", confidence=""), self.after or Entry(type="", confidence="")
        names = [name for name in (*differences(old, new), "path") if name not in _UNSHOWN]
        lines = _lines(*(each.text.splitlines() for each in (old, new)))
        for name in (name for name in names if getattr(old, name) != getattr(new, name)):
            for sign, value in (("-", getattr(old, name)), ("+", getattr(new, name))):
                shown = value if isinstance(value, str) else ", ".join(getattr(v, "target", v) for v in value)
                lines += [f"{sign}{name.replace('_', ' ')}: {line}" for line in shown.splitlines()]
        return lines[:_MOST_LINES]


def _histories(access: Access) -> dict[Place, History]:
    places = [place for place in access.places() if not place.is_read_only]
    for place in places:
        moved.reclaim(place)
    return {place: History(place) for place in places}


def timeline(access: Access, offset: int, by: str = "") -> tuple[list[tuple[Change, Place]], bool]:
    """A page of changes, newest first, and whether there are more. With `by`, only that kind of maker's."""
    end = offset + PAGE
    # Undos come along, whoever made them, since they tell which changes still stand.
    having = {"by": by, "op": "undo"} if by else None
    found = [
        (change, place)
        for place, history in _histories(access).items()
        for change in history.changes(0 if by else end + 1, having=having)
        if by in ("", change.by)
    ]
    found.sort(key=lambda pair: pair[0].time, reverse=True)
    return found[offset:end], len(found) > end


def _shared(old: list[str], new: list[str]) -> int:
    """How many opening lines are the same and not needed as context."""
    same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    return max(same - _CONTEXT, 0)


def _lines(old: list[str], new: list[str]) -> list[str]:
    # Most changes touch one spot of a long file, and difflib is slow on all the rest.
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    lines = difflib.unified_diff(old[head : len(old) - tail], new[head : len(new) - tail], n=_CONTEXT, lineterm="")
    return list(lines)[3:]


def diffs(access: Access, change_id: str) -> tuple[list[Diff], int]:
    """What a change did to its first files, those with entries first; and how many more files it touched."""
    for place, history in _histories(access).items():
        if changes := history.changes(1, having={"id": change_id}):
            pairs = history.touched(changes).get(change_id, {})
            pairs.pop(layout.read_layout(place.root).log, None)
            paths = sorted(pairs, key=lambda path: kinds.kind_of(path) not in kinds.ENTRY_KINDS)[:_MOST_FILES]
            found = []
            for path, pair in history.contents({path: pairs[path] for path in paths}).items():
                if lines := _lines(*(Document(path, masks.masked(path, data or b"")).lines for data in pair)):
                    found.append(Diff(path=path, lines=tuple(lines[:_MOST_LINES]), left_out=len(lines[_MOST_LINES:])))
            return found, len(pairs) - len(paths)
    raise NotFoundError(f"There is no change {change_id}. See the ids with `memskill log`.")


def _differ(old: Entry | None, new: Entry | None) -> bool:
    return bool(differences(old, new) or old.path != new.path) if old and new else old is not new


def of_entry(access: Access, entry_id: str, vault: str = "") -> list[Version]:
    """The latest changes to an entry, newest first."""
    shelf, entry = access.library(browsing.places_named(access, vault)).locate(entry_id)
    history = History(shelf.place)
    # A change that was found on disk names no entries, so its files have to be looked at.
    changes = history.changes(having={"entry": entry.id, "by": EXTERNAL})
    if not changes:
        return []
    moves = history.touched(change for change in changes if change.op == "move")
    paths = {
        entry.path,
        *(path for pairs in moves.values() for path in pairs if kinds.kind_of(path) in kinds.ENTRY_KINDS),
    }
    touched = dict(list(history.touched(changes, paths).items())[:_MOST_VERSIONS])
    contents = history.contents({(key, path): pair for key, pairs in touched.items() for path, pair in pairs.items()})
    read: dict[tuple[str, bytes | None], Entry | None] = {}

    def held(change: Change, side: int) -> Entry | None:
        files = [(path, contents[change.id, path][side]) for path in touched[change.id]]
        for file in set(files) - read.keys():
            block = MemoryFile(*file).find(entry.id)
            read[file] = secrets.masked(block.entry) if block else None
        return next(filter(None, map(read.get, files)), None)

    versions = (Version(change=c, before=held(c, 0), after=held(c, 1)) for c in changes if c.id in touched)
    found = [version for version in versions if _differ(version.before, version.after)]
    if found and _differ(found[0].after, entry):
        found.insert(0, Version(change=None, before=found[0].after, after=entry))
    return found

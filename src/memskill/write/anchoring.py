"""Noting what an entry's files hold, when it is written and when it is checked again."""

from __future__ import annotations

import os
import re

from memskill import kinds
from memskill.anchors import checking, naming, prints
from memskill.entry import Entry
from memskill.search.engine import NEVER
from memskill.search.library import is_due
from memskill.storage import files
from memskill.storage.places import Place

_MOST_FROM_TEXT = 10


def anchors(place: Place, entry: Entry, also: tuple[str, ...] = ()) -> tuple[str, ...]:
    """What each file holds now: those that the entry lists, and those in its text."""
    if place.kind == "personal":
        return ()
    project = place.project
    mentioned = [path for path in naming.in_text(project, entry) if os.path.isfile(naming.inside(project, path))]
    found = []
    for path in dict.fromkeys([*naming.listed(project, entry), *also, *mentioned[:_MOST_FROM_TEXT]]):
        full = naming.inside(project, path)
        if os.path.isdir(full):
            found.append(f"{path}@{naming.FOLDER}")
        elif files.is_readable(full):
            data = files.read(full) or b""
            blob = files.blob_id(data)[:12]
            found.append(f"{path}@{blob}")
            if made := prints.of(data):
                prints.keep(blob, made)
    return tuple(found)


def with_missing(place: Place, old: Entry, new: Entry) -> tuple[str, ...]:
    """Anchors for a new wording. A file that is gone and still named keeps its anchor, and so its warning."""
    fresh = anchors(place, new)
    named = {*naming.listed(place.project, new), *naming.in_text(place.project, new)}
    missing = named - naming.held(new._replace(anchors=fresh)).keys()
    return (*fresh, *(f"{path}@{blob}" for path, blob in naming.held(old).items() if path in missing))


def rechecked(place: Place, entry: Entry) -> Entry:
    """An entry that was found still true: it follows the files that moved, and lets go of those that are gone."""
    with checking.Checker(place.project, NEVER) as checker:
        findings = [] if place.kind == "personal" else checker.findings(entry)
    moves = {path: moved_to for path, _, _, moved_to in findings if moved_to}
    gone = {path for path, code, _, _ in findings if code == "file-deleted"}
    named = zip(entry.files, naming.listed(place.project, entry), strict=True)
    kept = (name.replace(path, moves.get(path, path)) for name, path in named if path not in gone)
    new = entry._replace(files=tuple(dict.fromkeys(kept)), review_after="" if is_due(entry) else entry.review_after)
    # A journal's wording is never rewritten.
    for old, now in moves.items() if kinds.kind_of(entry.path) != kinds.JOURNAL else ():
        whole = re.compile(rf"(?<![\w/.-]){re.escape(old)}(?![\w-]|\.\w)")
        wording = {name: now.join(whole.split(getattr(new, name))) for name in ("title", "summary", "text")}
        new = new._replace(**wording)
    mentioned = naming.in_text(place.project, new)
    earlier = [path for path, blob in naming.held(entry).items() if blob == naming.ABSENT]
    absent = [f"{path}@{naming.ABSENT}" for path in sorted({*gone, *moves, *earlier}) if path in mentioned]
    fresh = anchors(place, new, tuple(moves.values()))
    have = naming.held(new._replace(anchors=fresh))
    return new._replace(anchors=(*fresh, *(mark for mark in absent if mark.rpartition("@")[0] not in have)))

"""Putting what was changed on disk into history. Mostly nothing was, and a hook tells that without the write path."""

from __future__ import annotations

import os

from memskill import ids
from memskill.errors import MemskillError
from memskill.storage import files, places, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place
    from memskill.write.access import Access

# How the files and the history stood when they last agreed.
_AGREED = "agreed.json"


def _head(place: Place) -> str:
    """The last change, or nothing where git would have to be asked."""
    try:
        return (files.read(place.state("history.git", "refs", "heads", "main")) or b"").hex()
    except OSError:
        return ""


def _on_disk(place: Place, others: list[str]) -> str:
    """A mark of the files' names and times, or nothing while those cannot be trusted."""
    found = files.Scan(files.read_layout(place.root)).files
    try:
        found |= {path: os.stat(os.path.join(place.root, path)) for path in others}
    except OSError:
        return ""
    marks = tuple(files.signature(each, settled_only=True) for each in found.values())
    return "" if files.UNSETTLED in marks else f"{ids.checksum(repr(list(found)))} {hash(marks)}"


def secure(access: Access, *, deadline: float | None = None) -> list[str] | None:
    """The files that had changed. With a deadline, None if they cannot be indexed by then."""
    place = access.place
    agreed = files.read_state(place.state(_AGREED))
    others = list(map(str, listed)) if isinstance(listed := agreed.get("others"), list) else []
    mark, head = _on_disk(place, others), _head(place)
    is_under_way = place.is_mid_change or os.path.exists(place.state(places.PURGING))
    if mark and head and (mark, head) == (agreed.get("mark"), agreed.get("head")) and not is_under_way:
        return []
    if deadline is not None and access.library([place], deadline=deadline).shelves[0].behind:
        return None
    try:
        writer = access.writer(place)
        with writer.changing(wait=0):
            if writer.has_history:
                _note(place, mark if writer.unindexed == others else "", writer.unindexed)
            return writer.recovered
    except MemskillError as error:
        # Recall needs no history, so it goes on, and the user is told.
        if error.code not in ("busy", "read-only"):
            usage.note_fault(str(error))
        return []


def _note(place: Place, mark: str, others: list[str]) -> None:
    try:
        files.write_state(place.state(_AGREED), {"mark": mark, "head": _head(place), "others": others}, sync=False)
    except MemskillError:
        return

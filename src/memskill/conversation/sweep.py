"""Putting what was changed on disk into history, and tidying up after conversations that ended with no stop.

Mostly nothing was changed, and a hook finds that out without importing the write path.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from memskill import clock, ids, messages
from memskill.errors import MemskillError, NoVaultError
from memskill.search.engine import NEVER
from memskill.storage import accepted, files, inbox, places, reflections, scan, sessions, usage
from memskill.write.access import NO_VAULT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place
    from memskill.write.access import Access

# How the files and the history stood when they last agreed.
_AGREED = "agreed.json"
# A conversation that has been silent for this long will send no stop.
_ABANDONED_SECONDS = 1800


def run(access: Access) -> list[str]:
    """`memskill sweep`. Return the files that had changed."""
    if access.fallback and not access.places():
        raise NoVaultError(NO_VAULT)
    writer = access.writer(access.place)
    writer.require_history("a sweep")
    with writer.changing():
        pass
    if access.settings.trusted:
        _tidy(access, NEVER)
    return writer.recovered


def at_start(access: Access, deadline: float) -> None:
    """Do what a closed window or a crash kept the last stop from doing."""
    changed = secure(access, deadline=deadline)
    if changed is None:
        return
    if changed and access.settings.get("notices"):
        more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
        usage.note_receipt(access.place, f"memskill: Put changes made on disk into history: {changed[0]}{more}.")
    _tidy(access, deadline)


def secure(access: Access, *, deadline: float | None = None) -> list[str] | None:
    """The files that had changed. With a deadline, None if they cannot be indexed by then."""
    place = access.place
    agreed = files.read_state(place.state(_AGREED))
    listed = agreed.get("others")
    others = list(map(str, listed)) if isinstance(listed, list) else []
    mark, head = _on_disk(place, others), _head(place)
    is_under_way = place.is_mid_change or os.path.exists(place.state(places.PURGING))
    is_under_way = is_under_way or not os.path.exists(place.state(accepted.CAUGHT_UP))
    if mark and head and (mark, head) == (agreed.get("mark"), agreed.get("head")) and not is_under_way:
        return []
    if deadline is not None and access.library([place], deadline=deadline).shelves[0].behind:
        return None
    try:
        writer = access.writer(place)
        with writer.changing(wait=0):
            if writer.has_history:
                _note_agreed(place, mark if writer.unindexed == others else "", writer.unindexed)
            return writer.recovered
    except MemskillError as error:
        # Recall needs no history, so it goes on, and the user is told.
        if error.code not in ("busy", "read-only"):
            usage.note_fault(str(error))
        return []


def _head(place: Place) -> str:
    """The last change, or nothing where git would have to be asked."""
    try:
        return (files.read(place.state("history.git", "refs", "heads", "main")) or b"").hex()
    except OSError:
        return ""


def _on_disk(place: Place, others: list[str]) -> str:
    """A mark of the files' names and times, or nothing while those cannot be trusted."""
    found = scan.of(place, files.read_layout(place.root)).files
    try:
        found |= {path: os.stat(os.path.join(place.root, path)) for path in others}
    except OSError:
        return ""
    marks = tuple(files.signature(each, settled_only=True) for each in found.values())
    return "" if files.UNSETTLED in marks else f"{ids.checksum(repr(list(found)))} {hash(marks)}"


def _note_agreed(place: Place, mark: str, others: list[str]) -> None:
    with suppress(MemskillError):
        files.write_state(place.state(_AGREED), {"mark": mark, "head": _head(place), "others": others}, sync=False)


def _tidy(access: Access, deadline: float) -> None:
    from memskill.write import capture

    if "capture.days" not in access.settings.unknown:
        for place in filter(None, (access.place, access.private)):
            capture.expire(place, access.settings.get("capture.days"))
    for recording in sessions.recordings(access.place):
        if recording.candidates and time.time() - recording.prompted > _ABANDONED_SECONDS:
            from memskill.conversation.candidates import Candidates

            Candidates(access, recording.session).keep(deadline)
    sessions.expire_recordings(access.place)
    reflections.expire(access.place, capture.names(access.place))
    _expire_proposals(access)


def _expire_proposals(access: Access) -> None:
    """One that expires was not turned down, so it may be proposed again."""
    sides, now = filter(None, (access.place, access.private)), clock.now()
    stale = [(place, each) for place in sides for each in inbox.waiting(place) if "" < each.expires <= now]
    for place, proposal in stale:
        inbox.remove(place, proposal)
    if stale and access.settings.get("notices"):
        count = messages.count(len(stale), "proposal")
        usage.note_receipt(access.place, f"memskill: Dropped {count} that had waited in the inbox for a month.")

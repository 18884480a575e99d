"""What happened to the vaults in reach, and taking it back."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from memskill.errors import MemskillError, NotFoundError
from memskill.formats import activity
from memskill.record import undo as undoing
from memskill.results import Change, Saved
from memskill.storage import files, layout, moved
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.vault.reach import Reach


def _histories(reach: Reach, limit: int = 0) -> dict[Place, list[Change]]:
    found = {}
    for shelf in reach.library().shelves:
        if shelf.place.kind != "mount":
            moved.reclaim(shelf.place)
            found[shelf.place] = History(shelf.place).changes(limit)
    return found


def changes(reach: Reach, limit: int) -> list[Change]:
    found = [change for listed in _histories(reach, limit).values() for change in listed]
    return sorted(found, key=lambda change: change.time, reverse=True)[: limit or None]


def logged_elsewhere(reach: Reach, known: list[Change]) -> list[Change]:
    """The lines of `log.md` that another tool or another machine wrote. They are not in this history."""
    name = layout.read(reach.place.root).log
    try:
        lines = activity.read(name, files.read_memory(reach.place.root, name) or b"")
    except (OSError, MemskillError):
        return []
    ours = Counter((change.op, change.message) for change in known)
    blanked = {(op, activity.blank(message)) for op, message in ours}
    found = []
    for day, op, message in reversed(lines):
        ours[op, message] -= 1
        is_reworded = activity.WITHDRAWN in message and (op, activity.blank(message)) in blanked
        if ours[op, message] < 0 and not is_reworded:
            found.append(Change(id="", op=op, message=message, time=day, by="external"))
    return found


def undo(reach: Reach, change_id: str | None) -> Saved:
    histories = _histories(reach)
    if change_id:
        place = next((p for p, listed in histories.items() if any(c.id == change_id for c in listed)), reach.place)
        return undoing.undo(reach.writer(place), change_id)
    latest = [(change.time, place) for place, listed in histories.items() if (change := undoing.latest(listed))]
    if not latest:
        raise NotFoundError(undoing.NOTHING)
    return undoing.undo(reach.writer(max(latest, key=lambda pair: pair[0])[1]), None)


def log_read(reach: Reach, message: str) -> None:
    """Write a recall to `log.md`. A read never waits for the lock, and never fails for want of this line."""
    with suppress(MemskillError):
        writer = reach.writer(reach.place)
        with writer.changing(wait=0.2) as draft:
            writer.commit(draft, "read", message, outcome="unchanged")

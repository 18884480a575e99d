"""What happened to the vaults in reach, and taking it back."""

from __future__ import annotations

from collections import Counter

from memskill import ids
from memskill.errors import MemskillError, NotFoundError
from memskill.formats import listings
from memskill.results import Change, Saved
from memskill.storage import files, places
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.write import undo as undoing
from memskill.write.access import Access


def _histories(access: Access, limit: int = 0) -> dict[Place, list[Change]]:
    found = {}
    for shelf in access.library().shelves:
        if not shelf.place.is_read_only:
            places.reclaim(shelf.place)
            found[shelf.place] = History(shelf.place).changes(limit)
    return found


def changes(access: Access, limit: int) -> list[Change]:
    found = {change.id: change for listed in _histories(access, limit).values() for change in listed}
    return sorted(found.values(), key=lambda change: change.time, reverse=True)[: limit or None]


def logged_elsewhere(access: Access, known: list[Change]) -> list[Change]:
    """The lines of `log.md` that another tool or another machine wrote. They are not in this history."""
    name = files.read_layout(access.place.root).log
    try:
        lines = listings.read_log(name, files.read_memory(access.place.root, name) or b"")
    except (OSError, MemskillError):
        return []
    ours = Counter((change.op, change.message) for change in known)
    blanked = {(op, listings.without_any_name(message)) for op, message in ours}
    found = []
    for day, op, message in reversed(lines):
        ours[op, message] -= 1
        is_reworded = listings.WITHDRAWN in message and (op, listings.without_any_name(message)) in blanked
        if ours[op, message] < 0 and not is_reworded:
            found.append(Change(id="", op=op, message=message, time=day, by="external"))
    return found


def undo(access: Access, change_id: str | None, quote: str = "") -> Saved:
    """A move from one vault to another is one change in two histories."""
    histories = _histories(access)
    standing = (change for listed in histories.values() if (change := undoing.latest(listed)))
    latest = None if change_id else max(standing, key=lambda change: change.time, default=None)
    if not (wanted := latest.id if latest else change_id):
        raise NotFoundError(undoing.NOTHING)
    parts = [(change, place) for place, listed in histories.items() for change in listed if change.id == wanted]
    # The last part first: it brings the entry back before the other takes it away.
    parts.sort(key=lambda part: part[0].time, reverse=True)
    holders = [place for change, place in parts if not change.undone] or [parts[0][1] if parts else access.place]
    done, undo_id = [], ids.new_id(ids.CHANGE)
    for writer in map(access.writer, holders):
        writer.change_id = undo_id
        done.append(undoing.undo(writer, wanted, quote))
    return done[0]._replace(warnings=tuple(warning for each in done for warning in each.warnings))

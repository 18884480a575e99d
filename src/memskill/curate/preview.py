"""What `consolidate` could do: noted at a conversation's end, and mentioned at the next start."""

from __future__ import annotations

import time

from memskill import clock
from memskill.errors import MemskillError
from memskill.search.engine import NEVER
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.search.index import Index
    from memskill.search.shelf import Shelf
    from memskill.storage.places import Place
    from memskill.write.access import Access

_PREVIEW = "preview.json"
_PREVIEWED = 2000  # the newest entries that a conversation's end has time for


def preview_at_end(access: Access, deadline: float) -> None:
    """Note what `consolidate` could do, for the next start: at most once a day, and only if the vault has changed."""
    path = access.place.state(_PREVIEW)
    state = files.read_state(path)
    if access.fallback or state.get("day") == clock.today() or not access.settings.trusted:
        return
    # The plan needs the time that is left to come to an end, and the note has to be written.
    stop = time.monotonic() + 0.7 * (deadline - time.monotonic()) if deadline != NEVER else NEVER
    try:
        shelf = access.shelf(access.place)
        shelf.refresh(stop)
        generation = shelf.read(lambda index: index.generation)
        if shelf.behind or generation == state.get("generation") or time.monotonic() > stop:
            return
        # Noted first, so that a hook that is cut short does not try again at every end.
        state |= {"day": clock.today()}
        files.write_state(path, state, sync=False)
        note = _preview(shelf, stop)
        files.write_state(path, state | {"generation": generation, "note": note}, sync=False)
    except (MemskillError, OSError):
        return


def _preview(shelf: Shelf, deadline: float) -> str:
    from memskill.curate.consolidation import plan
    from memskill.curate.snapshot import Snapshot
    from memskill.reports.upkeep import MERGE, RETIRE, Decay

    def read(index: Index) -> list[tuple[int, str, str]]:
        snapshot = Snapshot(index, shelf.layout, newest=_PREVIEWED)
        return plan(snapshot, shelf.place, (MERGE, RETIRE), Decay(), None, deadline).parts

    parts = [f"{count} {what} could be {verb}" for count, what, verb in shelf.read(read)]
    return f"{', and '.join(parts)}: memskill consolidate" if parts else ""


def take_preview(place: Place) -> str:
    """The note that a conversation's end left, once."""
    path = place.state(_PREVIEW)
    state = files.read_state(path)
    if note := str(state.pop("note", "")):
        try:
            files.write_state(path, state, sync=False)
        except MemskillError:
            return ""
    return note

"""Securing what is loose: edits made by hand go into history, and candidates that an agent left go to the inbox."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress

from memskill import clock, kinds
from memskill.entry import Entry, from_data
from memskill.errors import BusyError, NoVaultError
from memskill.record import capture
from memskill.results import Saved
from memskill.search.engine import NEVER
from memskill.search.language import personal
from memskill.storage import inbox, places, receipts, unsaved
from memskill.vault import noting
from memskill.vault.reach import NO_VAULT, PRIVATE, SHARED, Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.record import intake

_EXTRACTED = "it was picked out of a conversation by rule"
# A conversation that has been silent for this long will send no stop.
_ABANDONED_SECONDS = 1800


def routed(reach: Reach, entry: Entry, folder: str) -> Entry:
    from memskill.record import route
    from memskill.vault import writes

    is_journal = route.kind_for(entry) == kinds.JOURNAL
    return entry._replace(path=writes.journal_for(reach.place, places.real(folder))) if is_journal and folder else entry


def keep(reach: Reach, entries: Sequence[Entry], *, to_inbox: bool, wait: float = 60) -> list[intake.Intake]:
    """What nobody has read goes to the private side. A proposal may be for the team, as the user reads it first."""
    from memskill.record import intake
    from memskill.vault import sides

    held, done = _EXTRACTED if to_inbox else "", []
    chosen = {entry: SHARED if to_inbox and not personal.may_be(entry) else PRIVATE for entry in entries}
    for side in dict.fromkeys(chosen.values()):
        writer = reach.writer_for(side if reach.is_shared else "")
        own = [entry for entry in chosen if chosen[entry] == side]
        message, beside = "Extracted {count} from a conversation", sides.others(reach, writer.place)
        done.append(intake.take(writer, own, op="write", message=message, held=held, wait=wait, beside=beside))
    return done


def keep_candidates(reach: Reach, session: str, deadline: float, *, to_inbox: bool = False) -> None:
    """They are dropped from the conversation's state only once they are safe."""
    reach.without_model = reach.without_model or deadline != NEVER
    with unsaved.Held(reach.place, session, deadline) as state, suppress(BusyError):
        # An agent that saved after a cue about a command has put it in its own words, which no rule would match.
        saved_at = unsaved.last_save(reach.place)
        left = [routed(reach, from_data(each), each.get("folder", "")) for each in state.get("candidates", [])]
        is_cued = reach.settings.get("policy") == "auto"
        left = [entry for entry in left if entry.quote or not is_cued or clock.seconds(entry.created) > saved_at]
        taken = keep(reach, left, to_inbox=to_inbox or not is_cued, wait=1) if left else []
        state["candidates"] = []
        if reach.settings.get("notices") and not to_inbox:
            saved = next((each.saved for each in taken if each.saved), None)
            _tell(reach, saved, [entry for each in taken for proposal, entry in each.proposed if proposal])


def _tell(reach: Reach, saved: Saved | None, proposed: Sequence[Entry]) -> None:
    if saved:
        receipts.note(reach.place, f"memskill: {noting.receipt(saved, reach.place.root)}")
    if proposed:
        more = f" and {len(proposed) - 1} more" if proposed[1:] else ""
        waiting = sum(map(inbox.count, reach.places()))
        receipts.note(
            reach.place, f'memskill: Proposed "{proposed[0].title}"{more}. To review ({waiting}): memskill inbox'
        )


def recovered(reach: Reach, paths: Sequence[str], deadline: float) -> None:
    """At a start, once the files that were changed on disk are in history."""
    if paths and reach.settings.get("notices"):
        more = f" and {len(paths) - 1} more" if paths[1:] else ""
        receipts.note(reach.place, f"memskill: Put changes made on disk into history: {paths[0]}{more}.")
    _tidy(reach, deadline)


def _tidy(reach: Reach, deadline: float) -> None:
    if "capture.days" not in reach.settings.unknown:
        for place in filter(None, (reach.place, reach.private)):
            capture.expire(place, reach.settings.get("capture.days"))
    for state in unsaved.every(reach.place):
        if state.get("candidates") and time.time() - state.get("prompted", 0) > _ABANDONED_SECONDS:
            keep_candidates(reach, state["session"], deadline)
    unsaved.expire(reach.place)


def sweep(reach: Reach) -> list[str]:
    """Return the files that had changed."""
    if reach.fallback and not reach.places():
        raise NoVaultError(NO_VAULT)
    writer = reach.writer(reach.place)
    writer.require_history("a sweep")
    with writer.changing():
        pass
    if reach.settings.trusted:
        _tidy(reach, NEVER)
    return writer.recovered

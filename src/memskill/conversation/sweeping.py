"""Securing what is loose: edits made by hand go into history, and candidates that an agent left go to the inbox."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress

from memskill import clock, kinds
from memskill.entry import Entry, from_data
from memskill.errors import BusyError, NoVaultError
from memskill.results import Saved
from memskill.search.engine import NEVER
from memskill.storage import inbox, places, sessions, usage
from memskill.text import claims
from memskill.write import capture, receipt
from memskill.write.access import NO_VAULT, PRIVATE, SHARED, Access

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.write import intake

_EXTRACTED = "it was picked out of a conversation by rule"
# A conversation that has been silent for this long will send no stop.
_ABANDONED_SECONDS = 1800


def routed(access: Access, entry: Entry, folder: str) -> Entry:
    from memskill.write import placement, projects

    is_journal = placement.kind_for(entry) == kinds.JOURNAL
    return (
        entry._replace(path=projects.journal_for(access.place, places.real(folder))) if is_journal and folder else entry
    )


def keep(access: Access, entries: Sequence[Entry], *, to_inbox: bool, wait: float = 60) -> list[intake.Intake]:
    """What nobody has read goes to the private side. A proposal may be for the team, as the user reads it first."""
    from memskill.write import intake

    held, done = _EXTRACTED if to_inbox else "", []
    chosen = {entry: SHARED if to_inbox and not claims.may_be_personal(entry) else PRIVATE for entry in entries}
    for side in dict.fromkeys(chosen.values()):
        writer = access.writer_for(side if access.is_shared else "")
        own = [entry for entry in chosen if chosen[entry] == side]
        message, beside = "Extracted {count} from a conversation", intake.other_side(access, writer.place)
        done.append(intake.take(writer, own, op="write", message=message, held=held, wait=wait, beside=beside))
    return done


def keep_candidates(access: Access, session: str, deadline: float, *, to_inbox: bool = False) -> None:
    """They are dropped from the conversation's state only once they are safe."""
    access.without_model = access.without_model or deadline != NEVER
    with sessions.RecordingFile(access.place, session, deadline) as file, suppress(BusyError):
        # An agent that saved after a cue about a command has put it in its own words, which no rule would match.
        saved_at = usage.last_save(access.place)
        left = [routed(access, from_data(each), each.get("folder", "")) for each in file.load().candidates]
        is_cued = access.settings.get("policy") == "auto"
        left = [entry for entry in left if entry.quote or not is_cued or clock.seconds(entry.created) > saved_at]
        taken = keep(access, left, to_inbox=to_inbox or not is_cued, wait=1) if left else []
        file.save(file.load()._replace(candidates=()))
        if access.settings.get("notices") and not to_inbox:
            saved = next((each.saved for each in taken if each.saved), None)
            _tell(access, saved, [entry for each in taken for proposal, entry in each.proposed if proposal])


def _tell(access: Access, saved: Saved | None, proposed: Sequence[Entry]) -> None:
    if saved:
        usage.note_receipt(access.place, f"memskill: {receipt.line(saved, access.place.root)}")
    if proposed:
        more = f" and {len(proposed) - 1} more" if proposed[1:] else ""
        waiting = sum(map(inbox.count, access.places()))
        usage.note_receipt(
            access.place, f'memskill: Proposed "{proposed[0].title}"{more}. To review ({waiting}): memskill inbox'
        )


def recovered(access: Access, paths: Sequence[str], deadline: float) -> None:
    """At a start, once the files that were changed on disk are in history."""
    if paths and access.settings.get("notices"):
        more = f" and {len(paths) - 1} more" if paths[1:] else ""
        usage.note_receipt(access.place, f"memskill: Put changes made on disk into history: {paths[0]}{more}.")
    _tidy(access, deadline)


def _tidy(access: Access, deadline: float) -> None:
    if "capture.days" not in access.settings.unknown:
        for place in filter(None, (access.place, access.private)):
            capture.expire(place, access.settings.get("capture.days"))
    for state in sessions.recordings(access.place):
        if state.candidates and time.time() - state.prompted > _ABANDONED_SECONDS:
            keep_candidates(access, state.session, deadline)
    sessions.expire_recordings(access.place)


def sweep(access: Access) -> list[str]:
    """Return the files that had changed."""
    if access.fallback and not access.places():
        raise NoVaultError(NO_VAULT)
    writer = access.writer(access.place)
    writer.require_history("a sweep")
    with writer.changing():
        pass
    if access.settings.trusted:
        _tidy(access, NEVER)
    return writer.recovered

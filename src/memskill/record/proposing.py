"""Holding a write in the inbox."""

from __future__ import annotations

from memskill import clock, ids
from memskill.entry import Entry, differences
from memskill.record.change import Writer
from memskill.results import Proposal, Saved
from memskill.storage import inbox

_INCIDENTAL = frozenset(("id", "date", "created", "updated", "anchors"))


def propose(writer: Writer, reason: str, entry: Entry, base: Entry | None = None) -> Saved:
    """`base` is the entry that would be changed. Proposing the same thing twice leaves one proposal."""
    for waiting in inbox.waiting(writer.place):
        if waiting.base == base and _INCIDENTAL.issuperset(differences(waiting.entry, entry)):
            return Saved(outcome="proposed", proposal=waiting.id, message=reason)
    op = "update" if base else "write"
    proposal = Proposal(id=ids.new_id(ids.PROPOSAL), op=op, time=clock.now(), reason=reason, entry=entry, base=base)
    inbox.add(writer.place, proposal)
    return Saved(outcome="proposed", proposal=proposal.id, message=reason)

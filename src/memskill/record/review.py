"""Approving and rejecting what waits in the inbox."""

from __future__ import annotations

from memskill.errors import ConflictError, NotFoundError, RefusedError
from memskill.record import policy, remember, revise, route
from memskill.record.change import Writer
from memskill.record.replay import ClashError, carry
from memskill.results import Proposal, Saved
from memskill.storage import inbox


def not_waiting(proposal_id: str) -> NotFoundError:
    return NotFoundError(f"No proposal {proposal_id!r} is waiting. See those that are with `memskill inbox`.")


def _waiting(writer: Writer, proposal_id: str) -> Proposal:
    proposal = inbox.get(writer.place, proposal_id)
    if proposal is None:
        raise not_waiting(proposal_id)
    return proposal


def approve(writer: Writer, proposal_id: str, quote: str) -> Saved:
    """Approval is consent, so the entry keeps the confidence that it was proposed with."""
    if policy.judge(writer.actor._replace(policy="ask"), "", quote).held:
        raise RefusedError(
            "A proposal needs the user's word. Pass their answer with --quote, "
            f"or ask them to run `memskill inbox approve {proposal_id}`."
        )
    with writer.changing() as draft:
        proposal = _waiting(writer, proposal_id)
        entry = proposal.entry
        if proposal.base:
            current = draft.get(entry.id)
            try:
                merged = carry(current, proposal.base, entry)
            except ClashError as clash:
                raise ConflictError(
                    f"The {clash.fields[0]} of {entry.id} has changed since this was proposed. Edit the entry "
                    f"yourself, then run `memskill inbox reject {proposal_id}`."
                ) from None
            if merged.text != current.text:
                merged = merged._replace(confidence=policy.weaker(merged.confidence, entry.confidence))
            saved = revise.apply(writer, draft, current, merged)
        elif existing := draft.find(entry.id) or remember.repeated(draft, entry):
            saved = Saved(outcome="unchanged", entry=existing._replace(vault=writer.place.root))
        else:
            close = remember.close_to(writer, entry)
            saved = remember.create(writer, draft, route.route(draft, entry, entry.category, close), close)
        inbox.remove(writer.place, proposal)
        return saved


def reject(writer: Writer, proposal_id: str) -> Proposal:
    with writer.changing():
        proposal = _waiting(writer, proposal_id)
        inbox.remove(writer.place, proposal)
        return proposal

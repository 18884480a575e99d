"""Approving, editing and rejecting what waits in the inbox."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memskill.entry import Entry, weaker
from memskill.errors import ConflictError, UsageError
from memskill.merge.entries import ClashError
from memskill.results import Proposal, Saved
from memskill.storage import inbox
from memskill.text import dates
from memskill.write import placement, policy, proposals, remember, revise, screen
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.proposals import not_waiting
from memskill.write.replay import carry


def _waiting(writer: Writer, proposal_id: str) -> Proposal:
    proposal = inbox.get(writer.place, proposal_id)
    if proposal is None:
        raise not_waiting(proposal_id)
    return proposal


def approve(writer: Writer, proposal_id: str, *, keep_both: bool = False) -> Saved:
    """Approval is consent: an entry keeps its confidence, unless the user approves their own extracted words."""
    with writer.changing() as draft:
        proposal = _waiting(writer, proposal_id)
        old = None if keep_both or not proposal.replaces else draft.find(proposal.replaces)
        replaced = (old.id,) if old and old.status == "active" else ()
        if proposal.op == proposals.REPLACE:
            saved = _replace(writer, draft, proposal, replaced)
        elif proposal.base:
            saved = _update(writer, draft, proposal, proposal.base)
        elif existing := draft.find(proposal.entry.id) or remember.repeated(draft, proposal.entry):
            saved = Saved(outcome="unchanged", entry=existing._replace(vault=writer.place.root))
        else:
            entry = proposal.entry._replace(supersedes=(*proposal.entry.supersedes, *replaced))
            said = dates.absolute(entry.quote, entry.date)
            is_own_word = entry.confidence == "unverified" and policy.is_text(said, entry.text)
            if is_own_word and writer.actor.by == policy.USER:
                entry = entry._replace(confidence="confirmed")
            close = remember.close_to(writer, entry)
            saved = remember.create(writer, draft, placement.route(draft, entry, entry.category, close), close)
        screen.release(writer.place.root, saved.entry)
        inbox.remove(writer.place, proposal)
        return saved


def _replace(writer: Writer, draft: Draft, proposal: Proposal, replaced: tuple[str, ...]) -> Saved:
    entry = draft.find(proposal.entry.id)
    if entry is None or not replaced:
        return Saved(outcome="unchanged", message="Nothing was replaced")
    new = placement.as_successor(draft, entry._replace(supersedes=(*entry.supersedes, *replaced)))
    placement.supersede(draft, new, replaced)
    return revise.apply(writer, draft, entry, new)


def _update(writer: Writer, draft: Draft, proposal: Proposal, base: Entry) -> Saved:
    current = draft.get(base.id)
    try:
        merged = carry(current, base, proposal.entry)
    except ClashError as clash:
        raise ConflictError(
            f"The {clash.fields[0]} of {base.id} has changed since this was proposed. Edit the entry "
            f"yourself, then run `memskill inbox reject {proposal.id}`."
        ) from None
    if merged.text != current.text:
        merged = merged._replace(confidence=weaker(merged.confidence, proposal.entry.confidence))
    return revise.apply(writer, draft, current, merged)


def edit(writer: Writer, proposal_id: str, values: Mapping[str, Any], quote: str) -> Proposal:
    """Reword a proposal, which goes on waiting. `values` are screened already."""
    with writer.changing():
        proposal = _waiting(writer, proposal_id)
        if proposal.op in (proposals.REPLACE, *proposals.ACTIONS):
            raise UsageError(f"Its entry is saved already. Change it with `memskill edit {proposal.entry.id}`.")
        entry = revise.reworded(writer, proposal.entry, values, quote)[0]
        if writer.actor.by != policy.USER and entry != proposal.entry:
            # A yes to the old words, or the user's own sentence, must not pass for these.
            entry = entry._replace(confidence=weaker(entry.confidence, "probable"))
        inbox.add(writer.place, edited := proposal._replace(entry=entry))
        return edited


def reject(writer: Writer, proposal_id: str) -> Proposal:
    with writer.changing():
        proposal = _waiting(writer, proposal_id)
        proposals.reject(writer, proposal)
        return proposal

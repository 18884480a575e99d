"""Shared or private: which vault takes a new entry, and moving one from a vault to another."""

from __future__ import annotations

from memskill import ids
from memskill.entry import Entry
from memskill.errors import UsageError
from memskill.results import Notice, Proposal, Saved
from memskill.search import similar
from memskill.storage import inbox
from memskill.storage.places import Place
from memskill.text import claims
from memskill.write import policy, proposals, remember, revise
from memskill.write.access import PERSONAL, PRIVATE, SHARED, Access
from memskill.write.change import Writer
from memskill.write.draft import Draft

ABOUT_THE_USER = "it may be about you rather than the project"
REWORDED = "these are the agent's words, not yours"


def for_new(access: Access, entry: Entry, *, is_proposed: bool) -> tuple[Writer, str]:
    """The vault for a new entry; and why it is the private one, unless the caller chose that."""
    if access.saves_to == SHARED and entry.type == "user":
        raise UsageError("An entry of the type `user` is about you, and is never shared. Give it another type.")
    if access.saves_to or not access.is_shared:
        side = access.saves_to or (PERSONAL if access.personal and entry.type == "user" else "")
        if side != SHARED or not access.is_shared:
            return access.writer_for(side), ""
    elif entry.type == "user":
        return access.writer_for(PERSONAL), ""
    shared = access.writer_for(SHARED)
    verdict = policy.judge(shared.actor, entry, entry.quote)
    # The user reads a proposal before it is saved.
    is_approved = verdict.may_share or verdict.held or is_proposed or (access.saves_to and verdict.is_yes)
    if (access.saves_to and is_approved) or _has(access, access.place, entry):
        return shared, ""
    if claims.may_be_personal(entry) and not access.saves_to:
        return access.writer_for(PRIVATE), ABOUT_THE_USER
    if not is_approved:
        return access.writer_for(PRIVATE), REWORDED
    if access.private and (_has(access, access.private, entry) or _case(access, access.private, entry)):
        return access.writer_for(PRIVATE), "it repeats or corrects a private entry"
    return shared, ""


def _has(access: Access, place: Place, entry: Entry) -> bool:
    """Whether saving the entry there would change nothing."""
    twin = remember.repeated(Draft(access.library([place]).shelves[0]), entry)
    return twin is not None and set(entry.tags) <= set(twin.tags) and set(entry.files) <= set(twin.files)


def _case(access: Access, place: Place, entry: Entry) -> similar.Replacement | None:
    return similar.best_replacement(entry, similar.rivals(access.library([place]).shelves[0], entry))


def told(access: Access, saved: Saved, why: str, replaced: Entry | None = None) -> Saved:
    """Say why an entry is private. Where it would replace a shared one, ask whether to share it in that one's place."""
    entry = saved.entry
    if not why or entry is None or saved.outcome != "created":
        return saved
    message = f"It is private, as {why}. To share it with your team: memskill move {entry.id} --shared"
    saved = saved._replace(warnings=(Notice(code=PRIVATE, message=message), *saved.warnings))
    if replaced:
        case = similar.Replacement(
            old=replaced, reasons=("the agent saved it in place of that one",), points=0, is_correction=False
        )
    elif why != REWORDED or not (found := _case(access, access.place, entry)):
        return saved
    else:
        case = found
    shared = access.writer_for(SHARED)
    asked = proposals.propose(
        shared, policy.NOT_APPROVED, entry, case=case, op=proposals.MOVE, arguments={"to": SHARED}
    )
    return proposals.with_question(saved, asked, case)


def redirect(access: Access, holder: Writer, proposal: Proposal) -> Writer:
    """Have a proposal wait for the other side, so that its entry is never written to this one."""
    target = access.writer_for(access.saves_to)
    if target.place == holder.place:
        return holder
    if proposal.op != "write" or proposal.entry.supersedes:
        raise UsageError(f"{proposal.id} changes an entry where it is. Approve it as it stands, then move that entry.")
    inbox.add(target.place, proposal._replace(replaces="", reasons=()))
    inbox.remove(holder.place, proposal)
    return target


def move(access: Access, source: Writer, entry_id: str, side: str, replaced: tuple[str, ...] = ()) -> Saved:
    """One change, in the history of both vaults. The copy comes first, so that nothing is lost in between."""
    target = access.writer_for(side)
    source.require_history("a move")
    with source.changing() as draft:
        # Fails now, before anything is written, if the entry cannot leave its file.
        draft.remove(entry := draft.get(entry_id))
    if target.place == source.place:
        return Saved(outcome="unchanged", entry=entry._replace(vault=source.place.root))
    source.change_id = target.change_id = ids.new_id(ids.CHANGE)
    copied = target.take_in(entry, f"Moved to the {side} vault", replaced)
    left = revise.give_up(source, entry.id, f"Moved to the {side} vault")
    return copied._replace(warnings=(*copied.warnings, *left.warnings))

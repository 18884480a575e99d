"""The inbox: the proposals and the merge conflicts that wait for the user, and their answers to them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from memskill import clock, kinds
from memskill.entry import Entry, differences, in_words, weaker
from memskill.errors import ConflictError, NotFoundError, UsageError
from memskill.formats.memory_file import read_lines, revised_lines
from memskill.merge.entries import ClashError
from memskill.reports.review import Answered
from memskill.results import Proposal, Saved
from memskill.search import conflicts
from memskill.storage import answers, inbox, places
from memskill.text import dates, diffs
from memskill.write import personal, placement, policy, proposals, remember, revise, screen
from memskill.write.access import PRIVATE, Access
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.history import ChangeLog
from memskill.write.proposals import not_waiting
from memskill.write.replay import carry

_NOT_IN_DIFF = ("updated", "by", "author", "anchors", "text")


class Inbox:
    """The inboxes of all vaults in reach, as one. A version that lost in a merge is shown as a proposal."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def waiting(self) -> list[Proposal]:
        if token := self._access.token:
            # Only the caller's own. Others may have come out of conversations on the server's machine.
            return [each for each in inbox.waiting(self._access.place) if each.caller == token.caller]
        return [proposal for shelf in self._access.library().shelves for proposal in conflicts.with_proposals(shelf)]

    def named(self, ids: Sequence[str]) -> list[Proposal]:
        """All are looked up first, so that a slip in one id changes nothing."""
        waiting = {proposal.id: proposal for proposal in self.waiting()}
        for proposal_id in ids:
            if proposal_id not in waiting:
                raise not_waiting(proposal_id)
        return [waiting[each] for each in dict.fromkeys(ids)]

    def diff(self, proposal: Proposal) -> list[str]:
        """What a proposal would change. Each line starts with `+`, `-` or a space."""
        new, old, replaced = proposal.entry, proposal.base, self._replaced(proposal)
        if proposal.op in proposals.ACTIONS and not replaced:
            sign = "-" if proposal.op == proposals.FORGET else " "
            return [sign + line for line in new.text.split("\n")]
        if old is None:
            gone = [f"-{line}" for line in replaced.text.split("\n")] if replaced else []
            return [*gone, *(f"+{line}" for line in new.text.split("\n"))]
        lines = []
        for field in differences(old, new):
            for sign, entry in (("-", old), ("+", new)):
                shown = in_words(entry, field)
                if shown and field not in _NOT_IN_DIFF:
                    lines.append(f"{sign}{field.replace('_', ' ')}: {shown}")
        if old.text != new.text:
            was, now = old.text.split("\n") if old.text else [], new.text.split("\n")
            lines += diffs.hunks(was, now, context=len(was) + len(now))[1:]
        return lines

    def _replaced(self, proposal: Proposal) -> Entry | None:
        """The entry that would no longer hold."""
        old_ids = _replaced_ids(proposal)
        for place in self._access.places():
            if old_ids and (old := self._access.shelf(place).get(old_ids[0])):
                return old
        return None

    def action(self, proposal: Proposal) -> str:
        """What approving it does, in a few words."""
        entry, given, replaced = proposal.entry, dict(proposal.arguments), ", ".join(_replaced_ids(proposal))
        if proposal.op == conflicts.OP:
            version = f"{entry.author}'s version" if entry.author else "this version"
            return f"conflict: take {version} of {entry.id}" if proposal.base else f"conflict: keep {version}"
        if proposal.op == proposals.FORGET:
            return f"forget {entry.id}"
        if proposal.op == proposals.LINK:
            note = f": {given['note']}" if "note" in given else ""
            return f"{'unlink' if 'remove' in given else 'link'} {entry.id} and {given['other']}{note}"
        if proposal.op == proposals.REPLACE:
            return f"let {entry.id} replace {proposal.replaces}"
        if proposal.op == proposals.MOVE:
            targets = (f"the {value} vault" if name == "to" else f"{name} {value}" for name, value in given.items())
            what, replaced = f"move {entry.id} to {', '.join(targets)}", proposal.replaces
        else:
            what = f"change {entry.id}" if proposal.base else f"add to {entry.path}"
            # Approving may show the entry to others, so the user is told who gets it.
            if os.path.basename(entry.vault) == places.SHARED:
                what += ", shared"
            elif (kind := places.at(entry.vault).kind) != "project":
                what += f", {kind}"
        return f"{what}, in place of {replaced}" if replaced else what

    def approve(self, proposal_id: str, *, quote: str = "", keep_both: bool = False) -> Saved:
        """A new entry goes to the vault that was chosen with `Vault.saving_to`, if one was."""
        access, quote = self._access, screen.line(quote, "The quote")
        writer, proposal = self._find(proposal_id)
        policy.require_word(writer.actor, quote, f"memskill inbox approve {proposal_id}")
        if proposal is None:
            proposal = conflicts.proposal(*access.library().locate(proposal_id))
            rival, saved = proposal.base, _take_version(writer, proposal_id, keep_both=keep_both)
        else:
            if access.saves_to:
                writer = _redirect(writer, access.writer_for(access.saves_to), proposal)
            rival, saved = self._replaced(proposal), self._carry_out(writer, proposal, keep_both=keep_both)
        proposals.note_answer(writer.place, proposal, answers.APPROVED, saved.change)
        if keep_both and rival:
            # The user has judged this pair, so lint need not ask again.
            answers.ignore(writer.place, {answers.pair_name([rival, saved.entry or proposal.entry]): "kept both"})
        return saved

    def _carry_out(self, writer: Writer, proposal: Proposal, *, keep_both: bool) -> Saved:
        access = self._access
        if proposal.op not in proposals.ACTIONS:
            return _approve_wording(writer, proposal.id, keep_both=keep_both)
        entry = proposal.entry
        if access.library().locate(entry.id)[1].body != entry.body:
            raise ConflictError(
                f"{entry.id} has changed since this was proposed. Read it again, and {proposal.op} it yourself if that "
                f"still holds. Then run `memskill inbox reject {proposal.id}`."
            )
        replaced = (proposal.replaces,) if proposal.replaces and not keep_both else ()
        holder = access.writer_of(entry.id)
        saved = revise.perform(access, holder, proposal.op, entry.id, dict(proposal.arguments), replaced)
        inbox.remove(writer.place, proposal)
        return saved

    def reword(self, proposal_id: str, *, quote: str = "", **given: Any) -> Proposal:
        """Change fields of a proposal's entry. It goes on waiting."""
        values = screen.fields(self._access.place.project, **given)
        quote = screen.field("quote", quote)
        if not values:
            raise UsageError("Say what to change: the text or the title.")
        if values.get("title") == "":
            raise UsageError("The title is empty. Give one, or leave the title as it is.")
        writer, proposal = self._find(proposal_id)
        if proposal is None:
            revise.edit(self._access, proposal_id, values, quote, may_share=True)
            return conflicts.proposal(*self._access.library().locate(proposal_id))
        with writer.changing():
            proposal = _still_waiting(writer, proposal_id)
            if proposal.op in (proposals.REPLACE, *proposals.ACTIONS):
                raise UsageError(f"Its entry is saved already. Change it with `memskill edit {proposal.entry.id}`.")
            entry = revise.reworded(writer, proposal.entry, values, quote)[0]
            if writer.actor.by != policy.USER and entry != proposal.entry:
                # A yes to the old words, or the user's own sentence, must not pass for these.
                entry = entry._replace(confidence=weaker(entry.confidence, "probable"))
            is_personal = personal.is_added(entry, proposal.entry)
            proposal = proposal._replace(entry=entry)
            inbox.add(writer.place, proposal)
        access = self._access
        is_new = proposal.op == "write" and not entry.supersedes
        if is_personal and is_new and access.is_shared and writer.place == access.place:
            return _still_waiting(_redirect(writer, access.writer_for(PRIVATE), proposal), proposal_id)
        return proposal

    def reject(self, proposal_id: str) -> Proposal:
        writer, proposal = self._find(proposal_id)
        if proposal is None:
            proposal = _drop_version(writer, proposal_id)
        else:
            with writer.changing():
                proposal = _still_waiting(writer, proposal_id)
                proposals.reject(writer, proposal)
        self._access.tell_user(f'Rejected "{proposal.entry.title}" ({proposal.entry.id}), which waited in the inbox.')
        return proposal

    def answered(self) -> list[Answered]:
        """The answers that can still be taken back, the latest first."""
        found = (each for place in self._access.places() for each in answers.listed(place))
        standing = (each for each in found if each.answer != answers.UNDONE)
        return sorted(standing, key=lambda each: each.time, reverse=True)

    def restore(self, proposal_id: str, *, quote: str = "") -> Saved:
        """Take back an answer, so that the proposal waits again."""
        for place in self._access.places():
            answered = answers.get(place, proposal_id)
            if answered is None or answered.answer == answers.UNDONE:
                continue
            if answered.change:
                return ChangeLog(self._access).undo(answered.change, quote)
            writer = self._access.writer(place)
            with writer.changing():
                proposals.put_back(writer, answered.proposal)
            message = f'"{answered.proposal.entry.title}" is back in the inbox'
            return Saved(outcome="undone", proposal=proposal_id, message=message)
        raise NotFoundError(f"No answer to {proposal_id!r} is kept. See those that are with `memskill inbox restore`.")

    def _find(self, proposal_id: str) -> tuple[Writer, Proposal | None]:
        """The vault in which it waits, and the proposal; or None, if the id is of a version that lost in a merge."""
        access = self._access
        for place in access.places():
            if proposal := inbox.get(place, proposal_id):
                return access.writer(place), proposal
        for shelf in access.library().shelves:
            if (entry := shelf.get(proposal_id)) and entry.conflict_with:
                return access.writer(shelf.place), None
        raise not_waiting(proposal_id)


def _replaced_ids(proposal: Proposal) -> list[str]:
    superseded = () if proposal.base else proposal.entry.supersedes
    return [each for each in (proposal.replaces, *superseded) if each]


def _still_waiting(writer: Writer, proposal_id: str) -> Proposal:
    """Read again under the lock, since another process may have answered it."""
    proposal = inbox.get(writer.place, proposal_id)
    if proposal is None:
        raise not_waiting(proposal_id)
    return proposal


def _redirect(holder: Writer, target: Writer, proposal: Proposal) -> Writer:
    """Have a proposal wait for the other side, so that its entry is never written to this one."""
    if target.place == holder.place:
        return holder
    if proposal.op != "write" or proposal.entry.supersedes:
        raise UsageError(f"{proposal.id} changes an entry where it is. Approve it as it stands, then move that entry.")
    inbox.add(target.place, proposal._replace(replaces="", reasons=()))
    inbox.remove(holder.place, proposal)
    return target


def _approve_wording(writer: Writer, proposal_id: str, *, keep_both: bool) -> Saved:
    with writer.changing() as draft:
        proposal = _still_waiting(writer, proposal_id)
        old = draft.find(proposal.replaces) if proposal.replaces and not keep_both else None
        replaced = (old.id,) if old and old.status == "active" else ()
        if proposal.op == proposals.REPLACE:
            saved = _replace(writer, draft, proposal, replaced)
        elif proposal.base:
            saved = _update(writer, draft, proposal, proposal.base)
        else:
            saved = _create(writer, draft, proposal.entry, replaced)
        screen.release(writer.place.root, saved.entry)
        inbox.remove(writer.place, proposal)
        return saved


def _create(writer: Writer, draft: Draft, entry: Entry, replaced: tuple[str, ...]) -> Saved:
    """Approval is consent: an entry keeps its confidence, unless the user approves their own extracted words."""
    if existing := draft.find(entry.id) or remember.repeated(draft, entry):
        return writer.unchanged(existing)
    entry = entry._replace(supersedes=(*entry.supersedes, *replaced))
    is_quoted = policy.is_text(dates.absolute(entry.quote, entry.date), entry.text)
    if is_quoted and entry.confidence == "unverified" and writer.actor.by == policy.USER:
        entry = entry._replace(confidence="confirmed")
    close = remember.close_to(writer, entry)
    return remember.create(writer, draft, placement.route(draft, entry, entry.category, close), close)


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


def _lost_version(draft: Draft, copy_id: str) -> Entry:
    found = draft.find(copy_id)
    if found is None or not found.conflict_with:
        raise proposals.not_waiting(copy_id)
    return found


def _remove_version(draft: Draft, copy: Entry) -> None:
    """A successor that lost may have replaced entries of its own side. They lead to the winner from now on."""
    draft.remove(copy)
    for older in filter(None, map(draft.find, copy.supersedes)):
        if older.superseded_by == copy.id:
            draft.update(older._replace(superseded_by=copy.conflict_with))


def _take_version(writer: Writer, copy_id: str, *, keep_both: bool) -> Saved:
    writer.require_history("settling a conflict")
    with writer.changing() as draft:
        copy = _lost_version(draft, copy_id)
        winner = None if keep_both else draft.find(copy.conflict_with)
        lines = draft.file(copy.path).lines_of(copy.id)
        was = read_lines(copy.path, lines)._replace(id=copy.id)
        new = was._replace(conflict_with="", updated=clock.today())
        if winner is None:
            draft.file(copy.path).rewrite(copy.id, revised_lines(copy.path, lines, was, new))
        else:
            _remove_version(draft, copy)
            # Its place among other entries stays the winner's.
            kept = ("id", "path", "links", "status", "superseded_by", "supersedes", "valid_to")
            new = new._replace(**{name: getattr(winner, name) for name in kept})
            # The user has seen this version under its own id, which goes on finding it.
            new = new._replace(aliases=tuple(dict.fromkeys((*winner.aliases, copy.id))))
            if kinds.kind_of(copy.path) == kinds.kind_of(winner.path):
                draft.file(winner.path).rewrite(winner.id, revised_lines(copy.path, lines, was, new))
            else:
                draft.update(placement.portable(new)._replace(type=winner.type, skill=winner.skill))
        message = f'{"Took" if winner else "Kept"} the other version in {new.path}: "{new.title}"'
        return writer.commit(draft, "update", message, outcome="updated", entry=new)


def _drop_version(writer: Writer, copy_id: str) -> Proposal:
    writer.require_history("settling a conflict")
    with writer.changing() as draft:
        copy = _lost_version(draft, copy_id)
        dropped = conflicts.proposal(writer.shelf, copy)
        _remove_version(draft, copy)
        message = f'Dropped the other version from {copy.path}: "{copy.title}"'
        saved = writer.commit(draft, "forget", message, outcome="forgotten")
        proposals.note_answer(writer.place, dropped, answers.REJECTED, saved.change)
        return dropped

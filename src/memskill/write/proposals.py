"""Making a proposal, rejecting one, and dropping those that have nothing left to ask."""

from __future__ import annotations

import json
from collections.abc import Mapping

from memskill import clock, ids
from memskill.entry import Entry, differences, to_data
from memskill.errors import NotFoundError
from memskill.reports.review import Answered
from memskill.results import Notice, Proposal, Saved
from memskill.search import conflicts
from memskill.search.similar import Replacement
from memskill.storage import answers, files, inbox
from memskill.storage.places import Place
from memskill.text import prose, sameness, secrets
from memskill.write.change import Writer
from memskill.write.declined import REJECTED, Declined

REPLACE = "replace"
# These ask for something to be done to an entry, and not for a wording.
FORGET, MOVE, LINK = ACTIONS = ("forget", "move", "link")
_INCIDENTAL = frozenset(("id", "date", "created", "updated", "anchors", "source"))
_STALE_SECONDS = 30 * 86400
_REJECTED = "The user rejected this before, so it was not proposed again. Only their own word can save it"


def _asked(proposal: Proposal) -> tuple[Entry, str]:
    """What a proposal asks for, and about which entry: the two things by which it is known again."""
    entry, base = proposal.entry, proposal.base
    if proposal.op in ACTIONS:
        return Entry(id=entry.id, text=ids.digest(json.dumps([proposal.op, proposal.arguments]))), entry.id
    if base is None:
        return entry, proposal.replaces if proposal.op == REPLACE else ""
    changed = {name: to_data(entry).get(name) for name in differences(base, entry) if name not in _INCIDENTAL}
    return Entry(id=entry.id, text=ids.digest(json.dumps(changed))), base.id


def propose(
    writer: Writer,
    reason: str,
    entry: Entry,
    base: Entry | None = None,
    *,
    replacement: Replacement | None = None,
    op: str = "",
    arguments: Mapping[str, str] | None = None,
    rests_on: str | None = None,
) -> Saved:
    """`base` is the entry that would be changed. Proposing the same thing twice leaves one proposal.

    `rests_on` is given, if only as an empty string, for what nobody asked to have saved. Such a proposal expires.
    """
    proposal = Proposal(
        id=ids.new_id(ids.PROPOSAL),
        op=op or ("update" if base else "write"),
        time=clock.now(),
        reason=reason,
        entry=secrets.masked(entry),
        base=secrets.masked(base) if base else None,
        replaces=replacement.old.id if replacement else "",
        reasons=replacement.reasons if replacement else (),
        caller=writer.actor.caller,
        arguments=tuple((name, value) for name, value in (arguments or {}).items() if value),
        rests_on=rests_on or "",
        expires="" if rests_on is None else clock.later(_STALE_SECONDS),
    )
    for waiting in inbox.waiting(writer.place):
        is_twin = all(
            getattr(waiting, name) == getattr(proposal, name) for name in ("base", "op", "caller", "arguments")
        )
        if is_twin and _INCIDENTAL.issuperset(differences(waiting.entry, proposal.entry)):
            return Saved(outcome="proposed", proposal=waiting.id, message=reason)
    asked, about = _asked(proposal)
    if writer.actor.by != "user" and Declined(writer.place).why(asked, about=about, only=REJECTED):
        return Saved(outcome="unchanged", message=_REJECTED)
    inbox.add(writer.place, proposal)
    return Saved(outcome="proposed", proposal=proposal.id, message=reason)


def ask_if_replaces(writer: Writer, saved: Saved, replacement: Replacement | None) -> Saved:
    """After an entry was written, ask whether it replaces an older one."""
    if replacement is None or saved.entry is None:
        return saved
    asked = propose(
        writer, "only the user can say that an entry no longer holds", saved.entry, replacement=replacement, op=REPLACE
    )
    return with_question(saved, asked, replacement)


def with_question(saved: Saved, asked: Saved, replacement: Replacement, then: str = "If so") -> Saved:
    message = (
        f'It may replace "{replacement.old.title}" ({replacement.old.id}): {"; ".join(replacement.reasons)}. '
        f"{then}: memskill inbox approve {asked.proposal}"
    )
    notices = (Notice(code="may-replace", message=message),) if asked.proposal else ()
    return saved._replace(proposal=asked.proposal, warnings=(*saved.warnings, *notices))


def reject(writer: Writer, proposal: Proposal) -> None:
    asked, about = _asked(proposal)
    Declined(writer.place).add(REJECTED, asked, about=about)
    note_answer(writer.place, proposal, answers.REJECTED)
    inbox.remove(writer.place, proposal)


def note_answer(place: Place, proposal: Proposal, answer: str, change: str | None = None) -> None:
    answers.expire(place)
    answers.note(place, Answered(proposal=proposal, answer=answer, time=clock.now(), change=change or ""))


def put_back(writer: Writer, proposal: Proposal) -> None:
    """Take back an answer that changed nothing in the vault."""
    asked, about = _asked(proposal)
    Declined(writer.place).withdraw(REJECTED, asked, about=about)
    # The user asked for it, so it waits for as long as they like.
    inbox.add(writer.place, proposal._replace(expires=""))
    files.remove(answers.path(writer.place, proposal.id))


def follow_undo(place: Place, change_id: str, undo_id: str) -> list[Proposal]:
    """Undoing an approval puts its proposal back, and a redo takes it out again. Return those that came back."""
    returned = []
    for answered in (each for each in answers.listed(place) if each.change == change_id):
        proposal, is_redo = answered.proposal, answered.answer == answers.UNDONE
        if proposal.op == conflicts.OP:
            # It is an entry of the vault, so the undo itself has brought it back.
            files.remove(answers.path(place, proposal.id))
            continue
        (inbox.remove if is_redo else inbox.add)(place, proposal._replace(expires=""))
        note_answer(place, proposal, answers.APPROVED if is_redo else answers.UNDONE, undo_id)
        returned += [] if is_redo else [proposal]
    return returned


def repeats(extracted: Entry, other: Entry) -> bool:
    """Whether another entry has the same text, or rewords the very sentence that this one was taken from."""
    if sameness.is_same(extracted.text, other.text):
        return True
    quote = inbox.with_quote(other).quote
    quoted = [quote, *prose.sentences(quote)] if quote else []
    is_quoted = any(sameness.is_same(each, text) for each in quoted for text in (extracted.text, extracted.quote))
    return is_quoted and sameness.compare(extracted.text, other.text) != sameness.OPPOSITE


def settle(writer: Writer, entry: Entry) -> None:
    """Drop the proposals that an entry which was just written leaves with nothing to ask."""
    for waiting in inbox.waiting(writer.place):
        if waiting.op == REPLACE:
            is_moot = waiting.replaces in entry.supersedes or waiting.entry.id in entry.supersedes
        else:
            is_extracted = waiting.op == "write" and bool(waiting.rests_on or waiting.entry.confidence == "unverified")
            is_moot = is_extracted and repeats(waiting.entry, entry)
        if is_moot and (not writer.actor.caller or waiting.entry.namespace == entry.namespace):
            inbox.remove(writer.place, waiting)


def not_waiting(proposal_id: str) -> NotFoundError:
    return NotFoundError(f"No proposal {proposal_id!r} is waiting. See those that are with `memskill inbox`.")

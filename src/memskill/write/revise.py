"""Changing an entry that exists: edit, confirm, move, link, forget."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from memskill import clock, ids, kinds
from memskill.anchors import checking
from memskill.entry import TRIGGERS, Entry, differences, weaker
from memskill.errors import ConflictError, RefusedError, UsageError
from memskill.merge.entries import INCIDENTAL
from memskill.results import Saved
from memskill.search.engine import NEVER
from memskill.search.library import is_due
from memskill.storage import inbox, places, usage
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.text import claims, secrets, triggers
from memskill.write import personal, placement, policy, proposals, screen
from memskill.write.access import PERSONAL, SHARED, Access
from memskill.write.change import Writer
from memskill.write.declined import FORGOTTEN, Declined
from memskill.write.draft import Draft

_REMOVING = ("forget", "remove", "delete")


def edit(
    access: Access, entry: str | Entry, values: Mapping[str, Any], quote: str, *, may_share: bool = False
) -> Saved:
    """`values` come from `screen.fields`. Given an `Entry`, the edit is refused if the entry is no longer that.

    With `may_share`, an agent's rewording of a shared entry does not wait, as the result itself goes on waiting.
    """
    if not values:
        raise UsageError("Say what to change: the text, title, summary, tags, files, triggers or validity.")
    if values.get("title") == "":
        raise UsageError("The title is empty. Give one, or leave the title as it is.")
    quote = screen.field("quote", quote)
    entry_id = entry if isinstance(entry, str) else entry.id
    writer = access.writer_of(entry_id)
    is_shared = access.is_shared and writer.place == access.place
    with writer.changing() as draft:
        old = draft.get(entry_id)
        if isinstance(entry, Entry):
            shown = secrets.masked(old)._replace(context=entry.context, quote=entry.quote)
            if not INCIDENTAL.issuperset(differences(entry, shown)):
                raise ConflictError(f"{old.id} has changed since you read it. Read it again, then repeat the edit.")
        new, verdict = reworded(writer, old, values, quote)
        if values.get("always") is False and not verdict.held:
            usage.note_said_again(access.place, old.id, holds=False)
        if new == old:
            return writer.unchanged(old)
        new = new._replace(updated=clock.today())
        if is_shared and personal.must_wait(writer.actor, new, old):
            if may_share:
                raise RefusedError(f"Nothing was changed: {personal.WAITS}. Approve it first, then edit the entry.")
            verdict = verdict._replace(held=verdict.held or personal.WAITS)
        may_share = may_share or verdict.may_share or (verdict.is_yes and new.body == old.body)
        if verdict.held or (is_shared and not may_share):
            return proposals.propose(writer, verdict.held or policy.NOT_APPROVED, new, old)
        saved = apply(writer, draft, old, new)
        if new.confidence == "confirmed" and new.text != old.text:
            screen.release(writer.place.root, saved.entry)
        return personal.noted(saved, old) if is_shared else saved


def apply(writer: Writer, draft: Draft, old: Entry, new: Entry, op: str = "update") -> Saved:
    changed = [field for field in differences(old, new) if field not in ("updated", "anchors", "by", "author")]
    if not changed:
        return writer.unchanged(old)
    writer.require_history("an edit")
    if new.text != old.text:
        new = policy.stored(new)
    draft.update(new)
    message = f'Updated {new.path}: "{new.title}" ({", ".join(changed)})'
    return writer.commit(draft, op, message, outcome="updated", entry=new)


def reworded(writer: Writer, old: Entry, values: Mapping[str, Any], quote: str) -> tuple[Entry, policy.Verdict]:
    """An entry after an edit, and what the policy says of that edit."""
    shown, values = secrets.masked(old), dict(values)
    if phrase := values.pop("add_context", ""):
        # First, so that it is among those that get a vector.
        values["context"] = "; ".join(triggers.phrases(f"{phrase}; {values.get('context', old.context)}"))
    values = {name: getattr(old, name) if value == getattr(shown, name) else value for name, value in values.items()}
    new = _following_text(old, old._replace(**values), values)
    verdict = policy.judge(writer.actor, new, quote, old)
    if new == old:
        return old, verdict
    if "text" in values or "valid_to" in values or "valid_from" in values:
        screen.check(new if "text" in values else new._replace(text="-"))
    if (new.valid_to, new.expires, new.valid_from) != (old.valid_to, old.expires, old.valid_from):
        # Ending an entry's time removes it from recall, which the sentence that once stated it does not permit.
        verdict = verdict._replace(held=verdict.held or policy.holds(writer.actor, quote, (*_REMOVING, "until"), old))
    if (new.files, new.text) != (old.files, old.text):
        new = new._replace(anchors=_anchors_after_edit(writer.place, old, new))
    if new.text != old.text:
        new = new._replace(confidence=verdict.confidence, quote=verdict.quote, by=writer.actor.by)
        new = new._replace(author=writer.actor.author if old.author or old.created else "")
    elif writer.actor.by == policy.AGENT and not set(differences(old, new)) <= set(TRIGGERS):
        new = new._replace(confidence=weaker(old.confidence, verdict.confidence))
    return new, verdict


def _following_text(old: Entry, new: Entry, given: Mapping[str, Any]) -> Entry:
    """A title and keywords that were made from the text are made again, so that the old wording stops matching."""
    if new.text != old.text and "title" not in given and claims.has_made_title(old) and old.created:
        new = new._replace(title=claims.title(new.text))
    if "tags" not in given and old.tags and placement.has_default_tags(old):
        new = new._replace(tags=placement.default_tags(new))
    return new


def _anchors_after_edit(place: Place, old: Entry, new: Entry) -> tuple[str, ...]:
    """Anchors for a new wording. A file that is gone and still named keeps its anchor, and so its warning."""
    fresh = placement.anchors(place, new)
    named = {*checking.listed(place.project, new), *checking.in_text(place.project, new)}
    missing = named - checking.held(new._replace(anchors=fresh)).keys()
    return (*fresh, *(f"{path}@{blob}" for path, blob in checking.held(old).items() if path in missing))


def confirm(access: Access, entry_id: str) -> Saved:
    writer = access.writer_of(entry_id)
    with writer.changing() as draft:
        old = draft.get(entry_id)
        screen.release(writer.place.root, old)
        new = _rechecked(writer.place, old)._replace(confidence="confirmed")
        if old.status == "archived" and not kinds.is_archived(old.path):
            new = new._replace(status="active", updated=clock.today())
        elif new.confidence == old.confidence:
            return _recheck(writer, draft, old, new)
        return apply(writer, draft, old, new, "confirm")


def recheck(access: Access, entry_id: str) -> Saved:
    """Upkeep, so it needs nobody's word: it changes no wording but the paths of files that moved."""
    writer = access.writer_of(entry_id)
    with writer.changing() as draft:
        old = draft.get(entry_id)
        return _recheck(writer, draft, old, _rechecked(writer.place, old))


def _recheck(writer: Writer, draft: Draft, old: Entry, new: Entry) -> Saved:
    if new == old:
        return writer.unchanged(old)
    writer.require_history("a recheck")
    new = new._replace(updated=clock.today())
    draft.update(new)
    return writer.commit(draft, "update", f'Rechecked {new.path}: "{new.title}"', outcome="updated", entry=new)


def _rechecked(place: Place, entry: Entry) -> Entry:
    """An entry that was found still true: it follows the files that moved, and lets go of those that are gone."""
    with checking.Checker(place.project, NEVER) as checker:
        findings = [] if place.kind == "personal" else checker.findings(entry)
    moves = {path: moved_to for path, _, _, moved_to in findings if moved_to}
    gone = {path for path, code, _, _ in findings if code == "file-deleted"}
    named = zip(entry.files, checking.listed(place.project, entry), strict=True)
    kept = (name.replace(path, moves.get(path, path)) for name, path in named if path not in gone)
    new = entry._replace(files=tuple(dict.fromkeys(kept)), review_after="" if is_due(entry) else entry.review_after)
    # A journal's wording is never rewritten.
    if kinds.kind_of(entry.path) != kinds.JOURNAL:
        for old, now in moves.items():
            whole = re.compile(rf"(?<![\w/.-]){re.escape(old)}(?![\w-]|\.\w)")
            wording = {name: now.join(whole.split(getattr(new, name))) for name in ("title", "summary", "text")}
            new = new._replace(**wording)
    mentioned = checking.in_text(place.project, new)
    earlier = [path for path, blob in checking.held(entry).items() if blob == checking.ABSENT]
    absent = [f"{path}@{checking.ABSENT}" for path in sorted({*gone, *moves, *earlier}) if path in mentioned]
    fresh = placement.anchors(place, new, tuple(moves.values()))
    have = checking.held(new._replace(anchors=fresh))
    return new._replace(anchors=(*fresh, *(mark for mark in absent if mark.rpartition("@")[0] not in have)))


def move(access: Access, entry_id: str, category: str, skill: str, kind: str, quote: str) -> Saved:
    """To another category, skill or type; or to the vault that `access` saves to."""
    values = screen.fields("", category=category or "", skill=skill or "", type=kind or "")
    if access.saves_to and any(values.values()):
        raise UsageError("Move it to the other vault first, then to another category, skill or type.")
    if not (access.saves_to or any(values.values())):
        raise UsageError(
            "Say where it goes: --category NAME, --skill ID, --type TYPE, --shared, --private or --global."
        )
    if access.saves_to == SHARED and access.library().locate(entry_id)[1].type == "user":
        raise UsageError(
            "An entry of the type `user` is about you, and is never shared. Move it to another type first."
        )
    verbs = ("move", "share" if access.saves_to == SHARED else access.saves_to)
    return _perform_or_propose(access, proposals.MOVE, entry_id, values | {"to": access.saves_to}, quote, verbs)


def link(access: Access, first: str, second: str, note: str, remove: bool, quote: str) -> Saved:
    if access.writer_of(first).place != access.writer_of(second).place:
        raise UsageError(f"{first} and {second} are in different vaults, and a link cannot leave its vault.")
    arguments = {"other": second, **screen.fields("", note=note), "remove": "yes" if remove else ""}
    return _perform_or_propose(access, proposals.LINK, first, arguments, quote, ("link", "unlink"))


def forget(access: Access, entry_id: str, quote: str) -> Saved:
    return _perform_or_propose(access, proposals.FORGET, entry_id, {}, quote, _REMOVING)


def _perform_or_propose(
    access: Access, op: str, entry_id: str, arguments: Mapping[str, str], quote: str, verbs: Sequence[str]
) -> Saved:
    """It is done at once if the user said yes, or asked for it with one of these verbs."""
    writer = access.writer_of(entry_id)
    actor = writer.actor
    if arguments.get("to") == PERSONAL and Settings(places.personal()).stored("policy", "vault") == "ask":
        actor = actor._replace(policy="ask")
    held = policy.holds(actor, screen.line(quote, "The quote"), verbs, writer.shelf.get(entry_id))
    if not held or writer.place.is_read_only:
        return perform(access, writer, op, entry_id, arguments)
    with writer.changing() as draft:
        return proposals.propose(writer, held, draft.get(entry_id), op=op, arguments=arguments)


def perform(
    access: Access, writer: Writer, op: str, entry_id: str, arguments: Mapping[str, str], replaced: tuple[str, ...] = ()
) -> Saved:
    """Forget, link or move an entry. `arguments` are as a proposal keeps them."""
    given = defaultdict(str, arguments)
    if op == proposals.FORGET:
        return _forget(writer, entry_id)
    if op == proposals.LINK:
        return _link(writer, entry_id, given["other"], note=given["note"], remove=bool(given["remove"]))
    if given["to"]:
        target, message = access.writer_for(given["to"]), f"Moved to the {given['to']} vault"
        finished = _finish_move(access, target, entry_id, message)
        return finished or _move_between(writer, target, entry_id, message, replaced)
    return _move_within(writer, entry_id, category=given["category"], skill=given["skill"], kind=given["type"])


def _move_between(source: Writer, target: Writer, entry_id: str, message: str, replaced: tuple[str, ...]) -> Saved:
    """One change, in the history of both vaults. The copy comes first, so that nothing is lost in between."""
    source.require_history("a move")
    with source.changing() as draft:
        entry = draft.get(entry_id)
        # Fails now, before anything is written, if the entry cannot leave its file.
        draft.remove(entry)
    if target.place == source.place:
        return source.unchanged(entry)
    source.change_id = target.change_id = ids.new_id(ids.CHANGE)
    return _leave(source, entry.id, message, target.take_in(entry, message, replaced))


def _finish_move(access: Access, target: Writer, entry_id: str, message: str) -> Saved | None:
    """A move that was killed between its two vaults has left the same words in both."""
    copy = target.shelf.get(entry_id)
    for shelf in access.library().shelves if copy else ():
        left = None if shelf.place == target.place or shelf.place.is_read_only else shelf.get(entry_id)
        if copy and left and (left.title, left.body) == (copy.title, copy.body):
            source = access.writer(shelf.place)
            for last in target.history.changes(having={"entries": copy.id})[:1]:
                if last.message.startswith(message) and not source.history.changes(having={"id": last.id}):
                    source.change_id = last.id
                    copied = target.unchanged(copy)._replace(outcome="updated", message=last.message, change=last.id)
                    return _leave(source, left.id, message, copied)
    return None


def _leave(source: Writer, entry_id: str, message: str, copied: Saved) -> Saved:
    with source.changing() as draft:
        entry = draft.get(entry_id)
        draft.remove(entry)
        # What it replaced stays closed, unless a team is left with it.
        notices = placement.unchain(draft, entry) if source.place.kind == "project" else []
        left = source.commit(draft, "move", f'{message}: "{entry.title}" ({entry.id})', outcome="updated")
        _drop_proposals(source, entry)
    return copied._replace(warnings=(*copied.warnings, *left.warnings, *notices))


def _move_within(writer: Writer, entry_id: str, *, category: str, skill: str, kind: str) -> Saved:
    writer.require_history("a move")
    with writer.changing() as draft:
        old = draft.get(entry_id)
        if not kind and old.type in ("lesson", "experience"):
            kind = "experience" if skill else "lesson"
        kind = kind or old.type
        new = old._replace(type=kind, skill=skill or (old.skill if kind == "experience" else ""))
        stays = placement.kind_for(new, category) == kinds.kind_of(old.path) and not category and new.skill == old.skill
        if not stays:
            new = placement.route(draft, new, category)
        if new.path == old.path:
            return apply(writer, draft, old, new)
        if kinds.kind_of(new.path) == kinds.kind_of(old.path):
            # Its lines travel as they are, with whatever was added to them by hand.
            draft.update(new._replace(path=old.path))
            draft.add(new, draft.file(old.path).lines_of(old.id))
            draft.update(new)
        else:
            draft.add(placement.portable(new))
        draft.remove(old)
        message = f'Moved from {old.path} to {new.path}: "{new.title}" ({new.id})'
        return writer.commit(draft, "move", message, outcome="updated", entry=new)


def _link(writer: Writer, first_id: str, second_id: str, *, note: str, remove: bool) -> Saved:
    if "[[" in note:
        raise UsageError("A link's note cannot hold another link. Link those entries separately.")
    with writer.changing() as draft:
        first, second = draft.get(first_id), draft.get(second_id)
        if first.id == second.id:
            raise UsageError("An entry cannot be linked to itself. Give two different ids.")
        for source, target in ((first, second), (second, first)):
            if remove:
                draft.unlink(source.id, target)
            else:
                draft.link(source.id, target, note)
        if not draft.versions():
            return writer.unchanged(first)
        message = f'{"Unlinked" if remove else "Linked"} "{first.title}" and "{second.title}"'
        return writer.commit(draft, "link", message, outcome="updated", entry=first)


def _forget(writer: Writer, entry_id: str) -> Saved:
    writer.require_history("forgetting")
    with writer.changing() as draft:
        entry = draft.get(entry_id)
        draft.remove(entry)
        notices = placement.unchain(draft, entry)
        message = f'Forgot from {entry.path}: "{entry.title}" ({entry.id})'
        saved = writer.commit(draft, "forget", message, outcome="forgotten", entry=entry)
        Declined(writer.place).add(FORGOTTEN, inbox.with_quote(entry))
        _drop_proposals(writer, entry)
        return saved._replace(warnings=(*saved.warnings, *notices))


def _drop_proposals(writer: Writer, entry: Entry) -> None:
    for proposal in inbox.waiting(writer.place):
        if proposal.entry.id == entry.id or (proposal.op, proposal.replaces) == (proposals.REPLACE, entry.id):
            inbox.remove(writer.place, proposal)

"""Changing an entry that exists: edit, confirm, move, link, forget."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memskill import clock, kinds
from memskill.entry import Entry, differences, lead
from memskill.errors import ConflictError, UsageError
from memskill.record import anchoring, linking, policy, proposing, remember, route, screen
from memskill.record.change import Writer
from memskill.record.declining import FORGOTTEN, Declined
from memskill.record.draft import Draft
from memskill.record.replay import INCIDENTAL
from memskill.results import Saved
from memskill.search.language import secrets
from memskill.storage import inbox


def _unchanged(writer: Writer, entry: Entry) -> Saved:
    return Saved(outcome="unchanged", entry=entry._replace(vault=writer.place.root))


def apply(writer: Writer, draft: Draft, old: Entry, new: Entry, op: str = "update") -> Saved:
    changed = [field for field in differences(old, new) if field not in ("updated", "anchors", "by", "author")]
    if not changed:
        return _unchanged(writer, old)
    writer.require_history("an edit")
    draft.update(new)
    message = f'Updated {new.path}: "{new.title}" ({", ".join(changed)})'
    return writer.commit(draft, op, message, outcome="updated", entry=new)


def edit(writer: Writer, entry_id: str, values: dict[str, Any], *, quote: str, base: Entry | None) -> Saved:
    """`values` are screened already. With a `base`, the edit is refused if the entry is no longer that."""
    with writer.changing() as draft:
        old = draft.get(entry_id)
        if base and not INCIDENTAL.issuperset(differences(base, secrets.masked(old)._replace(context=base.context))):
            raise ConflictError(f"{old.id} has changed since you read it. Read it again, then repeat the edit.")
        new, held = reworded(writer, old, values, quote)
        if new == old:
            return _unchanged(writer, old)
        new = new._replace(updated=clock.today())
        if held:
            return proposing.propose(writer, held, new, old)
        saved = apply(writer, draft, old, new)
        if new.confidence == "confirmed" and new.text != old.text:
            screen.release(writer.place.root, saved.entry)
        return saved


def reworded(writer: Writer, old: Entry, values: Mapping[str, Any], quote: str) -> tuple[Entry, str]:
    """An entry after an edit, and why that edit must wait, if it must."""
    shown = secrets.masked(old)
    values = {name: getattr(old, name) if value == getattr(shown, name) else value for name, value in values.items()}
    new = _following_text(old, old._replace(**values), values)
    if new == old:
        return old, ""
    if "text" in values or "valid_to" in values or "valid_from" in values:
        screen.check(new if "text" in values else new._replace(text="-"))
    verdict = policy.judge(writer.actor, new, quote)
    if (new.files, new.text) != (old.files, old.text):
        new = new._replace(anchors=anchoring.with_missing(writer.place, old, new))
    if new.text != old.text:
        new = new._replace(confidence=verdict.confidence, quote=verdict.quote, by=writer.actor.by)
        new = new._replace(author=writer.actor.author if old.author or old.created else "")
    elif writer.actor.by == policy.AGENT:
        new = new._replace(confidence=policy.weaker(old.confidence, verdict.confidence))
    return new, verdict.held


def _following_text(old: Entry, new: Entry, given: Mapping[str, Any]) -> Entry:
    """A title and keywords that were made from the text are made again, so that the old wording stops matching."""
    if new.text != old.text and "title" not in given and old.title == lead(old.text) and old.created:
        new = new._replace(title=lead(new.text))
    if "tags" not in given and old.tags and old.tags == remember.default_tags(old):
        new = new._replace(tags=remember.default_tags(new))
    return new


def confirm(writer: Writer, entry_id: str) -> Saved:
    policy.require_user(writer.actor.by, "confirm an entry")
    with writer.changing() as draft:
        old = draft.get(entry_id)
        screen.release(writer.place.root, old)
        new = anchoring.rechecked(writer.place, old)._replace(confidence="confirmed")
        if new.confidence == old.confidence:
            return _recheck(writer, draft, old, new)
        return apply(writer, draft, old, new, "confirm")


def recheck(writer: Writer, entry_id: str) -> Saved:
    """Upkeep, so it needs nobody's word: it changes no wording but the paths of files that moved."""
    with writer.changing() as draft:
        old = draft.get(entry_id)
        return _recheck(writer, draft, old, anchoring.rechecked(writer.place, old))


def _recheck(writer: Writer, draft: Draft, old: Entry, new: Entry) -> Saved:
    if new == old:
        return _unchanged(writer, old)
    writer.require_history("a recheck")
    draft.update(new := new._replace(updated=clock.today()))
    return writer.commit(draft, "update", f'Rechecked {new.path}: "{new.title}"', outcome="updated", entry=new)


def move(writer: Writer, entry_id: str, *, category: str, skill: str, kind: str) -> Saved:
    if not (category or skill or kind):
        raise UsageError("Say where the entry goes: give --category NAME, --skill ID or --type TYPE.")
    writer.require_history("a move")
    with writer.changing() as draft:
        old = draft.get(entry_id)
        if not kind:
            kind = old.type if old.type != "experience" or skill else "lesson"
            kind = "experience" if skill and kind == "lesson" else kind
        new = old._replace(type=kind, skill=skill or (old.skill if kind == "experience" else ""))
        stays = route.kind_for(new, category) == kinds.kind_of(old.path) and not category and new.skill == old.skill
        new = new if stays else route.route(draft, new, category)
        if new.path == old.path:
            return apply(writer, draft, old, new)
        if kinds.kind_of(new.path) == kinds.kind_of(old.path):
            # Its lines travel as they are, with whatever was added to them by hand.
            draft.update(new._replace(path=old.path))
            draft.add(new, draft.file(old.path).lines_of(old.id))
            draft.update(new)
        else:
            draft.add(portable(new))
        draft.remove(old)
        message = f'Moved from {old.path} to {new.path}: "{new.title}"'
        return writer.commit(draft, "move", message, outcome="updated", entry=new)


def portable(entry: Entry) -> Entry:
    """An entry that any format can hold whole: what only its own file knew becomes part of its text."""
    text = "\n\n".join(part for part in (entry.text, entry.details) if part) or entry.title
    return entry._replace(text=text, details="", date=(clock.parse(entry.date) or clock.today())[:10], vault="")


def take_in(writer: Writer, entry: Entry) -> Saved:
    """Record an entry of another vault with its id and origin. Its links lead nowhere here, so they stay behind."""
    with writer.changing() as draft:
        if existing := draft.find(entry.id):
            raise ConflictError(f"{writer.place.root} already has {entry.id}, in {existing.path}. Forget one of them.")
        if writer.place.kind != "project":
            draft.brought += [entry.title, entry.body]
        new = portable(entry)._replace(links=(), supersedes=(), superseded_by="")
        return remember.create(writer, draft, route.route(draft, new, entry.category), [])


def link(writer: Writer, first_id: str, second_id: str, *, note: str, remove: bool) -> Saved:
    if "[[" in note:
        raise UsageError("A link's note cannot hold another link. Link those entries separately.")
    with writer.changing() as draft:
        first, second = draft.get(first_id), draft.get(second_id)
        if first.id == second.id:
            raise UsageError("An entry cannot be linked to itself. Give two different ids.")
        for source, target in ((first, second), (second, first)):
            if remove:
                linking.disconnect(draft, source.id, target)
            else:
                linking.connect(draft, source.id, target, note)
        if not draft.versions():
            return _unchanged(writer, first)
        message = f'{"Unlinked" if remove else "Linked"} "{first.title}" and "{second.title}"'
        return writer.commit(draft, "link", message, outcome="updated", entry=first)


def forget(writer: Writer, entry_id: str) -> Saved:
    writer.require_history("forgetting")
    with writer.changing() as draft:
        entry = draft.get(entry_id)
        draft.remove(entry)
        # What it replaced leads on to what replaced it.
        for older in filter(None, map(draft.find, entry.supersedes)):
            if older.superseded_by == entry.id and entry.superseded_by:
                draft.update(older._replace(superseded_by=entry.superseded_by))
        message = f'Forgot from {entry.path}: "{entry.title}"'
        saved = writer.commit(draft, "forget", message, outcome="forgotten", entry=entry)
        Declined(writer.place).add(FORGOTTEN, entry)
        for proposal in inbox.waiting(writer.place):
            if proposal.entry.id == entry.id or (proposal.op, proposal.replaces) == (proposing.REPLACE, entry.id):
                inbox.remove(writer.place, proposal)
        return saved

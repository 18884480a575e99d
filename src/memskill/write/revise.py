"""Changing an entry that exists: edit, confirm, move, link, forget."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memskill import clock, kinds
from memskill.entry import Entry, differences, weaker
from memskill.errors import ConflictError, UsageError
from memskill.merge.entries import INCIDENTAL
from memskill.results import Notice, Saved
from memskill.storage import inbox, quotes
from memskill.text import negations, secrets
from memskill.write import anchoring, linking, policy, proposing, remember, route, screen
from memskill.write.change import Writer
from memskill.write.declining import FORGOTTEN, Declined
from memskill.write.draft import Draft

REMOVING = ("forget", "remove", "delete")


def _unchanged(writer: Writer, entry: Entry) -> Saved:
    return Saved(outcome="unchanged", entry=entry._replace(vault=writer.place.root))


def apply(writer: Writer, draft: Draft, old: Entry, new: Entry, op: str = "update") -> Saved:
    changed = [field for field in differences(old, new) if field not in ("updated", "anchors", "by", "author")]
    if not changed:
        return _unchanged(writer, old)
    writer.require_history("an edit")
    draft.update(new := policy.stored(new) if new.text != old.text else new)
    message = f'Updated {new.path}: "{new.title}" ({", ".join(changed)})'
    return writer.commit(draft, op, message, outcome="updated", entry=new)


def edit(
    writer: Writer, entry_id: str, values: dict[str, Any], *, quote: str, base: Entry | None, is_shared: bool = False
) -> Saved:
    """`values` are screened already. With a `base`, the edit is refused if the entry is no longer that."""
    with writer.changing() as draft:
        old = draft.get(entry_id)
        read = base and secrets.masked(old)._replace(context=base.context, quote=base.quote)
        if base and read and not INCIDENTAL.issuperset(differences(base, read)):
            raise ConflictError(f"{old.id} has changed since you read it. Read it again, then repeat the edit.")
        new, verdict = reworded(writer, old, values, quote)
        if new == old:
            return _unchanged(writer, old)
        new = new._replace(updated=clock.today())
        if verdict.held or (is_shared and not verdict.may_share and not (verdict.is_yes and new.body == old.body)):
            return proposing.propose(writer, verdict.held or policy.NOT_APPROVED, new, old)
        saved = apply(writer, draft, old, new)
        if new.confidence == "confirmed" and new.text != old.text:
            screen.release(writer.place.root, saved.entry)
        return saved


def reworded(writer: Writer, old: Entry, values: Mapping[str, Any], quote: str) -> tuple[Entry, policy.Verdict]:
    """An entry after an edit, and what the policy says of that edit."""
    shown = secrets.masked(old)
    values = {name: getattr(old, name) if value == getattr(shown, name) else value for name, value in values.items()}
    new = _following_text(old, old._replace(**values), values)
    verdict = policy.judge(writer.actor, new, quote, old)
    if new == old:
        return old, verdict
    if "text" in values or "valid_to" in values or "valid_from" in values:
        screen.check(new if "text" in values else new._replace(text="-"))
    if (new.valid_to, new.expires, new.valid_from) != (old.valid_to, old.expires, old.valid_from):
        # Ending an entry's time removes it from recall, which the sentence that once stated it does not permit.
        verdict = verdict._replace(held=verdict.held or policy.holds(writer.actor, quote, (*REMOVING, "until"), old))
    if (new.files, new.text) != (old.files, old.text):
        new = new._replace(anchors=anchoring.with_missing(writer.place, old, new))
    if new.text != old.text:
        new = new._replace(confidence=verdict.confidence, quote=verdict.quote, by=writer.actor.by)
        new = new._replace(author=writer.actor.author if old.author or old.created else "")
    elif writer.actor.by == policy.AGENT:
        new = new._replace(confidence=weaker(old.confidence, verdict.confidence))
    return new, verdict


def _following_text(old: Entry, new: Entry, given: Mapping[str, Any]) -> Entry:
    """A title and keywords that were made from the text are made again, so that the old wording stops matching."""
    if new.text != old.text and "title" not in given and negations.has_made_title(old) and old.created:
        new = new._replace(title=negations.title(new.text))
    if "tags" not in given and old.tags and remember.has_default_tags(old):
        new = new._replace(tags=remember.default_tags(new))
    return new


def confirm(writer: Writer, entry_id: str) -> Saved:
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
        message = f'Moved from {old.path} to {new.path}: "{new.title}" ({new.id})'
        return writer.commit(draft, "move", message, outcome="updated", entry=new)


def portable(entry: Entry) -> Entry:
    """An entry that any format can hold whole: what only its own file knew becomes part of its text."""
    text = "\n\n".join(part for part in (entry.text, entry.details) if part) or entry.title
    return entry._replace(text=text, details="", date=(clock.parse(entry.date) or clock.today())[:10], vault="")


def take_in(writer: Writer, entry: Entry, message: str, replaced: tuple[str, ...] = ()) -> Saved:
    """Record an entry of another vault with its id and origin. Its links lead nowhere here, so they stay behind."""
    with writer.changing() as draft:
        if existing := draft.find(entry.id):
            raise ConflictError(f"{writer.place.root} already has {entry.id}, in {existing.path}. Forget one of them.")
        new = portable(entry)._replace(links=(), supersedes=replaced, superseded_by="")
        if writer.place.kind == "project":
            # Others get the entry, and not the sentence or the conversation that it came from.
            new = new if policy.is_text(new.quote, new.text) else quotes.set_aside(new)
            new = new._replace(branch="", anchors=new.anchors or anchoring.anchors(writer.place, new))
        else:
            draft.brought += [entry.title, entry.body]
        new = remember.add(draft, route.route(draft, new, entry.category), [])
        return writer.commit(draft, "move", f'{message}: "{new.title}" ({new.id})', outcome="updated", entry=new)


def give_up(writer: Writer, entry_id: str, message: str) -> Saved:
    """Remove an entry that another vault has taken in. What it replaced stays closed, unless a team is left with it."""
    with writer.changing() as draft:
        entry = draft.get(entry_id)
        draft.remove(entry)
        notices = unchain(draft, entry) if writer.place.kind == "project" else []
        saved = writer.commit(draft, "move", f'{message}: "{entry.title}" ({entry.id})', outcome="updated", entry=entry)
        _drop_proposals(writer, entry)
        return saved._replace(warnings=(*saved.warnings, *notices))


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
        notices = unchain(draft, entry)
        message = f'Forgot from {entry.path}: "{entry.title}" ({entry.id})'
        saved = writer.commit(draft, "forget", message, outcome="forgotten", entry=entry)
        Declined(writer.place).add(FORGOTTEN, quotes.beside(entry))
        _drop_proposals(writer, entry)
        return saved._replace(warnings=(*saved.warnings, *notices))


def unchain(draft: Draft, gone: Entry) -> list[Notice]:
    """What an entry replaced leads on to what replaced it. With nothing to lead to, it holds again."""
    newer = draft.find(gone.superseded_by) if gone.superseded_by else None
    if newer and gone.id in newer.supersedes:
        others = (each for each in (*newer.supersedes, *gone.supersedes) if each != gone.id)
        draft.update(newer._replace(supersedes=tuple(dict.fromkeys(others))))
    notices = []
    for older in filter(None, map(draft.find, gone.supersedes)):
        if older.superseded_by != gone.id:
            continue
        # One that was merged into it said the same, and goes with it.
        if newer or older.id in gone.aliases:
            draft.update(older._replace(superseded_by=newer.id if newer else ""))
            continue
        had_ended = clock.sortable(older.valid_to) < clock.sortable(gone.valid_from or gone.created)
        draft.update(older._replace(status="active", superseded_by="", valid_to=older.valid_to if had_ended else ""))
        message = f'"{older.title}" ({older.id}), which it had replaced, holds again. If it should not, forget it too.'
        notices.append(Notice(code="holds-again", message=secrets.mask(message)))
    return notices


def _drop_proposals(writer: Writer, entry: Entry) -> None:
    for proposal in inbox.waiting(writer.place):
        if proposal.entry.id == entry.id or (proposal.op, proposal.replaces) == (proposing.REPLACE, entry.id):
            inbox.remove(writer.place, proposal)

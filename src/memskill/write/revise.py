"""Changing an entry that exists: edit, confirm, move, link, forget."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from memskill import clock, kinds
from memskill.anchors import checking, naming
from memskill.entry import Entry, differences, weaker
from memskill.errors import ConflictError, UsageError
from memskill.merge.entries import INCIDENTAL
from memskill.results import Saved
from memskill.search.engine import NEVER
from memskill.search.library import is_due
from memskill.storage import inbox
from memskill.storage.places import Place
from memskill.text import claims, secrets
from memskill.write import placement, policy, proposals, screen
from memskill.write.change import Writer
from memskill.write.declined import FORGOTTEN, Declined
from memskill.write.derived import unchain
from memskill.write.draft import Draft
from memskill.write.placement import anchors, portable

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
            return proposals.propose(writer, verdict.held or policy.NOT_APPROVED, new, old)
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
        new = new._replace(anchors=_anchors_after_edit(writer.place, old, new))
    if new.text != old.text:
        new = new._replace(confidence=verdict.confidence, quote=verdict.quote, by=writer.actor.by)
        new = new._replace(author=writer.actor.author if old.author or old.created else "")
    elif writer.actor.by == policy.AGENT:
        new = new._replace(confidence=weaker(old.confidence, verdict.confidence))
    return new, verdict


def _following_text(old: Entry, new: Entry, given: Mapping[str, Any]) -> Entry:
    """A title and keywords that were made from the text are made again, so that the old wording stops matching."""
    if new.text != old.text and "title" not in given and claims.has_made_title(old) and old.created:
        new = new._replace(title=claims.title(new.text))
    if "tags" not in given and old.tags and placement.has_default_tags(old):
        new = new._replace(tags=placement.default_tags(new))
    return new


def confirm(writer: Writer, entry_id: str) -> Saved:
    with writer.changing() as draft:
        old = draft.get(entry_id)
        screen.release(writer.place.root, old)
        new = _rechecked(writer.place, old)._replace(confidence="confirmed")
        if new.confidence == old.confidence:
            return _recheck(writer, draft, old, new)
        return apply(writer, draft, old, new, "confirm")


def recheck(writer: Writer, entry_id: str) -> Saved:
    """Upkeep, so it needs nobody's word: it changes no wording but the paths of files that moved."""
    with writer.changing() as draft:
        old = draft.get(entry_id)
        return _recheck(writer, draft, old, _rechecked(writer.place, old))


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
        stays = placement.kind_for(new, category) == kinds.kind_of(old.path) and not category and new.skill == old.skill
        new = new if stays else placement.route(draft, new, category)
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
                draft.unlink(source.id, target)
            else:
                draft.link(source.id, target, note)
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
        Declined(writer.place).add(FORGOTTEN, inbox.with_quote(entry))
        _drop_proposals(writer, entry)
        return saved._replace(warnings=(*saved.warnings, *notices))


def _drop_proposals(writer: Writer, entry: Entry) -> None:
    for proposal in inbox.waiting(writer.place):
        if proposal.entry.id == entry.id or (proposal.op, proposal.replaces) == (proposals.REPLACE, entry.id):
            inbox.remove(writer.place, proposal)


def _anchors_after_edit(place: Place, old: Entry, new: Entry) -> tuple[str, ...]:
    """Anchors for a new wording. A file that is gone and still named keeps its anchor, and so its warning."""
    fresh = anchors(place, new)
    named = {*naming.listed(place.project, new), *naming.in_text(place.project, new)}
    missing = named - naming.held(new._replace(anchors=fresh)).keys()
    return (*fresh, *(f"{path}@{blob}" for path, blob in naming.held(old).items() if path in missing))


def _rechecked(place: Place, entry: Entry) -> Entry:
    """An entry that was found still true: it follows the files that moved, and lets go of those that are gone."""
    with checking.Checker(place.project, NEVER) as checker:
        findings = [] if place.kind == "personal" else checker.findings(entry)
    moves = {path: moved_to for path, _, _, moved_to in findings if moved_to}
    gone = {path for path, code, _, _ in findings if code == "file-deleted"}
    named = zip(entry.files, naming.listed(place.project, entry), strict=True)
    kept = (name.replace(path, moves.get(path, path)) for name, path in named if path not in gone)
    new = entry._replace(files=tuple(dict.fromkeys(kept)), review_after="" if is_due(entry) else entry.review_after)
    # A journal's wording is never rewritten.
    for old, now in moves.items() if kinds.kind_of(entry.path) != kinds.JOURNAL else ():
        whole = re.compile(rf"(?<![\w/.-]){re.escape(old)}(?![\w-]|\.\w)")
        wording = {name: now.join(whole.split(getattr(new, name))) for name in ("title", "summary", "text")}
        new = new._replace(**wording)
    mentioned = naming.in_text(place.project, new)
    earlier = [path for path, blob in naming.held(entry).items() if blob == naming.ABSENT]
    absent = [f"{path}@{naming.ABSENT}" for path in sorted({*gone, *moves, *earlier}) if path in mentioned]
    fresh = anchors(place, new, tuple(moves.values()))
    have = naming.held(new._replace(anchors=fresh))
    return new._replace(anchors=(*fresh, *(mark for mark in absent if mark.rpartition("@")[0] not in have)))

"""Recording an entry: `remember` completes it, `_choose_vault` says who gets it, and `_write` decides and writes."""

from __future__ import annotations

from collections.abc import Sequence

from memskill import clock, kinds
from memskill.adapters import instructions
from memskill.entry import TYPES, Entry, weaker
from memskill.errors import UsageError
from memskill.formats import topic
from memskill.formats.rules import Rule
from memskill.results import Notice, Saved, inert
from memskill.search import filters, similar
from memskill.search.library import returned
from memskill.storage import accepted, inbox, places, usage
from memskill.storage.places import Place
from memskill.text import claims, sameness, secrets
from memskill.write import personal, placement, policy, projects, proposals, screen
from memskill.write.access import PERSONAL, PRIVATE, SHARED, Access
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.policy import Verdict

_REWORDED = "these are the agent's words, not yours"
_MOST_CLASHES = 3
# An entry that leaves one of these empty repeats another whatever that one has there.
_OPTIONAL = ("title", "type", "summary", "valid_from", "valid_to", "review_after", "sensitivity", "path")


def remember(
    access: Access,
    entry: Entry,
    *,
    category: str = "",
    into: str = "",
    project: str = "",
    rejected: Sequence[str] = (),
    propose: bool = False,
) -> Saved:
    """`entry` comes from `screen.entry`, and holds only what the caller gave."""
    screen.check(entry)
    category = screen.field("category", category or "")
    if rejected:
        options = (screen.field("alternative", each) for each in rejected)
        entry = entry._replace(text="\n\n".join([entry.text, *(f"Rejected: {each}" for each in options if each)]))
        screen.check(entry)
    if not (entry.type or entry.skill or category):
        if project or rejected:
            entry = entry._replace(type="decision")
        elif entry.supersedes:
            # Or a changed preference would become a lesson, and no longer open each conversation.
            old = access.library(turns=True).locate(entry.supersedes[0])[1]
            entry = entry._replace(type=old.type if old.type in TYPES else "", skill=old.skill)
            category = old.category if kinds.kind_of(old.path) == kinds.TOPIC and not old.skill else ""
    is_journal = placement.kind_for(entry, category) == kinds.JOURNAL
    if project and not is_journal:
        raise UsageError(
            "A project's journal takes a decision, status or plan. Leave out the project, or give that type."
        )
    if into and entry.supersedes:
        raise UsageError("Merging adds to an entry and superseding replaces one. Choose one of them.")

    writer, verdict, why_private = _choose_vault(access, entry, into, propose)
    rules = instructions.Instructions(
        [] if writer.place.kind == "personal" else instructions.of_project(access.place.project)
    )
    if not (into or entry.supersedes) and (rule := rules.repeated(entry)):
        message = f"Nothing to save: {instructions.where(rule, access.place.project)} says this already"
        return Saved(outcome="unchanged", message=message)
    changed = into or next(iter(entry.supersedes), "")
    shared = access.shelf(access.place).get(changed) if changed and access.is_shared else None
    if why_private:
        # A correction is recalled at once, and the team gets it when the user approves.
        entry = entry._replace(supersedes=())
    if is_journal and not into:
        home = access.place if writer.place.kind == "private" else writer.place
        folder = places.real(access.folder) if access.folder else ""
        entry = entry._replace(path=projects.journal_for(home, folder, project))

    saved = _write(writer, entry, verdict, category, into)
    clashes = (disagreement(rule, access.place.project) for rule, _ in rules.contradicted(entry)[:_MOST_CLASHES])
    saved = saved._replace(warnings=(*saved.warnings, *clashes))
    if saved.entry and not verdict.held:
        _note_users_word(access, saved.entry, entry, verdict, is_new=saved.outcome == "created")
    if shared and not (why_private or access.saves_to):
        saved = personal.noted(saved, shared)
    if saved.outcome != "created" or saved.entry is None:
        return saved
    for place in (access.place, access.private):
        if place and place != writer.place and inbox.count(place):
            # The same sentence may wait there as a candidate.
            proposals.settle(access.writer(place), saved.entry)
    return _offer_to_share(access, saved, saved.entry, why_private, shared) if why_private else saved


def disagreement(rule: Rule, project: str) -> Notice:
    message = f'It may disagree with {instructions.where(rule, project)}, "{inert(secrets.mask(rule.text))[:200]}".'
    return Notice(code="rule-disagrees", message=f"{message} To update that line: memskill lint --interactive")


def _note_users_word(access: Access, stored: Entry, given: Entry, verdict: Verdict, *, is_new: bool) -> None:
    """What the user said is their rule. One that they have to tell an agent again becomes `always`."""
    is_repeat = not is_new and sameness.is_same(stored.text, given.text)
    if verdict.confidence == "confirmed" and (is_new or (is_repeat and stored.body == stored.text)):
        accepted.accept([stored])
    if is_repeat and verdict.quote and access.by == policy.AGENT and stored.date < clock.today():
        usage.note_said_again(access.place, stored.id)


def _choose_vault(access: Access, entry: Entry, into: str, propose: bool) -> tuple[Writer, Verdict, str]:
    """The vault, what its policy says of the entry, and why the entry stays private if the caller did not ask that."""
    existing = entry.supersedes[0] if entry.supersedes else into
    if entry.type == "user" and access.saves_to == SHARED:
        raise UsageError("An entry of the type `user` is about you, and is never shared. Give it another type.")
    if existing:
        writer = access.writer_of(existing)
        if access.saves_to and writer.place != access.writer_for(access.saves_to).place:
            raise UsageError(
                f"{existing} is not in the {access.saves_to} vault. Leave that out, or move it there first."
            )
    elif entry.type == "user" and not access.saves_to and (access.personal or access.is_shared):
        writer = access.writer_for(PERSONAL)
    else:
        writer = access.writer_for(access.saves_to)

    verdict = policy.judge(writer.actor, entry, entry.quote)
    if propose and not verdict.held:
        verdict = verdict._replace(held="it was proposed for review")
    if writer.place != access.place or not access.is_shared:
        return writer, verdict, ""
    if existing:
        why = _why_not_changed(access, writer, entry, existing, verdict)
    else:
        why = _why_not_shared(access, entry, verdict)
    if not why:
        return writer, verdict, ""
    # The question that follows a private save can name only one entry to replace.
    if into or len(entry.supersedes) > 1:
        return writer, verdict._replace(held=policy.NOT_APPROVED if why == _REWORDED else personal.WAITS), ""
    return access.writer_for(PRIVATE), verdict, why


def _is_approved(access: Access, verdict: Verdict) -> bool:
    """Whether the user lets the team have these words. They read a proposal before it is saved."""
    return bool(verdict.may_share or verdict.held or (access.saves_to and verdict.is_yes))


def _why_not_changed(access: Access, writer: Writer, entry: Entry, old_id: str, verdict: Verdict) -> str:
    """Why these words may not add to a shared entry, or replace it, at once."""
    if verdict.held:
        return ""
    if not _is_approved(access, verdict):
        return _REWORDED
    old = Draft(writer.shelf).get(old_id)
    return personal.ABOUT_THE_USER if not access.saves_to and personal.must_wait(writer.actor, entry, old) else ""


def _why_not_shared(access: Access, entry: Entry, verdict: Verdict) -> str:
    """Why a new entry goes to the private vault beside the shared one."""
    is_approved = _is_approved(access, verdict)
    if (access.saves_to and is_approved) or _has(access, access.place, entry):
        return ""
    if claims.may_be_personal(entry) and not access.saves_to:
        return personal.ABOUT_THE_USER
    if not is_approved:
        return _REWORDED
    if access.private and (_has(access, access.private, entry) or _replacement(access, access.private, entry)):
        return "it repeats or corrects a private entry"
    return ""


def _has(access: Access, place: Place, entry: Entry) -> bool:
    """Whether saving the entry there would change nothing."""
    twin = repeated(Draft(access.library([place]).shelves[0]), entry)
    return twin is not None and set(entry.tags) <= set(twin.tags) and set(entry.files) <= set(twin.files)


def _replacement(access: Access, place: Place, entry: Entry) -> similar.Replacement | None:
    return similar.best_replacement(entry, similar.rivals(access.library([place]).shelves[0], entry))


def _write(writer: Writer, entry: Entry, verdict: Verdict, category: str, into: str) -> Saved:
    """Add to the entry that it repeats or extends, or else create it. Either may have to wait in the inbox."""
    held = verdict.held
    if writer.actor.by == policy.AGENT and writer.actor.policy == "auto" and not held:
        writer.require_history("a write under the auto policy")
    # Repeats are judged by `entry`, since what is filled in here is nothing that the caller asked for.
    new = writer.stamped(entry, verdict.confidence)
    new = new._replace(type=entry.type or ("experience" if entry.skill else "lesson"), quote=verdict.quote)
    if into:
        with writer.changing() as draft:
            old = draft.get(into)
            return _merge(writer, draft, old, _with_text(placement.with_labels(old, new), new), held)

    # Before the lock, since a search may load a model.
    close = close_to(writer, new)
    rivals = [] if entry.supersedes else similar.rivals(writer.shelf, new)
    replacement = similar.best_replacement(new, rivals)
    with writer.changing() as draft:
        twin = repeated(draft, entry)
        if twin and not similar.is_disputed(twin, rivals, clock.now()):
            return _merge(writer, draft, twin, placement.with_labels(twin, new), held)
        near = None if replacement else _near_repeat(draft, entry, verdict.confidence, close)
        if near:
            merged = placement.with_labels(near, new)
            if not sameness.is_same(near.text, new.text):
                merged = _with_text(merged, new)
            if near.date != clock.today():
                merged = merged._replace(updated=clock.today())
            return _merge(writer, draft, near, merged, held)

        new = new._replace(supersedes=tuple(placement.replaceable(draft, each).id for each in entry.supersedes))
        if replacement:
            rival = draft.find(replacement.old.id)
            if rival is None or rival.status != "active":
                replacement = None
            elif replacement.is_correction and new.confidence == "confirmed" and not held:
                new = new._replace(supersedes=(replacement.old.id,))
                close = [other for other in close if other != replacement.old]
                replacement = None
        new = placement.route(draft, new, category, close)
        if held:
            saved = proposals.propose(writer, held, new, replacement=replacement)
            return saved._replace(similar=tuple(map(returned, close)))
        saved = create(writer, draft, new, close)
        return proposals.ask_if_replaces(writer, saved, replacement) if replacement else saved


def close_to(writer: Writer, entry: Entry) -> list[Entry]:
    writer.shelf.refresh()
    return similar.close(writer.shelf, entry)


def create(writer: Writer, draft: Draft, entry: Entry, close: list[Entry]) -> Saved:
    """Commit a new entry that has its path."""
    entry = placement.add(draft, entry, close)
    saved = writer.commit(draft, "write", f'Recorded to {entry.path}: "{entry.title}"', outcome="created", entry=entry)
    if inbox.count(writer.place):
        proposals.settle(writer, entry)
    return saved._replace(similar=tuple(map(returned, close)))


def _merge(writer: Writer, draft: Draft, old: Entry, merged: Entry, held: str) -> Saved:
    if merged == old:
        return writer.unchanged(old)
    merged = merged._replace(updated=clock.today())
    if held:
        return proposals.propose(writer, held, merged, old)
    draft.update(merged)
    message = f'Updated {merged.path}: "{merged.title}" (merged new info)'
    return writer.commit(draft, "update", message, outcome="merged", entry=merged)


def repeated(draft: Draft, entry: Entry) -> Entry | None:
    """The entry that says exactly this already."""
    for twin in reversed(similar.twins(draft.shelf, entry)):
        if _covers(twin, entry):
            return draft.get(twin.id)
    return None


def _near_repeat(draft: Draft, entry: Entry, confidence: str, close: list[Entry]) -> Entry | None:
    """The entry that this one repeats, though not to the letter, or extends."""
    for other in filter(None, (draft.find(each.id) for each in close)):
        # A journal is only added to, and an adopted note is not edited unasked.
        if not other.created or kinds.kind_of(other.path) == kinds.JOURNAL or not _covers(other, entry):
            continue
        # The user's word must not vanish into a guess, and a guess must not be added to the user's word.
        if weaker(other.confidence, confidence) == confidence and sameness.is_same(other.text, entry.text):
            return other
        if other.confidence == confidence and sameness.extends(other.text, entry.text):
            return other
    return None


def _covers(other: Entry, entry: Entry) -> bool:
    """Whether another entry is all that the caller asked for, its text apart."""
    return (
        all(getattr(entry, name) in ("", getattr(other, name)) for name in _OPTIONAL)
        and (entry.namespace, entry.skill.casefold()) == (other.namespace, other.skill.casefold())
        and set(entry.supersedes) <= set(other.supersedes)
        and other.status == "active"
        and (filters.holds(other) or bool(entry.valid_from or entry.valid_to))
    )


def _with_text(old: Entry, addition: Entry) -> Entry:
    """More bullets in a topic file and another paragraph elsewhere. It is believed no more than its weaker part."""
    text = addition.text
    if old.text:
        gap, first, second = "\n\n", old.text, addition.text
        if kinds.kind_of(old.path) == kinds.TOPIC:
            gap, first, second = "\n", "\n".join(topic.as_bullets(first)), "\n".join(topic.as_bullets(second))
        if f"{gap}{second}{gap}" in f"{gap}{first}{gap}":
            return old
        text = f"{first}{gap}{second}"
    return old._replace(text=text, confidence=weaker(old.confidence, addition.confidence))


def _offer_to_share(access: Access, saved: Saved, entry: Entry, why: str, corrected: Entry | None) -> Saved:
    """Say why an entry is private. Where it would replace a shared one, ask whether to share it in that one's place."""
    message = f"It is private, as {why}. To share it with your team: memskill move {entry.id} --shared"
    replacement = None
    if corrected:
        # A plain move would leave the old entry standing beside it.
        message = f"It is private, as {why}, so your team still has {corrected.id}."
        who = "you" if access.by == policy.USER else "the agent"
        replacement = similar.Replacement(old=corrected, reasons=(f"{who} saved it in place of that one",))
    elif why == _REWORDED:
        replacement = _replacement(access, access.place, entry)
    saved = saved._replace(warnings=(Notice(code=PRIVATE, message=message), *saved.warnings))
    if replacement is None:
        return saved
    shared = access.writer_for(SHARED)
    reason = policy.NOT_APPROVED if why == _REWORDED else personal.WAITS
    asked = proposals.propose(
        shared, reason, entry, replacement=replacement, op=proposals.MOVE, arguments={"to": SHARED}
    )
    return proposals.with_question(saved, asked, replacement, "To share it in that one's place")

"""Recording an entry."""

from __future__ import annotations

from memskill import clock, ids, kinds
from memskill.entry import Entry, weaker
from memskill.formats import topic
from memskill.results import Saved
from memskill.search import filters, similar
from memskill.search.indexing.index import TEXT
from memskill.search.indexing.indexer import text_key
from memskill.text import claims, sameness
from memskill.write import placement, policy, proposals, screen
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.placement import add, replaceable
from memskill.write.screen import now


def remember(writer: Writer, given: Entry, *, category: str = "", into: str = "", held: str = "") -> Saved:
    """`given` is screened already, and holds only what the caller said. With `held`, it is proposed in any case."""
    screen.check(given)
    verdict = policy.judge(writer.actor, given, given.quote)
    held = verdict.held or held
    if writer.actor.by == policy.AGENT and not held and writer.actor.policy == "auto":
        writer.require_history("a write under the auto policy")
    entry = given._replace(
        id=ids.new_id(),
        title=given.title or claims.title(given.text),
        type=given.type or ("experience" if given.skill else "lesson"),
        source=given.source or "conversation",
        date=clock.today(),
        created=now(),
        author=writer.actor.author,
        by=writer.actor.by,
        confidence=verdict.confidence,
        quote=verdict.quote,
        anchors=placement.anchors(writer.place, given),
    )
    # Before the lock, since it may load a model.
    close = [] if into else close_to(writer, entry)
    others = [] if into or given.supersedes else similar.rivals(writer.shelf, entry)
    case = similar.best_replacement(entry, others)
    with writer.changing() as draft:
        repeat = None if into else repeated(draft, given)
        repeat = None if repeat and similar.is_disputed(repeat, others, clock.now()) else repeat
        near = (
            None if into or repeat or case else _near_repeat(draft, given._replace(confidence=entry.confidence), close)
        )
        if into or repeat or near:
            old = repeat or near or draft.get(into)
            new = _extended(old, entry, repeat=bool(repeat or (near and sameness.is_same(old.text, entry.text))))
            new = new._replace(updated=clock.today()) if near and new == old and old.date != clock.today() else new
            if new == old:
                return Saved(outcome="unchanged", entry=old._replace(vault=writer.place.root))
            return proposals.propose(writer, held, new, old) if held else merge(writer, draft, new)
        entry = entry._replace(supersedes=tuple(replaceable(draft, old).id for old in given.supersedes))
        case = case if case and (rival := draft.find(case.old.id)) and rival.status == "active" else None
        if case and case.is_correction and entry.confidence == "confirmed" and not held:
            entry, close, case = entry._replace(supersedes=(case.old.id,)), [e for e in close if e != case.old], None
        entry = placement.route(draft, entry, category, close)
        if held:
            return proposals.propose(writer, held, entry, case=case)._replace(similar=tuple(close))
        return proposals.ask_if_replaces(writer, create(writer, draft, entry, close), case)


def _near_repeat(draft: Draft, given: Entry, close: list[Entry]) -> Entry | None:
    """The entry that this one repeats, though not to the letter, or extends."""
    for other in filter(None, (draft.find(each.id) for each in close)):
        # A journal is only added to, an adopted note is not edited unasked, and a guess must not lower the user's word.
        is_ours = other.created and kinds.kind_of(other.path) != kinds.JOURNAL
        lowers = weaker(other.confidence, given.confidence) != other.confidence
        rises = weaker(other.confidence, given.confidence) != given.confidence
        alike = sameness.is_same(other.text, given.text) or (not lowers and sameness.extends(other.text, given.text))
        if alike and is_ours and not rises and _fills(other, given):
            return other
    return None


def close_to(writer: Writer, entry: Entry) -> list[Entry]:
    writer.shelf.refresh()
    return similar.close(writer.shelf, entry)


def create(writer: Writer, draft: Draft, entry: Entry, close: list[Entry]) -> Saved:
    entry = add(draft, entry, close)
    saved = writer.commit(draft, "write", f'Recorded to {entry.path}: "{entry.title}"', outcome="created", entry=entry)
    proposals.settle(writer, entry)
    return saved._replace(similar=tuple(close))


def merge(writer: Writer, draft: Draft, entry: Entry) -> Saved:
    draft.update(entry)
    message = f'Updated {entry.path}: "{entry.title}" (merged new info)'
    return writer.commit(draft, "update", message, outcome="merged", entry=entry)


def _fills(other: Entry, given: Entry) -> bool:
    """Whether an entry is all that the caller asked for, its text apart. What they left open does not have to match."""
    open_fields = (
        "title",
        "type",
        "summary",
        "context",
        "valid_from",
        "valid_to",
        "review_after",
        "sensitivity",
        "path",
    )
    same = all(getattr(given, name) in ("", getattr(other, name)) for name in open_fields)
    same = same and (given.namespace, given.skill.casefold()) == (other.namespace, other.skill.casefold())
    current = other.status == "active" and (filters.holds(other) or bool(given.valid_from or given.valid_to))
    return same and current and set(given.supersedes) <= set(other.supersedes)


def repeated(draft: Draft, given: Entry) -> Entry | None:
    """The entry that says exactly this already."""
    twins = draft.shelf.read(lambda index: index.by(TEXT, text_key(given.text)))
    return next((draft.get(other.id) for other in reversed(twins) if _fills(other, given)), None)


def _extended(old: Entry, addition: Entry, *, repeat: bool) -> Entry:
    """An entry with what another adds to it. It is believed no more than its weaker part."""
    known = {tag.casefold() for tag in old.tags}
    anchored = {mark.rpartition("@")[0] for mark in old.anchors} | set(old.files)
    new = old._replace(
        tags=(*old.tags, *(tag for tag in addition.tags if tag.casefold() not in known)),
        files=tuple(dict.fromkeys((*old.files, *addition.files))),
        anchors=(*old.anchors, *(mark for mark in addition.anchors if mark.rpartition("@")[0] not in anchored)),
    )
    if not repeat and (text := _joined(old, addition.text)) != old.text:
        new = new._replace(text=text, confidence=weaker(old.confidence, addition.confidence))
    return old if new == old else new._replace(updated=clock.today())


def _joined(old: Entry, text: str) -> str:
    """More bullets in a topic file and another paragraph elsewhere, unless the entry has it already."""
    if not old.text:
        return text
    gap, first, second = "\n\n", old.text, text
    if kinds.kind_of(old.path) == kinds.TOPIC:
        gap, first, second = "\n", "\n".join(topic.as_bullets(old.text)), "\n".join(topic.as_bullets(text))
    return old.text if f"{gap}{second}{gap}" in f"{gap}{first}{gap}" else f"{first}{gap}{second}"

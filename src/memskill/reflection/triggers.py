"""Giving triggers to the entries that have none."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memskill import messages
from memskill.entry import PASSING_TYPES, TRIGGERS, Entry
from memskill.reflection import answer, keeping, material, request
from memskill.reports.conversation import Reflected
from memskill.search import library
from memskill.search.filters import Filter, holds
from memskill.storage import reflections
from memskill.storage.reflections import Reading
from memskill.text import terms
from memskill.write import placement
from memskill.write.access import Access
from memskill.write.change import Writer

_STATE = "triggers"  # stands for a conversation's name
_AT_ONCE = 30
# So that the background run does not make a second request for each entry that is saved by hand.
_LEAST_UNASKED = 5


def give(access: Access, ask: Callable[[str], dict[str, Any]], *, is_users: bool) -> Iterator[Reflected]:
    """Each entry is asked about once. A shared vault is changed only on the user's word, or under `auto`."""
    for place in filter(None, (access.place, access.private)):
        writer = access.writer(place)
        if place == access.place and access.is_shared and not is_users and writer.actor.policy != "auto":
            continue
        asked = reflections.reading(access.place, _STATE).read
        bare = [each for each in _without_triggers(writer) if each.id not in asked]
        if not is_users:
            bare = bare[:_AT_ONCE] if len(bare) >= _LEAST_UNASKED else []
        for batch in (bare[at : at + _AT_ONCE] for at in range(0, len(bare), _AT_ONCE)):
            writer.require_history("giving triggers")
            text = request.for_triggers(batch, material.some_files(access))
            given = {each.existing: each.entry for each in answer.findings(ask(text), (), access.place.project)}
            done = _write(writer, [(each.id, given[each.id]) for each in batch if each.id in given])
            note_asked(access, batch)
            yield done._replace(requests=1, tokens=terms.count_tokens(text))


def note_asked(access: Access, entries: Sequence[Entry]) -> None:
    """Those that the model left without triggers are not worth another request."""
    if bare := [each.id for each in entries if not _has_triggers(each)]:
        asked = reflections.reading(access.place, _STATE).read
        reflections.note_reading(access.place, _STATE, Reading(read=(*asked, *bare)))


def _has_triggers(entry: Entry) -> bool:
    return any(getattr(entry, name) for name in TRIGGERS)


def _without_triggers(writer: Writer) -> list[Entry]:
    """Not an adopted note, which is never edited unasked, and nothing that is held back from recall."""
    writer.shelf.refresh()
    listed = writer.shelf.newest(Filter(), 0)
    bare = [each for each in listed if not (_has_triggers(each) or writer.shelf.layout.adopts(each.path))]
    current = (each for each in bare if each.status == "active" and holds(each) and each.type not in PASSING_TYPES)
    return [hit.entry for hit in library.as_hits(current)]


def _write(writer: Writer, given: Sequence[tuple[str, Entry]]) -> Reflected:
    """An entry that got triggers meanwhile keeps those."""
    changed = []
    with writer.changing() as draft:
        for entry_id, labels in given:
            old = draft.find(entry_id)
            if old and not _has_triggers(old) and _has_triggers(labels):
                draft.update(placement.with_labels(old, labels))
                changed.append(entry_id)
        if not changed:
            return Reflected()
        message = f"Reflection gave triggers to {messages.count(len(changed), 'entry', 'entries')}"
        saved = writer.commit(draft, keeping.OP, message, outcome="updated")
    return Reflected(triggered=tuple(changed), changes=tuple(filter(None, [saved.change])))

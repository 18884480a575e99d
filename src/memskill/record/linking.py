"""Writing links on both of their ends."""

from __future__ import annotations

from collections.abc import Sequence

from memskill import kinds
from memskill.entry import Entry, Link
from memskill.errors import FormatError
from memskill.record.draft import Draft
from memskill.search import graph
from memskill.search.language.keywords import keywords

# Past this, an entry is linked only on request, so that none grows into a hub.
_MOST_AUTOMATIC = 8


def _others(draft: Draft, source: Entry, target: Entry) -> tuple[Link, ...]:
    return draft.shelf.read(lambda index: tuple(k for k in source.links if not graph.leads_to(index, k.target, target)))


def connect(draft: Draft, source_id: str, target: Entry, note: str) -> None:
    """List a link in one entry. A link that is there already only takes the new note."""
    source = draft.get(source_id)
    others = _others(draft, source, target)
    link = Link(target=draft.shelf.read(lambda index: graph.target_for(index, target)), note=note)
    if link not in source.links and (note or others == source.links):
        draft.update(source._replace(links=(*others, link)))


def disconnect(draft: Draft, source_id: str, target: Entry) -> None:
    source = draft.get(source_id)
    if (others := _others(draft, source, target)) != source.links:
        draft.update(source._replace(links=others))


def connect_close(draft: Draft, entry: Entry, close: Sequence[Entry]) -> None:
    """Link a new entry with those that are close to it. An adopted note is pointed at, but not edited unasked."""
    for other in close:
        if len(other.links) >= _MOST_AUTOMATIC or other.namespace != entry.namespace or not draft.find(other.id):
            continue
        connect(draft, entry.id, other, _why(entry, other))
        is_adopted = (
            kinds.kind_of(other.path) == kinds.NOTE and other.path.rpartition("/")[0] != draft.shelf.layout.notes
        )
        if not is_adopted:
            try:
                connect(draft, other.id, entry, _why(other, entry))
            except FormatError:
                continue


def _why(source: Entry, target: Entry) -> str:
    """A note's list of connections says how each relates. mem-skill's `Related` holds bare links."""
    if kinds.kind_of(source.path) != kinds.NOTE:
        return ""
    theirs = keywords(f"{target.title}\n{target.text}", 50)
    shared = [word for word in keywords(f"{source.title}\n{source.text}", 50) if word in theirs]
    return f"related: also about {', '.join(shared[:3])}" if shared else "related: on a similar subject"

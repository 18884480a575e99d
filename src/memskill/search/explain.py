"""Why one named entry is where it is in a search, or is not there at all."""

from __future__ import annotations

from memskill.entry import Entry, Value
from memskill.results import Hit
from memskill.search import filters, library
from memskill.search.engine import Query
from memskill.search.filters import Filter
from memskill.search.indexing.index import ID
from memskill.search.library import Library

_LOOKED_AT = 200


class Standing(Value):
    entry: Entry
    reason: str
    rank: int | None = None
    hit: Hit | None = None


def standing(shelves: Library, entry_id: str, text: str, wanted: Filter, limit: int, *, deep: bool) -> Standing:
    shelf, found = shelves.locate(entry_id)
    entry = library.returned(found)
    doc = shelf.read(lambda index: index.docs(ID, entry.id)[0])
    if not shelf.read(lambda index: index.selects(wanted, doc)):
        about = f"pool {entry.pool}, type {entry.type}, tags {', '.join(entry.tags) or 'none'}"
        return Standing(
            entry=entry, reason=f"The filters leave it out: it has {about}, namespace {entry.namespace or 'none'}."
        )
    if not wanted.closed and not filters.holds(entry, wanted.at):
        return Standing(entry=entry, reason=_not_held(entry, wanted))
    for count in (limit, max(limit, _LOOKED_AT)):
        for rank, hit in enumerate(shelves.search(text, wanted, count, deep=deep).hits, 1):
            if hit.entry == entry:
                beyond = f", beyond the limit of {limit}" if count > limit else ""
                return Standing(entry=entry, rank=rank, hit=hit, reason=f"It ranks {rank}{beyond}.")
    scored = library.ask_engine(shelf, Query(text=text, limit=limit, also=(doc,)), wanted).hits
    own = next((hit for hit in scored if hit.entry == entry), None)
    if own and own.why and own.why.terms:
        return Standing(entry=entry, hit=own, reason=f"At least {_LOOKED_AT} entries match better.")
    return Standing(entry=entry, hit=own, reason="It shares no word with the query, and is not close to it in meaning.")


def _not_held(entry: Entry, wanted: Filter) -> str:
    if entry.status == "superseded" and (not wanted.at or filters.end(entry) <= wanted.at):
        return f"It was superseded by {entry.superseded_by or 'a later entry'}. --all shows it."
    until = f" until {filters.end(entry)}" if filters.end(entry) else ""
    return f"It holds only from {filters.start(entry) or 'the start'}{until}. --all shows it."

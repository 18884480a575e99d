"""Help with a search: why a named entry is where it is, or is not there at all; and finishing a half-typed word."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from memskill.entry import Entry, Value
from memskill.results import Hit, Miss
from memskill.search import filters, library, misses
from memskill.search.engine import Query
from memskill.search.filters import Filter
from memskill.search.index import ID, Index
from memskill.search.library import Library
from memskill.search.shelf import Shelf
from memskill.text.terms import query_terms

_LOOKED_AT = 200
_LAST_WORD = re.compile(r"(?<!\w)[^\W\d_]{2,40}\Z")
_TERMS = 3
_ENTRIES = 5
_MOST_ENDING = 6  # the letters that stemming may have taken off


class Standing(Value):
    entry: Entry
    reason: str
    rank: int | None = None
    hit: Hit | None = None
    miss: Miss | None = None  # why a recall leaves it out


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
        miss = misses.why(library.unranked(entry, wanted), text, wanted)
        return Standing(entry=entry, reason=f"{miss.reason if miss else ''} --all shows it.", miss=miss)
    for count in (limit, max(limit, _LOOKED_AT)):
        for rank, hit in enumerate(shelves.search(text, wanted, count, deep=deep).hits, 1):
            if hit.entry == entry:
                beyond = f", beyond the limit of {limit}" if count > limit else ""
                return Standing(
                    entry=entry,
                    rank=rank,
                    hit=hit,
                    reason=f"It ranks {rank}{beyond}.",
                    miss=misses.why(hit, text, wanted),
                )
    scored = library.ask_engine(shelf, Query(text=text, limit=limit, also=(doc,)), wanted).hits
    own = next((hit for hit in scored if hit.entry == entry), None)
    miss = misses.why(own or library.unranked(entry, wanted), text, wanted)
    if own and own.why and own.why.terms:
        return Standing(entry=entry, hit=own, miss=miss, reason=f"At least {_LOOKED_AT} entries match better.")
    return Standing(
        entry=entry, hit=own, miss=miss, reason="It shares no word with the query, and is not close to it in meaning."
    )


def _is_whole(index: Index, word: str) -> bool:
    return all(map(index.postings, query_terms(word)))


def _finished(index: Index, start: str) -> str:
    """A word out of the entries themselves: a stem, stemmed again in a query, would not always find itself."""
    stems = [start[:-cut] for cut in range(1, _MOST_ENDING + 1) if len(start) - cut > 2]
    word = re.compile(rf"\b{re.escape(start)}\w+")
    for term in (*index.terms_starting(start, _TERMS), *stems):
        for entry in index.load(index.postings(term).docs[-_ENTRIES:]).values():
            if found := word.search(" ".join((entry.title, entry.body, *entry.tags)).casefold()):
                return found[0]
    return ""


def completed(shelves: Sequence[Shelf], query: str) -> str:
    """The query with its last word finished, if no entry has that word and no space ends it."""
    last = _LAST_WORD.search(query)
    if last is None or any(shelf.read(partial(_is_whole, word=last[0])) for shelf in shelves):
        return query
    for shelf in shelves:
        if word := shelf.read(partial(_finished, start=last[0].casefold())):
            return query[: last.start()] + word
    return query

"""The entries that may disagree with one that is recalled, whether or not the query matches them."""

from __future__ import annotations

from collections import Counter

from memskill.results import Hit, Notice
from memskill.search import filters, library
from memskill.text import sameness, terms
from memskill.text.terms import entry_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.search.filters import Filter
    from memskill.search.indexing.index import Index
    from memskill.search.indexing.postings import Postings
    from memskill.search.library import Library

_MOST_POSTINGS = 3000  # counted for one entry, from its rarest term on
_MOST_COMPARED = 8
_MOST_NAMED = 3


def recency(hit: Hit) -> tuple[str, str]:
    return filters.start(hit.entry), hit.entry.created


def corrections(hit: Hit, others: Sequence[Hit]) -> list[Hit]:
    """Of those that may disagree with a hit and are newer, the closest and the latest."""
    newer = [other for other in others if recency(other) > recency(hit)]
    return [newer[0], max(newer, key=recency)] if newer else []


def warned(hit: Hit, others: Sequence[Hit]) -> Hit:
    def named(other: Hit) -> str:
        if recency(other) == recency(hit):
            return other.entry.id
        return f"{other.entry.id} ({'newer' if recency(other) > recency(hit) else 'older'})"

    if not others:
        return hit
    names = list(dict.fromkeys(map(named, sorted(others, key=recency, reverse=True))))
    notice = Notice(code="may-disagree", message=f"It may disagree with {', '.join(names[:_MOST_NAMED])}.")
    return hit._replace(warnings=(*hit.warnings, notice))


def find(shelves: Library, wanted: Filter, hit: Hit) -> list[Hit]:
    """The closest first. A personal entry is never set against the project's, which holds in any case."""
    entry = hit.entry
    if entry.pool == "event":
        return []
    found = [
        Hit(entry=library.returned(other), score=0.0, warnings=library.warnings(other, wanted))
        for shelf in shelves.shelves
        if shelf.place.kind != "personal" or shelf.place.root == entry.vault
        for other in shelf.read(lambda index: _neighbours(index, entry, wanted))
        if filters.holds(other, wanted.at) and sameness.entry_clash(entry, other)
    ]
    return shelves.checked(list(filter(library.is_recallable, found)))


def _neighbours(index: Index, entry: Entry, wanted: Filter) -> list[Entry]:
    """The entries that have most of this one's terms, or that have few terms besides. No model is asked."""
    text = (entry.text or entry.title)[: terms.MOST_COMPARED]
    own = set(entry_terms(text))
    alternatives = set(entry_terms(" ".join(terms.families(text)))) - own
    shared: Counter[int] = Counter()
    counted: list[Postings] = []
    room = _MOST_POSTINGS
    # A term that only the entry itself has leads nowhere.
    itself = int(index.root == entry.vault)
    for postings in sorted((each for each in map(index.postings, own) if len(each) > itself), key=len):
        if len(postings) > room and len(counted) > 1:
            break
        room -= len(postings)
        shared.update(postings.docs)
        counted.append(postings)
    for term in alternatives:
        shared.update(index.postings(term).docs[-_MOST_POSTINGS:])

    def is_close(doc: int) -> bool:
        length = max((postings.of(doc) for postings in counted), default=0) >> 8
        return shared[doc] >= len(counted) / 2 or shared[doc] >= max(3, length / 6)

    # Of equals the last indexed, since a correction comes after what it corrects.
    best = sorted(shared, key=lambda doc: (shared[doc], doc), reverse=True)[: 4 * _MOST_COMPARED]
    close = [doc for doc in best if is_close(doc) and index.selects(wanted, doc)]
    return [other for other in index.load(close[: _MOST_COMPARED + 1]).values() if other.id != entry.id]

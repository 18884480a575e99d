"""The entries that are close to one that is about to be recorded."""

from __future__ import annotations

from memskill.entry import Entry
from memskill.search import library
from memskill.search.engine import Query
from memskill.search.filters import Filter
from memskill.search.shelf import Shelf
from memskill.text import overlap, sameness

_MOST = 3
_CANDIDATES = 10
_SHARED_WORDS = 0.35
_COSINE = 0.6


def close(shelf: Shelf, entry: Entry) -> list[Entry]:
    query = Query(text=" ".join(f"{entry.title} {entry.text[:1000]}".split()), limit=_CANDIDATES)
    hits = library.search_shelf(shelf, query, Filter(namespaces=(entry.namespace,))).hits[:_CANDIDATES]
    subject = overlap.subject(entry)
    found = []
    for hit in hits:
        other = hit.entry
        theirs = overlap.subject(other)
        by_words = len(subject & theirs) > 1 and overlap.share(subject, theirs) >= _SHARED_WORDS
        by_meaning = dict(hit.why.parts if hit.why else ()).get("meaning", 0.0) >= _COSINE
        by_words = by_words or sameness.compare(entry.text, other.text) != sameness.UNSURE
        by_words = by_words or sameness.extends(other.text, entry.text)
        is_close = by_words or by_meaning or other.title.casefold() == entry.title.casefold()
        if is_close and other.status == "active" and other.id not in entry.supersedes:
            found.append(other)
    return found[:_MOST]

"""Finishing the word that is being typed, since the index knows only whole words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from memskill.search.indexing import postings
from memskill.search.indexing.index import Index
from memskill.search.shelf import Shelf
from memskill.text.terms import query_terms

_LAST_WORD = re.compile(r"(?<!\w)[^\W\d_]{2,40}\Z")
_TERMS = 3
_ENTRIES = 5
_MOST_ENDING = 6  # the letters that stemming may have taken off


def _is_whole(index: Index, word: str) -> bool:
    return all(map(index.postings, query_terms(word)))


def _finished(index: Index, start: str) -> str:
    """A word out of the entries themselves: a stem, stemmed again in a query, would not always find itself."""
    stems = [start[:-cut] for cut in range(1, _MOST_ENDING + 1) if len(start) - cut > 2]
    word = re.compile(rf"\b{re.escape(start)}\w+")
    for term in (*postings.commonest(index.db, start, _TERMS), *stems):
        for entry in index.load(index.postings(term).docs[-_ENTRIES:]).values():
            if found := word.search(" ".join((entry.title, entry.body, *entry.tags)).casefold()):
                return found[0]
    return ""


def completed(shelves: Sequence[Shelf], query: str) -> str:
    """The query with its last word finished, if no entry has that word and no space ends it."""
    last = _LAST_WORD.search(query)
    if last is None or any(shelf.read(partial(_is_whole, word=last[0])) for shelf in shelves):
        return query
    words = (shelf.read(partial(_finished, start=last[0].casefold())) for shelf in shelves)
    return query[: last.start()] + next(filter(None, words), last[0])

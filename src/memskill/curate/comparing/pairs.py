"""Each entry's nearest neighbours. The work and the memory for one entry do not grow with the vault."""

from __future__ import annotations

import time
from collections import Counter, deque

from memskill.entry import Value
from memskill.search.engine import NEVER
from memskill.text import sameness
from memskill.text import terms as text_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.curate.survey import Survey

_RAREST = 12  # An entry is looked for under this many of its terms,
_HOLDERS = 40  # each of which remembers this many entries.
_NEIGHBOURS = 5
_LEAST_WORDS = 0.25


class Pair(Value):
    newer: int
    older: int
    words: float  # the share of their terms that they have in common
    meaning: float  # the cosine of their vectors; 0 if either has none


def near(survey: Survey, deadline: float = NEVER) -> list[Pair]:
    """The pairs that are close by their words or their meaning, closest first."""
    sets = {doc: frozenset(terms) for doc, terms in survey.terms.items()}
    found = {pair: text_terms.share(sets[pair[0]], sets[pair[1]]) for pair in _by_words(survey, deadline)}
    found = {pair: words for pair, words in found.items() if words >= _LEAST_WORDS}
    cosines: dict[tuple[int, int], float] = {}
    if survey.model:
        from memskill.curate.comparing.meanings import Meanings

        meanings = Meanings(survey)
        found |= {pair: text_terms.share(sets[pair[0]], sets[pair[1]]) for pair in meanings.nearest()}
        cosines = meanings.cosines(list(found))
    pairs = [
        Pair(newer=newer, older=older, words=words, meaning=cosines.get((newer, older), 0.0))
        for (newer, older), words in found.items()
        if sameness.are_comparable(survey.entries[newer], survey.entries[older])
    ]
    return sorted(pairs, key=lambda pair: -max(pair.words, pair.meaning))


def _by_words(survey: Survey, deadline: float) -> list[tuple[int, int]]:
    spread = Counter(term for terms in survey.terms.values() for term in terms)
    holders: dict[tuple[str, str], deque[int]] = {}
    found: list[tuple[int, int]] = []
    for doc, terms in survey.terms.items():
        if time.monotonic() > deadline:
            break
        namespace = survey.entries[doc].namespace
        met: list[int] = []
        for term in [term for term in terms if spread[term] > 1][:_RAREST]:
            if (held := holders.get((namespace, term))) is None:
                held = holders[namespace, term] = deque(maxlen=_HOLDERS)
            met += held
            held.append(doc)
        shared = Counter(met)
        # Most are met once. Leaving those out first is what keeps this quick.
        often = [other for other, count in shared.items() if count > 1] if len(terms) > 1 else list(shared)
        found += [(other, doc) for other in sorted(often, key=shared.__getitem__, reverse=True)[:_NEIGHBOURS]]
    return found

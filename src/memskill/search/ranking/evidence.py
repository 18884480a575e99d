"""Keyword evidence: how much of a prompt, or of one of its sentences, an entry accounts for."""

from __future__ import annotations

import re
from functools import cache
from heapq import nlargest
from itertools import pairwise
from math import log, log10

from memskill.search.indexing.postings import stop_terms
from memskill.text import prose
from memskill.text.terms import common_terms, is_unspaced, query_terms, sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from memskill.entry import Entry
    from memskill.search.indexing.index import Index

SATURATION = 1.2  # BM25's usual k1.
LENGTH_EFFECT = 0.75  # BM25's usual b.
PRIOR_ENTRIES = 100  # Imagined unrelated entries, so that rarity means something in a vault of three.
PRIOR_LENGTH = 60  # Their length in terms: a paragraph.
DOUBT = 2.0  # Unmatched rare words added to every prompt: all of one word proves less than most of five.
TITLE_BONUS = 0.25  # For a prompt that holds the whole title, which is evidence from the entry's side.
ABSENT_PAIR = 0.5  # A pair of CJK characters that no entry holds probably straddles two words.
SENTENCE_COST = 0.15  # For each tenfold of sentences, since each is one more chance of an accident.
SEVERAL_WORDS = 1.4  # Matched weight above one word and a common one. Less must be half of what was asked.

# Bounds on work.
_PROMPT_END = 4000  # Characters kept from each end of a long prompt, where requests and error lines are.
_MOST_POSTINGS = 5000  # Walked from the rarest term up. Commoner terms are looked up for the candidates alone.
_PHRASE_CHECKS = 8  # Entries whose text is read for phrases and title.
_PHRASE_TEXT = 20_000

_STACK_FRAME = re.compile(r'at [^(:]+[(:]|File "')


class Passage:
    """The whole prompt, or one sentence of it."""

    def __init__(self, text: str, weights: dict[str, float], rarity: dict[str, float], cost: float) -> None:
        self.text = text
        self.weights = weights
        self.mass = DOUBT + sum(weight * rarity[term] for term, weight in weights.items())
        self.cost = cost


class Evidence:
    """For one entry, from the passage that it matches best."""

    def __init__(self, doc: int, passage: Passage, terms: list[str], words: float) -> None:
        self.doc = doc
        self.passage = passage
        self.terms = terms  # those of the passage that the entry holds
        self.words = words  # BM25, as a share of the passage
        self.phrases = 0.0  # neighbouring terms that are neighbours in the entry too, on the same scale
        self.title = 0.0  # for the share of the title that the passage holds

    @property
    def strength(self) -> float:
        return max(0.0, self.words + self.phrases + self.title - self.passage.cost)


class Prompt:
    """A prompt's passages and terms, weighed against one index."""

    def __init__(self, text: str, index: Index) -> None:
        self.text = f"{text[:_PROMPT_END]}\n{text[-_PROMPT_END:]}" if len(text) > 2 * _PROMPT_END else text
        self._index = index
        self._size, self._mean_length = index.totals()
        texts = dict.fromkeys(part.rstrip("。？！ ") for part in prose.sentences(self.text, prose.EVERY_STOP))
        sentences = {part: terms for part in texts if (terms := query_terms(part))}
        self.has_subject = not all(common_terms().issuperset(terms) for terms in sentences.values())
        if not sentences:
            sentences = {self.text: dict.fromkeys(stop_terms(self.text), 1.0)}
        self._postings = {term: index.postings(term) for term in {t: 0 for terms in sentences.values() for t in terms}}
        # IDF, scaled so that a term of one entry, or of none, is worth 1 in any vault.
        size = self._size + PRIOR_ENTRIES
        self._rarity = {t: log(size / (max(len(p), 1) + 0.5)) / log(size / 1.5) for t, p in self._postings.items()}
        whole: dict[str, float] = {}
        for terms in sentences.values():
            for term in terms:
                if not self._postings[term] and is_unspaced(term):
                    terms[term] *= ABSENT_PAIR
                whole[term] = max(whole.get(term, 0.0), terms[term])
        self._passages = [Passage(self.text, whole, self._rarity, 0.0)]
        if len(sentences) > 1:
            # A frame is no statement of its own, and forty of them must not drown the error line.
            said = [part for part in sentences if not _STACK_FRAME.match(part)]
            cost = SENTENCE_COST * log10(max(2, len(said)))
            self._passages += [Passage(part, sentences[part], self._rarity, cost) for part in said]

    def evidence(self, count: int, allowed: Callable[[int], bool] | None, also: Iterable[int] = ()) -> list[Evidence]:
        """For the best `count` entries that are allowed, and for those in `also`."""
        found = [self._best_passage(doc, held) for doc, held in self._candidates(count, allowed, also).items()]
        found.sort(key=lambda each: (each.passage.cost - each.words, each.doc))
        # Entries as good as the best are read too, or equals would be scored apart.
        tied = sum(each.words >= 0.95 * found[0].words for each in found)
        read = [each for each in found[: max(_PHRASE_CHECKS, tied)] if len(each.terms) > 1]
        entries = self._index.load(each.doc for each in read) if read else {}
        for each in read:
            each.phrases = self._phrases(each, entries[each.doc])
            title = query_terms(entries[each.doc].title)
            # Squared, so that one word of a title earns next to nothing.
            each.title = TITLE_BONUS * (sum(title.get(t, 0.0) for t in each.terms) / (sum(title.values()) or 1.0)) ** 2
        return found

    def is_incidental(self, found: Evidence) -> bool:
        """Whether too few of the prompt's words are shared, however rare they are."""
        weights = found.passage.weights
        enough = min(SEVERAL_WORDS, sum(weights.values()) / 2) if found.passage is self._passages[0] else SEVERAL_WORDS
        return sum(weights[term] for term in found.terms) < enough or common_terms().issuperset(found.terms)

    def _candidates(
        self, count: int, allowed: Callable[[int], bool] | None, also: Iterable[int]
    ) -> dict[int, dict[str, float]]:
        """For each candidate, BM25's factor for each of the prompt's terms that it holds."""
        mean = (self._mean_length * self._size + PRIOR_LENGTH * PRIOR_ENTRIES) / (self._size + PRIOR_ENTRIES)
        base, slope = SATURATION * (1 - LENGTH_EFFECT), SATURATION * LENGTH_EFFECT / mean

        @cache
        def factor(packed: int) -> float:
            return (packed & 0xFF) * (SATURATION + 1) / ((packed & 0xFF) + base + slope * (packed >> 8))

        known = sorted((term for term, found in self._postings.items() if found), key=lambda t: len(self._postings[t]))
        totals: dict[int, float] = {}
        spent = 0
        for term in known:
            found = self._postings[term]
            spent += len(found)
            if spent > _MOST_POSTINGS and len(totals) >= count:
                break
            worth = self._passages[0].weights[term] * self._rarity[term]
            for doc, packed in zip(found.docs, found.packed, strict=True):
                if allowed is None or allowed(doc):
                    totals[doc] = totals.get(doc, 0.0) + worth * factor(packed)
        best = [*nlargest(count, totals, totals.__getitem__), *also]
        return {doc: {t: factor(packed) for t in known if (packed := self._postings[t].of(doc))} for doc in best}

    def _best_passage(self, doc: int, held: dict[str, float]) -> Evidence:
        def words(passage: Passage) -> float:
            shared = sorted(passage.weights.keys() & held.keys())
            return sum(passage.weights[term] * self._rarity[term] * held[term] for term in shared) / passage.mass

        passage = max(self._passages, key=lambda passage: words(passage) - passage.cost)
        return Evidence(doc, passage, [term for term in passage.weights if term in held], words(passage))

    def _phrases(self, found: Evidence, entry: Entry) -> float:
        """Each pair of terms that are neighbours on both sides counts as one more match of its weaker term."""
        worth = {term: found.passage.weights[term] * self._rarity[term] for term in found.terms}
        pairs = {(a, b) for a, b in pairwise(sequence(found.passage.text)) if a != b and a in worth and b in worth}
        texts = (entry.title, entry.summary, entry.text[:_PHRASE_TEXT]) if pairs else ()
        shared = {pair for text in texts for pair in pairs.intersection(pairwise(sequence(text, worth)))}
        return sum(min(worth[a], worth[b]) for a, b in sorted(shared)) / found.passage.mass

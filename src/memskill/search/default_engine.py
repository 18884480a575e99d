"""The default engine: it ranks entries for a prompt, and judges which are worth saying.

Keywords say how much of the prompt an entry accounts for. A local model, where one is at hand, adds how close the two
are in meaning. To be relevant an entry must pass the floor: a margin above what an unrelated prompt reaches by chance.
"""

from __future__ import annotations

import re
import sys
import time
from functools import cache
from heapq import nlargest
from itertools import pairwise
from math import log, log10

from memskill import messages
from memskill.errors import ModelError
from memskill.results import KEYWORDS_ONLY, Notice, Why
from memskill.search.engine import Match
from memskill.search.index import stop_terms
from memskill.search.probes import PROBES
from memskill.storage.settings import NO_MODEL
from memskill.text import prose
from memskill.text.terms import common_terms, has_subject, is_unspaced, query_terms, sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from memskill.adapters.local_models import Embedder
    from memskill.entry import Entry
    from memskill.search.engine import Query
    from memskill.search.index import Index
    from memskill.search.indexer import Progress
    from memskill.search.vectors import Cosines, Vectors

    Rerank = Callable[[str, Sequence[str]], Sequence[float]]

# Keyword evidence.
SATURATION = 1.2  # BM25's usual k1.
LENGTH_EFFECT = 0.75  # BM25's usual b.
PRIOR_ENTRIES = 100  # Imagined unrelated entries, so that rarity means something in a vault of three.
PRIOR_LENGTH = 60  # Their length in terms: a paragraph.
DOUBT = 2.0  # Unmatched rare words added to every prompt: all of one word proves less than most of five.
TITLE_BONUS = 0.25  # For a prompt that holds the whole title, which is evidence from the entry's side.
ABSENT_PAIR = 0.5  # A pair of CJK characters that no entry holds probably straddles two words.
SENTENCE_COST = 0.15  # For each tenfold of sentences, since each is one more chance of an accident.
SEVERAL_WORDS = 1.4  # Matched weight above one word and a common one. Less must be half of what was asked.

# The floor.
LEAST_FLOOR = 0.38  # About one rare word of a two-word prompt, in a short entry.
KEYWORD_MARGIN = 0.1  # How far above chance a match must be, where that is higher.
MEANING_MARGIN = 0.25  # The same for a cosine.
# What is asked of an entry whose keywords pass. Their own floor has followed the vault already, so this one does not:
# if it did, the model would take away in a large vault what keywords alone would serve.
AGREED_FLOOR = 0.35
CLOSE_TO_BEST = 0.9  # Once an entry has passed, the query is on the vault's subject, and one this close may be meant.
KEYWORD_WEIGHT = 0.3  # Keywords settle near ties in meaning; more lets them overrule it.
CROSS_ENCODER_WEIGHT = 0.03  # For each unit of its logit, in floors. It reorders, and never decides relevance.
# An entry with no word in common is a hit for `search` only this near the floor; below it, closeness is chance.
_WORTH_SHOWING = 0.6
# Chance moves slowly, so it is measured again only when this share of the entries has come, gone or changed.
_DRIFT = 0.03

# Bounds on work.
_PROMPT_END = 4000  # Characters kept from each end of a long prompt, where requests and error lines are.
_MOST_POSTINGS = 5000  # Walked from the rarest term up. Commoner terms are looked up for the candidates alone.
_PHRASE_CHECKS = 8  # Entries whose text is read for phrases and title.
_PHRASE_TEXT = 20_000
CANDIDATES = 30  # Entries scored in full, from keywords and again from the model.
_RERANKED = 20
_EXTRA_EMBEDDINGS = 2  # Sentences embedded besides the whole prompt.
BACKLOG_SECONDS = 0.15  # What one search gives to entries that have no vector yet.
_LOADING_SECONDS = 1.5  # With less time than this left, a model that is not warm is done without.

_CHANCE = "chance"
_STACK_FRAME = r'at [^(:]+[(:]|File "'
_VERDICTS = {
    "keywords": "passes the floor by its words",
    "meaning": "passes the floor by its meaning",
    "both": "passes the floor by its words and its meaning",
    "close": "is recalled for being about as good as one that passes the floor",
    "weak": "is below the floor, so recall leaves it out",
    "incidental": "shares too few of the query's words, so recall leaves it out",
    "no subject": "is not recalled, because the query has only everyday words",
}


class DefaultEngine:
    """The engine for every shelf but a conversation log, unless the user chose another."""

    _noun = ("entry", "entries")

    def __init__(self, model: str, reranker: str, *, embeds: bool = True) -> None:
        """`model` and `reranker` are the settings. Without `embeds`, a search makes no vectors of entries."""
        self._model = model
        self._reranker = reranker
        self._embeds = embeds
        self._vectors: Vectors | None = None
        self._has_model = False  # for the present search
        self._rerank: Rerank | None = None
        self._no_rerank: list[Notice] = []

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        self._has_model = False
        if not index.size:
            return []
        _measure_chance(index)
        if query and not self._needs_model(query):
            return []
        try:
            notices = self._sync_vectors(index, query, progress)
        except ModelError as error:
            notices = _without_model(str(error))
        if query and query.deep:
            notices += self._find_reranker()
        return notices

    def written(self, index: Index) -> list[Notice]:
        return []

    def candidates(self, index: Index, query: Query) -> list[Match]:
        if not index.size:
            return []
        vectors = self._vectors if self._has_model and self._vectors and self._vectors.load(index) else None
        return self._rank(index, query, vectors, self._rerank if query.deep else None)

    def _rank(self, index: Index, query: Query, vectors: Vectors | None, rerank: Rerank | None) -> list[Match]:
        prompt = WeighedPrompt(query.text, index)
        if not prompt.has_subject or (vectors and not vectors.embedder.reads(prompt.text)):
            vectors = None
        count = max(CANDIDATES, query.limit)
        cosines = vectors.cosines(prompt.text) if vectors else None
        also = [*query.also, *(cosines.nearest(count, query.allowed) if cosines else ())]
        found = prompt.candidates(count, query.allowed, also)
        floor = _keyword_floor(index)
        for each in found:
            _weigh_words(each, prompt, floor)
        if vectors and cosines:
            _weigh_meaning(found, vectors, prompt.text, cosines)
        found = [each for each in found if each.terms or each.strength >= _WORTH_SHOWING or each.doc in query.also]
        found.sort(key=lambda each: (-each.strength, -each.doc))
        if rerank and found:
            _rerank(index, prompt.text, found[:_RERANKED], rerank)
            found.sort(key=lambda each: -each.strength)
        return [each.match() for each in found]

    def _needs_model(self, query: Query) -> bool:
        return has_subject(query.text)

    def _sync_vectors(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        if self._model == NO_MODEL:
            message = "Searched by keywords alone, as no model is set. `memskill init` sets one up."
            return [Notice(code=KEYWORDS_ONLY, message=message)] if query else []
        from memskill.adapters import local_models

        name = local_models.embedder_name(self._model)
        files = local_models.ready(name)
        if files is None:
            absent = f"The model {name} is not downloaded. Get it with `memskill reindex`."
            return _without_model(local_models.obstacle() or absent)
        if query and not local_models.is_warm(files) and query.deadline - time.monotonic() < _LOADING_SECONDS:
            return _without_model("There was no time to load the model.")
        embedder = local_models.embedder(files)
        if self._vectors is None or self._vectors.embedder is not embedder:
            self._vectors = self._new_vectors(embedder)
        notices = self._catch_up(index, query, progress) if self._embeds or not query else []
        self._has_model = True
        return notices

    def _new_vectors(self, embedder: Embedder) -> Vectors:
        from memskill.search.vectors import Vectors

        return Vectors(embedder)

    def _catch_up(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        assert self._vectors
        left = self._vectors.catch_up(index, BACKLOG_SECONDS if query else None, progress)
        waiting = messages.count(left, *self._noun)
        message = f"Searched by keywords alone until embedded: {waiting}. To do it: memskill reindex"
        return [Notice(code="backlog", message=message)] if left else []

    def _find_reranker(self) -> list[Notice]:
        """The first deep search downloads the cross-encoder, unless the vault does without models."""
        if self._rerank:
            return []
        from memskill.adapters import local_models

        name = local_models.reranker_name(self._reranker)
        files = local_models.ready(name)
        # A download that failed is not tried again, but another process may have made it since.
        if files is None and self._no_rerank:
            return self._no_rerank
        try:
            if files is None and not self._has_model:
                raise ModelError(f"{name} is not downloaded. Set a model up with `memskill init` first.")
            reranker = local_models.reranker(files or local_models.fetch(name, progress=sys.stderr.isatty()))
            reranker.score("check", ["that it is a cross-encoder"])
        except ModelError as error:
            self._no_rerank = [Notice(code="no-reranker", message=f"The search was not deep. {error}")]
            return self._no_rerank
        self._rerank = reranker.score
        return []


def _without_model(why: str) -> list[Notice]:
    return [Notice(code="no-model", message=f"Searched by keywords alone. {why}")]


def _measure_chance(index: Index) -> None:
    """Store the mean strength of each probe's best hit, if what is stored is out of date."""
    size, newest = index.size, index.newest_doc
    _, then_size, then_newest = index.noted(_CHANCE) or (0.0, -1, -1)
    if then_size < 0 or max(abs(size - then_size), newest - then_newest) > _DRIFT * size:
        with index.snapshot():
            found = (WeighedPrompt(probe, index).candidates(CANDIDATES, None) for probe in PROBES)
            chance = sum(max((each.evidence for each in listed), default=0.0) for listed in found) / len(PROBES)
        index.note(_CHANCE, [chance, size, newest])


def _keyword_floor(index: Index) -> float:
    """It follows the vault's content, not its size: notes on git are met by chance far more often than recipes."""
    return max(LEAST_FLOOR, float((index.noted(_CHANCE) or [0.0])[0]) + KEYWORD_MARGIN)


def _weigh_words(found: _Scored, prompt: WeighedPrompt, floor: float) -> None:
    found.strength = found.evidence / floor
    found.parts = {"words": found.words, "phrases": found.phrases, "title": found.title}
    found.parts |= {"one sentence": -found.passage.cost, "floor": floor}
    if not prompt.has_subject:
        found.verdict = "no subject"
    elif found.strength >= 1:
        found.verdict = "incidental" if prompt.is_incidental(found) else "keywords"


def _weigh_meaning(found: list[_Scored], vectors: Vectors, text: str, whole: Cosines) -> None:
    """Judge again each entry that has a usable vector. The others keep the verdict of their words."""
    from memskill.search.vectors import LEAST_CHANCE

    vectors.expect(each.doc for each in found)
    chance, embedded = vectors.chance, {text: whole}
    sums: dict[_Scored, float] = {}
    for each in sorted(found, key=lambda each: -each.evidence):
        cosine, agreed = whole.get(each.doc), each.relevant
        if cosine is None:
            continue
        if agreed:
            # One sentence is lost in the vector of a long prompt, so it gets its own.
            sentence = each.passage.text
            if sentence not in embedded and len(embedded) <= _EXTRA_EMBEDDINGS:
                embedded[sentence] = vectors.cosines(sentence)
            cosine = max(cosine, embedded.get(sentence, whole).get(each.doc) or 0.0)
        else:
            each.section = whole.section(each.doc)
        # The vector already holds the title.
        words = KEYWORD_WEIGHT * max(0.0, each.evidence - each.title)
        needed = AGREED_FLOOR if agreed else chance + MEANING_MARGIN
        sums[each] = cosine + words
        each.parts = {"meaning": cosine, "words": words, "floor": needed}
        each.strength = max(0.0, cosine + words) / (chance + MEANING_MARGIN)
        if cosine + words < needed:
            each.verdict = "weak"
        else:
            each.verdict = "both" if agreed else "meaning"
    if passed := [total for each, total in sums.items() if each.relevant]:
        needed = max(LEAST_CHANCE + MEANING_MARGIN, CLOSE_TO_BEST * max(passed))
        for each, total in sums.items():
            if total >= needed and not each.relevant:
                each.verdict, each.parts["floor"] = "close", needed


def _rerank(index: Index, text: str, top: list[_Scored], rerank: Rerank) -> None:
    entries = index.load(each.doc for each in top)
    read = [(entries[each.doc], each.match().why) for each in top]
    logits = rerank(text, [f"{entry.title}\n{prose.matched(entry, why)}" for entry, why in read])
    for each, logit in zip(top, logits, strict=True):
        # Measured from the lowest, so that no reranked entry falls below one that was not.
        each.parts["cross-encoder"] = CROSS_ENCODER_WEIGHT * (logit - min(logits))
        each.strength += each.parts["cross-encoder"]


class _Scored:
    """One entry: its keyword evidence, from the passage that it matches best, and then its place against the floor."""

    def __init__(self, doc: int, passage: _Passage, terms: list[str], words: float) -> None:
        self.doc = doc
        self.passage = passage
        self.terms = terms  # those of the passage that the entry holds
        self.words = words  # BM25, as a share of the passage
        self.phrases = 0.0  # neighbouring terms that are neighbours in the entry too, on the same scale
        self.title = 0.0  # for the share of the title that the passage holds
        self.strength = 0.0  # 1 is the floor
        self.verdict = "weak"
        self.parts: dict[str, float] = {}
        self.section: int | None = None

    @property
    def evidence(self) -> float:
        return max(0.0, self.words + self.phrases + self.title - self.passage.cost)

    @property
    def relevant(self) -> bool:
        return self.verdict in ("keywords", "meaning", "both", "close")

    def match(self) -> Match:
        parts = tuple((name, value) for name, value in self.parts.items() if value)
        terms = tuple(term.lstrip("~") for term in self.terms)
        why = Why(verdict=_VERDICTS[self.verdict], terms=terms, parts=parts, section=self.section)
        return Match(doc=self.doc, score=self.strength / (1 + self.strength), relevant=self.relevant, why=why)


class _Passage:
    """The whole prompt, or one sentence of it."""

    def __init__(self, text: str, weights: dict[str, float], rarity: dict[str, float], cost: float) -> None:
        self.text = text
        self.weights = weights
        self.mass = DOUBT + sum(weight * rarity[term] for term, weight in weights.items())
        self.cost = cost


class WeighedPrompt:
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
        distinct = dict.fromkeys(term for terms in sentences.values() for term in terms)
        self._postings = {term: index.postings(term) for term in distinct}
        # IDF, scaled so that a term of one entry, or of none, is worth 1 in any vault.
        size = self._size + PRIOR_ENTRIES
        self._rarity = {t: log(size / (max(len(p), 1) + 0.5)) / log(size / 1.5) for t, p in self._postings.items()}
        whole: dict[str, float] = {}
        for terms in sentences.values():
            for term in terms:
                if not self._postings[term] and is_unspaced(term):
                    terms[term] *= ABSENT_PAIR
                whole[term] = max(whole.get(term, 0.0), terms[term])
        self._passages = [_Passage(self.text, whole, self._rarity, 0.0)]
        if len(sentences) > 1:
            # A frame is no statement of its own, and forty of them must not drown the error line.
            statements = [part for part in sentences if not re.match(_STACK_FRAME, part)]
            cost = SENTENCE_COST * log10(max(2, len(statements)))
            self._passages += [_Passage(part, sentences[part], self._rarity, cost) for part in statements]

    def candidates(self, count: int, allowed: Callable[[int], bool] | None, also: Iterable[int] = ()) -> list[_Scored]:
        """The best `count` entries that are allowed, and those in `also`, with their keyword evidence."""
        found = [self._best_passage(doc, factors) for doc, factors in self._factors(count, allowed, also).items()]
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

    def is_incidental(self, found: _Scored) -> bool:
        """Whether too few of the prompt's words are shared, however rare they are."""
        weights = found.passage.weights
        enough = min(SEVERAL_WORDS, sum(weights.values()) / 2) if found.passage is self._passages[0] else SEVERAL_WORDS
        return sum(weights[term] for term in found.terms) < enough or common_terms().issuperset(found.terms)

    def _factors(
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

    def _best_passage(self, doc: int, factors: dict[str, float]) -> _Scored:
        def words(passage: _Passage) -> float:
            shared = sorted(passage.weights.keys() & factors.keys())
            return sum(passage.weights[term] * self._rarity[term] * factors[term] for term in shared) / passage.mass

        passage = max(self._passages, key=lambda passage: words(passage) - passage.cost)
        return _Scored(doc, passage, [term for term in passage.weights if term in factors], words(passage))

    def _phrases(self, found: _Scored, entry: Entry) -> float:
        """Each pair of terms that are neighbours on both sides counts as one more match of its weaker term."""
        worth = {term: found.passage.weights[term] * self._rarity[term] for term in found.terms}
        pairs = {(a, b) for a, b in pairwise(sequence(found.passage.text)) if a != b and a in worth and b in worth}
        shared: set[tuple[str, str]] = set()
        for text in (entry.title, entry.summary, entry.text[:_PHRASE_TEXT]):
            if text and shared != pairs:
                shared |= pairs.intersection(pairwise(sequence(text, worth)))
        return sum(min(worth[a], worth[b]) for a, b in sorted(shared)) / found.passage.mass

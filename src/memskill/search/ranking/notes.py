"""Ranking entries for a prompt, and judging which are worth saying.

Keywords say how much of the prompt an entry accounts for. A model adds how close the two are in meaning.
"""

from __future__ import annotations

from memskill.results import Why
from memskill.search.engine import Match
from memskill.search.ranking.floor import floor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from memskill.search.engine import Query
    from memskill.search.indexing.index import Index
    from memskill.search.indexing.vectors import Cosines, Vectors
    from memskill.search.ranking.evidence import Evidence, Prompt

    Rerank = Callable[[str, Sequence[str]], Sequence[float]]

CANDIDATES = 30  # Entries scored in full, from keywords and again from the model.
CROSS_ENCODER_WEIGHT = 0.03  # For each unit of its logit, in floors. It reorders, and never decides relevance.
_RERANKED = 20
_EXTRA_EMBEDDINGS = 2  # Sentences embedded besides the whole prompt.
# An entry with no word in common is a hit for `search` only this near the floor; below it, closeness is chance.
_WORTH_SHOWING = 0.6

_VERDICTS = {
    "keywords": "passes the floor by its words",
    "meaning": "passes the floor by its meaning",
    "both": "passes the floor by its words and its meaning",
    "weak": "is below the floor, so recall leaves it out",
    "incidental": "shares too few of the query's words, so recall leaves it out",
    "no subject": "is not recalled, because the query has only everyday words",
}


class _Standing:
    """One entry's place against the floor."""

    def __init__(self, prompt: Prompt, evidence: Evidence, keyword_floor: float) -> None:
        self.evidence = evidence
        self.section: int | None = None
        self.strength = evidence.strength / keyword_floor  # 1 is the floor
        self.parts = {
            "words": evidence.words,
            "phrases": evidence.phrases,
            "title": evidence.title,
            "one sentence": -evidence.passage.cost,
            "floor": keyword_floor,
        }
        self.verdict = "incidental" if prompt.is_incidental(evidence) else "keywords"
        if self.strength < 1 or not prompt.has_subject:
            self.verdict = "weak" if prompt.has_subject else "no subject"

    @property
    def relevant(self) -> bool:
        return self.verdict in ("keywords", "meaning", "both")

    def match(self) -> Match:
        parts = tuple((name, value) for name, value in self.parts.items() if value)
        terms = tuple(term.lstrip("~") for term in self.evidence.terms)
        why = Why(verdict=_VERDICTS[self.verdict], terms=terms, parts=parts, section=self.section)
        return Match(doc=self.evidence.doc, score=self.strength / (1 + self.strength), relevant=self.relevant, why=why)


def rank(index: Index, query: Query, prompt: Prompt, vectors: Vectors | None, rerank: Rerank | None) -> list[Match]:
    count = max(CANDIDATES, query.limit)
    whole = vectors.cosines(prompt.text) if vectors and vectors.calibration.reads(prompt.text) else None
    also = [*query.also, *(whole.nearest(count, query.allowed) if whole else ())]
    keyword_floor = floor(index)
    standings = [_Standing(prompt, each, keyword_floor) for each in prompt.evidence(count, query.allowed, also)]
    if vectors and whole:
        vectors.expect(each.evidence.doc for each in standings)
        _weigh_meaning(standings, vectors, {prompt.text: whole})
    shown = [
        each
        for each in standings
        if each.evidence.terms or each.strength >= _WORTH_SHOWING or each.evidence.doc in query.also
    ]
    shown.sort(key=lambda each: (-each.strength, -each.evidence.doc))
    if rerank and shown:
        _rerank(index, prompt.text, shown[:_RERANKED], rerank)
        shown.sort(key=lambda each: -each.strength)
    return [each.match() for each in shown]


def _weigh_meaning(standings: list[_Standing], vectors: Vectors, seen: dict[str, Cosines]) -> None:
    """Judge again each entry that has a usable vector. The others keep the verdict of their words."""
    model, chance = vectors.calibration, vectors.chance
    whole = next(iter(seen.values()))
    for each in sorted(standings, key=lambda each: -each.evidence.strength):
        evidence, agreed = each.evidence, each.relevant
        cosine = whole.get(evidence.doc)
        if cosine is None:
            continue
        if agreed:
            # One sentence is lost in the vector of a long prompt, so it gets its own.
            sentence = evidence.passage.text
            if sentence not in seen and len(seen) <= _EXTRA_EMBEDDINGS:
                seen[sentence] = vectors.cosines(sentence)
            cosine = max(cosine, seen.get(sentence, whole).get(evidence.doc) or 0.0)
        # The vector already holds the title.
        words = model.keyword_weight * max(0.0, evidence.strength - evidence.title)
        needed = chance + (model.agreed_margin if agreed else model.margin)
        each.parts = {"meaning": cosine, "words": words, "floor": needed}
        each.strength = max(0.0, cosine + words) / (chance + model.margin)
        each.section = None if agreed else whole.section(evidence.doc)
        each.verdict = "weak" if cosine + words < needed else "both" if agreed else "meaning"


def _rerank(index: Index, text: str, top: list[_Standing], rerank: Rerank) -> None:
    from memskill.text import prose

    entries = index.load(each.evidence.doc for each in top)
    read = [(entries[each.evidence.doc], each.match().why) for each in top]
    logits = rerank(text, [f"{entry.title}\n{prose.matched(entry, why)}" for entry, why in read])
    for each, logit in zip(top, logits, strict=True):
        # Measured from the lowest, so that no reranked entry falls below one that was not.
        each.parts["cross-encoder"] = CROSS_ENCODER_WEIGHT * (logit - min(logits))
        each.strength += each.parts["cross-encoder"]

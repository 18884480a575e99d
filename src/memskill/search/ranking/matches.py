"""BM25 for a turn, for the turns around it and for its conversation, all from one reading of the postings."""

from __future__ import annotations

from collections import defaultdict
from math import log
from typing import NamedTuple

from memskill.search.ranking.turns import Position, Totals, TurnIndex
from memskill.text.terms import COMMON_WEIGHT, common_terms, entry_terms, irregular_forms, query_terms

_MOST_TERMS = 24
_K1, _B = 1.2, 0.5
# A window saturates sooner than a turn: it should hold each term, not one term often.
_WINDOW_K1 = 0.5
# What a term counts for at each offset from a turn. A subject is named first and told about afterwards.
_WINDOW = ((-4, 0.15), (-3, 0.25), (-2, 0.5), (-1, 0.6), (0, 1.0), (1, 0.4), (2, 0.3), (3, 0.1))
# A stem that extends another by a few letters is often its kin: "config" and "configur", "injur" and "injuri".
_KIN_SHARE, _KIN_SHORTEST, _KIN_EXTRA, _MOST_KIN = 0.5, 4, 4, 8
# A turn that asks about a term seldom holds the answer. The next turn does, often without the term.
_ASKED_SHARE = 0.3


class _Term(NamedTuple):
    weight: float
    forms: dict[str, float]
    counts: dict[Position, float]


class Matches:
    """A query's terms in an index. `turns` and `conversations` hold scores as shares of the best one."""

    def __init__(self, query: str, index: TurnIndex, totals: Totals) -> None:
        self._terms: list[_Term] = []
        self._damping: dict[Position, float] = {}
        self._mean_length = totals.mean_length or 1.0
        turns: defaultdict[Position, float] = defaultdict(float)
        conversations: defaultdict[int, float] = defaultdict(float)
        for term, share in _shares(query).items():
            forms = _forms(term, index)
            counts = self._read(forms, index)
            weight = share * _idf(totals.turns, sum(count if count < 1 else 1 for count in counts.values()))
            self._terms.append(_Term(weight, forms, counts))
            sums: defaultdict[int, float] = defaultdict(float)
            for position, count in counts.items():
                turns[position] += weight * count / (count + self._damping[position])
                sums[position[0]] += count
            weight = share * _idf(totals.conversations, len(sums))
            for conversation, count in sums.items():
                conversations[conversation] += weight * count / (count + _K1)
        self._whole = sum(term.weight for term in self._terms) or 1.0
        best = max(turns.values(), default=1.0)
        self.turns = {position: score / best for position, score in turns.items()}
        best = max(conversations.values(), default=1.0)
        self.conversations = {conversation: score / best for conversation, score in conversations.items()}
        self.best_turns: dict[int, float] = {}
        for (conversation, _), score in self.turns.items():
            if score > self.best_turns.get(conversation, 0.0):
                self.best_turns[conversation] = score

    def window(self, position: Position) -> float:
        """How much of the query, from 0 to 1, is said in and around a turn."""
        around = [((position[0], position[1] + offset), share) for offset, share in _WINDOW]
        around = [(near, share) for near, share in around if near in self.turns]
        score = 0.0
        for term in self._terms if around else ():
            count = sum(share * term.counts.get(near, 0.0) for near, share in around)
            score += term.weight * count / (count + _WINDOW_K1)
        return score / self._whole

    def as_answer(self, position: Position, asks: str, was_asked: str) -> float:
        """A turn's BM25, with the terms of each question moved to the turn that answers it."""
        own = entry_terms(asks) if asks and position in self.turns else []
        previous = entry_terms(was_asked) if was_asked and (position[0], position[1] - 1) in self.turns else []
        score = 0.0
        for term in self._terms:
            count = term.counts.get(position, 0.0)
            if own or previous:
                for form, share in term.forms.items():
                    count += share * (previous.count(form) - (1 - _ASKED_SHARE) * own.count(form))
            if count > 0:
                score += term.weight * count / (count + self._damping.get(position, _K1))
        return score

    def _read(self, forms: dict[str, float], index: TurnIndex) -> dict[Position, float]:
        counts: dict[Position, float] = {}
        least, step = _K1 * (1 - _B), _K1 * _B / self._mean_length
        for form, share in forms.items():
            for conversation, at, count, length in index.postings(form):
                position = conversation, at
                counts[position] = counts.get(position, 0.0) + share * count
                self._damping[position] = least + step * length
        return counts


def _shares(query: str) -> dict[str, float]:
    """The query's terms. Conversations are told in common words, so those count in full, but are cut first."""
    common, terms = common_terms(), query_terms(query)
    kept = sorted(terms, key=common.__contains__)[:_MOST_TERMS]
    return {term: terms[term] / COMMON_WEIGHT if term in common else terms[term] for term in kept}


def _forms(term: str, index: TurnIndex) -> dict[str, float]:
    kin: list[str] = []
    if len(term) >= _KIN_SHORTEST and term.isalpha():
        kin = [term[:end] for end in range(max(_KIN_SHORTEST, len(term) - _KIN_EXTRA), len(term))]
        longer = [other for other in index.terms_starting(term) if 0 < len(other) - len(term) <= _KIN_EXTRA]
        kin += sorted(filter(str.isalpha, longer), key=lambda other: (len(other), other))[:_MOST_KIN]
    return dict.fromkeys(kin, _KIN_SHARE) | dict.fromkeys(irregular_forms(term), 1.0)


def _idf(total: int, having: float) -> float:
    return log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))

"""The default engine for conversations. It ranks turns by a sum of named parts.

A turn is short and leans on those around it, so most parts look beyond the turn itself. Candidates come from
postings, vectors and dates; only the most promising are read. The rule for notes says whether any turn is relevant.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from heapq import nlargest
from math import exp, log, log1p
from typing import TYPE_CHECKING, NamedTuple

from memskill.entry import Entry
from memskill.results import Why
from memskill.search.default_engine import CANDIDATES, DefaultEngine
from memskill.search.engine import Match, Query
from memskill.search.index import Index
from memskill.text import dates, questions
from memskill.text.dates import Span
from memskill.text.terms import (
    COMMON_WEIGHT,
    STOP,
    common_terms,
    entry_terms,
    has_subject,
    irregular_forms,
    query_terms,
)

if TYPE_CHECKING:
    from memskill.adapters.local_models import Embedder
    from memskill.search.default_engine import Rerank
    from memskill.search.vectors import Cosines, Vectors

# A conversation's number, and a turn's position in it. Consecutive turns have consecutive positions.
Position = tuple[int, int]
Allowed = Callable[[int], bool] | None


class _Weight(NamedTuple):
    """What a part counts for without vectors, and with them."""

    keywords: float
    hybrid: float


WEIGHTS = {
    # The turn states the query's terms, or answers a question that has them.
    "match": _Weight(2.6, 1.7),
    # The terms are often spread over an exchange, with no turn holding them all.
    "window": _Weight(5.5, 4.0),
    # A speaker who names a subject gives the details in their next turn.
    "follow-up": _Weight(0.9, 0.6),
    # The conversation as a whole is about the subject.
    "conversation": _Weight(1.3, 0.6),
    # One turn that matches well marks the right conversation.
    "best turn": _Weight(1.8, 1.2),
    # Said on the date asked about, or soon after, when events are told.
    "date": _Weight(5.0, 5.0),
    # The turn's "yesterday" or "last month" is the date asked about.
    "date mentioned": _Weight(1.0, 1.0),
    # People report their own doings.
    "speaker": _Weight(1.0, 1.0),
    # "When" wants a time, "how many" a number, "who" or "where" a name.
    "answer kind": _Weight(2.2, 2.2),
    # A turn that brings new words informs; one that echoes the last two only reacts.
    "new words": _Weight(0.6, 0.8),
    # Facts come with "I" and "we", comments on them with "you".
    "first person": _Weight(0.8, 0.8),
    # "ok" and "?" lie in the right exchange, and may even answer its question, but they tell the reader nothing.
    "says nothing": _Weight(-6.0, -6.0),
    # Facts change, so of the conversations that match about as well, a later one is more likely to hold.
    "later": _Weight(0.5, 0.5),
    # More so where the query asks how things are now.
    "present": _Weight(1.5, 1.5),
    # The turn means what the query means, in whatever words.
    "meaning": _Weight(0.0, 0.35),
    # So does the exchange: the closest turn within two positions.
    "nearby meaning": _Weight(0.0, 0.6),
}
# A cross-encoder reads closely but knows nothing of dates or neighbours, so its logit only adds to the score.
CROSS_ENCODER_WEIGHT = 0.15
# An exchange that it rates highly often has the answer a turn or two away.
NEARBY_CROSS_ENCODER_WEIGHT = 0.15
RERANKED = 30
# A turn this many points behind the best is weaker by a factor of e. It puts turns on the scale of other entries.
_POINTS_TO_FADE = 12.0
_LEAST_STRENGTH = 0.2
# A conversation this many points behind the best is less of a rival to it by a factor of e.
_POINTS_TO_RIVAL = 2.0
_FEW_LETTERS = 12  # "Noted." and "lgtm"

_QUERY_END = 2000
_SEEDS = 60  # From each of terms, vectors and dates.
_NEARBY = range(-2, 3)
_READ = 120
_MOST_NEW_WORDS = 30  # Beyond this a turn is long, not informative.
# In days. Events are told for a while afterwards, and announced less far ahead.
_HALF_LIFE_AFTER, _HALF_LIFE_BEFORE, _REACH_AFTER, _REACH_BEFORE = 5, 3, 21, 3
_LONGEST_CONTEXT = 300  # In characters, so that the turn itself stays within a model's input.
# A turn that awaits its vector is taken to be as close as its terms suggest, in standard scores.
_GUESS_LEAST, _GUESS_RANGE = 0.5, 2.5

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


class TurnEngine(DefaultEngine):
    """The engine for a conversation log."""

    _noun = ("conversation turn", "conversation turns")
    _log: _Log | None = None

    def _needs_model(self, query: Query) -> bool:
        return True

    def _new_vectors(self, embedder: Embedder) -> Vectors:
        from memskill.search.vectors import Vectors

        return Vectors(embedder, _texts_to_embed)

    def _rank(self, index: Index, query: Query, vectors: Vectors | None, rerank: Rerank | None) -> list[Match]:
        if self._log is None or self._log.generation != index.generation:
            self._log = _Log(index)
        text = query.text
        if len(text) >= 2 * _QUERY_END:
            text = f"{text[:_QUERY_END]}\n{text[-_QUERY_END:]}"
        search = _TurnSearch(text, index, self._log, query.allowed, vectors)
        as_notes = super()._rank(index, query._replace(text=search.subject, limit=1), vectors, None)
        ranked = search.ranked(query.limit, rerank)
        if not ranked:
            return []
        # "What did we do yesterday?" names no subject, and its date is evidence enough.
        by_date = ranked[0].parts.get("date", 0.0) >= WEIGHTS["date"].keywords
        if not (as_notes or by_date or ranked[0].parts.keys() & {"window", "speaker"}):
            return []
        relevant = by_date or any(match.relevant for match in as_notes)
        best = max(float(by_date), _LEAST_STRENGTH, *(match.score / (1 - match.score) for match in as_notes))
        verdict = "is recalled when turns are asked for" if relevant else "is not recalled, as no turn passes the floor"
        postings = {term: index.postings(term) for term in list(query_terms(search.subject))[:CANDIDATES]}
        matches = []
        for turn in ranked:
            doc, strength = self._log.docs[turn.position], best * exp((turn.score - ranked[0].score) / _POINTS_TO_FADE)
            terms = tuple(term for term, found in postings.items() if found.of(doc))
            why = Why(verdict=verdict, terms=terms, parts=tuple(turn.parts.items()))
            matches.append(Match(doc=doc, score=strength / (1 + strength), relevant=relevant, why=why))
        return matches


def _texts_to_embed(index: Index, doc: int, turn: Entry) -> list[str]:
    before = list(index.load(index.beside(doc, -1, -1)).values())
    text = _after_question(turn.text, before[0] if before else None)
    return [f"{turn.context[:300]}\n{text}".strip()]


def _after_question(text: str, previous: Entry | None) -> str:
    """What a model reads of a turn: the question that it answers, if any, and its text."""
    asked = questions.questions(previous.text) if previous else ""
    return f"{asked[-_LONGEST_CONTEXT:]}\n{text}".strip()


class _Log:
    """Where every turn of one state of the index is. It is kept between searches."""

    def __init__(self, index: Index) -> None:
        self.generation = index.generation
        rows = index.db.execute("SELECT doc, path, position, day, speaker, since FROM entries").fetchall()
        began: dict[str, str] = {}
        by_day: defaultdict[str, list[int]] = defaultdict(list)
        for doc, path, _, day, _, since in rows:
            began[path] = min(began.get(path, since), since)
            by_day[day].append(doc)
        # Numbers rise with time, since a tie goes to the later turn.
        numbers = {path: n for n, path in enumerate(sorted(began, key=lambda path: (began[path], path)))}
        self.positions: dict[int, Position] = {doc: (numbers[path], at) for doc, path, at, *_ in rows}
        self.docs = {position: doc for doc, position in self.positions.items()}
        self.days = {day: docs for text, docs in by_day.items() if (day := _day(text))}
        self.conversations = len(numbers)
        self.speakers = sorted({row[4] for row in rows})
        self.years = sorted({day.year for day in self.days})

    def within(self, spans: Iterable[Span], allowed: Allowed) -> set[Position]:
        """The turns of those days."""
        days = [day for span in spans for day in self.days if span.start <= day < span.end]
        return {self.positions[doc] for day in days for doc in filter(allowed, self.days[day])}


class _RankedTurn(NamedTuple):
    """A turn and its score, which is the sum of `parts`."""

    position: Position
    score: float
    parts: dict[str, float]


class _TurnSearch:
    """One query's evidence, and the value of each part for a turn."""

    def __init__(self, text: str, index: Index, log: _Log, allowed: Allowed, vectors: Vectors | None) -> None:
        self._text, self._index, self._log, self._allowed = text, index, log, allowed
        self._question = questions.Question(text, log.speakers)
        self.subject = dates.without_dates(self._question.subject)
        self._matches = _TermMatches(self.subject, index, log, allowed)
        self._spans = dates.asked(self._question.subject, date.today(), log.years)
        self._on_date = log.within(self._spans, allowed)
        self._near_date = log.within(map(_widened, self._spans), allowed)
        self._cosines: Cosines | None = None
        if vectors and vectors.embedder.reads(text):
            self._cosines = vectors.cosines(self._question.addressed)
            self._mean, self._deviation = self._cosines.spread()
        self._weights = {name: pair.hybrid if self._cosines else pair.keywords for name, pair in WEIGHTS.items()}

    def ranked(self, limit: int, rerank: Rerank | None) -> list[_RankedTurn]:
        """The best turns, best first. Scores only order: they do not say whether a turn is relevant."""
        outlines = {position: self._outline(position) for position in self._candidates(max(_SEEDS, limit))}
        chosen = nlargest(max(_READ, 2 * limit), outlines, key=lambda at: (self._promise(at, outlines[at]), at))
        turns = self._load({_moved(position, -back) for position in chosen for back in range(3)})
        details = self._details([position for position in chosen if position in turns], turns)
        parts = {position: self._weigh(outlines[position] | values) for position, values in details.items()}
        ranked = _ordered(parts if self._spans else self._favour_later(parts))
        if rerank and ranked:
            ranked[:RERANKED] = _reranked(self._text, ranked[:RERANKED], turns, rerank)
        return ranked[:limit]

    def _favour_later(self, parts: dict[Position, dict[str, float]]) -> dict[Position, dict[str, float]]:
        """A conversation gains by the share of its rivals that came before it, so the log's length plays no part."""
        rivals: defaultdict[int, float] = defaultdict(float)
        for (conversation, _), values in parts.items():
            rivals[conversation] = max(rivals[conversation], exp(sum(values.values()) / _POINTS_TO_RIVAL))
        gains, earlier, whole = {}, 0.0, sum(rivals.values())
        for conversation in sorted(rivals):
            share = earlier / whole
            gains[conversation] = self._weigh({"later": share, "present": share * self._question.is_about_present})
            earlier += rivals[conversation]
        return {position: values | gains[position[0]] for position, values in parts.items()}

    def _load(self, positions: set[Position]) -> dict[Position, Entry]:
        docs = filter(self._allowed, (self._log.docs[each] for each in positions if each in self._log.docs))
        return {self._log.positions[doc]: turn for doc, turn in self._index.load(docs).items()}

    def _candidates(self, seeds: int) -> set[Position]:
        """The best turns by terms, by meaning and within the dates asked about, with their neighbours."""
        scores = self._matches.turns
        found = nlargest(seeds, scores, key=lambda position: (scores[position], position))
        if self._cosines:
            found += [self._log.positions[doc] for doc in self._cosines.nearest(seeds, self._allowed)]
        for dated in (self._on_date, self._near_date - self._on_date):
            found += nlargest(
                seeds, dated, key=lambda position: (scores.get(position, 0.0), self._meaning(position), position)
            )
        return {_moved(position, offset) for position in found for offset in _NEARBY if position[1] + offset >= 0}

    def _outline(self, position: Position) -> dict[str, float]:
        """The parts that need no text."""
        matches = self._matches
        values = {
            "window": matches.window(position),
            "follow-up": matches.turns.get(_moved(position, -2), 0.0),
            "conversation": matches.conversations.get(position[0], 0.0),
            "best turn": matches.best_turns.get(position[0], 0.0),
        }
        if self._cosines:
            values["meaning"] = self._meaning(position)
            values["nearby meaning"] = max(self._meaning(_moved(position, offset)) for offset in _NEARBY)
        return values

    def _promise(self, position: Position, outline: dict[str, float]) -> float:
        """A guess at a turn's score, to choose which turns to read."""
        guesses = {"match": self._matches.turns.get(position, 0.0)}
        if position in self._near_date:
            guesses["date"] = 1.0 if position in self._on_date else 0.7
        return sum(self._weigh(outline | guesses).values())

    def _details(self, positions: list[Position], turns: Mapping[Position, Entry]) -> dict[Position, dict[str, float]]:
        """The parts that need the text of a turn and of the two before it."""
        words = {position: questions.plain_words(turn.text) for position, turn in turns.items()}
        asks = {position: questions.questions(turn.text) for position, turn in turns.items()}
        match = {at: self._matches.as_answer(at, asks[at], asks.get(_moved(at, -1), "")) for at in positions}
        best = max(match.values(), default=0.0) or 1.0
        details = {}
        for position in positions:
            turn, day = turns[position], _day(turns[position].date)
            new = set(words[position]).difference(STOP, *(words.get(_moved(position, -back), ()) for back in (1, 2)))
            mentioned = self._mentions_date(turn.text, day)
            fits = self._question.fits(turn.text)
            is_curt = not has_subject(turn.text) or (len(turn.text) <= _FEW_LETTERS and not match[position])
            details[position] = {
                "match": match[position] / best,
                "date": 1.0 if mentioned else max((_closeness(day, span) for span in self._spans), default=0.0),
                "date mentioned": float(mentioned),
                "speaker": float(turn.speaker == self._question.speaker),
                "answer kind": float(fits),
                "new words": log1p(min(len(new), _MOST_NEW_WORDS)),
                "first person": questions.self_reference(words[position]),
                "says nothing": float(is_curt and not fits and position not in self._matches.turns),
            }
        return details

    def _weigh(self, values: Mapping[str, float]) -> dict[str, float]:
        return {name: self._weights[name] * value for name, value in values.items() if value}

    def _meaning(self, position: Position) -> float:
        """A turn's cosine as a standard score over all turns, so that any model fits the same weights."""
        if self._cosines is None:
            return 0.0
        cosine = self._cosines.get(self._log.docs.get(position, -1))
        if cosine is None:
            return _GUESS_LEAST + _GUESS_RANGE * self._matches.turns.get(position, 0.0)
        return (cosine - self._mean) / (self._deviation or 1.0)

    def _mentions_date(self, text: str, day: date | None) -> bool:
        if not self._spans or day is None:
            return False
        # "Last year" does not point to one of that year's days.
        return any(
            meant.overlaps(span) and (meant.end - meant.start).days <= max(14, (span.end - span.start).days)
            for meant in dates.relative(text, day)
            for span in self._spans
        )


def _ordered(parts: Mapping[Position, dict[str, float]]) -> list[_RankedTurn]:
    """By score. Of two equal turns the later wins, since facts change."""
    ranked = [_RankedTurn(position, sum(values.values()), values) for position, values in parts.items()]
    return sorted(ranked, key=lambda turn: (turn.score, turn.position), reverse=True)


def _reranked(text: str, top: list[_RankedTurn], turns: Mapping[Position, Entry], rerank: Rerank) -> list[_RankedTurn]:
    read = [(turns[each.position], turns.get(_moved(each.position, -1))) for each in top]
    logits = rerank(text, [_after_question(f"{turn.speaker}: {turn.text}", previous) for turn, previous in read])
    # Measured from the lowest, so that no reranked turn falls below one that was not.
    gains = {turn.position: logit - min(logits) for turn, logit in zip(top, logits, strict=True)}
    parts = {}
    for turn in top:
        nearby = max(gains.get(_moved(turn.position, offset), 0.0) for offset in _NEARBY)
        parts[turn.position] = turn.parts | {
            "cross-encoder": CROSS_ENCODER_WEIGHT * gains[turn.position],
            "nearby cross-encoder": NEARBY_CROSS_ENCODER_WEIGHT * nearby,
        }
    return _ordered(parts)


def _moved(position: Position, offset: int) -> Position:
    return position[0], position[1] + offset


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _widened(span: Span) -> Span:
    start, end = span.start.toordinal() - _REACH_BEFORE, span.end.toordinal() + _REACH_AFTER
    return Span(date.fromordinal(start), date.fromordinal(end))


def _closeness(day: date | None, span: Span) -> float:
    if day is None:
        return 0.0
    if day < span.start:
        return float(0.5 ** (1 + (span.start - day).days / _HALF_LIFE_BEFORE))
    return float(0.5 ** (max((day - span.end).days + 1, 0) / _HALF_LIFE_AFTER))


class _QueryTerm(NamedTuple):
    weight: float
    forms: dict[str, float]
    counts: dict[Position, float]


class _TermMatches:
    """BM25 for each turn, for the turns around it and for its conversation, all from one reading of the postings.

    `turns` and `conversations` hold scores as shares of the best one.
    """

    def __init__(self, query: str, index: Index, log: _Log, allowed: Allowed) -> None:
        self._terms: list[_QueryTerm] = []
        self._damping: dict[Position, float] = {}
        self._mean_length = index.totals()[1]
        turns: defaultdict[Position, float] = defaultdict(float)
        conversations: defaultdict[int, float] = defaultdict(float)
        for term, share in _shares(query).items():
            forms = _forms(term, index)
            counts = self._read(forms, index, log, allowed)
            weight = share * _idf(len(log.positions), sum(min(count, 1) for count in counts.values()))
            self._terms.append(_QueryTerm(weight, forms, counts))
            sums: defaultdict[int, float] = defaultdict(float)
            for position, count in counts.items():
                turns[position] += weight * count / (count + self._damping[position])
                sums[position[0]] += count
            weight = share * _idf(log.conversations, len(sums))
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

    def _read(self, forms: dict[str, float], index: Index, log: _Log, allowed: Allowed) -> dict[Position, float]:
        counts: dict[Position, float] = {}
        least, step = _K1 * (1 - _B), _K1 * _B / self._mean_length
        for form, share in forms.items():
            postings = index.postings(form)
            for doc, packed in zip(postings.docs, postings.packed, strict=True):
                if allowed is None or allowed(doc):
                    position = log.positions[doc]
                    counts[position] = counts.get(position, 0.0) + share * (packed & 0xFF)
                    self._damping[position] = least + step * (packed >> 8)
        return counts


def _shares(query: str) -> dict[str, float]:
    """The query's terms. Conversations are told in common words, so those count in full, but are cut first."""
    common, terms = common_terms(), query_terms(query)
    kept = sorted(terms, key=common.__contains__)[:_MOST_TERMS]
    return {term: terms[term] / COMMON_WEIGHT if term in common else terms[term] for term in kept}


def _forms(term: str, index: Index) -> dict[str, float]:
    kin: list[str] = []
    if len(term) >= _KIN_SHORTEST and term.isalpha():
        kin = [term[:end] for end in range(max(_KIN_SHORTEST, len(term) - _KIN_EXTRA), len(term))]
        longer = [other for other in index.terms_starting(term) if 0 < len(other) - len(term) <= _KIN_EXTRA]
        kin += sorted(filter(str.isalpha, longer), key=lambda other: (len(other), other))[:_MOST_KIN]
    return dict.fromkeys(kin, _KIN_SHARE) | dict.fromkeys(irregular_forms(term), 1.0)


def _idf(total: int, having: float) -> float:
    return log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))

"""Rank conversation turns by a sum of named parts.

A turn is short and leans on those around it, so most parts look beyond the turn itself. Candidates come from
postings, vectors and dates; only the most promising are read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date
from heapq import nlargest
from math import exp, log, log1p
from typing import TYPE_CHECKING, NamedTuple, Protocol

from memskill.entry import Entry
from memskill.results import Why
from memskill.search import default_engine
from memskill.search.default_engine import Prompt
from memskill.search.engine import Match, Query
from memskill.search.index import Index
from memskill.text import dates, questions
from memskill.text.dates import Span
from memskill.text.terms import COMMON_WEIGHT, STOP, common_terms, entry_terms, irregular_forms, query_terms

if TYPE_CHECKING:
    from memskill.search.vectors import Cosines, Vectors


class Weight(NamedTuple):
    """What a part counts for without vectors, and with them."""

    keywords: float
    hybrid: float


WEIGHTS = {
    # The turn states the query's terms, or answers a question that has them.
    "match": Weight(2.6, 1.7),
    # The terms are often spread over an exchange, with no turn holding them all.
    "window": Weight(5.5, 4.0),
    # A speaker who names a subject gives the details in their next turn.
    "follow-up": Weight(0.9, 0.6),
    # The conversation as a whole is about the subject.
    "conversation": Weight(1.3, 0.6),
    # One turn that matches well marks the right conversation.
    "best turn": Weight(1.8, 1.2),
    # Said on the date asked about, or soon after, when events are told.
    "date": Weight(5.0, 5.0),
    # The turn's "yesterday" or "last month" is the date asked about.
    "date mentioned": Weight(1.0, 1.0),
    # People report their own doings.
    "speaker": Weight(1.0, 1.0),
    # "When" wants a time, "how many" a number, "who" or "where" a name.
    "answer kind": Weight(2.2, 2.2),
    # A turn that brings new words informs; one that echoes the last two only reacts.
    "new words": Weight(0.6, 0.8),
    # Facts come with "I" and "we", comments on them with "you".
    "first person": Weight(0.8, 0.8),
    # The turn means what the query means, in whatever words.
    "meaning": Weight(0.0, 0.35),
    # So does the exchange: the closest turn within two positions.
    "nearby meaning": Weight(0.0, 0.6),
}
# A cross-encoder reads closely but knows nothing of dates or neighbours, so its logit only adds to the score.
CROSS_ENCODER_WEIGHT = 0.15
# An exchange that it rates highly often has the answer a turn or two away.
NEARBY_CROSS_ENCODER_WEIGHT = 0.15
RERANKED = 30

_SEEDS = 60  # From each of terms, vectors and dates.
_NEARBY = range(-2, 3)
_READ = 120
_MOST_NEW_WORDS = 30  # Beyond this a turn is long, not informative.
# In days. Events are told for a while afterwards, and announced less far ahead.
_HALF_LIFE_AFTER, _HALF_LIFE_BEFORE, _REACH_AFTER, _REACH_BEFORE = 5, 3, 21, 3
_LONGEST_CONTEXT = 300  # In characters, so that the turn itself stays within a model's input.
# A turn that awaits its vector is taken to be as close as its terms suggest, in standard scores.
_GUESS_LEAST, _GUESS_RANGE = 0.5, 2.5

Reranker = Callable[[str, Sequence[str]], Sequence[float]]


class Ranked(NamedTuple):
    """A turn and its score, which is the sum of `parts`."""

    position: Position
    score: float
    parts: dict[str, float]


def text_to_embed(text: str, previous: str = "") -> str:
    """What a turn's vector is made from: the question that it answers, if any, and its text."""
    return f"{questions.questions(previous)[-_LONGEST_CONTEXT:]}\n{text}".strip()


def rank(
    query: str,
    index: TurnIndex,
    today: date,
    limit: int = 10,
    *,
    similarity: Similarity | None = None,
    reranker: Reranker | None = None,
) -> list[Ranked]:
    """The best turns for a query, best first. Scores only order: they do not say whether a turn is relevant."""
    search = _Search(query, index, today, similarity)
    outlines = {position: search.outline(position) for position in search.candidates(max(_SEEDS, limit))}
    chosen = nlargest(
        max(_READ, 2 * limit), outlines, key=lambda position: (search.promise(position, outlines[position]), position)
    )
    rows = index.rows({(conversation, position - back) for conversation, position in chosen for back in range(3)})
    details = search.details([position for position in chosen if position in rows], rows)
    ranked = _ordered({position: search.weigh(outlines[position] | values) for position, values in details.items()})
    if reranker and ranked:
        ranked[:RERANKED] = _rerank(query, ranked[:RERANKED], rows, reranker)
    return ranked[:limit]


def _ordered(parts: Mapping[Position, dict[str, float]]) -> list[Ranked]:
    """By score. Of two equal turns the later wins, since facts change."""
    ranked = [Ranked(position, sum(values.values()), values) for position, values in parts.items()]
    return sorted(ranked, key=lambda turn: (turn.score, turn.position), reverse=True)


def _rerank(query: str, top: list[Ranked], rows: Mapping[Position, Row], reranker: Reranker) -> list[Ranked]:
    logits = reranker(query, [_passage(turn.position, rows) for turn in top])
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


def _passage(position: Position, rows: Mapping[Position, Row]) -> str:
    row, previous = rows[position], rows.get(_moved(position, -1))
    return text_to_embed(f"{row.speaker}: {row.text}", previous.text if previous else "")


def _moved(position: Position, offset: int) -> Position:
    return position[0], position[1] + offset


class _Search:
    """One query's evidence, and the value of each part for a turn."""

    def __init__(self, query: str, index: TurnIndex, today: date, similarity: Similarity | None) -> None:
        totals = index.totals()
        self._similarity = similarity
        self._weights = {name: pair.keywords if similarity is None else pair.hybrid for name, pair in WEIGHTS.items()}
        self._question = questions.Question(query, totals.speakers)
        self._spans = dates.asked(self._question.subject, today, totals.years)
        self._matches = Matches(dates.without_dates(self._question.subject), index, totals)
        self._on_date = {position for span in self._spans for position in index.said_in(span)}
        self._near_date = {position for span in self._spans for position in index.said_in(_widened(span))}

    def candidates(self, seeds: int) -> set[Position]:
        """The best turns by terms, by meaning and within the dates asked about, with their neighbours."""
        scores = self._matches.turns
        found = nlargest(seeds, scores, key=lambda position: (scores[position], position))
        if self._similarity is not None:
            found += self._similarity.closest(seeds)
        for dated in (self._on_date, self._near_date - self._on_date):
            found += nlargest(
                seeds, dated, key=lambda position: (scores.get(position, 0.0), self._meaning(position), position)
            )
        return {_moved(position, offset) for position in found for offset in _NEARBY if position[1] + offset >= 0}

    def outline(self, position: Position) -> dict[str, float]:
        """The parts that need no text."""
        matches = self._matches
        values = {
            "window": matches.window(position),
            "follow-up": matches.turns.get(_moved(position, -2), 0.0),
            "conversation": matches.conversations.get(position[0], 0.0),
            "best turn": matches.best_turns.get(position[0], 0.0),
        }
        if self._similarity is not None:
            values["meaning"] = self._meaning(position)
            values["nearby meaning"] = max(self._meaning(_moved(position, offset)) for offset in _NEARBY)
        return values

    def promise(self, position: Position, outline: dict[str, float]) -> float:
        """A guess at a turn's score, to choose which turns to read."""
        timely = 1.0 if position in self._on_date else 0.7 * (position in self._near_date)
        guesses = {"match": self._matches.turns.get(position, 0.0), "date": timely}
        return sum(self.weigh(outline | guesses).values())

    def details(self, positions: list[Position], rows: Mapping[Position, Row]) -> dict[Position, dict[str, float]]:
        """The parts that need the text of a turn and of the two before it."""
        words = {position: questions.plain_words(row.text) for position, row in rows.items()}
        asks = {position: questions.questions(row.text) for position, row in rows.items()}
        match = {at: self._matches.as_answer(at, asks[at], asks.get(_moved(at, -1), "")) for at in positions}
        best = max(match.values(), default=0.0) or 1.0
        details = {}
        for position in positions:
            row = rows[position]
            new = set(words[position]).difference(STOP, *(words.get(_moved(position, -back), ()) for back in (1, 2)))
            mentioned = self._mentions_date(row)
            details[position] = {
                "match": match[position] / best,
                "date": 1.0 if mentioned else max((_closeness(row.day, span) for span in self._spans), default=0.0),
                "date mentioned": float(mentioned),
                "speaker": float(row.speaker == self._question.speaker),
                "answer kind": float(self._question.fits(row.text)),
                "new words": log1p(min(len(new), _MOST_NEW_WORDS)),
                "first person": questions.self_reference(words[position]),
            }
        return details

    def weigh(self, values: Mapping[str, float]) -> dict[str, float]:
        return {name: self._weights[name] * value for name, value in values.items() if value}

    def _meaning(self, position: Position) -> float:
        if self._similarity is None:
            return 0.0
        score = self._similarity.standard_score(position)
        return _GUESS_LEAST + _GUESS_RANGE * self._matches.turns.get(position, 0.0) if score is None else score

    def _mentions_date(self, row: Row) -> bool:
        if not self._spans or row.day is None:
            return False
        # "Last year" does not point to one of that year's days.
        return any(
            told.overlaps(span) and (told.end - told.start).days <= max(14, (span.end - span.start).days)
            for told in dates.relative(row.text, row.day)
            for span in self._spans
        )


def _widened(span: Span) -> Span:
    start, end = span.start.toordinal() - _REACH_BEFORE, span.end.toordinal() + _REACH_AFTER
    return Span(date.fromordinal(start), date.fromordinal(end))


def _closeness(day: date | None, span: Span) -> float:
    if day is None:
        return 0.0
    if day < span.start:
        return float(0.5 ** (1 + (span.start - day).days / _HALF_LIFE_BEFORE))
    return float(0.5 ** (max((day - span.end).days + 1, 0) / _HALF_LIFE_AFTER))


# A conversation's number, and a turn's position in it. Consecutive turns have consecutive positions.
Position = tuple[int, int]


class Row(NamedTuple):
    """One turn."""

    speaker: str
    text: str
    day: date | None


class Totals(NamedTuple):
    """The index as a whole. `years` are those in which turns were said; `mean_length` is in terms."""

    turns: int
    conversations: int
    mean_length: float
    speakers: Collection[str]
    years: Collection[int]


class TurnIndex(Protocol):
    """The turns that pass a search's filters. A turn's terms are the `entry_terms` of its text alone."""

    def totals(self) -> Totals: ...

    def terms_starting(self, prefix: str) -> Iterable[str]:
        """The indexed terms that start with a prefix of four letters or more."""

    def postings(self, term: str) -> Iterable[tuple[int, int, int, int]]:
        """For each turn that has the term: conversation, position, the term's count, and the turn's length."""

    def said_in(self, span: Span) -> Iterable[Position]:
        """The turns said on those days."""

    def rows(self, positions: Collection[Position]) -> Mapping[Position, Row]:
        """The turns at those positions, leaving out positions that hold none."""


class Similarity(Protocol):
    """How close each turn's vector is to the query's, among the turns that pass the filters."""

    def closest(self, limit: int) -> Iterable[Position]: ...

    def standard_score(self, position: Position) -> float | None:
        """(cosine - mean) / standard deviation, over all turns, so that any model fits the same weights.

        It is 0 if the cosines do not vary, and None if there is no such turn or it has no vector yet.
        """


class Seating:
    """Where every turn of one state of the index is. It is kept between searches."""

    def __init__(self, index: Index) -> None:
        self.generation = index.generation
        rows = index.db.execute("SELECT doc, path, position, day, speaker, since FROM entries").fetchall()
        began: dict[str, str] = {}
        for _, path, _, _, _, since in rows:
            began[path] = min(began.get(path, since), since)
        # Numbers rise with time, since a tie goes to the later turn.
        numbers = {path: n for n, path in enumerate(sorted(began, key=lambda path: (began[path], path)))}
        self.position: dict[int, Position] = {doc: (numbers[path], at) for doc, path, at, *_ in rows}
        self.doc = {position: doc for doc, position in self.position.items()}
        by_text: dict[str, list[int]] = {}
        for doc, _, _, day, _, _ in rows:
            by_text.setdefault(day, []).append(doc)
        self.days = {day: docs for text, docs in by_text.items() if (day := _day(text))}
        self.totals = Totals(
            turns=len(rows),
            conversations=len(numbers),
            mean_length=index.totals()[1],
            speakers=sorted({row[4] for row in rows}),
            years=sorted({day.year for day in self.days}),
        )


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


class IndexedTurns:
    """The turns that pass one search's filters."""

    def __init__(self, index: Index, seating: Seating, allowed: Callable[[int], bool] | None) -> None:
        self._index = index
        self._seating = seating
        self._allowed = allowed

    def totals(self) -> Totals:
        return self._seating.totals

    def terms_starting(self, prefix: str) -> Iterable[str]:
        sql = "SELECT term FROM postings WHERE term >= ? AND term < ?"
        return [term for (term,) in self._index.db.execute(sql, (prefix, prefix + "\U0010ffff"))]

    def postings(self, term: str) -> Iterable[tuple[int, int, int, int]]:
        found, position, allowed = self._index.postings(term), self._seating.position, self._allowed
        pairs = zip(found.docs, found.packed, strict=True)
        return [(*position[doc], packed & 0xFF, packed >> 8) for doc, packed in pairs if not allowed or allowed(doc)]

    def said_in(self, span: Span) -> Iterable[Position]:
        docs = (doc for day, listed in self._seating.days.items() if span.start <= day < span.end for doc in listed)
        return [self._seating.position[doc] for doc in filter(self._allowed, docs)]

    def rows(self, positions: Collection[Position]) -> Mapping[Position, Row]:
        docs = filter(self._allowed, (self._seating.doc[each] for each in positions if each in self._seating.doc))
        entries = self._index.load(docs).items()
        return {self._seating.position[doc]: Row(entry.speaker, entry.text, _day(entry.date)) for doc, entry in entries}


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


# A turn this many points behind the best is weaker by a factor of e. It puts turns on the scale of other entries.
_POINTS_TO_FADE = 12.0
_LEAST_STRENGTH = 0.2
_QUERY_END = 2000


class _Sim:
    def __init__(self, cosines: Cosines, seating: Seating, allowed: Callable[[int], bool] | None) -> None:
        self._cosines, self._seating, self._allowed = cosines, seating, allowed
        self._mean, self._deviation = cosines.spread()

    def closest(self, limit: int) -> Iterable[Position]:
        return [self._seating.position[doc] for doc in self._cosines.nearest(limit, self._allowed)]

    def standard_score(self, position: Position) -> float | None:
        cosine = self._cosines.get(self._seating.doc.get(position, -1))
        return None if cosine is None else (cosine - self._mean) / (self._deviation or 1.0)


class TurnSearch:
    def __init__(self) -> None:
        self._seating: Seating | None = None

    def texts(self, index: Index, entries: Mapping[int, Entry]) -> list[list[str]]:
        """What to embed for each turn: its context, the question that it answers, and its text."""
        sql = "SELECT b.doc FROM entries a JOIN entries b USING (path) WHERE a.doc = ? AND b.position = a.position - 1"
        texts = []
        for doc, entry in entries.items():
            before = next(iter(index.load(row[0] for row in index.db.execute(sql, (doc,))).values()), None)
            said = text_to_embed(entry.text, before.text if before else "")
            texts.append([f"{entry.context[:300]}\n{said}".strip()])
        return texts

    def rank(
        self, index: Index, query: Query, vectors: Vectors | None, rerank: default_engine.Rerank | None
    ) -> list[Match]:
        if self._seating is None or self._seating.generation != index.generation:
            self._seating = Seating(index)
        seating = self._seating
        text = (
            query.text if len(query.text) < 2 * _QUERY_END else f"{query.text[:_QUERY_END]}\n{query.text[-_QUERY_END:]}"
        )
        question = questions.Question(text, seating.totals.speakers)
        subject = dates.without_dates(question.subject)
        prompt = Prompt(subject, index)
        judged = default_engine.rank(
            index, query._replace(limit=1), prompt, vectors if prompt.has_subject else None, None
        )
        similarity = None
        if vectors and vectors.calibration.reads(text):
            similarity = _Sim(vectors.cosines(question.addressed), seating, query.allowed)
        turns = IndexedTurns(index, seating, query.allowed)
        ranked = rank(text, turns, date.today(), query.limit, similarity=similarity, reranker=rerank)
        # "What did we do yesterday?" names no subject, and its date is evidence enough.
        by_date = bool(ranked) and ranked[0].parts.get("date", 0.0) >= WEIGHTS["date"].keywords
        if not ranked or not (judged or by_date or ranked[0].parts.keys() & {"window", "speaker"}):
            return []
        relevant = by_date or any(match.relevant for match in judged)
        best = max(float(by_date), _LEAST_STRENGTH, *(match.score / (1 - match.score) for match in judged))
        verdict = "is recalled when turns are asked for" if relevant else "is not recalled, as no turn passes the floor"
        postings = {term: index.postings(term) for term in list(query_terms(subject))[: default_engine.CANDIDATES]}
        matches = []
        for turn in ranked:
            doc, strength = seating.doc[turn.position], best * exp((turn.score - ranked[0].score) / _POINTS_TO_FADE)
            terms = tuple(term for term, found in postings.items() if found.of(doc))
            why = Why(verdict=verdict, terms=terms, parts=tuple(turn.parts.items()))
            matches.append(Match(doc=doc, score=strength / (1 + strength), relevant=relevant, why=why))
        return matches

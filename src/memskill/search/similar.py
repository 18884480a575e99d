"""How an entry that is about to be recorded relates to those there are: it repeats, is close to, or replaces them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

from memskill.entry import Entry, Value
from memskill.search import filters, library
from memskill.search.engine import Query
from memskill.search.filters import Filter
from memskill.search.index import TEXT
from memskill.search.indexer import text_key
from memskill.search.shelf import Shelf
from memskill.text import claims, sameness
from memskill.text import terms as text_terms
from memskill.text.claims import NEGATION

_MOST = 3
_HITS = 10
_SHARED_WORDS = 0.35
_COSINE = 0.6


def twins(shelf: Shelf, entry: Entry) -> list[Entry]:
    """The entries that have the same text."""
    return shelf.read(lambda index: index.by(TEXT, text_key(entry.text)))


def close(shelf: Shelf, entry: Entry) -> list[Entry]:
    query = Query(text=" ".join(f"{entry.title} {entry.text[:1000]}".split()), limit=_HITS)
    hits = library.search_shelf(shelf, query, Filter(namespaces=(entry.namespace,))).hits[:_HITS]
    subject = text_terms.subject(entry)
    found = []
    for hit in hits:
        other = hit.entry
        theirs = text_terms.subject(other)
        by_words = len(subject & theirs) > 1 and text_terms.share(subject, theirs) >= _SHARED_WORDS
        by_meaning = dict(hit.why.parts if hit.why else ()).get("meaning", 0.0) >= _COSINE
        by_words = by_words or sameness.compare(entry.text, other.text) != sameness.UNSURE
        by_words = by_words or sameness.extends(other.text, entry.text)
        is_close = by_words or by_meaning or other.title.casefold() == entry.title.casefold()
        if is_close and other.status == "active" and other.id not in entry.supersedes:
            found.append(other)
    return found[:_MOST]


# A longer entry says many things, and the change of one does not replace it.
_LONGEST = 500
_CANDIDATES = 10
_ENOUGH_POINTS = 5
_UPDATE = (
    r"(?i)\b(?:no longer|any ?more|now|instead|actually|correction|that'?s wrong|deprecated|supersedes?|replac\w+"
    r"|(?:mov|migrat|chang|upgrad|renam)(?:ed|ing)|switch(?:ed|ing)|bumped|dropped|stopped|decided)\b"
)
_LEFT = r"(?i)\b(?:no longer|replac\w+|dropped|stopped|"
_LEFT += r"(?:moved|migrated|switched|changed|upgraded)(?: \w+){0,3}? (?:from|off))\b"
_SIGNS = {
    sameness.ADVICE: "it says the opposite",
    sameness.NUMBER: "it gives another value",
    sameness.WORD: "it gives another value",
    sameness.ORDER: "it gives another order",
}


class Replacement(Value):
    old: Entry
    reasons: tuple[str, ...]
    points: int = 0
    is_correction: bool = False  # it says that something changed, and covers no less than the old entry


class _Claim:
    def __init__(self, entry: Entry) -> None:
        # What follows "because" is a reason, not what is claimed.
        self.text = re.split(r"(?i)\bbecause\b|(?<!\n)\n+Rejected:", entry.text)[0].replace("’", "'")
        self.says_change = bool(re.search(_UPDATE, self.text))
        rests = re.split(f"{_LEFT}|{NEGATION}", self.text)[1:]
        self.left = [terms for rest in rests if (terms := _terms(re.split(r"[,;]|\.\s|\b(?:to|with)\b", rest)[0]))]
        self.in_order = _terms(self.text)
        self.terms = set(self.in_order)
        self.affirmed = self.terms - {terms[0] for terms in self.left}
        choices = claims.key_terms(" ".join(text_terms.families(self.text)))
        self.subject = frozenset(term for term in self.terms - set(choices) if not term[0].isdigit())

    def ends_otherwise(self, other: _Claim) -> bool:
        """Whether the two open alike and share nothing after that, so that a value differs and not the subject."""
        opening = sum(1 for _ in takewhile(other.terms.__contains__, self.in_order))
        return opening > 0 and self.terms & other.terms == set(other.in_order[:opening])

    def leaves(self, other: _Claim) -> bool:
        """Whether it names, as what is given up, what the other asks for."""
        return any(
            terms[0] in other.affirmed
            and (set(terms) <= other.terms or other.terms <= self.terms or terms[0] not in self.subject)
            for terms in self.left
        )


def _terms(text: str) -> list[str]:
    return claims.key_terms(re.sub(_UPDATE, " ", text))


def replacement(old: Entry, new: Entry) -> Replacement | None:
    """The two may disagree, or the new one announces a change to the old. The points follow Memory Layer's."""
    if max(len(old.text), len(new.text)) > _LONGEST or (old.skill, old.namespace) != (new.skill, new.namespace):
        return None
    was, now = _Claim(old), _Claim(new)
    clash = sameness.entry_clash(old, new)
    if not (clash or now.says_change) or sameness.is_same(old.text, new.text):
        return None
    share = text_terms.share(was.subject, now.subject) if was.subject or now.subject else 1.0
    choices = text_terms.rivals(now.affirmed, was.affirmed)
    same_title = old.title.casefold() == new.title.casefold()
    leaves = now.leaves(was)
    changes = {_SIGNS[clash.kind]: 3} if clash and not choices else {}
    if leaves:
        changes[_SIGNS[sameness.ADVICE]] = 4
    if choices:
        changes["it names {} where that has {}".format(*choices[0])] = 3
    points = changes | {
        "its wording announces a change": 3 * now.says_change,
        "they have the same title": 3 * same_title,
        "they have the same subject": sum(share >= least for least in (0.45, 0.45, 0.6, 0.75)),
        "they are about the same file": int(bool(set(old.files) & set(new.files))),
    }
    if not clash and (sum(points.values()) < _ENOUGH_POINTS or not (changes or same_title)):
        return None
    titled = was.terms | set(claims.key_terms(old.title))
    covers = now.subject <= titled and len(was.subject - now.subject) <= 2
    if clash and clash.kind != sameness.ADVICE and clash.first == old.text.strip():
        covers = covers or now.ends_otherwise(was)
    return Replacement(
        old=old,
        reasons=tuple(reason for reason, value in points.items() if value),
        points=sum(points.values()),
        is_correction=bool(changes) and covers and (now.says_change or leaves),
    )


def rivals(shelf: Shelf, entry: Entry) -> list[Entry]:
    """Its neighbours, and the entries that name an alternative to what it names."""
    if len(entry.text) > _LONGEST:
        return []
    query = Query(
        text=" ".join([*f"{entry.title} {entry.text}".split(), *text_terms.families(entry.text)]), limit=_CANDIDATES
    )
    hits = library.search_shelf(shelf, query, Filter(namespaces=(entry.namespace,))).hits
    return [hit.entry for hit in hits if hit.entry.status == "active"]


def is_disputed(known: Entry, others: Iterable[Entry], until: str) -> bool:
    """Whether something that may disagree with an entry was saved after it, so that to say it again is no repeat."""
    return any(
        filters.start(known) < filters.start(other) <= until and sameness.entry_clash(known, other) for other in others
    )


def best_replacement(entry: Entry, others: Iterable[Entry]) -> Replacement | None:
    """With a close runner-up, it is not clear which entry a correction means."""
    cases = sorted(filter(None, (replacement(other, entry) for other in others)), key=lambda each: -each.points)
    if len(cases) > 1 and cases[0].points - cases[1].points < 2:
        return cases[0]._replace(is_correction=False)
    return next(iter(cases), None)

"""Telling that a new entry may replace an old one, and why."""

from __future__ import annotations

import re
from collections.abc import Iterable

from memskill.entry import Entry
from memskill.search import library
from memskill.search.engine import Query
from memskill.search.filters import Filter
from memskill.search.language import claims, overlap
from memskill.search.shelf import Shelf
from memskill.value import Value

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
_LINK = r"(?i)\b(?:is|are|lives? in|(?:runs?|listens?) on|uses?|needs?|requires?|(?:moved|changed) to)\b|="
_VALUE = r"\d|\w[./]\w|`|\s[A-Z]"


class Case(Value):
    old: Entry
    reasons: tuple[str, ...]
    points: int
    is_correction: bool  # it says that something changed, and covers no less than the old entry


class _Claim:
    def __init__(self, entry: Entry) -> None:
        # What follows "because" is a reason, not what is claimed.
        self.text = re.split(r"(?i)\bbecause\b|(?<!\n)\n+Rejected:", entry.text)[0].replace("’", "'")
        self.says_change = bool(re.search(_UPDATE, self.text))
        rests = re.split(f"{_LEFT}|{claims.NEGATION.removeprefix('(?i)')}", self.text)[1:]
        self.left = [terms for rest in rests if (terms := _terms(re.split(r"[,;]|\.\s|\b(?:to|with)\b", rest)[0]))]
        self.terms = set(_terms(self.text))
        self.affirmed = self.terms - {terms[0] for terms in self.left}
        choices = claims.key_terms(" ".join(claims.families(self.text)))
        self.subject = frozenset(term for term in self.terms - set(choices) if not term[0].isdigit())
        head, *tail = re.split(_LINK, self.text, maxsplit=1)
        self.head, self.tail = set(_terms(head)), "".join(tail)

    def denies(self, other: _Claim) -> bool:
        return any(
            terms[0] in other.affirmed
            and (set(terms) <= other.terms or other.terms <= self.terms or terms[0] not in self.subject)
            for terms in self.left
        )


def _terms(text: str) -> list[str]:
    return claims.key_terms(re.sub(_UPDATE, " ", text))


def _other_value(old: _Claim, new: _Claim) -> bool:
    before, after = set(_terms(old.tail)), set(_terms(new.tail))
    values = claims.numbers(old.tail), claims.numbers(new.tail)
    differs = (all(values) and not values[0] & values[1]) or (before - after and after - before)
    one_thing = len(before ^ after) <= 2 or max(len(old.tail.split()), len(new.tail.split())) <= 2
    are_values = all(re.search(_VALUE, each.tail) for each in (old, new)) or new.says_change
    return bool(old.head == new.head and (old.head or before & after) and differs and one_thing and are_values)


def case(old: Entry, new: Entry) -> Case | None:
    """The points follow Memory Layer's, but alike is not enough: something must show a change."""
    if max(len(old.text), len(new.text)) > _LONGEST or (old.skill, old.namespace) != (new.skill, new.namespace):
        return None
    was, now = _Claim(old), _Claim(new)
    share = overlap.share(was.subject, now.subject) if was.subject or now.subject else 1.0
    choices = claims.rivals(now.affirmed, was.affirmed)
    same_title = old.title.casefold() == new.title.casefold()
    changes = {
        "it says the opposite": 4 * (now.denies(was) or (was.denies(now) and share >= 0.6)),
        "it names {} where that has {}".format(*next(iter(choices), "--")): 3 * bool(choices),
        "it gives another value": 3 * _other_value(was, now),
    }
    support = {
        "its wording announces a change": 3 * now.says_change,
        "they have the same title": 3 * same_title,
        "they have the same subject": sum(share >= least for least in (0.45, 0.45, 0.6, 0.75)),
        "they are about the same file": int(bool(set(old.files) & set(new.files))),
    }
    points = changes | support
    if sum(points.values()) < _ENOUGH_POINTS or not (any(changes.values()) or (now.says_change and same_title)):
        return None
    titled = was.terms | set(claims.key_terms(old.title))
    covers = _other_value(was, now) or (now.subject <= titled and len(was.subject - now.subject) <= 2)
    return Case(
        old=old,
        reasons=tuple(reason for reason, value in points.items() if value),
        points=sum(points.values()),
        is_correction=any(changes.values()) and covers and (now.says_change or now.denies(was)),
    )


def candidates(shelf: Shelf, entry: Entry) -> list[Entry]:
    """Its neighbours, and the entries that name an alternative to what it names."""
    if len(entry.text) > _LONGEST:
        return []
    query = Query(
        text=" ".join([*f"{entry.title} {entry.text}".split(), *claims.families(entry.text)]), limit=_CANDIDATES
    )
    hits = library.search_shelf(shelf, query, Filter(namespaces=(entry.namespace,))).hits
    return [hit.entry for hit in hits if hit.entry.status == "active"]


def best(entry: Entry, others: Iterable[Entry]) -> Case | None:
    """With a close runner-up, it is not clear which entry a correction means."""
    cases = sorted(filter(None, (case(other, entry) for other in others)), key=lambda each: -each.points)
    if len(cases) > 1 and cases[0].points - cases[1].points < 2:
        return cases[0]._replace(is_correction=False)
    return next(iter(cases), None)

"""Keeping the "not" in what is made from a text: a name without it would say the opposite."""

from __future__ import annotations

import re

from memskill.entry import lead
from memskill.text.keywords import MOST, keywords
from memskill.text.terms import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry

_CONTRACTED = r"(?i)(?<=n)['’‘ʼ`´＇′](?=t\b)"
_NEGATION = (
    r"(?i)not|no|never|none|nor|neither|nothing|nobody|cannot|without|avoid"
    r"|(?:ai|are|ca|could|did|do|does|had|has|have|is|must|need|sha|should|was|were|wo|would)nt"
)
_MOST_READ = 2000


def spelled(text: str) -> str:
    """With "don't" as "dont". A search has no use for the "n't", so `words` would leave "do"."""
    return re.sub(_CONTRACTED, "", text)


def is_one(word: str) -> bool:
    return re.fullmatch(_NEGATION, spelled(word).strip("\"'*_()[],.;:!?…")) is not None


def cut_off(kept: Sequence[str], rest: Sequence[str]) -> Sequence[str]:
    """The negation that is lost if words are cut to those `kept`, with the word after it."""
    at = next((n for n, word in enumerate(rest) if is_one(word)), None)
    return [] if at is None or any(map(is_one, kept)) else rest[at : at + 2]


def title(text: str) -> str:
    """For an entry that was given none: the opening words, and a negation that comes later in their sentence."""
    short, whole = lead(text), lead(text, _MOST_READ)
    if short == whole:
        return short
    kept = short.split()
    return " ".join([short, *(word[:30] for word in cut_off(kept, whole.split()[len(kept) :]))]).rstrip(",;:")


def has_made_title(entry: Entry) -> bool:
    return entry.title in (lead(entry.text), title(entry.text))


def tags(text: str, most: int = MOST) -> tuple[str, ...]:
    """A text's keywords, each after the negation that bears on it: "dont, touch, setup.cfg"."""
    text = spelled(text[:20_000])
    chosen = [word for word in keywords(text, 2 * most) if not is_one(word)][:most]
    before: dict[str, str] = {}
    for clause in re.split(r"[,;:.!?](?!\S)|\n", text[:_MOST_READ]):
        negation = ""
        for word in words(clause.casefold()):
            if is_one(word):
                negation = word
            elif word in chosen:
                before.setdefault(word, negation)
                negation = ""
    return tuple(dict.fromkeys(each for word in chosen for each in (before.get(word), word) if each))

"""Whether two entries say the same: closely enough to show, and closely enough to merge unasked."""

from __future__ import annotations

from functools import lru_cache

from memskill import kinds
from memskill.entry import CONFIDENCES, Entry
from memskill.text import sameness, terms
from memskill.text.claims import rough

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.curate.comparing.pairs import Pair

_SHOWN_WORDS, _SHOWN_MEANING = 0.75, 0.85
_WORTH_A_LOOK = 0.5
_KEYWORDS = 0.7  # mem-skill's rule


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return rough(text[:4000])


def likeness(pair: Pair, first: Entry, second: Entry) -> tuple[float, str] | None:
    """How alike two entries are, and by what, if they look like one."""
    if not (first.text and second.text) or (pair.words < 0.3 and pair.meaning < _SHOWN_MEANING):
        return None
    same_title = first.title.casefold() == second.title.casefold()
    if pair.words >= _WORTH_A_LOOK or same_title:
        words = terms.share(_words(first.text), _words(second.text))
        if words >= _SHOWN_WORDS or first.text == second.text:
            return words or 1.0, "nearly the same words"
        if same_title and words >= 0.3:
            return _SHOWN_WORDS, "the same title"
    if pair.meaning >= _SHOWN_MEANING:
        return pair.meaning, "nearly the same meaning"
    if kinds.kind_of(first.path) == kinds.kind_of(second.path) == kinds.TOPIC and not (first.created or second.created):
        ours, theirs = ({tag.casefold() for tag in entry.tags} for entry in (first, second))
        if len(ours & theirs) >= max(3, _KEYWORDS * max(len(ours), len(theirs))):
            return _KEYWORDS, "nearly the same keywords"
    return None


def is_worth_a_look(pair: Pair) -> bool:
    return pair.words >= _WORTH_A_LOOK


def can_merge(kept: Entry, merged: Entry) -> bool:
    """Whether `kept` can stand for both. In doubt it cannot: lint still shows the pair, for the user to judge."""
    scope = ("pool", "skill", "valid_from", "valid_to", "expires", "sensitivity")
    return all(getattr(kept, name) == getattr(merged, name) for name in scope) and sameness.is_repeat(kept, merged)


def standing(entry: Entry) -> tuple[int, int]:
    """Of two repeats, the best attested stays, and then the one that says more."""
    return CONFIDENCES.index(entry.confidence), -len(_words(entry.text))

"""How much two entries have in common, by their words."""

from __future__ import annotations

import re

from memskill.search.language.stems import stems
from memskill.search.language.terms import common_terms, entry_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Set

    from memskill.entry import Entry

READ = 4000
REPEAT = 0.8
_FILLERS = frozenset(["a", "an", "the", "is", "are", "be", "please", "just", "we", "you", "should", "that"])
_TELLING = r"(?i)\d+(?:\.\d+)*|\b(?:not|no|never|avoid|without)\b|n't\b"


def subject(entry: Entry) -> frozenset[str]:
    """The terms that say what an entry is about."""
    return frozenset(entry_terms(f"{entry.title}\n{entry.summary}\n{entry.text[:READ]}")) - common_terms()


def text_terms(entry: Entry) -> frozenset[str]:
    return frozenset(entry_terms(entry.text[:READ])) - common_terms()


def wording(entry: Entry) -> list[str]:
    """Its words in order, less those that change no sense. "Before" and "after" are not among these."""
    words = [word for word in re.findall(r"\w+[+#]*", entry.text[:READ].casefold()) if word not in _FILLERS]
    return list(map(stems(words).__getitem__, words))


def share(first: Set[str], second: Set[str]) -> float:
    """From 0 for nothing in common to 1 for the same terms."""
    return float(len(first & second) / (len(first) * len(second)) ** 0.5) if first and second else 0.0


def is_repeat(first: Entry, second: Entry) -> bool:
    """Whether two entries say the same. A different number or negation makes a different fact."""
    if not 0.5 <= (len(first.text) + 20) / (len(second.text) + 20) <= 2:
        return False
    alike = share(text_terms(first), text_terms(second)) >= REPEAT or (bool(first.text) and first.text == second.text)
    return alike and agree(first, second)


def agree(first: Entry, second: Entry) -> bool:
    """In their numbers and negations."""
    return set(re.findall(_TELLING, first.text.lower())) == set(re.findall(_TELLING, second.text.lower()))

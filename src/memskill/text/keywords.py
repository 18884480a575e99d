"""The few words that say what a text is about, and whether the subject has changed."""

from __future__ import annotations

import re

from memskill.text.stems import stems
from memskill.text.terms import common_terms, is_unspaced, words
from memskill.text.words import CJK_GRAMMAR, STOP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MOST = 8
# Longer words are hashes and tokens more often than subjects, and keywords are written to disk.
_LONGEST = 24
# The verb that opens "Feed the starter daily" says what to do, not what it is about.
_ORDER = r"(?i)\A\s*(?:(?:always|never|please|now) )?[a-z]+ (?:the|an?|your|each|every) "
_CUES = r"(?i)\b(?:also|switch(?:ing)? to|by the way|next(?!\.js)|instead|(?:new|another) (?:topic|category))\b"


def keywords(text: str, most: int = MOST) -> tuple[str, ...]:
    """Lower case and without repeats: the most repeated first, then in the order in which they come."""
    found: list[str] = []
    for word in words(re.sub(_ORDER, "", text[:20_000])):
        found += (
            [run for run in re.split(CJK_GRAMMAR, word) if len(run) > 1] if is_unspaced(word) else [word.casefold()]
        )
    found = [word for word in found if word not in STOP and 1 < len(word) <= _LONGEST and not word.isdigit()]
    stem = stems(found)
    common = common_terms()
    groups: dict[str, list[str]] = {}
    for word in found:
        if stem[word] not in common:
            groups.setdefault(stem[word], []).append(word)
    return tuple(group[0] for group in sorted(groups.values(), key=len, reverse=True)[:most])


def is_switch(prompt: str, current: Sequence[str], previous: Sequence[str]) -> bool:
    """mem-skill's rule: a cue word, or at least 40% of the keywords changed."""
    if not previous or re.search(_CUES, prompt):
        return True
    if not current:
        return False
    now, then = set(stems(current).values()), set(stems(previous).values())
    return len(now & then) * 5 <= max(len(now), len(then)) * 3

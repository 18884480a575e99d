"""Irregular English forms, which a stemmer cannot join. A question asks "did she buy"; its answer says "bought"."""

from __future__ import annotations

from functools import cache

from memskill.text.stems import stems

# Forms that are more often another word (bit, ground, lay, rose) are left out.
_FAMILIES = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown flying,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go goes went gone,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led,
    learn learnt, leave left, lend lent, lose lost, make made, mean meant, meet met, pay paid, rebuild rebuilt,
    rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, stick stuck, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, try tried, understand understood, wake woke woken, wear wore worn, win won,
    write wrote written, child children, person people, man men, woman women, foot feet, mouse mice, index indices
"""


def family(term: str) -> tuple[str, ...]:
    """The stems of all the forms of a stem's word, itself included."""
    return _families().get(term, (term,))


@cache
def _families() -> dict[str, tuple[str, ...]]:
    stem = stems(_FAMILIES.replace(",", " ").split())
    groups = [tuple(dict.fromkeys(stem[form] for form in forms.split())) for forms in _FAMILIES.split(",")]
    return {term: group for group in groups for term in group}

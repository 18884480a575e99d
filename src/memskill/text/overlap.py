"""How two entries stand to each other: how many words they share, and what `sameness` says of them."""

from __future__ import annotations

from memskill.text import sameness
from memskill.text.terms import common_terms, entry_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Set

    from memskill.entry import Entry

READ = 4000
# Progress reports differ from each other by nature.
_PASSING = ("status", "plan")


def subject(entry: Entry) -> frozenset[str]:
    """The terms that say what an entry is about."""
    return frozenset(entry_terms(f"{entry.title}\n{entry.summary}\n{entry.text[:READ]}")) - common_terms()


def share(first: Set[str], second: Set[str]) -> float:
    """From 0 for nothing in common to 1 for the same terms."""
    return float(len(first & second) / (len(first) * len(second)) ** 0.5) if first and second else 0.0


def are_comparable(first: Entry, second: Entry) -> bool:
    """What holds for one user, or for one skill, says nothing of another."""
    skills = {first.skill.casefold(), second.skill.casefold()} - {""}
    return first.namespace == second.namespace and len(skills) < 2


def clash(first: Entry, second: Entry) -> sameness.Clash | None:
    """Where two entries may disagree, if their texts are OPPOSITE."""
    can_clash = all(each.type not in _PASSING and each.pool != "event" for each in (first, second))
    if not (can_clash and are_comparable(first, second)):
        return None
    found = sameness.clash(first.text or first.title, second.text or second.title)
    if not found and first.details and second.details and sameness.is_same(first.text, second.text):
        return sameness.clash(first.details, second.details)
    return found


def is_repeat(kept: Entry, other: Entry) -> bool:
    """Whether nothing is lost when `kept` stands for `other`."""
    if not (kept.text and sameness.is_same(kept.text, other.text)):
        return False
    if other.details and not sameness.is_same(kept.details, other.details):
        return False
    said = set(entry_terms(kept.text[:READ]))
    return not any(_tell_apart(*pair, said) for pair in ((kept.title, other.title), (kept.summary, other.summary)))


def _tell_apart(first: str, second: str, said: set[str]) -> bool:
    """A title or a summary may say what the text leaves out: "Staging" and "Production" over the same words."""
    ours, theirs = set(entry_terms(first)), set(entry_terms(second))
    if ours - theirs - said and theirs - ours - said:
        return bool(ours & theirs) or len(said) < 4
    return bool(ours and theirs) and sameness.compare(first, second) == sameness.OPPOSITE

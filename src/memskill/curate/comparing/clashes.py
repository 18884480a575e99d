"""Whether two entries disagree: one subject, with opposite advice or another value.

Two sentences clash when they differ in exactly one way. With two differences, as in "staging has 2" and "production
has 8", they are about two things.
"""

from __future__ import annotations

from memskill.curate.comparing.clauses import Claim, claim, opposites, rough, sentences
from memskill.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

ADVICE, NUMBER, VALUE = "opposite advice", "another number", "another value"

_MOST_READ = 6000
_SHORT = 24  # words in an entry, grammar apart
_LEAST_SHARED, _LEAST_SHARED_IN_LONG = 0.25, 0.6  # of the terms of two sentences
_LONGEST_VALUE = 3


class Clash(Value):
    kind: str
    first: str
    second: str
    strength: float


def _runs(own: Claim, other: Claim) -> list[tuple[str, list[str], str]]:
    """Each run of terms that the other lacks, between the shared terms around it."""
    found, run, before = [], list[str](), "^"
    for term in [*own.terms, "$"]:
        if term != "$" and term not in other.held:
            run.append(term)
            continue
        if run:
            found.append((before, run, term))
        run, before = [], term
    return found


def swaps(first: Claim, second: Claim) -> list[tuple[list[str], list[str]]]:
    """The terms that stand in each other's place."""
    theirs = _runs(second, first)
    return [(run, other) for a, run, b in _runs(first, second) for c, other, d in theirs if a == c or b == d]


def _is_opposite(first: Claim, second: Claim) -> bool:
    shared = (first.held & second.held) | (first.poles.keys() & second.poles.keys())
    turned = [pole for pole in first.poles.keys() - second.poles.keys() if opposites(pole) & second.poles.keys()]
    ours, theirs = first.denied & shared, second.denied & shared
    if ours and theirs:
        # "A, not B" against "B, not A".
        return not ours & theirs
    order = _order(first, second)
    return bool(ours or theirs) != (order if order is not None else bool(turned))


def _order(first: Claim, second: Claim) -> bool | None:
    """Whether two sentences put the same two steps in opposite orders; None unless both give an order."""
    steps = []
    for each in (first, second):
        word = next((word for word in ("befor", "after") if word in each.poles), None)
        at = each.poles.get(word or "")
        if not at:
            return None
        one, two = set(each.terms[:at]), set(each.terms[at:])
        steps.append((one, two) if word == "befor" else (two, one))
    (early, late), (their_early, their_late) = steps
    return len(early & their_late) + len(late & their_early) > len(early & their_early) + len(late & their_late)


def _other_numbers(first: Claim, second: Claim) -> list[bool]:
    """For each number that differs, whether it measures the same thing in both."""
    ours = [each for each in first.numbers if each[:2] not in [other[:2] for other in second.numbers]]
    theirs = [each for each in second.numbers if each[:2] not in [other[:2] for other in first.numbers]]
    return [a[2] == b[2] or not (a[2] and b[2]) for a, b in zip(ours, theirs, strict=False)]


def between(first: Claim, second: Claim) -> str:
    """The way in which two sentences disagree, if they do."""
    shared = len(first.held & second.held)
    sizes = sorted((len(first.held), len(second.held)))
    if not shared or shared < sizes[0] / 2 or shared < sizes[1] / 3:
        return ""
    numbers, swapped, opposite = _other_numbers(first, second), swaps(first, second), _is_opposite(first, second)
    if len(numbers) + len(swapped) + opposite != 1:
        return ""
    if not swapped:
        enough = shared >= 0.6 * sizes[0] and (shared > 1 or sizes[1] <= 2)
        return "" if not enough else ADVICE if opposite else NUMBER if numbers[0] else ""
    ours, theirs = swapped[0]
    is_value = first.values.keys() >= set(ours) and second.values.keys() >= set(theirs)
    is_value = is_value and first.values[ours[-1]] == second.values[theirs[-1]] and not first.denied | second.denied
    alone = len(first.held ^ second.held) <= len(ours) + len(theirs) + 1
    short = max(len(ours), len(theirs)) <= _LONGEST_VALUE and min(len(ours), len(theirs)) < _LONGEST_VALUE
    return VALUE if is_value and alone and short and (shared > 1 or sizes[1] == 2) else ""


class Statements:
    """An entry's sentences, each with the openings of its words: enough to pass most pairs over unread."""

    def __init__(self, entry: Entry) -> None:
        self.title = entry.title.casefold()
        found = (each for each in sentences(entry.text[:_MOST_READ] or entry.title) if each[-1] not in "?:")
        self.rough = {each: rough(each) for each in found}
        self.size = sum(map(len, self.rough.values()))


def find(first: Statements, second: Statements) -> Clash | None:
    """The clearest disagreement. A sentence that the other entry also makes is in none."""
    # The more that two entries say, the more of their sentences are alike by chance.
    is_short = max(first.size, second.size) <= _SHORT
    least = _LEAST_SHARED if is_short else _LEAST_SHARED_IN_LONG
    alike = [
        (claim(ours), claim(theirs))
        for ours, a in first.rough.items()
        if ours not in second.rough
        for theirs, b in second.rough.items()
        if (shared := len(a & b)) and shared >= 0.8 * least * (len(a) + len(b) - shared) and theirs not in first.rough
    ]
    best = None
    for ours, theirs in alike:
        shared, either = len(ours.held & theirs.held), len(ours.held | theirs.held)
        kind = between(ours, theirs) if shared >= least * either else ""
        if kind and (is_short or shared > 1 + (kind == VALUE)):
            strength = shared / (either + 1) * (0.8 if kind == VALUE else 1.0)
            if best is None or strength > best.strength:
                best = Clash(kind=kind, first=ours.sentence, second=theirs.sentence, strength=strength)
    return best or _under_one_title(first, second)


def _under_one_title(first: Statements, second: Statements) -> Clash | None:
    """Entries such as "Use pnpm" and "Use yarn" have their subject in the title."""
    if first.title != second.title or not len(first.rough) == len(second.rough) == 1:
        return None
    ours, theirs = claim(*first.rough), claim(*second.rough)
    is_choice = all(each.values and len(each.held) <= 2 and not each.denied for each in (ours, theirs))
    if is_choice and ours.values.keys().isdisjoint(theirs.values):
        return Clash(kind=VALUE, first=ours.sentence, second=theirs.sentence, strength=0.5)
    return None

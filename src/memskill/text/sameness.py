"""Whether two texts say the same, may say the opposite, or cannot be told. Nothing else decides this.

Only SAME may cost an entry its place, so it is narrow. OPPOSITE only warns or asks, so it goes by form and knows no
antonyms: a synonym in the same place looks like one too.
"""

from __future__ import annotations

import re
from functools import lru_cache

from memskill.entry import PASSING_TYPES, Value
from memskill.text.claims import Claim, claim, is_grammar, rough, statements
from memskill.text.diffs import differing
from memskill.text.terms import MOST_COMPARED, STOP, common_terms, entry_terms, families, rivals, stems

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

SAME, OPPOSITE, UNSURE = "same", "opposite", "unsure"
ADVICE, NUMBER, WORD, ORDER = "opposite advice", "another number", "another value", "another order"

_FILLERS = frozenset(("a", "an", "the", "our", "please"))
_OPENERS = frozenset(("always", "we", "you", "should", "must", "remember"))
_SPELLED_OUT = {"can't": "cannot", "won't": "will not", "never": "do not", "dont": "do not"}

_MOST_READ = 6000  # characters of the sentences that only one text has
_LONGEST_SENTENCE = 600
_SHORT = 24  # words in a text, grammar apart
_LONGEST_SWAP = 3
_SHORT_RULE = 100  # characters
_CLEAR_SWAP = 0.4
# Progress reports differ from each other by nature.


class Clash(Value):
    kind: str
    first: str  # the sentences that disagree
    second: str
    strength: float


def compare(first: str, second: str) -> str:
    if is_same(first, second):
        return SAME
    return OPPOSITE if clash(first, second) else UNSURE


def is_same(first: str, second: str) -> bool:
    """Whether `compare` gives SAME, without the work of telling the other two apart."""
    if first == second:
        return True
    ours, theirs = _wording(first), _wording(second)
    if abs(len(ours) - len(theirs)) != 1:
        return ours == theirs
    # "Is running" for "runs". No other ending is let pass: the table `users` is not the table `user`.
    plain, longer = sorted(differing(ours, theirs)[1:], key=len)
    is_ongoing = len(plain) == 1 and longer[0] in ("is", "are") and longer[1].endswith("ing")
    return is_ongoing and len(set(stems([plain[0], longer[1]]).values())) == 1


def extends(first: str, second: str) -> bool:
    """Whether the second is the first with one more word, which neither limits it nor turns it round."""
    _, lost, added = differing(_wording(first), _wording(second))
    if lost or len(added) != 1 or not added[0].isalpha() or added[0] in STOP:
        return False
    return len(_wording(first)) > 2 and compare(first, second) == UNSURE


@lru_cache(maxsize=20_000)
def _wording(text: str) -> tuple[str, ...]:
    """Its words and signs in order, less what carries no sense. In a block of code everything does."""
    if not text.isascii():
        import unicodedata

        text = re.sub("[。，、；]", " ", unicodedata.normalize("NFC", text).replace("’", "'"))
    found: list[str] = []
    in_code = False
    for line in text.splitlines():
        if line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
        elif in_code:
            found.append(line.rstrip())
        else:
            found += _line_wording(line)
    return tuple(found)


def _line_wording(line: str) -> list[str]:
    pieces = line.split()
    found: list[str] = []
    opens, in_code = True, False
    for at, piece in enumerate(pieces):
        if piece in ("—", "–") or (piece in ("-", "*") and not at):
            continue
        bare = piece.lstrip("(\"'“‘`").rstrip(".,;:!)\"'”’`")
        bare = bare[2:-2] if bare.startswith("**") and bare.endswith("**") else bare
        is_code = in_code or "`" in piece
        in_code ^= piece.count("`") % 2 == 1
        goes_on = piece[-1].isalpha() and at + 1 < len(pieces)
        # Case tells `-d` from `-D` and `userId` from `userid`.
        is_word = bare.replace("'", "").replace("-", "").isalpha() and bare[0] != "-"
        is_plain = is_word and not is_code and (bare[1:].islower() or bare.isupper())
        word = bare.casefold() if is_plain else bare
        is_filler = word in _FILLERS and (bare != "A" or opens or line.isupper())
        is_opener = word in _OPENERS or (word in ("that", "to") and pieces[at - 1].casefold() == "remember")
        if goes_on and not is_code and (is_filler or (opens and is_opener)):
            continue
        if not any(map(str.isalnum, bare)):
            found.append(piece.strip("`"))  # The dot of `git add .` ends no sentence.
        elif word in ("no", "not", "don't") and not goes_on:
            found.append(f"{word},")  # "No, retry" is not "no retry".
        else:
            found += _SPELLED_OUT.get(word, word.replace("n't", " not")).split()
        opens = piece[-1] in ".!;"
    return found


def clash(first: str, second: str) -> Clash | None:
    """The clearest sign that two texts disagree. A sentence that both have is in none."""
    if is_same(first, second):
        return None
    ours, theirs = _own(first, second), _own(second, first)
    is_short = max(sum(map(len, each.values())) for each in (ours, theirs)) <= _SHORT
    counts = sorted((len(ours), len(theirs)))
    best = None
    for one, a in ours.items():
        for other, b in theirs.items():
            if not (is_short or len(a & b) >= max(2, len(a | b) / 2)):
                continue
            mine, yours = map(claim, sorted((one, other)))
            kind = _between(mine, yours)
            if kind and (counts[1] == 1 or _is_no_chance(kind, mine, yours, is_short=is_short, fewest=counts[0])):
                alike = (len(mine.terms & yours.terms) + 1) / (len(mine.terms | yours.terms) + 2)
                strength = alike * (0.8 if kind == WORD else 1.0)
                if best is None or strength > best.strength:
                    best = Clash(kind=kind, first=one, second=other, strength=strength)
    return best or _in_one_frame(first, second)


def rule_clash(first: str, second: str) -> Clash | None:
    """As `clash`, and also clause by clause, since one rule often makes several choices: "single quotes, black"."""
    found = clash(first, second)
    if max(len(first), len(second)) > _SHORT_RULE:
        # Among many words, one that differs is mostly chance.
        return found if found and (found.kind != WORD or found.strength >= _CLEAR_SWAP) else None
    ours, theirs = (re.split(r"[,;:.]\s+(?:and )?| and ", text) for text in (first, second))
    pairs = [(one, other) for one in ours for other in theirs if _swap_one_term(one, other)]
    # A clause that both have is a condition or a choice on which they agree.
    agreed = {one for one in ours for other in theirs if is_same(one, other)}
    clashes = (clash(one, other) for one, other in pairs if agreed.isdisjoint((one, other)))
    return found or next(filter(None, clashes), None)


def _swap_one_term(first: str, second: str) -> bool:
    ours, theirs = subject_terms(first), subject_terms(second)
    return bool(ours & theirs) and len(ours - theirs) == len(theirs - ours) == 1


def subject_terms(text: str) -> set[str]:
    """Less the stem of "use", with which every other rule begins."""
    return set(entry_terms(text[:MOST_COMPARED])) - {"us"}


def _is_no_chance(kind: str, first: Claim, second: Claim, *, is_short: bool, fewest: int) -> bool:
    """The more that two texts say, the more of their sentences are alike by chance, as "See `man ls`" often is."""
    if "?" in (first.sentence[-1], second.sentence[-1]):
        return False
    shared = first.terms & second.terms
    if is_short and shared and (kind != WORD or fewest == 1 or rivals(first.terms, second.terms)):
        return True
    telling = len(shared - common_terms() - STOP) if kind == WORD else len(shared)
    least = 4 if kind == WORD and fewest > 1 else 2
    return telling >= least and len(shared) >= 0.6 * len(first.terms | second.terms)


def are_parallel(first: str, second: str) -> bool:
    """Whether they are one sentence about two things, as in "staging has 2" and "production has 8"."""
    if max(len(first), len(second)) > _LONGEST_SENTENCE:
        return False
    ours, theirs = claim(first), claim(second)
    return bool(_swaps(ours, theirs)) and bool(_other_numbers(ours, theirs) or _denies(ours, theirs))


@lru_cache(maxsize=20_000)
def _statements(text: str) -> dict[str, frozenset[str]]:
    stated = (each[:_LONGEST_SENTENCE] for each in statements(text) if each[-1] != ":")
    return {each: rough(each) for each in stated}


def _own(text: str, other: str) -> dict[str, frozenset[str]]:
    """The sentences that the other text lacks, each with the openings of its words."""
    theirs = _statements(other)
    found, room = {}, _MOST_READ
    for sentence, openings in _statements(text).items():
        if sentence not in theirs and room > 0:
            found[sentence] = openings
            room -= max(len(sentence), 40)
    return found


def _in_one_frame(first: str, second: str) -> Clash | None:
    """Texts that are alike but for one thing that sentences do not show: code, a sign, or the place of a step."""
    if abs(len(first) - len(second)) > 40:
        return None
    ours, theirs = ([line.strip() for line in text.splitlines() if line.strip()] for text in (first, second))
    changed = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or not changed:
        return None
    one, other = changed[0]
    steps = [[line.lstrip("0123456789") for line in lines] for lines in (ours, theirs)]
    if one[0].isdigit() and steps[0] != steps[1] and sorted(steps[0]) == sorted(steps[1]):
        return Clash(kind=ORDER, first=one, second=other, strength=0.5)
    _, a, b = differing(one.casefold().split(), other.casefold().split())
    if len(changed) > 1 or not len(a) == len(b) == 1 or len(first.split()) < 3:
        return None
    is_code = len(ours) > 2 and not any(one in sentence for sentence in _statements(first)) and "\n```" in f"\n{first}"
    is_sign = not any(map(str.isalnum, a[0] + b[0])) and not set(a + b) & set("-*—–")
    return Clash(kind=WORD, first=one, second=other, strength=0.5) if is_code or is_sign else None


def _between(first: Claim, second: Claim) -> str:
    """The one way in which two sentences differ. With two, as in "staging has 2" and "production has 8", they are
    about two things."""
    if first.words == second.words and (first.negations + second.negations) % 2:
        return ADVICE
    if _is_turned_round(first, second):
        return ORDER
    shared = len(first.terms & second.terms)
    fewer, more = sorted((len(first.terms), len(second.terms)))
    numbers, swaps, denies = _other_numbers(first, second), _swaps(first, second), _denies(first, second)
    if denies and fewer - shared <= 1 and rivals(first.terms - first.denied, second.terms - second.denied):
        # "Yarn, not pnpm" turns one down and names the other, which is one difference.
        return ADVICE
    if len(swaps) + len(numbers) + denies > 1:
        # "Prod" for "production" is no second difference.
        longer = [(a, b) for a, b in swaps if len(a) == len(b) == 1 and max(a + b).startswith(min(a + b))]
        swaps = [swap for swap in swaps if swap not in longer]
        shared += len(longer)
    if len(swaps) + len(numbers) + denies != 1:
        return ""
    if not swaps:
        if not _is_one_subject(shared, fewer, more):
            return ""
        if denies:
            return ADVICE
        return NUMBER if numbers[0] else ""
    return WORD if _is_one_choice(first, second, shared, *swaps[0]) else ""


def _is_one_subject(shared: int, fewer: int, more: int) -> bool:
    """From how many terms two sentences share, and how many the shorter and the longer have."""
    if shared == 0:
        return more == 0
    if shared == 1:
        return fewer == 1 and more <= 3
    return shared >= 0.6 * fewer and (shared >= more / 3 or shared == fewer)


def _is_one_choice(first: Claim, second: Claim, shared: int, ours: list[str], theirs: list[str]) -> bool:
    """Whether two sentences have enough in common, beside what is swapped, to be on one subject."""
    # "Use pnpm, not npm" is about no more than "Use pnpm" is.
    fewer, more = sorted(
        len(own.terms - set(swapped) - (own.denied - other.terms))
        for own, other, swapped in ((first, second, ours), (second, first, theirs))
    )
    shortest, longest = sorted((len(ours), len(theirs)))
    # "Encrypted with age" for "copied to Backblaze" is two swaps.
    if shortest > 1 and not (_has(first, ours) or _has(second, theirs)):
        return False
    if shared > 1:
        most = _LONGEST_SWAP - 1 if more > shared else _LONGEST_SWAP
        is_short = shortest < _LONGEST_SWAP and longest <= most
        return is_short and (shared >= fewer or shared >= max(0.75 * fewer, more / 2))
    if rivals(first.terms - first.denied, second.terms - second.denied):
        return shared == fewer
    if shared:
        return more == 1 and (longest == 1 or shortest == longest == 2)
    # Nothing but "use" is shared. That is a frame, unless the two are known to be tools for different jobs.
    is_known = families(first.sentence) and families(second.sentence)
    return more == 0 and longest == 1 and not is_known and bool(set(first.words) & set(second.words))


def _denies(first: Claim, second: Claim) -> bool:
    shared = first.terms & second.terms
    ours, theirs = first.denied & shared, second.denied & shared
    return bool(ours or theirs) and not ours & theirs


def _other_numbers(first: Claim, second: Claim) -> list[bool]:
    """For each difference in numbers, whether they measure the same thing. Settings that change together are one."""
    ours = [each for each in first.numbers if each[:2] not in [other[:2] for other in second.numbers]]
    theirs = [each for each in second.numbers if each[:2] not in [other[:2] for other in first.numbers]]
    found = [a[2] == b[2] or not (a[2] and b[2]) for a, b in zip(ours, theirs, strict=False)]
    has_date = any(number.count("-") == 2 for number, _, _ in ours)
    return found[:1] if all(found) and not has_date else found


def _gaps(own: Claim, other: Claim) -> list[tuple[str, list[str], str]]:
    """The words that stand between the terms that both have, with those terms."""
    found, gap, before = [], list[str](), "^"
    for word in [*own.words, "$"]:
        if word == "$" or (word in own.terms and word in other.terms):
            if gap:
                found.append((before, gap, word))
            gap, before = [], word
        else:
            gap.append(word)
    return found


def _swaps(first: Claim, second: Claim) -> list[tuple[list[str], list[str]]]:
    """The terms that stand in each other's place. A term may also stand for a light word, as "off" does for "on"."""
    found, weak = [], []
    other_gaps = _gaps(second, first)
    for before, gap, after in _gaps(first, second):
        for their_before, their_gap, their_after in other_gaps:
            if before != their_before and after != their_after:
                continue
            ours, theirs = _chosen(gap, first), _chosen(their_gap, second)
            in_one_place = (before, after) == (their_before, their_after)
            if ours and theirs and (in_one_place or is_grammar(ours[0]) == is_grammar(theirs[0])):
                found.append((ours, theirs))
                break
            if in_one_place:
                is_direction = (gap[-1], their_gap[-1]) in (("to", "from"), ("from", "to"))
                if is_direction or _stands_in(ours, gap, their_gap) or _stands_in(theirs, their_gap, gap):
                    weak.append((ours, theirs))
    return found or (weak if len(first.terms ^ second.terms) <= 1 else [])


def _chosen(gap: list[str], sentence: Claim) -> list[str]:
    """The terms in a gap, less those that are named only to be turned down."""
    terms = [word for word in gap if word in sentence.terms]
    return [term for term in terms if term not in sentence.denied] or terms


def _stands_in(terms: list[str], gap: list[str], other: list[str]) -> bool:
    """Whether the one term of a gap is where the other gap has a light word."""
    if len(terms) != 1:
        return False
    place = gap.index(terms[0]) - len(gap)
    return len(other) >= -place and other[place] not in gap and not other[place][0].isdigit()


def _has(sentence: Claim, run: list[str]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(sentence.words)} "


def _is_turned_round(first: Claim, second: Claim) -> bool:
    """Whether two things change places around the same words: "A before B" and "B before A"."""
    both = set(first.words) & set(second.words)
    ours, theirs = ([word for word in each.words if word in both] for each in (first, second))
    _, ours, theirs = differing(ours, theirs)
    if not len(ours) == len(theirs) <= _SHORT or bool(first.denied) != bool(second.denied):
        return False
    for start in (at for at, word in enumerate(ours) if word == theirs[0]):
        for end in range(1, start):
            one, between, other = ours[:end], ours[end:start], ours[start:]
            if other + between + one == theirs and between not in (["and"], ["or"]):
                return _has(first, ours) and _has(second, theirs) and not _swaps(first, second)
    return False


def are_comparable(first: Entry, second: Entry) -> bool:
    """What holds for one user, or for one skill, says nothing of another."""
    skills = {first.skill.casefold(), second.skill.casefold()} - {""}
    return first.namespace == second.namespace and len(skills) < 2


def entry_clash(first: Entry, second: Entry) -> Clash | None:
    """Where two entries may disagree, if their texts are OPPOSITE."""
    can_clash = all(each.type not in PASSING_TYPES and each.pool != "event" for each in (first, second))
    if not (can_clash and are_comparable(first, second)):
        return None
    found = clash(first.text or first.title, second.text or second.title)
    if not found and first.details and second.details and is_same(first.text, second.text):
        return clash(first.details, second.details)
    return found


def is_repeat(kept: Entry, other: Entry) -> bool:
    """Whether nothing is lost when `kept` stands for `other`."""
    if not (kept.text and is_same(kept.text, other.text)):
        return False
    if other.details and not is_same(kept.details, other.details):
        return False
    stated = set(entry_terms(kept.text[:MOST_COMPARED]))
    return not any(_tell_apart(*pair, stated) for pair in ((kept.title, other.title), (kept.summary, other.summary)))


def _tell_apart(first: str, second: str, stated: set[str]) -> bool:
    """A title or a summary may say what the text leaves out: "Staging" and "Production" over the same words."""
    ours, theirs = set(entry_terms(first)), set(entry_terms(second))
    if ours - theirs - stated and theirs - ours - stated:
        return bool(ours & theirs) or len(stated) < 4
    return bool(ours and theirs) and compare(first, second) == OPPOSITE

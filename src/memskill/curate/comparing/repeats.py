"""Whether two entries say the same: closely enough to show, and closely enough to merge unasked."""

from __future__ import annotations

import re
from functools import lru_cache

from memskill import kinds
from memskill.curate.comparing import clashes
from memskill.curate.comparing.clauses import Claim, claim, rough, sentences
from memskill.entry import CONFIDENCES, Entry
from memskill.search.language import overlap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.curate.comparing.pairs import Pair

_SHOWN_WORDS, _SHOWN_MEANING = 0.75, 0.85
_MERGED_MEANING = 0.92
_WORTH_A_LOOK = 0.5
_KEYWORDS = 0.7  # mem-skill's rule
_MOST_LOST = 2  # terms that only the merged entry has
_CODE = re.compile(r"(?<!`)`+[^`]+`+|~~~.*?~~~", re.DOTALL)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|avoid|without|cannot|dont|nor|none|stop|except|unless)\b|n['’]t\b")
# Grammar that changes what a sentence asks for.
_TELLING = re.compile(r"(?i)\b(?:before|after|off|only|above|below|over|under|more|less|until|or)\b|[<>]=?|[!=]=")
_ORIGIN = re.compile(r"\b(?:from|than) (?:the |an? )?(\w+)")


@lru_cache(maxsize=20_000)
def _terms(text: str) -> frozenset[str]:
    return overlap.text_terms(Entry(text=text))


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return rough(text[:4000])


def likeness(pair: Pair, first: Entry, second: Entry) -> tuple[float, str] | None:
    """How alike two entries are, and by what, if they look like one."""
    if not (first.text and second.text) or (pair.words < 0.3 and pair.meaning < _SHOWN_MEANING):
        return None
    same_title = first.title.casefold() == second.title.casefold()
    if pair.words >= _WORTH_A_LOOK or same_title:
        words = overlap.share(_words(first.text), _words(second.text))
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


def are_parallel(first: Entry, second: Entry) -> bool:
    """Whether they are one sentence about two things, as in "staging has 2" and "production has 8"."""
    if max(len(first.text), len(second.text)) > 200:
        return False
    ours, theirs = claim(first.text), claim(second.text)
    differs = _facts(first.text) != _facts(second.text) or bool(ours.denied) != bool(theirs.denied)
    return differs and bool(clashes.swaps(ours, theirs))


def _facts(text: str) -> tuple[object, ...]:
    read = [claim(sentence) for sentence in sentences(text)]
    return (
        _NUMBER.findall(text),
        [number[:2] for each in read for number in each.numbers],
        {pole for each in read for pole in each.poles},
    )


@lru_cache(maxsize=1000)
def _whole(text: str) -> Claim:
    return Claim(re.sub(r"(?i)\b(?:because|since|so|otherwise)\b", ",", " , ".join(sentences(text))))


@lru_cache(maxsize=1000)
def _sense(text: str) -> tuple[object, ...]:
    """All that a rewording must keep."""
    code = [" ".join(found.strip("`").split()) for found in _CODE.findall(text)]
    lower = text.casefold()
    return _facts(text), len(_NEGATION.findall(text)), sorted(_TELLING.findall(lower)), _ORIGIN.findall(lower), code


def is_worth_a_look(pair: Pair) -> bool:
    return pair.words >= _WORTH_A_LOOK or pair.meaning >= _MERGED_MEANING


def can_merge(kept: Entry, merged: Entry, meaning: float) -> bool:
    """Whether `kept` can stand for both. In doubt it cannot: lint still shows the pair, for the user to judge."""
    if not (kept.text and merged.text):
        return False
    scope = ("pool", "skill", "valid_from", "valid_to", "expires", "sensitivity")
    if any(getattr(kept, name) != getattr(merged, name) for name in scope) or merged.details not in ("", kept.details):
        return False
    words = overlap.share(_terms(kept.text), _terms(merged.text))
    if words < overlap.REPEAT and meaning < _MERGED_MEANING and kept.text != merged.text:
        return False
    return _sense(kept.text) == _sense(merged.text) and _same_subject(kept, merged) and _same_terms(kept, merged)


def _same_subject(kept: Entry, merged: Entry) -> bool:
    """A title or a context may say what the text leaves out: "Staging" and "Production" over the same words."""
    for ours, theirs in ((kept.title, merged.title), (kept.summary, merged.summary)):
        if set(_NUMBER.findall(f"{ours} {kept.text}")) != set(_NUMBER.findall(f"{theirs} {merged.text}")):
            return False
        first, second, said = claim(ours), claim(theirs), _whole(f"{kept.text}\n\n{merged.text}").held
        if clashes.between(first, second) == clashes.ADVICE:
            return False
        named = [each.held - said - other.held for each, other in ((first, second), (second, first))]
        if all(named) and (first.held & second.held or len(said) < 4):
            return False
    return True


def _same_terms(kept: Entry, merged: Entry) -> bool:
    first, second = _whole(kept.text), _whole(merged.text)
    shared = first.held & second.held
    if first.denied & shared != second.denied & shared or bool(first.denied) != bool(second.denied):
        return False
    if len(second.held - shared) > _MOST_LOST or clashes.swaps(first, second):
        return False
    # "From A to B" is not "from B to A", though a clause may move as a whole.
    ours, theirs = (list(dict.fromkeys(term for term in each.terms if term in shared)) for each in (first, second))
    turned = any(ours[at:] + ours[:at] == theirs for at in range(len(ours) or 1))
    return turned and clashes.find(clashes.Statements(kept), clashes.Statements(merged)) is None


def standing(entry: Entry) -> tuple[int, int]:
    """Of two repeats, the best attested stays, and then the one that says more."""
    return CONFIDENCES.index(entry.confidence), -len(_words(entry.text))

"""Turn any string into terms. Entries and queries take the same path, so they always agree."""

from __future__ import annotations

import re
from itertools import chain

from memskill.text.stems import stems
from memskill.text.words import CJK_GRAMMAR, COMMON, STOP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

# Scripts written without spaces: Thai, kana, Han, Hangul.
_UNSPACED = "[\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
_WORD = re.compile(r"(?:(?<![\w-])--?(?=[^\W\d])|(?<![\w.])\.(?=[^\W\d]))?\w+(?:(?:[-./@']|::)\w+)*(?:\+\+|#(?!\w))?")
_CONTRACTION = re.compile(r"(?i)(?:\b(?:ca|wo|ai)n't|n't|'(?:s|re|ve|ll|d|m))\b")
_PART = re.compile(r"[^\W_]+(?:\+\+|#)?")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST = 80
_MOST_KEPT = 400_000  # characters

COMMON_WEIGHT = 0.3
PAIR_WEIGHT = 0.7


def is_unspaced(term: str) -> bool:
    """Whether a term is a piece of Chinese, Japanese, Korean or Thai."""
    return not term.isascii() and re.match(_UNSPACED, term) is not None


def words(text: str) -> list[str]:
    """The words of a text as written, less accents. `src/app.py`, `--force` and `C++` are each one word."""
    if not text.isascii():
        text = _fold(text)
    elif text.isalpha():
        return [text] if len(text) <= _LONGEST else []
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    found = _WORD.findall(text)
    is_long = max(map(len, found), default=0) > _LONGEST
    return [word for word in found if len(word) <= _LONGEST or is_unspaced(word)] if is_long else found


def _fold(text: str) -> str:
    import unicodedata

    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.replace("\u2019", "'")))
    whole = unicodedata.normalize("NFC", bare)
    # The pattern is slow to compile, and most texts come here for a dash or an arrow.
    has_script = any(char >= "\u3041" or "\u0e00" <= char <= "\u0e7f" for char in set(whole))
    return re.sub(_UNSPACED, r" \g<0> ", whole) if has_script else whole


def _forms(word: str) -> list[str]:
    """A word whole, then its parts: `getUserName` is also found by `user`."""
    whole = word.casefold()
    if word.isalpha() and word[1:].islower():
        return [whole]
    forms = [whole]
    if "/" in whole:
        forms.append(whole.rpartition("/")[2])
    for part in _PART.findall(word):
        forms.append(part.casefold())
        if not part.islower():
            forms += [hump.casefold() for hump in _HUMP.split(part)]
    return list(dict.fromkeys(forms))


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)] or [run]


def entry_terms(text: str) -> list[str]:
    """The terms under which a text is indexed, with repeats."""
    pieces = text.split()
    return list(chain.from_iterable(map(_pieces.having(pieces).__getitem__, pieces)))


class _Pieces:
    """The terms of whatever stands between spaces. Most come again, and working them out is a third of indexing."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, ...]] = {}
        self._characters = 0

    def having(self, pieces: list[str]) -> dict[str, tuple[str, ...]]:
        known = self._known
        if new := set(pieces).difference(known):
            forms = {piece: _entry_forms(piece) for piece in new}
            stem = stems(chain.from_iterable(forms.values()))
            known.update({piece: tuple(map(stem.__getitem__, each)) for piece, each in forms.items()})
            self._characters += sum(map(len, new))
        if self._characters > _MOST_KEPT:
            # Replaced and not cleared, since it is still being read.
            self._known, self._characters = {}, 0
        return known


_pieces = _Pieces()


def _entry_forms(piece: str) -> list[str]:
    forms: list[str] = []
    for word in words(piece):
        forms += _pairs(word) + (list(word) if len(word) > 1 else []) if is_unspaced(word) else _forms(word)
    return [form for form in forms if form not in STOP]


def query_terms(text: str) -> dict[str, float]:
    """The terms to look up, in order, each with a weight of at most 1.

    The forms of one word share its weight, so that a long path does not count as five subjects.
    """
    weighted: list[tuple[str, float]] = []
    for word in words(text):
        if is_unspaced(word):
            runs = re.split(CJK_GRAMMAR, word)
            weighted += [(pair, PAIR_WEIGHT) for run in runs if run for pair in _pairs(run)]
        else:
            forms = [form for form in _forms(word) if form not in STOP]
            weighted += [(form, len(forms) ** -0.5) for form in forms]
    stem = stems(form for form, _ in weighted)
    common = common_terms()
    terms: dict[str, float] = {}
    for form, weight in weighted:
        term = stem[form]
        terms[term] = max(terms.get(term, 0.0), weight * (COMMON_WEIGHT if term in common else 1.0))
    return terms


def _starts(terms: Iterable[str]) -> tuple[str, ...]:
    """How every word begins that has one of these stems. Stemming cuts, and rewrites no more than the very end."""
    return tuple(term[: -2 if term.endswith("ble") else -1] or term for term in terms)


def held(text: str, terms: Collection[str]) -> set[str]:
    """Those of the terms under which a text is indexed. Only the words that could give one are read."""
    pieces, lower = text.split(), text.lower()
    # Accents and contractions are taken out of a word, so its letters tell nothing.
    kept = [] if text.isascii() else [piece for piece in pieces if not piece.isascii()]
    for mark in filter(lower.__contains__, (*_starts(terms), "'")):
        kept += [piece for piece in pieces if mark in piece.lower()]
    return set(terms).intersection(entry_terms(" ".join(kept)))


def sequence(text: str, among: Iterable[str] | None = None) -> list[str]:
    """One term a word, in order and without stop words, for finding phrases. `java.io.IOException` is its last name.

    With `among`, a word that cannot give one of those terms may be left unstemmed.
    """
    forms: list[str] = []
    for word in words(text):
        if is_unspaced(word):
            forms += _pairs(word)
        elif (form := word.rpartition(".")[2].casefold()) not in STOP:
            forms.append(form)
    starts = "" if among is None else _starts(among)
    stem = stems([form for form in forms if form.startswith(starts)])
    return list(map(stem.get, forms, forms))


def has_subject(text: str) -> bool:
    """Whether a text has any word beyond grammar and those that most requests share."""
    return len(text) > 1000 or not common_terms().issuperset(query_terms(text))


_common: set[str] = set()


def common_terms() -> set[str]:
    """The stems of the words that say little about a subject."""
    if not _common:
        _common.update(stems(COMMON).values())
    return _common

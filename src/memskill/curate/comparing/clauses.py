"""What the sentences of an entry assert: their terms, what they deny, and their numbers. The grammar is English."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from memskill.formats import markup
from memskill.search.language.stems import stems
from memskill.search.language.terms import entry_terms, is_unspaced
from memskill.search.language.verbs import family
from memskill.search.language.words import STOP

_SENTENCE_END = re.compile(r"(?<=[.?!;])\s+|(?<=[。！？；])")
_OPENS_BLOCK = re.compile(r"\s*(?:[-*+] |\d+[.)] |#{1,6} |\|)")
_MARKUP = re.compile(r"!?\[([^\[\]]*)\]\([^)\s]{0,2000}\)|\A\s*(?:(?:[-*+>]|\d+[.)]|#{1,6}) )+|\*\*")
_TOKEN = re.compile(r"(?:(?<![\w-])--?(?=[^\W\d]))?\w+(?:[./:@]\w+|(?<=\d)-\d+|-(?=[a-z]+-\d|\d)\w+)*(?:\+\+|#)?|[,:(]")
_CONTRACTED = re.compile(r"\b(?:can't|cannot|won't)|n't\b|\bdont\b")
_JOINED = re.compile(r"\b(?:instead of|rather than|no longer)\b")
_LETTERS = re.compile(r"[^\W\d]{2,}")
_UNSPACED = "[\u0e00-\u0e7f\u3041-\ud7af]"
_QUANTITY = re.compile(r"v?(\d[\d.:-]*)([a-z]{0,3})")

_DENIES = frozenset(("not", "no", "never", "avoid", "without", "nor", "neither", "none", "nothing", "nobody"))
_CJK_DENIES = re.compile("[不别別勿禁无無没沒]|ない|ません")
_SUPPOSES = frozenset(("when", "if", "unless", "until", "while"))
_ENDS_CLAUSE = frozenset((",", ":", "(", "but", "then", *_SUPPOSES))
_GIVES_REASON = frozenset(("because", "since", "so", "otherwise"))
# What follows one of these is a value; what comes before the first is the subject.
_LEADING = "is are was were be with in on at to by via as into use uses prefer"
_LEADS_TO_VALUE = frozenset(_LEADING.split())
_LIGHT = "use using always need make keep set get run want prefer like fine take go turn"
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_OF = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_NUMBER_OF |= {"twice": "2", "twenty": "20", "thirty": "30", "fifty": "50", "hundred": "100", "thousand": "1000"}
_UNITS = {
    "time": "ms millisecond, s sec second, min minute, h hr hour, day days, week, month, year",
    "size": "byte, kb kib, mb mib, gb gib, tb tib",
}
_OPPOSITES = """
    enable disable, true false, before after, include exclude, require optional, mandatory optional, public private,
    allow forbid, allow deny, allow block, safe unsafe, sync async, synchronous asynchronous, mutable immutable,
    increase decrease, ascending descending, uppercase lowercase, accept reject, enable off
"""


class Claim:
    """One sentence. `terms` are in order, and leave out the numbers and the words that have an opposite."""

    __slots__ = ("denied", "held", "numbers", "poles", "sentence", "terms", "values")

    def __init__(self, sentence: str) -> None:
        self.sentence = sentence
        self.terms: list[str] = []
        self.denied: set[str] = set()
        self.values: dict[str, str] = {}  # each with the word that leads to it
        self.numbers: list[tuple[str, str, str]] = []  # each with its unit, and what the unit or next word measures
        self.poles: dict[str, int] = {}  # by how many terms come before
        self._read(_tokens(sentence))
        self.held = frozenset(self.terms)

    def _read(self, tokens: list[str]) -> None:
        stem = stems(tokens)
        light, units, opposites = _vocabulary()
        denying, leading, skip = False, "", -1
        supposing = False
        for at, token in enumerate(tokens):
            if token in _GIVES_REASON and self.terms:
                break
            term = family(stem[token])[0]
            if token == "on" and tokens[at - 1] in ("turn", "turned", "is", "are") and "off" not in tokens:
                term = "enabl" if tokens[at - 1][0] == "t" or at + 1 == len(tokens) else term
            quantity = _QUANTITY.fullmatch(_NUMBER_OF.get(token, token))
            if token in _DENIES or token in _ENDS_CLAUSE:
                # "If it is not there" denies nothing.
                supposing = token in _SUPPOSES or (supposing and token in _DENIES)
                denying = token in _DENIES and not supposing
            elif quantity:
                following = quantity[2] or (stem[tokens[at + 1]] if at + 1 < len(tokens) else "")
                unit, measure = units.get(following, ("", "" if following in STOP else following))
                self.numbers.append((quantity[1], unit or quantity[2], measure))
                skip = at + 1 if unit and not quantity[2] else skip
            elif term in opposites:
                self.poles[term] = len(self.terms)
                self.denied |= {term} if denying else set()
            elif token in _LEADS_TO_VALUE:
                leading = token if self.terms or token.startswith(("us", "prefer")) else ""
            elif at != skip and token not in STOP and term not in light:
                terms = entry_terms(token) if is_unspaced(token) else [term]
                self.terms += terms
                self.denied.update(terms if denying or _CJK_DENIES.search(token) else ())
                self.values.update(dict.fromkeys(terms if leading else (), leading))


def _tokens(sentence: str) -> list[str]:
    plain = _CONTRACTED.sub(" not", sentence.casefold().replace("’", "'")).replace("'s ", " ")
    return _TOKEN.findall(_JOINED.sub("not", plain))


@cache
def _vocabulary() -> tuple[frozenset[str], dict[str, tuple[str, str]], dict[str, set[str]]]:
    """The light verbs, the units and the opposites, as stems."""
    stem = stems(re.findall(r"\w+", " ".join([_LIGHT, *_UNITS.values(), _OPPOSITES])))
    units = {
        stem[name]: (names.split()[0], measure)
        for measure, listed in _UNITS.items()
        for names in listed.split(",")
        for name in names.split()
    }
    opposites: dict[str, set[str]] = {}
    for first, second in (map(stem.__getitem__, pair.split()) for pair in _OPPOSITES.split(",")):
        opposites.setdefault(first, set()).add(second)
        opposites.setdefault(second, set()).add(first)
    return frozenset(family(stem[word])[0] for word in _LIGHT.split()), units, opposites


def opposites(term: str) -> set[str]:
    return _vocabulary()[2][term]


def sentences(text: str) -> list[str]:
    """The sentences of a text's prose, each on one line."""
    lines = text.split("\n")
    code = markup.hidden([line.lstrip(" ") for line in lines]) if len(lines) > 1 else {}
    blocks = [""]
    for n, line in enumerate(lines):
        if n in code or not line.strip() or _OPENS_BLOCK.match(line):
            blocks.append("")
        if n not in code:
            plain = line if line[:1].isalpha() and "]" not in line and "**" not in line else _MARKUP.sub(r"\1", line)
            blocks[-1] += " " + plain.strip()
    return [part.strip() for block in blocks for part in _SENTENCE_END.split(block) if part.strip()]


@lru_cache(maxsize=50_000)
def claim(sentence: str) -> Claim:
    return Claim(sentence)


def rough(sentence: str) -> frozenset[str]:
    """Close to a claim's terms, at a tenth of the cost."""
    if not sentence.isascii() and re.search(_UNSPACED, sentence):
        return frozenset(entry_terms(sentence))
    return frozenset(word[:4].removesuffix("s") for word in _LETTERS.findall(sentence.lower()) if word not in STOP)


def claims(text: str) -> list[Claim]:
    return [claim(sentence) for sentence in sentences(text)]

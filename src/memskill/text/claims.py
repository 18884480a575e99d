"""What a text asserts and denies, the key by which it is known again, and the title and tags that keep its "not"."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from memskill import ids
from memskill.entry import lead
from memskill.text import markup, prose
from memskill.text.terms import (
    MOST_KEYWORDS,
    STOP,
    common_terms,
    entry_terms,
    irregular_forms,
    is_unspaced,
    keywords,
    rivals,
    stems,
    words,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry

# The one list of negations. Stored keys were made with the keyed ones, so a new one goes in `NEGATION` alone.
_NOT = "not|no|never|avoid|without|cannot"
_NONE = "nor|neither|none|nothing|nobody"
_KEYED_NEGATION = rf"\b(?:{_NOT}|stop|instead of|rather than|dont)\b|n't\b|不|别|別|ない"
NEGATION = (
    rf"{_KEYED_NEGATION}|\b(?:{_NONE}|except|non|nicht|nie|niemals|kein(?:e[mnrs]?)?|ohne"
    r"|pas|jamais|sans|nunca|não|niet|geen|не|нет|никогда|без)\b|勿|禁|无|無|没|沒|ません|않"
)
# Those that are never a subject, as "stop" and "sans" can be. A title or a tag keeps them.
_NEGATING_WORD = (
    rf"(?i){_NOT}|{_NONE}"
    r"|(?:ai|are|ca|could|did|do|does|had|has|have|is|must|need|sha|should|was|were|wo|would)nt"
)
_CONTRACTED = r"(?i)(?<=n)['’‘ʼ`´＇′](?=t\b)"
_MOST_READ = 2000

_OPENS_BLOCK = r"\s*(?:[-*+] |\d+[.)] |#{1,6} |\|)"
_MARKUP = r"!?\[([^\[\]]*)\]\([^)\s]{0,2000}\)|\A\s*(?:(?:[-*+>]|\d+[.)]|#{1,6}) )+|\*\*"
_TOKEN = (
    r"(?:(?<![\w-])--?(?=\w))?\w+(?:[./:@]\w+|(?<=\d)[-,]\d+|-(?=[a-z]+-\d|\d)\w+)*(?:\+\+|#)?"
    r"|[<>]=?|[!=]=|&&|\|\||[,:(，、]"
)
_QUANTITY = r"v?(-?\d[\d.,:-]*)([a-z]{0,3})"

_SUPPOSES = frozenset(("when", "if", "unless", "until", "while"))
_PAUSES = frozenset(",:(，、")
_ENDS_CLAUSE = frozenset(("but", "then", *_PAUSES, *_SUPPOSES))
_GIVES_REASON = frozenset(("because", "since", "so", "otherwise"))
# Grammar that changes what a sentence asks for, though it is no help in finding one.
_TELLING = "before after off out up down above below over under more most few all some or may unless until once against"
# Words that hold a place in a sentence, and that a rewording changes freely.
_LIGHT = """
    use using always need make keep set get run want prefer like fine take go turn think remember
    in on at to from by via as into with for of and must should can only if when while during than then
"""
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_OF = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_NUMBER_OF |= {"twice": "2", "twenty": "20", "thirty": "30", "fifty": "50", "hundred": "100", "thousand": "1000"}
_UNITS = {
    "time": "ms millisecond, s sec second, min minute, h hr hour, day days, week, month, year",
    "size": "byte, kb kib, mb mib, gb gib, tb tib",
}

# Code cannot tell "answer briefly" from "indent with tabs".
_PERSONAL_TYPES = ("preference", "feedback", "user")
_FIRST_PERSON = r"(?i)(?<![\w./`-])(?:i|im|me|my|mine|myself)(?![\w/`-]|\.\w)"


def statements(text: str) -> list[str]:
    """The sentences of a text's prose, each on one line."""
    lines = text.split("\n")
    code = markup.hidden([line.lstrip(" ") for line in lines]) if len(lines) > 1 else {}
    blocks: list[list[str]] = [[]]
    for n, line in enumerate(lines):
        if n in code or not line.strip() or (n and re.match(_OPENS_BLOCK, line)):
            blocks.append([])
        if n not in code:
            is_plain = line[:1].isalpha() and "]" not in line and "**" not in line
            blocks[-1].append((line if is_plain else re.sub(_MARKUP, r"\1", line)).strip())
    return [part for block in blocks for part in prose.sentences(" ".join(block), prose.STOP_OR_SEMICOLON)]


class Claim:
    """One sentence, up to where it gives a reason. Words are stemmed."""

    __slots__ = ("denied", "negations", "numbers", "sentence", "terms", "words")

    def __init__(self, sentence: str) -> None:
        self.sentence = sentence
        self.words: list[str] = []  # in order: the terms, the numbers and the light words
        self.terms: set[str] = set()
        self.denied: set[str] = set()
        self.negations = 0
        self.numbers: list[tuple[str, str, str]] = []  # each with its unit, and what the unit or next word measures
        self._read(_tokens(sentence))

    def _read(self, tokens: list[str]) -> None:
        stem = stems(tokens)
        light, telling, units = _vocabulary()
        denying = supposing = False
        unit_at = -1
        for at, token in enumerate(tokens):
            if token in _GIVES_REASON and len(self.terms) > 1:
                break
            word = irregular_forms(stem[token])[0]
            following = stem[tokens[at + 1]] if at + 1 < len(tokens) else ""
            if token in ("not", "without"):
                if following not in _PAUSES:
                    self.negations += 1
                # "If it is not there" denies nothing, and "never without tests" asks for tests.
                denying = not supposing and not (denying and token == "without")
                if denying and not following:
                    self.denied.update(self.words[-1:])
                continue
            if token in _ENDS_CLAUSE:
                denying, supposing = False, token in _SUPPOSES
            if quantity := re.fullmatch(_QUANTITY, _NUMBER_OF.get(token, token)):
                counted = quantity[2] or following
                unit, measure = units.get(counted, ("", "" if counted in STOP or counted in _PAUSES else counted))
                self.numbers.append((quantity[1], unit or quantity[2], measure))
                self.words.append(quantity[1])
                if unit and not quantity[2]:
                    unit_at = at + 1
            elif word in light or token == "A":
                self.words.append(word)
            elif at != unit_at and token not in _PAUSES and (word in telling or token not in STOP):
                self.words.append(word)
                self.terms.add(word)
                if denying:
                    self.denied.add(word)


@lru_cache(maxsize=50_000)
def claim(sentence: str) -> Claim:
    return Claim(sentence)


def _tokens(sentence: str) -> list[str]:
    """In lower case, but for options, since `-d` is not `-D`, and the name A. Each negation becomes "not"."""
    kept_case = r"((?<![\w-])-[A-Za-z]{1,3}\b|\bA\b)"
    parts = re.split(kept_case, sentence.replace("’", "'"))
    plain = "".join(part if at % 2 else part.casefold() for at, part in enumerate(parts))
    plain = re.sub(r"\b(?:can't|won't|no longer)\b", "not", plain)
    plain = re.sub(NEGATION, lambda found: " without " if found[0] == "without" else " not ", plain)
    tokens: list[str] = []
    for token in re.findall(_TOKEN, re.sub(r"'(?:s|re|ve|ll|d|m)\b", "", plain)):
        if token.isascii() or token in _PAUSES:
            tokens.append(token)
        else:
            # A script without spaces is read by the character.
            tokens += [part for word in words(token) for part in (word if is_unspaced(word) else [word])]
    return tokens


@cache
def _vocabulary() -> tuple[frozenset[str], frozenset[str], dict[str, tuple[str, str]]]:
    """The light words, the telling grammar and the units."""
    stem = stems(re.findall(r"\w+", " ".join([_LIGHT, _TELLING, *_UNITS.values()])))
    units = {
        stem[name]: (names.split()[0], measure)
        for measure, listed in _UNITS.items()
        for names in listed.split(",")
        for name in names.split()
    }
    light, telling = (frozenset(irregular_forms(stem[word])[0] for word in each.split()) for each in (_LIGHT, _TELLING))
    return light, telling, units


def is_grammar(term: str) -> bool:
    return term in _vocabulary()[1]


def rough(sentence: str) -> frozenset[str]:
    """Close to a claim's terms, at a tenth of the cost."""
    if not sentence.isascii() and any(map(is_unspaced, words(sentence))):
        return frozenset(claim(sentence).terms)
    found = re.findall(r"[^\W\d]{2,}", sentence.lower())
    return frozenset(word[:4].removesuffix("s") for word in found if word not in STOP)


# Stored keys were made with the next three, which therefore read a text in their own, simpler way.


def key(text: str) -> str:
    """A name for what a text says, which survives a change of word order, case or endings, and gives no word away.

    Keys are stored, so this must never change.
    """
    terms = sorted(set(key_terms(text))) or text.casefold().split()
    return ids.digest(" ".join([*terms, "|", *sorted(denied(text))]))


def key_terms(text: str) -> list[str]:
    common = common_terms()
    return [term for term in entry_terms(re.sub(f"(?i){_KEYED_NEGATION}", " ", text)) if term not in common]


def denied(text: str) -> set[str]:
    """The first key term after each negation, within its clause."""
    rests = re.split(f"(?i){_KEYED_NEGATION}", text.replace("’", "'"))[1:]
    clauses = (re.split(r"[,;]|\.\s", rest)[0] for rest in rests)
    return {terms[0] for clause in clauses if (terms := key_terms(clause))}


def close(first: str, second: str) -> bool:
    """Whether one may be a rewording of the other, for a purge, which would rather remove too much."""
    ours, theirs = set(key_terms(first)), set(key_terms(second))
    fewer, more = sorted((len(ours), len(theirs)))
    alike = fewer > 0 and len(ours & theirs) >= max(0.8 * fewer, 0.5 * more)
    values, others = (set(re.findall(r"\d+(?:\.\d+)*", text)) for text in (first, second))
    agree = (values <= others or others <= values) and denied(first) & theirs == denied(second) & ours
    return alike and agree and not rivals(ours, theirs)


def spelled(text: str) -> str:
    """With "don't" as "dont". A search has no use for the "n't", so `words` would leave "do"."""
    return re.sub(_CONTRACTED, "", text)


def is_negation(word: str) -> bool:
    return re.fullmatch(_NEGATING_WORD, spelled(word).strip("\"'*_()[],.;:!?…")) is not None


def lost_negation(kept: Sequence[str], rest: Sequence[str]) -> Sequence[str]:
    """The negation that is lost if words are cut to those `kept`, with the word after it."""
    at = next((n for n, word in enumerate(rest) if is_negation(word)), None)
    return [] if at is None or any(map(is_negation, kept)) else rest[at : at + 2]


def title(text: str) -> str:
    """For an entry that was given none: the opening words, and a negation that comes later in their sentence."""
    short, whole = lead(text), lead(text, _MOST_READ)
    if short == whole:
        return short
    kept = short.split()
    return " ".join([short, *(word[:30] for word in lost_negation(kept, whole.split()[len(kept) :]))]).rstrip(",;:")


def has_made_title(entry: Entry) -> bool:
    return entry.title in (lead(entry.text), title(entry.text))


def tags(text: str, most: int = MOST_KEYWORDS) -> tuple[str, ...]:
    """A text's keywords, each after the negation that bears on it: "dont, touch, setup.cfg"."""
    text = spelled(text[:20_000])
    chosen = [word for word in keywords(text, 2 * most) if not is_negation(word)][:most]
    before: dict[str, str] = {}
    for clause in re.split(r"[,;:.!?](?!\S)|\n", text[:_MOST_READ]):
        negation = ""
        for word in words(clause.casefold()):
            if is_negation(word):
                negation = word
            elif word in chosen:
                before.setdefault(word, negation)
                negation = ""
    return tuple(dict.fromkeys(each for word in chosen for each in (before.get(word), word) if each))


def first_person(entry: Entry) -> set[str]:
    """The sentences that say "I" or "my". The context is left out, since it holds a user's words for a task."""
    # A title that was cut from the text may have lost the marks around its code.
    parts = (entry.text, entry.summary, "" if has_made_title(entry) else entry.title)
    lines = (line for part in parts for line in " ".join(part.split("`")[::2]).split("\n"))
    return {
        sentence.strip("-*. ")
        for line in lines
        for sentence in prose.sentences(line)
        if re.search(_FIRST_PERSON, sentence)
    }


def may_be_personal(entry: Entry) -> bool:
    """Whether it may be about the user rather than the project. In doubt it is, since that keeps it private."""
    return entry.type in _PERSONAL_TYPES or bool(first_person(entry))

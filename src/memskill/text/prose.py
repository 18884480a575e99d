"""Cutting a text up: into sentences, into sections that are each about one thing, and into an error's lines."""

from __future__ import annotations

import re

from memskill.text import encoded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from memskill.entry import Entry
    from memskill.results import Why

# Where a sentence ends. Hashes of what the first three give are stored, so they must never change.
FULL_STOP = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+|(?<=[。！？])|\n"
EVERY_STOP = r"(?<=[.!?])\s+|(?<=[。！？])|\n"
PERIOD = r"\n|\. "
STOP_OR_SEMICOLON = rf"{EVERY_STOP}|(?<=;)\s+|(?<=；)"

# About 170 words, which with a title is what the embedder reads at once.
SECTION = 1000
_BREAKS = (r"\n(?<=\n\n)", r"\n", r"[ 。](?:(?<=[.?!] )|(?<=。))", " ")

_ERROR = (
    r"(?i)error\b|\berr!|exception\b|\bfail(?:ed|ure)\b|\bfatal\b|\bpanic|\bcannot\b|\bcan't\b|\bcould not\b"
    r"|\bunable to\b|\bnot found\b|\bno such\b|\bdenied\b|\brefused\b|\btimed out\b"
    r"|\bsegmentation fault\b|\bno module\b"
)
_NONE_FAILED = r"(?i)\b(?:0|no) (?:failed|failures?|errors?)\b|\b(?:failed|failures|errors)[:=] ?0\b"
_CODE = r"\b(?:E[A-Z]{5,}|[A-Z]{3,}(?:_[A-Z]+)+|[A-Z]{1,3}\d{3,5}|(?:[A-Z][a-z]+){2,}(?:Error|Exception))\b"
# Errors that every other failure raises, so that their name alone points to no one fix.
_EVERYDAY = frozenset(
    ("ERRORS", "ENOENT", "EACCES", "ELIFECYCLE", "FileNotFoundError", "ModuleNotFoundError", "NullPointerException")
)
_MOST_LINES = 8


def sentences(text: str, end: str = FULL_STOP) -> list[str]:
    return [part.strip() for part in re.split(end, text) if part.strip()]


def first_sentence(text: str, end: str = EVERY_STOP) -> str:
    return re.split(end, text)[0]


def last_sentence(text: str, end: str = EVERY_STOP) -> str:
    """What follows the last end of a sentence, which is nothing if a new one is about to begin."""
    return re.split(end, text)[-1]


def sections(text: str, most: int = SECTION) -> list[str]:
    """Cut at headings where possible, then at paragraphs, lines and sentences."""
    found = [""]
    for piece in _pieces(text, most, _BREAKS):
        # A heading with no text of its own stays with the section below it.
        starts_anew = piece.startswith("#") and re.match(r"#{1,6} ", piece) and re.search(r"(?m)^[^#\s]", found[-1])
        if starts_anew or len(found[-1]) + len(piece) > most:
            found.append("")
        found[-1] += piece
    return [section.strip() for section in found if section.strip()] or [""]


def _pieces(text: str, most: int, breaks: tuple[str, ...]) -> Iterator[str]:
    if len(text) <= most:
        yield text
    elif not breaks:
        yield from (text[at : at + most] for at in range(0, len(text), most))
    else:
        for part in re.findall(f"(?s).*?{breaks[0]}|.+", text):
            yield from _pieces(part, most, breaks[1:])


def matched(entry: Entry, why: Why | None, most: int = SECTION) -> str:
    """The part of an entry, of at most that many characters, that a query matched."""
    text = encoded.left_out(entry.body)
    if why and why.section is not None:
        parts = sections(text)
        if why.section < len(parts):
            text = parts[why.section]
    return _best(text, why.terms if why else (), most)


def _best(text: str, terms: Collection[str], most: int) -> str:
    """The section that holds most of the terms; the first, if none holds any."""
    from memskill.text.terms import held

    parts = sections(text, most)
    if len(parts) == 1 or not terms:
        return parts[0]
    found = []
    for part in parts:
        found.append(held(part, terms))
        if found[-1].issuperset(terms):
            return part
    spread = {term: sum(term in each for each in found) for term in terms}
    return parts[max(range(len(parts)), key=lambda n: sum(1 / spread[term] for term in found[n]))]


def error_lines(output: str) -> list[str]:
    """The first few and the last few, since tools put the cause at either end."""
    found = [line for line in _lines(output) if re.search(_ERROR, re.sub(_NONE_FAILED, "", line))]
    return found if len(found) <= _MOST_LINES else found[: _MOST_LINES // 2] + found[-_MOST_LINES // 2 :]


def telling_lines(output: str) -> list[str]:
    """For a command that is known to have failed: its error lines, or else its last words."""
    return error_lines(output) or [line for line in _lines(output) if not re.match(r"(?i)exit code", line)][-3:]


def error_codes(lines: list[str]) -> list[str]:
    """Names such as `EADDRINUSE` and `TS2345`, which identify an error by themselves."""
    return [code for code in dict.fromkeys(re.findall(_CODE, "\n".join(lines))) if code not in _EVERYDAY][:3]


def _lines(output: str) -> list[str]:
    plain = re.sub("\x1b\\[[0-9;]*m", "", output)
    return list(dict.fromkeys(line.strip()[:300] for line in plain.split("\n") if line.strip()))

"""A long text in pieces that are each about one thing."""

from __future__ import annotations

import re

from memskill.text.terms import held

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from memskill.entry import Entry
    from memskill.results import Why

# About 170 words, which with a title is what the embedder reads at once.
SECTION = 1000


def _pieces(text: str, most: int, breaks: tuple[str, ...]) -> Iterator[str]:
    if len(text) <= most:
        yield text
    elif not breaks:
        yield from (text[at : at + most] for at in range(0, len(text), most))
    else:
        for part in re.split(breaks[0], text):
            yield from _pieces(part, most, breaks[1:])


def sections(text: str, most: int = SECTION) -> list[str]:
    """Cut at headings where possible, then at paragraphs, lines and sentences."""
    found = [""]
    for piece in _pieces(text, most, (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.?!] )|(?<=。)", r"(?<= )")):
        # A heading with no text of its own stays with the section below it.
        starts_anew = re.match(r"#{1,6} ", piece) and re.search(r"(?m)^[^#\s]", found[-1])
        if starts_anew or len(found[-1]) + len(piece) > most:
            found.append("")
        found[-1] += piece
    return [section.strip() for section in found if section.strip()] or [""]


def matched(entry: Entry, why: Why | None, most: int = SECTION) -> str:
    """The part of an entry, of at most that many characters, that a query matched."""
    text = entry.body
    if why and why.section is not None and why.section < len(parts := sections(text)):
        text = parts[why.section]
    return _best(text, why.terms if why else (), most)


def _best(text: str, terms: Collection[str], most: int) -> str:
    """The section that holds most of the terms; the first, if none holds any."""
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

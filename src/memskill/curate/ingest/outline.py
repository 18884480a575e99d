"""A document as blocks under headings, and as sections of a size to search."""

from __future__ import annotations

import re
from collections.abc import Iterator

from memskill.text import markup, prose

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_UNDERLINE = re.compile(r"([=\-~^])\1{2,}\s*")
_SECTION, _LONGEST_BLOCK = 1200, 4000


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and each paragraph or list with level 0. Code stays with the words before it."""
    lines = text.split("\n")
    inside = markup.hidden([line.lstrip(" ") for line in lines])
    held: list[str] = []
    for n, line in enumerate(lines):
        is_plain = n not in inside
        heading = _HEADING.match(line) if is_plain else None
        if inside.get(n) == "comment":
            continue
        if is_plain and _UNDERLINE.fullmatch(line):
            is_title = bool(held and held[-1].strip()) and n - 1 not in inside and not any(held[-2:-1])
            title = held.pop() if is_title else ""
            yield from _joined(held)
            yield from [(1 if line[0] == "=" else 2, title.strip())] if title else []
        elif heading:
            yield from _joined(held)
            yield len(heading[1]), heading[2].rstrip().rstrip("#¶") if heading[2].endswith((" #", "¶")) else heading[2]
        else:
            if is_plain and line[:1].strip() and held and not held[-1].strip() and not _goes_on(held, line):
                yield from _joined(held)
            held.append(line)
    yield from _joined(held)


def _goes_on(held: list[str], line: str) -> bool:
    """The next step of a list, or the list that a colon announced."""
    last = next((each.rstrip() for each in reversed(held) if each.strip()), "")
    is_step = re.match(r"(?!1[.)])\d+[.)] ", line)
    return bool(is_step or (last.endswith((":", "：")) and re.match(r"[-*+] |1[.)] |[$|>]", line)))


def _joined(held: list[str]) -> Iterator[tuple[int, str]]:
    text = "\n".join(held).strip("\n")
    held.clear()
    if text.strip():
        yield 0, text


def sections(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The heading that opens the document, and each section with its own heading."""
    found: list[tuple[str, str]] = []
    first, heading, is_open = "", "", False
    for level, block in blocks(text):
        if level:
            heading, is_open = re.sub(r"\[([^\[\]]*)\]\([^()]*\)|\*\*", r"\1", block[:300]).strip(), False
            first = first or ("" if found or level > 1 else heading)
            continue
        for piece in prose.sections(block, _SECTION) if len(block) > _LONGEST_BLOCK else [block]:
            if is_open and len(found[-1][1]) + len(piece) <= _SECTION:
                found[-1] = heading, f"{found[-1][1]}\n\n{piece}"
            else:
                found.append((heading, piece))
            is_open = True
    return first, found

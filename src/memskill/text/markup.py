"""The little Markdown that a reader of text must see through: fences, comments and conflict markers."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FENCE = re.compile(r"(`{3,})([^`]*)$|(~{3,})(.*)$")
_RULE = re.compile(r"(?:-{3,}|\*{3,}|_{3,})\s*$")
_MARKER = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")

# Option+Space, a word processor or a web page leaves these, and nobody can tell them from a space or from nothing.
_SPACES = "\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
_UNSEEN = "\xad\u180e\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_ODD = _SPACES + _UNSEEN
BLANKS = " \t" + _ODD
_PLAIN = str.maketrans("\t" + _SPACES, " " * (len(_SPACES) + 1), _UNSEEN)


def plain(text: str) -> str:
    """As it looks: with ordinary spaces, and without what has no width. It is for comparing, never for writing."""
    return text if text.isascii() and "\t" not in text else text.translate(_PLAIN)


def after(mark: str, line: str) -> str | None:
    """What follows the mark with which a line opens, such as `##`. Two ordinary spaces make a line part of a text."""
    if mark not in line or line.startswith("  "):
        return None
    before, _, rest = line.partition(mark)
    return rest.lstrip(BLANKS) if rest and rest[0] in BLANKS and not before.strip(BLANKS) else None


def is_heading(line: str, heading: str) -> bool:
    """Whether a line looks like this heading of the second level."""
    return plain(after("##", line) or "").split() == heading.split()[1:]


def is_indented(line: str) -> bool:
    """Whether it may be code or a nested list. One stray space is no indent."""
    lead = line[: len(line) - len(line.lstrip(BLANKS))]
    return "\t" in lead or len(plain(lead)) > 1


def bullet(line: str) -> str | None:
    """What an outermost bullet says."""
    if line.startswith(("- ", "* ", "+ ")):
        return line[2:]
    mark = line.lstrip(BLANKS)[:1]
    return after(mark, line) if mark in ("-", "*", "+") and not is_indented(line) else None


def own_comment(line: str) -> str | None:
    """What follows `<!-- memskill`."""
    comment = after("<!--", line)
    return after("memskill", comment) if comment else None


def hidden(lines: list[str], unclosed: Callable[[int], None] | None = None) -> dict[int, str]:
    """Which lines are inside a `fence` or a `comment` that opens in column 0.

    One that never closes hides nothing, so it cannot swallow the entries after it.
    """
    found: dict[int, str] = {}
    endless: set[str] = set()
    resume = 0
    lines = [line if line.isascii() or is_indented(line) else line.lstrip(_ODD) for line in lines]
    for start, line in [(n, line) for n, line in enumerate(lines) if line.startswith(("```", "~~~", "<!--"))]:
        if start < resume:
            continue
        if line[0] == "<" and "-->" in line:
            found[start] = "comment"
            continue
        fence = _FENCE.match(line)
        if not fence and line[0] != "<":
            continue
        mark = (fence[1] or fence[3]) if fence else "<!--"
        end = len(lines) if mark in endless else _closing(lines, start, mark)
        if end is None or end == len(lines):
            if end:
                endless.add(mark)
            if fence and unclosed:
                unclosed(start)
            continue
        found.update(dict.fromkeys(range(start, end + 1), "fence" if fence else "comment"))
        resume = end + 1
    return found


def _closing(lines: list[str], start: int, mark: str) -> int | None:
    """The line that closes a block: None if something shows that it was left open, `len(lines)` if none does."""
    for n in range(start if mark == "<!--" else start + 1, len(lines)):
        line = lines[n]
        if n > start and (own_comment(line) or "").startswith("id:") and after("##", lines[n - 1]) is not None:
            return None
        if mark == "<!--":
            if "-->" in line:
                return n
        elif mark in line[: len(mark) + 3] and line.lstrip(" ").startswith(mark):
            if not line.strip().strip(BLANKS + mark[0]):
                return n
            if line.startswith(mark) and line[len(mark)].isalpha():
                return None
    return len(lines)


def is_rule(line: str) -> bool:
    return _RULE.match(line if line.isascii() else line.strip(_ODD)) is not None


def sections(lines: list[str], starts: list[int], inside: dict[int, str]) -> list[tuple[int, int]]:
    """The span that each heading opens, less the blank lines, rules and comments that part it from the next."""
    spans = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        end = stop
        while end > start + 1 and _is_filler(lines[end - 1], inside.get(end - 1)):
            end -= 1
        spans.append((start, end))
    return spans


def _is_filler(line: str, inside: str | None) -> bool:
    if inside:
        return inside == "comment" and own_comment(line) is None
    return not line.strip() or is_rule(line) or _MARKER.match(line) is not None


def conflicts(lines: list[str]) -> list[tuple[int, int]]:
    """The first and last line of each merge conflict outside a fence."""
    if "<<<<<<< " not in "\n".join(lines):
        return []
    inside = hidden(lines)
    found, opened = [], None
    for n, line in enumerate(lines):
        if line.startswith("<<<<<<< ") and n not in inside:
            opened = n
        elif line.startswith(">>>>>>> ") and opened is not None:
            found.append((opened, n))
            opened = None
    return found


def trimmed(lines: list[str], start: int, end: int) -> tuple[int, int]:
    """A span without its outer blank lines."""
    while start < end and not lines[start].strip():
        start += 1
    while end > start and not lines[end - 1].strip():
        end -= 1
    return start, end


def leaks(lines: list[str]) -> bool:
    """Whether a text leaves a fence or comment open, or would be taken for a merge conflict."""
    opened: list[int] = []
    inside = hidden([line.lstrip(" ") for line in lines], opened.append)
    hidden(lines, opened.append)
    comment = any(line.lstrip().lstrip(BLANKS).startswith("<!--") and n not in inside for n, line in enumerate(lines))
    return bool(opened) or comment or any(_MARKER.match(line) or own_comment(line) for line in lines)

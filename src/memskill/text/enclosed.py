"""Finding the code fences and XML-like elements in a text, in one pass each. A tag that prose only mentions is none."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Span = tuple[int, int]

# Attributes end at the next bracket of either kind, so that no character is read twice.
_TAG = r"<(/?)([^\W\d][\w:.-]*)(\s+\w[^<>]*|\s*/?(?=>))>?"
_NEVER_CLOSED = ("br", "hr", "img", "link", "meta")
_BLANK = " \t\u00a0\u200b\ufeff"
_SENTENCE_ENDS = (".", "!", "?", ":", "。", "！", "？", "：")
_MOST_PHRASE_WORDS = 3
_NEAR = 200  # how far along its line the surroundings of a tag are read


def _before(text: str, at: int) -> str:
    return text[max(at - _NEAR, 0) : at].rpartition("\n")[2].rstrip(_BLANK)


def _after(text: str, at: int) -> str:
    return text[at : at + _NEAR].partition("\n")[0].rstrip(_BLANK)


def _is_mid_sentence(text: str, at: int) -> bool:
    before = _before(text, at)
    follows_element = before.endswith(">") and before.rpartition("<")[2].startswith("/")
    return bool(before) and not before.endswith(_SENTENCE_ENDS) and not follows_element


def _sentence_goes_on(text: str, at: int) -> bool:
    return text[at : at + 1] in tuple(",.;:?!)") or (text[at : at + 1] == " " and text[at + 1 : at + 2].islower())


def _is_inline_code(text: str, tag: re.Match[str]) -> bool:
    return _before(text, tag.start()).count("`") % 2 == 1 and "`" in _after(text, tag.end(2))


def _is_mention(text: str, tag: re.Match[str]) -> bool:
    """Of a tag that nothing closes, as in "use a <div> here" and "<div> is banned"."""
    goes_on, has_attributes = _sentence_goes_on(text, tag.end()), "=" in tag[3]
    if _is_mid_sentence(text, tag.start()):
        return goes_on or not has_attributes or tag.end() == len(text)
    return goes_on and not has_attributes


def elements(text: str, is_wanted: Callable[[str], object] = bool) -> list[Span]:
    """Those whose name is wanted. One that is never closed runs to the end."""
    found: list[Span] = []
    opened: dict[str, list[re.Match[str]]] = {}
    last_start: dict[str, int] = {}
    for tag in re.finditer(_TAG, text) if "<" in text else ():
        name = tag[2].lower()
        if not is_wanted(name) or not (tag[0].endswith(">") or "=" in tag[3]) or _is_inline_code(text, tag):
            continue
        if tag[1]:
            # A closing tag too many shows that the one before it was part of the content.
            if opened.get(name):
                last_start[name] = opened[name].pop().start()
            if name in last_start:
                found.append((last_start[name], tag.end()))
        elif not tag[0].endswith("/>"):
            opened.setdefault(name, []).append(tag)
        elif not _is_mention(text, tag):
            found.append(tag.span())
    for name, tags in opened.items():
        unclosed = (tag for tag in tags if not _is_mention(text, tag))
        found += [tag.span() if name in _NEVER_CLOSED else (tag.start(), len(text)) for tag in unclosed]
    return found


def is_phrase(text: str, element: Span) -> bool:
    """Whether it is a few words of a sentence, as in "<b>never</b> push", which would say something else without it."""
    start, end = element
    short = end - start <= _NEAR and re.fullmatch(r"<[^<>\n]*>([^<>\n.!?。！？]*)</[^<>]*>", text[start:end])
    if not short or len(short[1].split()) > _MOST_PHRASE_WORDS:
        return False
    return _is_mid_sentence(text, start) or _sentence_goes_on(text, end)


def fences(text: str) -> Iterator[Span]:
    """As in Markdown, but people also open and close one in the middle of a line."""
    opening = None
    for mark in re.finditer(r"`{3,}|~{3,}", text) if "```" in text or "~~~" in text else ():
        starts_line, after = not _before(text, mark.start()), _after(text, mark.end())
        if opening is None:
            is_in_prose = _is_mid_sentence(text, mark.start()) and _sentence_goes_on(text, mark.end())
            opens_inline = mark[0][0] == "`" and (mark[0] in after or not is_in_prose)
            opening = mark if starts_line or opens_inline else None
        elif mark[0].startswith(opening[0]):
            is_on_one_line = len(_after(text, opening.end())) > mark.start() - opening.end()
            if not after or is_on_one_line or (starts_line and after[0] == " "):
                yield opening.start(), mark.end()
                opening = None
    if opening:
        yield opening.start(), len(text)


def without(text: str, spans: list[Span]) -> str:
    """A gap within a sentence is marked, so that neither half passes for a whole one. Any other ends a line."""
    kept, at = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= at:
            is_split = _is_mid_sentence(text, start) and _after(text, end)
            kept += [text[at:start], "[…]" if is_split else "\n" if _before(text, start) else ""]
        at = max(at, end)
    return "".join([*kept, text[at:]])

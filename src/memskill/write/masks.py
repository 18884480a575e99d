"""Secrets in the user's own files. They are masked in what is shown or sent, and stay in what is written back.

Agents, the page, proposals and other machines know only the masked text. Where a mask in their text stands for a secret
that the file has, the secret takes its place again. Which secret that is, the words around them tell.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from memskill import kinds
from memskill.entry import Entry, Value
from memskill.errors import FormatError, RefusedError
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.results import Notice
from memskill.storage.transaction import Versions
from memskill.text import secrets
from memskill.text.secrets import MASK, has_mask

# How many words before and after two places must agree, the surest first. A label comes before its secret.
_AROUND = tuple(product((24, 12, 8, 6, 5, 4, 3, 2, 1, 0), (24, 8, 3, 1, 0)))
# Only this much shows that a file without an id is another one renamed.
_SURE = ((24, 24), (24, 0), (8, 8))
# Keeps apart the pieces of a file that are matched as one text.
_GAP = "\n\uffff\n"
_PROSE = ("title", "text", "summary", "details", "context", "quote")


class _Spot(Value):
    """A secret or a mask in a text."""

    start: int
    value: str
    before: tuple[str, ...]  # the nearest word first
    after: tuple[str, ...]


class _Part(Value):
    """An entry's lines, or lines between entries."""

    path: str
    id: str
    has_id: bool
    text: str
    follows: tuple[str, ...] = ()  # the entries that it replaces, or is another version of


def _spans(text: str) -> list[tuple[int, int]]:
    # The index reads a no-break space as a space.
    return [(secret.start, secret.end) for secret in secrets.find(text.replace("\xa0", " "))]


def _mask(text: str) -> str:
    edges = [0, *(edge for span in _spans(text) for edge in span), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def masked(path: str, data: bytes) -> bytes:
    """A file as it is shown or sent. One that had a secret comes in UTF-8."""
    text = Document(path, data).text
    return data if (shown := _mask(text)) == text else shown.encode("utf-8", "surrogateescape")


def secrets_in(texts: Iterable[str]) -> set[str]:
    return {text[start:end] for text in texts for start, end in _spans(text)}


def _spots(text: str) -> list[_Spot]:
    spans: list[tuple[int, int]] = []
    for span in sorted([*_spans(text), *(mask.span() for mask in re.finditer(re.escape(MASK), text))]):
        if not spans or spans[-1][1] <= span[0]:
            spans.append(span)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    words: list[str] = []
    places = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        words += [*re.findall(r"\w+", text[start:end]), MASK]
        places.append(len(words) - 1)
    most = _AROUND[0][0]
    return [
        _Spot(
            start=start,
            value=text[start:end],
            before=tuple(reversed(words[max(0, at - most) : at])),
            after=tuple(words[at + 1 : min(at + 1 + most, len(words) - 1)]),
        )
        for (start, end), at in zip(spans, places, strict=False)
    ]


def _pairs(new: Sequence[_Spot], old: Sequence[_Spot], around: Iterable[tuple[int, int]]) -> dict[_Spot, _Spot]:
    """Spots that the same words surround belong together, in their order, unless there is a choice of secrets."""
    found: dict[_Spot, _Spot] = {}
    for before, after in around:
        groups: dict[object, tuple[list[_Spot], list[_Spot]]] = {}
        for side, spots in enumerate((new, old)):
            for spot in spots:
                groups.setdefault((spot.before[:before], spot.after[:after]), ([], []))[side].append(spot)
        for ours, theirs in groups.values():
            if len(ours) == len(theirs) or (len(ours) < len(theirs) and len({spot.value for spot in theirs}) == 1):
                found |= dict(zip(ours, theirs, strict=False))
        taken = set(found.values())
        new, old = [spot for spot in new if spot not in found], [spot for spot in old if spot not in taken]
        if not (new and old):
            break
    return found


def _filled(text: str, pairs: dict[_Spot, _Spot]) -> tuple[str, set[_Spot]]:
    """The text with each mask's secret, and the masks whose secret would no longer be known for one there."""
    pieces, at, size, spans = [], 0, 0, {}
    for spot in sorted(pairs, key=lambda each: each.start):
        if spot.value == MASK != (secret := pairs[spot].value):
            pieces += [text[at : spot.start], secret]
            size += spot.start - at + len(secret)
            spans[spot], at = (size - len(secret), size), spot.start + len(MASK)
    filled = "".join([*pieces, text[at:]])
    hidden = {n for start, end in _spans(filled) for n in range(start, end)}
    return filled, {spot for spot, span in spans.items() if not hidden.issuperset(range(*span))}


def _restored(text: str, old: Sequence[_Spot], around: Iterable[tuple[int, int]] = _AROUND) -> tuple[str, bool]:
    """Also return whether a mask is left that may stand for a secret which is gone."""
    if MASK not in text or all(spot.value == MASK for spot in old):
        return text, False
    new = _spots(text)
    pairs = _pairs(new, old, around)
    filled, exposed = _filled(text, pairs)
    if exposed:
        # Or rewording its label would be a way to have a secret recalled.
        pairs = {spot: other for spot, other in pairs.items() if spot not in exposed}
        filled = _filled(text, pairs)[0]
    left = {spot.value for spot in set(old) - set(pairs.values())} - {MASK}
    return filled, bool(left) and any(spot.value == MASK and spot not in pairs for spot in new)


def entry(shown: Entry, stored: Entry) -> Entry:
    """A version of an entry that was made from masked text, with the secrets that the stored one has."""
    texts = {name: text for name in _PROSE if MASK in (text := getattr(shown, name))}
    return shown._replace(**{name: _restored(text, _spots(getattr(stored, name)))[0] for name, text in texts.items()})


def _parts(path: str, data: bytes | None) -> Iterator[_Part]:
    file, at = MemoryFile(path, data), 0
    lines = file.document.raw_lines
    for block in file.blocks:
        yield _Part(path=path, id="", has_id=False, text="".join(lines[at : block.start]))
        part = _Part(path=path, id=block.id, has_id=block.has_id, text="".join(lines[block.start : block.end]))
        if MASK in part.text:
            part = part._replace(follows=tuple(filter(None, (block.entry.conflict_with, *block.entry.supersedes))))
        yield part
        at = block.end
    yield _Part(path=path, id="", has_id=False, text="".join(lines[at:]))


def _encoded(path: str, text: str, like: bytes | None) -> bytes:
    try:
        return Document(path, like or b"").encode(text)
    except FormatError:
        return text.encode("utf-8", "surrogateescape")


class _Sources:
    """What a change's files held before it. An entry's masks stand for its own secrets, wherever it goes."""

    def __init__(self, versions: Versions, holding: Sequence[str]) -> None:
        self._versions = versions
        old = [part for path in holding for part in _parts(path, versions[path][0])]
        staying = {part.id for path in holding for part in _parts(path, versions[path][1])} - {""}
        self._by_id = {part.id: part for part in old if part.id}
        # Lines outside entries, and entries whose id may have changed with their title, are known only by their file.
        self._loose: dict[str, list[str]] = {}
        for part in old:
            if not part.has_id and part.id not in staying:
                self._loose.setdefault(part.path, []).append(part.text)
        removed = (text for path, texts in self._loose.items() if versions[path][1] is None for text in texts)
        self._removed = [spot._replace(start=n) for n, spot in enumerate(s for text in removed for s in _spots(text))]

    def restored(self, path: str) -> tuple[bytes | None, bool]:
        before, after = self._versions[path]
        parts = list(_parts(path, after))
        texts, rest, is_lost = [part.text for part in parts], [], False
        for n, part in enumerate(parts):
            source = next((self._by_id[name] for name in (part.id, *part.follows) if name in self._by_id), None)
            if source and MASK in part.text:
                texts[n], lacks = _restored(part.text, _spots(source.text))
                is_lost |= lacks and source.id == part.id
            elif not source and (not part.has_id or kinds.kind_of(path) == kinds.NOTE) and _GAP not in part.text:
                rest.append(n)
        joined = _GAP.join(texts[n] for n in rest)
        if before is None:
            joined = _restored(joined, self._removed, _SURE)[0]
        else:
            joined, lacks = _restored(joined, _spots(_GAP.join(self._loose.get(path, ()))))
            is_lost |= lacks
        for n, text in zip(rest, joined.split(_GAP), strict=False):
            texts[n] = text
        is_same = texts == [part.text for part in parts]
        return after if is_same else _encoded(path, "".join(texts), before), is_lost


def files(versions: Versions) -> tuple[Versions, list[str]]:
    """Each file's second version with the secrets of the first; and the files in which a mask displaces a secret."""
    result, unmatched = dict(versions), []
    masking = [path for path, (_, after) in versions.items() if has_mask(after)]
    if masking and (holding := [path for path, (old, _) in versions.items() if old and masked(path, old) != old]):
        sources = _Sources(versions, holding)
        for path in masking:
            if path in holding:
                _refuse_across_entries(path, versions[path][0] or b"")
            after, is_lost = sources.restored(path)
            result[path] = versions[path][0], after
            if is_lost:
                unmatched.append(path)
    return result, unmatched


def _refuse_across_entries(path: str, data: bytes) -> None:
    """One mask stands for all of such a part, so the entries in it would seem to have been deleted."""
    text = Document(path, data).text
    marked = [text[each.start : each.end] for each in secrets.find(text) if each.kind == secrets.PRIVATE]
    parts = [part.text for part in _parts(path, data)] if marked else []
    if not all(any(each in part for part in parts) for each in marked):
        raise RefusedError(
            f"Nothing was changed: a <private> part of {path} runs past the edge of an entry. "
            "Open and close it within each entry, then try again."
        )


def refusal(path: str) -> RefusedError:
    return RefusedError(
        f"Nothing was changed: {path} holds a secret that is shown as {MASK}, and this edit would write that over it. "
        f"Leave the words around {MASK} as they were, or take it out to remove the secret, or edit the file by hand."
    )


def warning(path: str, change_id: str) -> Notice:
    message = f"The remote reworded the line of a secret in {path}, which now has {MASK} there."
    return Notice(code="secret-displaced", message=f"{message} To have your line back: memskill undo {change_id}")

"""Merging the files that only list or count: the log, the two index files and `MEMORY.md`."""

from __future__ import annotations

import heapq
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from memskill.entry import Entry
from memskill.formats import jsontext
from memskill.formats import listings as activity
from memskill.formats.document import Document
from memskill.formats.listings import KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.merge import lines

_ABSENT: Any = object()
_ROW = re.compile(r"[-*] \[.*?\]\((?:\./)?([^)]+)\)")


def log(path: str, base: bytes | None, first: bytes | None, second: bytes | None) -> bytes | None:
    """The lines of both sides, by day."""
    was, one, other = activity.withdrawn_alike(*(lines.of(path, data) for data in (base, first, second)))
    before, left, right = Counter(was), Counter(one), Counter(other)
    wanted = {}
    for line in left | right:
        fewer, more = sorted((left[line], right[line]))
        wanted[line] = more if fewer > before[line] else fewer if more < before[line] else fewer + more - before[line]
    shared = next((n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b), len(one))
    rests = heapq.merge(*(_dated(rest) for rest in sorted((one[shared:], other[shared:]))), key=lambda pair: pair[0])
    result = []
    for line in (*one[:shared], *(line for _, line in rests)):
        wanted[line] -= 1
        result += [line] * (wanted[line] >= 0)
    return lines.encoded(path, result, first, second) if result else None


def _dated(rest: list[str]) -> Iterable[tuple[str, str]]:
    day = ""
    for line in rest:
        day = line[4:14] if line.startswith("## [") else day
        yield day, line


def _row_key(line: str) -> str:
    return row[1] if (row := _ROW.match(line)) else line


def notes(
    path: str, versions: Sequence[bytes | None], changed: Iterable[tuple[Sequence[Entry], Entry | None]]
) -> bytes | None:
    """`changed` has, for each note's file that the sides disagree on, what they had there and what it holds now."""
    was, *sides = (lines.of(path, data) for data in versions)
    merged, rows = [], Counter[str]()
    most = Counter(map(_row_key, sides[0])) | Counter(map(_row_key, sides[1]))
    for line in lines.merge(was, sides[0], sides[1], key=_row_key):
        rows[key := _row_key(line)] += 1
        merged += [line] * (key == line or rows[key] <= most[key])
    document = Document(path, lines.encoded(path, merged, *versions[1:]))
    listings = [Document(path, data) for data in sorted(filter(None, versions[1:]))]
    for former, now in changed:
        for entry in former:
            activity.follow_note(document, entry, now)
        listing = next((each for each in listings if now and activity.lists_note(each, now)), None)
        if now and (listing or not former):
            activity.follow_note(document, None, now, listing)
    if all(map(activity.is_loaded_whole, listings)):
        while not activity.is_loaded_whole(document) and _ROW.match(document.lines[-1]):
            document.splice(len(document.lines) - 1, len(document.lines), [])
    return document.encode() if document.lines else None


def _value(was: Any, one: Any, other: Any, name: str = "") -> Any:
    if name == "count" and all(isinstance(each, int) for each in (one, other)):
        return max(0, one + other - (was if isinstance(was, int) else 0))
    if isinstance(one, dict) and isinstance(other, dict):
        was = was if isinstance(was, dict) else {}
        merged = {
            key: _value(was.get(key, _ABSENT), one.get(key, _ABSENT), other.get(key, _ABSENT), key)
            for key in one | other
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if one == other or was in (one, other):
        return other if one == was else one
    if isinstance(one, list) and isinstance(other, list):
        was = was if isinstance(was, list) else []
        return [x for x in (*one, *(x for x in other if x not in one)) if x not in was or (x in one and x in other)]
    return max((each for each in (one, other) if each is not _ABSENT), key=json.dumps)


def catalog(path: str, versions: Sequence[bytes | None], counts: Mapping[str, int | None]) -> bytes | None:
    """`counts` are the entries of each topic file that was merged, or None if it is gone. Other counts add up."""
    usable = [each for data in sorted(filter(None, versions[1:])) if not (each := Catalog(path, data)).broken]
    if not usable:
        return max(filter(None, versions[1:]), default=None)
    parsed = [Catalog(path, versions[0]).by_file() if versions[0] else {}, *(each.by_file() for each in usable)]
    was, one, other = [*parsed, parsed[0]][:3]
    merged, name = _value(was, one, other), usable[0].list_name
    rows = merged.setdefault(name, {})
    starters = {starter.file for starter in STARTERS if path == KNOWLEDGE_INDEX}
    for file, count in counts.items():
        row = rows.get(file) or one[name].get(file) or other.get(name, {}).get(file)
        if count is None and file not in starters:
            rows.pop(file, None)
        elif row:
            rows[file] = row | {"count": count or 0}
    merged[name] = list(rows.values())
    if "totalEntries" in merged:
        counted = (row.get("count") for row in merged[name] if isinstance(row, dict))
        merged["totalEntries"] = sum(count for count in counted if isinstance(count, int))
    document = next((each.document for each in usable if json.loads(each.document.text) == merged), usable[0].document)
    text = _rewritten(document.text, [], json.loads(document.text), merged)
    return lines.encoded(path, text.replace("\r\n", "\n").removesuffix("\n").split("\n"), document.encode())


def _rewritten(text: str, path: list[str | int], old: Any, new: Any) -> str:
    """Only the values that differ are written, so that the file keeps its layout."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            text = jsontext.drop(text, [*path, key])
        for key, value in new.items():
            text = _rewritten(text, [*path, key], old.get(key, _ABSENT), value)
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new) and len(path) == 1:
        for n, value in enumerate(new):
            text = _rewritten(text, [*path, n], old[n] if n < len(old) else _ABSENT, value)
    elif old != new:
        text = jsontext.put(text, path, new)
    return text

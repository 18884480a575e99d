"""Putting each kind of file together from its merged entries: topic files and journals, and then those that only list
or count, which are the log, the two index files and `MEMORY.md`.
"""

from __future__ import annotations

import heapq
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from memskill import kinds
from memskill.entry import Entry
from memskill.formats import journal, jsontext, listings
from memskill.formats.document import Document
from memskill.formats.listings import KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.formats.memory_file import MemoryFile
from memskill.merge import lines
from memskill.merge.entries import Version

_HEAD = ""
# What a file's head says once: its title, its frontmatter's keys, and the marker of `Current state`.
_ONCE = re.compile(r"# |(?:type|project|status|created|updated):|<!-- current-state")
_ROW = re.compile(r"[-*] \[.*?\]\((?:\./)?([^)]+)\)")
_ABSENT: Any = object()


class FileParts:
    """One side's file. Each entry has a slot, which is its id unless another file has that too."""

    def __init__(self, path: str, data: bytes | None, taken: set[str]) -> None:
        self.path, self.data = path, data
        file = MemoryFile(path, data)
        text = file.document.lines
        starts = [*(block.start for block in file.blocks), len(text)]
        self.versions: dict[str, Version] = {}
        self.gaps = {_HEAD: text[: starts[0]]}  # the lines that follow each slot
        for block, end in zip(file.blocks, starts[1:], strict=True):
            slot = f"{block.id} {path}" if block.id in taken else block.id
            taken.add(block.id)
            self.versions[slot], self.gaps[slot] = Version.of(block), text[block.end : end]
        self.last = next(reversed(self.gaps))

    @property
    def oldest_first(self) -> list[str]:
        return list(self.versions)[:: -1 if kinds.kind_of(self.path) == kinds.JOURNAL else 1]


def _key(line: str) -> str:
    return once[0] if (once := _ONCE.match(line)) else line


def _order(base: FileParts, first: FileParts, second: FileParts, kept: Mapping[str, Sequence[Version]]) -> list[str]:
    """Each side's entries keep their order, and those that only one side has take turns by age."""
    was, *sides = ([slot for slot in parts.oldest_first if slot in kept] for parts in (base, first, second))
    shared = set(sides[0]) & set(sides[1])
    orders = [[slot for slot in side if slot in shared] for side in sides]
    rearranged = [order for order in orders if order != [slot for slot in was if slot in shared]]
    rests, result = [side[::-1] for side in sides], []

    def age(slot: str) -> tuple[str, str, str]:
        entry = kept[slot][0].entry
        return entry.date, entry.created.removesuffix("Z"), slot

    for slot in (*min(rearranged or orders), None):
        while own := [rest for rest in rests if rest and rest[-1] not in shared]:
            result.append(min(own, key=lambda rest: age(rest[-1])).pop())
        if slot:
            result.append(slot)
            for rest in rests:
                rest.pop()
    return result


def _gap(slot: str, base: FileParts, sides: Sequence[FileParts], *, is_last: bool) -> list[str]:
    was = base.gaps.get(slot, [])
    having = [side for side in sides if slot in side.gaps and side.data is not None]
    one, other, *_ = *(side.gaps[slot] for side in having), was, was
    merged = lines.merge(was, one, other, key=_key)
    if is_last and not all(side.last == slot for side in having):
        while merged and not merged[-1].strip():
            merged.pop()
    elif not is_last and any(side.last == slot for side in having) and (merged[-1].strip() if merged else slot):
        merged.append("")
    return merged


def assemble(
    base: FileParts, first: FileParts, second: FileParts, kept: Mapping[str, Sequence[Version]]
) -> bytes | None:
    """`kept` is what this file is to hold in each slot."""
    path, sides = base.path, (first, second)
    is_journal = kinds.kind_of(path) == kinds.JOURNAL
    for side, other in (sides, sides[::-1]):
        if other.data in (base.data, side.data) and kept == {slot: [v] for slot, v in side.versions.items()}:
            return side.data
    order = _order(base, first, second, kept)[:: -1 if is_journal else 1]
    result = _gap(_HEAD, base, sides, is_last=not order)
    for slot in order:
        for number, version in enumerate(kept[slot][:: -1 if is_journal else 1]):
            if number:
                result.append("")
            result += version.lines
        result += _gap(slot, base, sides, is_last=slot == order[-1])
    for slot in sorted({slot for side in sides for slot in side.versions} - kept.keys()):
        # What somebody wrote under an entry that is gone.
        added = [line for side in sides for line in side.gaps.get(slot, []) if line not in base.gaps.get(slot, [])]
        result += [each for line in added if line.strip("-*_ ") and line not in result for each in ("", line)]
    is_new = any(line.strip() and line not in base.gaps[_HEAD] for line in result)
    if not order and not is_new and (None in (first.data, second.data) or not any(map(str.strip, result))):
        return None
    document = Document(path, lines.encoded(path, result, first.data, second.data))
    if is_journal:
        journal.mark_empty(document, is_empty=not order)
    return document.encode()


def settled_journal(path: str, merged: Mapping[str, bytes | None], sides: Sequence[Mapping[str, bytes]]) -> bytes:
    """A journal whose `Current state` agrees with its merged entries, those of its month files included."""

    def entries(tree: Mapping[str, bytes | None]) -> list[Entry]:
        own = (name for name in tree if kinds.kind_of(name) == kinds.JOURNAL and kinds.journal_of(name) == path)
        names = sorted(own, key=lambda name: (name == path, name), reverse=True)
        return [entry for name in names for entry in MemoryFile(name, tree[name]).entries]

    def decisions(listed: list[Entry]) -> int:
        return sum(entry.type == "decision" for entry in listed)

    now, had = entries(merged), list(map(entries, sides))
    heads = [lines.of(path, side.get(path)) for side in sides]
    # Month files that neither side changed are not here to be counted.
    unseen = [
        n - decisions(each) for head, each in zip(heads, had, strict=True) if (n := journal.counted_decisions(head))
    ]
    same = set(had[0]) & set(had[1])
    versions = {
        entry.id
        for head, each in zip(heads, had, strict=True)
        for entry in each
        if entry not in same and journal.cites(head, entry)
    }
    document = Document(path, merged[path] or b"")
    listed = [entry for entry in now if entry.id in versions]
    count = decisions(now) + max(unseen, default=0)
    journal.settle_state(document, count, former=[*had[0], *had[1]], entries=now, listed=listed)
    return document.encode()


def merged_log(path: str, base: bytes | None, first: bytes | None, second: bytes | None) -> bytes | None:
    """The lines of both sides, by day."""
    was, one, other = listings.withdrawn_alike(*(lines.of(path, data) for data in (base, first, second)))
    before, left, right = Counter(was), Counter(one), Counter(other)
    wanted = {}
    for line in left | right:
        fewer, more = sorted((left[line], right[line]))
        if fewer > before[line]:
            wanted[line] = more
        elif more < before[line]:
            wanted[line] = fewer
        else:
            wanted[line] = fewer + more - before[line]
    shared = next((n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b), len(one))
    rests = heapq.merge(*(_dated(rest) for rest in sorted((one[shared:], other[shared:]))), key=lambda pair: pair[0])
    result = []
    for line in (*one[:shared], *(line for _, line in rests)):
        wanted[line] -= 1
        if wanted[line] >= 0:
            result.append(line)
    return lines.encoded(path, result, first, second) if result else None


def _dated(rest: list[str]) -> Iterable[tuple[str, str]]:
    day = ""
    for line in rest:
        day = line[4:14] if line.startswith("## [") else day
        yield day, line


def _row_key(line: str) -> str:
    return row[1] if (row := _ROW.match(line)) else line


def merged_memory_index(
    path: str, versions: Sequence[bytes | None], changed: Iterable[tuple[Sequence[Entry], Entry | None]]
) -> bytes | None:
    """`changed` has, for each note's file that the sides disagree on, what they had there and what it holds now."""
    was, *sides = (lines.of(path, data) for data in versions)
    merged, rows = [], Counter[str]()
    most = Counter(map(_row_key, sides[0])) | Counter(map(_row_key, sides[1]))
    for line in lines.merge(was, sides[0], sides[1], key=_row_key):
        key = _row_key(line)
        rows[key] += 1
        if key == line or rows[key] <= most[key]:
            merged.append(line)
    document = Document(path, lines.encoded(path, merged, *versions[1:]))
    originals = [Document(path, data) for data in sorted(filter(None, versions[1:]))]
    for former, now in changed:
        for entry in former:
            listings.follow_note(document, entry, now)
        listing = next((each for each in originals if now and listings.lists_note(each, now)), None)
        if now and (listing or not former):
            listings.follow_note(document, None, now, listing)
    if all(map(listings.is_loaded_whole, originals)):
        while not listings.is_loaded_whole(document) and _ROW.match(document.lines[-1]):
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


def merged_catalog(path: str, versions: Sequence[bytes | None], counts: Mapping[str, int | None]) -> bytes | None:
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

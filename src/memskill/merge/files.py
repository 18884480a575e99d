"""Putting a topic file or a journal together again from its merged entries and the text around them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from memskill import kinds
from memskill.entry import Entry
from memskill.formats import journal
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.merge import lines
from memskill.merge.entries import Version

_HEAD = ""
# What a file's head says once: its title, its frontmatter's keys, and the marker of `Current state`.
_ONCE = re.compile(r"# |(?:type|project|status|created|updated):|<!-- current-state")


class Parts:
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


def _order(base: Parts, first: Parts, second: Parts, kept: Mapping[str, Sequence[Version]]) -> list[str]:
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
            result.append((own[0] if len(own) == 1 else min(own, key=lambda rest: age(rest[-1]))).pop())
        if slot:
            result.append(slot)
            for rest in rests:
                rest.pop()
    return result


def _gap(slot: str, base: Parts, sides: Sequence[Parts], *, is_last: bool) -> list[str]:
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


def assemble(base: Parts, first: Parts, second: Parts, kept: Mapping[str, Sequence[Version]]) -> bytes | None:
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
            result += [*[""] * bool(number), *version.lines]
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


def settled(path: str, merged: Mapping[str, bytes | None], sides: Sequence[Mapping[str, bytes]]) -> bytes:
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

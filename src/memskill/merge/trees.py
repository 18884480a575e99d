"""Merging a vault's files. An entry is followed by its id, from whichever file to whichever other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import FormatError
from memskill.formats import frontmatter, links
from memskill.formats.memory_file import MemoryFile
from memskill.merge import entries, files, lines
from memskill.merge.entries import Version
from memskill.merge.files import FileParts

Tree = Mapping[str, bytes]
Slots = dict[str, list[Version]]


def merge(
    base: Tree, ours: Tree, theirs: Tree, *, log: str, is_elsewhere: Callable[[str], bool] = lambda _: False
) -> dict[str, bytes]:
    """The trees may leave out files that are the same in all three, other than the lists and journals.

    `is_elsewhere` tells of an id that seems forgotten whether it has only moved to a file that the trees lack.
    """
    return _merge(untangled(base, log), untangled(ours, log), untangled(theirs, log), log, is_elsewhere)


def _merge(base: Tree, ours: Tree, theirs: Tree, log: str, is_elsewhere: Callable[[str], bool]) -> dict[str, bytes]:
    if ours == theirs or base in (ours, theirs):
        return dict(theirs if ours == base else ours)
    trees = (base, ours, theirs)
    paths = sorted({*base, *ours, *theirs})
    sides = [_parts(tree, entry_paths(paths, log)) for tree in trees]
    by_side = [{slot: each for parts in side.values() for slot, each in parts.versions.items()} for side in sides]
    slots = {slot: entries.resolve(*(side.get(slot) for side in by_side)) for slot in by_side[1] | by_side[2]}
    for slot, was in by_side[0].items():
        left = [side[slot] for side in by_side[1:] if slot in side]
        if was in left:
            continue
        if len(left) == 1 and is_elsewhere(slot):
            # Even a new link stays, for the mending to carry to where the entry went.
            slots[slot] = left
        if (copy := entries.as_conflict(was)).id not in by_side[0] and slots.get(copy.id) == [copy]:
            # It lost a conflict on one side, and the other has put something else in its place since.
            slots[copy.id] = []
    _keep_apart(slots)
    _mend_links(slots, by_side[1], by_side[2])
    by_file: dict[str, Slots] = {path: {} for path in sides[0]}
    for slot, versions in slots.items():
        for version in versions:
            by_file.setdefault(version.path, {}).setdefault(slot, []).append(version)
    result = {path: _file(path, kept, sides) for path, kept in by_file.items()}
    changed = [
        {kinds.journal_of(p) for p in result if kinds.kind_of(p) == kinds.JOURNAL and side.get(p) != base.get(p)}
        for side in (ours, theirs)
    ]
    for path in sorted(changed[0] & changed[1]):
        if result.get(path):
            result[path] = files.settled_journal(path, result, (ours, theirs))
    for path in paths:
        if path not in result:
            result[path] = _list(path, [tree.get(path) for tree in trees], result, trees, log)
    return {path: data for path, data in result.items() if data is not None}


def entry_paths(paths: Iterable[str], log: str) -> list[str]:
    """Those that hold entries, in order."""
    return sorted(path for path in paths if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != log)


def untangled(tree: Tree, log: str) -> Tree:
    """A file with conflict markers is two versions of itself, which are merged like any others."""
    result = dict(tree)
    for path, data in tree.items():
        if split := lines.conflict_sides(path, data):
            del result[path]
            one, other = (lines.unpacked(path, side) for side in split)
            result |= _merge({}, one, other, log, lambda _: False)
        elif (notes := lines.unpacked(path, data)).keys() & tree.keys() == {path}:
            result |= notes
    return result


def _parts(tree: Tree, paths: Sequence[str]) -> dict[str, FileParts]:
    taken: set[str] = set()
    return {path: FileParts(path, tree.get(path), taken) for path in paths}


def _keep_apart(slots: Slots) -> None:
    """Both sides may have made the same conflict's copy, or each a note of its own under one name."""
    for versions in slots.values():
        versions[1:] = [copy for copy in versions[1:] if not slots.get(copy.id)]
    names: dict[str, list[list[Version]]] = {}
    for versions in slots.values():
        if versions and kinds.kind_of(versions[0].path) == kinds.NOTE:
            names.setdefault(versions[0].path, []).append(versions)
    for namesakes in (each for each in names.values() if len(each) > 1):
        for versions in sorted(namesakes, key=lambda each: _claim(each[0]))[1:]:
            versions[0] = entries.renamed(versions[0], f"{kinds.stem(versions[0].path)}-{versions[0].id}.md")


def _claim(note: Version) -> tuple[bool, str, str]:
    """The older keeps the file, unless it has another name and is here only because git took it for renamed."""
    name = frontmatter.read(list(note.lines))[0].get("name")
    return name != note.path.rpartition("/")[2][:-3], note.entry.created, note.id


def _mend_links(slots: Slots, *sides: Mapping[str, Version]) -> None:
    """A link that one side made follows an entry that the other side renamed, moved or forgot."""
    for side, other in (sides, sides[::-1]):
        now: dict[str, Entry | None] = {}
        for slot, was in side.items():
            if slots[slot][:1] != [was] and not (entry := was.entry).conflict_with:
                kept = slots[slot][0].entry if slots[slot] else None
                if kept is None or links.address(kept) != links.address(entry):
                    now |= dict.fromkeys([links.key(links.address(entry)), f"|{was.id}"], kept)
        if not now:
            continue
        for slot in (slot for slot, was in side.items() if slots[slot][:1] == [was]):
            now.pop(links.key(links.address(side[slot].entry)), None)
        for slot, was in side.items():
            if slots[slot] and was != other.get(slot) and any("[[" in line for line in was.lines):
                theirs = set(links.inline("\n".join(other[slot].lines))) if slot in other else set()
                with suppress(FormatError):
                    slots[slot][0] = relinked(slots[slot][0], set(links.inline("\n".join(was.lines))) - theirs, now)


def relinked(version: Version, targets: Collection[str], now: Mapping[str, Entry | None]) -> Version:
    names = {target: f"|{target.partition('|')[2]}" if "|" in target else links.key(target) for target in targets}
    changed = {target: now[name] for target, name in names.items() if name in now}
    entry = version.entry
    if (kept := tuple(link for link in entry.links if changed.get(link.target, entry))) != entry.links:
        version = version.revised(entry._replace(links=kept))

    def renamed(target: str) -> str:
        found = changed.get(target)
        return links.address(found) + "".join(target.partition("|")[1:]) if found else target

    return version._replace(lines=tuple(links.retarget(list(version.lines), renamed)))


def _file(path: str, kept: Slots, sides: Sequence[Mapping[str, FileParts]]) -> bytes | None:
    base, first, second = (side.get(path) or FileParts(path, None, set()) for side in sides)
    if kinds.kind_of(path) != kinds.NOTE:
        return files.assemble(base, first, second, kept)
    notes = [versions[0] for versions in kept.values()]
    return lines.encoded(path, list(notes[0].lines), first.data, second.data) if notes else None


def _list(
    path: str, versions: Sequence[bytes | None], merged: Mapping[str, bytes | None], trees: Sequence[Tree], log: str
) -> bytes | None:
    folder = path.rpartition("/")[0]
    near = {name: data for name, data in sorted(merged.items()) if name.rpartition("/")[0] == folder and name != log}
    if path == log:
        return files.merged_log(path, *versions)
    if kinds.kind_of(path) == kinds.CATALOG:
        counts = {
            name.rpartition("/")[2]: None if data is None else len(MemoryFile(name, data).blocks)
            for name, data in near.items()
            if any(tree.get(name) != data for tree in trees)
        }
        return files.merged_catalog(path, versions, counts)
    changed = []
    for name, data in near.items():
        if kinds.kind_of(name) == kinds.NOTE and any(tree.get(name) != data for tree in trees[1:]):
            former = [entry for tree in trees[1:] for entry in MemoryFile(name, tree.get(name)).entries]
            now = MemoryFile(name, data).entries
            changed.append((former, now[0] if now else None))
    return files.merged_memory_index(path, versions, changed)

"""Merging an earlier change into a draft. Undo replays a change backwards, and recovery and the inbox forwards.

`merge/entries.py` decides what becomes of each entry, as it does for a sync. But a sync keeps both sides of a clash,
and here a clash stops the change.
"""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry
from memskill.formats import links
from memskill.formats.memory_file import END, MemoryFile
from memskill.merge import entries
from memskill.merge.entries import ClashError
from memskill.storage.transaction import Versions
from memskill.text import secrets
from memskill.write import masks
from memskill.write.draft import Draft


def carry(current: Entry, source: Entry, target: Entry) -> Entry:
    """`current`, changed in the way that `source` changed into `target`. A mask in those is no change."""
    return entries.carry(current, masks.entry(source, current), masks.entry(target, current))


def replay(draft: Draft, versions: Versions) -> None:
    """Take each file from its first version to its second, keeping whatever else has happened to it."""
    versions = _with_secrets(draft, versions)
    pairs = {
        path: (MemoryFile(path, source), MemoryFile(path, target))
        for path, (source, target) in versions.items()
        if kinds.kind_of(path) in kinds.ENTRY_KINDS
    }
    sources = {block.id: source for source, _ in pairs.values() for block in source.blocks}
    targets = {block.id: target for _, target in pairs.values() for block in target.blocks}
    # A file that has not changed since gets its bytes back, unless an entry moves between it and one that has.
    untouched = {path for path, (source, _) in versions.items() if draft.original(path) == source}
    if untouched != versions.keys():
        moves = [{sources[key].path, targets[key].path} for key in sources.keys() & targets.keys()]
        untouched = (untouched & pairs.keys()).difference(*(paths for paths in moves if not paths <= untouched))
        draft.earlier = {path: target for path, (_, target) in versions.items() if path not in pairs}
    for path in untouched:
        draft.restore(path, versions[path][1])
    for key, source in sources.items():
        if key not in targets and source.path not in untouched:
            _remove(draft, source.entry(key))
    were = {(block.path, block.mark) for source, _ in pairs.values() for block in source.blocks}
    same = {block.id for _, target in pairs.values() for block in target.blocks if (block.path, block.mark) in were}
    gone: list[Entry] = []
    for key, target in targets.items():
        if target.path in untouched or key in same:
            continue
        if key in sources:
            _change(draft, sources[key], target, key)
            if not draft.find(key):
                gone.append(target.entry(key))
        elif not draft.find(key):
            _insert(draft, target, key)
    if gone:
        _unlink(draft, gone)


def _with_secrets(draft: Draft, versions: Versions) -> Versions:
    """A change that was pulled, or made by an early release, has masks. They are no difference from the file."""
    if not any(secrets.has_mask(source) for source, _ in versions.values()):
        return versions
    sources, targets = (
        masks.files({path: (draft.original(path), pair[side]) for path, pair in versions.items()})[0] for side in (0, 1)
    )
    found = {}
    for path, (source, target) in versions.items():
        if sources[path][1] == source:
            found[path] = source, target
        elif target is None or masks.masked(path, target) != source:
            found[path] = sources[path][1], targets[path][1]
    return found


def _remove(draft: Draft, base: Entry) -> None:
    if current := draft.find(base.id):
        if draft.original(base.path) is None and kinds.kind_of(base.path) == kinds.kind_of(current.path):
            # A file is renamed when the words of its name are withdrawn.
            base = base._replace(path=current.path)
        if later := entries.edits(base, current):
            raise ClashError(current.path, current, later)
        draft.remove(current)


def _change(draft: Draft, source: MemoryFile, target: MemoryFile, key: str) -> None:
    base, theirs, current = source.entry(key), target.entry(key), draft.find(key)
    if current is None:
        if entries.edits(base, theirs):
            raise ClashError(base.path, base, ["id"])
        return
    file = draft.file(current.path)
    if current.path == theirs.path and file.lines_of(key) == source.lines_of(key):
        file.rewrite(key, target.lines_of(key))
        return
    merged = entries.merge(masks.entry(base, current), current, masks.entry(theirs, current))
    if merged.path != current.path:
        draft.remove(current)
        _insert(draft, target, key)
        current = theirs
    if merged != current:
        draft.update(merged)


def _insert(draft: Draft, target: MemoryFile, key: str) -> None:
    """Put an entry back between the neighbours that it had."""
    file = draft.file(target.path)
    if file.kind == kinds.NOTE:
        if file.exists:
            raise ClashError(target.path)
        draft.files[target.path] = MemoryFile(target.path, target.encode())
        return
    order, present = [block.id for block in target.blocks], [block.id for block in file.blocks]
    at = order.index(key)
    above = [present.index(other) + 1 for other in reversed(order[:at]) if other in present]
    below = [present.index(other) for other in order[at + 1 :] if other in present]
    # Later entries are below in a topic file and above in a journal.
    slots = [*below, *above, len(present)] if file.kind == kinds.JOURNAL else [*above, *below, 0]
    draft.add(target.entry(key), target.lines_of(key), before=[*present, END][slots[0]])


def _unlink(draft: Draft, gone: list[Entry]) -> None:
    """A link that comes back would tell the title of an entry that has left since."""
    keys = {key for entry in gone for key in links.keys(entry)}
    for entry in [new for _, new in draft.touched() if new and new.status != "conflict"]:
        if (kept := tuple(link for link in entry.links if links.key(link.target) not in keys)) != entry.links:
            draft.update(entry._replace(links=kept))

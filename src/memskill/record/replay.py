"""Applying the difference between two versions to a third, entry by entry and field by field.

Undo replays a change backwards. Recovery and the inbox replay one forwards.
"""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry, differences
from memskill.formats.memory_file import END, MemoryFile
from memskill.merge.carrying import INCIDENTAL, ClashError, carry
from memskill.record.draft import ENTRY_KINDS, Draft
from memskill.storage.transaction import Versions

__all__ = ["INCIDENTAL", "ClashError", "carry", "replay"]


def replay(draft: Draft, versions: Versions) -> None:
    """Take each file from its first version to its second, keeping whatever else has happened to it."""
    untouched = {path for path, (source, _) in versions.items() if draft.original(path) == source}
    pairs = {
        path: (MemoryFile(path, source), MemoryFile(path, target))
        for path, (source, target) in versions.items()
        if kinds.kind_of(path) in ENTRY_KINDS
    }
    sources = {block.id: source for source, _ in pairs.values() for block in source.blocks}
    targets = {block.id: target for _, target in pairs.values() for block in target.blocks}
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
    for key, target in targets.items():
        if target.path in untouched or key in same:
            continue
        if key in sources:
            _change(draft, sources[key], target, key)
        elif draft.find(key) is None:
            _insert(draft, target, key)


def _remove(draft: Draft, was: Entry) -> None:
    current = draft.find(was.id)
    if current is None:
        return
    later = [field for field in differences(was, current) if field not in INCIDENTAL]
    if later or current.path != was.path:
        raise ClashError(current.path, current, later or ["path"])
    draft.remove(current)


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
    above = next((present.index(other) + 1 for other in reversed(order[:at]) if other in present), None)
    below = next((present.index(other) for other in order[at + 1 :] if other in present), None)
    # Later entries are below in a topic file and above in a journal.
    choices = (below, above, len(present)) if file.kind == kinds.JOURNAL else (above, below, 0)
    slot = next(choice for choice in choices if choice is not None)
    draft.add(target.entry(key), target.lines_of(key), before=[*present, END][slot])


def _change(draft: Draft, source: MemoryFile, target: MemoryFile, key: str) -> None:
    old, new = source.entry(key), target.entry(key)
    current = draft.find(key)
    if current is None:
        if old.path != new.path or set(differences(old, new)) - INCIDENTAL:
            raise ClashError(old.path, old, ["id"])
        return
    file = draft.file(current.path)
    if old.path != new.path and current.path != new.path:
        if current.path != old.path:
            raise ClashError(current.path, current, ["path"])
        merged = carry(current, old, new)._replace(path=new.path)
        draft.remove(current)
        _insert(draft, target, key)
        if merged != new:
            draft.update(merged)
    elif current.path == new.path and file.lines_of(key) == source.lines_of(key):
        file.rewrite(key, target.lines_of(key))
    elif "details" in differences(old, new):
        raise ClashError(current.path, current, differences(old, current))
    elif (merged := carry(current, old, new)) != current:
        draft.update(merged)

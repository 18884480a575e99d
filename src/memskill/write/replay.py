"""Applying the difference between two versions to a third, entry by entry and field by field.

Undo replays a change backwards. Recovery and the inbox replay one forwards.
"""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry, differences
from memskill.formats import links
from memskill.formats.memory_file import END, MemoryFile
from memskill.merge import entries
from memskill.merge.entries import INCIDENTAL, ClashError
from memskill.storage.transaction import Versions
from memskill.write import masks
from memskill.write.draft import Draft


def carry(current: Entry, source: Entry, target: Entry) -> Entry:
    """`current`, changed in the way that `source` changed into `target`. A mask in those is no change."""
    return entries.carry(current, masks.entry(source, current), masks.entry(target, current))


def _with_secrets(draft: Draft, versions: Versions) -> Versions:
    """A change that was pulled, or made by an early release, has masks. They are no difference from the file."""
    if not any(masks.has_mask(source) for source, _ in versions.values()):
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


def replay(draft: Draft, versions: Versions) -> None:
    """Take each file from its first version to its second, keeping whatever else has happened to it."""
    versions = _with_secrets(draft, versions)
    untouched = {path for path, (source, _) in versions.items() if draft.original(path) == source}
    pairs = {
        path: (MemoryFile(path, source), MemoryFile(path, target))
        for path, (source, target) in versions.items()
        if kinds.kind_of(path) in kinds.ENTRY_KINDS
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
    gone: list[Entry] = []
    for key, target in targets.items():
        if target.path in untouched or key in same:
            continue
        if key in sources:
            _change(draft, sources[key], target, key)
            gone += [] if draft.find(key) else [target.entry(key)]
        elif draft.find(key) is None:
            _insert(draft, target, key)
    if gone:
        _unlink(draft, gone)


def _unlink(draft: Draft, gone: list[Entry]) -> None:
    """A link that comes back would tell the title of an entry that has left since."""
    keys = {key for entry in gone for key in links.keys(entry)}
    for entry in [new for _, new in draft.touched() if new and new.status != "conflict"]:
        if (kept := tuple(link for link in entry.links if links.key(link.target) not in keys)) != entry.links:
            draft.update(entry._replace(links=kept))


def _remove(draft: Draft, was: Entry) -> None:
    current = draft.find(was.id)
    if current is None:
        return
    later = [field for field in differences(was, current) if field not in INCIDENTAL]
    # A file is renamed when the words of its name are withdrawn.
    is_renamed = draft.original(was.path) is None and kinds.kind_of(was.path) == kinds.kind_of(current.path)
    if later or (current.path != was.path and not is_renamed):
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
    is_moved = old.path != new.path and current.path != new.path
    # Where the name only followed an edit, a later name stays.
    if is_moved and current.path != old.path and (old.title, old.text) == (new.title, new.text):
        raise ClashError(current.path, current, ["path"])
    if is_moved and current.path == old.path:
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

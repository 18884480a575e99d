"""The change that stores what reads already make of the files that git left half merged."""

from __future__ import annotations

import os
from collections.abc import Collection

from memskill import counting, kinds
from memskill.errors import BusyError
from memskill.formats.memory_file import MemoryFile
from memskill.search.shelf import Shelf
from memskill.storage import repository
from memskill.storage.transaction import Versions
from memskill.write.draft import Draft

_UNDER_WAY = ("MERGE_MSG", "rebase-merge", "rebase-apply")


def drafted(shelf: Shelf, writing: Collection[str] | None) -> Draft | None:
    """`writing` are the files of the change that is to follow. With None, the mending itself was asked for."""
    if not (versions := shelf.unmended()):
        return None
    # While git writes files, an entry that it moves is in two of them for a moment.
    if (repo := repository.around(shelf.place.root)) and os.path.exists(lock := os.path.join(repo.own, "index.lock")):
        raise BusyError(f"Nothing was changed: git is at work here. Try again; if no git is running, delete {lock}.")
    if repo and writing is not None and any(os.path.exists(os.path.join(repo.own, name)) for name in _UNDER_WAY):
        versions = _within_files(shelf, versions, writing)
    draft = Draft(shelf)
    for path, (before, after) in versions.items():
        if before != after:
            draft.originals[path], draft.given[path] = before, after
    return draft if draft.given else None


def _within_files(shelf: Shelf, versions: Versions, writing: Collection[str]) -> Versions:
    """The user is about to commit the files that git named, and would leave behind a side that went to another."""
    from memskill.merge import mending
    from memskill.merge.past import Past

    log, past, kept = shelf.layout.log, Past(shelf.place.root), dict(versions)
    for path, (before, _) in versions.items():
        if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != log:
            kept[path] = before, before and mending.within_file(path, before, log, past)
    return kept if all(kept.get(path) == versions.get(path) for path in writing) else versions


def message(draft: Draft) -> str:
    return f"Merged what git left in {counting.count(len(draft.given), 'file')}"


def entries(draft: Draft) -> tuple[str, ...]:
    """The ids of those that differ."""
    paths = [
        path for path in draft.given if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != draft.shelf.layout.log
    ]
    before, after = (
        {(path, block.id, block.mark) for path in paths for block in MemoryFile(path, side[path]).blocks}
        for side in (draft.originals, draft.given)
    )
    return tuple(sorted({name for _, name, _ in before ^ after}))

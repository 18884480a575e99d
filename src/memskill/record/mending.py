"""The change that stores what reads already make of the files that git left half merged."""

from __future__ import annotations

import os

from memskill import counting, kinds
from memskill.errors import BusyError
from memskill.formats.memory_file import MemoryFile
from memskill.record.draft import Draft
from memskill.search.shelf import Shelf
from memskill.storage import repository


def drafted(shelf: Shelf) -> Draft | None:
    if not (versions := shelf.unmended()):
        return None
    # While git writes files, an entry that it moves is in two of them for a moment.
    if (repo := repository.around(shelf.place.root)) and os.path.exists(lock := os.path.join(repo.own, "index.lock")):
        raise BusyError(f"Nothing was changed: git is at work here. Try again; if no git is running, delete {lock}.")
    draft = Draft(shelf)
    for path, (before, after) in versions.items():
        draft.originals[path], draft.given[path] = before, after
    return draft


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

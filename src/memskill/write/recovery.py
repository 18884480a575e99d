"""What the write path puts right: a change that a crash interrupted, an editor's save that a change pushed out of its
file, and the files that git left half merged. All are rare, so the merging is imported late.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress

from memskill import clock, ids, kinds, messages
from memskill.errors import BusyError, ConflictError, FormatError
from memskill.formats.memory_file import MemoryFile
from memskill.results import Change, Notice
from memskill.search.shelf import Shelf
from memskill.storage import files, git, repository, transaction
from memskill.storage.history import History
from memskill.storage.transaction import Versions
from memskill.write.draft import Draft
from memskill.write.policy import EXTERNAL

_TRIES = 3
_UNDER_WAY = ("MERGE_MSG", "rebase-merge", "rebase-apply")


def external(message: str, op: str = EXTERNAL) -> Change:
    return Change(id=ids.new_id(ids.CHANGE), op=op, message=message, time=clock.now(), by=EXTERNAL)


def recover(shelf: Shelf, history: History) -> None:
    """Under the lock. A file that was edited by hand since the crash keeps that edit too."""
    place = shelf.place
    if not place.is_mid_change:
        return
    change, versions = transaction.pending(place) or (None, {})
    has_history = history.exists and git.available()
    if change and not (has_history and any(done.id == change.id for done in history.changes(1))):
        written = _write_rest(shelf, versions)
        if has_history:
            history.commit(change, {path: after for path, (_, after) in versions.items()})
        versions = written
    transaction.finish(place, versions)
    merge_displaced(shelf, history)


def _write_rest(shelf: Shelf, versions: Versions) -> Versions:
    rest, tries = versions, _TRIES
    while True:
        transaction.clear(shelf.place, rest)
        rest = {path: _rest(shelf, path, *pair) for path, pair in versions.items()}
        try:
            transaction.resume(shelf.place, rest)
        except ConflictError:
            tries -= 1
            if not tries:
                transaction.clear(shelf.place, rest)
                raise
        else:
            return rest


def _rest(shelf: Shelf, path: str, before: bytes | None, after: bytes | None) -> tuple[bytes | None, bytes | None]:
    """What a file holds now, and what it is to hold."""
    from memskill.merge.entries import ClashError
    from memskill.write.replay import replay

    # An entry on the move is briefly in two files, so each file's entries are matched within that file.
    draft = Draft(shelf, only=path)
    now = draft.original(path)
    if now == before:
        return now, after
    if now != after and path != files.read_layout(shelf.place.root).log:
        with suppress(ClashError, FormatError):
            replay(draft, {path: (before, after)})
            return draft.versions().get(path, (now, now))
    return now, now


def merge_displaced(shelf: Shelf, history: History) -> list[Notice]:
    """Under the lock. Each save goes into history as it was made, and is then merged with what its file holds now."""
    place = shelf.place
    notices: list[Notice] = []
    has_history = history.exists and git.available()
    while saves := transaction.displaced(place):
        path, before, saved = saves[0]
        now = Draft(shelf).original(path)
        if saved != now:
            if has_history:
                history.commit(external(f"Changed on disk: {path}"), {path: saved})
            versions = _merged(shelf, path, before, saved)
            change = external(f"Changed on disk: {path} (merged with a change that was made at the same time)")
            try:
                transaction.apply(place, change, versions)
            except ConflictError:
                message = f"{path} is being written to. An earlier save of it will be merged in by the next command."
                return [*notices, Notice(code="saved-meanwhile", message=message)]
            if has_history:
                history.commit(change, {path: now} | {name: after for name, (_, after) in versions.items()})
            transaction.finish(place, versions)
            message = f"{path} was saved by something else during this change. It now has both."
            notices.append(Notice(code="saved-meanwhile", message=message))
        transaction.note_displaced(place, transaction.displaced(place)[1:])
    return notices


def _merged(shelf: Shelf, path: str, before: bytes | None, saved: bytes) -> Versions:
    from memskill.merge import trees

    draft = Draft(shelf)
    sides = [{} if data is None else {path: data} for data in (before, draft.original(path), saved)]
    is_memory = kinds.kind_of(path) not in (kinds.OTHER, kinds.TURNS)
    for name, data in (trees.merge(*sides, log=shelf.layout.log) if is_memory else {path: saved}).items():
        draft.put(name, data)
    return draft.versions()


def mending_draft(shelf: Shelf, writing: Collection[str] | None) -> Draft | None:
    """`writing` are the files of the change that is to follow. With None, the mending itself was asked for."""
    if not (versions := shelf.unmended()):
        return None
    # While git writes files, an entry that it moves is in two of them for a moment.
    repo = repository.around(shelf.place.root)
    if repo and os.path.exists(lock := os.path.join(repo.own, "index.lock")):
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
    from memskill.merge import leftovers
    from memskill.merge.ancestry import Ancestry

    log, ancestry, kept = shelf.layout.log, Ancestry(shelf.place.root), dict(versions)
    for path, (before, _) in versions.items():
        if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != log:
            kept[path] = before, leftovers.within_file(path, before, log, ancestry) if before else before
    return kept if all(kept.get(path) == versions.get(path) for path in writing) else versions


def mending_message(draft: Draft) -> str:
    return f"Merged what git left in {messages.count(len(draft.given), 'file')}"


def mended_entries(draft: Draft) -> tuple[str, ...]:
    """The ids of those that differ."""
    from memskill.merge import trees

    paths = trees.entry_paths(draft.given, draft.shelf.layout.log)
    before, after = (
        {(path, block.id, block.mark) for path in paths for block in MemoryFile(path, side[path]).blocks}
        for side in (draft.originals, draft.given)
    )
    return tuple(sorted({name for _, name, _ in before ^ after}))

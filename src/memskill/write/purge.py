"""Removing an entry for good from one vault: from its files, from private state, and from all of its history.

The ids are noted first, so that the next write completes a purge that was interrupted. History is rewritten last,
since it is what tells which words to look for. The caller holds the vault's lock, and lends its way to `commit`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from memskill import kinds
from memskill.entry import Entry
from memskill.formats.memory_file import MemoryFile
from memskill.results import Saved
from memskill.search.filters import Filter
from memskill.search.shelf import Shelf
from memskill.storage import files, inbox
from memskill.storage.history import PURGE, Commit, History, purged_ids
from memskill.storage.places import MIRROR, PURGING, Place
from memskill.write import placement, wipe
from memskill.write.draft import Draft
from memskill.write.traces import Traces, is_one_of, may_hold


def traces_of_entry(shelf: Shelf, entry_id: str) -> Traces:
    """What was merged into an entry is part of it. It has no versions if this vault never had it."""
    commits, current = History(shelf.place).commits(), shelf.get(entry_id)
    traces = find_traces(shelf, [current.id if current else entry_id], commits)
    if traces.versions and (aliases := (current or traces.versions[0]).aliases):
        return find_traces(shelf, traces.ids.union(aliases), commits)
    return traces


def find_traces(shelf: Shelf, ids: Collection[str], commits: Sequence[Commit], others: Iterable[Entry] = ()) -> Traces:
    """`commits` are those of the vault's history to look through, and `others` entries that stay besides its own."""
    place = shelf.place
    logs = (*wipe.log_files(place.conversations), *wipe.log_files(place.sections))
    found = chain(
        History(place).written(commits, lambda path: _holds_entries(path) and path != shelf.layout.log),
        *(other.written(other.commits(), _holds_entries) for other in wipe.checkouts(place)),
        _on_disk(shelf),
        ((path, files.read(full) or b"") for path, full in logs),
    )
    proposed = (proposal.entry for proposal in inbox.waiting(place) if proposal.entry.id in ids)
    versions = dict.fromkeys(chain(_versions(found, ids), proposed))
    return Traces(ids, versions, [*shelf.newest(Filter(closed=True), 0), *others])


def texts_in(history: History, ids: Collection[str]) -> set[str]:
    """All that these entries ever said there."""
    return {entry.text for entry in _versions(history.written(history.commits(), _holds_entries), ids)}


def purge(shelf: Shelf, traces: Traces, commit: Callable[..., Saved]) -> Saved:
    begin(shelf.place, traces)
    saved = _commit(_cleared(shelf, traces), traces, commit)
    files.remove_git_files(shelf.place.state(MIRROR))
    complete(shelf, traces)
    return saved


def resume(shelf: Shelf, commit: Callable[..., Saved]) -> None:
    """Finish the purge that a crash interrupted."""
    commits = History(shelf.place).commits()
    traces = find_traces(shelf, files.read_state(shelf.place.state(PURGING)).get("ids", []), commits)
    draft = _cleared(shelf, traces)
    if draft.versions() or not traces.ids <= purged_ids(each.change for each in commits):
        _commit(draft, traces, commit)
    files.remove_git_files(shelf.place.state(MIRROR))
    complete(shelf, traces)


def begin(place: Place, traces: Traces) -> None:
    files.write_state(place.state(PURGING), {"ids": sorted(traces.ids)})


def complete(shelf: Shelf, traces: Traces) -> None:
    """All that follows once the vault's own files are clear, but for the mirror: a sync needs that for its push."""
    wipe.wipe(shelf, traces)
    for other in wipe.checkouts(shelf.place):
        # A checkout that is on the disk is purged by itself, files and all.
        if not wipe.owner_of(other) and texts_in(other, traces.ids):
            other.rewrite(traces.file, traces.change)
    History(shelf.place).rewrite(traces.file, traces.change)
    files.remove(shelf.place.state(PURGING))


def still_mentioned(shelf: Shelf, traces: Traces) -> list[str]:
    """The files that still have some of the words, in another entry or in their name."""
    quoting = {path for path, data in _on_disk(shelf) if traces.quotes(data.decode(errors="replace"))}
    return sorted(quoting | traces.named_after())


def _cleared(shelf: Shelf, traces: Traces) -> Draft:
    draft = Draft(shelf)
    for entry in filter(None, map(draft.find, traces.ids)):
        placement.unchain(draft, entry)
    unchained = {path: data for path, (_, data) in draft.versions().items() if data is not None}
    for path, data in _on_disk(shelf):
        cleaned = traces.file(path, unchained.get(path, data))
        if cleaned == data:
            continue
        if _holds_entries(path) and path != shelf.layout.log:
            draft.restore(path, cleaned)
        else:
            draft.put(path, cleaned)
    return draft


def _commit(draft: Draft, traces: Traces, commit: Callable[..., Saved]) -> Saved:
    ids = tuple(sorted(traces.ids))
    return commit(draft, PURGE, f"Purged {', '.join(ids)}", outcome="purged", entries=ids)


def _holds_entries(path: str) -> bool:
    return kinds.kind_of(path) in kinds.ENTRY_KINDS


def _on_disk(shelf: Shelf) -> Iterator[tuple[str, bytes]]:
    for path in sorted(shelf.read(lambda index: index.blobs()).keys() | History(shelf.place).tree().keys()):
        if (data := Draft(shelf).original(path)) is not None:
            yield path, data


def _versions(found: Iterable[tuple[str, bytes]], ids: Collection[str]) -> Iterator[Entry]:
    for path, data in found:
        if kinds.kind_of(path) in (*kinds.ENTRY_KINDS, kinds.TURNS, kinds.SECTIONS) and may_hold(path, data, ids):
            file = MemoryFile(path, data)
            yield from (block.entry for block in file.blocks if is_one_of(file, block, ids))

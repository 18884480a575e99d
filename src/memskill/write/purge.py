"""Removing an entry for good: from the vault's files, from private state, and from all of history.

The ids are noted first, so that the next write completes a purge that was interrupted. History is rewritten last,
since it is what tells which words to look for.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import NotFoundError
from memskill.formats.memory_file import MemoryFile
from memskill.results import Saved
from memskill.search.filters import Filter
from memskill.storage import commits, files, inbox
from memskill.storage.commits import Commit
from memskill.storage.history import PURGE, History, purged_ids
from memskill.storage.places import MIRROR, PURGING
from memskill.write import revise, wipe
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.traces import Traces, may_hold


def _on_disk(writer: Writer) -> Iterator[tuple[str, bytes]]:
    paths = writer.shelf.read(lambda index: index.blobs()).keys() | writer.history.tree().keys()
    for path in sorted(paths):
        if (data := Draft(writer.shelf).original(path)) is not None:
            yield path, data


def _versions(found: Iterable[tuple[str, bytes]], names: Collection[str]) -> Iterator[Entry]:
    for path, data in found:
        if kinds.kind_of(path) in (*kinds.ENTRY_KINDS, kinds.TURNS, kinds.SECTIONS) and may_hold(path, data, names):
            file = MemoryFile(path, data)
            for block in file.blocks:
                is_rival = "conflict_with" in "".join(block.lines) and block.entry.conflict_with in names
                if block.id in names or file.written_id(block) in names or is_rival:
                    yield block.entry


def _in_history(history: History) -> Iterator[tuple[str, bytes]]:
    return commits.versions(history.path, history.commits(), lambda path: kinds.kind_of(path) in kinds.ENTRY_KINDS)


def texts_in(history: History, names: Collection[str]) -> set[str]:
    """All that these entries ever said there."""
    return {entry.text for entry in _versions(_in_history(history), names)}


def traces_of(writer: Writer, names: Collection[str], past: Sequence[Commit], others: Iterable[Entry] = ()) -> Traces:
    """`past` are the commits to look through, and `others` entries that stay besides the vault's."""
    history, place = writer.history, writer.place
    found = chain(
        commits.versions(history.path, past, lambda path: kinds.kind_of(path) in kinds.ENTRY_KINDS),
        *(_in_history(other) for other in wipe.checkouts(place)),
        _on_disk(writer),
        (
            (path, files.read(full) or b"")
            for log in (place.conversations, place.sections)
            for path, full in wipe.log_files(log)
        ),
    )
    proposed = (proposal.entry for proposal in inbox.waiting(place) if proposal.entry.id in names)
    versions = dict.fromkeys(chain(_versions(found, names), proposed))
    return Traces(names, versions, [*writer.shelf.newest(Filter(closed=True), 0), *others])


def purge(writer: Writer, entry_id: str) -> tuple[Saved, Traces, list[str]]:
    """Also return what it looked for, and the files that still have some of the words, in another entry or a name."""
    writer.require_history("a purge")
    with writer.changing() as draft:
        writer.mend()
        past = writer.history.commits()
        current = writer.shelf.get(entry_id)
        traces = traces_of(writer, [current.id if current else entry_id], past)
        if not traces.versions:
            raise NotFoundError(f"Neither {writer.place.root} nor its history has an entry {entry_id}.")
        # What was merged into it is part of it.
        if merged := {alias for entry in ([current] if current else traces.versions[:1]) for alias in entry.aliases}:
            traces = traces_of(writer, traces.ids | merged, past)
        begin(writer, traces.ids)
        saved = _commit(writer, _cleared(writer, draft, traces), traces)
        _drop_mirror(writer)
        complete(writer, traces)
        return saved, traces, _left(writer, traces)


def begin(writer: Writer, names: Collection[str]) -> None:
    files.write_state(writer.place.state(PURGING), {"ids": sorted(names)})


def _cleared(writer: Writer, draft: Draft, traces: Traces) -> Draft:
    for entry in filter(None, map(draft.find, traces.ids)):
        revise.unchain(draft, entry)
    unchained = {path: data for path, (_, data) in draft.versions().items() if data is not None}
    for path, data in _on_disk(writer):
        if (cleaned := traces.file(path, unchained.get(path, data))) == data:
            continue
        if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != writer.shelf.layout.log:
            draft.restore(path, cleaned)
        else:
            draft.put(path, cleaned)
    return draft


def _commit(writer: Writer, draft: Draft, traces: Traces) -> Saved:
    names = tuple(sorted(traces.ids))
    return writer.commit(draft, PURGE, f"Purged {', '.join(names)}", outcome="purged", entries=names)


def complete(writer: Writer, traces: Traces) -> None:
    """All that follows once the vault's own files are clear."""
    wipe.wipe(writer.shelf, traces)
    for other in wipe.checkouts(writer.place):
        # A checkout that is on the disk is purged by itself, files and all.
        if not wipe.owner_of(other) and texts_in(other, traces.ids):
            other.rewrite(traces.file, traces.change)
    writer.history.rewrite(traces.file, traces.change)
    files.remove(writer.place.state(PURGING))


def resume(writer: Writer) -> None:
    """Under the lock, finish the purge that a crash interrupted."""
    past = writer.history.commits()
    traces = traces_of(writer, files.read_state(writer.place.state(PURGING)).get("ids", []), past)
    draft = _cleared(writer, Draft(writer.shelf), traces)
    if draft.versions() or not traces.ids <= purged_ids(commit.change for commit in past):
        _commit(writer, draft, traces)
    _drop_mirror(writer)
    complete(writer, traces)


def _drop_mirror(writer: Writer) -> None:
    """A sync that pulls a purge does this itself, once it has pushed."""
    files.remove_git_files(writer.place.state(MIRROR))


def _left(writer: Writer, traces: Traces) -> list[str]:
    quoting = {path for path, data in _on_disk(writer) if traces.quotes(data.decode(errors="replace"))}
    return sorted(quoting | traces.named_after())

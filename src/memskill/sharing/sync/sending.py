"""What a push leaves out of history: secrets, and entries that came and went before the remote ever had them."""

from __future__ import annotations

from collections.abc import Sequence

from memskill.formats.memory_file import MemoryFile
from memskill.results import Change
from memskill.sharing.purge import purging
from memskill.sharing.purge.traces import Traces
from memskill.sharing.sync import arriving
from memskill.storage import commits, files
from memskill.storage.commits import Commit
from memskill.storage.history import History
from memskill.write import unmasking
from memskill.write.change import Writer


class Screen:
    def __init__(
        self, writer: Writer, ours: Sequence[Commit], known: Sequence[Commit], mirror: str, theirs: Sequence[Commit]
    ) -> None:
        """Of `ours`, those that are not `known` will be sent. `theirs` are the commits of `mirror`."""
        self._secrets = arriving.Screen()
        there = {commit.change.id for commit in known}
        self._unshared = _never_shared(writer, [each for each in ours if each.change.id not in there], mirror, theirs)

    def file(self, path: str, data: bytes) -> bytes | None:
        kept = self._unshared.file(path, data) if self._unshared else data
        return kept and self._secrets.file(path, kept)

    def change(self, change: Change) -> Change:
        if self._unshared:
            entries = tuple(name for name in change.entries if name not in self._unshared.ids)
            change = self._unshared.change(change)._replace(entries=entries)
        return self._secrets.change(change)


def _never_shared(writer: Writer, unsent: Sequence[Commit], mirror: str, theirs: Sequence[Commit]) -> Traces | None:
    names = {name for commit in unsent if commit.change.op in ("forget", "undo") for name in commit.change.entries}
    names -= {name for commit in theirs for name in commit.change.entries}
    names -= purging.purged(commit.change for commit in unsent)
    if not (names := {name for name in names if writer.shelf.get(name) is None}):
        return None
    traces = purging.traces_of(writer, names, unsent)
    # A change that was found on disk names no entries, so the remote's files are looked at too.
    tree = commits.tree(mirror, theirs[0].name) if theirs else {}
    holders = {entry.path for entry in traces.versions} & tree.keys()
    blobs = commits.blobs(mirror, (tree[path] for path in holders))
    names &= {entry.id for entry in traces.versions}
    names -= {block.id for path in holders for block in MemoryFile(path, blobs[tree[path]]).blocks}
    if not names:
        return None
    shared = [entry for entry in traces.versions if entry.id not in names]
    return Traces(names, (entry for entry in traces.versions if entry.id in names), [*traces.others, *shared])


def lacking(history: History, mirror: str, commit: str) -> dict[str, bytes | None]:
    """The files in which a commit of the remote differs from this vault, as they are sent."""
    here, there = history.tree(), commits.tree(mirror, commit)
    paths = [path for path in here | there if here.get(path) != there.get(path) and arriving.travels(path)]
    blobs = commits.blobs(history.path, (here.get(path, "") for path in paths))
    sent = {path: unmasking.masked(path, blobs[here[path]]) if path in here else None for path in paths}
    return {path: data for path, data in sent.items() if data is None or files.blob_id(data) != there.get(path)}

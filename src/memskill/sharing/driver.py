"""The same merging for `git merge` and `git rebase`, which hand over one file at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import UsageError
from memskill.formats import listings
from memskill.formats.memory_file import MemoryFile
from memskill.merge import beside, trees
from memskill.storage import files, git, history, places, repository
from memskill.storage.history import PURGE, History
from memskill.storage.repository import Repository
from memskill.write.traces import Traces


class _Sides:
    """The two commits that are being merged, as far as git lets a driver know them."""

    def __init__(self, repo: Repository, root: str) -> None:
        self._root = root
        picked = (files.read(os.path.join(repo.own, "rebase-merge", "done")) or b"").decode(errors="replace")
        others = [name[8:] for name in os.environ if name.startswith("GITHEAD_")] or picked.strip().split("\n")[
            -1
        ].split()[1:2]
        self._commits = ["HEAD", *(name for name in others if re.fullmatch("[0-9a-f]{7,64}", name))]

    def read(self, path: str) -> list[bytes]:
        return [git.read(self._root, "cat-file", "blob", f"{commit}:./{path}") for commit in self._commits]

    def entries(self, names: Iterable[str]) -> list[Entry]:
        """Those of the files that mention any of these ids."""
        patterns = [word for name in names for word in ("-e", name)]
        listed = git.read(
            self._root, "grep", "--no-color", "--no-full-name", "-lzF", *patterns, *self._commits, "--", "."
        )
        paths = {row.partition(":")[2] for row in os.fsdecode(listed).split("\0")}
        found = (
            MemoryFile(p, data)
            for p in sorted(paths)
            if kinds.kind_of(p) in kinds.ENTRY_KINDS
            for data in self.read(p)
            if data
        )
        return [entry for file in found for entry in file.entries]


def merge(names: Sequence[str], path: str) -> None:
    """Merge the base, ours and theirs into ours. What takes more than this one file is left for the mending."""
    full = os.path.join(places.real("."), *path.split("/"))
    repo = repository.around(places.real("."))
    root = next((each for each in repository.upward(os.path.dirname(full)) if files.is_marked(each)), None)
    inner = os.path.relpath(full, root).replace(os.sep, "/") if root else ""
    if repo is None or root is None or kinds.kind_of(inner) in (kinds.OTHER, kinds.TURNS):
        raise UsageError(f"{path} is not memory of a vault in this repository, so git merges it as text.")
    log, sides = files.read_layout(root).log, _Sides(repo, root)
    versions = [{inner: data} if (data := files.read(name)) else {} for name in names]
    logged = [set(listings.purged_ids(data)) for data in sides.read(log)]
    # Once both sides have a purge, it has done its work.
    due = set.union(*logged, history.purged_ids(History(places.at(root)).changes(having={"op": PURGE})))
    if due := due - (set.intersection(*logged) if len(logged) > 1 else set()):
        here = [e for tree in versions if tree and inner != log for e in MemoryFile(inner, tree[inner]).entries]
        found = [*here, *sides.entries(due)]
        traces = Traces(due, [entry for entry in found if entry.id in due], found)
        versions = [{inner: kept} if tree and (kept := traces.file(inner, tree[inner])) else {} for tree in versions]

    def is_elsewhere(name: str) -> bool:
        return any(entry.id == name and entry.path != inner for entry in sides.entries([name]))

    merged = trees.merge(*versions, log=log, is_elsewhere=is_elsewhere)
    files.write(names[1], beside.packed(inner, merged) or b"", sync=False)

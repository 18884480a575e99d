"""The merge by entry for `git merge` and `git rebase`, which hand over one file at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import UsageError
from memskill.formats import listings
from memskill.formats.memory_file import MemoryFile
from memskill.merge import lines, trees
from memskill.storage import files, git, places, repository
from memskill.storage.history import PURGE, History, purged_ids
from memskill.storage.repository import Repository


class _MergedCommits:
    """The two commits that are being merged, as far as git lets a driver know them."""

    def __init__(self, repo: Repository, root: str) -> None:
        self._git = partial(git.read, root)
        others = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
        if not others:
            done = (files.read(os.path.join(repo.own, "rebase-merge", "done")) or b"").decode(errors="replace")
            last_step = done.strip().rpartition("\n")[2]
            others = last_step.split()[1:2]
        self._commits = ["HEAD", *(name for name in others if re.fullmatch("[0-9a-f]{7,64}", name))]

    def read(self, path: str) -> list[bytes]:
        return [data or b"" for data in git.objects(self._git, [f"{commit}:./{path}" for commit in self._commits])]

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """Those of the files that mention any of these ids."""
        patterns = [word for entry_id in ids for word in ("-e", entry_id)]
        listed = self._git("grep", "--no-color", "--no-full-name", "-lzF", *patterns, *self._commits, "--", ".")
        paths = trees.entry_paths({row.partition(":")[2] for row in os.fsdecode(listed).split("\0")}, "")
        return [entry for path in paths for data in self.read(path) if data for entry in MemoryFile(path, data).entries]


def merge(names: Sequence[str], path: str) -> None:
    """Merge the named files, the base, ours and theirs, into ours. What takes more files is left for the mending."""
    full = os.path.join(places.real("."), *path.split("/"))
    repo = repository.around(places.real("."))
    root = next((each for each in repository.upward(os.path.dirname(full)) if files.is_marked(each)), None)
    inner = os.path.relpath(full, root).replace(os.sep, "/") if root else ""
    if repo is None or root is None or kinds.kind_of(inner) in (kinds.OTHER, kinds.TURNS):
        raise UsageError(f"{path} is not memory of a vault in this repository, so git merges it as text.")
    log, commits = files.read_layout(root).log, _MergedCommits(repo, root)
    sides = [{inner: data} if (data := files.read(name)) else {} for name in names]
    logged = [set(listings.purged_ids(data)) for data in commits.read(log)]
    due = set.union(*logged, purged_ids(History(places.at(root)).changes(having={"op": PURGE})))
    if len(logged) > 1:
        # Once both sides have a purge, it has done its work.
        due -= set.intersection(*logged)
    if due:
        from memskill.write.traces import Traces

        found = [entry for side in sides if side and inner != log for entry in MemoryFile(inner, side[inner]).entries]
        found += commits.entries(due)
        traces = Traces(due, [entry for entry in found if entry.id in due], found)
        sides = [{inner: kept} if (kept := traces.tree(side).get(inner)) else {} for side in sides]

    def is_elsewhere(entry_id: str) -> bool:
        return any(entry.id == entry_id and entry.path != inner for entry in commits.entries([entry_id]))

    merged = trees.merge(*sides, log=log, is_elsewhere=is_elsewhere)
    files.write(names[1], lines.packed(inner, merged) or b"", sync=False)

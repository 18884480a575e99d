"""A vault's history: a detached git directory with one commit a change.

Commits go through `git fast-import`, which takes the bytes directly. So there is no git index to lock or to leave
stale, and no ignore rule or line-ending attribute in the vault can alter what is kept.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

from memskill import clock, ids
from memskill.errors import HistoryError
from memskill.results import Change
from memskill.storage import commits, files, git
from memskill.storage.commits import Commit, Filter
from memskill.storage.places import Place

BRANCH = "refs/heads/main"
# What a sync has pulled. The change that joins it has it as its second parent.
INCOMING = "refs/incoming"
SYNC, PURGE = "sync", "purge"

_REWRITTEN = "refs/rewritten"
_PACK_EVERY = 200

T = TypeVar("T")


def make_empty(git_dir: str) -> None:
    files.remove_git_files(git_dir)
    git.own(git_dir, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", "--initial-branch=main")


def unlock(git_dir: str) -> None:
    """For a caller that holds our own lock, a lock of git's is left over from a crash."""
    for pattern in ("*.lock", "refs/**/*.lock"):
        for path in glob.glob(pattern, root_dir=git_dir, recursive=True):
            files.remove(os.path.join(git_dir, path))


class History:
    def __init__(self, place: Place) -> None:
        self.path = place.state("history.git")
        self._commits: dict[str, Commit] = {}

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def create(self) -> None:
        """Start an empty history. It is built aside and renamed, so it never exists half made."""
        building = f"{self.path}.new"
        make_empty(building)
        start = Change(id="", op="", message=commits.START, time=clock.now(), by="")
        commits.write(building, commits.stream(BRANCH, start, (), {}))
        os.rename(building, self.path)

    def tree(self, commit: str = BRANCH) -> dict[str, str]:
        """The blob of each file, by default as of the last change."""
        return commits.tree(self.path, commit)

    def commit(self, change: Change, contents: Mapping[str, bytes | None]) -> None:
        """Record a change. The caller holds the vault's lock."""
        unlock(self.path)
        parents = [f"{BRANCH}^0", *([f"{INCOMING}^0"] if change.op == SYNC else [])]
        commits.write(self.path, commits.stream(BRANCH, change, parents, contents))
        if int(ids.checksum(change.id), 16) % _PACK_EVERY == 0:
            with suppress(HistoryError):
                git.own(self.path, "-c", "gc.auto=1000", "gc", "--auto", "--quiet")

    def commits(self, limit: int = 0) -> list[Commit]:
        return commits.read(self.path, BRANCH, limit=limit) if self.exists else []

    def changes(self, limit: int = 0, *, having: Mapping[str, str] | None = None) -> list[Change]:
        """The latest changes, newest first; all if `limit` is 0. With `having`, those with any of these values."""
        if not self.exists:
            return []
        listed = commits.read(self.path, BRANCH, limit=limit, having=having)
        own = set(git.own(self.path, "rev-list", "--first-parent", BRANCH).decode().split())
        found: list[Change] = []
        undone: set[str] = set()
        for commit in listed:
            # That another machine pulled is no change to this vault.
            if (change := commit.change).op and (change.op != SYNC or commit.name in own):
                self._commits[change.id] = commit
                found.append(change._replace(undone=change.id in undone, pulled=commit.name not in own))
            if change.id not in undone:
                undone.add(change.undoes)
        return found

    def versions(self, change: Change) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Each file that a change touched, before and after. The change comes from `changes`."""
        return self.contents(self.touched([change]).get(change.id, {}))

    def touched(self, changes: Iterable[Change], paths: Iterable[str] = ()) -> dict[str, dict[str, tuple[str, str]]]:
        """For each change, the blobs of each file before and after it. With `paths`, of those files alone."""
        listed = [self._commits[change.id] for change in changes]
        found = commits.differences(self.path, listed, paths)
        return {commit.change.id: found[commit.name] for commit in listed if found[commit.name]}

    def contents(self, pairs: Mapping[T, tuple[str, str]]) -> dict[T, tuple[bytes | None, bytes | None]]:
        """What pairs of blobs from `touched` hold."""
        blobs = commits.blobs(self.path, (blob for pair in pairs.values() for blob in pair))
        return {key: (blobs.get(before), blobs.get(after)) for key, (before, after) in pairs.items()}

    def rewrite(self, keep: Filter, reword: Callable[[Change], Change]) -> None:
        """Pass all of history through a filter, and leave no object of what it was. The caller holds the lock."""
        unlock(self.path)
        copier = commits.Copier(self.path, self.path, lambda _: True)
        git.own(self.path, "update-ref", BRANCH, copier.copy(self.commits(), (), _REWRITTEN, keep=keep, reword=reword))
        others = git.own(self.path, "for-each-ref", "--format=%(refname)").decode().split()
        git.own(
            self.path, "update-ref", "--stdin", data="".join(f"delete {r}\n" for r in others if r != BRANCH).encode()
        )
        # A killed git leaves these: a pack that is kept from repacking, half a pack, a report that quotes its input.
        for pattern in ("objects/pack/*.keep", "objects/pack/.tmp-*", "objects/**/tmp_*", "fast_import_crash_*"):
            for path in glob.glob(pattern, root_dir=self.path, recursive=True):
                files.remove_git_files(os.path.join(self.path, path))
        files.remove_git_files(os.path.join(self.path, "logs"))
        git.own(self.path, "-c", "repack.writeBitmaps=false", "repack", "-a", "-d", "-n", "--quiet")
        git.own(self.path, "prune", "--expire=now")
        files.remove_git_files(os.path.join(self.path, "objects", "info", "commit-graph"))


def purged_ids(changes: Iterable[Change]) -> set[str]:
    """The ids of the purged entries. A purge's change holds nothing else of them."""
    return {name for change in changes if change.op == PURGE for name in change.entries}

"""What the project's repository knows of a merge and the files do not: where its two sides started."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence

from memskill import kinds
from memskill.entry import Value
from memskill.errors import HistoryError
from memskill.formats.memory_file import MemoryFile
from memskill.merge import lines
from memskill.merge.entries import Version
from memskill.storage import git, repository

# What a merge left is mended by the next write, so it is never far back.
_MOST_COMMITS = 5000
_MOST_CHANGES = 500
_PAGE = 25
_LABEL = re.compile(r">+ (?:([0-9a-f]{7,64})(?:\.\.\.)? \(|(\w[^\s:]*))")
_RENAMED = re.compile(r"[<>].*:([^:]+\.md)$")


class MergeOrigin(Value):
    """The three versions of a file that git could not merge."""

    versions: tuple[bytes, ...]
    commits: tuple[str, ...]
    is_sure: bool  # it is not a guess from a branch's name, which may mean something else by now


class Ancestry:
    """Outside a repository it knows nothing."""

    def __init__(self, root: str, deadline: float = float("inf")) -> None:
        self._root = root if root and repository.around(root) else ""
        self._deadline = deadline
        self.is_late = False  # some answer was missing for want of time
        self._answers: dict[tuple[object, ...], bytes] = {}
        self._versions: dict[tuple[str, str], list[Version]] = {}
        self._ids: Collection[str] = ()
        self._paths: list[str] = []

    def _ask(self, *arguments: str, data: bytes = b"") -> bytes:
        if (key := (*arguments, data)) not in self._answers and self._root and not self.is_late:
            try:
                self._answers[key] = git.read(self._root, *arguments, data=data, deadline=self._deadline)
            except HistoryError:
                self.is_late = True
        return self._answers.get(key, b"")

    def _rows(self, *arguments: str, data: bytes = b"") -> list[str]:
        return [row for row in re.split("[\0\n]", os.fsdecode(self._ask(*arguments, data=data))) if row]

    def _recent(self) -> list[str]:
        """After a rebase, a squash or a cherry-pick, only the reflog may still lead to one side."""
        every = ["--all", "--reflog"]
        edge = self._rows("rev-list", *every, "--timestamp", f"--skip={_MOST_COMMITS}", "--max-count=1")
        since = [f"--max-age={row.split()[0]}" for row in edge]
        return [*every, *since, "--date-order", "--full-history", f"--max-count={_MOST_CHANGES}"]

    def _blobs(self, names: Sequence[str]) -> list[bytes]:
        """What is missing is empty."""
        return [data or b"" for data in git.objects(self._ask, names)]

    def read(self, commit: str, path: str) -> bytes:
        return self._blobs([f"{commit}:./{path}"])[0]

    def _fork(self, first: str, second: str) -> str:
        return "".join(self._rows("merge-base", first, second))

    def origins(self, path: str, data: bytes, commit: str = "") -> Iterator[MergeOrigin]:
        """The merges that may have left a file's markers, as it is on disk or in a commit."""
        marks = lines.conflict_markers(path, data)
        parents = ["HEAD"]
        if commit or len(lines.conflict_markers(path, self.read("HEAD", path))) >= len(marks):
            parents = self._marking(path, commit or "HEAD")
        else:
            # Git keeps the three versions while the merge is under way, and for a while after `git add`.
            for option in ("--unmerged", "--resolve-undo"):
                stages = {row.split()[2]: row.split()[1] for row in self._rows("ls-files", "-z", option, "--", path)}
                if {"2", "3"} <= stages.keys():
                    versions = self._blobs([stages.get(stage, "0" * 40) for stage in "123"])
                    yield MergeOrigin(
                        versions=tuple(versions), commits=("", "HEAD", ""), is_sure=option == "--unmerged"
                    )
        # Git takes a new note for an old one that was renamed, and then the markers name both files.
        names = [f"./{path}", *(named[1] for mark in marks if (named := _RENAMED.match(mark)))]
        if len(parents) > 1:
            yield self._origin(names, self._fork(*parents[:2]), *parents[:2], is_sure=True)
        for label in dict.fromkeys(reversed(marks)) if parents else ():
            if (named := _LABEL.match(label)) and named[1]:
                yield self._origin(names, f"{named[1]}^", parents[0], named[1], is_sure=False)
            elif named:
                yield self._origin(names, self._fork(parents[0], named[2]), parents[0], named[2], is_sure=False)

    def _origin(self, names: Sequence[str], *commits: str, is_sure: bool) -> MergeOrigin:
        names = list(dict.fromkeys(names))
        blobs = self._blobs([f"{commit or '0' * 40}:{name}" for commit in commits for name in names])
        by_commit = (blobs[at : at + len(names)] for at in range(0, len(blobs), len(names)))
        versions = tuple(next(filter(None, own), b"") for own in by_commit)
        return MergeOrigin(versions=versions, commits=commits, is_sure=is_sure)

    def _marking(self, path: str, start: str) -> list[str]:
        """The parents of the latest commit that gave a file markers."""
        for row in self._rows("log", f"--max-count={_PAGE}", "--format=%H %P", start, "--", path):
            commit, *parents = row.split()
            versions = self._blobs([f"{each}:./{path}" for each in (commit, *parents)])
            now, *before = (len(lines.conflict_markers(path, data)) for data in versions)
            if now > max(before, default=0):
                return parents
        return []

    def deletions(self, path: str, data: bytes) -> Iterator[tuple[str, str]]:
        """Each commit that deleted a file while another branch changed it to this, and where the two parted."""
        deleting = self._rows("log", *self._recent(), "--no-renames", "--diff-filter=D", "--format=%H", "--", path)
        commits = self._rows("rev-list", *self._recent(), "--", path) if deleting else []
        found = self._blobs([f"{commit}:./{path}" for commit in commits])
        first = [commit for commit, each in zip(commits, found, strict=True) if lines.same(each, data)][-1:]
        for commit in deleting if first else ():
            if (fork := self._fork(commit, first[0])) not in ("", commit, first[0]):
                yield commit, fork

    def follow(self, ids: Collection[str]) -> None:
        """Name the entries that will be asked about, so that one look through history serves them all."""
        recent = self._ask("rev-list", *self._recent(), "--", ".") if ids else b""
        names = ("-m", "--root", "--no-textconv", "--no-renames", "--relative", "--name-only", "-z", "--format=")
        search = ("log", "--no-walk", "--stdin", *names, f"-G{'|'.join(ids)}", "--", ".")
        listed = self._rows(*search, data=recent) if recent else []
        self._paths = sorted({path for path in listed if kinds.kind_of(path) in kinds.ENTRY_KINDS})
        self._ids, self._versions = ids, {}

    def _followed(self, commits: Sequence[str]) -> list[list[Version]]:
        """The followed entries that each commit has."""
        asked = os.fsencode("".join(f"{commit}:./{path}\n" for commit in commits for path in self._paths))
        names = self._rows("cat-file", "--batch-check=%(objectname)", data=asked)
        keys = list(zip(self._paths * len(commits), names, strict=False))
        new = [key for key in dict.fromkeys(keys) if key not in self._versions and key[1].isalnum()]
        for key, data in zip(new, self._blobs([name for _, name in new]), strict=True):
            files = (MemoryFile(*each) for each in lines.unpacked(key[0], data).items())
            self._versions[key] = [Version.of(b) for file in files for b in file.blocks if b.id in self._ids]
        size = len(self._paths)
        each_has = (keys[n * size : (n + 1) * size] for n in range(len(commits)))
        return [[version for key in own for version in self._versions.get(key, [])] for own in each_has]

    def _steps(self, entry_id: str) -> Iterator[tuple[str, list[Version], list[Version]]]:
        """Newest first: each commit, with what it has under an id and what its parents have."""
        listed = self._rows("rev-list", "--parents", *self._recent(), "--", *self._paths) if self._paths else []
        for start in range(0, len(listed), _PAGE):
            page = [row.split() for row in listed[start : start + _PAGE]]
            commits = list(dict.fromkeys(commit for row in page for commit in row))
            own = ([version for version in found if version.id == entry_id] for found in self._followed(commits))
            has = dict(zip(commits, own, strict=True))
            for commit, *parents in page:
                yield commit, has[commit], [version for parent in parents for version in has[parent]]

    def versions(self, entry_id: str) -> Iterator[tuple[str, Version]]:
        """Newest first, the commits that changed an entry. One that has it twice holds a merge or a copy."""
        steps = self._steps(entry_id)
        return ((commit, now[0]) for commit, now, before in steps if len(now) == 1 and now[0] not in before)

    def was_removed(self, version: Version) -> bool:
        """Whether some commit removed this very version."""
        return any(before == [version] and not now for _, now, before in self._steps(version.id))

    def at_fork(self, entry_id: str, first: str, second: str) -> Version | None:
        """An entry as it was where two commits parted."""
        found = self._followed([fork])[0] if (fork := self._fork(first, second)) else []
        own = [version for version in found if version.id == entry_id]
        return own[0] if len(own) == 1 else None

    def came_by_git(self, path: str, log: str) -> bool:
        """Whether a file's last change is one that git made or carried, along with lines of the log."""
        names = ("--name-only", "-z", "--relative", "--no-renames", "--diff-filter=AM")
        if not self._root or path in self._rows("diff", *names, "--", path):
            return False
        last = self._rows("rev-list", "--first-parent", "--max-count=1", "HEAD", "--", path)
        ranges = [("--cached",), *((f"{commit}^", commit) for commit in last)]
        grown = ("--name-only", "--diff-filter=M", "--", log)
        return any(self._ask("diff", *each, *names, "--", path) and self._ask("diff", *each, *grown) for each in ranges)

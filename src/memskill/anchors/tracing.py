"""Asking a project's git history what became of a file."""

from __future__ import annotations

import os

from memskill.storage import git, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Work may be merged long after it was committed. Looking further back than this would walk all history.
_SLACK_SECONDS = 90 * 86400
_MOST_VERSIONS = 30
_MOST_CANDIDATES = 50


class Past:
    """The history of a project around `moment`, when an entry was written or last checked."""

    def __init__(self, project: str, moment: int, deadline: float) -> None:
        repo = repository.around(project)
        self._repo = repo if repo and repo.root == project else None
        self._moment = moment
        self._since = f"--since=@{max(moment - _SLACK_SECONDS, 10**8)}"
        self._deadline = deadline

    def _bytes(self, *arguments: str, data: bytes = b"") -> bytes:
        return git.read(self._repo.root, *arguments, data=data, deadline=self._deadline) if self._repo else b""

    def _ask(self, *arguments: str) -> str:
        return os.fsdecode(self._bytes(*arguments))

    def blob(self, name: str) -> bytes | None:
        head, _, body = self._bytes("cat-file", "--batch", data=os.fsencode(f"{name}\n")).partition(b"\n")
        return body[:-1] if head.split()[1:2] == [b"blob"] else None

    def _object(self, commit: str, path: str) -> str:
        return "".join(self._ask("ls-tree", commit, "--", path).split()[2:3])

    def then(self, path: str) -> str:
        """The object that a path named at the moment, if any."""
        commit = self._ask("rev-list", "-1", "--first-parent", f"--before=@{self._moment}", "HEAD").strip()
        return commit and self._object(commit, path)

    def next_version(self, path: str) -> bytes | None:
        """The first version committed since: the closest there is to one that was never committed."""
        commits = self._ask("rev-list", f"--since=@{self._moment}", "HEAD", "--", path).split()
        return self.blob(f"{commits[-1]}:{path}") if commits else None

    def is_left_out(self, path: str) -> bool:
        """Whether a missing file is missing by design: ignored, or outside a sparse checkout."""
        ignored = self._bytes("--no-literal-pathspecs", "check-ignore", "--stdin", data=os.fsencode(path))
        return bool(ignored) or self._ask("ls-files", "-t", "--", path).startswith("S")

    def is_committed(self, path: str) -> bool:
        return bool(self._object("HEAD", path))

    def removal(self, path: str) -> tuple[str, str]:
        """The commit that took a path away, and where to if it was a move."""
        commit = self._ask("log", "-1", "--format=%h", "--no-renames", "--diff-filter=D", self._since, "--", path)
        commit = commit.strip()
        changes = commit and self._ask("diff-tree", "-r", "-z", "-M", "--name-status", "--no-commit-id", commit)
        return commit, _target(changes, path)

    def uncommitted_move(self, path: str, resembles: Callable[[str], bool]) -> str:
        """Where a file went by `git mv`, or by a plain `mv` that git has not been told of."""
        if staged := _target(self._ask("diff-index", "--cached", "-z", "-M", "--name-status", "HEAD"), path):
            return staged
        new = self._ask("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        alike = (each for each in new if each and os.path.splitext(each)[1] == os.path.splitext(path)[1])
        closest = sorted(alike, key=lambda each: os.path.basename(each) != os.path.basename(path))
        return next(filter(resembles, closest[:_MOST_CANDIDATES]), "")

    def culprit(self, path: str, holds: Callable[[bytes], bool]) -> str | None:
        """The commit since which a file has not held; empty if it still does as committed, None if unknown."""
        committed = self.blob(f"HEAD:{path}")
        if committed is None or holds(committed):
            return None if committed is None else ""
        for commit in self._ask("log", f"-{_MOST_VERSIONS}", "--format=%h", self._since, "--", path).split():
            before = self.blob(f"{commit}^:{path}")
            if before is None or holds(before):
                return None if before is None else commit
        return None


def _target(changes: str, path: str) -> str:
    """Where a change took a file or folder. Git calls a file that was moved and rewritten deleted and added."""
    words, moves, added = iter(changes.split("\0")), {}, []
    for status in words:
        name = next(words, "")
        if status.startswith("R"):
            moves[name] = next(words, "")
        elif status == "A":
            added.append(name)
    folders = {
        new.removesuffix(old[len(path) :])
        for old, new in moves.items()
        if old.startswith(f"{path}/") and new.endswith(old[len(path) :])
    }
    name = os.path.basename(path)
    is_common = name.partition(".")[0].lower() in ("__init__", "index", "mod", "main", "readme")
    namesakes = [] if is_common else [each for each in added if os.path.basename(each) == name]
    only = [*folders] or namesakes
    return moves.get(path) or (only[0] if len(only) == 1 else "")

"""Whether one file still is what an entry took it for, and what git says became of it."""

from __future__ import annotations

import os
import re

from memskill.anchors import definitions, prints
from memskill.anchors.verdict import FileVerdict
from memskill.storage import files, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memskill.anchors.prints import Print
    from memskill.entry import Entry

DELETED, MOVED, CHANGED = "file-deleted", "file-moved", "file-changed"

_MOST_MOVES = 8
_UNCOMMITTED = " (not committed yet)"
# Work may be merged long after it was committed. Looking further back than this would walk all history.
_SLACK_SECONDS = 90 * 86400
_MOST_VERSIONS = 30
_MOST_CANDIDATES = 50
_MOST_SOURCES = 300


class FileCheck:
    """`blob` is what the file held, or empty for an entry with no anchor, which is judged from its date."""

    def __init__(
        self,
        project: str,
        locate: Callable[[str], str],
        path: str,
        blob: str,
        entry: Entry,
        moment: int,
        deadline: float,
    ) -> None:
        """`locate` gives the full path of a file of the project, or an empty string."""
        self._locate, self._path, self._blob = locate, path, blob
        self._quotes = prints.cited(entry)
        self._names = prints.named(entry) if definitions.is_source(path) else []
        self._moment = moment
        self._history = _ProjectHistory(project, moment, deadline)
        self.so_far = FileVerdict()  # all that can be said if git runs out of time

    def verdict(self) -> FileVerdict:
        whole = self._of_whole_file()
        data = self._read(whole.moved_to or self._path) if self._names and self._blob else None
        if data is not None and files.blob_id(data).startswith(self._blob):
            here = definitions.found_in(data)
            return whole._replace(defined=[name for name in self._names if name in here])
        old = self._old() if self._names and (data is not None or whole.code) else None
        if old is None:
            return whole
        here = definitions.found_in(data or b"")
        whole = self.so_far = whole._replace(defined=list(filter(old.defines, self._names)))
        left = [name for name in whole.defined if name not in here]
        moves = {name: move for name in left if (move := self._follow(name, old))}
        return (
            self._of_definitions(whole, old, moves) if moves else whole._replace(from_git=whole.from_git or bool(left))
        )

    def _follow(self, name: str, old: Print) -> tuple[str, str] | None:
        """The one file that a definition went to, and when. It is there anew, or begins as it did, or both."""

        def defines(data: bytes | None) -> bool:
            return name in definitions.found_in(data or b"")

        def has_it(commit: str, path: str) -> bool:
            return defines(self._history.blob(f"{commit}:{path}"))

        sources = [path for path in self._history.mentioning(name) if definitions.is_source(path)]
        found = {path: data for path in sources[:_MOST_SOURCES] if defines(data := self._read(path) or b"")}
        if not found:
            return None
        before = self._history.last_holding(self._path, defines)
        new = {path for path in found if before and not has_it(before, path)}
        same = {
            path
            for path, data in found.items()
            if old.has(prints.opening(data, name, definitions.found_in(data)[name]))
        }
        likeliest = (new & same) or new or same
        if len(likeliest) != 1:
            return None
        path = likeliest.pop()
        if not before or before == "HEAD":
            return path, before and _UNCOMMITTED
        commit = before.removesuffix("^")
        return path, f" in commit {commit}" if has_it(commit, path) else ""

    def _of_definitions(self, whole: FileVerdict, old: Print, moves: dict[str, tuple[str, str]]) -> FileVerdict:
        """The entry goes where its definitions went, and stays with its file while anything that it names is there."""
        rest = whole.moved_to or self._path
        homes = list(dict.fromkeys(path for path, _ in moves.values()))
        arrived = [made for path in homes if (made := prints.of(self._read(path) or b""))]
        stayed = prints.of(self._read(rest) or b"")
        only_there = (quote for quote in self._quotes if old.has(quote) and prints.lost(old, arrived, [quote]))
        if stayed and (any(map(stayed.defines, whole.defined)) or any(map(stayed.has, only_there))):
            homes, arrived = [rest, *homes], [stayed, *arrived]
        sentences = [whole.message] if whole.moved_to in homes else []
        for path, when in dict.fromkeys(moves.values()):
            names = ", ".join(f"`{name}`" for name, move in moves.items() if move == (path, when))
            sentences.append(f"{names} moved from {self._path} to {path}{when}.")
        if quote := prints.lost(old, arrived, self._quotes):
            sentences.append(f"None of these files has `{quote}` any more.")
        return whole._replace(code=MOVED, message=" ".join(sentences), from_git=True, homes=homes)

    def _of_whole_file(self) -> FileVerdict:
        full = self._locate(self._path)
        if not self._blob:
            # With no anchor, only a file that was touched since is worth asking git about.
            if os.path.isdir(full) or (os.path.exists(full) and os.stat(full).st_ctime <= self._moment):
                return FileVerdict()
            self._blob = self._history.then(self._path)[:12]
            if not self._blob:
                return FileVerdict()
        if not os.path.exists(full):
            return FileVerdict() if files.has_stub(full) else self._gone()._replace(from_git=True)
        how, old = self._difference(self._path)
        if not (how and old):
            return FileVerdict(from_git=self._history.was_asked and old is None)
        self.so_far = FileVerdict(code=CHANGED, message=f"{self._path} {how}.")
        return FileVerdict(code=CHANGED, message=f"{self._path} {how}{self._blame(self._path, old)}.", from_git=True)

    def _read(self, path: str) -> bytes | None:
        full = self._locate(path)
        return files.read(full) if files.is_readable(full) else None

    def _old(self) -> Print | None:
        if not re.fullmatch("[0-9a-f]{7,64}", self._blob):
            return None
        kept = prints.kept(self._blob)
        if kept and (kept.knows_definitions or not self._names):
            return kept
        if (data := self._history.blob(self._blob)) is None:
            if kept:
                return kept
            data = self._history.next_version(self._path)
            return None if data is None else prints.of(data)
        if found := prints.of(data):
            prints.keep(self._blob, found)
        return found

    def _difference(self, path: str) -> tuple[str, Print | None]:
        data = self._read(path)
        new = None if data is None or files.blob_id(data).startswith(self._blob) else prints.of(data)
        old = self._old() if new else None
        if old is None or new is None:
            return "", None
        return prints.difference(old, new, self._quotes), old

    def _blame(self, path: str, old: Print) -> str:
        def holds(data: bytes) -> bool:
            new = prints.of(data)
            return new is not None and not prints.difference(old, new, self._quotes)

        commit = self._history.culprit(path, holds)
        if commit is None:
            return ""
        return f", since commit {commit}" if commit else _UNCOMMITTED

    def _gone(self) -> FileVerdict:
        if self._history.is_left_out(self._path):
            return FileVerdict()
        missing = self.so_far = FileVerdict(code=DELETED, message=f"{self._path} is not in this checkout.")
        path, when = self._path, ""
        for _ in range(_MOST_MOVES):
            committed = self._history.is_committed(path)
            commit, target = ("", "") if committed else self._history.removal(path)
            if not commit:
                target = self._history.uncommitted_move(path, self._resembles)
            if not (commit or committed or target):
                return missing
            when = f" in commit {commit}" if commit else _UNCOMMITTED
            if not target:
                moved = f" moved to {path}, which" if path != self._path else ""
                return FileVerdict(code=DELETED, message=f"{self._path}{moved} was deleted{when}.")
            path = target
            if os.path.exists(self._locate(path)):
                how, _ = self._difference(path)
                also = f", and {how}" if how else ""
                message = f"{self._path} moved to {path}{when}{also}."
                return FileVerdict(code=MOVED, message=message, moved_to=path)
        return missing

    def _resembles(self, path: str) -> bool:
        data, old = self._read(path), self._old()
        new = None if data is None else prints.of(data)
        if old and new and old.runs:
            return not prints.difference(old, new, ())
        return bool(data) and files.blob_id(data or b"").startswith(self._blob)


class _ProjectHistory:
    """The history of a project around `moment`, when an entry was written or last checked."""

    def __init__(self, project: str, moment: int, deadline: float) -> None:
        repo = repository.around(project)
        self._repo = repo if repo and repo.root == project else None
        self._moment = moment
        self._since = f"--since=@{max(moment - _SLACK_SECONDS, 10**8)}"
        self._deadline = deadline
        self.was_asked = False

    def _bytes(self, *arguments: str, data: bytes = b"") -> bytes:
        from memskill.storage import git

        self.was_asked = True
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
        return self._object(commit, path) if commit else ""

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
        if not commit:
            return "", ""
        changes = self._ask("diff-tree", "-r", "-z", "-M", "--name-status", "--no-commit-id", commit)
        return commit, _target(changes, path)

    def uncommitted_move(self, path: str, resembles: Callable[[str], bool]) -> str:
        """Where a file went by `git mv`, or by a plain `mv` that git has not been told of."""
        if staged := _target(self._ask("diff-index", "--cached", "-z", "-M", "--name-status", "HEAD"), path):
            return staged
        new = self._ask("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        alike = (each for each in new if each and os.path.splitext(each)[1] == os.path.splitext(path)[1])
        closest = sorted(alike, key=lambda each: os.path.basename(each) != os.path.basename(path))
        return next(filter(resembles, closest[:_MOST_CANDIDATES]), "")

    def mentioning(self, word: str) -> list[str]:
        """The files that have a word now, committed or not, but for those that are ignored."""
        return list(filter(None, self._ask("grep", "-lzwFI", "--untracked", "--no-color", "-e", word).split("\0")))

    def last_holding(self, path: str, holds: Callable[[bytes | None], bool]) -> str:
        """`HEAD`, or else the last commit at which a file held, as the next one and `^`. Empty if unknown."""
        if holds(self.blob(f"HEAD:{path}")):
            return "HEAD"
        commits = self._ask("log", f"-{_MOST_VERSIONS}", "--format=%h", self._since, "--", path).split()
        return next((f"{commit}^" for commit in commits if holds(self.blob(f"{commit}^:{path}"))), "")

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

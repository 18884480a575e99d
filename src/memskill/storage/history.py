"""A vault's history: a detached git directory with one commit a change.

Commits go through `git fast-import`, which takes the bytes directly. So there is no git index to lock or to leave
stale, and no ignore rule or line-ending attribute in the vault can alter what is kept.

A change is known by its id and never by its hash. So two histories still know what they have in common after a purge
has rewritten one of them.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from memskill import clock, ids
from memskill.entry import Value
from memskill.errors import HistoryError
from memskill.results import Change
from memskill.storage import files, git
from memskill.storage.places import Place

BRANCH = "refs/heads/main"
# What a sync has pulled. The change that joins it has it as its second parent.
INCOMING = "refs/incoming"
SYNC, PURGE = "sync", "purge"
FILE_MODES = ("100644", "100755")

_START = "Start of history"
_REWRITTEN = "refs/rewritten"
_TRAILERS = {"id": "Change-Id", "op": "Op", "by": "By", "time": "Time", "undoes": "Undoes", "caller": "Caller"}
_LAST_SECOND = 253402300799
# Every commit has a version of the log, so a long history is taken a part at a time.
_BATCH = 100
_PACK_EVERY = 200

T = TypeVar("T")
# A file's bytes as they are to be copied, or None to leave the file out.
FileFilter = Callable[[str, bytes], bytes | None]
# The blob of each file, before and after. No file is an empty string.
BlobPairs = dict[str, tuple[str, str]]


class Commit(Value):
    name: str  # its hash
    parents: tuple[str, ...]
    change: Change  # the start of a history has no `op`


def purged_ids(changes: Iterable[Change]) -> set[str]:
    """The ids of the purged entries. A purge's change holds nothing else of them."""
    return {entry_id for change in changes if change.op == PURGE for entry_id in change.entries}


class CommitStore:
    """A git directory of ours: a vault's history, or the copy of a remote."""

    def __init__(self, path: str) -> None:
        self.path = path

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def git(self, *arguments: str, data: bytes = b"") -> bytes:
        return git.own(self.path, *arguments, data=data)

    def make_empty(self) -> None:
        files.remove_git_files(self.path)
        self.git("init", "--quiet", "--bare", "--template=", "--object-format=sha1", "--initial-branch=main")

    def unlock(self) -> None:
        """For a caller that holds our own lock, a lock of git's is left over from a crash."""
        self._remove("*.lock", "refs/**/*.lock")

    def _remove(self, *patterns: str) -> None:
        for pattern in patterns:
            for path in glob.glob(pattern, root_dir=self.path, recursive=True):
                files.remove_git_files(os.path.join(self.path, path))

    def log(self, *tips: str, limit: int = 0, having: Mapping[str, str] | None = None) -> list[Commit]:
        """Newest first, and never a commit before one that follows from it."""
        options = ["--max-count=1"] if limit == 1 else ["--date-order", f"--max-count={limit or -1}"]
        for field, value in (having or {}).items():
            # Whatever is special in a pattern stands for any character.
            options.append(f"--grep=^{_TRAILERS.get(field, 'Entry')}: {re.sub(r'[^A-Za-z0-9_-]', '.', value)}$")
        text = self.git("log", "-z", "--format=%H%n%P%n%an%n%at%n%B", *options, *tips, "--").decode(errors="replace")
        found, seen = [], set[str]()
        for record in filter(None, reversed(text.split("\0"))):
            name, parents, author, seconds, message, *trailers = [*record.split("\n"), ""]
            change = _read_change(name, author, seconds, message, trailers)
            if message == _START and not parents:
                change = change._replace(id=ids.CHANGE + ids.derived_id(_START, seconds)[1:], op="")
            elif change.id in seen:
                change = _read_change(name, author, seconds, message, [])
            seen.add(change.id)
            found.append(Commit(name=name, parents=tuple(parents.split()), change=change))
        return found[::-1]

    def listing(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and object of each path in a commit."""
        text = self.git("ls-tree", "-rz", commit).decode(errors="surrogateescape")
        rows = (row.partition("\t") for row in text.split("\0") if row)
        return {path: (info[:6], info[-40:]) for info, _, path in rows}

    def tree(self, commit: str = BRANCH) -> dict[str, str]:
        """The blob of each file, by default as of the last change. A symlink or a submodule is no file."""
        return {path: blob for path, (mode, blob) in self.listing(commit).items() if mode in FILE_MODES}

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        wanted = list(set(names) - {""})
        found = {}
        for name, data in zip(wanted, git.objects(self.git, wanted), strict=True):
            if data is None:
                raise git.damaged(self.path, f"object {name} is missing")
            found[name] = data
        return found

    def differences(self, commits: Sequence[Commit], paths: Iterable[str] = ()) -> list[BlobPairs]:
        """What each commit changed. With `paths`, of those files alone."""
        asked = "".join(f"{' '.join([commit.name, *commit.parents[:1]])}\n" for commit in commits).encode()
        output = self.git("--literal-pathspecs", "diff-tree", "--stdin", "-r", "-z", "--root", "--", *paths, data=asked)
        found: dict[str, BlobPairs] = {commit.name: {} for commit in commits}
        parts, name = iter(output.decode(errors="surrogateescape").split("\0")), ""
        for part in parts:
            if part.startswith(":"):
                old_mode, new_mode, old, new, _ = part[1:].split()
                found[name][next(parts)] = old if old_mode in FILE_MODES else "", new if new_mode in FILE_MODES else ""
            else:
                name = part
        return [found[commit.name] for commit in commits]

    def written(self, commits: Sequence[Commit], wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
        """Every version of the wanted files that these commits wrote."""
        for batch in _batches(commits):
            changed = ((path, new) for pairs in self.differences(batch) for path, (_, new) in pairs.items())
            versions = dict.fromkeys((path, blob) for path, blob in changed if blob and wanted(path))
            blobs = self.blobs(blob for _, blob in versions)
            yield from ((path, blobs[blob]) for path, blob in versions)

    def _import(self, *parts: bytes) -> list[str]:
        """Return the names of the commits that the stream asks for."""
        return (
            self.git("fast-import", "--quiet", "--done", "--force", data=b"".join([*parts, b"done\n"])).decode().split()
        )

    def copy_from(
        self,
        source: CommitStore,
        commits: Sequence[Commit],
        known: Sequence[Commit],
        ref: str,
        *,
        takes: Callable[[str], bool],
        keep: FileFilter,
        reword: Callable[[Change], Change],
    ) -> str:
        """Add the `commits` that are not among our `known` ones, each on the parents that it had.

        Point `ref` at the newest, and return its name. A path that it never `takes` is neither written nor removed.
        """
        here = {commit.change.id: commit.name for commit in known}
        shared = {commit.name: here[commit.change.id] for commit in commits if commit.change.id in here}
        names = dict(shared)
        for batch in _batches([commit for commit in reversed(commits) if commit.name not in shared]):
            changed = []
            for commit, pairs in zip(batch, source.differences(batch), strict=True):
                new = {path: blob for path, (_, blob) in pairs.items()}
                if commit.parents and commit.parents[0] in shared:
                    # Our version of the parent may have been filtered otherwise, or not at all.
                    before, after = self.tree(shared[commit.parents[0]]), source.tree(commit.name)
                    new = {path: after.get(path, "") for path in before | after if before.get(path) != after.get(path)}
                changed.append({path: blob for path, blob in new.items() if takes(path)})
            parts, objects = self._filtered(source, changed, keep)
            for mark, (commit, new) in enumerate(zip(batch, changed, strict=True), 1):
                parents = [names[parent] for parent in commit.parents]
                parts += [
                    _header(ref, reword(commit.change), parents, mark),
                    _files({path: objects.get((path, blob)) for path, blob in new.items()}),
                    b"get-mark :%d\n" % mark,
                ]
                names[commit.name] = f":{mark}"
            names.update(zip((commit.name for commit in batch), self._import(*parts), strict=True))
        self.git("update-ref", ref, names[commits[0].name])
        return names[commits[0].name]

    def _filtered(
        self, source: CommitStore, changed: Sequence[Mapping[str, str]], keep: FileFilter
    ) -> tuple[list[bytes], dict[tuple[str, str], str]]:
        """What is kept of each version, for `fast-import`, and the name that a commit can give for it.

        Each file's versions come together, since git stores a blob as its difference from the one just before.
        """
        versions = dict.fromkeys(version for new in changed for version in new.items() if version[1])
        blobs = source.blobs(blob for _, blob in versions)
        parts, objects = [], {}
        for mark, (path, blob) in enumerate(sorted(versions, key=lambda version: version[0]), _BATCH + 1):
            kept = keep(path, blobs[blob])
            if source is self and kept == blobs[blob]:
                objects[path, blob] = blob
            elif kept is not None:
                parts.append(b"blob\nmark :%d\n" % mark + _data(kept))
                objects[path, blob] = f":{mark}"
        return parts, objects

    def amend(
        self, ref: str, commit: Commit, listing: Mapping[str, tuple[str, str]], contents: Mapping[str, bytes | None]
    ) -> str:
        """Write a commit like this one that holds just the listed objects and the new contents. Return its name."""
        rows = (
            b"M %s %s %s\n" % (mode.encode(), name.encode(), _quoted(path)) for path, (mode, name) in listing.items()
        )
        header = _header(ref, commit.change, commit.parents)
        return self._import(header, b"deleteall\n", *rows, _files(contents), b"get-mark :1\n")[0]


class History(CommitStore):
    """The changes of one vault. Whoever writes to it holds the vault's lock."""

    def __init__(self, place: Place) -> None:
        super().__init__(place.state("history.git"))
        self._commits: dict[str, Commit] = {}

    def create(self) -> None:
        """Start an empty history. It is built aside and renamed, so it never exists half made."""
        building = CommitStore(f"{self.path}.new")
        building.make_empty()
        building._import(_header(BRANCH, Change(id="", op="", message=_START, time=clock.now(), by=""), ()), _files({}))
        os.rename(building.path, self.path)

    def commit(self, change: Change, contents: Mapping[str, bytes | None]) -> None:
        self.unlock()
        parents = [f"{BRANCH}^0"]
        if change.op == SYNC:
            parents.append(f"{INCOMING}^0")
        self._import(_header(BRANCH, change, parents), _files(contents))
        if int(ids.checksum(change.id), 16) % _PACK_EVERY == 0:
            with suppress(HistoryError):
                self.git("-c", "gc.auto=1000", "gc", "--auto", "--quiet")

    def commits(self, limit: int = 0) -> list[Commit]:
        return self.log(BRANCH, limit=limit) if self.exists else []

    def changes(self, limit: int = 0, *, having: Mapping[str, str] | None = None) -> list[Change]:
        """The latest changes, newest first; all if `limit` is 0. With `having`, those with any of these values."""
        listed = self.log(BRANCH, limit=limit, having=having) if self.exists else []
        if not listed:
            return []
        own = set(self.git("rev-list", "--first-parent", BRANCH).decode().split())
        found: list[Change] = []
        undone: set[str] = set()
        for commit in listed:
            change = commit.change
            # That another machine pulled is no change to this vault.
            if change.op and (change.op != SYNC or commit.name in own):
                self._commits[change.id] = commit
                found.append(change._replace(undone=change.id in undone, pulled=commit.name not in own))
            if change.id not in undone:
                undone.add(change.undoes)
        return found

    def touched(self, changes: Iterable[Change], paths: Iterable[str] = ()) -> dict[str, BlobPairs]:
        """What each of these did, by its id. They come from `changes`. With `paths`, to those files alone."""
        listed = [self._commits[change.id] for change in changes]
        found = zip(listed, self.differences(listed, paths), strict=True)
        return {commit.change.id: pairs for commit, pairs in found if pairs}

    def contents(self, pairs: Mapping[T, tuple[str, str]]) -> dict[T, tuple[bytes | None, bytes | None]]:
        """What pairs of blobs from `touched` hold."""
        blobs = self.blobs(blob for pair in pairs.values() for blob in pair)
        return {key: (blobs.get(before), blobs.get(after)) for key, (before, after) in pairs.items()}

    def versions(self, change: Change) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Each file that a change touched, before and after."""
        return self.contents(self.touched([change]).get(change.id, {}))

    def rewrite(self, keep: FileFilter, reword: Callable[[Change], Change]) -> None:
        """Pass all of history through a filter, and leave no object of what it was."""
        self.unlock()
        tip = self.copy_from(self, self.commits(), (), _REWRITTEN, takes=lambda _: True, keep=keep, reword=reword)
        self.git("update-ref", BRANCH, tip)
        refs = self.git("for-each-ref", "--format=%(refname)").decode().split()
        self.git("update-ref", "--stdin", data="".join(f"delete {ref}\n" for ref in refs if ref != BRANCH).encode())
        # A killed git leaves these: a pack that is kept from repacking, half a pack, a report that quotes its input.
        self._remove("objects/pack/*.keep", "objects/pack/.tmp-*", "objects/**/tmp_*", "fast_import_crash_*", "logs")
        self.git("-c", "repack.writeBitmaps=false", "repack", "-a", "-d", "-n", "--quiet")
        self.git("prune", "--expire=now")
        self._remove("objects/info/commit-graph")


def _batches(commits: Sequence[Commit]) -> Iterator[Sequence[Commit]]:
    return (commits[at : at + _BATCH] for at in range(0, len(commits), _BATCH))


def _read_change(name: str, author: str, seconds: str, message: str, lines: list[str]) -> Change:
    """A commit that was made with plain git, as a remote may have, reads as an external change."""
    trailers = [line.partition(": ")[::2] for line in lines]
    values = {field: dict(trailers).get(key, "") for field, key in _TRAILERS.items()}
    is_timed = values["time"].endswith("Z") and clock.parse(values["time"]) is not None
    if not (is_timed and all(ids.is_id(values[field]) for field in ("id", "op", "by"))):
        moment = datetime.fromtimestamp(min(int(seconds) if seconds.isdecimal() else 0, _LAST_SECOND), UTC)
        time, change_id = clock.sortable(clock.stamp(moment)), ids.CHANGE + ids.derived_id(name)[1:]
        return Change(id=change_id, op="external", by="external", time=time, message=message, author=author)
    return Change(
        id=values["id"],
        op=values["op"],
        by=values["by"],
        time=values["time"],
        undoes=values["undoes"] if ids.is_id(values["undoes"]) else "",
        caller=values["caller"],
        message=message,
        author=author,
        entries=tuple(value for key, value in trailers if key == "Entry" and ids.is_id(value)),
    )


def _header(ref: str, change: Change, parents: Sequence[str], mark: int = 1) -> bytes:
    """A commit for `git fast-import`, up to its files."""
    message = [" ".join(change.message.split())]
    if change.op:
        message += [
            "",
            *(f"{key}: {getattr(change, field)}" for field, key in _TRAILERS.items() if getattr(change, field)),
        ]
        message += [f"Entry: {entry_id}" for entry_id in change.entries]
    author = re.sub(r"[<>\x00-\x1f]", "", change.author).strip() or "memskill"
    when = f"<memskill@localhost> {max(0, int(clock.seconds(change.time)))} +0000"
    start = f"commit {ref}\nmark :{mark}\nauthor {author} {when}\ncommitter memskill {when}\n"
    if not parents:
        start = f"reset {ref}\n{start}"
    ancestry = "".join(f"{'merge' if n else 'from'} {parent}\n" for n, parent in enumerate(parents))
    return start.encode() + _data("\n".join([*message, ""]).encode()) + ancestry.encode()


def _files(contents: Mapping[str, bytes | str | None]) -> bytes:
    """The rest of a commit. A string names a blob. Deletions come first, as a file may take the place of a folder."""
    rows = [b"D %s\n" % _quoted(path) for path, data in contents.items() if data is None]
    for path, data in contents.items():
        if isinstance(data, str):
            rows.append(b"M 100644 %s %s\n" % (data.encode(), _quoted(path)))
        elif data is not None:
            rows.append(b"M 100644 inline %s\n" % _quoted(path) + _data(data))
    return b"".join([*rows, b"\n"])


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda m: b"\\%03o" % m[0][0], path.encode("utf-8", "surrogateescape"))

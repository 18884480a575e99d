"""Changes as git commits: reading them, writing them, and copying them through a filter.

A change is known by its id and never by its hash. So two histories still know what they have in common after a purge
has rewritten one of them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from memskill import clock, ids
from memskill.entry import Value
from memskill.results import Change
from memskill.storage import git

START = "Start of history"
FILE_MODES = ("100644", "100755")

_TRAILERS = {"id": "Change-Id", "op": "Op", "by": "By", "time": "Time", "undoes": "Undoes", "caller": "Caller"}
_LAST_SECOND = 253402300799
# Every commit has a version of the log, so a long history is taken a part at a time.
_BATCH = 100
_MANY = 500

# A file's bytes as they are to be copied, or None to leave the file out.
Filter = Callable[[str, bytes], bytes | None]


class Commit(Value):
    name: str  # its hash
    parents: tuple[str, ...]
    change: Change  # the start of a history has no `op`


def read(git_dir: str, *tips: str, limit: int = 0, having: Mapping[str, str] | None = None) -> list[Commit]:
    """Newest first, and never a commit before one that follows from it."""
    options = ["--max-count=1"] if limit == 1 else ["--date-order", f"--max-count={limit or -1}"]
    for field, value in (having or {}).items():
        # Whatever is special in a pattern stands for any character.
        options.append(f"--grep=^{_TRAILERS.get(field, 'Entry')}: {re.sub(r'[^A-Za-z0-9_-]', '.', value)}$")
    text = git.own(git_dir, "log", "-z", "--format=%H%n%P%n%an%n%at%n%B", *options, *tips, "--")
    found, seen = [], set[str]()
    for record in reversed(list(filter(None, text.decode(errors="replace").split("\0")))):
        name, parents, author, seconds, message, *rest = [*record.split("\n"), ""]
        change = _change(name, author, seconds, message, rest)
        if message == START and not parents:
            change = change._replace(id=ids.CHANGE + ids.derived_id(START, seconds)[1:], op="")
        elif change.id in seen:
            change = _change(name, author, seconds, message, [])
        seen.add(change.id)
        found.append(Commit(name=name, parents=tuple(parents.split()), change=change))
    return found[::-1]


def _change(name: str, author: str, seconds: str, message: str, rest: list[str]) -> Change:
    """A commit that was made with plain git, as a remote may have, reads as an external change."""
    trailers = [line.partition(": ")[::2] for line in rest]
    values = {field: dict(trailers).get(key, "") for field, key in _TRAILERS.items()}
    is_timed = values["time"].endswith("Z") and clock.parse(values["time"]) is not None
    if not (is_timed and all(ids.is_id(values[field]) for field in ("id", "op", "by"))):
        moment = datetime.fromtimestamp(min(int(seconds) if seconds.isdecimal() else 0, _LAST_SECOND), UTC)
        time, made = clock.sortable(clock.stamp(moment)), ids.CHANGE + ids.derived_id(name)[1:]
        return Change(id=made, op="external", by="external", time=time, message=message, author=author)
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


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda m: b"\\%03o" % m[0][0], path.encode("utf-8", "surrogateescape"))


def stream(
    ref: str, change: Change, parents: Sequence[str], contents: Mapping[str, bytes | None], mark: int = 1
) -> bytes:
    """One commit for `git fast-import`."""
    trailers = [f"{key}: {value}" for field, key in _TRAILERS.items() if (value := getattr(change, field))]
    trailers += [f"Entry: {entry_id}" for entry_id in change.entries]
    message = "\n".join([" ".join(change.message.split()), *(["", *trailers] if change.op else []), ""])
    author = re.sub(r"[<>\x00-\x1f]", "", change.author).strip() or "memskill"
    when = f"<memskill@localhost> {max(0, int(datetime.fromisoformat(change.time).timestamp()))} +0000"
    head = f"commit {ref}\nmark :{mark}\nauthor {author} {when}\ncommitter memskill {when}\n"
    parts = [(head if parents else f"reset {ref}\n{head}").encode(), _data(message.encode())]
    parts += [f"{'merge' if n else 'from'} {parent}\n".encode() for n, parent in enumerate(parents)]
    return b"".join([*parts, *_files(contents), b"\n"])


def _files(contents: Mapping[str, bytes | None]) -> Iterator[bytes]:
    for path, data in sorted(contents.items(), key=lambda pair: pair[1] is not None):
        yield b"D %s\n" % _quoted(path) if data is None else b"M 100644 inline %s\n" % _quoted(path) + _data(data)


def write(git_dir: str, data: bytes) -> str:
    return git.own(git_dir, "fast-import", "--quiet", "--done", "--force", data=data + b"done\n").decode()


def listing(git_dir: str, commit: str) -> list[tuple[str, str, str]]:
    """The path, mode and object of all that a commit holds."""
    text = git.own(git_dir, "ls-tree", "-rz", commit).decode(errors="surrogateescape")
    return [(path, info[:6], info[-40:]) for info, _, path in (row.partition("\t") for row in text.split("\0")) if path]


def tree(git_dir: str, commit: str) -> dict[str, str]:
    """The blob of each file. A symlink or a submodule is no file."""
    return {path: blob for path, mode, blob in listing(git_dir, commit) if mode in FILE_MODES}


def blobs(git_dir: str, names: Iterable[str]) -> dict[str, bytes]:
    wanted = "".join(f"{name}\n" for name in set(names) if name).encode()
    output = git.own(git_dir, "cat-file", "--batch", data=wanted) if wanted else b""
    found, at = {}, 0
    while at < len(output):
        start = output.index(b"\n", at) + 1
        name, *rest = output[at:start].decode().split()
        if rest == ["missing"]:
            raise git.damaged(git_dir, f"object {name} is missing")
        found[name] = output[start : start + int(rest[1])]
        at = start + int(rest[1]) + 1
    return found


def differences(
    git_dir: str, commits: Sequence[Commit], paths: Iterable[str] = ()
) -> dict[str, dict[str, tuple[str, str]]]:
    """For each commit, the blob of each file that it changed, before and after. No file is an empty string."""
    asked = "".join(f"{' '.join([commit.name, *commit.parents[:1]])}\n" for commit in commits).encode()
    output = git.own(
        git_dir, "--literal-pathspecs", "diff-tree", "--stdin", "-r", "-z", "--root", "--", *paths, data=asked
    )
    found: dict[str, dict[str, tuple[str, str]]] = {commit.name: {} for commit in commits}
    parts, name = iter(output.decode(errors="surrogateescape").split("\0")), ""
    for part in parts:
        if part.startswith(":"):
            old_mode, new_mode, old, new, _ = part[1:].split()
            found[name][next(parts)] = (old * (old_mode in FILE_MODES), new * (new_mode in FILE_MODES))
        else:
            name = part
    return found


def _batches(commits: Sequence[Commit]) -> Iterator[Sequence[Commit]]:
    return (commits[at : at + _BATCH] for at in range(0, len(commits), _BATCH))


def versions(git_dir: str, commits: Sequence[Commit], wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """Every version of the wanted files that these commits wrote."""
    for batch in _batches(commits):
        changed = differences(git_dir, batch).values()
        pairs = dict.fromkeys(
            (path, new) for each in changed for path, (_, new) in each.items() if new and wanted(path)
        )
        read = blobs(git_dir, (blob for _, blob in pairs))
        yield from ((path, read[blob]) for path, blob in pairs)


class Copier:
    """Adds the changes of one history to another, each on the parents that it had."""

    def __init__(self, source: str, target: str, takes: Callable[[str], bool]) -> None:
        """Files that it never `takes` are neither written nor removed."""
        self._source, self._target, self._takes = source, target, takes

    def copy(
        self,
        commits: Sequence[Commit],
        known: Sequence[Commit],
        ref: str,
        *,
        keep: Filter = lambda _, data: data,
        reword: Callable[[Change], Change] = lambda change: change,
    ) -> str:
        """Copy the `commits` that are not among the target's `known` ones. Point `ref` at the newest, and return it."""
        there = {commit.change.id: commit.name for commit in known}
        old = {commit.name: there[commit.change.id] for commit in commits if commit.change.id in there}
        names = dict(old)
        for batch in _batches([commit for commit in reversed(commits) if commit.name not in old]):
            changed = self._changed(batch, old)
            read = blobs(self._source, (blob for each in changed for blob in each.values()))
            parts = []
            for mark, (commit, each) in enumerate(zip(batch, changed, strict=True), 1):
                contents = {path: keep(path, read[blob]) if blob else None for path, blob in each.items()}
                parents = [names[parent] for parent in commit.parents]
                parts += [stream(ref, reword(commit.change), parents, contents, mark), b"get-mark :%d\n" % mark]
                names[commit.name] = f":{mark}"
            made = write(self._target, b"".join(parts)).split()
            names |= {commit.name: name for commit, name in zip(batch, made, strict=True)}
        git.own(self._target, "update-ref", ref, names[commits[0].name])
        if len(names) - len(old) > _MANY and self._source != self._target:
            # `fast-import` stores each version of the log whole.
            git.own(self._target, "repack", "-a", "-d", "-n", "--quiet")
        return names[commits[0].name]

    def _changed(self, batch: Sequence[Commit], old: Mapping[str, str]) -> list[dict[str, str]]:
        found = []
        for commit, pairs in zip(batch, differences(self._source, batch).values(), strict=True):
            changed = {path: new for path, (_, new) in pairs.items()}
            if commit.parents and commit.parents[0] in old:
                # The target's version of the parent may have been filtered otherwise, or not at all.
                before, after = tree(self._target, old[commit.parents[0]]), tree(self._source, commit.name)
                changed = {path: after.get(path, "") for path in before | after if before.get(path) != after.get(path)}
            found.append({path: blob for path, blob in changed.items() if self._takes(path)})
        return found


def amend(
    git_dir: str,
    ref: str,
    commit: Commit,
    others: Mapping[str, tuple[str, str]],
    contents: Mapping[str, bytes | None],
    takes: Callable[[str], bool],
) -> str:
    """A commit like this one, in which the paths that are not taken are the `others` and the new `contents`."""
    own = {path: (mode, name) for path, mode, name in listing(git_dir, commit.name) if takes(path)}
    rows = (
        b"M %s %s %s\n" % (mode.encode(), name.encode(), _quoted(path))
        for path, (mode, name) in {**others, **own}.items()
    )
    head = stream(ref, commit.change, commit.parents, {}).removesuffix(b"\n")
    return write(git_dir, b"".join([head, b"deleteall\n", *rows, *_files(contents), b"\nget-mark :1\n"])).strip()

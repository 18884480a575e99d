"""A vault's history: a detached git directory with one commit a change.

Commits go through `git fast-import`, which takes the bytes directly. So there is no git index to lock or to leave
stale, and no ignore rule or line-ending attribute in the vault can alter what is kept.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from memskill import clock, ids
from memskill.errors import HistoryError
from memskill.results import Change
from memskill.storage import files, git
from memskill.storage.places import Place

_BRANCH = "refs/heads/main"
_TRAILERS = {"id": "Change-Id", "op": "Op", "by": "By", "time": "Time", "undoes": "Undoes", "caller": "Caller"}
_PACK_EVERY = 200

T = TypeVar("T")


class History:
    def __init__(self, place: Place) -> None:
        self.path = place.state("history.git")
        self._commits: dict[str, str] = {}

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def create(self) -> None:
        """Start an empty history. It is built aside and renamed, so it never exists half made."""
        building = f"{self.path}.new"
        shutil.rmtree(building, ignore_errors=True)
        git.own(building, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", "--initial-branch=main")
        root = _header("memskill", clock.now(), "Start of history\n")
        git.own(building, "fast-import", "--quiet", "--done", data=root + b"done\n")
        os.rename(building, self.path)

    def tree(self) -> dict[str, str]:
        """The blob of each file, as of the last change."""
        rows = (row.partition("\t") for row in git.own(self.path, "ls-tree", "-rz", _BRANCH).decode().split("\0"))
        return {path: info[-40:] for info, _, path in rows if path}

    def commit(self, change: Change, contents: Mapping[str, bytes | None]) -> None:
        """Record a change. The caller holds the vault's lock, so a lock of git's own is left over from a crash."""
        for name in (f"{_BRANCH}.lock", "HEAD.lock", "packed-refs.lock"):
            files.remove(os.path.join(self.path, name))
        trailers = [f"{key}: {value}" for name, key in _TRAILERS.items() if (value := getattr(change, name))]
        trailers += [f"Entry: {entry_id}" for entry_id in change.entries]
        message = "\n".join([" ".join(change.message.split()), "", *trailers, ""])
        stream = [_header(change.author, change.time, message), f"from {_BRANCH}^0\n".encode()]
        for path, data in contents.items():
            quoted = b'"%s"' % re.sub(rb'["\\\n]', lambda m: b"\\%03o" % m[0][0], path.encode())
            stream.append(b"D %s\n" % quoted if data is None else b"M 100644 inline %s\n%s" % (quoted, _data(data)))
        git.own(self.path, "fast-import", "--quiet", "--done", data=b"".join([*stream, b"done\n"]))
        if int(ids.checksum(change.id), 16) % _PACK_EVERY == 0:
            with suppress(HistoryError):
                git.own(self.path, "-c", "gc.auto=1000", "gc", "--auto", "--quiet")

    def changes(self, limit: int = 0, *, having: Mapping[str, str] | None = None) -> list[Change]:
        """The latest changes, newest first; all if `limit` is 0. With `having`, those with any of these values."""
        if not self.exists:
            return []
        options = [f"--max-count={limit}"] if limit else []
        for name, value in (having or {}).items():
            # Whatever is special in a pattern stands for any character.
            options.append(f"--grep=^{_TRAILERS.get(name, 'Entry')}: {re.sub(r'[^A-Za-z0-9_-]', '.', value)}$")
        text = git.own(self.path, "log", "-z", "--format=%H%n%an%n%B", *options, _BRANCH).decode(errors="replace")
        found: dict[str, Change] = {}
        undone: set[str] = set()
        for record in filter(None, text.split("\0")):
            commit, author, message, *rest = record.split("\n")
            trailers = [line.partition(": ")[::2] for line in rest]
            values = {name: dict(trailers).get(key, "") for name, key in _TRAILERS.items()}
            if not values["id"]:
                continue
            self._commits[values["id"]] = commit
            found[values["id"]] = Change(
                id=values["id"],
                op=values["op"],
                by=values["by"],
                undoes=values["undoes"],
                caller=values["caller"],
                message=message,
                author=author,
                time=values["time"],
                entries=tuple(value for key, value in trailers if key == "Entry"),
                undone=values["id"] in undone,
            )
            if values["id"] not in undone:
                undone.add(values["undoes"])
        return list(found.values())

    def versions(self, change: Change) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Each file that a change touched, before and after. The change comes from `changes`."""
        return self.contents(self.touched([change]).get(change.id, {}))

    def touched(self, changes: Iterable[Change], paths: Iterable[str] = ()) -> dict[str, dict[str, tuple[str, str]]]:
        """For each change, the blobs of each file before and after it. With `paths`, of those files alone."""
        by_commit = {self._commits[change.id]: change.id for change in changes}
        command = ("--literal-pathspecs", "diff-tree", "-r", "-z", "--stdin", "--", *paths)
        output = git.own(self.path, *command, data="".join(f"{commit}\n" for commit in by_commit).encode())
        found: dict[str, dict[str, tuple[str, str]]] = {}
        parts = filter(None, output.decode().split("\0"))
        for part in parts:
            if part in by_commit:
                pairs = found[by_commit[part]] = {}
            else:
                before, after = part.split()[2:4]
                pairs[next(parts)] = before, after
        return found

    def contents(self, pairs: Mapping[T, tuple[str, str]]) -> dict[T, tuple[bytes | None, bytes | None]]:
        """What pairs of blobs from `touched` hold."""
        blobs = self._blobs({blob for pair in pairs.values() for blob in pair if blob.strip("0")})
        return {key: (blobs.get(before), blobs.get(after)) for key, (before, after) in pairs.items()}

    def _blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        output = git.own(self.path, "cat-file", "--batch", data="".join(f"{name}\n" for name in names).encode())
        blobs, at = {}, 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            name, *rest = output[at:start].decode().split()
            if rest == ["missing"]:
                raise git.damaged(self.path, f"object {name} is missing")
            blobs[name] = output[start : start + int(rest[1])]
            at = start + int(rest[1]) + 1
        return blobs


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _header(author: str, time: str, message: str) -> bytes:
    name = re.sub(r"[<>\x00-\x1f]", "", author).strip() or "memskill"
    when = f"<memskill@localhost> {int(datetime.fromisoformat(time).timestamp())} +0000"
    return f"commit {_BRANCH}\nauthor {name} {when}\ncommitter memskill {when}\n".encode() + _data(message.encode())

"""Which of a project's files an entry names, and whether they still bear it out.

A verdict is cached until its file, or the commit that it came from, changes.
"""

from __future__ import annotations

import os
import re
import time
from functools import partial

from memskill import clock, ids, kinds
from memskill.anchors import lookup
from memskill.errors import HistoryError, ReadOnlyError
from memskill.storage import files, places, repository
from memskill.storage.files import UNSETTLED, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.entry import Entry

    Finding = tuple[str, str, str, str]

_MOST_KEPT = 3000
_MOST_PATHS = 20
# In an anchor, in place of a blob.
FOLDER, ABSENT = "folder", "absent"
_MOST_TEXT = 20_000
_MEMORY = (kinds.TOPIC, kinds.JOURNAL, kinds.CATALOG, kinds.MEMORY_INDEX)


def plain_path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").rstrip("/")


def bare(name: str) -> str:
    """People write more than the path: backticks, a line number, a remark."""
    return plain_path(re.split(r"`| \(| [—–-] |:\d", name.lstrip("`"))[0].strip())


def inside(project: str, path: str) -> str:
    """The full path, or an empty string if it leads out of the project. A cloned entry may name anything."""
    if not path.isprintable() or os.path.isabs(path) or {"..", ".git"}.intersection(path.split("/")):
        return ""
    full = os.path.realpath(os.path.join(project, path))
    return full if full.startswith(project + os.sep) else ""


def listed(project: str, entry: Entry) -> list[str]:
    anchored = held(entry)

    def is_exact(name: str) -> bool:
        return name in anchored or os.path.exists(inside(project, name))

    return [name.rstrip("/") if is_exact(name) else bare(name) for name in entry.files]


def in_text(project: str, entry: Entry) -> list[str]:
    """The words that may be paths. Memory's own files change all the time, so they do not count."""
    text = f"{entry.title}\n{entry.summary}\n{entry.text[:_MOST_TEXT]}".replace(project + os.sep, "")
    words = (word.rstrip("./").removeprefix("./") for word in re.split(r"[\s`'\"*()\[\]<>,;:!?#=|，。、（）]+", text))
    found = (word for word in words if ("/" in word or "." in word) and len(word) < 200 and word[0] not in "/~$")
    return [
        path
        for path in dict.fromkeys(found)
        if kinds.kind_of(path) not in _MEMORY and path != "log.md" and not path.startswith(f"{places.SHARED}/")
    ]


def held(entry: Entry) -> dict[str, str]:
    """What each anchored file held, by its path."""
    return {path: blob for path, _, blob in (anchor.rpartition("@") for anchor in entry.anchors) if path}


def _moment(entry: Entry) -> int:
    """When an entry was last known to be right. Where only the day is known, its end, which errs towards silence."""
    if entry.created and not entry.updated:
        return int(clock.seconds(entry.created))
    day = (clock.parse(entry.updated or entry.date) or "")[:10]
    return int(clock.seconds(f"{day}T23:59:59")) if "1980" < day < "3000" else 0


def _watched(project: str, entry: Entry) -> dict[str, str]:
    """The paths to check, with what each held. An entry that another tool wrote has only its date to go by."""
    paths = []
    if _moment(entry):
        paths = listed(project, entry)
        if not entry.by:
            paths += [path for path in in_text(project, entry) if os.path.exists(inside(project, path.split("/")[0]))]
    blobs = dict.fromkeys(paths, "") | held(entry)
    present = [(path, blob) for path, blob in blobs.items() if blob != ABSENT]
    return dict(present[:_MOST_PATHS])


class Checker:
    """Past the deadline, only what is cached is reported."""

    def __init__(self, project: str, deadline: float) -> None:
        self._project = project
        self._deadline = deadline
        self._cache: dict[str, Any] | None = None
        self._is_changed = False
        self._head: str | None = None

    def __enter__(self) -> Checker:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_changed:
            kept = {name: dict(list(self._part(name).items())[-_MOST_KEPT:]) for name in ("verdicts", "moves")}
            try:
                files.write_state(lookup.cache_file(self._project), kept, sync=False)
            except ReadOnlyError:
                return

    def _part(self, name: str) -> dict[str, Any]:
        if self._cache is None:
            stored = files.read_state(lookup.cache_file(self._project))
            self._cache = {name: part for name, part in stored.items() if isinstance(part, dict)}
        part: dict[str, Any] = self._cache.setdefault(name, {})
        return part

    def findings(self, entry: Entry) -> list[Finding]:
        found = []
        for path, blob in _watched(self._project, entry).items():
            if inside(self._project, path):
                code, message, moved_to = self._verdict(entry, path, blob)
                if code:
                    found.append((path, code, message, moved_to))
        return found

    def _signature(self, path: str) -> str:
        try:
            return str(signature(os.stat(os.path.join(self._project, path)), settled_only=True))
        except OSError:
            return "none"

    def _state(self, path: str, moved_to: str, from_git: bool) -> list[str]:
        """All that a verdict depends on, besides its entry."""
        if from_git and self._head is None:
            repo = repository.around(self._project)
            self._head = repo.head if repo else ""
        head = self._head if from_git else None
        return [self._signature(path), self._signature(moved_to) if moved_to else "-", head or "-"]

    def _verdict(self, entry: Entry, path: str, blob: str) -> tuple[str, str, str]:
        key = ids.checksum(f"{path}@{blob} {_moment(entry)} {entry.title} {entry.summary} {entry.text}")
        match self._part("verdicts").get(key):
            case [str(code), str(message), str(moved_to), bool(from_git), state]:
                if state == self._state(path, moved_to, from_git):
                    return code, message, moved_to
        if time.monotonic() > self._deadline:
            return "", "", ""
        from memskill.anchors import judging

        before = self._signature(path)
        locate = partial(inside, self._project)
        check = judging.FileCheck(self._project, locate, path, blob, entry, _moment(entry), self._deadline)
        try:
            verdict = check.verdict()
        except (HistoryError, OSError):
            return check.so_far.code, check.so_far.message, ""
        state = self._state(path, verdict.moved_to, verdict.from_git)
        if str(UNSETTLED) not in state and state[0] == before:
            self._part("verdicts").pop(key, None)
            self._part("verdicts")[key] = [verdict.code, verdict.message, verdict.moved_to, verdict.from_git, state]
            self._is_changed = True
        if verdict.moved_to and self._part("moves").get(path) != verdict.moved_to:
            self._part("moves")[path] = verdict.moved_to
            self._is_changed = True
        return verdict.code, verdict.message, verdict.moved_to

"""Which of a project's files an entry names, and whether they still bear it out.

A verdict is cached until its file, or the commit that it came from, changes.
"""

from __future__ import annotations

import os
import re
import time
from functools import partial

from memskill import clock, ids, kinds
from memskill.anchors import definitions, lookup
from memskill.anchors.verdict import FileVerdict
from memskill.errors import HistoryError, ReadOnlyError
from memskill.storage import files, places, repository
from memskill.storage.files import UNSETTLED, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.entry import Entry

    Finding = tuple[str, str, str, str]  # a path, a code, a message, and the path that takes its place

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


def keys_of(entry: Entry) -> list[str]:
    """The keys under which `lookup.keys` finds an entry: its files, and each with the names that it may define."""
    anchored = [path for path, blob in held(entry).items() if blob != ABSENT]
    paths = [path for name in entry.files for path in (plain_path(name), bare(name)) if path] + anchored
    sources = list(filter(definitions.is_source, dict.fromkeys(paths)))[:_MOST_PATHS]
    if not sources:
        return paths
    from memskill.anchors import prints

    return paths + [lookup.key(path, name) for name in prints.named(entry) for path in sources]


class Checker:
    """Past the deadline, only what is cached is reported."""

    def __init__(self, project: str, deadline: float) -> None:
        self._project = project
        self._deadline = deadline
        self._file = lookup.cache_file(project, "verdicts")
        self._verdicts: dict[str, Any] | None = None
        self._is_changed = False
        self._head: str | None = None
        self._moves: dict[str, str] = {}
        self._defined: list[str] = []

    def __enter__(self) -> Checker:
        return self

    def __exit__(self, *_: object) -> None:
        lookup.note(self._project, self._moves, self._defined)
        if self._is_changed and self._verdicts:
            try:
                files.write_state(self._file, dict(list(self._verdicts.items())[-_MOST_KEPT:]), sync=False)
            except ReadOnlyError:
                return

    def findings(self, entry: Entry) -> list[Finding]:
        found = []
        for path, blob in _watched(self._project, entry).items():
            verdict = self._verdict(entry, path, blob) if inside(self._project, path) else FileVerdict()
            self._defined += (lookup.key(path, name) for name in verdict.defined)
            if verdict.moved_to:
                self._moves[path] = verdict.moved_to
            if verdict.code:
                found.append((path, verdict.code, verdict.message, verdict.home(path)))
        return found

    def _signature(self, path: str) -> str:
        try:
            return str(signature(os.stat(os.path.join(self._project, path)), settled_only=True))
        except OSError:
            return "none"

    def _state(self, path: str, verdict: FileVerdict) -> list[str]:
        """All that a verdict depends on, besides its entry."""
        if verdict.from_git and self._head is None:
            repo = repository.around(self._project)
            self._head = repo.head if repo else ""
        head = self._head if verdict.from_git else None
        return [*map(self._signature, filter(None, (path, verdict.moved_to, *verdict.homes))), head or "-"]

    def _verdict(self, entry: Entry, path: str, blob: str) -> FileVerdict:
        key = ids.checksum(f"{path}@{blob} {_moment(entry)} {entry.title} {entry.summary} {entry.text}")
        if self._verdicts is None:
            self._verdicts = files.read_state(self._file)
        match self._verdicts.get(key):
            case [str(code), str(message), str(moved_to), bool(from_git), [*defined], [*homes], state]:
                verdict = FileVerdict(code=code, message=message, moved_to=moved_to, from_git=from_git)
                verdict = verdict._replace(defined=list(map(str, defined)), homes=list(map(str, homes)))
                # A definition that was lost may have turned up in any file, so whoever can wait looks again.
                looks_again = from_git and defined and self._deadline == float("inf")
                if state == self._state(path, verdict) and not looks_again:
                    return verdict
        if time.monotonic() > self._deadline:
            return FileVerdict()
        from memskill.anchors import judging

        before = self._signature(path)
        locate = partial(inside, self._project)
        check = judging.FileCheck(self._project, locate, path, blob, entry, _moment(entry), self._deadline)
        try:
            verdict = check.verdict()
        except (HistoryError, OSError):
            return check.so_far
        state = self._state(path, verdict)
        if str(UNSETTLED) not in state and state[0] == before:
            self._verdicts.pop(key, None)
            self._verdicts[key] = [*verdict._asdict().values(), state]
            self._is_changed = True
        return verdict

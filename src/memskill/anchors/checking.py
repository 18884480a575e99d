"""Checking entries against a project. A verdict is cached until its file, or the commit it came from, changes."""

from __future__ import annotations

import os
import time
from datetime import datetime

from memskill import clock, ids
from memskill.anchors import lookup, naming
from memskill.errors import HistoryError, ReadOnlyError
from memskill.storage import files, repository
from memskill.storage.files import UNSETTLED, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.entry import Entry

    # A path, the warning's code and message, and where the file is now if it moved.
    Finding = tuple[str, str, str, str]

_MOST_KEPT = 3000
_MOST_PATHS = 20


def _moment(entry: Entry) -> int:
    """When an entry was last known to be right. Where only the day is known, its end, which errs towards silence."""
    if entry.created and not entry.updated:
        return int(datetime.fromisoformat(entry.created).timestamp())
    day = (clock.parse(entry.updated or entry.date) or "")[:10]
    return int(datetime.fromisoformat(f"{day}T23:59:59").timestamp()) if "1980" < day < "3000" else 0


def watched(project: str, entry: Entry) -> dict[str, str]:
    """The paths to check, with what each held. An entry that another tool wrote has only its date to go by."""
    found = dict.fromkeys(naming.listed(project, entry), "") if _moment(entry) else {}
    for path in naming.in_text(project, entry) if not entry.by and _moment(entry) else ():
        if os.path.exists(naming.inside(project, path.partition("/")[0])):
            found[path] = ""
    held = [(path, blob) for path, blob in (found | naming.held(entry)).items() if blob != naming.ABSENT]
    return dict(held[:_MOST_PATHS])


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
            self._cache = {
                n: v for n, v in files.read_state(lookup.cache_file(self._project)).items() if isinstance(v, dict)
            }
        part: dict[str, Any] = self._cache.setdefault(name, {})
        return part

    def findings(self, entry: Entry) -> list[Finding]:
        paths = watched(self._project, entry).items()
        found = (
            (path, *self._verdict(entry, path, blob)) for path, blob in paths if naming.inside(self._project, path)
        )
        return [finding for finding in found if finding[1]]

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
        return [self._signature(path), self._signature(moved_to) if moved_to else "-", (from_git and self._head) or "-"]

    def _verdict(self, entry: Entry, path: str, blob: str) -> tuple[str, str, str]:
        key = ids.checksum(f"{path}@{blob} {_moment(entry)} {entry.title} {entry.summary} {entry.text}")
        match self._part("verdicts").get(key):
            case [str(code), str(message), str(moved_to), bool(from_git), state]:
                if state == self._state(path, moved_to, from_git):
                    return code, message, moved_to
        if time.monotonic() > self._deadline:
            return "", "", ""
        from memskill.anchors import judging, prints

        before = self._signature(path)
        trial = judging.Trial(self._project, path, blob, prints.cited(entry), _moment(entry), self._deadline)
        try:
            verdict = trial.verdict()
        except (HistoryError, OSError):
            return trial.so_far.code, trial.so_far.message, ""
        state = self._state(path, verdict.moved_to, verdict.from_git)
        if str(UNSETTLED) not in state and state[0] == before:
            self._part("verdicts").pop(key, None)
            self._part("verdicts")[key] = [verdict.code, verdict.message, verdict.moved_to, verdict.from_git, state]
            self._is_changed = True
        if verdict.moved_to and self._part("moves").get(path) != verdict.moved_to:
            self._part("moves")[path] = verdict.moved_to
            self._is_changed = True
        return verdict.code, verdict.message, verdict.moved_to

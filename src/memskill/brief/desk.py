"""Where work in progress is kept: in private state, shared by a repository's worktrees and clients, by branch."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memskill import ids
from memskill.adapters.trackers.git import Checkout, branch_of, reflog
from memskill.brief.work import Plan, Work
from memskill.errors import FormatError
from memskill.storage import files, repository
from memskill.storage.places import Place
from memskill.storage.repository import TRUNKS, Repository

_SEEN = "seen.json"
# A branch is made and checked out within this long, by `git switch -c` or by two commands.
_FORK_SECONDS = 120


class Desk:
    def __init__(self, place: Place) -> None:
        # The settings have one name for all worktrees.
        name = os.path.basename(place.settings_file).removesuffix(".json")
        self._folder = os.path.join(files.data_folder(), "work", name)
        self.repo = repository.around(place.project)
        self.branch = self.repo.branch if self.repo else ""

    def _path(self, branch: str) -> str:
        # Each worktree has a detached head of its own.
        key = branch or (f" {self.repo.own}" if self.repo else "")
        return os.path.join(self._folder, f"branch-{ids.checksum(key)}.json")

    def _stored(self, branch: str) -> Work | None:
        return _read(self._path(branch))

    def work(self) -> Work:
        found = self._stored(self.branch) or (self.repo and self.branch and self._carried(self.repo))
        return (found or Work())._replace(branch=self.branch)

    def _carried(self, repo: Repository) -> Work | None:
        """Work follows a branch that is renamed, and moves from the trunk to a branch that is made for it."""
        moves = reflog(repo, f"refs/heads/{self.branch}")
        renames = (re.match(r"Branch: renamed refs/heads/(\S+) to", message) for _, _, message in reversed(moves))
        names = [self.branch, *(each[1] for each in renames if each)]
        if found := next(filter(None, map(self._stored, names[1:])), None):
            return found
        if not moves or not moves[0][2].startswith("branch: Created"):
            return None
        for moved, _, message in reflog(repo, "HEAD"):
            fork = re.fullmatch(rf"checkout: moving from (\S+) to {re.escape(names[-1])}", message)
            if fork and fork[1] in TRUNKS and 0 <= moved - moves[0][0] < _FORK_SECONDS:
                found = self._stored(fork[1])
                return found._replace(origin=fork[1]) if found and int(found.time) <= moved else None
        return None

    def save(self, work: Work) -> None:
        before = self.work()
        if (source := self._stored(before.origin) if before.origin else None) is not None:
            self._write(_less_what_ended(source, before, work))
        self._write(work)

    def _write(self, work: Work) -> None:
        files.write_state(self._path(work.branch), work._asdict() | {"plans": [p._asdict() for p in work.plans]})

    def elsewhere(self, deadline: float) -> list[Work]:
        """The open work on other branches that still exist, newest first."""
        names = os.listdir(self._folder) if self.repo and os.path.isdir(self._folder) else []
        found = []
        for name in names:
            with suppress(FormatError):
                found += [_read(os.path.join(self._folder, name))] if name.startswith("branch-") else []
        here = self.work()
        others = [work for work in found if work and work.is_open and work.branch not in (self.branch, here.origin)]
        alive = set(map(branch_of, Checkout(self.repo, deadline).tips)) if others and self.repo else set()
        return sorted((work for work in others if work.branch in alive), key=lambda work: -work.time)

    def seen(self) -> tuple[float, dict[str, dict[str, str]]]:
        """When the user was last here, and each repository's branches then."""
        match files.read_state(os.path.join(self._folder, _SEEN)):
            case {"time": float(moment), "tips": dict(tips)}:
                return moment, tips
        return 0.0, {}

    def mark(self, repos: Sequence[Repository], deadline: float) -> None:
        tips = {repo.common: Checkout(repo, deadline).tips for repo in repos}
        files.write_state(os.path.join(self._folder, _SEEN), {"time": time.time(), "tips": tips}, sync=False)


def _less_what_ended(source: Work, before: Work, after: Work) -> Work:
    """What is done on a branch is done on the trunk that it came from too."""
    ended = {plan.time for plan in before.plans} - {plan.time for plan in after.plans}
    closed = set(before.threads) - set(after.threads)
    texts = ("task", "task_title", "next", "note")
    gone = {name: "" for name in texts if getattr(source, name) == getattr(before, name) != getattr(after, name)}
    threads = tuple(thread for thread in source.threads if thread not in closed)
    return source._replace(
        threads=threads, plans=tuple(plan for plan in source.plans if plan.time not in ended), **gone
    )


def _known(data: dict[str, Any], kind: type[Work | Plan]) -> dict[str, Any]:
    """The fields of a value. Those of a later version are left out, and one of the wrong type is an error."""
    known = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items() if name in kind._allowed}
    if any(type(value) is not type(getattr(kind, name, "")) for name, value in known.items()):
        raise TypeError
    return known


def _read(path: str) -> Work | None:
    if not os.path.exists(path):
        return None
    try:
        data = _known(files.read_state(path), Work)
        return Work(**data)._replace(plans=tuple(Plan(**_known(plan, Plan)) for plan in data["plans"]))
    except (KeyError, TypeError, AttributeError):
        raise FormatError(f"The work in progress in {path} cannot be read. Mend that file or delete it.") from None

"""Where work in progress is kept: in private state, by branch, for all of a repository's worktrees and clients."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from memskill import ids
from memskill.adapters.trackers.git import Checkout, branch_of, reflog
from memskill.brief import visits
from memskill.errors import FormatError, NoVaultError, UsageError
from memskill.reports.work import Checkpoint, Plan, PlanStep
from memskill.storage import files, repository
from memskill.storage.repository import TRUNKS, Repository
from memskill.text import markup
from memskill.text.secrets import mask
from memskill.write import screen
from memskill.write.access import NO_VAULT, Access

_MOST_TEXT = 100_000
# A branch is made and checked out within this long, by `git switch -c` or by two commands.
_FORK_SECONDS = 120
_BOX = re.compile(r"\A(\s*(?:[-*+]|\d+[.)])\s+)\[([ xX])\]\s+(\S.*)")


class CheckpointStore:
    def __init__(self, access: Access) -> None:
        if access.fallback:
            raise NoVaultError(NO_VAULT)
        self._folder = visits.work_folder(access)
        self.repo = repository.around(access.place.project)
        self._branch = self.repo.branch if self.repo else ""

    def _path(self, branch: str) -> str:
        # Each worktree has a detached head of its own.
        key = f" {self.repo.own}" if self.repo and not branch else branch
        return os.path.join(self._folder, f"branch-{ids.checksum(key)}.json")

    def current(self) -> Checkpoint:
        found = _read(self._path(self._branch))
        if found is None and self.repo and self._branch:
            found = self._carried(self.repo)
        return (found or Checkpoint())._replace(branch=self._branch)

    def _carried(self, repo: Repository) -> Checkpoint | None:
        """Work follows a branch that is renamed, and moves from the trunk to a branch that is made for it."""
        moves = reflog(repo, f"refs/heads/{self._branch}")
        name = self._branch
        for _, _, message in reversed(moves):
            if renamed := re.match(r"Branch: renamed refs/heads/(\S+) to", message):
                name = renamed[1]
                if found := _read(self._path(name)):
                    return found
        if not moves or not moves[0][2].startswith("branch: Created"):
            return None
        for moved, _, message in reflog(repo, "HEAD"):
            fork = re.fullmatch(rf"checkout: moving from (\S+) to {re.escape(name)}", message)
            if fork and fork[1] in TRUNKS and 0 <= moved - moves[0][0] < _FORK_SECONDS:
                found = _read(self._path(fork[1]))
                return found._replace(origin=fork[1]) if found and int(found.time) <= moved else None
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        before = self.current()
        if before.origin and (trunk := _read(self._path(before.origin))):
            self._write(_less_what_ended(trunk, before, checkpoint))
        self._write(checkpoint)

    def _write(self, checkpoint: Checkpoint) -> None:
        plans = [{name: getattr(plan, name) for name in ("title", "text", "file", "time")} for plan in checkpoint.plans]
        files.write_state(self._path(checkpoint.branch), checkpoint._asdict() | {"plans": plans})

    def elsewhere(self, deadline: float) -> list[Checkpoint]:
        """The open work on other branches that still exist, newest first."""
        if not (self.repo and os.path.isdir(self._folder)):
            return []
        here, others = (self._branch, self.current().origin), []
        for name in os.listdir(self._folder):
            with suppress(FormatError):
                found = _read(os.path.join(self._folder, name)) if name.startswith("branch-") else None
                if found and found.is_open and found.branch not in here:
                    others.append(found)
        alive = set(map(branch_of, Checkout(self.repo, deadline).tips)) if others else set()
        return sorted((each for each in others if each.branch in alive), key=lambda each: -each.time)


def _less_what_ended(trunk: Checkpoint, before: Checkpoint, after: Checkpoint) -> Checkpoint:
    """What is done on a branch is done on the trunk that it came from too."""
    ended = {plan.time for plan in before.plans} - {plan.time for plan in after.plans}
    closed = set(before.threads) - set(after.threads)
    texts = ("task", "task_title", "next", "note")
    gone = {name: "" for name in texts if getattr(trunk, name) == getattr(before, name) != getattr(after, name)}
    threads = tuple(thread for thread in trunk.threads if thread not in closed)
    return trunk._replace(threads=threads, plans=tuple(plan for plan in trunk.plans if plan.time not in ended), **gone)


def _known(data: dict[str, Any], kind: type[Checkpoint | Plan]) -> dict[str, Any]:
    """The fields of a value. Those of a later version are left out, and one of the wrong type is an error."""
    known = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items() if name in kind._allowed}
    if any(type(value) is not type(getattr(kind, name, "")) for name, value in known.items()):
        raise TypeError
    return known


def _read(path: str) -> Checkpoint | None:
    if not os.path.exists(path):
        return None
    try:
        data = _known(files.read_state(path), Checkpoint)
        plans = (Plan(**_known(plan, Plan)) for plan in data["plans"])
        return Checkpoint(**data)._replace(plans=tuple(plan._replace(steps=steps_in(plan.text)) for plan in plans))
    except (KeyError, TypeError, AttributeError):
        raise FormatError(f"The work in progress in {path} cannot be read. Mend that file or delete it.") from None


def kept_text(value: str, what: str) -> str:
    text = screen.text(value, what)
    if len(text) > _MOST_TEXT:
        raise UsageError(f"{what} has {len(text):,} characters, and the most is {_MOST_TEXT:,}. Shorten it.")
    return mask(text)


def steps_in(text: str) -> tuple[PlanStep, ...]:
    """A box in a code fence or a comment is no step."""
    lines = text.split("\n")
    hidden = markup.hidden(lines)
    boxes = ((n, _BOX.fullmatch(line)) for n, line in enumerate(lines) if n not in hidden)
    return tuple(PlanStep(line=n, text=" ".join(box[3].split()), done=box[2] != " ") for n, box in boxes if box)


def ticked(plan: Plan, done: Iterable[PlanStep], added: Iterable[PlanStep] = ()) -> Plan:
    lines = plan.text.split("\n")
    for step in done:
        lines[step.line] = _BOX.sub(r"\1[x] \3", lines[step.line])
    text = "\n".join([*lines, *(f"- [{'x' if step.done else ' '}] {step.text}" for step in added)])
    return plan._replace(text=text, steps=steps_in(text))


def read_plan(path: str) -> str:
    data = files.read(path) if os.path.isfile(path) else None
    if data is None:
        raise UsageError(f"There is no file {path}. Give the plan's file, or its text.")
    return kept_text(data.decode("utf-8-sig", "surrogateescape"), "The plan")


def with_file(plan: Plan) -> Plan:
    """A plan with the ticks and the new steps of its file. A step that was deleted there is still owed."""
    try:
        in_file = steps_in(read_plan(plan.file)) if plan.file else ()
    except (UsageError, OSError):
        return plan
    done, new = [], list(in_file)
    for step in plan.steps:
        if twin := next((each for each in new if each.text == step.text), None):
            new.remove(twin)
            if twin.done:
                done.append(step)
    # With no step in common, the file has been reused for another plan.
    return ticked(plan, done, new) if len(new) < len(in_file) else plan

"""What git alone can prove to have been merged."""

from __future__ import annotations

import re
from collections.abc import Iterator

from memskill.adapters.trackers.checkout import Checkout, branch_of, reflog
from memskill.adapters.trackers.source import BRANCH, Ending, News
from memskill.storage.repository import Repository

_MOST_COMMITS = 3000
# The subjects that GitHub gives to a merge and to a squash.
_PULL = re.compile(r"^Merge pull request (#\d+) |^(?!Revert ).*\((#\d+)\)$")
_MERGE = re.compile(r"Merge (?:branch '(.+?)'|remote-tracking branch '[^/]+/(.+?)'|pull request #\d+ from [^/]+/(\S+))")


class Merges:
    """A source of its own, so that its long walk goes on beside git's other answers."""

    name, key = "git", ""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        return News(endings=tuple(_endings(Checkout(self._repo, deadline), subjects)))


def _endings(checkout: Checkout, subjects: tuple[str, ...]) -> Iterator[Ending]:
    ours = [subject for subject in subjects if subject.startswith(("#", BRANCH))]
    trunks = [ref for ref in checkout.tips if branch_of(ref) == checkout.trunk] if ours else []
    if not trunks:
        return
    merged: dict[str, int] = {}  # by subject, and by the commit that a merge brought in
    log = checkout.ask("log", f"-{_MOST_COMMITS}", "--first-parent", "-z", "--format=%ct%n%P%n%s", *trunks, "--")
    for time, parents, subject in (row.split("\n", 2) for row in reversed(log.split("\0")) if row):
        merged |= dict.fromkeys(parents.split()[1:], int(time))
        if pull := _PULL.match(subject):
            merged[pull[1] or pull[2]] = int(time)
        if " " in parents and (merge := _MERGE.match(subject)):
            merged[BRANCH + (merge[1] or merge[2] or merge[3])] = int(time)
    for moved, _, message in reflog(checkout.repo, f"refs/heads/{checkout.trunk}"):
        if forward := re.match(r"merge (?:origin/)?(\S+): Fast-forward", message):
            merged[BRANCH + forward[1]] = moved
    for subject in ours:
        when = _branch(checkout, subject, trunks, merged) if subject.startswith(BRANCH) else merged.get(subject)
        if when is not None:
            yield Ending(subject=subject, how="merged", time=when)


def _branch(checkout: Checkout, subject: str, trunks: list[str], merged: dict[str, int]) -> int | None:
    """When a branch was merged, 0 if that is not known, or None if it was not."""
    name = subject.removeprefix(BRANCH)
    tips = [commit for ref, commit in checkout.tips.items() if branch_of(ref) == name]
    if name == checkout.trunk or (tips and checkout.ask("rev-list", "-1", *tips, "--not", *trunks, "--", must=True)):
        return None
    if known := [merged[key] for key in (subject, *tips) if key in merged]:
        return known[0]
    # A branch with no commit of its own yet is within the trunk too.
    moves = reflog(checkout.repo, f"refs/heads/{name}")
    return 0 if tips and moves and moves[-1][2].startswith("commit") else None

"""Git: what is uncommitted, and what others did. It reads what was fetched, and never fetches."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from memskill.adapters.trackers.checkout import Checkout, branch_of
from memskill.adapters.trackers.source import Item, News
from memskill.brief.wording import quoted, short
from memskill.counting import count
from memskill.storage.repository import Repository

MOST_COMMITS = 300
# A commit may be fetched long after it was made.
_SLACK_SECONDS = 30 * 86400
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# How many fields come before the path, in each kind of row of `git status --porcelain=v2`.
_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Git:
    name = "git"
    key = ""

    def __init__(
        self, repo: Repository, label: str, since: float, seen: dict[str, str] | None, is_memory: Callable[[str], bool]
    ) -> None:
        """`seen` has the branches as they were at the time `since`, if they were noted."""
        self._repo, self._label, self._since, self._seen, self._is_memory = repo, label, since, seen, is_memory

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        checkout = Checkout(self._repo, deadline)
        return News(items=(*self._uncommitted(checkout), *self._by_others(checkout)))

    def _item(self, section: str, text: str, *, key: str = "", step: str = "") -> Item:
        step += f" in {self._label}" * bool(step and self._label)
        return Item(section=section, text=f"{self._label} {text}".strip(), key=key, step=step)

    def _uncommitted(self, checkout: Checkout) -> Iterator[Item]:
        rows = checkout.ask("status", "--porcelain=v2", "--branch", "-z", "--no-renames", must=True).split("\0")
        paths = [row.split(" ", _BEFORE_PATH[row[0]])[-1] for row in rows if row[:1] in _BEFORE_PATH]
        paths = [path for path in paths if not self._is_memory(path)]
        where = short(self._repo.branch, 40) or "a detached head"
        under_way = (what for name, what in _UNDER_WAY.items() if os.path.exists(os.path.join(self._repo.own, name)))
        if what := next(under_way, ""):
            conflicts = sum(row.startswith("u ") for row in rows)
            text = f"a {what} is under way" + f", with conflicts in {count(conflicts, 'file')}" * bool(conflicts)
            yield self._item("uncommitted", text, step=f"Finish the {what}")
        if paths:
            names = ", ".join([*(short(path, 50) for path in paths[:3]), *["…"] * (len(paths) > 3)])
            yield self._item("uncommitted", f"{count(len(paths), 'file')} on {where} ({names})")
        ahead = next((int(row.split()[2]) for row in rows if row.startswith("# branch.ab +") and "?" not in row), 0)
        if ahead:
            yield self._item("uncommitted", f"{count(ahead, 'commit')} on {where} not pushed")

    def _by_others(self, checkout: Checkout) -> Iterator[Item]:
        """New is what could not be reached last time, whatever its date."""
        since = int(self._since - _SLACK_SECONDS * (self._seen is not None))
        known = "".join(f"^{commit}\n" for commit in set((self._seen or {}).values()))
        options = (f"-{MOST_COMMITS}", f"--since=@{since}", "-z", "--format=%H%n%p%n%ae%n%an%n%s", "--ignore-missing")
        log = checkout.ask("log", *options, "--branches", "--remotes", "HEAD", "--stdin", "--", data=known)
        authors = {}
        for commit, parents, address, name, subject in (row.split("\n", 4) for row in log.split("\0") if row):
            if checkout.me.isdisjoint((address.casefold(), name.casefold())):
                authors[commit] = short(name, 24)
                if " " not in parents:
                    yield self._item("commits", f"{commit[:7]} {quoted(subject)} by {authors[commit]}", key=commit)
        old = {*map(branch_of, self._seen or ()), checkout.trunk, self._repo.branch}
        # A branch that still stands where the trunk does was made by anybody.
        shared = {commit for ref, commit in checkout.tips.items() if branch_of(ref) == checkout.trunk}
        theirs = authors.keys() - shared
        tips = {branch_of(ref): commit for ref, commit in checkout.tips.items() if commit in theirs}
        for name, commit in tips.items():
            if name not in old:
                yield self._item("branches", f"{short(name, 40)} by {authors[commit]}")

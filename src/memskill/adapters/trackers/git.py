"""The user's repositories as a source: what is uncommitted, what others did, and what was merged. It never fetches."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from memskill.adapters.trackers.source import BRANCH, Ending, Item, News
from memskill.messages import count
from memskill.storage import files, git, repository
from memskill.storage.repository import TRUNKS, Repository, split_url
from memskill.storage.settings import Settings
from memskill.text.wording import quoted, short

# As gh has it: in a fork, pull requests are in the repository that was forked.
_REMOTES = ("upstream", "github", "origin")
_MOST_COMMITS = 300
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
_MOST_MERGES = 3000
# The subjects that GitHub gives to a merge and to a squash.
_PULL = re.compile(r"^Merge pull request (#\d+) |^(?!Revert ).*\((#\d+)\)$")
_MERGE = re.compile(r"Merge (?:branch '(.+?)'|remote-tracking branch '[^/]+/(.+?)'|pull request #\d+ from [^/]+/(\S+))")


def repositories(project: str, settings: Settings) -> tuple[list[Repository], list[str]]:
    """The project's own and the configured ones; and the configured folders that are none."""
    found, missing = [repository.around(project)], []
    for name in filter(None, map(str.strip, settings.get("brief.repos").split(","))):
        folder = os.path.realpath(os.path.join(project, os.path.expanduser(name)))
        repo = repository.around(folder)
        if repo and repo.root == folder:
            found.append(repo)
        else:
            missing.append(name)
    return list(dict.fromkeys(filter(None, found))), missing


def branch_of(ref: str) -> str:
    """A branch's name, without its remote's."""
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]


def reflog(repo: Repository, ref: str) -> list[tuple[int, str, str]]:
    """The time, the mover's address and the message of each move of a reference, oldest first."""
    try:
        data = files.read(os.path.join(repo.own if ref == "HEAD" else repo.common, "logs", ref)) or b""
    except OSError:
        return []
    rows = re.findall(r"<(.*?)> (\d+) \S+\t(.*)", os.fsdecode(data[-200_000:]))
    return [(int(time), address, message) for address, time, message in rows]


class Checkout:
    def __init__(self, repo: Repository, deadline: float) -> None:
        self.repo = repo
        self._deadline = deadline

    def ask(self, *arguments: str, data: str = "", must: bool = False) -> str:
        answer = git.read(self.repo.root, *arguments, data=os.fsencode(data), deadline=self._deadline, must=must)
        return answer.decode(errors="replace")

    @cached_property
    def _refs(self) -> list[list[str]]:
        rows = self.ask("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")
        return [row.split(" ") for row in rows.split("\n") if row]

    @cached_property
    def tips(self) -> dict[str, str]:
        """The commit of each branch, local or fetched."""
        return {ref: commit for ref, commit, target in self._refs if not target}

    @cached_property
    def trunk(self) -> str:
        """The name of the branch that work is merged into."""
        named = (branch_of(target) for _, _, target in self._refs if target)
        return next(named, "") or next((name for name in TRUNKS if name in map(branch_of, self.tips)), "")

    @cached_property
    def _config(self) -> dict[str, str]:
        rows = self.ask("config", "-z", "--get-regexp", r"^(user\.(name|email)|remote\..*\.url)$").split("\0")
        return dict(row.partition("\n")[::2] for row in rows if row)

    @cached_property
    def me(self) -> set[str]:
        """The user's names and addresses. Where git has none, those under which this checkout was moved."""
        known = [self._config.get("user.name"), self._config.get("user.email"), os.environ.get("GIT_AUTHOR_EMAIL")]
        found = list(filter(None, known)) or [address for _, address, _ in reflog(self.repo, "HEAD")[:1]]
        return {each.casefold() for each in found}

    def commits_since(self, head: str) -> list[str]:
        log = self.ask("log", "-100", "-z", "--format=%H%n%an%n%s", f"{head}..HEAD", "--")
        rows = (row.split("\n", 2) for row in log.split("\0") if row)
        return [f"{commit[:7]} {quoted(subject)} by {short(name, 24)}" for commit, name, subject in rows]

    def slug(self, host: str) -> str:
        """The repository's `owner/name` on a host, if it has a remote there."""
        urls = {key[7:-4]: url for key, url in self._config.items() if key.startswith("remote.")}
        # ssh.github.com is GitHub's SSH over port 443, and `github.com-work` a usual name for a second key.
        same = re.compile(rf"(?:ssh\.|www\.)?{re.escape(host)}(?:-\w+)?", re.IGNORECASE)
        for url in (urls[name] for name in (*_REMOTES, *urls) if name in urls):
            its_host, port, path = split_url(url)
            # In `host:123/name` the number is the owner.
            slug = path if "/" in path else port[1:] + path
            if same.fullmatch(its_host) and re.fullmatch(r"[\w.-]+/[\w.-]+", slug):
                return slug
        return ""


class LocalGit:
    """What is uncommitted, and what others did."""

    name, key = "git", ""

    def __init__(
        self, repo: Repository, label: str, since: float, seen: dict[str, str] | None, is_memory: Callable[[str], bool]
    ) -> None:
        """`seen` has the branches as they were at the time `since`, if they were noted."""
        self._repo, self._label, self._since, self._seen, self._is_memory = repo, label, since, seen, is_memory

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        checkout = Checkout(self._repo, deadline)
        return News(items=(*self._uncommitted(checkout), *self._by_others(checkout)))

    def _item(self, section: str, text: str, *, key: str = "", step: str = "") -> Item:
        if step and self._label:
            step += f" in {self._label}"
        return Item(section=section, text=f"{self._label} {text}".strip(), key=key, step=step)

    def _uncommitted(self, checkout: Checkout) -> Iterator[Item]:
        rows = checkout.ask("status", "--porcelain=v2", "--branch", "-z", "--no-renames", must=True).split("\0")
        paths = [row.split(" ", _BEFORE_PATH[row[0]])[-1] for row in rows if row[:1] in _BEFORE_PATH]
        paths = [path for path in paths if not self._is_memory(path)]
        where = short(self._repo.branch, 40) or "a detached head"
        under_way = (what for name, what in _UNDER_WAY.items() if os.path.exists(os.path.join(self._repo.own, name)))
        if what := next(under_way, ""):
            conflicts = sum(row.startswith("u ") for row in rows)
            remark = f", with conflicts in {count(conflicts, 'file')}" if conflicts else ""
            yield self._item("uncommitted", f"a {what} is under way{remark}", step=f"Finish the {what}")
        if paths:
            names = ", ".join(short(path, 50) for path in paths[:3]) + (", …" if len(paths) > 3 else "")
            yield self._item("uncommitted", f"{count(len(paths), 'file')} on {where} ({names})")
        ahead = next((int(row.split()[2]) for row in rows if row.startswith("# branch.ab +") and "?" not in row), 0)
        if ahead:
            yield self._item("uncommitted", f"{count(ahead, 'commit')} on {where} not pushed")

    def _by_others(self, checkout: Checkout) -> Iterator[Item]:
        """New is what could not be reached last time, whatever its date."""
        since = int(self._since - _SLACK_SECONDS * (self._seen is not None))
        known = "".join(f"^{commit}\n" for commit in set((self._seen or {}).values()))
        options = (f"-{_MOST_COMMITS}", f"--since=@{since}", "-z", "--format=%H%n%p%n%ae%n%an%n%s", "--ignore-missing")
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


class Merges:
    """What git alone can prove to have been merged. It is apart, so that its long walk goes on meanwhile."""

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
    log = checkout.ask("log", f"-{_MOST_MERGES}", "--first-parent", "-z", "--format=%ct%n%P%n%s", *trunks, "--")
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

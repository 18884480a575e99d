"""Small questions to one of the user's repositories."""

from __future__ import annotations

import os
import re
from functools import cached_property

from memskill.storage import files, git
from memskill.storage.repository import TRUNKS, Repository

# As gh has it: in a fork, pull requests are in the repository that was forked.
_REMOTES = ("upstream", "github", "origin")
_URL = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=/[^/]+/))?[:/]/?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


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

    def slug(self, host: str) -> str:
        """The repository's `owner/name` on a host, if it has a remote there."""
        urls = {key[7:-4]: url for key, url in self._config.items() if key.startswith("remote.")}
        found = (_URL.fullmatch(urls[name]) for name in (*_REMOTES, *urls) if name in urls)
        # ssh.github.com is GitHub's SSH over port 443, and `github.com-work` a usual name for a second key.
        same = re.compile(rf"(?:ssh\.|www\.)?{re.escape(host)}(?:-\w+)?", re.IGNORECASE)
        return next((each[2] for each in found if each and same.fullmatch(each[1])), "")

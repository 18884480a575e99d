"""The user's git repository, read from its files so that a hook starts no process."""

from __future__ import annotations

import os
import re

from memskill import ids
from memskill.entry import Value
from memskill.storage import files

TRUNKS = ("main", "master", "trunk", "develop")
_ID_FILE = "memskill-id"


class Repository(Value):
    root: str  # of this worktree
    common: str  # git's directory, which all its worktrees share
    own: str = ""  # git's directory for this worktree

    @property
    def id(self) -> str:
        """Its mark: a random name, or an empty string. A clone does not inherit it."""
        return read_mark(os.path.join(self.common, _ID_FILE))

    @property
    def checkout_name(self) -> str:
        """A name for this worktree of this clone, whatever its folder is called."""
        return self.id if self.own == self.common else f"{self.id}-{ids.checksum(os.path.basename(self.own))}"

    @property
    def main(self) -> str:
        """The folder of its main worktree; for a bare repository, git's directory."""
        return os.path.dirname(self.common) if os.path.basename(self.common) == ".git" else self.common

    @property
    def worktrees(self) -> list[str]:
        """The folder of each worktree, the main one first."""
        linked = os.path.join(self.common, "worktrees")
        names = sorted(os.listdir(linked)) if os.path.isdir(linked) else []
        gits = ((name, _first_line(os.path.join(linked, name, "gitdir"))) for name in names)
        found = (os.path.realpath(os.path.join(linked, name, os.path.dirname(git))) for name, git in gits if git)
        return [self.main, *found]

    @property
    def origin(self) -> str:
        """The address of its `origin`, the same over SSH and HTTPS and with no password; or an empty string."""
        try:
            config = (files.read(os.path.join(self.common, "config")) or b"").decode(errors="replace")
        except OSError:
            return ""
        found = re.search(r'(?m)^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*(.+?)\s*$', config)
        if not found:
            return ""
        bare = re.sub(r"^\w+://|^[^/]*@", "", re.sub(r"^\w+://", "", found[1].strip('"').lower()))
        return re.sub(r":(?:\d+/)?/?", "/", bare, count=1).rstrip("/").removesuffix(".git")

    @property
    def branch(self) -> str:
        """The branch that is checked out or being rebased, or an empty string."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            ref = _first_line(os.path.join(self.own, name)).removeprefix("ref: ")
            if ref == "refs/heads/.invalid":
                # The references are in a reftable, which only git reads.
                from memskill.storage import git

                return os.fsdecode(git.read(self.root, "branch", "--show-current")).strip()
            if ref.startswith("refs/heads/"):
                return ref.removeprefix("refs/heads/")
        return ""

    @property
    def head(self) -> str:
        """A text that changes whenever the commit that is checked out does."""
        ref = _first_line(os.path.join(self.own, "HEAD"))
        loose = _first_line(os.path.join(self.common, ref.removeprefix("ref: "))) if ref.startswith("ref: ") else ref
        tables = [os.path.join(self.common, name) for name in ("packed-refs", "reftable/tables.list")]
        return loose or f"{ref} {[os.stat(path).st_mtime_ns for path in tables if os.path.exists(path)]}"

    def identify(self) -> str:
        if not self.id:
            write_mark(os.path.join(self.common, _ID_FILE), ids.new_id() + ids.new_id())
        return self.id


def read_mark(path: str) -> str:
    name = _first_line(path)
    return name if ids.is_id(name) else ""


def write_mark(path: str, name: str) -> None:
    try:
        files.write(path, f"{name}\n".encode())
    except OSError as error:
        raise files.unwritable_state(error) from error


def _first_line(path: str) -> str:
    try:
        return os.fsdecode(files.read(path) or b"").partition("\n")[0].strip()
    except OSError:
        return ""


def upward(folder: str) -> list[str]:
    """A folder and each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def around(folder: str) -> Repository | None:
    """The repository that a folder is in."""
    for root in upward(folder):
        git_dir = os.path.join(root, ".git")
        if os.path.isfile(git_dir):
            git_dir = os.path.join(root, _first_line(git_dir).removeprefix("gitdir:").strip())
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            common = os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir")))
            return Repository(root=root, common=os.path.realpath(common), own=os.path.realpath(git_dir))
    return None

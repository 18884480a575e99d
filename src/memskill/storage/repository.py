"""The user's git repository, read from its files so that a hook starts no process."""

from __future__ import annotations

import os

from memskill import ids
from memskill.storage import files
from memskill.value import Value

_ID_FILE = "memskill-id"


class Repository(Value):
    root: str  # of this worktree
    common: str  # git's directory, which all its worktrees share
    own: str = ""  # git's directory for this worktree

    @property
    def id(self) -> str:
        """The random name that `init` gave it, or an empty string. A clone does not inherit it."""
        name = _first_line(os.path.join(self.common, _ID_FILE))
        return name if ids.is_id(name) else ""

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
            try:
                files.write(os.path.join(self.common, _ID_FILE), f"{ids.new_id()}{ids.new_id()}\n".encode())
            except OSError as error:
                raise files.unwritable_state(error) from error
        return self.id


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

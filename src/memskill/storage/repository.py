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

    @property
    def id(self) -> str:
        """The random name that `init` gave it, or an empty string. A clone does not inherit it."""
        name = _first_line(os.path.join(self.common, _ID_FILE))
        return name if ids.is_id(name) else ""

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
            return Repository(root=root, common=os.path.realpath(common))
    return None

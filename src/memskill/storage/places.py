"""Where a vault is, where its private state is, and how the vault for a folder is found."""

from __future__ import annotations

import os
from functools import lru_cache

from memskill import ids
from memskill.errors import NoVaultError
from memskill.storage import files, folders, layout, repository, synced
from memskill.value import Value

SHARED = ".memory"

# In a vault's state while a change is being written.
STAGING = "staging.json"
PENDING = "pending.json"
DISPLACED = "displaced.json"
PURGING = "purging.json"
# In a vault's state: the remote's history as it was last fetched.
MIRROR = "remote.git"


@lru_cache(256)
def _name(root: str) -> str:
    readable = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(root)).strip("-")
    return f"{readable[:24] or 'vault'}-{ids.checksum(root)}"


class Place(Value):
    root: str
    kind: str  # `project`, `private`, `personal`, `mount`, `conversations` or `sections`
    project: str  # the folder that the files an entry names are relative to

    @property
    def name(self) -> str:
        return _name(self.root)

    def state(self, *parts: str) -> str:
        """A path in the private state of this one folder."""
        return os.path.join(folders.data(), "vaults", self.name, *parts)

    @property
    def conversations(self) -> Place:
        return Place(root=real(self.state("conversations")), kind="conversations", project=self.project)

    @property
    def sections(self) -> Place:
        """Where the sections of ingested documents are."""
        return Place(root=real(self.state("sections")), kind="sections", project=self.project)

    @property
    def is_read_only(self) -> bool:
        return self.kind in ("mount", "conversations", "sections")

    @property
    def is_mid_change(self) -> bool:
        return any(os.path.exists(self.state(name)) for name in (PENDING, STAGING, DISPLACED))

    @property
    def index(self) -> str:
        return os.path.join(folders.cache(), "index", f"{self.name}.sqlite")

    @property
    def settings_file(self) -> str:
        """The user's settings for this vault. In a repository, all its worktrees have the same."""
        own = os.path.join(folders.config(), "vaults", f"{self.name}.json")
        repo = repository.around(self.root) if self.kind == "project" else None
        if repo is None or not repo.id:
            return own
        within = ids.checksum(os.path.relpath(self.root, repo.root))
        shared = os.path.join(folders.config(), "vaults", f"{repo.id}-{within}.json")
        return own if os.path.exists(own) and not os.path.exists(shared) else shared


def real(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(path))


def personal() -> Place:
    chosen = files.read_state(folders.user_settings()).get("personal")
    root = real(chosen if chosen and isinstance(chosen, str) else os.path.join(folders.data(), "personal"))
    return Place(root=root, kind="personal", project=root)


def private(folder: str, *, create: bool = False) -> Place | None:
    """The private vault of a folder's repository, or of the folder itself where there is none."""
    repo = repository.around(folder)
    base = real(os.path.join(folders.data(), "private"))
    if repo and (name := repo.identify() if create else repo.id):
        place = Place(root=os.path.join(base, name), kind="private", project=repo.root)
        if create or os.path.isdir(place.root):
            return place
    for each in _searched(folder, repo):
        place = Place(root=os.path.join(base, ids.checksum(each)), kind="private", project=each)
        if create or os.path.isdir(place.root):
            return place
    came = synced.arrived(base, _searched(folder, repo), repo)
    return Place(root=came[0], kind="private", project=came[1]) if came else None


def at(root: str) -> Place:
    """The vault that is, or would be, exactly this folder."""
    if root == (own := personal()).root:
        return own
    if os.path.dirname(root) == real(os.path.join(folders.data(), "private")):
        here = private(real("."))
        return here if here and here.root == root else Place(root=root, kind="private", project=root)
    repo = repository.around(root)
    project = repo.root if repo else os.path.dirname(root) if os.path.basename(root) == SHARED else root
    return Place(root=root, kind="project", project=project)


def _searched(folder: str, repo: repository.Repository | None) -> list[str]:
    above = repository.upward(folder)
    return above[: above.index(repo.root) + 1] if repo else above


def _in(folder: str) -> Place | None:
    if layout.is_marked(folder):
        return at(folder)
    shared = os.path.join(folder, SHARED)
    return at(shared) if os.path.isdir(shared) and not os.path.islink(shared) and layout.is_vault(shared) else None


def nearest(folder: str) -> Place | None:
    """The vault for work in a folder: the nearest one up to the repository's root, or else the private one."""
    for each in _searched(folder, repository.around(folder)):
        if place := _in(each):
            return place
    return private(folder)


def of_project(folder: str) -> Place | None:
    """The vault that a folder is or has, without looking above it."""
    own = private(folder)
    return _in(folder) or (own if own and own.project == folder else None)


def named(path: str | os.PathLike[str]) -> Place:
    """The vault that the user named, by its own folder or its project's."""
    folder = real(path)
    place = of_project(folder) or (at(folder) if layout.is_vault(folder) else None)
    if place is None and not os.path.isdir(folder):
        raise NoVaultError(f"There is no folder {folder}. Check the path, or make a vault there with `memskill init`.")
    if place is None:
        raise NoVaultError(
            f"{folder} is not a vault. Run `memskill init` there, with --adopt to take its Markdown notes as memory."
        )
    return place


def find(folder: str, chosen: str | None = None) -> Place | None:
    """The design's order: `--vault`, then `MEMSKILL_VAULT`, then the nearest."""
    chosen = chosen or os.environ.get("MEMSKILL_VAULT")
    return named(chosen) if chosen else nearest(real(folder))


def any_beyond_projects() -> bool:
    """Whether there is anything to recall in a folder that has no vault: a personal vault, or a mount for all."""
    return os.path.isdir(personal().root) or bool(files.read_state(folders.user_settings()).get("mounts"))

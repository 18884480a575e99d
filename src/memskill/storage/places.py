"""Where a vault is, where its private state is, and how the vault for a folder is found."""

from __future__ import annotations

import os

from memskill import ids
from memskill.entry import Value
from memskill.errors import NoVaultError
from memskill.storage import files, folders, identity, layout, repository, states, synced
from memskill.storage.states import DISPLACED as DISPLACED
from memskill.storage.states import PENDING as PENDING
from memskill.storage.states import PURGING as PURGING
from memskill.storage.states import STAGING as STAGING

SHARED = ".memory"
# The kind of a place that is a folder of private state itself, whose vault may be gone.
STATE = "state"

# In a vault's state: the remote's history as it was last fetched.
MIRROR = "remote.git"


class Place(Value):
    root: str
    kind: str  # `project`, `private`, `personal`, `mount`, `conversations`, `sections` or `unmerged`
    project: str  # the folder that the files an entry names are relative to

    @property
    def name(self) -> str:
        return states.name_of(self.root)

    def state(self, *parts: str) -> str:
        """A path in this vault's private state."""
        return os.path.join(self.root, *parts) if self.kind == STATE else states.path(self.root, parts)

    @property
    def conversations(self) -> Place:
        return Place(root=real(self.state("conversations")), kind="conversations", project=self.project)

    @property
    def sections(self) -> Place:
        """Where the sections of ingested documents are."""
        return Place(root=real(self.state("sections")), kind="sections", project=self.project)

    @property
    def unmerged(self) -> Place:
        """Where the entries are that the user saved here and git took away."""
        return Place(
            root=real(os.path.join(folders.cache(), "unmerged", self.name)), kind="unmerged", project=self.project
        )

    @property
    def is_read_only(self) -> bool:
        return self.kind not in ("project", "private", "personal")

    @property
    def is_mid_change(self) -> bool:
        return any(os.path.exists(self.state(name)) for name in (PENDING, STAGING, DISPLACED))

    @property
    def index(self) -> str:
        return states.index_of(self.root)

    @property
    def settings_file(self) -> str:
        """The user's settings for this vault. In a repository, all its worktrees and clones have the same."""
        own = os.path.join(folders.config(), "vaults", f"{self.name}.json")
        name = states.shared_name(self.root) if self.kind == "project" else ""
        shared = os.path.join(folders.config(), "vaults", f"{name or self.name}.json")
        return own if os.path.exists(own) and not os.path.exists(shared) else shared


def real(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(path))


def personal() -> Place:
    chosen = files.read_state(folders.user_settings()).get("personal")
    root = real(chosen if chosen and isinstance(chosen, str) else os.path.join(folders.data(), "personal"))
    return Place(root=root, kind="personal", project=root)


def private_base() -> str:
    return real(os.path.join(folders.data(), "private"))


def private(folder: str, *, above: bool = True) -> Place | None:
    """The private vault of a folder's repository, or where there is none, of the folder or one above it."""
    base = private_base()
    names = set(os.listdir(base)) if os.path.isdir(base) else set()
    if not names:
        return None
    repo, projects = repository.around(folder), identity.known()
    searched = _searched(folder, repo) if above or repo else [folder]
    project = identity.of_repository(repo, projects) if repo else None
    found = [(project.vault, repo.root)] if repo and project else []
    # A vault that no project has claimed yet is named after a path, or after what another machine knew of its project.
    unclaimed = names - {each.vault for each in projects}
    for each in searched:
        project = identity.marked(identity.mark_of(each), projects)
        found += [(project.vault, each)] if project else []
        found += [(ids.checksum(each), each)] if ids.checksum(each) in unclaimed else []
    chosen = next((pair for pair in found if pair[0] in names), None) or synced.arrived(unclaimed, searched, repo)
    return Place(root=os.path.join(base, chosen[0]), kind="private", project=chosen[1]) if chosen else None


def every_private() -> list[Place]:
    base = private_base()
    roots = [os.path.join(base, name) for name in sorted(os.listdir(base))] if os.path.isdir(base) else []
    return [at(root) for root in roots if layout.is_marked(root)]


def new_private(folder: str, vault: str = "") -> Place:
    """Mark a project, and say where its private vault is to be. `vault` names one that is there already."""
    repo = repository.around(folder)
    project = repo.root if repo else folder
    name = identity.claim(project, vault).vault
    states.look_again()
    return Place(root=os.path.join(private_base(), name), kind="private", project=project)


def beside(place: Place) -> Place | None:
    """The private vault that its user has beside a shared one."""
    return private(place.project, above=False) if place.kind == "project" else None


def has_unmerged(place: Place) -> bool:
    """Whether git had taken any saved entry away at the last look."""
    folder = place.unmerged.root
    return os.path.isdir(folder) and any(name.endswith(".md") for name in os.listdir(folder))


def claim(place: Place) -> None:
    """Before a write: mark the project that a vault was found for, so that a move or a fresh clone finds it again."""
    if place.kind == "private" and place.project != place.root:
        identity.claim(place.project, os.path.basename(place.root))
        if synced.read(place).get("project") != place.project:
            synced.note(place, project=place.project)
    elif place.kind == "project" and (repo := repository.around(place.root)):
        identity.claim(repo.root)
    states.look_again()


def at(root: str) -> Place:
    """The vault that is, or would be, exactly this folder."""
    if root == (own := personal()).root:
        return own
    if os.path.dirname(root) == private_base():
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
    states.look_again()
    chosen = chosen or os.environ.get("MEMSKILL_VAULT")
    return named(chosen) if chosen else nearest(real(folder))


def any_beyond_projects() -> bool:
    """Whether there is anything to recall in a folder that has no vault: a personal vault, or a mount for all."""
    return os.path.isdir(personal().root) or bool(files.read_state(folders.user_settings()).get("mounts"))

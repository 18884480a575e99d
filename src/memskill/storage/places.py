"""Where a vault is, where its private state is, and how the vault for a folder is found."""

from __future__ import annotations

import os
import sys
from functools import lru_cache

from memskill import ids
from memskill.entry import Value
from memskill.errors import NoVaultError, ReadOnlyError
from memskill.storage import files, repository, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SHARED = ".memory"
# The kind of a place that is a folder of private state itself, whose vault may be gone.
STATE = "state"

# In a vault's state: the remote's history as it was last fetched.
MIRROR = "remote.git"
# What is known of its syncs.
SYNC_STATE = "sync.json"
# In a folder of entries that git took away: the vault that they are from, and how it was when they were written.
LOOKED = ".looked.json"
WAITING = "waiting"


class Place(Value):
    root: str
    kind: str  # `project`, `private`, `personal`, `mount`, `conversations`, `sections`, `unmerged`, `rules`, `waiting`
    project: str  # the folder that the files an entry names are relative to
    exclude: str = ""  # of a mount: that setting, as the project has it
    overlaps: tuple[str, ...] = ()  # of a mount: the folders in or around it that are read before it

    @property
    def name(self) -> str:
        return name_of(self.root)

    def state(self, *parts: str) -> str:
        """A path in this vault's private state."""
        return os.path.join(self.root, *parts) if self.kind == STATE else state_path(self.root, parts)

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
        return Place(root=os.path.join(_unmerged_base(), self.name), kind="unmerged", project=self.project)

    def other_rules(self, client: str) -> Place:
        """Where the project's rules are copied that this client does not load by itself."""
        root = os.path.join(user_folders.cache(), "rules", f"{name_of(self.project)}-{client}")
        return Place(root=real(root), kind="rules", project=self.project)

    @property
    def waiting(self) -> Place:
        """Where the proposals are that are recalled while they wait."""
        return Place(root=os.path.join(_waiting_base(), self.name), kind=WAITING, project=self.project)

    @property
    def is_read_only(self) -> bool:
        return self.kind not in ("project", "private", "personal")

    @property
    def is_mid_change(self) -> bool:
        return any(os.path.exists(self.state(name)) for name in (PENDING, STAGING, DISPLACED))

    @property
    def index(self) -> str:
        """Projects that read different parts of one mount each have an index of it."""
        part = ids.checksum(f"{self.exclude} {self.overlaps}") if self.exclude or self.overlaps else ""
        return index_of(os.path.join(self.root, part) if part else self.root)

    @property
    def settings_file(self) -> str:
        """The user's settings for this vault. In a repository, all its worktrees and clones have the same."""
        own = os.path.join(user_folders.config(), "vaults", f"{self.name}.json")
        name = shared_name(self.root) if self.kind == "project" else ""
        shared = os.path.join(user_folders.config(), "vaults", f"{name or self.name}.json")
        return own if os.path.exists(own) and not os.path.exists(shared) else shared


def real(path: str | os.PathLike[str]) -> str:
    """The one name of a path, after which its history and its lock are named."""
    full = os.path.realpath(os.path.expanduser(path))
    # On Windows, realpath has seen to the case.
    return _as_listed(full) if sys.platform == "darwin" or full.startswith("/mnt/") else full


def _as_listed(path: str) -> str:
    """On macOS, and on Windows's drives under WSL, a name may be typed in another case or with other accent marks."""
    parent, name = os.path.split(path)
    if not name:
        return path
    parent = _as_listed(parent)
    try:
        names = os.listdir(parent) if os.path.lexists(path) else [name]
    except OSError:
        names = [name]
    if name not in names:
        from unicodedata import normalize

        wanted = normalize("NFD", name).casefold()
        name = next((each for each in names if normalize("NFD", each).casefold() == wanted), name)
    return os.path.join(parent, name)


def personal() -> Place:
    chosen = files.read_state(files.user_settings()).get("personal")
    root = real(chosen if chosen and isinstance(chosen, str) else os.path.join(user_folders.data(), "personal"))
    return Place(root=root, kind="personal", project=root)


def private_base() -> str:
    return real(os.path.join(user_folders.data(), "private"))


def private(folder: str, *, above: bool = True) -> Place | None:
    """The private vault of a folder's repository, or where there is none, of the folder or one above it."""
    base = private_base()
    names = set(os.listdir(base)) if os.path.isdir(base) else set()
    if not names:
        return None
    repo, projects = repository.around(folder), repository.known_projects()
    searched = _searched(folder, repo) if above or repo else [folder]
    project = repository.of_repository(repo, projects) if repo else None
    found = [(project.vault, repo.root)] if repo and project else []
    # A vault that no project has claimed yet is named after a path, or after what another machine knew of its project.
    unclaimed = names - {each.vault for each in projects}
    for each in searched:
        project = repository.marked(repository.mark_of(each), projects)
        found += [(project.vault, each)] if project else []
        found += [(ids.checksum(each), each)] if ids.checksum(each) in unclaimed else []
    chosen = next((pair for pair in found if pair[0] in names), None) or repository.arrived_by_sync(
        unclaimed, searched, repo
    )
    return Place(root=os.path.join(base, chosen[0]), kind="private", project=chosen[1]) if chosen else None


def every_private() -> list[Place]:
    base = private_base()
    roots = [os.path.join(base, name) for name in sorted(os.listdir(base))] if os.path.isdir(base) else []
    return [at(root) for root in roots if files.is_marked(root)]


def every_project() -> list[Place]:
    """A vault of each project that was set up or written to on this machine: of its checkouts, the one used last."""
    from glob import glob

    base, found = states_folder(), {}
    names = glob(f"*/{OWNER}", root_dir=base) + glob(f"*/{CHECKOUTS}/*/{OWNER}", root_dir=base)
    for owner in sorted((os.path.join(base, name) for name in names), key=_last_used):
        root = files.read_state(owner).get("root")
        if isinstance(root, str) and files.is_vault(root) and (place := at(root)).kind == "project":
            found[place.state()] = place
    folders = {project.vault: project.folder for project in repository.known_projects()}
    for place in every_private():
        folder = folders.get(os.path.basename(place.root), "")
        there = private(folder, above=False) if os.path.isdir(folder) else None
        found[place.root] = there if there and there.root == place.root else place
    return list(found.values())


def _last_used(owner: str) -> float:
    return os.path.getmtime(os.path.dirname(owner))


def new_private(folder: str, vault: str = "") -> Place:
    """Mark a project, and say where its private vault is to be. `vault` names one that is there already."""
    repo = repository.around(folder)
    project = repo.root if repo else folder
    name = repository.claim(project, vault).vault
    look_again()
    return Place(root=os.path.join(private_base(), name), kind="private", project=project)


def beside(place: Place) -> Place | None:
    """The private vault that its user has beside a shared one."""
    return private(place.project, above=False) if place.kind == "project" else None


def has_unmerged(place: Place) -> bool:
    """Whether git had taken any saved entry away at the last look."""
    return has_notes(place.unmerged)


def has_notes(place: Place) -> bool:
    return os.path.isdir(place.root) and any(name.endswith(".md") for name in os.listdir(place.root))


def _waiting_base() -> str:
    return real(os.path.join(user_folders.cache(), WAITING))


def is_waiting(root: str) -> bool:
    """Whether an entry of this folder is only a proposal."""
    above = os.path.dirname(root)
    return above.endswith(WAITING) and above == _waiting_base()


def claim(place: Place) -> None:
    """Before a write: mark the project that a vault was found for, so that a move or a fresh clone finds it again."""
    if place.kind == "private" and place.project != place.root:
        repository.claim(place.project, os.path.basename(place.root))
        if sync_state(place).get("project") != place.project:
            note_sync(place, project=place.project)
    elif place.kind == "project" and (repo := repository.around(place.root)):
        repository.claim(repo.root)
    look_again()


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


def _unmerged_base() -> str:
    return real(os.path.join(user_folders.cache(), "unmerged"))


def saved_at(root: str) -> Place:
    """The vault to which the entries in a folder were saved. It is another one only for those that git took away."""
    if os.path.dirname(root) == _unmerged_base():
        root = files.read_state(os.path.join(root, LOOKED)).get("vault") or root
    return at(root)


def _searched(folder: str, repo: repository.Repository | None) -> list[str]:
    above = repository.upward(folder)
    return above[: above.index(repo.root) + 1] if repo else above


def _in(folder: str) -> Place | None:
    if files.is_marked(folder):
        return at(folder)
    shared = os.path.join(folder, SHARED)
    return at(shared) if os.path.isdir(shared) and not os.path.islink(shared) and files.is_vault(shared) else None


def nearest(folder: str, *, beyond_submodule: bool = True) -> Place | None:
    """The vault for work in a folder: the nearest one up to the repository's root, or else the private one.

    A submodule that has neither has the vault of the project that it is a part of.
    """
    repo = repository.around(folder)
    for each in _searched(folder, repo):
        if place := _in(each):
            return place
    own = private(folder)
    if own is None and repo and beyond_submodule and repository.is_submodule(repo.root):
        return nearest(os.path.dirname(repo.root))
    return own


def of_project(folder: str) -> Place | None:
    """The vault that a folder is or has, without looking above it."""
    own = private(folder)
    return _in(folder) or (own if own and own.project == folder else None)


def named(path: str | os.PathLike[str]) -> Place:
    """The vault that the user named, by its own folder or its project's."""
    folder = real(path)
    place = of_project(folder) or (at(folder) if files.is_vault(folder) else None)
    if place is None and not os.path.isdir(folder):
        raise NoVaultError(f"There is no folder {folder}. Check the path, or make a vault there with `memskill init`.")
    if place is None:
        raise NoVaultError(
            f"{folder} is not a vault. Run `memskill init` there, with --adopt to take its Markdown notes as memory."
        )
    return place


def find(folder: str, chosen: str | None = None) -> Place | None:
    """The design's order: `--vault`, then `MEMSKILL_VAULT`, then the nearest."""
    look_again()
    chosen = chosen or os.environ.get("MEMSKILL_VAULT")
    return named(chosen) if chosen else nearest(real(folder))


def any_beyond_projects() -> bool:
    """Whether there is anything to recall in a folder that has no vault: a personal vault, or a mount for all."""
    return os.path.isdir(personal().root) or bool(files.read_state(files.user_settings()).get("mounts"))


HISTORY = "history.git"
# While a change is being written.
STAGING, PENDING, DISPLACED, PURGING = "staging.json", "pending.json", "displaced.json", "purging.json"
# Which vault a state belongs to, and where that was last written.
OWNER = "vault.json"
CHECKOUTS = "checkouts"
# Each worktree has files of its own, so it has its own of all that describes them. The rest is the project's.
_OF_CHECKOUT = {HISTORY, STAGING, PENDING, DISPLACED, PURGING, OWNER, "engines"}
_OF_CHECKOUT |= {"agreed.json", "log-checked.json", "preview.json"}
# A scheduled job has this file's full path in it, so it stays where it is.
SWEEP_LOG = "sweep.log"


@lru_cache(256)
def name_of(root: str) -> str:
    """A name for a folder, by its path."""
    readable = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(root)).strip("-")
    return f"{readable[:24] or 'vault'}-{ids.checksum(root)}"


def states_folder() -> str:
    return os.path.join(user_folders.data(), "vaults")


def state_path(root: str, parts: tuple[str, ...]) -> str:
    project, checkout = _folders(states_folder(), root)
    return os.path.join(checkout if parts and parts[0] in _OF_CHECKOUT else project, *parts)


def shared_name(root: str) -> str:
    """For a vault in a marked repository, the name that it has in every worktree and clone."""
    return _in_repository(user_folders.data(), root)[0]


def later_clone(root: str) -> str:
    """The mark of the clone that a vault is in, unless that is the one after which its project is named."""
    name, checkout = _in_repository(user_folders.data(), root)
    mark = checkout.partition("-")[0]
    return "" if name.startswith(mark) else mark


def look_again() -> None:
    """After a project was marked, and for each request of a process that stays."""
    _in_repository.cache_clear()
    _folders.cache_clear()


@lru_cache(256)
def _in_repository(data: str, root: str) -> tuple[str, str]:
    """The vault's name and the checkout's. A home folder may be a repository, which what memskill keeps is not of."""
    is_kept = root.startswith(os.path.join(real(data), ""))
    repo = None if is_kept else repository.around(root)
    project = repository.of_repository(repo, repository.known_projects()) if repo and repo.id else None
    if repo is None or project is None:
        return "", ""
    return f"{project.name}-{ids.checksum(os.path.relpath(root, repo.root))}", repo.checkout_name


@lru_cache(256)
def _folders(states: str, root: str) -> tuple[str, str]:
    by_path = os.path.join(states, name_of(root))
    name, checkout = _in_repository(os.path.dirname(states), root)
    if not name:
        return by_path, by_path
    project = os.path.join(states, name)
    found = project, os.path.join(project, CHECKOUTS, checkout)
    if _parts(by_path) or not os.path.isdir(project):
        try:
            _gather(root, *found)
        except (OSError, ReadOnlyError):
            return found if os.path.isdir(project) else (by_path, by_path)
    return found


def _gather(root: str, project: str, checkout: str) -> None:
    """State that was written before a repository had a mark, or by the first release, is named after a path."""
    repo, vault_id = repository.around(root), files.read_layout(root).id
    if repo is None or not os.path.isdir(states_folder()):
        return
    owners = {
        name: files.read_state(os.path.join(states_folder(), name, OWNER)) for name in os.listdir(states_folder())
    }
    for worktree in filter(None, map(repository.around, dict.fromkeys([repo.root, *repo.worktrees]))):
        name = name_of(os.path.normpath(os.path.join(worktree.root, os.path.relpath(root, repo.root))))
        if worktree.common == repo.common and name in owners and owners.pop(name).get("id", "") in ("", vault_id):
            take_over(
                os.path.join(states_folder(), name), project, os.path.join(project, CHECKOUTS, worktree.checkout_name)
            )
    # Of worktrees that were removed, and of this one before it was renamed, which is the oldest.
    left = [
        os.path.join(states_folder(), name)
        for name, owner in owners.items()
        if vault_id and owner.get("id") == vault_id and not os.path.exists(owner["root"])
        if repository.around(owner["root"]) is None
    ]
    for state in sorted(left, key=lambda state: os.path.getmtime(os.path.join(state, OWNER))):
        take_over(state, project, checkout)


def _parts(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name != SWEEP_LOG]
    except OSError:
        return []


def take_over(source: str, project: str, checkout: str) -> None:
    """Move one state into another, a file at a time, so that a run that is killed leaves the rest for the next."""
    with files.Lock(os.path.join(project, "moving.lock"), 3):
        if os.path.isdir(os.path.join(source, HISTORY)) and os.path.isdir(os.path.join(checkout, HISTORY)):
            checkout = os.path.join(project, CHECKOUTS, os.path.basename(source))
        for name in sorted(_parts(source), key=lambda name: (name == HISTORY, name == OWNER)):
            _move(os.path.join(source, name), os.path.join(checkout if name in _OF_CHECKOUT else project, name))
            drop_index(real(os.path.join(source, name)))
        if os.path.isdir(source) and not os.listdir(source):
            os.rmdir(source)


def index_of(root: str) -> str:
    return os.path.join(user_folders.cache(), "index", f"{name_of(root)}.sqlite")


def drop_index(root: str) -> None:
    """The index of a folder that has moved would never be read again, and still hold its words."""
    for suffix in ("-wal", "-shm", ""):
        files.remove(index_of(root) + suffix)


def _move(source: str, target: str) -> None:
    """Where both are there, what they hold is joined. Of a lock or a time stamp, one is enough."""
    files.private_folder(os.path.dirname(target))
    if not os.path.lexists(target):
        os.rename(source, target)
    elif os.path.isdir(source):
        for name in os.listdir(source):
            _move(os.path.join(source, name), os.path.join(target, name))
        os.rmdir(source)
    elif source.endswith(".md") and files.read(source) != files.read(target):
        os.rename(source, os.path.join(os.path.dirname(target), f"{ids.new_id()}-{os.path.basename(target)}"))
    else:
        if source.endswith(".json"):
            files.write_state(target, _joined(files.read_state(source), files.read_state(target)))
        elif source.endswith((".jsonl", ".txt")):
            files.write(target, (files.read(source) or b"") + (files.read(target) or b""))
        files.remove(source)


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _joined(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return [*(item for item in first if item not in second), *second]
    return second


def mark_owner(place: Place, vault_id: str) -> None:
    """Note in a vault's state which vault it belongs to."""
    noted = {"root": place.root, "id": vault_id}
    if files.read_state(place.state(OWNER)) != noted:
        files.write_state(place.state(OWNER), noted)


def reclaim(place: Place) -> Place | None:
    """Take over the state that this same vault has under other paths. Return the place that it moved from, if any."""
    try:
        vault_id = files.read_layout(place.root).id
        if vault_id and not os.path.exists(place.state(OWNER)):
            return _take_over_left(place, vault_id)
    except (OSError, ReadOnlyError):
        pass
    return None


def _take_over_left(place: Place, vault_id: str) -> Place | None:
    from glob import glob

    base = states_folder()
    for name in sorted(glob(f"*/{OWNER}", root_dir=base) + glob(f"*/{CHECKOUTS}/*/{OWNER}", root_dir=base)):
        owner = files.read_state(os.path.join(base, name))
        state = os.path.join(base, name.replace(os.sep, "/").partition("/")[0])
        if owner.get("id") == vault_id and state != place.state() and _is_left(owner["root"], place, vault_id):
            checkout = os.path.dirname(os.path.join(base, name))
            for source in dict.fromkeys((checkout, state)):
                take_over(source, place.state(), os.path.dirname(place.state(OWNER)))
            return place._replace(root=owner["root"])
    return None


def _is_left(former: str, place: Place, vault_id: str) -> bool:
    """In another checkout, a vault may only be missing from the branch that it is on just now."""
    there, here = repository.around(former), repository.around(place.root)
    return former == place.root or (files.read_layout(former).id != vault_id and there in (None, here))


def set_aside(place: Place) -> None:
    """Before a new vault is made where another one stood. That one's state waits for it under another name."""
    former = files.read_state(place.state(OWNER)).get("id")
    is_named_by_path = place.kind == "project" and not shared_name(place.root)
    is_other = files.read_layout(place.root).id not in ("", former) or not files.is_marked(place.root)
    if former and is_named_by_path and is_other:
        aside = f"{place.state()}-{former}"
        take_over(place.state(), aside, aside)


def sync_state(place: Place) -> dict[str, Any]:
    return files.read_state(place.state(SYNC_STATE))


def note_sync(place: Place, **values: Any) -> None:
    files.write_state(place.state(SYNC_STATE), sync_state(place) | values)

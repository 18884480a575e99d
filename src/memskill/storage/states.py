"""Which folder of private state belongs to a vault, and bringing together what is in other ones."""

from __future__ import annotations

import os
import time
from functools import lru_cache

from memskill import ids
from memskill.errors import ReadOnlyError
from memskill.storage import files, folders, identity, quick_lock, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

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
_OF_PATH = "sweep.log"


@lru_cache(256)
def name_of(root: str) -> str:
    """A name for a folder, by its path."""
    readable = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(root)).strip("-")
    return f"{readable[:24] or 'vault'}-{ids.checksum(root)}"


def base() -> str:
    return os.path.join(folders.data(), "vaults")


def path(root: str, parts: tuple[str, ...]) -> str:
    project, checkout = _folders(base(), root)
    if parts[:1] == (_OF_PATH,):
        return os.path.join(base(), name_of(root), *parts)
    return os.path.join(checkout if parts and parts[0] in _OF_CHECKOUT else project, *parts)


def shared_name(root: str) -> str:
    """For a vault in a marked repository, the name that it has in every worktree and clone."""
    return _in_repository(folders.data(), root)[0]


def later_clone(root: str) -> str:
    """The mark of the clone that a vault is in, unless that is the one after which its project is named."""
    name, checkout = _in_repository(folders.data(), root)
    mark = checkout.partition("-")[0]
    return "" if name.startswith(mark) else mark


def look_again() -> None:
    """After a project was marked, and for each request of a process that stays."""
    _in_repository.cache_clear()
    _folders.cache_clear()


@lru_cache(256)
def _in_repository(data: str, root: str) -> tuple[str, str]:
    """The vault's name and the checkout's. A home folder may be a repository, which what memskill keeps is not of."""
    is_kept = root.startswith(os.path.join(os.path.realpath(data), ""))
    repo = None if is_kept else repository.around(root)
    project = identity.of_repository(repo, identity.known()) if repo and repo.id else None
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
    from memskill.storage import layout

    repo, vault_id = repository.around(root), layout.read(root).id
    if repo is None or not os.path.isdir(base()):
        return
    owners = {name: files.read_state(os.path.join(base(), name, OWNER)) for name in os.listdir(base())}
    for worktree in filter(None, map(repository.around, dict.fromkeys([repo.root, *repo.worktrees]))):
        name = name_of(os.path.normpath(os.path.join(worktree.root, os.path.relpath(root, repo.root))))
        if worktree.common == repo.common and name in owners and owners.pop(name).get("id", "") in ("", vault_id):
            take_over(os.path.join(base(), name), project, os.path.join(project, CHECKOUTS, worktree.checkout_name))
    # Of worktrees that were removed, and of this one before it was renamed, which is the oldest.
    left = [
        os.path.join(base(), name)
        for name, owner in owners.items()
        if vault_id and owner.get("id") == vault_id and not os.path.exists(owner["root"])
        if repository.around(owner["root"]) is None
    ]
    for state in sorted(left, key=lambda state: os.path.getmtime(os.path.join(state, OWNER))):
        take_over(state, project, checkout)


def _parts(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name != _OF_PATH]
    except OSError:
        return []


def take_over(source: str, project: str, checkout: str) -> None:
    """Move one state into another, a file at a time, so that a run that is killed leaves the rest for the next."""
    handle = quick_lock.take(os.path.join(project, "moving"), time.monotonic() + 3)
    try:
        if os.path.isdir(os.path.join(source, HISTORY)) and os.path.isdir(os.path.join(checkout, HISTORY)):
            checkout = os.path.join(project, CHECKOUTS, os.path.basename(source))
        for name in sorted(_parts(source), key=lambda name: (name == HISTORY, name == OWNER)):
            _move(os.path.join(source, name), os.path.join(checkout if name in _OF_CHECKOUT else project, name))
            drop_index(os.path.realpath(os.path.join(source, name)))
        if os.path.isdir(source) and not os.listdir(source):
            os.rmdir(source)
    finally:
        quick_lock.release(handle)


def index_of(root: str) -> str:
    return os.path.join(folders.cache(), "index", f"{name_of(root)}.sqlite")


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

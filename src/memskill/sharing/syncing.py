"""Which vaults sync, with which remote and under which name; and what has not been synced yet."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from memskill.errors import MemskillError, NoVaultError, UsageError
from memskill.results import Notice, Synced
from memskill.search import conflicts
from memskill.search.shelf import Shelf
from memskill.sharing import exchange, remote
from memskill.sharing.autosync import REMOTE, remote_of
from memskill.sharing.remote import Remote
from memskill.storage import files, places, repository, synced
from memskill.storage.history import SYNC, History
from memskill.storage.lock import locked
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.write import new_vault, policy
from memskill.write.access import Access

_PRIVATE = "private/"


def exposure(kind: str) -> str:
    command = "memskill sync --rewrite" + " --global" * (kind == "personal")
    return f"The remote's history may still hold what was purged. To replace that history: {command}"


def sync(access: Access, url: str | None = None, *, name: str = "", send: bool = True, rewrite: bool = False) -> Synced:
    """Exchange this vault's changes with a remote, which is remembered once that has worked."""
    place = access.place
    if place.kind == "project" and (repo := repository.around(place.root)):
        raise UsageError(
            f"This vault is in the repository {repo.root}, and travels with its commits. To have git merge it by "
            "entry: memskill install merge-driver. To sync your own memory: memskill sync --all"
        )
    if place.kind == "project" and not access.settings.trusted:
        raise NoVaultError(f"{place.root} was not set up on this machine. Run `memskill init` there, then sync.")
    chosen = url if url is not None else remote_of(place)
    if url is None and not chosen:
        raise UsageError("This vault has no remote yet. Name a git repository once: memskill sync URL")
    done = _exchange(access, Remote(place, chosen, may_ask=access.by == policy.USER), name, send=send, rewrite=rewrite)
    if url is not None and remote.address(url) != remote_of(place):
        access.settings.put("vault", {REMOTE: remote.address(url)})
    return done


def follow(access: Access, url: str | None = None) -> Synced:
    """Pull and never push, as a replica does. With nothing new it costs one question to the remote."""
    return sync(access, url, send=False)


def _exchange(access: Access, far: Remote, name: str, *, send: bool = True, rewrite: bool = False) -> Synced:
    place = access.place
    writer = access.writer(place)
    writer.require_history("a sync")
    with locked(place, name="sync-lock"):
        try:
            tips = far.tips()
            name = remote.checked_name(name) if name else _name(place, tips)
            done = exchange.Exchange(writer, far, name, send=send, rewrite=rewrite).run(tips.get(name, ""))
        except MemskillError as error:
            if far.url == remote_of(place):
                exchange.note_failure(writer, error)
            raise
    notices = [Notice(code="purged-on-remote", message=exposure(place.kind))] * bool(
        send and synced.read(place).get("exposed")
    )
    if name not in tips and (
        alike := sorted(each for each in tips if each.partition("/")[0] == name.partition("/")[0])
    ):
        message = f"It is new on the remote, which also has {', '.join(alike)}. To join one: memskill sync --name NAME"
        notices += [Notice(code="new-on-remote", message=message)] * access.personal
    return done._replace(warnings=(*done.warnings, *notices))


def _name(place: Place, tips: Mapping[str, str]) -> str:
    """The vault's branch on a remote is `memskill/` and this."""
    noted, folder = synced.read(place), os.path.basename(place.root)
    if noted.get("name"):
        return str(noted["name"])
    if place.kind != "private":
        return "personal" if place.kind == "personal" else "shared"
    project = place.project if place.project != place.root else noted.get("project", "")
    if folder.startswith(synced.ARRIVED) or not os.path.isdir(project):
        return _PRIVATE + folder.removeprefix(synced.ARRIVED)
    names = [_PRIVATE + each for each in synced.names(project, repository.around(project))]
    if not repository.around(project) and names[0] in (
        synced.read(each).get("name") for each in places.every_private()
    ):
        # Another folder had this path before.
        return _PRIVATE + folder
    return next((each for each in names if each in tips), names[0])


def sync_all(by: str, url: str | None) -> Iterator[tuple[Place, Synced | MemskillError]]:
    """The personal vault and every private one, here or on the remote. One that has a remote of its own keeps to it."""
    personal = places.personal()
    settings = Settings(personal)
    common = remote.address(url) if url is not None else settings.get(REMOTE, below="vault")
    base = places.private_base()
    vaults = [personal, *places.every_private()]
    if common:
        with locked(personal, name="sync-lock"):
            tips = Remote(personal, common, may_ask=by == policy.USER).tips()
        settings.put("user", {REMOTE: common})
        here = {_name(place, tips) for place in vaults}
        for name in sorted(name for name in tips.keys() - here if name.startswith(_PRIVATE)):
            vaults.append(places.at(os.path.join(base, synced.ARRIVED + name.removeprefix(_PRIVATE))))
    if not any(map(remote_of, vaults)):
        raise UsageError("No vault has a remote yet. Name a git repository once: memskill sync --all URL")
    for place in filter(remote_of, vaults):
        access = Access(place, by=by, personal=False, mounts=False)
        try:
            if not files.is_marked(place.root):
                new_vault.init(access.shelf(place), by, chosen=None, adopt=False)
            yield place, sync(access)
        except MemskillError as error:
            yield place, error
        finally:
            access.close()


def merge_for_git(versions: Sequence[str], path: str) -> None:
    from memskill.sharing import driver

    driver.merge(versions, path)


def standing(shelf: Shelf) -> dict[str, Any] | None:
    """What `status` says of a vault's sync. It asks the remote nothing."""
    place = shelf.place
    if place.is_read_only or not (url := remote_of(place)):
        return None
    noted, history = synced.read(place), History(place)
    own = (change for change in history.changes() if not change.pulled)
    unsent = [change for change in takewhile(lambda c: c.id != noted.get("head"), own) if change.op != SYNC]
    return {
        "remote": remote.shown(url),
        "auto": Settings(place).get("sync.auto"),
        "time": noted.get("time"),
        "unsynced": [{"id": change.id, "message": change.message} for change in unsent],
        "edited": _edited(shelf, history),
        "conflicts": conflicts.count(shelf),
        "purged_on_remote": bool(noted.get("exposed")),
        "error": noted.get("error") or None,
    }


def _edited(shelf: Shelf, history: History) -> list[str]:
    """The files that were changed on disk since the last change."""
    tree, on_disk = history.tree() if history.exists else {}, shelf.read(lambda index: index.blobs())
    found = []
    for path in sorted(path for path in tree | on_disk if tree.get(path) != on_disk.get(path) != ""):
        try:
            kept = files.read_plain(os.path.join(shelf.place.root, path))
        except OSError:
            continue
        if remote.travels(path) and tree.get(path) != (None if kept is None else files.blob_id(kept)):
            found.append(path)
    return found

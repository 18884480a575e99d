"""`vault.sharing`: which vaults sync, with which remote and under which name; and purging from all in reach."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from itertools import takewhile
from typing import Any

from memskill import clock
from memskill.errors import MemskillError, NotFoundError, NoVaultError, ReadOnlyError, UsageError
from memskill.reports.sharing import Synced, purged_on_remote, sync_command
from memskill.results import Notice, Saved
from memskill.search import conflicts
from memskill.search.shelf import Shelf
from memskill.sharing import remote
from memskill.sharing.autosync import REMOTE, remote_of
from memskill.sharing.exchange import Exchange
from memskill.sharing.remote import GitRemote
from memskill.storage import files, places, repository
from memskill.storage.history import SYNC, History
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.storage.transaction import locked
from memskill.write import new_vault, policy, purge, wipe
from memskill.write.access import Access
from memskill.write.traces import Traces

_PRIVATE = "private/"
_SYNC_LOCK = "sync-lock"


class Sharing:
    def __init__(self, access: Access) -> None:
        self._access = access

    def sync(self, url: str | None = None, *, name: str = "", send: bool = True, rewrite: bool = False) -> Synced:
        """Exchange this vault's changes with a remote, which is remembered once that has worked.

        Without `send` it only pulls, as a replica does. With nothing new that costs one question to the remote.
        """
        access, place = self._access, self._access.place
        if place.kind == "project" and (repo := repository.around(place.root)):
            raise UsageError(
                f"This vault is in the repository {repo.root}, and travels with its commits. To have git merge it by "
                "entry: memskill install merge-driver. To sync your own memory: memskill sync --all"
            )
        if place.kind == "project" and not access.settings.trusted:
            raise NoVaultError(f"{place.root} was not set up on this machine. Run `memskill init` there, then sync.")
        if url is None and not remote_of(place):
            raise UsageError("This vault has no remote yet. Name a git repository once: memskill sync URL")
        other = GitRemote(place, remote_of(place) if url is None else url, may_ask=access.by == policy.USER)
        writer = access.writer(place)
        writer.require_history("a sync")
        with locked(place, name=_SYNC_LOCK):
            try:
                tips = other.tips()
                name = remote.checked_name(name) if name else _name_on_remote(place, tips)
                done = Exchange(writer, other, name, send=send, rewrite=rewrite).run(tips.get(name, ""))
            except MemskillError as error:
                if other.url == remote_of(place):
                    with suppress(MemskillError):
                        places.note_sync(place, error=str(error), failed=clock.now())
                raise
        if url is not None and other.url != remote_of(place):
            access.settings.put("vault", {REMOTE: other.url})
        warnings = list(done.warnings)
        if send and places.sync_state(place).get("exposed"):
            warnings.append(Notice(code="purged-on-remote", message=purged_on_remote(place.kind)))
        alike = ", ".join(sorted(each for each in tips if each.partition("/")[0] == name.partition("/")[0]))
        if alike and name not in tips and access.personal:
            message = f"It is new on the remote, which also has {alike}. To join one: memskill sync --name NAME"
            warnings.append(Notice(code="new-on-remote", message=message))
        return done._replace(warnings=tuple(warnings))

    def sync_all(self, url: str | None) -> Iterator[tuple[str, Synced | MemskillError]]:
        """Sync the personal vault and every private one, here or on the remote. Give each folder with its outcome.

        A vault that has a remote of its own keeps to it.
        """
        by, personal = self._access.by, places.personal()
        settings = Settings(personal)
        common = settings.get(REMOTE, below="vault") if url is None else remote.address(url)
        vaults = [personal, *places.every_private()]
        if common:
            with locked(personal, name=_SYNC_LOCK):
                tips = GitRemote(personal, common, may_ask=by == policy.USER).tips()
            settings.put("user", {REMOTE: common})
            for name in sorted(tips.keys() - {_name_on_remote(place, tips) for place in vaults}):
                if name.startswith(_PRIVATE):
                    folder = repository.ARRIVED + name.removeprefix(_PRIVATE)
                    vaults.append(places.at(os.path.join(places.private_base(), folder)))
        if not any(map(remote_of, vaults)):
            raise UsageError("No vault has a remote yet. Name a git repository once: memskill sync --all URL")
        for place in filter(remote_of, vaults):
            with closing(Access(place, by=by, personal=False, mounts=False)) as access:
                try:
                    if not files.is_marked(place.root):
                        new_vault.init(access.shelf(place), by, chosen=None, adopt=False)
                    yield place.root, Sharing(access).sync()
                except MemskillError as error:
                    yield place.root, error

    def purge_subject(self, entry_id: str) -> str:
        """What to call an entry when asking whether to purge it."""
        try:
            shelf, entry = self._access.library(turns=True).locate(entry_id)
        except NotFoundError:
            return entry_id
        if shelf.place.kind == "mount":
            raise ReadOnlyError(f"{shelf.place.root} is read-only here. Edit its files directly.")
        return f'"{entry.title}" ({entry.id})'

    def purge(self, entry_id: str) -> list[Saved]:
        """Purge an entry from each vault that has or had it.

        Each worktree has its own files and history, and an entry that was moved is in the history of two vaults.
        """
        access = self._access
        self.purge_subject(entry_id)
        with suppress(NotFoundError):
            # One that git took away gets a place in the private vault.
            if access.library().locate(entry_id)[0].place.kind == "unmerged":
                access.writer_of(entry_id)
        done: list[tuple[Saved, Traces]] = []
        near = [each for each in (*access.places(), *wipe.worktrees(access.place)) if not each.is_read_only]
        for place in near:
            done += self._purge_from(place, entry_id)
        if not done:
            raise NotFoundError(
                f"There is no entry {entry_id!r}, here or in history. Find its id with `memskill search`, "
                "or that of a forgotten entry with `memskill log --json`."
            )
        # An id that is derived from a title can name another entry in another vault, so the words must match too.
        texts = {entry.text for _, traces in done for entry in traces.versions}
        first = done[0][1]
        seen = {History(place).path for place in near}
        for history in (each for each in wipe.every_history() if each.path not in seen):
            if history.changes(having={"entries": entry_id}) and texts & purge.texts_in(history, [entry_id]):
                if owner := wipe.owner_of(history):
                    done += self._purge_from(owner, entry_id)
                else:
                    history.rewrite(first.file, first.change)
        return [saved for saved, _ in done]

    def _purge_from(self, place: Place, entry_id: str) -> list[tuple[Saved, Traces]]:
        """The change and what it looked for, if this vault ever had the entry."""
        writer = self._access.writer(place)
        writer.require_history("a purge")
        with writer.changing():
            writer.mend()
            traces = purge.traces_of_entry(writer.shelf, entry_id)
            if not traces.versions:
                return []
            saved = purge.purge(writer.shelf, traces, writer.commit)
            left = purge.still_mentioned(writer.shelf, traces)
        warnings = list(saved.warnings)
        if left:
            message = f"Some of its words are also in {', '.join(left)}, outside the entry."
            warnings.append(Notice(code="still-mentioned", message=f"{message} Edit, move or purge those too."))
        message = (
            f"A purge cannot reach: {'; '.join(self._beyond_reach(place))}. If it was a secret, replace the secret."
        )
        warnings.append(Notice(code="beyond-reach", message=message))
        return [(saved._replace(warnings=tuple(warnings)), traces)]

    def _beyond_reach(self, place: Place) -> list[str]:
        clones = ["other clones and copies of the vault"]
        if repo := repository.around(place.root):
            remotes = f"the git history of {repo.root} and its remotes, if the entry was ever committed there"
        elif url := remote_of(place):
            remotes = f"{remote.shown(url)}, until `{sync_command(place.kind, '--rewrite')}`"
            clones = ["other clones, until they sync", "copies of the vault"]
        else:
            remotes = "any remotes that it was pushed to"
        engine = self._access.settings.get("engine")
        stored = [] if engine == "default" else [f"what the {engine} engine has stored"]
        return [remotes, *stored, *clones, "backups", "your agents' own transcripts"]


def _name_on_remote(place: Place, tips: Mapping[str, str]) -> str:
    """The vault's branch on a remote is `memskill/` and this."""
    state, folder = places.sync_state(place), os.path.basename(place.root)
    if state.get("name"):
        return str(state["name"])
    if place.kind != "private":
        return "personal" if place.kind == "personal" else "shared"
    project = place.project if place.project != place.root else state.get("project", "")
    if folder.startswith(repository.ARRIVED) or not os.path.isdir(project):
        return _PRIVATE + folder.removeprefix(repository.ARRIVED)
    repo = repository.around(project)
    names = [_PRIVATE + each for each in repository.names_for_sync(project, repo)]
    if not repo and any(places.sync_state(each).get("name") == names[0] for each in places.every_private()):
        # Another folder had this path before.
        return _PRIVATE + folder
    return next((each for each in names if each in tips), names[0])


def sync_status(shelf: Shelf) -> dict[str, Any] | None:
    """What `status` says of a vault's sync. It asks the remote nothing."""
    place = shelf.place
    if place.is_read_only or not (url := remote_of(place)):
        return None
    state, history = places.sync_state(place), History(place)
    own = (change for change in history.changes() if not change.pulled)
    unsent = takewhile(lambda change: change.id != state.get("head"), own)
    return {
        "remote": remote.shown(url),
        "auto": Settings(place).get("sync.auto"),
        "time": state.get("time"),
        "unsynced": [{"id": change.id, "message": change.message} for change in unsent if change.op != SYNC],
        "edited": _edited(shelf, history),
        "conflicts": conflicts.count(shelf),
        "purged_on_remote": bool(state.get("exposed")),
        "error": state.get("error") or None,
    }


def _edited(shelf: Shelf, history: History) -> list[str]:
    """The files that were changed on disk since the last change."""
    tree, on_disk = history.tree() if history.exists else {}, shelf.read(lambda index: index.blobs())
    found = []
    for path in sorted(path for path in tree | on_disk if tree.get(path) != on_disk.get(path) != ""):
        try:
            data = files.read_plain(os.path.join(shelf.place.root, path))
        except OSError:
            continue
        if remote.travels(path) and tree.get(path) != (None if data is None else files.blob_id(data)):
            found.append(path)
    return found

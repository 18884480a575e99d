"""The shared branch: what every clone of a vault has, or will have. It is read as last fetched, with no network."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from memskill import clock, kinds, limits
from memskill.entry import Entry
from memskill.errors import EngineError, HistoryError
from memskill.formats.memory_file import MemoryFile
from memskill.storage import files, git, places, repository
from memskill.storage.history import BRANCH, SYNC, Commit, History
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.text import secrets

_MOST_COMMITS = 10_000
_USUAL = ("origin/HEAD", "origin/main", "origin/master")
_KEPT = (kinds.KNOWLEDGE, kinds.EXPERIENCE)


@dataclass(frozen=True)
class Branch:
    """Of the project's repository, whose commits have the same hashes everywhere."""

    name: str  # the same in every clone, and no other vault's
    commit: str
    tip: str  # what other clones call that commit
    time: int
    folder: str  # the vault's, within the tree
    ask: Callable[..., bytes]

    def follows(self, commit: str) -> bool:
        try:
            self.ask("merge-base", "--is-ancestor", "--end-of-options", commit, self.tip)
        except HistoryError:
            return False
        return True

    def commits(self, since: str) -> list[str]:
        """`since` is one that it follows, or empty."""
        return self.ask("rev-list", f"-{_MOST_COMMITS}", f"{since}..{self.tip}" if since else self.tip).decode().split()

    def tree(self, kept: files.Layout) -> dict[str, str]:
        """The blob of each memory file."""
        listing = self.ask("ls-tree", "-rzl", self.commit, "--", self.folder or ".").decode(errors="replace")
        found = {}
        for info, _, full in (row.partition("\t") for row in listing.split("\0") if row):
            mode, _, blob, size = info.split()
            path = full.removeprefix(self.folder)
            if mode.startswith("100") and size.isdigit() and int(size) <= limits.FILE_BYTES and _is_memory(kept, path):
                found[path] = blob
        return found

    def entries(self, path: str, blob: str) -> list[Entry]:
        """As the local index would hold them."""
        file = MemoryFile(path, self.ask("cat-file", "blob", "--end-of-options", blob))
        entries = [whole] if (whole := file.whole()) else [block.entry for block in file.blocks]
        return list(map(secrets.masked, entries)) if secrets.find("\n".join(file.document.lines)) else entries


@dataclass(frozen=True)
class _Changes(Branch):
    """Of a vault's own history. Its hashes differ from clone to clone, so a commit goes by its change's id."""

    history: History

    def follows(self, commit: str) -> bool:
        return commit in self.commits("")

    def commits(self, since: str) -> list[str]:
        return [each.change.id for each in self.history.log(self.commit, limit=_MOST_COMMITS)]


def _is_memory(kept: files.Layout, path: str) -> bool:
    parts, kind = path.split("/"), kinds.kind_of(path)
    if kind in (kinds.OTHER, kinds.CATALOG) or path == kept.log or secrets.find(path):
        return False
    if any(part.startswith(".") or part in files.NEVER_ENTERED for part in parts):
        return False
    in_notes = path.startswith(f"{kept.notes}/") if kept.notes else len(parts) == 1
    return kept.adopt or in_notes or parts[0] in _KEPT or kind == kinds.JOURNAL


def _tips(ask: Callable[..., bytes], *patterns: str) -> dict[str, tuple[str, str, int]]:
    """For each reference: the one that it stands for, its commit, and that commit's time."""
    listing = ask("for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)", *patterns)
    rows = (row.split(" ") for row in listing.decode(errors="replace").splitlines())
    return {ref: (target or ref, commit, int(time or 0)) for ref, commit, time, target in rows}


def find(place: Place, settings: Settings, vault_id: str) -> Branch | None:
    """A vault that is shared with nobody has its own history for a branch."""
    if not git.available():
        return None
    repo = repository.around(place.root) if place.kind == "project" else None
    if repo and (found := _of_repository(repo.root, place, settings.get("postgres.branch"), vault_id)):
        return found
    history, noted = History(place), places.sync_state(place)
    if not history.exists:
        return None
    if noted.get("tip") and (url := settings.get("sync.remote")):
        # Without scheme, user or port, which differ between machines.
        host, _, path = repository.split_url(url)
        name, last = f"{host}/{path} {noted['name']}", _last_shared(history, noted)
    else:
        name, last = f"{socket.gethostname()} {place.root}", _one(history, BRANCH)
    if last is None:
        return None
    time = int(clock.seconds(last.change.time))
    return _Changes(name, last.name, last.change.id, time, "", history.git, history)


def _of_repository(root: str, place: Place, chosen: str, vault_id: str) -> Branch | None:
    ask = partial(git.read, root, must=True)
    refs = [f"refs/remotes/{name}" for name in ([chosen] if chosen else _USUAL)]
    tips = _tips(ask, *refs)
    if found := next((tips[ref] for ref in refs if ref in tips), None):
        if not vault_id:
            raise EngineError("The vault has no id by which its clones are known. Run `memskill init` in it.")
        (ref, commit, time), folder = found, os.path.relpath(place.root, root).replace(os.sep, "/")
        prefix = "" if folder == "." else f"{folder}/"
        return Branch(f"{vault_id} {ref.split('/', 3)[3]}", commit, commit, time, prefix, ask)
    if chosen or ask("remote").strip():
        raise EngineError(
            f"The shared branch {chosen or 'of origin'} was not found. Fetch it, or name another with "
            "`memskill config postgres.branch REMOTE/BRANCH`."
        )
    return None


def _one(history: History, *tips: str, **having: str) -> Commit | None:
    return next(iter(history.log(*tips, limit=1, having=having)), None)


def _last_shared(history: History, noted: dict[str, Any]) -> Commit | None:
    """The remote's latest change, as of the last sync. It is what was sent then, or else what was pulled."""
    if sent := noted.get("head"):
        last = _one(history, BRANCH, id=sent)
        if not (last and last.change.op == SYNC and len(last.parents) == 2):
            return last
        own = history.log(last.parents[0], f"^{last.parents[1]}")
        if any(each.change.op not in ("", SYNC) for each in own):
            return last
    else:
        last = _one(history, "--first-parent", BRANCH, op=SYNC)
    return _one(history, last.parents[-1]) if last else None

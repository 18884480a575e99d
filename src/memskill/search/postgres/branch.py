"""The shared branch: what every clone of a vault has, or will have. It is read as last fetched, with no network."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import EngineError, HistoryError
from memskill.formats.memory_file import MemoryFile
from memskill.search.indexing.indexer import MOST_FILE_BYTES
from memskill.search.language import secrets
from memskill.storage import git, layout, repository
from memskill.storage.history import History
from memskill.storage.places import Place

_MOST_COMMITS = 10_000
_USUAL = ("origin/HEAD", "origin/main", "origin/master")
_KEPT = (kinds.KNOWLEDGE, kinds.EXPERIENCE)


@dataclass(frozen=True)
class Branch:
    name: str  # the same in every clone
    tip: str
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

    def tree(self, kept: layout.Layout) -> dict[str, str]:
        """The blob of each memory file."""
        listing = self.ask("ls-tree", "-rzl", self.tip, "--", self.folder or ".").decode(errors="replace")
        found = {}
        for info, _, full in (row.partition("\t") for row in listing.split("\0") if row):
            mode, _, blob, size = info.split()
            path = full.removeprefix(self.folder)
            if mode.startswith("100") and size.isdigit() and int(size) <= MOST_FILE_BYTES and _is_memory(kept, path):
                found[path] = blob
        return found

    def entries(self, path: str, blob: str) -> list[Entry]:
        """As the local index would hold them."""
        file = MemoryFile(path, self.ask("cat-file", "blob", "--end-of-options", blob))
        entries = [whole] if (whole := file.whole()) else [block.entry for block in file.blocks]
        return list(map(secrets.masked, entries)) if secrets.find("\n".join(file.document.lines)) else entries


def _is_memory(kept: layout.Layout, path: str) -> bool:
    parts, kind = path.split("/"), kinds.kind_of(path)
    if kind in (kinds.OTHER, kinds.CATALOG) or path == kept.log or secrets.find(path):
        return False
    if any(part.startswith(".") or part in layout.NEVER_ENTERED for part in parts):
        return False
    in_notes = path.startswith(f"{kept.notes}/") if kept.notes else len(parts) == 1
    return kept.adopt or in_notes or parts[0] in _KEPT or kind == kinds.JOURNAL


def _tips(ask: Callable[..., bytes], *patterns: str) -> dict[str, tuple[str, str, int]]:
    """For each reference: the one that it stands for, its commit, and that commit's time."""
    listing = ask("for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)", *patterns)
    rows = (row.split(" ") for row in listing.decode(errors="replace").splitlines())
    return {ref: (target or ref, commit, int(time or 0)) for ref, commit, time, target in rows}


def find(place: Place, chosen: str) -> Branch | None:
    """`chosen` is the setting. A vault that is shared with nobody has its own history for a branch."""
    repo = repository.around(place.root) if place.kind == "project" else None
    if repo and git.available():
        ask: Callable[..., bytes] = partial(git.read, repo.root, must=True)
        refs = [f"refs/remotes/{name}" for name in ([chosen] if chosen else _USUAL)]
        tips = _tips(ask, *refs)
        if found := next((tips[ref] for ref in refs if ref in tips), None):
            folder = os.path.relpath(place.root, repo.root).replace(os.sep, "/")
            return Branch(found[0].split("/", 3)[3], found[1], found[2], "" if folder == "." else f"{folder}/", ask)
        if chosen or ask("remote").strip():
            raise EngineError(
                f"The shared branch {chosen or 'of origin'} was not found. Fetch it, or name another with "
                "`memskill config postgres.branch REMOTE/BRANCH`."
            )
    history = History(place)
    if not (history.exists and git.available()):
        return None
    ask = partial(git.own, history.path)
    _, tip, time = _tips(ask, "refs/heads/main")["refs/heads/main"]
    return Branch(f"{socket.gethostname()}:{place.root}", tip, time, "", ask)

"""What is known of a vault's syncs, and the name by which another machine knows a project's private vault."""

from __future__ import annotations

import os
import re

from memskill import ids
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.storage.places import Place
    from memskill.storage.repository import Repository

FILE = "sync.json"
# Starts the folder's name of a private vault that came by `sync --all`.
ARRIVED = "synced-"
_BY_COMMIT = "commit-"


def read(place: Place) -> dict[str, Any]:
    return files.read_state(place.state(FILE))


def note(place: Place, **values: Any) -> None:
    files.write_state(place.state(FILE), read(place) | values)


def _named(text: str) -> str:
    readable = re.sub("[^a-z0-9]+", "-", text.rpartition("/")[2].lower()).strip("-")[:40]
    return f"{readable or 'project'}-{ids.checksum(text)}"


def _by_origin(repo: Repository | None) -> list[str]:
    origin = repo.origin if repo else ""
    return [_named(origin)] if origin else []


def _by_folder(folder: str) -> str:
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    return _named(("~/" + folder.removeprefix(home) if folder.startswith(home) else folder).replace(os.sep, "/"))


def names(folder: str, repo: Repository | None) -> list[str]:
    """Best first: by the repository's origin, by its first commit, and only failing both by where the folder is."""
    from memskill.storage import git

    roots = (
        git.read(repo.root, "rev-list", "--max-parents=0", "--first-parent", "HEAD").decode().split() if repo else []
    )
    return [*_by_origin(repo), *(_BY_COMMIT + root[:20] for root in roots)] or [_by_folder(folder)]


def arrived(unclaimed: set[str], folders: list[str], repo: Repository | None) -> tuple[str, str] | None:
    """Which of these vaults came for one of these folders, and that folder. It runs git only if it must."""
    waiting = {name.removeprefix(ARRIVED) for name in unclaimed if name.startswith(ARRIVED)}
    if not waiting:
        return None
    known = [*((name, folders[-1]) for name in _by_origin(repo)), *((_by_folder(each), each) for each in folders)]
    found = next((pair for pair in known if pair[0] in waiting), None)
    roots = sorted(name.removeprefix(_BY_COMMIT) for name in waiting if re.fullmatch(_BY_COMMIT + "[0-9a-f]{20}", name))
    if not found and repo and roots:
        from memskill.storage import git

        rows = git.read(repo.root, "cat-file", "--batch-check", data="\n".join([*roots, ""]).encode()).decode()
        found = next(((_BY_COMMIT + row[:20], repo.root) for row in rows.splitlines() if " commit " in row), None)
    return found and (ARRIVED + found[0], found[1])

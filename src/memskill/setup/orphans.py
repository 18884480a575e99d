"""Private vaults whose project cannot be found, as after a move to another host. Only the user can say whose one is."""

from __future__ import annotations

import os
import shlex

from memskill.errors import RefusedError, UsageError
from memskill.results import Notice
from memskill.storage import files, places, repository
from memskill.storage.places import Place

_MOST_NAMED = 3


def _vaults() -> dict[str, Place]:
    return {os.path.basename(place.root): place for place in places.every_private()}


def _has_entries(place: Place) -> bool:
    found = files.read_layout(place.root)
    return any(path.endswith(".md") and path != found.log for path in files.Scan(found).files)


def notices(place: Place) -> list[Notice]:
    """For a project that has no private memory: the vaults that were last seen at its path, its name, or nowhere."""
    own = place if place.kind == "private" else places.beside(place)
    if place.kind == "personal" or (own and _has_entries(own)):
        return []
    seen = {project.vault: project.folder for project in reversed(repository.known_projects())}
    found = []
    for name, vault in _vaults().items():
        folder = seen.get(name) or str(places.sync_state(vault).get("project", ""))
        there = places.private(folder, above=False) if os.path.isdir(folder) else None
        is_namesake = os.path.basename(folder) == os.path.basename(place.project)
        if folder and (is_namesake or not there or there.root != vault.root) and _has_entries(vault):
            found.append((not is_namesake, -os.path.getmtime(vault.root), name, folder))
    return [
        Notice(
            code="other-vault",
            message=f"You have private memory for a project that was at {folder}. If that is this one, run: "
            f"memskill init --from {shlex.quote(name)}",
        )
        for _, _, name, folder in sorted(found)[:_MOST_NAMED]
    ]


def take(folder: str, name: str) -> None:
    """Make a private vault that is there already this project's."""
    vault = _vaults().get(os.path.basename(name.rstrip("/\\")))
    if vault is None:
        raise UsageError(f"{places.private_base()} has no vault {name!r}. Give the name of one of its folders.")
    own = places.private(folder, above=False)
    if own and own.root != vault.root and _has_entries(own):
        raise RefusedError(
            f"Nothing was changed: this project has private entries of its own. To recall the others too: "
            f"memskill mount {shlex.quote(vault.root)}"
        )
    places.new_private(folder, os.path.basename(vault.root))

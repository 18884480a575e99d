"""Where else on this machine a vault's entry may have left words: other checkouts, histories and projects."""

from __future__ import annotations

import glob
import os

from memskill.storage import files, identity, layout, places, repository, states
from memskill.storage.history import History
from memskill.storage.places import Place


def _state(folder: str) -> Place:
    return Place(root=folder, kind=places.STATE, project=folder)


def _found(*patterns: str) -> list[str]:
    base = states.base()
    return sorted(os.path.join(base, name) for each in patterns for name in glob.glob(each, root_dir=base))


def related(place: Place) -> list[Place]:
    """The states in which an entry of this vault may have been said or proposed. For the personal one, that is all."""
    if place.kind == "personal":
        folders = _found("*")
    elif place.kind == "private":
        names = [each.name for each in identity.known() if each.vault == os.path.basename(place.root)]
        shared = places.of_project(place.project)
        folders = [*_found(*(f"{glob.escape(name)}-*" for name in names)), *([shared.state()] if shared else [])]
    else:
        folders = [private.state()] if (private := places.beside(place)) else []
    return [place, *(_state(each) for each in dict.fromkeys(folders) if each != place.state() and os.path.isdir(each))]


def worktrees(place: Place) -> list[Place]:
    """This same vault in the project's other worktrees and clones."""
    repo = repository.around(place.root) if place.kind == "project" else None
    if repo is None:
        return []
    roots = [os.path.normpath(os.path.join(each, os.path.relpath(place.root, repo.root))) for each in repo.worktrees]
    roots += [owner.root for history in checkouts(place) if (owner := owner_of(history))]
    return [places.at(root) for root in dict.fromkeys(roots) if root != place.root and layout.is_marked(root)]


def checkouts(place: Place) -> list[History]:
    """The histories that this vault has, or had, in other checkouts."""
    pattern = os.path.join(glob.escape(place.state(states.CHECKOUTS)), "*", states.HISTORY)
    return [_history(path) for path in sorted(glob.glob(pattern)) if path != place.state(states.HISTORY)]


def every_history() -> list[History]:
    return list(map(_history, _found(f"*/{states.HISTORY}", f"*/{states.CHECKOUTS}/*/{states.HISTORY}")))


def _history(path: str) -> History:
    return History(_state(os.path.dirname(path)))


def owner_of(history: History) -> Place | None:
    """The vault whose history this is, if that is on the disk now."""
    root = files.read_state(os.path.join(os.path.dirname(history.path), states.OWNER)).get("root")
    place = places.at(root) if root and layout.is_marked(root) else None
    return place if place and place.state(states.HISTORY) == history.path else None

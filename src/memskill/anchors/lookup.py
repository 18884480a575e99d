"""Which of the index's keys a file is found under. Every read or edit of an agent's asks, so this imports little."""

from __future__ import annotations

import os

from memskill import ids
from memskill.errors import ReadOnlyError
from memskill.storage import files, places, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


_MOST_NOTED = 3000


def cache_file(project: str, name: str) -> str:
    return os.path.join(user_folders.cache(), "anchors", f"{ids.checksum(project)}-{name}.json")


def key(path: str, name: str) -> str:
    """For the entries that are about this definition in that file."""
    return f"{path}#{name}"


def _noted(project: str) -> tuple[dict[str, str], list[str]]:
    match files.read_state(cache_file(project, "leads")):
        case {"moves": dict(moves), "defined": list(defined)}:
            return moves, list(map(str, defined))
    return {}, []


def note(project: str, moves: dict[str, str], defined: Sequence[str]) -> None:
    """Keep for `keys` the new names of files, and the key of each definition that an entry is about."""
    old_moves, old_defined = _noted(project) if moves or defined else ({}, [])
    if old_moves | moves == old_moves and set(defined).issubset(old_defined):
        return
    kept = {
        "moves": dict(list((old_moves | moves).items())[-_MOST_NOTED:]),
        "defined": list(dict.fromkeys([*old_defined, *defined]))[-_MOST_NOTED:],
    }
    try:
        files.write_state(cache_file(project, "leads"), kept, sync=False)
    except ReadOnlyError:
        return


def relative(project: str, paths: Sequence[str]) -> list[str]:
    """As the project knows them. One that is outside it stays whole."""
    return [places.real(path).removeprefix(project + os.sep).replace(os.sep, "/") for path in paths]


def keys(project: str, paths: Sequence[str]) -> list[str]:
    """The files, the definitions that have come to them, the folders that hold them, and what they were once called."""
    moves, defined = _noted(project)
    own = relative(project, paths)
    found = own + (_arrived(project, own, defined) if defined else [])
    found += [path.rsplit("/", up)[0] for path in own for up in range(1, path.count("/") + 1)]
    found += [old for old, new in moves.items() if new in found]
    return list(dict.fromkeys(found))


def _arrived(project: str, paths: Sequence[str], defined: Sequence[str]) -> list[str]:
    """The keys of what these files define, and the file that an entry knows it from no longer does."""
    from memskill.anchors import definitions

    homes: dict[str, list[str]] = {}
    for home, _, name in (each.rpartition("#") for each in defined):
        homes.setdefault(name, []).append(home)
    found = []
    for path in (path for path in paths if not os.path.isabs(path)):
        for name in definitions.among(os.path.join(project, path), homes):
            others = (home for home in homes[name] if home != path)
            found += [key(home, name) for home in others if not definitions.among(os.path.join(project, home), [name])]
    return found

"""What the user saved in a repository and git took away before it was ever merged. It stays in their recall.

Each save leaves a copy in the project's private state until the trunk has it. A checkout that lacks the entry reads
the copy from a folder in the cache. A save's line in the log tells git's doing from the user's: git takes that too.
"""

from __future__ import annotations

import os
import time
from collections import Counter
from contextlib import suppress

from memskill import ids
from memskill.errors import MemskillError
from memskill.storage import files, places, repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memskill.entry import Entry
    from memskill.search.shelf import Shelf
    from memskill.storage.places import Place
    from memskill.storage.repository import Repository

COPIES = "saves"
_PRUNED = "pruned.json"
# A commit is never older than the save that it holds, but for a clock that is wrong.
_SLACK_SECONDS = 86400
_LONGEST_LINE = 100_000


def _names(folder: str) -> list[str]:
    return [name for name in os.listdir(folder) if name[0] != "."] if os.path.isdir(folder) else []


def has_copies(place: Place) -> bool:
    return place.kind == "project" and os.path.isdir(place.state(COPIES))


def _name(entry: Entry) -> str:
    """It has the key of the text, so that a look need not open the copy of an entry that is there."""
    from memskill.search.indexer import text_key

    return f"{entry.id}.{text_key(entry.text)}.json"


def _served_id(name: str, *, is_rewording: bool) -> str:
    """A wording that was lost stands beside the entry's present one, and so needs an id of its own."""
    return ids.derived_id(name) if is_rewording else name.partition(".")[0]


def served_ids(entry: Entry) -> list[str]:
    """The ids under which the copy of a save may be read."""
    return [_served_id(_name(entry), is_rewording=each) for each in (True, False)]


def _lines(log: bytes) -> list[str]:
    return [line.rstrip() for line in log.decode(errors="replace").rstrip().split("\n")]


def _holds(lines: Counter[str], copy: dict[str, Any]) -> bool:
    """Two edits of one entry on one day have the same line, so they are counted."""
    return bool(copy) and lines[copy["line"]] >= copy["count"]


def note(place: Place, touched: Iterable[tuple[Entry | None, Entry | None]], log: bytes) -> None:
    """After a change, under its lock. The last line of `log` is the change's."""
    repo = repository.around(place.root) if place.kind == "project" else None
    if repo is None:
        return
    line = _lines(log[-_LONGEST_LINE:])[-1]
    saved = {"branch": repo.branch, "root": place.root, "line": line, "count": log.count(line.encode()) or 1}
    names = {name.partition(".")[0]: name for name in _names(place.state(COPIES))}
    for old, new in touched:
        earlier = names.get(entry.id, "") if (entry := new or old) else ""
        copy = files.read_state(place.state(COPIES, earlier)) if earlier else {}
        # A new title takes the old one out of the log.
        if new and (old is None or old.text != new.text or (copy and (old.title, old.path) != (new.title, new.path))):
            copy = saved | {"time": time.time()}
        _replace(place, earlier, new if copy else None, copy)
    _prune(place, repo)


def _replace(place: Place, earlier: str, entry: Entry | None, copy: dict[str, Any]) -> None:
    from memskill.entry import to_data

    if entry:
        files.write_state(place.state(COPIES, _name(entry)), copy | {"entry": to_data(entry)}, sync=False)
    if earlier and (entry is None or earlier != _name(entry)):
        files.remove(place.state(COPIES, earlier))


def _prune(place: Place, repo: Repository) -> None:
    """Drop the copies of what the trunk has. Where there is a remote, a commit that only this clone has is not safe."""
    if files.read_state(place.state(_PRUNED)).get("head") == repo.head:
        return
    copies = {name: files.read_state(place.state(COPIES, name)) for name in _names(place.state(COPIES))}
    merged = _committed(place, repo, _trunks("remotes/origin" if repo.origin else "heads"), copies.values())
    for name, copy in copies.items():
        if _holds(merged, copy):
            files.remove(place.state(COPIES, name))
    files.write_state(place.state(_PRUNED), {"head": repo.head}, sync=False)


def _trunks(where: str) -> list[str]:
    return [f"refs/{where}/{name}" for name in ("HEAD", *repository.TRUNKS)]


def _committed(place: Place, repo: Repository, refs: list[str], copies: Iterable[dict[str, Any]]) -> Counter[str]:
    """The lines that these branches have ever added to the vault's log since the oldest of the copies."""
    from memskill.storage import git

    times = [copy["time"] for copy in copies if copy]
    if not times:
        return Counter()
    since = f"--since=@{int(min(times)) - _SLACK_SECONDS}"
    options = ("--ignore-missing", "--format=", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color", since)
    logs = (os.path.join(place.root, name) for name in files.LOGS)
    patch = git.read(repo.root, "log", *options, *refs, "--", *logs)
    return Counter(line[1:] for line in _lines(patch) if line.startswith("+"))


def refresh(shelf: Shelf) -> None:
    """Before a read, once the vault's own index is fresh. It changes no file of a vault."""
    place = shelf.place
    with suppress(OSError, MemskillError):
        log = os.path.join(place.root, shelf.layout.log)
        times = [os.stat(path).st_mtime_ns for path in (place.state(COPIES), log) if os.path.exists(path)]
        state = {"stamp": [shelf.read(lambda index: index.generation), *times], "vault": place.root}
        looked = os.path.join(place.unmerged.root, places.LOOKED)
        known = files.read_state(looked)
        if any(known.get(name) != value for name, value in state.items()) and not (shelf.behind or shelf.unreadable):
            write_folder(place.unmerged.root, _taken(shelf, files.read_plain(log) or b""))
            files.write_state(looked, state, sync=False)


def _taken(shelf: Shelf, log: bytes) -> list[Entry]:
    from memskill.entry import from_data
    from memskill.search.index import ALIAS, ID, TEXT

    place, repo = shelf.place, repository.around(shelf.place.root)
    names = _names(place.state(COPIES))
    lacking = shelf.read(lambda index: [name for name in names if not index.docs(TEXT, name.split(".")[1])])
    copies = {name: copy for name in lacking if (copy := files.read_state(place.state(COPIES, name)))}
    if repo is None or not copies:
        return []
    merged = _committed(place, repo, ["HEAD", *_trunks("heads"), *_trunks("remotes/origin")], copies.values())
    lines, found = Counter(_lines(log)), []
    for name, copy in copies.items():
        entry = from_data(copy["entry"])
        present = shelf.read(lambda index: index.by(ID, entry.id) or index.by(ALIAS, entry.id))  # noqa: B023
        is_where_saved = (copy["root"], copy["branch"]) == (place.root, repo.branch)
        if _holds(lines, copy) and is_where_saved:
            # The user edited or deleted it by hand.
            _replace(place, name, present[0] if present else None, copy)
        elif not _holds(merged, copy) and not (present and _holds(lines, copy)):
            served = _served_id(name, is_rewording=bool(present))
            found.append(entry._replace(id=served, branch=copy["branch"] or "(detached)", path=f"{served}.md"))
    return found


def write_folder(folder: str, entries: list[Entry]) -> None:
    """Have a folder in the cache hold these entries, each as a note, and no others."""
    for name in set(_names(folder)) - {entry.path for entry in entries}:
        files.remove(os.path.join(folder, name))
    for entry in entries:
        from memskill.formats.memory_file import MemoryFile

        file = MemoryFile(entry.path, None)
        file.add(entry._replace(text=entry.body if entry.details else entry.text, details="", links=()))
        if (data := file.encode() or b"") != files.read(path := os.path.join(folder, entry.path)):
            files.private_folder(folder)
            files.write(path, data, sync=False)


def drop(place: Place, served_id: str) -> None:
    """Once a vault has taken the entry in."""
    for name in _names(place.state(COPIES)):
        if served_id in (_served_id(name, is_rewording=False), _served_id(name, is_rewording=True)):
            files.remove(place.state(COPIES, name))
    files.remove(os.path.join(place.unmerged.root, f"{served_id}.md"))

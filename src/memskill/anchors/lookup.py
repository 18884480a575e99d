"""Which of the index's keys a file is found under. Every read or edit of an agent's asks, so this imports little."""

from __future__ import annotations

import os

from memskill import ids
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.storage.places import Place

# In a larger vault, a hand edit is noticed with the next prompt, and not with each tool call before it.
_MOST_FILES_CHECKED = 200


def cache_file(project: str) -> str:
    return os.path.join(files.cache_folder(), "anchors", f"{ids.checksum(project)}.json")


def keys(project: str, paths: Sequence[str]) -> list[str]:
    """The files, then the folders that hold them, then what they were called before the moves that checks found."""
    found = [os.path.realpath(path).removeprefix(project + os.sep).replace(os.sep, "/") for path in paths]
    found += [key.rsplit("/", up)[0] for key in found for up in range(1, key.count("/") + 1)]
    moves = files.read_state(cache_file(project)).get("moves")
    found += [old for old, new in moves.items() if new in found] if isinstance(moves, dict) else []
    return list(dict.fromkeys(found))


def finds_none(place: Place, paths: Sequence[str]) -> bool:
    """Whether a glance at the index shows that no entry is about these files. In any doubt it does not."""
    # The package around it only adds adapters for dates.
    import _sqlite3

    wanted = keys(place.project, paths)
    if not os.path.exists(place.index) or place.is_mid_change:
        return False
    try:
        db = _sqlite3.connect(place.index, timeout=0)
        try:
            marks = ", ".join("?" * len(wanted))
            if db.execute(f"SELECT 1 FROM keys WHERE kind = 'file' AND key IN ({marks})", wanted).fetchone():
                return False
            if db.execute("SELECT count(*) FROM files").fetchone()[0] > _MOST_FILES_CHECKED:
                return True
            known = dict(db.execute("SELECT path, signature FROM files"))
            changed, _ = files.changed_files(known, files.Scan(files.read_layout(place.root)))
            return not changed
        finally:
            db.close()
    except (_sqlite3.Error, UnicodeError):
        return False

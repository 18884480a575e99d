"""Writing several files as one change.

The new files are first staged beside the old ones, where a full disk or a read-only folder fails harmlessly. Then the
whole change is noted in private state; from that moment it happens, if not now then when the note is next found.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from contextlib import suppress

from memskill.errors import ConflictError, ReadOnlyError
from memskill.results import Change
from memskill.storage import files
from memskill.storage.places import PENDING, STAGING, Place

Versions = Mapping[str, tuple[bytes | None, bytes | None]]


def _staged(place: Place, path: str, number: int) -> str:
    return files.staged_name(os.path.join(place.root, path), f"{place.name[-16:]}-{number}")


def apply(place: Place, change: Change, versions: Versions) -> None:
    """Take each file from its first version to its second. The change stays pending until `finish`."""
    files.write_state(place.state(STAGING), {"paths": list(versions)}, sync=False)
    try:
        _stage(place, versions)
        encoded = {
            path: [None if v is None else base64.b64encode(v).decode() for v in pair] for path, pair in versions.items()
        }
        files.write_state(place.state(PENDING), {"change": change._asdict(), "files": encoded})
        try:
            _swap(place, versions)
        except OSError:
            take_back(place, versions)
            raise
    except OSError as error:
        if files.is_full(error):
            raise files.no_room(place.root) from error
        raise ReadOnlyError(
            f"Nothing was changed: cannot write in {os.path.dirname(error.filename or '') or place.root} "
            f"({error.strerror}). Make the folder writable, then try again."
        ) from error
    finally:
        tidy(place)


def _stage(place: Place, versions: Versions) -> None:
    for number, (path, (_, after)) in enumerate(versions.items()):
        if after is not None:
            full = files.inside(place.root, path)
            os.makedirs(os.path.dirname(full), exist_ok=True)
            files.stage(_staged(place, path, number), after, full)
    for path, (before, _) in versions.items():
        if files.read_memory(place.root, path) != before:
            raise ConflictError(f"Nothing was changed: something else wrote to {path} just now. Try again.")


def _swap(place: Place, versions: Versions) -> None:
    for number, (path, (_, after)) in enumerate(versions.items()):
        if after is None:
            files.remove(files.inside(place.root, path))
        else:
            files.replace(_staged(place, path, number), files.inside(place.root, path))
    for folder in {os.path.dirname(files.inside(place.root, path)) for path in versions}:
        files.sync_folder(folder)


def take_back(place: Place, versions: Versions) -> None:
    """Abandon the pending change."""
    for path, (before, after) in versions.items():
        if files.read_memory(place.root, path) == after:
            put(place, path, before)
    finish(place)


def put(place: Place, path: str, data: bytes | None) -> None:
    full = files.inside(place.root, path)
    if data is None:
        files.remove(full)
        return
    os.makedirs(os.path.dirname(full), exist_ok=True)
    files.write(full, data)


def tidy(place: Place) -> None:
    """Remove what staging left behind, and folders that are now empty."""
    for number, path in enumerate(files.read_state(place.state(STAGING)).get("paths", [])):
        staged = _staged(place, path, number)
        with suppress(OSError):
            files.remove(staged)
            for _ in range(path.count("/")):
                os.rmdir(staged := os.path.dirname(staged))
    files.remove(place.state(STAGING))


def pending(place: Place) -> tuple[Change, Versions] | None:
    """The change that a crash interrupted."""
    noted = files.read_state(place.state(PENDING))
    if not noted:
        return None
    decoded = {
        path: [None if v is None else base64.b64decode(v) for v in pair] for path, pair in noted["files"].items()
    }
    change = Change(**noted["change"] | {"entries": tuple(noted["change"]["entries"])})
    return change, {path: (before, after) for path, (before, after) in decoded.items()}


def finish(place: Place) -> None:
    files.remove(place.state(PENDING))

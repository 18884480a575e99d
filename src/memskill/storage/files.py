"""Reading and writing single files: whole or not at all, and never outside their vault."""

from __future__ import annotations

import json
import os
import time

from memskill.errors import ReadOnlyError, RefusedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def inside(root: str, path: str) -> str:
    """The full path of a vault's file. `root` has no symlinks in it, and neither may the rest."""
    full = os.path.join(root, *path.split("/"))
    if os.path.normcase(os.path.realpath(full)) != os.path.normcase(full):
        raise RefusedError(
            f"{full} is reached through a symlink, and memskill writes only inside the vault. "
            "Replace the link with the real file or folder."
        )
    return full


def read(path: str) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_state(path: str) -> dict[str, Any]:
    """A JSON object that can be done without: one that is missing or damaged is empty."""
    try:
        value = json.loads(read(path) or b"{}")
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def write_state(path: str, value: dict[str, Any], *, sync: bool = True) -> None:
    try:
        private_folder(os.path.dirname(path))
        write(path, json.dumps(value, indent=2 if sync else None).encode() + b"\n", sync=sync)
    except OSError as error:
        raise unwritable_state(error) from error


def private_folder(path: str) -> None:
    """Make a folder, and any that is missing above it, that only the user can open."""
    if not os.path.isdir(path):
        if (parent := os.path.dirname(path)) != path:
            private_folder(parent)
        os.makedirs(path, mode=0o700, exist_ok=True)


def unwritable_state(error: OSError) -> ReadOnlyError:
    return ReadOnlyError(
        f"Nothing was changed: memskill cannot write its state ({error.filename}: {error.strerror}). "
        "In an agent's sandbox, run the command outside the sandbox or let the sandbox write to that folder. "
        "Otherwise set MEMSKILL_HOME to a folder that you can write."
    )


def staged_name(path: str, tag: str) -> str:
    return os.path.join(os.path.dirname(path), f".memskill-{tag}.tmp")


def stage(temporary: str, data: bytes, like: str, *, sync: bool = True) -> None:
    """Write a temporary file that can then be renamed over `like`, whose permissions it takes."""
    with open(temporary, "xb") as file:
        file.write(data)
        if sync:
            file.flush()
            os.fsync(file.fileno())
    if os.path.exists(like):
        os.chmod(temporary, os.stat(like).st_mode & 0o7777)


def write(path: str, data: bytes, *, sync: bool = True) -> None:
    """Replace a file at once. `sync` makes it survive a power cut."""
    temporary = staged_name(path, os.urandom(6).hex())
    try:
        stage(temporary, data, path, sync=sync)
        os.replace(temporary, path)
    except OSError:
        remove(temporary)
        raise
    if sync:
        sync_folder(os.path.dirname(path))


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        return


def remove_older(folder: str, seconds: float) -> None:
    """The files of a folder that have not been written, renamed or dated for that long."""
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            found = os.stat(path := os.path.join(folder, name))
            if time.time() - max(found.st_mtime, found.st_ctime) > seconds:
                os.unlink(path)
        except OSError:
            continue


def sync_folder(path: str) -> None:
    """Make a rename last. Windows, and some network file systems, cannot."""
    try:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError:
        return


def blob_id(data: bytes) -> str:
    """The name that git gives these bytes, so that the disk can be compared with history without running it."""
    import hashlib

    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()

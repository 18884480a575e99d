"""Reading and writing single files: whole or not at all, and never outside their vault."""

from __future__ import annotations

import errno
import json
import os
import stat
import sys
import time

from memskill.errors import ReadOnlyError, RefusedError
from memskill.storage import cloud, folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_JUNCTION = 0xA0000003
# Windows cannot rename over or remove a file while a reader, a virus scanner or a cloud drive has it open.
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0) if sys.platform == "win32" else ()


def inside(root: str, path: str) -> str:
    """The full path of a vault's file. `root` has no symlinks in it, and neither may the rest."""
    full = os.path.join(root, *path.split("/"))
    if not full.startswith(os.path.join(root, "")) or os.path.normpath(full) != full:
        raise RefusedError(f"{path!r} is not a path inside {root}. Name a file of the vault.")
    if os.path.normcase(os.path.realpath(full)) != os.path.normcase(full):
        raise RefusedError(
            f"{full} is reached through a symlink, and memskill writes only inside the vault. "
            "Replace the link with the real file or folder."
        )
    return full


def read(path: str, most: int = -1) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read(most)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_link(found: os.stat_result) -> bool:
    """By `lstat`. A junction on Windows leads elsewhere just as a symlink does."""
    return stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == _JUNCTION


def read_plain(path: str, most: int = -1) -> bytes | None:
    """As `read`, for a vault's file. A link, a device or a placeholder is an error, and is not opened."""
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        found = None
    if cloud.has_stub(path) if found is None else cloud.is_placeholder(found):
        raise OSError(errno.EIO, cloud.WHY, path)
    if found is None:
        return None
    if not stat.S_ISREG(found.st_mode):
        raise OSError(errno.EISDIR, "it is not an ordinary file; replace it with one", path)
    return read(path, most)


def read_memory(root: str, path: str, most: int = -1) -> bytes | None:
    return read_plain(inside(root, path), most)


def is_readable(path: str) -> bool:
    """Whether it is a file that can be read now, with no download."""
    return os.path.isfile(path) and os.access(path, os.R_OK) and not (cloud.HAS_MARKS and cloud.is_away(path))


def from_json(data: bytes | None) -> Any:
    """In any encoding that an editor may have saved it in. An empty file is an empty object."""
    data = data or b""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252")
    return json.loads(text) if text.strip() else {}


def read_state(path: str) -> dict[str, Any]:
    """A JSON object that can be done without: one that is missing or damaged is empty."""
    try:
        value = from_json(read(path))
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


def no_room(folder: str) -> ReadOnlyError:
    return ReadOnlyError(f"Nothing was changed: the disk that holds {folder} is full. Free some space, then try again.")


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unwritable_state(error: OSError) -> ReadOnlyError:
    if is_full(error):
        return no_room(folders.data())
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
        replace(temporary, path)
    except OSError:
        remove(temporary)
        raise
    if sync:
        sync_folder(os.path.dirname(path))


def _patiently(action: Callable[[], None]) -> None:
    for pause in _PAUSES:
        try:
            return action()
        except PermissionError:
            time.sleep(pause)
    return action()


def replace(source: str, target: str) -> None:
    _patiently(lambda: os.replace(source, target))


def remove(path: str) -> None:
    try:
        _patiently(lambda: os.unlink(path))
    except (FileNotFoundError, NotADirectoryError):
        return


def remove_git_files(path: str) -> None:
    """A file or a whole folder. Git makes its objects read-only, and Windows does not delete such a file."""
    import shutil

    if sys.platform == "win32":
        for each in (path, *(os.path.join(top, name) for top, _, names in os.walk(path) for name in names)):
            if os.path.isfile(each):
                os.chmod(each, stat.S_IWRITE)
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        remove(path)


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

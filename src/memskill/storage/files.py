"""Files on the disk, in three parts.

Reading and writing one file, whole or not at all; a cloud drive's placeholders; and the layout of a vault,
which says where its memory is.
"""

from __future__ import annotations

import errno
import json
import os
import stat
import sys
import time
from operator import attrgetter

from memskill import ids, limits
from memskill.entry import Value
from memskill.errors import BusyError, ReadOnlyError, RefusedError
from memskill.kinds import EXPERIENCE, KNOWLEDGE, NOTE, kind_of
from memskill.results import Problem
from memskill.storage import user_folders
from memskill.text import encoding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self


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
    if has_stub(path) if found is None else is_placeholder(found):
        raise OSError(errno.EIO, IN_CLOUD, path)
    if found is None:
        return None
    if not stat.S_ISREG(found.st_mode):
        raise OSError(errno.EISDIR, "it is not an ordinary file; replace it with one", path)
    return read(path, most)


def read_memory(root: str, path: str, most: int = -1) -> bytes | None:
    return read_plain(inside(root, path), most)


def is_readable(path: str) -> bool:
    """Whether it is a file that can be read now, with no download."""
    return os.path.isfile(path) and os.access(path, os.R_OK) and not (HAS_PLACEHOLDERS and is_in_cloud(path))


def from_json(data: bytes | None) -> Any:
    """In any encoding that an editor may have saved it in. An empty file is an empty object."""
    text, _ = encoding.decode(data or b"")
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


def keep_state(path: str, value: dict[str, Any]) -> None:
    """Write a state only if it differs. An empty one leaves no file."""
    if not value:
        remove(path)
    elif value != read_state(path):
        write_state(path, value)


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
        return no_room(user_folders.data())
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


class Lock:
    """One process at a time inside the `with`. The system frees it when its process dies, so none goes stale.

    With `busy`, that is the error for a lock that was not had within `seconds`. Without it the work goes on unlocked,
    as a hook's must.
    """

    def __init__(self, path: str, seconds: float, busy: str = "") -> None:
        self._path, self._seconds, self._busy = path, seconds, busy
        self.handle = -1
        self.is_held = False

    def __enter__(self) -> Self:
        try:
            self.is_held = self._take()
            if not self.is_held and self._busy:
                raise BusyError(self._busy)
        except OSError as error:
            self.__exit__()
            if self._busy:
                error.filename = error.filename or self._path
                raise unwritable_state(error) from error
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self.handle >= 0:
            os.close(self.handle)
            self.handle, self.is_held = -1, False

    def _take(self) -> bool:
        deadline = time.monotonic() + self._seconds
        private_folder(os.path.dirname(self._path))
        self.handle = os.open(self._path, os.O_CREAT | os.O_TRUNC | os.O_RDWR | getattr(os, "O_NOFOLLOW", 0), 0o600)
        while True:
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(self.handle, msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.flock(self.handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.005)
            else:
                return True


def blob_id(data: bytes) -> str:
    """The name that git gives these bytes, so that the disk can be compared with history without running it."""
    import hashlib

    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def user_settings() -> str:
    return os.path.join(user_folders.config(), "settings.json")


# A placeholder is a file whose bytes a cloud drive has taken off the disk. Opening one would wait for a download.
IN_CLOUD = "it is only in the cloud; download it, and have the drive keep this folder on the disk"
# Before macOS 14, iCloud puts `.Name.md.icloud` in the place of `Name.md`.
STUB = ".icloud"
# Whether `stat` can tell here, so that other systems need not ask for each file.
HAS_PLACEHOLDERS = sys.platform in ("darwin", "win32")

_DATALESS = 0x40000000
_OFFLINE, _RECALL_ON_OPEN, _RECALL_ON_ACCESS = 0x1000, 0x40000, 0x400000


def is_placeholder(found: os.stat_result) -> bool:
    attributes = getattr(found, "st_file_attributes", 0)
    return bool(
        getattr(found, "st_flags", 0) & _DATALESS or attributes & (_OFFLINE | _RECALL_ON_OPEN | _RECALL_ON_ACCESS)
    )


def stub_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}{STUB}")


def has_stub(path: str) -> bool:
    return os.path.exists(stub_of(path))


def is_in_cloud(path: str) -> bool:
    """Whether a file is a placeholder of either kind."""
    try:
        return is_placeholder(os.stat(path))
    except FileNotFoundError:
        return has_stub(path)
    except (OSError, ValueError):
        return False


CONFIG = ".mem-skill.config.json"
FORMAT = 1

# Where notes and the log go when their usual names are taken by something else.
_OTHER_NOTES = "memory-notes"
_OTHER_LOG = "memory-log.md"
NOTES = ("memory", _OTHER_NOTES, "")
LOGS = ("log.md", _OTHER_LOG)
NEVER_ENTERED = frozenset(("node_modules", "__pycache__", "site-packages"))


class Layout(Value):
    root: str
    id: str = ""  # lets history follow a vault that has moved
    format: int = FORMAT
    adopt: bool = False
    notes: str = "memory"  # empty where the vault is itself an auto-memory folder
    log: str = "log.md"
    problems: tuple[Problem, ...] = ()
    is_known: bool = True  # false while the config cannot be read, so that it is open which files are memory

    def adopts(self, path: str) -> bool:
        """Whether a file is one of the user's own notes, from outside the folders that are kept as memory."""
        return kind_of(path) == NOTE and path.rpartition("/")[0] != self.notes


def visible_names(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]
    except OSError:
        return []


def head_of(path: str) -> bytes:
    try:
        return read_plain(path, 4096) or b""
    except OSError:
        return b""


def is_marked(folder: str) -> bool:
    """Whether a folder has the config or an index file."""
    marks = (CONFIG, f"{KNOWLEDGE}/_index.json", f"{EXPERIENCE}/_index.json", stub_of(CONFIG))
    return any(os.path.isfile(os.path.join(folder, mark)) for mark in marks)


def is_vault(folder: str) -> bool:
    """Whether a folder opens as it is: ours, mem-skill's, self-recording's or auto-memory's."""
    if is_marked(folder) or _is_auto_memory(folder):
        return True
    journals = (os.path.join(folder, name, "JOURNAL.md") for name in ["", *visible_names(folder)])
    return any(os.path.isfile(path) for path in journals) or has_notes(os.path.join(folder, "memory"))


def has_notes(folder: str) -> bool:
    heads = (head_of(os.path.join(folder, name)) for name in visible_names(folder)[:20] if name.endswith(".md"))
    typed = any(b"\ndescription:" in head and b"type:" in head for head in heads)
    return typed or os.path.isfile(os.path.join(folder, "MEMORY.md"))


def _is_auto_memory(folder: str) -> bool:
    names = visible_names(folder)
    only_notes = all(name.endswith(".md") for name in names) and "README.md" not in names
    return only_notes and not os.path.exists(os.path.join(folder, ".git")) and has_notes(folder)


def _notes_folder(root: str, chosen: object) -> str:
    if chosen in ("", _OTHER_NOTES):
        return str(chosen)
    if chosen is None and _is_auto_memory(root):
        return ""
    folder = os.path.join(root, "memory")
    if os.path.isfile(os.path.join(folder, "MEMORY.md")):
        return "memory"
    names = visible_names(folder)
    # Once `init` has claimed the name, plain Markdown there is the user's notes. Source code never is.
    others = (name for name in names if not name.endswith(".md") and not os.path.isdir(os.path.join(folder, name)))
    unrelated = any(others) if chosen else bool(names)
    return _OTHER_NOTES if os.path.isfile(folder) or (unrelated and not has_notes(folder)) else "memory"


def _log_file(root: str, chosen: object) -> str:
    head = head_of(os.path.join(root, "log.md")).replace(b"\0", b"")
    is_ours = not head.strip() or b"mem-skill Activity Log" in head or (b"## [" in head and b"] init | " in head)
    return "log.md" if is_ours and chosen != _OTHER_LOG else _OTHER_LOG


def read_layout(root: str) -> Layout:
    """A vault's layout. Its config can only choose among names that we know, since it may come from a clone."""
    problems: tuple[Problem, ...] = ()
    is_known = True
    try:
        config = from_json(read_plain(os.path.join(root, CONFIG), limits.FILE_BYTES))
        ours = dict(config.get("memskill") or {})
    except OSError as error:
        message = f"cannot be read: {error.strerror}"
        ours, problems, is_known = {}, (Problem(path=CONFIG, line=1, message=message),), False
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        message = "this is not a valid JSON object, so its settings are not used; mend it or delete it"
        ours, problems = {}, (Problem(path=CONFIG, line=getattr(error, "lineno", 1), message=message),)
    version = ours.get("format", FORMAT)
    if str(version).strip() in ("None", str(FORMAT), str(float(FORMAT))):
        version = FORMAT
    vault_id = str(ours.get("id", ""))
    return Layout(
        root=root,
        id=vault_id if ids.is_id(vault_id) else "",
        format=version if isinstance(version, int) else FORMAT + 1,
        adopt=ours.get("adopt") is True,
        notes=_notes_folder(root, ours.get("notes")),
        log=_log_file(root, ours.get("log")),
        problems=problems,
        is_known=is_known,
    )


UNSETTLED = 0
# A second edit within one tick of the file system's clock leaves the same times. The coarsest tick is two seconds.
_TICK_NS = 2_000_000_000
# The hash of numbers is the same in every process, and much quicker to make and to load than a text.
TELLING = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")


def signature(found: os.stat_result, *, settled_only: bool = False) -> int:
    """With `settled_only`, a file that changed too lately to be trusted gets a signature that matches nothing."""
    if settled_only and abs(time.time_ns() - max(found.st_mtime_ns, found.st_ctime_ns)) < _TICK_NS:
        return UNSETTLED
    return hash(TELLING(found))


def signature_at(path: str) -> int | None:
    try:
        return signature(os.stat(path), settled_only=True)
    except (OSError, ValueError):
        return None


def identity(path: str) -> tuple[int, int] | None:
    """Which file or folder is at a path now."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino

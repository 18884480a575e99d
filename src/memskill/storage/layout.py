"""Which of a folder's files are memory."""

from __future__ import annotations

import os
import stat
import sys

from memskill import ids, limits
from memskill.entry import Value
from memskill.kinds import EXPERIENCE, KNOWLEDGE, NOTE, kind_of
from memskill.results import Problem
from memskill.storage import cloud, files

CONFIG = ".mem-skill.config.json"
FORMAT = 1

# Where notes and the log go when their usual names are taken by something else.
_OTHER_NOTES = "memory-notes"
_OTHER_LOG = "memory-log.md"
NOTES = ("memory", _OTHER_NOTES, "")
LOGS = ("log.md", _OTHER_LOG)
_NOTE_STUB = f".md{cloud.STUB}"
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


def _names(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]
    except OSError:
        return []


def _head(path: str) -> bytes:
    try:
        return files.read_plain(path, 4096) or b""
    except OSError:
        return b""


def is_marked(folder: str) -> bool:
    """Whether a folder has the config or an index file."""
    marks = (CONFIG, f"{KNOWLEDGE}/_index.json", f"{EXPERIENCE}/_index.json", cloud.stub_of(CONFIG))
    return any(os.path.isfile(os.path.join(folder, mark)) for mark in marks)


def is_vault(folder: str) -> bool:
    """Whether a folder opens as it is: ours, mem-skill's, self-recording's or auto-memory's."""
    if is_marked(folder) or _is_auto_memory(folder):
        return True
    journals = (os.path.join(folder, name, "JOURNAL.md") for name in ["", *_names(folder)])
    return any(os.path.isfile(path) for path in journals) or _has_notes(os.path.join(folder, "memory"))


def _has_notes(folder: str) -> bool:
    heads = (_head(os.path.join(folder, name)) for name in _names(folder)[:20] if name.endswith(".md"))
    typed = any(b"\ndescription:" in head and b"type:" in head for head in heads)
    return typed or os.path.isfile(os.path.join(folder, "MEMORY.md"))


def _is_auto_memory(folder: str) -> bool:
    names = _names(folder)
    only_notes = all(name.endswith(".md") for name in names) and "README.md" not in names
    return only_notes and not os.path.exists(os.path.join(folder, ".git")) and _has_notes(folder)


def _notes_folder(root: str, chosen: object) -> str:
    if chosen in ("", _OTHER_NOTES):
        return str(chosen)
    if chosen is None and _is_auto_memory(root):
        return ""
    folder = os.path.join(root, "memory")
    if os.path.isfile(os.path.join(folder, "MEMORY.md")):
        return "memory"
    names = _names(folder)
    # Once `init` has claimed the name, plain Markdown there is the user's notes. Source code never is.
    others = (name for name in names if not name.endswith(".md") and not os.path.isdir(os.path.join(folder, name)))
    unrelated = any(others) if chosen else bool(names)
    return _OTHER_NOTES if os.path.isfile(folder) or (unrelated and not _has_notes(folder)) else "memory"


def _log_file(root: str, chosen: object) -> str:
    head = _head(os.path.join(root, "log.md")).replace(b"\0", b"")
    is_ours = not head.strip() or b"mem-skill Activity Log" in head or (b"## [" in head and b"] init | " in head)
    return "log.md" if is_ours and chosen != _OTHER_LOG else _OTHER_LOG


def _unreadable(why: str | None) -> str:
    return f"cannot be read: {why}"


def read(root: str) -> Layout:
    """A vault's layout. Its config can only choose among names that we know, since it may come from a clone."""
    problems: tuple[Problem, ...] = ()
    is_known = True
    try:
        config = files.from_json(files.read_plain(os.path.join(root, CONFIG), limits.FILE_BYTES))
        ours = dict(config.get("memskill") or {})
    except OSError as error:
        ours, problems, is_known = {}, (Problem(path=CONFIG, line=1, message=_unreadable(error.strerror)),), False
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        message = "this is not a valid JSON object, so its settings are not used; mend it or delete it"
        ours, problems = {}, (Problem(path=CONFIG, line=getattr(error, "lineno", 1), message=message),)
    version = ours.get("format", FORMAT)
    if str(version).strip() in ("None", str(FORMAT), str(float(FORMAT))):
        version = FORMAT
    return Layout(
        root=root,
        id=name if ids.is_id(name := str(ours.get("id", ""))) else "",
        format=version if isinstance(version, int) else FORMAT + 1,
        adopt=ours.get("adopt") is True,
        notes=_notes_folder(root, ours.get("notes")),
        log=_log_file(root, ours.get("log")),
        problems=problems,
        is_known=is_known,
    )


class Scan:
    """The memory files that are on disk now, each with its `stat`. Symlinks are never followed."""

    def __init__(self, layout: Layout) -> None:
        self._root = layout.root
        self.files: dict[str, os.stat_result] = {}
        self.folders = {"", "memory", "journal", "_archive"}  # those in which a change could alter what was found
        self.problems = list(layout.problems)
        # How the paths start that may well be there, but cannot be read now. None of them counts as deleted.
        self.unreadable: list[str] = [] if layout.is_known else [""]
        for path in (CONFIG, layout.log, f"{KNOWLEDGE}/_index.json", f"{EXPERIENCE}/_index.json"):
            self._file(path)
        if layout.adopt:
            self._folder("", deep=True)
            return
        for folder in (KNOWLEDGE, EXPERIENCE, layout.notes):
            self._folder(folder, deep=bool(folder))
        if self._file("JOURNAL.md") or "JOURNAL.md" in self.unreadable:
            # Here `journal/` may as well be the project's own, so only what rotation wrote counts.
            for name in _names(os.path.join(self._root, "journal")):
                full = os.path.join(self._root, "journal", name)
                if name.endswith(".md") and (b"journal-archive" in _head(full) or cloud.is_away(full)):
                    self._file(f"journal/{name}")
        projects = [name for name in _names(self._root) if not name.startswith("_")]
        for project in projects + [f"_archive/{name}" for name in _names(os.path.join(self._root, "_archive"))]:
            if self._file(journal := f"{project}/JOURNAL.md") or journal in self.unreadable:
                self._folder(f"{project}/journal", deep=False)

    def _skip(self, path: str, why: str) -> None:
        problem = Problem(path=path.encode("utf-8", "replace").decode(), line=1, message=why)
        if problem not in self.problems:
            self.problems.append(problem)

    def _unavailable(self, path: str, why: str | None = cloud.WHY) -> None:
        self._skip(path.rstrip("/") or ".", _unreadable(why))
        self.unreadable.append(path)

    def _is_direct(self, path: str) -> bool:
        """Whether the way to it has no link and no placeholder."""
        full = self._root
        for part in path.split("/"):
            try:
                found = os.lstat(full := os.path.join(full, part))
            except OSError:
                return True
            if files.is_link(found):
                self._skip(path, "reached through a symlink, so it is not read; add its folder with `memskill mount`")
                return False
            if cloud.is_placeholder(found):
                self._unavailable(
                    full[len(self._root) :].replace(os.sep, "/").lstrip("/") + "/" * stat.S_ISDIR(found.st_mode)
                )
                return False
        return True

    def _file(self, path: str) -> bool:
        # Even a look inside a folder that is a placeholder has it fetched.
        if cloud.HAS_MARKS and self._is_in_cloud(path.rpartition("/")[0]):
            return False
        self.folders.add(path.rpartition("/")[0])
        full = os.path.join(self._root, path)
        try:
            found = os.stat(full)
        except FileNotFoundError:
            if cloud.has_stub(full):
                self._unavailable(path)
            return False
        except OSError:
            return False
        if stat.S_ISREG(found.st_mode) and self._is_direct(path) and self._is_text(path):
            self.files[path] = found
        return path in self.files

    def _is_in_cloud(self, folder: str) -> bool:
        """It is not reported, since most folders of a project hold no memory."""
        if is_away := bool(folder) and cloud.is_away(os.path.join(self._root, folder)):
            self.unreadable.append(f"{folder}/")
        return is_away

    def _is_text(self, path: str) -> bool:
        if path.isascii() or not any("\ud800" <= char <= "\udfff" for char in path):
            return True
        self._skip(path, "the name is not valid UTF-8, so the file is not read; rename it")
        return False

    def _folder(self, top: str, *, deep: bool) -> None:
        waiting = [top] if not top or self._is_direct(top) else []
        while waiting:
            folder = waiting.pop()
            self.folders.add(folder)
            prefix = f"{folder}/" if folder else ""
            if prefix.count("/") > limits.FOLDER_DEPTH:
                self._unavailable(prefix, f"it is more than {limits.FOLDER_DEPTH} folders deep; move it up")
                continue
            try:
                self._list(folder, prefix, waiting if deep else [])
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._unavailable(prefix, error.strerror)

    def _list(self, folder: str, prefix: str, folders: list[str]) -> None:
        full = os.path.join(self._root, folder)
        # Through a handle, the system looks up each file's name alone, and not its whole path again.
        handle = None
        if sys.platform != "win32":
            handle = os.open(full, os.O_RDONLY | os.O_DIRECTORY)
        has_marks = cloud.HAS_MARKS
        try:
            with os.scandir(full if handle is None else handle) as listing:
                for item in listing:
                    name = item.name
                    if name[0] == ".":
                        if name.lower().endswith(_NOTE_STUB):
                            self._unavailable(prefix + name[1 : -len(cloud.STUB)])
                        continue
                    if not item.is_file(follow_symlinks=False):
                        if item.is_dir(follow_symlinks=False):
                            if name not in NEVER_ENTERED and (not has_marks or self._is_direct(prefix + name)):
                                folders.append(prefix + name)
                        elif name.endswith((".md", ".MD")):
                            self._is_direct(prefix + name)
                    elif name.endswith((".md", ".MD")) and ((path := prefix + name).isascii() or self._is_text(path)):
                        try:
                            self.files[path] = item.stat()
                        except FileNotFoundError:
                            continue
                        if has_marks and cloud.is_placeholder(self.files[path]):
                            del self.files[path]
                            self._unavailable(path)
        finally:
            if handle is not None:
                os.close(handle)

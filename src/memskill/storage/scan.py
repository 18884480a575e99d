"""Which files of a folder are memory now, and which of them have changed. Every hook does this."""

from __future__ import annotations

import os
import stat
import sys

from memskill import kinds, limits
from memskill.kinds import EXPERIENCE, KNOWLEDGE
from memskill.results import Problem
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from memskill.storage.files import Layout
    from memskill.storage.ignoring import Ignoring, Rules
    from memskill.storage.places import Place

_ENDINGS = (*kinds.MARKDOWN, ".MD")
_STUBS = tuple(ending + files.STUB for ending in kinds.MARKDOWN)


def of(place: Place, layout: Layout) -> Scan:
    """Only an adopted or mounted folder has anything to ignore, so no other pays for it."""
    if not (place.kind == "mount" or (layout.adopt and not place.is_read_only)):
        return Scan(layout)
    from memskill.storage.ignoring import Ignoring
    from memskill.storage.settings import Settings

    if place.kind == "mount":
        ignoring = Ignoring(place.root, place.exclude, place.overlaps)
        found = Scan(layout, ignoring, has_own=(is_vault := files.is_marked(place.root)))
        if is_vault:
            found.files = {path: status for path, status in found.files.items() if not ignoring.excludes(path)}
        return found
    consulted = {path: files.signature_at(path) for path in (place.settings_file, files.user_settings())}
    settings = Settings(place)
    # While `exclude` cannot be read, nothing is taken that it may have named, and nothing counts as gone.
    is_open = "exclude" in settings.unknown
    found = Scan(layout._replace(adopt=not is_open), Ignoring(place.root, settings.get("exclude")))
    found.unreadable += [""] * is_open
    found.consulted |= consulted
    return found


class Scan:
    """The memory files that are on disk now, each with its `stat`. Symlinks are never followed."""

    def __init__(self, layout: Layout, ignoring: Ignoring | None = None, *, has_own: bool = True) -> None:
        """With `has_own`, the folder has files that memskill writes, which nothing makes it ignore."""
        self._root = layout.root
        self.files: dict[str, os.stat_result] = {}
        self.folders = {"", "memory", "journal", "_archive"}  # those in which a change could alter what was found
        self.problems = list(layout.problems)
        # How the paths start that may well be there, but cannot be read now. None of them counts as deleted.
        self.unreadable: list[str] = [] if layout.is_known else [""]
        self.ignored: dict[str, str] = {}  # files, and folders with a `/` at their end, each with who ignores it
        self.consulted = ignoring.consulted if ignoring else {}  # the files that decided this, and their signatures
        self._ignoring = ignoring
        for path in (files.CONFIG, layout.log, f"{KNOWLEDGE}/_index.json", f"{EXPERIENCE}/_index.json"):
            self._file(path)
        if layout.adopt:
            self._adopted(layout, has_own)
            return
        for folder in (KNOWLEDGE, EXPERIENCE, layout.notes):
            self._folder(folder, deep=bool(folder))
        self._journals(files.visible_names(self._root))

    def ignores(self, path: str) -> bool:
        """Whether a file is left out on purpose. That is no deletion."""
        if not self.ignored or path in self.files:
            return False
        return path in self.ignored or any(path[: at + 1] in self.ignored for at, c in enumerate(path) if c == "/")

    def _adopted(self, layout: Layout, has_own: bool) -> None:
        if self._ignoring is None:
            self._folder("", deep=True)
            return
        from memskill.storage.ignoring import GIT

        try:
            self._folder("", deep=True, rules=self._ignoring.above())
        except OSError as error:
            self._not_listed("", error)
        for fault in self._ignoring.faults:
            self._skip(".", fault)
        if not (has_own and (self.ignored or self.unreadable)):
            return
        for folder in (KNOWLEDGE, EXPERIENCE, layout.notes):
            if any(path.startswith(folder) or not path for path in (*self.ignored, *self.unreadable)):
                self._folder(folder, deep=False)
        # A project's journal that is kept out of git is still memory. One that the user hides is not.
        self._journals({path.partition("/")[0] for path, who in self.ignored.items() if who == GIT})

    def _journals(self, folders: Collection[str]) -> None:
        """The vault's own journal, and those of the projects among these folders."""
        if self._file("JOURNAL.md") or "JOURNAL.md" in self.unreadable:
            # Here `journal/` may as well be the project's own, so only what rotation wrote counts.
            for name in files.visible_names(os.path.join(self._root, "journal")):
                full = os.path.join(self._root, "journal", name)
                if name.endswith(".md") and (b"journal-archive" in files.head_of(full) or files.is_in_cloud(full)):
                    self._file(f"journal/{name}")
        projects = [name for name in folders if not name.startswith("_")]
        archived = files.visible_names(os.path.join(self._root, "_archive")) if "_archive" in folders else []
        for project in projects + [f"_archive/{name}" for name in archived]:
            if self._file(journal := f"{project}/JOURNAL.md") or journal in self.unreadable:
                self._folder(f"{project}/journal", deep=False)

    def _skip(self, path: str, why: str) -> None:
        problem = Problem(path=path.encode("utf-8", "replace").decode(), line=1, message=why)
        if problem not in self.problems:
            self.problems.append(problem)

    def _unavailable(self, path: str, why: str | None = files.IN_CLOUD) -> None:
        self._skip(path.rstrip("/") or ".", f"cannot be read: {why}")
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
            if files.is_placeholder(found):
                way = full[len(self._root) :].replace(os.sep, "/").lstrip("/")
                self._unavailable(f"{way}/" if stat.S_ISDIR(found.st_mode) else way)
                return False
        return True

    def _file(self, path: str) -> bool:
        # Even a look inside a folder that is a placeholder has it fetched.
        if files.HAS_PLACEHOLDERS and self._is_in_cloud(path.rpartition("/")[0]):
            return False
        self.folders.add(path.rpartition("/")[0])
        full = os.path.join(self._root, path)
        try:
            found = os.stat(full)
        except FileNotFoundError:
            if files.has_stub(full):
                self._unavailable(path)
            return False
        except OSError:
            return False
        if stat.S_ISREG(found.st_mode) and self._is_direct(path) and self._is_text(path):
            self.files[path] = found
        return path in self.files

    def _is_in_cloud(self, folder: str) -> bool:
        """It is not reported, since most folders of a project hold no memory."""
        if is_away := bool(folder) and files.is_in_cloud(os.path.join(self._root, folder)):
            self.unreadable.append(f"{folder}/")
        return is_away

    def _is_text(self, path: str) -> bool:
        if path.isascii() or not any("\ud800" <= char <= "\udfff" for char in path):
            return True
        self._skip(path, "the name is not valid UTF-8, so the file is not read; rename it")
        return False

    def _folder(self, top: str, *, deep: bool, rules: Rules | None = None) -> None:
        waiting = [(top, rules)] if not top or self._is_direct(top) else []
        while waiting:
            folder, rules = waiting.pop()
            self.folders.add(folder)
            prefix = f"{folder}/" if folder else ""
            if prefix.count("/") > limits.FOLDER_DEPTH:
                self._unavailable(prefix, f"it is more than {limits.FOLDER_DEPTH} folders deep; move it up")
                continue
            try:
                below = self._list(prefix, rules)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._not_listed(prefix, error)
            else:
                waiting += [each for each in below if deep and (not files.HAS_PLACEHOLDERS or self._is_direct(each[0]))]

    def _not_listed(self, prefix: str, error: OSError) -> None:
        is_of_rules = error.filename in self.consulted
        why = f"{error.filename} says what to ignore in it, and {error.strerror}" if is_of_rules else error.strerror
        self._unavailable(prefix, why)

    def _list(self, prefix: str, rules: Rules | None) -> list[tuple[str, Rules | None]]:
        """Take a folder's files. Return the folders in it, each with the rules that reach it."""
        full = os.path.join(self._root, prefix)
        # Through a handle, the system looks up each file's name alone, and not its whole path again.
        handle = None
        if sys.platform != "win32":
            handle = os.open(full, os.O_RDONLY | os.O_DIRECTORY)
        try:
            notes, folders, hidden = {}, [], []
            with os.scandir(full if handle is None else handle) as listing:
                for item in listing:
                    name = item.name
                    if name[0] == ".":
                        hidden.append(name)
                    elif item.is_dir(follow_symlinks=False):
                        folders += [] if name in files.NEVER_ENTERED else [name]
                    elif name.endswith(_ENDINGS):
                        notes[name] = item
            below: dict[str, Rules | None] = dict.fromkeys(folders)
            if rules:
                below = self._drop_ignored(prefix, rules, notes, folders, hidden)
            for name in hidden:
                if name.lower().endswith(_STUBS):
                    self._unavailable(prefix + name[1 : -len(files.STUB)])
            self._take(prefix, notes)
        finally:
            if handle is not None:
                os.close(handle)
        return [(prefix + name, reaching) for name, reaching in below.items()]

    def _drop_ignored(
        self, prefix: str, rules: Rules, notes: dict[str, os.DirEntry[str]], folders: list[str], hidden: list[str]
    ) -> dict[str, Rules | None]:
        """Take those out of `notes` that are ignored, and return the folders that are not."""
        assert self._ignoring is not None
        folder = self._ignoring.root + prefix
        rules = self._ignoring.within(rules, folder, [*hidden, *folders])
        ignored, tracked = self._ignoring.judge(rules, folder, [*notes, *(f"{name}/" for name in folders)])
        for name, who in ignored.items():
            self.ignored[prefix + name] = who
            notes.pop(name, None)
        entered = (name for name in folders if f"{name}/" not in ignored)
        return {name: rules._replace(is_in_ignored=True) if f"{name}/" in tracked else rules for name in entered}

    def _take(self, prefix: str, notes: dict[str, os.DirEntry[str]]) -> None:
        has_marks = files.HAS_PLACEHOLDERS
        for name, item in notes.items():
            path = prefix + name
            if not item.is_file(follow_symlinks=False):
                self._is_direct(path)
            elif path.isascii() or self._is_text(path):
                try:
                    self.files[path] = item.stat()
                except FileNotFoundError:
                    continue
                if has_marks and files.is_placeholder(self.files[path]):
                    del self.files[path]
                    self._unavailable(path)


def changed_files(known: dict[str, int], scan: Scan) -> tuple[list[str], set[str]]:
    """The files whose signatures are not those `known`, surely changed ones first, and those of them that are gone."""
    current = dict(zip(scan.files, map(hash, map(files.TELLING, scan.files.values())), strict=True))
    if current == known:
        return [], set()
    changed = [path for path in current if known.get(path) != current[path]]
    unreadable = tuple(scan.unreadable)
    gone = {path for path in known.keys() - current.keys() if not path.startswith(unreadable)}
    return [*gone, *sorted(changed, key=lambda path: (known.get(path) == files.UNSETTLED, path))], gone

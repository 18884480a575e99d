"""Changes to files, worked out in memory first, so that a dry run shows the very thing that a real one does."""

from __future__ import annotations

import codecs
import contextlib
import difflib
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from memskill.errors import ConflictError, FormatError, ReadOnlyError
from memskill.reports.setup import FileEdit
from memskill.results import Notice
from memskill.storage import files, user_folders
from memskill.text import diffs

Replacement = tuple[int, int, list[str]]  # a range of old lines, and the new lines for it


def split(data: bytes | None) -> list[str]:
    """At line feeds alone, as `patch` does."""
    return re.findall(r"[^\n]*\n|[^\n]+", (data or b"").decode(errors="replace"))


def replacements(old: list[str], new: list[str]) -> list[Replacement]:
    head, old, new = diffs.differing(old, new)
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(head + start, head + end, new[first:last]) for tag, start, end, first, last in steps if tag != "equal"]


def diff_hunks(before: bytes | None, after: bytes | None) -> str:
    """With one line of context, since the lines around ours may hold another server's keys."""
    lines = diffs.hunks(split(before), split(after), context=1)
    found = [f"{line}\n" if line.startswith("@@") else line for line in lines]
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in found)


def _ledger_file() -> str:
    return os.path.join(user_folders.data(), "wiring.json")


def _digest(data: bytes | None) -> str:
    return "" if data is None else files.blob_id(data)


class Ledger:
    """What the files themselves cannot say: which projects were wired, and how things were before."""

    def __init__(self) -> None:
        stored = files.read_state(_ledger_file())

        def part(name: str, kind: type) -> Any:
            return stored[name] if isinstance(stored.get(name), kind) else kind()

        self.wired: dict[str, list[str]] = part("wired", dict)  # for each scope, its clients
        self.empty: list[str] = part("empty", list)  # folders that were there, with nothing in them
        self._patches: dict[str, Any] = part("patches", dict)

    def note(self, scope: str, client: str, *, wired: bool) -> None:
        clients = set(self.wired.pop(scope, [])) - {client}
        if wired:
            clients.add(client)
        if clients:
            self.wired[scope] = sorted(clients)

    def keep_original(self, path: str, stripped: bytes | None, original: bytes | None) -> None:
        """Keep the little that taking our entries out does not bring back, such as an empty `"hooks": {}`."""
        self._patches.pop(path, None)
        if original is not None and stripped != original:
            patch = replacements(split(stripped), split(original))
            self._patches[path] = {"of": _digest(stripped), "patch": patch}

    def original(self, path: str, stripped: bytes | None) -> bytes | None:
        """The file as it was, if nothing else has changed in it since."""
        kept = self._patches.pop(path, None)
        if not kept or kept["of"] != _digest(stripped):
            return stripped
        text = split(stripped)
        for start, end, replacement in reversed(kept["patch"]):
            text[start:end] = replacement
        return "".join(text).encode()

    def save(self) -> None:
        state = {"wired": self.wired, "empty": self.empty, "patches": self._patches}
        files.keep_state(_ledger_file(), state if self.wired else {})


Rewrite = Callable[[str | None], str | None]


def rewritten(path: str, data: bytes | None, rewrite: Rewrite) -> bytes | None:
    """Rewrite bytes as plain text, and give them back their byte-order mark and line endings."""
    try:
        text = None if data is None else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FormatError(f"{path} is not UTF-8, so it was left alone. Convert it, then try again.") from None
    crlf = bool(text and text.count("\r\n") == text.count("\n") > 0)
    new = rewrite(text.replace("\r\n", "\n") if text and crlf else text)
    if new is None:
        return None
    mark = codecs.BOM_UTF8 if data and data.startswith(codecs.BOM_UTF8) else b""
    return mark + (new.replace("\n", "\r\n") if crlf else new).encode()


class EditPlan:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.notices: list[Notice] = []
        self._edits: dict[str, FileEdit] = {}  # by real path, so that a symlink is written through and stays one

    @property
    def edits(self) -> list[FileEdit]:
        return [edit for edit in self._edits.values() if edit.before != edit.after]

    def file(self, path: str) -> FileEdit:
        """The pending state of a file. Set its `after` to change it."""
        real = os.path.realpath(path)
        if real not in self._edits:
            if os.path.exists(real) and not os.path.isfile(real):
                raise FormatError(f"{path} is not a file, so it was left alone. Move it away, then try again.")
            data = files.read(real)
            self._edits[real] = FileEdit(path, data, data)
        return self._edits[real]

    def rewrite(self, path: str, rewrite: Rewrite) -> None:
        edit = self.file(path)
        edit.after = rewritten(path, edit.after, rewrite)

    def warn(self, *notices: Notice) -> None:
        self.notices += [notice for notice in notices if notice not in self.notices]

    def apply(self) -> None:
        """Make every change or none."""
        edits = {real: edit for real, edit in self._edits.items() if edit.before != edit.after}
        for real, edit in edits.items():
            if files.read(real) != edit.before:
                raise ConflictError(f"Nothing was changed: another program just wrote {edit.path}. Try again.")
            if edit.before is None:
                self._note_if_empty(os.path.dirname(real))
        done: list[str] = []
        try:
            for real, edit in edits.items():
                done.append(real)
                self._write(real, edit.after, edit.skill)
            self.ledger.save()
        except BaseException as error:
            for real in reversed(done):
                with contextlib.suppress(OSError):
                    self._write(real, edits[real].before, edits[real].skill)
            if not isinstance(error, OSError):
                raise
            raise ReadOnlyError(
                f"Nothing was changed: {edits[done[-1]].path if done else error.filename} cannot be written "
                f"({error.strerror}). Make it writable, or run this outside the agent's sandbox."
            ) from error

    def _note_if_empty(self, folder: str) -> None:
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if os.path.isdir(folder) and not os.listdir(folder) and folder not in self.ledger.empty:
            self.ledger.empty.append(folder)

    def _write(self, real: str, data: bytes | None, skill: bool) -> None:
        exists = os.path.exists(real)
        if exists and not os.access(real, os.W_OK):
            raise PermissionError(13, "it is read-only", real)
        if data is None:
            files.remove(real)
            self._prune(os.path.dirname(real))
            return
        os.makedirs(os.path.dirname(real), exist_ok=True)
        files.write(real, data, sync=not skill)
        if not exists and os.path.basename(real) == ".claude.json":
            os.chmod(real, 0o600)  # Claude Code goes on to keep the account there

    def _prune(self, folder: str) -> None:
        kept = {*self.ledger.empty, os.path.realpath("."), os.path.realpath(os.path.expanduser("~"))}
        with contextlib.suppress(OSError):  # at the first folder that holds something
            while folder not in kept:
                os.rmdir(folder)
                folder = os.path.dirname(folder)


def locked() -> files.Lock:
    busy = "Nothing was changed: another memskill is wiring clients. Try again when it ends."
    return files.Lock(os.path.join(user_folders.data(), "wiring.lock"), 60, busy)


@contextlib.contextmanager
def planning(*, dry_run: bool) -> Iterator[EditPlan]:
    """A plan that is carried out at the end of the block, unless it is a dry run."""
    if dry_run:
        plan = EditPlan()
        yield plan
        for edit in plan.edits:
            edit.hunks = diff_hunks(edit.before, edit.after)
        return
    with locked():
        plan = EditPlan()
        yield plan
        plan.apply()

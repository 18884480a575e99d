"""Changes to files, worked out in memory first, so that a dry run shows the very thing that a real one does."""

from __future__ import annotations

import codecs
import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from memskill.errors import ConflictError, FormatError, ReadOnlyError
from memskill.results import Notice
from memskill.setup.install import lines
from memskill.setup.install.ledger import Ledger
from memskill.storage import files

Rewrite = Callable[[str | None], str | None]


@dataclass
class Edit:
    path: str  # as the client names it, which may be a symlink
    before: bytes | None
    after: bytes | None
    skill: bool = False

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "change"

    def diff(self, name: str) -> str:
        return lines.unified(self.before, self.after, name)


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


class Plan:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.notices: list[Notice] = []
        self._edits: dict[str, Edit] = {}  # by real path, so that a symlink is written through and stays one

    @property
    def edits(self) -> list[Edit]:
        return [edit for edit in self._edits.values() if edit.before != edit.after]

    def file(self, path: str) -> Edit:
        """The pending state of a file. Set its `after` to change it."""
        real = os.path.realpath(path)
        if real not in self._edits:
            if os.path.exists(real) and not os.path.isfile(real):
                raise FormatError(f"{path} is not a file, so it was left alone. Move it away, then try again.")
            data = files.read(real)
            self._edits[real] = Edit(path, data, data)
        return self._edits[real]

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
    return files.Lock(os.path.join(files.data_folder(), "wiring.lock"), 60, busy)


@contextlib.contextmanager
def planning(*, dry_run: bool) -> Iterator[Plan]:
    """A plan that is carried out at the end of the block, unless it is a dry run."""
    if dry_run:
        yield Plan()
        return
    with locked():
        plan = Plan()
        yield plan
        plan.apply()

"""Whether one file still is what an entry took it for."""

from __future__ import annotations

import os
import re

from memskill.anchors import naming, prints
from memskill.entry import Value
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.anchors.prints import Print
    from memskill.anchors.tracing import Past

DELETED, MOVED, CHANGED = "file-deleted", "file-moved", "file-changed"

_MOST_MOVES = 8
_UNCOMMITTED = " (not committed yet)"


class Verdict(Value):
    code: str = ""  # empty if all is well
    message: str = ""
    moved_to: str = ""
    from_git: bool = False  # it may change with the next commit


class Trial:
    """`blob` is what the file held, or empty for an entry with no anchor, which is judged from its date."""

    def __init__(self, project: str, path: str, blob: str, quotes: list[str], moment: int, deadline: float) -> None:
        self._project, self._path, self._blob, self._quotes = project, path, blob, quotes
        self._moment, self._deadline = moment, deadline
        self._past: Past | None = None
        # All that can be said if git runs out of time.
        self.so_far = Verdict()

    @property
    def past(self) -> Past:
        if self._past is None:
            from memskill.anchors.tracing import Past

            self._past = Past(self._project, self._moment, self._deadline)
        return self._past

    def verdict(self) -> Verdict:
        full = naming.inside(self._project, self._path)
        if not self._blob:
            # With no anchor, only a file that was touched since is worth asking git about.
            if os.path.isdir(full) or (os.path.exists(full) and os.stat(full).st_ctime <= self._moment):
                return Verdict()
            self._blob = self.past.then(self._path)[:12]
            if not self._blob:
                return Verdict()
        if not os.path.exists(full):
            return Verdict() if files.has_stub(full) else self._gone()._replace(from_git=True)
        how, old = self._difference(self._path)
        if not (how and old):
            return Verdict(from_git=self._past is not None and old is None)
        self.so_far = Verdict(code=CHANGED, message=f"{self._path} {how}.")
        return Verdict(code=CHANGED, message=f"{self._path} {how}{self._blame(self._path, old)}.", from_git=True)

    def _read(self, path: str) -> bytes | None:
        full = naming.inside(self._project, path)
        return files.read(full) if files.is_readable(full) else None

    def _old(self) -> Print | None:
        if not re.fullmatch("[0-9a-f]{7,64}", self._blob):
            return None
        if found := prints.kept(self._blob):
            return found
        if (data := self.past.blob(self._blob)) is None:
            data = self.past.next_version(self._path)
            return None if data is None else prints.of(data)
        if found := prints.of(data):
            prints.keep(self._blob, found)
        return found

    def _difference(self, path: str) -> tuple[str, Print | None]:
        data = self._read(path)
        new = None if data is None or files.blob_id(data).startswith(self._blob) else prints.of(data)
        old = new and self._old()
        return (prints.difference(old, new, self._quotes) if old and new else ""), old

    def _blame(self, path: str, old: Print) -> str:
        def holds(data: bytes) -> bool:
            new = prints.of(data)
            return new is not None and not prints.difference(old, new, self._quotes)

        commit = self.past.culprit(path, holds)
        return "" if commit is None else f", since commit {commit}" if commit else _UNCOMMITTED

    def _gone(self) -> Verdict:
        if self.past.is_left_out(self._path):
            return Verdict()
        missing = self.so_far = Verdict(code=DELETED, message=f"{self._path} is not in this checkout.")
        path, when = self._path, ""
        for _ in range(_MOST_MOVES):
            commit, target = ("", "") if (committed := self.past.is_committed(path)) else self.past.removal(path)
            target = target if commit else self.past.uncommitted_move(path, self._resembles)
            if not (commit or committed or target):
                return missing
            when = f" in commit {commit}" if commit else _UNCOMMITTED
            if not target:
                moved = f" moved to {path}, which" if path != self._path else ""
                return Verdict(code=DELETED, message=f"{self._path}{moved} was deleted{when}.")
            path = target
            if os.path.exists(naming.inside(self._project, path)):
                how = self._difference(path)[0]
                message = f"{self._path} moved to {path}{when}{how and f', and {how}'}."
                return Verdict(code=MOVED, message=message, moved_to=path)
        return missing

    def _resembles(self, path: str) -> bool:
        data, old = self._read(path), self._old()
        new = None if data is None else prints.of(data)
        if old and new and old.runs:
            return not prints.difference(old, new, ())
        return bool(data) and files.blob_id(data or b"").startswith(self._blob)

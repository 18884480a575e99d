"""Whose rules bind: the wordings that this user saved, said or accepted.

A file can only claim that, so it is kept in private state. It goes by id, which an entry keeps when it moves.
"""

from __future__ import annotations

import os
from contextlib import suppress

from memskill import ids
from memskill.storage import files, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.entry import Entry

# In a vault's private state, once what its history shows of earlier times has been noted.
CAUGHT_UP = "accepted"


def _path() -> str:
    return os.path.join(user_folders.data(), "accepted.txt")


def _line(entry: Entry) -> bytes:
    """An editor may change the spaces that nobody sees."""
    lines = f"{entry.id} {entry.title} {entry.body}".replace("\xa0", " ").split("\n")
    return ids.strong_checksum("\n".join(map(str.rstrip, lines))).encode() + b"\n"


def accept(entries: Iterable[Entry]) -> None:
    """Where that cannot be written, they stay data, which is the safe side."""
    with suppress(OSError):
        files.private_folder(user_folders.data())
        with open(_path(), "ab") as file:
            file.write(b"".join(map(_line, entries)))


class Accepted:
    """One reading of them."""

    def __init__(self) -> None:
        self._lines = files.read(_path()) or b""

    def __contains__(self, entry: Entry) -> bool:
        return bool(self._lines) and _line(entry) in self._lines

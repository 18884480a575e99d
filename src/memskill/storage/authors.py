"""Telling the entries that came from someone else."""

from __future__ import annotations

import os
import time

from memskill.storage import places
from memskill.storage.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

_LONGEST = 40
# A list asks for every row, and a server lives long enough for the name to change.
_FRESH_SECONDS = 2
_own: dict[str, tuple[float, str]] = {}


def byline(entry: Entry) -> str:
    """`by NAME`, unless the entry is this user's or names nobody."""
    if not entry.author or not os.path.isabs(entry.vault):
        return ""
    if time.monotonic() > _own.get(entry.vault, (0.0, ""))[0]:
        _own[entry.vault] = time.monotonic() + _FRESH_SECONDS, Settings(places.at(entry.vault)).get("author")
    return "" if entry.author == _own[entry.vault][1] else f"by {' '.join(entry.author.split())[:_LONGEST]}"

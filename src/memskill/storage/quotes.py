"""The user's sentence behind an agent's rewording. It is theirs, so it stays out of a file that may be shared."""

from __future__ import annotations

import os

from memskill import ids
from memskill.storage import files, folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

FOLDER = "quotes"


def path(entry_id: str) -> str:
    """By the id alone, which an entry keeps when it moves to another vault."""
    return os.path.join(folders.data(), FOLDER, f"{entry_id}.json")


def set_aside(entry: Entry) -> Entry:
    """Keep an entry's quote, and return the entry without it. One is kept for each wording, for the sake of undo."""
    if entry.quote:
        wording = ids.checksum(" ".join(entry.text.split()))
        files.write_state(path(entry.id), files.read_state(path(entry.id)) | {wording: entry.quote})
    return entry._replace(quote="")


def beside(entry: Entry) -> Entry:
    """An entry with the quote that this user's agent gave for its present wording."""
    if entry.quote or entry.confidence == "unverified" or not ids.is_id(entry.id):
        return entry
    quote = files.read_state(path(entry.id)).get(ids.checksum(" ".join(entry.text.split())))
    return entry._replace(quote=str(quote)) if quote else entry

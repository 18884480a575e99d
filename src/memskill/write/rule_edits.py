"""An edit that the user picked for one of the project's instruction files, which lie outside the vault and its history.

It is kept in private state under its change's id, so that `undo` takes it back.
"""

from __future__ import annotations

import os

from memskill.entry import Value
from memskill.errors import ConflictError, ReadOnlyError
from memskill.formats.document import Document
from memskill.storage import files
from memskill.storage.places import Place


class RuleEdit(Value):
    file: str
    start: int  # where the old lines were. If lines have come or gone since, the nearest such lines count
    old: list[str]
    new: list[str]


def _path(place: Place, change_id: str) -> str:
    return place.state("rule-edits", f"{change_id}.json")


def reversed_of(place: Place, change_id: str) -> list[RuleEdit]:
    edits = (RuleEdit(**each) for each in files.read_state(_path(place, change_id)).get("edits", ()))
    return [edit._replace(old=edit.new, new=edit.old) for edit in edits]


def edited(edits: list[RuleEdit]) -> dict[str, bytes]:
    """What each file will hold. Nothing is written yet."""
    documents: dict[str, Document] = {}
    for edit in edits:
        if edit.file not in documents:
            documents[edit.file] = Document(edit.file, files.read(edit.file) or b"")
        document, size = documents[edit.file], len(edit.old)
        starts = [at for at in range(len(document.lines)) if document.lines[at : at + size] == edit.old]
        if not starts:
            raise ConflictError(f"Nothing was changed: {edit.file}:{edit.start + 1} has changed. Edit it by hand.")
        if not os.access(edit.file, os.W_OK):
            raise ReadOnlyError(f"Nothing was changed: {edit.file} is read-only.")
        start = min(starts, key=lambda at: abs(at - edit.start))
        document.splice(start, start + size, edit.new)
    return {path: document.encode() for path, document in documents.items()}


def write(place: Place, change_id: str, edits: list[RuleEdit]) -> None:
    """The old lines are kept first, so that a crash loses none."""
    files.write_state(_path(place, change_id), {"edits": [edit._asdict() for edit in edits]})
    for path, data in edited(edits).items():
        files.write(path, data)

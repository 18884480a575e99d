"""The entries that read like orders to an agent, and that this user let through. A file cannot say that of itself."""

from __future__ import annotations

from memskill import ids
from memskill.storage import files
from memskill.storage.places import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry


def _path(root: str) -> str:
    return Place(root=root, kind="project", project=root).state("released.json")


def _key(entry: Entry) -> str:
    return ids.digest(f"{entry.title}\n{entry.body}")


def add(root: str, entry: Entry) -> None:
    files.write_state(_path(root), files.read_state(_path(root)) | {_key(entry): True})


def has(entry: Entry) -> bool:
    return _key(entry) in files.read_state(_path(entry.vault))

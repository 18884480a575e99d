"""What waits for the user's word, and the word that they gave. All of it is private state.

A proposal is one JSON file. The quote behind an agent's rewording stays out of a file that may be shared. An entry
that reads like orders is released here, since a file cannot say that of itself.
"""

from __future__ import annotations

import os

from memskill import ids
from memskill.entry import Entry, from_data, to_data
from memskill.results import Proposal
from memskill.storage import files, user_folders
from memskill.storage.places import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

QUOTES = "quotes"


def _path(place: Place, proposal_id: str) -> str:
    return place.state("inbox", f"{proposal_id}.json")


def get(place: Place, proposal_id: str) -> Proposal | None:
    data = files.read_state(_path(place, proposal_id)) if ids.is_id(proposal_id) else {}
    return read(place, proposal_id, data)


def read(place: Place, proposal_id: str, data: dict[str, Any]) -> Proposal | None:
    if not data.get("entry"):
        return None
    entry = from_data(data["entry"])._replace(vault=place.root)
    base = from_data(data["base"]) if data.get("base") else None
    fields = {
        name: data.get(name, "") for name in ("op", "time", "reason", "replaces", "caller", "rests_on", "expires")
    }
    fields["arguments"] = tuple(map(tuple, data.get("arguments", ())))
    return Proposal(id=proposal_id, entry=entry, base=base, reasons=tuple(data.get("reasons", ())), **fields)


def waiting(place: Place) -> list[Proposal]:
    """Oldest first."""
    folder = place.state("inbox")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = (get(place, name.removesuffix(".json")) for name in names if name.endswith(".json"))
    return sorted((proposal for proposal in found if proposal), key=lambda proposal: (proposal.time, proposal.id))


def count(place: Place) -> int:
    folder = place.state("inbox")
    return sum(name.endswith(".json") for name in os.listdir(folder)) if os.path.isdir(folder) else 0


def as_data(proposal: Proposal) -> dict[str, Any]:
    entries = {"entry": to_data(proposal.entry), "base": to_data(proposal.base) if proposal.base else None}
    return proposal._asdict() | entries


def add(place: Place, proposal: Proposal) -> None:
    files.write_state(_path(place, proposal.id), as_data(proposal))
    for path in _marks(place, proposal):
        files.write_state(path, {}, sync=False)


def remove(place: Place, proposal: Proposal) -> None:
    for path in (*_marks(place, proposal), _path(place, proposal.id)):
        files.remove(path)


def _marks(place: Place, proposal: Proposal) -> list[str]:
    """So that a recall need not read the proposals: a file for each entry that it would replace, and for itself."""
    replaced = (proposal.replaces, *(proposal.entry.supersedes if proposal.op == "write" else ()))
    marks = [place.state("doubted", entry_id, proposal.id) for entry_id in replaced if ids.is_id(entry_id)]
    return [*marks, place.state("recalled", proposal.id)] if proposal.rests_on else marks


def recalled(place: Place) -> dict[str, int]:
    """The proposals that are recalled while they wait, each with the time of its last change."""
    try:
        with os.scandir(place.state("recalled")) as listed:
            return {each.name: each.stat().st_mtime_ns for each in listed if ids.is_id(each.name)}
    except OSError:
        return {}


def doubting(root: str, entry_id: str) -> list[str]:
    """The ids of the proposals that would replace an entry."""
    folder = Place(root=root, kind="project", project=root).state("doubted", entry_id)
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def quotes_path(entry_id: str) -> str:
    """By the id alone, which an entry keeps when it moves to another vault."""
    return os.path.join(user_folders.data(), QUOTES, f"{entry_id}.json")


def set_quote_aside(entry: Entry) -> Entry:
    """Keep an entry's quote, and return the entry without it. One is kept for each wording, for the sake of undo."""
    if entry.quote:
        wording = ids.checksum(" ".join(entry.text.split()))
        files.write_state(quotes_path(entry.id), files.read_state(quotes_path(entry.id)) | {wording: entry.quote})
    return entry._replace(quote="")


def with_quote(entry: Entry) -> Entry:
    """An entry with the quote that this user's agent gave for its present wording."""
    if entry.quote or entry.confidence == "unverified" or not ids.is_id(entry.id):
        return entry
    quote = files.read_state(quotes_path(entry.id)).get(ids.checksum(" ".join(entry.text.split())))
    return entry._replace(quote=str(quote)) if quote else entry


def _released_path(root: str) -> str:
    return Place(root=root, kind="project", project=root).state("released.json")


def _key(entry: Entry) -> str:
    return ids.digest(f"{entry.title}\n{entry.body}")


def release(root: str, entry: Entry) -> None:
    files.write_state(_released_path(root), files.read_state(_released_path(root)) | {_key(entry): True})


def is_released(entry: Entry) -> bool:
    return _key(entry) in files.read_state(_released_path(entry.vault))

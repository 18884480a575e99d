"""Proposals, one JSON file each in a vault's private state."""

from __future__ import annotations

import os

from memskill import ids
from memskill.entry import from_data, to_data
from memskill.results import Proposal
from memskill.storage import files
from memskill.storage.places import Place


def _path(place: Place, proposal_id: str) -> str:
    return place.state("inbox", f"{proposal_id}.json")


def get(place: Place, proposal_id: str) -> Proposal | None:
    data = files.read_state(_path(place, proposal_id)) if ids.is_id(proposal_id) else {}
    if not data:
        return None
    entries = {name: from_data(data[name]) for name in ("entry", "base") if data.get(name)}
    return Proposal(id=proposal_id, op=data["op"], time=data["time"], reason=data["reason"], **entries)


def waiting(place: Place) -> list[Proposal]:
    """Oldest first."""
    folder = place.state("inbox")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = (get(place, name.removesuffix(".json")) for name in names)
    return sorted((proposal for proposal in found if proposal), key=lambda proposal: (proposal.time, proposal.id))


def count(place: Place) -> int:
    folder = place.state("inbox")
    return sum(name.endswith(".json") for name in os.listdir(folder)) if os.path.isdir(folder) else 0


def add(place: Place, proposal: Proposal) -> None:
    entries = {"entry": to_data(proposal.entry), "base": to_data(proposal.base) if proposal.base else None}
    files.write_state(_path(place, proposal.id), proposal._asdict() | entries)


def remove(place: Place, proposal: Proposal) -> None:
    files.remove(_path(place, proposal.id))

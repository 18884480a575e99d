"""The user's answers that are no part of a vault's history, kept in private state so that they can be taken back."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping

from memskill import ids
from memskill.entry import Entry
from memskill.reports.review import Answered
from memskill.storage import files, inbox
from memskill.storage.places import Place

APPROVED, REJECTED, UNDONE = "approved", "rejected", "undone"
_FOLDER, _IGNORED = "answered", "lint-ignored.json"
_KEPT_SECONDS = 30 * 86400


def path(place: Place, proposal_id: str) -> str:
    return place.state(_FOLDER, f"{proposal_id}.json")


def note(place: Place, answered: Answered) -> None:
    data = answered._asdict() | {"proposal": inbox.as_data(answered.proposal)}
    files.write_state(path(place, answered.proposal.id), data, sync=False)


def get(place: Place, proposal_id: str) -> Answered | None:
    data = files.read_state(path(place, proposal_id)) if ids.is_id(proposal_id) else {}
    proposal = inbox.read(place, proposal_id, data.get("proposal", {}))
    if proposal is None:
        return None
    return Answered(proposal=proposal, **{name: data.get(name, "") for name in ("answer", "time", "change")})


def listed(place: Place) -> list[Answered]:
    folder = place.state(_FOLDER)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return list(filter(None, (get(place, name.removesuffix(".json")) for name in names)))


def expire(place: Place) -> None:
    files.remove_older(place.state(_FOLDER), _KEPT_SECONDS)


def ignored(place: Place) -> dict[str, str]:
    """What lint is to leave out: the ids of findings, and the names of pairs that were both kept."""
    return files.read_state(place.state(_IGNORED))


def ignore(place: Place, named: Mapping[str, str]) -> None:
    files.write_state(place.state(_IGNORED), {**ignored(place), **named})


def stop_ignoring(place: Place, names: Collection[str]) -> None:
    files.write_state(place.state(_IGNORED), {name: why for name, why in ignored(place).items() if name not in names})


def pair_name(entries: Iterable[Entry]) -> str:
    """It holds until the text of one of them changes."""
    return ids.digest("\0".join(sorted(" ".join([entry.id, *entry.text.split()]) for entry in entries)))

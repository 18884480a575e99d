"""From a caller's arguments to a write: screen them, and find the vault that takes it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from memskill import kinds
from memskill.entry import TYPES, Entry
from memskill.errors import UsageError
from memskill.record import projects, review, revise, route, screen
from memskill.record import remember as remembering
from memskill.record.change import Writer
from memskill.record.sync import resolving
from memskill.results import Proposal, Saved
from memskill.search import conflicts, filters
from memskill.search.language import secrets
from memskill.search.library import returned
from memskill.storage import inbox, places
from memskill.storage.places import Place
from memskill.vault.reach import Reach


def _screened(reach: Reach, given: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:
            continue
        for part in value if isinstance(value, list | tuple) else [value]:
            screen.refuse_secrets(screen.text(str(part), f"The {name}"), f"the {name.removesuffix('s')}")
        if name in ("text", "context"):
            values[name] = screen.text(value, f"The {name}").strip() if name == "context" else screen.text(value)
        elif name == "tags":
            values[name] = screen.tags(filters.names(value))
        elif name == "files":
            values[name] = screen.paths([value] if isinstance(value, str | os.PathLike) else value, reach.place.project)
        elif name == "supersedes":
            values[name] = tuple(dict.fromkeys(filters.names(value)))
        elif name in ("valid_from", "valid_to", "expires"):
            values[name] = value and filters.moment(value, name.replace("_", " ").capitalize())
        elif name == "review_after":
            values[name] = value and filters.moment(value, "The day of review")[:10]
        elif name == "sensitivity":
            values[name] = screen.sensitivity(value)
        elif name in ("type", "namespace"):
            values[name] = value and (screen.kind(value) if name == "type" else filters.namespace(value))
        else:
            values[name] = screen.line(value, f"The {name}")
    return values


def _returned(saved: Saved) -> Saved:
    entry = saved.entry and returned(secrets.masked(saved.entry))
    return saved._replace(entry=entry, similar=tuple(map(returned, saved.similar)))


def journal_for(place: Place, folder: str, project: str = "") -> str:
    """The journal of a named project, or of that nearest to a folder. An empty string leaves the choice open."""
    name = projects.named(place.root, project) if project else projects.nearest(place.root, place.project, folder)
    return name and f"{name}/{kinds.JOURNAL_FILE}"


def remember(
    reach: Reach,
    given: Mapping[str, Any],
    category: str,
    into: str,
    propose: bool,
    *,
    project: str = "",
    rejected: Sequence[str] = (),
) -> Saved:
    entry = Entry(type="")._replace(**_screened(reach, given))
    screen.check(entry)
    if project or rejected:
        options = (_screened(reach, {"alternative": each})["alternative"] for each in rejected)
        text = "\n\n".join([entry.text, *(f"Rejected: {each}" for each in options if each)])
        entry = entry._replace(text=text, type=entry.type or ("" if category or entry.skill else "decision"))
    if entry.supersedes and not (entry.type or entry.skill or category):
        # Or a changed preference would become a lesson, and no longer open each conversation.
        old = reach.library(turns=True).locate(entry.supersedes[0])[1]
        entry = entry._replace(type=old.type if old.type in TYPES else "", skill=old.skill)
        category = old.category if kinds.kind_of(old.path) == kinds.TOPIC and not old.skill else ""
    is_journal = route.kind_for(entry, category) == kinds.JOURNAL
    if project and not is_journal:
        raise UsageError(
            "A project's journal takes a decision, status or plan. Leave out the project, or give that type."
        )
    if into and entry.supersedes:
        raise UsageError("Merging adds to an entry and superseding replaces one. Choose one of them.")
    if existing := into or next(iter(entry.supersedes), ""):
        writer = reach.writer_of(existing)
        if reach.saves_personally and writer.place.kind != "personal":
            raise UsageError(f"{existing} is not in the personal vault. Leave out --global, or move it there first.")
    else:
        writer = reach.writer_for_new(personal=reach.personal and entry.type == "user")
    if is_journal and not into:
        entry = entry._replace(path=journal_for(writer.place, reach.folder and places.real(reach.folder), project))
    name = _screened(reach, {"category": category or ""})["category"]
    return _returned(remembering.remember(writer, entry, category=name, into=into, propose=propose))


def edit(reach: Reach, entry: str | Entry, given: Mapping[str, Any], quote: str) -> Saved:
    values = _screened(reach, given)
    if not values:
        raise UsageError("Say what to change: the text, title, summary, tags, files or validity.")
    if values.get("title") == "":
        raise UsageError("The title is empty. Give one, or leave the title as it is.")
    entry_id, base = (entry, None) if isinstance(entry, str) else (entry.id, entry)
    quoted = _screened(reach, {"quote": quote})["quote"]
    return _returned(revise.edit(reach.writer_of(entry_id), entry_id, values, quote=quoted, base=base))


def confirm(reach: Reach, entry_id: str) -> Saved:
    return _returned(revise.confirm(reach.writer_of(entry_id), entry_id))


def recheck(reach: Reach, entry_id: str) -> Saved:
    return _returned(revise.recheck(reach.writer_of(entry_id), entry_id))


def move(reach: Reach, entry_id: str, category: str, skill: str, kind: str) -> Saved:
    values = _screened(reach, {"category": category or "", "skill": skill or "", "type": kind or ""})
    writer = reach.writer_of(entry_id)
    return _returned(
        revise.move(writer, entry_id, category=values["category"], skill=values["skill"], kind=values["type"])
    )


def move_to_personal(reach: Reach, entry_id: str) -> list[Saved]:
    """One change in each vault. The copy comes first, so that nothing is lost in between."""
    shelf, entry = reach.library().locate(entry_id)
    if shelf.place.kind == "personal":
        raise UsageError(f"{entry.id} is in the personal vault already.")
    source = reach.writer(shelf.place)
    source.require_history("a move")
    with source.changing() as draft:
        # Fails now, before anything is written, if the entry cannot leave its file.
        draft.remove(entry := draft.get(entry.id))
    copied = revise.take_in(reach.writer(places.personal()), entry)
    return [_returned(copied), _returned(revise.forget(source, entry.id))]


def link(reach: Reach, first: str, second: str, note: str, remove: bool) -> Saved:
    shelves = reach.library()
    place = shelves.locate(first)[0].place
    if shelves.locate(second)[0].place != place:
        raise UsageError(f"{first} and {second} are in different vaults, and a link cannot leave its vault.")
    return _returned(revise.link(reach.writer(place), first, second, **_screened(reach, {"note": note}), remove=remove))


def forget(reach: Reach, entry_id: str) -> Saved:
    return _returned(revise.forget(reach.writer_of(entry_id), entry_id))


def _holder(reach: Reach, proposal_id: str) -> Writer:
    place = next((place for place in reach.places() if inbox.get(place, proposal_id)), None)
    if place is None:
        raise review.not_waiting(proposal_id)
    return reach.writer(place)


def _in_conflict(reach: Reach, entry_id: str) -> Writer | None:
    """The vault in which this is the id of a version that lost in a merge."""
    if any(inbox.get(place, entry_id) for place in reach.places()):
        return None
    shelves = (shelf for shelf in reach.library().shelves if (entry := shelf.get(entry_id)) and entry.conflict_with)
    return next((reach.writer(shelf.place) for shelf in shelves), None)


def approve(reach: Reach, proposal_id: str, quote: str, *, keep_both: bool = False) -> Saved:
    quoted = screen.line(quote, "The quote")
    if writer := _in_conflict(reach, proposal_id):
        return _returned(resolving.take(writer, proposal_id, quoted, keep_both=keep_both))
    return _returned(review.approve(_holder(reach, proposal_id), proposal_id, quoted, keep_both=keep_both))


def reword(reach: Reach, proposal_id: str, given: Mapping[str, Any], quote: str) -> Proposal:
    values = _screened(reach, {**given, "quote": quote})
    quoted = values.pop("quote")
    if not any(values.values()):
        raise UsageError("Say what to change: the text or the title.")
    if _in_conflict(reach, proposal_id):
        revise.edit(reach.writer_of(proposal_id), proposal_id, values, quote=quoted, base=None)
        return conflicts.proposal(*reach.library().locate(proposal_id))
    return review.edit(_holder(reach, proposal_id), proposal_id, values, quoted)


def reject(reach: Reach, proposal_id: str) -> Proposal:
    if writer := _in_conflict(reach, proposal_id):
        return resolving.drop(writer, proposal_id)
    return review.reject(_holder(reach, proposal_id), proposal_id)

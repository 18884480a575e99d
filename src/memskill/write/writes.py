"""From a caller's arguments to a write: screen them, and find the vault that takes it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from memskill import kinds
from memskill.entry import TYPES, Entry
from memskill.errors import ConflictError, UsageError
from memskill.results import Proposal, Saved
from memskill.search import conflicts, filters
from memskill.search.library import returned
from memskill.storage import inbox, places
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.text import claims, secrets
from memskill.write import inbox as review
from memskill.write import placement, policy, projects, proposals, resolution, revise, screen, sides
from memskill.write import remember as remembering
from memskill.write.access import PERSONAL, PRIVATE, SHARED, Access
from memskill.write.change import Writer


def _screened(access: Access, given: Mapping[str, Any]) -> dict[str, Any]:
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
            values[name] = screen.paths(
                [value] if isinstance(value, str | os.PathLike) else value, access.place.project
            )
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
    access: Access,
    given: Mapping[str, Any],
    category: str,
    into: str,
    propose: bool,
    *,
    project: str = "",
    rejected: Sequence[str] = (),
) -> Saved:
    entry = Entry(type="")._replace(**_screened(access, given))
    screen.check(entry)
    if project or rejected:
        options = (_screened(access, {"alternative": each})["alternative"] for each in rejected)
        text = "\n\n".join([entry.text, *(f"Rejected: {each}" for each in options if each)])
        entry = entry._replace(text=text, type=entry.type or ("" if category or entry.skill else "decision"))
    if entry.supersedes and not (entry.type or entry.skill or category):
        # Or a changed preference would become a lesson, and no longer open each conversation.
        old = access.library(turns=True).locate(entry.supersedes[0])[1]
        entry = entry._replace(type=old.type if old.type in TYPES else "", skill=old.skill)
        category = old.category if kinds.kind_of(old.path) == kinds.TOPIC and not old.skill else ""
    is_journal = placement.kind_for(entry, category) == kinds.JOURNAL
    if project and not is_journal:
        raise UsageError(
            "A project's journal takes a decision, status or plan. Leave out the project, or give that type."
        )
    if into and entry.supersedes:
        raise UsageError("Merging adds to an entry and superseding replaces one. Choose one of them.")
    held = "it was proposed for review" if propose else ""
    writer, why, replaced = None, "", None
    if existing := into or next(iter(entry.supersedes), ""):
        writer = access.writer_of(existing)
        if access.saves_to and writer.place != access.writer_for(access.saves_to).place:
            raise UsageError(
                f"{existing} is not in the {access.saves_to} vault. Leave that out, or move it there first."
            )
        if access.is_shared and writer.place == access.place and not held and (why := _unshared(access, writer, entry)):
            if into:
                held = policy.NOT_APPROVED
            else:
                # The correction is recalled at once, and the team gets it when the user approves.
                writer, replaced = access.writer_for(PRIVATE), writer.shelf.get(existing)
                entry = entry._replace(supersedes=())
    else:
        writer, why = sides.for_new(access, entry, is_proposed=propose)
    if is_journal and not into:
        home = access.place if writer.place.kind == "private" else writer.place
        entry = entry._replace(path=journal_for(home, access.folder and places.real(access.folder), project))
    name = _screened(access, {"category": category or ""})["category"]
    saved = remembering.remember(writer, entry, category=name, into=into, held=held)
    for other in filter(None, (access.place, access.private)):
        if saved.outcome == "created" and saved.entry and other != writer.place and inbox.count(other):
            # The same sentence may wait there as a candidate.
            proposals.settle(access.writer(other), saved.entry)
    return _returned(sides.told(access, saved, why, replaced))


def _unshared(access: Access, writer: Writer, entry: Entry) -> str:
    """Why an agent's words may not change a shared entry at once."""
    verdict = policy.judge(writer.actor, entry, entry.quote)
    if writer.actor.by == policy.USER or verdict.held:
        return ""
    if not (verdict.may_share or (access.saves_to and verdict.is_yes)):
        return sides.REWORDED
    return sides.ABOUT_THE_USER if claims.is_first_person(entry.text) and not access.saves_to else ""


def edit(access: Access, entry: str | Entry, given: Mapping[str, Any], quote: str) -> Saved:
    values = _screened(access, given)
    if not values:
        raise UsageError("Say what to change: the text, title, summary, tags, files or validity.")
    if values.get("title") == "":
        raise UsageError("The title is empty. Give one, or leave the title as it is.")
    entry_id, base = (entry, None) if isinstance(entry, str) else (entry.id, entry)
    quoted = _screened(access, {"quote": quote})["quote"]
    writer = access.writer_of(entry_id)
    is_shared = access.is_shared and writer.place == access.place
    return _returned(revise.edit(writer, entry_id, values, quote=quoted, base=base, is_shared=is_shared))


def confirm(access: Access, entry_id: str) -> Saved:
    return _returned(revise.confirm(access.writer_of(entry_id), entry_id))


def recheck(access: Access, entry_id: str) -> Saved:
    return _returned(revise.recheck(access.writer_of(entry_id), entry_id))


def move(access: Access, entry_id: str, category: str, skill: str, kind: str, quote: str = "") -> Saved:
    """To another category, skill or type; or to the vault that `access` saves to."""
    values = _screened(access, {"category": category or "", "skill": skill or "", "type": kind or ""})
    if access.saves_to and any(values.values()):
        raise UsageError("Move it to the other vault first, then to another category, skill or type.")
    if not (access.saves_to or any(values.values())):
        raise UsageError(
            "Say where it goes: --category NAME, --skill ID, --type TYPE, --shared, --private or --global."
        )
    if access.saves_to == SHARED and access.library().locate(entry_id)[1].type == "user":
        raise UsageError(
            "An entry of the type `user` is about you, and is never shared. Move it to another type first."
        )
    verbs = ("move", "share") if access.saves_to == SHARED else ("move", access.saves_to)
    return _with_word(access, proposals.MOVE, entry_id, values | {"to": access.saves_to}, quote, verbs)


def link(access: Access, first: str, second: str, note: str, remove: bool, quote: str = "") -> Saved:
    if access.writer_of(first).place != access.writer_of(second).place:
        raise UsageError(f"{first} and {second} are in different vaults, and a link cannot leave its vault.")
    arguments = {"other": second, **_screened(access, {"note": note}), "remove": "yes" if remove else ""}
    return _with_word(access, proposals.LINK, first, arguments, quote, ("link", "unlink"))


def forget(access: Access, entry_id: str, quote: str = "") -> Saved:
    return _with_word(access, proposals.FORGET, entry_id, {}, quote, revise.REMOVING)


def _with_word(
    access: Access, op: str, entry_id: str, arguments: Mapping[str, str], quote: str, verbs: Sequence[str]
) -> Saved:
    """Do it if the user has said so, and otherwise propose it."""
    writer = access.writer_of(entry_id)
    actor = writer.actor
    if arguments.get("to") == PERSONAL and Settings(places.personal()).stored("policy", "vault") == "ask":
        actor = actor._replace(policy="ask")
    held = policy.holds(actor, screen.line(quote, "The quote"), verbs, writer.shelf.get(entry_id))
    if held and not writer.place.is_read_only:
        return _returned(proposals.action(writer, held, op, entry_id, arguments))
    return _returned(_do(access, writer, op, entry_id, arguments))


def _do(
    access: Access, writer: Writer, op: str, entry_id: str, arguments: Mapping[str, str], replaced: tuple[str, ...] = ()
) -> Saved:
    given = defaultdict(str, arguments)
    if op == proposals.FORGET:
        return revise.forget(writer, entry_id)
    if op == proposals.LINK:
        return revise.link(writer, entry_id, given["other"], note=given["note"], remove=bool(given["remove"]))
    if given["to"]:
        return sides.move(access, writer, entry_id, given["to"], replaced)
    return revise.move(writer, entry_id, category=given["category"], skill=given["skill"], kind=given["type"])


def _holder(access: Access, proposal_id: str) -> Writer:
    place = next((place for place in access.places() if inbox.get(place, proposal_id)), None)
    if place is None:
        raise proposals.not_waiting(proposal_id)
    return access.writer(place)


def _in_conflict(access: Access, entry_id: str) -> Writer | None:
    """The vault in which this is the id of a version that lost in a merge."""
    if any(inbox.get(place, entry_id) for place in access.places()):
        return None
    shelves = (shelf for shelf in access.library().shelves if (entry := shelf.get(entry_id)) and entry.conflict_with)
    return next((access.writer(shelf.place) for shelf in shelves), None)


def approve(access: Access, proposal_id: str, quote: str, *, keep_both: bool = False) -> Saved:
    """A new entry goes to the vault that `access` saves to, if it names one."""
    quoted = screen.line(quote, "The quote")
    if writer := _in_conflict(access, proposal_id):
        return _returned(resolution.take(writer, proposal_id, quoted, keep_both=keep_both))
    writer = _holder(access, proposal_id)
    policy.require_word(writer.actor, quoted, f"memskill inbox approve {proposal_id}")
    proposal = inbox.get(writer.place, proposal_id)
    if proposal and access.saves_to:
        writer = sides.redirect(access, writer, proposal)
    if proposal is None or proposal.op not in proposals.ACTIONS:
        return _returned(review.approve(writer, proposal_id, keep_both=keep_both))
    entry = proposal.entry
    if access.library().locate(entry.id)[1].body != entry.body:
        raise ConflictError(
            f"{entry.id} has changed since this was proposed. Read it again, and {proposal.op} it yourself if that "
            f"still holds. Then run `memskill inbox reject {proposal.id}`."
        )
    replaced = (proposal.replaces,) if proposal.replaces and not keep_both else ()
    saved = _do(access, access.writer_of(entry.id), proposal.op, entry.id, dict(proposal.arguments), replaced)
    inbox.remove(writer.place, proposal)
    return _returned(saved)


def reword(access: Access, proposal_id: str, given: Mapping[str, Any], quote: str) -> Proposal:
    values = _screened(access, {**given, "quote": quote})
    quoted = values.pop("quote")
    if not any(values.values()):
        raise UsageError("Say what to change: the text or the title.")
    if _in_conflict(access, proposal_id):
        revise.edit(access.writer_of(proposal_id), proposal_id, values, quote=quoted, base=None)
        return conflicts.proposal(*access.library().locate(proposal_id))
    return review.edit(_holder(access, proposal_id), proposal_id, values, quoted)


def reject(access: Access, proposal_id: str) -> Proposal:
    if writer := _in_conflict(access, proposal_id):
        rejected = resolution.drop(writer, proposal_id)
    else:
        rejected = review.reject(_holder(access, proposal_id), proposal_id)
    access.tell_user(f'Rejected "{rejected.entry.title}" ({rejected.entry.id}), which waited in the inbox.')
    return rejected

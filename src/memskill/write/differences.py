"""What a proposal would change, as the lines of a diff."""

from __future__ import annotations

import os
from difflib import ndiff

from memskill.entry import Entry, differences
from memskill.results import Proposal
from memskill.storage import places

_BOOKKEEPING = ("updated", "by", "author", "anchors", "context", "text")


def _value(entry: Entry, field: str) -> str:
    value = getattr(entry, field)
    return value if isinstance(value, str) else ", ".join(getattr(item, "target", item) for item in value)


def _text(old: str, new: str) -> list[str]:
    lines = ndiff(old.split("\n") if old else [], new.split("\n"))
    return [line[0] + line[2:] for line in lines if line[0] != "?"]


def of_proposal(proposal: Proposal, replaced: Entry | None = None) -> list[str]:
    """Each line starts with `+`, `-` or a space. `replaced` is the entry that would no longer hold."""
    new, old = proposal.entry, proposal.base
    if proposal.op in ("forget", "move", "link") and not replaced:
        return [("-" if proposal.op == "forget" else " ") + line for line in new.text.split("\n")]
    if old is None:
        gone = [f"-{line}" for line in replaced.text.split("\n")] if replaced else []
        return [*gone, *_text("", new.text)]
    fields = [field for field in differences(old, new) if field not in _BOOKKEEPING]
    sides = ((sign, field, _value(entry, field)) for field in fields for sign, entry in (("-", old), ("+", new)))
    changed = [f"{sign}{field.replace('_', ' ')}: {value}" for sign, field, value in sides if value]
    return [*changed, *(_text(old.text, new.text) if old.text != new.text else [])]


def action(proposal: Proposal) -> str:
    """What approving it does, in a few words."""
    entry = proposal.entry
    if proposal.op == "conflict":
        whose = f"{entry.author}'s" if entry.author else "this"
        return f"conflict: take {whose} version of {entry.id}" if proposal.base else f"conflict: keep {whose} version"
    given = dict(proposal.arguments)
    if proposal.op == "forget":
        return f"forget {entry.id}"
    if proposal.op == "link":
        note = f": {given['note']}" if "note" in given else ""
        return f"{'unlink' if 'remove' in given else 'link'} {entry.id} and {given['other']}{note}"
    if proposal.op == "move":
        where = ", ".join(f"the {value} vault" if name == "to" else f"{name} {value}" for name, value in given.items())
        return f"move {entry.id} to {where}" + (proposal.replaces and f", in place of {proposal.replaces}")
    if proposal.op == "replace":
        return f"let {entry.id} replace {proposal.replaces}"
    replaced = ", ".join(filter(None, (proposal.replaces, *(() if proposal.base else entry.supersedes))))
    what = f"change {entry.id}" if proposal.base else f"add to {entry.path}"
    return what + _whose(entry.vault) + (replaced and f", in place of {replaced}")


def _whose(vault: str) -> str:
    """Approving may show the entry to others, so the user is told who gets it."""
    if os.path.basename(vault) == places.SHARED:
        return ", shared"
    return f", {kind}" if (kind := places.at(vault).kind) != "project" else ""

"""The line that tells the user what a write did, and how to undo it."""

from __future__ import annotations

import os

from memskill.results import where
from memskill.storage import places, sessions, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.results import Saved
    from memskill.write.access import Access

_VERBS = {"created": ("Saved", "to"), "merged": ("Added to", "in"), "forgotten": ("Forgot", "from")}


def line(saved: Saved, own: str) -> str:
    """What a write did and how to take it back, in one line."""
    entry = saved.entry
    label = "Redo" if saved.message.startswith("Undid") else "Undo"
    undo = f" {label}: memskill undo {saved.change}" if saved.change else ""
    if saved.outcome == "proposed":
        return f"Not saved yet: {saved.message}. It waits in the inbox: memskill inbox approve {saved.proposal}"
    if entry is None:
        return f"{saved.message}.{undo}"
    if saved.outcome == "unchanged":
        return f'Nothing to change: "{entry.title}" ({entry.id}) in {where(entry, own)} is that way already.'
    verb, link = _VERBS.get(saved.outcome, ("Moved", "to") if saved.message.startswith("Moved") else ("Updated", "in"))
    if entry.vault != own and os.path.dirname(entry.vault) == places.private_base():
        entry = entry._replace(vault=own, path=f"{entry.path} in your private vault")
    replaced = f", in place of {', '.join(entry.supersedes)}" if entry.supersedes and saved.outcome == "created" else ""
    return f'{verb} "{entry.title}" ({entry.id}) {link} {where(entry, own)}{replaced}.{undo}'


def announce(access: Access, saved: Saved) -> bool:
    """Leave an agent's receipt for a hook to show, and say whether the user should hear of it at all."""
    if access.by != "agent" or saved.outcome == "unchanged":
        return False
    if saved.outcome in ("created", "merged", "updated", "proposed"):
        usage.note_save(access.place)
        if not access.token and (name := saved.entry.id if saved.entry else saved.proposal):
            sessions.note_saved(access.place, name)
    if not access.gives_notices:
        return False
    notes = (
        each.message
        for each in saved.warnings
        if each.code in ("private", "holds-again", "taken-back", "twin", "rule-disagrees")
    )
    # All but a new entry and a proposal may have removed or rewritten something.
    takes_away = saved.outcome not in ("created", "proposed") or bool(saved.entry and saved.entry.supersedes)
    usage.note_receipt(access.place, " ".join(["memskill:", line(saved, access.place.root), *notes]), urgent=takes_away)
    return True

"""Letting the user see memory work: a note of each recall, and a line for each save."""

from __future__ import annotations

import os

from memskill import kinds
from memskill.search.language import tokens
from memskill.storage import places, reads, receipts, unsaved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.results import Hit, Saved
    from memskill.vault.reach import Reach

_VERBS = {"created": ("Saved", "to"), "merged": ("Added to", "in"), "forgotten": ("Forgot", "from")}


def tilde(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if path.startswith(home + os.sep) else path


def where(entry: Entry, own: str) -> str:
    """An entry's file: short for this vault's, in full for another's."""
    if entry.turn_id:
        return f"{entry.conversation} #{entry.turn_id}"
    if entry.type == "section" and entry.path.endswith(kinds.SECTIONS_SUFFIX):
        return entry.source
    return entry.path if entry.vault in (own, "") else tilde(os.path.join(entry.vault, entry.path))


def receipt(saved: Saved, own: str) -> str:
    """What a write did and how to take it back, in one line."""
    entry = saved.entry
    undo = (
        f" {'Redo' if saved.message.startswith('Undid') else 'Undo'}: memskill undo {saved.change}"
        if saved.change
        else ""
    )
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


def write(reach: Reach, saved: Saved) -> bool:
    """Leave an agent's receipt for a hook to show, and say whether the user should hear of it at all."""
    wanted = reach.by == "agent" and saved.outcome != "unchanged" and bool(reach.settings.get("notices"))
    if reach.by == "agent" and saved.outcome in ("created", "merged", "updated", "proposed"):
        unsaved.note_save(reach.place)
    if wanted:
        told = (each.message for each in saved.warnings if each.code in ("private", "holds-again"))
        line = " ".join(["memskill:", receipt(saved, reach.place.root), *told])
        receipts.note(reach.place, line, urgent=_takes_away(saved))
    return wanted


def _takes_away(saved: Saved) -> bool:
    """Whether it may have removed or rewritten something, as all but a new entry and a proposal may."""
    return saved.outcome not in ("created", "proposed") or bool(saved.entry and saved.entry.supersedes)


def tell(reach: Reach, line: str) -> None:
    """Leave word of what an agent removed or set outside the write path."""
    if reach.by == "agent" and reach.settings.get("notices"):
        receipts.note(reach.place, f"memskill: {line}", urgent=True)


def read(reach: Reach, hits: Sequence[Hit], text: str = "") -> None:
    """`text` is what the agent was given."""
    if not hits:
        if text and reach.settings.trusted:
            # A brief or a cue names no entry, and still takes room in the agent's context.
            reads.note(reach.place, "", [], reach.by, tokens.count(text))
        return
    titles = ", ".join(f'"{hit.entry.title[:80]}"' for hit in hits)
    reads.note(reach.place, f"Recalled {titles}", [hit.entry.id for hit in hits], reach.by, tokens.count(text))
    names = dict.fromkeys(hit.entry.path.rpartition("/")[2] for hit in hits if hit.entry.vault == reach.place.root)
    if names and reach.settings.get("log.reads"):
        from memskill.vault import past

        is_experience = all(name.startswith("skill-") for name in names)
        past.log_read(reach, f"{'Retrieved experience' if is_experience else 'Loaded knowledge'}: {', '.join(names)}")

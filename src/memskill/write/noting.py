"""Letting the user see memory work: a note of each recall, and a line for each save."""

from __future__ import annotations

import os

from memskill import kinds
from memskill.storage import places, reads, receipts, unsaved
from memskill.text import tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.results import Hit, Saved
    from memskill.write.access import Access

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


def write(access: Access, saved: Saved) -> bool:
    """Leave an agent's receipt for a hook to show, and say whether the user should hear of it at all."""
    wanted = access.by == "agent" and saved.outcome != "unchanged" and bool(access.settings.get("notices"))
    if access.by == "agent" and saved.outcome in ("created", "merged", "updated", "proposed"):
        unsaved.note_save(access.place)
    if wanted:
        told = (each.message for each in saved.warnings if each.code in ("private", "holds-again"))
        line = " ".join(["memskill:", receipt(saved, access.place.root), *told])
        receipts.note(access.place, line, urgent=_takes_away(saved))
    return wanted


def _takes_away(saved: Saved) -> bool:
    """Whether it may have removed or rewritten something, as all but a new entry and a proposal may."""
    return saved.outcome not in ("created", "proposed") or bool(saved.entry and saved.entry.supersedes)


def tell(access: Access, line: str) -> None:
    """Leave word of what an agent removed or set outside the write path."""
    if access.by == "agent" and access.settings.get("notices"):
        receipts.note(access.place, f"memskill: {line}", urgent=True)


def read(access: Access, hits: Sequence[Hit], text: str = "") -> None:
    """`text` is what the agent was given."""
    if not hits:
        if text and access.settings.trusted:
            # A brief or a cue names no entry, and still takes room in the agent's context.
            reads.note(access.place, "", [], access.by, tokens.count(text))
        return
    titles = ", ".join(f'"{hit.entry.title[:80]}"' for hit in hits)
    reads.note(access.place, f"Recalled {titles}", [hit.entry.id for hit in hits], access.by, tokens.count(text))
    names = dict.fromkeys(hit.entry.path.rpartition("/")[2] for hit in hits if hit.entry.vault == access.place.root)
    if names and access.settings.get("log.reads"):
        from memskill.review import past

        is_experience = all(name.startswith("skill-") for name in names)
        past.log_read(access, f"{'Retrieved experience' if is_experience else 'Loaded knowledge'}: {', '.join(names)}")

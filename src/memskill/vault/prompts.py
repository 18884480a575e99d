"""Running the loop for one prompt of one conversation, and keeping its state."""

from __future__ import annotations

import os

from memskill.errors import ReadOnlyError
from memskill.results import Notice, Reply
from memskill.search import loop
from memskill.search.default_engine import KEYWORDS_ONLY
from memskill.storage import contexts, reads, said

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.results import Hit
    from memskill.vault.reach import Reach

_NOT_SET_UP = (
    "memskill: this project has a memory vault that was not set up on this machine, so nothing is recalled from it. "
    "If the user trusts it, they can run `memskill init`."
)
_STATELESS = Notice(code="no-state", message="The state folder cannot be written, so entries may be offered again.")


def answer(reach: Reach, prompt: str, session: str, skills: Sequence[str], *, typed: bool, deadline: float) -> Reply:
    """`typed` says that a hook saw the user type this, so that it may be quoted."""
    settings, root = reach.settings, reach.place.root
    if os.environ.get("MEMSKILL_DISABLE", "0") not in ("", "0") or not settings.get("enabled"):
        return Reply()
    trusted = settings.trusted
    readable = [place for place in reach.places() if trusted or place != reach.place]
    if trusted and not readable:
        return Reply()
    context = before = contexts.load(root, session)
    reply = Reply()
    if readable:
        policy = settings.get("policy") if trusted and not reach.fallback else ""
        shelves = reach.library(readable, deadline=deadline)
        budget = settings.get("recall.budget")
        reply, context = loop.run(shelves, context, prompt, skills, budget=budget, policy=policy, deadline=deadline)
    fresh = tuple(
        notice for notice in reply.warnings if reply.hits and notice.code not in (*context.told, KEYWORDS_ONLY)
    )
    told = [notice.code for notice in fresh]
    if not trusted and "not-set-up" not in context.told:
        reply = reply._replace(text="\n\n".join(filter(None, (reply.text, _NOT_SET_UP))))
        told.append("not-set-up")
    context = context._replace(told=(*context.told, *told))
    try:
        if context != before or not session:
            contexts.save(root, session, context)
        if typed:
            said.note(reach.place, prompt)
    except ReadOnlyError:
        fresh += (_STATELESS,) if reply.hits else ()
    note_read(reach, reply.hits)
    return reply._replace(line=reply.line if settings.get("notices") else "", warnings=fresh)


def note_read(reach: Reach, hits: Sequence[Hit]) -> None:
    if not hits:
        return
    titles = ", ".join(f'"{hit.entry.title[:80]}"' for hit in hits)
    reads.note(reach.place, f"Recalled {titles}", [hit.entry.id for hit in hits], reach.by)
    names = dict.fromkeys(hit.entry.path.rpartition("/")[2] for hit in hits if hit.entry.vault == reach.place.root)
    if names and reach.settings.get("log.reads"):
        from memskill.vault import past

        is_experience = all(name.startswith("skill-") for name in names)
        past.log_read(reach, f"{'Retrieved experience' if is_experience else 'Loaded knowledge'}: {', '.join(names)}")

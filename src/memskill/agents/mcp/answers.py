"""What tools answer with. It is text alone, the one form that reaches the model in every client."""

from __future__ import annotations

from collections.abc import Iterable

from memskill import Vault, results
from memskill.entry import Entry
from memskill.results import KEYWORDS_ONLY, Hit, Notice, Saved

# Clients cut a result at about 25,000 tokens.
PAGE = 20_000
MOST_ROWS = 50


def with_notes(body: str, notices: Iterable[Notice]) -> str:
    return "\n\n".join([body, *(f"Note: {each.message}" for each in notices if each.code != KEYWORDS_ONLY)])


def row(entry: Entry, hit: Hit | None = None) -> str:
    about = ", ".join(
        filter(None, (entry.speaker or entry.type, entry.confidence, entry.status, entry.date, Vault.byline(entry)))
    )
    excerpt = Vault.excerpt(entry, hit.why if hit else None, 240)
    lines = [f"[{entry.id}] {entry.title} ({about})", " ".join(excerpt.split())]
    return "\n  ".join([*filter(None, lines), *(f"Warning: {each.message}" for each in (hit.warnings if hit else ()))])


def receipt(vault: Vault, saved: Saved) -> str:
    lines = [vault.receipt(saved)]
    if vault.announce(saved) and not vault.conversation().hook_tells_user():
        lines.append("Pass that line on to the user.")
    if saved.outcome == "proposed":
        lines.append("Ask the user. On a yes, call inbox with action approve, this id, and their answer as quote.")
    if saved.similar:
        lines.append("These entries are close. If one is now wrong, undo this and save with supersedes instead:")
        lines.append(results.framed([row(entry) for entry in saved.similar]))
    return with_notes("\n".join(lines), saved.warnings)

"""Entries and results as JSON and as lines for a person."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import click

from memskill import Vault, clock, results
from memskill.entry import Entry, in_words
from memskill.messages import count as count
from memskill.results import Change, Hit, Saved, where
from memskill.results import tilde as tilde

_SHOWN = (
    *("id", "title", "text", "type", "pool", "vault", "path", "confidence", "status", "source", "date", "summary"),
    *("details", "category", "skill", "namespace", "created", "updated", "author", "by", "quote", "sensitivity"),
    *("valid_from", "valid_to", "expires", "review_after", "superseded_by", "conversation", "turn_id", "speaker"),
    *("conflict_with", "branch"),
)


def _styled(text: str, **style: Any) -> str:
    """Click takes styles out again where the output is no terminal."""
    return text if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else click.style(text, **style)


def dim(text: str) -> str:
    return _styled(text, dim=True)


def bold(text: str) -> str:
    return _styled(text, bold=True)


def diff_line(line: str) -> str:
    spaced, colour = f"{line[0]} {line[1:]}", {"+": "green", "-": "red"}.get(line[0])
    return _styled(spaced, fg=colour) if colour else spaced


def clipped(text: str, margin: int) -> str:
    """On one line of the terminal."""
    import shutil

    line, room = " ".join(text.split()), max(40, shutil.get_terminal_size((120, 24)).columns - margin)
    return line if len(line) <= room else line[: room - 1] + "…"


def entry_json(entry: Entry) -> dict[str, Any]:
    data: dict[str, Any] = {name: getattr(entry, name) or None for name in _SHOWN}
    lists = {name: list(getattr(entry, name)) for name in ("tags", "files", "supersedes", "paths", "commands")}
    return (
        data | lists | {"text": entry.text, "always": entry.always, "links": [link._asdict() for link in entry.links]}
    )


def hit_json(hit: Hit, *, explain: bool = False) -> dict[str, Any]:
    data = entry_json(hit.entry) | {"score": round(hit.score, 6), "warnings": [w._asdict() for w in hit.warnings]}
    if explain and hit.why:
        parts = {name: round(value, 4) for name, value in hit.why.parts}
        data["explain"] = {"recalled": hit.relevant, "verdict": hit.why.verdict, "terms": hit.why.terms, "parts": parts}
    return data


def saved_json(saved: Saved) -> dict[str, Any]:
    return {
        "outcome": saved.outcome,
        "entry": saved.entry.id if saved.entry else None,
        "change": saved.change,
        "proposal": saved.proposal,
        "similar": [entry.id for entry in saved.similar],
    }


def change_json(change: Change) -> dict[str, Any]:
    return change._asdict() | {name: getattr(change, name) or None for name in ("id", "author", "undoes", "caller")}


def _about(entry: Entry, side: str = "") -> str:
    state = "" if entry.status == "active" else entry.status
    if entry.branch and not state:
        state = f"from branch {entry.branch}"
    kind, age = entry.speaker or entry.type, clock.age(entry.date)
    return ", ".join(filter(None, (kind, entry.confidence, side, state, age, Vault.byline(entry))))


def row(entry: Entry, side: str = "") -> str:
    return f"{dim(entry.id)}  {clipped(entry.title, 45)}  {dim(f'({_about(entry, side)})')}"


def turn_row(turn: Entry) -> str:
    return f"{dim(turn.id)}  {bold(turn.speaker)}: {results.beside(turn)}"


def hit_lines(hit: Hit, own: str, *, explain: bool, project: str = "") -> Iterator[str]:
    """`project` is the folder of another project that the hit is from."""
    entry = hit.entry
    yield f"{dim(entry.id)}  {bold(clipped(entry.title, 10))}"
    snippet = Vault.excerpt(entry, hit.why, 200)
    if snippet.removesuffix(".") not in ("", entry.title):
        yield f"          {clipped(snippet, 10)}"
    source = f"in {tilde(project)}: {where(entry, entry.vault)}" if project else where(entry, own)
    yield dim(f"          {source} ({_about(entry)})")
    yield from (f"          Warning: {warning.message}" for warning in hit.warnings)
    if explain:
        yield from why_lines(hit)


def why_lines(hit: Hit | None) -> Iterator[str]:
    if hit and hit.why:
        yield f"          score {hit.score:.3f}: {', '.join(f'{name} {value:.2f}' for name, value in hit.why.parts)}"
        yield f"          terms: {', '.join(hit.why.terms) or 'none'}"
        yield f"          {hit.why.verdict}"


def entry_lines(entry: Entry, own: str) -> Iterator[str]:
    yield bold(entry.title)
    first = ("id", "path", "type", "confidence", "status", "date", "source")
    for name in (*first, *_SHOWN[14:], "supersedes", "tags", "files", "paths", "commands", "always"):
        value = where(entry, own) if name == "path" else in_words(entry, name)
        if value and name != "created":
            yield f"{dim(name.replace('_', ' ').ljust(13))} {value}"
    for part in filter(None, (entry.summary, entry.text, entry.details)):
        yield f"\n{part}"

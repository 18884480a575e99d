"""Entries and results as the page's scripts take them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from memskill.entry import Entry
from memskill.results import Change, Hit, Notice, Saved
from memskill.review import browsing
from memskill.text import prose

_SNIPPET = 180


def address(entry: Entry | None) -> str:
    return f"#/entries?{urlencode({'id': entry.id, 'in': entry.vault}, errors='replace')}" if entry else ""


def notices(found: Iterable[Notice]) -> list[dict[str, Any]]:
    return [notice._asdict() for notice in found]


def label(entry: Entry) -> dict[str, Any]:
    names = ("id", "title", "type", "confidence", "status", "date", "vault")
    return {name: getattr(entry, name) for name in names} | {"group": browsing.group(entry.path)}


def row(hit: Hit) -> dict[str, Any]:
    entry = hit.entry
    text = prose.matched(entry, hit.why, _SNIPPET) if hit.why else entry.body[: 2 * _SNIPPET]
    snippet = " ".join(text.removeprefix(f"# {entry.title}").split())
    return label(entry) | {
        "snippet": "" if snippet.removesuffix(".") == entry.title else snippet,
        "terms": hit.why.terms if hit.why else (),
        "warnings": notices(hit.warnings),
    }


def whole(entry: Entry) -> dict[str, Any]:
    data = {name: value for name, value in entry._asdict().items() if name not in ("context", "links", "anchors")}
    return data | {"category": entry.category, "group": browsing.group(entry.path), "edition": browsing.edition(entry)}


def change(found: Change) -> dict[str, Any]:
    return found._asdict() | {"entries": found.entries[:1]}


def saved(result: Saved) -> dict[str, Any]:
    return {
        "outcome": result.outcome,
        "entry": result.entry and label(result.entry),
        "change": result.change,
        "proposal": result.proposal,
        "message": result.message,
        "warnings": notices(result.warnings),
    }

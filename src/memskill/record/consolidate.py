"""Folding entries that say the same into one. The others are superseded by it, so nothing is deleted."""

from __future__ import annotations

from collections import Counter

from memskill.entry import CONFIDENCES, Entry
from memskill.record import remember
from memskill.record.change import Writer
from memskill.results import Saved
from memskill.search.filters import Filter
from memskill.search.language import overlap

# Two texts that are repeats share a term among this share of each one's rarest.
_RAREST = 0.4


def repeats(entries: list[Entry]) -> list[tuple[Entry, Entry]]:
    """Each repeat with the entry that stays: the best attested, then the newest. `entries` are newest first."""
    terms = {entry.id: overlap.text_terms(entry) for entry in entries}
    spread = Counter(term for held in terms.values() for term in held)
    kept: dict[tuple[str, ...], list[Entry]] = {}
    found = []
    for entry in sorted(entries, key=lambda entry: CONFIDENCES.index(entry.confidence)):
        rarest = sorted(terms[entry.id], key=lambda term: (spread[term], term))[
            : int(_RAREST * len(terms[entry.id])) + 1
        ]
        keys = [(entry.namespace, entry.skill, entry.pool, term) for term in rarest]
        near = (other for key in keys for other in kept.get(key, ()))
        alike = (other for other in near if overlap.share(terms[entry.id], terms[other.id]) >= overlap.REPEAT)
        if same := next((other for other in alike if overlap.is_repeat(entry, other)), None):
            found.append((entry, same))
        else:
            for key in keys:
                kept.setdefault(key, []).append(entry)
    return found


def fold(writer: Writer, namespace: str, *, preview: bool) -> tuple[list[tuple[Entry, Entry]], Saved | None]:
    """One change, within one namespace."""
    writer.require_history("consolidating")
    with writer.changing() as draft:
        entries = writer.shelf.newest(Filter(namespaces=(namespace,)), 0)
        pairs = repeats([e for e in entries if e.namespace == namespace and e.status == "active" and draft.find(e.id)])
        if preview or not pairs:
            return pairs, None
        for repeat, stays in pairs:
            closed = {"status": "superseded", "valid_to": remember.now(), "superseded_by": stays.id}
            draft.update(draft.get(repeat.id)._replace(**closed))
            kept = draft.get(stays.id)
            draft.update(
                kept._replace(
                    tags=tuple(dict.fromkeys((*kept.tags, *repeat.tags))), supersedes=(*kept.supersedes, repeat.id)
                )
            )
        return pairs, writer.commit(draft, "consolidate", f"Folded {len(pairs)} near repeats", outcome="updated")

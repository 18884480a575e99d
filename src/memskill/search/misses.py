"""Why an entry is not recalled for a text, and what to do about that. Commands and the page all ask here."""

from __future__ import annotations

import shlex

from memskill import clock, kinds
from memskill.entry import Entry, lead
from memskill.results import Hit, Miss
from memskill.search import filters, library
from memskill.search.filters import Filter
from memskill.search.library import Library
from memskill.storage import inbox
from memskill.text import terms

_CLOSEST = 8
# A proposal is not in the index, so only its words can match.
_SHARED_WITH_PROPOSAL = 0.5


def why(hit: Hit, text: str, wanted: Filter) -> Miss | None:
    """None if nothing about the entry itself keeps it out."""
    entry = hit.entry

    def miss(code: str, reason: str, remedy: str = "") -> Miss:
        return Miss(entry=entry, code=code, reason=reason, remedy=remedy)

    if entry.status == "superseded" and (not wanted.at or filters.end(entry) <= wanted.at):
        newer = entry.superseded_by
        return miss(
            "superseded", f"It was superseded by {newer or 'a later entry'}.", newer and f"memskill show {newer}"
        )
    if not filters.holds(entry, wanted.at):
        end = filters.end(entry)
        if "" < end <= (wanted.at or clock.now()):
            options = [f"--{name.replace('_', '-')} ''" for name in ("expires", "valid_to") if getattr(entry, name)]
            return miss(
                "expired", f"It expired on {clock.local_day(end)}.", f"memskill edit {entry.id} {' '.join(options)}"
            )
        remedy = "" if wanted.at else f"memskill edit {entry.id} --valid-from ''"
        return miss("not-yet-valid", f"It is not valid until {clock.local_day(filters.start(entry))}.", remedy)
    if kinds.is_archived(entry.path):
        project = entry.path.split("/")[1]
        return miss("archived", "Its project is archived.", f"memskill project restore {shlex.quote(project)}")
    if entry.status == "archived":
        return miss("archived", "It is archived.", f"memskill confirm {entry.id}")
    if entry.status == "conflict":
        return miss("conflict", "It is part of an unresolved conflict.", "memskill inbox")
    for warning in () if library.is_recallable(hit) else hit.warnings:
        if warning.code in library.UNRECALLED:
            return miss(warning.code, warning.message)
    if hit.relevant:
        return None
    reason = "It is not close enough to be recalled." if terms.has_subject(text) else "The words are too everyday."
    phrase = shlex.quote(lead(text).removesuffix("…").replace(";", ","))
    return miss("below-floor", reason, f"memskill edit {entry.id} --add-context {phrase}")


def closest(shelves: Library, text: str, wanted: Filter) -> list[Miss]:
    """What came closest and was not recalled: first what would have been, but for its state."""
    found = shelves.ranked(text, wanted._replace(closed=True), _CLOSEST)
    # An entry that does not hold and does not match either has nothing to do with this.
    hits = [hit for hit in found.hits if hit.relevant or filters.holds(hit.entry, wanted.at)]
    explained = [(hit.relevant, miss) for hit in hits if (miss := why(hit, text, wanted))]
    # To name another reason for a weak match would promise that mending it brings the entry.
    weak = [miss for is_relevant, miss in explained if not is_relevant and miss.code == "below-floor"]
    return [*(miss for is_relevant, miss in explained if is_relevant), *_waiting(shelves, text), *weak]


def _waiting(shelves: Library, text: str) -> list[Miss]:
    asked = set(terms.query_terms(text)) - terms.common_terms()

    def matches(entry: Entry) -> bool:
        own = set(terms.entry_terms(f"{entry.title}\n{entry.body}\n{entry.context}"))
        return bool(asked) and len(asked & own) >= min(_SHARED_WITH_PROPOSAL * len(asked), 3)

    return [
        Miss(
            entry=library.returned(proposal.entry),
            code="inbox",
            reason="It waits in the inbox for your word.",
            remedy=f"memskill inbox approve {proposal.id}",
            proposal=proposal.id,
        )
        for shelf in shelves.shelves
        if not shelf.is_served and not shelf.place.is_read_only
        for proposal in inbox.waiting(shelf.place)
        if proposal.op in ("write", "update") and matches(proposal.entry)
    ]

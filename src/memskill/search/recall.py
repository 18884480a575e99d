"""Deciding what, if anything, to say: floor, then pack."""

from __future__ import annotations

from functools import partial

from memskill.results import Hit, Pack
from memskill.search import disagreements, filters, library, pack
from memskill.search.engine import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.results import Found
    from memskill.search.filters import Filter
    from memskill.search.library import Library

_CANDIDATES = 30
# A further hit is at least this strong beside the best, so that one good answer brings no tail of fair ones.
_NEAR_BEST = 0.7
_MOST_LINKED = 2


def _strength(hit: Hit) -> float:
    return hit.score / max(1 - hit.score, 1e-9)


def relevant(shelves: Library, text: str, wanted: Filter, *, deep: bool = False, deadline: float = NEVER) -> Found:
    found = shelves.ranked(text, wanted, _CANDIDATES, deep=deep, deadline=deadline)
    passed = [hit for hit in found.hits if hit.relevant and library.is_recallable(hit)]
    return found._replace(hits=tuple(hit for hit in passed if _strength(hit) >= _NEAR_BEST * _strength(passed[0])))


def linked(shelves: Library, hits: Sequence[Hit], wanted: Filter) -> list[Hit]:
    """The entries that the hits link to, if they hold and pass the filter."""
    found: dict[str, Hit] = {}
    known = {hit.entry.id for hit in hits}
    for hit in hits:
        if len(found) >= _MOST_LINKED or not (hit.entry.links or "[[" in hit.entry.text):
            continue
        shelf = next(shelf for shelf in shelves.shelves if shelf.place.root == hit.entry.vault)
        for entry in shelf.linked(hit.entry, wanted):
            follower = Hit(entry=library.returned(entry), score=0.0, warnings=library.warnings(entry, wanted))
            if entry.id not in known and filters.holds(entry, wanted.at) and library.is_recallable(follower):
                found.setdefault(entry.id, follower)
    return list(found.values())[:_MOST_LINKED]


def places(shelves: Library) -> dict[str, str]:
    words = {"personal": "personal", "mount": "mounted"}
    if any(shelf.place.kind == "project" for shelf in shelves.shelves):
        words["private"] = "private"
    return {shelf.place.root: words[shelf.place.kind] for shelf in shelves.shelves if shelf.place.kind in words}


def recall(shelves: Library, text: str, wanted: Filter, *, budget: int, most: int, deep: bool = False) -> Pack:
    found = relevant(shelves, text, wanted, deep=deep)
    if not found.hits:
        return Pack(reason="no-match" if found.entries else "empty", warnings=found.warnings)
    hits, beyond = found.hits[:most], found.hits[most:]
    followers = [] if beyond else linked(shelves, hits, wanted)
    packed = pack.build(
        shelves.checked(hits),
        shelves.checked(followers),
        places(shelves),
        budget=budget,
        beyond=beyond,
        disagreeing=partial(disagreements.find, shelves, wanted),
    )
    return packed._replace(warnings=found.warnings)

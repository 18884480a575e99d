"""What consolidating would do. It reads the index alone, and is light enough for a hook."""

from __future__ import annotations

import os
import time
from collections import Counter
from datetime import date
from functools import cache
from math import log2

from memskill import kinds
from memskill.curate.snapshot import Pair, Snapshot, can_merge, last_touched, near, standing
from memskill.entry import Entry
from memskill.reports.upkeep import MERGE, RETIRE, SUMMARISE, Consolidation, Decay
from memskill.search.engine import NEVER
from memskill.storage import usage
from memskill.text import sameness
from memskill.text.terms import keywords

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from memskill.storage.places import Place

_FEWEST, _MOST = 3, 8  # entries in a cluster
_TRUST = {"probable": 1.0, "unverified": 0.7}
# These hold until they are superseded, however seldom they come up.
_STANDING = ("decision", "preference", "feedback", "user")


def plan(
    snapshot: Snapshot,
    place: Place,
    steps: Collection[str],
    decay: Decay,
    namespace: str | None,
    deadline: float = NEVER,
) -> Consolidation:
    """With a `namespace`, only the entries in exactly that one."""
    wanted = {doc for doc, entry in snapshot.current.items() if namespace in (None, entry.namespace) and _is_own(entry)}
    pairs = near(snapshot, deadline) if MERGE in steps or SUMMARISE in steps else []
    pairs = [pair for pair in pairs if pair.newer in wanted and pair.older in wanted]
    merges = _merges(snapshot, pairs, deadline) if MERGE in steps else {}
    # An entry that was written twice is in use.
    left = wanted - merges.keys() - set(merges.values())
    retired = _decayed(snapshot, place, left, decay) if RETIRE in steps else {}
    left = wanted - merges.keys() - retired.keys()
    clusters = _clusters(snapshot, pairs, left, deadline) if SUMMARISE in steps else []
    entries = snapshot.entries
    return Consolidation(
        merges=tuple((entries[kept], entries[merged]) for merged, kept in merges.items()),
        clusters=tuple((_title(cluster), tuple(cluster)) for cluster in clusters),
        retired=tuple((entries[doc], days) for doc, days in retired.items()),
    )


def _is_own(entry: Entry) -> bool:
    """A topic file or journal with no entries is indexed as one, which cannot be edited."""
    return kinds.kind_of(entry.path) == kinds.NOTE or bool(entry.date) or entry.source != f"file:{entry.path}"


def _merges(snapshot: Snapshot, pairs: list[Pair], deadline: float) -> dict[int, int]:
    """For each repeat, the entry that stays. Each is compared with that entry itself, so no chain can drift."""
    entries = snapshot.entries
    order = {doc: at for at, doc in enumerate(snapshot.current)}
    rank = cache(lambda doc: (standing(entries[doc]), order[doc]))
    alike: dict[int, list[int]] = {}
    for pair in pairs:
        if pair.may_repeat:
            alike.setdefault(pair.newer, []).append(pair.older)
            alike.setdefault(pair.older, []).append(pair.newer)
    found: dict[int, int] = {}
    for kept in sorted(alike, key=rank):
        waiting, seen = ([] if kept in found else [kept]), {kept}
        while waiting and time.monotonic() < deadline:
            for doc in alike[waiting.pop()]:
                if doc in seen or doc in found or rank(doc) < rank(kept):
                    continue
                seen.add(doc)
                if can_merge(entries[kept], entries[doc]):
                    found[doc] = kept
                    waiting.append(doc)
    return found


def _clusters(snapshot: Snapshot, pairs: list[Pair], left: set[int], deadline: float) -> list[list[Entry]]:
    """An entry with those that are close to it, less any that disagree or that a summary covers already."""
    entries = snapshot.entries
    summaries = (doc for doc, entry in entries.items() if entry.source == kinds.SUMMARY_SOURCE)
    covered = {to for doc in summaries for to in snapshot.links.get(doc, {}).values()}
    free = {doc for doc in left - covered if entries[doc].text and not entries[doc].sensitivity}
    close: dict[int, list[int]] = {}
    for pair in pairs:
        if pair.newer in free and pair.older in free and pair.is_related:
            close.setdefault(pair.newer, []).append(pair.older)
            close.setdefault(pair.older, []).append(pair.newer)
    found = []
    for centre in sorted(close, key=lambda doc: -len(close[doc])):
        if centre not in free or time.monotonic() > deadline:
            continue
        members = [centre, *(doc for doc in close[centre] if doc in free)][:_MOST]
        if len(members) >= _FEWEST:
            members = [
                a for a in members if not any(sameness.entry_clash(entries[a], entries[b]) for b in members if a != b)
            ]
        if len(members) >= _FEWEST:
            found.append([entries[doc] for doc in members])
            free -= set(members)
    return found


def _decayed(snapshot: Snapshot, place: Place, left: set[int], decay: Decay) -> dict[int, int]:
    """Retention halves with idle time, and more slowly for an entry that is recalled or linked to."""
    recalls: dict[str, list[str]] = {}
    for read in usage.latest_reads(place):
        for entry_id in read.entries:
            recalls.setdefault(entry_id, []).append(read.time[:10])
    linked = {to for doc, led in snapshot.links.items() if doc in snapshot.current for to in led.values()}
    watched, found = _watched_since(place), {}
    for doc in sorted(left):
        entry = snapshot.entries[doc]
        if entry.confidence not in _TRUST or entry.type in _STANDING or snapshot.layout.adopts(entry.path):
            continue
        if entry.review_after or not last_touched(entry):
            continue
        # Another tool's entry may have been in daily use until this vault was set up.
        is_inherited = entry.confidence == "unverified" and not entry.created
        days = [day for each in (entry.id, *entry.aliases) for day in recalls.get(each, ())]
        last_used = max(last_touched(entry), watched if is_inherited else "", *days)
        idle = (date.today() - date.fromisoformat(last_used)).days
        half_life = decay.half_life * (1 + log2(1 + len(days)) + (doc in linked))
        if idle >= decay.older_than and _TRUST[entry.confidence] * 0.5 ** (idle / half_life) < decay.least:
            found[doc] = idle
    return found


def _watched_since(place: Place) -> str:
    """The day on which history began here. Git writes `HEAD` once."""
    try:
        return date.fromtimestamp(os.stat(place.state("history.git", "HEAD")).st_mtime).isoformat()
    except OSError:
        return date.today().isoformat()


def _title(cluster: list[Entry]) -> str:
    """The words that most of its titles share, and then most of its texts."""
    shared = Counter(word for entry in cluster for word in keywords(entry.title) * (len(cluster) + 1))
    shared.update(word for entry in cluster for word in shared.keys() & keywords(entry.text[:1000], 50))
    return f"Summary: {', '.join(word for word, _ in shared.most_common(3))}"

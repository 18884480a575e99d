"""Two sides that each superseded one entry. Only one of the successors can hold."""

from __future__ import annotations

from collections.abc import Mapping

from memskill.entry import CONFIDENCES, Entry


def settled(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """The entries that must change, by id."""
    now = dict(entries)
    successors: dict[str, list[str]] = {}
    for name, entry in sorted(entries.items()):
        for old in entry.supersedes:
            successors.setdefault(old, []).append(name)
    for old, names in sorted(successors.items()):
        ends = {name: end for name in names if (end := _latest(name, now)) and end.namespace == now[name].namespace}
        if len({end.id for end in ends.values()}) < 2 or len({end.namespace for end in ends.values()}) > 1:
            continue
        first = max(ends, key=lambda name: _rank(ends[name]))
        winner = ends[first]
        for name, end in ends.items():
            if end.id != winner.id:
                # It gives up its claim, so that the two are not rivals again if the user keeps both.
                now[name] = now[name]._replace(supersedes=tuple(each for each in now[name].supersedes if each != old))
                now[end.id] = _beaten(now[end.id], winner)
        if old in now and now[old].superseded_by in ends:
            now[old] = now[old]._replace(superseded_by=first)
    return {name: entry for name, entry in now.items() if entry != entries[name]}


def _latest(name: str, entries: Mapping[str, Entry]) -> Entry | None:
    """The entry that holds at the end of a line of successors."""
    seen = set()
    while name in entries and name not in seen:
        if entries[name].status == "active" and not entries[name].conflict_with:
            return entries[name]
        seen.add(name)
        name = entries[name].superseded_by
    return None


def _rank(entry: Entry) -> tuple[object, ...]:
    return -CONFIDENCES.index(entry.confidence), entry.updated or entry.date, entry.text, entry.id


def _beaten(loser: Entry, winner: Entry) -> Entry:
    if loser.body != winner.body:
        return loser._replace(conflict_with=winner.id)
    # Both sides made the same correction, so there is nothing to ask.
    return loser._replace(status="superseded", superseded_by=winner.id, valid_to=loser.created or loser.date)

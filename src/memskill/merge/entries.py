"""What becomes of one entry that two sides may each have edited, moved or forgotten.

`merge` and `edits` are the rules. Undo and recovery stop at a clash; `resolve`, for a sync, keeps both sides of one.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from memskill import ids, kinds
from memskill.entry import CONFIDENCES, LIST_FIELDS, Entry, Value, differences, weaker
from memskill.errors import FormatError
from memskill.formats import fields, frontmatter, topic
from memskill.formats.memory_file import Block, read_lines, revised_lines
from memskill.merge import lines

_WORDS = ("title", "text", "summary")
_ATTESTING = ("confidence", "quote", "by", "author")
# They describe the wording, so they follow it rather than clash.
_DESCRIPTIVE = ("updated", "confidence", "quote", "by", "author", "anchors")
# What an entry gains from changes to others. It does not stand in the way of removing that entry.
INCIDENTAL = frozenset(("links", "updated"))


class ClashError(Exception):
    """The difference cannot be applied without losing something. `fields` is empty if it is about a whole file."""

    def __init__(self, path: str, entry: Entry | None = None, fields: list[str] | None = None) -> None:
        super().__init__(path)
        self.path, self.entry, self.fields = path, entry, fields or []


def edits(base: Entry, side: Entry) -> list[str]:
    """The fields that one side changed, which would be lost if the other removed the entry. A new link is no edit."""
    changed = [field for field in differences(base, side) if field not in INCIDENTAL]
    if not changed and side.path != base.path:
        return ["path"]
    return changed


def merge(base: Entry, ours: Entry, theirs: Entry) -> Entry:
    """Our entry with their changes, and in their file if only they moved it."""
    if theirs.path not in (base.path, ours.path):
        if ours.path == base.path:
            return carry(ours, base, theirs)._replace(path=theirs.path)
        # Where their name only followed an edit, ours stays.
        if (base.title, base.text) == (theirs.title, theirs.text):
            raise ClashError(ours.path, ours, ["path"])
    # Details are lines that a person wrote, and cannot be put among other lines.
    if theirs.details not in (base.details, ours.details):
        raise ClashError(ours.path, ours, differences(base, ours))
    return carry(ours, base, theirs)


def carry(current: Entry, source: Entry, target: Entry) -> Entry:
    """`current`, changed in the way that `source` changed into `target`."""
    values: dict[str, Any] = {}
    changed = differences(source, target)
    for field in changed:
        now, old, new = (getattr(entry, field) for entry in (current, source, target))
        if field in _DESCRIPTIVE:
            continue
        if now in (old, new):
            values[field] = new
        elif field in LIST_FIELDS:
            kept = [item for item in now if item in new or item not in old]
            values[field] = (*kept, *(item for item in new if item not in old and item not in now))
        elif field == "text" and (text := _carry_text(current, old, new)) is not None:
            values[field] = text
        else:
            raise ClashError(current.path, current, [field])
    result = current._replace(**values)
    same_words = (result.title, result.text, result.summary) == (target.title, target.text, target.summary)
    values = {f: getattr(target, f) for f in _DESCRIPTIVE if f in changed and getattr(current, f) == getattr(source, f)}
    if not same_words:
        # Words that the user never saw together do not regain their confirmation.
        values = {"confidence": weaker(current.confidence, values.get("confidence", current.confidence))}
    return result._replace(**values)


def _carry_text(current: Entry, old: str, new: str) -> str | None:
    if kinds.kind_of(current.path) == kinds.TOPIC:
        bullets = lines.carry(*map(topic.as_bullets, (current.text, old, new)))
        return topic.from_bullets(bullets) if bullets else None
    carried = lines.carry(*(text.split("\n") for text in (current.text, old, new)))
    return "\n".join(carried).strip("\n") if carried else None


class Version(Value):
    """An entry as one side has it, or as the merge leaves it."""

    id: str
    path: str
    lines: tuple[str, ...]

    @classmethod
    def of(cls, block: Block) -> Version:
        return cls(id=block.id, path=block.path, lines=tuple(block.lines))

    @property
    def entry(self) -> Entry:
        return _read(self)

    def revised(self, entry: Entry) -> Version:
        text = revised_lines(self.path, list(self.lines), self.entry, entry)
        return Version(id=entry.id, path=entry.path, lines=tuple(text))

    def named(self, entry: Entry) -> Version:
        """Revised, even if it is a note whose frontmatter is never closed, which then becomes part of its text."""
        try:
            return self.revised(entry)
        except FormatError:
            pushed = self._replace(lines=("", *self.lines))
            return pushed.revised(
                pushed.entry._replace(id=entry.id, path=entry.path, conflict_with=entry.conflict_with)
            )


@lru_cache(maxsize=1024)
def _read(version: Version) -> Entry:
    return read_lines(version.path, list(version.lines))._replace(id=version.id)


def resolve(base: Version | None, first: Version | None, second: Version | None) -> list[Version]:
    """Nothing, the entry, or the version that wins and then the other one, marked as a conflict."""
    if first == second or base in (first, second):
        changed = second if first == base else first
        return [changed] if changed else []
    if first is None or second is None:
        # An edit beats a forget.
        kept = [side for side in (first, second) if side]
        return kept if base is None or edits(base.entry, kept[0].entry) or _adds_by_hand(base, kept[0]) else []
    loser, winner = sorted((first, second), key=_rank)
    moved = [side for side in (winner, loser) if base and side.path != base.path]
    for host in moved[:1] or (winner, loser):
        with suppress(ClashError, FormatError):
            return [_combined(base, host, loser if host is winner else winner, winner)]
    return [winner, as_conflict(loser)]


def _rank(version: Version) -> tuple[object, ...]:
    """The better attested wins, then the later. Nothing here depends on which machine merges."""
    entry = version.entry
    return -CONFIDENCES.index(entry.confidence), entry.updated, version.lines, version.path


def as_conflict(loser: Version) -> Version:
    entry, name = loser.entry, ids.derived_id("conflict", loser.id, *loser.lines)
    path = f"{kinds.stem(loser.path)}.{name}.md" if kinds.kind_of(loser.path) == kinds.NOTE else loser.path
    return loser.named(entry._replace(id=name, path=path, conflict_with=entry.conflict_with or loser.id, aliases=()))


def renamed(note: Version, path: str) -> Version:
    text = list(note.named(note.entry._replace(path=path)).lines)
    size = frontmatter.span(text)
    if "name" in frontmatter.read(text)[0]:
        text[:size] = frontmatter.write(text[:size], "name", path.rpartition("/")[2][:-3])
    return Version(id=note.id, path=path, lines=tuple(text))


def _adds_by_hand(base: Version, side: Version) -> bool:
    """Whether a side has lines that its fields do not account for, such as a comment."""
    if kinds.kind_of(base.path) != kinds.kind_of(side.path):
        return False
    try:
        known = {*base.lines, *base.revised(side.entry).lines, ""}
    except FormatError:
        return True
    return any(line not in known and fields.find([line]) is None for line in side.lines)


def _agreed(first: Entry, second: Entry) -> Entry:
    """Stands in for the common ancestor of two entries that have none."""
    if any(getattr(first, name) != getattr(second, name) for name in _WORDS):
        raise ClashError(first.path)
    return first._replace(**{name: getattr(Entry, name) for name in differences(first, second)})


def _combined(base: Version | None, host: Version, other: Version, winner: Version) -> Version:
    """The host's lines with the other side's changes, made the same whichever machine merges."""
    ours, theirs = host.entry, other.entry
    was = base.entry if base else _agreed(ours, theirs)
    if _adds_by_hand(base or host, other):
        raise ClashError(host.path)
    if ours.status == theirs.status == "superseded":
        # Both closed it. Each successor is an entry of its own, so nothing is lost by naming one.
        closed = {"superseded_by": winner.entry.superseded_by, "valid_to": winner.entry.valid_to}
        ours, theirs = ours._replace(**closed), theirs._replace(**closed)
    # The host has the place already.
    merged = merge(was, ours, theirs._replace(path=was.path))
    # Only a side that has these very words can vouch for them.
    same = [side for side in (ours, theirs) if all(getattr(side, name) == getattr(merged, name) for name in _WORDS)]
    if len(same) == 1:
        merged = merged._replace(**{name: getattr(same[0], name) for name in _ATTESTING})
    elif not same:
        merged = merged._replace(confidence=weaker(ours.confidence, theirs.confidence))
    lists = {name: tuple(dict.fromkeys(getattr(merged, name))) for name in LIST_FIELDS}
    anchored = {mark.rpartition("@")[0] for mark in merged.anchors}
    lists["anchors"] += tuple(
        m for m in theirs.anchors if m not in was.anchors and m.rpartition("@")[0] not in anchored
    )
    merged = merged._replace(**lists, updated=max(ours.updated, theirs.updated))
    return host if merged == host.entry else host.revised(merged)


def with_one_successor(entries: Mapping[str, Entry]) -> dict[str, Entry]:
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
        first = max(ends, key=lambda name: _successor_rank(ends[name]))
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


def _successor_rank(entry: Entry) -> tuple[object, ...]:
    return -CONFIDENCES.index(entry.confidence), entry.updated or entry.date, entry.text, entry.id


def _beaten(loser: Entry, winner: Entry) -> Entry:
    if loser.body != winner.body:
        return loser._replace(conflict_with=winner.id)
    # Both sides made the same correction, so there is nothing to ask.
    return loser._replace(status="superseded", superseded_by=winner.id, valid_to=loser.created or loser.date)

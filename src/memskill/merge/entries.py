"""What becomes of one entry that two sides may each have edited, moved or forgotten."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from memskill import ids, kinds
from memskill.entry import CONFIDENCES, LIST_FIELDS, Entry, Value, differences, weaker
from memskill.errors import FormatError
from memskill.formats import fields, frontmatter, topic
from memskill.formats.memory_file import Block, read_lines, revised_lines

_WORDS = ("title", "text", "summary")
_ATTESTING = ("confidence", "quote", "by", "author")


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
        return read_lines(self.path, list(self.lines))._replace(id=self.id)

    def revised(self, entry: Entry) -> Version:
        lines = revised_lines(self.path, list(self.lines), self.entry, entry)
        return Version(id=entry.id, path=entry.path, lines=tuple(lines))

    def named(self, entry: Entry) -> Version:
        """Revised, even if it is a note whose frontmatter is never closed, which then becomes part of its text."""
        try:
            return self.revised(entry)
        except FormatError:
            pushed = self._replace(lines=("", *self.lines))
            return pushed.revised(
                pushed.entry._replace(id=entry.id, path=entry.path, conflict_with=entry.conflict_with)
            )


def resolve(base: Version | None, first: Version | None, second: Version | None) -> list[Version]:
    """Nothing, the entry, or the version that wins and then the other one, marked as a conflict."""
    if first == second or base in (first, second):
        return list(filter(None, [second if first == base else first]))
    if first is None or second is None:
        # An edit beats a forget. Gaining a link is no edit.
        return [each for each in (first, second) if each and (base is None or _is_edited(base, each))]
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
    path = f"{loser.path[:-3]}.{name}.md" if kinds.kind_of(loser.path) == kinds.NOTE else loser.path
    return loser.named(entry._replace(id=name, path=path, conflict_with=entry.conflict_with or loser.id, aliases=()))


def renamed(note: Version, path: str) -> Version:
    text = list(note.named(note.entry._replace(path=path)).lines)
    size = frontmatter.span(text)
    if "name" in frontmatter.read(text)[0]:
        text[:size] = frontmatter.write(text[:size], "name", path.rpartition("/")[2][:-3])
    return Version(id=note.id, path=path, lines=tuple(text))


def _is_edited(base: Version, side: Version) -> bool:
    changed = set(differences(base.entry, side.entry)) - INCIDENTAL
    return bool(changed) or side.path != base.path or _adds_by_hand(base, side)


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
    """The host's lines, with the other side's changes carried into them."""
    ours, theirs = host.entry, other.entry
    was = base.entry if base else _agreed(ours, theirs)
    if "details" in differences(was, theirs) and ours.details != theirs.details:
        raise ClashError(host.path)
    if _adds_by_hand(base or host, other):
        raise ClashError(host.path)
    if ours.status == theirs.status == "superseded":
        # Both closed it. Each successor is an entry of its own, so nothing is lost by naming one.
        closed = {"superseded_by": winner.entry.superseded_by, "valid_to": winner.entry.valid_to}
        ours, theirs = ours._replace(**closed), theirs._replace(**closed)
    merged = carry(ours, was, theirs)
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


# They describe the wording, so they follow it rather than clash.
_DESCRIPTIVE = ("updated", "confidence", "quote", "by", "author", "anchors")
# What an entry gains from changes to others. It does not stand in the way of removing that entry.
INCIDENTAL = frozenset(("links", "updated"))


class ClashError(Exception):
    """The difference cannot be applied without losing something. `fields` is empty if it is about a whole file."""

    def __init__(self, path: str, entry: Entry | None = None, fields: list[str] | None = None) -> None:
        super().__init__(path)
        self.path, self.entry, self.fields = path, entry, fields or []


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
        bullets = _carry_lines(*map(topic.as_bullets, (current.text, old, new)))
        return topic.from_bullets(bullets) if bullets else None
    lines = _carry_lines(*(text.split("\n") for text in (current.text, old, new)))
    return "\n".join(lines).strip("\n") if lines else None


def _carry_lines(now: list[str], old: list[str], new: list[str]) -> list[str] | None:
    blocks = SequenceMatcher(None, old, now, autojunk=False).get_matching_blocks()
    where = {start + n: other + n for start, other, size in blocks for n in range(size)}
    result = list(now)
    for tag, first, last, start, end in reversed(SequenceMatcher(None, old, new, autojunk=False).get_opcodes()):
        if tag == "equal":
            continue
        at = where.get(first, -1)
        if first == last:
            at = where[first - 1] + 1 if first - 1 in where else at
        if at < 0 or any(where.get(n) != at + n - first for n in range(first, last)):
            return None
        result[at : at + last - first] = new[start:end]
    return result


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

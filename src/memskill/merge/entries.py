"""What becomes of one entry that two sides may each have edited, moved or forgotten."""

from __future__ import annotations

from contextlib import suppress

from memskill import ids, kinds
from memskill.entry import CONFIDENCES, LIST_FIELDS, Entry, differences, weaker
from memskill.errors import FormatError
from memskill.formats import fields, frontmatter
from memskill.formats.memory_file import Block, read_lines, revised_lines
from memskill.merge.carrying import INCIDENTAL, ClashError, carry
from memskill.value import Value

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

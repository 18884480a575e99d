"""Carrying the difference between two versions of an entry into a third, field by field."""

from __future__ import annotations

from difflib import SequenceMatcher
from typing import Any

from memskill import kinds
from memskill.entry import LIST_FIELDS, Entry, differences, weaker
from memskill.formats import topic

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

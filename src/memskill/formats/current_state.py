"""A journal's `Current state` block: one pointer to each decision that holds, under a dated, counted marker."""

from __future__ import annotations

import re

from memskill import clock
from memskill.formats import frontmatter, journal, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry
    from memskill.formats.document import Document

_MARKER = re.compile(r"<!-- current-state: (\d{4}-\d\d-\d\d)(?:; decisions: (\d+))? -->")


def _citation(entry: Entry) -> str:
    return f"→ {entry.date} *{entry.title}*"


def _pointers(entries: list[Entry]) -> dict[str, str]:
    return {
        _citation(e): f"- {e.title} {_citation(e)}" for e in entries if (e.type, e.status) == ("decision", "active")
    }


def follow(document: Document, before: list[Entry], after: list[Entry], *, is_empty: bool) -> None:
    """Carry a change to some entries into the block. The count moves by the difference, so earlier drift shows."""
    if before == after:
        return
    lines = document.lines
    span = frontmatter.span(lines)
    if span and "updated" in frontmatter.read(lines)[0]:
        document.splice(0, span, frontmatter.write(lines[:span], "updated", clock.today()))
    if is_empty and lines and markup.is_rule(lines[-1]):
        document.append(["", journal.NO_ENTRIES])
    at, marker = next(((n, m) for n, line in enumerate(lines) if (m := _MARKER.match(line))), (0, None))
    old, new = _pointers(before), _pointers(after)
    gained = sum(e.type == "decision" for e in after) - sum(e.type == "decision" for e in before)
    if marker is None or (old == new and not gained):
        return
    end = next((n for n in range(at, len(lines)) if markup.is_rule(lines[n]) or lines[n].startswith("## ")), len(lines))
    start, end = markup.trimmed(lines, at + 1, end)
    if start == end:
        start = end = at + 1
    gone = tuple(old.keys() - new.keys())
    kept = [line for line in lines[start:end] if line != journal.NOTHING_SETTLED and not line.rstrip().endswith(gone)]
    added = [line for citation, line in new.items() if citation not in old]
    document.splice(start, end, [*added, *kept] or [journal.NOTHING_SETTLED])
    count = f"; decisions: {max(0, int(marker[2]) + gained)}" if marker[2] else ""
    document.splice(at, at + 1, [f"<!-- current-state: {clock.today()}{count} -->"])

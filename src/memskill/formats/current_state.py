"""A journal's `Current state` block: one pointer to each decision that holds, under a dated, counted marker."""

from __future__ import annotations

import re

from memskill import clock
from memskill.entry import Value
from memskill.formats import frontmatter, journal, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.formats.document import Document

_HEADING = "## Current state"
_MARKER = re.compile(r"<!-- current-state: (\d{4}-\d\d-\d\d)(?:; decisions: (\d+))? -->")


class Drift(Value):
    path: str
    status: str  # `OK`, `STALE` or `MISSING`
    reason: str


def _seen(line: str) -> str:
    return line if line.startswith("  ") else markup.plain(line).lstrip()


def _marker(lines: list[str]) -> tuple[int, re.Match[str] | None]:
    return next(((n, m) for n, line in enumerate(lines) if (m := _MARKER.match(_seen(line)))), (0, None))


def _bullets(lines: list[str], marker: int) -> tuple[int, int]:
    ends = (
        n for n in range(marker, len(lines)) if markup.is_rule(lines[n]) or markup.after("##", lines[n]) is not None
    )
    start, end = markup.trimmed(lines, marker + 1, next(ends, len(lines)))
    return (marker + 1, marker + 1) if start == end else (start, end)


def _citation(entry: Entry) -> str:
    return f"→ {entry.date} *{entry.title}*"


def _ends_with(line: str, citations: Sequence[str]) -> bool:
    return markup.plain(line).rstrip().endswith(tuple(map(markup.plain, citations)))


def _pointers(entries: Sequence[Entry]) -> dict[str, str]:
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
    if is_empty:
        mark_empty(document, is_empty=True)
    at, marker = _marker(lines)
    old, new = _pointers(before), _pointers(after)
    gained = sum(e.type == "decision" for e in after) - sum(e.type == "decision" for e in before)
    if marker is None or (old == new and not gained):
        return
    start, end = _bullets(lines, at)
    gone = tuple(old.keys() - new.keys())
    kept = [line for line in lines[start:end] if line != journal.NOTHING_SETTLED and not _ends_with(line, gone)]
    added = [line for citation, line in new.items() if citation not in old]
    document.splice(start, end, [*added, *kept] or [journal.NOTHING_SETTLED])
    count = f"; decisions: {max(0, int(marker[2]) + gained)}" if marker[2] else ""
    document.splice(at, at + 1, [f"<!-- current-state: {clock.today()}{count} -->"])


def cites(lines: Sequence[str], entry: Entry) -> bool:
    return any(_ends_with(line, [_citation(entry)]) for line in lines)


def counted(lines: list[str]) -> int | None:
    marker = _marker(lines)[1]
    return int(marker[2]) if marker and marker[2] else None


def mark_empty(document: Document, *, is_empty: bool) -> None:
    lines = document.lines
    if not is_empty and journal.NO_ENTRIES in lines:
        at = lines.index(journal.NO_ENTRIES)
        document.splice(at, at + 1 + (lines[at + 1 : at + 2] == [""]), [])
    elif is_empty and lines and markup.is_rule(lines[-1]):
        document.append(["", journal.NO_ENTRIES])


def settle(
    document: Document, count: int, *, former: Sequence[Entry], entries: Sequence[Entry], listed: Sequence[Entry] = ()
) -> None:
    """Make the block agree with the `entries`, after a merge or a purge. No date changes.

    Pointers to `former` entries go, and the `listed` ones get theirs.
    """
    lines = document.lines
    at, marker = _marker(lines)
    if marker is None:
        return
    start, end = _bullets(lines, at)
    holding = _pointers(entries)
    gone = tuple({_citation(entry) for entry in former} - holding.keys())
    kept = [line for line in lines[start:end] if line != journal.NOTHING_SETTLED and not _ends_with(line, gone)]
    kept = [*(line for cited, line in _pointers(listed).items() if not any(cited in each for each in kept)), *kept]
    # Our own lines follow the order of the entries, in the places that such lines have.
    present, generated = set(kept), set(holding.values())
    ordered = iter([line for line in holding.values() if line in present])
    kept = [each for line in kept if (each := next(ordered, None) if line in generated else line) is not None]
    document.splice(start, end, kept or [journal.NOTHING_SETTLED])
    document.splice(
        at, at + 1, [f"<!-- current-state: {marker[1]}{f'; decisions: {max(0, count)}' * bool(marker[2])} -->"]
    )


def drift(document: Document, entries: list[Entry]) -> Drift:
    """Superseded decisions count too."""
    marker = _marker(document.lines)[1]
    days = [entry.date for entry in entries if entry.type == "decision"]
    if marker is None:
        status, reason = "MISSING", "it has no Current state marker"
    elif marker[2] and int(marker[2]) != len(days):
        status, reason = "STALE", f"the marker of {marker[1]} counts {marker[2]} decisions, and there are {len(days)}"
    elif max(days, default="") > marker[1]:
        status, reason = "STALE", f"the marker is of {marker[1]}, and there is a decision of {max(days)}"
    else:
        status, reason = "OK", f"as of {marker[1]}"
    return Drift(path=document.path, status=status, reason=reason)


def regenerate(document: Document, entries: list[Entry], first_entry: int | None) -> None:
    """A bullet in the user's words stays, unless the entry that it cites was superseded."""
    lines = document.lines
    days = [entry.date for entry in entries if entry.type == "decision"]
    fresh = f"<!-- current-state: {max([clock.today(), *days])}; decisions: {len(days)} -->"
    at, marker = _marker(lines)
    if marker:
        document.splice(at, at + 1, [fresh])
    elif headings := [n for n, line in enumerate(lines[:first_entry]) if markup.is_heading(line, _HEADING)]:
        at = headings[0] + 2
        document.splice(at - 1, at - 1, ["", fresh])
    else:
        head = range(frontmatter.span(lines), len(lines) if first_entry is None else first_entry)
        rule = next((n for n in reversed(head) if markup.is_rule(lines[n])), None)
        top = head.stop if rule is None else rule
        block = [
            *([""] if top and lines[top - 1].strip() else []),
            _HEADING,
            "",
            fresh,
            "",
            journal.NOTHING_SETTLED,
            "",
        ]
        document.splice(top, top, [*block, *(["---", ""] if rule is None else [])])
        at = top + block.index(fresh)
    start, end = _bullets(lines, at)
    holding = _pointers(entries)
    gone = tuple({_citation(entry) for entry in entries if entry.status == "superseded"} - holding.keys())
    kept = [line for line in lines[start:end] if line != journal.NOTHING_SETTLED and not _ends_with(line, gone)]
    cited = " ".join(" ".join(kept).split())
    added = [line for citation, line in holding.items() if citation not in cited]
    document.splice(start, end, [*added, *kept] or [journal.NOTHING_SETTLED])

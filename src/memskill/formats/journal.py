"""Journals: self-recording's `## YYYY-MM-DD — Title` entries, newest first, under a `Current state` block."""

from __future__ import annotations

import re

from memskill import clock, kinds
from memskill.entry import Entry, Value, differences
from memskill.formats import fields, frontmatter, links
from memskill.text import dates, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from memskill.formats.document import Document

NO_ENTRIES = "*(no entries yet)*"
NOTHING_SETTLED = "- *(nothing settled yet)*"

_BLANK = rf"[\s{markup.BLANKS}]"
_SEPARATOR = re.compile(rf"\A{_BLANK}*(?:[—–:-](?:{_BLANK}+|$))?")
_FIELD = re.compile(
    rf"(?!  )({_BLANK}*+[-*]{_BLANK}++\*\*([\w{markup.BLANKS}]{{1,30}})"
    rf"(?::{_BLANK}*+\*\*|\*\*{_BLANK}*+:)){_BLANK}*(.*)"
)
# The label of each field that a journal shows, in order.
_LABEL_OF = {
    "type": "type",
    "confidence": "confidence",
    "source": "source",
    "status": "status",
    "review_after": "review_after",
    "sensitivity": "sensitivity",
    "tags": "tags",
    "links": "related",
}
_HEADING = "## Current state"
_MARKER = re.compile(r"<!-- current-state: (\d{4}-\d\d-\d\d)(?:; decisions: (\d+))? -->")


def spans(document: Document) -> list[tuple[int, int]]:
    lines = document.lines
    inside = markup.hidden(lines, lambda n: document.report(n, "this code fence is never closed"))
    starts = [n for n, line in enumerate(lines) if "##" in line and n not in inside and _heading(line)[0]]
    for n in starts:
        if doubt := dates.doubt(_heading(lines[n])[0]):
            document.report(n, doubt)
    return markup.sections(lines, starts, inside)


def identify(lines: list[str], path: str) -> tuple[str, str]:
    return _heading(lines[0])[1], fields.written_id(lines)


def read(lines: list[str], path: str) -> Entry:
    found, end = _outline(lines)
    stored = fields.read(lines)
    shown = {field: _value(lines[found[label]]) for field, label in _LABEL_OF.items() if label in found}
    body = lines[slice(*markup.trimmed(lines, end, len(lines)))]
    day, title = _heading(lines[0])
    return Entry(
        **fields.entry_fields({"source": f"file:{path}"}, stored, shown),
        date=dates.read_day(day),
        title=title,
        text="\n".join(fields.unquote(body) if stored.get("text") == "quoted" else body),
        details="\n".join(lines[n] for label, n in found.items() if label not in _LABEL_OF.values()),
        tags=fields.split_tags(shown.get("tags", "")),
        links=links.read_list(shown.get("links", "")),
        path=path,
    )


def render(entry: Entry) -> list[str]:
    return revise(["## "], Entry(type="", confidence="", status=""), entry)


def revise(block: list[str], old: Entry, new: Entry) -> list[str]:
    lines = list(block)
    changed = differences(old, new)
    values = fields.stored(new, changed, visible=_LABEL_OF)
    if "title" in changed or "date" in changed:
        lines[0] = f"## {new.date} — {new.title}"
    if "text" in changed:
        body = new.text.split("\n")
        unsafe = markup.leaks(body) or any(_breaks_out(line) for line in body)
        lines[_outline(lines)[1] :] = ["", *(fields.quote(body) if unsafe else body)]
        values["text"] = "quoted" if unsafe else ""
    fields.write(lines, values)
    for field in _LABEL_OF:
        if field in changed:
            _set(lines, field, new)
    return lines


def blank(path: str, project: str = "") -> list[str]:
    project = kinds.journal_of(path).rpartition("/")[0] or project or "Project"
    if path != kinds.journal_of(path):
        head = ["type: journal-archive", f"project: {frontmatter.scalar(project)}", f"period: {path[-10:-3]}"]
        return ["---", *head, "---", "", f"# {project} — journal, {path[-10:-3]}", "", "---", "", NO_ENTRIES]
    today = clock.today()
    head = ["type: journal", f"project: {frontmatter.scalar(project)}", "status: active"]
    return [
        *("---", *head, f"created: {today}", f"updated: {today}", "---", ""),
        *(f"# {project} — journal", "", "Decisions, status and plans, newest first.", ""),
        *("## Current state", "", f"<!-- current-state: {today}; decisions: 0 -->", "", NOTHING_SETTLED, ""),
        *("---", "", NO_ENTRIES),
    ]


def place(document: Document, newest: int | None) -> int:
    """The line at which a new entry goes: above the newest, or in place of the placeholder."""
    if newest is None and NO_ENTRIES in document.lines:
        at = document.lines.index(NO_ENTRIES)
        document.splice(at, at + 1, [])
        return at
    return len(document.lines) if newest is None else newest


def with_link_to_months(lines: list[str]) -> tuple[int, list[str]]:
    """Where a journal gets its line about the month files, and that line; none if it has one."""
    at = next((n for n, line in enumerate(lines) if markup.after("##", line) is not None), len(lines))
    return at, [] if any("journal/" in line for line in lines[:at]) else ["Older entries: [journal/](journal/)", ""]


def mark_empty(document: Document, *, is_empty: bool) -> None:
    lines = document.lines
    if not is_empty and NO_ENTRIES in lines:
        at = lines.index(NO_ENTRIES)
        document.splice(at, at + 2 if lines[at + 1 : at + 2] == [""] else at + 1, [])
    elif is_empty and lines and markup.is_rule(lines[-1]):
        document.append(["", NO_ENTRIES])


def _heading(line: str) -> tuple[str, str]:
    """Its day as it is written, and its title."""
    heading = markup.after("##", line) or ""
    day = dates.opening_day(markup.plain(heading))
    end = len(day)
    while missing := len(day) - len(markup.plain(heading[:end])):
        end += missing
    return day, _SEPARATOR.sub("", heading[end:]).strip()


def _outline(lines: list[str]) -> tuple[dict[str, int], int]:
    """The line of each field, by label, and the line after the last of them."""
    found: dict[str, int] = {}
    end, comment = 1, fields.find(lines)
    for n, line in enumerate(lines[1:], 1):
        if field := _FIELD.match(line):
            found.setdefault(markup.plain(field[2]).strip().lower(), n)
        elif not markup.plain(line).strip() and not found:
            continue
        elif n != comment:
            break
        end = n + 1
    return found, end


def _value(line: str) -> str:
    return _FIELD.sub(r"\3", line).strip()


def _breaks_out(line: str) -> bool:
    is_marked = line.startswith("<!--") or any(markup.after(mark, line) is not None for mark in ("#", "##", "<!--"))
    return is_marked or markup.is_rule(line) or _FIELD.match(line) is not None


def _set(lines: list[str], field: str, entry: Entry) -> None:
    found, end = _outline(lines)
    at = found.get(_LABEL_OF[field])
    if field == "links":
        value = links.revise_list("" if at is None else _value(lines[at]), entry.links)
    else:
        value = ", ".join(entry.tags) if field == "tags" else getattr(entry, field)
    if at is not None:
        label = _FIELD.sub(r"\1", lines[at])
        lines[at : at + 1] = [f"{label} {value}"] if value else []
    elif value:
        line = f"- **{_LABEL_OF[field]}:** {value}"
        gap = [""] if not found and end < len(lines) and lines[end].strip() else []
        lines[end:end] = [line] if found else ["", line, *gap]


# The `Current state` block: one pointer to each decision that holds, under a dated, counted marker.


class Drift(Value):
    path: str
    status: str  # `OK`, `STALE` or `MISSING`
    reason: str


def drift(document: Document, entries: list[Entry]) -> Drift:
    """Superseded decisions count too."""
    marker = _find_marker(document.lines)[1]
    days = _decision_days(entries)
    if marker is None:
        status, reason = "MISSING", "it has no Current state marker"
    elif marker[2] and int(marker[2]) != len(days):
        status, reason = "STALE", f"the marker of {marker[1]} counts {marker[2]} decisions, and there are {len(days)}"
    elif max(days, default="") > marker[1]:
        status, reason = "STALE", f"the marker is of {marker[1]}, and there is a decision of {max(days)}"
    else:
        status, reason = "OK", f"as of {marker[1]}"
    return Drift(path=document.path, status=status, reason=reason)


def follow_decisions(document: Document, before: list[Entry], after: list[Entry], *, is_empty: bool) -> None:
    """Carry a change to some entries into the block. The count moves by the difference, so earlier drift shows."""
    if before == after:
        return
    lines = document.lines
    span = frontmatter.span(lines)
    if span and "updated" in frontmatter.read(lines)[0]:
        document.splice(0, span, frontmatter.write(lines[:span], "updated", clock.today()))
    if is_empty:
        mark_empty(document, is_empty=True)
    at, marker = _find_marker(lines)
    old, new = _pointers(before), _pointers(after)
    gained = len(_decision_days(after)) - len(_decision_days(before))
    if marker is None or (old == new and not gained):
        return
    added = [line for citation, line in new.items() if citation not in old]
    kept = _kept_bullets(lines, at, old.keys() - new.keys())
    _write_state(document, at, clock.today(), int(marker[2]) + gained if marker[2] else None, [*added, *kept])


def settle_state(
    document: Document, count: int, *, former: Sequence[Entry], entries: Sequence[Entry], listed: Sequence[Entry] = ()
) -> None:
    """Make the block agree with the `entries`, after a merge or a purge. No date changes.

    Pointers to `former` entries go, and the `listed` ones get theirs.
    """
    at, marker = _find_marker(document.lines)
    if marker is None:
        return
    holding = _pointers(entries)
    kept = _kept_bullets(document.lines, at, {_citation(entry) for entry in former} - holding.keys())
    added = [line for citation, line in _pointers(listed).items() if not any(citation in each for each in kept)]
    # Our own lines follow the order of the entries, in the places that such lines have.
    present, generated = {*added, *kept}, set(holding.values())
    ordered = [line for line in reversed(holding.values()) if line in present]
    bullets = []
    for line in (*added, *kept):
        if line not in generated:
            bullets.append(line)
        elif ordered:
            bullets.append(ordered.pop())
    _write_state(document, at, marker[1], count if marker[2] else None, bullets)


def regenerate_state(document: Document, entries: list[Entry], first_entry: int | None) -> None:
    """A bullet in the user's words stays, unless the entry that it cites was superseded."""
    at, marker = _find_marker(document.lines)
    if marker is None:
        at = _make_room_for_marker(document, first_entry)
    holding = _pointers(entries)
    superseded = {_citation(entry) for entry in entries if entry.status == "superseded"}
    kept = _kept_bullets(document.lines, at, superseded - holding.keys())
    cited = " ".join(" ".join(kept).split())
    added = [line for citation, line in holding.items() if citation not in cited]
    days = _decision_days(entries)
    _write_state(document, at, max([clock.today(), *days]), len(days), [*added, *kept])


def _make_room_for_marker(document: Document, first_entry: int | None) -> int:
    """The index of a new line for it: under the block's heading, or in a new block above the entries."""
    lines = document.lines
    for n, line in enumerate(lines[:first_entry]):
        if markup.is_heading(line, _HEADING):
            document.splice(n + 1, n + 1, ["", ""])
            return n + 2
    head = range(frontmatter.span(lines), len(lines) if first_entry is None else first_entry)
    rule = next((n for n in reversed(head) if markup.is_rule(lines[n])), None)
    top = head.stop if rule is None else rule
    above = [""] if top and lines[top - 1].strip() else []
    below = ["---", ""] if rule is None else []
    document.splice(top, top, [*above, _HEADING, "", "", "", NOTHING_SETTLED, "", *below])
    return top + len(above) + 2


def cites(lines: Sequence[str], entry: Entry) -> bool:
    return any(_ends_with(line, [_citation(entry)]) for line in lines)


def counted_decisions(lines: list[str]) -> int | None:
    marker = _find_marker(lines)[1]
    return int(marker[2]) if marker and marker[2] else None


def _find_marker(lines: list[str]) -> tuple[int, re.Match[str] | None]:
    for n, line in enumerate(lines):
        if not line.startswith("  ") and (marker := _MARKER.match(markup.plain(line).lstrip())):
            return n, marker
    return 0, None


def _bullets(lines: list[str], marker: int) -> tuple[int, int]:
    stop = marker
    while stop < len(lines) and not markup.is_rule(lines[stop]) and markup.after("##", lines[stop]) is None:
        stop += 1
    start, end = markup.trimmed(lines, marker + 1, stop)
    return (marker + 1, marker + 1) if start == end else (start, end)


def _kept_bullets(lines: list[str], marker: int, gone: Collection[str]) -> list[str]:
    start, end = _bullets(lines, marker)
    return [line for line in lines[start:end] if line != NOTHING_SETTLED and not _ends_with(line, gone)]


def _write_state(document: Document, marker: int, day: str, count: int | None, bullets: list[str]) -> None:
    document.splice(*_bullets(document.lines, marker), bullets or [NOTHING_SETTLED])
    counted = "" if count is None else f"; decisions: {max(0, count)}"
    document.splice(marker, marker + 1, [f"<!-- current-state: {day}{counted} -->"])


def _decision_days(entries: list[Entry]) -> list[str]:
    return [entry.date for entry in entries if entry.type == "decision"]


def _citation(entry: Entry) -> str:
    return f"→ {entry.date} *{entry.title}*"


def _ends_with(line: str, citations: Collection[str]) -> bool:
    return markup.plain(line).rstrip().endswith(tuple(map(markup.plain, citations)))


def _pointers(entries: Sequence[Entry]) -> dict[str, str]:
    return {
        _citation(e): f"- {e.title} {_citation(e)}" for e in entries if (e.type, e.status) == ("decision", "active")
    }

"""Journals: self-recording's `## YYYY-MM-DD — Title` entries with `- **field:** value` lines, newest first."""

from __future__ import annotations

import re

from memskill import clock, kinds
from memskill.entry import Entry, differences
from memskill.formats import days, fields, frontmatter, links, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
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


def _heading(line: str) -> tuple[str, str]:
    """Its day as it is written, and its title."""
    heading = markup.after("##", line) or ""
    day = days.opening(markup.plain(heading))
    end = len(day)
    while missing := len(day) - len(markup.plain(heading[:end])):
        end += missing
    return day, _SEPARATOR.sub("", heading[end:]).strip()


def spans(document: Document) -> list[tuple[int, int]]:
    lines = document.lines
    inside = markup.hidden(lines, lambda n: document.report(n, "this code fence is never closed"))
    starts = [n for n, line in enumerate(lines) if "##" in line and n not in inside and _heading(line)[0]]
    for n in starts:
        if doubt := days.doubt(_heading(lines[n])[0]):
            document.report(n, doubt)
    return markup.sections(lines, starts, inside)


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
        date=days.read(day),
        title=title,
        text="\n".join(markup.unquote(body) if stored.get("text") == "quoted" else body),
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
        lines[_outline(lines)[1] :] = ["", *(markup.quote(body) if unsafe else body)]
        values["text"] = "quoted" if unsafe else ""
    fields.write(lines, values)
    for field in _LABEL_OF:
        if field in changed:
            _set(lines, field, new)
    return lines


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

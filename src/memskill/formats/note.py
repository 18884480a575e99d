"""Notes: one entry a file, as in Claude Code's auto-memory, Obsidian, or any Markdown at all."""

from __future__ import annotations

import re

from memskill import kinds
from memskill.entry import Entry, Link, differences, lead
from memskill.errors import FormatError
from memskill.formats import decisions, fields, frontmatter, links
from memskill.text import dates, markup, triggers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.formats.document import Document

_CONNECTIONS = "## Connections"
_CONNECTION = re.compile(links.WIKILINK.pattern + r"(?:\s+[—–-]\s++((?:.*\S)?))?\s*$")
# Auto-memory knows four types. The entry's own is kept beside the nearest of them.
_NATIVE_TYPE = {"preference": "feedback", "feedback": "feedback", "user": "user", "reference": "reference"}
# Keys of other tools that mean one of our fields. When a note has one, it wins, and it is the one that is edited.
_KEY_OF = {
    "confidence": "confidence",
    "status": "status",
    "source": "source",
    "updated": "updated",
    "review_after": "review_after",
    "sensitivity": "sensitivity",
    "valid_from": "valid_from",
    "valid_to": "valid_until",
}
# The same for the triggers of a Claude rule, a Cursor rule and Copilot's instructions.
_TRIGGER_KEYS = {"paths": "paths", "globs": "paths", "applyTo": "paths", "alwaysApply": "always"}
_OWN_KEYS = frozenset(("title", "name", "description", "tags", "type", "metadata", "memskill", "created", "date"))
_DESCRIPTION_LENGTH = 150


def spans(document: Document) -> list[tuple[int, int]]:
    lines = document.lines
    if frontmatter.opens(lines) and not frontmatter.span(lines):
        document.report(0, "the frontmatter is never closed; add a line of --- after it")
    head, broken = frontmatter.read(lines)
    written = markup.plain(_text(head.get("created") or head.get("date")))
    if doubt := dates.doubt(written):
        document.report(next((n for n, line in enumerate(lines) if written in markup.plain(line)), 0), doubt)
    for n in broken:
        document.report(n, "this is not valid YAML, so it was read as plain text; put the value in quotes")
    return [(0, len(lines))]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return value if isinstance(value, str) else ""


def _child(head: dict[str, Any], key: str) -> dict[str, Any]:
    value = head.get(key)
    return value if isinstance(value, dict) else {}


def names_of(lines: list[str]) -> tuple[str, tuple[str, ...]]:
    """The `name` by which auto-memory links know a note, and Obsidian's `aliases`."""
    head = frontmatter.read(lines)[0]
    return _text(head.get("name")), _tags(head.get("aliases"))


def _outline(lines: list[str], head: dict[str, Any]) -> tuple[int | None, int, int, int]:
    """The line of the H1 that is the title, the span of the text, and where the closing list of links starts."""
    start, end = markup.trimmed(lines, frontmatter.span(lines), len(lines))
    heading = None
    if start < end and markup.after("#", lines[start]) is not None and not _text(head.get("title")):
        heading, start = start, start + 1
    connections = _connections(lines, start, end)
    first, last = markup.trimmed(lines, start, connections)
    return (heading, first, last, connections) if first < last else (heading, start, start, connections)


def _connections(lines: list[str], start: int, end: int) -> int:
    at = end
    while at > start and (not lines[at - 1].strip() or _link(lines[at - 1])):
        at -= 1
    return at - 1 if start < at < end and markup.is_heading(lines[at - 1], _CONNECTIONS) else end


def _link(line: str) -> Link | None:
    match = _CONNECTION.match(markup.after("-", line) or "")
    return Link(target=match[1], note=match[2] or "") if match else None


def _tags(value: Any) -> tuple[str, ...]:
    if isinstance(value, list) or not value:
        return tuple(value or ())
    return fields.split_tags(re.sub(r"[\[\]\"]", "", _text(value)))


def _shown(head: dict[str, Any]) -> dict[str, Any]:
    return fields.entry_fields({field: _text(head.get(key)) for field, key in _KEY_OF.items() if key in head})


def _decided(head: dict[str, Any], lines: list[str]) -> dict[str, str]:
    """What a decision record says of itself. A status in our own words wins, and our own notes have no other."""
    if ("memskill" in head and "type" in _child(head, "metadata")) or "status" in _shown(head):
        return {}
    closed = decisions.closed(_text(head.get("status")), lines[frontmatter.span(lines) :])
    return {"status": closed[0], "superseded_by": closed[1]} if closed else {}


def _trigger_keys(head: dict[str, Any]) -> dict[str, str]:
    return {field: key for key, field in _TRIGGER_KEYS.items() if key in head}


def _triggers(head: dict[str, Any]) -> dict[str, Any]:
    found = {field: head[key] for field, key in _trigger_keys(head).items()}
    if isinstance(found.get("paths"), str):
        found["paths"] = triggers.split_globs(found["paths"])
    return found


def identify(lines: list[str], path: str) -> tuple[str, str]:
    head = frontmatter.read(lines)[0]
    return _title(lines, head, path), fields.entry_fields({"id": _child(head, "memskill").get("id")}).get("id", "")


def _title(lines: list[str], head: dict[str, Any], path: str) -> str:
    heading = _outline(lines, head)[0]
    title = (
        _text(head.get("title"))
        or ("" if heading is None else markup.after("#", lines[heading]))
        or _text(head.get("name"))
    )
    return " ".join(title.split()) or kinds.stem(path.rpartition("/")[2])


def read(lines: list[str], path: str) -> Entry:
    head = frontmatter.read(lines)[0]
    stored, metadata, shown = _child(head, "memskill"), _child(head, "metadata"), _shown(head)
    _, start, end, connections = _outline(lines, head)
    body = lines[start:end]
    text = "\n".join(fields.unquote(body) if stored.get("text") == "quoted" else body)
    native = _text(metadata.get("type") or head.get("type"))
    ours = _text(stored.get("type"))
    description = _text(head.get("description")).strip()
    defaults = {"source": f"file:{path}", "updated": metadata.get("modified") or head.get("modified")}
    overrides = {
        "type": "" if ours and native == _NATIVE_TYPE.get(ours, "project") else native,
        "summary": "" if description and description == lead(text, _DESCRIPTION_LENGTH) else description,
    }
    used = _OWN_KEYS | {_KEY_OF[field] for field in shown} | _TRIGGER_KEYS.keys()
    return Entry(
        **fields.entry_fields(defaults, _decided(head, lines), stored, shown, _triggers(head), overrides),
        title=_title(lines, head, path),
        text=text,
        date=dates.read_day(markup.plain(_text(head.get("created") or head.get("date")))),
        details="\n".join(f"{key}: {_text(v)}" for key, v in head.items() if key not in used and _text(v)),
        tags=_tags(head.get("tags")),
        links=tuple(link for line in lines[connections:] if (link := _link(line))),
        path=path,
    )


def render(entry: Entry) -> list[str]:
    head = frontmatter.write([], "name", entry.path.rpartition("/")[2].removesuffix(".md"))
    head = frontmatter.write(head, "title", entry.title)
    head = frontmatter.write(head, "description", entry.summary or lead(entry.text, _DESCRIPTION_LENGTH))
    head = frontmatter.write(head, "created", entry.date)
    head = frontmatter.write(head, "tags", entry.tags)
    head = frontmatter.write(head, "type", _NATIVE_TYPE.get(entry.type, "project"), under="metadata")
    return revise(head, Entry(title=entry.title, date=entry.date, tags=entry.tags, type=""), entry)


def revise(block: list[str], old: Entry, new: Entry) -> list[str]:
    size = frontmatter.span(block)
    if not size and frontmatter.opens(block):
        raise FormatError(f"{old.path}:1: the frontmatter is never closed. Add a line of --- after it, then try again.")
    head = frontmatter.read(block)[0]
    heading, start, end, connections = _outline(block, head)
    changed = differences(old, new)
    shown = _shown(head)
    values = fields.stored(new, changed, visible=("summary", *shown))
    lines = list(block)
    if "links" in changed:
        _set_links(lines, end, connections, new.links)
    if "text" in changed:
        body = new.text.split("\n")
        unsafe = markup.leaks(body) or _connections(body, 0, len(body)) < len(body)
        lines[start:end] = [*([""] if start == end else []), *(fields.quote(body) if unsafe else body)]
        values["text"] = "quoted" if unsafe else ""
    keys: dict[str, Any] = {_KEY_OF[field]: getattr(new, field) for field in shown if field in changed}
    if "status" in changed and _decided(head, block):
        keys["status"] = new.status
    for field, key in _trigger_keys(head).items():
        if field in changed:
            value, values[field] = values[field], ""
            keys[key] = (value or "false") if field == "always" else value if key == "paths" else ",".join(value)
    if heading is not None:
        if "title" in changed:
            lines[heading] = f"# {new.title}"
    elif "title" in changed or ("title" not in head and markup.after("#", new.text) is not None):
        keys["title"] = new.title
    if "summary" in changed or ("text" in changed and head.get("description") and not new.summary):
        keys["description"] = new.summary or lead(new.text, _DESCRIPTION_LENGTH)
    if "tags" in changed:
        keys["tags"] = new.tags
    if "date" in changed:
        keys["date" if "date" in head and "created" not in head else "created"] = new.date
    front = block[:size]
    if "type" in changed and "type" in _child(head, "metadata"):
        front = frontmatter.write(front, "type", _NATIVE_TYPE.get(new.type, "project"), under="metadata")
    elif "type" in changed and "type" in head:
        keys["type"] = _NATIVE_TYPE.get(new.type, "project") if "description" in head else new.type
    for key, value in keys.items():
        front = frontmatter.write(front, key, value)
    stored = _child(head, "memskill")
    for key, value in values.items():
        if value != stored.get(key, ""):
            front = frontmatter.write(front, key, value, under="memskill")
    return [*front, *lines[size:]]


def _set_links(lines: list[str], text_end: int, at: int, wanted: tuple[Link, ...]) -> None:
    end = markup.trimmed(lines, 0, len(lines))[1]
    had = [link for line in lines[at:end] if (link := _link(line))]
    kept = [line for line in lines[at:end] if _link(line) in (None, *wanted)] or ["", _CONNECTIONS, ""]
    added = [f"- [[{link.target}]]" + (f" — {link.note}" if link.note else "") for link in wanted if link not in had]
    lines[at if wanted else text_end : end] = [*kept, *added] if wanted else []

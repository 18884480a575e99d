"""Conversation logs: one `## day — speaker` entry a turn, oldest first, its text quoted so that nothing leaks out."""

from __future__ import annotations

from memskill.entry import Entry, differences, lead
from memskill.formats import fields, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.formats.document import Document

_STORED = ("id", "conversation", "turn_id", "created", "namespace", "context")


def spans(document: Document) -> list[tuple[int, int]]:
    return markup.sections(document.lines, [n for n, line in enumerate(document.lines) if line.startswith("## ")], {})


def identify(lines: list[str], path: str) -> tuple[str, str]:
    return lines[0], fields.written_id(lines)


def read(lines: list[str], path: str) -> Entry:
    day, _, speaker = lines[0][3:].partition(" — ")
    text = "\n".join(markup.unquote([line for line in lines if line.startswith(">")]))
    stored = fields.entry_fields({"turn_id": "?"}, fields.read(lines), {"type": "turn", "speaker": speaker.strip()})
    stored["source"] = f"conversation:{stored.get('conversation', '')}"
    return Entry(**stored, title=lead(text), text=text, date=day.strip(), path=path)


def render(entry: Entry) -> list[str]:
    lines = [f"## {entry.date} — {entry.speaker}", "", *markup.quote(entry.text.split("\n"))]
    fields.write(lines, {name: getattr(entry, name) for name in (*_STORED, "confidence")})
    return lines


def revise(block: list[str], old: Entry, new: Entry) -> list[str]:
    return render(new) if differences(old, new) or fields.find(block) is None else block

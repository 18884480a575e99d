"""An ingested document: one `## heading` entry a section, its text quoted so that nothing leaks out."""

from __future__ import annotations

from memskill.entry import Entry, differences
from memskill.formats import fields, markup, turns

spans = turns.spans
identify = turns.identify


def read(lines: list[str], path: str) -> Entry:
    stored = fields.entry_fields(fields.read(lines), {"type": "section"})
    text = "\n".join(markup.unquote([line for line in lines if line.startswith(">")]))
    return Entry(**stored, title=lines[0][3:].strip(), text=text, date=stored.get("updated", ""), path=path)


def render(entry: Entry) -> list[str]:
    lines = [f"## {entry.title}", "", *markup.quote(entry.text.split("\n"))]
    fields.write(lines, {name: getattr(entry, name) for name in ("id", "confidence", "source", "updated", "summary")})
    return lines


def revise(block: list[str], old: Entry, new: Entry) -> list[str]:
    return render(new) if differences(old, new) or fields.find(block) is None else block

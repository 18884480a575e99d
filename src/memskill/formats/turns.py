"""Text that is kept as it came: the turns of a conversation, and the sections of an ingested document.

Each is one `##` entry, oldest first. Its text is quoted, so that nothing leaks out.
"""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry, differences, lead
from memskill.formats import fields
from memskill.text import markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.formats.document import Document

_OF_A_TURN = ("id", "conversation", "turn_id", "created", "namespace", "context", "confidence")
_OF_A_SECTION = ("id", "confidence", "source", "updated", "summary")


def spans(document: Document) -> list[tuple[int, int]]:
    return markup.sections(document.lines, [n for n, line in enumerate(document.lines) if line.startswith("## ")], {})


def identify(lines: list[str], path: str) -> tuple[str, str]:
    return lines[0], fields.written_id(lines)


def read(lines: list[str], path: str) -> Entry:
    heading = lines[0][3:]
    text = "\n".join(fields.unquote([line for line in lines if line.startswith(">")]))
    if kinds.kind_of(path) == kinds.SECTIONS:
        stored = fields.entry_fields(fields.read(lines), {"type": "section"})
        return Entry(**stored, title=heading.strip(), text=text, date=stored.get("updated", ""), path=path)
    day, _, speaker = heading.partition(" — ")
    stored = fields.entry_fields({"turn_id": "?"}, fields.read(lines), {"type": "turn", "speaker": speaker.strip()})
    stored["source"] = f"conversation:{stored.get('conversation', '')}"
    return Entry(**stored, title=lead(text), text=text, date=day.strip(), path=path)


def render(entry: Entry) -> list[str]:
    if kinds.kind_of(entry.path) == kinds.SECTIONS:
        return render_section(entry)
    return _lines(f"{entry.date} — {entry.speaker}", entry, _OF_A_TURN)


def render_section(entry: Entry) -> list[str]:
    return _lines(entry.title, entry, _OF_A_SECTION)


def _lines(heading: str, entry: Entry, stored: tuple[str, ...]) -> list[str]:
    lines = [f"## {heading}", "", *fields.quote(entry.text.split("\n"))]
    fields.write(lines, {name: getattr(entry, name) for name in stored})
    return lines


def revise(block: list[str], old: Entry, new: Entry) -> list[str]:
    return render(new) if differences(old, new) or fields.find(block) is None else block

"""`MEMORY.md`: auto-memory's list of notes, one `- [Title](file.md) — hook` line each."""

from __future__ import annotations

import re

from memskill.entry import Entry, lead
from memskill.formats import markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.formats.document import Document

# Claude Code loads no more than this of the file.
MOST_LINES = 200
MOST_BYTES = 25_000


def beside(path: str) -> str:
    """The list in a note's folder."""
    return f"{path.rpartition('/')[0]}/MEMORY.md".lstrip("/")


def line_for(entry: Entry) -> str:
    title = re.sub(r"([\[\]\\])", r"\\\1", entry.title)
    hook = lead(entry.summary or entry.text, 100)
    name = entry.path.rpartition("/")[2].replace(" ", "%20")
    return f"- [{title}]({name})" + (f" — {hook}" if hook and hook != entry.title else "")


def _is_row(line: str) -> bool:
    return line.startswith("|") or markup.bullet(line) is not None


def _rows(document: Document, entry: Entry) -> list[int]:
    name = entry.path.rpartition("/")[2]
    marks = (f"]({name})", f"](./{name})", f"]({name.replace(' ', '%20')})", f"`{name}`")
    lines = document.lines
    return [n for n, line in enumerate(lines) if any(m in line for m in marks) and _is_row(line)]


def lists(document: Document, entry: Entry) -> bool:
    return bool(_rows(document, entry))


def is_loaded_whole(document: Document) -> bool:
    return len(document.lines) <= MOST_LINES and len(document.text.encode("utf-8", "replace")) <= MOST_BYTES


def _fits(document: Document, text: str) -> bool:
    size = len(f"{document.text}{text}\r\n".encode("utf-8", "replace"))
    return len(document.lines) < MOST_LINES and size <= MOST_BYTES


def follow(document: Document, before: Entry | None, after: Entry | None, earlier: Document | None = None) -> bool:
    """Carry one note's change into the list, and return whether there was room for it.

    A line worded by hand, here or in an `earlier` list, keeps its words.
    """
    listed = after is not None and after.status == "active"
    rows = _rows(document, entry) if (entry := before or after) else []
    if not listed:
        for n in reversed(rows):
            document.splice(n, n + 1, [])
    elif after and rows:
        if before and document.lines[rows[0]] == line_for(before):
            document.splice(rows[0], rows[0] + 1, [])
            if not _fits(document, line_for(after)) and len(line_for(after).encode()) > len(line_for(before).encode()):
                return False
            document.splice(rows[0], rows[0], [line_for(after)])
    elif after and (before is None or before.status != "active"):
        line = earlier.lines[found[0]] if earlier and (found := _rows(earlier, after)) else line_for(after)
        if not _fits(document, line):
            return False
        document.append([line])
    return True


def own_text(lines: list[str]) -> str:
    """What the file says itself, apart from pointing at other files. Some people keep their facts here."""
    inside = markup.hidden(lines)
    said = [
        line
        for n, line in enumerate(lines)
        if inside.get(n) != "comment"
        and not line.startswith("|")
        and not re.match(r"\[|`[^`./]*[./][^`]*`", markup.bullet(line) or "")
    ]
    return (
        "\n".join(said).strip()
        if any(line.strip() and not line.lstrip(markup.BLANKS).startswith("#") for line in said)
        else ""
    )

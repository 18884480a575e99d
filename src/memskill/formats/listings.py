"""The files that list what a vault holds, and that each change keeps up: `_index.json`, `MEMORY.md` and `log.md`."""

from __future__ import annotations

import json
import re

from memskill import clock
from memskill.entry import Entry, Value, lead
from memskill.formats import jsontext
from memskill.formats.document import Document
from memskill.kinds import EXPERIENCE, KNOWLEDGE
from memskill.text import markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable
    from typing import Any

# The two `_index.json` files: mem-skill's lists of categories and of skills, with their keywords and counts.

KNOWLEDGE_INDEX = f"{KNOWLEDGE}/_index.json"
EXPERIENCE_INDEX = f"{EXPERIENCE}/_index.json"


class Category(Value):
    id: str
    name: str
    keywords: tuple[str, ...]
    file: str


def _starter(category: str, name: str, keywords: str) -> Category:
    return Category(id=category, name=name, keywords=tuple(keywords.split()), file=f"{category}.md")


STARTERS = (
    _starter(
        "frontend-dev",
        "Frontend Development",
        "React Vue CSS HTML JavaScript TypeScript component webpage UI frontend Next.js Svelte",
    ),
    _starter(
        "backend-dev",
        "Backend Development",
        "API database server Node.js Python Express REST GraphQL middleware authentication",
    ),
    _starter(
        "writing",
        "Writing & Content",
        "article copywriting translation language writing editing proofreading content documentation blog",
    ),
    _starter("design-layout", "Design & Layout", "UI UX color font typography layout design visual branding Figma"),
    _starter(
        "workflow",
        "Workflow & Automation",
        "efficiency management tool automation process project CI/CD DevOps pipeline script",
    ),
)


def _number(value: object) -> object:
    """Other tools write 2 as "2" or 2.0."""
    text = str(value).strip().removesuffix(".0") if isinstance(value, str | float) else ""
    return int(text) if text.isdecimal() and len(text) < 10 else value


class Catalog:
    """One index file. With no `data` it starts as mem-skill's empty one. A broken one has no rows and is not edited."""

    def __init__(self, path: str, data: bytes | None) -> None:
        self.list_name = "categories" if path == KNOWLEDGE_INDEX else "skills"
        if data is None or not data.strip():
            head = {"lastUpdated": clock.today(), "version": "1.0.0"}
            rest = {"totalEntries": 0, "categories": [], "absorbedSkills": []}
            data = json.dumps(head | (rest if path == KNOWLEDGE_INDEX else {"skills": []}), indent=2).encode() + b"\n"
        self.document = Document(path, data)
        self._text = self.document.text
        self._data: dict[str, Any] = {}
        try:
            parsed = json.loads(self._text)
        except (ValueError, RecursionError) as error:
            self.document.report(getattr(error, "lineno", 1) - 1, "this is not valid JSON, so its counts are not kept")
            return
        if isinstance(parsed, dict) and isinstance(parsed.get(self.list_name, []), list):
            self._data = parsed
        else:
            self.document.report(0, f'this should be an object with a list of "{self.list_name}"')

    @property
    def broken(self) -> bool:
        return bool(self.document.problems)

    def _rows(self) -> dict[int, Category]:
        rows = {}
        for n, row in enumerate(self._data.get(self.list_name, [])):
            if not isinstance(row, dict):
                continue
            name = str(row.get("id") or row.get("skillId") or row.get("skill-id") or "")
            file = str(row.get("file") or (f"{name}.md" if self.list_name == "categories" else f"skill-{name}.md"))
            keywords = row.get("keywords") or row.get("keyword") or []
            rows[n] = Category(
                id=name or file.removesuffix(".md"),
                name=str(row.get("name") or row.get("title") or name),
                keywords=tuple(map(str, keywords if isinstance(keywords, list) else [keywords])),
                file=file.rpartition("/")[2],
            )
        return rows

    @property
    def categories(self) -> list[Category]:
        return list(self._rows().values())

    @property
    def counts(self) -> dict[str, object]:
        """What each file's row says that it holds. A row may leave that out."""
        rows = self._data.get(self.list_name, [])
        return {row.file: _number(rows[n]["count"]) for n, row in self._rows().items() if "count" in rows[n]}

    @property
    def total(self) -> object:
        return _number(self._data.get("totalEntries"))

    def by_file(self) -> dict[str, Any]:
        """All that it holds, with the rows by the name of their file."""
        named = {n: row.file for n, row in self._rows().items()}
        rows = {named.get(n, str(n)): row for n, row in enumerate(self._data.get(self.list_name, []))}
        return self._data | {self.list_name: rows}

    def _put(self, path: list[str | int], value: Any) -> None:
        self._text = jsontext.put(self._text, path, value)
        self._data = json.loads(self._text)

    def _find(self, file: str) -> int | None:
        return next((n for n, row in self._rows().items() if row.file == file), None)

    def count(self, category: Category, count: int) -> None:
        """Record how many entries a file has. The category gets a row if it has none."""
        at = self._find(category.file)
        if at is not None:
            self._put([self.list_name, at, "count"], count)
        else:
            if self.list_name not in self._data:
                self._put([self.list_name], [])
            row: dict[str, Any]
            if self.list_name == "categories":
                row = {"id": category.id, "name": category.name, "keywords": category.keywords, "file": category.file}
            else:
                row = {"skillId": category.id, "file": category.file, "keywords": category.keywords}
            self._put([self.list_name, len(self._data[self.list_name])], row | {"count": count})
        self.add_up()

    def drop(self, file: str) -> None:
        """Remove the row of a file that is gone. A starter keeps its row."""
        starter = next((each for each in STARTERS if each.file == file), None)
        at = self._find(file)
        if at is not None and starter and self.list_name == "categories":
            self.count(starter, 0)
        elif at is not None:
            self._text = jsontext.drop(self._text, [self.list_name, at])
            self._data = json.loads(self._text)
            self.add_up()

    def without(self, files: list[str], words: set[str]) -> bytes | None:
        """The file less some rows and some keywords, or None if it has none of them. No date or count changes."""
        before = self._text
        for n, row in reversed(self._rows().items()):
            kept = [word for word in row.keywords if word.casefold() not in words]
            if row.file in files:
                self._text = jsontext.drop(self._text, [self.list_name, n])
            elif len(kept) < len(row.keywords):
                self._put(
                    [self.list_name, n, "keywords" if "keywords" in self._data[self.list_name][n] else "keyword"], kept
                )
        return None if self._text == before else self.encode()

    def set_keywords(self, file: str, keywords: list[str]) -> None:
        if (at := self._find(file)) is not None:
            self._put(
                [self.list_name, at, "keyword" if "keyword" in self._data[self.list_name][at] else "keywords"], keywords
            )

    def add_up(self) -> None:
        self._put(["lastUpdated"], clock.today())
        if self.list_name == "categories":
            counts = (_number(row.get("count")) for row in self._data.get(self.list_name, []) if isinstance(row, dict))
            self._put(["totalEntries"], sum(count for count in counts if isinstance(count, int)))

    def encode(self) -> bytes:
        return self.document.encode(self._text)


# `MEMORY.md`: auto-memory's list of notes, one `- [Title](file.md) — hook` line each.

# Claude Code loads no more than this of the file.
MOST_LINES = 200
MOST_BYTES = 25_000


def note_list_of(path: str) -> str:
    """The list in a note's folder."""
    return f"{path.rpartition('/')[0]}/MEMORY.md".lstrip("/")


def note_line(entry: Entry) -> str:
    title = re.sub(r"([\[\]\\])", r"\\\1", entry.title)
    hook = lead(entry.summary or entry.text, 100)
    name = entry.path.rpartition("/")[2].replace(" ", "%20")
    return f"- [{title}]({name})" + (f" — {hook}" if hook and hook != entry.title else "")


def lists_note(document: Document, entry: Entry) -> bool:
    return bool(_rows(document, entry))


def is_loaded_whole(document: Document) -> bool:
    return len(document.lines) <= MOST_LINES and len(document.text.encode("utf-8", "replace")) <= MOST_BYTES


def follow_note(document: Document, before: Entry | None, after: Entry | None, earlier: Document | None = None) -> bool:
    """Carry one note's change into the list, and return whether there was room for it.

    A line worded by hand, here or in an `earlier` list, keeps its words.
    """
    note = before or after
    rows = _rows(document, note) if note else []
    if after is None or after.status != "active":
        for n in reversed(rows):
            document.splice(n, n + 1, [])
        return True
    line = note_line(after)
    if rows:
        if before and document.lines[rows[0]] == note_line(before):
            document.splice(rows[0], rows[0] + 1, [])
            if not _fits(document, line) and len(line.encode()) > len(note_line(before).encode()):
                return False
            document.splice(rows[0], rows[0], [line])
    elif before is None or before.status != "active":
        if earlier and (found := _rows(earlier, after)):
            line = earlier.lines[found[0]]
        if not _fits(document, line):
            return False
        document.append([line])
    return True


def _rows(document: Document, entry: Entry) -> list[int]:
    name = entry.path.rpartition("/")[2]
    marks = (f"]({name})", f"](./{name})", f"]({name.replace(' ', '%20')})", f"`{name}`")
    lines = document.lines
    return [n for n, line in enumerate(lines) if any(m in line for m in marks) and _is_row(line)]


def _is_row(line: str) -> bool:
    return line.startswith("|") or markup.bullet(line) is not None


def _fits(document: Document, text: str) -> bool:
    size = len(f"{document.text}{text}\r\n".encode("utf-8", "replace"))
    return len(document.lines) < MOST_LINES and size <= MOST_BYTES


# `log.md`: mem-skill's activity log, one `## [YYYY-MM-DD] op | message` line a change.

# Stands for a title or a file's name that has left the vault.
WITHDRAWN = "[withdrawn]"

_HEADER = ["# mem-skill Activity Log", "", "What changed in this memory, oldest first, one line a change.", ""]
_LINE = r"## \[(\d{4}-\d\d-\d\d)\] ([\w-]+) \| (.*)"
# The lines that name entries. Any other is somebody's own, and is never reworded.
_NAMING = ("write", "update", "read", "forget", "undo", "move", "link", "confirm")
_OPENING = (
    r"(?:(?:Undid|Redid) \S+: )?(?:Recorded to|Updated|Rechecked|Moved from|Forgot from|Brought up to date"
    r"|\w+ the other version (?:in|from)|Loaded knowledge:|Retrieved experience:|Changed on disk:) "
)
_TITLE = r'"(?P<title>.{1,1000}?)"(?=$| \([^"]{0,1000}\)(?:$|; )| and ")'
_FILE = r"(?P<lead>^| to |, |; )(?P<file>(?:\[withdrawn\]|[^\"]{1,1000}?\.md))(?=$|[:,]| to | and \d| \()"


def append_to_log(path: str, data: bytes | None, op: str, message: str) -> bytes:
    line = f"## [{clock.today()}] {op} | {' '.join(message.split())}"
    if data and data.endswith(b"\n") and data.isascii():
        # The log only grows, and the usual one needs no decoding.
        return data + line.encode("utf-8") + (b"\r\n" if data.endswith(b"\r\n") else b"\n")
    document = Document(path, data or b"")
    document.append([line] if document.lines else [*_HEADER, line])
    return document.encode()


def read_log(path: str, data: bytes) -> list[tuple[str, str, str]]:
    """The day, op and message of each line, oldest first."""
    return [(m[1], m[2], m[3]) for line in Document(path, data).lines if (m := re.match(_LINE, line))]


def _renamed(message: str, rename: Callable[[str], str]) -> str:
    """A message with each title and file that it names passed through `rename`."""
    opening = re.match(_OPENING, message)
    head = opening[0] if opening else ""

    def replaced(name: re.Match[str]) -> str:
        return f'"{rename(name["title"])}"' if name["title"] else name["lead"] + rename(name["file"])

    return head + re.sub(f"{_TITLE}|{_FILE}" if opening else _TITLE, replaced, message[len(head) :])


def logged_names(message: str) -> list[str]:
    """The titles and files that a message names. A title that has quotes in it may come in pieces."""
    found: list[str] = []

    def note(name: str) -> str:
        found.append(name)
        return name

    _renamed(message, note)
    return [name for name in found if name != WITHDRAWN]


def without_any_name(message: str) -> str:
    """The same for a message and for what is left of it, whichever names were withdrawn."""
    return _renamed(message, lambda _: WITHDRAWN)


def op_and_message(line: str) -> tuple[str, str]:
    """The op and message of a line that may name entries; otherwise two empty strings."""
    found = re.match(_LINE, line)
    return (found[2], found[3]) if found and found[2] in _NAMING else ("", "")


def without_names(line: str, gone: Collection[str]) -> str:
    message = op_and_message(line)[1]
    return line.removesuffix(message) + _renamed(message, lambda name: WITHDRAWN if name in gone else name)


def _named(lines: Iterable[str]) -> set[str]:
    """A read names a file without its folder."""
    found = {name for line in lines for name in logged_names(op_and_message(line)[1])}
    return found | {name.rpartition("/")[2] for name in found if name.endswith(".md")}


def withdrawn_alike(base: list[str], *sides: list[str]) -> list[list[str]]:
    """The versions of a log that are being merged, each without the names that any side has withdrawn."""
    gone: set[str] = set()
    for side in sides:
        if marked := {line for line in set(side) - set(base) if WITHDRAWN in line}:
            reworded = {_blank_line(line) for line in marked}
            gone |= _named(line for line in set(base) - set(side) if _blank_line(line) in reworded) - _named(side)
    return [[without_names(line, gone) for line in lines] if gone else lines for lines in (base, *sides)]


def _blank_line(line: str) -> str:
    message = op_and_message(line)[1]
    return line.removesuffix(message) + without_any_name(message)


def purged_ids(data: bytes) -> list[str]:
    """The ids that the log calls purged."""
    listed = re.findall(rb"\] purge \| Purged ([\w, -]+)", data.replace(b"\0", b""))
    return sorted({name for logged_names in listed for name in logged_names.decode().replace(",", " ").split()})


def removal_counts(data: bytes) -> dict[str, int]:
    """How often the log says that each entry was forgotten or moved. A line that has no id names the entry's file."""
    found: dict[str, int] = {}
    for line in re.findall(r"\] (?:forget|move) \| (.{1,2000})", data.decode(errors="replace")):
        if named := re.search(r"\(([\w-]+)\)\s*$", line) or re.match(r".{0,80}?from (.{1,300}?\.md)\b", line):
            found[named[1]] = found.get(named[1], 0) + 1
    return found

"""The two `_index.json` files: mem-skill's lists of categories and of skills, with their keywords and counts."""

from __future__ import annotations

import json

from memskill import clock
from memskill.entry import Value
from memskill.formats import jsontext
from memskill.formats.document import Document
from memskill.kinds import EXPERIENCE, KNOWLEDGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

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
        self._list = "categories" if path == KNOWLEDGE_INDEX else "skills"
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
        if isinstance(parsed, dict) and isinstance(parsed.get(self._list, []), list):
            self._data = parsed
        else:
            self.document.report(0, f'this should be an object with a list of "{self._list}"')

    @property
    def broken(self) -> bool:
        return bool(self.document.problems)

    def _rows(self) -> dict[int, Category]:
        rows = {}
        for n, row in enumerate(self._data.get(self._list, [])):
            if not isinstance(row, dict):
                continue
            name = str(row.get("id") or row.get("skillId") or row.get("skill-id") or "")
            file = str(row.get("file") or (f"{name}.md" if self._list == "categories" else f"skill-{name}.md"))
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
        rows = self._data.get(self._list, [])
        return {row.file: _number(rows[n]["count"]) for n, row in self._rows().items() if "count" in rows[n]}

    @property
    def total(self) -> object:
        return _number(self._data.get("totalEntries"))

    def by_file(self) -> dict[str, Any]:
        """All that it holds, with the rows by the name of their file."""
        named = {n: row.file for n, row in self._rows().items()}
        rows = {named.get(n, str(n)): row for n, row in enumerate(self._data.get(self._list, []))}
        return self._data | {self._list: rows}

    @property
    def list_name(self) -> str:
        return self._list

    def _put(self, path: list[str | int], value: Any) -> None:
        self._text = jsontext.put(self._text, path, value)
        self._data = json.loads(self._text)

    def _find(self, file: str) -> int | None:
        return next((n for n, row in self._rows().items() if row.file == file), None)

    def count(self, category: Category, count: int) -> None:
        """Record how many entries a file has. The category gets a row if it has none."""
        at = self._find(category.file)
        if at is not None:
            self._put([self._list, at, "count"], count)
        else:
            if self._list not in self._data:
                self._put([self._list], [])
            row: dict[str, Any]
            if self._list == "categories":
                row = {"id": category.id, "name": category.name, "keywords": category.keywords, "file": category.file}
            else:
                row = {"skillId": category.id, "file": category.file, "keywords": category.keywords}
            self._put([self._list, len(self._data[self._list])], row | {"count": count})
        self.add_up()

    def drop(self, file: str) -> None:
        """Remove the row of a file that is gone. A starter keeps its row."""
        starter = next((each for each in STARTERS if each.file == file), None)
        at = self._find(file)
        if at is not None and starter and self._list == "categories":
            self.count(starter, 0)
        elif at is not None:
            self._text = jsontext.drop(self._text, [self._list, at])
            self._data = json.loads(self._text)
            self.add_up()

    def without(self, files: list[str], words: set[str]) -> bytes | None:
        """The file less some rows and some keywords, or None if it has none of them. No date or count changes."""
        before = self._text
        for n, row in reversed(self._rows().items()):
            kept = [word for word in row.keywords if word.casefold() not in words]
            if row.file in files:
                self._text = jsontext.drop(self._text, [self._list, n])
            elif len(kept) < len(row.keywords):
                self._put([self._list, n, "keywords" if "keywords" in self._data[self._list][n] else "keyword"], kept)
        return None if self._text == before else self.encode()

    def set_keywords(self, file: str, keywords: list[str]) -> None:
        if (at := self._find(file)) is not None:
            self._put([self._list, at, "keyword" if "keyword" in self._data[self._list][at] else "keywords"], keywords)

    def add_up(self) -> None:
        self._put(["lastUpdated"], clock.today())
        if self._list == "categories":
            counts = (_number(row.get("count")) for row in self._data.get(self._list, []) if isinstance(row, dict))
            self._put(["totalEntries"], sum(count for count in counts if isinstance(count, int)))

    def encode(self) -> bytes:
        return self.document.encode(self._text)

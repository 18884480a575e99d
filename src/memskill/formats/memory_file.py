"""A file as the entries in it. Every format is read and edited through this one class."""

from __future__ import annotations

import re

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import FormatError
from memskill.formats import decisions, frontmatter, journal, links, note, topic, turns
from memskill.formats.document import Document
from memskill.ids import derived_id, digest
from memskill.text import markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from memskill.results import Problem

    class Format(Protocol):
        def spans(self, document: Document) -> list[tuple[int, int]]: ...
        def identify(self, lines: list[str], path: str) -> tuple[str, str]: ...
        def read(self, lines: list[str], path: str) -> Entry: ...
        def render(self, entry: Entry) -> list[str]: ...
        def revise(self, block: list[str], old: Entry, new: Entry) -> list[str]: ...


_FORMATS: dict[str, Format] = {
    kinds.TOPIC: topic,
    kinds.JOURNAL: journal,
    kinds.NOTE: note,
    kinds.TURNS: turns,
    kinds.SECTIONS: turns,
}

END = "<end>"
# Opens the line in which git's merge driver keeps a second note.
BESIDE = "<!-- memskill beside: "
UNMERGED = "an unresolved merge conflict; the next write merges its sides, as does `memskill lint --fix`"


def read_lines(path: str, lines: list[str]) -> Entry:
    """One entry's lines as they are written, apart from any file."""
    return _FORMATS[kinds.kind_of(path)].read(lines, path)


def revised_lines(path: str, lines: list[str], old: Entry, new: Entry) -> list[str]:
    return _FORMATS[kinds.kind_of(path)].revise(lines, old, new)


class Block:
    """An entry and the lines that hold it. The entry is read on first use, as a write needs few of a large file's."""

    def __init__(self, file: MemoryFile, span: tuple[int, int], entry_id: str, *, has_id: bool, conflict: bool) -> None:
        self.start, self.end = span
        self.lines = file.document.lines[self.start : self.end]
        self.id = entry_id
        self.has_id = has_id  # whether its id is written down
        self.conflict = conflict
        self.path = file.path
        self._entry: Entry | None = None

    @property
    def entry(self) -> Entry:
        if self._entry is None:
            entry = read_lines(self.path, self.lines)._replace(id=self.id)
            if entry.status == "active" and kinds.is_archived(self.path):
                entry = entry._replace(status="archived")
            self._entry = entry._replace(status="conflict") if self.conflict or entry.conflict_with else entry
        return self._entry

    @property
    def mark(self) -> str:
        """Equal for two blocks of one file that hold the same."""
        return digest("\n".join([self.id, str(self.conflict), *self.lines]))


class MemoryFile:
    """With no `data`, the file does not exist yet. `encode` returns None again once it should not exist."""

    def __init__(self, path: str, data: bytes | None) -> None:
        self.path = path
        self.kind = kinds.kind_of(path)
        self.exists = data is not None
        self.document = Document(path, data or b"")
        self._format = _FORMATS.get(self.kind)
        self.blocks: list[Block] = []
        self._parse()

    def _parse(self) -> None:
        self.blocks = []
        if self._format is None or not self.exists:
            return
        lines = self.document.lines
        conflicts = markup.conflicts(lines)
        for first, _ in conflicts:
            self.document.report(first, UNMERGED)
        is_copy = kinds.is_conflict_copy(self.path)
        if is_copy:
            self.document.report(0, "a sync client's conflict copy, which is not recalled; merge it, then delete it")
        spans = self._format.spans(self.document)
        seen: dict[str, int] = {}
        ids: set[str] = set()
        # Oldest first, so that a new entry does not change the occurrence of another.
        for start, end in reversed(spans) if self.kind == kinds.JOURNAL else spans:
            title, entry_id = self._format.identify(lines[start:end], self.path)
            seen[title] = seen.get(title, 0) + 1
            has_id = bool(entry_id) and entry_id not in ids and not is_copy
            if not has_id:
                entry_id = derived_id(self.path, title, str(seen[title]))
            conflict = is_copy or any(first < end and start <= last for first, last in conflicts)
            ids.add(entry_id)
            self.blocks.append(Block(self, (start, end), entry_id, has_id=has_id, conflict=conflict))
        self.blocks.sort(key=lambda block: block.start)

    @property
    def entries(self) -> list[Entry]:
        return [block.entry for block in self.blocks]

    @property
    def problems(self) -> list[Problem]:
        return self.document.problems

    def whole(self) -> Entry | None:
        """For a file that says something but has no entries, one read-only entry, so that it can be found."""
        lines = self.document.lines
        if self.kind == kinds.MEMORY_INDEX:
            text = own_text(lines)
        elif self.blocks or self._format is None:
            return None
        else:
            # A header that ends in a rule is the template of a file that has no entries yet.
            body, inside = frontmatter.span(lines), markup.hidden(lines)
            shown = [line for n, line in enumerate(lines) if n >= body and line.strip() and inside.get(n) != "comment"]
            empty = (
                all(line.startswith("#") for line in shown) or markup.is_rule(shown[-1]) or journal.NO_ENTRIES in shown
            )
            text = "" if empty else "\n".join(lines[body:]).strip()
        title = self.path.rpartition("/")[2][:-3]
        whole = Entry(id=derived_id(self.path), title=title, text=text, source=f"file:{self.path}", path=self.path)
        return whole if text else None

    def link_keys(self, entry: Entry) -> list[str]:
        if self.kind in (kinds.TURNS, kinds.SECTIONS) or entry.conflict_with:
            return []
        if self.kind != kinds.NOTE:
            return links.keys(entry)
        return [*links.keys(entry, *note.names_of(self.document.lines)), *decisions.number_keys(self.path)]

    def written_id(self, block: Block) -> str:
        """The id in a block's lines. A copy has its original's there, though it goes by another."""
        return block.id if block.has_id else _FORMATS[self.kind].identify(block.lines, self.path)[1]

    def find(self, entry_id: str) -> Block | None:
        return next((block for block in self.blocks if block.id == entry_id), None)

    def entry(self, entry_id: str) -> Entry:
        return next(block.entry for block in self.blocks if block.id == entry_id)

    def lines_of(self, entry_id: str) -> list[str]:
        block = self.find(entry_id)
        return list(block.lines) if block else []

    def _editable(self, entry_id: str) -> tuple[Block, Format]:
        block = self.find(entry_id)
        if block is None or self._format is None:
            raise FormatError(f"{self.path} does not hold this text as an entry of its own. Edit the file by hand.")
        if block.conflict:
            raise FormatError(f"{self.path}:{block.start + 1}: this entry is in a conflict. Mend the file by hand.")
        return block, self._format

    def add(self, entry: Entry, lines: list[str] | None = None, *, before: str = "", project: str = "") -> None:
        """Add an entry, as `lines` if they are given: where new ones go, or `before` another or the END."""
        if self._format is None or (self.kind == kinds.NOTE and self.exists):
            raise FormatError(f"{self.path} cannot take another entry. Choose another place for it.")
        lines = lines or self._format.render(entry)
        document = self.document
        if self.kind == kinds.JOURNAL and not document.lines:
            document.append(journal.blank(self.path, project))
        if block := self.find(before):
            at = block.start
        elif self.kind == kinds.JOURNAL and not (before == END and self.blocks):
            at = journal.place(document, self.blocks[0].start if self.blocks else None)
        else:
            at = len(document.lines)
        above = [""] if at and document.lines[at - 1].strip() else []
        below = [""] if at < len(document.lines) and document.lines[at].strip() else []
        document.splice(at, at, [*above, *lines, *below])
        self.exists = True
        self._parse()

    def revise(self, entry: Entry) -> None:
        """Change the fields in which `entry` differs from the entry with its id, and write that id down."""
        block, fmt = self._editable(entry.id)
        self.rewrite(entry.id, fmt.revise(self.lines_of(entry.id), block.entry, entry))

    def rewrite(self, entry_id: str, lines: list[str]) -> None:
        block, fmt = self._editable(entry_id)
        if self.kind == kinds.NOTE or fmt.identify(lines, self.path) != (block.entry.title, entry_id):
            self._keeping_ids(entry_id, lambda: self.document.splice(block.start, block.end, lines))
            return
        # The same title and id, so no other block is affected but for its place.
        self.document.splice(block.start, block.end, lines)
        at, growth = self.blocks.index(block), len(lines) - len(block.lines)
        self.blocks[at] = Block(self, (block.start, block.end + growth), entry_id, has_id=True, conflict=False)
        for later in self.blocks[at + 1 :]:
            later.start, later.end = later.start + growth, later.end + growth

    def remove(self, entry_id: str) -> None:
        block, _ = self._editable(entry_id)
        lines, start, end = self.document.lines, block.start, block.end
        if start and not lines[start - 1].strip() and (end == len(lines) or not lines[end].strip()):
            start -= 1
        elif not start and end < len(lines) and not lines[end].strip():
            end += 1
        self.exists = self.kind != kinds.NOTE
        self._keeping_ids(entry_id, lambda: self.document.splice(start, end, []))

    def _keeping_ids(self, edited: str, edit: Callable[[], None]) -> None:
        """Run an edit. A namesake whose derived id it would change gets that id written down."""
        before = self.blocks
        edit()
        self._parse()
        if len(self.blocks) < len(before):
            before = [block for block in before if block.id != edited]
        if self._format is None or len(before) != len(self.blocks):
            return
        shifted = [(a, b) for a, b in zip(before, self.blocks, strict=True) if a.id != b.id and not b.has_id]
        for old, new in reversed(shifted):
            lines = self.document.lines[new.start : new.end]
            self.document.splice(
                new.start, new.end, self._format.revise(lines, new.entry, new.entry._replace(id=old.id))
            )
        if shifted:
            self._parse()

    def encode(self) -> bytes | None:
        return self.document.encode() if self.exists else None


def own_text(lines: list[str]) -> str:
    """What `MEMORY.md` says itself, apart from pointing at other files. Some people keep their facts there."""
    inside = markup.hidden(lines)
    own = []
    for n, line in enumerate(lines):
        is_pointer = line.startswith("|") or re.match(r"\[|`[^`./]*[./][^`]*`", markup.bullet(line) or "")
        if not is_pointer and inside.get(n) != "comment":
            own.append(line)
    if all(not line.strip() or line.lstrip(markup.BLANKS).startswith("#") for line in own):
        return ""
    return "\n".join(own).strip()

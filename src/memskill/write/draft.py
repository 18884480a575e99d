"""A change while it is being made: edits to files, held in memory until they are written together."""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import NotFoundError, ReadOnlyError
from memskill.formats.catalog import Category
from memskill.formats.memory_file import Block, MemoryFile
from memskill.search.shelf import Shelf
from memskill.storage import files


class Draft:
    def __init__(self, shelf: Shelf, *, only: str = "") -> None:
        """With `only`, entries are looked for in that file alone, as it is on disk. Otherwise files are as mended."""
        self.shelf = shelf
        self._only = only
        self.originals: dict[str, bytes | None] = {}
        self.files: dict[str, MemoryFile] = {}
        self.before: dict[str, list[Block]] = {}  # the blocks of each opened file, as they were
        self.given: dict[str, bytes | None] = {}  # files whose bytes are set outright
        self.restored: set[str] = set()  # those of them that are back at a version, so nothing is derived for them
        self.categories: dict[str, Category] = {}  # rows for topic files that have none yet, by path
        self.earlier: dict[str, bytes | None] = {}  # older index files, whose wording a restored entry takes
        self.brought: list[str] = []  # text from another of the user's vaults, whose secrets come along

    def original(self, path: str) -> bytes | None:
        if path not in self.originals:
            try:
                root = self.shelf.place.root
                self.originals[path] = files.read_memory(root, path) if self._only else self.shelf.content(path)
            except OSError as error:
                raise ReadOnlyError(
                    f"Nothing was changed: {error.filename} cannot be read ({error.strerror})."
                ) from error
        return self.originals[path]

    def file(self, path: str) -> MemoryFile:
        if path not in self.files:
            self.files[path] = MemoryFile(path, self.original(path))
            self.before[path] = list(self.files[path].blocks)
        return self.files[path]

    def put(self, path: str, data: bytes | None) -> None:
        self.original(path)
        self.given[path] = data

    def restore(self, path: str, data: bytes | None) -> None:
        self.put(path, data)
        self.restored.add(path)
        if kinds.kind_of(path) in kinds.ENTRY_KINDS:
            self.file(path)
            self.files[path] = MemoryFile(path, data)

    def find(self, entry_id: str) -> Entry | None:
        """An entry as this draft has it."""
        indexed = None if self._only else self.shelf.get(entry_id)
        if path := indexed.path if indexed else self._only:
            self.file(path)
        wanted = indexed.id if indexed else entry_id
        return next((block.entry for file in self.files.values() if (block := file.find(wanted))), None)

    def get(self, entry_id: str) -> Entry:
        entry = self.find(entry_id) or self.shelf.get(entry_id)
        if entry is None:
            raise NotFoundError(f"{self.shelf.place.root} has no entry {entry_id}. Find its id with `memskill search`.")
        return entry

    def add(self, entry: Entry, lines: list[str] | None = None, *, before: str = "") -> None:
        project = self.shelf.place.project.replace("\\", "/").rpartition("/")[2]
        self.file(entry.path).add(entry, lines, before=before, project=project)

    def update(self, entry: Entry) -> None:
        self.file(entry.path).revise(entry)

    def remove(self, entry: Entry) -> None:
        self.file(entry.path).remove(entry.id)

    def touched(self, only: str = "") -> list[tuple[Entry | None, Entry | None]]:
        """Each entry that differs, before and after: in the whole vault, or in one file."""
        paths = [only] if only else self.files
        old = {block.id: block for path in paths for block in self.before[path]}
        new = {block.id: block for path in paths for block in self.files[path].blocks}
        pairs = ((old.get(key), new.get(key)) for key in old | new)
        differing = ((a, b) for a, b in pairs if not (a and b and (a.path, a.lines) == (b.path, b.lines)))
        return [(a.entry if a else None, b.entry if b else None) for a, b in differing]

    def versions(self) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Each file that differs, before and after."""
        contents = {**self.given, **{path: file.encode() for path, file in self.files.items()}}
        return {path: (self.originals[path], data) for path, data in contents.items() if data != self.originals[path]}

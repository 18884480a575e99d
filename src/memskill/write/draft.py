"""A change while it is being made: edits to files, held in memory until they are written together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial

from memskill import kinds
from memskill.entry import Entry, Link
from memskill.errors import FormatError, NotFoundError, ReadOnlyError
from memskill.formats import links
from memskill.formats.listings import Category
from memskill.formats.memory_file import Block, MemoryFile
from memskill.search import graph
from memskill.search.shelf import Shelf
from memskill.storage import files
from memskill.text import secrets
from memskill.text.terms import keywords
from memskill.write.rule_edits import RuleEdit

# Past this, an entry is linked only on request, so that none grows into a hub.
_MOST_AUTOMATIC_LINKS = 8
_ALSO_ABOUT = "related: also about "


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
        self.rule_edits: list[RuleEdit] = []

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

    def link(self, source_id: str, target: Entry, note: str) -> None:
        """List a link in one entry. A link that is there already only takes the new note."""
        source = self.get(source_id)
        others = self._other_links(source, target)
        link = Link(target=self.shelf.read(lambda index: graph.target_for(index, target)), note=note)
        if link not in source.links and (note or others == source.links):
            self.update(source._replace(links=(*others, link)))

    def unlink(self, source_id: str, target: Entry) -> None:
        source = self.get(source_id)
        if (others := self._other_links(source, target)) != source.links:
            self.update(source._replace(links=others))

    def _other_links(self, source: Entry, target: Entry) -> tuple[Link, ...]:
        return self.shelf.read(
            lambda index: tuple(k for k in source.links if not graph.leads_to(index, k.target, target, source.path))
        )

    def link_close(self, entry: Entry, close: Sequence[Entry]) -> None:
        """Link a new entry with those that are close to it. An adopted note is pointed at, but not edited unasked."""
        for other in close:
            is_full = len(other.links) >= _MOST_AUTOMATIC_LINKS
            if is_full or other.namespace != entry.namespace or not self.find(other.id):
                continue
            self.link(entry.id, other, link_note(entry, other))
            if not self.shelf.layout.adopts(other.path):
                with suppress(FormatError):
                    self.link(other.id, entry, link_note(other, entry))

    def renew_link_notes(self, entry: Entry, withdrawn: Collection[str]) -> None:
        """Say anew why an edited entry and another are linked, where we said it with words that it no longer has."""

        def is_stale(link: Link) -> bool:
            words = link.note.removeprefix(_ALSO_ABOUT).split(", ")
            return link.note.startswith(_ALSO_ABOUT) and any(word in withdrawn for word in words)

        near = self.shelf.read(lambda index: [*graph.linked(index, entry), *graph.backlinks(index, entry)])
        for other_id in dict.fromkeys(other.id for other in near):
            for ends in ((entry.id, other_id), (other_id, entry.id)):
                source, target = map(self.find, ends)
                if not source or not target or source.status == "conflict" or source.path in self.restored:
                    continue
                others, note = self._other_links(source, target), link_note(source, target)
                renewed = tuple(k._replace(note=note) if k not in others and is_stale(k) else k for k in source.links)
                if renewed != source.links:
                    self.update(source._replace(links=renewed))

    def retarget(self, source: Entry, change: Callable[[str], str]) -> None:
        """Pass the target of each link in an entry through `change`, and leave every other byte."""
        file = self.file(source.path)
        block = file.find(source.id)
        if block and not block.conflict:
            if (lines := links.retarget(block.lines, change)) != block.lines:
                file.rewrite(source.id, lines)
        elif not file.blocks and file.exists:
            # A file with no entries of its own, such as MEMORY.md, still has links.
            file.document.splice(0, len(file.document.lines), links.retarget(file.document.lines, change))
            self.files[source.path] = MemoryFile(source.path, file.encode())

    def redirect(self, old: Entry, new: Entry, sources: Iterable[Entry]) -> None:
        """Point the links to `old` that these entries hold at `new`: the same entry under a new name, or another."""
        address = self.shelf.read(lambda index: graph.target_for(index, new))
        # A note keeps its file's name when its title changes, so only the links by title have to follow.
        by_title_only = old.id == new.id and links.address(old) == links.address(new)
        keeps_headings = old.id == new.id and kinds.kind_of(old.path) == kinds.kind_of(new.path) == kinds.NOTE

        def renamed(source: Entry, target: str) -> str:
            names_file = links.key(target).partition("#")[0] in links.keys(old)
            if by_title_only and (names_file or links.title_key(target) != links.title_key(old.title)):
                return target
            if not self.shelf.read(lambda index: graph.leads_to(index, target, old, source.path)):
                return target
            if "|" in address:
                return address
            name, _, shown = target.partition("|")
            heading = name.removesuffix("\\").partition("#")[2]
            result = f"{address}#{heading}" if heading and keeps_headings else address
            if shown not in ("", old.id):
                # In a table, the bar is escaped.
                result += f"\\|{shown}" if name.endswith("\\") else f"|{shown}"
            return result

        for source in sources:
            self.retarget(self.find(source.id) or source, partial(renamed, source))


def link_note(source: Entry, target: Entry) -> str:
    """A note's list of connections says how each relates. mem-skill's `Related` holds bare links."""
    if kinds.kind_of(source.path) != kinds.NOTE:
        return ""
    ours, theirs = (keywords(secrets.mask(f"{each.title}\n{each.text}"), 50) for each in (source, target))
    shared = [word for word in ours if word in theirs]
    return _ALSO_ABOUT + ", ".join(shared[:3]) if shared else "related: on a similar subject"

"""Projects: the top-level folders that have a journal of their own; and the upkeep of journals."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from memskill import clock, kinds
from memskill.entry import Entry
from memskill.errors import ConflictError, NotFoundError, RefusedError, UsageError
from memskill.formats import frontmatter, journal
from memskill.formats.document import Document
from memskill.formats.journal import Drift
from memskill.formats.memory_file import END, Block, MemoryFile
from memskill.kinds import ARCHIVE, JOURNAL_FILE
from memskill.results import Saved
from memskill.storage.places import Place
from memskill.write import screen
from memskill.write.change import Writer
from memskill.write.draft import Draft

_UNPORTABLE = r'[<>:"/\\|?*#^\[\]]'
_DEVICE = r"(?i)(?:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\..*)?"
_LONGEST_NAME = 80
# The whole folder passes through history, so that the move can be undone.
_MOST_FILES, _MOST_BYTES = 2000, 20_000_000


def names(root: str, *, archived: bool = False) -> list[str]:
    top = os.path.join(root, ARCHIVE) if archived else root
    found = sorted(os.listdir(top), key=str.casefold) if os.path.isdir(top) else []
    return [name for name in found if name[0] not in "._" and os.path.isfile(os.path.join(top, name, JOURNAL_FILE))]


def named(root: str, name: str, *, archived: bool = False) -> str:
    """A project's name as its folder spells it."""
    known = names(root, archived=archived)
    matches = [each for each in known if each.casefold() == name.rstrip("/").casefold()]
    if matches:
        return name if name in matches else matches[0]
    if not archived and name.casefold() in map(str.casefold, names(root, archived=True)):
        raise NotFoundError(
            f'The project {name!r} is archived. Bring it back with `memskill project restore "{name}"`.'
        )
    message = f"There is no {'archived project' if archived else 'project'} {name!r}."
    if known:
        message += f" There are: {', '.join(known)}."
    elif not archived:
        message += " Make one with `memskill project new`."
    raise NotFoundError(message)


def journal_for(place: Place, folder: str, project: str = "") -> str:
    """The journal of a named project, or of that nearest to a folder. An empty string leaves the choice open."""
    name = named(place.root, project) if project else _nearest(place.root, place.project, folder)
    return f"{name}/{JOURNAL_FILE}" if name else ""


def _nearest(root: str, project: str, folder: str) -> str:
    """The project that a folder is in, or else one that has the name of that folder or of one above it."""
    top = next((top for top in (root, project) if folder.startswith(top + os.sep)), "")
    known = {name.casefold(): name for name in names(root)} if top else {}
    parts = folder[len(top) :].casefold().split(os.sep)
    return next((known[part] for part in (parts if top == root else reversed(parts)) if part in known), "")


def _fault(name: str, taken: set[str]) -> str:
    if found := re.search(_UNPORTABLE, name):
        return f"holds {found[0]}, which some file systems or wikilinks cannot"
    if not name or name[0] in "._" or name[-1] == ".":
        return "is empty, starts with a dot or an underscore, or ends with a dot"
    if re.fullmatch(_DEVICE, name):
        return "is a device's on Windows"
    if len(name) > _LONGEST_NAME:
        return f"is longer than {_LONGEST_NAME} characters"
    if name.casefold() in taken:
        return "is taken, perhaps in other letter case or in the archive"
    return "ends with a space" if name != name.strip() else ""


def new(writer: Writer, name: str, purpose: str) -> Saved:
    with writer.changing() as draft:
        root, layout = writer.place.root, writer.shelf.layout
        ours = (kinds.KNOWLEDGE, kinds.EXPERIENCE, layout.notes, layout.log, "journal", JOURNAL_FILE)
        taken = {each.casefold() for each in (*os.listdir(root), *names(root, archived=True), *ours)}
        folder = os.path.join(root, name)
        if name in os.listdir(root) and os.path.isdir(folder) and name not in (*ours, *names(root)):
            # A folder of code or notes can be given a journal, and keeps all that it has.
            taken -= {name.casefold()} - set(map(str.casefold, names(root, archived=True)))
        if fault := _fault(name, taken):
            raise UsageError(f"The name {name!r} {fault}. Choose another.")
        path = f"{name}/{JOURNAL_FILE}"
        draft.put(path, _encoded(journal.blank(path)))
        if not os.path.isdir(folder):
            draft.put(f"{name}/README.md", _encoded(_readme(writer, name, purpose)))
        return writer.commit(draft, "project", f"Started the project {name}", outcome="created")


def _encoded(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _confidence(writer: Writer) -> str:
    return "confirmed" if writer.actor.by == "user" else "probable"


def _readme(writer: Writer, name: str, purpose: str) -> list[str]:
    lines = ["---", "type: project", "status: active", f"created: {clock.today()}", f"updated: {clock.today()}"]
    lines.append(f"confidence: {_confidence(writer)}")
    if writer.actor.author:
        lines.append(f"owner: {frontmatter.scalar(writer.actor.author)}")
    lines += ["---", "", f"# {name}", "", "## Current objective", ""]
    if purpose:
        lines += [purpose, ""]
    lines += ["## Key dates", "", "## Constraints an agent must know", "", "## Running record", ""]
    return [*lines, f"See [the journal]({JOURNAL_FILE})."]


def _contents(root: str, folder: str) -> list[str]:
    found, size = [], 0
    for top, folders, files in os.walk(os.path.join(root, folder)):
        for name in (*folders, *files):
            full = os.path.join(top, name)
            path = os.path.relpath(full, root).replace(os.sep, "/")
            if name == ".git" or os.path.islink(full) or not (os.path.isfile(full) or os.path.isdir(full)):
                raise RefusedError(f"Nothing was moved: {path} is no plain file or folder. Move it out first.")
            if name in files:
                found.append(path)
                size += os.path.getsize(full)
        if len(found) > _MOST_FILES or size > _MOST_BYTES:
            raise RefusedError(
                f"Nothing was moved: {folder} holds more than {_MOST_FILES:,} files or {_MOST_BYTES // 10**6} MB, "
                "which is too much to keep for an undo. Move the folder by hand."
            )
    return found


def _moved(draft: Draft, path: str, is_memory: bool, status: str) -> bytes | None:
    """A file's bytes for its new place. Its entries take their ids along."""
    data = draft.original(path)
    if is_memory and kinds.kind_of(path) in kinds.ENTRY_KINDS:
        file = MemoryFile(path, data)
        for entry in [block.entry for block in file.blocks if not block.has_id]:
            file.revise(entry)
        data = file.encode()
    if path.removeprefix(f"{ARCHIVE}/").partition("/")[2] not in (JOURNAL_FILE, "README.md"):
        return data
    document = Document(path, data or b"")
    if (span := frontmatter.span(document.lines)) and "status" in frontmatter.read(document.lines)[0]:
        document.splice(0, span, frontmatter.write(document.lines[:span], "status", status))
    return document.encode()


def move(writer: Writer, given: str, *, to_archive: bool, preview: bool = False) -> tuple[Saved, list[str]]:
    """Archive or restore a project, under the same name. Also return the files that move."""
    writer.require_history("moving a project")
    with writer.changing() as draft:
        root = writer.place.root
        name = named(root, given, archived=not to_archive)
        source, target = (name, f"{ARCHIVE}/{name}") if to_archive else (f"{ARCHIVE}/{name}", name)
        if os.path.lexists(os.path.join(root, target)) and _contents(root, target):
            raise ConflictError(f"Nothing was moved: {target} is there already. Rename one of the two.")
        paths, memory = _contents(root, source), writer.shelf.read(lambda index: index.blobs())
        message = f"{'Archived' if to_archive else 'Restored'} the project {name}"
        if preview:
            return Saved(outcome="unchanged", message=message), paths
        for path in paths:
            data = _moved(draft, path, path in memory, "archived" if to_archive else "active")
            put = draft.restore if path in memory else draft.put
            put(path, None)
            put(target + path[len(source) :], data)
        title, confidence = screen.line(message, "The title"), _confidence(writer)
        status = Entry(title=title, text=f"{message}.", type="status", source="memskill project")
        draft.add(writer.stamped(status._replace(path=f"{target}/{JOURNAL_FILE}"), confidence))
        if JOURNAL_FILE in memory:
            draft.add(writer.stamped(status._replace(path=JOURNAL_FILE), confidence))
        return writer.commit(draft, "project", message, outcome="updated"), paths


def _paths(draft: Draft) -> list[str]:
    return sorted(p for p in draft.shelf.read(lambda index: index.blobs()) if kinds.kind_of(p) == kinds.JOURNAL)


def live_journals(draft: Draft) -> list[str]:
    """The journals outside the archive."""
    return [path for path in _paths(draft) if path == kinds.journal_of(path) and not kinds.is_archived(path)]


def _entries(draft: Draft, path: str) -> list[Entry]:
    """With those of its month files, newest first."""
    months = [each for each in reversed(_paths(draft)) if each != path and kinds.journal_of(each) == path]
    return [entry for each in (path, *months) for entry in draft.file(each).entries]


def drift(draft: Draft, paths: Iterable[str]) -> list[Drift]:
    return [journal.drift(draft.file(path).document, _entries(draft, path)) for path in paths]


def regenerate(draft: Draft, path: str) -> None:
    file = draft.file(path)
    journal.regenerate_state(file.document, _entries(draft, path), file.blocks[0].start if file.blocks else None)
    draft.restore(path, file.encode())


def mend_journals(writer: Writer, paths: Sequence[str]) -> Saved:
    with writer.changing() as draft:
        for path in paths:
            regenerate(draft, path)
        return writer.commit(draft, "project", f"Regenerated Current state in {', '.join(paths)}", outcome="updated")


def _overflow(blocks: list[Block], size: int, most: int, keep: int) -> list[Block]:
    leaving = []
    for block in reversed(blocks[keep:]):
        if size <= most:
            break
        leaving.append(block)
        size -= sum(len(line.encode("utf-8", "replace")) + 1 for line in block.lines) + 1
    return leaving


def _roll(draft: Draft, entry: Entry) -> None:
    file = draft.file(entry.path)
    month = draft.file(f"{entry.path.removesuffix(kinds.JOURNAL_FILE)}journal/{entry.date[:7]}.md")
    twin = next((each for each in month.entries if (each.date, each.title) == (entry.date, entry.title)), None)
    is_copy = twin is not None and twin.text == entry.text
    if twin and not is_copy and not (twin.created and entry.created and twin.id != entry.id):
        raise ConflictError(
            f'Nothing was changed: {month.path} already has "{entry.date} — {entry.title}", with other text. '
            "Make the two the same, or give one another title."
        )
    if not is_copy:
        file.revise(entry)
        older = next((each.id for each in month.entries if each.date <= entry.date), END)
        draft.add(entry._replace(path=month.path), file.lines_of(entry.id), before=older)
    draft.remove(entry)


def rotate(
    writer: Writer, paths: Sequence[str], most: int, keep: int, *, preview: bool
) -> tuple[Saved, dict[str, int]]:
    """Move the oldest entries out until each journal is small enough. Also return how many leave each."""
    writer.require_history("rotation")
    with writer.changing() as draft:
        counts = {}
        for path in paths or live_journals(draft):
            file = draft.file(path)
            leaving = [block.entry for block in _overflow(file.blocks, len(draft.original(path) or b""), most, keep)]
            for entry in leaving:
                _roll(draft, entry)
            if leaving:
                at, lines = journal.with_link_to_months(file.document.lines)
                file.document.splice(at, at, lines)
                draft.restore(path, file.encode())
                counts[path] = len(leaving)
        if preview or not counts:
            return Saved(outcome="unchanged"), counts
        message = f"Moved {sum(counts.values())} older entries of {', '.join(counts)} to month files"
        return writer.commit(draft, "project", message, outcome="updated"), counts

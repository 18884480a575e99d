"""Upkeep of journals: the drift check of `Current state`, and moving old entries to month files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from memskill import kinds
from memskill.entry import Entry
from memskill.errors import ConflictError
from memskill.formats import current_state, journal
from memskill.formats.current_state import Drift
from memskill.formats.memory_file import END, Block
from memskill.results import Saved
from memskill.write.change import Writer
from memskill.write.draft import Draft


def _paths(draft: Draft) -> list[str]:
    return sorted(p for p in draft.shelf.read(lambda index: index.blobs()) if kinds.kind_of(p) == kinds.JOURNAL)


def live(draft: Draft) -> list[str]:
    """The journals outside the archive."""
    return [path for path in _paths(draft) if path == kinds.journal_of(path) and not kinds.is_archived(path)]


def _entries(draft: Draft, path: str) -> list[Entry]:
    """With those of its month files, newest first."""
    months = [each for each in reversed(_paths(draft)) if each != path and kinds.journal_of(each) == path]
    return [entry for each in (path, *months) for entry in draft.file(each).entries]


def drift(draft: Draft, paths: Iterable[str]) -> list[Drift]:
    return [current_state.drift(draft.file(path).document, _entries(draft, path)) for path in paths]


def regenerate(draft: Draft, path: str) -> None:
    file = draft.file(path)
    current_state.regenerate(file.document, _entries(draft, path), file.blocks[0].start if file.blocks else None)
    draft.restore(path, file.encode())


def mend(writer: Writer, paths: Sequence[str]) -> Saved:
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
        for path in paths or live(draft):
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

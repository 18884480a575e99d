"""Lint for the lists, against the files: both `_index.json`, `MEMORY.md`, and each `Current state`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import unquote

from memskill import ids, kinds
from memskill.curate.snapshot import Snapshot
from memskill.entry import Entry
from memskill.formats import listings
from memskill.formats.document import Document
from memskill.formats.listings import EXPERIENCE_INDEX, KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.reports.upkeep import INFO, WARNING, Finding, Fix, named
from memskill.write import derived, projects
from memskill.write.draft import Draft

_ROW = re.compile(r"[-*] \[(?:[^\]\\]|\\.)*\]\((?:\./)?([^):#]+\.md)\)")


def _topics(snapshot: Snapshot) -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {path: [] for path in snapshot.paths if kinds.kind_of(path) == kinds.TOPIC}
    for entry in snapshot.entries.values():
        # A file with no entries is indexed as one, under an id that comes from its path alone.
        if entry.path in found and (entry.source != f"file:{entry.path}" or entry.id != ids.derived_id(entry.path)):
            found[entry.path].append(entry)
    return found


def _edit(listing: str, change: Callable[[Catalog], None], draft: Draft) -> None:
    catalog = Catalog(listing, draft.given.get(listing) or draft.original(listing))
    change(catalog)
    draft.put(listing, catalog.encode())


def _wrong(check: str, listing: str, message: str, does: str, change: Callable[[Catalog], None]) -> Finding:
    fix = Fix(does=does, apply=partial(_edit, listing, change), safe=True)
    return Finding(check=check, severity=WARNING, message=message, path=listing, fixes=(fix,))


def catalogs(snapshot: Snapshot) -> Iterator[Finding]:
    topics = _topics(snapshot)
    for listing in (KNOWLEDGE_INDEX, EXPERIENCE_INDEX):
        catalog, folder = Catalog(listing, snapshot.read(listing)), listing.partition("/")[0]
        if catalog.broken:
            continue
        rows, counts = {row.file: row for row in catalog.categories}, catalog.counts
        here = {path.partition("/")[2]: entries for path, entries in topics.items() if path.startswith(f"{folder}/")}
        for name, row in rows.items():
            unused = not counts.get(name) and any(starter.file == name for starter in STARTERS)
            if (
                name in here
                and snapshot.paths[f"{folder}/{name}"]
                and counts.get(name, len(here[name])) != len(here[name])
            ):
                message = f"{listing} counts {counts[name]} for {name}, which has {len(here[name])}."
                recount = partial(Catalog.count, category=row, count=len(here[name]))
                yield _wrong("index", listing, message, "Correct the count", recount)
            elif not unused and not os.path.lexists(os.path.join(snapshot.layout.root, folder, name)):
                message = f"{listing} lists {name}, which is not there."
                yield _wrong("orphan", listing, message, "Drop the row", partial(Catalog.drop, file=name))
        for name, entries in here.items():
            if entries and name not in rows and name[0] != "_" and not kinds.is_conflict_copy(name):
                message = f"{folder}/{name} has no row in {listing}, so mem-skill never loads it."
                yield _wrong("orphan", listing, message, "Add the row", partial(_add_row, entries))
        total = sum(count for count in counts.values() if isinstance(count, int))
        real = sum(len(entries) for name, entries in here.items() if not kinds.is_conflict_copy(name))
        if listing == KNOWLEDGE_INDEX and catalog.total not in (None, total, real):
            message = f"{listing} has a total of {catalog.total}, and there are {real} entries."
            yield _wrong("index", listing, message, "Correct the total", Catalog.add_up)


def _add_row(entries: list[Entry], catalog: Catalog) -> None:
    catalog.count(derived.row_for(entries[0].path, entries[:3]), len(entries))


def thin(snapshot: Snapshot) -> Iterator[Finding]:
    categories = {path: entries for path, entries in _topics(snapshot).items() if entries and entries[0].category}
    for path, entries in categories.items() if len(categories) > 1 else ():
        if len(entries) == 1 and entries[0].status == "active":
            how = f"memskill move {entries[0].id} --category NAME"
            message = f"{path} holds only {named(entries[0])}. Add to it, or fold it into another with `{how}`."
            yield Finding(check="thin-category", severity=INFO, message=message, entries=(entries[0],))


def _edit_list(listing: str, change: Callable[[Document], object], draft: Draft) -> None:
    document = Document(listing, draft.given.get(listing) or draft.original(listing) or b"")
    change(document)
    draft.put(listing, document.encode())


def _drop_line(line: str, document: Document) -> None:
    if line in document.lines:
        document.splice(at := document.lines.index(line), at + 1, [])


def memory_list(snapshot: Snapshot) -> Iterator[Finding]:
    listing = f"{snapshot.layout.notes}/MEMORY.md".lstrip("/")
    data = snapshot.read(listing)
    if data is None:
        return
    document = Document(listing, data)
    for n, line in enumerate(document.lines):
        row = _ROW.match(line)
        if row and not os.path.lexists(os.path.join(snapshot.layout.root, snapshot.layout.notes, unquote(row[1]))):
            # The line may be all that is left of the note.
            fix = Fix(does="Drop the line", apply=partial(_edit_list, listing, partial(_drop_line, line)))
            message = f"{listing} lists {row[1]}, which is not there."
            yield Finding(check="orphan", severity=WARNING, message=message, path=listing, line=n + 1, fixes=(fix,))
    # A list that is near the most that Claude Code loads leaves notes out on purpose.
    if len(document.lines) >= listings.MOST_LINES or len(data) > listings.MOST_BYTES - 300:
        return
    text = unquote(document.text)
    for entry in snapshot.current.values():
        is_note = kinds.kind_of(entry.path) == kinds.NOTE and not snapshot.layout.adopts(entry.path)
        if is_note and entry.path.rpartition("/")[2] not in text:
            add = partial(listings.follow_note, before=None, after=entry)
            fix = Fix(does="List it", apply=partial(_edit_list, listing, add), safe=True)
            message = f"{entry.path} is not listed in {listing}."
            yield Finding(check="orphan", severity=WARNING, message=message, entries=(entry,), fixes=(fix,))


def current_state(snapshot: Snapshot, draft: Draft) -> Iterator[Finding]:
    readable = [path for path in projects.live_journals(draft) if snapshot.paths[path]]
    for drift in (each for each in projects.drift(draft, readable) if each.status != "OK"):
        # It drops the bullets that cite a superseded decision, and those may be in the user's own words.
        fix = Fix(does="Regenerate it", apply=partial(projects.regenerate, path=drift.path))
        message = f"The Current state of {drift.path} has drifted: {drift.reason}."
        yield Finding(check="current-state", severity=WARNING, message=message, path=drift.path, fixes=(fix,))

"""What follows from a change to entries: links to them, the index files, `MEMORY.md` and `Current state`."""

from __future__ import annotations

from memskill import kinds
from memskill.entry import Entry
from memskill.formats import current_state, links, memory_index
from memskill.formats.catalog import Catalog, Category
from memskill.formats.document import Document
from memskill.results import Notice
from memskill.search import categories, graph
from memskill.text import secrets
from memskill.text.keywords import keywords
from memskill.write import linking, summaries, withdrawing
from memskill.write.draft import Draft


def follow(draft: Draft) -> list[Notice]:
    for old, new in draft.touched():
        if old and new and (withdrawn := withdrawing.lost_words([old], [new])):
            linking.reword(draft, new, withdrawn)
    notices = withdrawing.rename_files(draft)
    for old, new in draft.touched():
        if old and (new is None or (old.text, old.status) != (new.text, new.status)):
            summaries.follow(draft, old, new)
        if old and (new is None or (links.address(old), old.title) != (links.address(new), new.title)):
            _relink(draft, old, new)
    journals: dict[str, tuple[list[Entry], list[Entry]]] = {}
    for path, file in list(draft.files.items()):
        touched = draft.touched(path)
        before, after = ([entry for pair in touched if (entry := pair[side])] for side in (0, 1))
        if before == after and file.exists == (draft.originals[path] is not None):
            continue
        if file.kind == kinds.TOPIC:
            notices += _count(draft, path)
        elif file.kind == kinds.JOURNAL:
            sides = journals.setdefault(kinds.journal_of(path), ([], []))
            sides[0].extend(before)
            sides[1].extend(after)
        elif file.kind == kinds.NOTE and path.rpartition("/")[0] == draft.shelf.layout.notes:
            notices += _list(draft, path, next(iter(before), None), next(iter(after), None))
    for path, (before, after) in journals.items():
        if path not in draft.restored and (file := draft.file(path)).exists:
            current_state.follow(file.document, before, after, is_empty=not file.blocks)
    return notices


def _relink(draft: Draft, old: Entry, new: Entry | None) -> None:
    """Point the links to an entry at its new name, or take them out of link lists if it is gone."""
    read = draft.shelf.read
    sources = read(lambda index: graph.backlinks(index, old))
    if new:
        linking.redirect(draft, old, new, [*sources, old])
        return
    for source in sources:
        entry = draft.find(source.id)
        if entry and entry.status != "conflict":
            linking.disconnect(draft, entry.id, old)


def _count(draft: Draft, path: str) -> list[Notice]:
    file = draft.files[path]
    if not any(line.strip() for line in file.document.lines) and path not in draft.restored:
        file.exists = False
    folder, _, name = path.partition("/")
    listing = f"{folder}/_index.json"
    if listing in draft.restored:
        return []
    catalog = Catalog(listing, draft.given.get(listing) or draft.original(listing))
    if catalog.broken:
        return [Notice(code="bad-file", message=str(catalog.document.problems[0]))]
    if file.exists:
        earlier = next((r for r in Catalog(listing, draft.earlier.get(listing)).categories if r.file == name), None)
        catalog.count(
            draft.categories.get(path) or earlier or row_for(path, [block.entry for block in file.blocks[:3]]),
            len(file.blocks),
        )
        withdrawing.follow_keywords(draft, path, catalog, earlier)
    else:
        catalog.drop(name)
    draft.put(listing, catalog.encode())
    return []


def row_for(path: str, entries: list[Entry]) -> Category:
    folder, _, name = path.partition("/")
    words = tuple(
        dict.fromkeys(tag for entry in map(secrets.masked, entries) for tag in entry.tags or keywords(entry.title))
    )
    if folder == kinds.EXPERIENCE:
        skill = entries[0].skill if entries else name.removesuffix(".md").removeprefix("skill-")
        return Category(id=skill, name=skill, keywords=words, file=name)
    return categories.new(name.removesuffix(".md"), words)._replace(id=name.removesuffix(".md"), file=name)


def _list(draft: Draft, path: str, before: Entry | None, after: Entry | None) -> list[Notice]:
    listing = f"{path.rpartition('/')[0]}/MEMORY.md".lstrip("/")
    was_unlisted = before is None and path in draft.restored and listing not in draft.earlier
    if listing in draft.restored or was_unlisted:
        return []
    document = Document(listing, draft.given.get(listing, draft.original(listing)) or b"")
    before, after = (entry and secrets.masked(entry) for entry in (before, after))
    fits = memory_index.follow(document, before, after, Document(listing, draft.earlier.get(listing) or b""))
    draft.put(listing, document.encode() if document.lines else None)
    message = f"{listing} is as long as Claude Code will load, so it does not list {path}. memskill still recalls it."
    return [] if fits else [Notice(code="list-full", message=message)]

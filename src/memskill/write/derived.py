"""What follows from a change to entries: links, summaries, index files, `MEMORY.md`, `Current state` and `log.md`.

Words that leave a vault also leave what was made of them: files' names, categories' keywords and the log. These are
committed and synced, so they would go on telling what the user took back. History keeps the words.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from memskill import kinds
from memskill.entry import Entry, lead
from memskill.formats import frontmatter, journal, links, listings
from memskill.formats.document import Document
from memskill.formats.listings import STARTERS, Catalog, Category
from memskill.formats.memory_file import MemoryFile
from memskill.kinds import SUMMARY_SOURCE
from memskill.results import Notice
from memskill.search import categories, graph
from memskill.storage import files
from memskill.storage.history import History
from memskill.text import claims, secrets
from memskill.text.terms import STOP, keywords, words
from memskill.write import placement
from memskill.write.draft import Draft

_LONGEST_SUMMARY_LINE = 200
# In private state: the log as it last was when it named nothing withdrawn.
_CHECKED = "log-checked.json"
# Other tools record, update and read, but only memskill logs these.
_OWN_OPS = ("forget", "undo", "move", "link", "confirm")
_STARTERS = {f"{kinds.KNOWLEDGE}/{starter.file}": starter for starter in STARTERS}
# These names are made of nobody's words.
_GENERIC = {*_STARTERS, *(starter.file for starter in STARTERS), kinds.JOURNAL_FILE}


def follow(draft: Draft) -> list[Notice]:
    """Add to a draft all that follows from its entries, but for the line in the log."""
    for old, new in draft.touched():
        if old and new and (withdrawn := _lost_words([old], [new])):
            draft.renew_link_notes(new, withdrawn)
    notices = _rename_files(draft)
    for old, new in draft.touched():
        if old and (new is None or (old.text, old.status) != (new.text, new.status)):
            _follow_in_summaries(draft, old, new)
        if old and (new is None or (links.address(old), old.title) != (links.address(new), new.title)):
            _relink(draft, old, new)
    journals: dict[str, tuple[list[Entry], list[Entry]]] = {}
    for path, file in list(draft.files.items()):
        touched = draft.touched(path)
        before, after = [old for old, _ in touched if old], [new for _, new in touched if new]
        if before == after and file.exists == (draft.originals[path] is not None):
            continue
        if file.kind == kinds.TOPIC:
            notices += _count(draft, path)
        elif file.kind == kinds.JOURNAL:
            all_before, all_after = journals.setdefault(kinds.journal_of(path), ([], []))
            all_before += before
            all_after += after
        elif file.kind == kinds.NOTE and path.rpartition("/")[0] == draft.shelf.layout.notes:
            notices += _list(draft, path, before[0] if before else None, after[0] if after else None)
    for path, (before, after) in journals.items():
        if path not in draft.restored and (file := draft.file(path)).exists:
            journal.follow_decisions(file.document, before, after, is_empty=not file.blocks)
    return notices


def _relink(draft: Draft, old: Entry, new: Entry | None) -> None:
    """Point the links to an entry at its new name, or take them out of link lists if it is gone."""
    sources = draft.shelf.read(lambda index: graph.backlinks(index, old))
    if new:
        draft.redirect(old, new, [*sources, old])
        return
    for source in sources:
        entry = draft.find(source.id)
        if entry and entry.status != "conflict":
            draft.unlink(entry.id, old)


def _count(draft: Draft, path: str) -> list[Notice]:
    """Bring a topic file's row in `_index.json` up to date."""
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
        _follow_keywords(draft, path, catalog, earlier)
    else:
        catalog.drop(name)
    draft.put(listing, catalog.encode())
    return []


def row_for(path: str, entries: list[Entry]) -> Category:
    """A row of `_index.json` for a topic file that has none."""
    folder, _, name = path.partition("/")
    words = tuple(
        dict.fromkeys(tag for entry in map(secrets.masked, entries) for tag in entry.tags or keywords(entry.title))
    )
    if folder == kinds.EXPERIENCE:
        skill = entries[0].skill if entries else name.removesuffix(".md").removeprefix("skill-")
        return Category(id=skill, name=skill, keywords=words, file=name)
    return categories.new(name.removesuffix(".md"), words)._replace(id=name.removesuffix(".md"), file=name)


def _list(draft: Draft, path: str, before: Entry | None, after: Entry | None) -> list[Notice]:
    """Bring a note's line in `MEMORY.md` up to date."""
    listing = f"{path.rpartition('/')[0]}/MEMORY.md".lstrip("/")
    was_unlisted = before is None and path in draft.restored and listing not in draft.earlier
    if listing in draft.restored or was_unlisted:
        return []
    document = Document(listing, draft.given.get(listing, draft.original(listing)) or b"")
    before, after = (secrets.masked(entry) if entry else None for entry in (before, after))
    fits = listings.follow_note(document, before, after, Document(listing, draft.earlier.get(listing) or b""))
    draft.put(listing, document.encode() if document.lines else None)
    message = f"{listing} is as long as Claude Code will load, so it does not list {path}. memskill still recalls it."
    return [] if fits else [Notice(code="list-full", message=message)]


def summary_line(source: Entry, target: str) -> str:
    opening = links.WIKILINK.sub(r"\1", lead(secrets.mask(source.text or source.title), _LONGEST_SUMMARY_LINE)).replace(
        "`", ""
    )
    return f"- {opening} ([[{target}]])"


def _follow_in_summaries(draft: Draft, old: Entry, new: Entry | None) -> None:
    """A summary must not go on saying what its source no longer does."""
    read = draft.shelf.read
    for found in read(lambda index: graph.backlinks(index, old)):
        summary = draft.find(found.id) if found.source == SUMMARY_SOURCE and found.path not in draft.restored else None
        if summary is None or summary.status == "conflict":
            continue
        lines = []
        for each in summary.text.split("\n"):
            targets = links.inline(each)
            target = targets[-1] if targets else ""
            if not read(lambda index: graph.leads_to(index, target, old)):  # noqa: B023 - it is called at once
                lines.append(each)
            elif new and new.status == "active":
                lines.append(summary_line(new, target))
        status = "archived" if not lines and summary.status == "active" else summary.status
        draft.update(summary._replace(text="\n".join(lines) or summary.title, status=status))


def _words(*texts: str) -> set[str]:
    """Whole, as keywords have them, and in the pieces of which a file's name is made."""
    whole = words("\n".join(texts).casefold())
    return {*whole, *re.findall(r"[^\W_]+", " ".join(whole)), *keywords("\n".join(texts), 1000)}


def _words_of(entries: Iterable[Entry]) -> set[str]:
    return {word for entry in entries for word in _words(entry.title, entry.body, *entry.tags)}


def _lost_words(before: Iterable[Entry], after: Iterable[Entry]) -> set[str]:
    """What only the first of these say."""
    before, after = list(before), list(after)
    if [(e.title, e.body, e.tags) for e in before] == [(e.title, e.body, e.tags) for e in after]:
        return set()
    lost = _words_of(before) - STOP
    for entry in after:
        if not lost:
            break
        text = "\n".join([entry.title, entry.body, *entry.tags]).casefold()
        if any(word in text for word in lost):
            lost -= _words_of([entry])
    return lost


def _lost_from(draft: Draft, path: str) -> set[str]:
    pairs = [(old, new) for old, new in draft.touched(path) if old and (not new or _lost_words([old], [new]))]
    return _lost_words((old for old, _ in pairs), draft.files[path].entries) if pairs else set()


def _stem(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".md")


def _rename_files(draft: Draft) -> list[Notice]:
    """Give another name to each note or category that memskill named after words which it no longer has."""
    notices = []
    for path, file in list(draft.files.items()):
        if path in draft.restored or path in _STARTERS or not file.blocks or draft.originals[path] is None:
            continue
        is_note = file.kind == kinds.NOTE and not draft.shelf.layout.adopts(path)
        if not (is_note or (file.kind == kinds.TOPIC and path.startswith(f"{kinds.KNOWLEDGE}/"))):
            continue
        namers = [old for old, _ in draft.touched(path) if old and old.created]
        if not namers or any(block.conflict for block in file.blocks):
            continue
        if not (named := _lost_from(draft, path) & _words(_stem(path))):
            continue
        first = secrets.masked(file.blocks[0].entry)
        if is_note:
            _rename_note(draft, namers[0], placement.note_path(draft, first))
        elif any(entry.namespace for entry in file.entries):
            # The new name would show one scope's words to the others.
            continue
        elif any(_stem(path) in _category_names(old) for old in namers):
            _rename(draft, path, _category_path(draft, first))
        elif any(categories.suggest(old.tags[:1]).id == _stem(path) for old in namers):
            # It may as well have been named on purpose.
            advice = "To rename it, move its entries: memskill move ID --category NAME"
            message = f"The category {_stem(path)} has other entries, so its name still says {min(named)}. {advice}"
            notices.append(Notice(code="still-mentioned", message=message))
    return notices


def _category_names(entry: Entry) -> list[str]:
    """What a category that began with this entry is called; and what it was called before names kept a negation."""
    subjects = (make(entry.title) or make(entry.text) or ("general",) for make in (claims.tags, keywords))
    return [categories.suggest(subject).id for subject in subjects]


def _category_path(draft: Draft, entry: Entry) -> str:
    stem = name = _category_names(entry)[0]
    number = 1
    while (path := f"{kinds.KNOWLEDGE}/{name}.md") in {*draft.files, *_STARTERS} or draft.original(path) is not None:
        number += 1
        name = f"{stem}-{number}"
    return path


def _rename(draft: Draft, path: str, target: str) -> None:
    file = draft.files[path]
    # An id that is not written down is derived from the file's name.
    for entry in [block.entry for block in file.blocks if not block.has_id]:
        file.revise(entry)
    draft.file(target)
    draft.files[target], draft.files[path] = MemoryFile(target, file.encode()), MemoryFile(path, None)


def _rename_note(draft: Draft, old: Entry, target: str) -> None:
    file = draft.files[old.path]
    lines = file.lines_of(old.id)
    if frontmatter.read(lines)[0].get("name") == _stem(old.path):
        size = frontmatter.span(lines)
        file.rewrite(old.id, [*frontmatter.write(lines[:size], "name", _stem(target)), *lines[size:]])
    _rename(draft, old.path, target)
    listing = f"{target.rpartition('/')[0]}/MEMORY.md".lstrip("/")
    if data := draft.given.get(listing, draft.original(listing)):
        # Its line keeps its place, and its words if somebody chose them.
        document = Document(listing, data)
        listings.follow_note(document, secrets.masked(old), secrets.masked(draft.files[target].entry(old.id)))
        link = re.compile(rf"(?<=[(/`]){re.escape(_stem(old.path))}(?=\.md[)`])")
        draft.put(listing, document.encode(link.sub(_stem(target), document.text)))


def _follow_keywords(draft: Draft, path: str, catalog: Catalog, earlier: Category | None) -> None:
    """A category loses the keywords that only a departing entry had, and an undo brings those of `earlier` back."""
    row = next((each for each in catalog.categories if each.file == path.partition("/")[2]), None)
    if row is None:
        return
    lost = _lost_from(draft, path) - _words(*(_STARTERS[path].keywords if path in _STARTERS else ()))
    kept = [keyword for keyword in row.keywords if lost.isdisjoint(_words(keyword))]
    if earlier:
        present = _words_of(new for _, new in draft.touched(path) if new)
        back = [keyword for keyword in earlier.keywords if keyword in kept or _words(keyword) <= present]
        if set(back) - set(kept):
            kept = list(dict.fromkeys([*back, *kept]))
    if kept != list(row.keywords):
        first = secrets.masked(next((each for each in draft.files[path].entries if not each.namespace), Entry()))
        catalog.set_keywords(row.file, kept or list(first.tags or keywords(first.title)))


def log(draft: Draft, history: History | None, op: str, message: str) -> None:
    """Add a change's line to the log, and take out of it the names of what is gone."""
    path = draft.shelf.layout.log
    before = draft.given.get(path, draft.original(path))
    data = listings.append_to_log(path, before, op, message)
    left = [old for old, new in draft.touched() if old and not (new and (new.title, new.path) == (old.title, old.path))]
    # A merge, a hand edit or an earlier release may have left such names too.
    checked = files.read_state(draft.shelf.place.state(_CHECKED)).get("blob")
    if left or op == "undo" or (before and checked != files.blob_id(before)):
        document = Document(path, data)
        gone = _withdrawn(draft, history, document.lines, left)
        if gone:
            document.splice(0, len(document.lines), [_without(line, gone) for line in document.lines])
            data = document.encode()
    draft.put(path, data)


def note_checked(draft: Draft) -> None:
    """Once the draft is written."""
    blob = files.blob_id(draft.given.get(draft.shelf.layout.log) or b"")
    files.write_state(draft.shelf.place.state(_CHECKED), {"blob": blob}, sync=False)


def _without(line: str, gone: set[str]) -> str:
    """A line may go on saying where an entry was, if the entry's title says all that this file's name does."""
    named = listings.logged_names(listings.op_and_message(line)[1])
    if gone.isdisjoint(named):
        return line
    titles = _words(*(name for name in named if name not in gone and not name.endswith(".md")))
    harmless = {name for name in named if name.endswith(".md") and _words(_stem(name)) <= titles}
    return listings.without_names(line, gone.intersection(named) - harmless)


def _names(path: str, title: str) -> set[str]:
    """Each way in which a line names an entry."""
    title = " ".join(title.split())
    return {path, path.rpartition("/")[2], title, *(listings.logged_names(f'"{title}"') if '"' in title else ())}


def _present(draft: Draft) -> set[str]:
    written = {path: data for path, (_, data) in draft.versions().items()}
    indexed, paths = draft.shelf.read(lambda index: (index.titles(), index.blobs()))
    found = [(path, title) for path, title in indexed if path not in written]
    found += [(path, "") for path in {*paths, *written} if written.get(path, b"") is not None]
    for path, data in written.items():
        if kinds.kind_of(path) in kinds.ENTRY_KINDS and path != draft.shelf.layout.log:
            file = draft.files.get(path) or MemoryFile(path, data)
            found += [(path, secrets.mask(entry.title)) for entry in file.entries]
    return _GENERIC.union(*(_names(*pair) for pair in found))


def _withdrawn(draft: Draft, history: History | None, lines: list[str], left: list[Entry]) -> set[str]:
    """The names in the log that the vault is known to have had, and has no longer. Any other is not ours to remove."""
    known = {name for entry in left for name in _names(entry.path, secrets.mask(entry.title))}
    present, marked = _present(draft), {line for line in lines if listings.WITHDRAWN in line}
    absent: set[str] = set()
    for line in lines:
        op, message = listings.op_and_message(line)
        if missing := set(listings.logged_names(message)) - present:
            absent |= missing
            # A merge by git alone keeps both the old line and the one that replaced it.
            if op in _OWN_OPS or listings.without_names(line, missing) in marked:
                known |= missing
    if history and absent - known:
        for name in (name for change in history.changes() for name in listings.logged_names(change.message)):
            known |= {name, name.rpartition("/")[2]}
    return absent & known

"""Putting an entry in a draft: choosing its file, giving it keywords and anchors, and closing what it replaces."""

from __future__ import annotations

import os
from collections.abc import Sequence

from memskill import clock, kinds
from memskill.anchors import checking, prints
from memskill.entry import JOURNAL_TYPES, TOPIC_TYPES, TRIGGERS, Entry
from memskill.errors import UsageError
from memskill.formats.listings import EXPERIENCE_INDEX, KNOWLEDGE_INDEX, STARTERS, Catalog, Category
from memskill.results import Notice
from memskill.search import categories, scope
from memskill.search.scope import ScopedShelf
from memskill.storage import files
from memskill.storage.places import Place
from memskill.text import claims, secrets, triggers
from memskill.text.terms import keywords
from memskill.write import policy
from memskill.write.draft import Draft
from memskill.write.screen import now

# Against one matching keyword of a category.
_TITLE_VOTE = 2
_NEIGHBOUR_VOTE = 3

_MOST_ANCHORS_FROM_TEXT = 10
_MOST_KEYWORDS = 6


def kind_for(entry: Entry, category: str = "") -> str:
    if entry.skill or category or entry.type in TOPIC_TYPES:
        return kinds.TOPIC
    return kinds.JOURNAL if entry.type in JOURNAL_TYPES else kinds.NOTE


def route(draft: Draft, entry: Entry, category: str = "", close: Sequence[Entry] = ()) -> Entry:
    """The entry with its path: by its type, and for a lesson by its subject. The draft notes a new category."""
    if entry.skill and category:
        raise UsageError("An entry goes to a skill or to a category. Give only one of them.")
    if entry.type == "experience" and not entry.skill:
        raise UsageError("Experience belongs to a skill. Name it with --skill.")
    # Names and keywords are made of its words, and nothing would mask a secret in them.
    kind, shown = kind_for(entry, category), secrets.masked(entry)
    if entry.skill:
        return entry._replace(path=f"{kinds.EXPERIENCE}/{_skill_file(draft, entry.skill)}")
    if kind == kinds.TOPIC:
        chosen = _named(draft, category, shown) if category else _best(draft, shown, close)
        path = f"{kinds.KNOWLEDGE}/{chosen.file}"
        draft.categories[path] = chosen
        return entry._replace(path=path)
    if kind == kinds.NOTE:
        return entry._replace(path=note_path(draft, shown))
    # A private vault gets a journal for a project of the shared one beside it.
    is_private = draft.shelf.place.kind == "private"
    if entry.path.endswith(f"/{kinds.JOURNAL_FILE}") and (is_private or draft.original(entry.path) is not None):
        return entry
    return entry._replace(path=kinds.JOURNAL_FILE)


def _scoped(draft: Draft) -> ScopedShelf | None:
    """The shelf, if whoever writes sees only a part of it."""
    return draft.shelf if isinstance(draft.shelf, ScopedShelf) and draft.shelf.scope.namespaces else None


def _names(draft: Draft, folder: str) -> dict[str, str]:
    """A folder's files by their lower-case names, since some file systems tell no cases apart."""
    full = os.path.join(draft.shelf.place.root, folder)
    return {name.casefold(): name for name in (os.listdir(full) if os.path.isdir(full) else [])}


def _usable(rows: list[Category]) -> list[Category]:
    return [row for row in rows if row.file.endswith(".md") and row.file[0] != "." and "\\" not in row.file]


def _skill_file(draft: Draft, skill: str) -> str:
    rows = _usable(Catalog(EXPERIENCE_INDEX, draft.original(EXPERIENCE_INDEX)).categories)
    name = f"skill-{categories.slug(f'x {skill}', 'x')[2:] or 'unnamed'}.md"
    listed = next((row.file for row in rows if row.id.casefold() == skill.casefold()), None)
    return listed or _names(draft, kinds.EXPERIENCE).get(name, name)


def _rows(draft: Draft) -> list[Category]:
    listed = _usable(Catalog(KNOWLEDGE_INDEX, draft.original(KNOWLEDGE_INDEX)).categories)
    return [*listed, *(starter for starter in STARTERS if all(row.file != starter.file for row in listed))]


def _named(draft: Draft, name: str, entry: Entry) -> Category:
    fresh = categories.new(name, entry.tags or claims.tags(f"{entry.title}\n{entry.text}"))
    for row in _rows(draft):
        if name.casefold() in (row.id.casefold(), row.name.casefold(), row.file.casefold()) or row.file == fresh.file:
            return row
    existing = _names(draft, kinds.KNOWLEDGE)
    return fresh._replace(file=existing.get(f"{name.casefold()}.md") or existing.get(fresh.file, fresh.file))


def _best(draft: Draft, entry: Entry, close: Sequence[Entry]) -> Category:
    rows = _rows(draft)
    if shelf := _scoped(draft):
        rows = scope.open_categories(shelf, rows)
        close = [other for other in close if any(row.file == f"{other.category}.md" for row in rows)]
    votes = categories.fits(rows, f"{entry.summary}\n{entry.text[:4000]}")
    for file, count in categories.fits(rows, " ".join([entry.title, *entry.tags])).items():
        votes[file] = votes.get(file, 0) + _TITLE_VOTE * count
    for other in close:
        if other.category and kinds.kind_of(other.path) == kinds.TOPIC:
            votes[f"{other.category}.md"] = votes.get(f"{other.category}.md", 0) + _NEIGHBOUR_VOTE
    if votes:
        return _named(draft, max(votes, key=votes.__getitem__).removesuffix(".md"), entry)
    subject = entry.tags[:1] or claims.tags(entry.title) or claims.tags(entry.text) or ("general",)
    return _named(draft, categories.suggest(subject).id, entry)


def note_path(draft: Draft, entry: Entry) -> str:
    folder = draft.shelf.layout.notes
    taken = {*_names(draft, folder), *(path.rpartition("/")[2].casefold() for path in draft.files)}
    # A name is free once its note has left in this change.
    taken -= {path.rpartition("/")[2].casefold() for path in _vacated(draft, folder)}
    stem = categories.file_name(entry.title, "note")
    if entry.namespace and _scoped(draft):
        # A number would say that another scope has a note of this title.
        stem = f"{stem}-{entry.id}"
    name, number = f"{stem}.md", 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}.md"
    return f"{folder}/{name}".lstrip("/")


def _vacated(draft: Draft, folder: str) -> list[str]:
    emptied = (path for path, file in draft.files.items() if draft.before[path] and not file.exists)
    # Where case tells no files apart, a name in other letters would be written and then removed.
    return [path for path in emptied if path.rpartition("/")[0] == folder and path == path.casefold()]


def anchors(place: Place, entry: Entry, also: tuple[str, ...] = ()) -> tuple[str, ...]:
    """What each file holds now: those that the entry lists, and those in its text."""
    if place.kind == "personal":
        return ()
    project = place.project
    mentioned = [path for path in checking.in_text(project, entry) if os.path.isfile(checking.inside(project, path))]
    found = []
    for path in dict.fromkeys([*checking.listed(project, entry), *also, *mentioned[:_MOST_ANCHORS_FROM_TEXT]]):
        full = checking.inside(project, path)
        if os.path.isdir(full):
            found.append(f"{path}@{checking.FOLDER}")
        elif files.is_readable(full):
            data = files.read(full) or b""
            blob = files.blob_id(data)[:12]
            found.append(f"{path}@{blob}")
            if made := prints.of(data):
                prints.keep(blob, made)
    return tuple(found)


def default_tags(entry: Entry) -> tuple[str, ...]:
    """mem-skill expects keywords on every entry."""
    return claims.tags(secrets.mask(f"{entry.title}\n{entry.text}"), _MOST_KEYWORDS)


def has_default_tags(entry: Entry) -> bool:
    """Older entries have them without their negations."""
    return entry.tags in (default_tags(entry), keywords(f"{entry.title}\n{entry.text}", _MOST_KEYWORDS))


def replaceable(draft: Draft, entry_id: str) -> Entry:
    old = draft.get(entry_id)
    if old.superseded_by and draft.find(old.superseded_by):
        raise UsageError(f"{old.id} was already superseded by {old.superseded_by}. Supersede that entry instead.")
    return old


def supersede(draft: Draft, entry: Entry, old_ids: tuple[str, ...]) -> None:
    for old_id in old_ids:
        old = replaceable(draft, old_id)
        until = min(filter(None, (old.valid_to, entry.valid_from or now())), key=clock.sortable)
        draft.update(old._replace(status="superseded", valid_to=until, superseded_by=entry.id))


def with_labels(old: Entry, addition: Entry) -> Entry:
    """An entry with the tags, files, anchors and triggers that another adds to it."""
    known = {tag.casefold() for tag in old.tags}
    anchored = {mark.rpartition("@")[0] for mark in old.anchors} | set(old.files)
    return old._replace(
        tags=(*old.tags, *(tag for tag in addition.tags if tag.casefold() not in known)),
        files=tuple(dict.fromkeys((*old.files, *addition.files))),
        anchors=(*old.anchors, *(mark for mark in addition.anchors if mark.rpartition("@")[0] not in anchored)),
        context=triggers.joined(old.context, addition.context),
        paths=tuple(dict.fromkeys((*old.paths, *addition.paths))),
        commands=tuple(dict.fromkeys((*old.commands, *addition.commands))),
        always=old.always or addition.always,
    )


def as_successor(draft: Draft, entry: Entry) -> Entry:
    """An entry is found and guarded as those were that it replaces, in whatever the caller left open."""
    for old in filter(None, map(draft.find, entry.supersedes)):
        # Keywords that were made from the old text would keep the old fact matching.
        tags = () if has_default_tags(old) else old.tags
        kept = {"tags": tags} | {name: getattr(old, name) for name in (*TRIGGERS, "files", "sensitivity")}
        heir = entry._replace(**{name: value for name, value in kept.items() if not getattr(entry, name)})
        entry = heir if heir.files == entry.files else heir._replace(anchors=anchors(draft.shelf.place, heir))
    return entry


def add(draft: Draft, entry: Entry, close: list[Entry]) -> Entry:
    """Put an entry that has its path in a draft."""
    entry = policy.stored(as_successor(draft, entry))
    if kinds.kind_of(entry.path) == kinds.TOPIC and not entry.tags:
        entry = entry._replace(tags=default_tags(entry))
    draft.add(entry)
    supersede(draft, entry, entry.supersedes)
    draft.link_close(entry, close)
    return entry


def portable(entry: Entry) -> Entry:
    """An entry that any format can hold whole: what only its own file knew becomes part of its text."""
    text = "\n\n".join(part for part in (entry.text, entry.details) if part) or entry.title
    return entry._replace(text=text, details="", date=(clock.parse(entry.date) or clock.today())[:10], vault="")


def unchain(draft: Draft, gone: Entry) -> list[Notice]:
    """What an entry replaced leads on to what replaced it. With nothing to lead to, it holds again."""
    newer = draft.find(gone.superseded_by) if gone.superseded_by else None
    if newer and gone.id in newer.supersedes:
        others = (each for each in (*newer.supersedes, *gone.supersedes) if each != gone.id)
        draft.update(newer._replace(supersedes=tuple(dict.fromkeys(others))))
    notices = []
    for older in filter(None, map(draft.find, gone.supersedes)):
        if older.superseded_by != gone.id:
            continue
        # One that was merged into it said the same, and goes with it.
        if newer or older.id in gone.aliases:
            draft.update(older._replace(superseded_by=newer.id if newer else ""))
            continue
        had_ended = clock.sortable(older.valid_to) < clock.sortable(gone.valid_from or gone.created)
        draft.update(older._replace(status="active", superseded_by="", valid_to=older.valid_to if had_ended else ""))
        message = f'"{older.title}" ({older.id}), which it had replaced, holds again. If it should not, forget it too.'
        notices.append(Notice(code="holds-again", message=secrets.mask(message)))
    return notices

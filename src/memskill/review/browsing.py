"""Entries a page at a time, and one entry with all that surrounds it."""

from __future__ import annotations

import json
from functools import partial

from memskill import ids, kinds
from memskill.entry import Entry, Value, to_data
from memskill.errors import ConflictError, UsageError
from memskill.merge.entries import INCIDENTAL
from memskill.results import KEYWORDS_ONLY, Change, Hit, Notice, Proposal
from memskill.search import completing, conflicts, graph, library
from memskill.search.filters import Filter
from memskill.search.indexing.index import ALIAS, ID, Index
from memskill.search.library import Library
from memskill.storage import usage
from memskill.storage.places import Place
from memskill.write.access import Access

PAGE = 50


class Page(Value):
    hits: tuple[Hit, ...]
    more: bool
    total: int | None  # a search ranks only as far as it is asked, so it has no total
    query: str = ""  # as it was searched for, with its last word finished
    warnings: tuple[Notice, ...] = ()


class Shelved(Value):
    """What one vault holds, to choose filters from."""

    place: Place
    types: dict[str, int]
    groups: tuple[str, ...]


class Detail(Value):
    hit: Hit
    place: Place
    targets: dict[str, Entry | None]  # where each of its links leads
    backlinks: tuple[tuple[Entry, str], ...]  # each with its note on the link
    older: tuple[Entry, ...]
    newer: tuple[Entry, ...]
    recalls: tuple[Change, ...]


def group(path: str) -> str:
    """A file's category, or else its top folder with a closing slash: adopted notes are sorted into folders."""
    folder, slash, _ = path.partition("/")
    if kinds.kind_of(path) == kinds.TOPIC and folder == kinds.KNOWLEDGE:
        return Entry(path=path).category
    return folder + slash if slash else ""


def shelved(access: Access) -> list[Shelved]:
    def groups(index: Index) -> tuple[str, ...]:
        return tuple(sorted({group(path) for path in index.blobs() if path.endswith(".md")} - {""}))

    shelves = access.library(access.places()).shelves
    return [Shelved(place=each.place, types=each.read(Index.tally), groups=each.read(groups)) for each in shelves]


def places_named(access: Access, vault: str) -> list[Place]:
    """The vault with this root; with none, all of them."""
    known = [*access.places(), *([access.place.unmerged] if vault else [])]
    chosen = [place for place in known if vault in ("", place.root)]
    if vault and not chosen:
        raise UsageError(f"{vault} is not one of the vaults here. Choose another.")
    return chosen


def page(access: Access, query: str, wanted: Filter, *, vault: str = "", offset: int = 0) -> Page:
    """The newest entries, or the best matches for a query.

    Asking for more matches can reorder the first ones, so a search answers from its start to the page's end.
    """
    shelves, end = access.library(places_named(access, vault)), offset + PAGE
    if query.strip():
        query = completing.completed(shelves.shelves, query)
        found = shelves.ranked(query, wanted, end + 1)
        notices = tuple(notice for notice in found.warnings if notice.code != KEYWORDS_ONLY)
        return Page(hits=found.hits[:end], more=len(found.hits) > end, total=None, query=query, warnings=notices)
    rows = [(since, doc, shelf) for shelf in shelves.shelves for since, doc in shelf.read(lambda i: i.dated(wanted))]
    rows.sort(key=lambda row: row[0], reverse=True)
    entries = [
        entry for _, doc, shelf in rows[offset:end] for entry in shelf.read(partial(Index.load, docs=[doc])).values()
    ]
    hits = (Hit(entry=library.returned(each), score=0.0, warnings=library.warnings(each, wanted)) for each in entries)
    return Page(hits=tuple(hits), more=len(rows) > end, total=len(rows))


def _note(index: Index, source: Entry, entry: Entry) -> str:
    return next((link.note for link in source.links if graph.leads_to(index, link.target, entry, source.path)), "")


def detail(access: Access, entry_id: str, vault: str = "") -> Detail:
    shelves = access.library()
    shelf, entry = Library([each for each in shelves.shelves if vault in ("", each.place.root)]).locate(entry_id)
    hit = Hit(entry=library.returned(entry), score=0.0, warnings=library.warnings(entry, Filter()))
    checked, recalls = shelves.checked([hit])[0], tuple(usage.latest_reads(access.place, entry.id))

    def around(index: Index) -> Detail:
        def named(*names: str) -> tuple[Entry, ...]:
            return tuple(other for name in names for other in index.by(ID, name) or index.by(ALIAS, name))

        return Detail(
            hit=checked,
            place=shelf.place,
            targets={target: graph.resolve(index, target, entry.path) for target in graph.targets(entry)},
            backlinks=tuple((other, _note(index, other, entry)) for other in graph.backlinks(index, entry)),
            older=named(*entry.supersedes),
            newer=named(entry.superseded_by),
            recalls=recalls,
        )

    return shelf.read(around)


def in_file(access: Access, place: Place, source: Entry, path: str) -> Entry | None:
    """The entry that a Markdown link to another file leads to."""
    return access.shelf(place).read(lambda index: graph.resolve(index, f"./{path}", source.path))


def waiting_count(access: Access) -> int:
    return conflicts.inbox_size(map(access.shelf, access.places()))


def proposals(access: Access, offset: int) -> tuple[list[tuple[Proposal, list[Entry]]], int]:
    """A page of the inbox, each proposal with the entries that it would replace; and how many wait in all."""
    shelves = access.library(access.places()).shelves
    waiting = [(shelf, proposal) for shelf in shelves for proposal in conflicts.with_proposals(shelf)]
    found = []
    for shelf, proposal in waiting[offset : offset + PAGE]:
        named = (proposal.replaces, *(proposal.entry.supersedes if proposal.op == "write" else ()))
        found.append((proposal, [old for name in dict.fromkeys(named) if name and (old := shelf.get(name))]))
    return found, len(waiting)


def edition(entry: Entry) -> str:
    """Names an entry as it was read, so that a front end need not send all of it back with an edit."""
    stored = to_data(library.returned(entry)._replace(quote=""))
    data = {name: value for name, value in stored.items() if name not in INCIDENTAL}
    return ids.digest(json.dumps(data, sort_keys=True))


def as_read(access: Access, entry_id: str, read: str) -> Entry:
    """The entry, if it is still the edition that was read."""
    entry = library.returned(access.library().locate(entry_id)[1])
    if edition(entry) != read:
        raise ConflictError(f"{entry.id} has changed since you read it. Read it again, then repeat the edit.")
    return entry

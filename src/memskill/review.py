"""Looking at what the vaults hold and what happened to them, a page at a time.

History has the files' own bytes, so secrets are masked here.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import date, timedelta
from functools import cache, partial
from itertools import accumulate

from memskill import clock, ids, kinds
from memskill.entry import Entry, differences, in_words
from memskill.errors import NotFoundError
from memskill.formats import links
from memskill.formats.document import Document
from memskill.formats.memory_file import MemoryFile
from memskill.reports.review import (
    Contents,
    EntryDetail,
    EntryPage,
    EntryVersion,
    FileDiff,
    Overview,
    Trends,
    Waiting,
    group,
)
from memskill.results import KEYWORDS_ONLY, Change, Hit, Proposal, tilde
from memskill.search import conflicts, explain, graph, library
from memskill.search.filters import Filter
from memskill.search.index import ALIAS, ID, Index
from memskill.search.library import Library
from memskill.storage import files, places, usage
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.text import claims, diffs, secrets
from memskill.write import masks, seen
from memskill.write.access import Access
from memskill.write.policy import EXTERNAL

_PAGE = 50
_DAYS = 30
_MOST_FILES = 20
_MOST_LINES = 400
_MOST_VERSIONS = 30
_CONTEXT = 2
_UNSHOWN = ("text", "id", "date", "created", "updated", "by", "author", "anchors")
_SIDES = {"personal": "personal", "mount": "mounted"}
_ABSENT = Entry(type="", confidence="")


class Review:
    """A parameter `root` names one of the vaults in reach. With none, all of them are meant."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def overview(self) -> Overview:
        access, place = self._access, self._access.place
        shelves = access.library(access.places()).shelves
        vaults = tuple(
            Contents(
                root=each.place.root,
                kind=each.place.kind,
                side="shared" if each.place == place and access.is_shared else _SIDES.get(each.place.kind, "private"),
                types=each.read(Index.tally),
                groups=each.read(_groups),
            )
            for each in shelves
        )
        return Overview(
            name="Personal" if place.kind == "personal" else os.path.basename(place.project),
            root=place.root,
            path=tilde(place.root),
            has_vault=not access.fallback,
            is_shared=access.is_shared,
            set_up=access.settings.trusted,
            entries=sum(sum(each.types.values()) for each in vaults),
            waiting=conflicts.inbox_size(map(access.shelf, access.places())),
            vaults=vaults,
        )

    def page(self, query: str, wanted: Filter, root: str, offset: int) -> EntryPage:
        """The newest entries, or the best matches for a query.

        Asking for more matches can reorder the first ones, so a search answers from its start to the page's end.
        """
        shelves, end = self._access.library(self._access.places_at(root)), offset + _PAGE
        if query.strip():
            query = explain.completed(shelves.shelves, query)
            found = shelves.ranked(query, wanted, end + 1)
            notices = tuple(notice for notice in found.warnings if notice.code != KEYWORDS_ONLY)
            return EntryPage(
                hits=found.hits[:end], more=len(found.hits) > end, total=None, query=query, warnings=notices
            )
        rows = [
            (since, doc, shelf) for shelf in shelves.shelves for since, doc in shelf.read(lambda i: i.dated(wanted))
        ]
        rows.sort(key=lambda row: row[0], reverse=True)
        hits = []
        for _, doc, shelf in rows[offset:end]:
            hits += [_hit(entry, wanted) for entry in shelf.read(partial(Index.load, docs=[doc])).values()]
        return EntryPage(hits=tuple(hits), more=len(rows) > end, total=len(rows))

    def detail(self, entry_id: str, root: str) -> EntryDetail:
        shelves = self._access.library()
        shelf, entry = Library([each for each in shelves.shelves if root in ("", each.place.root)]).locate(entry_id)
        hit = shelves.checked([_hit(entry, Filter())])[0]
        recalls = tuple(read.time for read in usage.latest_reads(self._access.place, entry.id))

        def in_file(path: str) -> Entry | None:
            return shelf.read(lambda index: graph.resolve(index, links.FileLink(path), entry.path))

        def around(index: Index) -> EntryDetail:
            def named(*names: str) -> tuple[Entry, ...]:
                return tuple(other for name in names for other in index.by(ID, name) or index.by(ALIAS, name))

            led = {target: graph.resolve(index, target, entry.path) for target in links.targets(entry)}
            return EntryDetail(
                hit=hit,
                stored=entry,
                kind=shelf.place.kind,
                targets={target: to for target, to in led.items() if to or not isinstance(target, links.FileLink)},
                in_file=in_file,
                backlinks=tuple((other, _note(index, other, entry)) for other in graph.backlinks(index, entry)),
                older=named(*entry.supersedes),
                newer=named(entry.superseded_by),
                recalls=recalls,
            )

        return shelf.read(around)

    def renamed(self, root: str, path: str, wording: str) -> str:
        """An id that is not written down follows the title. This is the id now of what was read in that file."""
        shelf = self._access.library(self._access.places_at(root)).shelves[0]
        entries = shelf.read(lambda index: index.load(index.docs_in(path))).values()
        is_note = kinds.kind_of(path) == kinds.NOTE
        return next((entry.id for entry in entries if is_note or self.wording(entry) == wording), "")

    def stored(self, entries: Iterable[Entry]) -> list[Entry]:
        """Entries that a read has just returned, as their shelves have them."""
        shelf_at = cache(lambda root: self._access.shelf(self._access.places_at(root)[0]))
        return [shelf_at(entry.vault).get(entry.id) or entry for entry in entries]

    def root_of(self, entry_id: str) -> str:
        """Of the first vault in reach that has the id."""
        return self._access.library().locate(entry_id)[0].place.root

    def proposals(self, offset: int, only: str = "") -> tuple[list[Waiting], int]:
        """A page of the inbox, or the proposal with one id; and how many wait in all."""
        shelves = self._access.library(self._access.places()).shelves
        waiting = [proposal for shelf in shelves for proposal in conflicts.with_proposals(shelf)]
        found = []
        for proposal in [each for each in waiting if only in ("", each.id)][offset : offset + _PAGE]:
            replaced = seen.replaced_by(shelves, proposal)
            found.append(
                Waiting(proposal=proposal, replaced=replaced, edition=seen.proposal_edition(proposal, replaced))
            )
        return found, len(waiting)

    edition = staticmethod(seen.edition)

    def edition_of(self, proposal: Proposal) -> str:
        return seen.proposal_edition(proposal, seen.replaced_by(self._access.library().shelves, proposal))

    @staticmethod
    def wording(entry: Entry) -> str:
        return ids.checksum(entry.text)

    def entry_as_seen(self, entry_id: str, edition: str) -> AbstractContextManager[Entry]:
        """A write inside this is refused unless the entry is still that edition."""
        return seen.entry_as_seen(self._access, entry_id, edition)

    def proposal_as_seen(self, proposal_id: str, edition: str) -> AbstractContextManager[None]:
        return seen.proposal_as_seen(self._access, proposal_id, edition)

    @staticmethod
    def lasting_title(entry: Entry) -> str:
        """The title for an entry that supersedes this one. One that was made from the old text states the old fact."""
        return "" if claims.has_made_title(entry) else entry.title

    def trends(self) -> Trends:
        """Of the entries that are there now: what was forgotten has left the count of earlier days too."""
        access = self._access
        shelves = access.library([place for place in access.places() if place == access.place]).shelves

        def days_of(wanted: Filter) -> Counter[str]:
            return Counter(since[:10] for shelf in shelves for since, _ in shelf.read(lambda i: i.dated(wanted)))

        added = days_of(Filter(closed=True))
        entries, undated = added.total(), added.pop("", 0)
        days = sorted(added)
        recalls, tokens = Counter[str](), Counter[str]()
        for read in usage.reads(access.place):
            if clock.parse(time := read.change.time):
                recalls[clock.local_day(time)] += bool(read.change.entries)
                tokens[clock.local_day(time)] += read.tokens
        recent = [(date.today() - timedelta(days=back)).isoformat() for back in reversed(range(_DAYS))]
        return Trends(
            entries=entries,
            confirmed=days_of(Filter(closed=True, confidences=("confirmed",))).total(),
            undated=undated,
            growth=tuple(zip(days, (undated + count for count in accumulate(added[day] for day in days)), strict=True)),
            recalls=tuple((day, recalls[day], tokens[day]) for day in recent),
        )

    def _histories(self) -> dict[Place, History]:
        writable = [place for place in self._access.places() if not place.is_read_only]
        for place in writable:
            places.reclaim(place)
        return {place: History(place) for place in writable}

    def timeline(self, offset: int, by: str) -> tuple[list[tuple[Change, str]], bool]:
        """A page of changes, each with its vault's root, and whether there are more. With `by`, only that maker's."""
        end = offset + _PAGE
        # Undos come along, whoever made them, since they tell which changes still stand.
        having = {"by": by, "op": "undo"} if by else None
        histories = {place.root: history for place, history in self._histories().items()}
        found = [
            (change, root)
            for root, history in histories.items()
            for change in history.changes(0 if by else end + 1, having=having)
            if by in ("", change.by)
        ]
        found.sort(key=lambda pair: pair[0].time, reverse=True)
        shown, told = found[offset:end], dict[str, str]()
        for root, history in histories.items():
            told |= _supersedings(history, [change for change, at in shown if at == root])
        rows = [(change._replace(message=told.get(change.id, change.message)), root) for change, root in shown]
        return rows, len(found) > end

    def supersedings(self, limit: int) -> dict[str, str]:
        """What to say instead of "Recorded", by the change's id, for each vault's latest changes."""
        told = (_supersedings(history, history.changes(limit)) for history in self._histories().values())
        return {key: message for each in told for key, message in each.items()}

    def diffs(self, change_id: str) -> tuple[list[FileDiff], int]:
        """What a change did to its first files, those with entries first; and how many more files it touched."""
        for place, history in self._histories().items():
            if changes := history.changes(1, having={"id": change_id}):
                pairs = history.touched(changes).get(change_id, {})
                pairs.pop(files.read_layout(place.root).log, None)
                paths = sorted(pairs, key=lambda path: not _holds_entries(path))[:_MOST_FILES]
                found = []
                for path, pair in history.contents({path: pairs[path] for path in paths}).items():
                    old, new = (Document(path, masks.masked(path, data or b"")).lines for data in pair)
                    if lines := _diff(old, new):
                        found.append(FileDiff(path=path, lines=lines[:_MOST_LINES], left_out=len(lines[_MOST_LINES:])))
                return found, len(pairs) - len(paths)
        raise NotFoundError(f"There is no change {change_id}. See the ids with `memskill log`.")

    def versions(self, entry_id: str, root: str = "") -> list[EntryVersion]:
        """The latest changes to an entry, newest first."""
        shelf, entry = self._access.library(self._access.places_at(root)).locate(entry_id)
        history = History(shelf.place)
        # A change that was found on disk names no entries, so its files have to be looked at.
        changes = history.changes(having={"entry": entry.id, "by": EXTERNAL})
        if not changes:
            return []
        moves = history.touched(change for change in changes if change.op == "move")
        paths = {entry.path, *(path for pairs in moves.values() for path in pairs if _holds_entries(path))}
        touched = dict(list(history.touched(changes, paths).items())[:_MOST_VERSIONS])
        contents = history.contents(
            {(key, path): pair for key, pairs in touched.items() for path, pair in pairs.items()}
        )
        find = cache(lambda path, data: MemoryFile(path, data).find(entry.id))

        def stored(change: Change, side: int) -> Entry:
            for path in touched[change.id]:
                if block := find(path, contents[change.id, path][side]):
                    return secrets.masked(block.entry)
            return _ABSENT

        steps = [(change, stored(change, 0), stored(change, 1)) for change in changes if change.id in touched]
        steps = [(change, old, new) for change, old, new in steps if _changed_fields(old, new)]
        found = [EntryVersion(change=change, lines=_entry_diff(old, new)) for change, old, new in steps]
        if steps and _changed_fields(steps[0][2], entry):
            found.insert(0, EntryVersion(change=None, lines=_entry_diff(steps[0][2], entry)))
        return found


def _groups(index: Index) -> tuple[str, ...]:
    return tuple(sorted({group(path) for path in index.blobs() if path.endswith(kinds.MARKDOWN)} - {""}))


def _supersedings(history: History, changes: list[Change]) -> dict[str, str]:
    """The log calls each new entry recorded. This says, by the change's id, which of them took another's place."""
    writes = {change.id: change for change in changes if change.op == "write" and len(change.entries) > 1}
    touched = history.touched(writes.values()) if writes else {}
    pairs = {(key, path): pair for key in touched for path, pair in touched[key].items() if _holds_entries(path)}
    told = {}
    for (key, path), versions in history.contents(pairs).items() if pairs else ():
        before, after = ((data or b"").count(b"superseded") for data in versions)
        named = writes[key].entries
        for old in MemoryFile(path, versions[1]).entries if after > before else ():
            if old.id in named and old.superseded_by in named:
                told[key] = f'Superseded "{secrets.mask(old.title)}" with {writes[key].message.partition(": ")[2]}'
    return told


def _hit(entry: Entry, wanted: Filter) -> Hit:
    return Hit(entry=library.returned(entry), score=0.0, warnings=library.warnings(entry, wanted))


def _note(index: Index, source: Entry, entry: Entry) -> str:
    return next((link.note for link in source.links if graph.leads_to(index, link.target, entry, source.path)), "")


def _holds_entries(path: str) -> bool:
    return kinds.kind_of(path) in kinds.ENTRY_KINDS


def _changed_fields(old: Entry, new: Entry) -> list[str]:
    return differences(old, new) + (["path"] if old.path != new.path else [])


def _entry_diff(old: Entry, new: Entry) -> list[str]:
    """How an entry changed: its text, then each other field that a person would care about."""
    lines = _diff(old.text.splitlines(), new.text.splitlines())
    for name in _changed_fields(old, new):
        if name not in _UNSHOWN:
            for sign, entry in (("-", old), ("+", new)):
                lines += [f"{sign}{name.replace('_', ' ')}: {line}" for line in in_words(entry, name).splitlines()]
    return lines[:_MOST_LINES]


def _diff(old: list[str], new: list[str]) -> list[str]:
    return diffs.hunks(old, new, _CONTEXT)[1:]

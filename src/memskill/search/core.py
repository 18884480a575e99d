"""The core: the entries that a context starts with. All of the project's while they fit, or else the likeliest."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from functools import partial

from memskill import clock, kinds
from memskill.entry import CONFIDENCES, RULE, STANDING_TYPES, Value
from memskill.errors import HistoryError, ReadOnlyError
from memskill.search import filters, library, pack
from memskill.search.engine import NEVER, Query
from memskill.search.filters import WANTED, Filter
from memskill.search.index import ALWAYS, CORE, ID
from memskill.storage import files, repository, usage, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from memskill.entry import Entry
    from memskill.results import Hit
    from memskill.search.index import Index
    from memskill.search.library import Library
    from memskill.search.shelf import Shelf

_STANDING = Filter(types=STANDING_TYPES)
# Of a larger vault only the newest are weighed, beside those that the prompt or past use brings up.
_MOST_WEIGHED = 400
_MOST_FOUND = 100

# What each sign adds to an entry's closeness to the prompt, where 1 is the floor of a recall.
PAST_WEIGHT = 1.0
FILE_WEIGHT = 0.5
RECENT_WEIGHT = 0.3
STANDING_WEIGHT = 0.05
# How much of its weight an earlier conversation keeps with each later one.
FADING = 0.9
# One long entry must not take the place of many short ones.
_MOST_SHARE = 0.2


class Candidates(Value):
    """What may be in the core, the best attested first and then the newest."""

    always: tuple[Hit, ...]
    others: tuple[Hit, ...]
    is_whole: bool  # whether no others were passed over

    def fit(self, budget: int) -> bool:
        """The rules of another client's files take only the room that is left."""
        own = [hit for hit in (*self.always, *self.others) if hit.entry.type != RULE]
        return self.is_whole and pack.core_tokens(own) <= budget


def _docs(shelf: Shelf, index: Index) -> list[int]:
    """Newest first. Of the personal vault, only what says how the user wants things done."""
    if shelf.place.kind in ("project", "private"):
        return index.docs(CORE, "")[::-1]
    if shelf.place.kind == "rules":
        return index.docs_in(kinds.GENERAL_RULES)
    if shelf.place.kind != "personal":
        return []
    own = set(index.docs(CORE, ""))
    return [doc for _, doc in index.dated(_STANDING) if doc in own]


def weighed_docs(shelf: Shelf, index: Index) -> list[int]:
    docs = _docs(shelf, index)
    if len(docs) > _MOST_WEIGHED:
        # An old preference is not lost under newer lessons.
        standing = {doc for _, doc in index.dated(_STANDING, _MOST_WEIGHED // 4)}
        docs.sort(key=lambda doc: doc not in standing)
    return list(dict.fromkeys([*index.docs(ALWAYS, ""), *docs[:_MOST_WEIGHED]]))


def weighed(shelves: Library) -> tuple[list[Entry], bool]:
    """The entries that may be in the core, and whether that is all. A project's replaces a personal namesake."""
    repeated = usage.said_again(shelves.shelves[0].place)
    entries: dict[str, Entry] = {}
    is_whole = True

    def read(shelf: Shelf, index: Index) -> list[Entry]:
        named = [doc for entry_id in repeated for doc in index.docs(ID, entry_id)]
        return list(index.load(dict.fromkeys([*named, *weighed_docs(shelf, index)])).values())

    for shelf in shelves.shelves:
        found = [
            each._replace(always=True) if each.id in repeated else each for each in shelf.read(partial(read, shelf))
        ]
        is_whole = is_whole and (len(found) < _MOST_WEIGHED or shelf.place.kind == "rules")
        taken = {entry.title.casefold() for entry in entries.values()} if shelf.place.kind == "personal" else set()
        entries |= {each.id: each for each in found if each.id not in entries and each.title.casefold() not in taken}
    newest = sorted(entries.values(), key=filters.start, reverse=True)
    return sorted(newest, key=lambda entry: CONFIDENCES.index(entry.confidence)), is_whole


def candidates(shelves: Library, is_new: Callable[[Hit], bool], budget: int, *, can_choose: bool) -> Candidates:
    """A preference with no trigger may apply to anything. While they are few, all such count as `always`."""
    entries, is_whole = weighed(shelves)
    if not (is_whole or can_choose):
        # The others cannot all fit, so they wait for a prompt to choose by.
        entries = [entry for entry in entries if entry.always or entry.type in STANDING_TYPES]
    hits = library.as_hits(filter(filters.holds, entries))
    triggered = {entry.id for entry in entries if entry.context or entry.paths or entry.commands}
    general = [hit for hit in hits if hit.entry.type in STANDING_TYPES and hit.entry.id not in triggered]
    if sum(map(pack.core_line_tokens, general)) > budget / 2:
        general = []
    first = {hit.entry.id: hit for hit in (*(hit for hit in hits if hit.entry.always), *general)}
    return Candidates(
        always=tuple(filter(is_new, first.values())),
        others=tuple(hit for hit in hits if hit.entry.id not in first and is_new(hit)),
        is_whole=is_whole,
    )


def likeliest(
    shelves: Library, found: Candidates, prompt: str, near: Sequence[str], *, budget: int, deadline: float = NEVER
) -> Iterator[Hit]:
    """The others, by how likely they are to matter here. `near` has what this conversation's prompts came close to."""
    place = shelves.shelves[0].place
    scores = Counter({entry_id: 1 - at / len(near) for at, entry_id in enumerate(near)})
    conversations = usage.matches(place)
    weights = [FADING**age for age in range(len(conversations))]
    for weight, (_, matched) in zip(weights, conversations, strict=True):
        scores.update(dict.fromkeys(matched, PAST_WEIGHT * weight / sum(weights)))
    repo = repository.around(place.project) if place.kind != "personal" else None
    if repo:
        scores.update(dict.fromkeys(_of_changed_files(shelves, repo.root, deadline), FILE_WEIGHT))
    branch = repo.branch if repo and repo.branch not in ("main", "master") else ""
    query = f"{prompt}\n{branch.replace('/', ' ').replace('-', ' ')}".strip()
    for shelf in shelves.shelves if query else ():
        scores.update(_closeness(shelf, query, deadline))

    hits = {hit.entry.id: hit for hit in found.others}
    if not found.is_whole:
        known = {hit.entry.id for hit in found.always} | hits.keys()
        hits |= {hit.entry.id: hit for hit in _by_id(shelves, [name for name in scores if name not in known])}
    scores.update({name: STANDING_WEIGHT for name, hit in hits.items() if hit.entry.type in STANDING_TYPES})
    for name, hit in hits.items():
        # What the last conversations taught is about the work in hand.
        began = filters.start(hit.entry)
        since = sum(ended > began for ended, _ in conversations)
        scores.update({name: RECENT_WEIGHT * FADING**since if since < len(conversations) else 0.0})
    ranked = sorted(hits.values(), key=lambda hit: -scores[hit.entry.id])
    return (hit for hit in ranked if pack.core_line_tokens(hit) <= _MOST_SHARE * budget)


def _closeness(shelf: Shelf, text: str, deadline: float) -> dict[str, float]:
    docs = shelf.read(partial(weighed_docs, shelf))
    if not docs:
        return {}
    query = Query(text=text, limit=_MOST_FOUND, also=tuple(docs), deadline=deadline)
    return {hit.entry.id: library.strength(hit) for hit in library.ask_engine(shelf, query, WANTED).hits}


def _of_changed_files(shelves: Library, root: str, deadline: float) -> list[str]:
    """The entries that the files with uncommitted changes would trigger."""
    from memskill.search import actions
    from memskill.storage import git

    try:
        rows = git.read(root, "status", "--porcelain", "-z", "--no-renames", deadline=deadline)
    except HistoryError:
        return []
    paths = [f"{root}/{row[3:]}" for row in rows.decode(errors="replace").split("\0")[:_MOST_FOUND] if row]
    touched = actions.Touched(shelves.shelves[0].place.project, paths, "")
    return [entry.id for entry, _ in library.triggered(shelves, touched)] if paths else []


def _by_id(shelves: Library, ids: Sequence[str]) -> list[Hit]:
    def read(shelf: Shelf, index: Index) -> list[Entry]:
        own = set(_docs(shelf, index))
        return list(index.load(doc for name in ids for doc in index.docs(ID, name) if doc in own).values())

    entries = [entry for shelf in shelves.shelves for entry in shelf.read(partial(read, shelf))]
    return library.as_hits(filter(filters.holds, entries))


class Disagreements:
    """Comparing each entry of a core takes most of a start, so it is noted which agree with all, until one changes."""

    def __init__(self, shelves: Library) -> None:
        self._shelves = shelves
        self._path = os.path.join(user_folders.cache(), "agreeing", f"{shelves.shelves[0].place.name}.json")
        self._state = [clock.today(), *(shelf.read(lambda index: index.generation) for shelf in shelves.shelves)]
        noted = files.read_state(self._path)
        self._noted = set(noted.get("ids", ())) if noted.get("state") == self._state else set()
        self._agreeing = self._noted.copy()

    def of(self, hit: Hit) -> list[Hit]:
        found = [] if hit.entry.id in self._agreeing else library.disagreeing(self._shelves, WANTED, hit)
        if not found:
            self._agreeing.add(hit.entry.id)
        return found

    def note(self) -> None:
        if self._agreeing != self._noted:
            with suppress(ReadOnlyError):
                files.write_state(self._path, {"state": self._state, "ids": sorted(self._agreeing)}, sync=False)

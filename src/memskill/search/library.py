"""The read path. Several shelves are read as one: candidates, filter, rank, floor, pack."""

from __future__ import annotations

import time
from collections import Counter
from functools import partial

from memskill import clock, ids, kinds, limits
from memskill.errors import NotFoundError, UsageError
from memskill.results import Found, Hit, Notice, Pack
from memskill.search import filters
from memskill.search.engine import NEVER, Query
from memskill.search.index import ALIAS, ID
from memskill.storage import inbox, places
from memskill.storage.accepted import Accepted
from memskill.text import prose, terms, triggers
from memskill.text.terms import entry_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memskill.entry import Entry
    from memskill.search.actions import Touched
    from memskill.search.engine import Engine, Match
    from memskill.search.filters import Filter
    from memskill.search.index import Index, Postings
    from memskill.search.shelf import Shelf

_SAME_SUBJECT = 0.5
_OVERRIDDEN = "overridden"
_CHECK_SECONDS = 2.0
_MOST_FINDINGS = 3
UNRECALLED = (_OVERRIDDEN, "orders")
_STATUS_WARNINGS = {
    "conflict": "It is part of an unresolved conflict, so it may be wrong.",
    "archived": "It is archived.",
    "draft": "It is a draft.",
}
_OPTIONS = {"private": "--private", "personal": "--global"}
CANDIDATES = 30
# A further hit is at least this strong beside the best, so that one good answer brings no tail of fair ones.
_NEAR_BEST = 0.7
_MOST_LINKED = 2
_MOST_SENTENCES = 40
_CUED_SCORE = 0.55  # a little above the floor
_MOST_POSTINGS = 3000  # counted for one entry, from its rarest term on
_MOST_COMPARED = 8


def returned(entry: Entry) -> Entry:
    """An entry as it leaves the vault. Its context only helps to find it."""
    return entry._replace(context="") if entry.context else entry


def is_recallable(hit: Hit) -> bool:
    return hit.entry.status not in ("conflict", "archived") and all(w.code not in UNRECALLED for w in hit.warnings)


def is_due(entry: Entry) -> bool:
    return "" < entry.review_after <= clock.today() and clock.parse(entry.review_after) is not None


def warnings(entry: Entry, wanted: Filter) -> tuple[Notice, ...]:
    found = []
    if entry.status in _STATUS_WARNINGS:
        found.append(Notice(code=entry.status, message=_STATUS_WARNINGS[entry.status]))
    if entry.status == "superseded":
        message = f"It was superseded by {entry.superseded_by or 'a later entry'}."
        found.append(Notice(code="superseded", message=message))
    elif not filters.holds(entry, wanted.at):
        found.append(Notice(code="not-valid", message="It has expired or is not valid yet."))
    elif is_due(entry):
        found.append(Notice(code="review-due", message=f"It has been due for review since {entry.review_after}."))
    if entry.branch:
        message = f"It is from the branch {entry.branch}, which was never merged, so only you have it."
        found.append(Notice(code="unmerged", message=f"{message} To share it: memskill move {entry.id} --shared"))
    if places.is_waiting(entry.vault):
        message = f"The user has not approved it yet: it waits as {kinds.stem(entry.path)} in `memskill inbox`."
        found.append(Notice(code=places.WAITING, message=message))
    if proposals := inbox.doubting(entry.vault, entry.id):
        message = f"It may be out of date: {proposals[0]} in `memskill inbox` would replace it."
        found.append(Notice(code="may-be-replaced", message=message))
    if entry.gives_orders and not inbox.is_released(entry):
        message = f"Its text {entry.gives_orders}, so it is not recalled unless you run `memskill confirm {entry.id}`."
        found.append(Notice(code="orders", message=message))
    return tuple(found)


def unranked(entry: Entry, wanted: Filter) -> Hit:
    """An entry as a hit that no query brought up."""
    return Hit(entry=returned(entry), score=0.0, warnings=warnings(entry, wanted))


def as_hits(entries: Iterable[Entry]) -> list[Hit]:
    """Entries that are offered for what they are, not for how well they match."""
    hits = (unranked(entry, filters.Filter())._replace(score=1.0, relevant=True) for entry in entries)
    return list(filter(is_recallable, hits))


class Library:
    """The first shelf is the one that is written to."""

    def __init__(self, shelves: Sequence[Shelf]) -> None:
        self.shelves = list(shelves)
        self._is_served = any(shelf.is_served for shelf in shelves)
        self._accepted: Accepted | None = None
        self._of_project = {each.place.root for each in shelves if each.place.kind in ("project", "private")}

    def with_quote(self, entry: Entry) -> Entry:
        """What a server's owner said to their own agent is theirs."""
        return entry if self._is_served else inbox.with_quote(entry)

    def is_rule(self, entry: Entry) -> bool:
        """Whether this user saved, said or accepted it. Their personal vault has nobody else's word."""
        if self._is_served:
            return False
        self._accepted = self._accepted or Accepted()
        is_personal = any(shelf.place.kind == "personal" and shelf.place.root == entry.vault for shelf in self.shelves)
        return (is_personal and entry.confidence == "confirmed") or entry in self._accepted

    def search(self, text: str, wanted: Filter, limit: int, *, deep: bool = False, deadline: float = NEVER) -> Found:
        found = self.ranked(text, wanted, limit, deep=deep, deadline=deadline)
        return found._replace(hits=tuple(self.checked(found.hits)))

    def checked(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits, each with a warning for any of its files that was deleted, moved or much changed."""
        if self._is_served:
            # Nothing is said of the server's files, or of what waits in its inbox.
            return [
                hit._replace(warnings=tuple(w for w in hit.warnings if w.code != "may-be-replaced")) for hit in hits
            ]
        own = self.shelves[0].place if self.shelves else None
        hits = [
            hit._replace(
                entry=self.with_quote(hit.entry), warnings=(*hit.warnings, *self.twins(hit.entry, differing=True))
            )
            for hit in hits
        ]
        if not hits or own is None or own.kind not in ("project", "private"):
            return hits
        from memskill.anchors.checking import Checker

        def check(hit: Hit) -> Hit:
            if hit.entry.vault not in self._of_project or hit.entry.status == "superseded":
                return hit
            findings = checker.findings(hit.entry)[:_MOST_FINDINGS]
            notices = [Notice(code=code, message=message) for _, code, message, _ in findings]
            if notices:
                advice = f"If the entry still holds: memskill recheck {hit.entry.id}"
                notices[-1] = notices[-1]._replace(message=f"{notices[-1].message} {advice}")
            return hit._replace(warnings=(*hit.warnings, *notices))

        with Checker(own.project, time.monotonic() + _CHECK_SECONDS) as checker:
            return list(map(check, hits))

    def twins(self, entry: Entry, *, differing: bool = False) -> tuple[Notice, ...]:
        """The user's own entries with this one's id. Git can bring back an entry that they moved out of its vault."""
        notices = []
        for shelf in self.shelves[1:] if self.shelves and entry.vault == self.shelves[0].place.root else ():
            option = _OPTIONS.get(shelf.place.kind)
            for twin in shelf.read(lambda index: index.by(ID, entry.id)) if option else ():
                if twin.text != entry.text or not differing:
                    message = (
                        f'Your {shelf.place.kind} vault has its own {twin.id}, "{twin.title}". '
                        f"To reach that one, add {option} to `memskill show` or `memskill forget`."
                    )
                    notices.append(Notice(code="twin", message=message))
        return tuple(notices)

    def warned(self, entry: Entry) -> tuple[Notice, ...]:
        """All the warnings of an entry that was asked for by its id."""
        return self.checked([unranked(entry, filters.Filter())])[0].warnings

    def ranked(self, text: str, wanted: Filter, limit: int, *, deep: bool = False, deadline: float = NEVER) -> Found:
        """A search whose hits are not yet checked against their files."""
        if len(text) > limits.QUERY:
            raise UsageError(f"The query has {len(text):,} characters, and the most is {limits.QUERY:,}. Shorten it.")
        hits: list[Hit] = []
        notices: list[Notice] = []
        entries = 0
        for shelf in self.shelves:
            found = ask_engine(shelf, Query(text=text, limit=limit, deep=deep, deadline=deadline), wanted)
            hits += found.hits
            notices += map(shelf.shown, found.warnings)
            entries += found.entries
        ranked = sorted(_before_bystanders(self._project_first(hits)), key=lambda hit: -hit.score)
        return Found(hits=tuple(ranked[:limit]), warnings=tuple(dict.fromkeys(notices)), entries=entries)

    def _project_first(self, hits: list[Hit]) -> list[Hit]:
        """A personal entry on the same subject as one of the project's ranks below it, and is not recalled."""
        personal = {shelf.place.root for shelf in self.shelves[1:] if shelf.place.kind == "personal"}
        if not any(hit.entry.vault in personal for hit in hits):
            return hits
        own = [hit for hit in hits if hit.entry.vault in self._of_project and is_recallable(hit)]
        subjects = {hit.entry.id: terms.subject(hit.entry) for hit in own}
        result = {(hit.entry.vault, hit.entry.id): hit for hit in hits}
        for hit in (hit for hit in hits if hit.entry.vault in personal):
            subject = terms.subject(hit.entry)
            for rival in own:
                same_title = rival.entry.title.casefold() == hit.entry.title.casefold()
                if same_title or terms.share(subject, subjects[rival.entry.id]) >= _SAME_SUBJECT:
                    notice = Notice(code=_OVERRIDDEN, message=f"The project's entry {rival.entry.id} takes its place.")
                    best = max(hit.score, rival.score)
                    winner = rival._replace(score=best, relevant=rival.relevant or hit.relevant)
                    loser = hit._replace(score=best * 0.99, warnings=(*hit.warnings, notice))
                    result |= {(each.entry.vault, each.entry.id): each for each in (winner, loser)}
                    break
        return list(result.values())

    def locate(self, entry_id: str) -> tuple[Shelf, Entry]:
        for shelf in self.shelves:
            if entry := shelf.get(entry_id):
                return shelf, entry
        advice = {
            "change": f"That is a change: `memskill log` shows it, and `memskill undo {entry_id}` takes it back.",
            "proposal": f"That is a proposal: `memskill inbox show {entry_id}` shows it.",
        }.get(ids.kind_of(entry_id), "Find its id with `memskill search` or `memskill list`.")
        raise NotFoundError(f"There is no entry {entry_id!r}. {advice}")

    def newest(self, wanted: Filter, limit: int) -> list[Entry]:
        found = [entry for shelf in self.shelves for entry in shelf.newest(wanted, limit)]
        return [returned(entry) for entry in sorted(found, key=filters.start, reverse=True)[: limit or None]]


def _before_bystanders(hits: list[Hit]) -> list[Hit]:
    """In a short log even "Noted" scores well, as does the same question asked before. Neither may bury an answer."""

    def is_behind(hit: Hit) -> bool:
        return hit.is_bystander or (hit.entry.speaker == "user" and hit.entry.path.startswith(kinds.CAPTURED + "/"))

    best = max((hit.score for hit in hits if is_behind(hit)), default=0.0)
    answers = [hit.score for hit in hits if hit.relevant and not hit.entry.turn_id]
    if not answers or min(answers) > best:
        return hits
    lift = best - min(answers) + 0.001
    return [hit._replace(score=hit.score + lift) if hit.relevant and not is_behind(hit) else hit for hit in hits]


def ask_engine(shelf: Shelf, query: Query, wanted: Filter) -> Found:
    """A search by the engine that the user chose, or else by the default one."""
    found, fallback = shelf.engines.run(lambda engine: search_shelf(shelf, query, wanted, engine))
    return found._replace(warnings=(*found.warnings, *fallback))


def search_shelf(shelf: Shelf, query: Query, wanted: Filter, chosen: Engine | None = None) -> Found:
    """By the default engine unless one is given: a write that looks for close entries should wait for no other."""
    engine = chosen or shelf.engines.default

    def run(index: Index) -> Found:
        asked = query._replace(allowed=index.allowed(wanted))
        while True:
            matches = engine.candidates(index, asked)
            allowed = [each for each in matches if not asked.allowed or asked.allowed(each.doc)]
            hits = _hits(index, allowed, wanted, query.text)
            # Old versions of one entry count once, which can leave the list short.
            if len(hits) >= query.limit or len(matches) < asked.limit:
                return Found(hits=hits, entries=index.size)
            asked = asked._replace(limit=4 * asked.limit)

    notices = shelf.sync(engine, query)
    if shelf.behind:
        message = f"{shelf.behind} files of {shelf.place.root} are not indexed yet. Run `memskill reindex`."
        notices.append(Notice(code="index-behind", message=message))
    return shelf.read(run)._replace(warnings=tuple(notices))


def _hits(index: Index, matches: list[Match], wanted: Filter, text: str) -> tuple[Hit, ...]:
    """A match of an old version counts for the entry that replaces it."""
    entries = index.load(match.doc for match in matches)
    hits: dict[str, Hit] = {}
    for match in _with_cue_phrases(matches, entries, text):
        matched = entry = entries.get(match.doc)
        if matched and not wanted.closed:
            entry = _current(index, matched, wanted)
        if matched is None or entry is None:
            continue
        earlier = hits.get(entry.id)
        if earlier and (earlier.relevant or not match.relevant):
            continue
        notices = warnings(entry, wanted)
        if entry is not matched:
            notices += (Notice(code="replaces", message=f"It replaces {matched.id}, which the query matched."),)
        score = earlier.score if earlier else match.score
        hits[entry.id] = Hit(
            entry=returned(entry), score=score, warnings=notices, relevant=match.relevant, why=match.why
        )
    return tuple(hits.values())


def _with_cue_phrases(matches: list[Match], entries: dict[int, Entry], text: str) -> list[Match]:
    """An entry is relevant if a sentence says one of its cue phrases, however everyday the words, with any engine."""
    cued = {doc: entry.context for doc, entry in entries.items() if entry.context and entry.pool != "event"}
    if not cued:
        return matches
    sentences = [set(terms.query_terms(each)) for each in prose.sentences(text, prose.EVERY_STOP)[:_MOST_SENTENCES]]

    def is_said(phrase: str) -> bool:
        own = set(terms.query_terms(phrase))
        # A short phrase must be a good part of its sentence, or a long one would have it by chance.
        return any(own and own <= each and (len(own) > 2 or 3 * len(own) >= len(each)) for each in sentences)

    def lifted(match: Match) -> Match:
        why = match.why._replace(verdict="passes the floor by one of its cue phrases")
        return match._replace(score=max(match.score, _CUED_SCORE), relevant=True, why=why)

    said = {doc for doc, context in cued.items() if any(map(is_said, triggers.phrases(context)))}
    return sorted((lifted(each) if each.doc in said else each for each in matches), key=lambda each: -each.score)


def _current(index: Index, entry: Entry, wanted: Filter) -> Entry | None:
    """The entry itself if it holds, or else the first of its successors that holds and passes the filter."""
    seen: set[str] = set()
    doc = None
    while not filters.holds(entry, wanted.at):
        seen.add(entry.id)
        docs = index.docs(ID, entry.superseded_by) or index.docs(ALIAS, entry.superseded_by)
        doc = docs[0] if docs else _named_successor(index, entry)
        if doc is None or (entry := index.load([doc])[doc]).id in seen:
            return None
    return entry if doc is None or index.selects(wanted, doc) else None


def _named_successor(index: Index, entry: Entry) -> int | None:
    """A decision record names the one that replaces it by a link or a number, and not by an id."""
    if not entry.superseded_by:
        return None
    from memskill.formats.links import FileLink
    from memskill.search import graph

    return graph.locate(index, FileLink(entry.superseded_by), entry.path)


def disagreeing(shelves: Library, wanted: Filter, hit: Hit) -> list[Hit]:
    """The closest first. A personal entry is never set against the project's, which holds in any case."""
    from memskill.text import sameness

    entry = hit.entry
    if entry.pool == "event":
        return []
    found = [
        unranked(other, wanted)
        for shelf in shelves.shelves
        if shelf.place.kind != "personal" or shelf.place.root == entry.vault
        for other in shelf.read(lambda index: _neighbours(index, entry, wanted))
        if filters.holds(other, wanted.at) and sameness.entry_clash(entry, other)
    ]
    return shelves.checked(list(filter(is_recallable, found)))


def _neighbours(index: Index, entry: Entry, wanted: Filter) -> list[Entry]:
    """The entries that have most of this one's terms, or that have few terms besides. No model is asked."""
    text = (entry.text or entry.title)[: terms.MOST_COMPARED]
    own = set(entry_terms(text))
    alternatives = set(entry_terms(" ".join(terms.families(text)))) - own
    shared: Counter[int] = Counter()
    counted: list[Postings] = []
    room = _MOST_POSTINGS
    # A term that only the entry itself has leads nowhere.
    itself = int(index.root == entry.vault)
    for postings in sorted((each for each in map(index.postings, own) if len(each) > itself), key=len):
        if len(postings) > room and len(counted) > 1:
            break
        room -= len(postings)
        shared.update(postings.docs)
        counted.append(postings)
    for term in alternatives:
        shared.update(index.postings(term).docs[-_MOST_POSTINGS:])

    def is_close(doc: int) -> bool:
        length = max((postings.of(doc) for postings in counted), default=0) >> 8
        return shared[doc] >= len(counted) / 2 or shared[doc] >= max(3, length / 6)

    # Of equals the last indexed, since a correction comes after what it corrects.
    best = sorted(shared, key=lambda doc: (shared[doc], doc), reverse=True)[: 4 * _MOST_COMPARED]
    close = [doc for doc in best if is_close(doc) and index.selects(wanted, doc)]
    return [other for other in index.load(close[: _MOST_COMPARED + 1]).values() if other.id != entry.id]


def strength(hit: Hit) -> float:
    """Its score as a multiple of the floor."""
    return hit.score / max(1 - hit.score, 1e-9)


def relevant(shelves: Library, text: str, wanted: Filter, *, deep: bool = False, deadline: float = NEVER) -> Found:
    return passing(shelves.ranked(text, wanted, CANDIDATES, deep=deep, deadline=deadline))


def passing(found: Found) -> Found:
    passed = [hit for hit in found.hits if hit.relevant and is_recallable(hit)]
    return found._replace(hits=tuple(hit for hit in passed if strength(hit) >= _NEAR_BEST * strength(passed[0])))


def triggered(shelves: Library, touched: Touched) -> list[tuple[Entry, float]]:
    """The entries whose triggers or anchors match a tool call, each with how closely it names that."""

    def read(shelf: Shelf, index: Index) -> list[tuple[Entry, float]]:
        found = touched.triggered(index.db, shelf.place)
        return [(entry, found[doc]) for doc, entry in index.load(found).items()]

    return [pair for shelf in shelves.shelves for pair in shelf.read(partial(read, shelf))]


def linked(shelves: Library, hits: Sequence[Hit], wanted: Filter) -> list[Hit]:
    """The entries that the hits link to, if they hold and pass the filter."""
    found: dict[str, Hit] = {}
    known = {hit.entry.id for hit in hits}
    for hit in hits:
        if len(found) >= _MOST_LINKED or not (hit.entry.links or "[[" in hit.entry.text):
            continue
        shelf = next((shelf for shelf in shelves.shelves if shelf.place.root == hit.entry.vault), None)
        for entry in shelf.linked(hit.entry, wanted) if shelf else ():
            follower = unranked(entry, wanted)
            if entry.id not in known and filters.holds(entry, wanted.at) and is_recallable(follower):
                found.setdefault(entry.id, follower)
    return list(found.values())[:_MOST_LINKED]


def place_words(shelves: Library) -> dict[str, str]:
    words = {"personal": "personal", "mount": "mounted", places.WAITING: "proposed"}
    if any(shelf.place.kind == "project" for shelf in shelves.shelves):
        words["private"] = "private"
    return {shelf.place.root: words[shelf.place.kind] for shelf in shelves.shelves if shelf.place.kind in words}


def recall(
    shelves: Library, text: str, wanted: Filter, *, budget: int, most: int, deep: bool = False, also: Sequence[Hit] = ()
) -> Pack:
    """`also` are relevant for another reason than their words."""
    from memskill.search import pack

    found = relevant(shelves, text, wanted, deep=deep)
    if not (found.hits or also):
        return Pack(reason="no-match" if found.entries else "empty", warnings=found.warnings)
    hits, beyond = (*found.hits[:most], *also), found.hits[most:]
    followers = [] if beyond else linked(shelves, hits, wanted)
    packed = pack.build(
        shelves.checked(hits),
        shelves.checked(followers),
        pack.Style(place_words(shelves)),
        budget=budget,
        beyond=beyond,
        disagreeing=partial(disagreeing, shelves, wanted),
    )
    return packed._replace(warnings=found.warnings)

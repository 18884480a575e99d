"""The entries that may no longer be true, and bringing up to date those that call something open which has ended."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from memskill import clock, ids, kinds
from memskill.adapters.trackers.source import Ending
from memskill.anchors.checking import Checker
from memskill.brief import claims
from memskill.entry import TRIGGERS, Entry, Value, weaker
from memskill.errors import ReadOnlyError
from memskill.results import Hit, Notice, Saved
from memskill.search import filters, library
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.storage import files, git, repository, user_folders
from memskill.storage.places import Place
from memskill.text import wording
from memskill.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.write.change import Writer

_MENDED = "mended.json"
# The newest this many of each kind are looked at by a brief. A recall checks any entry.
MOST = 300
_MOST_SUBJECTS = 40
_MOST_MARKS = 5000
_LOCK_SECONDS = 0.5


class Outdated(Value):
    """An entry that calls things open which have ended."""

    entry: Entry
    endings: tuple[Ending, ...]

    @property
    def marks(self) -> list[str]:
        return [f"{self.entry.id} {ending.subject}" for ending in self.endings]

    @property
    def news(self) -> str:
        return ", ".join(f"{wording.short(each.subject)} was {claims.in_words(each)}" for each in self.endings)


def _sift(index: Index) -> dict[str, Any]:
    """For each kind, its entries, each with the subjects that it calls open."""
    hinted = index.load(index.with_words(claims.HINTS))
    return {
        "made": [index.generation, VERSION],
        "dated": [(doc, []) for doc in index.with_field("review_after")],
        "anchored": [(doc, []) for doc in index.with_field("anchors", "files")],
        "claims": [(doc, named) for doc, e in hinted.items() if e.status == "active" and (named := _subjects(e))],
    }


def _sifted(shelf: Shelf, kind: str, most: int | None) -> list[tuple[Entry, list[str]]]:
    """The entries of a kind that hold. Finding them reads every entry, so the lists are kept until one changes."""
    path = os.path.join(user_folders.cache(), "sifted", f"{shelf.place.name}.json")

    def read(index: Index) -> list[tuple[Entry, list[str]]]:
        lists = files.read_state(path)
        if lists.get("made") != [index.generation, VERSION] or not isinstance(lists.get(kind), list):
            lists = _sift(index)
            with suppress(ReadOnlyError):
                files.write_state(path, lists, sync=False)
        named = dict(lists[kind][:most])
        return [(entry, named[doc]) for doc, entry in index.load(list(named)).items()]

    return [(entry, named) for entry, named in shelf.read(read) if entry.status == "active" and filters.holds(entry)]


def due(shelf: Shelf) -> list[Entry]:
    dated = (entry for entry, _ in _sifted(shelf, "dated", None))
    return sorted(filter(library.is_due, dated), key=lambda entry: entry.review_after)


def changed(shelf: Shelf, deadline: float, most: int | None) -> list[Hit]:
    """The entries whose files were deleted, moved or much changed, each with its warnings."""
    if shelf.place.kind == "personal":
        return []
    with Checker(shelf.place.project, deadline) as checker:
        found = [(entry, checker.findings(entry)) for entry, _ in _sifted(shelf, "anchored", most)]
    return [
        Hit(entry=library.returned(entry), score=0.0, warnings=tuple(Notice(code=f[1], message=f[2]) for f in findings))
        for entry, findings in found
        if findings
    ]


def _mended_before(place: Place) -> list[str]:
    """What the user undid or rejected is not done again."""
    marks = files.read_state(place.state(_MENDED)).get("marks")
    return list(map(str, marks)) if isinstance(marks, list) else []


def claiming(shelf: Shelf) -> list[tuple[Entry, list[str]]]:
    """The entries that call something open, with those subjects."""
    done = set(_mended_before(shelf.place))
    found = []
    for entry, named in _sifted(shelf, "claims", MOST):
        if left := [subject for subject in named if f"{entry.id} {subject}" not in done]:
            found.append((entry, left))
    return found


def _subjects(entry: Entry) -> list[str]:
    parts = (entry.title, entry.summary, entry.text)
    return list(dict.fromkeys(claim.subject for part in parts for claim in claims.find(part)))


def subjects(claimed: list[tuple[Entry, list[str]]], *, remote: bool) -> tuple[str, ...]:
    """Nothing of an entry that is marked internal goes to a service."""
    named = (each for entry, found in claimed if not (remote and entry.sensitivity) for each in found)
    return tuple(dict.fromkeys(named))[:_MOST_SUBJECTS]


def outdated(claimed: list[tuple[Entry, list[str]]], endings: Iterable[Ending]) -> list[Outdated]:
    """What ended before an entry was written is some other thing of the same name."""
    known = {ending.subject: ending for ending in endings}
    found = []
    for entry, named in claimed:
        ended = (known[subject] for subject in named if subject in known)
        if since := tuple(each for each in ended if not each.time or wording.day(each.time) >= entry.date[:10]):
            found.append(Outdated(entry=entry, endings=since))
    return found


def _is_tracked(writer: Writer) -> bool:
    """Whether the project's repository tracks the vault, so that a change would show in the user's next commit."""
    place = writer.place
    paths = list(writer.shelf.read(lambda index: index.blobs()))
    if place.kind != "project" or not repository.around(place.root):
        return False
    return not set(map(str.encode, paths)).isdisjoint(git.read(place.root, "ls-files", "-z").split(b"\0"))


def _mended(old: Entry, outdated: Outdated) -> Entry:
    """The source vouches for the new words, and the user has not."""
    from memskill.write import policy, screen

    endings = {ending.subject: ending for ending in outdated.endings}
    words = {name: claims.mended(getattr(old, name), endings) for name in ("title", "summary", "text")}
    if (new := old._replace(**words)) == old:
        return old
    new = new._replace(confidence=weaker(old.confidence, "probable"), quote="", by=policy.AGENT)
    if kinds.kind_of(old.path) != kinds.JOURNAL:
        return new._replace(updated=clock.today())
    kept = ("title", "text", "type", "summary", "tags", "files", "anchors", "namespace", "sensitivity", "expires")
    return Entry(
        **{name: getattr(new, name) for name in (*kept, *TRIGGERS, "review_after", "confidence", "by", "path")},
        id=ids.new_id(),
        date=clock.today(),
        created=screen.now(),
        source=f"the brief: {outdated.news}",
        supersedes=(old.id,),
    )


def mend(writer: Writer, found: Iterable[Outdated]) -> tuple[Saved | None, list[Outdated]]:
    """One change for them all, or a proposal for each. Return what was done, and to which."""
    from memskill.write import proposals

    proposes = writer.actor.policy == "ask" and _is_tracked(writer)
    saved, done = None, []
    writer.require_history("bringing an entry up to date")
    with writer.changing(_LOCK_SECONDS) as draft:
        before = set(_mended_before(writer.place))
        for outdated in found:
            old = draft.find(outdated.entry.id)
            if not old or old.status != "active" or before.issuperset(outdated.marks):
                continue
            if (new := _mended(old, outdated)) == old:
                continue
            done.append(outdated)
            if proposes:
                saved = proposals.propose(writer, outdated.news, new, old if new.id == old.id else None)
            elif new.id == old.id:
                draft.update(new)
            else:
                draft.add(new)
                draft.update(old._replace(status="superseded", valid_to=new.created, superseded_by=new.id))
        if done and not proposes:
            message = "; ".join(f'{each.entry.path}: "{each.entry.title}" ({each.news})' for each in done[:5])
            saved = writer.commit(draft, "update", f"Brought up to date {message}", outcome="updated")
        marks = [*_mended_before(writer.place), *(mark for each in done for mark in each.marks)]
        files.write_state(writer.place.state(_MENDED), {"marks": marks[-_MOST_MARKS:]})
    return saved, done

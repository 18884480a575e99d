"""Holding a write to what the user saw. An edition names one version of an entry or of a proposal."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from memskill import ids
from memskill.entry import Entry, to_data
from memskill.errors import ConflictError
from memskill.merge.entries import INCIDENTAL
from memskill.results import Proposal
from memskill.search import conflicts
from memskill.search.shelf import Shelf
from memskill.storage import inbox
from memskill.write.access import Access
from memskill.write.proposals import not_waiting


def edition(entry: Entry) -> str:
    """Of an entry as its shelf has it, so with its context."""
    data = {name: value for name, value in to_data(entry._replace(quote="")).items() if name not in INCIDENTAL}
    return ids.digest(json.dumps(data, sort_keys=True))


def proposal_edition(proposal: Proposal, replaced: Sequence[Entry]) -> str:
    """What it would replace is shown with it, and so is part of it."""
    others = [(old.id, old.title, old.body, old.status) for old in replaced]
    return ids.digest(json.dumps([inbox.as_data(proposal), others], sort_keys=True))


def replaced_by(shelves: Sequence[Shelf], proposal: Proposal) -> list[Entry]:
    named = (proposal.replaces, *(proposal.entry.supersedes if proposal.op == "write" else ()))
    found = (next(filter(None, (shelf.get(name) for shelf in shelves)), None) for name in dict.fromkeys(named) if name)
    return list(filter(None, found))


@contextmanager
def entry_as_seen(access: Access, entry_id: str, seen: str) -> Iterator[Entry]:
    shelf, entry = access.library().locate(entry_id)

    def check() -> None:
        now = shelf.get(entry_id)
        if now is None or edition(now) != seen:
            raise ConflictError(f'Nothing was changed: "{entry.title}" has changed since you read it. Read it again.')

    with _held_to(access, check):
        yield entry


@contextmanager
def proposal_as_seen(access: Access, proposal_id: str, seen: str) -> Iterator[None]:
    shelves = access.library().shelves

    def check() -> None:
        now = _waiting(shelves, proposal_id)
        if proposal_edition(now, replaced_by(shelves, now)) != seen:
            raise ConflictError("Nothing was changed: this proposal has changed since you read it. Read it again.")

    with _held_to(access, check):
        yield


def _waiting(shelves: Sequence[Shelf], proposal_id: str) -> Proposal:
    for shelf in shelves:
        if proposal := inbox.get(shelf.place, proposal_id):
            return proposal
        if (copy := shelf.get(proposal_id)) and copy.conflict_with:
            return conflicts.proposal(shelf, copy)
    raise not_waiting(proposal_id)


@contextmanager
def _held_to(access: Access, check: Callable[[], None]) -> Iterator[None]:
    """Check now, and again once the write has the lock, for which it may have waited behind another."""
    check()
    access.checks.append(check)
    try:
        yield
    finally:
        access.checks.clear()

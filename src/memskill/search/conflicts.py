"""The versions that lost in a merge. They are entries of the vault, and the inbox shows them as proposals."""

from __future__ import annotations

from memskill.results import Proposal
from memskill.search.index import CONFLICT, ID
from memskill.storage import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.entry import Entry
    from memskill.search.shelf import Shelf

OP = "conflict"


def proposal(shelf: Shelf, copy: Entry) -> Proposal:
    """To take this version in place of the one that won."""
    winner = next(iter(shelf.read(lambda index: index.by(ID, copy.conflict_with))), None)
    entry = copy._replace(conflict_with="", status="active")
    if winner:
        entry = entry._replace(id=winner.id, status=winner.status, links=winner.links, aliases=winner.aliases)
    reason = "it was changed in two places at once, and this is the other version"
    return Proposal(id=copy.id, op=OP, time=copy.updated or copy.date, reason=reason, entry=entry, base=winner)


def with_proposals(shelf: Shelf) -> list[Proposal]:
    """All that waits in a vault's inbox, conflicts first."""
    copies = shelf.read(lambda index: index.by(CONFLICT, "")) if shelf.place.kind != "mount" else []
    return [*(proposal(shelf, copy) for copy in copies), *inbox.waiting(shelf.place)]


def count(shelf: Shelf) -> int:
    return len(shelf.read(lambda index: index.docs(CONFLICT, ""))) if shelf.place.kind != "mount" else 0


def inbox_size(shelves: Iterable[Shelf]) -> int:
    return sum(count(shelf) + inbox.count(shelf.place) for shelf in shelves)

"""The vault as the front ends use it: found from a folder, joined with the personal vault and the mounts."""

from __future__ import annotations

from memskill.errors import NoVaultError
from memskill.search import library
from memskill.search.engine import NEVER
from memskill.search.filters import Filter
from memskill.storage import places
from memskill.vault.core import Vault
from memskill.vault.reach import Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.results import Change, Found, Proposal, Saved
    from memskill.search.explain import Standing
    from memskill.storage.places import Place
    from memskill.vault.conversations.conversation import Conversation


class Workspace(Vault):
    """Private, unlike `Vault`. Front ends hand `reach` to this package's modules for set-up, status and review."""

    @classmethod
    def find(cls, folder: str, *, by: str, chosen: str | None = None, personal: bool = False) -> Workspace:
        """With `personal`, the personal vault alone."""
        if personal:
            return cls(Reach(places.personal(), by=by, personal=True, mounts=False))
        return cls.at(places.find(folder, chosen), by=by, folder=folder)

    @classmethod
    def at(cls, place: Place | None, *, by: str, folder: str = ".") -> Workspace:
        return cls(Reach.around(place, by=by, folder=folder))

    @property
    def reach(self) -> Reach:
        return self._reach

    @property
    def folder(self) -> str:
        """Where the work is."""
        return self._reach.folder or "."

    def private_side(self) -> Workspace:
        """The user's own vault for this project, alone."""
        reach = self._reach
        if reach.fallback or (reach.is_shared and not reach.private):
            raise NoVaultError("You have no private entries in this project. `memskill remember --private` saves one.")
        return Workspace(Reach(reach.private or reach.place, by=reach.by, personal=False, mounts=False))

    def saving_to(self, side: str) -> Workspace:
        """The same, with new entries going to the `shared`, `private` or `personal` vault, if one is named."""
        import copy

        if not side:
            return self
        reach = copy.copy(self._reach)
        reach.saves_to = side
        return Workspace(reach)

    def undo_with_word(self, change: str | None, quote: str) -> Saved:
        from memskill.vault import past

        return past.undo(self._reach, change, quote)

    def conversation(
        self, session: str, deadline: float = NEVER, *, context: str = "", client: str = ""
    ) -> Conversation:
        from memskill.vault.conversations.conversation import Conversation

        return Conversation(self._reach, session, deadline, context, client)

    def warm_up(self) -> bool:
        """Load the model and embed a little of the backlog. Return whether more of it waits."""
        found = self._reach.library().search("warm embedder", Filter(), 1)
        return any(notice.code == "backlog" for notice in found.warnings)

    def suggest_category(self, keywords: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
        from memskill.search import categories

        return categories.suggestion(self._reach.place.root, keywords)

    def found(self, query: str, wanted: Filter, limit: int, *, deep: bool) -> Found:
        """An agent does not get back the prompt that it is answering, which would always match best."""
        from memskill.storage import unsaved

        latest = unsaved.every(self._reach.place)[:1] if self._reach.by == "agent" and limit > 0 else []
        current = {(state.get("name"), state.get("turn")) for state in latest}
        found = self._search(query, wanted, limit + len(current), deep)
        hits = (
            hit for hit in found.hits if (hit.entry.conversation, hit.entry.turn_id.partition("-")[0]) not in current
        )
        return found._replace(hits=tuple(hits)[:limit])

    def standing(self, entry_id: str, query: str, wanted: Filter, limit: int, *, deep: bool) -> Standing:
        from memskill.search import explain

        return explain.standing(self._reach.library(turns=True), entry_id, query, wanted, limit, deep=deep)

    def listed(self, wanted: Filter, limit: int) -> list[Entry]:
        return self._reach.library(turns=wanted.names_turns).newest(wanted, limit)

    def problems(self) -> list[str]:
        """The faults in the files that the last read saw. A mount's are left to `status`."""
        own = self._reach.place
        return [
            str(problem) if place == own else f"{place.root}/{problem}"
            for place in self._reach.places()
            if place.kind != "mount"
            for problem in self._reach.shelf(place).problems()
        ]

    def neighbours(self, entry_id: str) -> tuple[list[Entry], list[Entry]]:
        """What an entry links to, and what links to it."""
        from memskill.search import graph

        shelf, entry = self._reach.library(turns=True).locate(entry_id)
        linked, back = shelf.read(lambda index: (graph.linked(index, entry), graph.backlinks(index, entry)))
        return list(map(library.returned, linked)), list(map(library.returned, back))

    def proposals(self) -> list[Proposal]:
        from memskill.search import conflicts

        return [proposal for shelf in self._reach.library().shelves for proposal in conflicts.with_proposals(shelf)]

    def diff(self, proposal: Proposal) -> list[str]:
        from memskill.vault.viewing import differences

        old_id = proposal.replaces or next(iter(() if proposal.base else proposal.entry.supersedes), "")
        found = (self._reach.shelf(place).get(old_id) for place in self._reach.places() if old_id)
        return differences.of_proposal(proposal, next(filter(None, found), None))

    def activity(self) -> tuple[list[Change], list[Change]]:
        """The changes, with those that only `log.md` knows, and the reads; both newest first."""
        from memskill.storage import reads
        from memskill.vault import past

        changes = self.log()
        merged = sorted([*changes, *past.logged_elsewhere(self._reach, changes)], key=lambda c: c.time, reverse=True)
        return merged, reads.latest(self._reach.place)

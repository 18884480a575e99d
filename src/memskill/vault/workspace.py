"""The vault as the front ends use it: found from a folder, joined with the personal vault and the mounts."""

from __future__ import annotations

from memskill.search import library
from memskill.search.engine import NEVER
from memskill.storage import contexts, places
from memskill.vault import prompts
from memskill.vault.core import Vault
from memskill.vault.reach import Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.entry import Entry
    from memskill.results import Change, Found, Hit, Proposal, Reply
    from memskill.search.explain import Standing
    from memskill.search.filters import Filter
    from memskill.storage.places import Place


class Workspace(Vault):
    """Private, unlike `Vault`. Front ends hand `reach` to this package's modules for set-up, status and review."""

    @classmethod
    def find(cls, folder: str, *, by: str, chosen: str | None = None, personal: bool = False) -> Workspace:
        """With `personal`, the personal vault alone."""
        if personal:
            return cls(Reach(places.personal(), by=by, personal=True, mounts=False))
        return cls.at(places.find(folder, chosen), by=by)

    @classmethod
    def at(cls, place: Place | None, *, by: str) -> Workspace:
        return cls(Reach(place or places.personal(), by=by, personal=True, mounts=True, fallback=place is None))

    @property
    def reach(self) -> Reach:
        return self._reach

    def personally(self) -> Workspace:
        """The same, with new entries going to the personal vault."""
        import copy

        reach = copy.copy(self._reach)
        reach.saves_personally = True
        return Workspace(reach)

    def turn(
        self, prompt: str, *, session: str, skills: Sequence[str] = (), typed: bool = False, deadline: float = NEVER
    ) -> Reply:
        return prompts.answer(self._reach, prompt, session, skills, typed=typed, deadline=deadline)

    def new_context(self, session: str) -> None:
        """The agent has lost what it was offered, so each entry may be offered again."""
        contexts.clear(self._reach.place.root, session)

    def suggest_category(self, keywords: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
        from memskill.search import categories

        return categories.suggestion(self._reach.place.root, keywords)

    def note_read(self, hits: Sequence[Hit]) -> None:
        prompts.note_read(self._reach, hits)

    def found(self, query: str, wanted: Filter, limit: int, *, deep: bool) -> Found:
        return self._search(query, wanted, limit, deep)

    def standing(self, entry_id: str, query: str, wanted: Filter, limit: int, *, deep: bool) -> Standing:
        from memskill.search import explain

        return explain.standing(self._reach.library(turns=True), entry_id, query, wanted, limit, deep=deep)

    def listed(self, wanted: Filter, limit: int) -> list[Entry]:
        return self._reach.library(turns=wanted.names_turns).newest(wanted, limit)

    def problems(self) -> list[str]:
        """The faults in the files that the last read saw."""
        return [str(problem) for place in self._reach.places() for problem in self._reach.shelf(place).problems()]

    def neighbours(self, entry_id: str) -> tuple[list[Entry], list[Entry]]:
        """What an entry links to, and what links to it."""
        from memskill.search import graph

        shelf, entry = self._reach.library(turns=True).locate(entry_id)
        linked, back = shelf.read(lambda index: (graph.linked(index, entry), graph.backlinks(index, entry)))
        return list(map(library.returned, linked)), list(map(library.returned, back))

    def proposals(self) -> list[Proposal]:
        from memskill.storage import inbox

        return [proposal for shelf in self._reach.library().shelves for proposal in inbox.waiting(shelf.place)]

    def activity(self) -> tuple[list[Change], list[Change]]:
        """The changes, with those that only `log.md` knows, and the reads; both newest first."""
        from memskill.storage import reads
        from memskill.vault import past

        changes = self.log()
        merged = sorted([*changes, *past.logged_elsewhere(self._reach, changes)], key=lambda c: c.time, reverse=True)
        return merged, reads.latest(self._reach.place)

"""`Vault`: the public API. It only delegates, and imports the writing side when a write comes."""

from __future__ import annotations

from memskill.errors import NoVaultError, UsageError
from memskill.results import KEYWORDS_ONLY
from memskill.search import filters, library
from memskill.search import recall as recalling
from memskill.storage import places
from memskill.vault.reach import NO_VAULT, Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Iterable
    from datetime import date
    from pathlib import Path

    from memskill.entry import Entry, Turn
    from memskill.results import Change, Found, Hit, Notice, Pack, Saved
    from memskill.search.filters import Filter, Names

    StrPath = str | os.PathLike[str]
    When = str | date | None

_MOST_RECALLED = 10


class Vault:
    """A folder of memory. Get one from `Vault.init` or `Vault.open`; what is done through it counts as the user's."""

    def __init__(self, _reach: Reach) -> None:
        self._reach = _reach
        self._logged = {KEYWORDS_ONLY}

    @classmethod
    def init(cls, path: StrPath, *, policy: str | None = None, adopt: bool = False, model: bool | str = True) -> Vault:
        """Make a folder a vault, or open the vault that it is. It only adds files, and touches no client."""
        from memskill.vault import setting_up

        folder = places.real(path)
        reach = Reach(places.of_project(folder) or places.at(folder), by="user", personal=False, mounts=False)
        vault = Vault(reach)
        vault._log(setting_up.init(reach, policy=policy, adopt=adopt, model=model)[1])
        return vault

    @classmethod
    def open(cls, path: StrPath | None = None, *, personal: bool = False, mounts: bool = False) -> Vault:
        """Open the vault that a folder is or has; with no path, the one that the `memskill` command would find."""
        place = places.find(".") if path is None else places.named(path)
        if place is None:
            raise NoVaultError(NO_VAULT)
        return Vault(Reach(place, by="user", personal=personal, mounts=mounts))

    @property
    def path(self) -> Path:
        from pathlib import Path

        return Path(self._reach.place.root)

    def close(self) -> None:
        """Let go of open files. The vault opens them again if it is used again."""
        self._reach.close()

    def __repr__(self) -> str:
        return f"Vault.open({self._reach.place.root!r})"

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        deep: bool = False,
        pool: Names = None,
        type: Names = None,
        tags: Names = None,
        namespace: Names = None,
        at: When = None,
    ) -> list[Hit]:
        """The best matches, however weak."""
        found = self._search(query, filters.make(pool, type, tags, namespace, at), limit, deep)
        self._log(found.warnings)
        return list(found.hits)

    def _log(self, notices: Iterable[Notice]) -> None:
        """A call that returns no warnings says here, once, what it had to do without."""
        for notice in notices:
            if notice.code not in self._logged:
                import logging

                self._logged.add(notice.code)
                logging.getLogger("memskill").warning("%s", notice.message)

    def _search(self, query: str, wanted: Filter, limit: int, deep: bool) -> Found:
        if limit < 1:
            raise UsageError(f"The limit must be 1 or more, not {limit}.")
        return self._reach.library(turns=not wanted.pools or wanted.names_turns).search(query, wanted, limit, deep=deep)

    def recall(
        self,
        query: str,
        *,
        budget: int = 2000,
        deep: bool = False,
        pool: Names = None,
        type: Names = None,
        tags: Names = None,
        namespace: Names = None,
        at: When = None,
    ) -> Pack:
        """The entries that are relevant, ready for a prompt; or none. Raw turns come only with `pool="event"`."""
        if budget < 1:
            raise UsageError(f"The budget must be 1 token or more, not {budget}.")
        wanted = filters.make(pool, type, tags, namespace, at)
        if not wanted.pools and not wanted.names_turns:
            wanted = wanted._replace(pools=("note", "procedure"))
        return recalling.recall(
            self._reach.library(turns=wanted.names_turns), query, wanted, budget=budget, most=_MOST_RECALLED, deep=deep
        )

    def entries(
        self, *, limit: int = 0, type: Names = None, tags: Names = None, namespace: Names = None
    ) -> list[Entry]:
        """Every entry, superseded ones too, newest first."""
        wanted = filters.make(None, type, tags, namespace, None)._replace(closed=True)
        return self._reach.library(turns=wanted.names_turns).newest(wanted, max(limit, 0))

    def get(self, id: str) -> Entry:
        shelves = self._reach.library(turns=True)
        return shelves.with_quote(library.returned(shelves.locate(id)[1]))

    def remember(
        self,
        text: str,
        *,
        title: str = "",
        type: str = "",
        tags: Names = None,
        category: str = "",
        skill: str = "",
        project: str = "",
        rejected: Names = None,
        files: Iterable[StrPath] = (),
        supersedes: Names = None,
        into: str = "",
        summary: str = "",
        context: str = "",
        source: str = "",
        namespace: str = "",
        valid_from: When = None,
        valid_to: When = None,
        expires: When = None,
        review_after: When = None,
        sensitivity: str = "",
        quote: str = "",
        propose: bool = False,
    ) -> Saved:
        """Record an entry in the file that its type and subject call for. An exact repeat changes nothing."""
        from memskill.vault import writes

        given = {"text": text, "title": title, "type": type, "tags": tags, "skill": skill, "files": files}
        given |= {"supersedes": supersedes, "summary": summary, "context": context, "source": source, "quote": quote}
        given |= {"namespace": namespace, "sensitivity": sensitivity}
        times = {"valid_from": valid_from, "valid_to": valid_to, "expires": expires, "review_after": review_after}
        return writes.remember(
            self._reach, {**given, **times}, category, into, propose, project=project, rejected=filters.names(rejected)
        )

    def add_turns(self, conversation: str, turns: Iterable[Turn], *, namespace: str = "") -> int:
        """Add turns, in order, to a conversation in the private log. Return how many were new or differed."""
        from memskill.record import conversations

        return conversations.add(self._reach.place, conversation, turns, namespace and filters.namespace(namespace))

    def edit(
        self,
        entry: str | Entry,
        *,
        text: str | None = None,
        title: str | None = None,
        summary: str | None = None,
        tags: Names = None,
        files: Iterable[StrPath] | None = None,
        valid_from: When = None,
        valid_to: When = None,
        expires: When = None,
        review_after: When = None,
        sensitivity: str | None = None,
        quote: str = "",
    ) -> Saved:
        """Change the fields that are given. Pass an `Entry` to have the edit refused if it has changed since."""
        from memskill.vault import writes

        given = {"text": text, "title": title, "summary": summary, "tags": tags, "files": files}
        times = {"valid_from": valid_from, "valid_to": valid_to, "expires": expires, "review_after": review_after}
        return writes.edit(self._reach, entry, {**given, **times, "sensitivity": sensitivity}, quote)

    def move(self, id: str, *, category: str = "", skill: str = "", type: str = "") -> Saved:
        """Move an entry to another category, skill or type. Its id stays, and links to it follow."""
        from memskill.vault import writes

        return writes.move(self._reach, id, category, skill, type)

    def link(self, first: str, second: str, *, note: str = "", remove: bool = False) -> Saved:
        """Link two entries both ways, or remove that link."""
        from memskill.vault import writes

        return writes.link(self._reach, first, second, note, remove)

    def forget(self, id: str) -> Saved:
        """Remove an entry and the listed links to it. History keeps it, so this can be undone."""
        from memskill.vault import writes

        return writes.forget(self._reach, id)

    def undo(self, change: str | None = None) -> Saved:
        """Take back a change, by default the latest write, and keep all later ones."""
        from memskill.vault import past

        return past.undo(self._reach, change)

    def log(self, *, limit: int = 0) -> list[Change]:
        """The changes in history, newest first."""
        from memskill.vault import past

        return past.changes(self._reach, max(limit, 0))

    def reindex(self, *, rebuild: bool = False) -> None:
        """Bring the index up to date, or with `rebuild` make it anew. It returns once every entry has its vector."""
        from memskill.vault import setting_up

        self._log(setting_up.reindex(self._reach, rebuild=rebuild)[1])

"""`Vault`: the public API. Every hook imports it, so each method imports what it needs of the search or the writes."""

from __future__ import annotations

from memskill.errors import NoVaultError, UsageError
from memskill.results import KEYWORDS_ONLY
from memskill.storage import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from datetime import date
    from pathlib import Path
    from typing import Any

    from memskill.brief.work import Work
    from memskill.conversation.conversation import Conversation
    from memskill.conversation.hooks import Hook
    from memskill.conversation.past import Importer
    from memskill.curate.upkeep import Upkeep
    from memskill.entry import Entry, Turn
    from memskill.reflection.reflector import Reflector
    from memskill.reports.serving import Token
    from memskill.results import Change, Found, Hit, Miss, Notice, Pack, Saved, Why
    from memskill.review import Review
    from memskill.search.explain import Standing
    from memskill.search.filters import Filter, Names
    from memskill.setup.clients import Clients
    from memskill.setup.vaults import Setup
    from memskill.sharing.serving import Guest, Hosting
    from memskill.sharing.vaults import Sharing
    from memskill.storage.places import Place
    from memskill.storage.settings import Setting
    from memskill.write.access import Access
    from memskill.write.history import ChangeLog
    from memskill.write.inbox import Inbox

    StrPath = str | os.PathLike[str]
    When = str | date | None

_MOST_RECALLED = 10


class Vault:
    """A folder of memory. Get one from `Vault.init` or `Vault.open`; what is done through it counts as the user's."""

    def __init__(self, _access: Access) -> None:
        self._access = _access
        self._logged = {KEYWORDS_ONLY}

    @classmethod
    def init(cls, path: StrPath, *, policy: str | None = None, adopt: bool = False, model: bool | str = True) -> Vault:
        """Make a folder a vault, or open the vault that it is. It only adds files, and touches no client."""
        from memskill.write.access import Access

        folder = places.real(path)
        access = Access(places.of_project(folder) or places.at(folder), by="user", personal=False, mounts=False)
        vault = Vault(access)
        vault._log(vault.setup.init(policy=policy, adopt=adopt, model=model).notices)
        return vault

    @classmethod
    def open(cls, path: StrPath | None = None, *, personal: bool = False, mounts: bool = False) -> Vault:
        """Open the vault that a folder is or has; with no path, the one that the `memskill` command would find."""
        from memskill.write.access import NO_VAULT, Access

        place = places.find(".") if path is None else places.named(path)
        if place is None:
            raise NoVaultError(NO_VAULT)
        return Vault(Access(place, by="user", personal=personal, mounts=mounts))

    @property
    def path(self) -> Path:
        from pathlib import Path

        return Path(self._access.place.root)

    def close(self) -> None:
        """Let go of open files. The vault opens them again if it is used again."""
        self._access.close()

    def __repr__(self) -> str:
        return f"Vault.open({self._access.place.root!r})"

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
        from memskill.search import filters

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
        if deep and self._access.token:
            self.guest.require_reranker()
        return self._access.library(turns=not wanted.pools or wanted.names_turns).search(
            query, wanted, limit, deep=deep
        )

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
        from memskill.conversation import lookback
        from memskill.search import filters, library

        if budget < 1:
            raise UsageError(f"The budget must be 1 token or more, not {budget}.")
        wanted = filters.make(pool, type, tags, namespace, at)
        is_open = wanted == filters.make(None, None, None, None, None) and not self._access.token
        summaries = lookback.summaries(self._access.place, query) if is_open else []
        if not wanted.pools and not wanted.names_turns:
            wanted = wanted._replace(pools=("note", "procedure"))
        shelves = self._access.for_recall(turns=wanted.names_turns)
        return library.recall(shelves, query, wanted, budget=budget, most=_MOST_RECALLED, deep=deep, also=summaries)

    def entries(
        self, *, limit: int = 0, type: Names = None, tags: Names = None, namespace: Names = None
    ) -> list[Entry]:
        """Every entry, superseded ones too, newest first."""
        from memskill.search import filters

        wanted = filters.make(None, type, tags, namespace, None)._replace(closed=True)
        return self._access.library(turns=wanted.names_turns).newest(wanted, max(limit, 0))

    def get(self, id: str) -> Entry:
        from memskill.search import library

        shelves = self._access.library(turns=True)
        entry = shelves.with_quote(library.returned(shelves.locate(id)[1]))
        return self.guest.shown_entry(entry) if self._access.token else entry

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
        paths: Names = None,
        commands: Names = None,
        always: bool = False,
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
        from memskill.search import filters
        from memskill.write import screen
        from memskill.write.remember import remember

        if self._access.token:
            namespace = self.guest.namespace(namespace, filters.names(into or supersedes or None))
        entry = screen.entry(
            self._access.place.project,
            text=text,
            title=title,
            type=type,
            tags=tags,
            skill=skill,
            files=files,
            supersedes=supersedes,
            summary=summary,
            context=context,
            paths=paths,
            commands=commands,
            always=always,
            source=source,
            quote=quote,
            namespace=namespace,
            sensitivity=sensitivity,
            valid_from=valid_from,
            valid_to=valid_to,
            expires=expires,
            review_after=review_after,
        )
        options = filters.names(rejected)
        saved = remember(
            self._access, entry, category=category, into=into, project=project, rejected=options, propose=propose
        )
        return screen.noting_private(saved, text, title, summary, context, source, *options)

    def add_turns(self, conversation: str, turns: Iterable[Turn], *, namespace: str = "") -> int:
        """Add turns, in order, to a conversation in the private log. Return how many were new or differed."""
        from memskill.search import filters
        from memskill.write import turns as write_turns

        return write_turns.add(self._access.place, conversation, turns, namespace and filters.namespace(namespace))

    def edit(
        self,
        entry: str | Entry,
        *,
        text: str | None = None,
        title: str | None = None,
        summary: str | None = None,
        tags: Names = None,
        files: Iterable[StrPath] | None = None,
        context: str | None = None,
        add_context: str | None = None,
        paths: Names = None,
        commands: Names = None,
        always: bool | None = None,
        valid_from: When = None,
        valid_to: When = None,
        expires: When = None,
        review_after: When = None,
        sensitivity: str | None = None,
        quote: str = "",
    ) -> Saved:
        """Change the fields that are given. Pass an `Entry` to have the edit refused if it has changed since."""
        from memskill.write import revise, screen

        values = screen.fields(
            self._access.place.project,
            text=text,
            title=title,
            summary=summary,
            tags=tags,
            files=files,
            context=context,
            add_context=add_context,
            paths=paths,
            commands=commands,
            always=always,
            valid_from=valid_from,
            valid_to=valid_to,
            expires=expires,
            review_after=review_after,
            sensitivity=sensitivity,
        )
        return screen.noting_private(revise.edit(self._access, entry, values, quote), text, title, summary)

    def confirm(self, id: str) -> Saved:
        """Vouch for an entry, and note what its files hold now."""
        from memskill.write import revise

        return revise.confirm(self._access, id)

    def recheck(self, id: str) -> Saved:
        """Say that an entry still holds though its files have changed. It follows those that moved."""
        from memskill.write import revise

        return revise.recheck(self._access, id)

    def move(self, id: str, *, category: str = "", skill: str = "", type: str = "", quote: str = "") -> Saved:
        """Move an entry to another category, skill or type. Its id stays, and links to it follow."""
        from memskill.write import revise

        return revise.move(self._access, id, category, skill, type, quote)

    def link(self, first: str, second: str, *, note: str = "", remove: bool = False, quote: str = "") -> Saved:
        """Link two entries both ways, or remove that link."""
        from memskill.write import revise, screen

        return screen.noting_private(revise.link(self._access, first, second, note, remove, quote), note)

    def forget(self, id: str, *, quote: str = "") -> Saved:
        """Remove an entry and the listed links to it. History keeps it, so this can be undone."""
        from memskill.write import revise

        return revise.forget(self._access, id, quote)

    def undo(self, change: str | None = None, *, quote: str = "") -> Saved:
        """Take back a change, by default the latest write, and keep all later ones."""
        return self.history.undo(change, quote)

    def log(self, *, limit: int = 0) -> list[Change]:
        """The changes in history, newest first."""
        return self.history.changes(max(limit, 0))

    @property
    def history(self) -> ChangeLog:
        from memskill.write.history import ChangeLog

        return ChangeLog(self._access)

    @property
    def inbox(self) -> Inbox:
        from memskill.write.inbox import Inbox

        return Inbox(self._access)

    def reindex(self, *, rebuild: bool = False) -> None:
        """Bring the index up to date, or with `rebuild` make it anew. It returns once every entry has its vector."""
        self._log(self.setup.reindex(rebuild=rebuild)[1])

    @classmethod
    def find(cls, folder: str, *, by: str, chosen: str | None = None, personal: bool = False) -> Vault:
        """With `personal`, the personal vault alone."""
        from memskill.write.access import Access

        if personal:
            return cls(Access(places.personal(), by=by, personal=True, mounts=False))
        return cls.at(places.find(folder, chosen), by=by, folder=folder)

    @classmethod
    def at(cls, place: Place | None, *, by: str, folder: str = ".") -> Vault:
        from memskill.write.access import Access

        return cls(Access.around(place, by=by, folder=folder))

    @property
    def folder(self) -> str:
        """Where the work is."""
        return self._access.folder or "."

    @property
    def sharing(self) -> Sharing:
        from memskill.sharing.vaults import Sharing

        return Sharing(self._access)

    @staticmethod
    def merge_for_git(versions: Sequence[str], path: str) -> None:
        """Git starts a process for each file, so this opens no vault."""
        from memskill.sharing import driver

        driver.merge(versions, path)

    @property
    def root(self) -> str:
        return self._access.place.root

    @property
    def exists(self) -> bool:
        """False where the personal vault stands in because the folder has no other."""
        return not self._access.fallback

    @property
    def review(self) -> Review:
        from memskill.review import Review

        return Review(self._access)

    @property
    def hosting(self) -> Hosting:
        from memskill.sharing.serving import Hosting

        return Hosting(self._access)

    def for_token(self, token: Token) -> Vault:
        """This vault alone, as a caller of `serve` has it. For one thread at a time."""
        from memskill.write.access import Access

        return Vault(Access.for_token(self._access.place, token))

    @property
    def guest(self) -> Guest:
        """Only for a vault that `for_token` gave."""
        from memskill.sharing.serving import Guest

        assert self._access.token
        return Guest(self._access, self._access.token)

    @staticmethod
    def check_command(name: str, given: Mapping[str, Any], open_vault: Callable[[], Vault]) -> None:
        """Refuse an agent's command that the table does not allow. Most need no vault for that."""
        from memskill import guard

        guard.check_command(name, given, lambda: open_vault()._access)

    def check_tool(self, name: str, given: Mapping[str, Any]) -> None:
        from memskill import guard

        guard.check_tool(name, given, self._access)

    def in_place_of(self, earlier: Vault | None) -> Vault:
        """For a process that stays: the earlier vault with its open indexes if they still suit, or else this one."""
        if earlier and earlier._access.takes_over(self._access):
            return earlier
        self._access.watches = True
        return self

    def holding(self, root: str) -> Vault:
        """The vault in reach that has this root. An id that was derived from a path and a title can be in two."""
        place = self._access.places_at(root or self.root)[0]
        if place.project == self._access.place.project and place.kind != "private":
            return self
        return Vault.at(place, by=self._access.by)

    @staticmethod
    def filter(
        *,
        pool: Names = None,
        type: Names = None,
        tags: Names = None,
        namespace: Names = None,
        at: When = None,
        **more: Any,
    ) -> Filter:
        """A checked filter. `more` are further fields of `Filter`, taken as they are."""
        from memskill.search import filters

        return filters.make(pool, type, tags, namespace, at)._replace(**more)

    @staticmethod
    def excerpt(entry: Entry, why: Why | None, most: int | None = None) -> str:
        """The part of an entry, of at most that many characters, that a query matched."""
        from memskill.text.prose import SECTION, matched

        return matched(entry, why, most or SECTION)

    @staticmethod
    def byline(entry: Entry) -> str:
        """`by NAME`, unless the entry is this user's or names nobody."""
        from memskill.storage import settings

        return settings.byline(entry)

    @staticmethod
    def known_settings() -> Mapping[str, Setting]:
        from memskill.storage.settings import SETTINGS

        return SETTINGS

    def setting(self, name: str) -> Any:
        return self._access.settings.get(name)

    def report_progress(self, progress: Callable[[str, int, int], None]) -> None:
        """Have long work call this with what it does, how much is done, and the total."""
        self._access.progress = progress

    @property
    def private_root(self) -> str | None:
        """Of the user's own vault beside this one, once something was saved there."""
        private = self._access.private
        return private.root if private else None

    def warnings(self, entry: Entry) -> tuple[Notice, ...]:
        return self._access.library().warned(entry)

    def twins(self, entries: Iterable[Entry]) -> list[Notice]:
        """A notice for each of these whose id is also in a vault of the user's own."""
        library = self._access.library()
        return [notice for entry in entries for notice in library.twins(entry)]

    def why_redundant(self, text: str, namespace: str) -> str:
        """`acknowledgement` or `near-duplicate` for a text that would add nothing, and otherwise an empty string."""
        from memskill.entry import Entry
        from memskill.text import sameness, terms

        near = self.search(text, limit=3, namespace=namespace or "default")
        if not terms.has_subject(text):
            return "acknowledgement"
        return "near-duplicate" if any(sameness.is_repeat(hit.entry, Entry(text=text)) for hit in near) else ""

    @property
    def setup(self) -> Setup:
        from memskill.setup.vaults import Setup

        return Setup(self._access)

    @property
    def clients(self) -> Clients:
        from memskill.setup.clients import Clients

        return Clients(self._access)

    def private_side(self) -> Vault:
        """The user's own vault for this project, alone."""
        from memskill.write.access import Access

        access = self._access
        if access.fallback or (access.is_shared and not access.private):
            raise NoVaultError("You have no private entries in this project. `memskill remember --private` saves one.")
        return Vault(Access(access.private or access.place, by=access.by, personal=False, mounts=False))

    def saving_to(self, side: str) -> Vault:
        """The same, with new entries going to the `shared`, `private` or `personal` vault, if one is named."""
        import copy

        if not side:
            return self
        access = copy.copy(self._access)
        access.saves_to = side
        return Vault(access)

    def receipt(self, saved: Saved) -> str:
        """What a write did and how to take it back, in one line."""
        from memskill.write import receipt

        return receipt.line(saved, self._access.place.root)

    @property
    def shows_receipts(self) -> bool:
        return bool(self._access.settings.get("notices"))

    def announce(self, saved: Saved) -> bool:
        """Leave an agent's receipt for a hook to show, and say whether the user should hear of it at all."""
        from memskill.write import receipt

        return receipt.announce(self._access, saved)

    def note_recall(self, pack: Pack) -> None:
        """Note that a pack was given out, for `memskill log`."""
        self._access.note_recall(pack.hits, pack.text)

    @property
    def work(self) -> Work:
        from memskill.brief.work import Work

        return Work(self._access)

    @property
    def upkeep(self) -> Upkeep:
        from memskill.curate.upkeep import Upkeep

        return Upkeep(self._access)

    def conversation(self, session: str = "") -> Conversation:
        from memskill.conversation.conversation import Conversation

        return Conversation(self._access, session)

    @staticmethod
    def hook(deadline: float, chosen: str | None = None) -> Hook:
        """One run of a client's hook. It finds its own vault, and mostly has no need to open it."""
        from memskill.conversation.hooks import Hook

        return Hook(deadline, chosen)

    def lend(self, hook: Hook, folder: str) -> bool:
        """Let a hook that runs in this process use the open indexes, if its folder has this vault."""
        return hook.borrow(self._access, folder)

    @property
    def past(self) -> Importer:
        from memskill.conversation.past import Importer

        return Importer(self._access)

    @property
    def reflection(self) -> Reflector:
        from memskill.reflection.reflector import Reflector

        return Reflector(self._access)

    def sweep(self) -> list[str]:
        """Put what was changed on disk into history. Return the files that had changed."""
        from memskill.conversation import sweep

        return sweep.run(self._access)

    @staticmethod
    def share_model() -> None:
        """From now on this process has one embedder with the user's other servers."""
        from memskill.adapters import shared_model

        shared_model.share()

    @property
    def is_behind(self) -> bool:
        return self._access.is_behind

    def warm_up(self) -> bool:
        """Load the model and embed a little of the backlog. Return whether more of it waits."""
        from memskill.conversation import classifier
        from memskill.search.filters import Filter

        # A search of an empty vault loads no model, and the cue has a use for it even then.
        classifier.score(["warm"], self._access.settings.get("model"), may_load=True)
        found = self._access.library().search("warm embedder", Filter(), 1)
        return any(notice.code == "backlog" for notice in found.warnings)

    def suggest_category(self, keywords: Sequence[str]) -> tuple[str, tuple[str, ...]] | None:
        from memskill.search import categories

        return categories.suggestion(self._access.place.root, keywords)

    def found(self, query: str, wanted: Filter, limit: int, *, deep: bool) -> Found:
        """An agent does not get back the prompt that it is answering, which would always match best."""
        from memskill.storage import sessions

        latest = sessions.recordings(self._access.place)[:1] if self._access.by == "agent" and limit > 0 else []
        current = {(recording.name, recording.turn) for recording in latest if recording.turn}
        found = self._search(query, wanted, limit + len(current), deep)
        hits = (
            hit for hit in found.hits if (hit.entry.conversation, hit.entry.turn_id.partition("-")[0]) not in current
        )
        return found._replace(hits=tuple(hits)[:limit])

    def found_everywhere(self, query: str, wanted: Filter, limit: int, *, deep: bool) -> tuple[Found, dict[str, str]]:
        """With the folder of each vault that is another project's."""
        from memskill.sharing import everywhere

        return everywhere.search(self._access, query, wanted, limit, deep=deep)

    def standing(self, entry_id: str, query: str, wanted: Filter, limit: int, *, deep: bool) -> Standing:
        from memskill.search import explain

        return explain.standing(self._access.library(turns=True), entry_id, query, wanted, limit, deep=deep)

    def misses(self, query: str, wanted: Filter) -> list[Miss]:
        """Why the entries that come closest to a query are not recalled."""
        from memskill.search import misses

        pools = wanted.pools or (() if wanted.names_turns else ("note", "procedure"))
        return misses.closest(self._access.library(turns=wanted.names_turns), query, wanted._replace(pools=pools))

    def listed(self, wanted: Filter, limit: int) -> list[Entry]:
        return self._access.library(turns=wanted.names_turns).newest(wanted, limit)

    def problems(self) -> list[str]:
        """The faults in the files that the last read saw. A mount's are left to `status`."""
        own = self._access.place
        return [
            str(problem) if place == own else f"{place.root}/{problem}"
            for place in self._access.places()
            if place.kind != "mount"
            for problem in self._access.shelf(place).problems()
        ]

    def around(self, entry: Entry) -> tuple[list[Entry], list[Entry]]:
        """The turns just before a turn, and just after it. Any other entry has none."""
        from memskill.search import graph, library

        if not entry.turn_id:
            return [], []
        shelf, _ = self._access.library(turns=True).locate(entry.id)
        before, after = shelf.read(lambda index: graph.around(index, entry))
        return list(map(library.returned, before)), list(map(library.returned, after))

    def neighbours(self, entry_id: str) -> tuple[list[Entry], list[Entry]]:
        """What an entry links to, and what links to it."""
        from memskill.search import graph, library

        shelf, entry = self._access.library(turns=True).locate(entry_id)
        linked, back = shelf.read(lambda index: (graph.linked(index, entry), graph.backlinks(index, entry)))
        return list(map(library.returned, linked)), list(map(library.returned, back))

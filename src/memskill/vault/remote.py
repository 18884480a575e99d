"""One vault as a token sees it. The tools that `serve` offers get nothing else, so they need know nothing of scopes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from memskill.adapters import local_models
from memskill.entry import CONFIDENCES, Entry
from memskill.errors import ConflictError, MemskillError, NotFoundError, NoVaultError, RefusedError, UsageError
from memskill.results import KEYWORDS_ONLY, Change, Found, Hit, Notice, Proposal, Saved
from memskill.search import engine, filters, offering, scope
from memskill.search import shelf as engines
from memskill.search.engine import NEVER
from memskill.search.filters import Filter
from memskill.search.library import Library, returned
from memskill.search.scope import WHOLE, Scope, ScopedShelf
from memskill.sharing import autosync
from memskill.sharing.vaults import Sharing
from memskill.storage import files, inbox, places, repository
from memskill.storage.history import History
from memskill.storage.places import Place
from memskill.storage.sessions import Context
from memskill.storage.settings import Settings
from memskill.storage.tokens import Token
from memskill.text import orders
from memskill.vault.core import Vault
from memskill.write import scoped
from memskill.write import undo as undoing
from memskill.write.access import NO_VAULT, Access
from memskill.write.change import Writer
from memskill.write.inbox import Inbox
from memskill.write.policy import AGENT, Actor

NOBODY = Token(user="", scope=("",), write=False)
READ_ONLY = "This token is read-only. Ask the server's owner for one that may write."


def servable(chosen: str | None) -> Place:
    place = places.find(".", chosen)
    if place is None:
        raise NoVaultError(NO_VAULT)
    if place.kind == "personal":
        raise UsageError("The personal vault is never served. Make a vault to share with `memskill init DIR`.")
    if not Settings(place).trusted:
        raise RefusedError(f"{place.root} was not set up on this machine. If you trust it, run `memskill init` there.")
    # A vault that was moved takes its tokens along.
    places.reclaim(place)
    return place


def require_remote(place: Place) -> None:
    if place.kind == "project" and repository.around(place.root):
        raise UsageError("This vault travels with its repository. Leave out --sync, and run `git pull` on a timer.")
    if not autosync.remote_of(place):
        raise UsageError("This vault has no remote to sync with. Name one once: memskill sync URL")


def sync(place: Place, *, send: bool) -> tuple[Notice, ...]:
    """Return what there is to know about the changes that came, if any did."""
    with closing(Access(place, by=AGENT, personal=False, mounts=False)) as access:
        done = Sharing(access).sync(send=send)
    return done.warnings if done.pulled else ()


def without_paths(place: Place, message: str) -> str:
    """A message that says nothing of how the server's disk is laid out."""
    private = (files.data_folder(), files.cache_folder(), files.config_folder(), os.path.expanduser("~"))
    message = message.replace(place.root, "the vault")
    for folder in (folder for folder in private if len(folder) > 1):
        message = message.replace(folder, "…")
    return message


class _Settings(Settings):
    def get(self, name: str, *, below: str = "") -> Any:
        """A caller's saves are not announced in the owner's conversations, and its reads write nothing."""
        return False if name in ("notices", "log.reads") else super().get(name, below=below)


class _Library(Library):
    def ranked(self, text: str, wanted: Filter, limit: int, *, deep: bool = False, deadline: float = NEVER) -> Found:
        found = super().ranked(text, wanted, limit, deep=deep, deadline=deadline)
        return found._replace(warnings=tuple(map(self._told, found.warnings)))

    def _told(self, notice: Notice) -> Notice:
        """An engine's own words may name a host or a folder."""
        if notice.code == engine.FALLBACK:
            return notice._replace(
                message=f"The engine {self.shelves[0].engines.name} failed, so the server's local index answered."
            )
        return notice._replace(message=without_paths(self.shelves[0].place, notice.message))

    def with_quote(self, entry: Entry) -> Entry:
        """What the server's owner said to their own agent is theirs."""
        return entry

    def checked(self, hits: Sequence[Hit]) -> list[Hit]:
        """Nothing is said of the server's files, or of what waits in its inbox."""
        return [hit._replace(warnings=tuple(w for w in hit.warnings if w.code != "may-be-replaced")) for hit in hits]


class _Access(Access):
    def __init__(self, place: Place) -> None:
        # Nothing can exist beneath the null device, so no path in an entry leads to a file of the server's.
        nowhere = os.path.join(os.devnull, os.path.basename(place.project))
        super().__init__(place._replace(project=nowhere), by=AGENT, personal=False, mounts=False)
        self.token = NOBODY
        self._served = place
        self.own, self._chosen = self._new_shelf(), self._engine_settings()
        # No hook listens there, so a quote may permit a write and never confirms one.
        self._unheard = Place(root=nowhere, kind="project", project=nowhere)

    def _new_shelf(self) -> ScopedShelf:
        return ScopedShelf(self.place, engines.make(self._served, self.settings, without_model=False))

    def read_settings(self) -> None:
        """The model or the engine may be changed while the server runs."""
        self.settings = _Settings(self.place)
        if self._chosen != (chosen := self._engine_settings()):
            self.own.close()
            self.own, self._chosen = self._new_shelf(), chosen

    def _engine_settings(self) -> list[str]:
        return [self.settings.get(name) for name in ("model", "reranker", "engine")]

    def shelf(self, place: Place) -> ScopedShelf:
        if place != self.place:
            raise RefusedError("This server offers one vault, and nothing beside it.")
        return self.own

    def places(self, *, turns: bool = False) -> list[Place]:
        return super().places()

    def library(self, chosen: list[Place] | None = None, *, turns: bool = False, deadline: float = NEVER) -> Library:
        # It may have to finish what a crash interrupted, whoever's that was.
        with self.own.within(WHOLE):
            return _Library(super().library(chosen, deadline=deadline).shelves)

    def writer(self, place: Place) -> Writer:
        return scoped.ScopedWriter(self.shelf(place), self.actor())

    def actor(self) -> Actor:
        token = self.token
        if not token.write:
            raise RefusedError(READ_ONLY)
        if not os.path.isdir(self.place.root):
            raise NoVaultError("The vault is gone. Tell the server's owner.")
        policy = self.settings.get("policy")
        return Actor(by=AGENT, author=token.user, policy=policy, heard_at=self._unheard, caller=token.caller)


class _CallersInbox(Inbox):
    _access: _Access

    def waiting(self) -> list[Proposal]:
        """The caller's own. Others may have come out of conversations on the server's machine."""
        return [each for each in inbox.waiting(self._access.place) if each.caller == self._access.token.caller]


class Remote(Vault):
    """For one thread at a time."""

    _access: _Access

    def __init__(self, place: Place) -> None:
        super().__init__(_Access(place))

    @contextmanager
    def used_by(self, token: Token) -> Iterator[Remote]:
        access = self._access
        access.read_settings()
        access.token = token
        try:
            with access.own.within(Scope(namespaces=token.scope)):
                try:
                    yield self
                except MemskillError as error:
                    error.args = (self.told(str(error)), *error.args[1:])
                    raise
        finally:
            access.token = NOBODY

    def told(self, message: str, asked: str = "") -> str:
        """A message without the file names that other scopes chose. `asked` holds those that the caller gave."""
        return scope.shown_message(self._access.own, message, asked)

    def get(self, id: str) -> Entry:
        return scope.shown_entry(self._access.own, super().get(id))

    def catch_up(self) -> list[Notice]:
        """Load the model and embed a little of the backlog. Say what searches have to do without."""
        found = Library(self._access.library().shelves).ranked("warm embedder", Filter(), 1)
        return [notice for notice in found.warnings if notice.code != KEYWORDS_ONLY]

    def _search(self, query: str, wanted: Filter, limit: int, deep: bool) -> Found:
        if deep and not local_models.ready(local_models.reranker_name(self._access.settings.get("reranker"))):
            raise RefusedError(
                "The server has no cross-encoder, and a caller cannot make it download one. Search without deep, "
                "or ask its owner to run `memskill search --deep` there once."
            )
        return super()._search(query, wanted, limit, deep)

    def remember(self, text: str, **given: Any) -> Saved:
        """With no namespace named, an entry joins the one that it changes, or else the token's first."""
        if named := given.get("namespace"):
            namespace = filters.namespace(named)
        elif earlier := given.get("into") or given.get("supersedes"):
            namespace = self.get(earlier).namespace
        else:
            namespace = next(iter(self._access.token.scope), "")
        scoped.require_owned(self._access.own.scope, namespace)
        given["namespace"] = namespace
        return super().remember(text, **given)

    @property
    def inbox(self) -> Inbox:
        return _CallersInbox(self._access)

    def require_answerable(self, proposal_id: str, *, approving: bool) -> None:
        [proposal] = self.inbox.named([proposal_id])
        if approving and (what := orders.find(f"{proposal.entry.title}\n{proposal.entry.body}")):
            raise RefusedError(f"Its text {what}, so only the server's owner can approve it, in `memskill inbox`.")

    def log(self, *, limit: int = 0) -> list[Change]:
        """The caller's own. The message of another's change may name an entry that is out of scope."""
        changes = History(self._access.place).changes()
        return [change for change in changes if change.caller == self._access.token.caller][: limit or None]

    def undo(self, change: str | None = None, *, quote: str = "") -> Saved:
        """No word opens another caller's change."""
        actor, own = self._access.actor(), self.log()
        chosen = next((each for each in own if each.id == change), None) if change else undoing.latest(own)
        if chosen is None:
            raise NotFoundError(f"You made no {f'change {change}' if change else 'change to undo'}. See your log.")
        try:
            # What the caller did was checked then, and the links that followed it in other scopes go back too.
            with self._access.own.within(WHOLE):
                return undoing.undo(Writer(self._access.own, actor), chosen.id)
        except ConflictError:
            raise ConflictError(
                f"Cannot undo {chosen.id}: a later change is in the way. If it is yours, undo it first. "
                "Otherwise edit or forget the entry."
            ) from None

    def standing_preferences(self) -> str:
        """Those in the token's scope, then everybody's."""
        shelves, token = self._access.library(), self._access.token
        found = shelves.newest(offering.STANDING._replace(namespaces=token.scope or ("",)), 0)
        found.sort(key=lambda entry: (not entry.namespace, CONFIDENCES.index(entry.confidence)))
        hits, budget = offering.as_hits(map(returned, found)), self._access.settings.get("recall.budget")
        return offering.offer(shelves, Context(), hits, budget=budget)[0].text

    def status(self) -> dict[str, Any]:
        token, shelf = self._access.token, self._access.library().shelves[0]
        visible = Filter(closed=True)
        return {
            "user": token.user,
            "scope": token.scope_text,
            "read_only": not token.write,
            "policy": self._access.settings.get("policy"),
            "engine": self._access.settings.get("engine"),
            "entries": shelf.read(lambda index: index.count(visible)),
            "proposals": len(self.inbox.waiting()),
        }

"""What `serve` needs of a vault: its tokens, its owner's chores, and the answers for a caller with a token."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import secrets
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

from memskill import clock, ids
from memskill.adapters import local_models
from memskill.entry import CONFIDENCES, Entry
from memskill.errors import (
    FormatError,
    NotFoundError,
    NoVaultError,
    RefusedError,
    UsageError,
)
from memskill.reports.serving import Token
from memskill.results import KEYWORDS_ONLY, Notice
from memskill.search import filters, library, offering, scope
from memskill.search.engine import NEVER, Query
from memskill.search.filters import Filter
from memskill.sharing import autosync
from memskill.sharing.vaults import Sharing
from memskill.storage import files, places, repository
from memskill.storage.places import Place
from memskill.storage.sessions import Context
from memskill.text import orders
from memskill.write import scoped
from memskill.write.access import NO_VAULT, Access
from memskill.write.inbox import Inbox
from memskill.write.policy import AGENT

PREFIX = "memskill_"


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()


class Tokens:
    """Only their hashes are kept, and a revoked one stays listed.

    The file is read on every use, so that a revocation holds from the next request.
    """

    def __init__(self, place: Place, chosen: str | None) -> None:
        self.path = os.path.abspath(chosen) if chosen else place.state("tokens.json")

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def all(self) -> list[Token]:
        try:
            rows = json.loads(files.read(self.path) or b'{"tokens": []}')["tokens"]
            found = [Token(**{name: row[name] for name in Token._fields}) for row in rows]
            if not all(isinstance(token.scope, list) and isinstance(token.write, bool) for token in found):
                raise TypeError("a scope is a list, and write is true or false")
        except (ValueError, TypeError, KeyError) as error:
            raise FormatError(f"{self.path} is not a file of tokens ({error}). Mend it or delete it.") from error
        return [token._replace(scope=tuple(token.scope)) for token in found]

    def live(self) -> list[Token]:
        return [token for token in self.all() if not token.revoked]

    def find(self, secret: str) -> Token | None:
        given = _hash(secret)
        return next((token for token in self.live() if hmac.compare_digest(token.sha256, given)), None)

    def create(self, user: str, scope: tuple[str, ...], *, write: bool) -> tuple[Token, str]:
        """The token and its secret, which cannot be had again."""
        secret = PREFIX + secrets.token_hex(32)
        token = Token(id=ids.new_id(), user=user, scope=scope, write=write, created=clock.now(), sha256=_hash(secret))
        with self._lock():
            self._save([*self.all(), token])
        return token, secret

    def revoke(self, token_id: str) -> Token:
        with self._lock():
            listed = {token.id: token for token in self.all()}
            if token_id not in listed:
                raise NotFoundError("No token has that id. See the ids with `memskill token list`.")
            listed[token_id] = listed[token_id]._replace(revoked=listed[token_id].revoked or clock.now())
            self._save(list(listed.values()))
        return listed[token_id]

    def _lock(self) -> files.Lock:
        busy = "Nothing was changed: another memskill process is changing the tokens. Try again."
        return files.Lock(f"{self.path}.lock", 60, busy)

    def _save(self, listed: list[Token]) -> None:
        is_new = not self.exists
        files.write_state(self.path, {"tokens": [token._asdict() for token in listed]})
        if is_new:
            os.chmod(self.path, 0o600)


class Hosting:
    """A vault as the owner of its server has it."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._place = place = access.place
        if access.fallback:
            raise NoVaultError(NO_VAULT)
        if place.kind == "personal":
            raise UsageError("The personal vault is never served. Make a vault to share with `memskill init DIR`.")
        if not access.settings.trusted:
            raise RefusedError(
                f"{place.root} was not set up on this machine. If you trust it, run `memskill init` there."
            )
        # A vault that was moved takes its tokens along.
        places.reclaim(place)

    def tokens(self, chosen: str | None) -> Tokens:
        return Tokens(self._place, chosen)

    @staticmethod
    def scope(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(filters.namespace, names)))

    @property
    def owner(self) -> Token:
        """Stands for every caller on this machine, until the vault has its first token."""
        return Token(user=self._access.settings.get("author") or "owner", scope=(), write=True)

    def require_remote(self) -> None:
        if self._place.kind == "project" and repository.around(self._place.root):
            raise UsageError("This vault travels with its repository. Leave out --sync, and run `git pull` on a timer.")
        if not autosync.remote_of(self._place):
            raise UsageError("This vault has no remote to sync with. Name one once: memskill sync URL")

    def sync(self, *, send: bool) -> tuple[Notice, ...]:
        """Return what there is to know about the changes that came, if any did."""
        with closing(Access(self._place, by=AGENT, personal=False, mounts=False)) as access:
            done = Sharing(access).sync(send=send)
        return done.warnings if done.pulled else ()

    def without_paths(self, message: str) -> str:
        return scope.without_paths(self._place.root, message)


class Guest:
    """A vault as a caller with a token has it, where that differs from what the local tools do."""

    def __init__(self, access: Access, token: Token) -> None:
        self._access = access
        self._token = token

    def shown(self, message: str, asked: str = "") -> str:
        """A message without the file names that other scopes chose. `asked` holds those that the caller gave."""
        return scope.shown_message(self._access.scoped, message, asked)

    def shown_entry(self, entry: Entry) -> Entry:
        return scope.shown_entry(self._access.scoped, entry)

    def namespace(self, named: str, earlier: Sequence[str]) -> str:
        """With no namespace named, an entry joins the one that it changes, or else the token's first."""
        if named:
            namespace = filters.namespace(named)
        elif earlier:
            namespace = self._access.library().locate(earlier[0])[1].namespace
        else:
            namespace = self._token.scope[0] if self._token.scope else ""
        scoped.require_owned(self._access.scoped.scope, namespace)
        return namespace

    def require_reranker(self) -> None:
        if not local_models.ready(local_models.reranker_name(self._access.settings.get("reranker"))):
            raise RefusedError(
                "The server has no cross-encoder, and a caller cannot make it download one. Search without deep, "
                "or ask its owner to run `memskill search --deep` there once."
            )

    def require_answerable(self, proposal_id: str, *, approving: bool) -> None:
        [proposal] = Inbox(self._access).named([proposal_id])
        if approving and (what := orders.find(f"{proposal.entry.title}\n{proposal.entry.body}")):
            raise RefusedError(f"Its text {what}, so only the server's owner can approve it, in `memskill inbox`.")

    def standing_preferences(self) -> str:
        """Those in the token's scope, then everybody's."""
        shelves = self._access.library()
        found = shelves.newest(offering.STANDING._replace(namespaces=self._token.scope or ("",)), 0)
        found.sort(key=lambda entry: (not entry.namespace, CONFIDENCES.index(entry.confidence)))
        hits, budget = library.as_hits(found), self._access.settings.get("recall.budget")
        return offering.offer(shelves, Context(), hits, budget=budget)[0].text

    def status(self) -> dict[str, Any]:
        return {
            "user": self._token.user,
            "scope": self._token.scope_text,
            "read_only": not self._token.write,
            "policy": self._access.settings.get("policy"),
            "engine": self._access.settings.get("engine"),
            "entries": self._access.library().shelves[0].read(lambda index: index.count(Filter(closed=True))),
            "proposals": len(Inbox(self._access).waiting()),
        }

    def catch_up(self) -> list[Notice]:
        """Load the model and embed a little of the backlog. Say, for the owner, what searches have to do without."""
        query = Query(text="warm embedder", limit=1, deep=False, deadline=NEVER)
        found = library.ask_engine(self._access.library().shelves[0], query, Filter())
        return [notice for notice in found.warnings if notice.code != KEYWORDS_ONLY]

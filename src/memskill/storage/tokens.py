"""The tokens of `serve`. Only their hashes are kept, and a revoked one stays listed."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import secrets

from memskill import clock, ids
from memskill.entry import Value
from memskill.errors import FormatError, NotFoundError
from memskill.storage import files
from memskill.storage.places import Place

PREFIX = "memskill_"


class Token(Value):
    id: str = ""
    user: str
    scope: tuple[str, ...]  # namespaces, of which the first takes new entries; with none, the whole vault
    write: bool
    created: str = ""
    revoked: str = ""
    sha256: str = ""

    @property
    def scope_text(self) -> str:
        return ", ".join(name or "default" for name in self.scope) or "the whole vault"

    @property
    def caller(self) -> str:
        """Whose a change or a proposal is. It outlives the token, so that a new one can undo the old one's work."""
        return f"{self.user} in {json.dumps(sorted(name or 'default' for name in self.scope), ensure_ascii=False)}"


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()


class Tokens:
    """The file is read on every use, so that a revocation holds from the next request."""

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

"""Who calls through `serve`."""

from __future__ import annotations

import json

from memskill.entry import Value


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


NOBODY = Token(user="", scope=("",), write=False)
READ_ONLY = "This token is read-only. Ask the server's owner for one that may write."

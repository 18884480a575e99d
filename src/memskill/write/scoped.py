"""The write path for a remote caller: it changes only what its scope owns, and confirms nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from memskill.entry import Entry
from memskill.errors import NoVaultError, RefusedError
from memskill.reports.serving import READ_ONLY, Token
from memskill.results import Saved
from memskill.search.engine import FALLBACK
from memskill.search.scope import WHOLE, Scope, ScopedShelf
from memskill.storage.places import Place
from memskill.write.change import Writer
from memskill.write.draft import Draft
from memskill.write.policy import AGENT, Actor


def actor(place: Place, token: Token, policy: str) -> Actor:
    if not token.write:
        raise RefusedError(READ_ONLY)
    if not os.path.isdir(place.root):
        raise NoVaultError("The vault is gone. Tell the server's owner.")
    # No hook listens where a served vault's project points, so a quote may permit a write and never confirms one.
    unheard = Place(root=place.project, kind="project", project=place.project)
    return Actor(by=AGENT, author=token.user, policy=policy, heard_at=unheard, caller=token.caller)


def require_owned(scope: Scope, namespace: str) -> None:
    if not scope.owns(namespace):
        own = ", ".join(name or "default" for name in scope.namespaces)
        raise RefusedError(
            f"Nothing was changed: this token writes in {own}, not in the namespace {namespace or 'default'}. "
            "Save an entry of your own instead, or ask the server's owner for another token."
        )


class _ScopedDraft(Draft):
    """One file holds entries of many scopes, so what a draft finds in an opened file is checked too."""

    def __init__(self, shelf: ScopedShelf) -> None:
        super().__init__(shelf)
        self._scoped = shelf

    def find(self, entry_id: str) -> Entry | None:
        entry = super().find(entry_id)
        return entry if entry and self._scoped.scope.sees(entry.namespace) else None

    def get(self, entry_id: str) -> Entry:
        """What is asked for in this way is about to be changed, or to have a change proposed."""
        entry = super().get(entry_id)
        require_owned(self._scoped.scope, entry.namespace)
        return entry


class ScopedWriter(Writer):
    def __init__(self, shelf: ScopedShelf, actor: Actor) -> None:
        super().__init__(shelf, actor)
        self._scoped = shelf

    @contextmanager
    def changing(self, wait: float = 60) -> Iterator[Draft]:
        with ExitStack() as stack:
            # It first finishes what a crash interrupted, whoever's that was.
            with self._scoped.whole():
                stack.enter_context(super().changing(wait))
            yield _ScopedDraft(self._scoped)

    def commit(self, draft: Draft, op: str, message: str, **details: Any) -> Saved:
        """The entries are checked as they read back from the files, whichever way their text came."""
        scope, touched = self._scoped.scope, draft.touched()
        namespaces = {entry.namespace for pair in touched for entry in pair if entry}
        for namespace in namespaces:
            require_owned(scope, namespace)
        if any(_is_confirmed(new) and not _is_confirmed(old) for old, new in touched):
            raise RefusedError("Nothing was changed: only the user, on the server itself, can confirm an entry.")
        # Links follow a shared entry in every scope. Following any other out of its scope would tell its new title.
        with self._scoped.within(scope._replace(sees_shared=False) if any(namespaces) else WHOLE):
            saved = super().commit(draft, op, message, **details)
        # Why an engine failed is the owner's to know, and the write is safe without it.
        return saved._replace(warnings=tuple(each for each in saved.warnings if each.code != FALLBACK))


def _is_confirmed(entry: Entry | None) -> bool:
    return entry is not None and entry.confidence == "confirmed"

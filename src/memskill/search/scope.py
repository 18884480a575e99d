"""A shelf as seen from within a scope. Every read of an entry passes through its index, so the scope is kept here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from memskill.entry import Entry
from memskill.search import graph
from memskill.search.filters import Filter
from memskill.search.indexing.index import ALIAS, ID, Index
from memskill.search.shelf import Shelf
from memskill.value import Value

T = TypeVar("T")


def is_within(namespace: str, outer: str) -> bool:
    """By whole segments. The empty namespace holds only itself."""
    return f"{namespace}/".startswith(f"{outer}/")


class Scope(Value):
    namespaces: tuple[str, ...]  # with none, it is the whole vault
    sees_shared: bool = True  # the entries that have no namespace

    def owns(self, namespace: str) -> bool:
        return not self.namespaces or any(is_within(namespace, outer) for outer in self.namespaces)

    def sees(self, namespace: str) -> bool:
        return (self.sees_shared and not namespace) or self.owns(namespace)

    def narrowed(self, wanted: Filter) -> Filter:
        if not wanted.namespaces:
            return wanted._replace(namespaces=self.namespaces)
        inner = (own for own in self.namespaces if any(is_within(own, asked) for asked in wanted.namespaces))
        return wanted._replace(namespaces=(*filter(self.owns, wanted.namespaces), *inner) or ("",))


WHOLE = Scope(namespaces=())


class ScopedShelf(Shelf):
    """For one thread at a time, which sets `scope` first. The engine still catches up with the whole index."""

    scope = Scope(namespaces=("",))

    def read(self, action: Callable[[Index], T]) -> T:
        return super().read(lambda index: action(_ScopedIndex(index, self.scope) if self.scope.namespaces else index))

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        before, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = before


class _ScopedIndex(Index):
    """`load` lets nothing else out. The other methods keep hidden entries from taking the places of visible ones."""

    def __init__(self, whole: Index, scope: Scope) -> None:
        self.__dict__.update(whole.__dict__)
        self._whole = whole
        self._scope = scope

    def load(self, docs: Iterable[int]) -> dict[int, Entry]:
        found = self._whole.load(docs).items()
        return {doc: self._trimmed(entry) for doc, entry in found if self._scope.sees(entry.namespace)}

    def _trimmed(self, entry: Entry) -> Entry:
        """Without what points out of the scope: a link holds its target's title."""

        def is_seen(entry_id: str) -> bool:
            return bool(entry_id and (self.docs(ID, entry_id) or self.docs(ALIAS, entry_id)))

        ends = ((link, graph.resolve(self._whole, link.target, entry.path)) for link in entry.links)
        return entry._replace(
            links=tuple(link for link, end in ends if end and self._scope.sees(end.namespace)),
            supersedes=tuple(filter(is_seen, entry.supersedes)),
            superseded_by=entry.superseded_by * is_seen(entry.superseded_by),
        )

    def docs(self, kind: str, key: str) -> list[int]:
        return [doc for doc in self._whole.docs(kind, key) if self._scope.sees(self.namespace_of(doc))]

    def newest(self, wanted: Filter, limit: int) -> list[Entry]:
        return super().newest(self._scope.narrowed(wanted), limit)

    def count(self, wanted: Filter) -> int:
        return super().count(self._scope.narrowed(wanted))

    def selects(self, wanted: Filter, doc: int) -> bool:
        return super().selects(self._scope.narrowed(wanted), doc)

    def allowed(self, wanted: Filter) -> Callable[[int], bool] | None:
        return super().allowed(self._scope.narrowed(wanted))

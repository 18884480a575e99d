"""What an engine is: the part of a search that finds and scores candidates.

The files stay the truth and the index always lists their entries, so an engine needs no way to read or write them.
"""

from __future__ import annotations

import os

from memskill.entry import Value
from memskill.errors import UsageError
from memskill.results import Notice, Why
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from memskill.search.index import Index
    from memskill.search.indexer import Progress
    from memskill.storage.places import Place
    from memskill.storage.settings import Settings
else:
    Protocol = object

NEVER = float("inf")
DEFAULT, POSTGRES = "default", "postgres"
FALLBACK = "engine-fallback"  # the code of the notice that the default engine stood in
_GROUP = "memskill.engines"
# Ours are listed here and not as entry points, since looking those up costs a hook more than its whole search.
_BUILT_IN = {
    "qmd": "memskill.engines.qmd:QmdEngine",
    POSTGRES: "memskill.engines.postgres.engine:PostgresEngine",
}


class Query(Value):
    text: str
    limit: int
    allowed: Callable[[int], bool] | None = None  # applied before any cut
    also: tuple[int, ...] = ()  # entries to score even if nothing brings them up
    deep: bool = False
    deadline: float = NEVER  # on the monotonic clock


class Match(Value):
    doc: int
    score: float  # from 0 to 1, with the floor near one half, so that matches from several vaults can be merged
    relevant: bool
    why: Why = Why(verdict="was scored by the engine")


class Host(Value):
    """What an engine is made with."""

    place: Place
    settings: Settings
    default: Engine

    @property
    def root(self) -> str:
        return self.place.root

    def state(self, name: str) -> str:
        """A path in a private folder of this vault's, which is made if need be."""
        files.private_folder(folder := self.place.state("engines"))
        return os.path.join(folder, name)


class Engine(Protocol):
    """Made with a `Host`. If any call raises, the default engine stands in."""

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        """Catch up with the index: briefly before a query, wholly with none. Say what has to be done without."""

    def written(self, index: Index) -> list[Notice]:
        """A change was made. Do what cannot wait for the next query."""

    def candidates(self, index: Index, query: Query) -> list[Match]:
        """At least the best `limit` matches, best first. The index does not change during the call."""


def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=_GROUP)} | _BUILT_IN


def check_name(name: str) -> None:
    if name != DEFAULT and name not in _BUILT_IN and name not in (known := _installed()):
        raise UsageError(f"There is no engine {name!r}. The engines are: {', '.join([DEFAULT, *sorted(known)])}.")


def load(name: str, host: Host) -> Engine:
    from pkgutil import resolve_name

    check_name(name)
    engine: Engine = resolve_name(_BUILT_IN.get(name) or _installed()[name])(host)
    return engine

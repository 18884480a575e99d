"""Choosing the engine for a shelf, and falling back to the default one. The settings are the user's own."""

from __future__ import annotations

import time

from memskill.errors import EngineError, MemskillError, UsageError
from memskill.results import Notice
from memskill.search.default_engine import DefaultEngine
from memskill.search.engine import Host
from memskill.storage import files
from memskill.storage.settings import NO_MODEL, Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from memskill.search.engine import Engine
    from memskill.storage.places import Place

    T = TypeVar("T")

DEFAULT, POSTGRES = "default", "postgres"
GROUP = "memskill.engines"
FALLBACK = "engine-fallback"

# Ours are listed here and not as entry points, since looking those up costs a hook more than its whole search.
_BUILT_IN = {
    "qmd": "memskill.engines.qmd.engine:QmdEngine",
    POSTGRES: "memskill.engines.postgres.engine:PostgresEngine",
}
_RESTING = "engine-resting.json"
_SLOW_SECONDS, _REST_SECONDS = 1.0, 60.0


def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)} | _BUILT_IN


def check_name(name: str) -> None:
    if name != DEFAULT and name not in _BUILT_IN and name not in (known := _installed()):
        raise UsageError(f"There is no engine {name!r}. The engines are: {', '.join([DEFAULT, *sorted(known)])}.")


def _load(name: str, host: Host) -> Engine:
    from pkgutil import resolve_name

    check_name(name)
    engine: Engine = resolve_name(_BUILT_IN.get(name) or _installed()[name])(host)
    return engine


class Engines:
    """The engine that the user chose for one shelf, and the default one behind it."""

    def __init__(self, name: str, host: Host) -> None:
        self.name = name
        self.default = host.default
        self._host = host
        self._chosen: Engine | None = None

    def run(self, action: Callable[[Engine], T], *, insist: bool = False) -> tuple[T, list[Notice]]:
        """An engine that was slow to fail is left alone for a minute, by every process that does not `insist`."""
        if self.name == DEFAULT:
            return action(self.default), []
        path = self._host.place.state(_RESTING)
        resting = files.read_state(path)
        is_resting = resting.get("engine") == self.name and 0 <= time.time() - resting["since"] < _REST_SECONDS
        if is_resting and not insist:
            return action(self.default), self._notice(resting["why"])
        began = time.monotonic()
        try:
            self._chosen = self._chosen or _load(self.name, self._host)
            found = action(self._chosen)
        except Exception as error:  # noqa: BLE001 - an engine is other people's code, and search must outlive it
            why = str(error) if isinstance(error, EngineError | UsageError) else f"{type(error).__name__}: {error}."
            if time.monotonic() - began > _SLOW_SECONDS:
                _note(path, {"engine": self.name, "since": time.time(), "why": why})
            return action(self.default), self._notice(why)
        if resting:
            _note(path, {})
        return found, []

    def _notice(self, why: str) -> list[Notice]:
        return [Notice(code=FALLBACK, message=f"The default engine stands in for {self.name}. {why}")]


def _note(path: str, state: dict[str, object]) -> None:
    try:
        files.write_state(path, state, sync=False)
    except MemskillError:
        return


def make(place: Place, settings: Settings, *, without_model: bool) -> Engines:
    """Mounts, conversation logs, vaults that were not set up here and hooks on tool use get the default engine."""
    model = NO_MODEL if without_model else settings.get("model")
    own = Settings(place) if place.kind in ("personal", "private") else settings
    name = own.get("engine")
    if name != DEFAULT and (without_model or place.is_read_only or not own.trusted):
        name = DEFAULT
    # A team's database gets nothing of the personal vault unless it was chosen for that very vault.
    if name == POSTGRES and place.kind == "personal" and own.level("engine") != "vault":
        name = DEFAULT
    # What the team has embedded once is not embedded again for a write, or while the database is down.
    default = DefaultEngine(
        model, settings.get("reranker"), turns=place.kind == "conversations", embeds=name != POSTGRES
    )
    return Engines(name, Host(place=place, settings=own, default=default))

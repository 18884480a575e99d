"""Which entries a read may return."""

from __future__ import annotations

from memskill import clock
from memskill.entry import POOLS, Value
from memskill.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import date

    from memskill.entry import Entry

    Names = str | Iterable[str] | None

_SCOPES = ("u:", "a:", "r:")


class Filter(Value):
    pools: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()  # an entry must have them all
    namespaces: tuple[str, ...] = ()
    confidences: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    category: str = ""
    folder: str = ""  # with its closing slash
    skill: str = ""
    at: str = ""  # the time at which an entry must hold; empty for now
    closed: bool = False  # whether to include what does not hold then

    @property
    def names_turns(self) -> bool:
        return "event" in self.pools or "turn" in self.types or "section" in self.types


# What a conversation is offered: all but raw turns and the sections of documents.
WANTED = Filter(pools=("note", "procedure"))


def names(value: Names) -> tuple[str, ...]:
    if isinstance(value, str):
        return (value,)
    return tuple(value or ())


def moment(value: str | date, what: str) -> str:
    found = clock.parse(value)
    if found is None:
        raise UsageError(f"{what} must be a day or a time such as 2026-05-02 or 2026-05-02T09:30Z, not {value!r}.")
    return found


def namespace(text: str) -> str:
    """A checked namespace: a plain name, or scopes in the order `u:…/a:…/r:…`."""
    segments = text.strip().strip("/").split("/")
    scopes = [_SCOPES.index(segment[:2]) for segment in segments if segment[:2] in _SCOPES]
    empty = any(not segment.strip() or segment in _SCOPES for segment in segments)
    if empty or scopes != sorted(set(scopes)) or not text.isprintable():
        raise UsageError(f"{text!r} is not a namespace. Use a name, or scopes in this order: u:USER/a:AGENT/r:RUN.")
    return "" if segments == ["default"] else "/".join(segments)


def make(pool: Names, type: Names, tags: Names, spaces: Names, at: str | date | None) -> Filter:  # noqa: A002
    for name in names(pool):
        if name not in POOLS:
            raise UsageError(f"There is no pool {name!r}. The pools are: {', '.join(POOLS)}.")
    return Filter(
        pools=names(pool),
        types=tuple(name.lower() for name in names(type)),
        tags=names(tags),
        namespaces=tuple(namespace(name) for name in names(spaces)),
        at="" if at is None else clock.sortable(moment(at, "The time")),
    )


def start(entry: Entry) -> str:
    """When an entry came to be, for a read that asks about the past."""
    return clock.sortable(entry.valid_from or entry.created or clock.parse(entry.date) or "")


def end(entry: Entry) -> str:
    """When an entry stops holding. One that was superseded at no known time holds at none."""
    if entry.status == "superseded" and not entry.valid_to:
        return "0"
    return min((clock.sortable(time) for time in (entry.valid_to, entry.expires) if time), default="")


def holds(entry: Entry, at: str = "") -> bool:
    """Intervals are half-open. With no time given, a clock that runs ahead elsewhere must not hide an entry."""
    if not (at or entry.valid_from or end(entry)):
        return True
    time = at or clock.now()
    return (start(entry) if at else clock.sortable(entry.valid_from)) <= time and not "" < end(entry) <= time

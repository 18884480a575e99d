"""What a request works with: the open vault, and the values that came with it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from memskill.errors import MemskillError, UsageError
from memskill.vault.core import Vault

if TYPE_CHECKING:
    from memskill.curate.lint.report import Report


class Given:
    """A request's query or JSON body. Every value is text."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def text(self, name: str) -> str:
        value = self._values.get(name, "")
        if not isinstance(value, str):
            raise UsageError(f"The {name} must be text.")
        return value

    def needed(self, name: str) -> str:
        if not (value := self.text(name)):
            raise UsageError(f"The {name} is missing.")
        return value

    def number(self, name: str, default: int = 0) -> int:
        value = self.text(name) or str(default)
        if not value.isdecimal() or len(value) > 8:
            raise UsageError(f"The {name} must be a small whole number, not {value!r}.")
        return int(value)

    def among(self, *names: str) -> dict[str, Any]:
        """Those that were sent, empty or not."""
        return {name: self.text(name) for name in names if name in self._values}


class Held:
    """A vault that stays open, for one request at a time."""

    def __init__(self, find: Callable[[], Vault]) -> None:
        self._find = find
        self._lock = threading.Lock()
        self._vault = find()

    @contextmanager
    def __call__(self) -> Iterator[Vault]:
        with self._lock:
            # It may be made, or its settings changed, while the page is open.
            fresh = self._find()
            if not self._vault.access.takes_over(fresh.access):
                self._vault = fresh
            self._vault.access.watches = True
            yield self._vault


class Desk:
    def __init__(self, find: Callable[[], Vault]) -> None:
        self.vault = Held(find)
        self.slow_vault = Held(find)  # for lint, so that the other views need not wait for it
        self.picture: tuple[str, dict[str, Any]] | None = None  # the whole graph, with the state that it shows
        self.report: Report | None = None  # the latest, whose findings are read a page at a time

    def warm_up(self) -> None:
        """Have the index and the model ready for the first search. A fault shows when a view meets it."""
        with suppress(MemskillError, OSError), self.vault() as vault:
            vault.warm_up()


Routes = dict[str, Callable[[Desk, Given], dict[str, Any]]]

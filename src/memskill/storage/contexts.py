"""What the loop knows of one conversation: its keywords, and what is already in the agent's context."""

from __future__ import annotations

import os
import time

from memskill import ids
from memskill.entry import Value
from memskill.errors import ReadOnlyError
from memskill.storage import files, quick_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Where the user's line has the brief, it comes last, after this.
BRIEF_HEADING = "memskill brief:\n"

_KEPT_SECONDS = 14 * 86400
# With no session id, only a long pause shows that a new conversation has begun.
_ANONYMOUS_SECONDS = 1800


class Context(Value):
    keywords: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()  # those whose experience was looked up
    bare_skills: tuple[str, ...] = ()  # those that had none
    told: tuple[str, ...] = ()  # the codes of the notices that were given
    cued: bool = False  # whether the cue to record was given since the last task
    waiting: tuple[str, ...] = ()  # the ids of entries to offer with the next prompt
    has_auto_memory_of: str | None = None  # the user whose auto-memory the client loads by itself
    begun: bool = False  # whether there has been a prompt
    start_is_due: bool = False  # whether the next prompt must also bring what a start brings
    spent: int = 0  # the bytes of this answer that the brief has taken from the pack
    renewed_at: float = 0.0  # when the agent last lost its context, if no prompt came since


def _path(vault: str, session: str) -> str:
    return os.path.join(files.cache_folder(), "contexts", f"{ids.checksum(vault + session)}.json")


def from_data(data: dict[str, Any]) -> Context:
    known = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items() if name in Context._allowed}
    return Context()._replace(**known)


class Held:
    """A conversation's state, which no other process changes meanwhile. Where it cannot be locked, work goes on."""

    def __init__(self, vault: str, session: str, deadline: float) -> None:
        self._path = _path(vault, session)
        self._is_anonymous = not session
        self._deadline = deadline
        self._handle: int | None = None
        self.context = Context()

    def __enter__(self) -> Held:
        self._handle = quick_lock.take(self._path, self._deadline)
        data = files.read_state(self._path)
        if not self._is_anonymous or time.time() - data.get("time", 0) < _ANONYMOUS_SECONDS:
            self.context = from_data(data)
        return self

    def __exit__(self, *_: object) -> None:
        quick_lock.release(self._handle)

    def save(self, context: Context) -> bool:
        """Return whether that was possible."""
        if context == self.context and not self._is_anonymous:
            return True
        is_new = not os.path.exists(self._path)
        try:
            files.write_state(self._path, context._asdict() | {"time": time.time()}, sync=False)
        except ReadOnlyError:
            return False
        if is_new:
            files.remove_older(os.path.dirname(self._path), _KEPT_SECONDS)
        return True

"""What the loop knows of one conversation: its keywords, and what is already in the agent's context."""

from __future__ import annotations

import os
import time

from memskill import ids
from memskill.storage import files, folders
from memskill.value import Value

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


def _path(vault: str, session: str) -> str:
    return os.path.join(folders.cache(), "contexts", f"{ids.checksum(vault + session)}.json")


def load(vault: str, session: str) -> Context:
    data = files.read_state(_path(vault, session))
    if not session and time.time() - data.get("time", 0) > _ANONYMOUS_SECONDS:
        return Context()
    known = {name: tuple(v) if isinstance(v, list) else v for name, v in data.items() if name in Context._allowed}
    return Context()._replace(**known)


def save(vault: str, session: str, context: Context) -> None:
    path = _path(vault, session)
    is_new = not os.path.exists(path)
    files.write_state(path, context._asdict() | {"time": time.time()}, sync=False)
    if is_new:
        _sweep(os.path.dirname(path))


def clear(vault: str, session: str) -> None:
    files.remove(_path(vault, session))


def _sweep(folder: str) -> None:
    with os.scandir(folder) as listing:
        for item in listing:
            try:
                if time.time() - item.stat().st_mtime > _KEPT_SECONDS:
                    os.unlink(item.path)
            except FileNotFoundError:
                continue

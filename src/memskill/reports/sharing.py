"""What a sync did, and the advice that follows from it."""

from __future__ import annotations

from memskill.entry import Value
from memskill.results import Notice


class Synced(Value):
    """What a sync did to one vault. `change` merged what it pulled. `conflicts` are ids of versions that lost."""

    vault: str = ""
    remote: str = ""
    name: str = ""
    pulled: int = 0
    pushed: int = 0
    authors: tuple[str, ...] = ()
    change: str | None = None
    conflicts: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()


def sync_command(kind: str, *options: str) -> str:
    """The command that syncs a vault of this kind."""
    command = " ".join(["memskill sync", *options])
    return f"{command} --global" if kind == "personal" else command


def purged_on_remote(kind: str) -> str:
    command = sync_command(kind, "--rewrite")
    return f"The remote's history may still hold what was purged. To replace that history: {command}"

"""What setting up a vault and wiring clients report."""

from __future__ import annotations

from dataclasses import dataclass, field

from memskill.entry import Value
from memskill.results import Notice

# What `install` takes besides a client.
SWEEP, DRIVER = "sweep", "merge-driver"
SWEEP_MINUTES = 2
OK, WARNING, ERROR = "ok", "warning", "error"
SMALL_BACKLOG = 20  # entries with no vector: the next search or two embed so few, and nobody need be told


class Initialised(Value):
    made: list[str]  # the new files
    notices: list[Notice]
    is_first: bool  # whether this user had not set the vault up before
    is_shared: bool


class SettingValue(Value):
    name: str
    value: str | int | bool
    level: str  # where the value comes from: `vault`, `user` or `default`
    help: str
    choices: tuple[str, ...]


class Check(Value):
    """One line of `doctor`."""

    check: str
    status: str
    message: str
    fix: str | None = None


@dataclass
class FileEdit:
    path: str  # as the client names it, which may be a symlink
    before: bytes | None
    after: bytes | None
    skill: bool = False
    hunks: str = ""  # only a dry run works them out

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "change"

    def diff(self, name: str) -> str:
        old = "/dev/null" if self.before is None else name
        new = "/dev/null" if self.after is None else name
        return f"--- {old}\n+++ {new}\n{self.hunks}"


class WiredClient(Value):
    name: str
    title: str
    project: str  # empty at user level
    in_repository: bool
    approve: str  # what the user has to do in the client


@dataclass
class Wiring:
    """What an install or an uninstall did, or in a dry run would do."""

    clients: list[WiredClient] = field(default_factory=list)
    sweeps: list[tuple[str, str]] = field(default_factory=list)  # each vault, and its scheduler
    edits: list[FileEdit] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    remaining: dict[str, str] = field(default_factory=dict)  # each folder that still holds the user's data, and what
    is_started: bool = False  # whether a sweep was not running before


class SkillUpgrade(Value):
    rows: list[dict[str, str]]  # each copy's name, path, version, state and action
    backup: str | None
    lines: list[str]

"""What lint finds, and how findings are ranked."""

from __future__ import annotations

from collections.abc import Callable

from memskill import ids
from memskill.entry import Entry, Value
from memskill.write.draft import Draft

ERROR, WARNING, INFO = SEVERITIES = ("error", "warning", "info")

# In the order of the report.
CHECKS = (
    *("secret", "conflict", "bad-file", "broken-link", "contradiction", "duplicate", "index", "orphan"),
    *("current-state", "review", "relative-date", "stale", "missing-link", "bare-link", "thin-category"),
)


class Fix(Value):
    does: str
    apply: Callable[[Draft], None]
    safe: bool = False  # it needs no judgement, so a bare `--fix` applies it


class Finding(Value):
    check: str
    severity: str
    message: str
    entries: tuple[Entry, ...] = ()
    path: str = ""  # where the fault is, if not in the first entry's file
    line: int = 0
    quotes: tuple[str, ...] = ()  # one for each entry
    fixes: tuple[Fix, ...] = ()
    weight: float = 0.0  # the heavier comes first within a check
    about: str = ""  # what tells it from other findings on the same entries, if the message changes with time

    @property
    def id(self) -> str:
        """The same from run to run, until the text of one of its entries changes."""
        texts = (part for entry in self.entries for part in (entry.id, entry.text))
        return "l" + ids.derived_id(self.check, self.path, self.about or self.message, *texts)[1:]

    @property
    def rank(self) -> tuple[int, int, float]:
        return SEVERITIES.index(self.severity), CHECKS.index(self.check), -self.weight


def named(entry: Entry) -> str:
    title = entry.title if len(entry.title) <= 80 else entry.title[:79] + "…"
    return f'"{title}"'

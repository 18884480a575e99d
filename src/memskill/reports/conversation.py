"""What trying a prompt and importing the past answer with."""

from __future__ import annotations

from memskill.entry import Entry, Value
from memskill.results import Hit, Notice, Reply


class PromptTrial(Value):
    """What the hook would add to a prompt."""

    reply: Reply
    tokens: int
    budget: int
    reason: str  # why no entry is injected
    weighed: tuple[tuple[Hit, bool, str], ...]  # each with whether it is injected, and why or why not


class Imported(Value):
    conversations: int  # those that had something new
    turns: int
    entries: tuple[Entry, ...]
    held: tuple[Entry, ...]  # those that wait in the inbox, or would
    proposals: tuple[str, ...]
    changes: tuple[str, ...]  # one for each vault that was written
    warnings: tuple[Notice, ...]

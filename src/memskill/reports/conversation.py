"""What trying a prompt and importing the past answer with."""

from __future__ import annotations

from memskill.entry import Entry, Value
from memskill.results import Hit, Miss, Notice, Reply


class PromptTrial(Value):
    """What the hook would add to a prompt."""

    reply: Reply
    tokens: int
    budget: int
    reason: str  # why no entry is injected
    given: tuple[tuple[Hit, str], ...]  # each with why
    missed: tuple[Miss, ...]


class CoreTrial(Value):
    """What the next conversation would start with."""

    reply: Reply
    tokens: int
    budget: int
    reason: str  # why the hooks give nothing at all
    rules: tuple[str, ...]  # the ids of those that are given as the user's own rules
    said_again: tuple[str, ...]  # and of those that count as `always` because the user had to repeat them
    left_out: tuple[Miss, ...]
    others: tuple[str, ...]  # how many more there are, which come only when they match


class Imported(Value):
    conversations: int  # those that had something new
    turns: int
    entries: tuple[Entry, ...]
    held: tuple[Entry, ...]  # those that wait in the inbox, or would
    proposals: tuple[str, ...]
    changes: tuple[str, ...]  # one for each vault that was written
    warnings: tuple[Notice, ...]

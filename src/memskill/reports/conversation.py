"""What trying a prompt, looking back at conversations, importing the past and reflection answer with."""

from __future__ import annotations

from memskill import messages
from memskill.entry import Entry, Value
from memskill.results import Hit, Miss, Notice, Proposal, Reply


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


class Served(Value):
    """What the agent was given at one moment. A brief or a cue has tokens and no entries."""

    time: str
    tokens: int
    entries: tuple[tuple[Entry | None, str], ...]  # each with why, as `Reasons` has it; None if it is gone by now


class Recent(Value):
    """One of the latest conversations."""

    id: str
    started: str
    tokens: int
    served: tuple[Served, ...]
    client: str = ""
    prompt: str = ""  # how its first one begins, if turns are captured
    summary: str = ""  # if reflection has read it
    saved: tuple[Entry, ...] = ()
    waiting: tuple[Proposal, ...] = ()


class Imported(Value):
    conversations: int  # those that had something new
    turns: int
    entries: tuple[Entry, ...]
    held: tuple[Entry, ...]  # those that wait in the inbox, or would
    proposals: tuple[str, ...]
    changes: tuple[str, ...]  # one for each vault that was written
    warnings: tuple[Notice, ...]


class ReflectionCost(Value):
    """What a reflection would send, less the closest entries."""

    conversations: int
    comments: int
    requests: int
    tokens: int
    programs: tuple[str, ...]  # those that it would be sent through
    warnings: tuple[Notice, ...]


class Reflected(Value):
    conversations: tuple[str, ...] = ()
    requests: int = 0
    tokens: int = 0  # those that were sent
    entries: tuple[Entry, ...] = ()  # those that were saved
    held: tuple[Entry, ...] = ()  # those that wait in the inbox
    proposals: tuple[str, ...] = ()
    repeated: tuple[Entry, ...] = ()  # those that the user had to say again
    triggered: tuple[str, ...] = ()  # the ids of those that got triggers
    changes: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()
    error: str = ""  # why the run stopped early

    def __add__(self, other: Reflected) -> Reflected:
        sums = {name: getattr(self, name) + getattr(other, name) for name in self._fields}
        sums |= {name: tuple(dict.fromkeys(sums[name])) for name in ("conversations", "warnings")}
        return Reflected(**sums)

    def lines(self, *, may_share: bool) -> list[str]:
        """What the user is told of one answer."""
        found = []
        if self.entries:
            first, others = min(self.entries, key=lambda each: each.type == "user"), len(self.entries) - 1
            more = f" and {others} more" if others else ""
            share = f" Share: memskill move {first.id} --shared" if may_share and first.type != "user" else ""
            undo = f"Undo: memskill undo {self.changes[0]}"
            found.append(f'Reflection saved "{first.title}"{more} for you alone. {undo}{share}')
            found += [warning.message for warning in self.warnings]
        if self.triggered:
            count = messages.count(len(self.triggered), "entry", "entries")
            found.append(f"Reflection gave triggers to {count}. Undo: memskill undo {self.changes[0]}")
        if self.proposals:
            count = messages.count(len(self.proposals), "entry", "entries")
            found.append(f"Reflection proposed {count}. To answer: memskill inbox review")
        return found

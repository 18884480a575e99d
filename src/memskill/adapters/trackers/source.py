"""The one interface that every source has."""

from __future__ import annotations

from typing import Protocol

from memskill.value import Value

# How far back comments count, and other news where no earlier conversation is known.
RECENT_SECONDS = 3 * 86400
# How a subject that is a branch starts. The others are `#12`, `owner/name#12` and `ABC-12`.
BRANCH = "branch "


class Item(Value):
    """One piece of news, in words."""

    section: str
    text: str
    time: float = 0.0  # if set, it is news only to someone who was last here before then
    key: str = ""  # items with the same key say the same
    step: str = ""  # what it calls on the user to do


class Ending(Value):
    """How a pull request, branch or ticket stopped being open."""

    subject: str
    how: str  # `merged` or `closed`
    time: float = 0.0  # 0 if it is not known


class News(Value):
    items: tuple[Item, ...] = ()
    endings: tuple[Ending, ...] = ()
    problem: str = ""  # why a part is missing


class SourceError(Exception):
    """Its message names the cause. `retry_at` is when a rate limit lets the source be asked again."""

    def __init__(self, message: str, retry_at: float = 0.0) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class Source(Protocol):
    name: str  # for the user
    key: str  # names its cached answer; empty for a source that is never cached

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        """The news, and the ending of each of the `subjects` that it knows to have ended."""

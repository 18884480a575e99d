"""From what was said or done to entries that could be saved, by the user's own patterns and routes."""

from __future__ import annotations

from memskill import clock
from memskill.conversation.extraction import statements
from memskill.entry import Entry
from memskill.storage.settings import ROUTES
from memskill.text import prompts, secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.conversation.extraction.statements import Statement
    from memskill.storage.settings import Settings

_MOST = 5


def said(settings: Settings, prompt: str) -> list[Statement]:
    patterns = {kind: settings.get(f"extract.{kind}") for kind in ("ignore", *ROUTES) if kind != statements.FIX}
    found = statements.find(prompts.read(prompt).typed, patterns)
    return [each for each in found if not _held_a_secret(each)][:_MOST]


def _held_a_secret(statement: Statement) -> bool:
    """The agent has the sentence as it was typed, and would be asked to save that."""
    return secrets.MASK in secrets.mask(statement.text)


def entries(settings: Settings, found: Iterable[Statement], conversation: str, time: str) -> list[Entry]:
    from memskill.text import dates

    day = clock.local_day(time)
    return [
        Entry(
            # Only a user's statement has no title, and only there does "yesterday" mean a day.
            text=each.text if each.title else dates.absolute(each.text, day),
            quote="" if each.title else each.text,
            title=each.title,
            type=route,
            date=day,
            created=time,
            source=f"conversation:{conversation}",
        )
        for each in found
        if (route := settings.get(f"route.{each.kind}")) != "none" and not _held_a_secret(each)
    ]

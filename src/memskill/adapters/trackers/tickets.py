"""An assigned ticket in words, whichever tracker it is in."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable

from memskill.adapters.trackers.source import RECENT_SECONDS, Item
from memskill.entry import Value
from memskill.messages import count
from memskill.text.wording import quoted, short

KEY = re.compile(r"[A-Z][A-Z0-9_]{1,9}-[1-9]\d{0,6}")


class Comment(Value):
    author: str
    text: str
    time: float
    is_mine: bool


def item(key: str, title: str, state: str, comments: Iterable[Comment]) -> Item:
    ordered = sorted((each for each in comments if time.time() - each.time < RECENT_SECONDS), key=lambda c: c.time)
    theirs = [each for each in ordered if not each.is_mine]
    facts, step = [short(state, 20)] if state else [], ""
    if theirs:
        facts.append(f"{count(len(theirs), 'new comment')}, {short(theirs[-1].author, 24)}: {quoted(theirs[-1].text)}")
        step = "" if ordered[-1].is_mine else f"Answer the comment on {short(key)}"
    about = f" ({', '.join(facts)})" if facts else ""
    return Item(section="tickets", text=f"{short(key)} {quoted(title, 45)}{about}", step=step)

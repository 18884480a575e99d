"""Other people's text, and times, made short enough for one line."""

from __future__ import annotations

import time
from datetime import datetime

from memskill import clock
from memskill.search.language.secrets import mask
from memskill.search.pack import inert


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def short(text: object, most: int = 60) -> str:
    """On one line, with no secret and nothing that could close a frame."""
    return clipped(inert(" ".join(mask(inert(str(text or "")[:4000])).split())), most)


def quoted(text: object, most: int = 60) -> str:
    return '"' + short(text, most).replace('"', "'") + '"'


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def seconds(stamp: object) -> float:
    """An ISO time as seconds since the epoch, or 0."""
    parsed = clock.parse(stamp) if isinstance(stamp, str) else None
    return datetime.fromisoformat(parsed).timestamp() if parsed else 0.0


def day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def span(length: float) -> str:
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if length >= size:
            return count(int(length // size), unit)
    return "under a minute"


def ago(moment: float) -> str:
    return f"{span(time.time() - moment)} ago"

"""Outside text and times, as one line of a brief shows them."""

from __future__ import annotations

import time

from memskill import clock
from memskill.messages import span
from memskill.results import clipped, inert
from memskill.text.secrets import mask


def short(text: object, most: int = 60) -> str:
    """On one line, with no secret and nothing that could close a frame."""
    return clipped(inert(" ".join(mask(inert(str(text or "")[:4000])).split())), most)


def quoted(text: object, most: int = 60) -> str:
    return '"' + short(text, most).replace('"', "'") + '"'


def seconds(stamp: object) -> float:
    """An ISO time as seconds since the epoch, or 0."""
    parsed = clock.parse(stamp) if isinstance(stamp, str) else None
    return clock.seconds(parsed) if parsed else 0.0


def day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def ago(moment: float) -> str:
    return f"{span(time.time() - moment)} ago"

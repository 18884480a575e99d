"""How a vault has grown, and how much of it agents were given, by day."""

from __future__ import annotations

from collections import Counter
from datetime import date, datetime, timedelta
from itertools import accumulate

from memskill import clock
from memskill.entry import Value
from memskill.search.filters import Filter
from memskill.storage import usage
from memskill.write.access import Access

DAYS = 30


class Trends(Value):
    entries: int
    confirmed: int
    undated: int
    growth: tuple[tuple[str, int], ...]  # each day that added entries, with the count by then; undated ones come first
    recalls: tuple[tuple[str, int, int], ...]  # each of the last days, with its recalls and their tokens


def trends(access: Access) -> Trends:
    """Of the entries that are there now: what was forgotten has left the count of earlier days too."""
    everything = Filter(closed=True)
    shelves = access.library([place for place in access.places() if place == access.place]).shelves
    added = Counter(since[:10] for shelf in shelves for since, _ in shelf.read(lambda index: index.dated(everything)))
    sure = everything._replace(confidences=("confirmed",))
    entries, undated = added.total(), added.pop("", 0)
    days = sorted(added)
    recalls, tokens = Counter[date](), Counter[date]()
    for time, size in usage.read_sizes(access.place):
        if clock.parse(time):
            day = datetime.fromisoformat(time).astimezone().date()
            recalls[day] += 1
            tokens[day] += size
    recent = [date.today() - timedelta(days=back) for back in reversed(range(DAYS))]
    return Trends(
        entries=entries,
        confirmed=sum(len(shelf.read(lambda index: index.dated(sure))) for shelf in shelves),
        undated=undated,
        growth=tuple(zip(days, (undated + count for count in accumulate(added[day] for day in days)), strict=True)),
        recalls=tuple((day.isoformat(), recalls[day], tokens[day]) for day in recent),
    )

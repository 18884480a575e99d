"""Times are UTC, written like `2026-05-02T09:30:00Z`, with milliseconds if need be. Days are local, as in mem-skill."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta


def stamp(moment: datetime) -> str:
    """Write a moment in UTC. One with no zone is taken as UTC."""
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC)
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds").removesuffix(".000") + "Z"


def sortable(time: str) -> str:
    """A stamp in the one length in which text compares as time does."""
    return f"{time[:-1]}.000Z" if len(time) == len("2026-05-02T09:30:00Z") else time


def now() -> str:
    return sortable(stamp(datetime.now(UTC)))


def today() -> str:
    return date.today().isoformat()


def later(seconds: float) -> str:
    return sortable(stamp(datetime.now(UTC) + timedelta(seconds=seconds)))


def parse(value: str | date) -> str | None:
    """The UTC stamp of an ISO day or time, or None. A day begins at midnight UTC."""
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip().replace("/", "-"))
        return stamp(value if isinstance(value, datetime) else datetime(value.year, value.month, value.day))
    except (ValueError, OverflowError):
        return None


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def at(moment: float) -> str:
    return stamp(datetime.fromtimestamp(moment, UTC))


def local_day(time: str) -> str:
    return date.fromtimestamp(seconds(time)).isoformat()


def age(text: str) -> str:
    """How long ago a day or time was, in words, or an empty string."""
    then = parse(text[:10])
    if then is None:
        return ""
    days = (date.today() - date.fromisoformat(then[:10])).days
    if days < 1:
        return "today"
    if days < 60:
        return "1 day old" if days == 1 else f"{days} days old"
    return f"{days // 30} months old" if days < 730 else f"{days // 365} years old"

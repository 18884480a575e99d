"""Pieces of messages: a count, a length of time, a guess at a mistyped name."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def span(seconds: float) -> str:
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return count(int(seconds // size), unit)
    return "under a minute"


def meant(typed: str, names: "Iterable[str]") -> str:
    """A question that offers the names which begin or look like the one typed; empty if there is none."""
    from difflib import get_close_matches

    known, word = list(names), typed.casefold()
    close = [name for name in known if word and name.startswith(word)] or get_close_matches(word, known, 1, 0.7)
    return f"Did you mean {' or '.join(close)}?" if close else ""

"""Guessing at a mistyped name."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def meant(typed: str, names: "Iterable[str]") -> str:
    """A question that offers the names which begin or look like the one typed; empty if there is none."""
    from difflib import get_close_matches

    known, word = list(names), typed.casefold()
    close = [name for name in known if word and name.startswith(word)] or get_close_matches(word, known, 1, 0.7)
    return f"Did you mean {' or '.join(close)}?" if close else ""

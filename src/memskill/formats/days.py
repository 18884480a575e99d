"""A day as people write it. Where 01/02/2026 could be either of two days, it is not guessed."""

from __future__ import annotations

import re

from memskill import clock

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    r"(?i)(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|{_NAME} {_DAY},? \d{{4}}|{_DAY}[ -]{_NAME},?[ -]\d{{4}})(?!\d)"
)


def opening(text: str) -> str:
    """The day with which a text starts, as it is written."""
    if text[4:8:3] == "--" and text[:10].replace("-", "").isdigit() and len(text) >= 10:
        return text[:10]
    found = re.match(_SPELLINGS, text) if text else None
    return found[0] if found else ""


def _readings(written: str) -> set[str]:
    numbers = [int(part) for part in re.findall(r"\d+", written)]
    if len(numbers) == 2:
        month = next(n for n, name in enumerate(_MONTHS, 1) if name in written.lower())
        orders = [(numbers[1], month, numbers[0])]
    elif numbers[0] > 31:
        orders = [(numbers[0], numbers[1], numbers[2])]
    else:
        # Those who write dots put the day first.
        orders = [(numbers[2], numbers[1], numbers[0]), (numbers[2], numbers[0], numbers[1])][
            : 1 if "." in written else 2
        ]
    return {day for year, month, number in orders if clock.parse(day := f"{year:04}-{month:02}-{number:02}")}


def read(text: str) -> str:
    """As YYYY-MM-DD. What names no one day stays as it is written."""
    if found := clock.parse(text[:10]):
        return found[:10]
    readings = _readings(written) if (written := opening(text)) else set()
    return readings.pop() if len(readings) == 1 else text


def doubt(text: str) -> str:
    """What to tell the user of a day that can be read in two ways, or an empty string."""
    written = opening(text)
    readings = sorted(_readings(written)) if written and not clock.parse(written) else []
    return f"{written} may be {' or '.join(readings)}, so the entry has no date; write it as one of those" * (
        len(readings) > 1
    )

"""Dates such as "yesterday" and "next Friday", which mean nothing once the day of writing is forgotten."""

from __future__ import annotations

import re
from datetime import date, timedelta

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "the day after tomorrow": 2, "tomorrow": 1}
_DAYS |= dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0)
_COUNTS = {
    word: n for n, word in enumerate(["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1)
} | {"one": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_COUNT, _UNIT, _WEEKDAY = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "day|week|month|year", "|".join(_WEEKDAYS)
_PATTERN = (
    r"(?i)`[^`]*`|(?<![\w/.:-])(?:(?P<lead>on|by|until|till|since|from|before|after|of|for|to|starting) )?"
    rf"(?:(?P<day>{'|'.join(_DAYS)})|(?P<ago>{_COUNT}) (?P<past>{_UNIT})s? ago"
    rf"|in (?P<ahead>{_COUNT}) (?P<to_come>{_UNIT})s?"
    rf"|(?<!the )(?P<step>last|this|next) (?P<period>week|month|quarter|year|{_WEEKDAY})"
    rf"|(?(lead)(?P<weekday>{_WEEKDAY})|(?!)))"
    r"(?P<owns>['’]s)?(?![\w(/-]|\.\w)"
)
_HINTS = ("day", "night", "morning", "afternoon", "evening", "morrow", "week", "month", "quarter", "year")
_HABIT = r"(?i)\b(?:always|never|every|each|usually|expires?|takes?|times? out)\b|n't\b"
_PAST = r"(?i)\b(?:\w+ed|was|were|went|did|had|made|chose|got|broke|took)\b"


def _moved(day: date, unit: str, count: int) -> tuple[str, str]:
    """A preposition, and the period that lies so many units from a day."""
    if unit == "day":
        return "on", str(day + timedelta(count))
    if unit == "week":
        return "in", f"the week of {day + timedelta(7 * count - day.weekday())}"
    year, month = divmod(12 * day.year + day.month - 1 + count * {"month": 1, "quarter": 3, "year": 12}[unit], 12)
    return "in", {"month": f"{year}-{month + 1:02}", "quarter": f"Q{month // 3 + 1} {year}", "year": str(year)}[unit]


def _weekday(day: date, name: str, step: int) -> tuple[str, str]:
    ahead = _WEEKDAYS.index(name) - day.weekday()
    return _moved(day, "day", step * (step * ahead % 7 or 7) if step else ahead)


def _resolved(match: re.Match[str], day: date) -> tuple[str, str] | None:
    said = {name: (value or "").lower() for name, value in match.groupdict().items()}
    if said["day"]:
        return _moved(day, "day", _DAYS[said["day"]])
    if said["ago"]:
        return _moved(day, said["past"], -(_COUNTS.get(said["ago"]) or int(said["ago"])))
    if said["step"]:
        return (_weekday if said["period"] in _WEEKDAYS else _moved)(day, said["period"], _STEPS[said["step"]])
    sentence = re.split(r"[.!?]\s|\n", match.string[: match.start()])[-1]
    is_past = said["lead"] == "since" or (said["lead"] != "until" and re.search(_PAST, sentence))
    # "Never deploy on Friday" and "tokens expire in 3 days" are about no day in particular.
    if re.search(_HABIT, sentence) and said["lead"] not in ("until", "till", "since"):
        return None
    if said["ahead"] and not is_past:
        return _moved(day, said["to_come"], _COUNTS.get(said["ahead"]) or int(said["ahead"]))
    if said["weekday"] and (is_past or said["lead"] != "on" or re.search(r"(?i)\bwill\b|'ll\b|ing\b", sentence)):
        return _weekday(day, said["weekday"], -1 if is_past else 1)
    return None


def find(text: str) -> list[str]:
    """The relative dates in a text, as they are written. Code is passed over."""
    today = date.today()
    return [match[0] for match in re.finditer(_PATTERN, text) if match[0][0] != "`" and _resolved(match, today)]


def absolute(text: str, day: date | str) -> str:
    """A text that was said on `day`, with its relative dates written out."""
    if not any(hint in text.lower() for hint in _HINTS):
        return text
    said_on = date.fromisoformat(day[:10]) if isinstance(day, str) else day

    def written(match: re.Match[str]) -> str:
        found = None if match[0][0] == "`" else _resolved(match, said_on)
        if found is None:
            return match[0]
        lead = match["lead"] or ("" if match["owns"] else found[0].title() if match[0][0].isupper() else found[0])
        return f"{lead} {found[1]}{match['owns'] or ''}".lstrip()

    return re.sub(_PATTERN, written, text)

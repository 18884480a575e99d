"""The days that an English text speaks of, as in "on 3 May 2024", "in June", "2024-05-03" or "last week"."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from memskill import clock


class Span(NamedTuple):
    """The days from `start` up to, but without, `end`."""

    start: date
    end: date

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_WEEKDAYS = {"mon": 0, "tue": 1, "wed": 2, "thu": 3, "fri": 4, "sat": 5, "sun": 6}
# The first month of each season, north of the equator.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
_COUNTS |= {"nine": 9, "ten": 10, "couple": 2, "few": 3, "several": 4}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1}
_NEAR_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1, "today": 0, "tonight": 0}
_NEAR_DAYS |= {"this morning": 0, "this afternoon": 0, "this evening": 0}

_MONTH = "|".join([*_MONTHS.split(), "sept", *_MONTH_NUMBERS])
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues|thurs|fri"
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = "(?:st|nd|rd|th)?"
_CALENDAR = re.compile(
    rf"""\b(?:
      (?P<iso>{_YEAR}[-/]\d\d(?:[-/]\d\d)?)(?=T\d|\b)
    | (?:(?P<before>\d\d?){_ORDINAL}\s+(?:of\s+)?)?(?P<month>{_MONTH})\b\.?
      (?:\s+(?P<after>\d\d?){_ORDINAL}\b)?(?:(?:,\s*|\s+(?:of\s+)?)(?P<year>{_YEAR})\b)?
    | (?P<season>{"|".join(_SEASONS)})\s+(?:of\s+)?(?P<season_year>{_YEAR})\b
    | (?:in|during|early|late|mid|year|(?:start|beginning|half|end|as)\ of)[\s-]+(?P<bare_year>{_YEAR})\b(?![-/.]\d)
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_LEADS_TO_MONTH = re.compile(r"(?i)\b(?:in|during|of|early|late|mid|last|this|between|and)[\s-]+$")
_RELATIVE = re.compile(
    rf"\b(?:(?P<near>{'|'.join(_NEAR_DAYS)})|(?P<lately>the other day)"
    rf"|(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)? (?P<unit>day|weekend|week|month|year)s? (?:ago|back)"
    rf"|(?P<step>{'|'.join(_STEPS)}) (?P<period>weekend|week|month|year|{_WEEKDAY})"
    rf"|on (?P<weekday>{_WEEKDAY}))\b",
    re.ASCII,
)


def asked(text: str, today: date, years: Iterable[int]) -> list[Span]:
    """The days that a question is about. Beside a calendar date, "last week" is not counted from today."""
    return calendar(text, years) or relative(text, today)


def calendar(text: str, years: Iterable[int]) -> list[Span]:
    """The calendar dates in a text. One with no year takes the text's year, or else stands for each of `years`."""
    matches = list(_CALENDAR.finditer(text))
    stated = sorted({int(match["year"]) for match in matches if match["year"]})
    likely = stated or list(years)
    spans: list[Span] = []
    for match in matches:
        if match["iso"]:
            spans += _day_or_month(*map(int, re.split("[-/]", match["iso"])))
        elif match["season"]:
            spans.append(_months(int(match["season_year"]), _SEASONS[match["season"].lower()], 3))
        elif match["bare_year"]:
            spans.append(_months(int(match["bare_year"]), 1, 12))
        elif _is_month(match):
            day = match["before"] or match["after"]
            for year in [int(match["year"])] if match["year"] else likely:
                spans += _day_or_month(year, _MONTH_NUMBERS[match["month"][:3].lower()], int(day) if day else None)
    return list(dict.fromkeys(spans))


def relative(text: str, today: date) -> list[Span]:
    """The days meant by "yesterday", "two weeks ago" and the like, in a text said on `today`."""
    spans: list[Span] = []
    for match in _RELATIVE.finditer(text.lower()):
        try:
            spans.append(_resolve(match, today))
        except (OverflowError, ValueError):  # Beyond the calendar's ends.
            continue
    return list(dict.fromkeys(spans))


def without_dates(text: str) -> str:
    """A text less its spelled-out dates, which say when and not what. ISO dates stay: file names hold them too."""
    return _CALENDAR.sub(lambda m: m[0] if m["iso"] or (m["month"] and not _is_month(m)) else " ", text)


def _is_month(match: re.Match[str]) -> bool:
    """Tell a month from "may" the verb, "dec" the variable and "April" the person."""
    name = match["month"]
    if match["year"]:
        return True
    if match["before"] or match["after"]:
        return match[0].split()[:2] != [match["before"], "may"]  # As in "version 2 may fail".
    led = _LEADS_TO_MONTH.search(match.string, max(0, match.start() - 12), match.start())
    return led is not None and (name.istitle() or len(name) > 3 or led[0].lower().startswith("in"))


def _resolve(match: re.Match[str], today: date) -> Span:
    if match["near"]:
        return _days(today, _NEAR_DAYS[match["near"]], 1)
    if match["lately"]:
        return _days(today, -7, 7)
    if match["weekday"]:
        return _weekday(today, match["weekday"], -1)
    if match["step"]:
        step, period = _STEPS[match["step"]], match["period"]
        if period in ("weekend", "week", "month", "year"):
            return _period(today, period, step)
        return _weekday(today, period, step)
    count = _COUNTS.get(match["count"]) or int(match["count"])
    if match["unit"] == "day":
        slack = int(match["count"] in ("couple", "few", "several"))
        return _days(today, -count - slack, 1 + 2 * slack)
    if match["unit"] == "week":
        return _days(today, -7 * count - 3, 7)
    return _period(today, match["unit"], -count)


def _period(today: date, unit: str, step: int) -> Span:
    if unit == "year":
        return _months(today.year + step, 1, 12)
    if unit == "month":
        return _months(today.year, today.month + step, 1)
    monday = 7 * step - today.weekday()
    if unit == "weekend":
        return _days(today, monday + 5, 2)
    # "Last week" is the calendar week to some and the past seven days to others.
    return _days(today, monday, -monday if step < 0 else 7)


def _weekday(today: date, name: str, step: int) -> Span:
    ahead = _WEEKDAYS[name[:3]] - today.weekday()
    return _days(today, ahead if step == 0 else step * (step * ahead % 7 or 7), 1)


def _day_or_month(year: int, month: int, day: int | None = None) -> list[Span]:
    try:
        first = date(year, month, 1 if day is None else day)
        return [_months(year, month, 1) if day is None else _days(first, 0, 1)]
    except (OverflowError, ValueError):
        return []


def _days(origin: date, offset: int, count: int) -> Span:
    return Span(origin + timedelta(offset), origin + timedelta(offset + count))


def _months(year: int, month: int, count: int) -> Span:
    start, end = (date(year + index // 12, index % 12 + 1, 1) for index in (month - 1, month - 1 + count))
    return Span(start, end)


_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "the day after tomorrow": 2, "tomorrow": 1}
_DAYS |= dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0)
_COUNTS2 = {
    word: n for n, word in enumerate(["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1)
} | {"one": 1}
_STEPS2 = {"last": -1, "this": 0, "next": 1}
_COUNT, _UNIT, _WEEKDAY2 = rf"\d{{1,3}}|{'|'.join(_COUNTS2)}", "day|week|month|year", "|".join(_WEEKDAY_NAMES)
_PATTERN = (
    r"(?i)`[^`]*`|(?<![\w/.:-])(?:(?P<lead>on|by|until|till|since|from|before|after|of|for|to|starting) )?"
    rf"(?:(?P<day>{'|'.join(_DAYS)})|(?P<ago>{_COUNT}) (?P<past>{_UNIT})s? ago"
    rf"|in (?P<ahead>{_COUNT}) (?P<to_come>{_UNIT})s?"
    rf"|(?<!the )(?P<step>last|this|next) (?P<period>week|month|quarter|year|{_WEEKDAY2})"
    rf"|(?(lead)(?P<weekday>{_WEEKDAY2})|(?!)))"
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


def _weekday2(day: date, name: str, step: int) -> tuple[str, str]:
    ahead = _WEEKDAY_NAMES.index(name) - day.weekday()
    return _moved(day, "day", step * (step * ahead % 7 or 7) if step else ahead)


def _resolved(match: re.Match[str], day: date) -> tuple[str, str] | None:
    said = {name: (value or "").lower() for name, value in match.groupdict().items()}
    if said["day"]:
        return _moved(day, "day", _DAYS[said["day"]])
    if said["ago"]:
        return _moved(day, said["past"], -(_COUNTS2.get(said["ago"]) or int(said["ago"])))
    if said["step"]:
        return (_weekday2 if said["period"] in _WEEKDAY_NAMES else _moved)(day, said["period"], _STEPS2[said["step"]])
    sentence = re.split(r"[.!?]\s|\n", match.string[: match.start()])[-1]
    is_past = said["lead"] == "since" or (said["lead"] != "until" and re.search(_PAST, sentence))
    # "Never deploy on Friday" and "tokens expire in 3 days" are about no day in particular.
    if re.search(_HABIT, sentence) and said["lead"] not in ("until", "till", "since"):
        return None
    if said["ahead"] and not is_past:
        return _moved(day, said["to_come"], _COUNTS2.get(said["ahead"]) or int(said["ahead"]))
    if said["weekday"] and (is_past or said["lead"] != "on" or re.search(r"(?i)\bwill\b|'ll\b|ing\b", sentence)):
        return _weekday2(day, said["weekday"], -1 if is_past else 1)
    return None


def find_relative(text: str) -> list[str]:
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


_MONTHS2 = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?:{'|'.join(_MONTHS2)})[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    r"(?i)(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|{_NAME} {_DAY},? \d{{4}}|{_DAY}[ -]{_NAME},?[ -]\d{{4}})(?!\d)"
)


def opening_day(text: str) -> str:
    """The day with which a text starts, as it is written."""
    if text[4:8:3] == "--" and text[:10].replace("-", "").isdigit() and len(text) >= 10:
        return text[:10]
    found = re.match(_SPELLINGS, text) if text else None
    return found[0] if found else ""


def _readings(written: str) -> set[str]:
    numbers = [int(part) for part in re.findall(r"\d+", written)]
    if len(numbers) == 2:
        month = next(n for n, name in enumerate(_MONTHS2, 1) if name in written.lower())
        orders = [(numbers[1], month, numbers[0])]
    elif numbers[0] > 31:
        orders = [(numbers[0], numbers[1], numbers[2])]
    else:
        # Those who write dots put the day first.
        orders = [(numbers[2], numbers[1], numbers[0]), (numbers[2], numbers[0], numbers[1])][
            : 1 if "." in written else 2
        ]
    return {day for year, month, number in orders if clock.parse(day := f"{year:04}-{month:02}-{number:02}")}


def read_day(text: str) -> str:
    """As YYYY-MM-DD. What names no one day stays as it is written."""
    if found := clock.parse(text[:10]):
        return found[:10]
    readings = _readings(written) if (written := opening_day(text)) else set()
    return readings.pop() if len(readings) == 1 else text


def doubt(text: str) -> str:
    """What to tell the user of a day that can be read in two ways, or an empty string."""
    written = opening_day(text)
    readings = sorted(_readings(written)) if written and not clock.parse(written) else []
    return f"{written} may be {' or '.join(readings)}, so the entry has no date; write it as one of those" * (
        len(readings) > 1
    )

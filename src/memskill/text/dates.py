"""Dates as people write them: the day in a field, the days that a question is about, and "yesterday" written out."""

from __future__ import annotations

import re
from collections import namedtuple
from datetime import date, timedelta

from memskill import clock
from memskill.text import prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
_COUNTS |= {"nine": 9, "ten": 10}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1}
_NEAR_DAYS = {"yesterday": -1, "last night": -1, "tomorrow": 1, "today": 0, "tonight": 0}
_NEAR_DAYS |= {"this morning": 0, "this afternoon": 0, "this evening": 0}


# The day in a field or a heading. Where 01/02/2026 could be either of two days, it is not guessed.

_NAME = rf"(?:{'|'.join(_MONTH_NUMBERS)})[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    r"(?i)(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|{_NAME} {_DAY},? \d{{4}}|{_DAY}[ -]{_NAME},?[ -]\d{{4}})(?!\d)"
)


def read_day(text: str) -> str:
    """As YYYY-MM-DD. What names no one day stays as it is written."""
    if found := text and clock.parse(text[:10]):
        return found[:10]
    written = opening_day(text)
    readings = _readings(written) if written else set()
    return readings.pop() if len(readings) == 1 else text


def opening_day(text: str) -> str:
    """The day with which a text starts, as it is written."""
    if text[4:8:3] == "--" and text[:10].replace("-", "").isdigit() and len(text) >= 10:
        return text[:10]
    found = re.match(_SPELLINGS, text) if text else None
    return found[0] if found else ""


def doubt(text: str) -> str:
    """What to tell the user of a day that can be read in two ways, or an empty string."""
    written = opening_day(text)
    if not written or clock.parse(written):
        return ""
    readings = sorted(_readings(written))
    if len(readings) < 2:
        return ""
    return f"{written} may be {' or '.join(readings)}, so the entry has no date; write it as one of those"


def _readings(written: str) -> set[str]:
    numbers = [int(part) for part in re.findall(r"\d+", written)]
    if len(numbers) == 2:
        month = min(number for name, number in _MONTH_NUMBERS.items() if name in written.lower())
        orders = [(numbers[1], month, numbers[0])]
    elif numbers[0] > 31:
        orders = [(numbers[0], numbers[1], numbers[2])]
    else:
        orders = [(numbers[2], numbers[1], numbers[0])]
        if "." not in written:  # Those who write dots put the day first.
            orders.append((numbers[2], numbers[0], numbers[1]))
    days = (f"{year:04}-{month:02}-{number:02}" for year, month, number in orders)
    return {day for day in days if clock.parse(day)}


# The days that an English text speaks of, as in "on 3 May 2024" or "last week". A search may take them loosely.

# The first month of each season, north of the equator.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_LOOSE_COUNTS = _COUNTS | {"an": 1, "couple": 2, "few": 3, "several": 4}
_LOOSE_DAYS = _NEAR_DAYS | {"day before yesterday": -2}
_MONTH = "|".join([*_MONTHS.split(), "sept", *_MONTH_NUMBERS])
_WEEKDAY = f"{_WEEKDAYS}|tues|thurs|fri"
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = "(?:st|nd|rd|th)?"
_CALENDAR = rf"""(?aix)\b(?:
      (?P<iso>{_YEAR}[-/]\d\d(?:[-/]\d\d)?)(?=T\d|\b)
    | (?:(?P<before>\d\d?){_ORDINAL}\s+(?:of\s+)?)?(?P<month>{_MONTH})\b\.?
      (?:\s+(?P<after>\d\d?){_ORDINAL}\b)?(?:(?:,\s*|\s+(?:of\s+)?)(?P<year>{_YEAR})\b)?
    | (?P<season>{"|".join(_SEASONS)})\s+(?:of\s+)?(?P<season_year>{_YEAR})\b
    | (?:in|during|early|late|mid|year|(?:start|beginning|half|end|as)\ of)[\s-]+(?P<bare_year>{_YEAR})\b(?![-/.]\d)
    )"""
_LEADS_TO_MONTH = r"(?i)\b(?:in|during|of|early|late|mid|last|this|between|and)[\s-]+$"
_RELATIVE = (
    rf"(?a)\b(?:(?P<near>{'|'.join(_LOOSE_DAYS)})|(?P<lately>the other day)"
    rf"|(?P<count>\d{{1,3}}|{'|'.join(_LOOSE_COUNTS)})(?: of)? (?P<unit>day|weekend|week|month|year)s? (?:ago|back)"
    rf"|(?P<step>{'|'.join(_STEPS)}) (?P<period>weekend|week|month|year|{_WEEKDAY})"
    rf"|on (?P<weekday>{_WEEKDAY}))\b"
)


class Span(namedtuple("Span", "start end")):
    """The days from `start` up to, but without, `end`."""

    start: date
    end: date

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end


def asked(text: str, today: date, years: Iterable[int]) -> list[Span]:
    """The days that a question is about. Beside a calendar date, "last week" is not counted from today."""
    return calendar(text, years) or relative(text, today)


def calendar(text: str, years: Iterable[int]) -> list[Span]:
    """The calendar dates in a text. One with no year takes the text's year, or else stands for each of `years`."""
    matches = list(re.finditer(_CALENDAR, text))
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
    for match in re.finditer(_RELATIVE, text.lower()):
        try:
            spans.append(_resolve(match, today))
        except (OverflowError, ValueError):  # Beyond the calendar's ends.
            continue
    return list(dict.fromkeys(spans))


def without_dates(text: str) -> str:
    """A text less its spelled-out dates, which say when and not what. ISO dates stay: file names hold them too."""
    return re.sub(_CALENDAR, lambda m: m[0] if m["iso"] or (m["month"] and not _is_month(m)) else " ", text)


def without_relative(text: str) -> str:
    """A text in lower case, less "last week" and the like."""
    return re.sub(_RELATIVE, " ", text.lower())


def _is_month(match: re.Match[str]) -> bool:
    """Tell a month from "may" the verb, "dec" the variable and "April" the person."""
    name = match["month"]
    if match["year"]:
        return True
    if match["before"] or match["after"]:
        return match[0].split()[:2] != [match["before"], "may"]  # As in "version 2 may fail".
    led = re.compile(_LEADS_TO_MONTH).search(match.string, max(0, match.start() - 12), match.start())
    return led is not None and (name.istitle() or len(name) > 3 or led[0].lower().startswith("in"))


def _resolve(match: re.Match[str], today: date) -> Span:
    if match["near"]:
        return _days(today, _LOOSE_DAYS[match["near"]], 1)
    if match["lately"]:
        return _days(today, -7, 7)
    if match["weekday"]:
        return _weekday(today, match["weekday"], -1)
    if match["step"]:
        step, period = _STEPS[match["step"]], match["period"]
        if period in ("weekend", "week", "month", "year"):
            return _period(today, period, step)
        return _weekday(today, period, step)
    count = _count(match["count"])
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
    """The last such day, that of this week, or the next."""
    ahead = [each[:3] for each in _WEEKDAYS.split("|")].index(name[:3]) - today.weekday()
    if step:
        ahead = step * (step * ahead % 7 or 7)
    return _days(today, ahead, 1)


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


# "Yesterday" and "next Friday" mean nothing once the day of writing is forgotten. Only what is exact is written out.

_EXACT_DAYS = _NEAR_DAYS | {"the day before yesterday": -2, "the day after tomorrow": 2}
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_UNIT = "day|week|month|year"
_PERISHABLE = (
    r"(?i)`[^`]*`|(?<![\w/.:-])(?:(?P<lead>on|by|until|till|since|from|before|after|of|for|to|starting) )?"
    rf"(?:(?P<day>{'|'.join(_EXACT_DAYS)})|(?P<ago>{_COUNT}) (?P<past>{_UNIT})s? ago"
    rf"|in (?P<ahead>{_COUNT}) (?P<to_come>{_UNIT})s?"
    rf"|(?<!the )(?P<step>last|this|next) (?P<period>week|month|quarter|year|{_WEEKDAYS})"
    rf"|(?(lead)(?P<weekday>{_WEEKDAYS})|(?!)))"
    r"(?P<owns>['’]s)?(?![\w(/-]|\.\w)"
)
_HINTS = ("day", "night", "morning", "afternoon", "evening", "morrow", "week", "month", "quarter", "year")
_HABIT = r"(?i)\b(?:always|never|every|each|usually|expires?|takes?|times? out)\b|n't\b"
_PAST = r"(?i)\b(?:\w+ed|was|were|went|did|had|made|chose|got|broke|took)\b"


def find_relative(text: str) -> list[str]:
    """The relative dates in a text, as they are written. Code is passed over."""
    today = date.today()
    return [match[0] for match in re.finditer(_PERISHABLE, text) if match[0][0] != "`" and _written_out(match, today)]


def absolute(text: str, day: date | str) -> str:
    """A text that was said on `day`, with its relative dates written out."""
    if not any(hint in text.lower() for hint in _HINTS):
        return text
    written_on = date.fromisoformat(day[:10]) if isinstance(day, str) else day

    def written(match: re.Match[str]) -> str:
        found = None if match[0][0] == "`" else _written_out(match, written_on)
        if found is None:
            return match[0]
        lead, period = found
        if match["lead"] or match["owns"]:
            lead = match["lead"] or ""
        elif match[0][0].isupper():
            lead = lead.title()
        return f"{lead} {period}{match['owns'] or ''}".lstrip()

    return re.sub(_PERISHABLE, written, text)


def _written_out(match: re.Match[str], day: date) -> tuple[str, str] | None:
    """A preposition and the day or period that is meant, if one is."""
    part = {name: (value or "").lower() for name, value in match.groupdict().items()}
    if part["day"]:
        return _moved(day, "day", _EXACT_DAYS[part["day"]])
    if part["ago"]:
        return _moved(day, part["past"], -_count(part["ago"]))
    if part["period"].endswith("day"):
        return "on", str(_weekday(day, part["period"], _STEPS[part["step"]]).start)
    if part["period"]:
        return _moved(day, part["period"], _STEPS[part["step"]])
    sentence = prose.last_sentence(match.string[: match.start()])
    is_past = part["lead"] == "since" or (part["lead"] != "until" and re.search(_PAST, sentence))
    # "Never deploy on Friday" and "tokens expire in 3 days" are about no day in particular.
    if re.search(_HABIT, sentence) and part["lead"] not in ("until", "till", "since"):
        return None
    if part["ahead"] and not is_past:
        return _moved(day, part["to_come"], _count(part["ahead"]))
    if part["weekday"] and (is_past or part["lead"] != "on" or re.search(r"(?i)\bwill\b|'ll\b|ing\b", sentence)):
        return "on", str(_weekday(day, part["weekday"], -1 if is_past else 1).start)
    return None


def _moved(day: date, unit: str, count: int) -> tuple[str, str]:
    """A preposition, and the period that lies so many units from a day."""
    if unit == "day":
        return "on", str(day + timedelta(count))
    if unit == "week":
        return "in", f"the week of {day + timedelta(7 * count - day.weekday())}"
    year, month = divmod(12 * day.year + day.month - 1 + count * {"month": 1, "quarter": 3, "year": 12}[unit], 12)
    return "in", {"month": f"{year}-{month + 1:02}", "quarter": f"Q{month // 3 + 1} {year}", "year": str(year)}[unit]


def _count(word: str) -> int:
    return _LOOSE_COUNTS.get(word) or int(word)

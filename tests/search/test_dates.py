"""Days named in a question or a turn."""

from datetime import date

import pytest

from memskill.text.dates import Span, asked, calendar, relative, without_dates

WEDNESDAY = date(2024, 3, 13)


def days(spans: list[Span]) -> str:
    return ", ".join(f"{span.start} {span.end}" for span in spans)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("on 3 May 2024", "2024-05-03 2024-05-04"),
        ("on the 3rd of may, 2024?", "2024-05-03 2024-05-04"),
        ("May 3, 2024", "2024-05-03 2024-05-04"),
        ("Sept. 30th 2022", "2022-09-30 2022-10-01"),
        ("at 2024-05-03T10:00", "2024-05-03 2024-05-04"),
        ("2024/05/03", "2024-05-03 2024-05-04"),
        ("2024-12", "2024-12-01 2025-01-01"),
        ("December, 2021", "2021-12-01 2022-01-01"),
        ("in 2021", "2021-01-01 2022-01-01"),
        ("the winter of 2021", "2021-12-01 2022-03-01"),
        ("in June", "2023-06-01 2023-07-01, 2024-06-01 2024-07-01"),
        ("on 29 February", "2024-02-29 2024-03-01"),
        ("between May 3 and June 4, 2020", "2020-05-03 2020-05-04, 2020-06-04 2020-06-05"),
    ],
)
def test_calendar_dates(text: str, expected: str):
    assert days(calendar(text, [2023, 2024])) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "May I deploy?",
        "version 2 may fail",
        "this may fail",
        "ask April about it",
        "listen on port 2022",
        "a buffer of 2048",
        "CVE-2024-12345",
        "2024-13-45",
        "31 April 2024",
        "in market research",
    ],
)
def test_what_only_looks_like_a_date(text: str):
    assert calendar(text, [2024]) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yesterday", "2024-03-12 2024-03-13"),
        ("the day before yesterday", "2024-03-11 2024-03-12"),
        ("this morning", "2024-03-13 2024-03-14"),
        ("tomorrow", "2024-03-14 2024-03-15"),
        ("3 days ago", "2024-03-10 2024-03-11"),
        ("a couple of days ago", "2024-03-10 2024-03-13"),
        ("two weeks ago", "2024-02-25 2024-03-03"),
        ("four months ago", "2023-11-01 2023-12-01"),
        ("last week", "2024-03-04 2024-03-13"),
        ("this week", "2024-03-11 2024-03-18"),
        ("last weekend", "2024-03-09 2024-03-11"),
        ("last Friday", "2024-03-08 2024-03-09"),
        ("last Wednesday", "2024-03-06 2024-03-07"),
        ("on Monday", "2024-03-11 2024-03-12"),
        ("next Monday", "2024-03-18 2024-03-19"),
        ("last month", "2024-02-01 2024-03-01"),
        ("last year", "2023-01-01 2024-01-01"),
        ("the last commit", ""),
    ],
)
def test_relative_dates(text: str, expected: str):
    assert days(relative(text, WEDNESDAY)) == expected


def test_a_day_before_the_calendar_is_dropped():
    assert relative("yesterday, last year", date.min) == []


def test_a_calendar_date_outranks_a_relative_one():
    assert days(asked("the last week of May 2022", WEDNESDAY, [])) == "2022-05-01 2022-06-01"
    assert days(asked("what broke yesterday?", WEDNESDAY, [])) == "2024-03-12 2024-03-13"


def test_only_spelled_out_dates_leave_a_query():
    assert without_dates("April ran 2024-05-03.sql on 4 May 2024").split() == ["April", "ran", "2024-05-03.sql", "on"]

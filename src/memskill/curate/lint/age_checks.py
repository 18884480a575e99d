"""What time does to an entry: it goes stale, its review comes due, or its "yesterday" loses its meaning."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

from memskill import clock
from memskill.curate.lint.findings import INFO, WARNING, Finding, Fix, named
from memskill.curate.merging import held
from memskill.curate.survey import Survey, last_touched
from memskill.entry import Entry
from memskill.text import dates
from memskill.write.draft import Draft

_HALF_A_YEAR = timedelta(days=183)


def _renew(entry: Entry, draft: Draft) -> None:
    review = entry.review_after and (date.today() + _HALF_A_YEAR).isoformat()
    draft.update(held(draft, entry)._replace(updated=clock.today(), review_after=review))


def _archive(entry: Entry, draft: Draft) -> None:
    draft.update(held(draft, entry)._replace(status="archived"))


def _forget(entry: Entry, draft: Draft) -> None:
    draft.remove(held(draft, entry))


def _finding(check: str, severity: str, message: str, entry: Entry, since: str) -> Finding:
    fixes = (
        Fix(does="It still holds: ask again in six months", apply=partial(_renew, entry)),
        Fix(does="Archive it, so that it is searched but not recalled", apply=partial(_archive, entry)),
        Fix(does="Forget it", apply=partial(_forget, entry)),
    )
    days = (date.today() - date.fromisoformat(since)).days
    return Finding(
        check=check, severity=severity, message=message, about=since, entries=(entry,), fixes=fixes, weight=days
    )


def aged(survey: Survey) -> Iterator[Finding]:
    """A decision is a record of its day, and an adopted note is not advice, so neither goes stale by age alone."""
    today, limit = clock.today(), (date.today() - _HALF_A_YEAR).isoformat()
    for entry in survey.current.values():
        if review := entry.review_after and (clock.parse(entry.review_after) or "")[:10]:
            if review <= today:
                yield _finding("review", WARNING, f"{named(entry)} was due for review on {review}.", entry, review)
        elif (
            "" < (day := last_touched(entry)) < limit
            and entry.type != "decision"
            and not survey.layout.adopts(entry.path)
        ):
            yield _finding("stale", INFO, f"{named(entry)} has not changed since {day}: {clock.age(day)}.", entry, day)


def _write_out(entry: Entry, day: str, draft: Draft) -> None:
    now = held(draft, entry)
    draft.update(now._replace(text=dates.absolute(now.text, day)))


def relative(survey: Survey) -> Iterator[Finding]:
    """An adopted note is the user's own prose, in which "today I learned" is no fault."""
    for entry in survey.current.values():
        day = last_touched(entry)
        if survey.layout.adopts(entry.path) or dates.absolute(entry.text, day or date.today()) == entry.text:
            continue
        fix = Fix(does=f"Write it out, counting from {day}", apply=partial(_write_out, entry, day))
        said = ", ".join(f'"{each}"' for each in list(dict.fromkeys(dates.find_relative(entry.text)))[:3])
        message = f"{named(entry)} says {said}, which a later reader cannot place."
        yield Finding(
            check="relative-date", severity=WARNING, message=message, entries=(entry,), fixes=(fix,) if day else ()
        )

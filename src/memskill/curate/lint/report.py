"""Running the checks, cutting the findings to what a person would read, and applying fixes as one change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from memskill.curate.lint import age_checks, file_checks, link_checks, list_checks, pair_checks
from memskill.curate.lint.findings import CHECKS, INFO, Finding, Fix
from memskill.curate.survey import Survey
from memskill.entry import Value
from memskill.errors import ConflictError, FormatError, NotFoundError, UsageError
from memskill.results import Notice, Saved
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.storage import files
from memskill.storage.places import Place
from memskill.write.change import Writer
from memskill.write.draft import Draft

MOST, MOST_INFO = 10, 5  # shown for each check
_IGNORED = "lint-ignored.json"


class Report(Value):
    findings: tuple[Finding, ...]  # all of them, ranked
    entries: int
    ignored: int = 0
    fixed: tuple[tuple[Finding, Fix], ...] = ()
    saved: Saved | None = None
    warnings: tuple[Notice, ...] = ()

    def shown(self, limit: int | None = None) -> list[Finding]:
        """The first few of each check; with a `limit` of 0, all."""
        seen: Counter[str] = Counter()
        kept = []
        for each in self.findings:
            seen[each.check] += 1
            if limit == 0 or seen[each.check] <= (limit or (MOST_INFO if each.severity == INFO else MOST)):
                kept.append(each)
        return kept


def check(shelf: Shelf, model: str, only: Collection[str] = ()) -> Report:
    """`model` names the stored vectors. With `only`, just those checks, and what was ignored of them too."""
    if unknown := set(only) - set(CHECKS):
        raise UsageError(f"There is no check {min(unknown)!r}. The checks are: {', '.join(CHECKS)}.")
    wanted = set(only or CHECKS)
    checks: list[tuple[str, Callable[[Survey], Iterable[Finding]]]] = [
        ("secret conflict bad-file", partial(file_checks.faults, problems=shelf.problems())),
        ("broken-link", link_checks.broken),
        ("contradiction duplicate missing-link", pair_checks.close),
        ("index orphan", list_checks.catalogs),
        ("orphan", list_checks.memory_list),
        ("review stale", age_checks.aged),
        ("relative-date", age_checks.relative),
        ("missing-link", link_checks.one_way),
        ("bare-link", link_checks.bare),
        ("thin-category", list_checks.thin),
        ("current-state", partial(list_checks.current_state, draft=Draft(shelf))),
    ]

    def run(index: Index) -> tuple[list[Finding], int]:
        survey = Survey(index, shelf.layout, model=model)
        found = (each for names, find in checks if wanted.intersection(names.split()) for each in find(survey))
        return [each for each in found if each.check in wanted], len(survey.entries)

    found, entries = shelf.read(run)
    ignored = {} if only else files.read_state(shelf.place.state(_IGNORED))
    kept = sorted((each for each in found if not ignored or each.id not in ignored), key=lambda each: each.rank)
    return Report(findings=tuple(kept), entries=entries, ignored=len(found) - len(kept))


def ignore(place: Place, findings: Iterable[Finding]) -> None:
    """Leave findings out of this user's later reports, until their entries change."""
    path = place.state(_IGNORED)
    files.write_state(path, files.read_state(path) | {each.id: each.check for each in findings})


def picked(report: Report, picks: Sequence[str]) -> list[tuple[Finding, int]]:
    """The findings that `ID` or `ID:N` name, each with the number of its fix."""
    by_id = {each.id: each for each in report.findings}
    found = []
    for name, _, number in (pick.partition(":") for pick in dict.fromkeys(picks)):
        if name not in by_id:
            raise NotFoundError(f"There is no finding {name!r}; its entry may have changed. Run `memskill lint` again.")
        found.append((by_id[name], int(number) if number.isdecimal() else 0 if number else 1))
    return found


def _chosen(report: Report, picks: Sequence[str]) -> list[tuple[Finding, Fix]]:
    if not picks:
        return [(each, each.fixes[0]) for each in report.findings if each.fixes and each.fixes[0].safe]
    chosen = picked(report, picks)
    for each, number in chosen:
        if not 1 <= number <= len(each.fixes):
            has = f"has fixes 1 to {len(each.fixes)}" if each.fixes else "has to be mended by hand"
            raise UsageError(f"Nothing was changed: {each.id} {has}. {each.message}")
    return [(each, each.fixes[number - 1]) for each, number in chosen]


def fix(writer: Writer, model: str, only: Collection[str], picks: Sequence[str], *, dry_run: bool) -> Report:
    """Apply the fixes that are named, or else the safe ones. The report is of what is left."""
    writer.require_history("fixing")
    with writer.changing() as blank:
        if not dry_run:
            writer.mend()
        before = check(writer.shelf, model, only)
        draft, fixed, notices = _apply(blank, _chosen(before, picks))
        if dry_run or not draft.versions():
            done = {each.id for each, _ in fixed}
            left = tuple(each for each in before.findings if each.id not in done)
            return before._replace(findings=left, fixed=tuple(fixed), warnings=tuple(notices))
        counts = Counter(each.check for each, _ in fixed)
        message = (
            f"Fixed {len(fixed)} of {len(before.findings)} findings: {', '.join(f'{n} {c}' for c, n in counts.items())}"
        )
        saved = writer.commit(draft, "lint", message, outcome="updated")
    after = check(writer.shelf, model, only)
    return after._replace(fixed=tuple(fixed), saved=saved, warnings=(*notices, *saved.warnings))


def _apply(draft: Draft, chosen: list[tuple[Finding, Fix]]) -> tuple[Draft, list[tuple[Finding, Fix]], list[Notice]]:
    """A fix that fails may be half made, so the draft is then started again without it."""
    notices = []
    # Counts are set as they were found, so they go before the fixes that add or remove entries.
    left = sorted(chosen, key=lambda pair: pair[0].check not in ("index", "orphan"))
    while True:
        for at, (finding, chosen_fix) in enumerate(left):
            try:
                chosen_fix.apply(draft)
            except (ConflictError, FormatError) as error:
                notices.append(
                    Notice(code="not-fixed", message=f"{finding.id} was not fixed: {str(error).rstrip('.')}.")
                )
                del left[at]
                draft = Draft(draft.shelf)
                break
        else:
            return draft, left, notices

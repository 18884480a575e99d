"""Running the checks and applying fixes as one change; and the checks of files, of close entries and of age."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial

from memskill import clock, kinds
from memskill.curate import edits, link_checks, list_checks, rule_checks
from memskill.curate.edits import in_draft
from memskill.curate.snapshot import Pair, Snapshot, last_touched, likeness, near, standing
from memskill.entry import Entry
from memskill.errors import ConflictError, FormatError, UsageError
from memskill.reports.upkeep import CHECKS, ERROR, INFO, WARNING, Finding, Fix, LintReport, named
from memskill.results import Notice, Problem
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.storage import answers
from memskill.text import dates, sameness
from memskill.text.claims import statements
from memskill.write.change import Writer
from memskill.write.draft import Draft

_HALF_A_YEAR = timedelta(days=183)
_SHARED_KEYWORDS = 3


def check(shelf: Shelf, model: str, only: Collection[str] = (), beside: Sequence[Entry] = ()) -> LintReport:
    """`model` names the stored vectors. With `only`, just those checks, and what was ignored of them too.

    `beside` are the user's private entries, which the project's instruction files may contradict as well.
    """
    if unknown := set(only) - set(CHECKS):
        raise UsageError(f"There is no check {min(unknown)!r}. The checks are: {', '.join(CHECKS)}.")
    wanted = set(only or CHECKS)
    checks: list[tuple[str, Callable[[Snapshot], Iterable[Finding]]]] = [
        ("secret conflict bad-file", partial(_file_faults, problems=shelf.problems())),
        ("broken-link", link_checks.broken),
        ("contradiction duplicate missing-link", _close_pairs),
        ("contradiction", lambda each: rule_checks.contradictions(shelf.place, [*each.current.values(), *beside])),
        ("index orphan", list_checks.catalogs),
        ("orphan", list_checks.memory_list),
        ("review stale", _aged),
        ("relative-date", _relative_dates),
        ("missing-link", link_checks.one_way),
        ("bare-link", link_checks.bare),
        ("thin-category", list_checks.thin),
        ("current-state", partial(list_checks.current_state, draft=Draft(shelf))),
    ]

    def run(index: Index) -> tuple[list[Finding], int]:
        snapshot = Snapshot(index, shelf.layout, model=model)
        found = (each for served, find in checks if wanted.intersection(served.split()) for each in find(snapshot))
        return [each for each in found if each.check in wanted], len(snapshot.entries)

    found, entries = shelf.read(run)
    return without_ignored(
        LintReport(findings=tuple(found), entries=entries), {} if only else answers.ignored(shelf.place)
    )


def names(finding: Finding) -> set[str]:
    """Those under which it may be ignored."""
    is_pair = finding.check in ("contradiction", "duplicate")
    return {finding.id, answers.pair_name(finding.entries)} if is_pair else {finding.id}


def without_ignored(report: LintReport, ignored: Collection[str]) -> LintReport:
    kept: list[Finding] = []
    hidden: list[Finding] = []
    for each in sorted((*report.findings, *report.hidden), key=lambda each: each.rank):
        (hidden if ignored and any(name in ignored for name in names(each)) else kept).append(each)
    return report._replace(findings=tuple(kept), hidden=tuple(hidden))


def fix(
    writer: Writer, model: str, only: Collection[str], picks: Sequence[str], beside: Sequence[Entry], *, dry_run: bool
) -> LintReport:
    """Apply the fixes that are named, or else the safe ones. The report is of what is left."""
    writer.require_history("fixing")
    with writer.changing() as blank:
        merged = tuple(sorted(path for path, (was, now) in writer.shelf.unmended().items() if was != now))
        mended = None if dry_run else writer.mend()
        before = check(writer.shelf, model, only, beside)
        draft, fixed, notices = _apply(blank, _chosen(before, picks))
        if dry_run or not (draft.versions() or draft.rule_edits):
            done = {each.id for each, _ in fixed}
            left = tuple(each for each in before.findings if each.id not in done)
            return before._replace(
                findings=left, fixed=tuple(fixed), merged=merged, saved=mended, warnings=tuple(notices)
            )
        counts = Counter(each.check for each, _ in fixed)
        listed = ", ".join(f"{number} {name}" for name, number in counts.items())
        message = f"Fixed {len(fixed)} of {len(before.findings)} findings: {listed}"
        saved = writer.commit(draft, "lint", message, outcome="updated")
    after = check(writer.shelf, model, only, beside)
    return after._replace(fixed=tuple(fixed), merged=merged, saved=saved, warnings=(*notices, *saved.warnings))


def _chosen(report: LintReport, picks: Sequence[str]) -> list[tuple[Finding, Fix]]:
    if not picks:
        return [(each, each.fixes[0]) for each in report.findings if each.fixes and each.fixes[0].safe]
    chosen = report.picked(picks)
    for each, number in chosen:
        if not 1 <= number <= len(each.fixes):
            has = f"has fixes 1 to {len(each.fixes)}" if each.fixes else "has to be mended by hand"
            raise UsageError(f"Nothing was changed: {each.id} {has}. {each.message}")
    return [(each, each.fixes[number - 1]) for each, number in chosen]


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


def _file_faults(snapshot: Snapshot, problems: Sequence[Problem]) -> Iterator[Finding]:
    for problem in [*problems, *_unscanned_copies(snapshot, {problem.path for problem in problems})]:
        finding = Finding(
            check="bad-file", severity=WARNING, message=f"{problem}.", path=problem.path, line=problem.line
        )
        if "conflict" in problem.message:
            entries = [e for e in snapshot.entries.values() if e.status == "conflict" and e.path == problem.path]
            yield finding._replace(check="conflict", severity=ERROR, entries=tuple(entries[:3]))
        elif "holds a secret" in problem.message:
            yield finding._replace(check="secret", severity=ERROR)
        else:
            yield finding


def _unscanned_copies(snapshot: Snapshot, reported: set[str]) -> Iterator[Problem]:
    """A copy of a journal, a list or the log has a name that is not memory, so no read has seen it."""
    stems = {(folder, name.rpartition(".")[0]) for folder, _, name in (p.rpartition("/") for p in snapshot.paths)}
    for folder in sorted({folder for folder, _ in stems}):
        try:
            names = sorted(os.listdir(os.path.join(snapshot.layout.root, folder)))
        except OSError:
            continue
        for name in filter(kinds.is_conflict_copy, names):
            path = f"{folder}/{name}".lstrip("/")
            if path not in reported and any(at == folder and stem and name.startswith(stem) for at, stem in stems):
                yield Problem(path=path, line=1, message="a sync client's conflict copy; merge it, then delete it")


def _close_pairs(snapshot: Snapshot) -> Iterator[Finding]:
    for pair in near(snapshot):
        newer, older = snapshot.entries[pair.newer], snapshot.entries[pair.older]
        if clash := sameness.entry_clash(newer, older):
            yield _contradiction(newer, older, clash)
        elif (alike := likeness(pair, newer, older)) and not sameness.are_parallel(newer.text, older.text):
            yield _duplicate(newer, older, *alike)
        elif _are_related(pair, newer, older) and not snapshot.are_linked(pair.newer, pair.older):
            yield Finding(
                check="missing-link",
                severity=INFO,
                message=f"{named(newer)} and {named(older)} are on one subject, and are not linked.",
                entries=(newer, older),
                fixes=(Fix(does="Link them both ways", apply=partial(_link, newer, older)),),
                weight=max(pair.words, pair.meaning),
            )


def _contradiction(newer: Entry, older: Entry, clash: sameness.Clash) -> Finding:
    return Finding(
        check="contradiction",
        severity=WARNING,
        message=f"{named(newer)} and {named(older)} may disagree: {clash.kind}.",
        entries=(newer, older),
        quotes=(clash.first, clash.second),
        fixes=tuple(
            Fix(
                does=f"Keep {kept.id}, and supersede {closed.id}",
                apply=partial(edits.supersede, kept=kept, closed=closed),
            )
            for kept, closed in ((newer, older), (older, newer))
        ),
        weight=clash.strength,
    )


def _duplicate(newer: Entry, older: Entry, score: float, how: str) -> Finding:
    ordered = sorted((newer, older), key=standing)
    return Finding(
        check="duplicate",
        severity=WARNING,
        message=f"{named(newer)} and {named(older)} have {how}.",
        about="duplicate",
        entries=(newer, older),
        quotes=(_opening(newer), _opening(older)),
        fixes=tuple(
            Fix(
                does=f"Merge {merged.id} into {kept.id}",
                apply=partial(edits.merge, kept=kept, merged=merged, with_text=True),
            )
            for kept, merged in (ordered, ordered[::-1])
        ),
        weight=score,
    )


def _opening(entry: Entry) -> str:
    text = " ".join(statements(entry.text[:400])) or " ".join(entry.text[:400].split())
    return text if len(text) <= 160 else text[:159] + "…"


def _are_related(pair: Pair, first: Entry, second: Entry) -> bool:
    keywords = {tag.casefold() for tag in first.tags} & {tag.casefold() for tag in second.tags}
    by_keywords = kinds.kind_of(first.path) == kinds.TOPIC and len(keywords) >= _SHARED_KEYWORDS
    if not (first.text and second.text and (pair.is_related or by_keywords)):
        return False
    return not (_mentions(first, second) or _mentions(second, first))


def _mentions(source: Entry, target: Entry) -> bool:
    """A Markdown link leads the reader there as well."""
    return f"{target.path.rpartition('/')[2].removesuffix('.md')})" in source.text.replace(".md)", ")")


def _link(first: Entry, second: Entry, draft: Draft) -> None:
    link_checks.connect(first, second, draft)
    link_checks.connect(second, first, draft)


def _renew(entry: Entry, draft: Draft) -> None:
    review = (date.today() + _HALF_A_YEAR).isoformat() if entry.review_after else ""
    draft.update(in_draft(draft, entry)._replace(updated=clock.today(), review_after=review))


def _aged_finding(check: str, severity: str, message: str, entry: Entry, since: str) -> Finding:
    fixes = (
        Fix(does="It still holds: ask again in six months", apply=partial(_renew, entry)),
        Fix(does="Archive it, so that it is searched but not recalled", apply=partial(edits.archive, entry=entry)),
        Fix(does="Forget it", apply=lambda draft: draft.remove(in_draft(draft, entry))),
    )
    days = (date.today() - date.fromisoformat(since)).days
    return Finding(
        check=check, severity=severity, message=message, about=since, entries=(entry,), fixes=fixes, weight=days
    )


def _aged(snapshot: Snapshot) -> Iterator[Finding]:
    """A decision is a record of its day, and an adopted note is not advice, so neither goes stale by age alone."""
    today, limit = clock.today(), (date.today() - _HALF_A_YEAR).isoformat()
    for entry in snapshot.current.values():
        review = (clock.parse(entry.review_after) or "")[:10] if entry.review_after else ""
        day = last_touched(entry)
        if review:
            if review <= today:
                yield _aged_finding("review", WARNING, f"{named(entry)} was due for review on {review}.", entry, review)
        elif "" < day < limit and entry.type != "decision" and not snapshot.layout.adopts(entry.path):
            yield _aged_finding(
                "stale", INFO, f"{named(entry)} has not changed since {day}: {clock.age(day)}.", entry, day
            )


def _write_out(entry: Entry, day: str, draft: Draft) -> None:
    now = in_draft(draft, entry)
    draft.update(now._replace(text=dates.absolute(now.text, day)))


def _relative_dates(snapshot: Snapshot) -> Iterator[Finding]:
    """An adopted note is the user's own prose, in which "today I learned" is no fault."""
    for entry in snapshot.current.values():
        day = last_touched(entry)
        if snapshot.layout.adopts(entry.path) or dates.absolute(entry.text, day or date.today()) == entry.text:
            continue
        fix = Fix(does=f"Write it out, counting from {day}", apply=partial(_write_out, entry, day))
        phrases = ", ".join(f'"{each}"' for each in list(dict.fromkeys(dates.find_relative(entry.text)))[:3])
        message = f"{named(entry)} says {phrases}, which a later reader cannot place."
        yield Finding(
            check="relative-date", severity=WARNING, message=message, entries=(entry,), fixes=(fix,) if day else ()
        )

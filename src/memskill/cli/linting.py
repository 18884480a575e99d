"""lint."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

import click

from memskill.cli import views
from memskill.cli.common import Run, command, dry_run_option, personal_option, private_option, say, word_option
from memskill.curate import curating
from memskill.write import noting

if TYPE_CHECKING:
    from memskill.curate.lint.findings import Finding
    from memskill.curate.lint.report import Report
    from memskill.write.access import Access


def _side_by_side(finding: Finding) -> Iterator[str]:
    width = max(24, (min(shutil.get_terminal_size((100, 24)).columns, 140) - 7) // 2)
    columns = [
        [
            *textwrap.wrap(f"{entry.id}  {entry.path}", width),
            ", ".join(filter(None, (entry.confidence, entry.date))),
            *textwrap.wrap(f"“{quote[:400]}”", width),
        ]
        for entry, quote in zip(finding.entries, finding.quotes, strict=True)
    ]
    yield f"{finding.id}  {finding.message}"
    yield from (f"  {left:{width}} | {right}".rstrip() for left, right in zip_longest(*columns, fillvalue=""))


def _lines(finding: Finding) -> Iterator[str]:
    from memskill.curate import reports

    return _side_by_side(finding) if len(finding.quotes) == 2 else reports.finding_lines(finding)


def _go_through(access: Access, report: Report, limit: int | None, *, dry_run: bool) -> list[str]:
    """Ask about each finding that has a fix, and return those that were picked."""
    picks, ignored = [], []
    fixable = [each for each in report.shown(limit) if each.fixes]
    for at, finding in enumerate(fixable, 1):
        numbers = [str(n) for n in range(1, len(finding.fixes) + 1)]
        say("\n".join(["", views.bold(f"{at} of {len(fixable)}: {finding.check}"), *_lines(finding)]))
        say("\n".join(f"  {n}  {fix.does}" for n, fix in zip(numbers, finding.fixes, strict=True)))
        choices = click.Choice([*numbers, "s", "i", "q"], case_sensitive=False)
        answer = click.prompt("A fix, (s)kip, (i)gnore from now on, or (q)uit", "s", type=choices, err=True)
        if answer == "q":
            break
        picks += [f"{finding.id}:{answer}"] if answer in numbers else []
        ignored += [finding.id] if answer == "i" else []
    if ignored and not dry_run:
        curating.ignore(access, ignored, report)
    return picks


def _advice(report: Report, limit: int | None) -> Iterator[str]:
    if safe := sum(bool(each.fixes) and each.fixes[0].safe for each in report.findings):
        yield f"To apply the {views.count(safe, 'safe fix', 'safe fixes')}: memskill lint --fix"
    if any(each.fixes and not each.fixes[0].safe for each in report.findings):
        yield "To choose fixes one by one: memskill lint --interactive"
    if len(report.shown(limit)) < len(report.findings):
        yield "To see all of one check: memskill lint --check NAME --limit 0"


@command("lint")
@click.argument("findings", metavar="[ID[:N]]...", nargs=-1)
@click.option("--fix", is_flag=True, help="Apply the safe fixes; or, given IDs, the first or Nth fix of each.")
@click.option("--interactive", "-i", is_flag=True, help="Go through the findings one by one, at a terminal.")
@click.option("--ignore", is_flag=True, help="Leave these IDs out of later reports, until their entries change.")
@click.option(
    "--check", "only", multiple=True, metavar="NAME", help="Only this check, ignored findings too. Repeatable."
)
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="The most findings of a check; 0 for all.")
@word_option
@dry_run_option
@personal_option
@private_option
def lint(
    run: Run,
    findings: tuple[str, ...],
    fix: bool,
    interactive: bool,
    ignore: bool,
    only: tuple[str, ...],
    limit: int | None,
    dry_run: bool,
    personal: bool,
    **_: str,
) -> None:
    """Find broken links, repeats, contradictions, secrets and what has gone stale.

    The fixes of one run are one change, which `undo` takes back. The exit code is 1 if errors are left.

    \b
    memskill lint --fix
    memskill lint --check contradiction --interactive
    """
    from memskill.curate import reports

    if fix + interactive + ignore > 1:
        raise click.UsageError("Give only one of --fix, --interactive and --ignore.")
    if (findings and not (fix or ignore)) or (ignore and not findings):
        raise click.UsageError("The IDs of findings go with --fix or --ignore. To name a vault, use --vault.")
    if interactive and not run.can_ask:
        raise click.UsageError("--interactive needs a terminal. Name the findings instead: memskill lint --fix ID.")
    access = run.vault(personal=personal).access
    if ignore and not dry_run:
        curating.ignore(access, findings)
    with run.waiting("Checking the vault…"):
        report = curating.lint(access, only, fix=findings if fix else None, dry_run=dry_run)
    if interactive and (picks := _go_through(access, report, limit, dry_run=dry_run)):
        report = curating.lint(access, only, fix=picks, dry_run=dry_run)
    if report.saved:
        noting.write(access, report.saved)
    lines = [
        *(() if interactive or findings else reports.lint_lines(report, limit, _lines)),
        *(reports.fixed_lines(report, dry_run=dry_run) if fix or interactive else ()),
        reports.lint_summary(report),
        *map(views.dim, () if interactive else _advice(report, limit)),
    ]
    run.answer(reports.lint_json(report, limit), lines, report.warnings)
    if any(each.severity == "error" for each in report.findings):
        click.get_current_context().exit(1)

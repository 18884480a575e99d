"""The health view: trends, lint with its fixes, and doctor."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from memskill.adapters import targets
from memskill.curate import curating
from memskill.review import trends as counting
from memskill.setup import doctor as checking
from memskill.storage import places
from memskill.web import shapes
from memskill.web.desk import Desk, Given, Routes

if TYPE_CHECKING:
    from memskill.curate.lint.findings import Finding
    from memskill.curate.lint.report import Report

_PAGE = 10
_MOST_ENTRIES = 6


def trends(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        return counting.trends(vault.access)._asdict()


def _finding(finding: Finding) -> dict[str, Any]:
    return {name: getattr(finding, name) for name in ("id", "check", "severity", "message", "path", "line")} | {
        "entries": list(map(shapes.label, finding.entries[:_MOST_ENTRIES])),
        "quotes": finding.quotes[:_MOST_ENTRIES],
        "fixes": [fix.does for fix in finding.fixes],
    }


def _page(report: Report, given: Given) -> dict[str, Any]:
    chosen = [each for each in report.findings if given.text("check") in ("", each.check)]
    offset = given.number("offset")
    return {
        "rows": list(map(_finding, chosen[offset : offset + _PAGE])),
        "more": len(chosen) > offset + _PAGE,
        "checks": Counter(each.check for each in report.findings),
        "severities": Counter(each.severity for each in report.findings),
        "safe": sum(each.fixes[0].safe for each in report.findings if each.fixes),
        "ignored": report.ignored,
        "warnings": shapes.notices(report.warnings),
    }


def lint(desk: Desk, given: Given) -> dict[str, Any]:
    report = desk.report
    if report is None or given.text("fresh"):
        with desk.slow_vault() as vault:
            report = desk.report = curating.lint(vault.access)
    return _page(report, given)


def fix(desk: Desk, given: Given) -> dict[str, Any]:
    """One fix, named as `ID:N`, or else all the safe ones."""
    with desk.slow_vault() as vault:
        report = desk.report = curating.lint(vault.access, fix=given.text("pick").split())
    unchanged = {"outcome": "unchanged", "message": "Nothing was fixed"}
    return (shapes.saved(report.saved) if report.saved else unchanged) | {"warnings": shapes.notices(report.warnings)}


def ignore(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.slow_vault() as vault:
        report = desk.report or curating.lint(vault.access)
        ignored = curating.ignore(vault.access, [given.needed("id")], report)
        left = tuple(each for each in report.findings if each is not ignored[0])
        desk.report = report._replace(findings=left, ignored=report.ignored + 1)
    return {}


def doctor(desk: Desk, given: Given) -> dict[str, Any]:
    # Its trial points the whole process at a scratch state, so nothing else may run meanwhile.
    with desk.slow_vault(), desk.vault() as vault:
        access = vault.access
        project = targets.project_of(places.real(vault.folder), None if access.fallback else access.place)
        return {"checks": [check._asdict() for check in checking.examine(access, project)]}


READS: Routes = {view.__name__: view for view in (trends, lint, doctor)}
WRITES: Routes = {action.__name__: action for action in (fix, ignore)}

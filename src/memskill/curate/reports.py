"""The results of upkeep as JSON and as plain lines, which the commands and the MCP tool share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from memskill.curate import consolidate, migrate
from memskill.curate.lint.findings import SEVERITIES, Finding, named
from memskill.curate.lint.report import Report
from memskill.curate.plan import Plan
from memskill.messages import count
from memskill.results import Saved

_MOST_LISTED = 20


def undo_hint(saved: Saved | None) -> str:
    return f" Undo: memskill undo {saved.change}" if saved and saved.change else ""


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "check": finding.check,
        "severity": finding.severity,
        "message": finding.message,
        "entries": [entry.id for entry in finding.entries],
        "path": finding.path or (finding.entries[0].path if finding.entries else None),
        "line": finding.line or None,
        "quotes": list(finding.quotes),
        "fixes": [{"does": fix.does, "safe": fix.safe} for fix in finding.fixes],
    }


def lint_json(report: Report, limit: int | None) -> dict[str, Any]:
    return {
        "findings": [finding_json(each) for each in report.shown(limit)],
        "counts": dict(Counter(each.check for each in report.findings)),
        "fixed": [finding_json(each) | {"did": fix.does} for each, fix in report.fixed],
        "change": report.saved and report.saved.change,
    }


def finding_lines(finding: Finding) -> Iterator[str]:
    yield f"{finding.id}  {finding.message}"
    for at, entry in enumerate(finding.entries[: 1 if finding.check == "broken-link" else None]):
        about = ", ".join(filter(None, (entry.path, entry.confidence * bool(finding.quotes), entry.date)))
        yield f"    {entry.id}  {about}"
        yield from (f"      > {quote[:240]}" for quote in finding.quotes[at : at + 1])


def lint_lines(report: Report, limit: int | None, show: Callable[[Finding], Iterable[str]]) -> Iterator[str]:
    totals, shown = Counter(each.check for each in report.findings), report.shown(limit)
    for check in dict.fromkeys(each.check for each in shown):
        group = [each for each in shown if each.check == check]
        part = f"{len(group)} of " if len(group) < totals[check] else ""
        yield f"{check}: {part}{totals[check]:,} ({', '.join(dict.fromkeys(each.severity for each in group))})"
        for finding in group:
            yield from (f"  {line}" for line in show(finding))
        yield ""


def lint_summary(report: Report) -> str:
    found = Counter(each.severity for each in report.findings)
    parts = [count(found[name], "hint" if name == "info" else name) for name in SEVERITIES if found[name]]
    ignored = f" {count(report.ignored, 'finding')} ignored." if report.ignored else ""
    return f"Checked {count(report.entries, 'entry', 'entries')}: {', '.join(parts) or 'nothing found'}.{ignored}"


def fixed_lines(report: Report, *, dry_run: bool) -> Iterator[str]:
    for finding, fix in report.fixed[:_MOST_LISTED]:
        yield f"{finding.message}\n  {fix.does}."
    done = f"{'Would fix' if dry_run else 'Fixed'} {count(len(report.fixed), 'finding')}.{undo_hint(report.saved)}"
    yield done if report.fixed else "Nothing was fixed."


def plan_json(plan: Plan, saved: Saved | None) -> dict[str, Any]:
    return {
        "merged": [{"entry": merged.id, "into": kept.id} for kept, merged in plan.merges],
        "summarised": [
            {"title": consolidate.title_of(each), "entries": [e.id for e in each]} for each in plan.clusters
        ],
        "retired": [{"entry": entry.id, "idle_days": days} for entry, days in plan.retired],
        "change": saved and saved.change,
    }


def _capped(heading: str, items: Sequence[str], most: int) -> list[str]:
    more = [f"  and {len(items) - most:,} more"] if most and len(items) > most else []
    return [heading, *items[: most or None], *more, ""] if items else []


def plan_lines(plan: Plan, most: int = _MOST_LISTED) -> list[str]:
    merges = [f"  {b.id}  {named(b)}\n    into {a.id}  {named(a)}" for a, b in plan.merges]
    clusters = [
        "\n".join([f"  {consolidate.title_of(each)}", *(f"    {entry.id}  {named(entry)}" for entry in each)])
        for each in plan.clusters
    ]
    retired = [
        f"  {entry.id}  {named(entry)} ({entry.confidence}, unused for {days} days)" for entry, days in plan.retired
    ]
    return [
        *_capped("Merge", merges, most),
        *_capped("Summarise", clusters, most // 2),
        *_capped("Retire", retired, most),
    ]


def plan_summary(plan: Plan, saved: Saved | None) -> str:
    if saved:
        return f"{saved.message}.{undo_hint(saved)}"
    parts = ", ".join(f"{number:,} {what} would be {verb}" for number, what, verb in plan.parts)
    return f"{parts}. Nothing was changed." if parts else "There is nothing to consolidate."


def migration_json(found: migrate.Migration) -> dict[str, Any]:
    return {"entries": found.entries, "files": list(found.files), "change": found.saved and found.saved.change}


def migration_lines(found: migrate.Migration | None) -> Iterator[str]:
    if found and found.files:
        added = f": Source or Related for {count(found.entries, 'entry', 'entries')}" if found.entries else ""
        verb = "Migrated" if found.saved else "Would migrate"
        changed = count(len(found.files), "file")
        yield f"{verb} the workspace to mem-skill {migrate.VERSION}, in {changed}{added}.{undo_hint(found.saved)}"
        yield from ["Check it with `memskill lint`."] if found.saved else []
    elif found:
        yield "The vault is up to date."
    if found and found.self_recording:
        yield "Its self-recording contract, tools, journals and history are left as they are."

"""The `upkeep` tool."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from memskill.agents.mcp.answers import PAGE, receipt, with_notes
from memskill.agents.mcp.tool import Arguments, Tool, flag, needed, one_of, text
from memskill.curate import curating
from memskill.errors import UsageError
from memskill.results import Saved
from memskill.search import pack
from memskill.setup import status, vaults
from memskill.vault.core import Vault

if TYPE_CHECKING:
    from memskill.curate.lint.findings import Finding


def _upkeep(vault: Vault, given: Arguments) -> str:
    action = given["action"]
    if action == "undo":
        return receipt(vault, vault.undo(given.get("change"), quote=given.get("quote", "")))
    if action == "log":
        rows = [f"{c.id} {c.time} {c.by}: {c.message}{' (undone)' * c.undone}" for c in vault.log(limit=20)]
        return pack.framed(["\n".join(rows)]) if rows else "Nothing has changed yet."
    if action == "reindex":
        count, notices = vaults.reindex(vault.access)
        return with_notes(f"Indexed {count} entries.", notices)
    if action in ACTIONS:
        return ACTIONS[action](vault, given)
    if action == "init":
        fresh = vaults.init_for_agent(vault.folder, given.get("placement"), given.get("policy"))
        return with_notes(
            f"The vault is {fresh[0].root}. To connect other clients, the user runs `memskill init`.", fresh[1]
        )
    return json.dumps(status.report(vault.access), ensure_ascii=False)[:PAGE]


TOOL = Tool(
    "upkeep",
    "lint, ingest and consolidate list; repeat with pick. undo: default the latest. init: only if asked.",
    {
        "action": one_of("status", "log", "undo", "lint", "ingest", "consolidate", "reindex", "upgrade", "init"),
        "change": text(),
        "source": text("Path or URL"),
        "pick": text(),
        "entries": {"type": "array", "items": {"type": "object"}},
        "quote": text(),
        "dry_run": flag(),
        "placement": one_of("shared", "private"),
        "policy": one_of("ask", "auto"),
    },
    ("action",),
    _upkeep,
    destructive=True,
    open_world=True,
)


def _answer(vault: Vault, quoted: Iterable[str], own: Iterable[str], saved: Saved | None) -> str:
    """Whatever holds the words of entries or documents goes inside the frame."""
    if saved:
        vault.announce(saved)
    data = "\n".join(quoted).strip()
    data = data if len(data) <= PAGE else f"{data[:PAGE]}\n(The rest is cut. The `memskill` command shows it all.)"
    return "\n".join([*([pack.framed([data])] if data else []), *own])


def _picks(given: Arguments) -> list[str]:
    return str(given.get("pick", "")).replace(",", " ").split()


def _with_fixes(finding: Finding) -> Iterator[str]:
    from memskill.curate import reports

    yield from reports.finding_lines(finding)
    yield from (f"    fix {n}{' (safe)' * fix.safe}: {fix.does}" for n, fix in enumerate(finding.fixes, 1))


def _lint(vault: Vault, given: Arguments) -> str:
    from memskill.curate import reports

    picks, dry_run = _picks(given), given.get("dry_run", False)
    report = curating.lint(vault.access, fix=[] if picks == ["safe"] else picks or None, dry_run=dry_run)
    quoted = reports.fixed_lines(report, dry_run=dry_run) if picks else reports.lint_lines(report, None, _with_fixes)
    how = ["To fix, call again with pick: `safe`, or the user's choices as `ID:FIX,ID:FIX` with their quote."]
    own = [reports.lint_summary(report), *how * (not picks and any(each.fixes for each in report.findings))]
    return with_notes(_answer(vault, quoted, own, report.saved), report.warnings)


def _ingest(vault: Vault, given: Arguments) -> str:
    from memskill.curate.ingesting import Ingest

    job = Ingest(vault.access, needed(given, "source"), vault.folder, dry_run=given.get("dry_run", False))
    job.read(given.get("entries"), to_pick="pick" in given)
    if "pick" in given or "entries" in given:
        job.pick("all" if "entries" in given else given["pick"], given.get("quote", ""))
    listed = [] if job.written else list(job.candidate_lines())
    how = (
        "Show the user these, or better ones that you distil. Then call again with their answer as quote, "
        "and as pick (all, none, or 1,3-5), or with your own as entries: [{title, text, category}]."
    )
    quoted = [*job.source_lines(), *listed, *job.result_lines()]
    return with_notes(
        _answer(vault, quoted, [how] * bool(listed), job.written.saved if job.written else None), job.warnings
    )


def _consolidate(vault: Vault, given: Arguments) -> str:
    from memskill.curate import reports
    from memskill.curate.plan import STEPS

    picks = _picks(given)
    if not {"all", *STEPS}.issuperset(picks):
        raise UsageError(f"For consolidate, pick is all, or some of: {', '.join(STEPS)}.")
    apply = bool(picks) and not given.get("dry_run")
    plan, saved, notices = curating.consolidate(vault.access, () if "all" in picks else picks, apply=apply)
    again = f"If the user agrees, call again with their answer as quote, and pick: all, or some of {', '.join(STEPS)}."
    how = [again] if plan.parts and not saved else []
    return with_notes(
        _answer(vault, reports.plan_lines(plan), [reports.plan_summary(plan, saved), *how], saved), notices
    )


def _upgrade(vault: Vault, given: Arguments) -> str:
    from memskill.curate import reports
    from memskill.setup import skills

    dry_run = given.get("dry_run", False)
    found = curating.upgrade(vault.access, dry_run=dry_run)
    project = vault.folder if vault.access.fallback else vault.access.place.project
    lines = [*reports.migration_lines(found), *skills.upgrade(project, dry_run=dry_run, force=False)]
    return _answer(vault, (), lines, found.saved if found else None)


ACTIONS = {"lint": _lint, "ingest": _ingest, "consolidate": _consolidate, "upgrade": _upgrade}

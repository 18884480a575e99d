"""The `upkeep` tool."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from memskill import Vault, results
from memskill.agents.mcp.answers import PAGE, receipt, with_notes
from memskill.agents.mcp.tool import Arguments, Tool, flag, needed, one_of, text
from memskill.errors import UsageError
from memskill.reports.upkeep import STEPS, Finding
from memskill.results import Notice


def _answer(quoted: Iterable[str], own: list[str], warnings: Sequence[Notice]) -> str:
    """Whatever holds the words of entries or documents goes inside the frame."""
    data = "\n".join(quoted).strip()
    if len(data) > PAGE:
        data = f"{data[:PAGE]}\n(The rest is cut. The `memskill` command shows it all.)"
    return with_notes("\n".join([results.framed([data]), *own] if data else own), warnings)


def _picks(given: Arguments) -> list[str]:
    return str(given.get("pick", "")).replace(",", " ").split()


def _with_fixes(finding: Finding) -> Iterator[str]:
    yield from finding.lines()
    for number, fix in enumerate(finding.fixes, 1):
        yield f"    fix {number}{' (safe)' if fix.safe else ''}: {fix.does}"


def _lint(vault: Vault, given: Arguments) -> str:
    if picks := _picks(given):
        dry_run = given.get("dry_run", False)
        report = vault.upkeep.lint(fix=[] if picks == ["safe"] else picks, dry_run=dry_run)
        return _answer(report.fixed_lines(dry_run=dry_run), [report.summary()], report.warnings)
    report = vault.upkeep.lint()
    own = [report.summary()]
    if any(each.fixes for each in report.findings):
        own.append("To fix, call again with pick: `safe`, or the user's choices as `ID:FIX,ID:FIX` with their quote.")
    return _answer(report.lines(None, _with_fixes), own, report.warnings)


def _ingest(vault: Vault, given: Arguments) -> str:
    report = vault.upkeep.ingest(
        needed(given, "source"),
        entries=given.get("entries"),
        pick="all" if "entries" in given else given.get("pick"),
        quote=given.get("quote", ""),
        dry_run=given.get("dry_run", False),
    )
    listed = [] if report.is_answered else list(report.candidate_lines())
    how = (
        "Show the user these, or better ones that you distil. Then call again with their answer as quote, "
        "and as pick (all, none, or 1,3-5), or with your own as entries: [{title, text, category}]."
    )
    return _answer([*report.source_lines(), *listed, *report.result_lines()], [how] if listed else [], report.warnings)


def _consolidate(vault: Vault, given: Arguments) -> str:
    picks, steps = _picks(given), ", ".join(STEPS)
    if not {"all", *STEPS}.issuperset(picks):
        raise UsageError(f"For consolidate, pick is all, or some of: {steps}.")
    found = vault.upkeep.consolidate(() if "all" in picks else picks, apply=bool(picks) and not given.get("dry_run"))
    own = [found.summary()]
    if found.parts and not found.saved:
        own.append(f"If the user agrees, call again with their answer as quote, and pick: all, or some of {steps}.")
    return _answer(found.lines(), own, found.warnings)


def _upgrade(vault: Vault, given: Arguments) -> str:
    dry_run = given.get("dry_run", False)
    found = vault.upkeep.migrate(dry_run=dry_run)
    lines = [*(found.lines() if found else ()), *vault.clients.upgrade_skills(dry_run=dry_run).lines]
    return "\n".join(lines)


_CURATING = {"lint": _lint, "ingest": _ingest, "consolidate": _consolidate, "upgrade": _upgrade}


def _upkeep(vault: Vault, given: Arguments) -> str:
    action = given["action"]
    if action == "undo":
        return receipt(vault, vault.undo(given.get("change"), quote=given.get("quote", "")))
    if action == "log":
        rows = [f"{c.id} {c.time} {c.by}: {c.message}{' (undone)' if c.undone else ''}" for c in vault.log(limit=20)]
        return results.framed(["\n".join(rows)]) if rows else "Nothing has changed yet."
    if action == "reindex":
        notices = vault.setup.reindex()[1]
        return with_notes(f"Indexed {vault.setup.indexed()}.", notices)
    if action in _CURATING:
        return _CURATING[action](vault, given)
    if action == "init":
        root, notices = vault.setup.init_for_agent(given.get("placement"), given.get("policy"))
        return with_notes(f"The vault is {root}. To connect other clients, the user runs `memskill init`.", notices)
    return json.dumps(vault.setup.status(), ensure_ascii=False)[:PAGE]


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

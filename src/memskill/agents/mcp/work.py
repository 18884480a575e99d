"""Work in progress through `remember`, `revise` and `brief`, since the tools are eight and no more."""

from __future__ import annotations

from memskill.agents.mcp.answers import PAGE, receipt
from memskill.agents.mcp.tool import Arguments
from memskill.errors import UsageError
from memskill.vault.core import Vault

# What each kind of work takes, besides `text`. A quote does no harm.
KINDS = {
    "checkpoint": ("next", "threads"),
    "task": ("title", "next", "threads"),
    "plan": ("title",),
    "built": ("title", "files"),
}


def note(vault: Vault, given: Arguments) -> str:
    from memskill.brief import progress, working

    kind, text, quote = given.pop("work", "checkpoint"), given.pop("text"), given.pop("quote", "")
    if extra := given.keys() - KINDS[kind]:
        raise UsageError(f"Work of the kind {kind} takes no `{min(extra)}`. It takes: text, {', '.join(KINDS[kind])}.")
    if kind == "plan":
        return progress.plan_receipt(working.start_plan(vault.access, text, **given))
    if kind == "built":
        return receipt(vault, working.finish_plan(vault.access, text, quote=quote, **given))
    given |= {"task": text} if kind == "task" else {"note": text or None}
    return progress.receipt(working.checkpoint(vault.access, next_step=given.pop("next", None), **given))


def tick(vault: Vault, given: Arguments) -> str:
    from memskill.brief import progress, working

    return progress.plan_receipt(working.tick(vault.access, [given["id"]], given.get("title", "")))


def close(vault: Vault, given: Arguments) -> str:
    from memskill.brief import progress, working

    if given["id"] == "plan":
        return f'Dropped the plan "{working.drop_plan(vault.access, given.get("title", "")).title}".'
    what = {"done": True} if given["id"] == "task" else {"close": [given["id"]]}
    return progress.receipt(working.checkpoint(vault.access, preview=False, **what))


def view(vault: Vault, name: str) -> str:
    from memskill.brief import briefing, progress, working

    if name == "resume":
        return briefing.for_agent(briefing.resume(vault.access)[0][:PAGE]) or "There is nothing to resume."
    lines = (line for plan in working.current_plans(vault.access) for line in progress.plan_lines(plan))
    return briefing.for_agent("\n".join(lines)[:PAGE]) or progress.NO_PLAN

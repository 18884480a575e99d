"""Work in progress through `remember`, `revise` and `brief`, since the tools are eight and no more."""

from __future__ import annotations

from memskill import Vault
from memskill.agents.mcp.answers import PAGE, receipt
from memskill.agents.mcp.tool import Arguments
from memskill.errors import UsageError
from memskill.reports.work import NO_PLAN, for_agent

# What each kind of work takes, besides `text`. A quote does no harm.
KINDS = {
    "checkpoint": ("next", "threads"),
    "task": ("title", "next", "threads"),
    "plan": ("title",),
    "built": ("title", "files"),
}


def note(vault: Vault, given: Arguments) -> str:
    kind, text, quote = given.pop("work", "checkpoint"), given.pop("text"), given.pop("quote", "")
    if extra := given.keys() - KINDS[kind]:
        raise UsageError(f"Work of the kind {kind} takes no `{min(extra)}`. It takes: text, {', '.join(KINDS[kind])}.")
    if kind == "plan":
        return vault.work.start_plan(text, **given).receipt()
    if kind == "built":
        return receipt(vault, vault.work.finish_plan(text, quote=quote, **given))
    given |= {"task": text} if kind == "task" else {"note": text or None}
    return vault.work.checkpoint(next_step=given.pop("next", None), **given).receipt()


def tick(vault: Vault, given: Arguments) -> str:
    return vault.work.tick([given["id"]], given.get("title", "")).receipt()


def close(vault: Vault, given: Arguments) -> str:
    if given["id"] == "plan":
        return f'Dropped the plan "{vault.work.drop_plan(given.get("title", "")).title}".'
    if given["id"] == "task":
        return vault.work.checkpoint(done=True).receipt()
    return vault.work.checkpoint(close=[given["id"]]).receipt()


def view(vault: Vault, name: str) -> str:
    if name == "resume":
        return for_agent(vault.work.resume().text[:PAGE]) or "There is nothing to resume."
    lines = (line for plan in vault.work.plans() for line in plan.lines())
    return for_agent("\n".join(lines)[:PAGE]) or NO_PLAN

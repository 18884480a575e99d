"""The `inbox` tool."""

from __future__ import annotations

from memskill import Vault, results
from memskill.agents.mcp.answers import MOST_ROWS, receipt
from memskill.agents.mcp.tool import QUOTE, Arguments, Tool, flag, needed, one_of, text
from memskill.results import Proposal


def _inbox(vault: Vault, given: Arguments) -> str:
    if given.get("action") == "approve":
        return receipt(
            vault,
            vault.inbox.approve(
                needed(given, "id"), quote=given.get("quote", ""), keep_both=given.get("keep_both", False)
            ),
        )
    if given.get("action") == "reject":
        return f'Rejected "{vault.inbox.reject(needed(given, "id")).entry.title}".'
    if given.get("action") == "recordnow":
        return _recordnow(vault, given)
    if given.get("action") == "reflect":
        return _reflect(vault, given)
    rows = [_row(vault, f"[{each.id}]", each) for each in vault.inbox.waiting()[:MOST_ROWS]]
    return results.framed(rows) if rows else "The inbox is empty."


def _row(vault: Vault, label: str, proposal: Proposal) -> str:
    diff = "\n".join(vault.inbox.diff(proposal))[:1000].split("\n")
    head = f"{label} {proposal.entry.title} ({vault.inbox.action(proposal)})"
    return "\n  ".join([head, *diff, *(f"Why: {reason}" for reason in proposal.reasons)])


def _reflect(vault: Vault, given: Arguments) -> str:
    if "answer" in given:
        done = vault.reflection.take_answer(given["answer"])
        return results.inert("\n".join(done.lines(may_share=False))) or "Nothing lasting was found."
    request = vault.reflection.request()
    return f"{request}Pass it as answer, with the same action." if request else "There is nothing new to read."


def _recordnow(vault: Vault, given: Arguments) -> str:
    candidates = vault.conversation().candidates
    if "pick" in given:
        saved, rejected = candidates.pick(given["pick"], given.get("quote", ""))
        return "\n".join([*(receipt(vault, each) for each in saved), f"Rejected {len(rejected)}."])
    rows = [_row(vault, f"{n}.", each) for n, each in enumerate(candidates.listed(), 1)]
    ask = "Show the user this list. Call again with their all, 1,2 or none as pick, and their words as quote."
    return (
        f"{results.framed(rows)}\n{ask}"
        if rows
        else "Nothing waits. Add your own candidates with remember and propose."
    )


TOOL = Tool(
    "inbox",
    "List what waits for the user, or pass on their answer. recordnow: this conversation's.",
    {
        "action": one_of("list", "approve", "reject", "recordnow", "reflect"),
        "id": text(),
        "quote": QUOTE,
        "keep_both": flag(),
        "pick": text(),
        "answer": text(),
    },
    (),
    _inbox,
    destructive=True,
)

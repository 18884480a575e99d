"""The `inbox` tool."""

from __future__ import annotations

from memskill.agents.mcp.answers import MOST_ROWS, receipt
from memskill.agents.mcp.tool import QUOTE, Arguments, Tool, needed, one_of, text
from memskill.entry import differences
from memskill.search import pack
from memskill.vault import writes
from memskill.vault.workspace import Workspace


def _inbox(vault: Workspace, given: Arguments) -> str:
    if given.get("action") == "approve":
        return receipt(vault, writes.approve(vault.reach, needed(given, "id"), given.get("quote", "")))
    if given.get("action") == "reject":
        return f'Rejected "{writes.reject(vault.reach, needed(given, "id")).entry.title}".'
    rows = []
    for each in vault.proposals()[:MOST_ROWS]:
        what = (
            f"changes the {', '.join(differences(each.base, each.entry))} of {each.entry.id}" if each.base else "is new"
        )
        replaces = "".join(f"; supersedes {old}" for old in each.entry.supersedes)
        rows.append(f"[{each.id}] {each.entry.title} ({what}{replaces})\n  {' '.join(each.entry.text[:1000].split())}")
    return pack.framed(rows) if rows else "The inbox is empty."


TOOL = Tool(
    "inbox",
    "List the writes that wait for the user, or pass on the user's answer to one.",
    {"action": one_of("list", "approve", "reject"), "id": text(), "quote": QUOTE},
    (),
    _inbox,
    destructive=True,
)

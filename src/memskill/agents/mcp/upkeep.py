"""The `upkeep` tool."""

from __future__ import annotations

import json

from memskill.agents.mcp import curating
from memskill.agents.mcp.answers import PAGE, receipt, with_notes
from memskill.agents.mcp.tool import Arguments, Tool, flag, one_of, text
from memskill.search import pack
from memskill.setup import setting_up, status
from memskill.vault.core import Vault


def _upkeep(vault: Vault, given: Arguments) -> str:
    action = given["action"]
    if action == "undo":
        return receipt(vault, vault.undo_with_word(given.get("change"), given.get("quote", "")))
    if action == "log":
        rows = [f"{c.id} {c.time} {c.by}: {c.message}{' (undone)' * c.undone}" for c in vault.log(limit=20)]
        return pack.framed(["\n".join(rows)]) if rows else "Nothing has changed yet."
    if action == "reindex":
        count, notices = setting_up.reindex(vault.access)
        return with_notes(f"Indexed {count} entries.", notices)
    if action in curating.ACTIONS:
        return curating.ACTIONS[action](vault, given)
    if action == "init":
        fresh = setting_up.init_for_agent(vault.folder, given.get("placement"), given.get("policy"))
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

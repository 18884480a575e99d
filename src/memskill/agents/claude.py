"""Claude Code's hook payloads and output."""

from __future__ import annotations

from memskill.storage import faults, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROMPT, _START = "UserPromptSubmit", "SessionStart"


def answer(payload: dict[str, Any], event: str, chosen: str | None, deadline: float) -> dict[str, object] | None:
    event = payload.get("hook_event_name") or event or _PROMPT
    if event not in (_PROMPT, _START):
        return None
    place = places.find(str(payload.get("cwd") or "."), chosen)
    if place is None and not places.any_beyond_projects():
        return None
    from memskill.vault.workspace import Workspace

    vault = Workspace.at(place, by="agent")
    session = str(payload.get("session_id") or "")
    if event == _START:
        if payload.get("source") != "resume":
            vault.new_context(session)
        error = faults.take()
        return {"systemMessage": f"memskill: a hook failed: {error}"} if error else None
    reply = vault.turn(str(payload.get("prompt") or ""), session=session, typed=True, deadline=deadline)
    if not reply.text:
        return None
    output: dict[str, object] = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": reply.text}}
    if reply.line:
        output["systemMessage"] = " ".join([reply.line, *(f"({notice.message})" for notice in reply.warnings)])
    return output

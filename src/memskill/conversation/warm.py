"""Having a running MCP server think about a prompt, since it has the model loaded: both ends of that exchange."""

from __future__ import annotations

from memskill.entry import from_data, to_data
from memskill.results import Hit, Notice, Reply
from memskill.storage import sessions
from memskill.text.prompts import Prompt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from memskill.conversation.conversation import Conversation
    from memskill.storage.sessions import Context
    from memskill.write.access import Access

# Short enough to leave the hook time to load the model itself.
SECONDS = 1.0


def key(access: Access) -> str:
    return sessions.server_key(access.place.root, access.settings.get("model"))


def ask(access: Access, context: Context, prompt: Prompt, skills: Sequence[str]) -> tuple[Reply, Context] | None:
    request = {"key": key(access), "context": context._asdict(), "prompt": prompt._asdict(), "skills": list(skills)}
    found = sessions.ask_server(key(access), request, SECONDS)
    if not found:
        return None
    reply = Reply(
        text=found["text"],
        line=found["line"],
        hits=tuple(Hit(entry=from_data(entry), score=0.0) for entry in found["entries"]),
        warnings=tuple(Notice(**warning) for warning in found["warnings"]),
    )
    return reply, sessions.Context.from_data(found["context"])


def answer(talk: Conversation, request: dict[str, Any]) -> dict[str, Any]:
    reply, context = talk.think(
        sessions.Context.from_data(request["context"]), Prompt(**request["prompt"]), request["skills"]
    )
    return {
        "text": reply.text,
        "line": reply.line,
        "entries": [to_data(hit.entry._replace(text="", details="")) for hit in reply.hits],
        "warnings": [warning._asdict() for warning in reply.warnings],
        "context": context._asdict(),
    }

"""The clients' transcripts. Their formats are private and change, so whatever is not understood is passed over."""

from __future__ import annotations

import json
import os

from memskill import clock
from memskill.entry import Value
from memskill.text import encoding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    Record = dict[str, Any]

USER, AGENT, TOOL = "user", "agent", "tool"
_CLIENT = "client"  # a prompt that no person sent, which only ends the turn before it
_CLAUDE_OWN = ("isMeta", "isSidechain", "isCompactSummary", "repeatsCompactSummary", "isApiErrorMessage")
_GEMINI_OWN = ("<state_snapshot>", "Got it. Thanks for the additional context!", "This is the Gemini CLI.")
_TAIL_BYTES = 1_000_000


class TranscriptStep(Value):
    """A message; or a tool call, whose text is the command."""

    by: str
    text: str = ""
    time: str = ""
    output: str = ""
    failed: bool = False
    edits: tuple[str, ...] = ()


class TranscriptHead(Value):
    client: str
    session: str
    cwd: str = ""
    project_hash: str = ""  # Gemini names its folder only by this SHA-256


def records(lines: Iterable[str]) -> Iterator[Record]:
    for line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def _part(record: Record, *keys: str) -> Record:
    for key in keys:
        found = record.get(key)
        record = found if isinstance(found, dict) else {}
    return record


def _items(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        item["text"] for item in _items(content) if isinstance(item.get("text"), str) and not item.get("thought")
    )


def _time(record: Record) -> str:
    return clock.parse(str(record.get("timestamp"))) or ""


def head(found: Iterable[Record]) -> TranscriptHead | None:
    """Whose transcript it is. A subagent's is nobody's: the user typed none of it."""
    for record in found:
        kind = record.get("type")
        if kind == "session_meta" and (meta := _part(record, "payload")):
            is_own = not isinstance(meta.get("source"), dict) and meta.get("thread_source") != "subagent"
            return (
                TranscriptHead(client="codex", session=str(meta.get("id")), cwd=str(meta.get("cwd")))
                if is_own
                else None
            )
        if kind == "session.start":
            cwd = _part(record, "data", "context").get("cwd")
            return TranscriptHead(client="copilot", session=str(_part(record, "data").get("sessionId")), cwd=str(cwd))
        if "projectHash" in record:
            gemini = TranscriptHead(
                client="gemini", session=str(record.get("sessionId")), project_hash=str(record["projectHash"])
            )
            return gemini if record.get("kind") != "subagent" else None
        if kind in ("user", "assistant") and record.get("cwd") and not record.get("isSidechain"):
            return TranscriptHead(client="claude", session=str(record.get("sessionId")), cwd=str(record["cwd"]))
    return None


def _call(given: Record, name: str, result: TranscriptStep) -> TranscriptStep:
    path = given.get("file_path") or given.get("path")
    is_edit = any(word in name.lower() for word in ("edit", "write", "replace", "create"))
    return result._replace(text=_text(given.get("command")), edits=(str(path),) if path and is_edit else ())


def _is_unprompted(record: Record) -> bool:
    """Whether Claude Code marked a prompt as a notification, a wake-up or another agent's message."""
    origin = _part(record, "origin").get("kind", "human")
    return origin != "human" or record.get("promptSource") == "system" or record.get("turnOrigin") == "peer"


def _typed_meanwhile(record: Record) -> str:
    """What is sent while Claude Code works is attached to that turn."""
    queued = _part(record, "attachment")
    is_prompt = queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt"
    return _text(queued.get("prompt")) if is_prompt and not (queued.get("isMeta") or _is_unprompted(queued)) else ""


def _claude(found: Iterable[Record]) -> Iterator[TranscriptStep]:
    calls: dict[str, Record] = {}
    for record in found:
        if record.get("type") == "user" and _is_unprompted(record) and not record.get("isSidechain"):
            yield TranscriptStep(by=_CLIENT)
            continue
        if any(map(record.get, _CLAUDE_OWN)):
            continue
        if record.get("type") not in ("user", "assistant"):
            yield TranscriptStep(by=USER, text=_typed_meanwhile(record), time=_time(record))
            continue
        content, time = _part(record, "message").get("content"), _time(record)
        for block in _items(content):
            if block.get("type") == "tool_use":
                calls[str(block.get("id"))] = block
            elif call := calls.pop(str(block.get("tool_use_id")), None):
                result = TranscriptStep(
                    by=TOOL, time=time, output=_text(block.get("content")), failed=bool(block.get("is_error"))
                )
                # An error with no exit code is a refused permission, and the command never ran.
                if not result.failed or result.output.startswith("Exit code"):
                    yield _call(_part(call, "input"), str(call.get("name")), result)
        if not (text := _text(content)).startswith("[Request interrupted"):
            yield TranscriptStep(by=USER if record["type"] == "user" else AGENT, text=text, time=time)


def _codex(found: Iterable[Record]) -> Iterator[TranscriptStep]:
    for record in (each for each in found if each.get("type") == "event_msg"):
        payload, time = _part(record, "payload"), _time(record)
        item = _part(payload, "item") if payload.get("type") == "item_completed" else payload
        kind = str(item.get("type")).replace("_", "").lower()
        if kind in ("usermessage", "agentmessage"):
            text = _text(item.get("content") or item.get("message"))
            yield TranscriptStep(by=USER if kind == "usermessage" else AGENT, text=text, time=time)
        elif kind == "commandexecution" and isinstance(words := item.get("command"), list) and words:
            output = _text(item.get("aggregated_output"))
            yield TranscriptStep(
                by=TOOL, text=str(words[-1]), time=time, output=output, failed=bool(item.get("exit_code"))
            )
        elif kind == "filechange":
            yield TranscriptStep(by=TOOL, time=time, edits=tuple(_part(item, "changes")) or ("?",))


def _gemini(found: Iterable[Record]) -> Iterator[TranscriptStep]:
    messages: dict[str, Record] = {}
    for record in found:
        # A message is written again as it grows.
        for message in _items(record.get("messages")) or ([record] if "id" in record else []):
            messages[str(message.get("id"))] = message
    earlier: set[str] = set()
    seen: set[str] = set()
    for message in messages.values():
        text = _text(message.get("displayContent") or message.get("content"))
        if text.lstrip().startswith(_GEMINI_OWN):
            # After a summary, the latest messages are written once more under new ids.
            earlier |= seen
        elif message.get("type") in ("user", "gemini") and text not in earlier:
            seen.add(text)
            yield TranscriptStep(by=USER if message["type"] == "user" else AGENT, text=text, time=_time(message))


def _copilot(found: Iterable[Record]) -> Iterator[TranscriptStep]:
    for record in found:
        data = _part(record, "data")
        if record.get("agentId") or data.get("parentToolCallId"):
            continue
        if record.get("type") == "assistant.message":
            yield TranscriptStep(by=AGENT, text=_text(data.get("content")), time=_time(record))
        elif record.get("type") == "user.message":
            # A skill's text, autopilot and other agents each name themselves as the source.
            is_typed = data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation")
            yield TranscriptStep(by=USER if is_typed else _CLIENT, text=_text(data.get("content")), time=_time(record))


_READERS: dict[str, Callable[[Iterable[Record]], Iterator[TranscriptStep]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
}


def steps(client: str, found: Iterable[Record]) -> list[TranscriptStep]:
    """In order. Of what the agent said between two prompts, only the last is its answer."""
    kept: list[TranscriptStep] = []
    answer: list[TranscriptStep] = []  # the agent's latest message, if there was one since the last prompt
    for step in _READERS[client](found):
        if step.by == TOOL:
            kept.append(step)
        elif step.by == _CLIENT:
            kept += answer
            answer = []
        elif step.text.strip() and step.by == AGENT:
            answer = [step]
        elif step.text.strip():
            kept += [*answer, step]
            answer = []
    return kept + answer


def read(path: str) -> Iterator[Record]:
    with open(path, "rb") as file:
        # Gemini once kept a conversation as one JSON object.
        if path.endswith(".json"):
            yield from records([encoding.decode(file.read())[0]])
        elif b"\0" in file.peek(4)[:4]:  # In UTF-16, lines cannot be found among the bytes.
            yield from records(encoding.decode(file.read())[0].split("\n"))
        else:
            yield from records(encoding.decode(line)[0] for line in file)


def last_answer(client: str, path: str) -> str:
    try:
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
            found = steps(client, records(file.read().decode(errors="replace").split("\n")))
    except OSError:
        return ""
    return found[-1].text if found and found[-1].by == AGENT else ""

"""OpenCode's database. Version 2 copies the sessions of version 1 into tables of its own, and both may be in use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead, TranscriptStep, part, text_of, time_of

Message = tuple[str, Any, list[dict[str, Any]]]  # a role, a time and the parts

_TABLES = {"session": "message", "session_v2": "session_message"}
_SESSIONS = """
    select id, directory, (select coalesce(max(cast(time_updated as integer)), 0) from {1} where session_id = {0}.id)
    from {0} where parent_id is null
"""
_PARTS = """
    select message.data, message.time_created, message.id, part.data
    from message join part on part.message_id = message.id
    where message.session_id = ? order by message.time_created, message.id, part.id
"""
_MESSAGES = "select type, time_created, data from session_message where session_id = ? order by seq"


def kept(checkouts: Sequence[str]) -> list[str]:
    # It uses this folder on every system.
    folder = os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "opencode")
    chosen = os.path.join(folder, os.environ.get("OPENCODE_DB", ""))
    return [os.path.abspath(chosen)] if os.path.isfile(chosen) else reading.below(folder, "opencode*.db")


def heads(file: TranscriptFile) -> Iterator[TranscriptHead]:
    if not file.path.endswith(".db"):
        return
    rows = [
        (*row, table) for table, messages in _TABLES.items() for row in file.rows(_SESSIONS.format(table, messages))
    ]
    # Of a session that both versions have, the copy that was written to last.
    latest = {row[0]: row for row in sorted(rows, key=lambda row: row[2])}
    for session, folder, updated, table in latest.values():
        yield TranscriptHead(client="opencode", session=session, cwd=str(folder), version=f"{table} {updated}")


def steps(file: TranscriptFile, head: TranscriptHead) -> Iterator[TranscriptStep]:
    read = _messages_of_2 if head.version.startswith("session_v2") else _messages_of_1
    for role, created, parts in read(file, head.session):
        time = time_of(created)
        said = (each for each in parts if each.get("type") == "text" and not each.get("synthetic"))
        text = text_of([each for each in said if not each.get("ignored")])
        if role == "assistant":
            yield from (_call(each, time) for each in parts if part(each, "state").get("status") == "completed")
            yield TranscriptStep(by=reading.AGENT, text=text, time=time)
        elif role == "user" and text:
            yield TranscriptStep(by=reading.USER, text=_typed(text), time=time)
        else:
            yield TranscriptStep(by=reading.CLIENT)


def _messages_of_1(file: TranscriptFile, session: str) -> list[Message]:
    messages: dict[str, Message] = {}
    for data, created, name, piece in file.rows(_PARTS, session):
        if name not in messages:
            message = file.record(data)
            messages[name] = ("compaction" if message.get("summary") is True else message.get("role", ""), created, [])
        messages[name][2].append(file.record(piece))
    return list(messages.values())


def _messages_of_2(file: TranscriptFile, session: str) -> list[Message]:
    messages = []
    for role, created, data in file.rows(_MESSAGES, session):
        message = file.record(data)
        parts = reading.items(message.get("content")) or [{"type": "text", "text": message.get("text")}]
        messages.append((role, created, parts))
    return messages


def _typed(text: str) -> str:
    """`opencode run` puts an argument in quotes, and version 2 writes attached files into the prompt."""
    text = reading.without(text, '<file name="', "^</file>$")
    text = reading.without(text, r"\[Attachment unavailable after migration: ", r"\]$").strip()
    return text[1:-1].replace('\\"', '"') if re.fullmatch(r'"(?:[^"\\]|\\.)*"', text, re.DOTALL) else text


def _call(tool: dict[str, Any], time: str) -> TranscriptStep:
    state = part(tool, "state")
    output, failed = text_of(state.get("output") or state.get("content")), bool(part(state, "metadata").get("exit"))
    result = TranscriptStep(by=reading.TOOL, time=time, output=output, failed=failed)
    return reading.call(part(state, "input"), str(tool.get("tool") or tool.get("name")), result)

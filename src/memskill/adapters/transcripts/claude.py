"""Claude Code's transcripts, and where its settings put auto-memory."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.reading import (
    TranscriptFile,
    TranscriptHead,
    TranscriptStep,
    items,
    part,
    text_of,
    time_of,
)
from memskill.storage import files

_ITS_OWN = ("isMeta", "isSidechain", "isCompactSummary", "repeatsCompactSummary", "isApiErrorMessage")


def kept(checkouts: Sequence[str]) -> list[str]:
    return reading.below(reading.own_folder("claude"), "projects/*/*.jsonl")


def heads(file: TranscriptFile) -> Iterator[TranscriptHead]:
    for record in file.opening():
        if record.get("type") in ("user", "assistant") and record.get("cwd") and not record.get("isSidechain"):
            yield TranscriptHead(client="claude", session=str(record.get("sessionId")), cwd=str(record["cwd"]))
            return


def steps(file: TranscriptFile, head: TranscriptHead) -> Iterator[TranscriptStep]:
    calls: dict[str, dict[str, Any]] = {}
    for record in file.records():
        if record.get("type") == "user" and _is_unprompted(record) and not record.get("isSidechain"):
            yield TranscriptStep(by=reading.CLIENT)
            continue
        if any(map(record.get, _ITS_OWN)):
            continue
        content, time = part(record, "message").get("content"), time_of(record.get("timestamp"))
        if record.get("type") not in ("user", "assistant"):
            yield TranscriptStep(by=reading.USER, text=_typed_meanwhile(record), time=time)
            continue
        for block in items(content):
            if block.get("type") == "tool_use":
                calls[str(block.get("id"))] = block
            elif call := calls.pop(str(block.get("tool_use_id")), None):
                output, failed = text_of(block.get("content")), bool(block.get("is_error"))
                # An error with no exit code is a refused permission, and the command never ran.
                if not failed or output.startswith("Exit code"):
                    result = TranscriptStep(by=reading.TOOL, time=time, output=output, failed=failed)
                    yield reading.call(part(call, "input"), str(call.get("name")), result)
        if not (text := text_of(content)).startswith("[Request interrupted"):
            yield TranscriptStep(by=reading.USER if record["type"] == "user" else reading.AGENT, text=text, time=time)


def _is_unprompted(record: dict[str, Any]) -> bool:
    """Whether a prompt is marked as a notification, a wake-up or another agent's message."""
    origin = part(record, "origin").get("kind", "human")
    return origin != "human" or record.get("promptSource") == "system" or record.get("turnOrigin") == "peer"


def _typed_meanwhile(record: dict[str, Any]) -> str:
    """What is sent while Claude Code works is attached to that turn."""
    queued = part(record, "attachment")
    is_prompt = queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt"
    return text_of(queued.get("prompt")) if is_prompt and not (queued.get("isMeta") or _is_unprompted(queued)) else ""


def folder_for(checkout: str) -> str:
    """Where a project's transcripts are, and its auto-memory unless that was moved."""
    return os.path.join(reading.own_folder("claude"), "projects", re.sub(r"[^A-Za-z0-9]", "-", checkout))


def moved_memory(checkout: str) -> tuple[str, str] | None:
    """The folder that `autoMemoryDirectory` names for a project, and the settings file that does so."""
    in_project = (os.path.join(checkout, ".claude", name) for name in ("settings.local.json", "settings.json"))
    for settings in (*in_project, os.path.join(reading.own_folder("claude"), "settings.json")):
        chosen = files.read_state(settings).get("autoMemoryDirectory")
        if isinstance(chosen, str) and chosen.strip() and "\0" not in chosen:
            return os.path.realpath(os.path.join(checkout, os.path.expanduser(chosen))), settings
    return None

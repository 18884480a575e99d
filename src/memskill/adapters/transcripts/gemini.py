"""Gemini CLI's chats. It once kept each as one JSON object, and now as lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead, TranscriptStep, text_of, time_of

_ITS_OWN = ("<state_snapshot>", "Got it. Thanks for the additional context!", "This is the Gemini CLI.")


def kept(checkouts: Sequence[str]) -> list[str]:
    return reading.below(reading.own_folder("gemini"), "tmp/*/chats/session-*.json*")


def heads(file: TranscriptFile) -> Iterator[TranscriptHead]:
    record = next((each for each in file.opening() if "projectHash" in each), None)
    if record and record.get("kind") != "subagent":
        session, project = str(record.get("sessionId")), str(record["projectHash"])
        yield TranscriptHead(client="gemini", session=session, project_hash=project)


def steps(file: TranscriptFile, head: TranscriptHead) -> Iterator[TranscriptStep]:
    messages: dict[str, dict[str, Any]] = {}
    for record in file.records():
        # A message is written again as it grows.
        for message in reading.items(record.get("messages")) or ([record] if "id" in record else []):
            messages[str(message.get("id"))] = message
    earlier: set[str] = set()
    seen: set[str] = set()
    for message in messages.values():
        text = text_of(message.get("displayContent") or message.get("content"))
        if text.lstrip().startswith(_ITS_OWN):
            # After a summary, the latest messages are written once more under new ids.
            earlier |= seen
        elif message.get("type") in ("user", "gemini") and text not in earlier:
            seen.add(text)
            by = reading.USER if message["type"] == "user" else reading.AGENT
            yield TranscriptStep(by=by, text=text, time=time_of(message.get("timestamp")))

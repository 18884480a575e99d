"""Copilot CLI's events. A hook reads them too, since Copilot does not hand it the agent's answer."""

from __future__ import annotations

import os
from time import monotonic, sleep

from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead, TranscriptStep, part, text_of, time_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from memskill.adapters.transcripts.reading import Record

_TAIL_BYTES = 1_000_000
_LAG_SECONDS = 1.5


def kept(checkouts: Sequence[str]) -> list[str]:
    return reading.below(reading.own_folder("copilot"), "session-state/*/events.jsonl")


def heads(file: TranscriptFile) -> Iterator[TranscriptHead]:
    if start := next((each for each in file.opening() if each.get("type") == "session.start"), None):
        session, cwd = part(start, "data").get("sessionId"), part(start, "data", "context").get("cwd")
        yield TranscriptHead(client="copilot", session=str(session), cwd=str(cwd))


def steps(file: TranscriptFile, head: TranscriptHead) -> Iterator[TranscriptStep]:
    return _messages(file.records())


def _messages(records: Iterable[Record]) -> Iterator[TranscriptStep]:
    for record in records:
        data, time = part(record, "data"), time_of(record.get("timestamp"))
        if record.get("agentId") or data.get("parentToolCallId"):
            continue
        if record.get("type") == "assistant.message":
            yield TranscriptStep(by=reading.AGENT, text=text_of(data.get("content")), time=time)
        elif record.get("type") == "user.message":
            # A skill's text, autopilot and other agents each name themselves as the source.
            is_typed = data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation")
            by = reading.USER if is_typed else reading.CLIENT
            yield TranscriptStep(by=by, text=text_of(data.get("content")), time=time)


def _tail(path: str) -> str:
    try:
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def _lags(tail: str) -> bool:
    """Copilot writes its events a moment late. The last is to be the start of the very hook that is asking."""
    started, ended = (tail.rfind(f'"hookType":"agentStop","{key}"') for key in ("input", "success"))
    return '"hookType":' in tail and started <= ended


def last_answer(path: str) -> str:
    deadline = monotonic() + _LAG_SECONDS
    while _lags(tail := _tail(path)) and monotonic() < deadline:
        sleep(0.05)
    lines = tail.split("\n")
    found = reading.settled(_messages(map(TranscriptFile(path).record, lines)))
    return found[-1].text if found and found[-1].by == reading.AGENT else ""

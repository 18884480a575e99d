"""The programs whose histories `import` reads, and what the module of each must have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol

from memskill.adapters.transcripts import claude, codex, copilot, cursor, gemini, opencode, specstory
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead, TranscriptStep


class HistorySource(Protocol):
    def kept(self, checkouts: Sequence[str]) -> Iterable[str]:
        """The files in which it may have conversations of the project in these folders."""

    def heads(self, file: TranscriptFile) -> Iterable[TranscriptHead]:
        """The conversations in a file. Another program's file has none."""

    def steps(self, file: TranscriptFile, head: TranscriptHead) -> Iterable[TranscriptStep]: ...


SOURCES: dict[str, HistorySource] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "copilot": copilot,
    "cursor": cursor,
    "opencode": opencode,
    "specstory": specstory,
}

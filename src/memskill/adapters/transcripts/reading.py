"""What the adapters share. The formats are private and change, so a record of an unknown kind is passed over."""

from __future__ import annotations

import json
import os
import re
import sys

from memskill import clock
from memskill.entry import Value
from memskill.text import encoding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    Record = dict[str, Any]

USER, AGENT, TOOL = "user", "agent", "tool"
CLIENT = "client"  # a prompt that no person sent, which only ends the turn before it
_MOST_OPENING_RECORDS = 200


class TranscriptStep(Value):
    """A message; or a tool call, whose text is the command."""

    by: str
    text: str = ""
    time: str = ""
    output: str = ""
    failed: bool = False
    edits: tuple[str, ...] = ()


class TranscriptHead(Value):
    """Which conversation it is. A subagent's has none: the user typed nothing of it."""

    client: str
    session: str
    cwd: str = ""
    project_hash: str = ""  # Gemini names its folder only by this SHA-256
    version: str = ""  # changes as it grows, where one file holds many conversations
    is_copy: bool = False  # of what the client may keep more fully elsewhere
    doubt: str = ""  # why it may be another person's or another project's


class TranscriptFile:
    """A file of any client. Reading one that is damaged raises `OSError`, or counts the records that were lost."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.damaged = 0

    def text(self) -> str:
        with open(self.path, "rb") as file:
            return encoding.decode(file.read())[0]

    def record(self, text: Any) -> Record:
        try:
            found = json.loads(text)
        except (TypeError, ValueError, RecursionError):
            found = None
        self.damaged += not isinstance(found, dict)
        return found if isinstance(found, dict) else {}

    def records(self) -> Iterator[Record]:
        return filter(None, (self.record(line) for line in self._lines() if line.strip()))

    def opening(self) -> Iterator[Record]:
        """The records among which a transcript says whose it is."""
        from itertools import islice

        return islice(self.records(), _MOST_OPENING_RECORDS if ".json" in os.path.basename(self.path) else 0)

    def _lines(self) -> Iterator[str]:
        if self.path.endswith(".zst"):
            yield from self._unpacked_lines()
            return
        with open(self.path, "rb") as file:
            if self.path.endswith(".json"):
                yield self.text()
            elif b"\0" in file.peek(4)[:4]:  # In UTF-16, lines cannot be found among the bytes.
                yield from self.text().split("\n")
            else:
                yield from (encoding.decode(line)[0] for line in file)

    def _unpacked_lines(self) -> Iterator[str]:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        try:
            with zstd.open(self.path) as file:
                yield from (encoding.decode(line)[0] for line in file)
        except (zstd.ZstdError, EOFError) as error:
            raise OSError("its compressed data is damaged") from error

    def rows(self, query: str, *values: str) -> list[Any]:
        """Ask a client's SQLite database, which the client may have open. A table that is not there has no rows."""
        import sqlite3
        from contextlib import closing
        from pathlib import Path

        # Without a log beside it nobody is writing, and a reader that took locks would leave files there.
        mode = "mode=ro" if os.path.exists(f"{self.path}-wal") else "mode=ro&immutable=1"
        try:
            with closing(sqlite3.connect(f"{Path(self.path).as_uri()}?{mode}", uri=True)) as database:
                database.text_factory = lambda data: data.decode(errors="replace")
                return database.execute(query, values).fetchall()
        except (sqlite3.Error, UnicodeEncodeError) as error:
            if str(error).startswith("no such table"):
                return []
            raise OSError(str(error)) from error


def own_folder(client: str) -> str:
    from memskill.adapters import targets

    return targets.own_folder(targets.TARGETS[client])


def below(folder: str, pattern: str) -> list[str]:
    from glob import glob

    found = glob(pattern, root_dir=folder, recursive=True)
    return sorted(os.path.normpath(os.path.join(folder, each)) for each in found)


def part(record: Record, *keys: str) -> Record:
    for key in keys:
        found = record.get(key)
        record = found if isinstance(found, dict) else {}
    return record


def items(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        item["text"] for item in items(content) if isinstance(item.get("text"), str) and not item.get("thought")
    )


def without(text: str, opening: str, closing: str, limit: str = r"\Z") -> str:
    """Less each block that opens a line. One that is not closed before `limit` stays, and is searched only once."""
    block = rf"(?ms)^{opening}.*?(?:({closing})|(?={limit})|\Z)"
    return re.sub(block, lambda found: "" if found[1] else found[0], text)


def time_of(value: Any) -> str:
    """From an ISO time or from milliseconds; or an empty string."""
    if isinstance(value, (int, float)):
        return clock.at(value / 1000) if 1e11 < value < 1e13 else ""
    return clock.parse(str(value)) or ""


def call(given: Record, name: str, result: TranscriptStep) -> TranscriptStep:
    """A tool's result, with the command or the file that the tool was given."""
    path = given.get("file_path") or given.get("filePath") or given.get("path")
    is_edit = any(word in name.lower() for word in ("edit", "write", "replace", "create"))
    return result._replace(text=text_of(given.get("command")), edits=(str(path),) if path and is_edit else ())


def settled(steps: Iterable[TranscriptStep]) -> list[TranscriptStep]:
    """In order. Of what the agent said between two prompts, only the last is its answer."""
    kept: list[TranscriptStep] = []
    answer: list[TranscriptStep] = []  # the agent's latest message, if there was one since the last prompt
    for step in steps:
        if step.by == TOOL:
            kept.append(step)
        elif step.by == CLIENT:
            kept += answer
            answer = []
        elif step.text.strip() and step.by == AGENT:
            answer = [step]
        elif step.text.strip():
            kept += [*answer, step]
            answer = []
    return kept + answer

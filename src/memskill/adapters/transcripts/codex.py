"""Codex's rollouts, which it compresses once they are old, and the memories that it writes from them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead, TranscriptStep, part, text_of, time_of
from memskill.entry import Value

_GROUP = r"(?m)^# Task Group:"
# The sections of a group whose bullets last, each with the type of entry that they make.
_TYPES = {
    "user preferences": "feedback",
    "reusable knowledge": "project",
    "failures and how to do differently": "note",
}


class TaskGroup(Value):
    """A block of Codex's `MEMORY.md`, which is one file for all projects."""

    title: str
    folders: tuple[str, ...]  # those that it is about
    time: str
    bullets: tuple[tuple[str, str], ...]  # each a type and a text


def kept(checkouts: Sequence[str]) -> list[str]:
    home = reading.own_folder("codex")
    return [
        path for ending in ("jsonl", "jsonl.zst") for path in reading.below(home, f"*sessions/**/rollout-*.{ending}")
    ]


def heads(file: TranscriptFile) -> Iterator[TranscriptHead]:
    for record in file.opening():
        if record.get("type") == "session_meta" and (meta := part(record, "payload")):
            if not isinstance(meta.get("source"), dict) and meta.get("thread_source") != "subagent":
                yield TranscriptHead(client="codex", session=str(meta.get("id")), cwd=str(meta.get("cwd")))
            return


def steps(file: TranscriptFile, head: TranscriptHead) -> Iterator[TranscriptStep]:
    for record in (each for each in file.records() if each.get("type") == "event_msg"):
        payload, time = part(record, "payload"), time_of(record.get("timestamp"))
        item = part(payload, "item") if payload.get("type") == "item_completed" else payload
        kind = str(item.get("type")).replace("_", "").lower()
        if kind in ("usermessage", "agentmessage"):
            text = text_of(item.get("content") or item.get("message"))
            yield TranscriptStep(by=reading.USER if kind == "usermessage" else reading.AGENT, text=text, time=time)
        elif kind == "commandexecution" and isinstance(words := item.get("command"), list) and words:
            output, failed = text_of(item.get("aggregated_output")), bool(item.get("exit_code"))
            yield TranscriptStep(by=reading.TOOL, text=str(words[-1]), time=time, output=output, failed=failed)
        elif kind == "filechange":
            yield TranscriptStep(by=reading.TOOL, time=time, edits=tuple(part(item, "changes")) or ("?",))


def memory_files() -> list[str]:
    return reading.below(reading.own_folder("codex"), "memories*/MEMORY.md")


def task_groups(text: str) -> Iterator[TaskGroup]:
    for block in re.split(_GROUP, text.replace("\r\n", "\n"))[1:]:
        opening, *sections = re.split(r"(?m)^## ", block)
        yield TaskGroup(
            title=opening.partition("\n")[0].strip(),
            folders=_folders(opening) or _folders(block),
            time=max(map(time_of, re.findall(r"updated_at=([\w:.+-]+)", block)), default=""),
            bullets=tuple(bullet for section in sections for bullet in _bullets(section)),
        )


def _folders(text: str) -> tuple[str, ...]:
    """A model writes them: as `cwd=A; …`, `cwd=A, B`, `cwd=A and cwd=B`, or as words that name none."""
    lists = re.findall(r"cwd=(.+?)(?=;|, \w+=|$)", text, re.MULTILINE)
    named = (each.strip("`'\") ") for found in lists for each in re.split(r",? (?:and|or) |, ", found))
    paths = (os.path.expanduser(each.removeprefix("cwd=").strip("`").removeprefix("\\\\?\\")) for each in named)
    return tuple(filter(os.path.isabs, paths))


def _bullets(section: str) -> Iterator[tuple[str, str]]:
    heading, _, body = section.partition("\n")
    if kind := _TYPES.get(heading.strip().lower()):
        for bullet in re.split(r"(?m)^[-*] ", body)[1:]:
            yield kind, re.sub(r" ?\[Task \d+\]", "", bullet).strip()

"""Cursor's chats: the editor's database, and the transcripts that its agent writes, as lines of JSON or as text."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from memskill import clock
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

_DATABASE = "state.vscdb"
_TRANSCRIPTS = "agent-transcripts"
# The database also holds the user's login, so only rows that are named are read.
_ITEM = "select value from ItemTable where key = ?"
_ROWS = "select key, value from cursorDiskKV where key >= ?1 and key < ?1 || '~' and value is not null"
_BUBBLES = "select key from cursorDiskKV where key > 'bubbleId:' and key < 'bubbleId:~'"
_TYPED, _ANSWERED = 1, 2
_TOOLS_AND_THOUGHTS = r"(?m)^\[(?:Thinking|Tool call|Tool result)\].*(?:\n(?:[ \t].*)?$)*"


def kept(checkouts: Sequence[str]) -> Iterator[str]:
    for folder in reading.below(reading.own_folder("cursor"), "projects/*"):
        if _slug(os.path.basename(folder)).startswith(tuple(map(_slug, checkouts))):
            for pattern in ("*.jsonl", "*/*.jsonl", "*.txt", "*/*.txt"):
                yield from reading.below(os.path.join(folder, _TRANSCRIPTS), pattern)
    yield from reading.below(_editor_folder(), f"Cursor/User/globalStorage/{_DATABASE}")


def heads(file: TranscriptFile) -> Iterator[TranscriptHead]:
    folder, name = os.path.split(file.path)
    if name == _DATABASE:
        yield from _editor_heads(file)
    elif os.path.basename(folder) != "subagents" and _is_transcript(file):
        projects = _projects(folder.partition(os.sep + _TRANSCRIPTS)[0]) if _TRANSCRIPTS in folder else []
        doubt = f"Cursor's name for its project fits both {' and '.join(projects[:2])}" if projects[1:] else ""
        for project in projects or [""]:
            session = os.path.splitext(name)[0]
            yield TranscriptHead(client="cursor", session=session, cwd=project, is_copy=True, doubt=doubt)


def steps(file: TranscriptFile, head: TranscriptHead) -> Iterator[TranscriptStep]:
    if os.path.basename(file.path) == _DATABASE:
        yield from _editor_steps(file, head.session)
        return
    for role, text in _messages(file):
        if role == "assistant":
            yield TranscriptStep(by=reading.AGENT, text=text.replace("[REDACTED]", ""))
        elif role == "user":
            # Rules, attached files and the time stand before the request.
            context, mark, request = text.rpartition("<user_query>")
            typed = request.partition("</user_query>")[0] if mark else text
            yield TranscriptStep(by=reading.USER, text=typed, time=_time(context))


def _is_transcript(file: TranscriptFile) -> bool:
    if file.path.endswith(".txt"):
        return bool(re.match(r"\s*user:\s*\n", file.text()))
    return any(record.get("role") == "user" and part(record, "message") for record in file.opening())


def _messages(file: TranscriptFile) -> Iterator[tuple[Any, str]]:
    if not file.path.endswith(".txt"):
        yield from ((each.get("role"), text_of(part(each, "message").get("content"))) for each in file.records())
        return
    _, *parts = re.split(r"(?m)^(user|assistant):[ \t]*$", file.text().replace("\r\n", "\n"))
    for role, text in zip(parts[::2], parts[1::2], strict=True):
        yield from ((role, said) for said in ([text] if role == "user" else re.split(_TOOLS_AND_THOUGHTS, text)))


def _time(context: str) -> str:
    """As in `<timestamp>Monday, Jan 5, 2026, 3:04 PM (UTC-5)</timestamp>`."""
    if found := re.search(r"<timestamp>\w+, (.+?) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)", context):
        zone = f"{found[2] or '+'}{found[3] or '':0>2}{found[4] or '00'}"
        with suppress(ValueError, OverflowError):
            return clock.stamp(datetime.strptime(f"{found[1]} {zone}", "%b %d, %Y, %I:%M %p %z"))
    return ""


def _slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower()).strip("-")


def _projects(folder: str) -> list[str]:
    """The folders that one of Cursor's may stand for. Its name is the same for `a-b` and `a/b`."""
    if trusted := files.read_state(os.path.join(folder, ".workspace-trusted")).get("workspacePath"):
        return [str(trusted)]
    slug = _slug(os.path.basename(folder))
    found, waiting = [], [f"{slug[:1].upper()}:\\" if sys.platform == "win32" else "/"]
    while waiting:
        with suppress(OSError), os.scandir(parent := waiting.pop()) as listing:
            for path in (each.path for each in listing if each.is_dir(follow_symlinks=False)):
                if _slug(path) == slug:
                    found.append(path)
                elif slug.startswith(f"{_slug(path)}-") or _slug(path) == _slug(parent):
                    waiting.append(path)
    return sorted(found)


def _editor_folder() -> str:
    if sys.platform == "win32":
        return os.environ.get("APPDATA") or os.path.expanduser("~/AppData/Roaming")
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support")
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _listed(file: TranscriptFile, key: str) -> list[dict[str, Any]]:
    return [chat for (value,) in file.rows(_ITEM, key) for chat in items(file.record(value).get("allComposers"))]


def _editor_heads(file: TranscriptFile) -> list[TranscriptHead]:
    """Cursor has listed its chats in three places in turn: with each workspace, in one row, and in a table."""
    workspaces = os.path.join(os.path.dirname(os.path.dirname(file.path)), "workspaceStorage")
    chats: list[tuple[dict[str, Any], Any]] = []
    for path in reading.below(workspaces, f"*/{_DATABASE}"):
        try:
            listed = _listed(TranscriptFile(path), "composer.composerData")
        except OSError:
            file.damaged += 1
        else:
            chats += [(chat, os.path.basename(os.path.dirname(path))) for chat in listed]
    chats += [(chat, part(chat, "workspaceIdentifier").get("id")) for chat in _listed(file, "composer.composerHeaders")]
    for name, workspace, value in file.rows("select composerId, workspaceId, value from composerHeaders"):
        chats.append((file.record(value) | {"composerId": name}, workspace))
    # A chat may be listed here while only its transcript has the messages.
    filled = {key.split(":")[1] for (key,) in file.rows(_BUBBLES)}
    found = {}
    for chat, workspace in chats:
        opened = files.read_state(os.path.join(workspaces, str(workspace), "workspace.json")).get("folder")
        cwd = part(chat, "workspaceIdentifier", "uri").get("fsPath") or _path(str(opened))
        session, version = str(chat.get("composerId")), str(chat.get("lastUpdatedAt", ""))
        if not (chat.get("subagentInfo") or chat.get("isSubagent") or session.startswith("task-")):
            head = TranscriptHead(client="cursor", session=session, cwd=str(cwd), version=version)
            found[session] = head._replace(is_copy=session not in filled)
    return list(found.values())


def _path(uri: str) -> str:
    path = unquote(urlsplit(uri).path) if uri.startswith("file:///") else ""
    return path.removeprefix("/") if sys.platform == "win32" else path


def _editor_steps(file: TranscriptFile, session: str) -> Iterator[TranscriptStep]:
    key = f"composerData:{session}"
    chat = file.record(dict(file.rows(_ROWS, key)).get(key, "{}"))
    if chat.get("subagentInfo"):
        return
    bubbles = {key.rpartition(":")[2]: value for key, value in file.rows(_ROWS, f"bubbleId:{session}:")}
    order = (str(each.get("bubbleId")) for each in items(chat.get("fullConversationHeadersOnly")))
    # The oldest chats hold their messages themselves.
    for bubble in [file.record(bubbles.get(name)) for name in order] or items(chat.get("conversation")):
        text, time = text_of(bubble.get("text")), time_of(bubble.get("createdAt") or chat.get("createdAt"))
        if bubble.get("isSimulatedMsg"):
            yield TranscriptStep(by=reading.CLIENT)
        elif bubble.get("type") == _TYPED:
            yield TranscriptStep(by=reading.USER, text=text, time=time)
        elif bubble.get("type") == _ANSWERED and not bubble.get("isThought"):
            yield TranscriptStep(by=reading.AGENT, text=text, time=time)

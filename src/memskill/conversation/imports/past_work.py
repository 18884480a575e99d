"""Finding what the clients have kept of this project: transcripts, and Claude Code's auto-memory."""

from __future__ import annotations

import glob
import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from memskill.adapters import transcripts as formats
from memskill.adapters.transcripts import Head
from memskill.conversation.imports import transcripts
from memskill.entry import Value
from memskill.errors import NotFoundError
from memskill.storage import files, places, repository
from memskill.storage.places import Place

_KEPT_AT = {
    "claude": "projects/*/*.jsonl",
    "codex": "*sessions/**/rollout-*.jsonl",
    "gemini": "tmp/*/chats/session-*.json*",
    "copilot": "session-state/*/events.jsonl",
}
CLIENTS = tuple(_KEPT_AT)
_MOST_HEAD_RECORDS = 200


class Found(Value):
    transcripts: tuple[tuple[str, Head], ...] = ()
    folders: tuple[str, ...] = ()  # of auto-memory


def _head(path: str) -> Head | None:
    with suppress(OSError, UnicodeError):
        return formats.head(itertools.islice(transcripts.records(path), _MOST_HEAD_RECORDS))
    return None


def _checkouts(place: Place) -> list[str]:
    """The project's folder, and the other worktrees of its repository."""
    repo = repository.around(place.project)
    if repo is None or repo.root != place.project:
        return [place.project]
    links = (
        files.read(path) or b"" for path in glob.glob(os.path.join(glob.escape(repo.common), "worktrees/*/gitdir"))
    )
    gits = [
        *([repo.common] if os.path.basename(repo.common) == ".git" else []),
        *(os.fsdecode(link).strip() for link in links),
    ]
    return list(dict.fromkeys([place.project, *(places.real(os.path.dirname(each)) for each in gits if each)]))


def _is_ours(head: Head, checkouts: Sequence[str]) -> bool:
    """By what a transcript says of itself. The names of the clients' folders are the same for `a-b` and `a/b`."""
    if head.project_hash:
        return head.project_hash in (hashlib.sha256(os.fsencode(each)).hexdigest() for each in checkouts)
    cwd = places.real(head.cwd) if os.path.isabs(head.cwd) else ""
    top = max((each for each in checkouts if f"{cwd}{os.sep}".startswith(os.path.join(each, ""))), key=len, default="")
    between = itertools.takewhile(lambda folder: folder != top, repository.upward(cwd))
    return bool(top) and not any(
        os.path.exists(os.path.join(each, ".git")) or places.of_project(each) for each in between
    )


def _auto_memory(home: str, checkouts: Sequence[str], heads: Mapping[str, Head]) -> Iterator[str]:
    for checkout in checkouts:
        folder = os.path.join(home, "projects", re.sub(r"[^A-Za-z0-9]", "-", checkout))
        beside = [head for path, head in heads.items() if os.path.dirname(path) == folder]
        if os.path.isdir(memory := os.path.join(folder, "memory")) and all(
            _is_ours(head, checkouts) for head in beside
        ):
            yield memory


def of_project(place: Place, homes: Mapping[str, str]) -> Found:
    """`homes` are the clients' own folders."""
    paths = (
        path
        for name, home in homes.items()
        for path in glob.glob(os.path.join(glob.escape(home), _KEPT_AT[name]), recursive=True)
    )
    heads = {os.path.normpath(path): head for path in sorted(paths) if (head := _head(path))}
    checkouts = _checkouts(place)
    return Found(
        transcripts=tuple((path, head) for path, head in heads.items() if _is_ours(head, checkouts)),
        folders=tuple(_auto_memory(homes["claude"], checkouts, heads)) if "claude" in homes else (),
    )


def named(paths: Sequence[str]) -> Found:
    """What the user points at is taken, whichever project it is of."""
    found: list[tuple[str, Head]] = []
    folders: list[str] = []
    for given in paths:
        path = places.real(given)
        inside = sorted(glob.glob(os.path.join(glob.escape(path), "**/*.json*"), recursive=True))
        heads = [(each, head) for each in inside or [path] if (head := _head(each))]
        notes = [each for each in (path, os.path.join(path, "memory")) if _is_auto_memory(each)]
        if not heads and not notes:
            what = (
                "is no transcript or auto-memory folder that memskill can read"
                if os.path.exists(path)
                else "is not there"
            )
            raise NotFoundError(f"Nothing was imported: {given} {what}. For documents, use `memskill ingest`.")
        found, folders = [*found, *heads], [*folders, *notes]
    return Found(transcripts=tuple(found), folders=tuple(folders))


def is_of(place: Place, found: Found) -> bool:
    """Whether all of it is known to be this project's, which a folder of auto-memory never says of itself."""
    checkouts = _checkouts(place)
    return not found.folders and all(_is_ours(head, checkouts) for _, head in found.transcripts)


def _is_auto_memory(folder: str) -> bool:
    has_notes = bool(glob.glob(os.path.join(glob.escape(folder), "*.md")))
    return has_notes and (os.path.basename(folder) == "memory" or os.path.isfile(os.path.join(folder, "MEMORY.md")))

"""Finding what the clients have kept of this project: transcripts, and Claude Code's auto-memory."""

from __future__ import annotations

import glob
import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from memskill import clock, ids, kinds, limits
from memskill.adapters import transcripts as formats
from memskill.adapters.transcripts import Head, Step
from memskill.conversation import commands, statements, sweeping
from memskill.entry import JOURNAL_TYPES, NOTE_TYPES, Entry, Value, lead
from memskill.errors import NotFoundError, NoVaultError
from memskill.formats.memory_file import MemoryFile
from memskill.results import Notice
from memskill.search.filters import Filter
from memskill.search.offering import AUTO_MEMORY
from memskill.storage import files, places, repository
from memskill.storage.places import Place
from memskill.storage.transaction import locked
from memskill.text import dates, prompts, prose
from memskill.write import capture, declined, intake, policy
from memskill.write.access import PERSONAL, PRIVATE, Access

_KEPT_AT = {
    "claude": "projects/*/*.jsonl",
    "codex": "*sessions/**/rollout-*.jsonl",
    "gemini": "tmp/*/chats/session-*.json*",
    "copilot": "session-state/*/events.jsonl",
}
CLIENTS = tuple(_KEPT_AT)
_MOST_HEAD_RECORDS = 200


class PastWork(Value):
    transcripts: tuple[tuple[str, Head], ...] = ()
    folders: tuple[str, ...] = ()  # of auto-memory


def _head(path: str) -> Head | None:
    with suppress(OSError, UnicodeError):
        return formats.head(itertools.islice(formats.read(path), _MOST_HEAD_RECORDS))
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


def of_project(place: Place, homes: Mapping[str, str]) -> PastWork:
    """`homes` are the clients' own folders."""
    paths = (
        path
        for name, home in homes.items()
        for path in glob.glob(os.path.join(glob.escape(home), _KEPT_AT[name]), recursive=True)
    )
    heads = {os.path.normpath(path): head for path in sorted(paths) if (head := _head(path))}
    checkouts = _checkouts(place)
    return PastWork(
        transcripts=tuple((path, head) for path, head in heads.items() if _is_ours(head, checkouts)),
        folders=tuple(_auto_memory(homes["claude"], checkouts, heads)) if "claude" in homes else (),
    )


def named(paths: Sequence[str]) -> PastWork:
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
    return PastWork(transcripts=tuple(found), folders=tuple(folders))


def is_of(place: Place, found: PastWork) -> bool:
    """Whether all of it is known to be this project's, which a folder of auto-memory never says of itself."""
    checkouts = _checkouts(place)
    return not found.folders and all(_is_ours(head, checkouts) for _, head in found.transcripts)


def _is_auto_memory(folder: str) -> bool:
    has_notes = bool(glob.glob(os.path.join(glob.escape(folder), "*.md")))
    return has_notes and (os.path.basename(folder) == "memory" or os.path.isfile(os.path.join(folder, "MEMORY.md")))


_DONE = "imported.json"


class Imported(Value):
    conversations: int  # those that had something new
    turns: int
    intakes: tuple[intake.Intake, ...]  # one for each vault
    warnings: tuple[Notice, ...]


def has_run(access: Access) -> bool:
    return os.path.exists(access.place.state(_DONE))


def _stamp(path: str) -> str:
    found = os.stat(path)
    return f"{found.st_size} {found.st_mtime_ns}"


def _cleaned(steps: Sequence[Step], purged: set[str], fallback_time: str) -> Iterator[Step]:
    time = next((step.time for step in steps if step.time), fallback_time)
    for step in steps:
        text = prompts.read(step.text).kept if step.by == formats.USER else step.text
        time, text = step.time or time, text if step.by == formats.TOOL else capture.kept(text)
        for sentence in prose.sentences(text) if purged else ():
            text = text.replace(sentence, "") if purged & declined.keys([sentence]) else text
        if text.strip() or step.edits:
            yield step._replace(text=text.strip(), time=time)


def _candidates(access: Access, steps: Sequence[Step], name: str, cwd: str) -> Iterator[Entry]:
    failures: list[dict[str, Any]] = []
    for step in steps:
        found = statements.in_prompt(access.settings, step.text) if step.by == formats.USER else []
        if step.by == formats.TOOL:
            failures, found = commands.follow(failures, step.text, step.output if step.failed else "", step.edits)
        # What became of an old pull request is not known, so it would be stale news.
        lasting = [each for each in found if each.kind != statements.PULL_REQUEST]
        yield from (
            sweeping.routed(access, each, cwd) for each in statements.entries(access.settings, lasting, name, step.time)
        )


def _conversation(access: Access, path: str, head: Head, purged: set[str], preview: bool) -> tuple[int, list[Entry]]:
    name, written = capture.name(head.client, head.session), clock.at(os.path.getmtime(path))
    steps = list(_cleaned(formats.steps(head.client, formats.read(path)), purged, written))
    said = [(step.by, step.text, step.time) for step in steps if step.by != formats.TOOL]
    with nullcontext() if preview else locked(access.place):
        added = capture.merge(access.place, name, said, preview=preview) if access.settings.get("capture") else 0
    return added, list(_candidates(access, steps, name, head.cwd)) if access.settings.get("extract") else []


def _notes(folder: str) -> Iterator[Entry]:
    for path, found in files.Scan(files.Layout(root=folder, adopt=True, log="")).files.items():
        if kinds.kind_of(path) not in (kinds.NOTE, kinds.MEMORY_INDEX):
            continue
        file = MemoryFile(path, files.read(os.path.join(folder, path)))
        for note in [*file.entries, *filter(None, [file.whole()])]:
            time = clock.parse(note.updated or note.date) or clock.at(found.st_mtime)
            text = dates.absolute(note.text or note.summary, time)[: limits.TEXT]
            yield Entry(
                id=ids.derived_id(path, note.text),
                title=note.title,
                text=text,
                summary=" ".join(note.summary.split())[: limits.LINE],
                type=note.type if note.type in (*NOTE_TYPES, *JOURNAL_TYPES) else "note",
                tags=note.tags,
                date=time[:10],
                created=time,
                source=AUTO_MEMORY + path,
            )


def _take(access: Access, side: str, entries: Sequence[Entry], quote: str, preview: bool) -> intake.Intake:
    """A note that has changed since it was imported supersedes its older self."""
    if not entries:
        return intake.Intake()
    is_unmade = access.is_shared and not access.private if side == PRIVATE else places.personal() not in access.places()
    if preview and is_unmade:
        # A preview makes no vault.
        news = (each for each in entries if intake.is_news(access.library([access.place]).shelves[:1], each))
        return intake.Intake(entries=tuple(each._replace(title=each.title or lead(each.text)) for each in news))
    writer = access.writer_for(side)
    writer.shelf.refresh()
    own = (each for each in writer.shelf.newest(Filter(), 0) if each.author == writer.actor.author)
    former = {
        each.source: each.id for each in own if each.source.startswith(AUTO_MEMORY) and each.confidence == "unverified"
    }
    given = [each._replace(supersedes=(former[each.source],)) if each.source in former else each for each in entries]
    held = policy.holds(writer.actor, quote, ("import",)) and "an agent imported it without the user's word"
    message, beside = "Imported {count}", intake.other_side(access, writer.place) if side == PRIVATE else []
    return intake.take(writer, given, op="import", message=message, held=held, preview=preview, beside=beside)


def run(access: Access, found: PastWork, *, quote: str = "", preview: bool = False) -> Imported:
    access.writer_for()
    if not access.settings.trusted:
        raise NoVaultError("This vault was not set up on this machine. Run `memskill init`, which offers the import.")
    done: dict[str, str] = files.read_state(access.place.state(_DONE))
    purged, counts, entries, warnings = declined.Declined(access.place).purged, list[int](), list[Entry](), []
    is_whole = access.settings.get("capture") and access.settings.get("extract")
    for number, (path, head) in enumerate(found.transcripts, 1):
        try:
            if done.get(ids.checksum(path)) != (stamp := _stamp(path)):
                added, more = _conversation(access, path, head, purged, preview)
                counts, entries = [*counts, added], [*entries, *more]
                done |= {ids.checksum(path): stamp} if is_whole else {}
        except (OSError, UnicodeError) as error:
            warnings.append(
                Notice(code="bad-file", message=f"{path} was left out: {getattr(error, 'strerror', error)}.")
            )
        if access.progress:
            access.progress("Importing", number, len(found.transcripts))
    entries += [note for folder in found.folders for note in _notes(folder)]
    # Nobody has read any of it, so none of it goes to a vault that a team may share.
    intakes = [
        _take(access, PRIVATE, [entry for entry in entries if entry.type != "user"], quote, preview),
        _take(access, PERSONAL, [entry for entry in entries if entry.type == "user"], quote, preview),
    ]
    if not preview:
        files.write_state(access.place.state(_DONE), done, sync=False)
    return Imported(
        conversations=sum(map(bool, counts)), turns=sum(counts), intakes=tuple(intakes), warnings=tuple(warnings)
    )

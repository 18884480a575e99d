"""`import`: past conversations go to the private log, and what lasts in them, with auto-memory, to the vault."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from memskill import clock, ids, kinds, limits
from memskill.adapters import transcripts as formats
from memskill.adapters.transcripts import Head, Step
from memskill.conversation import capture, sweeping
from memskill.conversation.extraction import candidates, commands, statements
from memskill.conversation.imports import transcripts
from memskill.conversation.imports.past_work import Found
from memskill.entry import JOURNAL_TYPES, NOTE_TYPES, Entry, Value, lead
from memskill.errors import NoVaultError
from memskill.formats.memory_file import MemoryFile
from memskill.results import Notice
from memskill.search.filters import Filter
from memskill.search.offering import AUTO_MEMORY
from memskill.storage import files, places
from memskill.storage.lock import locked
from memskill.text import dates, prompts, prose
from memskill.write import declined, intake, policy
from memskill.write.access import PERSONAL, PRIVATE, Access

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
        found = candidates.said(access.settings, step.text) if step.by == formats.USER else []
        if step.by == formats.TOOL:
            failures, found = commands.follow(failures, step.text, step.output if step.failed else "", step.edits)
        # What became of an old pull request is not known, so it would be stale news.
        lasting = [each for each in found if each.kind != statements.PULL_REQUEST]
        yield from (
            sweeping.routed(access, each, cwd) for each in candidates.entries(access.settings, lasting, name, step.time)
        )


def _conversation(access: Access, path: str, head: Head, purged: set[str], preview: bool) -> tuple[int, list[Entry]]:
    name, written = capture.name(head.client, head.session), clock.at(os.path.getmtime(path))
    steps = list(_cleaned(formats.steps(head.client, transcripts.records(path)), purged, written))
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


def run(access: Access, found: Found, *, quote: str = "", preview: bool = False) -> Imported:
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

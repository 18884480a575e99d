"""`import`: past conversations go to the private log, and what lasts in them, with auto-memory, to the vault."""

from __future__ import annotations

import glob
import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from memskill import clock, ids, kinds, limits
from memskill.adapters import targets, transcripts
from memskill.adapters.transcripts import TranscriptHead, TranscriptStep
from memskill.conversation import candidates, commands, statements
from memskill.entry import JOURNAL_TYPES, NOTE_TYPES, Entry, Value, lead
from memskill.errors import NotFoundError, NoVaultError
from memskill.formats.memory_file import MemoryFile
from memskill.reports.conversation import Imported
from memskill.results import Notice
from memskill.search.filters import Filter
from memskill.search.offering import AUTO_MEMORY
from memskill.storage import files, places, repository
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
_MOST_HEAD_RECORDS = 200
_DONE = "imported.json"


class PastWork(Value):
    """What there is to import."""

    transcripts: tuple[tuple[str, TranscriptHead], ...] = ()
    folders: tuple[str, ...] = ()  # of Claude Code's auto-memory


class Importer:
    def __init__(self, access: Access) -> None:
        self._access = access

    @property
    def has_run(self) -> bool:
        return os.path.exists(self._access.place.state(_DONE))

    def of_project(self, clients: Sequence[str] = ()) -> PastWork:
        """What these clients, or all, have kept of this project in their own folders."""
        homes = {name: targets.own_folder(targets.TARGETS[name]) for name in clients or _KEPT_AT}
        paths: list[str] = []
        for name, home in homes.items():
            paths += glob.glob(os.path.join(glob.escape(home), _KEPT_AT[name]), recursive=True)
        heads, checkouts = _heads(map(os.path.normpath, sorted(paths))), self._checkouts()
        return PastWork(
            transcripts=tuple((path, head) for path, head in heads.items() if _is_ours(head, checkouts)),
            folders=tuple(_auto_memory(homes["claude"], checkouts, heads)) if "claude" in homes else (),
        )

    def named(self, paths: Sequence[str]) -> PastWork:
        """What the user points at is taken, whichever project it is of."""
        found: list[tuple[str, TranscriptHead]] = []
        folders: list[str] = []
        for given in paths:
            path = places.real(given)
            inside = sorted(glob.glob(os.path.join(glob.escape(path), "**/*.json*"), recursive=True))
            heads = _heads(inside or [path])
            notes = [each for each in (path, os.path.join(path, "memory")) if _is_auto_memory(each)]
            if not heads and not notes:
                unreadable = "is no transcript or auto-memory folder that memskill can read"
                what = unreadable if os.path.exists(path) else "is not there"
                raise NotFoundError(f"Nothing was imported: {given} {what}. For documents, use `memskill ingest`.")
            found += heads.items()
            folders += notes
        return PastWork(transcripts=tuple(found), folders=tuple(folders))

    def is_of_project(self, paths: Sequence[str]) -> bool:
        """Whether all of it is known to be this project's, which a folder of auto-memory never says of itself."""
        work, checkouts = self.named(paths), self._checkouts()
        return not work.folders and all(_is_ours(head, checkouts) for _, head in work.transcripts)

    def run(self, work: PastWork, *, quote: str = "", preview: bool = False) -> Imported:
        access = self._access
        access.writer_for()
        if not access.settings.trusted:
            raise NoVaultError(
                "This vault was not set up on this machine. Run `memskill init`, which offers the import."
            )
        stamps: dict[str, str] = files.read_state(access.place.state(_DONE))
        purged = declined.Declined(access.place).purged
        added: list[int] = []
        entries: list[Entry] = []
        warnings = []
        for number, (path, head) in enumerate(work.transcripts, 1):
            try:
                status = os.stat(path)
                stamp = f"{status.st_size} {status.st_mtime_ns}"
                if stamps.get(ids.checksum(path)) != stamp:
                    read = transcripts.steps(head.client, transcripts.read(path))
                    steps = list(_cleaned(read, purged, clock.at(status.st_mtime)))
                    added.append(self._log(head, steps, preview))
                    entries += self._candidates(head, steps)
                    if access.settings.get("capture") and access.settings.get("extract"):
                        stamps[ids.checksum(path)] = stamp
            except (OSError, UnicodeError) as error:
                message = f"{path} was left out: {getattr(error, 'strerror', error)}."
                warnings.append(Notice(code="bad-file", message=message))
            if access.progress:
                access.progress("Importing", number, len(work.transcripts))
        entries += [note for folder in work.folders for note in _notes(folder)]
        # Nobody has read any of it, so none of it goes to a vault that a team may share.
        taken = [
            self._take(PRIVATE, [entry for entry in entries if entry.type != "user"], quote, preview),
            self._take(PERSONAL, [entry for entry in entries if entry.type == "user"], quote, preview),
        ]
        if not preview:
            files.write_state(access.place.state(_DONE), stamps, sync=False)
        return Imported(
            conversations=sum(map(bool, added)),
            turns=sum(added),
            entries=tuple(entry for each in taken for entry in each.entries),
            held=tuple(entry for each in taken for _, entry in each.proposed),
            proposals=tuple(proposal for each in taken for proposal, _ in each.proposed if proposal),
            changes=tuple(each.saved.change for each in taken if each.saved and each.saved.change),
            warnings=tuple(warnings),
        )

    def _checkouts(self) -> list[str]:
        """The project's folder, and the other worktrees of its repository."""
        project = self._access.place.project
        repo = repository.around(project)
        if repo is None or repo.root != project:
            return [project]
        return list(dict.fromkeys([project, *repo.worktrees]))

    def _log(self, head: TranscriptHead, steps: Sequence[TranscriptStep], preview: bool) -> int:
        """Return how many turns were new to the private log."""
        place = self._access.place
        if not self._access.settings.get("capture"):
            return 0
        messages = [(step.by, step.text, step.time) for step in steps if step.by != transcripts.TOOL]
        with nullcontext() if preview else locked(place):
            return capture.merge(place, capture.name(head.client, head.session), messages, preview=preview)

    def _candidates(self, head: TranscriptHead, steps: Sequence[TranscriptStep]) -> Iterator[Entry]:
        settings, name = self._access.settings, capture.name(head.client, head.session)
        if not settings.get("extract"):
            return
        failures: list[dict[str, Any]] = []
        for step in steps:
            found = statements.in_prompt(settings, step.text) if step.by == transcripts.USER else []
            if step.by == transcripts.TOOL:
                failures, found = commands.follow(failures, step.text, step.output if step.failed else "", step.edits)
            # What became of an old pull request is not known, so it would be stale news.
            lasting = [each for each in found if each.kind != statements.PULL_REQUEST]
            for entry in statements.entries(settings, lasting, name, step.time):
                yield candidates.routed(self._access, entry, head.cwd)

    def _take(self, side: str, entries: Sequence[Entry], quote: str, preview: bool) -> intake.Intake:
        access = self._access
        if not entries:
            return intake.Intake()
        if side == PRIVATE:
            is_unmade = access.is_shared and not access.private
        else:
            is_unmade = places.personal() not in access.places()
        if preview and is_unmade:
            # A preview makes no vault.
            shelves = access.library([access.place]).shelves[:1]
            news = (each for each in entries if intake.is_news(shelves, each))
            return intake.Intake(entries=tuple(each._replace(title=each.title or lead(each.text)) for each in news))
        writer = access.writer_for(side)
        writer.shelf.refresh()
        # A note that has changed since it was imported supersedes its older self.
        older = {
            each.source: (each.id,)
            for each in writer.shelf.newest(Filter(), 0)
            if each.source.startswith(AUTO_MEMORY)
            and each.author == writer.actor.author
            and each.confidence == "unverified"
        }
        entries = [each._replace(supersedes=older.get(each.source, each.supersedes)) for each in entries]
        is_held = policy.holds(writer.actor, quote, ("import",))
        return intake.take(
            writer,
            entries,
            op="import",
            message="Imported {count}",
            held="an agent imported it without the user's word" if is_held else "",
            preview=preview,
            beside=intake.other_side(access, writer.place) if side == PRIVATE else [],
        )


def _heads(paths: Iterable[str]) -> dict[str, TranscriptHead]:
    """Those of the files that are transcripts."""
    heads = {}
    for path in paths:
        with suppress(OSError, UnicodeError):
            if head := transcripts.head(itertools.islice(transcripts.read(path), _MOST_HEAD_RECORDS)):
                heads[path] = head
    return heads


def _is_ours(head: TranscriptHead, checkouts: Sequence[str]) -> bool:
    """By what a transcript says of itself. The names of the clients' folders are the same for `a-b` and `a/b`."""
    if head.project_hash:
        return head.project_hash in (hashlib.sha256(os.fsencode(each)).hexdigest() for each in checkouts)
    cwd = places.real(head.cwd) if os.path.isabs(head.cwd) else ""
    top = max((each for each in checkouts if f"{cwd}{os.sep}".startswith(os.path.join(each, ""))), key=len, default="")
    between = itertools.takewhile(lambda folder: folder != top, repository.upward(cwd))
    return bool(top) and not any(
        os.path.exists(os.path.join(each, ".git")) or places.of_project(each) for each in between
    )


def _auto_memory(home: str, checkouts: Sequence[str], heads: Mapping[str, TranscriptHead]) -> Iterator[str]:
    for checkout in checkouts:
        folder = os.path.join(home, "projects", re.sub(r"[^A-Za-z0-9]", "-", checkout))
        beside = [head for path, head in heads.items() if os.path.dirname(path) == folder]
        if os.path.isdir(memory := os.path.join(folder, "memory")) and all(
            _is_ours(head, checkouts) for head in beside
        ):
            yield memory


def _is_auto_memory(folder: str) -> bool:
    has_notes = bool(glob.glob(os.path.join(glob.escape(folder), "*.md")))
    return has_notes and (os.path.basename(folder) == "memory" or os.path.isfile(os.path.join(folder, "MEMORY.md")))


def _cleaned(steps: Sequence[TranscriptStep], purged: set[str], fallback_time: str) -> Iterator[TranscriptStep]:
    """Each with a time, and without secrets, what a client added, and sentences that were purged."""
    time = next((step.time for step in steps if step.time), fallback_time)
    for step in steps:
        time, text = step.time or time, step.text
        if step.by == transcripts.USER:
            text = prompts.read(text).kept
        if step.by != transcripts.TOOL:
            text = capture.kept(text)
        for sentence in prose.sentences(text) if purged else ():
            if purged & declined.keys([sentence]):
                text = text.replace(sentence, "")
        if text.strip() or step.edits:
            yield step._replace(text=text.strip(), time=time)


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

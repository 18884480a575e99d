"""`import`: past conversations go to the private log, and what lasts in them, with auto-memory, to the vault."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from memskill import clock, ids, messages
from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.reading import TranscriptFile, TranscriptHead, TranscriptStep
from memskill.adapters.transcripts.sources import SOURCES
from memskill.conversation import candidates, commands, histories, statements
from memskill.conversation.histories import PastWork, Transcript
from memskill.entry import Entry, lead
from memskill.errors import NoVaultError
from memskill.reports.conversation import Imported
from memskill.results import Notice
from memskill.search.filters import Filter
from memskill.search.offering import AUTO_MEMORY
from memskill.storage import files, places
from memskill.storage.transaction import locked
from memskill.text import prompts, prose
from memskill.write import capture, declined, intake, policy
from memskill.write.access import PERSONAL, PRIVATE, Access

_DONE = "imported.json"


class Importer:
    def __init__(self, access: Access) -> None:
        self._access = access

    @property
    def has_run(self) -> bool:
        return os.path.exists(self._access.place.state(_DONE))

    def of_project(self, clients: Sequence[str] = ()) -> PastWork:
        work = PastWork(self._access.place.project)
        work.add_kept(clients)
        return work

    def named(self, paths: Sequence[str]) -> PastWork:
        work = PastWork(self._access.place.project)
        for path in paths:
            work.add_named(path)
        return work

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
        warnings = list(work.left_out)
        for number, transcript in enumerate(work.transcripts, 1):
            try:
                status = os.stat(transcript.path)
                key, stamp = _stamp(transcript, status)
                if stamps.get(key) != stamp:
                    steps = list(_cleaned(_read(transcript, warnings), purged, clock.at(status.st_mtime)))
                    added.append(self._log(transcript.head, steps, preview))
                    entries += self._candidates(transcript.head, steps)
                    if access.settings.get("capture") and access.settings.get("extract"):
                        stamps[key] = stamp
            except (OSError, UnicodeError) as error:
                warnings.append(histories.left_out(transcript.path, histories.reason(error)))
            if access.progress:
                access.progress("Importing", number, len(work.transcripts))
        entries += work.notes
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
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _log(self, head: TranscriptHead, steps: Sequence[TranscriptStep], preview: bool) -> int:
        """Return how many turns were new to the private log."""
        place = self._access.place
        if not self._access.settings.get("capture"):
            return 0
        said = [(step.by, step.text, step.time) for step in steps if step.by != reading.TOOL]
        with nullcontext() if preview else locked(place):
            return capture.merge(place, capture.name(head.client, head.session), said, preview=preview)

    def _candidates(self, head: TranscriptHead, steps: Sequence[TranscriptStep]) -> Iterator[Entry]:
        settings, name = self._access.settings, capture.name(head.client, head.session)
        if not settings.get("extract"):
            return
        failures: list[dict[str, Any]] = []
        for step in steps:
            found = statements.in_prompt(settings, step.text) if step.by == reading.USER else []
            if step.by == reading.TOOL:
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


def _stamp(transcript: Transcript, status: os.stat_result) -> tuple[str, str]:
    """A name for a conversation, and what changes when it does."""
    if transcript.is_in_database:
        # One that does not say when it changed is read every time.
        return ids.checksum(f"{transcript.path} {transcript.head.session}"), transcript.head.version or clock.now()
    return ids.checksum(transcript.path), f"{status.st_size} {status.st_mtime_ns}"


def _read(transcript: Transcript, warnings: list[Notice]) -> list[TranscriptStep]:
    file = TranscriptFile(transcript.path)
    steps = reading.settled(SOURCES[transcript.source].steps(file, transcript.head))
    if file.damaged:
        why = messages.count(file.damaged, "malformed line or record", "malformed lines or records")
        warnings.append(histories.left_out(f"Part of {transcript.path}", why))
    return steps


def _cleaned(steps: Sequence[TranscriptStep], purged: set[str], fallback_time: str) -> Iterator[TranscriptStep]:
    """Each with a time, and without secrets, what a client added, and sentences that were purged."""
    time = next((step.time for step in steps if step.time), fallback_time)
    for step in steps:
        time, text = step.time or time, step.text
        if step.by == reading.USER:
            text = prompts.read(text).kept
        if step.by != reading.TOOL:
            text = capture.kept(text)
        for sentence in prose.sentences(text) if purged else ():
            if purged & declined.keys([sentence]):
                text = text.replace(sentence, "")
        if text.strip() or step.edits:
            yield step._replace(text=text.strip(), time=time)

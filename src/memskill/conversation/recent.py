"""The latest conversations, as private state has them: what each was given, and what it taught."""

from __future__ import annotations

from collections import defaultdict

from memskill import clock, ids
from memskill.entry import Entry, lead
from memskill.reports.conversation import Recent, Served
from memskill.results import Proposal
from memskill.search.filters import Filter
from memskill.search.library import Library
from memskill.storage import answers, inbox, sessions, usage
from memskill.storage.places import Place
from memskill.storage.sessions import Recording
from memskill.write import capture
from memskill.write.access import Access

_MOST = 10
_MOST_READS = 50
_MOST_LOOKED_AT = 300


def conversations(access: Access) -> list[Recent]:
    """The latest first. What was recalled outside any known conversation comes last, as one with no id."""
    place, shelves = access.place, access.library(access.places())
    since = clock.later(-sessions.KEPT_SECONDS)
    reads: dict[str, list[usage.Read]] = defaultdict(list)
    for read in usage.reads(place):
        if read.change.time >= since:
            reads[read.conversation].append(read)
    loose = reads.pop("", [])[-_MOST_READS:]
    recordings = {ids.checksum(each.session): each for each in sessions.recordings(place) if each.session}
    ended = {key: found[-1].change.time for key, found in reads.items()}
    for key, recording in recordings.items():
        ended[key] = max(ended.get(key, ""), clock.sortable(clock.at(recording.prompted)))
    taught = _Taught(shelves)
    found = []
    for key in sorted(ended, key=ended.__getitem__, reverse=True)[:_MOST]:
        recording = recordings.get(key, Recording())
        summary = capture.summary(place, recording.name) if recording.name else None
        times = (recording.started, *(read.change.time for read in reads[key]), ended[key])
        found.append(
            Recent(
                id=key,
                client=capture.client_of(recording.name),
                started=min(filter(None, times)),
                prompt=_first_prompt(place, recording),
                summary=summary.text if summary else "",
                tokens=sum(read.tokens for read in reads[key]),
                served=_served(shelves, reads[key][:_MOST_READS]),
                saved=taught.saved(key, recording),
                waiting=taught.waiting(key, recording),
            )
        )
    if loose:
        tokens = sum(read.tokens for read in loose)
        found.append(Recent(id="", started=loose[0].change.time, tokens=tokens, served=_served(shelves, loose)))
    return found


def _first_prompt(place: Place, recording: Recording) -> str:
    turns = capture.turns(place, recording.name) if recording.name else []
    return next((lead(turn.text, 120) for turn in turns if turn.speaker == capture.USER), "")


def _find(shelves: Library, entry_id: str) -> Entry | None:
    return next(filter(None, (shelf.get(entry_id) for shelf in shelves.shelves)), None)


def _served(shelves: Library, reads: list[usage.Read]) -> tuple[Served, ...]:
    return tuple(
        Served(
            time=read.change.time,
            tokens=read.tokens,
            entries=tuple((_find(shelves, name), read.why.get(name, "")) for name in read.change.entries),
        )
        for read in reads
    )


class _Taught:
    """An entry came of a conversation if it names that as its source, or if the agent saved it during a turn."""

    def __init__(self, shelves: Library) -> None:
        own = [shelf for shelf in shelves.shelves if not shelf.place.is_read_only]
        answered = (each for shelf in own for each in answers.listed(shelf.place))
        self._shelves = shelves
        self._newest = [entry for shelf in own for entry in shelf.newest(Filter(closed=True), _MOST_LOOKED_AT)]
        self._waiting = [proposal for shelf in own for proposal in inbox.waiting(shelf.place)]
        self._approved = {
            each.proposal.id: each.proposal.entry.id for each in answered if each.answer == answers.APPROVED
        }

    def saved(self, key: str, recording: Recording) -> tuple[Entry, ...]:
        named = (_find(self._shelves, self._approved.get(name, name)) for name in recording.saved)
        sourced = (entry for entry in self._newest if _is_from(entry, key))
        return tuple({entry.id: entry for entry in (*named, *sourced) if entry}.values())

    def waiting(self, key: str, recording: Recording) -> tuple[Proposal, ...]:
        return tuple(each for each in self._waiting if each.id in recording.saved or _is_from(each.entry, key))


def _is_from(entry: Entry, key: str) -> bool:
    return entry.source.startswith("conversation:") and entry.source.endswith(f"-{key[:8]}")

"""What becomes of the candidates that an agent did not save: they are kept after its turn, or picked by the user."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from memskill import clock, kinds
from memskill.conversation import commands, statements
from memskill.entry import Entry, from_data
from memskill.errors import BusyError, UsageError
from memskill.results import FIXED, SAID, Proposal, Saved
from memskill.search.engine import NEVER
from memskill.search.filters import Filter
from memskill.storage import files, inbox, places, sessions, usage
from memskill.text import claims, sameness
from memskill.write import capture, intake, placement, policy, projects, proposals, receipt, screen
from memskill.write.access import PRIVATE, SHARED, Access
from memskill.write.inbox import Inbox
from memskill.write.remember import remember

_EXTRACTED = "it was picked out of a conversation"
_LATEST = 20
_LISTED = "recordnow.json"
# With no hook, nothing tells when the conversation began.
_LATELY_SECONDS = 12 * 3600


def routed(access: Access, entry: Entry, folder: str) -> Entry:
    """An entry for a journal goes to that of the folder in which the work was."""
    if folder and placement.kind_for(entry) == kinds.JOURNAL:
        return entry._replace(path=projects.journal_for(access.place, places.real(folder)))
    return entry


class Candidates:
    def __init__(self, access: Access, session: str) -> None:
        self._access = access
        self._session = session

    def keep(self, deadline: float) -> None:
        """Save or propose them, as the policy says, and tell the user."""
        access = self._access
        if deadline != NEVER:
            access.without_model = True
        taken = self._take_left(self._session, deadline, to_inbox=access.settings.get("policy") != "auto")
        if not access.settings.get("notices"):
            return
        saved = [each.saved for each in taken if each.saved]
        if saved:
            usage.note_receipt(access.place, f"memskill: {receipt.line(saved[0], access.place.root)}")
        proposed = [entry for each in taken for proposal, entry in each.proposed if proposal]
        if proposed:
            more = f" and {len(proposed) - 1} more" if len(proposed) > 1 else ""
            waiting = sum(map(inbox.count, access.places()))
            line = f'memskill: Proposed "{proposed[0].title}"{more}. To review ({waiting}): memskill inbox'
            usage.note_receipt(access.place, line)

    def listed(self, own: Sequence[str] = ()) -> list[Proposal]:
        """The list that `recordnow` shows, with the agent's `own`. Each waits in the inbox, so that none is lost."""
        access = self._access
        place = access.writer_for().place
        recordings = [each for each in sessions.recordings(place) if self._session in ("", each.session)]
        if self._session and not recordings:
            raise UsageError(
                f"No hook or `memskill turn` has seen the session {self._session!r}. Leave it out for the latest one."
            )
        recording = sessions.Recording()
        if recordings:
            recording = recordings[0]
            self._take_left(recording.session, NEVER, to_inbox=True)
        if recording.name:
            self._take(self._in_log(recording.name), to_inbox=True)
        for text in own:
            remember(access, screen.entry(access.place.project, text=text), propose=True)
        since = recording.started or clock.later(-_LATELY_SECONDS)

        def is_from_it(proposal: Proposal) -> bool:
            source = proposal.entry.source
            return source == f"conversation:{recording.name}" or (source == "conversation" and proposal.time >= since)

        found = [each for each in self._waiting().values() if each.op == "write" and is_from_it(each)]
        files.write_state(place.state(_LISTED), {"ids": [each.id for each in found]}, sync=False)
        return found

    def pick(self, answer: str, quote: str) -> tuple[list[Saved], list[Proposal]]:
        """Save those of the last list that were picked, and reject the others."""
        writer = self._access.writer_for()
        shown = files.read_state(writer.place.state(_LISTED)).get("ids") or [each.id for each in self.listed()]
        if not shown:
            return [], []
        numbers, saved, rejected = _numbers(answer, len(shown)), [], []
        if numbers:
            policy.require_word(writer.actor, screen.line(quote, "The quote"), f"memskill recordnow {answer}")
        for number, proposal_id in enumerate(shown, 1):
            if proposal_id not in self._waiting():
                continue
            if number in numbers:
                saved.append(Inbox(self._access).approve(proposal_id, quote=quote))
            else:
                rejected.append(Inbox(self._access).reject(proposal_id))
        files.remove(writer.place.state(_LISTED))
        return saved, rejected

    def _take_left(self, session: str, deadline: float, *, to_inbox: bool) -> list[intake.Intake]:
        """They are dropped from the conversation's state only once they are safe."""
        access = self._access
        with sessions.RecordingFile(access.place, session, deadline) as file, suppress(BusyError):
            recording = file.load()
            left = [routed(access, from_data(each), each.get("folder", "")) for each in recording.candidates]
            latest = self._latest() if left else []
            left = [entry for entry in left if not any(_answers(other, entry) for other in latest)]
            if access.settings.get("policy") == "auto":
                # An agent that saved after a cue about a command has used its own words, which no rule would match.
                saved_at = usage.last_save(access.place)
                left = [entry for entry in left if entry.quote or clock.seconds(entry.created) > saved_at]
            taken = self._take(left, to_inbox=to_inbox, wait=1)
            file.save(recording._replace(candidates=()))
            return taken
        return []

    def _take(self, entries: Sequence[Entry], *, to_inbox: bool, wait: float = 60) -> list[intake.Intake]:
        """What nobody has read goes to the private side. A proposal may be for the team, as the user reads it first."""
        access = self._access
        by_side: dict[str, list[Entry]] = {}
        for entry in dict.fromkeys(entries):
            side = SHARED if to_inbox and not claims.may_be_personal(entry) else PRIVATE
            by_side.setdefault(side, []).append(entry)
        held, taken = _EXTRACTED if to_inbox else "", []
        for side, own in by_side.items():
            writer = access.writer_for(side if access.is_shared else "")
            message, beside = "Extracted {count} from a conversation", intake.other_side(access, writer.place)
            taken.append(
                intake.take(
                    writer, own, op="write", message=message, held=held, wait=wait, beside=beside, rests_on=_rests_on
                )
            )
        return taken

    def _latest(self) -> list[Entry]:
        """What was last saved or proposed, on any side."""
        access = self._access
        saved = [entry for shelf in access.keyword_shelves(NEVER) for entry in shelf.newest(Filter(), _LATEST)]
        return [*saved, *(each.entry for each in self._waiting().values() if each.op == "write")]

    def _in_log(self, name: str) -> list[Entry]:
        """The log also has what was said while extraction was off."""
        access, found = self._access, []
        for turn in capture.turns(access.place, name):
            if turn.speaker == capture.USER:
                lasting = statements.in_prompt(access.settings, turn.text)
                found += statements.entries(access.settings, lasting, name, turn.created)
        latest = self._latest() if found else []
        left = [entry for entry in found if not any(_answers(other, entry) for other in latest)]
        return [routed(access, entry, access.folder) for entry in left]

    def _waiting(self) -> dict[str, Proposal]:
        sides = filter(None, (self._access.place, self._access.private))
        found = (each for place in sides for each in inbox.waiting(place))
        return {each.id: each for each in sorted(found, key=lambda each: (each.time, each.id))}


def _rests_on(candidate: Entry) -> str:
    return SAID if candidate.quote else FIXED if commands.is_fix(candidate) else ""


def _answers(saved: Entry, candidate: Entry) -> bool:
    """Whether it is the agent's own save of what the candidate says: made since, with its quote or half its terms."""
    if not candidate.quote or saved.confidence == "unverified" or saved.created < candidate.created:
        return False
    if proposals.repeats(candidate, saved):
        return True
    said, kept = set(claims.key_terms(candidate.quote)), claims.key_terms(f"{saved.title}\n{saved.body}")
    is_about_it = bool(said) and 2 * len(said.intersection(kept)) >= len(said)
    return is_about_it and sameness.compare(candidate.text, saved.text) != sameness.OPPOSITE


def _numbers(answer: str, count: int) -> set[int]:
    word, every = answer.strip().lower(), set(range(1, count + 1))
    if word == "all":
        return every
    if word == "none":
        return set()
    parts = [re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part) for part in re.split(r"[,\s]+", word.strip(", "))]
    numbers = {n for part in parts if part for n in range(int(part[1]), int(part[2] or part[1]) + 1)}
    if not all(parts) or not numbers or not numbers <= every:
        raise UsageError(
            f"Nothing was saved: answer all, none, or numbers from 1 to {count} such as 1,2, not {answer!r}."
        )
    return numbers

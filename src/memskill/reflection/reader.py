"""Reading one conversation, or the review comments: asking the model, and seeing each answer through.

An answer is kept in private state before anything is saved from it, and its passages count as read only after that. So
a run can be killed at any point: the next one finishes it, without asking again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from memskill.conversation.candidates import Candidates
from memskill.errors import UsageError
from memskill.reflection import answer, material, request, triggers
from memskill.reflection.keeping import Keeper
from memskill.reflection.request import Passage
from memskill.reports.conversation import Reflected
from memskill.search.engine import NEVER
from memskill.storage import reflections, sessions
from memskill.storage.reflections import Reading
from memskill.text import terms
from memskill.write import capture
from memskill.write.access import Access

REVIEWS = "reviews"  # stands for a conversation's name


class Reader:
    def __init__(self, access: Access, name: str, comments: Sequence[Passage] = ()) -> None:
        self._access, self._place = access, access.place
        self.name = name
        self._comments = comments

    @property
    def _state(self) -> Reading:
        return reflections.reading(self._place, self.name)

    def _passages(self) -> Sequence[Passage]:
        return self._comments if self.name == REVIEWS else material.of_conversation(self._access, self.name)

    def batches(self) -> list[list[Passage]]:
        """What no answer covers yet, a request's worth in each."""
        state = self._state
        covered = {*state.read, *(state.asked if state.answer else ())}
        unread = [each for each in self._passages() if each.id not in covered]
        return request.batches(unread) if any(map(material.is_worth_reading, unread)) else []

    def sizes(self) -> list[int]:
        """The tokens of each request, less the closest entries, which are slow to find."""
        return [terms.count_tokens(request.for_conversation(batch, (), "")) for batch in self.batches()]

    def read(self, ask: Callable[[str], dict[str, Any]]) -> Iterator[Reflected]:
        """What came of each answer."""
        self._take_candidates()
        if self._state.answer:
            yield self._keep()
        for batch in self.batches():
            text = self._request(batch)
            yield self._take(ask(text))._replace(requests=1, tokens=terms.count_tokens(text))

    def next_request(self) -> str:
        """For an agent that answers it inside the conversation. Empty if all is read."""
        self._take_candidates()
        if self._state.answer:
            self._keep()
        return next(map(self._request, self.batches()), "")

    def answered(self, printed: str) -> Reflected:
        if not self._state.asked:
            raise UsageError("No request waits for an answer. Get one with `memskill reflect --request`.")
        return self._take(answer.parse(printed))

    def note_failure(self) -> int:
        """Return how many that makes in a row."""
        state = self._state
        reflections.note_reading(self._place, self.name, state._replace(failures=state.failures + 1))
        return state.failures + 1

    def _take_candidates(self) -> None:
        """A closed window leaves them, and the fixes among them, in the conversation's state."""
        for recording in sessions.recordings(self._place):
            if recording.name == self.name and recording.candidates:
                Candidates(self._access, recording.session).keep(NEVER)

    def _request(self, batch: Sequence[Passage]) -> str:
        known = material.closest(self._access, batch, but=material.picked_out(self._access, self.name))
        state = self._state._replace(asked=tuple(each.id for each in batch), known=tuple(each.id for each in known))
        reflections.note_reading(self._place, self.name, state)
        if self.name == REVIEWS:
            return request.for_review(batch, known)
        earlier = capture.summary(self._place, self.name)
        return request.for_conversation(batch, known, earlier.text if earlier else "")

    def _take(self, answered: dict[str, Any]) -> Reflected:
        reflections.note_reading(self._place, self.name, self._state._replace(answer=answered))
        return self._keep()

    def _keep(self) -> Reflected:
        """Save from the answer that is in private state."""
        access, name, state = self._access, self.name, self._state
        assert state.answer
        batch = [each for each in self._passages() if each.id in state.asked]
        findings = answer.findings(state.answer, batch, self._place.project)
        if name == REVIEWS:
            # With no comment to link to, nobody could check it.
            findings = [each for each in findings if each.passage]
        kept = Keeper(access, material.source_of(name), state.known, material.picked_out(access, name)).keep(findings)
        triggers.note_asked(access, (*kept.entries, *kept.held))
        capture.note_summary(self._place, name, *answer.summary(state.answer))
        reflections.note_reading(self._place, name, Reading(read=(*state.read, *state.asked)))
        return kept._replace(conversations=() if name == REVIEWS else (name,))

"""`recordnow`: a conversation's candidates as a numbered list, to pick from."""

from __future__ import annotations

import re
from collections.abc import Sequence

from memskill import clock
from memskill.conversation import statements, sweeping
from memskill.entry import Entry
from memskill.errors import UsageError
from memskill.results import Proposal, Saved
from memskill.search.engine import NEVER
from memskill.storage import files, inbox, sessions
from memskill.write import capture, policy, screen
from memskill.write.access import Access
from memskill.write.inbox import Inbox
from memskill.write.remember import remember

_LISTED = "recordnow.json"
# With no hook, nothing tells when the conversation began.
_LATELY_SECONDS = 12 * 3600


def listed(access: Access, session: str = "", own: Sequence[str] = ()) -> list[Proposal]:
    """Of a session, by default the one with the latest prompt. Each waits in the inbox, so none is lost unanswered."""
    place = access.writer_for().place
    state = next((each for each in sessions.recordings(place) if session in ("", each.session)), None)
    if session and not state:
        raise UsageError(
            f"No hook or `memskill turn` has seen the session {session!r}. Leave it out for the latest one."
        )
    name, since = state.name if state else "", (state and state.started) or clock.later(-_LATELY_SECONDS)
    if state:
        sweeping.keep_candidates(access, state.session, NEVER, to_inbox=True)
    if name and (missed := _in_log(access, name)):
        sweeping.keep(access, missed, to_inbox=True)
    for text in own:
        remember(access, screen.entry(access.place.project, text=text), propose=True)
    found = [
        each
        for each in _waiting(access).values()
        if each.op == "write"
        and (
            each.entry.source == f"conversation:{name}" or (each.entry.source == "conversation" and each.time >= since)
        )
    ]
    files.write_state(place.state(_LISTED), {"ids": [each.id for each in found]}, sync=False)
    return found


def _waiting(access: Access) -> dict[str, Proposal]:
    found = (each for place in filter(None, (access.place, access.private)) for each in inbox.waiting(place))
    return {each.id: each for each in sorted(found, key=lambda each: (each.time, each.id))}


def _in_log(access: Access, name: str) -> list[Entry]:
    """The log also has what was said while extraction was off."""
    prompts = (turn for turn in capture.turns(access.place, name) if turn.speaker == capture.USER)
    found = (
        statements.entries(
            access.settings, statements.in_prompt(access.settings, turn.text, always=True), name, turn.created
        )
        for turn in prompts
    )
    return [sweeping.routed(access, entry, access.folder) for entries in found for entry in entries]


def _numbers(answer: str, count: int) -> set[int]:
    word = answer.strip().lower()
    if word in ("all", "none"):
        return set(range(1, count + 1)) if word == "all" else set()
    parts = [re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", part) for part in re.split(r"[,\s]+", word.strip(", "))]
    numbers = {n for part in parts if part for n in range(int(part[1]), int(part[2] or part[1]) + 1)}
    if not all(parts) or not numbers or not numbers <= set(range(1, count + 1)):
        raise UsageError(
            f"Nothing was saved: answer all, none, or numbers from 1 to {count} such as 1,2, not {answer!r}."
        )
    return numbers


def pick(access: Access, answer: str, quote: str, session: str = "") -> tuple[list[Saved], list[Proposal]]:
    """Save those of the last list that were picked, and reject the others."""
    writer = access.writer_for()
    shown = files.read_state(writer.place.state(_LISTED)).get("ids") or [each.id for each in listed(access, session)]
    if not shown:
        return [], []
    numbers, saved, rejected = _numbers(answer, len(shown)), [], []
    if numbers:
        policy.require_word(writer.actor, screen.line(quote, "The quote"), f"memskill recordnow {answer}")
    for number, proposal_id in enumerate(shown, 1):
        if proposal_id in _waiting(access) and number in numbers:
            saved.append(Inbox(access).approve(proposal_id, quote=quote))
        elif proposal_id in _waiting(access):
            rejected.append(Inbox(access).reject(proposal_id))
    files.remove(writer.place.state(_LISTED))
    return saved, rejected

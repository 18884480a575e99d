"""The recording side of a conversation: capture each turn, cue the agent with candidates, and keep those it leaves."""

from __future__ import annotations

import time

from memskill import clock
from memskill.conversation import capture
from memskill.conversation.extraction import candidates
from memskill.entry import from_data, to_data
from memskill.storage import unsaved
from memskill.text import prompts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from memskill.conversation.extraction.statements import Statement
    from memskill.entry import Entry
    from memskill.text.prompts import Prompt
    from memskill.write.access import Access

_MOST_CUE = 700
_MOST_WAITING = 20
_SAVE = (
    "memskill: the user said something that may last. If it does, save it now with `remember`, without asking: their "
    "sentence, unchanged, as both text and quote. If it corrects an entry, pass that id as supersedes."
)
_SAVE_DONE = "memskill: this may be worth keeping. If so, save it with `remember`, with the cause if you know it:"
_ANALYSIS = "memskill: your last answer held a comparison or analysis. If it would save time again, {} its conclusion."


class Recorder:
    def __init__(self, access: Access, session: str, client: str, deadline: float) -> None:
        self._access, self._session, self._deadline = access, session, deadline
        self._name = capture.name(client, session)

    def _held(self) -> unsaved.Held:
        return unsaved.Held(self._access.place, self._session, self._deadline)

    def prompt(self, prompt: Prompt) -> tuple[str, bool]:
        """The cue for the agent, and whether it saved anything in the turn before."""
        settings, kept = self._access.settings, capture.kept(prompt.kept)
        typed = kept if prompt.typed == prompt.kept else capture.kept(prompt.typed)
        with self._held() as state:
            has_saved = unsaved.last_save(self._access.place) > state.get("prompted", time.time())
            self._capture(capture.USER, kept)
            found = self._add(state, candidates.said(settings, typed) if settings.get("extract") else [])
            lines = _to_save(found)
            if state.get("analysis") == "due":
                state["analysis"] = "" if has_saved or found or prompts.is_satisfied(typed) else "told"
                how = "ask once whether to record" if settings.get("policy") == "ask" else "record"
                lines += [_ANALYSIS.format(how)] if state["analysis"] else []
            state["turn"] = capture.mark_of(capture.USER, kept)
            state |= {"name": self._name, "started": state.get("started") or clock.now(), "prompted": time.time()}
        return _cue(lines), has_saved or bool(found)

    def rehearse(self, prompt: Prompt) -> str:
        """The cue that `prompt` gives in a new conversation. Nothing is captured or kept."""
        settings = self._access.settings
        said = candidates.said(settings, capture.kept(prompt.typed)) if settings.get("extract") else []
        return _cue(_to_save(self._add({}, said)))

    def tool(self, command: str, output: str, error: str, edits: Sequence[str]) -> str:
        is_telling = error or "gh pr " in command or unsaved.awaits_fix(self._access.place, self._session)
        if not (is_telling and (command or edits) and self._access.settings.get("extract")):
            return ""
        from memskill.conversation.extraction import commands

        with self._held() as state:
            state["failures"], fixes = commands.follow(state.get("failures", []), command, error, edits)
            found = self._add(state, [*fixes, *([] if error else commands.pull_requests(command, output))])
        # Under `ask` the agent's own save would wait in the inbox too, so there is nothing to gain from a cue.
        if not found or self._access.settings.get("policy") == "ask":
            return ""
        return _cue([_SAVE_DONE, *(f"- type {entry.type}: {' '.join(entry.text.split())}" for entry in found)])

    def stop(self, answer: str) -> None:
        own = capture.kept(answer)
        with self._held() as state:
            self._capture(capture.AGENT, own)
            state.pop("turn", None)
            if not state.get("analysis") and self._access.settings.get("extract") and prompts.is_analysis(own):
                state["analysis"] = "due"
            is_left = bool(state.get("candidates"))
        if is_left:
            from memskill.conversation import sweeping

            sweeping.keep_candidates(self._access, self._session, self._deadline)

    def _capture(self, speaker: str, text: str) -> None:
        if self._access.settings.get("capture"):
            try:
                capture.append(self._access.place, self._name, speaker, text)
            except OSError as error:
                from memskill.storage import faults

                faults.note(f"A turn was not captured: {error.strerror} ({error.filename})")

    def _add(self, state: dict[str, Any], found: Sequence[Statement]) -> list[Entry]:
        """Those that are news to memory and to this conversation."""
        if not found:
            return []
        from memskill.write import intake

        access, waiting = self._access, state.get("candidates", [])
        given = candidates.entries(access.settings, found, self._name, clock.now())
        texts = {from_data(each).text for each in waiting}
        shelves = access.keyword_shelves(self._deadline)
        fresh = [entry for entry in given if entry.text not in texts and intake.is_news(shelves, entry)]
        state["candidates"] = [*waiting, *(to_data(entry) | {"folder": access.folder} for entry in fresh)][
            -_MOST_WAITING:
        ]
        return fresh


def _to_save(found: Sequence[Entry]) -> list[str]:
    return [_SAVE, *(f'- type {entry.type}: "{entry.quote}"' for entry in found)] if found else []


def _cue(lines: Sequence[str]) -> str:
    """Whole lines only, since half a sentence is no quote."""
    if not lines:
        return ""
    from memskill import results
    from memskill.search import pack

    kept: list[str] = []
    for line in lines:
        kept += [line] if pack.size("\n".join([*kept, line])) <= _MOST_CUE else []
    return "" if kept in ([_SAVE], [_SAVE_DONE]) else results.inert("\n".join(kept))

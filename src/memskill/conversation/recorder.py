"""The recording side of a conversation: capture each turn, find candidates, and cue the agent to save them."""

from __future__ import annotations

import time

from memskill import clock
from memskill.conversation import statements
from memskill.entry import from_data, to_data
from memskill.storage import sessions, usage
from memskill.text import prompts
from memskill.write import capture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.adapters.clients import Action
    from memskill.conversation.statements import Statement
    from memskill.entry import Entry
    from memskill.storage.sessions import Recording
    from memskill.text.prompts import UserPrompt
    from memskill.write.access import Access

_MOST_CUE = 700
_MOST_CANDIDATES = 20
_SAVE = (
    "memskill: the user said something that may last. If it does, save it now with `remember`, without asking: their "
    "sentence, unchanged, as both text and quote. If it corrects an entry, pass that id as supersedes."
)
_SAVE_DONE = "memskill: this may be worth keeping. If so, save it with `remember`, with the cause if you know it:"
_ANALYSIS = "memskill: your last answer held a comparison or analysis. If it would save time again, {} its conclusion."


class Recorder:
    def __init__(self, access: Access, session: str, client: str, deadline: float) -> None:
        self._access = access
        self._settings = access.settings
        self._session = session
        self._deadline = deadline
        self._name = capture.name(client, session)

    def prompt(self, prompt: UserPrompt) -> tuple[str, bool]:
        """The cue for the agent, and whether it has just saved something or is now asked to."""
        kept = capture.kept(prompt.kept)
        typed = kept if prompt.typed == prompt.kept else capture.kept(prompt.typed)
        with self._file() as file:
            recording = file.load()
            has_saved = 0 < recording.prompted < usage.last_save(self._access.place)
            self._capture(capture.USER, kept)
            found, recording = self._add(recording, self._statements(typed))
            lines, analysis = _to_save(found), recording.analysis
            if analysis == "due" and (has_saved or found or prompts.is_satisfied(typed)):
                analysis = ""
            elif analysis == "due":
                analysis = "told"
                how = "ask once whether to record" if self._settings.get("policy") == "ask" else "record"
                lines.append(_ANALYSIS.format(how))
            file.save(
                recording._replace(
                    name=self._name,
                    started=recording.started or clock.now(),
                    prompted=time.time(),
                    turn=capture.mark_of(capture.USER, kept),
                    analysis=analysis,
                )
            )
        return _cue(lines), has_saved or bool(found)

    def rehearse(self, prompt: UserPrompt) -> str:
        """The cue that `prompt` gives in a new conversation. Nothing is captured or kept."""
        found, _ = self._add(sessions.Recording(), self._statements(capture.kept(prompt.typed)))
        return _cue(_to_save(found))

    def action(self, action: Action) -> str:
        """Follow what the agent ran or edited. The cue is for a failure that is now fixed, or a pull request."""
        command, error, edits = action.command, action.error, action.edits
        is_telling = error or "gh pr " in command or sessions.awaits_fix(self._access.place, self._session)
        if not (is_telling and (command or edits) and self._settings.get("extract")):
            return ""
        from memskill.conversation import commands

        with self._file() as file:
            recording = file.load()
            failures, shown = commands.follow(recording.failures, command, error, edits)
            if not error:
                shown += commands.pull_requests(command, action.output)
            found, recording = self._add(recording, shown)
            file.save(recording._replace(failures=tuple(failures)))
        # Under `ask` the agent's own save would wait in the inbox too, so there is nothing to gain from a cue.
        if not found or self._settings.get("policy") == "ask":
            return ""
        return _cue([_SAVE_DONE, *(f"- type {entry.type}: {' '.join(entry.text.split())}" for entry in found)])

    def answer(self, text: str) -> None:
        """Capture the agent's answer, and keep the candidates that it did not save."""
        kept = capture.kept(text)
        with self._file() as file:
            recording = file.load()._replace(turn="")
            self._capture(capture.AGENT, kept)
            if not recording.analysis and self._settings.get("extract") and prompts.is_analysis(kept):
                recording = recording._replace(analysis="due")
            file.save(recording)
        if recording.candidates:
            from memskill.conversation.candidates import Candidates

            Candidates(self._access, self._session).keep(self._deadline)

    def _file(self) -> sessions.RecordingFile:
        return sessions.RecordingFile(self._access.place, self._session, self._deadline)

    def _statements(self, typed: str) -> list[Statement]:
        return statements.in_prompt(self._settings, typed) if self._settings.get("extract") else []

    def _capture(self, speaker: str, text: str) -> None:
        if not self._settings.get("capture"):
            return
        try:
            capture.append(self._access.place, self._name, speaker, text)
        except OSError as error:
            usage.note_fault(f"A turn was not captured: {error.strerror} ({error.filename})")

    def _add(self, recording: Recording, found: Sequence[Statement]) -> tuple[list[Entry], Recording]:
        """Make candidates of the statements that are news to memory and to this conversation."""
        if not found:
            return [], recording
        from memskill.write import intake

        known = {from_data(each).text for each in recording.candidates}
        shelves = self._access.keyword_shelves(self._deadline)
        entries = statements.entries(self._settings, found, self._name, clock.now())
        fresh = [entry for entry in entries if entry.text not in known and intake.is_news(shelves, entry)]
        waiting = (*recording.candidates, *(to_data(entry) | {"folder": self._access.folder} for entry in fresh))
        return fresh, recording._replace(candidates=waiting[-_MOST_CANDIDATES:])


def _to_save(found: Sequence[Entry]) -> list[str]:
    if not found:
        return []
    return [_SAVE, *(f'- type {entry.type}: "{entry.quote}"' for entry in found)]


def _cue(lines: Sequence[str]) -> str:
    """Whole lines only, since half a sentence is no quote."""
    if not lines:
        return ""
    from memskill import results
    from memskill.search import pack

    kept: list[str] = []
    for line in lines:
        if pack.size("\n".join([*kept, line])) <= _MOST_CUE:
            kept.append(line)
    return "" if kept in ([_SAVE], [_SAVE_DONE]) else results.inert("\n".join(kept))

"""The recording side of a conversation: capture each turn, find candidates, and cue the agent to save them."""

from __future__ import annotations

import json
import time

from memskill import clock, results
from memskill.conversation import classifier, statements
from memskill.entry import from_data, to_data
from memskill.search.engine import NEVER
from memskill.storage import repository, sessions, usage
from memskill.storage.settings import OFF
from memskill.text import prompts
from memskill.write import capture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.adapters.clients import Action
    from memskill.conversation.classifier import Scores
    from memskill.conversation.statements import Sentence, Statement
    from memskill.entry import Entry
    from memskill.results import Reply
    from memskill.storage.sessions import Context, Recording
    from memskill.text.prompts import UserPrompt
    from memskill.write.access import Access

_MOST_CUE = 900
_MOST_CANDIDATES = 20
_SAVE = (
    "memskill: if what the user said may last beyond this task, `remember` it without asking, with their sentence as "
    "quote, as text too if it stands alone, and supersedes if it corrects an entry."
)
_SAVE_DONE = "memskill: this may be worth keeping. If so, save it with `remember`, with the cause if you know it:"
_ANALYSIS = "memskill: your last answer held a comparison or analysis. If it would save time again, {} its conclusion."
_SATISFIED = "memskill: the user seems satisfied. If this task taught something that would save time again, {}"
_HOW = 'with memskill\'s `remember` tool, or with: memskill remember "what worked, and why" --title "a short title"'
_BARE_SKILL = "The skill {0} has no experience yet: offer to record some, with --skill {0}"


class Recorder:
    def __init__(self, access: Access, session: str, client: str, deadline: float) -> None:
        self._access = access
        self._settings = access.settings
        self._session = session
        self._deadline = deadline
        self._name = capture.name(client, session)
        self._sentences: list[Sentence] = []  # of the prompt
        self._is_trial = self._is_analysis_due = False
        self._has_saved = False  # whether the agent did in the turn before it

    def prompt(self, prompt: UserPrompt, *, is_trial: bool = False) -> None:
        """Capture it. The cue comes after recall, which may load the model.

        A trial is of a new conversation, and keeps nothing.
        """
        kept = capture.kept(prompt.kept)
        self._is_trial = is_trial
        self._sentences = statements.sentences(kept if prompt.typed == prompt.kept else capture.kept(prompt.typed))
        if not is_trial:
            self._begin_turn(kept)

    def cue(self, reply: Reply, before: Context, context: Context) -> tuple[Reply, Context]:
        """Add the prompt's cue to what recall gave, which took the context from `before`.

        Only what is no hook has the time to load the model for it.
        """
        scores = classifier.score(
            statements.to_score(self._sentences), self._settings.get("model"), may_load=self._deadline == NEVER
        )
        is_satisfied = statements.is_satisfied(self._sentences, scores)
        found, lines = self._statements(scores), []
        is_recorded = self._has_saved or any(each.is_candidate or each.is_requested for each in found)
        if self._is_analysis_due:
            if not (is_recorded or is_satisfied):
                lines.append(_ANALYSIS.format("ask once whether to record" if self._asks else "record"))
            with self._file() as file:
                file.save(file.load()._replace(analysis="told" if lines else ""))
        if is_satisfied:
            # Praise is about the task before it, so it leaves that task's keywords in place.
            context = context._replace(keywords=before.keywords or context.keywords)
        if is_satisfied and not (is_recorded or before.cued):
            from memskill.search import categories

            reply = reply._replace(suggestion=categories.suggestion(self._access.place.root, context.keywords))
            lines += self._after_praise(context.bare_skills, reply.suggestion)
            context = context._replace(bare_skills=())
        cued = is_satisfied or ((before.cued or is_recorded) and not reply.keywords)
        return _with_cue(reply, [*lines, self._to_save(found)]), context._replace(cued=cued)

    def action(self, action: Action, reply: Reply) -> Reply:
        """Follow what the agent ran or edited. Add a cue for a failure that is now fixed, or a pull request."""
        command, error, edits = action.command, action.error, action.edits
        is_telling = error or "gh pr " in command or sessions.awaits_fix(self._access.place, self._session)
        if not (is_telling and (command or edits) and self._settings.get("extract")):
            return reply
        from memskill.conversation import commands

        with self._file() as file:
            recording = file.load()
            failures, shown = commands.follow(recording.failures, command, error, edits)
            if not error:
                shown += commands.pull_requests(command, action.output)
            found, recording = self._add(recording, shown)
            file.save(recording._replace(failures=tuple(failures)))
        # Under `ask` the agent's own save would wait in the inbox too, so there is nothing to gain from a cue.
        if not found or self._asks:
            return reply
        return _with_cue(reply, [_SAVE_DONE, *(f"- type {each.type}: {' '.join(each.text.split())}" for each in found)])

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

    def _begin_turn(self, kept: str) -> None:
        repo = repository.around(self._access.place.project)
        with self._file() as file:
            recording = file.load()
            self._has_saved = 0 < recording.prompted < usage.last_save(self._access.place)
            self._is_analysis_due = recording.analysis == "due"
            self._capture(capture.USER, kept)
            file.save(
                recording._replace(
                    name=self._name,
                    started=recording.started or clock.now(),
                    branch=repo.branch if repo else "",
                    prompted=time.time(),
                    turn=capture.mark_of(capture.USER, kept),
                )
            )

    def _file(self) -> sessions.RecordingFile:
        return sessions.RecordingFile(self._access.place, self._session, self._deadline)

    @property
    def _asks(self) -> bool:
        return bool(self._settings.get("policy") == "ask")

    def _statements(self, scores: Sequence[Scores]) -> list[Statement]:
        """Those to cue. The new candidates among them are kept for the end of the turn."""
        if not self._settings.get("extract"):
            return []
        found = statements.find(self._sentences, scores, statements.patterns_of(self._settings))
        found = [each for each in found if self._type(each) != "none"]
        candidates = [each for each in found if each.is_candidate]
        if not candidates:
            # A cue alone is too common to be worth a look into memory.
            return found
        if self._is_trial:
            fresh, _ = self._add(sessions.Recording(), candidates)
        else:
            with self._file() as file:
                fresh, recording = self._add(file.load(), candidates)
                file.save(recording)
        news = {entry.quote for entry in fresh}
        return [each for each in found if each.text in news or each.is_requested]

    def _type(self, statement: Statement) -> str:
        return str(self._settings.get(f"route.{statement.kind}"))

    def _to_save(self, found: Sequence[Statement]) -> str:
        """One line, with as many of the sentences as fit whole, since half of one is no quote."""
        line = _SAVE if found else ""
        for each in found:
            longer = f'{line} Type {self._type(each)}: "{each.text}"'
            line = longer if _fits(longer) else line
        return line

    def _after_praise(self, bare_skills: Sequence[str], suggestion: tuple[str, tuple[str, ...]] | None) -> list[str]:
        step = f"record it {_HOW}"
        if self._asks:
            step = f'show the text, and ask once whether to record it. On a yes, do so {_HOW} --quote "their answer"'
        lines = [_SATISFIED.format(step), *map(_BARE_SKILL.format, bare_skills)]
        if suggestion:
            name, words = suggestion
            lines.append(f'No category fits. Suggest a new one: --category {name} --tag "{", ".join(words)}"')
        return lines

    def _capture(self, speaker: str, text: str) -> None:
        if not self._settings.get("capture"):
            return
        try:
            capture.append(self._access.place, self._name, speaker, text)
        except OSError as error:
            usage.note_fault(f"A turn was not captured: {error.strerror} ({error.filename})")
        if text and self._settings.get("reflect.command") != OFF:
            from memskill.conversation import due

            due.mark(self._access.place, self._settings, self._name)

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


def _fits(cue: str) -> bool:
    return len(json.dumps(results.inert(cue), ensure_ascii=False).encode("utf-8", "replace")) <= _MOST_CUE


def _with_cue(reply: Reply, lines: Sequence[str]) -> Reply:
    """With as many whole lines as fit."""
    kept: list[str] = []
    for line in filter(None, lines):
        if _fits("\n".join([*kept, line])):
            kept.append(line)
    if kept in ([], [_SAVE_DONE]):
        return reply
    return reply._replace(text="\n\n".join(filter(None, (reply.text, results.inert("\n".join(kept))))), cue=True)

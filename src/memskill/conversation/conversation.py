"""One conversation with an agent: what memory gives it at a start, a prompt and an action, and what it takes back.

`search/offering.py` chooses the entries, and `recorder.py` does the recording. This file holds the state between
events. Each event works under the context's lock, so that two hooks for one event say a thing once.
"""

from __future__ import annotations

import os
import time

from memskill import kinds
from memskill.results import KEYWORDS_ONLY, Hit, Notice, Reply
from memskill.storage import sessions, usage
from memskill.storage.sessions import Context
from memskill.text import prompts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.adapters.clients import Action
    from memskill.conversation.candidates import Candidates
    from memskill.conversation.recorder import Recorder
    from memskill.reports.conversation import CoreTrial, PromptTrial, Recent
    from memskill.search.library import Library
    from memskill.search.offering import Offer
    from memskill.text.prompts import UserPrompt
    from memskill.write.access import Access

_NOT_SET_UP = (
    "memskill: this project has a memory vault that was not set up on this machine, so nothing is recalled from it. "
    "If the user trusts it, they can run `memskill init`."
)
_STATELESS = Notice(code="no-state", message="The state folder cannot be written, so entries may be offered again.")
# Two hook files that both fire for one compaction do so within this long.
_SAME_EVENT_SECONDS = 5
_PREVIEW_SECONDS = 0.4  # of the little that a client gives its last hook
_HOOK_IS_LIVE_SECONDS = 3600


class Conversation:
    def __init__(
        self, access: Access, session: str, deadline: float = float("inf"), context: str = "", client: str = ""
    ) -> None:
        """`context` tells apart the contexts of one session, such as a subagent's. Only a hook names a `client`."""
        self._access = access
        self._settings = settings = access.settings
        self._session = session
        self._context_name = session + context if session else ""
        self._client = client
        self._deadline = deadline
        self._budget: int = settings.get("recall.budget")
        is_on = os.environ.get("MEMSKILL_DISABLE", "0") in ("", "0") and bool(settings.get("enabled"))
        # A vault that was not set up on this machine is only mentioned.
        self._readable = [place for place in access.places() if settings.trusted or place != access.place]
        self._reads = is_on and bool(self._readable)
        self.is_recorded = self._reads and settings.trusted
        self._listens = self._reads or (is_on and not settings.trusted)

    def start(self, *, is_new: bool, is_compacted: bool = False) -> Reply:
        """The brief and the core. With `is_new`, the agent has lost what it was given before."""
        if not self._listens:
            return Reply()
        with self._file() as file:
            reply, context = Reply(), self._load(file)
            if self._reads:
                self._refresh_other_rules(self._client)
                context = _renewed(context)._replace(is_compacted=is_compacted) if is_new else context
                reply, context = self._core(context, is_start=True, is_under_way=is_compacted)
            reply, context = self._with_set_up_notes(reply, context)
            return self._finish(file, reply, context)

    def start_subagent(self) -> Reply:
        """The core, as chosen for the conversation that it works for. The brief is not its concern."""
        if not self._reads:
            return Reply()
        with sessions.ContextFile(self._access.place, self._session, self._deadline) as file:
            parent = file.load()
        with self._file() as file:
            context = self._load(file)._replace(keywords=parent.keywords, near=parent.near, told=("brief",))
            return self._finish(file, *self._offer_core(context, is_under_way=True))._replace(line="")

    def prompt(
        self, text: str, skills: Sequence[str] = (), *, is_subagent: bool = False, may_start: bool = False
    ) -> Reply:
        """The entries that a prompt calls for, and any cue to record. With `may_start`, no start event came first."""
        if not self._listens:
            return Reply()
        prompt = prompts.read(text)
        if is_subagent:
            # Its task is another agent's words, which only drive its own recall.
            prompt = prompt._replace(typed="")
        if self._client:
            # Noted even if empty: while a hook is known to listen, an agent's report of a quote does not count.
            sessions.note_prompt(self._access.place, prompts.abridged(prompt.typed), self._session)
        if is_subagent and not prompt.kept:
            return Reply()
        with self._file() as file:
            reply, context = Reply(), self._load(file)
            if is_subagent and not context.begun:
                context = context._replace(core_is_due=True)
            elif may_start and not context.begun:
                context = context._replace(start_is_due=True)
            if not (context.begun or "brief" in context.told):
                self._refresh_other_rules(self._client)
            is_due = context.start_is_due or context.core_is_due or context.waiting
            if self._reads and (prompt.kept or skills or is_due):
                reply, context = self._for_prompt(context, prompt, skills, is_subagent=is_subagent)
            reply, context = self._with_set_up_notes(reply, context)
            return self._finish(file, reply, context)

    def action(self, action: Action, *, later: bool) -> Reply:
        """The entries that a tool call brings, and any cue to record. With `later`, entries wait for a prompt."""
        from memskill.search import offering

        if not self._reads:
            return Reply()
        self._access.without_model = True
        with self._file() as file:
            context = self._load(file)
            if context.start_is_due and not later:
                # It was compacted in the middle of a task, and no prompt may follow. The core fills this answer.
                reply, context = self._core(context, is_start=True, is_under_way=True)
            else:
                project, budget = self._access.place.project, self._budget
                offer = offering.for_action(
                    self._library(), context, action, project, budget=budget, deadline=self._deadline, later=later
                )
                reply, context = self._learned(offer)
            reply = self._finish(file, reply, context)
        recorder = self._recorder()
        return recorder.action(action, reply) if recorder else reply

    def before_action(self, action: Action) -> Reply:
        """Whether to hold a tool call, and the rules that are the reason."""
        from memskill.search import offering

        if not self._reads or not self._settings.get("hold"):
            return Reply()
        self._access.without_model = True
        with self._file() as file:
            project = self._access.place.project
            offer = offering.before_action(self._library(), self._load(file), action, project, budget=self._budget)
            # Unless the hold can be noted, the same call would be held for ever.
            return self._finish(file, offer.reply, offer.context) if file.save(offer.context) else Reply()

    def answer(self, text: str, *, is_over: bool = True) -> None:
        """Take the agent's last answer of a turn."""
        self._access.without_model = True
        if self._listens:
            sessions.note_answer(self._access.place, text, self._session, is_over=is_over)
        if recorder := self._recorder():
            recorder.answer(text)

    def stop(self, *, is_last: bool) -> None:
        """At the end of a turn, put what was changed on disk into history, so that it can be undone."""
        if not self.is_recorded:
            return
        from memskill.conversation import sweep

        if not self._access.fallback:
            from memskill.brief import visits

            visits.note(self._access)
        sweep.secure(self._access)
        if is_last:
            from memskill.curate import preview

            preview.preview_at_end(self._access, min(self._deadline, time.monotonic() + _PREVIEW_SECONDS))

    def forget_context(self) -> None:
        """The agent has lost what it was given, so the next prompt or tool call brings what a start brings."""
        if self._reads:
            with self._file() as file:
                file.save(_renewed(self._load(file))._replace(start_is_due=True, is_compacted=True))

    def note_summary(self, summary: str) -> None:
        """For a client that announces no compaction: a summary that is new in the context tells of one."""
        if not self._reads:
            return
        with self._file() as file:
            if (context := self._load(file)).summary != summary:
                file.save(_renewed(context)._replace(start_is_due=True, is_compacted=True, summary=summary))

    def brief(self) -> str:
        """What a start gives, for an agent that asks for it. It leaves the conversation's state alone."""
        return self._core(Context(), is_start=False, is_under_way=True)[0].text

    def try_prompt(self, text: str) -> PromptTrial:
        """What a prompt would bring to a conversation that was given nothing yet, and why. It leaves no trace."""
        from memskill.conversation import trial

        prompt, reply = prompts.read(text), Reply()
        if self._reads:
            offer = self._recall(Context(), _abridged(prompt), ())
            reply, context = offer.reply, offer.context
            if recorder := self._recorder():
                recorder.prompt(prompt, is_trial=True)
                reply, _ = recorder.cue(reply, Context(), context)
        if self._listens and not self._settings.trusted:
            reply = reply._replace(text=_paragraphs(reply.text, _NOT_SET_UP))
        return trial.explained(self._access, self._readable if self._reads else [], prompt.kept, reply)

    def try_start(self, prompt: str = "", client: str = "") -> CoreTrial:
        """The core of a new conversation with this first prompt, in that client. It leaves no trace."""
        from memskill.conversation import trial

        user = self._settings.get("author") if client == "claude" else None
        context = Context(client=client, folder=self._access.folder, has_auto_memory_of=user)
        self._refresh_other_rules(client)
        return trial.core_of(
            self._access, self._library(client) if self._reads else self._access.library([]), context, prompt
        )

    def recent(self) -> list[Recent]:
        """The latest conversations in this project, with what each was given and what it taught."""
        from memskill.conversation import recent

        return recent.conversations(self._access)

    @property
    def candidates(self) -> Candidates:
        """What it has yielded. With no session, that is the conversation with the latest prompt."""
        from memskill.conversation.candidates import Candidates

        return Candidates(self._access, self._session)

    def hook_tells_user(self) -> bool:
        """Whether a hook that shows the user each receipt has run lately."""
        from memskill.adapters.clients import CLIENTS

        names = [name for name, client in CLIENTS.items() if client.tells_user]
        ages = [usage.seconds_since_hook(self._access.place, name) for name in names]
        return any(age is not None and age < _HOOK_IS_LIVE_SECONDS for age in ages)

    def _for_prompt(
        self, context: Context, prompt: UserPrompt, skills: Sequence[str], *, is_subagent: bool
    ) -> tuple[Reply, Context]:
        opening = Reply()
        if context.start_is_due:
            opening, context = self._opening(context._replace(core_is_due=True), is_start=True)
        recorder = self._recorder() if prompt.kept and not is_subagent else None
        if recorder:
            recorder.prompt(prompt)
        prompt, before = _abridged(prompt), context
        reply, context = self._learned(self._recall(context, prompt, skills))
        if recorder:
            reply, context = recorder.cue(reply, before, context)
        return _joined(opening, reply), context._replace(begun=True, renewed_at=0.0, spent=0)

    def _recall(self, context: Context, prompt: UserPrompt, skills: Sequence[str]) -> Offer:
        from memskill.search import offering

        return offering.for_prompt(
            self._library(context.client),
            context,
            prompt,
            skills,
            summaries=self._summaries(prompt),
            budget=self._budget,
            core_budget=self._settings.get("core.budget"),
            deadline=self._deadline,
        )

    def _learned(self, offer: Offer) -> tuple[Reply, Context]:
        """Keep what later cores are chosen by."""
        if self._settings.trusted:
            usage.note_matches(self._access.place, self._session, offer.matched)
            for entry_id in offer.said_again:
                usage.note_said_again(self._access.place, entry_id)
        return offer.reply, offer.context

    def _core(self, context: Context, *, is_start: bool, is_under_way: bool) -> tuple[Reply, Context]:
        opening, context = self._opening(context, is_start=is_start)
        reply, context = self._offer_core(context, is_under_way=is_under_way)
        return _joined(opening, reply), context._replace(start_is_due=False, spent=0)

    def _offer_core(self, context: Context, *, is_under_way: bool) -> tuple[Reply, Context]:
        """Work that `is_under_way` has no first prompt to wait for."""
        from memskill.search import offering

        # A start must not wait for a model. What the prompts were near to stands in for it.
        self._access.without_model = self._access.without_model or bool(self._client)
        prompt, budget = "" if is_under_way else None, self._settings.get("core.budget")
        return offering.for_core(self._library(), context, prompt, budget=budget, deadline=self._deadline)

    def _opening(self, context: Context, *, is_start: bool) -> tuple[Reply, Context]:
        """The brief, once for each context. A start first does what a closed window kept the last stop from doing."""
        from memskill.curate import preview
        from memskill.search import pack

        if is_start and not context.told and self.is_recorded:
            from memskill.conversation import sweep

            sweep.at_start(self._access, self._deadline)
        if "brief" in context.told:
            return Reply(), context
        reply = self._brief_or_inbox(is_start=is_start)
        if is_start and self._access.place in self._readable and (note := preview.take_preview(self._access.place)):
            note = f"memskill: {note}"
            reply = reply._replace(text=_paragraphs(reply.text, note), line=_lines(note, reply.line))
        if context.is_compacted:
            reply = reply._replace(text=_paragraphs(reply.text, self._own_words()))
        spent = pack.size(reply.text) + pack.size(_lines(reply.line, reply.brief))
        return reply, context._replace(told=(*context.told, "brief"), spent=spent)

    def _own_words(self) -> str:
        """A subagent works for another agent, and is not given them."""
        if not (self.is_recorded and self._settings.get("capture") and self._context_name == self._session):
            return ""
        from memskill.conversation import lookback
        from memskill.write import capture

        return lookback.own_words(self._access.place, capture.name(self._client, self._session))

    def _summaries(self, prompt: UserPrompt) -> list[Hit]:
        place = self._access.place
        if not (self.is_recorded and os.path.isdir(os.path.join(place.conversations.root, kinds.SUMMARIES))):
            return []
        from memskill.conversation import lookback

        return lookback.summaries(place, prompt.typed)

    def _brief_or_inbox(self, *, is_start: bool) -> Reply:
        from memskill.search import conflicts

        access = self._access
        is_wanted = self._settings.get("brief.start") or not is_start
        if is_wanted and access.place in self._readable and not access.fallback:
            from memskill.brief.work import Work
            from memskill.reports.work import CHECKPOINT_CUE, for_agent

            brief = Work(access).brief(session=self._session, hook_deadline=self._deadline, mend=is_start).text
            if not brief:
                return Reply()
            return Reply(text=f"{for_agent(brief)}\n{CHECKPOINT_CUE}", brief=f"memskill brief:\n{brief}")
        waiting = conflicts.inbox_size(map(access.shelf, self._readable))
        if not waiting:
            return Reply()
        line = f"memskill: {waiting} {'proposals wait' if waiting > 1 else 'proposal waits'} in `memskill inbox`."
        return Reply(text=line, line=line)

    def _with_set_up_notes(self, reply: Reply, context: Context) -> tuple[Reply, Context]:
        """Say once that the vault was not set up here, or that a setting is wrong."""
        told = context.told
        if not self._settings.trusted and "not-set-up" not in told:
            reply = reply._replace(text=_paragraphs(reply.text, _NOT_SET_UP))
            told += ("not-set-up",)
        if self._settings.problems and "settings" not in told:
            reply = reply._replace(line=_lines(f"memskill: {self._settings.problems[0]}", reply.line))
            told += ("settings",)
        return reply, context._replace(told=told)

    def _finish(self, file: sessions.ContextFile, reply: Reply, context: Context) -> Reply:
        """Save the context, and note the recall. A warning comes once, and only with entries."""
        known = (*context.told, KEYWORDS_ONLY)
        warnings = [warning for warning in reply.warnings if reply.hits and warning.code not in known]
        is_saved = file.save(context._replace(told=(*context.told, *(warning.code for warning in warnings))))
        if reply.hits and not is_saved:
            warnings.append(_STATELESS)
        self._access.note_recall(reply.hits, reply.text, self._session, reply.why)
        if not self._settings.get("notices"):
            reply = reply._replace(line="", brief="")
        return reply._replace(warnings=tuple(warnings))

    def _file(self) -> sessions.ContextFile:
        return sessions.ContextFile(self._access.place, self._context_name, self._deadline)

    def _load(self, file: sessions.ContextFile) -> Context:
        user = self._settings.get("author") if self._client == "claude" else None
        return file.load()._replace(client=self._client, folder=self._access.folder, has_auto_memory_of=user)

    def _library(self, client: str = "") -> Library:
        shelves = self._access.for_recall(self._readable, deadline=self._deadline)
        rules = self._access.place.other_rules(client or self._client)
        if self.is_recorded and os.path.isdir(rules.root):
            shelves.shelves += self._access.library([rules], deadline=self._deadline).shelves
        return shelves

    def _refresh_other_rules(self, client: str) -> None:
        if client and self.is_recorded and not self._access.fallback:
            from memskill.conversation import other_rules

            other_rules.refresh(self._access.place, client)

    def _recorder(self) -> Recorder | None:
        if not self.is_recorded or self._access.fallback:
            return None
        from memskill.conversation.recorder import Recorder

        return Recorder(self._access, self._session, self._client, self._deadline)


def _abridged(prompt: UserPrompt) -> UserPrompt:
    return prompt._replace(kept=prompts.abridged(prompt.kept), typed=prompts.abridged(prompt.typed))


def _renewed(context: Context) -> Context:
    if time.time() - context.renewed_at < _SAME_EVENT_SECONDS:
        return context
    return Context(
        keywords=context.keywords,
        near=context.near,
        client=context.client,
        folder=context.folder,
        bare_skills=context.bare_skills,
        has_auto_memory_of=context.has_auto_memory_of,
        renewed_at=time.time(),
    )


def _joined(opening: Reply, reply: Reply) -> Reply:
    text, line = _paragraphs(opening.text, reply.text), _lines(reply.line, opening.line)
    return reply._replace(text=text, line=line, brief=opening.brief)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))

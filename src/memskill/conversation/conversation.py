"""One conversation with an agent: what each of its events brings out of memory, and the state between them."""

from __future__ import annotations

import os
import time

from memskill.conversation import opening, warm
from memskill.results import KEYWORDS_ONLY, Notice, Reply
from memskill.storage import sessions
from memskill.storage.sessions import Context
from memskill.text import prompts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from memskill.conversation.recorder import Recorder
    from memskill.storage.places import Place
    from memskill.text.prompts import Prompt
    from memskill.write.access import Access

    Step = Callable[[Context], tuple[Reply, Context]]

_NOT_SET_UP = (
    "memskill: this project has a memory vault that was not set up on this machine, so nothing is recalled from it. "
    "If the user trusts it, they can run `memskill init`."
)
_STATELESS = Notice(code="no-state", message="The state folder cannot be written, so entries may be offered again.")
# Two hook files that both fire for one compaction do so within this long.
_SAME_EVENT_SECONDS = 5
_PREVIEW_SECONDS = 0.4  # of the little that a client gives its last hook


class Conversation:
    def __init__(self, access: Access, session: str, deadline: float, context: str = "", client: str = "") -> None:
        """`context` tells apart those of one conversation that were offered different things, such as a subagent."""
        self._access = access
        self._context = session and session + context
        self._session = session
        self._client = client
        self._deadline = deadline
        self._budget: int = access.settings.get("recall.budget")
        self._trusted = access.settings.trusted
        self._on = os.environ.get("MEMSKILL_DISABLE", "0") in ("", "0") and access.settings.get("enabled")
        self._readable: list[Place] = [place for place in access.places() if self._trusted or place != access.place]
        self._writes = bool(self._on and self._trusted and self._readable)

    def _recorder(self) -> Recorder | None:
        if not self._writes or self._access.fallback:
            return None
        from memskill.conversation.recorder import Recorder

        return Recorder(self._access, self._session, self._client, self._deadline)

    def start(self, *, is_new: bool) -> Reply:
        """The brief, and the standing preferences."""

        def step(context: Context) -> tuple[Reply, Context]:
            return self.brief(_renewed(context) if is_new else context, is_start=True)

        return self._run(step, mention=True)

    def brief(self, context: Context, *, is_start: bool = False) -> tuple[Reply, Context]:
        from memskill.search import offering

        first, context = self._news(context, is_start=is_start)
        shelves = self._access.library(self._readable, deadline=self._deadline)
        packed, context = offering.offer(shelves, context, offering.standing(shelves), budget=self._budget, links=False)
        reply = Reply(text=packed.text, line=offering.line(packed), hits=packed.hits)
        return opening.joined(first, reply), context._replace(start_is_due=False, spent=0)

    def _news(self, context: Context, *, is_start: bool) -> tuple[Reply, Context]:
        if is_start and not context.told:
            self._recover()
        return opening.news(self._access, self._readable, context, self._session, self._deadline, is_start=is_start)

    def forget_context(self, *, start_is_due: bool = False) -> None:
        """The agent has lost what it was offered, so each entry may be offered again."""
        self._run(lambda context: (Reply(), _renewed(context)._replace(start_is_due=start_is_due)))

    def prompt(
        self,
        text: str,
        skills: Sequence[str] = (),
        *,
        hooked: bool = False,
        is_subagent: bool = False,
        may_start: bool = False,
    ) -> Reply:
        """`hooked`: a hook saw it, so what was typed may be quoted. `may_start`: the client has no start event."""
        whole = prompts.read(text)
        if is_subagent:
            # Its task is another agent's words, which only drive its own recall.
            whole = whole._replace(typed="")
        prompt = _abridged(whole)
        if hooked and self._on and (self._readable or not self._trusted):
            # Noted even if empty: while a hook is known to listen, an agent's report of a quote does not count.
            sessions.note_prompt(self._access.place, prompt.typed, self._session)
        if is_subagent and not prompt.kept:
            return Reply()
        recorder = self._recorder() if prompt.kept and not is_subagent else None

        def step(context: Context) -> tuple[Reply, Context]:
            context = context._replace(start_is_due=context.start_is_due or (may_start and not context.begun))
            if not (prompt.kept or skills or context.start_is_due or context.waiting):
                return Reply(), context
            first, context = self._news(context, is_start=True) if context.start_is_due else (Reply(), context)
            cue, is_recorded = recorder.prompt(whole) if recorder else ("", False)
            # Praise calls for a reminder only if nothing was recorded.
            context = context._replace(cued=context.cued or is_recorded, spent=context.spent + len(cue.encode()))
            asked = warm.ask(self._access, context, prompt, skills) if hooked else None
            reply, context = asked or self.think(context, prompt, skills)
            return _cued(opening.joined(first, reply), cue), context._replace(begun=True, renewed_at=0.0, spent=0)

        return self._run(step, mention=True)

    def think(self, context: Context, prompt: Prompt, skills: Sequence[str]) -> tuple[Reply, Context]:
        """The loop itself. It writes nothing, so a warm server can run it for a hook."""
        from memskill.search import offering

        access = self._access
        policy = access.settings.get("policy") if self._trusted and not access.fallback else ""
        shelves = access.library(self._readable, deadline=self._deadline)
        return offering.for_prompt(
            shelves, context, prompt, skills, budget=self._budget, policy=policy, deadline=self._deadline
        )

    def rehearse(self, prompt: Prompt) -> tuple[Reply, list[Place]]:
        """What a prompt brings to a conversation that was offered nothing, and from where. It leaves no trace."""
        if not self._on:
            return Reply(), []
        cue = recorder.rehearse(prompt) if (recorder := self._recorder()) else ""
        context = Context(cued=bool(cue), spent=len(cue.encode()))
        reply = _cued(self.think(context, _abridged(prompt), ())[0], cue) if self._readable else Reply()
        mention = "" if self._trusted else _NOT_SET_UP
        return reply._replace(text="\n\n".join(filter(None, (reply.text, mention)))), self._readable

    def tool(self, skills: Sequence[str], files: Sequence[str], error: str, *, later: bool) -> Reply:
        """With `later`, the client cannot be told now, so what is found comes with the next prompt."""
        from memskill.search import offering

        def step(context: Context) -> tuple[Reply, Context]:
            self._access.without_model = True
            shelves = self._access.library(self._readable, deadline=self._deadline)
            experience, context = offering.experience(shelves, context, skills)
            found = offering.fixes(shelves, error, self._deadline) if error else []
            found += offering.anchored(shelves, self._access.place.project, files) if files else []
            hits, beyond = [*found[: offering.MOST_HITS], *experience], found[offering.MOST_HITS :]
            if later:
                return Reply(), context._replace(
                    waiting=tuple(dict.fromkeys((*context.waiting, *(h.entry.id for h in hits))))
                )
            packed, context = offering.offer(shelves, context, hits, budget=self._budget, beyond=beyond, links=False)
            return Reply(text=packed.text, line=offering.line(packed), hits=packed.hits), context

        return self._run(step)

    def command(self, reply: Reply, command: str, output: str, error: str, edits: Sequence[str]) -> Reply:
        """Follow what the agent ran or edited, and add any cue to the reply that it gets."""
        self._access.without_model = True
        return _cued(reply, recorder.action(command, output, error, edits)) if (recorder := self._recorder()) else reply

    def answered(self, answer: str, *, is_over: bool = True) -> None:
        """Capture the final answer, and keep the candidates that the agent left."""
        self._access.without_model = True
        if self._on and (self._readable or not self._trusted):
            sessions.note_answer(self._access.place, answer, self._session, is_over=is_over)
        if recorder := self._recorder():
            recorder.answer(answer)

    def checkpoint(self) -> None:
        """Put what was changed on disk into history, so that it can be undone even if no write follows."""
        if self._writes:
            from memskill.conversation import hand_edits

            opening.leave(self._access)
            hand_edits.secure(self._access)

    def _recover(self) -> None:
        """What a closed window or a crash kept the last stop from doing."""
        if self._writes:
            from memskill.conversation import hand_edits, sweeping

            if (changed := hand_edits.secure(self._access, deadline=self._deadline)) is not None:
                sweeping.recovered(self._access, changed, self._deadline)

    def preview_upkeep(self) -> None:
        """At the end, note what `consolidate` could do, for the next start to mention."""
        if self._on and self._trusted and self._readable:
            from memskill.curate.preview import preview_at_end

            preview_at_end(self._access, min(self._deadline, time.monotonic() + _PREVIEW_SECONDS))

    def _run(self, step: Step, *, mention: bool = False) -> Reply:
        """Run a step on the conversation's state, under its lock, so that two hooks for one event say a thing once."""
        access = self._access
        if not self._on or (self._trusted and not self._readable):
            return Reply()
        with sessions.ContextFile(access.place, self._context, self._deadline) as held:
            context = held.load()._replace(
                has_auto_memory_of=access.settings.get("author") if self._client == "claude" else None
            )
            reply, context = step(context) if self._readable else (Reply(), context)
            fresh = _news_among(reply.warnings, context.told) if reply.hits and reply.warnings else ()
            told = [notice.code for notice in fresh]
            if mention and not self._trusted and "not-set-up" not in context.told:
                reply = reply._replace(text="\n\n".join(filter(None, (reply.text, _NOT_SET_UP))))
                told.append("not-set-up")
            if mention and access.settings.problems and "settings" not in context.told:
                reply = reply._replace(line=f"memskill: {access.settings.problems[0]}\n{reply.line}".rstrip())
                told.append("settings")
            if not held.save(context._replace(told=(*context.told, *told))) and reply.hits:
                fresh += (_STATELESS,)
        access.note_recall(reply.hits, reply.text)
        return reply._replace(line=reply.line if access.settings.get("notices") else "", warnings=fresh)


def _abridged(prompt: Prompt) -> Prompt:
    return prompt._replace(kept=prompts.abridged(prompt.kept), typed=prompts.abridged(prompt.typed))


def _renewed(context: Context) -> Context:
    if time.time() - context.renewed_at < _SAME_EVENT_SECONDS:
        return context
    return Context(
        keywords=context.keywords,
        bare_skills=context.bare_skills,
        has_auto_memory_of=context.has_auto_memory_of,
        renewed_at=time.time(),
    )


def _cued(reply: Reply, cue: str) -> Reply:
    return reply._replace(text="\n\n".join(filter(None, (reply.text, cue))), cue=True) if cue else reply


def _news_among(warnings: Sequence[Notice], told: Sequence[str]) -> tuple[Notice, ...]:
    return tuple(warning for warning in warnings if warning.code not in (*told, KEYWORDS_ONLY))

"""A run of reflection: what is to be read, by which program, within the daily cap, and what the user is told."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from memskill import messages
from memskill.adapters import headless
from memskill.errors import MemskillError, NoVaultError, ReflectionError, RefusedError, UsageError
from memskill.reflection import answer, material, request, triggers
from memskill.reflection.reader import REVIEWS, Reader
from memskill.reports.conversation import Reflected, ReflectionCost
from memskill.results import Notice
from memskill.storage import reflections, usage
from memskill.storage.settings import OFF
from memskill.text import terms
from memskill.write import capture, policy
from memskill.write.access import Access

_COMMAND = "reflect.command"
_RETRY_SECONDS, _MOST_RETRY_SECONDS = 900, 86400
_WAIT_SECONDS = 10
_UNCAPPED = 10**9
_OTHER_PROVIDER = (
    "{0} was not read, as its client was set up for another provider than it would be from here. "
    "To send it all the same: memskill reflect --session {0}"
)


class _CappedError(ReflectionError):
    """The day's requests are used up, which is no fault of a conversation."""


class Reflector:
    def __init__(self, access: Access) -> None:
        self._is_users = access.by == policy.USER
        self._progress = access.progress
        # What a model answers is an agent's word, whoever started the run.
        self._access = Access.around(access.place, by=policy.AGENT, folder=access.folder)
        self._access.fallback = access.fallback
        self._place, self._settings = access.place, access.settings
        self._command: str = self._settings.get(_COMMAND) or OFF
        self._most: int = self._settings.get("reflect.daily")
        self._past: list[Reader] = []

    @property
    def is_on(self) -> bool:
        return self._command != OFF and bool(self._settings.get("capture"))

    def is_to_offer(self, wired: Sequence[str]) -> bool:
        """Whether `init` has yet to ask, and a client with a preset is wired now or has been used here."""
        is_undecided = self._settings.level(_COMMAND) == "default" and bool(self._settings.get("capture"))
        return is_undecided and bool(self._usual_client() or headless.PROVIDERS.keys() & wired)

    def status(self) -> dict[str, Any]:
        """With the keys that `status --json` prints."""
        return {
            "on": self.is_on,
            "command": self._command,
            "waiting": len(reflections.marked(self._place, idle_only=False)),
            "today": reflections.requests_today(),
            "daily": self._most,
            "last": reflections.last_run(self._place) or None,
        }

    def run(self, session: str = "") -> Reflected:
        """With no conversation named: all that wait, or else the latest, and then the entries with no triggers."""
        self.require_on()
        with reflections.lock(self._place, _WAIT_SECONDS):
            marked = reflections.marked(self._place, idle_only=False)
            names = headless.reachable(self._command, marked)
            # Nothing says where an unmarked conversation was sent, so that is the user's to judge.
            may_choose = self._is_users or self._command != headless.OWN_CLIENT
            if session:
                reader = self._named(session)
                if not may_choose and reader.name not in names and reader.batches():
                    raise RefusedError(f"Only the user can have {reader.name} read, as it may go to another provider.")
                return self._read([reader], self._most)
            notices = (_OTHER_PROVIDER.format(name) for name in marked if name not in names)
            done = Reflected(warnings=tuple(Notice(code="not-reflected", message=each) for each in notices))
            if not marked and may_choose:
                names = capture.names(self._place)[-1:]
            done += self._read(self._readers(names), self._most)
            return done if done.error else done + self._give_triggers(self._usual_client())

    def run_due(self) -> Reflected:
        """For the process that a hook starts: the conversations that have ended or gone idle."""
        self.require_on()
        done, tried = Reflected(), set[str]()
        with reflections.lock(self._place, _WAIT_SECONDS):
            # Others may end meanwhile, and their own runs find this one under way.
            while not done.error and (names := [name for name in self._due() if name not in tried]):
                tried.update(names)
                done += self._read(self._readers(names), self._most)
            if done.conversations and not done.error:
                done += self._give_triggers(capture.client_of(done.conversations[-1]))
        return done

    def plan_past(self, *, conversations: bool, reviews: bool) -> ReflectionCost:
        """Gather what `run_past` is to read, and say what that would send."""
        self.require_on()
        names = capture.names(self._place) if conversations else []
        readers = self._readers([name for name in names if headless.serves(self._command, capture.client_of(name))])
        comments = 0
        if reviews:
            if not headless.serves(self._command, self._usual_client()):
                raise UsageError(headless.NO_CLIENT)
            readers.append(Reader(self._access, REVIEWS, material.of_reviews(self._access)))
            comments = sum(map(len, readers[-1].batches()))
        self._past = readers
        sizes = {reader.name: found for reader in readers if (found := reader.sizes())}
        unserved = {capture.client_of(name) for name in names} - {self._client(reader) for reader in readers}
        return ReflectionCost(
            conversations=len(sizes.keys() - {REVIEWS}),
            comments=comments,
            requests=sum(map(len, sizes.values())),
            tokens=sum(map(sum, sizes.values())),
            programs=tuple({self._program(each): None for each in readers if each.name in sizes}),
            warnings=tuple(map(_not_served, sorted(unserved))),
        )

    def run_past(self) -> Reflected:
        """The oldest first. The user was told the cost, so the daily cap does not hold."""
        with reflections.lock(self._place, _WAIT_SECONDS):
            return self._read(self._past, _UNCAPPED)

    def request(self, session: str = "") -> str:
        """For the agent in a conversation to answer by itself, which needs no program. Empty if all is read."""
        self._require_capture()
        with reflections.lock(self._place, _WAIT_SECONDS):
            return self._named(session).next_request() if session or capture.names(self._place) else ""

    def take_answer(self, printed: str, session: str = "") -> Reflected:
        self._require_capture()
        with reflections.lock(self._place, _WAIT_SECONDS):
            return self._told(self._named(session).answered(printed))

    def _require_capture(self) -> None:
        self._access.writer_for()
        if not self._settings.trusted:
            raise NoVaultError("This vault was not set up on this machine. Run `memskill init`.")
        if not self._settings.get("capture"):
            raise UsageError("With capture off there is no reflection. Only the user can turn capture on.")

    def require_on(self) -> None:
        self._require_capture()
        if not self.is_on:
            raise UsageError(
                "Reflection is off. It spends the user's quota, so only they can turn it on: "
                f"memskill config {_COMMAND} {headless.OWN_CLIENT}"
            )

    def _named(self, session: str) -> Reader:
        """By its name in the log or its client's id for it; by default the latest."""
        for name in reversed(capture.names(self._place)):
            if not session or session == name or name == capture.name(capture.client_of(name), session):
                return Reader(self._access, name)
        if session:
            raise UsageError(f"No conversation {session!r} was captured here. Leave it out for the latest ones.")
        raise UsageError("No conversation was captured here yet. `memskill doctor` checks the hooks.")

    def _readers(self, names: Sequence[str]) -> list[Reader]:
        return [Reader(self._access, name) for name in names]

    def _due(self) -> list[str]:
        return headless.reachable(self._command, reflections.marked(self._place, idle_only=True))

    def _usual_client(self) -> str:
        """For what is from no conversation: the client that was last given this project's memory."""
        ages = {name: usage.seconds_since_hook(self._place, name) for name in headless.PROVIDERS}
        return min(((age, name) for name, age in ages.items() if age is not None), default=(0, ""))[1]

    def _client(self, reader: Reader) -> str:
        return self._usual_client() if reader.name == REVIEWS else capture.client_of(reader.name)

    def _program(self, reader: Reader) -> str:
        return self._client(reader) if self._command == headless.OWN_CLIENT else self._command

    def _read(self, readers: Sequence[Reader], most: int) -> Reflected:
        """It stops at the first failure, since the next request would most likely fail too."""
        done = Reflected()
        for number, reader in enumerate(readers, 1):
            client = self._client(reader)
            if not headless.serves(self._command, client):
                done += Reflected(warnings=(_not_served(client),))
                continue
            try:
                for each in reader.read(partial(self._ask, client, most)):
                    done += self._told(each)
            except MemskillError as error:
                # It waits longer after each failure, and behind the others.
                failures = 1 if isinstance(error, _CappedError) else reader.note_failure()
                reflections.put_off(self._place, reader.name, min(_RETRY_SECONDS * 2**failures, _MOST_RETRY_SECONDS))
                return done + self._failed(error)
            if not reader.batches():
                reflections.unmark(self._place, reader.name)
            if self._progress:
                self._progress("Reflecting", number, len(readers))
        return done

    def _give_triggers(self, client: str) -> Reflected:
        done = Reflected()
        if not headless.serves(self._command, client):
            return done
        try:
            for each in triggers.give(self._access, partial(self._ask, client, self._most), is_users=self._is_users):
                done += self._told(each)
        except MemskillError as error:
            return done + self._failed(error)
        return done

    def _ask(self, client: str, most: int, text: str) -> dict[str, Any]:
        if not reflections.take_request(most):
            used = f"Today's cap of {messages.count(most, 'request')} is reached"
            raise _CappedError(f"{used}, so the rest waits for tomorrow. The setting is reflect.daily.")
        note = partial(reflections.note_run, self._place, terms.count_tokens(text))
        # This stays if the process is killed.
        note("The run has not finished.")
        answered = answer.parse(headless.ask(self._settings, client, text, request.SCHEMA))
        note("")
        return answered

    def _failed(self, error: MemskillError) -> Reflected:
        reflections.note_run(self._place, reflections.last_run(self._place).get("tokens", 0), str(error))
        reflections.pause(self._place, _RETRY_SECONDS)
        return Reflected(error=str(error))

    def _told(self, done: Reflected) -> Reflected:
        """Leave a line for a hook to show, unless the user is reading this run's own output."""
        if not self._is_users and self._settings.get("notices"):
            for line in done.lines(may_share=self._access.is_shared):
                usage.note_receipt(self._place, f"memskill: {line}")
        return done


def _not_served(client: str) -> Notice:
    message = f"Conversations from {client} were not read, as there is no preset for it. {headless.ADVICE}"
    return Notice(code="not-reflected", message=message)

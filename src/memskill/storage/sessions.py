"""What lasts from one of a conversation's hooks to the next, each of which is a new process.

A `Context` is what the agent has in view, and lies in the cache. A `Recording` is what the conversation has yielded,
and lies in the vault's private state. So do checksums of what the user lately typed, by which a quote is checked.
"""

from __future__ import annotations

import os
import re
import time

from memskill import clock, ids
from memskill.entry import Value
from memskill.errors import ReadOnlyError
from memskill.storage import files, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from memskill.storage.places import Place

RECORDINGS = "unsaved"
KEPT_SECONDS = 14 * 86400
# With no session id, only a long pause shows that a new conversation has begun.
_ANONYMOUS_SECONDS = 1800

_TYPED = "said.json"
_LATELY_SECONDS = 12 * 3600
_MOST_PROMPTS = 50
_MOST_SENTENCES = 200
# An agent asks its question at the end of its answer.
_MOST_SHOWN = 3000


class SessionState(Value):
    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Keys that another version wrote are passed over."""
        known = {name: value for name, value in data.items() if name in cls._allowed}
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in known.items()})


class Context(SessionState):
    """What one context of a conversation was given, and what it is about."""

    keywords: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()  # those whose experience was looked up
    bare_skills: tuple[str, ...] = ()  # those that had none
    told: tuple[str, ...] = ()  # the codes of the notices that were given
    cued: bool = False  # whether the cue to record was given since the last task
    waiting: tuple[str, ...] = ()  # the ids of entries to offer with the next prompt
    held: tuple[str, ...] = ()  # the ids of the rules for which a call was held
    near: tuple[str, ...] = ()  # the ids of the entries that the prompts came closest to, the latest prompt's first
    core_is_due: bool = False  # whether the next prompt is to bring the rest of the core
    core_tokens: int = 0  # what the core has taken so far
    client: str = ""  # whose hook it is, and `folder` is where that works: they tell which instructions it loads
    folder: str = ""
    has_auto_memory_of: str | None = None  # the user whose auto-memory the client loads by itself
    begun: bool = False  # whether there has been a prompt
    start_is_due: bool = False  # whether the next prompt or tool call must bring what a start brings
    summary: str = ""  # the checksum of the summary that it began with, in a client that announces none
    is_compacted: bool = False  # whether the user's own earlier words are due too
    spent: int = 0  # the bytes of this answer that are taken already
    renewed_at: float = 0.0  # when the agent last lost its context, if no prompt came since


class Recording(SessionState):
    """What a conversation has yielded that is not yet saved or proposed. It outlasts a closed window."""

    session: str = ""
    name: str = ""  # the conversation's name in the private log
    started: str = ""
    branch: str = ""  # at the latest prompt
    prompted: float = 0.0  # when the latest prompt came
    turn: str = ""  # the mark of the prompt that is being answered
    analysis: str = ""  # `due` after an answer that held an analysis, and `told` once the agent was cued to save one
    candidates: tuple[dict[str, Any], ...] = ()  # entries as data, each with the `folder` that the work was in
    failures: tuple[dict[str, Any], ...] = ()  # the commands that failed and have not worked since
    saved: tuple[str, ...] = ()  # the ids of the entries and proposals that the agent made during its turns


class StateFile:
    """A JSON file that no other hook changes inside the `with`. Where it cannot be locked or written, work goes on."""

    def __init__(self, path: str, deadline: float) -> None:
        self.path = path
        self._lock = files.Lock(f"{path}.lock", min(deadline - time.monotonic(), 3))

    def __enter__(self) -> Self:
        self._lock.__enter__()
        self.data = files.read_state(self.path)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.__exit__()

    def write(self, data: dict[str, Any]) -> bool:
        """Return whether that was possible."""
        try:
            files.write_state(self.path, data, sync=False)
        except ReadOnlyError:
            return False
        return True


def _context_path(place: Place, name: str) -> str:
    return os.path.join(user_folders.cache(), "contexts", f"{ids.checksum(place.root + name)}.json")


def in_view(place: Place, session: str, context: str) -> set[str]:
    """The wordings that a context was given, without waiting for its lock."""
    return set(files.read_state(_context_path(place, session + context)).get("offered", ())) if session else set()


def awaits_start(place: Place, session: str, context: str) -> bool:
    return bool(session and files.read_state(_context_path(place, session + context)).get("start_is_due"))


class ContextFile(StateFile):
    def __init__(self, place: Place, session: str, deadline: float) -> None:
        super().__init__(_context_path(place, session), deadline)
        self._is_anonymous = not session

    def load(self) -> Context:
        if self._is_anonymous and time.time() - self.data.get("time", 0) >= _ANONYMOUS_SECONDS:
            return Context()
        return Context.from_data(self.data)

    def save(self, context: Context) -> bool:
        if not self._is_anonymous and context == self.load():
            return True
        is_written = self.write(context._asdict() | {"time": time.time()})
        if is_written and not self.data:
            files.remove_older(os.path.dirname(self.path), KEPT_SECONDS)
        return is_written


class RecordingFile(StateFile):
    def __init__(self, place: Place, session: str, deadline: float) -> None:
        super().__init__(place.state(RECORDINGS, f"{ids.checksum(session)}.json"), deadline)
        self._session = session
        self._failing = _failing_mark(place, session)

    def load(self) -> Recording:
        return Recording.from_data(self.data | {"session": self._session})

    def save(self, recording: Recording) -> None:
        if recording == self.load() or not self.write(recording._asdict()):
            return
        try:
            if recording.failures:
                files.write(self._failing, b"", sync=False)
            else:
                files.remove(self._failing)
        except (ReadOnlyError, OSError):
            return


def _failing_mark(place: Place, session: str) -> str:
    return place.state(RECORDINGS, f"{ids.checksum(session)}.failing")


def awaits_fix(place: Place, session: str) -> bool:
    """Whether a command has failed and not worked since. Every command asks, so it reads nothing."""
    return os.path.exists(_failing_mark(place, session))


def recordings(place: Place) -> list[Recording]:
    """One for each conversation, that with the latest prompt first."""
    folder = place.state(RECORDINGS)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    stored = (files.read_state(os.path.join(folder, name)) for name in names if name.endswith(".json"))
    return sorted((Recording.from_data(data) for data in stored if "session" in data), key=lambda each: -each.prompted)


def note_saved(place: Place, name: str) -> None:
    """A tool call names no session, so it counts for the latest prompt, if that is still being answered."""
    for latest in recordings(place)[:1]:
        with RecordingFile(place, latest.session, time.monotonic() + 1) as file:
            if (recording := file.load()).turn and time.time() - recording.prompted < _LATELY_SECONDS:
                file.save(recording._replace(saved=(*recording.saved, name)))


def expire_recordings(place: Place) -> None:
    files.remove_older(place.state(RECORDINGS), KEPT_SECONDS)


def _sentence_marks(text: str) -> list[str]:
    """Only checksums are kept, so that a secret in a prompt does not reach the disk this way."""
    from memskill.text import prose

    parts = prose.sentences(text.replace("’", "'"), prose.EVERY_STOP)
    # A question keeps its mark: "use npm?" does not say "use npm".
    plain = (" ".join(part.casefold().split()).strip("\"“”'.!。！ ").lstrip("-*• ") for part in parts)
    return [ids.checksum(sentence) for sentence in plain if sentence]


def _pair_marks(text: str) -> set[str]:
    """A mark for each two words in a row. It is so short that the words cannot be worked out from it."""
    words = re.findall(r"\w+", text.casefold())
    return {ids.checksum(" ".join(words[at : at + 2]))[:4] for at in range(len(words) - 1)}


def _recent(data: dict[str, Any]) -> dict[str, Any]:
    """`turns` has, for each checkout, the latest prompt while it is being answered, and the answers around it."""
    since = clock.later(-_LATELY_SECONDS)
    return {
        "prompts": [prompt for prompt in data.get("prompts", []) if prompt[0] >= since],
        "turns": {folder: turn for folder, turn in data.get("turns", {}).items() if turn["time"] >= since},
    }


def note_prompt(place: Place, typed: str, session: str = "") -> None:
    """Note what the user typed. A prompt of which nobody typed anything only shows that a hook is listening."""
    marks = _sentence_marks(typed)
    if len(marks) > _MOST_SENTENCES:
        marks = marks[: _MOST_SENTENCES // 2] + marks[-_MOST_SENTENCES // 2 :]
    with StateFile(place.state(_TYPED), time.monotonic() + 1) as file:
        data = _recent(file.data)
        earlier = [prompt for prompt in data["prompts"] if prompt[1:]]
        data["prompts"] = [*earlier[-_MOST_PROMPTS + 1 :], [clock.now(), *marks]]
        if marks:
            before, shown = data["turns"].get(place.project, {}), []
            if before.get("session") == session:
                # Two hook files may report one prompt.
                shown = before["shown"] if before["prompt"] == marks else before["answer"]
            turn = {"time": clock.now(), "session": session, "prompt": marks, "shown": shown, "answer": []}
            data["turns"][place.project] = turn
        file.write(data)


def note_answer(place: Place, answer: str, session: str, *, is_over: bool) -> None:
    """Note what the agent showed the user. Once the agent's turn is over, so is the force of a yes."""
    with StateFile(place.state(_TYPED), time.monotonic() + 1) as file:
        data = _recent(file.data)
        turn = data["turns"].get(place.project)
        if turn is None or (turn["session"] != session and not turn["prompt"]):
            turn = data["turns"][place.project] = {"session": session, "prompt": [], "shown": [], "answer": []}
        if turn["session"] == session:
            turn["time"] = clock.now()
            if answer:
                turn["answer"] = sorted(_pair_marks(answer[-_MOST_SHOWN:]))
            if is_over:
                turn["prompt"], turn["shown"] = [], []
        file.write(data)


def _typed(place: Place) -> dict[str, Any]:
    return _recent(files.read_state(place.state(_TYPED)))


def is_listening(place: Place) -> bool:
    """Whether a hook has lately seen a prompt in this project."""
    return bool(_typed(place)["prompts"])


def was_typed(place: Place, quote: str) -> bool:
    """Whether the user lately typed a quote, as whole sentences of one prompt."""
    wanted = set(_sentence_marks(quote))
    return bool(wanted) and any(wanted <= set(prompt[1:]) for prompt in _typed(place)["prompts"])


def is_latest_prompt(place: Place, quote: str) -> bool:
    """Whether a quote is from the user's latest prompt, which the agent is still answering."""
    wanted = set(_sentence_marks(quote))
    return bool(wanted) and wanted <= set(_typed(place)["turns"].get(place.project, {}).get("prompt", ()))


def was_shown(place: Place, text: str) -> bool:
    """Whether the answer before the latest prompt had these very words."""
    wanted = _pair_marks(text)
    return bool(wanted) and wanted <= set(_typed(place)["turns"].get(place.project, {}).get("shown", ()))

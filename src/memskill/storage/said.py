"""What the hooks lately saw of this project's conversations, so that an agent's quote of the user can be checked.

Only checksums are kept: a secret in a prompt does not reach the disk this way.
"""

from __future__ import annotations

import re
import time

from memskill import clock, ids
from memskill.errors import ReadOnlyError
from memskill.storage import files, quick_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memskill.storage.places import Place

_FILE = "said.json"
_LATELY = 12 * 3600
_MOST_PROMPTS = 50
_MOST_SENTENCES = 200
# An agent asks its question at the end of its answer.
_MOST_SHOWN = 3000


def _sentences(text: str) -> list[str]:
    """A question keeps its mark: "use npm?" does not say "use npm"."""
    parts = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text.replace("’", "'"))
    plain = (" ".join(part.casefold().split()).strip("\"“”'.!。！ ").lstrip("-*• ") for part in parts)
    return [ids.checksum(sentence) for sentence in plain if sentence]


def _pairs(text: str) -> set[str]:
    """A mark for each two words in a row. It is so short that the words cannot be worked out from it."""
    words = re.findall(r"\w+", text.casefold())
    return {ids.checksum(" ".join(words[at : at + 2]))[:4] for at in range(len(words) - 1)}


def _read(place: Place) -> dict[str, Any]:
    """`turns` has, for each checkout, the latest prompt while it is being answered, and the answers around it."""
    data, since = files.read_state(place.state(_FILE)), clock.later(-_LATELY)
    return {
        "prompts": [prompt for prompt in data.get("prompts", []) if prompt[0] >= since],
        "turns": {folder: turn for folder, turn in data.get("turns", {}).items() if turn["time"] >= since},
    }


def _change(place: Place, change: Callable[[dict[str, Any]], None]) -> None:
    handle = quick_lock.take(place.state(_FILE), time.monotonic() + 1)
    try:
        change(data := _read(place))
        files.write_state(place.state(_FILE), data, sync=False)
    except ReadOnlyError:
        return
    finally:
        quick_lock.release(handle)


def note(place: Place, typed: str, session: str = "") -> None:
    """A prompt of which nobody typed anything only shows that a hook is listening."""
    sentences = _sentences(typed)
    half = _MOST_SENTENCES // 2
    kept = sentences if len(sentences) <= _MOST_SENTENCES else sentences[:half] + sentences[-half:]

    def add(data: dict[str, Any]) -> None:
        earlier = [prompt for prompt in data["prompts"] if prompt[1:]]
        data["prompts"] = [*earlier[-_MOST_PROMPTS + 1 :], [clock.now(), *kept]]
        if kept:
            before = data["turns"].get(place.project, {})
            # Two hook files may report one prompt.
            earlier_answer = "shown" if before.get("prompt") == kept else "answer"
            shown = before[earlier_answer] if before.get("session") == session else []
            turn = {"time": clock.now(), "session": session, "prompt": kept, "shown": shown, "answer": []}
            data["turns"][place.project] = turn

    _change(place, add)


def answered(place: Place, answer: str, session: str, *, is_over: bool) -> None:
    """Once the agent's turn is over, so is the force of a yes."""

    def add(data: dict[str, Any]) -> None:
        turn = data["turns"].get(place.project)
        if turn is None or (turn["session"] != session and not turn["prompt"]):
            turn = data["turns"][place.project] = {"session": session, "prompt": [], "shown": [], "answer": []}
        if turn["session"] == session:
            turn["time"] = clock.now()
            turn["answer"] = sorted(_pairs(answer[-_MOST_SHOWN:])) if answer else turn["answer"]
            turn |= {"prompt": [], "shown": []} if is_over else {}

    _change(place, add)


def is_listening(place: Place) -> bool:
    return bool(_read(place)["prompts"])


def was_typed(place: Place, quote: str) -> bool:
    """Whether the user lately typed a quote, as whole sentences of one prompt."""
    wanted = set(_sentences(quote))
    return bool(wanted) and any(wanted <= set(prompt[1:]) for prompt in _read(place)["prompts"])


def is_latest(place: Place, quote: str) -> bool:
    """Whether a quote is from the user's latest prompt, which the agent is still answering."""
    wanted = set(_sentences(quote))
    return bool(wanted) and wanted <= set(_read(place)["turns"].get(place.project, {}).get("prompt", ()))


def was_shown(place: Place, text: str) -> bool:
    """Whether the answer before the latest prompt had these very words."""
    wanted = _pairs(text)
    return bool(wanted) and wanted <= set(_read(place)["turns"].get(place.project, {}).get("shown", ()))

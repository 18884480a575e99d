"""What reflection keeps between runs, all of it private: which conversations are due, what was read, and how runs went.

A hook only marks its conversation and looks whether any is due, so this stays light.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from memskill import clock
from memskill.errors import ReadOnlyError
from memskill.storage import files, user_folders
from memskill.storage.sessions import SessionState, StateFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from memskill.storage.places import Place

FOLDER = "reflection"
# A conversation that has been silent for this long may never send an end.
IDLE_SECONDS = 1800


class Reading(SessionState):
    """How far one conversation has been read."""

    read: tuple[str, ...] = ()  # the ids of its passages
    failures: int = 0
    # An answer that is paid for and not yet all saved, with the passages and entries that its request had.
    answer: dict[str, Any] | None = None
    asked: tuple[str, ...] = ()
    known: tuple[str, ...] = ()


def reading(place: Place, name: str) -> Reading:
    return Reading.from_data(files.read_state(place.state(FOLDER, "read", f"{name}.json")))


def note_reading(place: Place, name: str, state: Reading) -> None:
    files.write_state(place.state(FOLDER, "read", f"{name}.json"), state._given())


def mark(place: Place, name: str, provider: str) -> None:
    """Note that something was said in a conversation. `provider` stands for where its client sent that."""
    with suppress(ReadOnlyError):
        files.write_state(place.state(FOLDER, "due", name), {"provider": provider}, sync=False)


def mark_ended(place: Place, name: str) -> None:
    put_off(place, name, 0)


def put_off(place: Place, name: str, seconds: float) -> None:
    """Have a marked conversation be due this long from now."""
    with suppress(OSError):
        os.utime(place.state(FOLDER, "due", name), (int(time.time() - IDLE_SECONDS + seconds),) * 2)


def unmark(place: Place, name: str) -> None:
    files.remove(place.state(FOLDER, "due", name))


def marked(place: Place, *, idle_only: bool) -> dict[str, str]:
    """The provider of each conversation that waits to be read, the oldest first."""
    try:
        with os.scandir(place.state(FOLDER, "due")) as listed:
            found = sorted((each.stat().st_mtime, each.name, each.path) for each in listed if each.name[0] != ".")
    except OSError:
        return {}
    latest = time.time() - IDLE_SECONDS if idle_only else float("inf")
    return {name: str(files.read_state(path).get("provider")) for changed, name, path in found if changed <= latest}


def lock(place: Place, seconds: float) -> files.Lock:
    return files.Lock(place.state(FOLDER, "lock"), seconds, "Another reflection is running. Try again when it is done.")


def pause(place: Place, seconds: float) -> None:
    """For this long, only a conversation's end starts a run."""
    with suppress(ReadOnlyError):
        files.keep_state(place.state(FOLDER, "pause.json"), {"until": time.time() + seconds})


def is_paused(place: Place) -> bool:
    return time.time() < float(files.read_state(place.state(FOLDER, "pause.json")).get("until", 0))


def note_run(place: Place, tokens: int, error: str) -> None:
    files.keep_state(place.state(FOLDER, "last.json"), {"time": clock.now(), "tokens": tokens, "error": error})


def last_run(place: Place) -> dict[str, Any]:
    return files.read_state(place.state(FOLDER, "last.json"))


def _count_path() -> str:
    """The quota is the user's, so all their projects share the count."""
    return os.path.join(user_folders.data(), "reflections.json")


def requests_today() -> int:
    return int(files.read_state(_count_path()).get(clock.today(), 0))


def take_request(most: int) -> bool:
    """Count one more request, if the day has room for it. One that cannot be counted is not made."""
    with StateFile(_count_path(), time.monotonic() + 3) as file:
        made = int(file.data.get(clock.today(), 0))
        return made < most and file.write({clock.today(): made + 1})


def expire(place: Place, conversations: Collection[str]) -> None:
    """Drop what is noted of the conversations that are no longer in the log. Theirs are the names with a dash."""
    for folder in (place.state(FOLDER, "read"), place.state(FOLDER, "due")):
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            if "-" in name and name[0] != "." and name.removesuffix(".json") not in conversations:
                files.remove(os.path.join(folder, name))

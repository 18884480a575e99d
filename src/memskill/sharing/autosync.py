"""Syncing at a conversation's start and end. A hook only starts one `memskill sync`, and does not wait for it."""

from __future__ import annotations

import os
import sys
import time

from memskill import clock
from memskill.storage import places, usage
from memskill.storage.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place

REMOTE = "sync.remote"
START, END, PROMPT, STOP = "start", "end", "prompt", "stop"
# Where a client does not say that a conversation starts, a prompt after this long a pause stands for that.
_PAUSE_SECONDS = 1800
_PATIENCE_SECONDS = 86400


def remote_of(place: Place) -> str:
    """The remote for all vaults is for those that are the user's alone."""
    settings = Settings(place)
    return str(settings.get(REMOTE)) if place.kind != "project" or settings.level(REMOTE) == "vault" else ""


def at(moment: str, place: Place | None) -> None:
    """`PROMPT` and `STOP` stand in for the events that a client lacks."""
    personal = places.personal()
    vaults = [place, places.beside(place), personal] if place else [personal]
    for each in dict.fromkeys(filter(None, vaults)):
        settings = Settings(each)
        is_on = settings.get("sync.auto") and settings.get("enabled") and settings.trusted and remote_of(each)
        if not (is_on and os.path.isdir(each.root) and _is_due(moment, each)):
            continue
        state = places.sync_state(each)
        if moment in (START, PROMPT) and state.get("error") and state.get("time", "") < clock.later(-_PATIENCE_SECONDS):
            warning = "memskill: syncing has not worked for over a day. See `memskill status`."
            usage.note_receipt(place or personal, warning)
        start_apart(["sync", *(["--global"] if each.kind == "personal" else ["--vault", each.root])])


def _is_due(moment: str, place: Place) -> bool:
    def changed(*path: str) -> float:
        return os.stat(place.state(*path)).st_mtime if os.path.exists(place.state(*path)) else 0.0

    if moment == PROMPT:
        return time.time() - changed(places.SYNC_STATE) > _PAUSE_SECONDS
    return moment != STOP or changed("history.git", "refs", "heads") > changed(places.SYNC_STATE)


def start_apart(arguments: list[str], folder: str | None = None) -> None:
    """A command gets none of the hook's streams, which the client would wait on, and is out of reach of its signals."""
    import subprocess

    # On Windows it needs a hidden console of its own: with none, each git that it starts would open a window.
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    subprocess.Popen(
        [sys.executable, "-P", "-m", "memskill", *arguments],
        cwd=folder,
        # What a hook starts is an agent, whatever the client was started with.
        env={name: value for name, value in os.environ.items() if name != "MEMSKILL_ACTOR"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )

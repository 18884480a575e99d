"""A hook's part in reflection: it marks its conversation, and starts one `memskill reflect` when any is due."""

from __future__ import annotations

from memskill.adapters import headless
from memskill.storage import reflections
from memskill.storage.settings import OFF, Settings
from memskill.write import capture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.adapters.clients import Event
    from memskill.storage.places import Place

# While a run is under way, further hooks need not start another.
_RUN_SECONDS = 120


def mark(place: Place, settings: Settings, conversation: str) -> None:
    """Only what was said while reflection was on is read unasked."""
    command, client = settings.get("reflect.command") or OFF, capture.client_of(conversation)
    if command != OFF and headless.serves(command, client):
        reflections.mark(place, conversation, headless.provider(client))


def start_if_any(place: Place, event: Event, chosen: str | None, *, has_ended: bool) -> None:
    if has_ended:
        reflections.mark_ended(place, capture.name(event.client.name, event.session))
    marked = reflections.marked(place, idle_only=True)
    if not marked or (reflections.is_paused(place) and not has_ended):
        return
    settings = Settings(place)
    command = settings.get("reflect.command") or OFF
    is_on = command != OFF and settings.trusted and all(map(settings.get, ("enabled", "capture", "reflect.auto")))
    if is_on and headless.reachable(command, marked):
        from memskill.sharing import autosync

        reflections.pause(place, _RUN_SECONDS)
        named = ["--vault", place.root] if chosen else []
        autosync.start_apart(["reflect", "--due", *named], event.cwd)

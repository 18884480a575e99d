"""Letting private state follow a vault whose folder was moved, and keeping it from one that took its place."""

from __future__ import annotations

import glob
import os
from contextlib import suppress

from memskill.errors import ReadOnlyError
from memskill.storage import files, layout, repository, states
from memskill.storage.places import Place
from memskill.storage.states import CHECKOUTS, OWNER


def mark(place: Place, vault_id: str) -> None:
    """Note in a vault's state which vault it belongs to."""
    noted = {"root": place.root, "id": vault_id}
    if files.read_state(place.state(OWNER)) != noted:
        files.write_state(place.state(OWNER), noted)


def reclaim(place: Place) -> Place | None:
    """Take over the state that this same vault has under other paths. Return the place that it moved from, if any."""
    with suppress(OSError, ReadOnlyError):
        vault_id = layout.read(place.root).id
        if not vault_id or os.path.exists(place.state(OWNER)):
            return None
        owners = (f"*/{OWNER}", f"*/{CHECKOUTS}/*/{OWNER}")
        for name in sorted(name for pattern in owners for name in glob.glob(pattern, root_dir=states.base())):
            noted = files.read_state(os.path.join(states.base(), name))
            state = os.path.join(states.base(), name.replace(os.sep, "/").partition("/")[0])
            if noted.get("id") == vault_id and state != place.state() and _is_left(noted["root"], place, vault_id):
                checkout = os.path.dirname(os.path.join(states.base(), name))
                for source in dict.fromkeys((checkout, state)):
                    states.take_over(source, place.state(), os.path.dirname(place.state(OWNER)))
                return place._replace(root=noted["root"])
    return None


def _is_left(former: str, place: Place, vault_id: str) -> bool:
    """In another checkout, a vault may only be missing from the branch that it is on just now."""
    there, here = repository.around(former), repository.around(place.root)
    return former == place.root or (layout.read(former).id != vault_id and there in (None, here))


def set_aside(place: Place) -> None:
    """Before a new vault is made where another one stood. That one's state waits for it under another name."""
    former = files.read_state(place.state(OWNER)).get("id")
    is_named_by_path = place.kind == "project" and not states.shared_name(place.root)
    is_other = layout.read(place.root).id not in ("", former) or not layout.is_marked(place.root)
    if former and is_named_by_path and is_other:
        aside = f"{place.state()}-{former}"
        states.take_over(place.state(), aside, aside)

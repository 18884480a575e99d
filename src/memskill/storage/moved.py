"""Letting private state follow a vault whose folder was moved or renamed."""

from __future__ import annotations

import os
import shutil

from memskill.storage import files, layout
from memskill.storage.places import Place

_FILE = "vault.json"


def mark(place: Place, vault_id: str) -> None:
    """Note in a vault's state which vault it belongs to."""
    noted = {"root": place.root, "id": vault_id}
    if files.read_state(place.state(_FILE)) != noted:
        files.write_state(place.state(_FILE), noted)


def reclaim(place: Place) -> Place | None:
    """Take over the state of this same vault at a path where it no longer is, and return that place."""
    vault_id = layout.read(place.root).id
    states = os.path.dirname(place.state())
    if not vault_id or os.path.exists(place.state(_FILE)) or not os.path.isdir(states):
        return None
    for name in sorted(os.listdir(states)):
        noted = files.read_state(os.path.join(states, name, _FILE))
        if noted.get("id") != vault_id or layout.is_marked(noted["root"]):
            continue
        former = place._replace(root=noted["root"])
        try:
            files.private_folder(place.state())
            for part in os.listdir(former.state()):
                if not os.path.exists(place.state(part)):
                    os.rename(former.state(part), place.state(part))
        except OSError:
            return None
        shutil.rmtree(former.state(), ignore_errors=True)
        mark(place, vault_id)
        return former
    return None

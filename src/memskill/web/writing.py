"""What the user does on the page. Each is one change, and answers with how to undo it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memskill.entry import TYPES
from memskill.review import browsing
from memskill.text import claims
from memskill.vault.core import Vault
from memskill.web import reading, shapes
from memskill.web.desk import Desk, Given, Routes
from memskill.write import writes


def _fields(given: Given) -> dict[str, Any]:
    fields = given.among("title", "summary", "text", "tags")
    if "tags" in fields:
        fields["tags"] = [tag.strip() for tag in fields["tags"].split(",") if tag.strip()]
    return fields


@contextmanager
def _holder(desk: Desk, given: Given) -> Iterator[Vault]:
    """An id that was derived from a path and a title can be in two vaults, so the page says which it means."""
    with desk.vault() as vault:
        place = browsing.places_named(vault.access, given.text("in") or vault.access.place.root)[0]
        yield (
            vault
            if place.project == vault.access.place.project and place.kind != "private"
            else Vault.at(place, by="user")
        )


def remember(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        target = vault.saving_to("personal" if vault.access.fallback else "")
        fields: dict[str, Any] = {"text": "", "type": given.text("type"), **_fields(given)}
        return shapes.saved(target.remember(**fields))


def edit(desk: Desk, given: Given) -> dict[str, Any]:
    with _holder(desk, given) as vault:
        read = browsing.as_read(vault.access, given.needed("id"), given.needed("edition"))
        return shapes.saved(vault.edit(read, **_fields(given)))


def supersede(desk: Desk, given: Given) -> dict[str, Any]:
    with _holder(desk, given) as vault:
        old = browsing.as_read(vault.access, given.needed("id"), given.needed("edition"))
        kept = {name: getattr(old, name) for name in ("category", "skill", "namespace", "sensitivity")}
        # A title that was made from the old text would state the old fact.
        kept["title"] = "" if claims.has_made_title(old) else old.title
        fields: dict[str, Any] = {
            "text": "",
            "type": old.type if old.type in TYPES else "note",
            **kept,
            **_fields(given),
        }
        return shapes.saved(vault.remember(**fields, supersedes=old.id))


def confirm(desk: Desk, given: Given) -> dict[str, Any]:
    with _holder(desk, given) as vault:
        # The user vouches for the words that they read, and for no others.
        read = browsing.as_read(vault.access, given.needed("id"), given.needed("edition"))
        return shapes.saved(writes.confirm(vault.access, read.id))


def forget(desk: Desk, given: Given) -> dict[str, Any]:
    with _holder(desk, given) as vault:
        return shapes.saved(vault.forget(given.needed("id")))


def move(desk: Desk, given: Given) -> dict[str, Any]:
    """Between the shared and the private vault."""
    with desk.vault() as vault:
        read = browsing.as_read(vault.access, given.needed("id"), given.needed("edition"))
        side = "shared" if given.text("side") == "shared" else "private"
        return shapes.saved(vault.saving_to(side).move(read.id))


def undo(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        return shapes.saved(vault.undo(given.needed("id")))


def approve(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        return shapes.saved(writes.approve(vault.access, given.needed("id"), "", keep_both=bool(given.text("both"))))


def reword(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        return {"proposal": writes.reword(vault.access, given.needed("id"), _fields(given), "").id}


def reject(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        return {"proposal": writes.reject(vault.access, given.needed("id")).id}


ROUTES: Routes = {
    action.__name__: action
    for action in (remember, edit, supersede, confirm, forget, move, undo, approve, reword, reject)
}
# It changes nothing, but a prompt can be longer than an address may be.
ROUTES["trial"] = reading.trial

"""What the page may do. A write names the edition that the user saw, and answers with how to undo it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from memskill import Vault
from memskill.entry import TYPES, Entry, lead
from memskill.errors import UsageError
from memskill.web.fields import Answer, Fields, receipt, some

_MOST_PHRASE = 120


@contextmanager
def _as_seen(vault: Vault, given: Fields) -> Iterator[tuple[Vault, Entry]]:
    """The entry, and the vault through which to change it. Two vaults may have its id, and the page says which."""
    entry_id, root = given.needed("id"), given.text("in")
    holder = vault if root in ("", vault.review.root_of(entry_id)) else vault.holding(root)
    with holder.review.entry_as_seen(entry_id, given.needed("edition")) as entry:
        yield holder, entry


def _proposal_as_seen(vault: Vault, given: Fields) -> AbstractContextManager[None]:
    return vault.review.proposal_as_seen(given.needed("id"), given.needed("edition"))


def _side(given: Fields, sides: tuple[str, ...]) -> str:
    if (side := given.text("side")) not in sides:
        raise UsageError(f"There is no side {side!r}. Reload the page.")
    return side


def remember(vault: Vault, given: Fields) -> Answer:
    fields: dict[str, Any] = {name: given.text(name) for name in ("text", "type", "skill", "category")}
    fields |= given.of_entry() | {"rejected": [line for line in given.text("rejected").splitlines() if line.strip()]}
    side = _side(given, ("", "shared", "private", "personal"))
    return receipt(vault.saving_to(side if vault.exists else "personal").remember(**fields))


def edit(vault: Vault, given: Fields) -> Answer:
    with _as_seen(vault, given) as (holder, entry):
        return receipt(holder.edit(entry.id, **given.of_entry()))


def supersede(vault: Vault, given: Fields) -> Answer:
    """What was not typed is taken from the entry as it is now."""
    with _as_seen(vault, given) as (holder, old):
        typed = given.of_entry()
        wording = [typed.get("title", old.title), typed.get("text", old.text)]
        if [part.split() for part in wording] == [old.title.split(), old.text.split()]:
            raise UsageError("This says what the entry says already. Write what is true now, or cancel.")
        fields: dict[str, Any] = some(old, "text category skill namespace sensitivity") | {
            "title": holder.review.lasting_title(old),
            "type": old.type if old.type in TYPES else "note",
            **typed,
        }
        return receipt(holder.remember(**fields, supersedes=old.id))


def confirm(vault: Vault, given: Fields) -> Answer:
    with _as_seen(vault, given) as (holder, entry):
        return receipt(holder.confirm(entry.id))


def forget(vault: Vault, given: Fields) -> Answer:
    with _as_seen(vault, given) as (holder, entry):
        return receipt(holder.forget(entry.id))


def retire(vault: Vault, given: Fields) -> Answer:
    with _as_seen(vault, given) as (holder, entry):
        return receipt(holder.upkeep.retire(entry.id))


def move(vault: Vault, given: Fields) -> Answer:
    """To the shared or the private vault."""
    with vault.review.entry_as_seen(given.needed("id"), given.needed("edition")) as entry:
        return receipt(vault.saving_to(_side(given, ("shared", "private"))).move(entry.id))


def recall_for(vault: Vault, given: Fields) -> Answer:
    """Have prompts like this one bring the entry."""
    phrase = lead(given.needed("prompt"), _MOST_PHRASE).removesuffix("…").replace(";", ",")
    with _as_seen(vault, given) as (holder, entry):
        return receipt(holder.edit(entry.id, add_context=phrase))


def hold_now(vault: Vault, given: Fields) -> Answer:
    """Take away the start or the end that keeps an entry from holding now."""
    limits: dict[str, Any] = {"valid_from": ""} if given.text("early") else {"expires": "", "valid_to": ""}
    with _as_seen(vault, given) as (holder, entry):
        return receipt(holder.edit(entry.id, **limits))


def undo(vault: Vault, given: Fields) -> Answer:
    return receipt(vault.undo(given.needed("id")))


def approve(vault: Vault, given: Fields) -> Answer:
    """With the fields that the user changed, if any."""
    proposal_id, edition = given.needed("id"), given.needed("edition")
    if typed := given.of_entry():
        with _proposal_as_seen(vault, given):
            reworded = vault.inbox.reword(proposal_id, **typed)
        edition = vault.review.edition_of(reworded)
    with vault.review.proposal_as_seen(proposal_id, edition):
        return receipt(vault.inbox.approve(proposal_id, keep_both=bool(given.text("both"))))


def reject(vault: Vault, given: Fields) -> Answer:
    with _proposal_as_seen(vault, given):
        return {"proposal": vault.inbox.reject(given.needed("id")).id}


def restore(vault: Vault, given: Fields) -> Answer:
    return receipt(vault.inbox.restore(given.needed("id")))


ROUTES = (
    *(remember, edit, supersede, confirm, forget, retire, move, recall_for, hold_now, undo),
    *(approve, reject, restore),
)

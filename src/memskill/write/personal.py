"""Words about the user that would change a shared entry. They wait until the user chooses to share them."""

from __future__ import annotations

from memskill.entry import Entry
from memskill.results import Notice, Saved
from memskill.text import claims
from memskill.write import policy
from memskill.write.policy import Actor

ABOUT_THE_USER = "it may be about you rather than the project"
WAITS = "it may be about you, and your team would get it"


def is_added(new: Entry, old: Entry) -> bool:
    """Whether an edit, an addition or a successor says something of the user that the old entry did not."""
    return bool(claims.first_person(new) - claims.first_person(old)) or new.type == "user" != old.type


def must_wait(actor: Actor, new: Entry, old: Entry) -> bool:
    """A user who has shared an entry about themselves can go on correcting it."""
    is_own = actor.by == policy.USER and old.author in ("", actor.author)
    return is_added(new, old) and not (is_own and claims.first_person(old) and new.type != "user")


def noted(saved: Saved, old: Entry) -> Saved:
    """Say so, where such a correction was shared."""
    if not (saved.change and saved.entry and is_added(saved.entry, old)):
        return saved
    message = (
        "It may be about you, and your team gets it, as the entry that it changes was shared. "
        f"To keep it to yourself: memskill move {saved.entry.id} --private"
    )
    return saved._replace(warnings=(Notice(code="shared", message=message), *saved.warnings))

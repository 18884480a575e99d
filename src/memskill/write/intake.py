"""The one way in for entries that nobody wrote by hand: extracted, imported or ingested."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence

from memskill import messages
from memskill.adapters import instructions
from memskill.entry import Entry, Value
from memskill.results import Saved
from memskill.search import filters, similar
from memskill.search.shelf import Shelf
from memskill.storage import inbox
from memskill.storage.places import Place
from memskill.text import orders, prompts, secrets
from memskill.write import placement, proposals, remember, screen
from memskill.write.access import Access
from memskill.write.change import Writer
from memskill.write.declined import Declined

KNOWN = "known"


class Intake(Value):
    entries: tuple[Entry, ...] = ()  # those that were written
    proposed: tuple[tuple[str, Entry], ...] = ()  # each with its proposal's id
    skipped: tuple[tuple[Entry, str], ...] = ()  # each with why: `known`, `forgotten`, `purged` or `rejected`
    saved: Saved | None = None  # the change, if there was one


def _prepared(writer: Writer, entry: Entry) -> Entry:
    """Masked before the title is cut from the text, which could leave a part of a secret."""
    entry = secrets.masked(entry._replace(text=screen.text(prompts.unwrapped(entry.text))))
    return writer.stamped(entry._replace(title=screen.line(entry.title[:200], "The title")), "unverified")


def _is_known(shelf: Shelf, entry: Entry, others: Sequence[Entry], but: Collection[str] = ()) -> bool:
    """Old news must not come back: what was superseded since, or what a later entry says has changed."""
    if shelf.get(entry.id):
        return True
    others = [other for other in others if other.id not in entry.supersedes and other.namespace == entry.namespace]
    start = filters.start(entry)

    def is_taken_up_again(known: Entry) -> bool:
        """A person who says a thing again after it was superseded or disputed goes back to it."""
        return bool(entry.quote) and ("" < filters.end(known) < start or similar.is_disputed(known, others, start))

    repeats = [*similar.twins(shelf, entry), *(other for other in others if proposals.repeats(entry, other))]
    repeats = [each for each in repeats if each.id not in but]
    return not all(map(is_taken_up_again, repeats)) or any(_is_corrected(entry, other) for other in others)


def _is_corrected(entry: Entry, other: Entry) -> bool:
    if filters.start(other) <= filters.start(entry):
        return False
    replacement = similar.replacement(entry, other)
    return replacement is not None and replacement.is_correction


def is_news(shelves: Sequence[Shelf], entry: Entry, *, but: Collection[str] = ()) -> bool:
    """Whether no vault has it and the user never declined it. What only waits in the inbox is worth a cue again."""
    return not any(
        _is_known(shelf, entry, similar.rivals(shelf, entry), but) or Declined(shelf.place).why(entry)
        for shelf in shelves
    )


def take(
    writer: Writer,
    entries: Sequence[Entry],
    *,
    op: str,
    message: str,
    held: str = "",
    preview: bool = False,
    wait: float = 60,
    beside: Sequence[Shelf] = (),
    rests_on: Callable[[Entry], str] | None = None,
) -> Intake:
    """Write entries as one change, or with a reason in `held`, propose them.

    An entry's `path`, if it has one, names its category or journal. `{count}` in the message is filled in. What the
    vaults `beside` this one have, or were rid of, is left out too. `rests_on` is as for `proposals.propose`.
    """
    writer.shelf.refresh()
    # Newest first, so that what a later one says has changed is left out.
    given = sorted((_prepared(writer, each) for each in entries), key=filters.start, reverse=True)
    near = [similar.rivals(writer.shelf, entry) or remember.close_to(writer, entry) for entry in given]
    taken: list[tuple[Entry, similar.Replacement | None]] = []
    skipped: list[tuple[Entry, str]] = []
    # To ingest an instruction file is to ask for its rules.
    is_apart = op == "ingest" or writer.place.kind == "personal"
    rules = instructions.Instructions([] if is_apart else instructions.of_project(writer.place.project))
    with writer.changing(wait) as draft:
        declined = Declined(writer.place)
        waiting = [proposal.entry for shelf in (writer.shelf, *beside) for proposal in inbox.waiting(shelf.place)]
        for entry, others in zip(given, near, strict=True):
            known = [*others, *waiting, *(each for each, _ in taken)]
            is_old = _is_known(writer.shelf, entry, known) or not is_news(beside, entry) or rules.repeated(entry)
            if not entry.text or is_old:
                skipped.append((entry, KNOWN))
            elif why := declined.why(entry):
                skipped.append((entry, why))
            else:
                older = (other for other in others if filters.start(other) <= filters.start(entry))
                taken.insert(0, (entry, None if entry.supersedes else similar.best_replacement(entry, older)))
        written, proposed = [], []
        for entry, replacement in taken:
            routed = placement.route(draft, entry, entry.category)
            what = orders.find(f"{entry.title}\n{entry.body}")
            if not (what or held):
                written.append((placement.add(draft, routed, []), replacement))
            elif preview:
                proposed.append(("", routed))
            else:
                reason = f"its text {what}" if what else held
                grounds, replacing = (None, None) if what else (rests_on(entry) if rests_on else None, replacement)
                asked = proposals.propose(writer, reason, routed, replacement=replacing, rests_on=grounds)
                proposed.append((asked.proposal or "", routed))
        saved = None
        if written and not preview:
            writer.require_history("writing what nobody has checked")
            count = messages.count(len(written), "entry", "entries")
            alone = written[0][0] if len(written) == 1 else None
            saved = writer.commit(draft, op, message.replace("{count}", count), outcome="created", entry=alone)
            for entry, replacement in written:
                proposals.ask_if_replaces(writer, saved._replace(entry=entry), replacement)
    stored = tuple(entry._replace(vault=writer.place.root) for entry, _ in written)
    return Intake(entries=stored, proposed=tuple(proposed), skipped=tuple(skipped), saved=saved)


def other_side(access: Access, place: Place) -> list[Shelf]:
    """The other side of the project."""
    both = [each for each in (access.place, access.private) if each and each != place and os.path.isdir(each.root)]
    return access.library(both).shelves[: len(both)] if both else []

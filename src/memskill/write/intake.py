"""The one way in for entries that nobody wrote by hand: extracted, imported or ingested."""

from __future__ import annotations

import os
from collections.abc import Sequence

from memskill import clock, ids, messages
from memskill.entry import Entry, Value
from memskill.results import Saved
from memskill.search import filters, similar
from memskill.search.index import TEXT
from memskill.search.indexer import text_key
from memskill.search.shelf import Shelf
from memskill.storage import inbox
from memskill.storage.places import Place
from memskill.text import claims, orders, prompts, secrets
from memskill.write import placement, remember, screen
from memskill.write import proposals as proposing
from memskill.write.access import Access
from memskill.write.change import Writer
from memskill.write.declined import Declined

KNOWN = "known"


class Intake(Value):
    entries: tuple[Entry, ...] = ()  # those that were written
    proposed: tuple[tuple[str, Entry], ...] = ()  # each with its proposal's id
    skipped: tuple[tuple[Entry, str], ...] = ()  # each with why: `known`, `forgotten`, `purged` or `rejected`
    saved: Saved | None = None  # the change, if there was one


def _prepared(writer: Writer, given: Entry) -> Entry:
    """Masked before the title is cut from the text, which could leave a part of a secret."""
    entry = secrets.masked(given._replace(text=screen.text(prompts.unwrapped(given.text))))
    return entry._replace(
        id=entry.id or ids.new_id(),
        title=screen.line(entry.title[:200], "The title") or claims.title(entry.text),
        date=entry.date or clock.today(),
        created=entry.created or screen.now(),
        source=entry.source or "conversation",
        author=writer.actor.author,
        by=writer.actor.by,
        confidence="unverified",
        anchors=placement.anchors(writer.place, entry),
    )


def _is_known(shelf: Shelf, entry: Entry, others: Sequence[Entry]) -> bool:
    """Old news must not come back: what was superseded since, or what a later entry says has changed."""
    if shelf.get(entry.id):
        return True
    twins = shelf.read(lambda index: index.by(TEXT, text_key(entry.text)))
    others = [other for other in others if other.id not in entry.supersedes and other.namespace == entry.namespace]
    said = filters.start(entry)

    def is_taken_up_again(known: Entry) -> bool:
        """A person who says a thing again after it was superseded or disputed goes back to it."""
        return bool(entry.quote) and ("" < filters.end(known) < said or similar.is_disputed(known, others, said))

    repeats = [*twins, *(other for other in others if proposing.repeats(entry, other))]
    return not all(map(is_taken_up_again, repeats)) or any(_is_corrected(entry, other) for other in others)


def _is_corrected(entry: Entry, other: Entry) -> bool:
    case = filters.start(other) > filters.start(entry) and similar.replacement(entry, other)
    return bool(case and case.is_correction)


def is_news(shelves: Sequence[Shelf], entry: Entry) -> bool:
    """Whether no vault has it and the user never declined it. What only waits in the inbox is worth a cue again."""
    return not any(
        _is_known(shelf, entry, similar.rivals(shelf, entry)) or Declined(shelf.place).why(entry) for shelf in shelves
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
) -> Intake:
    """Write entries as one change, or with a reason in `held`, propose them.

    An entry's `path`, if it has one, names its category or journal. `{count}` in the message is filled in. What the
    vaults `beside` this one have, or were rid of, is left out too.
    """
    writer.shelf.refresh()
    # Newest first, so that what a later one says has changed is left out.
    given = sorted((_prepared(writer, each) for each in entries), key=filters.start, reverse=True)
    near = [similar.rivals(writer.shelf, entry) or remember.close_to(writer, entry) for entry in given]
    taken: list[tuple[Entry, similar.Replacement | None]] = []
    skipped: list[tuple[Entry, str]] = []
    with writer.changing(wait) as draft:
        declined = Declined(writer.place)
        inboxes = (inbox.waiting(shelf.place) for shelf in (writer.shelf, *beside))
        waiting = [proposal.entry for proposals in inboxes for proposal in proposals]
        for entry, others in zip(given, near, strict=True):
            known = [*others, *waiting, *(each for each, _ in taken)]
            is_known = not entry.text or _is_known(writer.shelf, entry, known) or not is_news(beside, entry)
            if why := KNOWN if is_known else declined.why(entry):
                skipped.append((entry, why))
            else:
                older = (other for other in others if filters.start(other) <= filters.start(entry))
                taken.insert(0, (entry, None if entry.supersedes else similar.best_replacement(entry, older)))
        written, proposed = [], []
        for entry, case in taken:
            routed = placement.route(draft, entry, entry.category)
            what = orders.find(f"{entry.title}\n{entry.body}")
            if reason := f"its text {what}" if what else held:
                asked = (
                    None if preview else proposing.propose(writer, reason, routed, replacement=None if what else case)
                )
                proposed.append(((asked and asked.proposal) or "", routed))
            else:
                written.append((placement.add(draft, routed, []), case))
        saved = None
        if written and not preview:
            writer.require_history("writing what nobody has checked")
            count = messages.count(len(written), "entry", "entries")
            alone = written[0][0] if len(written) == 1 else None
            saved = writer.commit(draft, op, message.replace("{count}", count), outcome="created", entry=alone)
            for entry, case in written:
                proposing.ask_if_replaces(writer, saved._replace(entry=entry), case)
    stored = tuple(entry._replace(vault=writer.place.root) for entry, _ in written)
    return Intake(entries=stored, proposed=tuple(proposed), skipped=tuple(skipped), saved=saved)


def other_side(access: Access, place: Place) -> list[Shelf]:
    """The other side of the project."""
    both = [each for each in (access.place, access.private) if each and each != place and os.path.isdir(each.root)]
    return access.library(both).shelves[: len(both)] if both else []

"""The numbered list of candidates, and writing those that the user picks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from memskill import clock, ids, kinds, messages
from memskill.curate import merging
from memskill.curate.ingest import advice
from memskill.curate.ingest.store import Store
from memskill.entry import Entry, Value
from memskill.errors import UsageError
from memskill.formats.listings import STARTERS
from memskill.results import Saved
from memskill.search import categories, similar
from memskill.search.index import TEXT
from memskill.search.indexer import text_key
from memskill.storage import inbox
from memskill.text import orders, sameness
from memskill.write import intake, placement, policy, remember, screen
from memskill.write import proposals as proposing
from memskill.write.change import Writer
from memskill.write.declined import Declined
from memskill.write.draft import Draft

NEW, MERGE, BESIDE = "new", "merge", "beside"
_ENOUGH_KEYWORDS = 2
_PAGE = 40  # candidates in one list, which ends with the source that reaches this


class Candidate(Value):
    entry: Entry  # screened, and with its path
    action: str = NEW
    target: Entry | None = None  # the entry that it would be added to, or linked with


class Written(Value):
    entries: tuple[tuple[Entry, str], ...] = ()  # each with its action
    proposals: tuple[Saved, ...] = ()
    saved: Saved | None = None


def drafted(entry: Entry, source: str) -> Entry:
    """Its id comes from what it says, so that it is known again once it is answered, saved or forgotten."""
    return entry._replace(id=ids.derived_id(source, " ".join(entry.text.split())), type="lesson", source=source)


def page(writer: Writer, held: Store, sources: Sequence[str]) -> tuple[list[Candidate], set[str], int]:
    """The next list; the ids that an answer to it settles; and how many sources it did not come to."""
    found: list[Candidate] = []
    settled: set[str] = set()
    left = list(reversed(sources))
    while left and not found:
        batch: list[Entry] = []
        while left and len(batch) < _PAGE:
            source = left.pop()
            rated = [(worth, drafted(each, source)) for worth, each in advice.candidates(held.sections(source))]
            batch += advice.best([pair for pair in rated if pair[1].id not in held.answered])
            settled.update(entry.id for _, entry in rated)
        found = placed(writer, batch)
    return found, settled, len(left)


def placed(writer: Writer, entries: Sequence[Entry]) -> list[Candidate]:
    """Less those that are known or were declined. An entry's `path`, if it has one, names its category."""
    if not entries:
        return []
    # Made at one instant, so that none counts as later news than another, and the list is the same each time.
    now = screen.now()
    vetted = intake.take(
        writer, [each._replace(created=now) for each in entries], op="ingest", message="", preview=True
    )
    screened = {each.id: each for each in (*vetted.entries, *(entry for _, entry in vetted.proposed))}
    # What is only much like an entry may still add to it, and the user is there to judge that.
    alike = (entry for entry, why in vetted.skipped if why == intake.KNOWN)
    screened |= {entry.id: entry for entry in alike if _adds(writer, entry, screened.values())}
    draft = Draft(writer.shelf)
    return [
        _place(writer, draft, screened[given.id]._replace(vault=""), given.category)
        for given in {entry.id: entry for entry in entries}.values()
        if given.id in screened
    ]


def _adds(writer: Writer, entry: Entry, listed: Iterable[Entry]) -> bool:
    if not entry.text or writer.shelf.get(entry.id) or Declined(writer.place).why(entry):
        return False
    twins = writer.shelf.read(lambda index: index.by(TEXT, text_key(entry.text)))
    waiting = (proposal.entry for proposal in inbox.waiting(writer.place))
    others = (*twins, *remember.close_to(writer, entry), *waiting, *listed)
    return all(merging.joined(other._replace(path=""), entry) != other.text for other in others)


def _place(writer: Writer, draft: Draft, entry: Entry, category: str) -> Candidate:
    close = [each for each in remember.close_to(writer, entry) if each.category and each.created + each.date]
    if target := next((each for each in close if category in ("", each.category)), None):
        disagrees = similar.replacement(target, entry) or sameness.entry_clash(entry, target)
        # What nobody has checked must not lower an entry that somebody has.
        action = MERGE if target.confidence == "unverified" and not disagrees else BESIDE
        return Candidate(entry=entry._replace(path=target.path), action=action, target=target)
    if not (category or close or _fits_a_category(writer, entry)) and (name := entry.summary.partition(": ")[0]):
        # One category for the document, and not one for each of its passages.
        return Candidate(entry=entry._replace(path=placement.route(draft, Entry(title=name, type="lesson")).path))
    return Candidate(entry=placement.route(draft, entry, category, close))


def _fits_a_category(writer: Writer, entry: Entry) -> bool:
    """Almost any paragraph has some keyword of some category."""
    rows = [*categories.listed(writer.place.root), *STARTERS]
    return max(categories.fits(rows, f"{entry.summary}\n{entry.text}").values(), default=0) >= _ENOUGH_KEYWORDS


def picked(candidates: Sequence[Candidate], answer: str) -> list[Candidate]:
    """`all`, `none`, or numbers and ranges."""
    words = re.split(r"[,\s]+", answer.strip(" ,.").lower())
    if words in (["all"], ["none"]):
        return list(candidates) if words == ["all"] else []
    numbers: set[int] = set()
    for word in words:
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", word)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(candidates):
            raise UsageError(f"Pick all, none, or numbers such as 1,3-5 from the {len(candidates)} that are listed.")
        numbers.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return [candidates[number - 1] for number in sorted(numbers)]


def _merged(draft: Draft, target: Entry, entry: Entry) -> tuple[Entry, Entry]:
    old = merging.held(draft, target)
    cited = entry._replace(text=entry.text + ("\n" if "\n" in entry.text else " ") + f"({entry.source})")
    return old, old._replace(text=merging.joined(old, cited), updated=clock.today())


def write(writer: Writer, chosen: Sequence[Candidate], source: str, quote: str) -> Written:
    """One change. What lacks the user's word, or reads like orders, waits in the inbox instead."""
    if not chosen:
        return Written()
    writer.require_history("writing what nobody has checked")
    cases = {c.entry.id: similar.best_replacement(c.entry, similar.rivals(writer.shelf, c.entry)) for c in chosen}
    done, proposals = [], []
    with writer.changing() as draft:
        for each in (each for each in chosen if not draft.find(each.entry.id)):
            what = orders.find(f"{each.entry.title}\n{each.entry.body}")
            reason = f"its text {what}" if what else policy.judge(writer.actor, each.entry, quote).held
            target = each.target and draft.find(each.target.id)
            if target and each.action == MERGE and target.confidence == "unverified":
                old, new = _merged(draft, target, each.entry)
                if reason:
                    proposals.append(proposing.propose(writer, reason, new, old))
                elif new.text != old.text:
                    draft.update(new)
                    done.append((new, MERGE))
            elif reason:
                proposals.append(proposing.propose(writer, reason, each.entry))
            else:
                routed = placement.route(draft, each.entry, each.entry.category)
                done.append((placement.add(draft, routed, [target] if target else []), BESIDE if target else NEW))
        if not done:
            return Written(proposals=tuple(proposals))
        message = f"Ingested {messages.count(len(done), 'entry', 'entries')} from {source}"
        saved = writer.commit(draft, "ingest", message, outcome="created")
        for entry, _ in done:
            saved = saved._replace(
                warnings=proposing.ask_if_replaces(writer, saved._replace(entry=entry), cases.get(entry.id)).warnings
            )
    return Written(entries=tuple(done), proposals=tuple(proposals), saved=saved)


def supplied(rows: object, source: str) -> list[Entry]:
    """An agent's own entries, from JSON."""
    shape = 'a list of 1 to 10 objects, each with "text" and perhaps "title" and "category"'
    if not isinstance(rows, list) or not 1 <= len(rows) <= advice.MOST:
        raise UsageError(f"The entries must be {shape}.")
    found = []
    for row in rows:
        is_whole = isinstance(row, dict) and row.keys() <= {"text", "title", "category"} and "text" in row
        if not is_whole or not all(isinstance(value, str) for value in row.values()) or not row["text"].strip():
            raise UsageError(f"The entries must be {shape}.")
        category = row.get("category", "").strip()
        path = category and f"{kinds.KNOWLEDGE}/{category}.md"
        found.append(drafted(Entry(title=row.get("title", ""), text=row["text"], path=path), source))
    return found

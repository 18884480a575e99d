"""Ingesting, for the front ends: read, list, and write what is picked."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from memskill.curate import curating
from memskill.curate.ingest import gathering, offers
from memskill.curate.ingest.store import Store
from memskill.curate.lint.findings import named
from memskill.curate.reports import undo_hint
from memskill.errors import ConflictError, NotFoundError, UsageError
from memskill.messages import count
from memskill.results import Notice
from memskill.search.index import Index
from memskill.write import screen
from memskill.write.access import Access

_MOST_SKIPPED = 10


class Ingest:
    """One source, from reading it to the answer."""

    def __init__(self, access: Access, source: str, folder: str, *, dry_run: bool) -> None:
        self._access = access
        self._shelf = curating.own_shelf(access)
        self._writer = access.writer(self._shelf.place)
        self._store = Store(self._shelf.place, dry_run=dry_run)
        self._target = gathering.target(source, folder, self._shelf.place.project)
        self._settled: set[str] = set()
        self.dry_run = dry_run
        self.sources: list[gathering.Source] = []
        self.candidates: list[offers.Candidate] = []
        self.more = 0  # sources that the list did not come to
        self.known = 0  # supplied entries that the vault has, or that were declined
        self.written: offers.Written | None = None
        self.warnings: list[Notice] = []

    def _held(self) -> list[str]:
        return sorted(filter(self._target.holds, self._store.blobs))

    def read(self, entries: object = None, *, to_pick: bool = False) -> None:
        """`entries` are an agent's own. With `to_pick`, a list that was shown is taken up as it was shown."""
        target, store = self._target, self._store
        own = None if entries is None else offers.supplied(entries, target.source)
        shown = store.listed.get(target.source) if to_pick and own is None else None
        if not shown:
            self._gather()
        self.candidates, self._settled, self.more = offers.page(self._writer, store, self._held())
        if own is not None:
            self.candidates = offers.placed(self._writer, own)
            self.known, self.more = len(own) - len(self.candidates), 0
            self._settled = set() if os.path.isdir(target.where) else self._settled
            return
        listed = [each.entry.id for each in self.candidates]
        if shown and shown != listed:
            raise ConflictError("Nothing was saved: the list has changed since it was shown. List it again first.")
        store.listed[target.source] = listed
        store.save()

    def _gather(self) -> None:
        access, place = self._access, self._shelf.place
        memory = {os.path.join(place.root, *path.split("/")) for path in self._shelf.read(Index.blobs)}
        guarded = access.by != "user" and not access.settings.get("ingest.allow_private")
        try:
            self.sources = gathering.gather(
                self._store, self._target, place.project, memory, guarded=guarded, progress=access.progress
            )
        finally:
            self._store.save()
        if not self.dry_run and any(each.outcome == gathering.STORED for each in self.sources):
            notices = curating.vectors(access, access.library([place.sections]).shelves[0])[1]
            self.warnings += [each for each in notices if each.code == "backlog"]

    def pick(self, answer: str, quote: str = "") -> None:
        """What was listed and not picked is not offered again."""
        chosen = offers.picked(self.candidates, answer)
        if self.dry_run:
            self.written = offers.Written(entries=tuple((each.entry, each.action) for each in chosen))
            return
        self.written = offers.write(self._writer, chosen, self._target.source, screen.line(quote, "The quote"))
        self.warnings += self.written.saved.warnings if self.written.saved else ()
        self._store.answered |= self._settled
        self._store.listed.pop(self._target.source, None)
        self._store.save()

    def remove(self) -> None:
        """Drop the sections. The entries that were picked stay."""
        self.sources = [gathering.Source(source=each, outcome=gathering.REMOVED) for each in self._held()]
        if not self.sources:
            raise NotFoundError(f"{self._target.source} was not ingested. See what was: memskill list --type section")
        for each in self.sources:
            self._store.drop(each.source)
        self._store.listed.pop(self._target.source, None)
        self._store.save()
        if not self.dry_run:
            self._access.tell_user(f"Removed the sections of {self._target.source}.")

    def as_json(self) -> dict[str, Any]:
        written = self.written or offers.Written()
        return {
            "sources": [each._asdict() | {"reason": each.reason or None} for each in self.sources],
            "candidates": [
                {"number": number}
                | {name: getattr(each.entry, name) for name in ("title", "text", "category", "source")}
                | {"action": each.action, "target": each.target and each.target.id}
                for number, each in enumerate(self.candidates, 1)
            ],
            "more": self.more,
            "entries": [entry.id for entry, _ in written.entries],
            "proposals": [each.proposal for each in written.proposals if each.proposal],
            "change": written.saved and written.saved.change,
        }

    def source_lines(self) -> Iterator[str]:
        skipped = [each for each in self.sources if each.outcome == gathering.SKIPPED]
        skipped.sort(key=lambda each: "no document" in each.reason)
        yield from (f"Skipped {each.source[5:]}: {each.reason}." for each in skipped[:_MOST_SKIPPED])
        totals = Counter(each.outcome for each in self.sources)
        sections = count(sum(each.sections for each in self.sources), "section")
        stored = totals.pop(gathering.STORED, 0)
        parts = [f"{'Would store' if self.dry_run else 'Stored'} {sections} of {count(stored, 'source')}"] * bool(
            stored
        )
        parts += [f"{count(number, 'source')} {outcome}" for outcome, number in totals.items()]
        yield from [f"{', '.join(parts)}."] if parts else []

    def candidate_lines(self) -> Iterator[str]:
        source = self._target.source
        for number, each in enumerate(self.candidates, 1):
            yield from [f"\nFrom {each.entry.source}"] if each.entry.source != source else [""] * (number == 1)
            source = each.entry.source
            verb = "added to" if each.action == offers.MERGE else "new, linked with"
            where = f"{verb} {named(each.target)} ({each.target.id})" if each.target else "new"
            yield f"{number:3}. {each.entry.title}  [{each.entry.category}: {where}]"
            text = " ".join(each.entry.text.split())
            yield from [f"     {text[:300]}{'…' * (len(text) > 300)}"] if text.rstrip(".") != each.entry.title else []

    def result_lines(self) -> Iterator[str]:
        written = self.written or offers.Written()
        for entry, action in written.entries:
            yield f"{'Added to' if action == offers.MERGE else 'New:'} {named(entry)} ({entry.id}) in {entry.path}"
        if written.entries:
            entries = count(len(written.entries), "entry", "entries")
            yield f"{'Would save' if self.dry_run else 'Saved'} {entries} as unverified.{undo_hint(written.saved)}"
        for each in written.proposals:
            yield f"Not saved: {each.message}." + f" It waits in the inbox as {each.proposal}." * bool(each.proposal)
        if self.known:
            yield f"Left out {count(self.known, 'entry', 'entries')} that the vault has or that you declined."
        elif not self.candidates and not any(each.outcome == gathering.REMOVED for each in self.sources):
            yield "There is nothing new to propose."
        elif self.written and not (written.entries or written.proposals):
            yield "No entry was saved."
        if self.more:
            yield f"After you pick, run it again to go on with the other {count(self.more, 'source')}."


def parsed(text: str) -> object:
    import json

    try:
        return json.loads(text) or []
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The entries are not valid JSON ({error}). Give a list of objects.") from None

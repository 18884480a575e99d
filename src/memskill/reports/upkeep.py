"""What lint, consolidate, upgrade, the graph and ingest answer with, as values, lines and JSON."""

from __future__ import annotations

import re
from collections import Counter

from memskill import ids
from memskill.entry import Entry, Value
from memskill.errors import NotFoundError, UsageError
from memskill.messages import count
from memskill.results import Notice, Saved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

ERROR, WARNING, INFO = SEVERITIES = ("error", "warning", "info")
# In the order of the report.
CHECKS = (
    *("secret", "conflict", "bad-file", "broken-link", "contradiction", "duplicate", "index", "orphan"),
    *("current-state", "review", "relative-date", "stale", "missing-link", "bare-link", "thin-category"),
)
MERGE, SUMMARISE, RETIRE = STEPS = ("merge", "summarise", "retire")
NEW, BESIDE = "new", "beside"  # with MERGE, what picking a candidate does
STORED, UNCHANGED, SKIPPED, REMOVED = "stored", "unchanged", "skipped", "removed"
SUPERSEDES = "supersedes"
MEM_SKILL_VERSION = "1.2.0"

_MOST_SHOWN, _MOST_HINTS = 10, 5  # for each check
_MOST_LISTED = 20
_MOST_SKIPPED = 10


def named(entry: Entry) -> str:
    title = entry.title if len(entry.title) <= 80 else entry.title[:79] + "…"
    return f'"{title}"'


def _undo_hint(saved: Saved | None) -> str:
    return f" Undo: memskill undo {saved.change}" if saved and saved.change else ""


class Fix(Value):
    does: str
    apply: Callable[[Any], None]  # to a draft
    safe: bool = False  # it needs no judgement, so a bare `--fix` applies it


class Finding(Value):
    check: str
    severity: str
    message: str
    entries: tuple[Entry, ...] = ()
    path: str = ""  # where the fault is, if not in the first entry's file
    line: int = 0
    quotes: tuple[str, ...] = ()  # one for each entry
    fixes: tuple[Fix, ...] = ()
    weight: float = 0.0  # the heavier comes first within a check
    about: str = ""  # what tells it from other findings on the same entries, if the message changes with time

    @property
    def id(self) -> str:
        """The same from run to run, until the text of one of its entries changes."""
        texts = (part for entry in self.entries for part in (entry.id, entry.text))
        return "l" + ids.derived_id(self.check, self.path, self.about or self.message, *texts)[1:]

    @property
    def rank(self) -> tuple[int, int, float]:
        return SEVERITIES.index(self.severity), CHECKS.index(self.check), -self.weight

    def lines(self) -> Iterator[str]:
        yield f"{self.id}  {self.message}"
        for at, entry in enumerate(self.entries[:1] if self.check == "broken-link" else self.entries):
            about = (entry.path, entry.confidence if self.quotes else "", entry.date)
            yield f"    {entry.id}  {', '.join(filter(None, about))}"
            if at < len(self.quotes):
                yield f"      > {self.quotes[at][:240]}"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "check": self.check,
            "severity": self.severity,
            "message": self.message,
            "entries": [entry.id for entry in self.entries],
            "path": self.path or (self.entries[0].path if self.entries else None),
            "line": self.line or None,
            "quotes": list(self.quotes),
            "fixes": [{"does": fix.does, "safe": fix.safe} for fix in self.fixes],
        }


class LintReport(Value):
    findings: tuple[Finding, ...]  # all of them, ranked
    entries: int
    hidden: tuple[Finding, ...] = ()  # those that the user ignored
    fixed: tuple[tuple[Finding, Fix], ...] = ()
    merged: tuple[str, ...] = ()  # the files that git had left half merged
    saved: Saved | None = None
    warnings: tuple[Notice, ...] = ()

    @property
    def ignored(self) -> int:
        return len(self.hidden)

    def shown(self, limit: int | None = None) -> list[Finding]:
        """The first few of each check; with a `limit` of 0, all."""
        seen: Counter[str] = Counter()
        kept = []
        for each in self.findings:
            seen[each.check] += 1
            if limit == 0 or seen[each.check] <= (limit or (_MOST_HINTS if each.severity == INFO else _MOST_SHOWN)):
                kept.append(each)
        return kept

    def picked(self, picks: Iterable[str]) -> list[tuple[Finding, int]]:
        """The findings that `ID` or `ID:N` name, each with the number of its fix; 0 if that is no number."""
        by_id = {each.id: each for each in self.findings}
        found = []
        for pick in dict.fromkeys(picks):
            name, _, number = pick.partition(":")
            if name not in by_id:
                raise NotFoundError(
                    f"There is no finding {name!r}; its entry may have changed. Run `memskill lint` again."
                )
            number = number or "1"
            found.append((by_id[name], int(number) if number.isdecimal() else 0))
        return found

    def lines(self, limit: int | None, show: Callable[[Finding], Iterable[str]]) -> Iterator[str]:
        totals, shown = Counter(each.check for each in self.findings), self.shown(limit)
        for check in dict.fromkeys(each.check for each in shown):
            group = [each for each in shown if each.check == check]
            part = f"{len(group)} of " if len(group) < totals[check] else ""
            yield f"{check}: {part}{totals[check]:,} ({', '.join(dict.fromkeys(each.severity for each in group))})"
            for finding in group:
                yield from (f"  {line}" for line in show(finding))
            yield ""

    def fixed_lines(self, *, dry_run: bool) -> Iterator[str]:
        if self.merged:
            more = f" and {len(self.merged) - _MOST_LISTED} more" if self.merged[_MOST_LISTED:] else ""
            names = ", ".join(self.merged[:_MOST_LISTED]) + more
            yield f"{'Would merge' if dry_run else 'Merged'} what git left in {names}."
        for finding, fix in self.fixed[:_MOST_LISTED]:
            yield f"{finding.message}\n  {fix.does}."
        done = f"{'Would fix' if dry_run else 'Fixed'} {count(len(self.fixed), 'finding')}.{_undo_hint(self.saved)}"
        if self.fixed:
            yield done
        elif not self.merged:
            yield "Nothing was fixed."

    def summary(self) -> str:
        found = Counter(each.severity for each in self.findings)
        parts = [count(found[name], "hint" if name == INFO else name) for name in SEVERITIES if found[name]]
        ignored = f" {count(self.ignored, 'finding')} ignored." if self.ignored else ""
        return f"Checked {count(self.entries, 'entry', 'entries')}: {', '.join(parts) or 'nothing found'}.{ignored}"

    def as_json(self, limit: int | None) -> dict[str, Any]:
        return {
            "findings": [each.as_json() for each in self.shown(limit)],
            "counts": dict(Counter(each.check for each in self.findings)),
            "merged": list(self.merged),
            "fixed": [each.as_json() | {"did": fix.does} for each, fix in self.fixed],
            "change": self.saved.change if self.saved else None,
        }


class Decay(Value):
    half_life: float = 90.0  # days
    least: float = 0.2  # the retention below which an entry is retired
    older_than: float = 60.0  # days


class Consolidation(Value):
    """What consolidating would do, or with `saved`, what it did."""

    merges: tuple[tuple[Entry, Entry], ...] = ()  # the entry that stays, and its repeat
    clusters: tuple[tuple[str, tuple[Entry, ...]], ...] = ()  # a summary's title, and its entries
    retired: tuple[tuple[Entry, int], ...] = ()  # each with the days for which it has been idle
    saved: Saved | None = None
    warnings: tuple[Notice, ...] = ()

    @property
    def parts(self) -> list[tuple[int, str, str]]:
        """How many of what would be what."""
        counted = (
            (len(self.merges), "near repeat", "near repeats", "merged"),
            (len(self.clusters), "cluster", "clusters", "summarised"),
            (len(self.retired), "unused entry", "unused entries", "retired"),
        )
        return [(number, one if number == 1 else many, verb) for number, one, many, verb in counted if number]

    def lines(self) -> list[str]:
        merges = [f"  {b.id}  {named(b)}\n    into {a.id}  {named(a)}" for a, b in self.merges]
        clusters = [
            "\n".join([f"  {title}", *(f"    {entry.id}  {named(entry)}" for entry in entries)])
            for title, entries in self.clusters
        ]
        retired = [f"  {e.id}  {named(e)} ({e.confidence}, unused for {days} days)" for e, days in self.retired]
        return [*_capped("Merge", merges), *_capped("Summarise", clusters, 10), *_capped("Retire", retired)]

    def summary(self) -> str:
        if self.saved:
            return f"{self.saved.message}.{_undo_hint(self.saved)}"
        parts = ", ".join(f"{number:,} {what} would be {verb}" for number, what, verb in self.parts)
        return f"{parts}. Nothing was changed." if parts else "There is nothing to consolidate."

    def as_json(self) -> dict[str, Any]:
        return {
            "merged": [{"entry": merged.id, "into": kept.id} for kept, merged in self.merges],
            "summarised": [{"title": title, "entries": [e.id for e in entries]} for title, entries in self.clusters],
            "retired": [{"entry": entry.id, "idle_days": days} for entry, days in self.retired],
            "change": self.saved.change if self.saved else None,
        }


def _capped(heading: str, items: Sequence[str], most: int = _MOST_LISTED) -> list[str]:
    more = [f"  and {len(items) - most:,} more"] if len(items) > most else []
    return [heading, *items[:most], *more, ""] if items else []


class Migration(Value):
    was: str  # the config's version, or `unknown`
    entries: int = 0  # how many gained a field
    files: tuple[str, ...] = ()
    self_recording: bool = False
    saved: Saved | None = None

    def lines(self) -> Iterator[str]:
        if self.files:
            added = f": Source or Related for {count(self.entries, 'entry', 'entries')}" if self.entries else ""
            verb, changed = "Migrated" if self.saved else "Would migrate", count(len(self.files), "file")
            yield f"{verb} the workspace to mem-skill {MEM_SKILL_VERSION}, in {changed}{added}.{_undo_hint(self.saved)}"
        else:
            yield "The vault is up to date."
        if self.saved:
            yield "Check it with `memskill lint`."
        if self.self_recording:
            yield "Its self-recording contract, tools, journals and history are left as they are."

    def as_json(self) -> dict[str, Any]:
        return {"entries": self.entries, "files": list(self.files), "change": self.saved.change if self.saved else None}


class Edge(Value):
    source: str
    target: str
    kind: str = "link"  # or SUPERSEDES
    note: str = ""


class LinkGraph(Value):
    nodes: tuple[tuple[Entry, int], ...]  # each with its distance from the start, nearest first
    edges: tuple[Edge, ...]
    broken: tuple[tuple[str, str], ...]  # an entry's id, and a target of its that leads to no entry
    left_out: int = 0

    def mermaid(self) -> list[str]:
        names = {entry.id: f"n{at}" for at, (entry, _) in enumerate(self.nodes)}
        lines = ["graph LR", *(f"  {names[entry.id]}[{_label(entry.title)}]" for entry, _ in self.nodes)]
        edges = set(self.edges)
        for edge in self.edges:
            is_mutual = edge._replace(source=edge.target, target=edge.source) in edges
            if is_mutual and edge.source >= edge.target:
                continue
            arrow, note = "<-->" if is_mutual else "-->", edge.note
            if edge.kind == SUPERSEDES:
                arrow, note = "-.->", SUPERSEDES
            label = f"|{_label(note)}|" if note else ""
            lines.append(f"  {names[edge.source]} {arrow}{label} {names[edge.target]}")
        return lines


def _label(text: str) -> str:
    """Anything that could be Mermaid or HTML becomes an entity."""
    short = text if len(text) <= 60 else text[:59] + "…"
    return '"' + (re.sub(r"[^\w ,.:/()'+…-]", lambda m: f"#{ord(m[0])};", short) or " ") + '"'


class SourceOutcome(Value):
    source: str
    outcome: str
    sections: int = 0  # how many were stored
    reason: str = ""


class IngestCandidate(Value):
    entry: Entry  # screened, and with its path
    action: str = NEW
    target: Entry | None = None  # the entry that it would be added to, or linked with


class IngestReport(Value):
    source: str  # what the user named
    dry_run: bool
    sources: tuple[SourceOutcome, ...] = ()
    candidates: tuple[IngestCandidate, ...] = ()
    more: int = 0  # sources that the list did not come to
    known: int = 0  # supplied entries that the vault has, or that were declined
    is_answered: bool = False
    written: tuple[tuple[Entry, str], ...] = ()  # each with its action
    proposals: tuple[Saved, ...] = ()
    saved: Saved | None = None
    warnings: tuple[Notice, ...] = ()

    def picked(self, answer: str) -> list[IngestCandidate]:
        """`all`, `none`, or numbers and ranges."""
        words, listed = re.split(r"[,\s]+", answer.strip(" ,.").lower()), len(self.candidates)
        if words == ["all"]:
            return list(self.candidates)
        if words == ["none"]:
            return []
        numbers: set[int] = set()
        for word in words:
            span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", word)
            if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= listed:
                raise UsageError(f"Pick all, none, or numbers such as 1,3-5 from the {listed} that are listed.")
            numbers.update(range(int(span[1]), int(span[2] or span[1]) + 1))
        return [self.candidates[number - 1] for number in sorted(numbers)]

    def source_lines(self) -> Iterator[str]:
        skipped = [each for each in self.sources if each.outcome == SKIPPED]
        skipped.sort(key=lambda each: "no document" in each.reason)
        yield from (f"Skipped {each.source[5:]}: {each.reason}." for each in skipped[:_MOST_SKIPPED])
        totals, parts = Counter(each.outcome for each in self.sources), []
        if stored := totals.pop(STORED, 0):
            sections = count(sum(each.sections for each in self.sources), "section")
            parts.append(f"{'Would store' if self.dry_run else 'Stored'} {sections} of {count(stored, 'source')}")
        parts += [f"{count(number, 'source')} {outcome}" for outcome, number in totals.items()]
        if parts:
            yield f"{', '.join(parts)}."

    def candidate_lines(self) -> Iterator[str]:
        source = self.source
        for number, each in enumerate(self.candidates, 1):
            if each.entry.source != source:
                source = each.entry.source
                yield f"\nFrom {source}"
            elif number == 1:
                yield ""
            verb = "added to" if each.action == MERGE else "new, linked with"
            where = f"{verb} {named(each.target)} ({each.target.id})" if each.target else "new"
            yield f"{number:3}. {each.entry.title}  [{each.entry.category}: {where}]"
            text = " ".join(each.entry.text.split())
            if text.rstrip(".") != each.entry.title:
                yield f"     {text[:300]}{'…' if len(text) > 300 else ''}"

    def result_lines(self) -> Iterator[str]:
        for entry, action in self.written:
            yield f"{'Added to' if action == MERGE else 'New:'} {named(entry)} ({entry.id}) in {entry.path}"
        if self.written:
            entries = count(len(self.written), "entry", "entries")
            yield f"{'Would save' if self.dry_run else 'Saved'} {entries} as unverified.{_undo_hint(self.saved)}"
        for each in self.proposals:
            waits = f" It waits in the inbox as {each.proposal}." if each.proposal else ""
            yield f"Not saved: {each.message}.{waits}"
        if self.known:
            yield f"Left out {count(self.known, 'entry', 'entries')} that the vault has or that you declined."
        elif not self.candidates and not any(each.outcome == REMOVED for each in self.sources):
            yield "There is nothing new to propose."
        elif self.is_answered and not (self.written or self.proposals):
            yield "No entry was saved."
        if self.more:
            yield f"After you pick, run it again to go on with the other {count(self.more, 'source')}."

    def as_json(self) -> dict[str, Any]:
        return {
            "sources": [each._asdict() | {"reason": each.reason or None} for each in self.sources],
            "candidates": [
                {"number": number}
                | {name: getattr(each.entry, name) for name in ("title", "text", "category", "source")}
                | {"action": each.action, "target": each.target.id if each.target else None}
                for number, each in enumerate(self.candidates, 1)
            ],
            "more": self.more,
            "entries": [entry.id for entry, _ in self.written],
            "proposals": [each.proposal for each in self.proposals if each.proposal],
            "change": self.saved.change if self.saved else None,
        }

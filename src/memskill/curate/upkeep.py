"""Keeping a vault in good order. It works on one vault, never on the personal one or a mount beside it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from memskill.curate import consolidation, edits, graph, lint, migration
from memskill.curate.preview import take_preview
from memskill.curate.snapshot import Snapshot
from memskill.errors import NoVaultError, UsageError
from memskill.formats.journal import Drift
from memskill.kinds import JOURNAL_FILE
from memskill.reports.upkeep import STEPS, STORED, Consolidation, Decay, IngestReport, LinkGraph, LintReport, Migration
from memskill.results import Notice, Saved
from memskill.search import filters
from memskill.search.index import Index
from memskill.search.shelf import Shelf
from memskill.storage import answers
from memskill.storage.settings import NO_MODEL
from memskill.write import projects, receipt, revise, screen
from memskill.write.access import NO_VAULT, Access
from memskill.write.draft import Draft

_SMALL_BACKLOG = 200
_BY_MEANING = {"duplicate", "contradiction", "missing-link"}


class Upkeep:
    def __init__(self, access: Access) -> None:
        self._access = access

    def _shelf(self) -> Shelf:
        if self._access.fallback:
            raise NoVaultError(f"{NO_VAULT} For your personal vault, add --global.")
        return self._access.library(self._access.places()[:1] or None).shelves[0]

    def _vectors(self, shelf: Shelf) -> tuple[str, list[Notice]]:
        """The name of the stored vectors, after embedding a small backlog; and what has to be done without."""
        from memskill.adapters import local_models

        chosen = self._access.settings.get("model")
        model = None if chosen == NO_MODEL else local_models.ready(local_models.embedder_name(chosen))
        if model is None:
            message = "Entries were compared by their words alone, as there is no model. `memskill init` sets one up."
            return "", [Notice(code="no-model", message=message)]
        waiting = len(shelf.read(lambda index: index.without_vector(model.fingerprint)))
        if waiting <= _SMALL_BACKLOG:
            return model.fingerprint, shelf.sync(shelf.engines.default, None, self._access.progress) if waiting else []
        message = f"{waiting:,} entries have no vector yet and count by their words. `memskill reindex` embeds them."
        return model.fingerprint, [Notice(code="backlog", message=message)]

    def _announce(self, saved: Saved | None) -> None:
        if saved:
            receipt.announce(self._access, saved)

    def lint(
        self, only: Collection[str] = (), *, fix: Sequence[str] | None = None, dry_run: bool = False
    ) -> LintReport:
        """With `fix`, first apply the fixes that it names, or the safe ones if it is empty."""
        shelf = self._shelf()
        model, notices = self._vectors(shelf) if not only or _BY_MEANING.intersection(only) else ("", [])
        private = self._access.private
        beside = self._access.library([private]).newest(filters.WANTED, 0) if private else []
        beside = [entry for entry in beside if entry.status == "active"]
        if fix is None:
            report = lint.check(shelf, model, only, beside)
        else:
            report = lint.fix(self._access.writer(shelf.place), model, only, fix, beside, dry_run=dry_run)
        self._announce(report.saved)
        return report._replace(warnings=(*report.warnings, *notices))

    def ignore(self, finding_ids: Iterable[str], report: LintReport | None = None) -> LintReport:
        """Leave findings out of this user's later reports, until their entries change. Return what is left."""
        report = report or self.lint()
        place = self._access.place
        answers.ignore(place, {finding.id: finding.check for finding, _ in report.picked(finding_ids)})
        return lint.without_ignored(report, answers.ignored(place))

    def stop_ignoring(self, finding_ids: Iterable[str], report: LintReport | None = None) -> LintReport:
        report, place = report or self.lint(), self._access.place
        picked = report._replace(findings=(*report.findings, *report.hidden)).picked(finding_ids)
        answers.stop_ignoring(place, {name for finding, _ in picked for name in lint.names(finding)})
        return lint.without_ignored(report, answers.ignored(place))

    def retire(self, entry_id: str) -> Saved:
        """Archive an entry of any vault in reach. It is still searched, and `confirm` brings it back."""
        writer = self._access.writer_of(entry_id)
        with writer.changing() as draft:
            old = draft.get(entry_id)
            return revise.apply(writer, draft, old, old._replace(status="archived"))

    def consolidate(
        self, steps: Collection[str] = (), *, apply: bool, namespace: str | None = None, decay: Decay | None = None
    ) -> Consolidation:
        """With `apply`, plan under the lock and write the plan as one change."""
        decay = decay or Decay()
        if not (decay.half_life > 0 and 0 <= decay.least <= 1 and decay.older_than >= 0):
            raise UsageError("A half-life is above 0, a retention is from 0 to 1, and an age is 0 or more.")
        if namespace is not None:
            namespace = filters.namespace(namespace)
        shelf = self._shelf()
        model, notices = self._vectors(shelf)

        def plan(index: Index) -> Consolidation:
            snapshot = Snapshot(index, shelf.layout, model=model)
            found = consolidation.plan(snapshot, shelf.place, steps or STEPS, decay, namespace)
            return found._replace(warnings=tuple(notices))

        if not apply:
            return shelf.read(plan)
        writer = self._access.writer(shelf.place)
        writer.require_history("consolidating")
        with writer.changing() as draft:
            found = shelf.read(plan)
            for kept, merged in found.merges:
                edits.merge(draft, kept, merged, with_text=False)
            for title, cluster in found.clusters:
                edits.summarise(writer, draft, title, cluster)
            for entry, _ in found.retired:
                edits.archive(draft, entry)
            if found.parts:
                message = ", ".join(f"{verb} {count} {what}" for count, what, verb in found.parts).capitalize()
                saved = writer.commit(draft, "consolidate", message, outcome="updated")
                found = found._replace(saved=saved, warnings=(*notices, *saved.warnings))
        take_preview(shelf.place)
        self._announce(found.saved)
        return found

    def migrate(self, *, dry_run: bool) -> Migration | None:
        """None where the folder has no vault."""
        if self._access.fallback:
            return None
        found = migration.migrate(self._access.writer(self._shelf().place), dry_run=dry_run)
        self._announce(found.saved)
        return found

    def ingest(
        self,
        source: str,
        *,
        entries: object = None,
        pick: str | None = None,
        ask: Callable[[IngestReport], str] | None = None,
        quote: str = "",
        dry_run: bool = False,
    ) -> IngestReport:
        """List the candidates, and save those that `pick` or `ask` names. `entries` are an agent's own, as JSON."""
        from memskill.curate.ingest import Ingest

        shelf = self._shelf()
        report = Ingest(self._access, shelf, source, dry_run=dry_run).run(entries, pick, ask, quote)
        self._announce(report.saved)
        if dry_run or not any(each.outcome == STORED for each in report.sources):
            return report
        _, notices = self._vectors(self._access.library([shelf.place.sections]).shelves[0])
        return report._replace(warnings=(*(each for each in notices if each.code == "backlog"), *report.warnings))

    def remove_ingested(self, source: str, *, dry_run: bool) -> IngestReport:
        from memskill.curate.ingest import Ingest

        return Ingest(self._access, self._shelf(), source, dry_run=dry_run).remove()

    def graph(self, entry_id: str | None, depth: int, most: int = graph.MOST_DRAWN) -> LinkGraph:
        """The entries near one entry, or with none, every entry that has a link."""
        shelf, start = self._access.library().locate(entry_id) if entry_id else (self._shelf(), None)
        return shelf.read(lambda index: graph.walk(index, start, depth, most))

    def whole_graph(self) -> LinkGraph:
        """Where a folder has no vault of its own, the personal one is drawn."""
        access = self._access
        if access.place not in access.places():
            return LinkGraph(nodes=(), edges=(), broken=())
        return access.library([access.place]).shelves[0].read(graph.whole)

    def graph_state(self) -> str:
        """Differs whenever the whole graph may."""
        shelves = self._access.library(self._access.places()[:1]).shelves
        return " ".join(shelf.place.root + shelf.read(lambda index: index.generation) for shelf in shelves)

    def projects(self, *, archived: bool = False) -> list[str]:
        return projects.names(self._access.place.root, archived=archived)

    def new_project(self, name: str, purpose: str) -> Saved:
        screen.refuse_secrets(name, "the name")
        screen.refuse_secrets(purpose, "the purpose")
        plain = screen.line(name, "The name")
        name = name if name.strip() == plain else plain
        return projects.new(self._access.writer_for(), name, screen.line(purpose, "The purpose"))

    def move_project(self, name: str, *, to_archive: bool, dry_run: bool) -> tuple[Saved, list[str]]:
        """Also return the files that move."""
        return projects.move(self._access.writer_for(), name, to_archive=to_archive, preview=dry_run)

    def _journals(self, names: Sequence[str]) -> list[str]:
        given = (name.removesuffix(JOURNAL_FILE).rstrip("/") for name in names)
        root = self._access.place.root
        return [JOURNAL_FILE if name in ("", ".") else f"{projects.named(root, name)}/{JOURNAL_FILE}" for name in given]

    def check_journals(self, names: Sequence[str], *, fix: bool) -> tuple[list[Drift], Saved | None]:
        """How each journal stood, and the change that mended those that had drifted."""
        draft = Draft(self._access.library().shelves[0])
        paths = list(filter(draft.original, self._journals(names))) if names else projects.live_journals(draft)
        found = projects.drift(draft, paths)
        drifted = [each.path for each in found if each.status != "OK"]
        return found, projects.mend_journals(self._access.writer_for(), drifted) if fix and drifted else None

    def rotate_journals(
        self, names: Sequence[str], most_kb: int, keep: int, *, dry_run: bool
    ) -> tuple[Saved, dict[str, int]]:
        """Also return how many entries leave each journal."""
        return projects.rotate(self._access.writer_for(), self._journals(names), most_kb * 1024, keep, preview=dry_run)

"""Lint, consolidate, upgrade and the graph, for the front ends. A hook imports this, so the rest is imported late."""

from __future__ import annotations

import time

from memskill import clock
from memskill.errors import MemskillError, NoVaultError, UsageError
from memskill.results import Notice
from memskill.search.engine import NEVER
from memskill.storage import files
from memskill.storage.settings import NO_MODEL
from memskill.write.access import NO_VAULT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from memskill.curate.graph import Walk
    from memskill.curate.lint.findings import Finding
    from memskill.curate.lint.report import Report
    from memskill.curate.migrate import Migration
    from memskill.curate.plan import Decay, Plan
    from memskill.results import Saved
    from memskill.search.shelf import Shelf
    from memskill.storage.places import Place
    from memskill.write.access import Access

_PREVIEW = "preview.json"
_PREVIEWED = 2000  # the newest entries that a conversation's end has time for
_SMALL_BACKLOG = 200


def own_shelf(access: Access) -> Shelf:
    """Upkeep is of one vault, never of the personal one or a mount beside it."""
    if access.fallback:
        raise NoVaultError(f"{NO_VAULT} For your personal vault, add --global.")
    return access.library(access.places()[:1] or None).shelves[0]


def vectors(access: Access, shelf: Shelf) -> tuple[str, list[Notice]]:
    """The name of the stored vectors, after embedding a small backlog; and what has to be done without."""
    from memskill.adapters import local_models

    chosen = access.settings.get("model")
    model = None if chosen == NO_MODEL else local_models.ready(local_models.embedder_name(chosen))
    if model is None:
        message = "Entries were compared by their words alone, as there is no model. `memskill init` sets one up."
        return "", [Notice(code="no-model", message=message)]
    waiting = len(shelf.read(lambda index: index.without_vector(model.fingerprint)))
    if waiting <= _SMALL_BACKLOG:
        return model.fingerprint, shelf.sync(shelf.engines.default, None, access.progress) if waiting else []
    message = f"{waiting:,} entries have no vector yet and count by their words. `memskill reindex` embeds them."
    return model.fingerprint, [Notice(code="backlog", message=message)]


def lint(
    access: Access, only: Collection[str] = (), *, fix: Sequence[str] | None = None, dry_run: bool = False
) -> Report:
    """With `fix`, first apply the fixes that it names, or the safe ones if it is empty."""
    from memskill.curate.lint import report

    shelf = own_shelf(access)
    model, notices = (
        vectors(access, shelf) if not only or {"duplicate", "contradiction", "missing-link"} & set(only) else ("", [])
    )
    if fix is None:
        found = report.check(shelf, model, only)
    else:
        found = report.fix(access.writer(shelf.place), model, only, fix, dry_run=dry_run)
    return found._replace(warnings=(*found.warnings, *notices))


def ignore(access: Access, finding_ids: Sequence[str], among: Report | None = None) -> list[Finding]:
    from memskill.curate.lint import report

    found = [finding for finding, _ in report.picked(among or lint(access), finding_ids)]
    report.ignore(access.place, found)
    return found


def consolidate(
    access: Access,
    steps: Collection[str] = (),
    *,
    apply: bool,
    namespace: str | None = None,
    decay: Decay | None = None,
) -> tuple[Plan, Saved | None, list[Notice]]:
    from memskill.curate import consolidate as consolidating
    from memskill.curate import plan
    from memskill.curate.survey import Survey
    from memskill.search import filters

    rule = decay or plan.Decay()
    if not (rule.half_life > 0 and 0 <= rule.least <= 1 and rule.older_than >= 0):
        raise UsageError("A half-life is above 0, a retention is from 0 to 1, and an age is 0 or more.")
    within = None if namespace is None else filters.namespace(namespace)
    shelf = own_shelf(access)
    model, notices = vectors(access, shelf)

    def planned() -> Plan:
        return shelf.read(
            lambda index: plan.make(
                Survey(index, shelf.layout, model=model), shelf.place, steps or plan.STEPS, rule, within
            )
        )

    if not apply:
        return planned(), None, notices
    found, saved = consolidating.apply(access.writer(shelf.place), planned)
    take_preview(shelf.place)
    return found, saved, [*notices, *(saved.warnings if saved else ())]


def preview_at_end(access: Access, deadline: float) -> None:
    """Note what `consolidate` could do, for the next start: at most once a day, and only if the vault has changed."""
    path = access.place.state(_PREVIEW)
    state = files.read_state(path)
    if access.fallback or state.get("day") == clock.today() or not access.settings.trusted:
        return
    # The plan needs the time that is left to come to an end, and the note has to be written.
    stop = time.monotonic() + 0.7 * (deadline - time.monotonic()) if deadline != NEVER else NEVER
    try:
        shelf = access.shelf(access.place)
        shelf.refresh(stop)
        generation = shelf.read(lambda index: index.generation)
        if shelf.behind or generation == state.get("generation") or time.monotonic() > stop:
            return
        # Noted first, so that a hook that is cut short does not try again at every end.
        state |= {"day": clock.today()}
        files.write_state(path, state, sync=False)
        note = _preview(shelf, stop)
        files.write_state(path, state | {"generation": generation, "note": note}, sync=False)
    except (MemskillError, OSError):
        return


def _preview(shelf: Shelf, deadline: float) -> str:
    from memskill.curate import plan
    from memskill.curate.survey import Survey

    steps = (plan.MERGE, plan.RETIRE)
    found = shelf.read(
        lambda index: plan.make(
            Survey(index, shelf.layout, newest=_PREVIEWED), shelf.place, steps, plan.Decay(), None, deadline
        )
    )
    parts = [f"{count} {what} could be {verb}" for count, what, verb in found.parts]
    return f"{', and '.join(parts)}: memskill consolidate" if parts else ""


def take_preview(place: Place) -> str:
    """The note that a conversation's end left, once."""
    path = place.state(_PREVIEW)
    state = files.read_state(path)
    if note := str(state.pop("note", "")):
        try:
            files.write_state(path, state, sync=False)
        except MemskillError:
            return ""
    return note


def upgrade(access: Access, *, dry_run: bool) -> Migration | None:
    """Migrate the workspace, if there is one."""
    from memskill.curate import migrate

    return None if access.fallback else migrate.migrate(access.writer(own_shelf(access).place), dry_run=dry_run)


def graph(access: Access, entry_id: str | None, depth: int, most: int) -> Walk:
    from memskill.curate import graph as walk

    shelf, start = access.library().locate(entry_id) if entry_id else (own_shelf(access), None)
    return shelf.read(lambda index: walk.walk(index, start, depth, most))

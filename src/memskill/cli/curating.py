"""The commands that keep a vault and its skills in good order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memskill.cli import completing, views
from memskill.cli.common import Run, command, dry_run_option, personal_option, private_option, say, word_option
from memskill.cli.installing import here
from memskill.curate import curating
from memskill.results import Notice
from memskill.setup.install import targets
from memskill.write import noting

if TYPE_CHECKING:
    from memskill.curate.walk import Walk


@command("consolidate")
@click.option("--apply", is_flag=True, help="Do it, as one change that `undo` takes back.")
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(["merge", "summarise", "retire"]),
    help="Only this step. Repeatable.",
)
@click.option("--namespace", metavar="NAME", help="Only the entries in exactly this namespace.")
@word_option
@dry_run_option
@personal_option
@private_option
def consolidate(
    run: Run, apply: bool, only: tuple[str, ...], namespace: str | None, dry_run: bool, personal: bool, **_: str
) -> None:
    """Merge near repeats, summarise clusters, and retire what has decayed. It previews by default.

    Nothing is deleted. Confirmed entries never decay, and entries that differ in a number or a negation never merge.

    \b
    memskill consolidate
    memskill consolidate --only merge --apply
    """
    from memskill.curate import reports

    access = run.vault(personal=personal).access
    with run.waiting("Comparing entries…"):
        plan, saved, notices = curating.consolidate(access, only, apply=apply and not dry_run, namespace=namespace)
    if saved:
        noting.write(access, saved)
    lines = [*reports.plan_lines(plan), reports.plan_summary(plan, saved)]
    lines += [views.dim("To do it, run this again with --apply.")] if plan.parts and not saved else []
    run.answer(reports.plan_json(plan, saved), lines, notices)


def _tree(found: Walk, *, rooted: bool) -> Iterator[str]:
    """Each entry under the one from which it was first reached; with no root, each with its own links."""
    entries = {entry.id: (entry, depth) for entry, depth in found.nodes}
    around: dict[str, dict[str, tuple[str, str]]] = {key: {} for key in entries}
    for edge in found.edges:
        is_link = edge.kind == "link"
        for one, other, arrow in ((edge.source, edge.target, "->"), (edge.target, edge.source, "<-")):
            had, note = around[one].get(other, (arrow, ""))
            said = edge.note if is_link else "superseded" if arrow == "->" else "supersedes it"
            around[one][other] = (arrow if had == arrow else "<->", said if arrow == "->" and said else note or said)
    broken: dict[str, list[str]] = {}
    for key, target in found.broken:
        broken.setdefault(key, []).append(target)
    shown: set[str] = set()

    def under(key: str, margin: str) -> Iterator[str]:
        deeper = [other for other in around[key] if entries[other][1] > entries[key][1] and other not in shown]
        shown.update(deeper)
        for other in deeper if rooted else [other for other, (arrow, _) in around[key].items() if arrow != "<-"]:
            arrow, note = around[key][other]
            yield f"{margin}{arrow:3} {views.row(entries[other][0])}{f'  {note}' if note else ''}"
            yield from under(other, margin + "    ") if rooted else ()
        yield from (f"{margin}->  [[{target}]] {views.dim('(no entry)')}" for target in broken.get(key, ()))

    for entry, _ in found.nodes[:1] if rooted else found.nodes:
        if (lines := list(under(entry.id, "  "))) or rooted:
            yield from (views.row(entry), *lines)


@command("graph")
@click.argument("entry_id", metavar="[ID]", required=False, shell_complete=completing.entries)
@click.option(
    "--depth", type=click.IntRange(1, 100), default=2, metavar="N", help="How many links to follow. Default: 2."
)
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=100,
    metavar="N",
    help="The most entries around ID; 0 for all. Default: 100.",
)
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@personal_option
def graph(run: Run, entry_id: str | None, depth: int, limit: int, mermaid: bool, personal: bool) -> None:
    """Walk the links and backlinks of an entry. With no ID, show all the links of the vault.

    \b
    memskill graph k3v9x2ma --depth 1
    memskill graph --mermaid > memory.mmd
    """
    from memskill.curate import walk

    if mermaid and run.as_json:
        raise click.UsageError("Give --mermaid or --json, not both.")
    found = curating.graph(run.vault(personal=personal).access, entry_id, depth, limit)
    data = {
        "nodes": [views.entry_json(entry) | {"depth": distance} for entry, distance in found.nodes],
        "edges": [edge._asdict() for edge in found.edges],
        "unresolved": [{"source": key, "target": target} for key, target in found.broken],
    }
    message = f"{views.count(found.left_out, 'more entry is', 'more entries are')} in reach. To see all: --limit 0"
    notices = [Notice(code="left-out", message=message)] if found.left_out else []
    run.answer(data, walk.mermaid(found) if mermaid else _tree(found, rooted=bool(entry_id)), notices)
    if not (found.edges or found.broken or run.as_json):
        say("There are no links here. Make one with `memskill link FIRST SECOND`.")


@command("upgrade")
@dry_run_option
@click.option("--force", is_flag=True, help="Also replace skills that are newer, edited or installed by other means.")
def upgrade(run: Run, dry_run: bool, force: bool) -> None:
    """Migrate an older mem-skill workspace, and refresh the installed skills after a backup.

    A workspace only gains fields, as one change. Of this project's skills and your own, one that is newer, or that you
    edited, is kept.

    \b
    memskill upgrade --dry-run
    """
    from memskill.curate import reports
    from memskill.setup.install import skills

    access = run.vault().access
    found = curating.upgrade(access, dry_run=dry_run)
    if found and found.saved:
        noting.write(access, found.saved)
    done = skills.refresh(targets.project_of(*here(run)), dry_run=dry_run, force=force)
    data = {"workspace": found and reports.migration_json(found), "skills": done.rows, "backup": done.backup}
    run.answer(
        data, [*reports.migration_lines(found), *done.lines], found.saved.warnings if found and found.saved else ()
    )

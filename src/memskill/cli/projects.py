"""project, sweep."""

from __future__ import annotations

from typing import Any

import click

from memskill import Vault
from memskill.cli import views
from memskill.cli.common import Run, command, dry_run_option, personal_option, say, word_option
from memskill.results import Saved


def _done(run: Run, vault: Vault, saved: Saved, **more: Any) -> None:
    vault.announce(saved)
    data = {"outcome": saved.outcome, "change": saved.change, **more}
    run.answer(data, [vault.receipt(saved)], saved.warnings)


def _check(run: Run, vault: Vault, names: tuple[str, ...], fix: bool) -> None:
    found, saved = vault.upkeep.check_journals(names, fix=fix)
    lines = [f"{each.status:8} {each.path}  {views.dim(each.reason)}".rstrip() for each in found]
    if saved:
        vault.announce(saved)
        lines.append(vault.receipt(saved))
    data = {"journals": [each._asdict() for each in found], "change": saved.change if saved else None}
    run.answer(data, lines or ["This vault has no journal yet."])
    if saved is None and any(each.status != "OK" for each in found):
        say("To regenerate their Current state: memskill project check --fix")
        raise click.exceptions.Exit(1)


@command("project")
@click.argument("action", type=click.Choice(["list", "new", "archive", "restore", "check", "rotate"]), default="list")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--purpose", default="", metavar="TEXT", help="new: what the project is for.")
@click.option("--fix", is_flag=True, help="check: regenerate each Current state that has drifted.")
@click.option(
    "--max-kb",
    type=click.IntRange(min=1),
    default=60,
    show_default=True,
    metavar="N",
    help="rotate: the size to get under.",
)
@click.option(
    "--min-keep",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    metavar="N",
    help="rotate: the entries that always stay.",
)
@word_option
@dry_run_option
@personal_option
def project(run: Run, action: str, names: tuple[str, ...], dry_run: bool, personal: bool, **options: Any) -> None:
    """Give a part of the work its own journal, and keep journals in order.

    `archive` moves a project to _archive/, where it is searched but not recalled. `check` compares each Current state
    with the decisions below it, and exits 1 if one has drifted. `rotate` moves old entries to journal/YYYY-MM.md.

    \b
    memskill project new Billing --purpose "Invoices and dunning"
    memskill project check --fix
    """
    vault = run.vault(personal=personal)
    if action in ("new", "archive", "restore") and len(names) != 1:
        raise click.UsageError(
            f"Give one name to {action.replace('new', 'the new project')}, in quotes if it has spaces."
        )
    if dry_run and action == "new":
        raise click.UsageError("--dry-run goes with archive, restore, check and rotate.")
    if action == "list":
        active, archived = vault.upkeep.projects(), vault.upkeep.projects(archived=True)
        lines = [*active, *(f"{name}  {views.dim('(archived)')}" for name in archived)]
        run.answer({"projects": active, "archived": archived}, lines or ["No project yet: memskill project new NAME"])
    elif action == "new":
        _done(run, vault, vault.upkeep.new_project(names[0], options["purpose"]))
    elif action == "check":
        _check(run, vault, names, options["fix"] and not dry_run)
    elif action == "rotate":
        saved, counts = vault.upkeep.rotate_journals(names, options["max_kb"], options["min_keep"], dry_run=dry_run)
        if saved.change:
            _done(run, vault, saved, moved=counts)
            return
        lines = [f"Would move {views.count(n, 'entry', 'entries')} out of {path}." for path, n in counts.items()]
        data = {"outcome": saved.outcome, "change": None, "moved": counts}
        run.answer(data, lines or [f"No journal is over {options['max_kb']} KB with entries to spare."])
    else:
        saved, paths = vault.upkeep.move_project(names[0], to_archive=action == "archive", dry_run=dry_run)
        if dry_run:
            run.answer(
                {"outcome": saved.outcome, "change": None, "files": paths}, ["Would move:", *(f"  {p}" for p in paths)]
            )
        else:
            _done(run, vault, saved, files=paths)


@command("sweep")
@personal_option
def sweep(run: Run, personal: bool) -> None:
    """Put edits made by hand into history, so that they can be undone.

    Hooks do this around each turn. `memskill install sweep` schedules it. It prints nothing if nothing had changed.
    """
    paths = run.vault(personal=personal).sweep()
    run.answer({"files": paths}, [f"Put {views.count(len(paths), 'changed file')} into history."] if paths else [])
    if not paths and run.can_ask:
        say("Nothing has been edited by hand.")

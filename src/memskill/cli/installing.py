"""install, uninstall, doctor, upgrade, and the part of init that wires clients."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from memskill.adapters import targets
from memskill.adapters.targets import TARGETS, USER, ClientTarget
from memskill.cli import completion, views
from memskill.cli.common import Run, command, dry_run_option, say
from memskill.errors import NoVaultError
from memskill.results import Notice
from memskill.storage import places, repository
from memskill.storage.places import Place

if TYPE_CHECKING:
    from memskill.setup.install.plan import Edit
    from memskill.setup.sweeps import Outcome

KEPT = (
    "Your prompts and the agent's final answers are kept on this machine only, for 90 days, with\n"
    "secrets masked and <private>…</private> left out. To turn that off: memskill config capture false"
)

SWEEP, DRIVER = "sweep", "merge-driver"

_installable = completion.words(*TARGETS, SWEEP, DRIVER)
_user_option = click.option("--user", "user_wide", is_flag=True, help="In your own settings, for every project.")


def here(run: Run) -> tuple[str, Place | None]:
    return places.real("."), places.find(".", run.chosen)


def _shown(path: str) -> str:
    here = os.path.join(places.real("."), "")
    inside = path.startswith(here) and here != os.path.join(places.real("~"), "")
    return path.removeprefix(here) if inside else views.tilde(path)


def _where(scope: str) -> str:
    return f"in {views.tilde(scope)}" if scope else "at user level"


def _summary(edits: list[Edit]) -> Iterator[str]:
    yield from (f"  {edit.action:6}  {_shown(edit.path)}" for edit in edits if not edit.skill)
    yield from _skills(edits)


def _skills(edits: list[Edit]) -> Iterator[str]:
    named = [edit for edit in edits if edit.skill and os.path.basename(edit.path) == "SKILL.md"]
    groups = [(edit.action, os.path.dirname(os.path.dirname(edit.path))) for edit in named]
    for action, folder in dict.fromkeys(groups):
        yield f"  {action:6}  {views.count(groups.count((action, folder)), 'skill')} in {_shown(folder)}"


def _changes(edits: list[Edit], dry_run: bool) -> list[str]:
    if not dry_run:
        return list(_summary(edits))
    return [*(edit.diff(_shown(edit.path)).removesuffix("\n") for edit in edits if not edit.skill), *_skills(edits)]


def _data(wired: list[tuple[ClientTarget, str]], edits: list[Edit], dry_run: bool) -> dict[str, Any]:
    return {
        "clients": [{"client": target.name, "project": scope or None} for target, scope in wired],
        "changes": [
            {"path": edit.path, "action": edit.action} | ({"diff": edit.diff(edit.path)} if dry_run else {})
            for edit in edits
        ],
    }


def _heading(verb: str, wired: list[tuple[ClientTarget, str]]) -> str:
    scopes = dict.fromkeys(scope for _, scope in wired)
    parts = (f"{', '.join(each.title for each, at in wired if at == scope)} {_where(scope)}" for scope in scopes)
    return f"{verb} {'; '.join(parts)}."


def _next_steps(wired: list[tuple[ClientTarget, str]], edits: list[Edit], *, brief: bool = False) -> Iterator[str]:
    """With `brief`, what only scripts need is left to `install` and `doctor`."""
    for target in (target for target, _ in wired if target.approve):
        yield f"In {target.title}, {target.approve.partition(' With -p')[0] if brief else target.approve}"
    if edits:
        is_shared = any(scope and repository.around(scope) for _, scope in wired)
        yield from ["Commit the project's files to wire your team too."] * is_shared
        yield "It takes effect in a new conversation. To check it: memskill doctor"


class Wired(NamedTuple):
    data: dict[str, Any]
    lines: Sequence[str] = ()  # what was done
    steps: Sequence[str] = ()  # what is left for the user
    warnings: Sequence[Notice] = ()


def wire_at_init(run: Run, place: Place, names: tuple[str, ...], *, is_first: bool) -> Wired:
    """Wire the clients that were named, or else those that are found, after asking if there is someone to ask."""
    nothing = _data([], [], False)
    if "none" in names:
        return Wired(nothing)
    from memskill.setup.install import approval, wiring

    scope = targets.scope_for(place.project, place)
    project = targets.project_of(place.project, place) if place.kind != "personal" else USER
    chosen = targets.named(names) or targets.detected(project)
    if not chosen:
        return Wired(nothing, steps=[f"No agent was found. To connect one: memskill install {'|'.join(TARGETS)}"])
    served = [] if names else [target for target in chosen if approval.has_plugin(target, project)]
    chosen = [target for target in chosen if target not in served]
    lines = [f"{target.title} has the memskill plugin, and needs no wiring." for target in served]
    told = False
    if run.can_ask and not names and (shown := wiring.add_each(chosen, scope, dry_run=True)).edits:
        say("\n".join(["", _heading("Ready to wire", shown.clients), *_summary(shown.edits), KEPT]))
        if not (told := click.confirm("Wire them?", default=True, err=True)):
            later = f"memskill install {' '.join(target.name for target in chosen)}"
            return Wired(nothing, lines, [f"No agent was wired. To do it later: {later}"])
    done = wiring.add_each(chosen, scope, dry_run=False)
    lines += [_heading("Wired" if done.edits else "Already wired:", done.clients)] if done.clients else []
    is_news = is_first or bool(done.edits)
    lines += [*_summary(done.edits), KEPT] if lines and is_news and not told else []
    steps = list(_next_steps(done.clients, done.edits, brief=run.can_ask)) if is_news else []
    return Wired(_data(done.clients, done.edits, False), lines, steps, done.notices)


def offer_driver(run: Run, place: Place) -> list[str]:
    """It asks only where there is a remote, and so somebody to merge with."""
    from memskill.setup import merge_driver

    common = merge_driver.git_directory(place)
    if not common or not merge_driver.install(place, dry_run=True):
        return []
    question = "Have git merge this vault by entry? It adds a merge driver to this clone"
    if run.can_ask and merge_driver.has_remote(common) and click.confirm(question, default=True, err=True):
        merge_driver.install(place, dry_run=False)
        return [f"Git now merges it by entry, in this clone. To stop that: memskill uninstall {DRIVER}"]
    return [f"To have git merge it by entry, without conflicts: memskill install {DRIVER}"]


def _is_driver(names: tuple[str, ...], user_wide: bool) -> bool:
    if DRIVER in names and (user_wide or set(names) != {DRIVER}):
        raise click.UsageError("The merge driver belongs to a clone, so name it alone and without --user.")
    return DRIVER in names


def _is_sweep(names: tuple[str, ...], user_wide: bool) -> bool:
    if SWEEP in names and (user_wide or set(names) != {SWEEP}):
        raise click.UsageError("The sweep belongs to a vault, so name it with no client and without --user.")
    return SWEEP in names


def _sweep_data(outcome: Outcome) -> dict[str, Any]:
    return {"sweeps": [{"vault": root, "scheduler": scheduler} for root, scheduler in outcome.jobs]}


def _sweep_lines(verb: str, outcome: Outcome, dry_run: bool) -> list[str]:
    headings = (f"{verb} the sweep of {views.tilde(root)} through {scheduler}." for root, scheduler in outcome.jobs)
    return [*headings, *_changes(outcome.edits, dry_run)]


def _install_sweep(run: Run, dry_run: bool) -> None:
    from memskill.adapters import schedulers
    from memskill.setup import sweeps

    access = run.vault().access
    if not (os.path.isdir(access.place.root) and access.settings.trusted):
        raise NoVaultError("No vault was set up here on this machine, so there is none to sweep. Run `memskill init`.")
    outcome = sweeps.schedule(access.place.root, dry_run=dry_run)
    verb = "Already scheduled:" if not outcome.is_new else "Would schedule" if dry_run else "Scheduled"
    lines = _sweep_lines(verb, outcome, dry_run)
    if outcome.is_new and not dry_run:
        lines += [f"Edits made by hand enter history every {schedulers.MINUTES} minutes. To check it: memskill doctor"]
    run.answer(_data([], outcome.edits, dry_run) | _sweep_data(outcome), lines)


@command("install")
@click.argument("clients", metavar="CLIENT...", nargs=-1, shell_complete=_installable)
@_user_option
@dry_run_option
def install(run: Run, clients: tuple[str, ...], user_wide: bool, dry_run: bool) -> None:
    """Wire an agent to memory: hooks, MCP server, skills and instructions. It is safe to repeat.

    CLIENT is claude, codex, gemini, copilot, opencode, cursor or hermes. A shared vault is wired in the project's
    files, to be committed. A private or personal one is wired in your own settings.

    `install sweep` schedules `memskill sweep` for this vault every 2 minutes, through launchd, systemd or cron.
    `install merge-driver` has `git merge` and `git rebase` merge a vault in this repository by entry.

    \b
    memskill install claude codex --dry-run
    """
    from memskill.setup import merge_driver
    from memskill.setup.install import wiring
    from memskill.setup.install.plan import planning

    if not clients:
        raise click.UsageError(f"Name {SWEEP}, {DRIVER}, or a client: {', '.join(TARGETS)}.")
    if _is_driver(clients, user_wide):
        edits = merge_driver.install(here(run)[1], dry_run=dry_run)
        verb = "already merges" if not edits else "would merge" if dry_run else "now merges"
        run.answer(
            _data([], edits, dry_run), [f"Git {verb} this vault by entry, in this clone.", *_changes(edits, dry_run)]
        )
        return
    if _is_sweep(clients, user_wide):
        _install_sweep(run, dry_run)
        return
    chosen = targets.named(clients)
    folder, place = here(run)
    scope = USER if user_wide else targets.scope_for(folder, place)
    with planning(dry_run=dry_run) as plan:
        for target in chosen:
            wiring.add(plan, target, scope)
    if scope and place is None:
        plan.warn(Notice(code="no-vault", message="This project has no vault yet. Make one with `memskill init`."))
    wired = [(target, targets.level(target, scope)) for target in chosen]
    verb = "Already wired:" if not plan.edits else "Would wire" if dry_run else "Wired"
    lines = [_heading(verb, wired), *_changes(plan.edits, dry_run)]
    lines += [] if dry_run else [*([KEPT] if plan.edits else []), *_next_steps(wired, plan.edits)]
    run.answer(_data(wired, plan.edits, dry_run), lines, plan.notices)


@command("uninstall")
@click.argument("clients", metavar="[CLIENT]...", nargs=-1, shell_complete=_installable)
@click.option(
    "--all", "everything", is_flag=True, help="Every client, in every wired project too, every sweep and driver."
)
@click.option("--user", "user_wide", is_flag=True, help="Only from your own settings.")
@dry_run_option
def uninstall(run: Run, clients: tuple[str, ...], everything: bool, user_wide: bool, dry_run: bool) -> None:
    """Take out what `install` put in. Your memory stays.

    A client is taken out of this project, or out of your own settings if only those have it. What another client
    uses stays. `uninstall sweep` ends this vault's scheduled sweep, and `uninstall merge-driver` takes that out of
    this clone. With --all, it also lists the folders that still hold your data.

    \b
    memskill uninstall --all
    """
    from memskill.setup import merge_driver, sweeps
    from memskill.setup.install import leaving

    if everything == bool(clients):
        raise click.UsageError(f"Give --all, or name {SWEEP}, {DRIVER} or a client: {', '.join(TARGETS)}.")
    drivers = merge_driver.noted() if everything else []
    if _is_driver(clients, user_wide):
        repo = repository.around(places.real(run.chosen or "."))
        removal, roots, drivers = leaving.Removal(), list[str](), [repo.common] if repo else []
    elif _is_sweep(clients, user_wide):
        removal, roots = leaving.Removal(), [sweeps.meant(run.chosen)]
    else:
        project = USER if user_wide else targets.project_of(*here(run))
        scopes = [USER] if user_wide else leaving.every_scope(project)
        if everything:
            removal, roots = leaving.remove_all(scopes, dry_run=dry_run), list(sweeps.noted())
        else:
            removal, roots = leaving.remove_named(targets.named(clients), project, dry_run=dry_run), []
    ended = sweeps.unschedule(roots, dry_run=dry_run)
    failures = [Notice(code="still-wired", message=message) for message in (*removal.failures, *ended.failures)]
    heading = _heading("Would unwire" if dry_run else "Unwired", removal.clients)
    lines = [heading, *_changes(removal.edits, dry_run)] if removal.clients else []
    lines += _sweep_lines("Would end" if dry_run else "Ended", ended, dry_run)
    if undriven := merge_driver.uninstall(drivers, dry_run=dry_run) if drivers else []:
        lines += [f"{'Would take' if dry_run else 'Took'} the merge driver out.", *_changes(undriven, dry_run)]
    missing = "this vault has no scheduled sweep" if SWEEP in clients else "no such wiring was found"
    lines = lines or ([] if failures else [f"Nothing to take out: {missing}."])
    data = _data(removal.clients, [*removal.edits, *ended.edits, *undriven], dry_run) | _sweep_data(ended)
    if everything:
        remaining = leaving.remaining(scopes)
        data["remaining"] = [{"path": path, "holds": what} for path, what in remaining]
        lines += ["Your data stays, in:"] if remaining else []
        lines += [f"  {views.tilde(path)}: {what}" for path, what in remaining]
    run.answer(data, lines, [*removal.notices, *ended.notices, *failures])
    if failures:
        raise click.exceptions.Exit(1)


@command("doctor")
@click.option("--fix", is_flag=True, help="First restore our entries, upgrade the skills and catch the index up.")
def doctor(run: Run, fix: bool) -> None:
    """Check that memory works: wiring, hooks, sweep, skills, history, index and model.

    It also makes a real write, search and undo in a scratch vault. It exits 1 if a check finds an error.

    \b
    memskill doctor --fix
    """
    from memskill.setup import doctor as checking

    access, project = run.vault().access, targets.project_of(*here(run))
    fixed, notices = checking.mend(access, project) if fix else ([], [])
    with run.waiting("Checking…"):
        checks = checking.examine(access, project)
    width = max(len(check.check) for check in checks)
    lines = list(fixed)
    for check in checks:
        mark = (views.dim if check.status == checking.OK else views.bold)(check.status.ljust(7))
        lines.append(f"{mark}  {check.check:{width}}  {' '.join(filter(None, [check.message, check.fix]))}")
    run.answer({"checks": [check._asdict() for check in checks], "fixed": fixed}, lines, notices)
    if any(check.status == checking.ERROR for check in checks):
        raise click.exceptions.Exit(1)

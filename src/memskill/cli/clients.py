"""install, uninstall, doctor, and the part of init that wires clients."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from memskill import Vault
from memskill.cli import completion, views
from memskill.cli.common import Run, command, dry_run_option, say
from memskill.reports.setup import DRIVER, ERROR, OK, SWEEP, SWEEP_MINUTES, FileEdit, WiredClient, Wiring
from memskill.results import Notice

KEPT = (
    "Your prompts and the agent's final answers are kept on this machine only, for 90 days, with\n"
    "secrets masked and <private>…</private> left out. To turn that off: memskill config capture false"
)

_installable = completion.clients(SWEEP, DRIVER)
_user_option = click.option("--user", "user_wide", is_flag=True, help="In your own settings, for every project.")


def _shown(path: str) -> str:
    here, home = (os.path.join(os.path.realpath(folder), "") for folder in (".", os.path.expanduser("~")))
    return path.removeprefix(here) if path.startswith(here) and here != home else views.tilde(path)


def _changes(edits: list[FileEdit], *, diffs: bool = False) -> Iterator[str]:
    skills: Counter[tuple[str, str]] = Counter()
    for edit in edits:
        if edit.skill:
            if os.path.basename(edit.path) == "SKILL.md":
                skills[edit.action, os.path.dirname(os.path.dirname(edit.path))] += 1
        elif diffs:
            yield edit.diff(_shown(edit.path)).removesuffix("\n")
        else:
            yield f"  {edit.action:6}  {_shown(edit.path)}"
    for (action, folder), count in skills.items():
        yield f"  {action:6}  {views.count(count, 'skill')} in {_shown(folder)}"


def wiring_json(done: Wiring, *, diffs: bool = False) -> dict[str, Any]:
    changes = [{"path": edit.path, "action": edit.action} for edit in done.edits]
    if diffs:
        for change, edit in zip(changes, done.edits, strict=True):
            change["diff"] = edit.diff(edit.path)
    return {"clients": [{"client": c.name, "project": c.project or None} for c in done.clients], "changes": changes}


def _heading(verb: str, clients: list[WiredClient]) -> str:
    parts = []
    for project in dict.fromkeys(client.project for client in clients):
        titles = ", ".join(client.title for client in clients if client.project == project)
        parts.append(f"{titles} in {views.tilde(project)}" if project else f"{titles} at user level")
    return f"{verb} {'; '.join(parts)}."


def _verb(is_new: bool, dry_run: bool, *, already: str, would: str, did: str) -> str:
    if not is_new:
        return already
    return would if dry_run else did


def _next_steps(done: Wiring, *, brief: bool = False) -> Iterator[str]:
    """With `brief`, what only scripts need is left to `install` and `doctor`."""
    for client in done.clients:
        if client.approve:
            yield f"In {client.title}, {client.approve.partition(' With -p')[0] if brief else client.approve}"
    if done.edits:
        if any(client.in_repository for client in done.clients):
            yield "Commit the project's files to wire your team too."
        yield "It takes effect in a new conversation. To check it: memskill doctor"


def wire_at_init(run: Run, vault: Vault, names: list[str], *, is_first: bool) -> tuple[Wiring, list[str], list[str]]:
    """Wire the clients that were named, or else those that are found, after asking if there is someone to ask.

    Return the result, the lines that say what was done, and the steps that are left for the user.
    """
    if "none" in names:
        return Wiring(), [], []
    clients, lines, has_seen = vault.clients, [], False
    if not names:
        names, with_plugin = clients.detected()
        if not names and not with_plugin:
            return Wiring(), [], [f"No agent was found. Give `memskill install` one of: {', '.join(clients.names)}"]
        lines = [f"{title} has the memskill plugin, and needs no wiring." for title in with_plugin]
        if run.can_ask and (planned := clients.install_each(names, dry_run=True)).edits:
            say("\n".join(["", _heading("Ready to wire", planned.clients), *_changes(planned.edits), KEPT]))
            if not click.confirm("Wire them?", default=True, err=True):
                return Wiring(), lines, [f"No agent was wired. To do it later: memskill install {' '.join(names)}"]
            has_seen = True
    done = clients.install_each(names, dry_run=False)
    if done.clients:
        lines.append(_heading("Wired" if done.edits else "Already wired:", done.clients))
    if not is_first and not done.edits:
        return done, lines, []
    if lines and not has_seen:
        lines += [*_changes(done.edits), KEPT]
    return done, lines, list(_next_steps(done, brief=run.can_ask))


def offer_driver(run: Run, vault: Vault) -> list[str]:
    """It asks only where there is a remote, and so somebody to merge with."""
    if not vault.clients.lacks_driver():
        return []
    question = "Have git merge this vault by entry? It adds a merge driver to this clone"
    if run.can_ask and vault.clients.has_remote() and click.confirm(question, default=True, err=True):
        vault.clients.install_driver(dry_run=False)
        return [f"Git now merges it by entry, in this clone. To stop that: memskill uninstall {DRIVER}"]
    return [f"To have git merge it by entry, without conflicts: memskill install {DRIVER}"]


def _check_alone(names: tuple[str, ...], user_wide: bool) -> None:
    is_alone = len(set(names)) == 1 and not user_wide
    if DRIVER in names and not is_alone:
        raise click.UsageError("The merge driver belongs to a clone, so name it alone and without --user.")
    if SWEEP in names and not is_alone:
        raise click.UsageError("The sweep belongs to a vault, so name it with no client and without --user.")


def _sweeps_json(done: Wiring) -> dict[str, Any]:
    return {"sweeps": [{"vault": root, "scheduler": scheduler} for root, scheduler in done.sweeps]}


def _sweep_lines(verb: str, done: Wiring, dry_run: bool) -> list[str]:
    headings = (f"{verb} the sweep of {views.tilde(root)} through {scheduler}." for root, scheduler in done.sweeps)
    return [*headings, *_changes(done.edits, diffs=dry_run)]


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
    if not clients:
        known = ", ".join(run.vault(personal=True).clients.names)
        raise click.UsageError(f"Name {SWEEP}, {DRIVER}, or a client: {known}.")
    _check_alone(clients, user_wide)
    data: dict[str, Any] = {}
    if DRIVER in clients:
        done = run.vault().clients.install_driver(dry_run=dry_run)
        verb = _verb(bool(done.edits), dry_run, already="already merges", would="would merge", did="now merges")
        lines = [f"Git {verb} this vault by entry, in this clone.", *_changes(done.edits, diffs=dry_run)]
    elif SWEEP in clients:
        done = run.vault().clients.install_sweep(dry_run=dry_run)
        verb = _verb(done.is_started, dry_run, already="Already scheduled:", would="Would schedule", did="Scheduled")
        lines, data = _sweep_lines(verb, done, dry_run), _sweeps_json(done)
        if done.is_started and not dry_run:
            lines += [f"Edits made by hand enter history every {SWEEP_MINUTES} minutes. To check it: memskill doctor"]
    else:
        done = run.vault().clients.install(clients, user_wide=user_wide, dry_run=dry_run)
        verb = _verb(bool(done.edits), dry_run, already="Already wired:", would="Would wire", did="Wired")
        lines = [_heading(verb, done.clients), *_changes(done.edits, diffs=dry_run)]
        if done.edits and not dry_run:
            lines.append(KEPT)
        if not dry_run:
            lines += _next_steps(done)
    run.answer(wiring_json(done, diffs=dry_run) | data, lines, done.notices)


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
    # The vault that was named may be gone, so none is opened unless it has to say which project is meant.
    anywhere = run.vault(personal=True).clients
    if everything == bool(clients):
        raise click.UsageError(f"Give --all, or name {SWEEP}, {DRIVER} or a client: {', '.join(anywhere.names)}.")
    _check_alone(clients, user_wide)
    unwired, sweeps, drivers = Wiring(), Wiring(), Wiring()
    if SWEEP not in clients and DRIVER not in clients:
        here = anywhere if user_wide else run.vault().clients
        if everything:
            unwired = here.uninstall_all(user_wide=user_wide, dry_run=dry_run)
        else:
            unwired = here.uninstall(clients, user_wide=user_wide, dry_run=dry_run)
    if everything or SWEEP in clients:
        sweeps = anywhere.uninstall_sweeps(run.chosen, everywhere=everything, dry_run=dry_run)
    if everything or DRIVER in clients:
        drivers = anywhere.uninstall_drivers(run.chosen, everywhere=everything, dry_run=dry_run)

    lines = []
    if unwired.clients:
        lines += [_heading("Would unwire" if dry_run else "Unwired", unwired.clients)]
        lines += _changes(unwired.edits, diffs=dry_run)
    lines += _sweep_lines("Would end" if dry_run else "Ended", sweeps, dry_run)
    if drivers.edits:
        lines += [f"{'Would take' if dry_run else 'Took'} the merge driver out."]
        lines += _changes(drivers.edits, diffs=dry_run)
    failures = [Notice(code="still-wired", message=message) for message in unwired.failures + sweeps.failures]
    if not lines and not failures:
        missing = "this vault has no scheduled sweep" if SWEEP in clients else "no such wiring was found"
        lines = [f"Nothing to take out: {missing}."]
    edits = unwired.edits + sweeps.edits + drivers.edits
    data = wiring_json(Wiring(clients=unwired.clients, edits=edits), diffs=dry_run) | _sweeps_json(sweeps)
    if everything:
        remaining = unwired.remaining
        data["remaining"] = [{"path": path, "holds": what} for path, what in remaining.items()]
        if remaining:
            lines += ["Your data stays, in:", *(f"  {views.tilde(path)}: {what}" for path, what in remaining.items())]
    run.answer(data, lines, unwired.notices + sweeps.notices + failures)
    if failures:
        raise click.exceptions.Exit(1)


@command("doctor")
@click.option("--fix", is_flag=True, help="First repair the wiring, upgrade the skills and update the index.")
def doctor(run: Run, fix: bool) -> None:
    """Check that memory works: wiring, hooks, sweep, skills, history, index and model.

    It also makes a real write, search and undo in a scratch vault. It exits 1 if a check finds an error.

    \b
    memskill doctor --fix
    """
    clients = run.vault().clients
    fixed, notices = clients.mend() if fix else ([], [])
    with run.waiting("Checking…"):
        checks = clients.examine()
    width = max(len(check.check) for check in checks)
    lines = list(fixed)
    for check in checks:
        mark = (views.dim if check.status == OK else views.bold)(check.status.ljust(7))
        lines.append(f"{mark}  {check.check:{width}}  {' '.join(filter(None, [check.message, check.fix]))}")
    run.answer({"checks": [check._asdict() for check in checks], "fixed": fixed}, lines, notices)
    if any(check.status == ERROR for check in checks):
        raise click.exceptions.Exit(1)

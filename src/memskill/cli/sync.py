"""sync, and what `status` says of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from memskill import Vault, clock
from memskill.cli import views
from memskill.cli.common import Command, Run, command, personal_option, private_option, say
from memskill.errors import MemskillError
from memskill.reports.sharing import Synced, purged_on_remote, sync_command
from memskill.results import Notice

_MOST_SHOWN = 5
_SYNCING = "Syncing…"


def _data(done: Synced) -> dict[str, Any]:
    return {name: value for name, value in done._asdict().items() if name != "warnings"}


def _lines(done: Synced) -> Iterator[str]:
    parts = []
    if done.pulled:
        authors = f" by {', '.join(done.authors)}" if done.authors else ""
        parts.append(f"pulled {views.count(done.pulled, 'change')}{authors}")
    if done.pushed:
        parts.append(f"pushed {views.count(done.pushed, 'change')}")
    what = ", ".join(parts) or "up to date"
    yield f"Synced {done.name} with {views.tilde(done.remote)}: {what}."
    if done.conflicts:
        yield f"{views.count(len(done.conflicts), 'conflict')} to settle. Both versions are kept: memskill inbox"


@command("sync")
@click.argument("remote", required=False)
@click.option("--all", "everything", is_flag=True, help="The personal vault and every private one, here or there.")
@personal_option
@click.option("--name", default="", metavar="NAME", help="The vault's name on the remote, if not the usual one.")
@click.option("--pull", "only_pull", is_flag=True, help="Take the remote's changes, and send none.")
@click.option("--rewrite", is_flag=True, help="Then replace the remote's history by one without what was purged.")
@private_option
def sync(
    run: Run, remote: str | None, everything: bool, personal: bool, name: str, only_pull: bool, rewrite: bool
) -> None:
    """Exchange changes with a git remote, merging by entry.

    REMOTE is the URL or folder of a git repository, and is remembered. Conversation logs are never sent.

    \b
    memskill sync --all git@example.com:me/memory.git
    memskill config sync.auto true --user
    """
    if everything and (personal or name or only_pull or rewrite or run.chosen):
        raise click.UsageError("--all goes with a remote and nothing else. Give the other options for one vault.")
    if only_pull and rewrite:
        raise click.UsageError("Give --pull or --rewrite, not both.")
    if everything:
        with run.waiting(_SYNCING):
            _sync_all(run, remote)
        return
    vault = run.vault(personal=personal)
    if rewrite and run.can_ask and not click.confirm("Replace this vault's history on the remote?", err=True):
        say("Nothing was changed.")
        return
    with run.waiting(_SYNCING):
        done = vault.sharing.sync(remote, name=name, send=not only_pull, rewrite=rewrite)
    lines = list(_lines(done))
    if rewrite:
        lines.append(
            "Its history there was replaced. The host may keep the old objects until it collects them: ask it to."
        )
    run.answer({"vaults": [_data(done)]}, lines, done.warnings)


def _sync_all(run: Run, remote: str | None) -> None:
    done, failures = [], []
    for root, outcome in run.vault(personal=True).sharing.sync_all(remote):
        if isinstance(outcome, MemskillError):
            failures.append(Notice(code="not-synced", message=f"{views.tilde(root)}: {outcome}"))
        else:
            done.append(outcome)
    warnings = [w._replace(message=f"{each.name}: {w.message}") for each in done for w in each.warnings]
    run.answer({"vaults": list(map(_data, done))}, [x for each in done for x in _lines(each)], [*warnings, *failures])
    if failures:
        raise click.exceptions.Exit(1)


def fact(found: dict[str, Any]) -> str:
    when = f"last synced {clock.age(found['time']).replace(' old', ' ago')}" if found["time"] else "never synced"
    line = f"{views.tilde(found['remote'])}, {when}"
    return f"{line}, and at each conversation's start and end" if found["auto"] else line


def attention(vault: dict[str, Any]) -> Iterator[str]:
    found, kind = vault["sync"], vault["kind"]
    waiting = [*(each["message"] for each in found["unsynced"]), *(f"Changed on disk: {p}" for p in found["edited"])]
    if waiting:
        yield f"{views.count(len(waiting), 'change')} to the {kind} vault not synced: {sync_command(kind)}"
        yield from (f"  {views.clipped(line, 2)}" for line in waiting[:_MOST_SHOWN])
    if found["error"]:
        yield f"The last sync failed. {found['error']}"
    if found["purged_on_remote"]:
        yield purged_on_remote(kind)


@click.command("merge-driver", cls=Command, hidden=True)
@click.argument("versions", nargs=3)
@click.argument("path")
def merge_driver(versions: tuple[str, str, str], path: str) -> None:
    """Merge one file for git. `memskill install merge-driver` has git call it."""
    Vault.merge_for_git(versions, path)

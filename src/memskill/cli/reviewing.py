"""undo, log, inbox."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

import click

from memskill.cli import views
from memskill.cli.common import Run, command, personal_option, say
from memskill.cli.recording import quote_option, report
from memskill.entry import differences
from memskill.results import Change, Proposal


@command("undo")
@click.argument("change", required=False)
@personal_option
def undo(run: Run, change: str | None, personal: bool) -> None:
    """Take back one change and keep all later ones.

    With no CHANGE, it is the latest write that still stands; hand edits are skipped. Undo an undo to redo.
    """
    vault = run.vault(personal=personal)
    saved = vault.undo(change)
    run.answer(views.saved_json(saved), views.receipt(saved, vault.reach.place.root), saved.warnings)


def _line(change: Change) -> str:
    when = (
        datetime.fromisoformat(change.time).astimezone().strftime("%Y-%m-%d %H:%M")
        if "T" in change.time
        else change.time
    )
    head = f"{change.id or '-':8}  {when:16}  {change.by:8}"
    return f"{views.dim(head)}  {change.message}{views.dim(' (undone)') if change.undone else ''}"


@command("log")
@click.option(
    "--limit", type=click.IntRange(min=0), default=20, show_default=True, metavar="N", help="The most lines; 0 for all."
)
@click.option("--reads/--no-reads", default=True, help="Whether to show what was recalled. Default: yes.")
@personal_option
def log(run: Run, limit: int, reads: bool, personal: bool) -> None:
    """Show what changed and what was recalled, newest first."""
    changes, recalls = (found[: limit or None] for found in run.vault(personal=personal).activity())
    recalls = recalls if reads else []
    both = sorted([*changes, *recalls], key=lambda change: change.time, reverse=True)[: limit or None]
    data = {"changes": [views.change_json(c) for c in changes], "reads": [views.change_json(c) for c in recalls]}
    run.answer(data, map(_line, both))
    if not both and not run.as_json:
        say("Nothing has happened in this vault yet.")


def _proposal_lines(proposal: Proposal) -> Iterator[str]:
    entry, base = proposal.entry, proposal.base
    action = f"change {entry.id}" if base else f"add to {entry.path}"
    yield f"{views.dim(proposal.id)}  {views.bold(entry.title)}  {views.dim(f'({action})')}"
    if base is None:
        yield from (f"          {line}" for line in entry.text.split("\n"))
        yield from (f"          supersedes {old}" for old in entry.supersedes)
        return
    for field in differences(base, entry):
        if field not in ("updated", "by", "anchors", "context"):
            for sign, version in (("-", base), ("+", entry)):
                value = getattr(version, field)
                text = value if isinstance(value, str) else ", ".join(map(str, value))
                yield from (f"        {sign} {field}: {line}" for line in text.split("\n"))


@command("inbox")
@click.argument("action", type=click.Choice(["list", "approve", "reject"]), default="list")
@click.argument("proposal", required=False)
@quote_option
def inbox(run: Run, action: str, proposal: str | None, quote: str) -> None:
    """List, approve or reject the writes that wait for your word.

    \b
    memskill inbox
    memskill inbox approve p4m8s1zr
    """
    from memskill.vault import writes

    vault = run.vault()
    if action == "list":
        waiting = vault.proposals()
        rows = [
            each._asdict() | {"entry": views.entry_json(each.entry), "base": each.base and views.entry_json(each.base)}
            for each in waiting
        ]
        run.answer({"proposals": rows}, (line for each in waiting for line in _proposal_lines(each)))
        if not run.as_json:
            say("Answer with `memskill inbox approve ID` or `reject ID`." if waiting else "The inbox is empty.")
    elif proposal is None:
        raise click.UsageError(f"Say which proposal to {action}. `memskill inbox` lists their ids.")
    elif action == "approve":
        report(run, vault, writes.approve(vault.reach, proposal, quote))
    else:
        rejected = writes.reject(vault.reach, proposal)
        run.answer({"outcome": "rejected", "proposal": rejected.id}, [f'Rejected "{rejected.entry.title}".'])

"""undo, log."""

from __future__ import annotations

from datetime import datetime

import click

from memskill.cli import completion, views
from memskill.cli.common import Run, command, personal_option, say
from memskill.cli.recording import quote_option
from memskill.results import Change


@command("undo")
@click.argument("change", required=False, shell_complete=completion.changes)
@quote_option
@personal_option
def undo(run: Run, change: str | None, quote: str, personal: bool) -> None:
    """Take back one change and keep all later ones.

    With no CHANGE, it is the latest write that still stands; hand edits are skipped. Undo an undo to redo.

    \b
    memskill undo
    memskill undo c8hkmdnh
    """

    vault = run.vault(personal=personal)
    vault.announce(saved := vault.undo_with_word(change, quote))
    run.answer(views.saved_json(saved), views.receipt(saved, vault.access.place.root), saved.warnings)


def _line(change: Change) -> str:
    when = (
        datetime.fromisoformat(change.time).astimezone().strftime("%Y-%m-%d %H:%M")
        if "T" in change.time
        else change.time
    )
    author = f"by {change.author}" if change.author != "memskill" else "made elsewhere"
    notes = ", ".join([*[author] * change.pulled, *["undone"] * change.undone])
    head = f"{change.id or '-':8}  {when:16}  {change.by:8}"
    return f"{views.dim(head)}  {change.message}{views.dim(f' ({notes})') if notes else ''}"


@command("log")
@click.option(
    "--limit", type=click.IntRange(min=0), default=20, show_default=True, metavar="N", help="The most lines; 0 for all."
)
@click.option("--reads/--no-reads", default=True, help="Whether to show what was recalled. Default: yes.")
@personal_option
def log(run: Run, limit: int, reads: bool, personal: bool) -> None:
    """Show what changed and what was recalled, newest first.

    \b
    memskill log --no-reads --limit 5
    """
    changes, recalls = (found[: limit or None] for found in run.vault(personal=personal).activity())
    recalls = recalls if reads else []
    both = sorted([*changes, *recalls], key=lambda change: change.time, reverse=True)[: limit or None]
    data = {"changes": [views.change_json(c) for c in changes], "reads": [views.change_json(c) for c in recalls]}
    run.answer(data, map(_line, both))
    if not both and not run.as_json:
        say("Nothing has happened in this vault yet.")

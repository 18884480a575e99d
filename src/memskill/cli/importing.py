"""import, and the offer of it at init."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from memskill import Vault
from memskill.cli import completion, reflecting, views
from memskill.cli.common import Run, command, dry_run_option, say
from memskill.cli.recording import quote_option
from memskill.entry import Entry
from memskill.reports.conversation import Imported

_MOST_SHOWN = 12


def _listed(heading: str, entries: Sequence[Entry]) -> Iterator[str]:
    if entries:
        yield heading
    for entry in entries[::-1][:_MOST_SHOWN]:
        yield f"  {views.dim(f'{entry.type:10}')} {views.clipped(entry.title, 14)}"
    if len(entries) > _MOST_SHOWN:
        yield f"  and {len(entries) - _MOST_SHOWN:,} more"


def _lines(done: Imported, dry_run: bool) -> Iterator[str]:
    if done.turns:
        turns = f"{views.count(done.turns, 'turn')} of {views.count(done.conversations, 'conversation')}"
        yield f"{'Would put' if dry_run else 'Put'} {turns} in the private log, which `memskill search` covers."
    yield from _listed(f"{'Would learn' if dry_run else 'Learned'}, as unverified:", done.entries)
    yield from _listed(f"{'Would hold' if dry_run else 'Held'} in `memskill inbox`:", done.held)
    if done.changes:
        undo = "; ".join(f"memskill undo {change}" for change in done.changes)
        yield f"Review: memskill list --confidence unverified. Undo: {undo}"
    if not (done.turns or done.entries or done.held):
        yield "There is nothing new to import."


@command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1, shell_complete=completion.files)
@click.option(
    "--client",
    "clients",
    multiple=True,
    type=click.Choice(["claude", "codex", "gemini", "copilot", "cursor", "opencode", "specstory"]),
    help="Look only in this client's folder. Repeatable.",
)
@click.option(
    "--reflect", is_flag=True, help="Then have your own model read the conversations. It says the cost first."
)
@click.option("--reviews", is_flag=True, help="Have it read the review comments of merged pull requests on GitHub.")
@quote_option
@dry_run_option
def import_(
    run: Run, paths: tuple[str, ...], clients: tuple[str, ...], reflect: bool, reviews: bool, quote: str, dry_run: bool
) -> None:
    """Learn from this project's past conversations, and from the clients' own memories.

    It looks in the clients' own folders, or at each PATH: a transcript, or a folder of them or of memories. A second
    run takes only what is new. It says what it left out.

    \b
    memskill import --dry-run
    memskill import --reflect --reviews
    """
    vault = run.vault()
    if reflect or reviews:
        vault.reflection.require_on()
    work = vault.past.named(paths) if paths else vault.past.of_project(clients)
    done = vault.past.run(work, quote=quote, preview=dry_run)
    data: dict[str, Any] = {
        "conversations": done.conversations,
        "turns": done.turns,
        "entries": [views.entry_json(entry) for entry in done.entries],
        "proposals": done.proposals,
        "changes": done.changes,
    }
    nothing = ["No transcript or auto-memory of this project was found. If it lies elsewhere: memskill import PATH"]
    lines, warnings = list(_lines(done, dry_run) if work.transcripts or work.notes else nothing), done.warnings
    if reflect or reviews:
        if work.transcripts or work.notes:
            say("\n".join(lines))
        cost, reflected = reflecting.over_the_past(run, vault, conversations=reflect, reviews=reviews, dry_run=dry_run)
        reflecting.fail_if_stopped(reflected)
        data["reflection"] = reflecting.as_json(reflected) | {
            "cost": {"requests": cost.requests, "tokens": cost.tokens}
        }
        lines = list(reflecting.lines(reflected)) if reflected.requests or not (cost.requests or dry_run) else []
        if dry_run and reflect and done.conversations:
            lines = ["What is not yet imported is not counted. Without --dry-run, its cost is said before it is read."]
        warnings += cost.warnings
    run.answer(data, lines, warnings)


def offer_at_init(run: Run, vault: Vault) -> list[str]:
    work, parts = vault.past.of_project(), []
    if work.transcripts:
        parts.append(views.count(len(work.transcripts), "past conversation"))
    if work.notes:
        parts.append("auto-memory")
    what = " and ".join(parts)
    if not what or vault.past.has_run:
        return []
    if run.can_ask and click.confirm(f"Found {what} of this project. Learn from that?", default=True, err=True):
        done = vault.past.run(work)
        return [*_lines(done, False), *(notice.message for notice in done.warnings)]
    return [f"To learn from this project's {what}: memskill import"]

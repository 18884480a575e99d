"""import, and the offer of it at init."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from memskill.adapters import targets
from memskill.cli import completion, views
from memskill.cli.common import Run, command, dry_run_option
from memskill.cli.recording import quote_option
from memskill.vault.core import Vault

if TYPE_CHECKING:
    from memskill.conversation.past import Imported, PastWork

_MOST_SHOWN = 12


def _found(vault: Vault, clients: Sequence[str] = ()) -> PastWork:
    from memskill.conversation import past

    homes = {name: targets.own_folder(targets.TARGETS[name]) for name in clients or past.CLIENTS}
    return past.of_project(vault.access.place, homes)


def _lines(done: Imported, dry_run: bool) -> Iterator[str]:
    entries = [entry for each in done.intakes for entry in each.entries]
    proposed = [entry for each in done.intakes for _, entry in each.proposed]
    if done.turns:
        turns = f"{views.count(done.turns, 'turn')} of {views.count(done.conversations, 'conversation')}"
        yield f"{'Would put' if dry_run else 'Put'} {turns} in the private log, which `memskill search` covers."
    held = f"{'Would hold' if dry_run else 'Held'} in `memskill inbox`:"
    for heading, listed in ((f"{'Would learn' if dry_run else 'Learned'}, as unverified:", entries), (held, proposed)):
        yield from [heading] if listed else []
        yield from (
            f"  {views.dim(f'{entry.type:10}')} {views.clipped(entry.title, 14)}"
            for entry in listed[::-1][:_MOST_SHOWN]
        )
        yield from [f"  and {len(listed) - _MOST_SHOWN:,} more"] if listed[_MOST_SHOWN:] else []
    if changes := [each.saved.change for each in done.intakes if each.saved]:
        yield f"Review: memskill list --confidence unverified. Undo: {'; '.join(f'memskill undo {c}' for c in changes)}"
    if not (done.turns or entries or proposed):
        yield "There is nothing new to import."


@command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1, shell_complete=completion.files)
@click.option(
    "--client",
    "clients",
    multiple=True,
    type=click.Choice(["claude", "codex", "gemini", "copilot"]),
    help="Look only in this client's folder. Repeatable.",
)
@quote_option
@dry_run_option
def import_(run: Run, paths: tuple[str, ...], clients: tuple[str, ...], quote: str, dry_run: bool) -> None:
    """Learn from this project's past conversations and from Claude Code's auto-memory.

    It looks in the clients' own folders, or at each PATH: a transcript, or a folder of them or of auto-memory. A second
    run takes only what is new.

    \b
    memskill import --dry-run
    """
    from memskill.conversation import past

    vault = run.vault()
    found = past.named(paths) if paths else _found(vault, clients)
    done = past.run(vault.access, found, quote=quote, preview=dry_run)
    data = {
        "conversations": done.conversations,
        "turns": done.turns,
        "entries": [views.entry_json(entry) for each in done.intakes for entry in each.entries],
        "proposals": [proposal for each in done.intakes for proposal, _ in each.proposed if proposal],
        "changes": [each.saved.change for each in done.intakes if each.saved],
    }
    nothing = ["No transcript or auto-memory of this project was found. If it lies elsewhere: memskill import PATH"]
    run.answer(data, _lines(done, dry_run) if found.transcripts or found.folders else nothing, done.warnings)


def offer_at_init(run: Run, vault: Vault) -> list[str]:
    from memskill.conversation import past

    found = _found(vault)
    count = len(found.transcripts)
    what = " and ".join([views.count(count, "past conversation")] * bool(count) + ["auto-memory"] * bool(found.folders))
    if not what or past.has_run(vault.access):
        return []
    if run.can_ask and click.confirm(f"Found {what} of this project. Learn from that?", default=True, err=True):
        done = past.run(vault.access, found)
        return [*_lines(done, False), *(notice.message for notice in done.warnings)]
    return [f"To learn from this project's {what}: memskill import"]

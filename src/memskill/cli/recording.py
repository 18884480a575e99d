"""remember, edit, move, link, confirm, forget, undo, log."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

import click

from memskill import Vault, clock
from memskill.cli import completion, views
from memskill.cli.common import Run, command, namespace_option, personal_option, private_option, say, several, text_of
from memskill.entry import TYPES
from memskill.errors import MemskillError
from memskill.results import Change, Saved

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_RARE_TYPES = [name for name in TYPES if name not in ("lesson", "preference", "decision", "fact")]

_validity_options = several(
    click.option("--valid-from", metavar="TIME", help="When it starts to hold, in UTC."),
    click.option("--valid-to", metavar="TIME", help="When it stops holding."),
    click.option(
        "--expires", metavar="TIME", help="When it is no longer recalled: a time, or a span such as 12h or 30d."
    ),
    click.option("--review-after", metavar="DAY", help="When to check it again: a day, or a span such as 90d."),
    click.option("--sensitivity", metavar="WORD", help="`internal` asks agents not to quote it elsewhere."),
)
_trigger_options = several(
    click.option(
        "--context", metavar="TEXT", help="Recall it when a prompt has one of these phrases; put `;` between them."
    ),
    click.option(
        "--path", "paths", multiple=True, metavar="GLOB", help="Recall it when such a file is touched. Repeatable."
    ),
    click.option(
        "--command", "commands", multiple=True, metavar="PREFIX", help="Recall it when such a command runs. Repeatable."
    ),
    click.option(
        "--always/--no-always", default=None, help="Start every conversation with it, even if not all entries fit."
    ),
)
quote_option = click.option(
    "--quote", default="", metavar="TEXT", help="For agents: the user's own statement, or their yes."
)
file_option = partial(click.option, "--file", multiple=True, metavar="PATH", shell_complete=completion.files)


_SIDES = {"--shared": "shared", "--private": "private", "--global": "personal"}


def saving_to(vault: Vault, options: dict[str, Any]) -> Vault:
    chosen = [side for side in _SIDES.values() if options.pop(side, False)]
    if len(chosen) > 1:
        raise click.UsageError(f"Give only one of {', '.join(_SIDES)}.")
    return vault.saving_to(chosen[0]) if chosen else vault


def report(run: Run, vault: Vault, saved: Saved) -> None:
    """Say what a write did and how to take it back, then list any close entries."""
    vault.announce(saved)
    lines = [vault.receipt(saved)]
    if saved.similar:
        lines.append("Close entries (to replace one instead, save with --supersedes ID; to add to one, --into ID):")
        lines += [f"  {views.row(other)}" for other in saved.similar]
    is_quiet = saved.change and not vault.shows_receipts
    run.answer(views.saved_json(saved), [] if is_quiet else lines, saved.warnings)


def _spans(options: dict[str, Any]) -> dict[str, str]:
    """The times that were given as a span from now."""
    spans = {name: re.fullmatch(r"(\d{1,5})([smhdw])", options[name] or "") for name in ("expires", "review_after")}
    return {name: clock.later(int(span[1]) * _UNITS[span[2]]) for name, span in spans.items() if span}


def files_of(paths: Sequence[str]) -> list[str]:
    """A file that exists from here is meant from here. Any other is taken as the project knows it."""
    return [os.path.abspath(path) if os.path.exists(path) else path for path in paths]


@command("remember", takes_text=True, common="--type --path --command --supersedes --shared --global")
@click.argument("text", nargs=-1, required=True)
@click.option("--title", default="", metavar="TEXT", help="Its title. By default, the text's opening words.")
@click.option(
    "--type",
    default="",
    metavar="TYPE",
    shell_complete=completion.types,
    help=f"Usually lesson (the default), preference, decision or fact. The others are {', '.join(_RARE_TYPES)}.",
)
@click.option("--tag", multiple=True, metavar="TAG", help="A keyword. Repeatable.")
@click.option(
    "--category",
    default="",
    metavar="NAME",
    shell_complete=completion.categories,
    help="A lesson's category. By default, the one that fits best, or a new one.",
)
@click.option("--skill", default="", metavar="ID", help="Record it as experience of this skill.")
@click.option("--project", default="", metavar="NAME", help="Whose journal takes a decision. By default, the nearest.")
@click.option("--rejected", multiple=True, metavar="TEXT", help="An alternative that lost, and why. Repeatable.")
@file_option(help="A file that it is about. Repeatable.")
@click.option("--summary", default="", metavar="TEXT", help="One line on when it applies.")
@_trigger_options
@click.option("--source", default="", metavar="TEXT", help="Where it comes from. Default: conversation.")
@click.option(
    "--supersedes",
    multiple=True,
    metavar="ID",
    shell_complete=completion.entries,
    help="The entry that this one replaces, and whose type it keeps. Repeatable.",
)
@click.option(
    "--into", default="", metavar="ID", shell_complete=completion.entries, help="Add the text to this entry instead."
)
@_validity_options
@namespace_option
@quote_option
@click.option("--propose", is_flag=True, help="Put it in the inbox instead of saving it.")
@click.option("--shared", is_flag=True, help="Save it for the team, even if it is a preference.")
@click.option("--private", is_flag=True, help="Save it for yourself, in this project.")
@click.option("--global", "personal", is_flag=True, help="Save it to the personal vault, which every project recalls.")
def remember(run: Run, text: tuple[str, ...], tag: tuple[str, ...], file: tuple[str, ...], **options: Any) -> None:
    """Save an entry. Only the TEXT is needed, and `-` reads it from standard input.

    In a project with a shared vault, a preference or a text that says "I" or "my" stays private unless you add
    --shared.

    \b
    memskill remember "Deploy with make ship"
    memskill remember "Install with pnpm, never npm" --type preference
    memskill remember "Never force push" --command "git push --force"
    memskill remember "We moved to bun" --supersedes k3v9x2mq
    """
    vault = saving_to(run.vault(), options)
    options |= {"namespace": options["namespace"] or ""} | _spans(options)
    report(run, vault, vault.remember(text_of(text), tags=tag, files=files_of(file), **options))


@command("edit", takes_text=True)
@click.argument("entry_id", metavar="ID", shell_complete=completion.entries)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--text", metavar="TEXT", help="The new text, or `-` for standard input.")
@click.option("--title", metavar="TEXT", help="The new title. Links to the entry follow.")
@click.option("--summary", metavar="TEXT", help="One line on when it applies.")
@click.option("--tag", multiple=True, metavar="TAG", help="Add a tag. Repeatable.")
@click.option("--untag", multiple=True, metavar="TAG", help="Remove a tag. Repeatable.")
@file_option(help="Replace its files. Repeatable; an empty one clears them.")
@_trigger_options
@click.option("--add-context", metavar="TEXT", help="Add a phrase to its context, and keep the others.")
@_validity_options
@quote_option
def edit(
    run: Run,
    entry_id: str,
    words: tuple[str, ...],
    tag: tuple[str, ...],
    untag: tuple[str, ...],
    file: tuple[str, ...],
    **options: Any,
) -> None:
    """Correct an entry. With nothing but the id, its text opens in your editor.

    When a fact has changed rather than been misstated, use `remember --supersedes`, which keeps the old one.
    --path and --command replace those that it had, and an empty one clears them.

    \b
    memskill edit k3v9x2mq --title "Package manager" --tag pnpm
    """
    if any(re.fullmatch(r"--[\w-]+(=.*)?", word) for word in words) or (words and options["text"] is not None):
        raise click.UsageError(f"Unexpected argument: {words[0]}. Give the new text once, with --text.")
    vault = run.vault()
    entry = vault.get(entry_id)
    if words or options["text"] == "-":
        options["text"] = text_of(words or ["-"])
    dropped = {name.casefold() for name in untag}
    options["tags"] = [name for name in (*entry.tags, *tag) if name.casefold() not in dropped] if tag or untag else None
    options |= {"files": files_of(file) if file else None} | _spans(options)
    options |= {name: options[name] or None for name in ("paths", "commands")}
    if run.can_ask and all(value is None for name, value in options.items() if name != "quote"):
        options["text"] = click.edit(entry.text + "\n", extension=".md", require_save=False)
        try:
            report(run, vault, vault.edit(entry, **options))
        except MemskillError:
            say(f"Your text was not saved. Here it is:\n\n{options['text']}")
            raise
    else:
        report(run, vault, vault.edit(entry if tag or untag else entry.id, **options))


@command("move")
@click.argument("entry_id", metavar="ID", shell_complete=completion.entries)
@click.option(
    "--category",
    default="",
    metavar="NAME",
    shell_complete=completion.categories,
    help="To this category, which is made if need be.",
)
@click.option("--skill", default="", metavar="ID", help="To this skill's experience.")
@click.option(
    "--type",
    default="",
    metavar="TYPE",
    shell_complete=completion.types,
    help="To this type, and the file that it calls for.",
)
@click.option("--shared", is_flag=True, help="To the vault that your team shares.")
@click.option("--private", is_flag=True, help="To your private vault for this project.")
@click.option("--global", "personal", is_flag=True, help="To the personal vault.")
@quote_option
def move(run: Run, entry_id: str, **options: Any) -> None:
    """Move an entry. Its id stays, and within a vault, links to it follow.

    \b
    memskill move k3v9x2mq --category deployment
    memskill move k3v9x2mq --shared
    """

    vault = saving_to(run.vault(), options)
    report(run, vault, vault.move(entry_id, **options))


@command("link")
@click.argument("first", metavar="ID", shell_complete=completion.entries)
@click.argument("second", metavar="ID", shell_complete=completion.entries)
@click.option("--note", default="", metavar="TEXT", help="How the two relate.")
@click.option("--remove", is_flag=True, help="Remove the link instead.")
@quote_option
def link(run: Run, first: str, second: str, note: str, remove: bool, quote: str) -> None:
    """Link two entries, both ways.

    \b
    memskill link k3v9x2mq b7t0d4wn --note "the cache key depends on the lockfile"
    """

    vault = run.vault()
    saved = vault.link(first, second, note=note, remove=remove, quote=quote)
    # With no entry, the receipt is the log's line, which names both.
    both = saved._replace(entry=None) if saved.change else saved
    vault.announce(both)
    run.answer(views.saved_json(saved), [vault.receipt(both)], saved.warnings)


@command("confirm")
@click.argument("entry_id", metavar="ID", shell_complete=completion.entries)
def confirm(run: Run, entry_id: str) -> None:
    """Vouch for an entry. Only you can, at a terminal.

    \b
    memskill confirm k3v9x2mq
    """

    vault = run.vault()
    report(run, vault, vault.confirm(entry_id))


@command("forget")
@click.argument("entry_id", metavar="ID", shell_complete=completion.entries)
@click.option("--purge", is_flag=True, help="Remove it from history and private state too. This is final.")
@quote_option
@personal_option
@private_option
def forget(run: Run, entry_id: str, purge: bool, quote: str, personal: bool) -> None:
    """Remove an entry and the listed links to it. History keeps it, so this can be undone.

    With --purge it also goes from history, the log, the inbox, the index and conversation logs, even if it was
    forgotten before. Only you can purge, at a terminal.

    \b
    memskill forget k3v9x2mq
    """
    if purge and (personal or click.get_current_context().meta.get("private")):
        raise click.UsageError("A purge clears the entry from every vault. Leave out --private and --global.")
    vault = run.vault(personal=personal)
    if not purge:
        report(run, vault, vault.forget(entry_id, quote=quote))
        return
    subject = vault.sharing.purge_subject(entry_id)
    if run.can_ask and not click.confirm(f"Purge {subject} for good? It cannot be undone", err=True):
        say("Nothing was changed.")
        return
    done = vault.sharing.purge(entry_id)
    line = f"{done[0].message} from the vault, its history, the log, the inbox, the index and conversation logs."
    warnings = list(dict.fromkeys(warning for saved in done for warning in saved.warnings))
    run.answer(views.saved_json(done[0]) | {"entry": entry_id}, [line], warnings)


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
    saved = vault.undo(change, quote=quote)
    vault.announce(saved)
    run.answer(views.saved_json(saved), [vault.receipt(saved)], saved.warnings)


def _log_line(change: Change) -> str:
    when = change.time
    if "T" in when:
        when = datetime.fromisoformat(when).astimezone().strftime("%Y-%m-%d %H:%M")
    notes = []
    if change.pulled:
        notes.append("made elsewhere" if change.author == "memskill" else f"by {change.author}")
    if change.undone:
        notes.append("undone")
    line = views.dim(f"{change.id or '-':8}  {when:16}  {change.by:8}") + f"  {change.message}"
    return line + views.dim(f" ({', '.join(notes)})") if notes else line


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
    vault = run.vault(personal=personal)
    changes = vault.history.logged()[: limit or None]
    recalls = vault.history.recalls()[: limit or None] if reads else []
    both = sorted([*changes, *recalls], key=lambda change: change.time, reverse=True)[: limit or None]
    data = {"changes": [views.change_json(c) for c in changes], "reads": [views.change_json(c) for c in recalls]}
    told = {} if run.as_json else vault.review.supersedings(limit)
    run.answer(data, (_log_line(change._replace(message=told.get(change.id, change.message))) for change in both))
    if not both and not run.as_json:
        say("Nothing has happened in this vault yet.")

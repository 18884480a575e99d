"""brief, resume, checkpoint, plan, recheck."""

from __future__ import annotations

import os

import click

from memskill.cli import completion, views
from memskill.cli.common import Run, command, dry_run_option, say, text_of
from memskill.cli.recording import file_option, files_of, quote_option, report
from memskill.reports.work import NO_PLAN, Brief, for_agent


def _show(run: Run, brief: Brief, if_empty: str) -> None:
    text = brief.text if run.by == "user" else for_agent(brief.text)
    run.answer({"text": text, "sections": brief.sections}, [text] if text else [])
    if not text and not run.as_json:
        say(if_empty)


@command("brief")
def brief(run: Run) -> None:
    """Say where you left off, what others did, and which memories are in doubt.

    It only reads. GitHub, Jira and Linear are asked once you turn them on with `memskill config`.
    """
    _show(run, run.vault().work.brief(), "There is nothing to report.")


@command("resume")
def resume(run: Run) -> None:
    """Pick up the work on this branch.

    It shows the current thread, the next step, what changed, and what to keep in mind.
    """
    _show(run, run.vault().work.resume(), "There is nothing to resume. Note where you are with `memskill checkpoint`.")


@command("checkpoint", takes_text=True)
@click.argument("note", nargs=-1)
@click.option("--next", "next_step", metavar="TEXT", help="The next step. An empty one clears it.")
@click.option("--thread", "threads", multiple=True, metavar="TEXT", help="Add an open thread. Repeatable.")
@click.option("--close", multiple=True, metavar="THREAD", help="Close a thread, by its number or words. Repeatable.")
@click.option("--task", metavar="TEXT", help="Start a task: the request, in the user's own words.")
@click.option("--title", default="", metavar="TEXT", help="A short name for the task.")
@click.option("--done", is_flag=True, help="Clear the note, the task, the threads and the next step.")
@dry_run_option
def checkpoint(run: Run, note: tuple[str, ...], dry_run: bool, **options: object) -> None:
    """Note where the work on this branch stands. What you leave out stays as it was.

    It is private, and any agent can resume from it. A NOTE of `-` is read from standard input.

    \b
    memskill checkpoint "Parser done" --next "Wire up the CLI" --thread "Windows paths are untested"
    """
    if len(note) == 1 and note[0].startswith("--") and " " not in note[0]:
        raise click.UsageError(f"No such option: {note[0]}.")
    if note in (("save",), ("show",), ("status",), ("list",)):
        # Taken for a note, it would replace the real one.
        raise click.UsageError(f"`checkpoint` has no action {note[0]}. Give a note to save, or run `memskill resume`.")
    noted = run.vault().work.checkpoint(dry_run=dry_run, note=text_of(note) if note else None, **options)
    run.answer({"checkpoint": noted.as_json()}, [noted.receipt() + (" Nothing was saved." if dry_run else "")])


@command("plan", takes_text=True)
@click.argument("action", type=click.Choice(["start", "status", "tick", "finish", "drop"]), default="status")
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--title", default="", metavar="TEXT", help="Names the plan. By default, its first line.")
@file_option(help="With finish: a file that was built. Repeatable.")
@quote_option
def plan(run: Run, action: str, words: tuple[str, ...], title: str, file: tuple[str, ...], quote: str) -> None:
    """Track a checklist on this branch, and record what it built.

    `start` takes a file, the checklist itself, or `-` for standard input; boxes that you tick in the file count.
    `tick` takes steps, by number or words. `finish` takes a summary, and refuses while a box is unticked.

    \b
    memskill plan start PLAN.md
    memskill plan tick 1 2
    memskill plan finish "Added a cache, keyed by lockfile"
    """
    if words and action in ("status", "drop"):
        raise click.UsageError(f"Unexpected argument: {words[0]}. Name a plan with --title.")
    if file and action == "start" and len(file) == 1 and not words:
        words, file = file, ()
    if (file or quote) and action != "finish":
        raise click.UsageError("Only `plan finish` takes --file and --quote.")
    if not words and (action == "tick" or (action == "start" and run.can_ask)):
        raise click.UsageError("Say which steps to tick." if action == "tick" else "Give the plan's file or text.")
    vault = run.vault()
    work = vault.work
    if action == "finish":
        report(run, vault, work.finish_plan(text_of(words), title=title, quote=quote, files=files_of(file)))
    elif action == "status":
        found = work.plans(title)
        lines = (line for each in found for line in each.lines())
        run.answer({"plans": [each.as_json() for each in found]}, lines)
        if not found and not run.as_json:
            say(NO_PLAN)
    elif action == "drop":
        dropped = work.drop_plan(title)
        run.answer({"plan": dropped.as_json()}, ["Dropped this plan:", *dropped.lines()])
    else:
        if action == "tick":
            changed = work.tick(words, title)
        elif len(words) == 1 and words != ("-",) and (os.path.isfile(words[0]) or "]" not in words[0]):
            changed = work.start_plan(title=title, file=words[0])
        else:
            changed = work.start_plan(text_of(words or ["-"]), title=title)
        run.answer({"plan": changed.as_json()}, [changed.receipt()])


@command("recheck")
@click.argument("entry_id", metavar="[ID]", required=False, shell_complete=completion.entries)
def recheck(run: Run, entry_id: str | None) -> None:
    """Say that an entry still holds, which clears its warnings. With no ID, list those in doubt.

    An entry is in doubt when a file that it is about was deleted, moved or much changed, or its review is due. If it
    no longer holds, edit, supersede or forget it instead.

    \b
    memskill recheck
    memskill recheck k3v9x2mq
    """
    vault = run.vault()
    if entry_id:
        report(run, vault, vault.recheck(entry_id))
        return
    hits = vault.work.doubted()
    lines = (line for hit in hits for line in views.hit_lines(hit, vault.root, explain=False))
    run.answer({"hits": [views.hit_json(hit) for hit in hits]}, lines)
    if not hits and not run.as_json:
        say("No entry is in doubt.")

"""ingest."""

from __future__ import annotations

import shlex
from typing import IO

import click

from memskill.cli import completing, views
from memskill.cli.common import Run, command, dry_run_option, personal_option, say
from memskill.errors import UsageError


@command("ingest")
@click.argument("source", shell_complete=completing.files)
@click.option("--pick", metavar="LIST", help="Save these of the listed entries: `all`, `none`, or numbers as in 1,3-5.")
@click.option(
    "--entries",
    type=click.File("rb"),
    metavar="FILE",
    help="Save your own entries instead: a JSON list of title, text and category. `-` is standard input.",
)
@click.option("--quote", default="", metavar="TEXT", help="For an agent: the user's answer, as they typed it.")
@click.option("--remove", is_flag=True, help="Drop the source's sections. Entries that were saved stay.")
@dry_run_option
@personal_option
def ingest(
    run: Run,
    source: str,
    pick: str | None,
    entries: IO[bytes] | None,
    quote: str,
    remove: bool,
    dry_run: bool,
    personal: bool,
) -> None:
    """Make a file, folder or URL searchable, and pick entries from it.

    It reads Markdown, text, HTML and PDF. A second run takes only what changed.

    \b
    memskill ingest docs/
    memskill ingest https://example.com/runbook --pick 1,3
    """
    from memskill.curate import ingesting
    from memskill.write import noting

    if remove and (pick or entries):
        raise click.UsageError("--remove goes with neither --pick nor --entries.")
    access = run.vault(personal=personal).access
    job = ingesting.Ingest(access, source, ".", dry_run=dry_run)
    if remove:
        job.remove()
    else:
        if access.progress and pick is None:
            say("Downloading…" if "://" in source else "Reading…")
        job.read(entries and ingesting.parsed(entries.read().decode("utf-8-sig", "replace")), to_pick=pick is not None)
    lines = list(job.source_lines())
    if pick is not None or entries:
        job.pick("all" if pick is None else pick, quote)
    elif job.candidates and run.can_ask and not dry_run:
        say("\n".join([*lines, *job.candidate_lines(), ""]))
        lines = []
        while job.written is None:
            try:
                job.pick(click.prompt("Save which? all, none, or numbers such as 1,3-5", err=True))
            except UsageError as error:
                say(str(error))
    elif job.candidates:
        how = f"memskill ingest {shlex.quote(source)}{' --global' * personal} --pick 1,3-5"
        lines += [*job.candidate_lines(), "", views.dim(f"To save some, or `all` or `none`: {how}")]
    if job.written and job.written.saved:
        noting.write(access, job.written.saved)
    run.answer(job.as_json(), [*lines, *job.result_lines()], job.warnings)

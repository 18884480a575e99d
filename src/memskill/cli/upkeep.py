"""The commands that keep a vault and its skills in good order."""

from __future__ import annotations

import json
import shlex
import shutil
import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import IO

import click

from memskill import Vault
from memskill.cli import completion, views
from memskill.cli.common import Run, command, dry_run_option, personal_option, private_option, say, word_option
from memskill.errors import UsageError
from memskill.reports.upkeep import ERROR, STEPS, Finding, IngestReport, LinkGraph, LintReport
from memskill.results import Notice


@command("consolidate")
@click.option("--apply", is_flag=True, help="Do it, as one change that `undo` takes back.")
@click.option("--only", multiple=True, type=click.Choice(STEPS), help="Only this step. Repeatable.")
@click.option("--namespace", metavar="NAME", help="Only the entries in exactly this namespace.")
@word_option
@dry_run_option
@personal_option
@private_option
def consolidate(
    run: Run, apply: bool, only: tuple[str, ...], namespace: str | None, dry_run: bool, personal: bool, **_: str
) -> None:
    """Merge repeats, summarise close entries, and retire unused ones. It previews by default.

    Nothing is deleted. Confirmed entries are never retired, and rewordings are never merged.

    \b
    memskill consolidate
    memskill consolidate --only merge --apply
    """
    upkeep = run.vault(personal=personal).upkeep
    with run.waiting("Comparing entries…"):
        found = upkeep.consolidate(only, apply=apply and not dry_run, namespace=namespace)
    lines = [*found.lines(), found.summary()]
    if found.parts and not found.saved:
        lines.append(views.dim("To do it, run this again with --apply."))
    run.answer(found.as_json(), lines, found.warnings)


def _tree(found: LinkGraph, *, rooted: bool) -> Iterator[str]:
    """Each entry under the one from which it was first reached; with no root, each with its own links."""
    entries = {entry.id: (entry, depth) for entry, depth in found.nodes}
    around: dict[str, dict[str, tuple[str, str]]] = {key: {} for key in entries}
    for edge in found.edges:
        ahead, back = (edge.note, edge.note) if edge.kind == "link" else ("superseded", "supersedes it")
        arrow, note = around[edge.source].get(edge.target, ("->", ""))
        around[edge.source][edge.target] = ("->" if arrow == "->" else "<->", ahead or note)
        arrow, note = around[edge.target].get(edge.source, ("<-", ""))
        around[edge.target][edge.source] = ("<-" if arrow == "<-" else "<->", note or back)
    broken: dict[str, list[str]] = {}
    for key, target in found.broken:
        broken.setdefault(key, []).append(target)
    shown: set[str] = set()

    def under(key: str, margin: str) -> Iterator[str]:
        deeper = [other for other in around[key] if entries[other][1] > entries[key][1] and other not in shown]
        shown.update(deeper)
        for other in deeper if rooted else [other for other, (arrow, _) in around[key].items() if arrow != "<-"]:
            arrow, note = around[key][other]
            yield f"{margin}{arrow:3} {views.row(entries[other][0])}{f'  {note}' if note else ''}"
            if rooted:
                yield from under(other, margin + "    ")
        yield from (f"{margin}->  [[{target}]] {views.dim('(no entry)')}" for target in broken.get(key, ()))

    for entry, _ in found.nodes[:1] if rooted else found.nodes:
        if (lines := list(under(entry.id, "  "))) or rooted:
            yield from (views.row(entry), *lines)


@command("graph")
@click.argument("entry_id", metavar="[ID]", required=False, shell_complete=completion.entries)
@click.option(
    "--depth", type=click.IntRange(1, 100), default=2, metavar="N", help="How many links to follow. Default: 2."
)
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=100,
    metavar="N",
    help="The most entries around ID; 0 for all. Default: 100.",
)
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@personal_option
def graph(run: Run, entry_id: str | None, depth: int, limit: int, mermaid: bool, personal: bool) -> None:
    """Walk the links and backlinks of an entry. With no ID, show all the links of the vault.

    \b
    memskill graph k3v9x2ma --depth 1
    memskill graph --mermaid > memory.mmd
    """
    if mermaid and run.as_json:
        raise click.UsageError("Give --mermaid or --json, not both.")
    found = run.vault(personal=personal).upkeep.graph(entry_id, depth, limit)
    data = {
        "nodes": [views.entry_json(entry) | {"depth": distance} for entry, distance in found.nodes],
        "edges": [edge._asdict() for edge in found.edges],
        "unresolved": [{"source": key, "target": target} for key, target in found.broken],
    }
    message = f"{views.count(found.left_out, 'more entry is', 'more entries are')} in reach. To see all: --limit 0"
    notices = [Notice(code="left-out", message=message)] if found.left_out else []
    run.answer(data, found.mermaid() if mermaid else _tree(found, rooted=bool(entry_id)), notices)
    if not (found.edges or found.broken or run.as_json):
        say("There are no links here. Make one with `memskill link FIRST SECOND`.")


@command("upgrade")
@dry_run_option
@click.option("--force", is_flag=True, help="Also replace skills that are newer, edited or installed by other means.")
def upgrade(run: Run, dry_run: bool, force: bool) -> None:
    """Migrate an older mem-skill workspace, and refresh the installed skills after a backup.

    A workspace only gains fields, as one change. Of this project's skills and your own, one that is newer, or that you
    edited, is kept.

    \b
    memskill upgrade --dry-run
    """
    found = run.vault().upkeep.migrate(dry_run=dry_run)
    done = run.vault().clients.upgrade_skills(dry_run=dry_run, force=force)
    data = {"workspace": found.as_json() if found else None, "skills": done.rows, "backup": done.backup}
    run.answer(
        data, [*(found.lines() if found else ()), *done.lines], found.saved.warnings if found and found.saved else ()
    )


def _side_by_side(finding: Finding) -> Iterator[str]:
    width = max(24, (min(shutil.get_terminal_size((100, 24)).columns, 140) - 7) // 2)
    columns = [
        [
            *textwrap.wrap(f"{entry.id}  {entry.path}", width),
            ", ".join(filter(None, (entry.confidence, entry.date))),
            *textwrap.wrap(f"“{quote[:400]}”", width),
        ]
        for entry, quote in zip(finding.entries, finding.quotes, strict=True)
    ]
    yield f"{finding.id}  {finding.message}"
    yield from (f"  {left:{width}} | {right}".rstrip() for left, right in zip_longest(*columns, fillvalue=""))


def _lines(finding: Finding) -> Iterator[str]:
    return _side_by_side(finding) if len(finding.quotes) == 2 else finding.lines()


def _go_through(vault: Vault, report: LintReport, limit: int | None, *, dry_run: bool) -> list[str]:
    """Ask about each finding that has a fix, and return those that were picked."""
    picks, ignored = [], []
    fixable = [each for each in report.shown(limit) if each.fixes]
    for at, finding in enumerate(fixable, 1):
        numbers = [str(n) for n in range(1, len(finding.fixes) + 1)]
        say("\n".join(["", views.bold(f"{at} of {len(fixable)}: {finding.check}"), *_lines(finding)]))
        say("\n".join(f"  {n}  {fix.does}" for n, fix in zip(numbers, finding.fixes, strict=True)))
        choices = click.Choice([*numbers, "s", "i", "q"], case_sensitive=False)
        answer = click.prompt("A fix, (s)kip, (i)gnore from now on, or (q)uit", "s", type=choices, err=True)
        if answer == "q":
            break
        if answer == "i":
            ignored.append(finding.id)
        elif answer in numbers:
            picks.append(f"{finding.id}:{answer}")
    if ignored and not dry_run:
        vault.upkeep.ignore(ignored, report)
    return picks


def _advice(report: LintReport, limit: int | None) -> Iterator[str]:
    if report.ignored:
        yield "To see or restore what you ignored: memskill lint --ignored"
    if safe := sum(bool(each.fixes) and each.fixes[0].safe for each in report.findings):
        yield f"To apply the {views.count(safe, 'safe fix', 'safe fixes')}: memskill lint --fix"
    if any(each.fixes and not each.fixes[0].safe for each in report.findings):
        yield "To choose fixes one by one: memskill lint --interactive"
    if len(report.shown(limit)) < len(report.findings):
        yield "To see all of one check: memskill lint --check NAME --limit 0"


def _list_ignored(run: Run, vault: Vault, only: tuple[str, ...], limit: int | None) -> None:
    report = vault.upkeep.lint()
    hidden = tuple(each for each in report.hidden if not only or each.check in only)
    report = report._replace(findings=hidden)
    advice = "To have one reported again: memskill lint --restore ID" if hidden else "No finding is ignored."
    run.answer(report.as_json(limit), [*report.lines(limit, _lines), advice], report.warnings)


@command("lint")
@click.argument("findings", metavar="[ID[:N]]...", nargs=-1)
@click.option("--fix", is_flag=True, help="Apply the safe fixes; or, given IDs, the first or Nth fix of each.")
@click.option("--interactive", "-i", is_flag=True, help="Go through the findings one by one, at a terminal.")
@click.option("--ignore", is_flag=True, help="Leave these IDs out of later reports, until their entries change.")
@click.option("--ignored", is_flag=True, help="List the findings that you ignored, in place of the others.")
@click.option("--restore", is_flag=True, help="Report these ignored IDs again.")
@click.option(
    "--check", "only", multiple=True, metavar="NAME", help="Only this check, ignored findings too. Repeatable."
)
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="The most findings of a check; 0 for all.")
@word_option
@dry_run_option
@personal_option
@private_option
def lint(
    run: Run,
    findings: tuple[str, ...],
    fix: bool,
    interactive: bool,
    ignore: bool,
    ignored: bool,
    restore: bool,
    only: tuple[str, ...],
    limit: int | None,
    dry_run: bool,
    personal: bool,
    **_: str,
) -> None:
    """Find broken links, repeats, contradictions, secrets and what has gone stale.

    The fixes of one run are one change, which `undo` takes back. The exit code is 1 if errors are left.

    \b
    memskill lint --fix
    memskill lint --check contradiction --interactive
    """
    if fix + interactive + ignore + ignored + restore > 1:
        raise click.UsageError("Give only one of --fix, --interactive, --ignore, --ignored and --restore.")
    if bool(findings) != (ignore or restore) and not fix:
        raise click.UsageError("IDs go with --fix, --ignore or --restore. To name a vault, use --vault.")
    if interactive and not run.can_ask:
        raise click.UsageError("--interactive needs a terminal. Name the findings instead: memskill lint --fix ID.")
    vault = run.vault(personal=personal)
    if ignore and not dry_run:
        vault.upkeep.ignore(findings)
    if restore and not dry_run:
        vault.upkeep.stop_ignoring(findings)
    if ignored:
        _list_ignored(run, vault, only, limit)
        return
    with run.waiting("Checking the vault…"):
        report = vault.upkeep.lint(only, fix=findings if fix else None, dry_run=dry_run)
    if interactive and (picks := _go_through(vault, report, limit, dry_run=dry_run)):
        report = vault.upkeep.lint(only, fix=picks, dry_run=dry_run)
    lines = [] if interactive or findings else list(report.lines(limit, _lines))
    if fix or interactive:
        lines += report.fixed_lines(dry_run=dry_run)
    lines.append(report.summary())
    if not interactive:
        lines += map(views.dim, _advice(report, limit))
    run.answer(report.as_json(limit), lines, report.warnings)
    if any(each.severity == ERROR for each in report.findings):
        click.get_current_context().exit(1)


@command("ingest")
@click.argument("source", shell_complete=completion.files)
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
    if remove and (pick or entries):
        raise click.UsageError("--remove goes with neither --pick nor --entries.")
    upkeep = run.vault(personal=personal).upkeep
    asks = run.can_ask and not dry_run and pick is None and entries is None
    if remove:
        report = upkeep.remove_ingested(source, dry_run=dry_run)
    else:
        if run.shows_progress and pick is None:
            say("Downloading…" if "://" in source else "Reading…")
        own = _json_in(entries) if entries else None
        report = upkeep.ingest(source, entries=own, pick=pick, ask=_ask if asks else None, quote=quote, dry_run=dry_run)
    lines = [] if asks and report.is_answered else list(report.source_lines())
    if report.candidates and not report.is_answered:
        how = f"memskill ingest {shlex.quote(source)}{' --global' if personal else ''} --pick 1,3-5"
        lines += [*report.candidate_lines(), "", views.dim(f"To save some, or `all` or `none`: {how}")]
    run.answer(report.as_json(), [*lines, *report.result_lines()], report.warnings)


def _json_in(file: IO[bytes]) -> object:
    try:
        return json.loads(file.read().decode("utf-8-sig", "replace")) or []
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The entries are not valid JSON ({error}). Give a list of objects.") from None


def _ask(report: IngestReport) -> str:
    say("\n".join([*report.source_lines(), *report.candidate_lines(), ""]))
    while True:
        answer: str = click.prompt("Save which? all, none, or numbers such as 1,3-5", err=True)
        try:
            report.picked(answer)
        except UsageError as error:
            say(str(error))
        else:
            return answer

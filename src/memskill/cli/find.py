"""search, recall, list, show."""

from __future__ import annotations

from typing import Any

import click

from memskill import Vault
from memskill.cli import completion, views
from memskill.cli.common import Run, command, filter_options, filters_of, personal_option, private_option, say, text_of
from memskill.entry import CONFIDENCES
from memskill.errors import UsageError
from memskill.results import Miss, Notice

_EMPTY = 'The vault is empty. Add to it with `memskill remember "…"`.'
_MOST_PROBLEMS = 3
_MOST_MISSES = 3
_MOST_LISTED = 30
_MOST_BYSTANDERS = 2

_deep_option = click.option("--deep", is_flag=True, help="Rerank with a cross-encoder, which the first use downloads.")


def _problems(vault: Vault) -> list[Notice]:
    found = vault.problems()
    if len(found) > _MOST_PROBLEMS:
        found[_MOST_PROBLEMS:] = [f"{len(found) - _MOST_PROBLEMS} more faults in files: see `memskill status`."]
    return [Notice(code="bad-file", message=message) for message in found]


@command("search", takes_text=True)
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="The most hits.")
@filter_options
@click.option("--all", "closed", is_flag=True, help="Include superseded and expired entries.")
@_deep_option
@click.option("--explain", is_flag=True, help="Say why each hit ranked where it did.")
@click.option(
    "--entry",
    metavar="ID",
    shell_complete=completion.entries,
    help="Also say where this entry ranked, or why it did not.",
)
@click.option("--everywhere", is_flag=True, help="Search all your projects on this machine. Only you can.")
@personal_option
def search(run: Run, query: tuple[str, ...], limit: int, deep: bool, entry: str | None, **options: Any) -> None:
    """Rank entries by how well they match. Any string is a query.

    \b
    memskill search "why do we use pnpm?"
    memskill search --type decision --at 2026-03-01 cache
    memskill search "add a dependency" --entry k3v9x2mq
    memskill search --everywhere "stripe webhook signature"
    """
    if options["everywhere"] and (entry or options["personal"]):
        raise UsageError("--entry and --global are about one vault. Leave them out, or leave out --everywhere.")
    vault, text = run.vault(personal=options["personal"]), text_of(query)
    wanted = Vault.filter(**filters_of(options), closed=options["closed"])
    explain = options["explain"] or bool(entry)
    if options["everywhere"]:
        found, projects = vault.found_everywhere(text, wanted, limit, deep=deep)
    else:
        found, projects = vault.found(text, wanted, limit, deep=deep), {}
    # A person reads the whole list, so it is spared the small talk around a turn that matches.
    is_curt = run.by == "user" and not (explain or wanted.pools)
    aside = [hit for hit in found.hits if is_curt and hit.is_bystander][_MOST_BYSTANDERS:]
    shown = [] if run.as_json else [hit for hit in found.hits if hit not in aside]
    lines: list[str] = []
    for hit in shown:
        lines += views.hit_lines(hit, vault.root, explain=explain, project=projects.get(hit.entry.vault, ""))
    if any(hit.entry.vault in projects for hit in shown):
        lines.append(views.dim("To open one of another project: memskill show ID --vault FOLDER"))
    if aside:
        lines.append(views.dim(f"And {views.count(len(aside), 'turn')} with none of these words: add --pool event"))
    data: dict[str, Any] = {"hits": [views.hit_json(hit, explain=explain) for hit in found.hits]}
    for hit, listed in zip(found.hits, data["hits"], strict=True) if options["everywhere"] else ():
        listed["project"] = projects.get(hit.entry.vault)
    if entry:
        named = vault.standing(entry, text, wanted, limit, deep=deep)
        parts = views.hit_json(named.hit, explain=True)["explain"] if named.hit else None
        data["named"] = {"id": named.entry.id, "rank": named.rank, "reason": named.reason, "explain": parts}
        lines += [f'\n{named.entry.id}  "{named.entry.title}": {named.reason}', *views.why_lines(named.hit)]
        data["named"]["miss"] = named.miss and _miss_json(named.miss)
        lines += _miss_lines(named.miss, "Recall leaves it out.") if named.miss else []
    run.answer(data, lines, [*found.warnings, *_problems(vault)])
    if not found.hits and not run.as_json:
        say("No match for these words." if found.entries else _EMPTY)


def _miss_json(miss: Miss) -> dict[str, Any]:
    named = {"id": miss.proposal or miss.entry.id, "title": miss.entry.title}
    return named | {"code": miss.code, "reason": miss.reason, "remedy": miss.remedy or None}


def _miss_lines(miss: Miss, opening: str = "") -> list[str]:
    opening = opening or f'{miss.proposal or miss.entry.id}  "{miss.entry.title}":'
    return [f"{opening} {miss.reason}", *([views.dim(f"          {miss.remedy}")] if miss.remedy else [])]


@command("recall", takes_text=True)
@click.argument("query", nargs=-1)
@click.option("--start", is_flag=True, help="Print the core that a conversation starts with, and what is left out.")
@click.option(
    "--client",
    default="",
    metavar="NAME",
    shell_complete=completion.clients(),
    help="With --start: as this client gets it, less what its own files say.",
)
@click.option(
    "--budget", type=click.IntRange(min=1), default=2000, show_default=True, metavar="N", help="The most tokens."
)
@filter_options
@_deep_option
@personal_option
def recall(run: Run, query: tuple[str, ...], start: bool, client: str, budget: int, deep: bool, **options: Any) -> None:
    """Print the entries that are relevant, ready for a prompt. If there are none, say why.

    Raw turns come only with `--pool event`. With --start, QUERY is the first prompt, and may be left out.

    \b
    memskill recall "add a dependency" --budget 500
    memskill recall --start
    """
    filters = filters_of(options)
    if start and (any(filters.values()) or deep or budget != 2000):
        raise click.UsageError("--start takes no filter or budget. To change its size: memskill config core.budget N")
    if not start and (client or not query):
        raise click.UsageError("--client goes with --start." if client else "Give a QUERY, or --start.")
    vault, text = run.vault(personal=options["personal"]), text_of(query) if query else ""
    if start:
        _core(run, vault, text, client)
        return
    pack = vault.recall(text, budget=budget, deep=deep, **filters)
    vault.note_recall(pack)
    missed = vault.misses(text, Vault.filter(**filters))[:_MOST_MISSES] if pack.reason in ("empty", "no-match") else []
    data = {"abstained": pack.abstained, "text": pack.text, "hits": [views.hit_json(hit) for hit in pack.hits]}
    data |= {"reason": pack.reason or None, "left_out": pack.left_out, "misses": list(map(_miss_json, missed))}
    run.answer(data, filter(None, [pack.text]), pack.warnings)
    if missed and not run.as_json:
        say("\n".join(["Nothing is recalled. The closest:", *(line for miss in missed for line in _miss_lines(miss))]))
    elif pack.abstained and not run.as_json:
        reasons = {"empty": _EMPTY, "budget": f"What is relevant does not fit in {budget} tokens. Raise --budget."}
        say(reasons.get(pack.reason, "Nothing relevant, and no entry comes close."))


def _core(run: Run, vault: Vault, prompt: str, client: str) -> None:
    vault.clients.check_names([client] if client else [])
    core = vault.conversation().try_start(prompt, client)
    hits = [views.hit_json(hit) | {"rule": hit.entry.id in core.rules} for hit in core.reply.hits]
    data = {"text": core.reply.text, "hits": hits, "tokens": core.tokens, "budget": core.budget}
    run.answer(data | {"misses": list(map(_miss_json, core.left_out))}, filter(None, [core.reply.text]))
    if run.as_json:
        return
    count = views.count(len(hits), "entry", "entries")
    lines = [core.reason or f"{count} in about {core.tokens:,} tokens, of a budget of {core.budget:,}."]
    repeated = [hit.entry.id for hit in core.reply.hits if hit.entry.id in core.said_again]
    if repeated:
        lines.append(f"Always, as you had to repeat them: {', '.join(repeated)}. To undo: memskill edit ID --no-always")
    crowded = [miss for miss in core.left_out if miss.code == "budget"]
    lines += [line for miss in core.left_out if miss.code != "budget" for line in _miss_lines(miss, "")]
    if crowded:
        lines.append("No room for these. The first prompt and past use decide which come:")
        lines += [f"  {views.row(miss.entry)}" for miss in crowded[:_MOST_LISTED]]
        lines += [f"  and {len(crowded) - _MOST_LISTED:,} more; --json has all"] if crowded[_MOST_LISTED:] else []
        lines.append("To keep one in: memskill edit ID --always. For more room: memskill config core.budget N")
    lines += [f"Only when they match: {each}." for each in core.others]
    say("\n".join(lines))


@command("list")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=30,
    show_default=True,
    metavar="N",
    help="The most entries; 0 for all.",
)
@filter_options
@click.option("--category", default="", metavar="ID", shell_complete=completion.categories, help="Only this category.")
@click.option("--skill", default="", metavar="ID", help="Only this skill's experience.")
@click.option("--confidence", multiple=True, type=click.Choice(CONFIDENCES), help="Only this confidence. Repeatable.")
@personal_option
@private_option
def list_entries(
    run: Run, limit: int, category: str, skill: str, confidence: tuple[str, ...], personal: bool, **options: Any
) -> None:
    """List entries, newest first, superseded ones too.

    \b
    memskill list --confidence probable --limit 0
    """
    vault, wanted = run.vault(personal=personal), Vault.filter(**filters_of(options))
    wanted = wanted._replace(category=category, skill=skill, confidences=confidence, closed=not wanted.at)
    entries = vault.listed(wanted, limit + 1 if limit else 0)
    shown = entries[: limit or None]
    private = vault.private_root
    rows = (views.row(entry, "private" if entry.vault == private else "") for entry in shown)
    notices = [*_problems(vault), *vault.twins(shown)]
    run.answer({"entries": [views.entry_json(entry) for entry in shown]}, rows, notices)
    if not run.as_json and len(entries) > len(shown):
        say("There are more. See them all with --limit 0.")
    elif not run.as_json and not entries:
        say(_EMPTY if wanted._given() == {"closed": True} else "No entry passes these filters.")


@command("show")
@click.argument("entry_id", metavar="ID", shell_complete=completion.entries)
@personal_option
@private_option
def show(run: Run, entry_id: str, personal: bool) -> None:
    """Print one entry with its origin and links, or a turn with those around it.

    \b
    memskill show k3v9x2mq
    """
    vault = run.vault(personal=personal)
    entry = vault.get(entry_id)
    linked, backlinks = vault.neighbours(entry_id)
    lines = list(views.entry_lines(entry, vault.root))
    for heading, others in (("Links", linked), ("Linked from", [other for other in backlinks if other not in linked])):
        if others:
            lines += [f"\n{views.dim(heading)}", *map(views.row, others)]
    before, after = vault.around(entry)
    for heading, turns in (("Before it", before), ("After it", after)):
        if turns:
            lines += [f"\n{views.dim(heading)}", *map(views.turn_row, turns)]
    related = {"linked": linked, "backlinks": backlinks, "before": before, "after": after}
    ids = {name: [other.id for other in others] for name, others in related.items()}
    run.answer({"entry": views.entry_json(entry)} | ids, lines, vault.twins([entry]))

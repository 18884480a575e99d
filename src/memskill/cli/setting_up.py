"""init, config, mount, reindex."""

from __future__ import annotations

import json
import os
from typing import Any

import click

from memskill.adapters import targets
from memskill.cli import completion, engine_options, importing, installing, views
from memskill.cli.common import Run, command, personal_option, say
from memskill.results import Notice
from memskill.storage import places, repository, settings
from memskill.storage.places import Place
from memskill.vault.core import Vault

_TRY = 'Try: memskill remember "Install with pnpm" --type preference'
_user_option = click.option("--user", "user_wide", is_flag=True, help="For all your vaults instead of this one.")


def _place(run: Run, directory: str | None, placement: str | None, adopt: bool) -> Place:
    from memskill.setup import vaults

    if placement == "personal":
        if directory:
            vaults.configure(run.vault(personal=True).access, "personal", directory, user_wide=True)
        return places.personal()
    named = directory or run.chosen or (None if placement else os.environ.get("MEMSKILL_VAULT"))
    folder = places.real(named or ".")
    if placement:
        return vaults.place_for(folder, placement)
    if adopt:
        return places.at(folder)
    if found := vaults.existing(folder, exactly=bool(named)):
        return found
    if run.can_ask and not named and folder == places.real("~"):
        raise click.UsageError(
            "This is your home folder. Run `memskill init` in a project, or `memskill init --global` for memory that "
            "holds everywhere. If you do mean this folder: `memskill init .`"
        )
    if run.can_ask and not named and repository.around(folder) and not vaults.opens_as_it_is(folder):
        say("Shared, or just you?")
        say("  shared   in .memory/, to be committed, so that your team has it too")
        say("  private  outside the repository, for all its worktrees; git status stays clean")
        choices = click.Choice(["shared", "private"], case_sensitive=False)
        return vaults.place_for(folder, click.prompt("Memory", type=choices, default="private", err=True))
    return vaults.place_for(folder, "here")


@command("init")
@click.argument("directory", metavar="[DIR]", required=False, shell_complete=completion.folders)
@click.option(
    "--policy", type=click.Choice(["ask", "auto"]), help="Whether agents need your word to save. Default: ask."
)
@click.option("--shared", is_flag=True, help="Put the vault in the repository's .memory/.")
@click.option("--private", is_flag=True, help="Keep the vault outside the repository.")
@click.option("--global", "personal", is_flag=True, help="Set up the personal vault, in DIR if it is given.")
@click.option("--adopt", is_flag=True, help="Take every Markdown file in the folder as memory.")
@click.option("--from", "former", metavar="NAME", help="Take up this private vault, which `init` has named.")
@click.option("--model", metavar="NAME", help="The embedder: `multilingual`, a hub name or a folder.")
@click.option("--no-model", is_flag=True, help="Download no model, and search by keywords alone.")
@click.option(
    "--client",
    "clients",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.words(*targets.TARGETS, "none"),
    help="Wire this agent instead of those that are found, or `none`. Repeatable.",
)
@engine_options.options
def init(
    run: Run,
    directory: str | None,
    policy: str | None,
    adopt: bool,
    former: str | None,
    model: str | None,
    no_model: bool,
    clients: tuple[str, ...],
    **placements: bool,
) -> None:
    """Make a vault, or set up one that is there. It only adds, and is safe to repeat.

    The vault is DIR, by default this folder. At a terminal in a repository, it first asks: shared, or just you?
    Then it wires the agents that have a folder in your home or the project, as `install` does.

    \b
    memskill init --private
    memskill init ~/notes --adopt
    """
    from memskill.setup import orphans, status, vaults

    engine = engine_options.take(placements)
    chosen = [name for name, given in placements.items() if given]
    if len(chosen) > 1 or (adopt and chosen and chosen != ["personal"]):
        raise click.UsageError(
            "Give only one of --shared, --private, --global and --adopt. Only --global goes with --adopt."
        )
    if model and no_model:
        raise click.UsageError("Give --model or --no-model, not both.")
    if "none" in clients and set(clients) != {"none"}:
        raise click.UsageError("Give --client none alone, or name the clients.")
    targets.named([name for name in clients if name != "none"])
    if former and (adopt or "personal" in chosen):
        raise click.UsageError("--from is for a project's private vault. Leave out --adopt and --global.")
    if former:
        orphans.take(places.real(directory or "."), former)
    vault = run.watching(Vault.at(_place(run, directory, next(iter(chosen), None), adopt), by=run.by))
    engine = engine_options.settings_for(run, vault.access, engine)
    is_first = not vault.access.settings.initialised
    made, notices = vaults.init(vault.access, policy=policy, adopt=adopt, model=model or not no_model, engine=engine)
    found = status.report(vault.access)
    wired = installing.wire_at_init(run, vault.access.place, clients, is_first=is_first)
    driver = installing.offer_driver(run, vault.access.place)
    learned = [] if found["kind"] == "personal" else importing.offer_at_init(run, vault)
    done = [
        _headline(found, vault.access.place, is_new=is_first or bool(made)),
        "Agents need your word before they save." if found["policy"] == "ask" else "Agents save without asking.",
        *([f"The search engine is {found['engine']}."] if engine else []),
        *wired.lines,
        *driver,
        *learned,
    ]
    steps = [
        *(["Commit the vault to share it with your team."] if found["uncommitted"] else []),
        *wired.steps,
        *vault.work.source_hints(),
        *([] if found["entries"] or learned else [f"{_TRY} --shared" if vault.access.is_shared else _TRY]),
    ]
    lines = [*done, *(["", views.bold("Next:")] if steps else []), *(f"  {step}" for step in steps)]
    notices += orphans.notices(vault.access.place) if is_first and run.by == "user" else []
    if found["problems"]:
        message = f"{views.count(len(found['problems']), 'fault')} in its files: see `memskill status`."
        notices.append(Notice(code="bad-file", message=message))
    data = {name: found[name] for name in ("vault", "kind", "policy", "entries")} | {"made": made} | wired.data
    if run.can_ask and is_first:
        say("")
    run.answer(data, lines, [*notices, *wired.warnings])


def _headline(found: dict[str, Any], place: Place, *, is_new: bool) -> str:
    kind = "" if place.kind == "project" else f"{place.kind} "
    holding = f", with {views.count(found['entries'], 'entry', 'entries')}" if found["entries"] else ""
    return f"{'Set up' if is_new else 'Already set up:'} the {kind}vault in {views.tilde(place.root)}{holding}."


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


@command("config")
@click.argument("words", metavar="[NAME [VALUE]]", nargs=-1, shell_complete=completion.settings)
@click.option("--unset", is_flag=True, help="Remove the setting, so that the wider one or the default holds.")
@_user_option
@personal_option
def config(run: Run, words: tuple[str, ...], unset: bool, user_wide: bool, personal: bool) -> None:
    """Show or change settings. They are yours, and are kept outside the vault.

    \b
    memskill config
    memskill config recall.budget 800 --user
    """
    from memskill.setup import vaults

    if words[:1] in (("get",), ("set",), ("unset",), ("list",)):
        unset, words = unset or words[0] == "unset", words[1:]
    if len(words) > 2 or (unset and len(words) != 1):
        raise click.UsageError("Give a name and a value to set one, or a name and --unset to remove one.")
    access = run.vault(personal=personal).access
    if len(words) == 2 or unset:
        before = [access.settings.stored(words[0], level) for level in ("vault", "user")]
        vaults.configure(access, words[0], None if unset else words[1], user_wide=user_wide)
        if before != [access.settings.stored(words[0], level) for level in ("vault", "user")]:
            what = f"removed the setting {words[0]}" if unset else f"set {words[0]} to {words[1]}"
            access.tell_user(f"An agent {what}{' for all your vaults' if user_wide else ''}. See: memskill config")
        if words[0] == "model" and access.settings.get("model") != settings.NO_MODEL:
            say("Run `memskill reindex` to get the model and embed your entries with it.")
    described = {name: settings.describe(name) for name in words[:1] or settings.SETTINGS}
    values = {name: access.settings.get(name) for name in described}
    # Agents run this too, and the URL may hold a password.
    values |= {name: "(set)" for name in ("postgres.url",) if values.get(name)}
    width, lines = max(map(len, described)), []
    for name, setting in described.items():
        level, value = access.settings.level(name), f"{_shown(values[name]):10}"
        about = setting.help + {"vault": " (set for this vault)", "user": " (set with --user)"}.get(level, "")
        lines.append(f"{name:{width}}  {value if level == 'default' else views.bold(value)}  {views.dim(about)}")
    run.answer({"settings": values}, [_shown(values[words[0]])] if len(words) == 1 and not unset else lines)


@command("mount")
@click.argument("directory", metavar="[DIR]", required=False, shell_complete=completion.folders)
@click.option("--remove", is_flag=True, help="Stop searching the folder. Its files stay.")
@_user_option
def mount(run: Run, directory: str | None, remove: bool, user_wide: bool) -> None:
    """Search a folder of Markdown too, without ever writing to it. With no DIR, list the mounts.

    \b
    memskill mount ~/notes/til --user
    """
    from memskill.setup import vaults

    if remove and not directory:
        raise click.UsageError("Say which folder to remove. `memskill mount` lists them.")
    access = run.vault().access
    lines, notices = [views.tilde(root) for root in access.settings.mounts], list[Notice]()
    if directory and remove:
        lines = [f"Unmounted {views.tilde(vaults.mount(access, directory, remove=True, user_wide=user_wide))}."]
        access.tell_user(lines[0])
    elif directory:
        root = vaults.mount(access, directory, remove=False, user_wide=user_wide)
        count, notices = vaults.catch_up(access, [place for place in access.places() if place.root == root])
        lines = [f"Mounted {views.tilde(root)}, read-only, with {views.count(count, 'entry', 'entries')}."]
    run.answer({"mounts": access.settings.mounts}, lines, notices)
    if not lines and not run.as_json:
        say("Nothing is mounted. Add a folder with `memskill mount DIR`.")


@command("reindex")
@click.option("--rebuild", is_flag=True, help="Throw the index away first, and read every file again.")
@personal_option
def reindex(run: Run, rebuild: bool, personal: bool) -> None:
    """Bring the index up to date with the files, and give every entry its vector.

    Reads keep the index fresh by themselves. Run this after choosing a model, which it downloads, or after adding many
    notes at once. If it is interrupted, the vectors that it made are kept.
    """
    from memskill.setup import vaults

    vault = run.vault(personal=personal)
    count, notices = vaults.reindex(vault.access, rebuild=rebuild)
    notices += [Notice(code="bad-file", message=message) for message in vault.problems()]
    run.answer({"entries": count}, [f"Indexed {views.count(count, 'entry', 'entries')}."], notices)

"""init, config, mount, reindex, status."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

import click

from memskill import Vault
from memskill.cli import completion, importing, reflecting, sync, views
from memskill.cli.clients import offer_driver, wire_at_init, wiring_json
from memskill.cli.common import Run, command, personal_option, say
from memskill.reports.setup import SMALL_BACKLOG
from memskill.results import Notice

_TRY = 'Try: memskill remember "Install with pnpm" --type preference'
_SEMANTIC = Notice(
    code="semantic-search",
    message="A vault of this size is searched better by meaning too. `memskill init` sets up a 23 MB local model.",
)
_PLURALS = {"status": "statuses", "person": "people", "feedback": "feedback", "user": "user"}
_user_option = click.option("--user", "user_wide", is_flag=True, help="For all your vaults instead of this one.")


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _ask(question: str, default: str, choices: tuple[str, ...]) -> str:
    if choices == ("yes", "no"):
        return "yes" if click.confirm(question, default=default == "yes", err=True) else "no"
    return str(click.prompt(question, default, type=click.Choice(choices) if choices else str, err=True))


def _ask_placement(is_a_choice: bool, folder: str) -> str:
    if folder == _real("~"):
        raise click.UsageError(
            "This is your home folder. Run `memskill init` in a project, or `memskill init --global` for memory that "
            "holds everywhere. If you do mean this folder: `memskill init .`"
        )
    if not is_a_choice:
        return "here"
    say("Shared, or just you?")
    say("  shared   in .memory/, to be committed, so that your team has it too")
    say("  private  outside the repository, for all its worktrees; git status stays clean")
    choices = click.Choice(["shared", "private"], case_sensitive=False)
    return str(click.prompt("Memory", type=choices, default="private", err=True))


def _vault_to_init(run: Run, directory: str | None, placement: str | None, adopt: bool) -> Vault:
    setup = run.vault(personal=True).setup
    if placement == "personal" and directory:
        setup.configure("personal", directory, user_wide=True)
    named = directory or run.chosen or (None if placement else os.environ.get("MEMSKILL_VAULT"))
    folder = _real(named or ".")
    place = None if placement or adopt else setup.existing(folder, exactly=bool(named))
    if not (place or placement or adopt or named) and run.can_ask:
        placement = _ask_placement(setup.may_be_shared(folder), folder)
    return run.watching(Vault.at(place or setup.place_for(folder, placement or "here"), by=run.by))


@command("init", common="--shared --private --adopt --client --no-model")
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
    shell_complete=completion.clients("none"),
    help="Wire this agent instead of those that are found, or `none`. Repeatable.",
)
@click.option("--mem-engine", metavar="NAME", help="What finds the candidates of a search: `default`, `qmd`, …")
@click.option("--qmd-scope", type=click.Choice(["project", "global"]), help="Which collection names to offer.")
@click.option("--qmd-knowledge", metavar="NAME", help="QMD's collection for knowledge-base/.")
@click.option("--qmd-experience", metavar="NAME", help="QMD's collection for experience/.")
@click.option("--qmd-mask", metavar="GLOB", help="The files that QMD indexes. Default: `**/*.md`.")
def init(
    run: Run,
    directory: str | None,
    policy: str | None,
    adopt: bool,
    former: str | None,
    model: str | None,
    no_model: bool,
    clients: tuple[str, ...],
    shared: bool,
    private: bool,
    personal: bool,
    **engine_options: str | None,
) -> None:
    """Make a vault, or set up one that is there. It only adds, and is safe to repeat.

    The vault is DIR, by default this folder. At a terminal in a repository, it first asks: shared, or just you?
    Then it wires the agents that have a folder in your home or the project, as `install` does.

    \b
    memskill init --private
    memskill init ~/notes --adopt
    """
    anywhere = run.vault(personal=True)
    engine = {name.partition("_")[2]: value for name, value in engine_options.items() if value is not None}
    if engine.keys() - {"engine"} and engine.get("engine") != "qmd":
        raise click.UsageError("The --qmd options go with --mem-engine=qmd.")
    if engine:
        anywhere.setup.check_engine(engine["engine"])
    placements = [name for name, given in (("shared", shared), ("private", private), ("personal", personal)) if given]
    if len(placements) > 1 or (adopt and (shared or private)):
        raise click.UsageError(
            "Give only one of --shared, --private, --global and --adopt. Only --global goes with --adopt."
        )
    if model and no_model:
        raise click.UsageError("Give --model or --no-model, not both.")
    if "none" in clients and set(clients) != {"none"}:
        raise click.UsageError("Give --client none alone, or name the clients.")
    anywhere.clients.check_names([name for name in clients if name != "none"])
    if former and (adopt or personal):
        raise click.UsageError("--from is for a project's private vault. Leave out --adopt and --global.")
    if former:
        anywhere.setup.take_private(_real(directory or "."), former)

    vault = _vault_to_init(run, directory, placements[0] if placements else None, adopt)
    ask = _ask if run.can_ask else None
    done = vault.setup.init(policy=policy, adopt=adopt, model=model or not no_model, engine=engine, ask=ask)
    found = vault.setup.status()
    wired, wiring_lines, steps = wire_at_init(run, vault, list(clients), is_first=done.is_first)
    driver_lines = offer_driver(run, vault)
    learned = [] if found["kind"] == "personal" else importing.offer_at_init(run, vault)
    names = [each.name for each in wired.clients]
    reflection_lines = [] if found["kind"] == "personal" else reflecting.offer_at_init(run, vault, names)

    lines = [
        _headline(found, is_new=done.is_first or bool(done.made)),
        "Agents need your word before they save." if found["policy"] == "ask" else "Agents save without asking.",
    ]
    if engine:
        lines.append(f"The search engine is {found['engine']}.")
    lines += wiring_lines + driver_lines + learned + reflection_lines
    if found["uncommitted"]:
        steps.insert(0, "Commit the vault to share it with your team.")
    steps += vault.work.source_hints()
    if not found["entries"] and not learned:
        steps.append(f"{_TRY} --shared" if done.is_shared else _TRY)
    if steps:
        lines += ["", views.bold("Next:"), *(f"  {step}" for step in steps)]
    notices = list(done.notices)
    if done.is_first and run.by == "user":
        notices += vault.setup.other_vaults()
    if found["problems"]:
        message = f"{views.count(len(found['problems']), 'fault')} in its files: see `memskill status`."
        notices.append(Notice(code="bad-file", message=message))
    if run.can_ask and done.is_first:
        say("")
    data = {name: found[name] for name in ("vault", "kind", "policy", "entries")} | {"made": done.made}
    run.answer(data | wiring_json(wired), lines, notices + wired.notices)


def _headline(found: dict[str, Any], *, is_new: bool) -> str:
    kind = "" if found["kind"] == "project" else f"{found['kind']} "
    holding = f", with {_entries(found)}" if found["entries"] else ""
    return f"{'Set up' if is_new else 'Already set up:'} the {kind}vault in {views.tilde(found['vault'])}{holding}."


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
    if words[:1] in (("get",), ("set",), ("unset",), ("list",)):
        unset, words = unset or words[0] == "unset", words[1:]
    if len(words) > 2 or (unset and len(words) != 1):
        raise click.UsageError("Give a name and a value to set one, or a name and --unset to remove one.")
    setup, is_change = run.vault(personal=personal).setup, unset or len(words) == 2
    if is_change:
        setup.configure(words[0], None if unset else words[1], user_wide=user_wide)
    settings = setup.settings(*words[:1])
    if is_change and words[0] == "model" and settings[0].value != "none":
        say("Run `memskill reindex` to get the model and embed your entries with it.")
    width, lines = max(len(setting.name) for setting in settings), []
    for setting in settings:
        value = f"{_shown(setting.value):10}"
        if setting.level != "default":
            value = views.bold(value)
        about = setting.help + {"vault": " (set for this vault)", "user": " (set with --user)"}.get(setting.level, "")
        lines.append(f"{setting.name:{width}}  {value}  {views.dim(about)}")
    if words and not is_change:
        lines = [_shown(settings[0].value)]
    run.answer({"settings": {setting.name: setting.value for setting in settings}}, lines)


@command("mount")
@click.argument("directory", metavar="[DIR]", required=False, shell_complete=completion.folders)
@click.option("--remove", is_flag=True, help="Stop searching the folder. Its files stay.")
@_user_option
def mount(run: Run, directory: str | None, remove: bool, user_wide: bool) -> None:
    """Search a folder of Markdown too, without ever writing to it. With no DIR, list the mounts.

    \b
    memskill mount ~/notes/til --user
    """
    if remove and not directory:
        raise click.UsageError("Say which folder to remove. `memskill mount` lists them.")
    setup, notices = run.vault().setup, list[Notice]()
    if not directory:
        lines = [views.tilde(root) for root in setup.mounts]
    elif remove:
        lines = [setup.unmount(_real(directory))]
    else:
        count, notices = setup.mount(_real(directory), user_wide=user_wide)
        lines = [f"Mounted {views.tilde(_real(directory))}, read-only, with {views.count(count, 'entry', 'entries')}."]
    run.answer({"mounts": setup.mounts}, lines, notices)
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
    vault = run.vault(personal=personal)
    count, notices = vault.setup.reindex(rebuild=rebuild)
    notices += [Notice(code="bad-file", message=message) for message in vault.problems()]
    run.answer({"entries": count}, [f"Indexed {vault.setup.indexed()}."], notices)


def _entries(found: dict[str, Any]) -> str:
    return views.count(found["entries"], "entry", "entries")


def _facts(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    types = ", ".join(views.count(count, name, _PLURALS.get(name, "")) for name, count in found["types"].items())
    yield "Vault", f"{views.tilde(found['vault'])} ({found['kind']})"
    yield "Holds", _entries(found) + (f": {types}" if types else "")
    if ignored := found["ignored"]:
        yield "Ignores", ", ".join(ignored[:5]) + (f" and {len(ignored) - 5:,} more" if ignored[5:] else "")
    cost = found["cost"]
    last = f"the last {cost['conversations']} averaged" if cost["conversations"] > 1 else "the last one used"
    whole = f"; {last} {cost['tokens']:,} in all" if cost["conversations"] else ""
    yield "Cost", f"about {cost['core']:,} tokens at the start of the next conversation{whole}"
    yield "Policy", found["policy"]
    model = found["model"]
    yield "Search", f"keywords and {model['name']}" if model["ready"] else "keywords alone"
    if found["engine"] != "default":
        yield "Engine", found["engine"]
    if found["turns"]:
        yield "Turns", f"{found['turns']:,} from your conversations, kept privately"
    if found["kind"] != "personal":
        yield "Reflects", reflecting.fact(found["reflection"])
    yield "History", views.tilde(found["history"] or "none yet") if found["git"] else "off, as git is not on the PATH"
    if found["sync"]:
        yield "Sync", sync.fact(found["sync"])
    for other in found["others"]:
        yield other["kind"].capitalize(), f"{views.tilde(other['vault'])}, {_entries(other)}"


def _attention(found: dict[str, Any]) -> Iterator[str]:
    if not found["initialised"]:
        yield "This vault was not set up on this machine, so hooks do not recall from it. To trust it: memskill init"
    if found["read_only"]:
        yield "A newer memskill wrote this vault, so it is read-only. Upgrade memskill."
    if found["model"]["name"] and not found["model"]["ready"]:
        yield f"The model {found['model']['name']} is not downloaded. To get it: memskill reindex"
    if found["model"]["backlog"] > SMALL_BACKLOG:
        yield f"Searched by keywords alone until embedded: {found['model']['waiting']}. To do it: memskill reindex"
    if found["proposals"]:
        yield f"{views.count(found['proposals'], 'proposal')} waiting: memskill inbox"
    if found["uncommitted"]:
        yield "Not yet committed to the project, so your team does not have it:"
        yield from (f"  {path}" for path in found["uncommitted"])
    yield from (line for each in (found, *found["others"]) if each["sync"] for line in sync.attention(each))
    for root in found["missing_mounts"]:
        yield f"The mounted folder {root} is not there. To drop it: memskill mount --remove DIR"
    for each in (found, *found["others"]):
        folder = "" if each is found else f"{views.tilde(each['vault'])}/"
        yield from (
            f"{folder}{problem['path']}:{problem['line']}: {problem['message']}" for problem in each["problems"]
        )
    if found["reflection"]["on"] and (error := (found["reflection"]["last"] or {}).get("error")):
        yield f"The last reflection: {error} To try again: memskill reflect"
    if found["hook_error"]:
        yield f"A hook failed: {found['hook_error']}"


@command("status")
@personal_option
def status(run: Run, personal: bool) -> None:
    """Show which vault is in use, what it holds, and what needs attention."""
    vault = run.vault(personal=personal)
    setup = vault.setup
    found = setup.status()
    found["reflection"] = vault.reflection.status()
    found["cost"]["core"] = vault.conversation().try_start().tokens
    lines = [f"{views.dim(label.ljust(9))} {value}" for label, value in _facts(found)]
    if attention := list(_attention(found)):
        lines += ["", *attention]
    run.answer(found, lines, [_SEMANTIC] if setup.outgrew_keywords(found["entries"]) else [])

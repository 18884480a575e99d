"""The group of commands, and the one place where a failure becomes a message and an exit code."""

from __future__ import annotations

import io
import json
import sys
from importlib import import_module
from typing import Any

import click

from memskill import __version__
from memskill.cli.common import Command, say, shared_options, show
from memskill.errors import MemskillError, UsageError

# The commands of each module, which is imported only when one of them runs.
_COMMANDS = {
    "find": "search recall list show",
    "importing": "import",
    "inbox": "inbox recordnow",
    "clients": "install uninstall doctor",
    "programs": "serve token ui turn hook mcp completion",
    "projects": "project sweep",
    "recording": "remember edit move link confirm forget log undo",
    "reflecting": "reflect",
    "setup": "init config mount reindex status",
    "sync": "sync merge-driver",
    "upkeep": "lint ingest consolidate graph upgrade",
    "work": "brief resume checkpoint plan recheck",
}
_MODULES = {name: module for module, names in _COMMANDS.items() for name in names.split()}

# What the help page teaches first.
_FIRST = {
    "memskill init": "make a vault, and connect agents",
    'memskill remember "Deploy with make ship"': "save something yourself",
    'memskill recall "how do I deploy?"': "see which entries a prompt brings",
    "memskill inbox": "review what agents want to save",
    "memskill undo": "take back the latest write",
    "memskill ui": "see and correct it in a browser",
}
# How it groups them all.
_TASKS = {
    "Set up": "init import status config mount reindex completion",
    "Connect agents": "install uninstall doctor",
    "Find": "search recall list show",
    "Record": "remember edit move link confirm forget project reflect",
    "Pick up work": "brief resume checkpoint plan recheck",
    "Review": "inbox recordnow log undo sweep ui",
    "Curate": "lint ingest consolidate graph upgrade",
    "Share": "sync serve token",
    "For agents": "turn hook mcp",
}


def _load(name: str) -> click.Command:
    """Only our own class of command asks the table of what an agent may do, so no other is found."""
    members = vars(import_module(f"memskill.cli.{_MODULES[name]}")).values()
    return next(each for each in members if isinstance(each, Command) and each.name == name)


def tasks() -> dict[str, list[click.Command]]:
    return {task: [_load(name) for name in names.split()] for task, names in _TASKS.items()}


class _Tasks(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # Click looks among all of them for the one that a mistyped name may mean.
        for name in [cmd_name] if cmd_name in _MODULES else _MODULES:
            self.add_command(_load(name))
        return self.commands.get(cmd_name)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if ctx.obj == "all":
            for task, commands in tasks().items():
                with formatter.section(task):
                    formatter.write_dl([(f"{each.name:9}", each.get_short_help_str(90)) for each in commands])
        else:
            with formatter.section("Start with these"):
                formatter.write_dl(list(_FIRST.items()), col_max=45)
            with formatter.section("All commands"):
                formatter.write_dl([(task, names.replace(" ", ", ")) for task, names in _TASKS.items()])
        click.Command.format_options(self, ctx, formatter)


_MORE = """\b
`memskill help COMMAND` has a command's options and examples.
`memskill help all` says what each command does.
If your agent recalls nothing, run `memskill doctor`."""


@click.group(cls=_Tasks, params=shared_options(), epilog=_MORE)
@click.version_option(__version__, prog_name="memskill", message="%(prog)s %(version)s")
@click.help_option("-h", "--help")
def app(vault: str | None, as_json: bool) -> None:
    """Memory for coding agents, kept in Markdown that you own."""


# What other tools call it. These are hints and not aliases, which would have to be kept for good.
_OTHER_WORDS = {"add": "remember", "save": "remember", "rm": "forget", "delete": "forget", "remove": "forget"}
_OTHER_WORDS |= {"ls": "list", "find": "search", "history": "log", "setup": "init", "version": "--version"}


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    as_json = "--json" in arguments[: arguments.index("--") if "--" in arguments else None]
    topic = ""
    if arguments[:1] == ["help"]:
        topic = "".join(arguments[1:2])
        arguments = ["--help"] if topic in ("", "all") else [topic, "--help"]
    stdout = sys.stdout
    try:
        options: dict[str, Any] = {"standalone_mode": False, "windows_expand_args": False, "max_content_width": 110}
        return int(app.main(arguments, "memskill", obj=topic, **options) or 0)
    except SystemExit:
        # When the reader has gone, as in `memskill --help | head`, click replaces the stream and exits 1.
        if sys.stdout is not stdout:
            return 0
        raise
    except click.exceptions.NoArgsIsHelpError as error:
        show([error.format_message()])
        return 0
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        if arguments and arguments[0] in _OTHER_WORDS:
            message = f"No such command {arguments[0]!r}. Did you mean `memskill {_OTHER_WORDS[arguments[0]]}`?"
            return _fail(as_json, UsageError.code, message, 2)
        return _fail(as_json, UsageError.code, error.format_message() + hint, 2)
    except click.ClickException as error:
        return _fail(as_json, MemskillError.code, error.format_message(), 1)
    except MemskillError as error:
        return _fail(as_json, error.code, str(error), 2 if isinstance(error, UsageError) else 1)
    except click.Abort:
        return 130
    except OSError as error:
        message = f"{error.filename or 'A file'}: {error.strerror}. Check that it exists and that you may use it."
        return _fail(as_json, "io", message, 1)


def _fail(as_json: bool, code: str, message: str, status: int) -> int:
    if as_json:
        show([json.dumps({"error": {"code": code, "message": message}}, ensure_ascii=False)])
    say(f"memskill: {message}")
    return status

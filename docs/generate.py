"""Write commands.md from the program itself. With --check, fail if it is out of date instead."""

import inspect
import sys
from pathlib import Path

import click

from memskill.cli.app import tasks
from memskill.storage.settings import SETTINGS

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

<!-- Written by `python3 dev.py docs` from the program. Edit the help texts, not this page. -->

You need six commands to start: [`init`](#init), [`remember`](#remember), [`recall`](#recall), [`inbox`](#inbox),
[`undo`](#undo) and [`ui`](#ui). The [guide](guide.md) teaches them, and this page is for looking up the rest.

Every command takes `--vault DIR`, and every one but `hook` takes `--json`. Results go to standard output and messages
to standard error. The exit code is 0 when done (no match included), 1 on failure and 2 on bad usage.
[JSON output](api.md#json-output) describes the shapes.
"""


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def section(command: click.Command) -> list[str]:
    context = click.Context(command, info_name=f"memskill {command.name}")
    description, _, examples = inspect.cleandoc(command.help or "").partition("\b\n")
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    lines = [f"### {command.name}", "", f"`{usage}`", "", description.strip(), ""]
    lines += ["```sh", examples.strip(), "```", ""] if examples else []
    options = [each for each in command.params if isinstance(each, click.Option)]
    records = [each.get_help_record(context) for each in options if each.name not in ("vault", "as_json")]
    rows = [f"| `{cell(record[0])}` | {cell(' '.join(record[1].split()))} |" for record in records if record]
    return [*lines, "| Option | Meaning |", "|---|---|", *rows, ""] if rows else lines


def page() -> str:
    lines = [INTRODUCTION]
    for task, commands in tasks().items():
        lines += [f"## {task}", "", *(line for command in commands for line in section(command))]
    lines += ["## Settings", ""]
    lines += ["Change one with `memskill config NAME VALUE`. A vault's own value wins over one set with `--user`.", ""]
    lines += ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, setting in SETTINGS.items():
        default = str(setting.default).lower() if isinstance(setting.default, bool) else setting.default
        choices = f". One of {', '.join(f'`{choice}`' for choice in setting.choices)}" if setting.choices else ""
        lines.append(f"| `{name}` | {f'`{default}`' if default else ''} | {setting.help}{choices} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8", newline="\n")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/commands.md is out of date. Run `python3 dev.py docs`.")

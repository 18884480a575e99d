"""What every command has: `--vault`, `--json`, and the vault that they lead to."""

from __future__ import annotations

import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from memskill import Vault, messages
from memskill.cli import completion
from memskill.errors import MemskillError
from memskill.results import Notice

if TYPE_CHECKING:
    from tqdm import tqdm

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_LONG_EMBEDDING = 300  # entries, which take some ten seconds or more
_CONTROL = re.compile("[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]|\x1b(?!\\[[0-9;]*m)")


def _is_terminal(stream: Any) -> bool:
    if stream is None or stream.closed or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        # There `NUL` passes for a terminal too, and it is what an agent's commands often get as input.
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def _actor() -> str:
    """The variable is how a script acts as the user. Only the manual names it, so that no agent is led to it."""
    is_user = os.environ.get("MEMSKILL_ACTOR") == "user" or any(map(_is_terminal, (sys.stdin, sys.stdout, sys.stderr)))
    return "user" if is_user else "agent"


class Bar:
    """A progress bar that appears only when the work turns out to be long."""

    def __init__(self) -> None:
        self._bar: tqdm[Any] | None = None

    def __call__(self, what: str, done: int, total: int) -> None:
        if self._bar is None and total >= 10 and done < total:
            from tqdm import tqdm

            if what == "Embedding" and total - done >= _LONG_EMBEDDING:
                say("This is done once. Ctrl-C keeps what is finished, and the same command goes on from there.")
            self._bar = tqdm(desc=what, total=total, initial=done, delay=0.5, leave=False, unit="")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done >= total:
                self._bar.close()
                self._bar = None


class Run:
    """One run of a command."""

    def __init__(self, chosen: str | None, as_json: bool) -> None:
        self.chosen = chosen
        self.as_json = as_json
        self.by = _actor()
        self.shows_progress = _is_terminal(sys.stderr)
        self.can_ask = _is_terminal(sys.stdin) and not as_json

    def vault(self, *, personal: bool = False) -> Vault:
        vault = Vault.find(".", by=self.by, chosen=self.chosen, personal=personal)
        return self.watching(vault.private_side() if click.get_current_context().meta.get("private") else vault)

    def watching(self, vault: Vault) -> Vault:
        if _is_terminal(sys.stderr):
            vault.report_progress(Bar())
        return vault

    @contextmanager
    def waiting(self, message: str, *, after: float = 1.0) -> Iterator[None]:
        """Tell a person what is going on, if work that cannot be counted turns out to be long."""
        import threading

        timer = threading.Timer(after, say, [message])
        if _is_terminal(sys.stderr):
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def answer(self, data: dict[str, Any], lines: Iterable[str], warnings: Sequence[Notice] = ()) -> None:
        """Print the result in the form that was asked for. Warnings also go to standard error."""
        if self.as_json:
            show([json.dumps(data | {"warnings": [each._asdict() for each in warnings]}, ensure_ascii=False)])
        else:
            show(_CONTROL.sub("", line) for line in lines)
        for warning in warnings:
            say(warning.message)


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """A reader that has gone, as `head` does, is no failure: the command ends as it would have, unheard."""
    for line in lines:
        try:
            click.echo(line, err=err)
        except OSError as error:
            # Or Python would try the same bytes again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
            if err or isinstance(error, BrokenPipeError):
                return
            raise _OutputError(f"The command ran, but its output could not be written: {error.strerror}.") from error


class _OutputError(MemskillError):
    code = "io"


def say(message: str) -> None:
    show([_CONTROL.sub("", message)], err=True)


class Command(click.Command):
    common: Sequence[str] = ()  # the options that its help leads with

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        rows = {word_for(each): row for each in options if (row := each.get_help_record(ctx))}
        if self.common:
            with formatter.section("Common options"):
                formatter.write_dl([rows.pop(name) for name in self.common])
        with formatter.section("More options" if self.common else "Options"):
            formatter.write_dl(list(rows.values()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # `-h` is not a real option, or click would find it inside a text such as "-rf does the trick".
        end = args.index("--") if "--" in args else len(args)
        return super().parse_args(ctx, ["--help" if word == "-h" else word for word in args[:end]] + args[end:])

    def invoke(self, ctx: click.Context) -> Any:
        """Every command passes here, and an agent's goes on only if the table allows it."""
        run = Run(ctx.params.get("vault") or ctx.find_root().params.get("vault"), as_json=False)
        if run.by == "agent":
            given = _given(ctx)
            open_vault = functools.partial(run.vault, personal="--global" in given)
            Vault.check_command(str(self.name), given, open_vault)
        return super().invoke(ctx)


def word_for(parameter: click.Parameter) -> str:
    """As the table spells it."""
    return max(parameter.opts, key=len) if isinstance(parameter, click.Option) else str(parameter.name).upper()


def _given(ctx: click.Context) -> dict[str, Any]:
    """The action, and each option and argument that is not at its default."""
    given: dict[str, Any] = {}
    for parameter in ctx.command.params:
        name = str(parameter.name)
        value = ctx.params.get(name)
        if name == "action":
            given[str(value)] = True
        elif ctx.get_parameter_source(name) != ParameterSource.DEFAULT and value not in ((), None, parameter.default):
            given[word_for(parameter)] = value
    return given


def command(name: str, *, takes_text: bool = False, common: str = "") -> Callable[[Callable[..., None]], click.Command]:
    """Make a command that receives a `Run`. With `takes_text`, its argument may start with a dash."""

    def make(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def callback(vault: str | None, as_json: bool, **options: Any) -> None:
            earlier = click.get_current_context().find_root().params
            function(Run(vault or earlier.get("vault"), as_json or bool(earlier.get("as_json"))), **options)

        made = click.command(name, cls=Command, context_settings={"ignore_unknown_options": takes_text})(callback)
        made.params += shared_options()
        made.common = common.split()
        return made

    return make


def shared_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--vault"],
            metavar="DIR",
            shell_complete=completion.folders,
            help="Use this vault instead of the nearest one.",
        ),
        click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
    ]


def text_of(words: Sequence[str]) -> str:
    """A command's text: its arguments joined, or standard input for `-`."""
    if list(words) == ["-"]:
        return sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    stray = next((word for word in words if re.fullmatch(r"--[\w-]+(=.*)?", word)), None)
    if stray and len(words) > 1:
        known = (name for each in click.get_current_context().command.params for name in each.opts if name[0] == "-")
        advice = messages.meant(stray, known) or "If it is part of the text, put the whole text in quotes."
        raise click.UsageError(f"No such option: {stray}. {advice}")
    return " ".join(words)


def several(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda made, each: each(made), reversed(decorators), function)


namespace_option = click.option(
    "--namespace", metavar="NAME", help="A namespace, such as `docs`, or a scope: `u:USER/a:AGENT/r:RUN`."
)
filter_options = several(
    click.option(
        "--pool",
        multiple=True,
        metavar="POOL",
        shell_complete=completion.pools,
        help="Only this pool: note, procedure or event. Repeatable.",
    ),
    click.option(
        "--type", multiple=True, metavar="TYPE", shell_complete=completion.types, help="Only this type. Repeatable."
    ),
    click.option("--tag", multiple=True, metavar="TAG", help="Only entries that have this tag. Repeatable."),
    namespace_option,
    click.option("--at", metavar="TIME", help="What held at this day or time, in UTC, instead of now."),
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
# For a command that only needs the word to be there, which is checked before it runs.
word_option = click.option("--quote", metavar="TEXT", help="For agents: the user's answer, as they typed it.")
private_option = click.option(
    "--private",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, value: ctx.meta.update(private=value),
    help="Use your private vault for this project alone.",
)
personal_option = click.option("--global", "personal", is_flag=True, help="Use the personal vault alone.")


def filters_of(options: dict[str, Any]) -> dict[str, Any]:
    """The values of `filter_options`, by the names that a vault takes."""
    return {name: options[name] for name in ("pool", "type", "namespace", "at")} | {"tags": options["tag"]}

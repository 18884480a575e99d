"""The commands that other programs talk to: serve, token, ui, turn, hook, mcp and completion."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from memskill import Vault
from memskill.cli import views
from memskill.cli.common import Command, Run, command, personal_option, say, text_of
from memskill.errors import MemskillError

if TYPE_CHECKING:
    from memskill.reports.serving import Token

_tokens_option = click.option(
    "--tokens",
    "tokens_file",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Keep the tokens in this file, which replicas can share. Default: the vault's private state.",
)
_MOST_NAME = 100


@command("serve")
@click.option(
    "--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Beyond loopback needs a token."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=7411, show_default=True, metavar="N", help="0 picks one."
)
@click.option("--read-only", is_flag=True, help="Take no writes, whatever the token: a replica.")
@click.option(
    "--sync",
    type=click.FloatRange(0.1, 86400),
    metavar="SECONDS",
    help="Sync with the vault's remote this often. A read-only server only pulls.",
)
@click.option(
    "--rate", type=click.IntRange(1), default=600, show_default=True, metavar="N", help="Requests a minute for a user."
)
@click.option(
    "--max-body", type=click.IntRange(1), default=1_000_000, show_default=True, metavar="N", help="Bytes in a request."
)
@_tokens_option
def serve(run: Run, **given: Any) -> None:
    """Serve this vault to cloud agents and teams, over MCP's streamable HTTP.

    The tools are at /mcp and the health check at /health. Once the vault has had a token, every caller needs one.

    \b
    memskill token create ci --write
    memskill serve --host 0.0.0.0
    """
    from memskill.agents.mcp import gate

    vault, options = run.vault(), gate.ServeOptions(**given)
    if options.sync:
        vault.hosting.require_remote()
    has_tokens = vault.hosting.tokens(options.tokens_file).exists
    if options.tokens_file and not has_tokens:
        raise click.UsageError(
            f"There is no file {options.tokens_file}. Make it with `memskill token create USER --tokens FILE`."
        )
    with gate.listen(vault, options) as listener:
        from memskill.agents.mcp import http

        url = gate.url(listener)
        run.answer({"url": url, "vault": vault.root}, [f"Serving {vault.root} at {url}"])
        if not has_tokens:
            say("There are no tokens, so any program on this machine may use it. See `memskill token --help`.")
        elif not gate.is_loopback(options.host):
            say("This is plain HTTP. Outside a network that you trust, put a proxy with TLS in front of it.")
        http.serve(vault, options, listener)


def _json(token: Token) -> dict[str, Any]:
    scope = [name or "default" for name in token.scope] or None
    named = {"id": token.id, "user": token.user, "scope": scope, "write": token.write, "created": token.created}
    return named | {"revoked": token.revoked or None}


def _line(token: Token) -> str:
    state = f"revoked {token.revoked[:10]}" if token.revoked else f"made {token.created[:10]}"
    return f"{token.id}  {token.user}  {'read-write' if token.write else 'read-only'}  {token.scope_text}  ({state})"


@command("token")
@click.argument("action", type=click.Choice(["list", "create", "revoke"]), default="list")
@click.argument("name", required=False, metavar="[USER|ID]")
@click.option("--write", is_flag=True, help="It may write. Default: read-only.")
@click.option(
    "--scope",
    multiple=True,
    metavar="NAMESPACE",
    help="What it reads and writes. Repeatable; the first takes new entries. Default: the entries with no namespace.",
)
@click.option("--whole-vault", is_flag=True, help="Every namespace.")
@_tokens_option
def token(
    run: Run,
    action: str,
    name: str | None,
    write: bool,
    scope: tuple[str, ...],
    whole_vault: bool,
    tokens_file: str | None,
) -> None:
    """List, create or revoke the tokens of `serve`.

    A token is shown once, and only its hash is kept. A running server heeds a change from the next request.

    \b
    memskill token create ci
    memskill token create support-bot --write --scope a:support-bot
    memskill token revoke k3v9x2mq
    """
    hosting = run.vault().hosting
    kept = hosting.tokens(tokens_file)
    if action != "create" and (write or scope or whole_vault):
        raise click.UsageError("A token's rights are set when it is created. Revoke it, and create another.")
    if action == "list":
        listed = [each for each in kept.all() if name in (None, each.user)]
        run.answer({"tokens": list(map(_json, listed))}, map(_line, listed))
        if not listed and not run.as_json:
            say("There are no tokens. Make one with `memskill token create USER`.")
    elif action == "revoke":
        if not name:
            raise click.UsageError("Say which token to revoke. `memskill token list` shows their ids.")
        revoked = kept.revoke(name)
        run.answer({"token": _json(revoked)}, [_line(revoked)])
    else:
        user = " ".join((name or "").split())
        if not (user and user.isprintable() and len(user) <= _MOST_NAME):
            raise click.UsageError(f"Name the token's user, in at most {_MOST_NAME} printable characters.")
        if scope and whole_vault:
            raise click.UsageError("Give --scope or --whole-vault, not both.")
        namespaces = () if whole_vault else hosting.scope(scope or ["default"])
        made, secret = kept.create(user, namespaces, write=write)
        run.answer({"token": _json(made), "secret": secret}, [secret])
        if not run.as_json:
            say(f"{_line(made)}\nIt is not shown again. Clients send it as `Authorization: Bearer TOKEN`.")


_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"


def _opens_unseen(url: str) -> bool:
    """In a process with none of our streams, since browsers and `xdg-open` print the address that they are given."""
    import subprocess

    # With no TERM, a browser that needs a terminal is not tried.
    environment = {name: value for name, value in os.environ.items() if name != "TERM"}
    done = subprocess.run(
        [sys.executable, "-I", "-c", _OPEN],
        input=url.encode(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        check=False,
    )
    return done.returncode == 0


@command("ui")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one. Default: 7457, if free.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
@personal_option
def ui(run: Run, port: int | None, no_open: bool, personal: bool) -> None:
    """Open a local page to see, review and correct what is remembered.

    It runs until Ctrl-C. Its address holds a new token each time, and whoever has it acts as you.
    """
    import threading
    import webbrowser

    from memskill.web import server
    from memskill.web.routes import Site

    failed = threading.Event()

    def open_unseen(url: str, stop: Callable[[], None]) -> None:
        if not _opens_unseen(url):
            failed.set()
            stop()

    def ready(url: str, stop: Callable[[], None]) -> None:
        # Some browsers return only when they are closed, hence the threads.
        if run.by == "agent":
            address = url.partition("?")[0]
            run.answer({"url": address}, [f"Opening {address} in the user's browser, which alone gets its token."])
            threading.Thread(target=open_unseen, args=(url, stop), daemon=True).start()
        else:
            run.answer({"url": url}, [url])
            if not no_open:
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        say("The page runs until you press Ctrl-C.")

    def find() -> Vault:
        return Vault.find(".", by="user", chosen=run.chosen, personal=personal)

    find()  # so that a wrong --vault fails here, and not on the page
    server.serve(Site(find), port, ready)
    if failed.is_set():
        raise MemskillError("No browser could be opened here. Ask the user to run `memskill ui` in their terminal.")


@command("turn", takes_text=True)
@click.argument("prompt", nargs=-1)
@click.option("--session", default="", envvar="MEMSKILL_SESSION", metavar="ID", help="Names the conversation.")
@click.option("--skill", multiple=True, metavar="ID", help="A skill that is in use. Repeatable.")
@click.option("--new", is_flag=True, help="The context is new or was compacted: offer the core and entries again.")
def turn(run: Run, prompt: tuple[str, ...], session: str, skill: tuple[str, ...], new: bool) -> None:
    """Do the prompt hook's work, for an agent that has no hooks.

    It prints what the agent should know, often nothing. With no PROMPT, it reads standard input.

    \b
    memskill turn --session 42 "write a landing page for AMD"
    """
    if not prompt and not skill and run.can_ask:
        raise click.UsageError("Give the user's prompt, as an argument or on standard input.")
    vault = run.vault()
    conversation = vault.conversation(session)
    if new:
        conversation.forget_context()
    # Without a stop event, only the next prompt shows that the last turn is over.
    run.vault().conversation(session).answer("")
    reply = conversation.prompt(text_of(prompt or ([] if skill else ["-"])), skill)
    suggestion = reply.suggestion or (None if reply.hits or reply.cue else vault.suggest_category(reply.keywords))
    data = {
        "text": reply.text,
        "hits": [views.hit_json(hit) for hit in reply.hits],
        "keywords": reply.keywords,
        "switched": reply.switched,
        "cue": reply.cue,
        "suggestion": suggestion and {"category": suggestion[0], "keywords": suggestion[1]},
    }
    run.answer(data, filter(None, [reply.text]), reply.warnings)
    # The brief is in the text already, and an agent's shell shows it both streams.
    if reply.line and not run.as_json:
        say(reply.line)


@click.command("hook", cls=Command)
@click.argument("client")
@click.argument("event", required=False)
@click.option("--vault", metavar="DIR", help="Use this vault instead of the nearest one.")
def hook(client: str, event: str | None, vault: str | None) -> None:
    """Answer a client's hook, whose payload is on standard input. It always exits 0.

    CLIENT is claude, codex, gemini, copilot, opencode, cursor or hermes, and EVENT is that client's name for the event.
    `memskill install` writes these commands for you.
    """
    from memskill.agents import hook as entry

    chosen = vault or click.get_current_context().find_root().params.get("vault")
    entry.main([client, *filter(None, [event]), *(["--vault", chosen] if chosen else [])])


@click.command("mcp", cls=Command)
@click.option("--compat", type=click.Choice(["memos"]), help="Serve MemOS's five main tools instead of memskill's.")
@click.option("--vault", metavar="DIR", help="Use this vault instead of the nearest one.")
def mcp(compat: str | None, vault: str | None) -> None:
    """Serve memory to an agent over MCP, on standard input and output.

    The client starts and ends it. While it runs, it also answers that project's hooks, which makes them faster.
    """
    from memskill.agents.keeper import HookKeeper

    keeper = HookKeeper.of_client(vault or click.get_current_context().find_root().params.get("vault"))
    from memskill.agents.mcp import server

    server.serve(keeper, compat)


@command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(run: Run, shell: str) -> None:
    """Print the script that has Tab complete commands and ids.

    It also completes options, settings, types, categories and clients. In zsh, it must come after `compinit`.

    \b
    memskill completion bash >> ~/.bashrc
    memskill completion zsh >> ~/.zshrc
    memskill completion fish > ~/.config/fish/completions/memskill.fish
    """
    from click import shell_completion as shells

    kind = {"bash": shells.BashComplete, "zsh": shells.ZshComplete, "fish": shells.FishComplete}[shell]
    script = kind(click.get_current_context().find_root().command, {}, "memskill", "_MEMSKILL_COMPLETE").source()
    run.answer({"script": script}, [script])

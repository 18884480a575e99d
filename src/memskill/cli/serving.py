"""serve, token."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from memskill.cli.common import Run, command, say
from memskill.search import filters

if TYPE_CHECKING:
    from memskill.storage.tokens import Token

_tokens_option = click.option(
    "--tokens",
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
def serve(
    run: Run, host: str, port: int, read_only: bool, sync: float | None, rate: int, max_body: int, tokens: str | None
) -> None:
    """Serve this vault to cloud agents and teams, over MCP's streamable HTTP.

    The tools are at /mcp and the health check at /health. Once the vault has had a token, every caller needs one.

    \b
    memskill token create ci --write
    memskill serve --host 0.0.0.0
    """
    from memskill.agents.http import listening
    from memskill.storage.tokens import Tokens
    from memskill.vault import remote

    place = remote.servable(run.chosen)
    if sync:
        remote.require_remote(place)
    kept = Tokens(place, tokens)
    if tokens and not kept.exists:
        raise click.UsageError(f"There is no file {tokens}. Make it with `memskill token create USER --tokens FILE`.")

    options = listening.Options(host, port, kept, listening.Limits(rate, max_body), read_only, sync or 0)
    with listening.listen(options) as listener:
        from memskill.agents.http import app

        url = listening.url(listener)
        run.answer({"url": url, "vault": place.root}, [f"Serving {place.root} at {url}"])
        if not kept.exists:
            say("There are no tokens, so any program on this machine may use it. See `memskill token --help`.")
        elif not listening.is_loopback(host):
            say("This is plain HTTP. Outside a network that you trust, put a proxy with TLS in front of it.")
        app.serve(place, options, listener)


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
    run: Run, action: str, name: str | None, write: bool, scope: tuple[str, ...], whole_vault: bool, tokens: str | None
) -> None:
    """List, create or revoke the tokens of `serve`.

    A token is shown once, and only its hash is kept. A running server heeds a change from the next request.

    \b
    memskill token create ci
    memskill token create support-bot --write --scope a:support-bot
    memskill token revoke k3v9x2mq
    """
    from memskill.storage.tokens import Tokens
    from memskill.vault import remote

    kept = Tokens(remote.servable(run.chosen), tokens)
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
        namespaces = () if whole_vault else tuple(dict.fromkeys(map(filters.namespace, scope or ["default"])))
        made, secret = kept.create(user, namespaces, write=write)
        run.answer({"token": _json(made), "secret": secret}, [secret])
        if not run.as_json:
            say(f"{_line(made)}\nIt is not shown again. Clients send it as `Authorization: Bearer TOKEN`.")

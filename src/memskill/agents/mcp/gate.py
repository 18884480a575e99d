"""Where `serve` listens, and what a request must pass before the protocol sees it: who sent it, how often, how large.

A refusal to listen does not wait for the SDK to load.
"""

from __future__ import annotations

import ipaddress
import logging
import math
import os
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memskill import Vault
from memskill.errors import FormatError, MemskillError, RefusedError
from memskill.reports.serving import Token

TOKEN = "memskill.token"  # its key in a request's scope
_BODY_SECONDS = 30
_MOST_BUCKETS = 10_000

log = logging.getLogger("memskill")


@dataclass(frozen=True)
class ServeOptions:
    host: str
    port: int
    tokens_file: str | None
    rate: int  # requests a minute
    max_body: int  # bytes
    read_only: bool
    sync: float | None  # seconds between syncs, if there are to be any


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listen(vault: Vault, options: ServeOptions) -> socket.socket:
    if not vault.hosting.tokens(options.tokens_file).live() and not is_loopback(options.host):
        raise RefusedError(
            f"Other machines could reach {options.host or 'every address'}, and there is no token. "
            "Make one with `memskill token create USER`, or leave out --host."
        )
    try:
        family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise MemskillError(
            f"Cannot listen on {options.host}, port {options.port}: {why}. Choose another --host or --port."
        ) from None
    # Connections inherit it. Without it, each answer waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/mcp" if ":" in host else f"http://{host}:{port}/mcp"


def _is_local(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


class _RefusalError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        # In the protocol's own shape, which is what makes a client show the message.
        body = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": message}}
        self.response = JSONResponse(body, status, headers)


class Buckets:
    """Each name may spend a minute's requests at once, and gets them back evenly."""

    def __init__(self, rate: int) -> None:
        self._gap = 60 / rate
        self._full_at: dict[str, float] = {}

    def wait(self, name: str, now: float) -> float:
        """Take one request, or say how many seconds remain until one is free."""
        if len(self._full_at) > _MOST_BUCKETS:
            self._full_at = {each: at for each, at in self._full_at.items() if at > now}
        full_at = max(self._full_at.get(name, now), now) + self._gap
        if (early := full_at - now - 60) > 1e-6:
            return early
        self._full_at[name] = full_at
        return 0.0


class Gate:
    def __init__(self, app: ASGIApp, vault: Vault, options: ServeOptions) -> None:
        self._app = app
        self._tokens = vault.hosting.tokens(options.tokens_file)
        self._options = options
        self._owner = vault.hosting.owner if is_loopback(options.host) else None
        self._buckets = Buckets(options.rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            token = self._token(request)
            self._spend(f"user {token.user}")
            body: list[Message] = [{"type": "http.request", "body": await self._body(request)}]
        except _RefusalError as refusal:
            return await refusal.response(scope, receive, send)
        except ClientDisconnect:
            return None

        async def replay() -> Message:
            return body.pop() if body else await receive()

        return await self._app({**scope, TOKEN: token}, replay, send)

    def _token(self, request: Request) -> Token:
        if self._tokens.exists:
            self._owner = None
        if self._owner:
            # A web page can reach loopback under a name of its own, and a proxy can open it to the world.
            names = (f"//{request.headers.get('host', '')}", *request.headers.getlist("origin"))
            if not all(map(_is_local, names)) or {"forwarded", "x-forwarded-for"} & set(request.headers):
                raise _RefusalError(403, "This server has no tokens, so it answers only programs on its own machine.")
            return self._owner
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        try:
            token = self._tokens.find(secret.strip()) if scheme.lower() == "bearer" else None
        except (FormatError, OSError) as error:
            log.error("%s", error)
            raise _RefusalError(503, "The server cannot read its tokens. Tell its owner.") from None
        if token is None:
            self._spend(f"address {request.client.host if request.client else ''}")
            why = "This token is unknown or revoked." if secret else "Send a token, as `Authorization: Bearer TOKEN`."
            advice = "The server's owner makes one with `memskill token create`."
            raise _RefusalError(401, f"{why} {advice}", {"WWW-Authenticate": 'Bearer realm="memskill"'})
        return token

    def _spend(self, name: str) -> None:
        if seconds := math.ceil(self._buckets.wait(name, time.monotonic())):
            message = f"The limit is {self._options.rate} requests a minute. Try again in {seconds} s."
            raise _RefusalError(429, message, {"Retry-After": str(seconds)})

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        with anyio.move_on_after(_BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > self._options.max_body:
                    raise _RefusalError(413, f"A request may have {self._options.max_body:,} bytes. Send it in parts.")
            return bytes(body)
        raise _RefusalError(408, f"The request did not arrive within {_BODY_SECONDS} seconds. Send it again.")

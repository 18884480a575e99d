"""What a request must pass before the protocol sees it: who sent it, how often, and how large it is."""

from __future__ import annotations

import logging
import math
import time
from urllib.parse import urlsplit

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memskill.agents.http.listening import Limits, is_loopback
from memskill.errors import FormatError
from memskill.storage.tokens import Token, Tokens

TOKEN = "memskill.token"  # its key in a request's scope
_BODY_SECONDS = 30
_MOST_BUCKETS = 10_000

log = logging.getLogger("memskill")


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
    def __init__(self, app: ASGIApp, tokens: Tokens, limits: Limits, owner: Token | None) -> None:
        """`owner` stands for every caller on this machine, until the vault has its first token."""
        self._app = app
        self._tokens = tokens
        self._limits = limits
        self._owner = owner
        self._buckets = Buckets(limits.rate)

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
            message = f"The limit is {self._limits.rate} requests a minute. Try again in {seconds} s."
            raise _RefusalError(429, message, {"Retry-After": str(seconds)})

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        with anyio.move_on_after(_BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > self._limits.body:
                    raise _RefusalError(413, f"A request may have {self._limits.body:,} bytes. Send it in parts.")
            return bytes(body)
        raise _RefusalError(408, f"The request did not arrive within {_BODY_SECONDS} seconds. Send it again.")

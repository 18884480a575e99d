"""The server: its two routes, and what it does between requests."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from memskill.agents.http import offered
from memskill.agents.http.gate import TOKEN, Gate
from memskill.agents.http.lanes import Lanes
from memskill.agents.http.listening import Options, is_loopback
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.storage.tokens import Token
from memskill.vault import remote
from memskill.version import VERSION

_IDLE_SECONDS = 15
_LAST_SECONDS = 30  # for the requests that are under way at a shutdown

log = logging.getLogger("memskill")


class _Chores:
    def __init__(self, place: Place, lanes: Lanes) -> None:
        self._place = place
        self._lanes = lanes
        self._faults: dict[str, list[str]] = {}

    async def keep_warm(self) -> None:
        """Load the model before the first caller needs it, and embed what arrives from elsewhere."""
        while True:
            try:
                notices = await self._lanes.reads.run(remote.NOBODY, remote.Remote.catch_up)
                self._report("search", {each.code: each.message for each in notices})
            except Exception as error:  # noqa: BLE001 - no chore may end the server
                self._report("search", {"unreadable": str(error)})
            await anyio.sleep(0.05 if "backlog" in self._faults["search"] else _IDLE_SECONDS)

    def _report(self, chore: str, faults: dict[str, str]) -> None:
        for code in faults.keys() - self._faults.get(chore, []):
            log.warning("%s", faults[code])
        self._faults[chore] = list(faults)

    async def health(self, _: Request) -> JSONResponse:
        codes = sorted({code for listed in self._faults.values() for code in listed})
        is_down = "unreadable" in codes or not os.path.isdir(self._place.root)
        status = "down" if is_down else "degraded" if codes else "ok"
        return JSONResponse({"status": status, "warnings": codes}, 503 if is_down else 200)


def build(place: Place, options: Options) -> Starlette:
    lanes = Lanes(place, read_only=options.read_only)
    chores = _Chores(place, lanes)

    async def list_tools(context: Any, _: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=lanes.listed(context.request.scope[TOKEN]))

    async def call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await lanes.call(context.request.scope[TOKEN], params.name, params.arguments or {})

    server: Server[Any] = Server(
        "memskill", version=VERSION, instructions=offered.INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call
    )
    # With no sessions, each request stands on its own token, and any replica can answer it.
    manager = StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=options.limits.body
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with manager.run(), anyio.create_task_group() as tasks:
            tasks.start_soon(chores.keep_warm)
            yield
            tasks.cancel_scope.cancel()

    owner = Token(user=Settings(place).get("author") or "owner", scope=(), write=True)
    gate = Gate(manager.handle_request, options.tokens, options.limits, owner if is_loopback(options.host) else None)
    return Starlette(routes=[Route("/mcp", gate), Route("/health", chores.health)], lifespan=lifespan)


def serve(place: Place, options: Options, listener: socket.socket) -> None:
    """Run until a signal."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    config = uvicorn.Config(
        build(place, options), log_config=None, server_header=False, timeout_graceful_shutdown=_LAST_SECONDS
    )
    uvicorn.Server(config).run([listener])

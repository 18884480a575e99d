"""The server: its two routes, and its start and end."""

from __future__ import annotations

import logging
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
from starlette.routing import Route

from memskill.agents.http import offered
from memskill.agents.http.chores import Chores
from memskill.agents.http.gate import TOKEN, Gate
from memskill.agents.http.lanes import Lanes
from memskill.agents.http.listening import Options, is_loopback
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.storage.tokens import Token
from memskill.version import VERSION

_LAST_SECONDS = 30  # for the requests that are under way at a shutdown


def build(place: Place, options: Options) -> Starlette:
    lanes = Lanes(place, read_only=options.read_only)
    chores = Chores(place, lanes, options)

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
            if options.sync:
                tasks.start_soon(chores.keep_in_step)
            yield
            tasks.cancel_scope.cancel()
        if options.sync and not options.read_only:
            await chores.sync()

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

"""`serve`: the tools over streamable HTTP, what the server does between requests, and its health route."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from memskill import Vault
from memskill.agents.mcp import offered
from memskill.agents.mcp.gate import TOKEN, Gate, ServeOptions
from memskill.agents.mcp.server import described, text_result
from memskill.errors import HistoryError, MemskillError, ReadOnlyError, RefusedError, UsageError
from memskill.reports.serving import NOBODY, READ_ONLY, Token
from memskill.results import Notice
from memskill.version import VERSION

T = TypeVar("T")

_IDLE_SECONDS = 15
_LAST_SECONDS = 30  # for the requests that are under way at a shutdown
_UNREADABLE, _SYNC_FAILED = "unreadable", "sync-failed"

log = logging.getLogger("memskill")


class _Lane:
    """An open index of its own, and a queue in which calls take their turns."""

    def __init__(self, served: Vault) -> None:
        self._served = served
        self._open: Vault | None = None
        self._turn = anyio.CapacityLimiter(1)

    async def run(self, token: Token, action: Callable[[Vault], T]) -> T:
        def work() -> T:
            vault = self._open = self._served.for_token(token).in_place_of(self._open)
            try:
                return action(vault)
            except MemskillError as error:
                error.args = (vault.guest.shown(str(error)), *error.args[1:])
                raise

        return await anyio.to_thread.run_sync(work, limiter=self._turn)


class _Service:
    """It has one lane for reads and one for writes, so that no read waits for the disk or for git."""

    def __init__(self, vault: Vault, options: ServeOptions) -> None:
        self._root = vault.root
        self._hosting = vault.hosting
        self._options = options
        self._reads, self._writes = _Lane(vault), _Lane(vault)
        self._tools = {write: offered.offered(write=write) for write in (False, True)}
        self._faults: dict[str, set[str]] = {_UNREADABLE: set(), _SYNC_FAILED: set()}

    def _token(self, context: Any) -> Token:
        token: Token = context.request.scope[TOKEN]
        return token._replace(write=False) if self._options.read_only else token

    async def list_tools(self, context: Any, _: Any) -> types.ListToolsResult:
        tools = self._tools[self._token(context).write]
        return types.ListToolsResult(tools=[described(tool) for tool in tools.values()])

    async def call(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        token = self._token(context)
        try:
            return text_result(await self._call(token, params.name, params.arguments or {}))
        except Exception as error:
            if isinstance(error, MemskillError) and not isinstance(error, HistoryError | ReadOnlyError):
                return text_result(self._hosting.without_paths(str(error)), is_error=True)
            # Its text may tell of the server's files, so only the owner gets it.
            log.exception("%s failed for %s", params.name, token.user)
            return text_result("The server failed. Tell its owner, who has the reason in its log.", is_error=True)

    async def _call(self, token: Token, name: str, arguments: dict[str, Any]) -> str:
        tool = self._tools[True].get(name)
        if tool is None:
            raise UsageError(f"There is no tool {name!r}. The tools are: {', '.join(self._tools[token.write])}.")
        given = tool.checked(arguments)
        writes = offered.writes(tool, given)
        if writes and self._options.read_only:
            raise RefusedError("This server is read-only. Send writes to the one that takes them.")
        if writes and not token.write:
            raise RefusedError(READ_ONLY)
        lane = self._writes if writes else self._reads
        return str(await lane.run(token, lambda vault: tool.run(vault, given)))

    async def keep_warm(self) -> None:
        """Load the model before the first caller needs it, and embed what arrives from elsewhere."""
        while True:
            await self._catch_up()
            await anyio.sleep(0.05 if "backlog" in self._faults[_UNREADABLE] else _IDLE_SECONDS)

    async def keep_in_step(self, seconds: float) -> None:
        while True:
            await self.sync()
            # At once, so that the writer shares the vectors that it has before a replica makes them again.
            await self._catch_up()
            await anyio.sleep(seconds)

    async def _catch_up(self) -> None:
        await self._watch(_UNREADABLE, self._reads.run(NOBODY, lambda vault: vault.guest.catch_up()))

    async def sync(self) -> None:
        """In no lane, since it waits for the network."""

        def exchange() -> list[Notice]:
            for notice in self._hosting.sync(send=not self._options.read_only):
                log.warning("%s", notice.message)
            return []

        await self._watch(_SYNC_FAILED, anyio.to_thread.run_sync(exchange))

    async def _watch(self, failure: str, chore: Awaitable[Iterable[Notice]]) -> None:
        """A fault is logged when it begins, and not each time that it is seen."""
        try:
            faults = {notice.code: notice.message for notice in await chore}
        except Exception as error:  # noqa: BLE001 - no chore may end the server
            faults = {failure: str(error)}
        for code in faults.keys() - self._faults[failure]:
            log.warning("%s", faults[code])
        self._faults[failure] = set(faults)

    async def health(self, _: Request) -> JSONResponse:
        codes = sorted(self._faults[_UNREADABLE] | self._faults[_SYNC_FAILED])
        if _UNREADABLE in codes or not os.path.isdir(self._root):
            return JSONResponse({"status": "down", "warnings": codes}, 503)
        return JSONResponse({"status": "degraded" if codes else "ok", "warnings": codes})


def build(vault: Vault, options: ServeOptions) -> Starlette:
    service = _Service(vault, options)
    server: Server[Any] = Server(
        "memskill",
        version=VERSION,
        instructions=offered.INSTRUCTIONS,
        on_list_tools=service.list_tools,
        on_call_tool=service.call,
    )
    # With no sessions, each request stands on its own token, and any replica can answer it.
    manager = StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=options.max_body
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with manager.run(), anyio.create_task_group() as tasks:
            tasks.start_soon(service.keep_warm)
            if options.sync:
                tasks.start_soon(service.keep_in_step, options.sync)
            yield
            tasks.cancel_scope.cancel()
        if options.sync and not options.read_only:
            await service.sync()

    gate = Gate(manager.handle_request, vault, options)
    return Starlette(routes=[Route("/mcp", gate), Route("/health", service.health)], lifespan=lifespan)


def serve(vault: Vault, options: ServeOptions, listener: socket.socket) -> None:
    """Run until a signal."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    config = uvicorn.Config(
        build(vault, options), log_config=None, server_header=False, timeout_graceful_shutdown=_LAST_SECONDS
    )
    uvicorn.Server(config).run([listener])

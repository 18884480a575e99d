"""Running tool calls: one lane for reads and one for writes, so that no read waits for the disk or for git."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from mcp import types

from memskill.agents.http import offered
from memskill.agents.mcp import server
from memskill.errors import HistoryError, MemskillError, ReadOnlyError, RefusedError, UsageError
from memskill.storage.places import Place
from memskill.storage.tokens import Token
from memskill.vault import remote

T = TypeVar("T")

log = logging.getLogger("memskill")


class Lane:
    """A vault of its own, and a queue in which calls take their turns."""

    def __init__(self, place: Place) -> None:
        self._vault = remote.Remote(place)
        self._turn = anyio.CapacityLimiter(1)

    async def run(self, token: Token, action: Callable[[remote.Remote], T]) -> T:
        def work() -> T:
            with self._vault.used_by(token) as vault:
                return action(vault)

        return await anyio.to_thread.run_sync(work, limiter=self._turn)


class Lanes:
    def __init__(self, place: Place, *, read_only: bool) -> None:
        self.reads, self.writes = Lane(place), Lane(place)
        self._place = place
        self._read_only = read_only
        self._tools = {write: offered.offered(write=write) for write in (False, True)}

    def _may_write(self, token: Token) -> bool:
        return token.write and not self._read_only

    def listed(self, token: Token) -> list[types.Tool]:
        return [server.described(tool) for tool in self._tools[self._may_write(token)].values()]

    async def call(self, token: Token, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return server.said(await self._call(token._replace(write=self._may_write(token)), name, arguments))
        except Exception as error:
            if isinstance(error, MemskillError) and not isinstance(error, HistoryError | ReadOnlyError):
                return server.said(remote.without_paths(self._place, str(error)), is_error=True)
            # Its text may tell of the server's files, so only the owner gets it.
            log.exception("%s failed for %s", name, token.user)
            return server.said("The server failed. Tell its owner, who has the reason in its log.", is_error=True)

    async def _call(self, token: Token, name: str, arguments: dict[str, Any]) -> str:
        tool = self._tools[True].get(name)
        if tool is None:
            raise UsageError(f"There is no tool {name!r}. The tools are: {', '.join(self._tools[token.write])}.")
        given = tool.checked(arguments)
        writes = offered.writes(tool, given)
        if writes and self._read_only:
            raise RefusedError("This server is read-only. Send writes to the one that takes them.")
        if writes and not token.write:
            raise RefusedError(remote.READ_ONLY)
        return str(await (self.writes if writes else self.reads).run(token, lambda vault: tool.run(vault, given)))

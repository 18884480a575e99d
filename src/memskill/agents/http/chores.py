"""What the server does between requests, and what its health route says of that."""

from __future__ import annotations

import logging
import os
from collections.abc import Awaitable, Iterable

import anyio
from starlette.requests import Request
from starlette.responses import JSONResponse

from memskill.agents.http.lanes import Lanes
from memskill.agents.http.listening import Options
from memskill.results import Notice
from memskill.storage.places import Place
from memskill.vault import remote

_IDLE_SECONDS = 15
_UNREADABLE, _SYNC_FAILED = "unreadable", "sync-failed"

log = logging.getLogger("memskill")


class Chores:
    def __init__(self, place: Place, lanes: Lanes, options: Options) -> None:
        self._place = place
        self._lanes = lanes
        self._options = options
        self._faults: dict[str, set[str]] = {_UNREADABLE: set(), _SYNC_FAILED: set()}

    async def keep_warm(self) -> None:
        """Load the model before the first caller needs it, and embed what arrives from elsewhere."""
        while True:
            await self._catch_up()
            await anyio.sleep(0.05 if "backlog" in self._faults[_UNREADABLE] else _IDLE_SECONDS)

    async def _catch_up(self) -> None:
        await self._watch(_UNREADABLE, self._lanes.reads.run(remote.NOBODY, remote.Remote.catch_up))

    async def keep_in_step(self) -> None:
        while True:
            await self.sync()
            # At once, so that the writer shares the vectors that it has before a replica makes them again.
            await self._catch_up()
            await anyio.sleep(self._options.sync)

    async def sync(self) -> None:
        """In no lane, since it waits for the network."""

        def exchange() -> list[Notice]:
            for notice in remote.sync(self._place, send=not self._options.read_only):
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
        codes = sorted(set[str]().union(*self._faults.values()))
        is_down = _UNREADABLE in codes or not os.path.isdir(self._place.root)
        status = "down" if is_down else "degraded" if codes else "ok"
        return JSONResponse({"status": status, "warnings": codes}, 503 if is_down else 200)

"""The vault that a server keeps open. Of a folder's servers, one also keeps it warm and answers the hooks."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from memskill import Vault
from memskill.agents import hook, relay
from memskill.errors import MemskillError
from memskill.storage import sockets

_LOOK_AGAIN_SECONDS = 2.0
_BETWEEN_BATCHES_SECONDS = 0.05
_LAST_HOOK_SECONDS = 0.5


class Keeper:
    def __init__(self, find: Callable[[], Vault]) -> None:
        self._find = find
        self._lock = threading.Lock()
        self._vault: Vault | None = None

    @contextmanager
    def vault(self) -> Iterator[Vault]:
        """The vault as it is now, for one caller at a time. It may be made, or its settings changed, meanwhile."""
        with self._lock:
            self._vault = self._find().in_place_of(self._vault)
            yield self._vault


class HookKeeper(Keeper):
    def __init__(self, folder: str, chosen: str | None = None) -> None:
        """It claims the hooks at once, so that they know of a server while that is still being imported."""
        super().__init__(lambda: Vault.find(folder, by="agent", chosen=chosen))
        self._listener = sockets.Listener(relay.service(os.path.realpath(folder)))
        self._listening = threading.Lock()  # held while the listener changes, or a hook is being answered
        self._closed = False
        with suppress(MemskillError, OSError), self.vault() as vault:
            self._claim(vault)

    @classmethod
    def of_client(cls, chosen: str | None) -> HookKeeper:
        # A plugin's server may be started in the plugin's folder, and Cursor's in the home. A window with no project
        # leaves the name of Cursor's variable in place of its value.
        named = (os.path.expanduser(os.environ.get(name, "")) for name in ("MEMSKILL_PROJECT", "CLAUDE_PROJECT_DIR"))
        return cls(os.path.abspath(next(filter(os.path.isdir, named), ".")), chosen)

    def start(self) -> None:
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        """Another conversation's hook may be under way."""
        self._closed = True
        is_idle = self._listening.acquire(timeout=_LAST_HOOK_SECONDS)
        sockets.close_all()
        if is_idle:
            self._listening.release()

    def _claim(self, vault: Vault) -> bool:
        with self._listening:
            if not self._closed and vault.conversation().is_recorded and self._listener.claim():
                return True
            self._listener.close()
            return False

    def _serve(self) -> None:
        warm: Vault | None = None
        while not self._closed:
            try:
                with self.vault() as vault:
                    is_mine = self._claim(vault)
                    if is_mine and (vault is not warm or vault.is_behind):
                        has_more_to_do = vault.warm_up()
                        warm = None if has_more_to_do else vault
                    elif not is_mine:
                        # Tool calls are rare, and a large vault's vectors are quick to read again.
                        vault.close()
                        warm = None
                if is_mine:
                    self._answer_hooks(_LOOK_AGAIN_SECONDS if warm else _BETWEEN_BATCHES_SECONDS)
                else:
                    time.sleep(_LOOK_AGAIN_SECONDS)
            except (MemskillError, OSError):
                # Hooks do the work themselves meanwhile, and report what is wrong.
                with self._listening:
                    self._listener.close()
                time.sleep(_LOOK_AGAIN_SECONDS)

    def _answer_hooks(self, seconds: float) -> None:
        with self._listening:
            self._listener.listen()
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._listener.answer_one(self._answer, left)

    def _answer(self, request: bytes) -> bytes:
        with self._lock, self._listening:
            return relay.take_over(request, partial(hook.in_server, self._vault)) if self._vault else b""

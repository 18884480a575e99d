"""The vault that a server keeps open, and the socket over which hooks use its warm model."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memskill import Vault
from memskill.errors import MemskillError

_MOST_REQUEST = 20_000_000
_REQUEST_SECONDS = 1.0
_LOOK_AGAIN_SECONDS = 2.0


class Keeper:
    def __init__(self, find: Callable[[], Vault]) -> None:
        self._find = find
        self._lock = threading.Lock()
        self._vault: Vault | None = None
        self._binding = threading.Lock()
        self._listener: socket.socket | None = None
        self._path = ""
        self._closed = False

    @contextmanager
    def vault(self) -> Iterator[Vault]:
        """The vault as it is now, for one caller at a time. It may be made, or its settings changed, meanwhile."""
        with self._lock:
            self._vault = self._find().in_place_of(self._vault)
            yield self._vault

    def start(self) -> None:
        """Keep the model warm, and answer hooks."""
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        with self._binding:
            self._closed = True
            self._unbind()

    def _unbind(self) -> None:
        if self._listener:
            Path(self._path).unlink(missing_ok=True)
            self._listener.close()
            self._listener = None

    def _serve(self) -> None:
        behind = False
        while not self._closed:
            try:
                behind = self._keep_warm(behind)
                if self._listener is None:
                    time.sleep(_LOOK_AGAIN_SECONDS)
                    continue
                self._listener.settimeout(0.05 if behind else _LOOK_AGAIN_SECONDS)
                with suppress(TimeoutError), self._listener.accept()[0] as connection:
                    behind = self._answer(connection) or behind
            except (MemskillError, OSError):
                # Hooks do the work themselves meanwhile, and report what is wrong.
                time.sleep(_LOOK_AGAIN_SECONDS)

    def _keep_warm(self, behind: bool) -> bool:
        """Load the model, embed some of the backlog, and listen under the right key. Return whether more is to do."""
        with self.vault() as vault:
            path = vault.conversation().socket_path()
            if path and (behind or path != self._path):
                behind = vault.warm_up()
        if path != self._path:
            self._bind(path)
        return behind and bool(path)

    def _bind(self, path: str) -> None:
        with self._binding:
            self._unbind()
            self._path = path
            if sys.platform != "win32" and path and not self._closed:
                listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
                Path(path).unlink(missing_ok=True)
                listener.bind(path)
                listener.listen()
                self._listener = listener
                os.chmod(path, 0o600)

    def _answer(self, connection: socket.socket) -> bool:
        """Return whether entries await their vectors. On a fault the hook gets no answer, and does the work itself."""
        connection.settimeout(_REQUEST_SECONDS)
        with suppress(Exception), connection.makefile("rb") as stream:
            request = json.loads(stream.read(_MOST_REQUEST))
            with self.vault() as vault:
                answer = vault.conversation().serve_hook(request)
            if answer is None:
                return False
            connection.sendall(json.dumps(answer).encode())
            return any(warning["code"] in ("backlog", "index-behind", "no-model") for warning in answer["warnings"])
        return False

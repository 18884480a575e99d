"""One embedder for all of a user's MCP servers. The first to need it loads it, and the others ask that one."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from memskill.adapters import local_models
from memskill.adapters.local_models import Embedder, ModelFiles
from memskill.storage import sockets

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Few enough that no other conversation's prompt waits long behind them.
_TEXTS_A_REQUEST = 8
_PATIENCE_SECONDS = 2.0


def share() -> None:
    local_models.make_embedder = SharedEmbedder


class SharedEmbedder(Embedder):
    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self._service = f"model {files.fingerprint}"
        self._listener = sockets.Listener(self._service)
        self._own: Embedder | None = None
        self._loading = threading.Lock()
        # A model that cannot be loaded says so now, as any other embedder does.
        self.embed([])

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        parts = [texts[at : at + _TEXTS_A_REQUEST] for at in range(0, len(texts), _TEXTS_A_REQUEST)]
        # With no texts, an empty one gives the result its width.
        return np.concatenate([self._embed(part) for part in parts or [[""]]])[: len(texts)]

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        answer = self._ask(texts)
        return np.frombuffer(answer, np.float32).reshape(len(texts), -1) if answer else self._load().embed(texts)

    def _ask(self, texts: Sequence[str]) -> bytes:
        holder = None if self._own else sockets.first_claimed([self._service])
        return sockets.ask(holder, json.dumps(list(texts)).encode(), _PATIENCE_SECONDS) if holder else b""

    def _load(self) -> Embedder:
        """Nobody answered. If the server that had the model has ended, this one takes its place."""
        with self._loading:
            if self._own is None:
                with suppress(OSError):
                    # Before the load, so that servers that start meanwhile wait for it.
                    self._listener.claim()
                    self._listener.listen()
                try:
                    self._own = Embedder(self.files)
                except BaseException:
                    self._listener.close()
                    raise
                threading.Thread(target=self._serve, args=(self._own,), daemon=True).start()
            return self._own

    def _serve(self, own: Embedder) -> None:
        with suppress(OSError):
            while True:
                self._listener.answer_one(lambda request: own.embed(json.loads(request)).tobytes(), None)

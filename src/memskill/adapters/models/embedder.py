"""Turn texts into vectors whose dot product says how close their meanings are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from memskill.adapters.models.files import ModelFiles
from memskill.adapters.models.names import DEFAULT
from memskill.adapters.models.session import Session
from memskill.errors import ModelError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_TOKENS = 256


class Embedder:
    """A sentence model with mean pooling. `threads` is how many texts run at once; None means one a core."""

    def __init__(self, files: ModelFiles, threads: int | None = None) -> None:
        self.fingerprint = files.fingerprint
        self._name = files.name
        self._session = Session(files, threads, MAX_TOKENS)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector a row. A text's vector is the same whatever it is embedded with."""
        import numpy as np

        # With no texts, an empty one gives the result its width.
        means = np.array(self._session.map([(text,) for text in texts or [""]], self._mean), np.float32)
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)
        return means[: len(texts)]

    def _mean(self, states: NDArray[Any]) -> Any:
        if states.ndim != 2:
            raise ModelError(f"{self._name} is not an embedding model. Choose one that is, such as {DEFAULT}.")
        return states.mean(axis=0)

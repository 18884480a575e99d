"""Score texts against a query by reading the two together: slower than vectors, and sharper."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from memskill.adapters.models.files import ModelFiles
from memskill.adapters.models.names import CROSS_ENCODER
from memskill.adapters.models.session import Session
from memskill.errors import ModelError

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_TOKENS = 256


class Reranker:
    """A cross-encoder. `threads` is how many texts run at once; None means one a core."""

    def __init__(self, files: ModelFiles, threads: int | None = None) -> None:
        self._name = files.name
        self._session = Session(files, threads, MAX_TOKENS)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text. The default model's run from about -11, unrelated, to 11, a direct answer."""
        return self._session.map([(query, text) for text in texts], self._logit)

    def _logit(self, output: NDArray[Any]) -> float:
        if output.shape != (1,):
            raise ModelError(f"{self._name} is not a cross-encoder. Choose one that is, such as {CROSS_ENCODER}.")
        return float(output[0])

"""Run a tokenizer and an ONNX graph over texts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from memskill.adapters.models.files import ModelFiles
from memskill.errors import ModelError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_Result = TypeVar("_Result")
# A tokenizer reads all of a text before it cuts it. Hardly any token is longer than this.
_CHARACTERS_A_TOKEN = 16
_SURROGATE = re.compile("[\ud800-\udfff]")


class Session:
    """One loaded model, safe to share between threads.

    Each text has a run of its own: int8 graphs scale by the largest value in a run, so a batch would let one text
    change another's result. It also needs no padding and little memory.
    """

    def __init__(self, files: ModelFiles, threads: int | None, max_tokens: int, *, graph: bytes | None = None) -> None:
        if graph is None and not files.is_onnx:
            raise ModelError(f"{files.name} has no ONNX file. Convert it first.")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise ModelError(f"Models need onnxruntime and tokenizers ({error}). Install them.") from error

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures arrive as exceptions.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(files.tokenizer)
            self._model = onnxruntime.InferenceSession(graph or files.weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"Cannot load {files.name} ({error}). Delete {files.weights} and get it again.") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        self._name = files.name
        self._inputs = [feed.name for feed in self._model.get_inputs()]
        self._output = self._model.get_outputs()[0].name
        self._threads = threads or os.cpu_count() or 1
        self._longest = max_tokens * _CHARACTERS_A_TOKEN

    def map(self, inputs: Sequence[Sequence[str]], finish: Callable[[NDArray[Any]], _Result]) -> list[_Result]:
        """Run each input, which is one text or a pair, and pass its output through `finish`."""
        if self._threads == 1 or len(inputs) < 2:
            return [finish(self._run(texts)) for texts in inputs]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(lambda texts: finish(self._run(texts)), inputs))

    def _run(self, texts: Sequence[str]) -> NDArray[Any]:
        import numpy as np

        first, *second = (_SURROGATE.sub(" ", text[: self._longest]) for text in texts)
        tokens = self._tokenizer.encode(first, second[0] if second else None)
        feeds = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        try:
            outputs = self._model.run(
                [self._output], {name: np.array([feeds[name]], np.int64) for name in self._inputs}
            )
        except Exception as error:
            raise ModelError(f"{self._name} does not run as a text model ({error}). Choose another.") from error
        return np.asarray(outputs[0][0])

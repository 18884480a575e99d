"""Write a BERT model's forward pass as an ONNX graph that takes one unpadded text a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memskill.adapters import onnx_format

# Old enough for every onnxruntime that we allow.
_OPSET, _IR_VERSION = 17, 8
# Processors without VNNI add pairs of products in 16 bits, which overflows unless weights keep to 7.
_MATRIX_RANGE = 63
_TABLE_RANGE = 127


def build(config: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]], *, int8: bool) -> bytes:
    """A graph that gives `logits` if the weights have a classifier, and else each token's hidden state."""
    graph = _Graph(config, {name.removeprefix("bert."): tensor for name, tensor in tensors.items()}, int8)
    state = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        state = graph.layer(state, f"encoder.layer.{layer}")
    shape: list[int | str]
    if "classifier.weight" in tensors:
        name, shape, state = "logits", [1, "labels"], graph.classifier(state)
    else:
        name, shape = "last_hidden_state", [1, "tokens", config["hidden_size"]]
    graph.nodes.append(onnx_format.node("Identity", [state], [name]))
    inputs = [onnx_format.port(feed, onnx_format.INT64, [1, "tokens"]) for feed in ("input_ids", "token_type_ids")]
    whole = onnx_format.graph(
        "bert", graph.nodes, graph.constants, inputs, [onnx_format.port(name, onnx_format.FLOAT, shape)]
    )
    return onnx_format.model(whole, version=_IR_VERSION, operators=_OPSET)


def _quantise(matrix: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers within the limit, and a scale for each row."""
    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / limit
    return np.rint(matrix / scale[:, None]).astype(np.int8), scale.astype(np.float32)


class _Graph:
    def __init__(self, config: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]], int8: bool) -> None:
        self._config = config
        self._tensors = tensors
        self._int8 = int8
        self.nodes: list[bytes] = []
        self.constants: list[bytes] = []

    def embeddings(self) -> str:
        length = self._op("Shape", "input_ids", start=1)
        table = self._tensor("embeddings.position_embeddings.weight")
        positions = self._op("Slice", table, np.array([0], np.int64), length)
        types = self._op("Gather", self._tensor("embeddings.token_type_embeddings.weight"), "token_type_ids")
        return self._add_and_norm(self._op("Add", self._words(), types), positions, "embeddings.LayerNorm")

    def layer(self, state: str, name: str) -> str:
        attended = self._dense(self._attention(state, f"{name}.attention.self"), f"{name}.attention.output.dense")
        state = self._add_and_norm(attended, state, f"{name}.attention.output.LayerNorm")
        wide = self._gelu(self._dense(state, f"{name}.intermediate.dense"))
        return self._add_and_norm(self._dense(wide, f"{name}.output.dense"), state, f"{name}.output.LayerNorm")

    def classifier(self, state: str) -> str:
        first = self._op("Gather", state, np.array(0, np.int64), axis=1)
        pooled = self._op("Tanh", self._dense(first, "pooler.dense", exact=True))
        return self._dense(pooled, "classifier", exact=True)

    def _words(self) -> str:
        table = self._tensor("embeddings.word_embeddings.weight")
        if not self._int8:
            return self._op("Gather", table, "input_ids")
        whole, scale = _quantise(table, _TABLE_RANGE)
        rows = self._op("Cast", self._op("Gather", whole, "input_ids"), to=onnx_format.FLOAT)
        return self._op("Mul", rows, self._op("Gather", scale[:, None], "input_ids"))

    def _attention(self, state: str, name: str) -> str:
        width, heads = self._config["hidden_size"], self._config["num_attention_heads"]

        def by_head(part: str, order: list[int]) -> str:
            shape = np.array([1, -1, heads, width // heads], np.int64)
            return self._op("Transpose", self._op("Reshape", self._dense(state, f"{name}.{part}"), shape), perm=order)

        scores = self._op("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        shares = self._op("Softmax", self._op("Mul", scores, np.array((width // heads) ** -0.5, np.float32)))
        mixed = self._op("Transpose", self._op("MatMul", shares, by_head("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self._op("Reshape", mixed, np.array([1, -1, width], np.int64))

    def _dense(self, state: str, name: str, *, exact: bool = False) -> str:
        matrix = self._tensor(f"{name}.weight")
        if exact or not self._int8:
            product = self._op("MatMul", state, matrix.T)
        else:
            whole, scale = _quantise(matrix, _MATRIX_RANGE)
            values, step, zero = (f"{name}.{part}" for part in ("values", "step", "zero"))
            self.nodes.append(onnx_format.node("DynamicQuantizeLinear", [state], [values, step, zero]))
            sums = self._op("MatMulInteger", values, whole.T, zero, np.zeros(len(scale), np.int8))
            product = self._op("Mul", self._op("Cast", sums, to=onnx_format.FLOAT), self._op("Mul", step, scale))
        return self._op("Add", product, self._tensor(f"{name}.bias"))

    def _gelu(self, state: str) -> str:
        # Spelled as PyTorch exports it, which onnxruntime fuses into one kernel.
        curve = self._op("Erf", self._op("Div", state, np.array(2**0.5, np.float32)))
        gated = self._op("Mul", state, self._op("Add", curve, np.array(1, np.float32)))
        return self._op("Mul", gated, np.array(0.5, np.float32))

    def _add_and_norm(self, state: str, other: str, name: str) -> str:
        gain, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        epsilon = float(self._config.get("layer_norm_eps", 1e-12))
        return self._op("LayerNormalization", self._op("Add", state, other), gain, bias, epsilon=epsilon)

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return self._tensors[name].astype(np.float32, copy=False)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, with arrays as constants, and return the name of its result."""
        result = f"{kind}_{len(self.nodes)}"
        names = []
        for position, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{result}_{position}")
            if not isinstance(value, str):
                self.constants.append(onnx_format.constant(names[-1], value))
        self.nodes.append(onnx_format.node(kind, names, [result], **attributes))
        return result

"""Write a BERT model's forward pass as an ONNX graph that takes one unpadded text a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import NDArray

# Old enough for every onnxruntime that we allow.
_OPSET, _IR_VERSION = 17, 8
# Processors without VNNI add pairs of products in 16 bits, which overflows unless weights keep to 7.
_MATRIX_RANGE = 63
_TABLE_RANGE = 127
_TYPES = {"float32": 1, "int8": 3, "int64": 7}
# The part of `onnx.proto` that a graph needs: each field's type, name and number, with `*` if it repeats.
# The `onnx` package has the whole, but would add 25 MB to an install.
_MESSAGES = {
    "Model": "int64 ir_version 1, Graph graph 7, *Opset opset_import 8",
    "Opset": "string domain 1, int64 version 2",
    "Graph": "*Node node 1, string name 2, *Tensor initializer 5, *Port input 11, *Port output 12",
    "Node": "*string input 1, *string output 2, string op_type 4, *Attribute attribute 5",
    "Attribute": "string name 1, float f 2, int64 i 3, *int64 ints 8, int32 type 20",
    "Tensor": "*int64 dims 1, int32 data_type 2, string name 8, bytes raw_data 9",
    "Port": "string name 1, Type type 2",
    "Type": "TensorType tensor_type 1",
    "TensorType": "int32 elem_type 1, Shape shape 2",
    "Shape": "*Dimension dim 1",
    "Dimension": "int64 dim_value 1, string dim_param 2",
}


def build(config: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]], *, int8: bool) -> bytes:
    """A graph that gives `logits` if the weights have a classifier, and else each token's hidden state."""
    graph = _BertGraph(config, {name.removeprefix("bert."): tensor for name, tensor in tensors.items()}, int8)
    state = graph.embeddings()
    for layer in range(config["num_hidden_layers"]):
        state = graph.layer(state, f"encoder.layer.{layer}")
    shape: list[int | str]
    if "classifier.weight" in tensors:
        name, shape, state = "logits", [1, "labels"], graph.classifier(state)
    else:
        name, shape = "last_hidden_state", [1, "tokens", config["hidden_size"]]
    graph.add_node("Identity", [state], [name])
    whole = {
        "name": "bert",
        "node": graph.nodes,
        "initializer": graph.constants,
        "input": [_port(feed, "int64", [1, "tokens"]) for feed in ("input_ids", "token_type_ids")],
        "output": [_port(name, "float32", shape)],
    }
    model = _model_class()(ir_version=_IR_VERSION, graph=whole, opset_import=[{"domain": "", "version": _OPSET}])
    return bytes(model.SerializeToString())


def _model_class() -> Any:
    schema = descriptor_pb2.FileDescriptorProto(name="onnx.proto")
    for message, fields in _MESSAGES.items():
        described = schema.message_type.add(name=message)
        for kind, name, number in map(str.split, fields.split(", ")):
            label = "LABEL_REPEATED" if kind.startswith("*") else "LABEL_OPTIONAL"
            bare = kind.lstrip("*")
            typed = {"type_name": bare} if bare in _MESSAGES else {"type": f"TYPE_{bare.upper()}"}
            described.field.add(name=name, number=int(number), label=label, **typed)
    return message_factory.GetMessages([schema])["Model"]


def _port(name: str, kind: str, shape: list[int | str]) -> dict[str, Any]:
    """An input or output. A size that is a name is free."""
    sizes = [{"dim_param" if isinstance(size, str) else "dim_value": size} for size in shape]
    return {"name": name, "type": {"tensor_type": {"elem_type": _TYPES[kind], "shape": {"dim": sizes}}}}


def _attribute(name: str, value: float | list[int]) -> dict[str, Any]:
    field, kind = {float: ("f", 1), int: ("i", 2), list: ("ints", 7)}[type(value)]
    return {"name": name, field: value, "type": kind}


def _quantise(matrix: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers within the limit, and a scale for each row."""
    scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / limit
    return np.rint(matrix / scale[:, None]).astype(np.int8), scale.astype(np.float32)


class _BertGraph:
    def __init__(self, config: Mapping[str, Any], tensors: Mapping[str, NDArray[Any]], int8: bool) -> None:
        self._config = config
        self._tensors = tensors
        self._int8 = int8
        self.nodes: list[dict[str, Any]] = []
        self.constants: list[dict[str, Any]] = []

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
        rows = self._op("Cast", self._op("Gather", whole, "input_ids"), to=_TYPES["float32"])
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
            self.add_node("DynamicQuantizeLinear", [state], [values, step, zero])
            sums = self._op("MatMulInteger", values, whole.T, zero, np.zeros(len(scale), np.int8))
            product = self._op("Mul", self._op("Cast", sums, to=_TYPES["float32"]), self._op("Mul", step, scale))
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
        names = [
            value if isinstance(value, str) else self._constant(f"{result}_{position}", value)
            for position, value in enumerate(inputs)
        ]
        self.add_node(kind, names, [result], **attributes)
        return result

    def _constant(self, name: str, values: NDArray[Any]) -> str:
        data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
        kind = _TYPES[values.dtype.name]
        self.constants.append({"name": name, "dims": values.shape, "data_type": kind, "raw_data": data})
        return name

    def add_node(self, kind: str, inputs: list[str], outputs: list[str], **attributes: Any) -> None:
        listed = [_attribute(name, value) for name, value in sorted(attributes.items())]
        self.nodes.append({"op_type": kind, "input": inputs, "output": outputs, "attribute": listed})

"""The few messages of `onnx.proto` that a graph needs, as bytes. The `onnx` package would add 25 MB to an install."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

FLOAT, INT8, INT64 = 1, 3, 7
_TYPES = {"float32": FLOAT, "int8": INT8, "int64": INT64}

_Field = int | float | str | bytes | Sequence[int | str | bytes]


def _varint(number: int) -> bytes:
    number %= 1 << 64
    found = bytearray()
    while number > 0x7F:
        found.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*found, number])


def _message(fields: Mapping[int, _Field]) -> bytes:
    """Protocol Buffers' wire format, from values by their field numbers. A list is a repeated field."""
    parts = []
    for number, given in fields.items():
        for value in [given] if isinstance(given, int | float | str | bytes) else given:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value)]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                data = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _attribute(name: str, value: int | float | list[int]) -> bytes:
    field, kind = (2, 1) if isinstance(value, float) else (3, 2) if isinstance(value, int) else (8, 7)
    return _message({1: name, field: value, 20: kind})


def node(kind: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: int | float | list[int]) -> bytes:
    return _message({1: inputs, 2: outputs, 4: kind, 5: [_attribute(*each) for each in sorted(attributes.items())]})


def constant(name: str, values: NDArray[Any]) -> bytes:
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return _message({1: values.shape, 2: _TYPES[values.dtype.name], 8: name, 9: data})


def port(name: str, kind: int, shape: Sequence[int | str]) -> bytes:
    """An input or output. A size that is a name is free."""
    sizes = [_message({2 if isinstance(size, str) else 1: size}) for size in shape]
    return _message({1: name, 2: _message({1: _message({1: kind, 2: _message({1: sizes})})})})


def graph(name: str, nodes: list[bytes], constants: list[bytes], inputs: list[bytes], outputs: list[bytes]) -> bytes:
    return _message({1: nodes, 2: name, 5: constants, 11: inputs, 12: outputs})


def model(of: bytes, *, version: int, operators: int) -> bytes:
    return _message({1: version, 7: of, 8: _message({1: "", 2: operators})})

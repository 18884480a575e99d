"""YAML. The parser only says where things are: writing a document out again would change its layout."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import yaml

NAME = "YAML"


def load(text: str) -> Any:
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"{getattr(error, 'problem', error)}: line {mark.line + 1 if mark else 1}") from error
    return {} if value is None else value


def _node(text: str, path: Sequence[str | int]) -> Any:
    node = yaml.compose(text, yaml.SafeLoader)
    for step in path:
        node = _member(node, step)[1]
    return node


def _member(node: Any, step: str | int) -> tuple[Any, Any]:
    """The node that starts a member, and that of its value."""
    if isinstance(step, int):
        return node.value[step], node.value[step]
    return {key.value: (key, value) for key, value in node.value}[step]


def _is_block(node: Any) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _end(text: str, node: Any) -> int:
    """Where a node's last line ends. The parser's own mark lies beyond the comments that follow."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return text.index("\n", node.end_mark.index - 1) + 1


def _lines(step: str | int, value: Any, column: int) -> str:
    member = [value] if isinstance(step, int) else {step: value}
    return textwrap.indent(yaml.safe_dump(member, sort_keys=False, allow_unicode=True, width=10**6), " " * column)


def _in_flow(text: str, node: Any, value: Any) -> str:
    first, last = node.start_mark.index, node.end_mark.index
    if " #" in text[first:last]:
        raise ValueError("a comment inside brackets would be lost")
    return text[:first] + json.dumps(value, ensure_ascii=False) + text[last:]


def _value(text: str, path: Sequence[str | int]) -> Any:
    value = load(text)
    for step in path:
        value = value[step]
    return value


def put(text: str, path: Sequence[str | int], value: Any) -> str:
    text += "" if text[-1:] in ("", "\n") else "\n"
    parent, step = _node(text, path[:-1]), path[-1]
    if parent is None or isinstance(parent, yaml.ScalarNode):
        return text + _lines(step, value, 0)
    held = _value(text, path[:-1])
    exists = step < len(held) if isinstance(step, int) else step in held
    if not _is_block(parent):
        changed = [*held[:step], value, *held[step + 1 :]] if isinstance(step, int) else held | {step: value}
        return _in_flow(text, parent, changed)
    first = _member(parent, 0 if isinstance(step, int) else parent.value[0][0].value)[0].start_mark.index
    dash = text.rindex("-", 0, first) if isinstance(step, int) else first
    lines = _lines(step, value, dash - text.rfind("\n", 0, dash) - 1)
    if not exists:
        at = _end(text, parent)
        return text[:at] + lines + text[at:]
    key, old = _member(parent, step)
    end = _end(text, old)
    if not _is_block(old):
        head, _, rest = lines.partition("\n")
        lines = head + text[old.end_mark.index : end] + rest  # with the comment on its line
    begin = text.rindex("-", 0, key.start_mark.index) if isinstance(step, int) else key.start_mark.index
    return text[:begin] + lines.lstrip(" ") + text[end:]


def drop(text: str, path: Sequence[str | int]) -> str:
    text += "" if text.endswith("\n") else "\n"
    parent, step = _node(text, path[:-1]), path[-1]
    if not _is_block(parent):
        held = _value(text, path[:-1])
        del held[step]
        return _in_flow(text, parent, held)
    key, old = _member(parent, step)
    begin, end = text.rfind("\n", 0, key.start_mark.index) + 1, _end(text, old)
    comments = [line for line in text[begin:end].splitlines(keepends=True) if line.lstrip().startswith("#")]
    return text[:begin] + "".join(comments) + text[end:]

"""Editing the clients' files without changing any other byte: JSON, TOML, YAML, and our block in Markdown."""

from __future__ import annotations

import copy
import json
import os
import re
import textwrap
import tomllib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tomlkit
import yaml

from memskill.errors import FormatError
from memskill.formats import jsontext

Path = Sequence[str | int]
BEGIN, END = "<!-- memskill:begin -->", "<!-- memskill:end -->"


class Config:
    """A settings file. Each edit is read back, and refused unless it did just what was meant."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self._syntax = _SYNTAXES.get(os.path.splitext(file)[1], _JSON)
        try:
            self.data = self._syntax.load(text)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid {self._syntax.name} ({error})") from error
        if not isinstance(self.data, dict):
            raise self._refusal("does not hold settings by name")

    def _refusal(self, why: str) -> FormatError:
        return FormatError(f"{self.file} {why}, so it was left alone. Mend it, then try again.")

    def get(self, path: Path, kind: type) -> Any:
        """The list or dict at a path, which is empty if there is none."""
        value: Any = self.data
        for depth, step in enumerate(path):
            if not _has(value, step) or value[step] is None:
                return kind()
            value = value[step]
            wanted = kind if depth == len(path) - 1 else _holder_of(path[depth + 1])
            if not isinstance(value, wanted):
                name = ".".join(map(str, path[: depth + 1]))
                raise self._refusal(f"has a `{name}` that is not {'a list' if wanted is list else 'a table of names'}")
        return value

    def _edit(self, path: Path, expected: Any, edit: Callable[[], str]) -> None:
        why = f"is laid out so that `{'.'.join(map(str, path))}` cannot be changed safely"
        try:
            text = edit()
            data = self._syntax.load(text)
        except (ValueError, LookupError, TypeError) as error:
            raise self._refusal(why) from error
        if data != expected:
            raise self._refusal(why)
        self.text, self.data = text, data

    def put(self, path: Path, value: Any) -> None:
        """Set a value, making what is missing above it. The index after a list's last appends."""
        self.get(path[:-1], _holder_of(path[-1]))
        depth = 0
        while depth < len(path) - 1 and _has(_at(self.data, path[:depth]), path[depth]):
            depth += 1
        for step in reversed(path[depth + 1 :]):
            value = _holding(step, value)
        path = path[: depth + 1]
        if self._syntax is _YAML and depth and not _at(self.data, path[:-1]):
            # Replace an empty `{}` or `[]`, or all that is added to it would have to be on one line.
            path, value = path[:-1], _holding(path[-1], value)
        expected = _copied(self.data, path[:-1])
        holder, step = _at(expected, path[:-1]), path[-1]
        if isinstance(step, int):
            holder[step : step + 1] = [value]
        else:
            holder[step] = value
        if expected != self.data:
            self._edit(path, expected, lambda: self._syntax.put(self.text, path, value))

    def drop(self, path: Path) -> None:
        """Remove a value, and each list or table that this leaves empty."""
        while len(path) > 1 and len(_at(self.data, path[:-1])) == 1:
            path = path[:-1]
        expected = _copied(self.data, path[:-1])
        del _at(expected, path[:-1])[path[-1]]
        self._edit(path, expected, lambda: self._syntax.drop(self.text, path))

    @property
    def remains(self) -> str | None:
        """The text, or None if it has neither a setting nor a comment left."""
        return None if "".join(self.text.split()) in ("", "{}") else self.text


def _has(holder: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(holder, list) and step < len(holder)
    return isinstance(holder, dict) and holder.get(step) is not None


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def _copied(value: Any, path: Path) -> Any:
    """A copy in which what is at the path can be changed."""
    value = copy.copy(value)
    if path:
        value[path[0]] = _copied(value[path[0]], path[1:])
    return value


def _holder_of(step: str | int) -> type:
    return list if isinstance(step, int) else dict


def _holding(step: str | int, value: Any) -> Any:
    return [value] if isinstance(step, int) else {step: value}


def _after_blank_line(text: str, added: str) -> str:
    if not text:
        return added
    return text.removesuffix("\n") + "\n\n" + added


# TOML. Whole tables come and go as lines, since tomlkit counts the comments that follow a table as part of it.


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({name: _inline(each) for name, each in value.items()})
    return table


def _table(path: Path, value: dict[str, Any]) -> str:
    for name, inner in value.items():
        if len(value) == 1 and isinstance(inner, dict):
            return _table([*path, name], inner)
    lines = [f"{tomlkit.key(name).as_string()} = {_inline(each).as_string()}\n" for name, each in value.items()]
    return f"[{'.'.join(tomlkit.key(str(step)).as_string() for step in path)}]\n{''.join(lines)}"


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except ValueError:
        return False
    return True


def _put_toml(text: str, path: Path, value: Any) -> str:
    if isinstance(value, dict) and len(path) <= 2:
        longer = _after_blank_line(text, _table(path, value))
        if _is_toml(longer):
            return longer
    document = tomlkit.parse(text)
    _at(document, path[:-1])[path[-1]] = _inline(value)
    return tomlkit.dumps(document)


def _header(line: str) -> list[str] | None:
    if not line.lstrip().startswith("[") or not _is_toml(line):
        return None
    names, table = [], tomllib.loads(line)
    while isinstance(table, dict) and table:
        name, table = table.popitem()
        names.append(name)
    return names


def _drop_toml(text: str, path: Path) -> str:
    kept: list[str] = []
    inside = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if (header := _header(line)) is not None:
            inside = header[: len(path)] == list(path)
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    if (shorter := "".join(kept)) != text:
        return shorter
    document = tomlkit.parse(text)
    del _at(document, path[:-1])[path[-1]]
    return tomlkit.dumps(document)


def put_first_in_toml(text: str, line: str) -> str:
    """Add a line above every table. A `#:schema` directive has to stay at the very top."""
    at = found.end() if (found := re.match(r"(#:[^\n]*\n)*", text)) else 0
    return f"{text[:at]}{line}\n{text[at:]}"


# YAML. The parser only says where things are: writing a document out again would change its layout.


def _load_yaml(text: str) -> Any:
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"{getattr(error, 'problem', error)}: line {mark.line + 1 if mark else 1}") from error
    return {} if value is None else value


def _node(text: str, path: Path) -> Any:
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
    written = yaml.safe_dump(_holding(step, value), sort_keys=False, allow_unicode=True, width=10**6)
    return textwrap.indent(written, " " * column)


def _in_flow(text: str, node: Any, value: Any) -> str:
    first, last = node.start_mark.index, node.end_mark.index
    if " #" in text[first:last]:
        raise ValueError("a comment inside brackets would be lost")
    return text[:first] + json.dumps(value, ensure_ascii=False) + text[last:]


def _put_yaml(text: str, path: Path, value: Any) -> str:
    text += "" if text[-1:] in ("", "\n") else "\n"
    parent, step = _node(text, path[:-1]), path[-1]
    if parent is None or isinstance(parent, yaml.ScalarNode):
        return text + _lines(step, value, 0)
    holder = _at(_load_yaml(text), path[:-1])
    exists = step < len(holder) if isinstance(step, int) else step in holder
    if not _is_block(parent):
        changed = [*holder[:step], value, *holder[step + 1 :]] if isinstance(step, int) else holder | {step: value}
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


def _drop_yaml(text: str, path: Path) -> str:
    text += "" if text.endswith("\n") else "\n"
    parent, step = _node(text, path[:-1]), path[-1]
    if not _is_block(parent):
        holder = _at(_load_yaml(text), path[:-1])
        del holder[step]
        return _in_flow(text, parent, holder)
    key, old = _member(parent, step)
    begin, end = text.rfind("\n", 0, key.start_mark.index) + 1, _end(text, old)
    comments = [line for line in text[begin:end].splitlines(keepends=True) if line.lstrip().startswith("#")]
    return text[:begin] + "".join(comments) + text[end:]


class _Syntax(NamedTuple):
    name: str
    load: Callable[[str], Any]
    put: Callable[[str, Path, Any], str]
    drop: Callable[[str, Path], str]


_JSON = _Syntax("JSON", jsontext.load, jsontext.put, jsontext.drop)
_YAML = _Syntax("YAML", _load_yaml, _put_yaml, _drop_yaml)
_SYNTAXES = {".toml": _Syntax("TOML", tomllib.loads, _put_toml, _drop_toml), ".yaml": _YAML}


# Our marked block in a Markdown file of instructions.


def _span(file: str, text: str) -> tuple[int, int] | None:
    marks = list(re.finditer(f"^({BEGIN}|{END})[ \t\r]*(\n|\\Z)", text, re.MULTILINE))
    if not marks:
        return None
    if [mark[1] for mark in marks] != [BEGIN, END]:
        raise FormatError(
            f"{file} needs one {BEGIN} line and then one {END} line, or neither, so it was left alone. "
            "Mend it, then try again."
        )
    return marks[0].start(), marks[1].end()


def put_block(file: str, text: str, body: str) -> str:
    block = f"{BEGIN}\n{body}\n{END}\n"
    if span := _span(file, text):
        return text[: span[0]] + block + text[span[1] :]
    return _after_blank_line(text, block)


def drop_block(file: str, text: str) -> str:
    if not (span := _span(file, text)):
        return text
    before, after = text[: span[0]], text[span[1] :]
    # The blank line goes too, unless it now parts two paragraphs.
    return (before[:-1] if before.endswith("\n\n") and after[:1] in ("", "\n") else before) + after

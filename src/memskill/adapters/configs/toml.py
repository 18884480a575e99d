"""TOML. Whole tables come and go as lines, since tomlkit counts the comments that follow a table as part of it."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit

NAME = "TOML"


def load(text: str) -> Any:
    return tomllib.loads(text)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({name: _inline(each) for name, each in value.items()})
    return table


def _table(path: Sequence[str | int], value: dict[str, Any]) -> str:
    if len(value) == 1 and isinstance(inner := next(iter(value.values())), dict):
        return _table([*path, *value], inner)
    lines = [f"{tomlkit.key(name).as_string()} = {_inline(each).as_string()}\n" for name, each in value.items()]
    return f"[{'.'.join(tomlkit.key(str(step)).as_string() for step in path)}]\n{''.join(lines)}"


def _parent(document: Any, path: Sequence[str | int]) -> Any:
    for step in path[:-1]:
        document = document[step]
    return document


def _is_valid(text: str) -> bool:
    try:
        load(text)
    except ValueError:
        return False
    return True


def put(text: str, path: Sequence[str | int], value: Any) -> str:
    if isinstance(value, dict) and len(path) <= 2:
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        if _is_valid(longer := text + gap + _table(path, value)):
            return longer
    document = tomlkit.parse(text)
    _parent(document, path)[path[-1]] = _inline(value)
    return tomlkit.dumps(document)


def _header(line: str) -> list[str] | None:
    if not line.lstrip().startswith("[") or not _is_valid(line):
        return None
    names, table = [], load(line)
    while isinstance(table, dict) and table:
        name, table = table.popitem()
        names.append(name)
    return names


def drop(text: str, path: Sequence[str | int]) -> str:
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
    del _parent(document, path)[path[-1]]
    return tomlkit.dumps(document)


def put_first(text: str, line: str) -> str:
    """Add a line above every table. A `#:schema` directive has to stay at the very top."""
    at = found.end() if (found := re.match(r"(#:[^\n]*\n)*", text)) else 0
    return f"{text[:at]}{line}\n{text[at:]}"

"""A settings file of any of the three kinds. Each edit is read back, and refused unless it did just what was meant."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from memskill.adapters.configs import jsonc, toml, yaml_text
from memskill.errors import FormatError

Path = Sequence[str | int]
_KINDS: dict[str, ModuleType] = {".toml": toml, ".yaml": yaml_text}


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


class Config:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self._kind = _KINDS.get(os.path.splitext(file)[1], jsonc)
        try:
            self.data = self._kind.load(text)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not valid {self._kind.NAME} ({error})") from error
        if not isinstance(self.data, dict):
            raise self._refusal("does not hold settings by name")

    def _refusal(self, why: str) -> FormatError:
        return FormatError(f"{self.file} {why}, so it was left alone. Mend it, then try again.")

    def get(self, path: Path, kind: type) -> Any:
        """The list or dict at a path, which is empty if there is none."""
        value: Any = self.data
        for depth, step in enumerate(path):
            value = value[step] if _has(value, step) else None
            wanted = kind if depth == len(path) - 1 else list if isinstance(path[depth + 1], int) else dict
            if value is None:
                return kind()
            if not isinstance(value, wanted):
                name = ".".join(map(str, path[: depth + 1]))
                raise self._refusal(f"has a `{name}` that is not {'a list' if wanted is list else 'a table of names'}")
        return value

    def _edit(self, path: Path, expected: Any, edit: Callable[[], str]) -> None:
        why = f"is laid out so that `{'.'.join(map(str, path))}` cannot be changed safely"
        try:
            text = edit()
            data = self._kind.load(text)
        except (ValueError, LookupError, TypeError) as error:
            raise self._refusal(why) from error
        if data != expected:
            raise self._refusal(why)
        self.text, self.data = text, data

    def put(self, path: Path, value: Any) -> None:
        """Set a value, making what is missing above it. The index after a list's last appends."""
        self.get(path[:-1], list if isinstance(path[-1], int) else dict)
        depth = next((at for at in range(len(path)) if not _has(_at(self.data, path[:at]), path[at])), len(path) - 1)
        for step in reversed(path[depth + 1 :]):
            value = [value] if isinstance(step, int) else {step: value}
        path = path[: depth + 1]
        if self._kind is yaml_text and depth and not _at(self.data, path[:-1]):
            # Replace an empty `{}` or `[]`, or all that is added to it would have to be on one line.
            path, value = path[:-1], [value] if isinstance(path[-1], int) else {path[-1]: value}
        expected = _copied(self.data, path[:-1])
        holder, step = _at(expected, path[:-1]), path[-1]
        if isinstance(step, int):
            holder[step : step + 1] = [value]
        else:
            holder[step] = value
        if expected != self.data:
            self._edit(path, expected, lambda: self._kind.put(self.text, path, value))

    def drop(self, path: Path) -> None:
        """Remove a value, and each list or table that this leaves empty."""
        while len(path) > 1 and len(_at(self.data, path[:-1])) == 1:
            path = path[:-1]
        expected = _copied(self.data, path[:-1])
        del _at(expected, path[:-1])[path[-1]]
        self._edit(path, expected, lambda: self._kind.drop(self.text, path))

    @property
    def remains(self) -> str | None:
        """The text, or None if it has neither a setting nor a comment left."""
        return None if "".join(self.text.split()) in ("", "{}") else self.text

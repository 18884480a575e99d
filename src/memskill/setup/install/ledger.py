"""What the files themselves cannot say: which projects were wired, and how things were before."""

from __future__ import annotations

import os
from typing import Any

from memskill.setup.install import lines
from memskill.storage import files


def _path() -> str:
    return os.path.join(files.data_folder(), "wiring.json")


def _digest(data: bytes | None) -> str:
    return "" if data is None else files.blob_id(data)


class Ledger:
    def __init__(self) -> None:
        stored = files.read_state(_path())

        def part(name: str, kind: type) -> Any:
            return stored[name] if isinstance(stored.get(name), kind) else kind()

        self.wired: dict[str, list[str]] = part("wired", dict)  # for each scope, its clients
        self.empty: list[str] = part("empty", list)  # folders that were there, with nothing in them
        self._patches: dict[str, Any] = part("patches", dict)

    def note(self, scope: str, client: str, *, wired: bool) -> None:
        others = set(self.wired.pop(scope, [])) - {client}
        if clients := sorted(others | {client} if wired else others):
            self.wired[scope] = clients

    def keep_original(self, path: str, stripped: bytes | None, original: bytes | None) -> None:
        """Keep the little that taking our entries out does not bring back, such as an empty `"hooks": {}`."""
        self._patches.pop(path, None)
        if original is not None and stripped != original:
            patch = lines.replacements(lines.split(stripped), lines.split(original))
            self._patches[path] = {"of": _digest(stripped), "patch": patch}

    def original(self, path: str, stripped: bytes | None) -> bytes | None:
        """The file as it was, if nothing else has changed in it since."""
        kept = self._patches.pop(path, None)
        if not kept or kept["of"] != _digest(stripped):
            return stripped
        text = lines.split(stripped)
        for start, end, replacement in reversed(kept["patch"]):
            text[start:end] = replacement
        return "".join(text).encode()

    def save(self) -> None:
        state = {"wired": self.wired, "empty": self.empty, "patches": self._patches}
        if not self.wired:
            files.remove(_path())
        elif state != files.read_state(_path()):
            files.write_state(_path(), state)

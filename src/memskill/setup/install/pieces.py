"""The things that are put in a client's files. Each adds itself to a text, or removes itself; None is no file."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from memskill.adapters import configs
from memskill.adapters.configs import Config, Path
from memskill.errors import FormatError
from memskill.setup import program


@dataclass
class Piece(ABC):
    path: str

    @abstractmethod
    def add(self, text: str | None) -> str | None: ...

    @abstractmethod
    def remove(self, text: str) -> str | None: ...


@dataclass
class Hooks(Piece):
    client: str
    events: dict[str, dict[str, Any]]  # for each, a hook or a group that holds one
    versioned: bool = False

    def _is_ours(self, hook: object) -> bool:
        given = program.arguments(hook.get("command") or hook.get("bash")) if isinstance(hook, dict) else None
        # One with options, such as --vault, is the user's own work.
        return given is not None and given[:2] == ["hook", self.client] and not re.search("[-=]", "".join(given[2:]))

    def found(self, config: Config) -> list[Path]:
        """Where our hooks are. A group that holds nothing else counts as a whole."""
        paths: list[Path] = []
        for event, items in config.get(["hooks"], dict).items():
            for at, item in enumerate(items if isinstance(items, list) else []):
                inner = item.get("hooks") if isinstance(item, dict) else None
                hooks = inner if isinstance(inner, list) else [item]
                ours = [index for index, hook in enumerate(hooks) if self._is_ours(hook)]
                whole = len(ours) == len(hooks) == 1
                paths += [("hooks", event, at)] if whole else [("hooks", event, at, "hooks", each) for each in ours]
        return paths

    def _drop_all_but(self, config: Config, events: dict[str, dict[str, Any]]) -> dict[str | int, Path]:
        # A hook that stays keeps its position, by which Codex remembers that it was approved.
        while True:
            found = self.found(config)
            kept: dict[str | int, Path] = {path[1]: path for path in reversed(found) if path[1] in events}
            if not (extra := [path for path in found if path not in kept.values()]):
                return kept
            last = extra[-1]
            config.drop(last[:3] if len(last) > 3 and len(config.get(last[:4], list)) == 1 else last)

    def add(self, text: str | None) -> str:
        config = Config(self.path, text or "")
        if self.versioned and "version" not in config.data:
            config.put(["version"], 1)
        kept = self._drop_all_but(config, self.events)
        for event, item in self.events.items():
            path = kept.get(event) or ("hooks", event, len(config.get(["hooks", event], list)))
            config.put(path, item.get("hooks", [item])[0] if len(path) > 3 else item)
        return config.text

    def remove(self, text: str) -> str | None:
        config = Config(self.path, text)
        self._drop_all_but(config, {})
        if config.text == text:
            return text
        if self.versioned and config.data == {"version": 1}:
            config.drop(["version"])
        return config.remains


@dataclass
class Server(Piece):
    table: str
    entry: dict[str, Any]
    schema: str = ""  # what the client would otherwise add to a new file, leaving it changed

    def _is_ours(self, entry: dict[str, Any]) -> bool:
        command, rest = entry.get("command"), entry.get("args", [])
        words = [command, *rest] if isinstance(command, str) and isinstance(rest, list) else command
        return program.arguments(words) == ["mcp"]

    def add(self, text: str | None) -> str:
        config = Config(self.path, text or "")
        if self.schema and text is None:
            config.put(["$schema"], self.schema)
        path = [self.table, program.NAME]
        if not (present := config.get(path, dict)):
            config.put(path, self.entry)
        elif self._is_ours(present):
            # What the user added or tuned, such as their approval of the tools, stays.
            for name, value in self.entry.items():
                if name in ("command", "args") or name not in present:
                    config.put([*path, name], value)
                elif name == "env":
                    for variable, folder in value.items():
                        config.get([*path, name], dict)
                        config.put([*path, name, variable], folder)
        return config.text

    def remove(self, text: str) -> str | None:
        config = Config(self.path, text)
        if not self._is_ours(config.get([self.table, program.NAME], dict)):
            return text
        config.drop([self.table, program.NAME])
        if config.data == {"$schema": self.schema}:
            config.drop(["$schema"])
        return config.remains


@dataclass
class Wait(Piece):
    """Codex gives a server one second. `required = true` would wait too, but stops Codex where memskill is missing."""

    KEY = "mcp_optional_startup_grace_ms"
    NOTE = "# memskill: so that its tools are there for the first request"

    def add(self, text: str | None) -> str | None:
        if self.KEY in Config(self.path, text or "").data:
            return text
        return configs.put_first_in_toml(text or "", f"{self.KEY} = 15000  {self.NOTE}")

    def remove(self, text: str) -> str | None:
        shorter = re.sub(rf"^{self.KEY} *= *\d+ *{self.NOTE}\r?\n?", "", text, flags=re.MULTILINE)
        return text if shorter == text else shorter or None


@dataclass
class Block(Piece):
    body: str
    hidden: str = ""  # a file of instructions that some clients read only while this one does not exist

    def add(self, text: str | None) -> str:
        alone = self.hidden and not configs.drop_block(self.path, text or "").strip()
        note = f"\n\nThe other instructions are in `{self.hidden}`. Read that too." if alone else ""
        return configs.put_block(self.path, text or "", self.body + note)

    def remove(self, text: str) -> str | None:
        shorter = configs.drop_block(self.path, text)
        return text if shorter == text else shorter or None


@dataclass
class Pointer(Block):
    def add(self, text: str | None) -> str:
        if text and re.search(r"(^|\s)@(\./)?AGENTS\.md\b", configs.drop_block(self.path, text)):
            return text
        return super().add(text)


@dataclass
class Script(Piece):
    """A file that is all ours, as its first line says."""

    source: str

    def _is_ours(self, text: str) -> bool:
        return text.partition("\n")[0] == self.source.partition("\n")[0]

    def add(self, text: str | None) -> str:
        if text and not self._is_ours(text):
            raise FormatError(f"{self.path} is not memskill's, so it was left alone. Rename it, then try again.")
        return self.source

    def remove(self, text: str) -> str | None:
        return None if self._is_ours(text) else text

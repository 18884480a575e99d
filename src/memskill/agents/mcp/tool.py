"""What a tool is. Schemas are written by hand, as every character of them is sent with every conversation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memskill import Vault
from memskill.errors import UsageError

Schema = dict[str, Any]
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Schema]
    required: tuple[str, ...]
    call: Callable[[Vault, dict[str, Any]], str | dict[str, Any]]
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False
    open_world: bool = False  # it may download a model

    @property
    def schema(self) -> Schema:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.parameters, **required}

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments less nulls, which models send for what they mean to leave out."""
        from jsonschema import Draft202012Validator

        given = {name: value for name, value in arguments.items() if value is not None}
        takes = f"{self.name} takes: {', '.join(self.parameters) or 'nothing'}."
        if unknown := given.keys() - self.parameters.keys():
            raise UsageError(f"There is no parameter {min(unknown)!r}. {takes}")
        for error in Draft202012Validator(self.schema).iter_errors(given):
            raise UsageError(f"{'.'.join(map(str, error.path)) or self.name}: {error.message[:200]}. {takes}")
        return given

    def run(self, vault: Vault, given: Arguments) -> str | dict[str, Any]:
        """Every call passes here, with checked arguments, and goes on only if the table allows it."""
        words = {name: value for name, value in given.items() if name != "action" and value not in ("", False)}
        action = {given["action"]: True} if "action" in given else {}
        vault.check_tool(self.name, words | action)
        return self.call(vault, given)


def _of(kind: str, about: str, **more: Any) -> Schema:
    return {"type": kind, **more, **({"description": about} if about else {})}


def text(about: str = "") -> Schema:
    return _of("string", about)


def texts(about: str = "") -> Schema:
    return _of("array", about, items={"type": "string"})


def whole(about: str = "") -> Schema:
    return _of("integer", about)


def number(about: str = "") -> Schema:
    return _of("number", about)


def flag(about: str = "") -> Schema:
    return _of("boolean", about)


def one_of(*values: str, about: str = "") -> Schema:
    return _of("string", about, enum=list(values))


QUOTE = text("The user's whole sentence or yes, verbatim")


def needed(arguments: dict[str, Any], name: str) -> Any:
    if not arguments.get(name):
        raise UsageError(f"The action {arguments['action']} needs `{name}`. Give it and call again.")
    return arguments[name]

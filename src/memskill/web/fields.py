"""What a request brings, and how results are sent back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from memskill.entry import TRIGGERS, Entry, Value
from memskill.errors import UsageError
from memskill.reports.review import group
from memskill.results import Change, Saved

Answer = dict[str, Any]


class Fields:
    """A request's query or JSON body. Every value is text."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def text(self, name: str) -> str:
        value = self._values.get(name, "")
        if not isinstance(value, str):
            raise UsageError(f"The {name} must be text.")
        return value

    def needed(self, name: str) -> str:
        if not (value := self.text(name)):
            raise UsageError(f"The {name} is missing.")
        return value

    def number(self, name: str, default: int = 0) -> int:
        value = self.text(name) or str(default)
        if not value.isdecimal() or len(value) > 8:
            raise UsageError(f"The {name} must be a small whole number, not {value!r}.")
        return int(value)

    def of_entry(self) -> dict[str, Any]:
        """The fields of an entry that were sent, empty or not."""
        names = ("title", "summary", "text", "tags", *TRIGGERS)
        fields: dict[str, Any] = {name: self.text(name) for name in names if name in self._values}
        if "tags" in fields:
            fields["tags"] = [tag.strip() for tag in fields["tags"].split(",") if tag.strip()]
        fields |= {name: fields[name].splitlines() for name in ("paths", "commands") if name in fields}
        if "always" in fields:
            fields["always"] = bool(fields["always"])
        return fields


def as_json(value: Value) -> Answer:
    """How a result is sent. Of an entry, that is only enough to name it and link to it."""
    if isinstance(value, Entry):
        return some(value, "id title type confidence status date vault") | {"group": group(value.path)}
    if isinstance(value, Change):
        return value._asdict() | {"entries": value.entries[:1]}
    return value._asdict()


def some(value: Value, names: str) -> Answer:
    return {name: getattr(value, name) for name in names.split()}


def receipt(saved: Saved) -> Answer:
    return some(saved, "outcome entry change proposal message warnings")

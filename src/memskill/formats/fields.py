"""What the formats share: the `<!-- memskill key: value; … -->` line for fields with no other place, and quoting."""

from __future__ import annotations

import re

from memskill import clock
from memskill.entry import CONFIDENCES, LIST_FIELDS, STATUSES, Entry
from memskill.ids import is_id
from memskill.text import dates, markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

# In the order in which they are written.
_STORED = (
    *("id", "type", "confidence", "status", "by", "author", "source", "created", "updated", "quote", "sensitivity"),
    *("namespace", "valid_from", "valid_to", "expires", "review_after", "supersedes", "superseded_by", "aliases"),
    *("skill", "files", "anchors", "summary", "context", "conversation", "turn_id", "speaker", "conflict_with"),
    *("branch", "paths", "commands", "always"),
)

_FIRST_ID = re.compile(r"<!-- memskill id: ([a-z0-9]{8});(?!.* id:).*-->$")
_TIMES = ("created", "valid_from", "valid_to", "expires")
_DAYS = ("updated", "review_after")
_READ_AS_SEEN = frozenset(("id", "type", "confidence", "status", *_TIMES, *_DAYS))
_ESCAPES = {"%": "%25", ";": "%3B", ">": "%3E", "\n": "%0A", ",": "%2C"}
_UNESCAPES = {code: char for char, code in _ESCAPES.items()}


def _escape(text: str, chars: str) -> str:
    return "".join(_ESCAPES[char] if char in chars else char for char in text)


def _unescape(text: str) -> str:
    return re.sub("%(?:25|3B|3E|0A|2C)", lambda m: _UNESCAPES[m[0]], text) if "%" in text else text


def _comment(line: str) -> str | None:
    """What stands in the comment that this line is."""
    inside = (markup.own_comment(line) or "").rstrip().rstrip(markup.BLANKS)
    return inside[:-3] if inside.endswith("-->") else None


def find(lines: list[str]) -> int | None:
    """The index of a block's comment line."""
    return next((n for n, line in enumerate(lines) if "memskill" in line and _comment(line) is not None), None)


def _pairs(line: str) -> dict[str, str]:
    parts = (part.partition(":") for part in (_comment(line) or "").split(";"))
    return {name: value.strip().lstrip(markup.BLANKS) for key, _, value in parts if (name := markup.plain(key).strip())}


def read(lines: list[str]) -> dict[str, Any]:
    """The values in a block's comment, by key."""
    at = find(lines)
    return {
        key: [_unescape(item.strip()) for item in value.split(",")] if key in LIST_FIELDS else _unescape(value)
        for key, value in ({} if at is None else _pairs(lines[at])).items()
    }


def written_id(lines: list[str]) -> str:
    """The id in a block's comment, without the cost of reading the rest."""
    usual = _FIRST_ID.match(lines[1]) if len(lines) > 1 else None
    return usual[1] if usual else str(entry_fields(read(lines)).get("id", ""))


def write(lines: list[str], values: Mapping[str, Any]) -> None:
    """Set keys in a block's comment, which goes under the heading. An empty value removes its key; others stay."""
    at = find(lines)
    before = {} if at is None else _pairs(lines[at])
    pairs = dict(before)
    for key, value in values.items():
        if not value:
            pairs.pop(key, None)
        elif isinstance(value, str):
            pairs[key] = _escape(value, "%;>\n")
        else:
            pairs[key] = ", ".join(_escape(item, "%;>\n,") for item in value)
    if pairs != before:
        line = f"<!-- memskill {'; '.join(f'{key}: {value}' for key, value in pairs.items())} -->"
        lines[slice(1, 1) if at is None else slice(at, at + 1)] = [line]


def stored(entry: Entry, changed: Collection[str], *, visible: Collection[str]) -> dict[str, Any]:
    """What to write for the changed fields that are not visible. The id and confidence are always there."""
    values = {
        name: getattr(entry, name)
        for name in _STORED
        if name in ("id", "confidence") or (name in changed and name not in visible)
    }
    if values.get("status") == "active":
        values["status"] = ""
    if "always" in values:
        values["always"] = "true" if entry.always else ""
    return values


def entry_fields(*sources: Mapping[str, Any]) -> dict[str, Any]:
    """The valid entry fields among what was read. A later source wins."""
    found: dict[str, Any] = {}
    for source in sources:
        for name, value in source.items():
            if value and name in _STORED and (checked := _check(name, value)):
                found[name] = checked
    return found


def _check(name: str, value: Any) -> str | bool | tuple[str, ...]:
    if name == "always":
        return isinstance(value, str) and markup.plain(value).strip().lower() in ("true", "yes")
    if name in LIST_FIELDS:
        return tuple(item for item in (value if isinstance(value, list) else [value]) if item and isinstance(item, str))
    if not isinstance(value, str):
        return ""
    if name in _READ_AS_SEEN:
        value = markup.plain(value).strip()
    if name in ("confidence", "status"):
        word = value.strip("`*_ ").lower()
        return word if word in (CONFIDENCES if name == "confidence" else STATUSES) else ""
    if name == "type":
        return value.lower() if is_id(value) else ""
    if name == "id":
        return value if is_id(value) else ""
    if name in _TIMES:
        return clock.parse(value) or clock.parse(dates.read_day(value)) or ""
    return dates.read_day(value) if name in _DAYS else value


def split_tags(text: str) -> tuple[str, ...]:
    return tuple(tag.strip() for tag in re.split("[,，、]", text) if tag.strip())


def quote(lines: list[str]) -> list[str]:
    """As a block quote, which every Markdown reader closes together with all that is open inside it."""
    return [f"> {line}" if line else ">" for line in lines]


def unquote(lines: list[str]) -> list[str]:
    return [line[1:].removeprefix(" ") if line.startswith(">") else line for line in lines]

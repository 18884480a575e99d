"""YAML frontmatter, read and edited one key at a time, so a broken key spoils no other and an edit moves no other.

Every value is text: `no`, `0123` and `1.10` are never turned into anything else.
"""

from __future__ import annotations

import json
import re
from functools import lru_cache

from memskill import limits
from memskill.text import markup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_KEY = re.compile(r"""\A( *)(?:"([^"]*)"|'([^']*)'|([^\s#'"-](?:[^:]*[^: \t])?))[ \t]*:(?:[ \t]+|$)""")
_COMMENT = re.compile(r"(?<!\s)\s+#(?:\s.*)?$")
_PLAIN = re.compile(r"[^\W\d_][\w ./@+()-]*(?::[\w./@+-]+)*(?<! )")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.]{8,12}Z)?")
_TIME_KEYS = ("created", "updated", "date", "valid_from", "valid_to", "valid_until", "expires", "review_after")
_FLAG_KEYS = ("always", "alwaysApply")
_ANY_CASE = frozenset(("title", "name", "description", "type", "tags", "status", "confidence", "source", *_TIME_KEYS))
_NOT_TEXT = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


def _fence(line: str) -> str:
    return line.rstrip() if line.isascii() or line.startswith("  ") else markup.plain(line).strip()


def _spaced(line: str) -> str:
    """A line with ordinary spaces around its key or its dash, which is all that YAML takes. The value stays."""
    if (item := markup.after("-", line)) is not None:
        return f"- {item}"
    name, colon, value = line.partition(":")
    if colon and not value[:1].strip(markup.BLANKS) and line[0] not in "\"'#":
        return f"{markup.plain(name)}: {value.lstrip(markup.BLANKS)}".rstrip()
    return line


def _plain(lines: list[str]) -> list[str]:
    """The lines of frontmatter as their writer saw them."""
    found = []
    top = ""  # the value of the last outermost key
    for line in lines:
        text = line.lstrip(markup.BLANKS)
        if (line.isascii() and "\t" not in line) or (top.startswith(("|", ">")) and line.startswith("  ")):
            found.append(line)
        else:
            lead = line[: len(line) - len(text)]
            depth = lead.count(" ") if "  " in lead else len(markup.plain(lead.replace("\t", "  ")))
            # Only a key with no value of its own has keys under it.
            is_stray = "  " not in lead and top[:1] not in ("", "#", "|", ">") and _KEY.match(_spaced(text))
            found.append(" " * (depth if markup.is_indented(line) and not is_stray else 0) + _spaced(text))
        if (key := _KEY.match(found[-1])) and not key[1]:
            top = found[-1][key.end() :]
        elif len(found) == 1:
            top = found[-1]
    return found


def opens(lines: list[str]) -> bool:
    """Whether the lines start like frontmatter, closed or not."""
    if not lines or _fence(lines[0]) != "---":
        return False
    first = next((line for line in lines[1:] if line.strip() and not line.startswith("#")), "")
    return _KEY.match(_plain([first])[0]) is not None or _fence(first) == "---"


def span(lines: list[str]) -> int:
    """How many lines the frontmatter takes, fences included."""
    if not lines or _fence(lines[0]) != "---":
        return 0
    end = next((n + 1 for n, line in enumerate(lines) if n and _fence(line) in ("---", "...")), 0)
    return end if opens(lines) or any(_KEY.match(line) for line in _plain(lines[:end])) else 0


def _chunks(lines: list[str], start: int, end: int) -> dict[str, tuple[int, int]]:
    """The lines of each key at the outermost level of a span. Comments after a value are not part of it."""
    found: dict[str, tuple[int, int]] = {}
    name, depth = None, None
    for n in range(start, end):
        key = _KEY.match(lines[n])
        if key and (depth is None or len(key[1]) <= depth):
            name, depth = key[2] or key[3] or key[4] or "", len(key[1])
            name = name.lower() if name.lower() in _ANY_CASE and name.lower() not in found else name
            found[name] = (n, n + 1)
        elif name is not None and lines[n].strip() and not lines[n].lstrip().startswith("#"):
            found[name] = (found[name][0], n + 1)
    return found


def read(lines: list[str]) -> tuple[dict[str, Any], list[int]]:
    """The values by key, and the lines that are not valid YAML. Those are read as they are written."""
    broken: list[int] = []
    end = span(lines) - 1
    lines = _plain(lines[: end + 1])
    first = next((n for n in range(1, end) if lines[n].strip() and not lines[n].startswith("#")), None)
    if first is not None and not _KEY.match(lines[first]):
        broken.append(first)
    return _mapping(lines, 1, end, broken, nested=False), broken


def _mapping(lines: list[str], start: int, end: int, broken: list[int], *, nested: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, (first, last) in _chunks(lines, start, end).items():
        value = _KEY.sub("", lines[first], count=1).strip()
        rest = lines[first + 1 : last]
        if not nested and rest and value[:1] in ("", "#") and _chunks(rest, 0, 1):
            values[name] = _mapping(lines, first + 1, last, broken, nested=True)
        elif not rest and (value[:1] not in "\"'[{|>" or not value or _is_markup(value)):
            # `Fix #12` keeps its number: only a `#` with a space after it starts a comment.
            value = _COMMENT.sub("", " " + value).strip()
            values[name] = "" if value in ("null", "~") else value
            if ": " in value and not _is_markup(value):
                broken.append(first)
        else:
            values[name] = _load("\n".join([f"key: {value}", *rest]))
            if values[name] is None:
                values[name] = " ".join([value, *(line.strip() for line in rest)]).strip()
                if "{{" not in values[name]:
                    broken.append(first)
    return values


def _is_markup(value: str) -> bool:
    """Wikilinks and template placeholders, which YAML would take for nested collections."""
    return value.startswith(("[[", "{{"))


@lru_cache(64)
def _load(text: str) -> str | list[str] | dict[str, str] | None:
    import yaml

    # The C parser recurses without a limit of its own.
    if text.count("[") + text.count("{") + text.count("- - ") > limits.BRACKETS:
        return None
    try:
        value = yaml.load(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))["key"]
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    if isinstance(value, dict):
        return {name: item for name, item in value.items() if isinstance(item, str)}
    return [text for item in value if (text := _item(item))] if isinstance(value, list) else str(value)


def _item(item: Any) -> str:
    """One item of a list as text. An unquoted wikilink arrives as a list within a list."""
    if isinstance(item, list) and len(item) == 1 and isinstance(item[0], list):
        return f"[[{', '.join(part for part in item[0] if isinstance(part, str))}]]"
    if isinstance(item, dict):
        return ", ".join(f"{name}: {part}" for name, part in item.items() if isinstance(part, str))
    return item if isinstance(item, str) else ""


def scalar(text: str) -> str:
    """A text as YAML that every reader takes for that text."""
    if _PLAIN.fullmatch(text) and text.lower() not in _NOT_TEXT:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", quoted)


def write(head: list[str], name: str, value: str | Sequence[str], *, under: str = "") -> list[str]:
    """Frontmatter lines with one key set, or removed if the value is empty. `under` names its parent key."""
    seen = _plain(head)
    written: dict[str, list[str]] = {}
    for line, raw in zip(seen, head, strict=True):
        written.setdefault(line, []).append(raw)
    return [written[line].pop(0) if written.get(line) else line for line in _with_key(seen, name, value, under)]


def _with_key(head: list[str], name: str, value: str | Sequence[str], under: str) -> list[str]:
    lines = list(head) or ["---", "---"]
    start, end, indent = 1, len(lines) - 1, ""
    if under:
        start, end = _block(lines, under)
        indent = "  "
    chunks = _chunks(lines, start, end)
    first, last = chunks.get(name, (end, end))
    if chunks:
        indent = re.sub(r"\S.*", "", lines[min(chunks.values())[0]])
    comment = _COMMENT.search(lines[first]) if first < last and not re.search("[\"']", lines[first]) else None
    tail = comment[0] if comment else ""
    if not value:
        lines[first:last] = []
    elif isinstance(value, str):
        is_typed = _TIME.fullmatch(value) if name in _TIME_KEYS else name in _FLAG_KEYS
        written = value if is_typed else scalar(value)
        lines[first:last] = [f"{indent}{name}: {written}{tail}"]
    elif last > first + 1 and (dash := re.match(r" *- ", lines[last - 1])):
        items = {_COMMENT.sub("", line)[dash.end() :].strip("\"' "): line for line in lines[first + 1 : last]}
        lines[first + 1 : last] = [items.get(item, dash[0] + scalar(item)) for item in value]
    else:
        lines[first:last] = [f"{indent}{name}: [{', '.join(map(scalar, value))}]{tail}"]
    return lines


def _block(lines: list[str], name: str) -> tuple[int, int]:
    """The span of a key's children. The key is added, or spread over lines, if need be."""
    end = len(lines) - 1
    first, last = _chunks(lines, 1, end).get(name, (end, end))
    if first == last or _KEY.sub("", lines[first], count=1).strip()[:1] not in ("", "#"):
        inline = read(lines)[0].get(name)
        children = [f"  {key}: {scalar(v)}" for key, v in inline.items()] if isinstance(inline, dict) else []
        lines[first:last] = [f"{name}:", *children]
        last = first + 1 + len(children)
    return first + 1, last

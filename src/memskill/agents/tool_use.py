"""What a tool call shows: a skill in use, a file in hand, or a command that failed."""

from __future__ import annotations

import json
import os
import re

from memskill.adapters.clients import FAILURE
from memskill.agents.events import first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.agents.events import Event

_SKILL_TOOLS = ("skill", "activate_skill", "skill_view")
_EDITING = ("edit", "write", "patch", "replace", "create")
_PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_READERS = "cat|sed|head|tail|nl|bat|less|rg|grep|git (?:diff|log|show)"
_READER = rf"(?:^|&&|[;|\n])[^\S\n]*(?:{_READERS})\s([^|;&\n<>]*)"
_ONLY_PRINTS = rf"(?:{_READERS}|cd|wc|sort|uniq|cut|awk|jq|echo|printf|pwd|true|git (?:status|grep|blame))(?!\S)"
_QUOTED = r"'[^']*'|\"[^\"]*\""
_PATCHED = r"(?m)^\*\*\* (?:Update|Delete) File: (.+)$"
_EXIT_CODE = r"(?i)exit(?:ed with)?(?:[ _]?(?:exit )?code| status)\"?:? ?(\d{1,10})"
_MOST_FILES = 20
_MOST_OUTPUT = 20_000


def _object(value: Any) -> dict[str, Any]:
    """Some clients send a tool's arguments as JSON inside a string."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {"input": value}
    return value if isinstance(value, dict) else {}


def _flat(value: Any, depth: int = 4) -> str:
    """All the text in a result, whatever its shape."""
    if isinstance(value, str):
        return _flat(parsed, depth - 1) if value[:1] == "{" and "input" not in (parsed := _object(value)) else value
    if not isinstance(value, dict | list) or not depth:
        return ""
    pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
    texts = (f"exit code {item}" if key in ("exit_code", "exitCode") else _flat(item, depth - 1) for key, item in pairs)
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _output(values: dict[str, Any]) -> str:
    parts = ("error", "error_message", "tool_response", "tool_result", "toolResult", "tool_output", "result")
    return _ends(_flat({key: values.get(key) for key in (*parts, "exit_code")}))


def _ends(text: str) -> str:
    return text if len(text) < 2 * _MOST_OUTPUT else f"{text[:_MOST_OUTPUT]}\n{text[-_MOST_OUTPUT:]}"


def _failure(event: Event, command: str, text: str) -> str:
    if event.kind == FAILURE:
        return text
    if event.client.marks_failures and any(int(code) for code in re.findall(_EXIT_CODE, text)[-1:]):
        return text
    # An exit code is that of the last part, so it says nothing of `make` in `make 2>&1 | tail`.
    chains = re.split(r"[|;\n]+", re.sub(_QUOTED, "", command).strip())
    unsure = " && ".join(chains[:-1] if event.client.marks_failures else chains).split("&&")
    # Then only the wording tells; and a file that is merely printed may hold any wording.
    if all(re.match(_ONLY_PRINTS, part) for part in map(str.strip, unsure) if part):
        return ""
    from memskill.text.prose import error_lines

    return "\n".join(error_lines(text))


def described(event: Event, values: dict[str, Any]) -> Event:
    tool = str(first(values, "tool_name", "toolName") or "").lower()
    given = _object(first(values, "tool_input", "toolArgs"))
    if "memskill" in tool:
        return event
    if tool in _SKILL_TOOLS:
        return event._replace(skills=(str(first(given, "skill", "name", "command") or "").lstrip("/"),))
    command = first(given, "command", "cmd", "input", "patch", "patchText")
    command = " ".join(map(str, command)) if isinstance(command, list) else str(command or "")
    patched, command = re.findall(_PATCHED, command), _ends(command)
    read = [word.strip("\"'") for words in re.findall(_READER, command) for word in words.split()]
    named = [given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)] + patched
    paths = [os.path.join(event.cwd, path.strip()) for path in named]
    # Some clients give the folder that the command began in, and some the one that it ended in.
    folders = [os.path.join(event.cwd, to.strip("\"'")) for to in re.findall(r"^\s*cd (.*?\S)\s*(?:&&|;)", command)]
    folder = next(filter(os.path.isdir, folders), event.cwd)
    paths += [path for word in read[:100] if os.path.isfile(path := os.path.join(folder, word))]
    is_command = bool(command) and not named and not values.get("is_interrupt")
    output = _output(values) if is_command else ""
    return event._replace(
        skills=tuple(os.path.basename(os.path.dirname(p)) for p in paths if os.path.basename(p) == "SKILL.md"),
        files=tuple(paths[:_MOST_FILES]),
        edits=tuple(named) if any(word in tool for word in _EDITING) else (),
        command=command if is_command else "",
        output=output,
        error=_failure(event, command, output) if is_command else "",
    )

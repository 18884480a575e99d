"""The parts of a command's output that say what went wrong."""

from __future__ import annotations

import re

_ERROR = (
    r"(?i)error\b|\berr!|exception\b|\bfail(?:ed|ure)\b|\bfatal\b|\bpanic|\bcannot\b|\bcan't\b|\bcould not\b"
    r"|\bunable to\b|\bnot found\b|\bno such\b|\bdenied\b|\brefused\b|\btimed out\b"
    r"|\bsegmentation fault\b|\bno module\b"
)
_NONE_FAILED = r"(?i)\b(?:0|no) (?:failed|failures?|errors?)\b|\b(?:failed|failures|errors)[:=] ?0\b"
_CODE = r"\b(?:E[A-Z]{5,}|[A-Z]{3,}(?:_[A-Z]+)+|[A-Z]{1,3}\d{3,5}|(?:[A-Z][a-z]+){2,}(?:Error|Exception))\b"
# Errors that every other failure raises, so that their name alone points to no one fix.
_EVERYDAY = frozenset(
    ("ERRORS", "ENOENT", "EACCES", "ELIFECYCLE", "FileNotFoundError", "ModuleNotFoundError", "NullPointerException")
)
_MOST_LINES = 8


def _lines(output: str) -> list[str]:
    plain = re.sub("\x1b\\[[0-9;]*m", "", output)
    return list(dict.fromkeys(line.strip()[:300] for line in plain.split("\n") if line.strip()))


def error_lines(output: str) -> list[str]:
    """The first few and the last few, since tools put the cause at either end."""
    found = [line for line in _lines(output) if re.search(_ERROR, re.sub(_NONE_FAILED, "", line))]
    return found if len(found) <= _MOST_LINES else found[: _MOST_LINES // 2] + found[-_MOST_LINES // 2 :]


def telling_lines(output: str) -> list[str]:
    """For a command that is known to have failed: its error lines, or else its last words."""
    return error_lines(output) or [line for line in _lines(output) if not re.match(r"(?i)exit code", line)][-3:]


def codes(lines: list[str]) -> list[str]:
    """Names such as `EADDRINUSE` and `TS2345`, which identify an error by themselves."""
    return [code for code in dict.fromkeys(re.findall(_CODE, "\n".join(lines))) if code not in _EVERYDAY][:3]

"""How a client starts memskill, and how such a command is known again."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence

from memskill.errors import MemskillError
from memskill.results import Notice

NAME = "memskill"
# A shell answers a missing command with a message and a failure, which some clients take as a veto. A team shares its
# lines, so these endings mean the same to a POSIX shell and to PowerShell, where 5.1 has no `||` and no /dev/null.
GUARD = "; exit 0"
# For a client that shows the message. To PowerShell the variable is null, and its trap holds for the whole line.
QUIET_GUARD = " 2>${null-/dev/null}; exit 0; trap {continue}"
# Files that were wired by the first release have the last.
_ENDINGS = (GUARD, QUIET_GUARD, " 2>/dev/null || true")
_FOR_GOOD = "Install it for good with `uv tool install` or `pipx install`"
_OURS = re.compile(r"(.*[/\\])?memskill(\.exe)?|(.*[/\\])?python[\w.]* -P -m memskill", re.IGNORECASE)


def _is_within(path: str, folder: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))


def _is_passing() -> bool:
    """Whether this copy is in a folder that gets cleared, as those of `uvx` and `pipx run` are."""
    cached = re.search(r"[/\\](archive-v\d+|pipx[/\\]\.cache|(\.cache|Caches)[/\\]pipx)[/\\]", sys.prefix)
    return bool(cached) or _is_within(sys.prefix, tempfile.gettempdir())


def _is_in_own_environment(found: str) -> bool:
    return sys.prefix != sys.base_prefix and _is_within(os.path.dirname(found), sys.prefix)


def words(scope: str) -> list[str]:
    """The program. It has a path only in the user's own files, and only one that will last."""
    found = shutil.which(NAME)
    # A virtual environment is on the PATH only while it is active.
    if scope or _is_passing() or (found and not _is_in_own_environment(found)):
        return [NAME]
    return _own()


def lasting() -> list[str]:
    """The program by its full path, for a scheduler, which has none of the shell's PATH."""
    found = shutil.which(NAME)
    # A version manager's shim picks a Python by the folder and the variables that it is called with.
    if found and not _is_in_own_environment(found) and os.path.basename(os.path.dirname(found)) != "shims":
        return [os.path.abspath(found)]  # a link stays one: an upgrade may move what it points to
    if _is_passing():
        raise MemskillError(f"This memskill runs from a temporary folder, so a scheduler would lose it. {_FOR_GOOD}.")
    return _own()


def _own() -> list[str]:
    script = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", NAME]


def doubts(scope: str) -> list[Notice]:
    """Why a client may not find the program that `words` names."""
    found = shutil.which(NAME)
    advice = f"{_FOR_GOOD}, or wire with --user."
    if _is_passing() and (not found or _is_in_own_environment(found)):
        message = f"This memskill runs from a temporary folder, so clients will not find it. {_FOR_GOOD}."
    elif scope and not found:
        message = f"memskill is not on the PATH, where the project's files look for it. {advice}"
    elif scope and found and _is_in_own_environment(found):
        message = f"Clients find memskill only while its virtual environment is active. {advice}"
    else:
        return []
    return [Notice(code="not-on-path", message=message)]


def line(command: Sequence[str]) -> str:
    if os.name == "nt":
        # Git Bash would eat the backslashes, and every Windows shell takes the other kind.
        return subprocess.list2cmdline([word.replace("\\", "/") for word in command])
    return shlex.join(command)


def for_any_shell(command: Sequence[str]) -> str:
    """A line for a POSIX shell and for PowerShell, which takes a line that begins with a quote for a string."""
    path = command[0].replace("\\", "/") if os.name == "nt" else command[0]
    if re.search(r"[^\w/:.+-]", path):
        start, slash, rest = path.partition("/")
        # Between double quotes both expand these, and each has its own way to escape them.
        path = start + slash + (shlex.quote(rest) if re.search(r'[$`"\\]', rest) else f'"{rest}"')
    return " ".join([path, *command[1:]])


def arguments(command: object) -> list[str] | None:
    """What a command, as a line or as words, passes to memskill. None if it is anything but a plain call of it."""
    for ending in _ENDINGS:
        command = command.removesuffix(ending) if isinstance(command, str) else command
    try:
        parts = shlex.split(command) if isinstance(command, str) else command
    except ValueError:
        return None
    if not isinstance(parts, list) or not all(isinstance(part, str) for part in parts):
        return None
    length = 4 if parts[1:4] == ["-P", "-m", NAME] else 1
    return parts[length:] if _OURS.fullmatch(" ".join(parts[:length])) else None

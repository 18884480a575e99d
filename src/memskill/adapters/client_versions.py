"""Which version of a client is on the PATH, read from its files: memskill never runs a client to find out."""

from __future__ import annotations

import os
import re
import shutil

from memskill.adapters.targets import ClientTarget
from memskill.storage import files, repository

_NUMBER = r"\d+\.\d+\.\d+"


def installed(target: ClientTarget) -> str:
    """As npm, Homebrew and Claude Code's own installer leave it. Empty for any other way."""
    found = shutil.which(target.name) if target.packages else None
    if not found:
        return ""
    program = os.path.realpath(found)
    for folder in repository.upward(os.path.dirname(program))[:3]:
        # On Windows the command is a batch file beside the packages.
        for package in (folder, *(os.path.join(folder, "node_modules", name) for name in target.packages)):
            manifest = files.read_state(os.path.join(package, "package.json"))
            if str(manifest.get("name")).startswith(target.packages):
                return str(manifest.get("version", ""))
    in_path = re.search(rf"/(?:{target.name}/versions|(?:Cellar|Caskroom)/{target.name}[\w-]*)/({_NUMBER})", program)
    return in_path[1] if in_path else ""


def numbers(version: str) -> tuple[int, ...]:
    found = re.match(_NUMBER, version)
    return tuple(map(int, found[0].split("."))) if found else ()

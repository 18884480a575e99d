"""Patterns as `.gitignore` has them. Every hook may match them, so no library does it; a test compares with git."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_WILD = re.compile(r"\[.*\]|[*?]")


class Pattern:
    """One line, of a file in the folder `base`. Folders are whole paths, each with `/` at its end."""

    def __init__(self, line: str, base: str, *, any_case: bool = False) -> None:
        self._any_case = any_case
        self.is_negated = line.startswith("!")
        self._only_folders = line.endswith("/")
        line, self._base = self._folded(line.removeprefix("!").removesuffix("/")), self._folded(base)
        if "\\" in line or "[" in line:
            line = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], line.replace("[^", "[!"))
            # A bracket that nothing closes is plain, and each would be searched to the end of the line.
            closed, bracket, rest = line.rpartition("]")
            line = closed + bracket + rest.replace("[", "[[]")
        *self._way, self.name = line.removeprefix("/").split("/") if "/" in line else ["**", line]
        if self.name == "**":
            self._way, self.name = [*self._way, "**"], "*"
        self.fixed = max(_WILD.split(self.name), key=len).lower()  # a part of every name that it matches

    def _folded(self, text: str) -> str:
        return text.lower() if self._any_case else text

    def among(self, folder: str, names: Sequence[str]) -> list[str]:
        """Those of a folder's names that match. A subfolder's ends in `/`."""
        if not self._reaches(self._folded(folder)):
            return []
        wanted = (name for name in names if name.endswith("/") or not self._only_folders)
        return [name for name in wanted if _fits(self._folded(name.removesuffix("/")), self.name)]

    def _reaches(self, folder: str) -> bool:
        if not folder.startswith(self._base):
            return False
        parts = folder[len(self._base) :].split("/")[:-1]
        reached = {0}  # how many of the parts the way so far can stand for
        for step in self._way:
            if step == "**":
                reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(parts) and _fits(parts[at], step)}
        return len(parts) in reached


def _fits(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) if "*" in glob or "?" in glob or "[" in glob else name == glob


def read(text: str, base: str, *, any_case: bool = False) -> list[Pattern]:
    lines = (line.removesuffix("\r") for line in text.split("\n") if not line.startswith("#"))
    # A space at the end counts only after a backslash.
    trimmed = (line.rstrip(" ") + " " * line.rstrip(" ").endswith("\\") for line in lines)
    return [Pattern(line, base, any_case=any_case) for line in trimmed if line]


def matched(patterns: Iterable[Pattern], folder: str, names: Sequence[str]) -> set[str]:
    """Of the patterns that match a name, the last decides."""
    joined = "\n".join(names).lower()
    found: set[str] = set()
    for pattern in patterns:
        # Most patterns are for files that are not here, and need not be compiled.
        if pattern.fixed in joined and (these := pattern.among(folder, names)):
            found = found.difference(these) if pattern.is_negated else found.union(these)
    return found


def cover(patterns: Sequence[Pattern], top: str, path: str) -> bool:
    """Whether they match a file, or any folder on the way to it from `top`."""
    folder = top
    for name in re.findall(r"[^/]+/?", path[len(top) :]):
        if matched(patterns, folder, [name]):
            return True
        folder += name
    return False

"""The instruction files that each client loads by itself, and the rules that an agent therefore has already."""

from __future__ import annotations

import os
import re

from memskill.storage import files, repository
from memskill.text import encoding, prose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry

# In each folder from the project's top down to the work. Of names joined by `|`, it loads the first that is there.
_IN_PROJECT = {
    "claude": ("CLAUDE.md|.claude/CLAUDE.md|AGENTS.md", "CLAUDE.local.md", ".claude/rules/"),
    "codex": ("AGENTS.override.md|AGENTS.md",),
    "gemini": ("GEMINI.md",),
    "copilot": ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/", ".github/copilot-instructions.md"),
    "opencode": ("AGENTS.md|CLAUDE.md",),
    "cursor": ("AGENTS.md", ".cursorrules", ".cursor/rules/"),
    "hermes": (".hermes.md|AGENTS.override.md|AGENTS.md|CLAUDE.md|.cursorrules",),
}
_TAKE_IMPORTS = ("claude", "gemini")
_MOST_BYTES = 200_000
# Codex cuts off what is beyond this.
_MOST_CODEX_BYTES = 32 * 1024
_MOST_FILES = 200


def _files(client: str, folder: str) -> list[str]:
    from memskill.adapters import targets

    repo = repository.around(folder)
    folders = [each for each in repository.upward(folder) if repo and len(each) >= len(repo.root)] or [folder]
    found = []
    for each in folders:
        for names in _IN_PROJECT[client]:
            paths = [path for name in names.split("|") if os.path.exists(path := os.path.join(each, name))]
            for path in paths[:1]:
                below = [os.path.join(top, name) for top, _, inside in os.walk(path) for name in inside]
                found += below if names.endswith("/") else [path]
    target = targets.TARGETS[client]
    if target.user.instructions:
        found.append(targets.path(target, targets.USER, target.user.instructions))
    return found[:_MOST_FILES]


def _text(path: str, most: int) -> str:
    if not files.is_readable(path):
        return ""
    with open(path, "rb") as file:
        return encoding.printable(encoding.decode(file.read(most))[0])


def _is_conditional(path: str, text: str) -> bool:
    """A rule for some files is loaded only once one of them is touched."""
    head = re.match(r"(?s)---\n(.*?)\n---", text)
    if path.endswith(".mdc"):
        return not (head and re.search(r"(?m)^alwaysApply:\s*true", head[1]))
    return bool(head and re.search(r"(?m)^paths:", head[1]))


def _sentences(text: str) -> set[str]:
    """Each without its bullet, emphasis and closing mark."""
    lines = re.sub(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+", "", text.casefold())
    plain = (" ".join(re.sub(r"[*`]", "", part).split()) for part in prose.sentences(lines, prose.EVERY_STOP))
    return {sentence.rstrip(".!。") for sentence in plain if sentence}


class Instructions:
    """What a client that works in a folder has put in front of its agent."""

    def __init__(self, client: str, folder: str) -> None:
        self._paths: set[str] = set()
        self._sentences: set[str] = set()
        waiting = _files(client, folder) if client in _IN_PROJECT else []
        while waiting and len(self._paths) < _MOST_FILES:
            path = waiting.pop()
            if os.path.realpath(path) in self._paths:
                continue
            self._paths.add(os.path.realpath(path))
            text = _text(path, _MOST_CODEX_BYTES if client == "codex" else _MOST_BYTES)
            if text and not _is_conditional(path, text):
                self._sentences |= _sentences(text)
                names = re.findall(r"(?m)(?:^|\s)@(\S+\.md)\b", text) if client in _TAKE_IMPORTS else []
                waiting += [os.path.join(os.path.dirname(path), os.path.expanduser(name)) for name in names]

    def __contains__(self, entry: Entry) -> bool:
        """Whether an entry is one of those files, or they have every sentence of it."""
        if os.path.join(entry.vault, *entry.path.split("/")) in self._paths:
            return True
        own = _sentences(entry.body) if self._sentences else set()
        return bool(own) and own <= self._sentences

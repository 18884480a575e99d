"""The instruction files that a project has for each client, and the rules in them. They are only read here."""

from __future__ import annotations

import os
import re

from memskill.entry import PASSING_TYPES
from memskill.storage import files, repository
from memskill.text import prose, sameness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memskill.entry import Entry
    from memskill.formats.rules import Rule, RuleFile

_COPILOT = (".github/copilot-instructions.md", ".github/instructions/")
# In each folder from the repository's top down to the work. Of names joined by `|`, it loads the first that is there.
_LOADS = {
    "claude": ("CLAUDE.md|.claude/CLAUDE.md|AGENTS.md", "CLAUDE.local.md", ".claude/rules/"),
    "codex": ("AGENTS.override.md|AGENTS.md",),
    "gemini": ("GEMINI.md",),
    "copilot": ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/", *_COPILOT),
    "opencode": ("AGENTS.md|CLAUDE.md",),
    "cursor": ("AGENTS.md", ".cursorrules", ".cursor/rules/"),
    "hermes": (".hermes.md|AGENTS.override.md|AGENTS.md|CLAUDE.md|.cursorrules",),
}
# A file that is one person's own for one client is not the project's, and no other client is given it.
_OF_PROJECT = (
    *("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".cursorrules"),
    *(".claude/rules/", ".cursor/rules/", *_COPILOT),
)
_TAKE_IMPORTS = ("claude", "gemini")
_MOST_BYTES = 200_000
_MOST_FILES = 200


def _found(names: Iterable[str], folder: str) -> list[str]:
    repo = repository.around(folder)
    folders = [each for each in repository.upward(folder) if repo and len(each) >= len(repo.root)] or [folder]
    found = []
    for each in folders:
        for choices in names:
            paths = (os.path.normpath(os.path.join(each, name)) for name in choices.split("|"))
            if path := next(filter(os.path.exists, paths), ""):
                below = (os.path.join(top, name) for top, _, inside in os.walk(path) for name in inside)
                found += (
                    sorted(name for name in below if name.endswith((".md", ".mdc"))) if choices[-1] == "/" else [path]
                )
    return found


def _read(paths: list[str], *, follows_imports: bool, within: str = "") -> list[RuleFile]:
    """With `within`, no link or import leads out of that folder: a clone must not have the user's files read out."""
    found: dict[str, RuleFile] = {}
    while paths and len(found) < _MOST_FILES:
        path = os.path.realpath(paths.pop(0))
        if path not in found and path.startswith(within) and files.is_readable(path):
            from memskill.formats.rules import RuleFile

            found[path] = file = RuleFile(path, files.read(path, _MOST_BYTES) or b"")
            names = file.imports if follows_imports else []
            paths += [os.path.join(os.path.dirname(path), os.path.expanduser(name)) for name in names]
    return list(found.values())


def of_project(folder: str) -> list[RuleFile]:
    """For whichever client."""
    repo = repository.around(folder)
    within = os.path.join(repo.root if repo else folder, "")
    return _read(_found(_OF_PROJECT, folder), follows_imports=True, within=within)


def of_client(client: str, folder: str) -> list[RuleFile]:
    """Those that it loads by itself, the user's own too."""
    from memskill.adapters import targets

    if client not in _LOADS:
        return []
    paths, target = _found(_LOADS[client], folder), targets.TARGETS[client]
    if target.user.instructions:
        paths.append(targets.path(target, targets.USER, target.user.instructions))
    return _read(paths, follows_imports=client in _TAKE_IMPORTS)


def _sentences(text: str) -> set[str]:
    """Each without its bullet, emphasis and closing mark."""
    lines = re.sub(r"(?m)^[ \t]*[-*+][ \t]+|[*`]", "", text.casefold())
    plain = (" ".join(part.split()) for part in prose.sentences(lines, prose.EVERY_STOP))
    return {sentence.rstrip(".!。") for sentence in plain if sentence}


def where(rule: Rule, project: str) -> str:
    return f"{os.path.relpath(rule.file, project).replace(os.sep, '/')}:{rule.start + 1}"


class Instructions:
    """The rules of some files."""

    def __init__(self, found: list[RuleFile]) -> None:
        self.files = {file.path: file for file in found}
        self._rules = [rule for file in found for rule in file.rules]
        # A rule for some files says nothing of the others.
        self._general = [rule for file in found if not file.is_conditional for rule in file.rules]
        self._sentences = {sentence: rule for rule in self._general for sentence in _sentences(rule.text)}
        self._terms: list[set[str]] = []

    def __contains__(self, entry: Entry) -> bool:
        """Whether an entry is one of these files, or they have every sentence of it."""
        if os.path.join(entry.vault, *entry.path.split("/")) in self.files:
            return True
        own = _sentences(entry.body) if self._sentences else set()
        return bool(own) and own <= self._sentences.keys()

    def repeated(self, entry: Entry) -> Rule | None:
        """The rule that says this already."""
        if entry._replace(path="") in self:
            return self._sentences[min(_sentences(entry.body))]
        plain = (rule for rule in self._general if sameness.is_same(re.sub(r"[*`]", "", rule.text), entry.body))
        return next(plain, None)

    def contradicted(self, entry: Entry) -> list[tuple[Rule, sameness.Clash]]:
        """The rules that may disagree with an entry."""
        if entry.type in PASSING_TYPES or os.path.join(entry.vault, *entry.path.split("/")) in self.files:
            return []
        self._terms = self._terms or [sameness.subject_terms(rule.text) for rule in self._rules]
        own = sameness.subject_terms(entry.text)
        near = (rule for rule, terms in zip(self._rules, self._terms, strict=True) if own & terms)
        return [(rule, clash) for rule in near if (clash := sameness.rule_clash(entry.text, rule.text))]

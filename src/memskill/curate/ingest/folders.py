"""The documents in a folder, less what `.gitignore` leaves out."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec

from memskill.storage import files, repository

_DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".html", ".htm", ".pdf")

Rules = list[tuple[str, GitIgnoreSpec]]


def _rules(folder: str, name: str = ".gitignore") -> Rules:
    lines = []
    with suppress(OSError):
        for line in (files.read(os.path.join(folder, name)) or b"").decode("utf-8-sig", "replace").splitlines():
            # Git passes over a pattern that it cannot read.
            with suppress(ValueError):
                GitIgnoreSpec.from_lines([line])
                lines.append(line)
    return [(folder, GitIgnoreSpec.from_lines(lines))] if lines else []


def _is_ignored(path: str, rules: Rules, *, is_folder: bool) -> bool:
    """The nearest file that has a say decides."""
    for folder, spec in reversed(rules):
        verdict = spec.check_file(os.path.relpath(path, folder) + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False


def _why_not(item: os.DirEntry[str]) -> str:
    if not item.is_file(follow_symlinks=False):
        return "it is a symlink" if item.is_symlink() else "it is no plain file"
    if item.name.lower().endswith(_DOCUMENTS):
        return ""
    with suppress(OSError), open(item.path, "rb") as file:
        if b"\0" in file.read(4096):
            return "it is binary"
    return "it is no document; name the file itself to take it as text"


def _walk(folder: str, rules: Rules) -> Iterator[tuple[str, str]]:
    rules = [*rules, *_rules(folder)]
    try:
        with os.scandir(folder) as listing:
            items = sorted(listing, key=lambda item: item.name)
    except OSError as error:
        yield folder, f"it cannot be read: {error.strerror}"
        return
    for item in items:
        is_folder = item.is_dir(follow_symlinks=False)
        if item.name[0] != "." and not _is_ignored(item.path, rules, is_folder=is_folder):
            if not is_folder:
                yield item.path, _why_not(item)
            elif item.name not in files.NEVER_ENTERED:
                yield from _walk(item.path, rules)


def listing(folder: str) -> list[tuple[str, str]]:
    """Each file, with the reason if it is skipped. A folder that is itself ignored was still asked for by name."""
    rules: Rules = []
    if repo := repository.around(folder):
        rules = _rules(repo.root, os.path.join(".git", "info", "exclude"))
        above = repository.upward(folder)
        for each in reversed(above[1 : above.index(repo.root) + 1]):
            rules += _rules(each)
    return list(_walk(folder, [] if _is_ignored(folder, rules, is_folder=True) else rules))

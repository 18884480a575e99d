"""Telling one clone's git to merge a vault by entry. It goes into git's own directory, so nothing is committed."""

from __future__ import annotations

import os
import re

from memskill.adapters.targets import USER
from memskill.errors import UsageError
from memskill.kinds import EXPERIENCE, KNOWLEDGE
from memskill.reports.setup import DRIVER, FileEdit
from memskill.setup import program
from memskill.setup.edits import planning
from memskill.storage import files, repository, user_folders
from memskill.storage.places import Place

_SECTION = r'(?m)^\[merge "memskill"\]\n(?:[ \t]+(?:name|driver) = .*\n?)*'
_ATTRIBUTE = " merge=memskill"
# Without memskill, git would keep our side alone and show no sign of the other.
_OTHERWISE = "git merge-file -L ours -L base -L theirs %A %O %B"


def _list() -> str:
    return os.path.join(user_folders.data(), "merge-drivers.json")


def clones() -> list[str]:
    """The git directories that have it."""
    return list(files.read_state(_list()))


def git_directory(place: Place | None) -> str:
    repo = repository.around(place.root) if place and place.kind == "project" else None
    return repo.common if repo else ""


def _patterns(place: Place) -> list[str]:
    """A vault that shares its folder with the project's code gets only its own paths."""
    found = files.read_layout(place.root)
    names = [f"{KNOWLEDGE}/_index.json", f"{EXPERIENCE}/_index.json"]
    if place.root != place.project and (found.adopt or not found.notes):
        names += ["**/*.md"]
    else:
        names += [f"{folder}/**/*.md" for folder in (KNOWLEDGE, EXPERIENCE, found.notes) if folder]
        names += [found.log, "**/JOURNAL.md", "**/journal/[0-9][0-9][0-9][0-9]-[0-9][0-9].md"]
        if not found.notes:
            names += ["*.md"]
    within = os.path.relpath(place.root, place.project).replace(os.sep, "/")
    prefix = "" if within == "." else re.sub(r"\s", "[[:space:]]", re.sub(r"([\\*?\[])", r"\\\1", within)) + "/"
    return [f"/{prefix}{name}{_ATTRIBUTE}" for name in names]


def _ended(text: str | None) -> str:
    return text.removesuffix("\n") + "\n" if text else ""


def install(place: Place | None, *, dry_run: bool) -> list[FileEdit]:
    common = git_directory(place)
    if place is None or not common:
        raise UsageError(
            "The merge driver is for a vault inside a git repository, and there is none here. "
            "Make one with `memskill init --shared`. Any other vault is merged by `memskill sync`."
        )
    command = program.line([*program.words(USER), DRIVER]).replace("%", "%%") + f" %O %A %B %P || {_OTHERWISE}"
    quoted = command.replace("\\", "\\\\").replace('"', '\\"')
    section = f'[merge "memskill"]\n\tname = memskill: by entry\n\tdriver = "{quoted}"\n'

    def with_section(text: str | None) -> str:
        return text if text and section in text else _ended(re.sub(_SECTION, "", text or "")) + section

    def with_patterns(text: str | None) -> str:
        return _ended(text) + "".join(f"{line}\n" for line in _patterns(place) if line not in (text or "").split("\n"))

    with planning(dry_run=dry_run) as plan:
        plan.rewrite(os.path.join(common, "config"), with_section)
        plan.rewrite(os.path.join(common, "info", "attributes"), with_patterns)
    if not dry_run:
        files.keep_state(_list(), dict.fromkeys([*clones(), common], True))
    return plan.edits


def _without_section(text: str | None) -> str | None:
    return re.sub(_SECTION, "", text) if text else text


def _without_patterns(text: str | None) -> str | None:
    if not text:
        return text
    return re.sub(f"(?m)^.*{_ATTRIBUTE}$\n?", "", text) or None


def uninstall(directories: list[str], *, dry_run: bool) -> list[FileEdit]:
    with planning(dry_run=dry_run) as plan:
        for common in filter(os.path.isdir, directories):
            plan.rewrite(os.path.join(common, "config"), _without_section)
            plan.rewrite(os.path.join(common, "info", "attributes"), _without_patterns)
    if not dry_run:
        files.keep_state(_list(), {each: True for each in clones() if each not in directories})
    return plan.edits

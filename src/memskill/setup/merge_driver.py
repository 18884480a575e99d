"""Telling one clone's git to merge a vault by entry. It goes into git's own directory, so nothing is committed."""

from __future__ import annotations

import os
import re

from memskill.adapters.targets import USER
from memskill.errors import UsageError
from memskill.kinds import EXPERIENCE, KNOWLEDGE
from memskill.setup import program
from memskill.setup.install.plan import Edit, Plan, Rewrite, planning, rewritten
from memskill.storage import files, repository
from memskill.storage.places import Place

NAME = "merge-driver"
_SECTION = r'(?m)^\[merge "memskill"\]\n(?:[ \t]+(?:name|driver) = .*\n?)*'
_ATTRIBUTE = " merge=memskill"
# Without memskill, git would keep our side alone and show no sign of the other.
_OTHERWISE = "git merge-file -L ours -L base -L theirs %A %O %B"


def _list() -> str:
    return os.path.join(files.data_folder(), "merge-drivers.json")


def noted() -> list[str]:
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
        names += [
            found.log,
            "**/JOURNAL.md",
            "**/journal/[0-9][0-9][0-9][0-9]-[0-9][0-9].md",
            *["*.md"] * (not found.notes),
        ]
    within = os.path.relpath(place.root, place.project).replace(os.sep, "/")
    prefix = "" if within == "." else re.sub(r"\s", "[[:space:]]", re.sub(r"([\\*?\[])", r"\\\1", within)) + "/"
    return [f"/{prefix}{name}{_ATTRIBUTE}" for name in names]


def _change(plan: Plan, path: str, rewrite: Rewrite) -> None:
    edit = plan.file(path)
    edit.after = rewritten(path, edit.after, rewrite)


def _ended(text: str | None) -> str:
    return text + "\n" if text and not text.endswith("\n") else text or ""


def install(place: Place | None, *, dry_run: bool) -> list[Edit]:
    common = git_directory(place)
    if place is None or not common:
        raise UsageError(
            "The merge driver is for a vault inside a git repository, and there is none here. "
            "Make one with `memskill init --shared`. Any other vault is merged by `memskill sync`."
        )
    command = program.line([*program.words(USER), NAME]).replace("%", "%%") + f" %O %A %B %P || {_OTHERWISE}"
    quoted = command.replace("\\", "\\\\").replace('"', '\\"')
    section = f'[merge "memskill"]\n\tname = memskill: by entry\n\tdriver = "{quoted}"\n'

    def with_section(text: str | None) -> str:
        return text if text and section in text else _ended(re.sub(_SECTION, "", text or "")) + section

    def with_patterns(text: str | None) -> str:
        return _ended(text) + "".join(f"{line}\n" for line in _patterns(place) if line not in (text or "").split("\n"))

    with planning(dry_run=dry_run) as plan:
        _change(plan, os.path.join(common, "config"), with_section)
        _change(plan, os.path.join(common, "info", "attributes"), with_patterns)
    if not dry_run and common not in noted():
        files.write_state(_list(), dict.fromkeys([*noted(), common], True))
    return plan.edits


def uninstall(directories: list[str], *, dry_run: bool) -> list[Edit]:
    with planning(dry_run=dry_run) as plan:
        for common in filter(os.path.isdir, directories):
            _change(plan, os.path.join(common, "config"), lambda text: text and re.sub(_SECTION, "", text))
            path = os.path.join(common, "info", "attributes")
            _change(plan, path, lambda text: text and (re.sub(f"(?m)^.*{_ATTRIBUTE}$\n?", "", text) or None))
    if not dry_run and (left := [each for each in noted() if each not in directories]) != noted():
        files.write_state(_list(), dict.fromkeys(left, True)) if left else files.remove(_list())
    return plan.edits


def has_remote(common: str) -> bool:
    return b'[remote "' in (files.read(os.path.join(common, "config")) or b"")

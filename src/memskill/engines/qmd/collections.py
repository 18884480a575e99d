"""A vault's two collections. QMD has one registry for the whole machine, so a name may be another project's."""

from __future__ import annotations

import os
import re

from memskill import kinds
from memskill.engines.qmd import program
from memskill.entry import Value
from memskill.errors import EngineError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.storage.places import Place
    from memskill.storage.settings import Settings

FOLDERS = {"knowledge": kinds.KNOWLEDGE, "experience": kinds.EXPERIENCE}
_ABOUT = {"knowledge": "Lessons and procedures, by category", "experience": "Pitfalls and fixes, by skill"}


class Collection(Value):
    role: str  # `knowledge` or `experience`
    name: str
    path: str
    mask: str


def usual_name(place: Place, scope: str, role: str) -> str:
    prefix = re.sub("[^a-z0-9]+", "-", os.path.basename(place.project).lower()).strip("-")
    return f"{(scope == 'project' and prefix) or 'mem'}-{role}"


def named(place: Place, role: str, name: str, mask: str) -> Collection:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise UsageError(f"{name!r} cannot name a collection. Use letters, digits and hyphens.")
    if not mask.strip() or not mask.isprintable() or re.search(r"(?:^|[,{])\s*[/~]|\.\.", mask):
        raise UsageError(f"{mask!r} cannot be the mask. Give a pattern within the folder, such as '**/*.md'.")
    return Collection(role=role, name=name, path=os.path.join(place.root, FOLDERS[role]), mask=mask)


def chosen(place: Place, settings: Settings) -> list[Collection]:
    names = {
        role: settings.get(f"qmd.{role}") or usual_name(place, settings.get("qmd.scope"), role) for role in FOLDERS
    }
    return [named(place, role, name, settings.get("qmd.mask")) for role, name in names.items()]


def registered_mask(wanted: Collection, until: float) -> str | None:
    """None if the name is free. One that leads to another folder is never touched."""
    try:
        shown = program.run("collection", "show", wanted.name, until=until)
    except EngineError as error:
        if "Collection not found" in str(error):
            return None
        raise
    fields = dict(re.findall(r"(?m)^ +(Path|Pattern): +(.*?)\r?$", shown))
    if os.path.realpath(fields.get("Path", "?")) != os.path.realpath(wanted.path):
        raise EngineError(
            f"QMD's collection {wanted.name} belongs to {fields.get('Path', 'another folder')}, and is left alone. "
            f"Choose another name: memskill init --mem-engine=qmd --qmd-{wanted.role}=NAME"
        )
    return str(fields.get("Pattern", ""))


def register(wanted: Collection, until: float) -> None:
    mask = registered_mask(wanted, until)
    if mask == wanted.mask:
        return
    if mask is not None:
        program.run("collection", "remove", wanted.name, until=until)
    program.run("collection", "add", wanted.path, f"--name={wanted.name}", f"--mask={wanted.mask}", until=until)
    program.run("context", "add", f"qmd://{wanted.name}/", _ABOUT[wanted.role], until=until)

"""The copies of our skills in the clients' folders."""

from __future__ import annotations

import hashlib
import json
import os
import re
from dataclasses import dataclass

from memskill import clock, ids
from memskill.adapters import targets
from memskill.adapters.targets import TARGETS, USER
from memskill.formats import frontmatter
from memskill.reports.setup import SkillUpgrade
from memskill.results import Notice
from memskill.setup import pieces, wiring
from memskill.setup.edits import EditPlan, planning
from memskill.storage import files, user_folders

SHIPPED = os.path.normpath(os.path.join(os.path.dirname(__file__), "..", "agents", "plugin", "skills"))
# A checksum of each skill as we wrote it. It lies beside them so that a teammate too can tell an edit from age.
RECORD = ".memskill.json"

Content = dict[str, bytes]
REASONS = {"newer": "is newer than this memskill", "edited": "was edited", "foreign": "was installed by other means"}


def _content(folder: str) -> Content:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    kept = (path for path in paths if os.path.isfile(path) and os.path.basename(path) != ".DS_Store")
    return {os.path.relpath(path, folder).replace(os.sep, "/"): files.read(path) or b"" for path in kept}


def _digest(content: Content) -> str:
    # Git may change line endings on checkout, which is no edit.
    named = sorted((name, files.blob_id(data.replace(b"\r\n", b"\n"))) for name, data in content.items())
    return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:20]


def _version(content: Content) -> str:
    fields = frontmatter.read(content.get("SKILL.md", b"").decode("utf-8-sig", "replace").splitlines())[0]
    metadata = fields.get("metadata")
    return str(metadata.get("version", "")) if isinstance(metadata, dict) else ""


def _order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]


def _shipped() -> dict[str, Content]:
    names = sorted(os.listdir(SHIPPED)) if os.path.isdir(SHIPPED) else []
    return {name: content for name in names if "SKILL.md" in (content := _content(os.path.join(SHIPPED, name)))}


@dataclass
class SkillCopy:
    folder: str
    name: str
    present: Content
    shipped: Content
    recorded: str

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name)

    @property
    def version(self) -> str:
        return _version(self.present)

    @property
    def is_as_written(self) -> bool:
        return _digest(self.present) == self.recorded

    @property
    def state(self) -> str:
        """`current`, `missing`, `outdated`, or one of the REASONS to keep it."""
        if _digest(self.present) == _digest(self.shipped):
            return "current"
        if not self.present:
            return "missing"
        if not self.recorded:
            return "foreign"
        if _order(self.version) > _order(_version(self.shipped or _shipped().get("mem-skill", {}))):
            return "newer"
        return "outdated" if self.is_as_written else "edited"


def _record(plan: EditPlan, folder: str) -> dict[str, str]:
    try:
        listed = dict(json.loads(plan.file(os.path.join(folder, RECORD)).after or b"{}"))
    except (ValueError, TypeError):
        return {}
    # It may come from a cloned project, so it can name nothing but a skill of ours.
    return {name: str(digest) for name, digest in listed.items() if re.fullmatch(r"mem-?skill[a-z0-9-]*", str(name))}


def copies(plan: EditPlan, folder: str) -> list[SkillCopy]:
    """Each skill that we ship, or once put there."""
    shipped, record = _shipped(), _record(plan, folder)
    return [
        SkillCopy(folder, name, _content(os.path.join(folder, name)), shipped.get(name, {}), record.get(name, ""))
        for name in sorted({*shipped, *record})
    ]


def _become(plan: EditPlan, copy: SkillCopy, content: Content) -> None:
    record = _record(plan, copy.folder) | {copy.name: _digest(content)}
    if not content:
        del record[copy.name]
    wanted = {os.path.join(copy.path, *name.split("/")): content.get(name) for name in {*copy.present, *content}}
    listing = json.dumps(record, indent=2, sort_keys=True).encode() + b"\n"
    for path, data in sorted((wanted | {os.path.join(copy.folder, RECORD): listing if record else None}).items()):
        edit = plan.file(path)
        edit.after, edit.skill = data, True


def _links_out(copy: SkillCopy) -> bool:
    """Whether writing it would reach, through a symlink, something that is not this skill."""
    real = os.path.realpath(copy.path)
    paths = (os.path.join(real, *name.split("/")) for name in {*copy.present, *copy.shipped})
    names = [os.path.basename(each) for each in (real, os.path.realpath(os.path.join(copy.folder, RECORD)))]
    return names != [copy.name, RECORD] or any(os.path.realpath(path) != path for path in paths)


def add(plan: EditPlan, folder: str) -> None:
    """Copy the skills that are absent. Replacing one is `upgrade`'s job, since that makes a backup."""
    for copy in copies(plan, folder):
        if copy.state == "missing" and _links_out(copy):
            message = f"A symlink in {folder} leads elsewhere, so skills were left out. Remove it, then try again."
            plan.warn(Notice(code="kept-skill", message=message))
        elif copy.state == "missing":
            _become(plan, copy, copy.shipped)
        elif copy.state == "outdated":
            plan.warn(Notice(code="old-skill", message=f"Skills in {folder} are outdated. Run `memskill upgrade`."))
        elif copy.state == "foreign":
            message = f"Kept {copy.path}, which {REASONS['foreign']}. `memskill upgrade --force` replaces it."
            plan.warn(Notice(code="kept-skill", message=message))


def remove(plan: EditPlan, folder: str) -> None:
    for copy in copies(plan, folder):
        if copy.recorded and copy.present and (not copy.is_as_written or _links_out(copy)):
            message = f"Kept {copy.path}, which was edited. Delete it if you do not want it."
            plan.warn(Notice(code="kept-skill", message=message))
            copy.present = {}
        if copy.recorded:
            _become(plan, copy, {})


def installed(plan: EditPlan, project: str) -> list[SkillCopy]:
    """The copies that matter in a project: all in a wired client's folder, and any that came by other means."""
    wired = {os.path.realpath(pieces.skills_folder(*each)) for each in wiring.around(project, plan.ledger)}
    found: dict[str, SkillCopy] = {}
    scopes = ((target, targets.level(target, scope)) for scope in (project, USER) for target in TARGETS.values())
    for folder in dict.fromkeys(pieces.skills_folder(*each) for each in scopes):
        for copy in copies(plan, folder):
            real = os.path.realpath(copy.path)
            matters = copy.present or (copy.shipped and os.path.realpath(folder) in wired)
            if matters and (real not in found or copy.recorded):
                found[real] = copy
    return list(found.values())


def _back_up(replaced: list[SkillCopy]) -> str:
    moment = re.sub(r"[-:]|\.\d+", "", clock.now())
    root = os.path.join(user_folders.data(), "skill-backups", f"{moment}-{ids.new_id()}")
    try:
        for copy in replaced:
            # Two clients' folders hold skills of the same name.
            place = f"{os.path.basename(os.path.dirname(copy.folder)).lstrip('.')}-{ids.checksum(copy.folder)}"
            for name, data in copy.present.items():
                path = os.path.join(root, place, copy.name, *name.split("/"))
                files.private_folder(os.path.dirname(path))
                files.write(path, data)
    except OSError as error:
        raise files.unwritable_state(error) from error
    return root


def _action(copy: SkillCopy, force: bool) -> str:
    if copy.state == "current" or _links_out(copy) or (copy.state in REASONS and not force):
        return "keep"
    if not copy.present:
        return "install"
    return "replace" if copy.shipped else "remove"


def upgrade(project: str, *, dry_run: bool, force: bool) -> SkillUpgrade:
    with planning(dry_run=dry_run) as plan:
        steps = [(copy, _action(copy, force)) for copy in installed(plan, project)]
        changing = [copy for copy, action in steps if action != "keep"]
        replaced = [copy for copy in changing if copy.present]
        backup = _back_up(replaced) if replaced and not dry_run else None
        for copy in changing:
            _become(plan, copy, copy.shipped)
    done = {"install": "Installed", "replace": "Replaced", "remove": "Removed"}
    lines = []
    for copy, action in steps:
        if action != "keep":
            lines.append(f"{f'Would {action}' if dry_run else done[action]} {copy.path} ({copy.state}).")
        elif copy.state != "current" and _links_out(copy):
            lines.append(f"Kept {copy.path}, which links to files elsewhere. Remove the link to have it replaced.")
        elif copy.state != "current":
            lines.append(f"Kept {copy.path}, which {REASONS[copy.state]}. --force replaces it, after a backup.")
    if backup:
        lines.append(f"The old copies are in {backup}.")
    idle = "The skills are up to date." if steps else "No skills are installed here. Run `memskill install CLIENT`."
    rows = [
        {"name": copy.name, "path": copy.path, "version": copy.version, "state": copy.state, "action": action}
        for copy, action in steps
    ]
    return SkillUpgrade(rows=rows, backup=backup, lines=lines or [idle])

"""Putting a client's pieces into a plan, and taking them out."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from memskill.adapters import targets
from memskill.adapters.targets import ClientTarget
from memskill.errors import MemskillError, RefusedError
from memskill.results import Notice
from memskill.setup import program, skills
from memskill.setup.install import approval, presence, recipes
from memskill.setup.install.pieces import Piece
from memskill.setup.install.plan import Edit, Plan, planning, rewritten


def _by_file(pieces: list[Piece]) -> dict[str, list[Piece]]:
    grouped: dict[str, list[Piece]] = {}
    for piece in pieces:
        grouped.setdefault(os.path.realpath(piece.path), []).append(piece)
    return grouped


def _with(pieces: list[Piece], data: bytes | None) -> bytes | None:
    for piece in pieces:
        data = rewritten(piece.path, data, piece.add)
    return data


def _without(pieces: list[Piece], data: bytes | None) -> bytes | None:
    def strip(text: str | None) -> str | None:
        for piece in reversed(pieces):
            text = None if text is None else piece.remove(text)
        return text

    return rewritten(pieces[0].path, data, strip)


def _check_link(piece: Piece, real: str, scope: str) -> None:
    """A cloned project chooses its own symlinks, and must not get us to append to a shell profile or to make one."""
    suffix = os.path.splitext(piece.path)[1]
    is_the_projects = real.startswith(os.path.join(scope, "")) and ".git" not in real.split(os.sep)
    if scope and not is_the_projects and not os.path.splitext(real)[1].startswith(suffix):
        raise RefusedError(f"{piece.path} links to {real}, which is no {suffix} file. Remove the link first.")


def add_pieces(plan: Plan, target: ClientTarget, scope: str) -> None:
    for real, pieces in _by_file(recipes.pieces(target, scope)).items():
        _check_link(pieces[0], real, scope)
        edit = plan.file(pieces[0].path)
        before, edit.after = edit.after, _with(pieces, edit.after)
        if edit.after != before and _without(pieces, before) == before:
            plan.ledger.keep_original(real, _without(pieces, edit.after), before)
    plan.ledger.note(scope, target.name, wired=True)


def add(plan: Plan, target: ClientTarget, scope: str) -> None:
    scope = targets.level(target, scope)
    add_pieces(plan, target, scope)
    skills.add(plan, recipes.skills_folder(target, scope))
    plan.warn(*program.doubts(scope))
    if approval.has_plugin(target, scope):
        message = f"{target.title} also has the memskill plugin, so it lists each tool twice. Remove one of the two."
        plan.warn(Notice(code="plugin", message=message))


@dataclass
class Outcome:
    clients: list[tuple[ClientTarget, str]] = field(default_factory=list)  # each with its scope
    edits: list[Edit] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def add_each(clients: list[ClientTarget], scope: str, *, dry_run: bool) -> Outcome:
    """A client that cannot be wired is a warning, and holds up no other."""
    done = Outcome()
    for target in clients:
        try:
            with planning(dry_run=dry_run) as plan:
                add(plan, target, scope)
        except (MemskillError, OSError) as error:
            message = f"{target.title} was not wired. {error} Then run `memskill install {target.name}`."
            done.notices.append(Notice(code="not-wired", message=message))
            continue
        done.clients.append((target, targets.level(target, scope)))
        done.edits += [edit for edit in plan.edits if all(edit.path != each.path for each in done.edits)]
        done.notices += [notice for notice in plan.notices if notice not in done.notices]
    return done


def remove(plan: Plan, leaving: list[ClientTarget], scope: str) -> None:
    """Take clients out of one scope. What another client there uses stays."""
    staying = [target for target in presence.wired(scope, plan.ledger) if target not in leaving]
    used = {real for target in staying for real in _by_file(recipes.pieces(target, scope))}
    used |= {os.path.realpath(recipes.skills_folder(target, scope)) for target in staying}
    for target in leaving:
        for real, pieces in _by_file(recipes.pieces(target, scope)).items():
            if real not in used and os.path.isfile(real):
                edit = plan.file(pieces[0].path)
                # A broken file that never named us is no reason to stop.
                if b"memskill" in (edit.after or b"") and (stripped := _without(pieces, edit.after)) != edit.after:
                    edit.after = plan.ledger.original(real, stripped)
        if os.path.realpath(folder := recipes.skills_folder(target, scope)) not in used:
            skills.remove(plan, folder)
        plan.ledger.note(scope, target.name, wired=False)

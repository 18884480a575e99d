"""Putting a client's pieces into a plan, and taking them out."""

from __future__ import annotations

import os

from memskill.agents.install import presence, program, recipes, skills, targets
from memskill.agents.install.pieces import Piece
from memskill.agents.install.plan import Plan, rewritten
from memskill.agents.install.targets import Target
from memskill.errors import RefusedError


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


def add_pieces(plan: Plan, target: Target, scope: str) -> None:
    for real, pieces in _by_file(recipes.pieces(target, scope)).items():
        _check_link(pieces[0], real, scope)
        edit = plan.file(pieces[0].path)
        before, edit.after = edit.after, _with(pieces, edit.after)
        if edit.after != before and _without(pieces, before) == before:
            plan.ledger.keep_original(real, _without(pieces, edit.after), before)
    plan.ledger.note(scope, target.name, wired=True)


def add(plan: Plan, target: Target, scope: str) -> None:
    scope = targets.level(target, scope)
    add_pieces(plan, target, scope)
    skills.add(plan, recipes.skills_folder(target, scope))
    plan.warn(*program.doubts(scope))


def remove(plan: Plan, leaving: list[Target], scope: str) -> None:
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

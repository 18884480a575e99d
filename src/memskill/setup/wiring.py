"""Putting a client's pieces into its files and taking them out, and reading what is wired and approved there.

What the user has approved or turned off in a client is only ever read: approving is for the user.
"""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from memskill.adapters import targets
from memskill.adapters.configs import Config
from memskill.adapters.targets import TARGETS, USER, ClientTarget
from memskill.errors import FormatError, RefusedError
from memskill.setup import pieces
from memskill.setup.edits import EditPlan, Ledger, rewritten
from memskill.setup.pieces import HookEntries, Piece
from memskill.storage import files, repository


def _by_file(target: ClientTarget, scope: str) -> dict[str, list[Piece]]:
    grouped: dict[str, list[Piece]] = {}
    for piece in pieces.of(target, scope):
        grouped.setdefault(os.path.realpath(piece.path), []).append(piece)
    return grouped


def _without(ours: list[Piece], data: bytes | None) -> bytes | None:
    def strip(text: str | None) -> str | None:
        for piece in reversed(ours):
            text = None if text is None else piece.remove(text)
        return text

    return rewritten(ours[0].path, data, strip)


def _check_link(path: str, real: str, scope: str) -> None:
    """A cloned project chooses its own symlinks, and must not get us to append to a shell profile or to make one."""
    suffix = os.path.splitext(path)[1]
    is_the_projects = real.startswith(os.path.join(scope, "")) and ".git" not in real.split(os.sep)
    if scope and not is_the_projects and not os.path.splitext(real)[1].startswith(suffix):
        raise RefusedError(f"{path} links to {real}, which is no {suffix} file. Remove the link first.")


def add(plan: EditPlan, target: ClientTarget, scope: str) -> None:
    for real, ours in _by_file(target, scope).items():
        _check_link(ours[0].path, real, scope)
        edit = plan.file(ours[0].path)
        before = edit.after
        for piece in ours:
            plan.rewrite(piece.path, piece.add)
        if edit.after != before and _without(ours, before) == before:
            plan.ledger.keep_original(real, _without(ours, edit.after), before)
    plan.ledger.note(scope, target.name, wired=True)


def remove(plan: EditPlan, target: ClientTarget, scope: str, staying: list[ClientTarget]) -> None:
    used = {real for other in staying for real in _by_file(other, scope)}
    for real, ours in _by_file(target, scope).items():
        if real not in used and os.path.isfile(real):
            edit = plan.file(ours[0].path)
            # A broken file that never named us is no reason to stop.
            if b"memskill" in (edit.after or b"") and (stripped := _without(ours, edit.after)) != edit.after:
                edit.after = plan.ledger.original(real, stripped)
    plan.ledger.note(scope, target.name, wired=False)


def _has_hooks(target: ClientTarget, scope: str) -> bool:
    piece = pieces.hooks(target, scope)
    try:
        data = files.read(piece.path)
    except OSError:
        return False
    if not data or b"memskill" not in data:
        return False
    try:
        return _without([piece], data) != data
    except FormatError:
        return True  # it names us and cannot be read, which whoever asks has to report


def wired(scope: str, ledger: Ledger) -> list[ClientTarget]:
    """The files count as well as the ledger, since a teammate may have committed them."""
    return [
        target
        for target in TARGETS.values()
        if targets.level(target, scope) == scope
        and (target.name in ledger.wired.get(scope, []) or _has_hooks(target, scope))
    ]


def around(project: str, ledger: Ledger) -> list[tuple[ClientTarget, str]]:
    """All that is wired for work in a project, at either level."""
    return [(target, scope) for scope in dict.fromkeys([project, USER]) for target in wired(scope, ledger)]


def _settings(path: str) -> Config:
    return Config(path, (files.read(path) or b"").decode("utf-8-sig", "replace"))


def _tables(config: Config, *path: str) -> dict[str, dict[str, Any]]:
    return {name: value for name, value in config.get(path, dict).items() if isinstance(value, dict)}


def _codex(target: ClientTarget, scope: str) -> str:
    own = _settings(targets.path(target, USER, "config.toml"))
    if scope:
        repo = repository.around(scope)
        roots = (scope, os.path.dirname(repo.common) if repo else scope)  # a worktree has its repository's trust
        projects = {os.path.realpath(name): value for name, value in _tables(own, "projects").items()}
        if all(projects.get(root, {}).get("trust_level") != "trusted" for root in roots):
            return "Codex does not trust this project, so it ignores the project's hooks and server."
    piece = pieces.hooks(target, scope)
    places = piece.found(_settings(piece.path)) if isinstance(piece, HookEntries) else []
    approved = {
        (os.path.realpath(key.rsplit(":", 3)[0]), *key.rsplit(":", 3)[1:])
        for key, state in _tables(own, "hooks", "state").items()
        if state.get("trusted_hash") and state.get("enabled") is not False
    }
    waiting = []
    for _, event, group, *within in places:
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", str(event)).lower()
        if (os.path.realpath(piece.path), name, str(group), str(within[-1] if within else 0)) not in approved:
            waiting.append(str(event))
    return f"Codex has no approval for these hooks, so it skips them: {', '.join(waiting)}." if waiting else ""


def _claude_settings(target: ClientTarget, project: str) -> list[str]:
    """The files, with the one that wins first."""
    names = [(project, ".claude/settings.local.json"), (project, ".claude/settings.json")] if project else []
    return [targets.path(target, *each) for each in [*names, (USER, "settings.json")]]


def _claude(target: ClientTarget, project: str) -> str:
    for path in _claude_settings(target, project):
        if (disabled := _settings(path).data.get("disableAllHooks")) is not None:
            return f"{path} sets disableAllHooks." if disabled else ""
    return ""


def has_plugin(target: ClientTarget, project: str) -> bool:
    """Whether our plugin gives a client its hooks, server and skills already."""
    if target.name != "claude":
        return False
    for path in _claude_settings(target, project):
        with contextlib.suppress(FormatError, OSError):
            plugins = _settings(path).get(["enabledPlugins"], dict)
            if ours := [on for name, on in plugins.items() if name.startswith("memskill@")]:
                return any(ours)
    return False


def obstacle(target: ClientTarget, scope: str, project: str) -> tuple[str, str] | None:
    """What holds back, in a project, the hooks that are wired in a scope, and what to do. Not all can be read."""
    if target.name == "codex" and (found := _codex(target, scope)):
        return found, "Start `codex` here, trust the project, and approve the hooks on its review screen."
    if target.name == "claude" and (found := _claude(target, project)):
        return found, "Remove that setting."
    return None

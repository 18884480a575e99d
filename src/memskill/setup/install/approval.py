"""What the user has approved or turned off in a client. It is only ever read: approving is for the user."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from memskill.adapters import targets
from memskill.adapters.configs import Config
from memskill.adapters.targets import USER, ClientTarget
from memskill.errors import FormatError
from memskill.setup.install import recipes
from memskill.setup.install.pieces import Hooks
from memskill.storage import files, repository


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
    piece = recipes.hooks(target, scope)
    places = piece.found(_settings(piece.path)) if isinstance(piece, Hooks) else []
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
    for path in _claude_settings(target, project) if target.name == "claude" else []:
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

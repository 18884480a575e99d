"""Where each client keeps its settings, at each level."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from memskill.entry import Value
from memskill.errors import UsageError

USER = ""  # a scope is a project's folder, or this


class ClientFiles(Value):
    """Relative to the project, or at user level to the client's own folder."""

    hooks: str
    server: str
    skills: str
    instructions: str = ""


class ClientTarget(Value):
    name: str
    title: str
    folder: str  # its own, in the home
    variable: tuple[str, ...] = ()  # the environment variable that moves it, and the path below that
    signs: tuple[str, ...] = ()  # in a project that uses it
    project: ClientFiles | None = None
    user: ClientFiles
    hooks: str  # their shape: `nested`, `flat`, `copilot`, `direct` (no shell) or `plugin`
    servers: str = "mcpServers"
    second: int = 1  # in its unit of time
    matchers: tuple[tuple[str, str], ...] = ()
    clears_environment: bool = False  # whether its servers start without the user's variables
    approve: str = ""
    packages: tuple[str, ...] = ()  # its names on npm
    oldest: str = ""  # by its release notes, the first version that takes our hooks or plugin
    newest_major: int = 0  # the last that we were run with


_SKILLS, _USER_SKILLS = ".agents/skills", "~/.agents/skills"

TARGETS = {
    target.name: target
    for target in (
        ClientTarget(
            name="claude",
            title="Claude Code",
            packages=("@anthropic-ai/claude-code",),
            oldest="2.0.43",
            newest_major=2,
            folder="~/.claude",
            variable=("CLAUDE_CONFIG_DIR",),
            signs=(".claude",),
            project=ClientFiles(
                hooks=".claude/settings.json", server=".mcp.json", skills=".claude/skills", instructions="CLAUDE.md"
            ),
            user=ClientFiles(hooks="settings.json", server="~/.claude.json", skills="skills", instructions="CLAUDE.md"),
            hooks="nested",
            # A command that fails in a pipe still exits 0, so it arrives as a success.
            matchers=(
                ("PostToolUse", "Bash|PowerShell|Skill|Read|Edit|Write|MultiEdit|NotebookEdit"),
                ("PostToolUseFailure", "Bash|PowerShell"),
                ("PreToolUse", "Bash|PowerShell|Write"),
            ),
            approve="trust the folder and allow the memskill server when it asks. "
            "With -p, add --allowedTools mcp__memskill.",
        ),
        ClientTarget(
            name="codex",
            title="Codex",
            packages=("@openai/codex",),
            oldest="0.124.0",
            folder="~/.codex",
            variable=("CODEX_HOME",),
            signs=(".codex",),
            project=ClientFiles(hooks=".codex/hooks.json", server=".codex/config.toml", skills=_SKILLS),
            user=ClientFiles(hooks="hooks.json", server="config.toml", skills=_USER_SKILLS, instructions="AGENTS.md"),
            hooks="nested",
            servers="mcp_servers",
            clears_environment=True,
            approve="start `codex`, trust the project, and approve the memskill hooks on its review screen. "
            "Until then it skips them in silence.",
        ),
        ClientTarget(
            name="gemini",
            title="Gemini CLI",
            packages=("@google/gemini-cli",),
            oldest="0.26.0",
            folder="~/.gemini",
            variable=("GEMINI_CLI_HOME", ".gemini"),
            signs=(".gemini",),
            project=ClientFiles(
                hooks=".gemini/settings.json", server=".gemini/settings.json", skills=_SKILLS, instructions="GEMINI.md"
            ),
            user=ClientFiles(
                hooks="settings.json", server="settings.json", skills=_USER_SKILLS, instructions="GEMINI.md"
            ),
            hooks="nested",
            second=1000,
            matchers=(("PreCompress", "manual"), ("BeforeTool", "run_shell_command|write_file|invoke_agent")),
            approve="trust the folder and allow the memskill tools when it asks. "
            "With -p, it hides them unless a rule in ~/.gemini/policies allows the server memskill.",
        ),
        ClientTarget(
            name="copilot",
            title="Copilot CLI",
            packages=("@github/copilot",),
            oldest="1.0.11",
            newest_major=1,
            folder="~/.copilot",
            variable=("COPILOT_HOME",),
            signs=(".github/copilot-instructions.md", ".github/hooks"),
            project=ClientFiles(hooks=".github/hooks/memskill.json", server=".mcp.json", skills=_SKILLS),
            user=ClientFiles(
                hooks="hooks/memskill.json",
                server="mcp-config.json",
                skills=_USER_SKILLS,
                instructions="copilot-instructions.md",
            ),
            hooks="copilot",
            clears_environment=True,
            approve="trust the folder and allow the memskill tools when it asks.",
        ),
        ClientTarget(
            name="opencode",
            title="OpenCode",
            packages=("opencode-ai", "@opencode/cli"),
            oldest="1.3.4",
            newest_major=2,
            folder="~/.config/opencode",
            variable=("XDG_CONFIG_HOME", "opencode"),
            signs=(".opencode", "opencode.json", "opencode.jsonc"),
            project=ClientFiles(hooks=".opencode/plugins/memskill.js", server="opencode.json", skills=_SKILLS),
            user=ClientFiles(
                hooks="plugins/memskill.js", server="opencode.json", skills=_USER_SKILLS, instructions="AGENTS.md"
            ),
            hooks="plugin",
            servers="mcp",
        ),
        ClientTarget(
            name="cursor",
            title="Cursor",
            folder="~/.cursor",
            signs=(".cursor",),
            project=ClientFiles(hooks=".cursor/hooks.json", server=".cursor/mcp.json", skills=_SKILLS),
            user=ClientFiles(hooks="hooks.json", server="mcp.json", skills=_USER_SKILLS),
            hooks="flat",
            clears_environment=True,
            approve="trust the workspace, and turn the memskill server on in its MCP settings.",
        ),
        ClientTarget(
            name="hermes",
            title="Hermes",
            folder="~/.hermes",
            variable=("HERMES_HOME",),
            user=ClientFiles(hooks="config.yaml", server="config.yaml", skills="skills"),
            hooks="direct",
            servers="mcp_servers",
            clears_environment=True,
            approve="consent to each memskill hook when it asks.",
        ),
    )
}


def named(names: Sequence[str]) -> list[ClientTarget]:
    for name in names:
        if name not in TARGETS:
            raise UsageError(f"There is no client {name!r}. The clients are: {', '.join(TARGETS)}.")
    return [TARGETS[name] for name in dict.fromkeys(names)]


def _moved(target: ClientTarget) -> str:
    chosen = os.environ.get(target.variable[0]) if target.variable else None
    return os.path.join(os.path.abspath(os.path.expanduser(chosen)), *target.variable[1:]) if chosen else ""


def own_folder(target: ClientTarget) -> str:
    folder = target.folder
    if target.name == "hermes" and sys.platform == "win32":
        folder = os.path.join(os.environ.get("LOCALAPPDATA") or "~/AppData/Local", "hermes")
    return _moved(target) or os.path.normpath(os.path.expanduser(folder))


def path(target: ClientTarget, scope: str, name: str) -> str:
    if name == "~/.claude.json" and _moved(target):
        name = ".claude.json"
    full = os.path.normpath(os.path.join(scope or own_folder(target), os.path.expanduser(name)))
    return f"{full}c" if name == "opencode.json" and os.path.exists(f"{full}c") else full


def files(target: ClientTarget, scope: str) -> ClientFiles:
    return target.project if scope and target.project else target.user


def level(target: ClientTarget, scope: str) -> str:
    """The scope that a client is really wired in, since Hermes reads no settings from a project."""
    return scope if target.project else USER


def detected(project: str) -> list[ClientTarget]:
    """The clients that have a folder in the home or the project. None is ever run to find out."""
    home = os.path.join(os.path.normpath(os.path.expanduser("~")), "")

    def is_used(target: ClientTarget) -> bool:
        folder = own_folder(target)
        in_project = bool(project) and any(os.path.exists(os.path.join(project, sign)) for sign in target.signs)
        # A variable that outlived a change of HOME leads to another account's settings, which are not ours to find.
        return in_project or (folder.startswith(home) and os.path.isdir(folder))

    return list(filter(is_used, TARGETS.values()))

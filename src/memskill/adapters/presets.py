"""How each client is run for one answer: with no tools, hooks, MCP servers or saved session.

The user's own configuration is still read, since that is what chooses the provider and signs in to it.
"""

from __future__ import annotations

import glob
import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from memskill.adapters.targets import TARGETS, own_folder
from memskill.storage import files

Schema = Mapping[str, Any]


class Output(Protocol):
    @property
    def output(self) -> str: ...

    @property
    def errors(self) -> str: ...

    def checked(self, complaint: str = "") -> str: ...


# Takes the command, more variables for its environment, and its standard input.
Run = Callable[[Sequence[str], Mapping[str, str], str], Output]

# In place of a client's own instructions, which are long and about writing code.
_ROLE = "You read text and answer with one JSON object, as the request says."
_CODEX_FEATURES = (
    *("hooks", "plugins", "apps", "memories", "multi_agent", "goals", "shell_tool", "unified_exec", "shell_snapshot"),
    *("view_image", "image_generation", "browser_use", "computer_use", "sleep_tool", "tool_suggest"),
    "unbounded_connection_retries",
)
_CODEX_TOOL_KEYS = ("tool_mode", "multi_agent_version", "apply_patch_tool_type", "supports_search_tool")
_GEMINI_SETTINGS = {
    "tools": {"core": [], "discoveryCommand": ""},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False},
}


def _object(printed: str) -> dict[str, Any]:
    """The JSON object that a client printed, after any lines of its log."""
    with suppress(ValueError):
        found = json.JSONDecoder().raw_decode(printed, f"\n{printed}".index("\n{"))[0]
        return dict(found)
    return {}


def _model(name: str) -> list[str]:
    return ["--model", name] if name else []


def _claude(run: Run, folder: str, model: str, request: str, schema: Schema) -> str:
    words = ["claude", "--print", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
    words += ["--system-prompt", _ROLE, "--output-format", "json", "--json-schema", json.dumps(schema), *_model(model)]
    # Or it would attach each file that the conversation names after an `@`.
    printed = run(words, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}, request)
    result = _object(printed.output)
    printed.checked(str(result.get("result") or result.get("subtype")) if result.get("is_error") else "")
    return json.dumps(result["structured_output"]) if result.get("structured_output") else str(result.get("result"))


def _codex(run: Run, folder: str, model: str, request: str, schema: Schema) -> str:
    schema_file, role_file = os.path.join(folder, "schema.json"), os.path.join(folder, "role.md")
    files.write(schema_file, json.dumps(schema).encode(), sync=False)
    files.write(role_file, _ROLE.encode(), sync=False)
    servers = ", ".join(f"{json.dumps(name)} = {{enabled = false}}" for name in _codex_servers())
    config = [f"features.{name}=false" for name in _CODEX_FEATURES]
    config += [f"mcp_servers={{{servers}}}", "notify=[]", 'web_search="disabled"', "project_doc_max_bytes=0"]
    config += ['model_reasoning_effort="low"', f"model_instructions_file={json.dumps(role_file, ensure_ascii=False)}"]
    config += ["agents.enabled=false", "skills.include_instructions=false", *_codex_catalog(run, folder)]
    config += ["tools.experimental_request_user_input.enabled=false", "tools.update_plan.enabled=false"]
    words = ["codex", "exec", "--ephemeral", "--sandbox", "read-only", "--skip-git-repo-check", *_model(model)]
    words += ["--output-schema", schema_file, *(word for each in config for word in ("-c", each)), "-"]
    # With no place to run anything, it offers no tool that needs one.
    return run(words, {"CODEX_EXEC_SERVER_URL": "none"}, request).checked()


def _codex_catalog(run: Run, folder: str) -> list[str]:
    """Some tools come with a model, and no setting takes them away. So it gets its own list of models without them."""
    models = _object(run(["codex", "debug", "models"], {}, "").output).get("models")
    if not isinstance(models, list):
        return []
    bare = [{key: value for key, value in each.items() if key not in _CODEX_TOOL_KEYS} for each in models]
    path = os.path.join(folder, "models.json")
    files.write_state(path, {"models": [each | {"experimental_supported_tools": []} for each in bare]}, sync=False)
    return [f"model_catalog_json={json.dumps(path, ensure_ascii=False)}"]


def _codex_servers() -> list[str]:
    """No option turns them all off, so each is named."""
    home = own_folder(TARGETS["codex"])
    names: list[str] = []
    for path in ("/etc/codex/config.toml", os.path.join(home, "config.toml")):
        # Codex says itself what is wrong with its file.
        with suppress(ValueError, TypeError, OSError):
            names += tomllib.loads((files.read(path) or b"").decode()).get("mcp_servers", {})
    return list(dict.fromkeys(names))


def _gemini(run: Run, folder: str, model: str, request: str, schema: Schema) -> str:
    """The folder's own settings go over the user's. It has no option for a schema, which the request spells out."""
    role_file = os.path.join(folder, ".gemini", "system.md")
    files.write_state(os.path.join(folder, ".gemini", "settings.json"), _GEMINI_SETTINGS, sync=False)
    files.write(role_file, _ROLE.encode(), sync=False)
    words = ["gemini", "--extensions", "none", "--allowed-mcp-server-names", "memskill-allows-none", *_model(model)]
    variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": role_file}
    try:
        # An `@` would have it read a file.
        escaped = re.sub(r"(?<!\\)@", r"\\@", request)
        printed = run([*words, "--output-format", "json", "--prompt", ""], variables, escaped)
    finally:
        _forget_gemini_sessions(folder)
    result = _object(printed.output) or _object(printed.errors)
    printed.checked(str(result["error"].get("message")) if isinstance(result.get("error"), dict) else "")
    return re.sub(r"\\+@", "@", str(result.get("response")))


def _forget_gemini_sessions(folder: str) -> None:
    """It saves every session, in a folder that names the one it ran in."""
    home = own_folder(TARGETS["gemini"])
    for mark in glob.glob(os.path.join(glob.escape(home), "tmp", "*", ".project_root")):
        named = os.fsdecode(files.read(mark) or b"").strip()
        if named and os.path.normcase(os.path.realpath(named)) == os.path.normcase(os.path.realpath(folder)):
            files.remove_git_files(os.path.join(os.path.dirname(mark), "chats"))
            files.remove(os.path.join(os.path.dirname(mark), "logs.json"))


PRESETS = {"claude": _claude, "codex": _codex, "gemini": _gemini}

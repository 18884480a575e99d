"""What is written works where it is read: on another machine, in a shell, with or without memskill."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile

import pytest
from support import as_user, git, read, snapshot, write

from memskill import Vault
from memskill.adapters.clients import CLIENTS


def hook_lines(folder):
    texts = (data.decode() for name, data in snapshot(folder).items() if name.endswith(".json"))
    return [json.loads(line) for text in texts for line in re.findall(r'"(?:command|bash)": (".* hook .*")', text)]


def in_shell(line, prompt="", **env):
    payload = json.dumps({"session_id": "s1", "cwd": os.getcwd(), "prompt": prompt})
    done = subprocess.run(
        ["sh", "-c", line], input=payload, env=os.environ | env, capture_output=True, encoding="utf-8", check=False
    )
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def in_environment(home, bare_path, monkeypatch):
    """Run from a virtual environment that is not on the PATH, in a folder that has a space."""
    prefix = home / "My Tools/venv"
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(prefix / "bin"))
    monkeypatch.setattr(tempfile, "gettempdir", lambda: str(home / "tmp"))
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(shutil.which("memskill"), prefix / "bin")
    monkeypatch.setenv("PATH", bare_path)
    return prefix


def test_what_is_committed_says_nothing_of_this_machine(memskill, repo, in_environment, tmp_path):
    assert "memskill is not on the PATH" in memskill("install", *CLIENTS)
    for name, data in snapshot(repo).items():
        assert not any(os.fsencode(path) in data for path in (tmp_path, os.path.dirname(sys.executable))), name


def test_committed_hooks_do_nothing_where_there_is_no_memskill(memskill, repo, bare_path):
    memskill("install", *CLIENTS)
    lines = hook_lines(repo)
    assert len(lines) == sum(len(CLIENTS[name].events) for name in ("claude", "codex", "gemini", "copilot", "cursor"))
    for line in lines:
        status, output, complaint = in_shell(line, PATH=bare_path)
        # Cursor goes on after any status but 2, and only Gemini shows the complaint of a hook that exits 0.
        assert (status, output) == (127 if "hook cursor" in line else 0, "")
        assert not (complaint and "hook gemini" in line)
    assert "required" not in read(".codex/config.toml")  # it would keep Codex from starting


def test_a_teammates_clone_recalls_after_init_and_stays_clean(memskill, repo, tmp_path, monkeypatch):
    memskill("init", "--shared", "--no-model", "--client", "claude", "--client", "codex")
    Vault.open(repo / ".memory").remember("Deploy the staging cluster with helmfile")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Add memory")
    git(tmp_path, "clone", "-q", repo, "clone")
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.setenv("MEMSKILL_HOME", str(tmp_path / "teammate"))
    assert "Already wired: Claude Code, Codex" in as_user("init", "--no-model").stdout
    (line,) = (line for line in hook_lines(".claude") if "UserPromptSubmit" in line)
    assert "with helmfile" in in_shell(line, "how do I deploy the staging cluster?")[1]
    assert git(".", "status", "--porcelain") == ""


def test_a_home_with_a_space(memskill, vault, home, in_environment, monkeypatch):
    monkeypatch.setenv("HOME", str(spaced := home / "O'Neil José"))
    vault.remember("Deploy the staging cluster with helmfile")
    memskill("install", "claude", "hermes", "--user")
    program = str(in_environment / "bin/memskill")
    assert json.loads(read(spaced / ".claude.json"))["mcpServers"]["memskill"]["command"] == program
    assert (spaced / ".claude.json").stat().st_mode & 0o777 == 0o600
    (line,) = (line for line in hook_lines(spaced / ".claude") if "UserPromptSubmit" in line)
    assert "with helmfile" in in_shell(line, "how do I deploy the staging cluster?")[1]
    assert memskill("install", "claude", "hermes", "--user").startswith("Already wired")
    memskill("uninstall", "claude", "hermes")
    assert snapshot(spaced) == {}


def test_a_temporary_copy_is_never_named(memskill, home, in_environment, monkeypatch):
    monkeypatch.setattr(tempfile, "gettempdir", lambda: str(in_environment.parent))
    assert "runs from a temporary folder" in memskill("install", "claude")
    assert all(line.startswith("memskill hook") for line in hook_lines(home / ".claude"))
    assert "My Tools" not in read(home / ".claude.json")


@pytest.mark.parametrize("level", [(), ("--user",)], ids=["project", "user"])
def test_nothing_is_approved_for_the_user(memskill, repo, home, level):
    said = memskill("install", *CLIENTS, *level)
    written = snapshot(repo) | {name: data for name, data in snapshot(home).items() if name.startswith(".")}
    for name, data in written.items():
        if not name.endswith(".md"):
            text = name + data.decode().replace(str(home), "")
            assert not re.search(r"(?i)trust|approv|allow|accept|permission|enabled|enableAll", text)
    assert "approve the memskill hooks on its review screen" in said
    assert "In Hermes, consent to each memskill hook" in said


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/memskill.js"),
        ("hermes", "HERMES_HOME", "config.yaml"),
    ],
)
def test_a_clients_own_variable_moves_its_folder(memskill, home, monkeypatch, client, variable, file):
    monkeypatch.setenv(variable, str(home / "moved"))
    memskill("install", client)
    assert "memskill" in read(home / "moved" / file)
    assert {path.name for path in home.iterdir()} <= {"moved", "memskill", ".agents"}


def test_new_instruction_files_hide_none_that_were_there(memskill, repo):
    write("CLAUDE.md", "Use tabs.\n")
    write("GEMINI.md", "See @AGENTS.md\n")
    memskill("install", "claude", "gemini", "opencode")
    assert "The other instructions are in `CLAUDE.md`" in read("AGENTS.md")
    assert read("CLAUDE.md") == "Use tabs.\n\n<!-- memskill:begin -->\n@AGENTS.md\n<!-- memskill:end -->\n"
    assert read("GEMINI.md") == "See @AGENTS.md\n"
    assert "$schema" in json.loads(read("opencode.json"))  # or OpenCode adds it, and git status shows a change


@pytest.mark.parametrize(
    "arguments", [["install"], ["install", "emacs"], ["uninstall"], ["uninstall", "claude", "--all"]], ids=" ".join
)
def test_bad_usage_names_the_clients(memskill, home, arguments):
    assert "claude, codex, gemini" in memskill(*arguments, status=2)
    assert not list(home.iterdir())

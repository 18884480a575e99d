"""What differs between systems: shells, builds of onnxruntime, and the spelling of a path."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest
from packaging.requirements import Requirement
from support import ROOT, read, write

from memskill import Vault
from memskill.adapters import clients, targets
from memskill.setup import pieces, program
from memskill.storage import places

SHELLS = {
    "sh": ["-c"],
    "bash": ["-c"],
    "pwsh": ["-NoProfile", "-NonInteractive", "-Command"],
    "powershell": ["-NoProfile", "-NonInteractive", "-Command"],
}
RULE = "Deploy with helmfile, never by hand — café rule"


@pytest.fixture(params=SHELLS)
def shell(request):
    if not (found := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")

    def run(line, payload, **env):
        command, env = [found, *SHELLS[request.param], line], os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1"} | env
        return subprocess.run(command, input=payload, env=env, capture_output=True, encoding="utf-8", check=False)

    return run


def line_of(client, event, scope):
    hook = pieces.hooks(targets.TARGETS[client], scope).events[event]
    return hook.get("hooks", [hook])[0].get("command") or hook["powershell"]


@pytest.mark.parametrize(("client", "event"), [("claude", "SessionStart"), ("gemini", "BeforeAgent")])
def test_a_projects_line_works_in_every_shell_and_fails_in_none(client, event, shell, vault, project, bare_path):
    vault.remember(RULE)
    line, payload = line_of(client, event, str(project)), json.dumps({"session_id": "s1", "prompt": "Deploy it"})
    done = shell(line, payload, PATH=os.pathsep.join((os.environ["PATH"], sysconfig.get_path("scripts"))))
    assert (done.returncode, done.stderr) == (0, "")
    assert RULE in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    missing = shell(line, payload, PATH=bare_path)
    assert (missing.returncode, missing.stdout) == (0, "")
    assert client != "gemini" or missing.stderr == ""  # which it would show to the user


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize("folder", ["Jo O'Brien (x86)", "a $b"])
def test_a_path_that_needs_quotes_is_run_and_known_again(folder, shell, tmp_path):
    write(path := tmp_path / folder / "memskill", '#!/bin/sh\necho "$@"; cat\n')
    path.chmod(0o755)
    line = program.for_any_shell([str(path), "hook", "claude", "Stop"]) + program.GUARD
    assert shell(line, "{}").stdout.split() == ["hook", "claude", "Stop", "{}"]
    assert program.arguments(line) == ["hook", "claude", "Stop"]


@pytest.mark.skipif(sys.platform == "win32", reason="there it pipes the payload")
def test_cursor_can_add_its_payload_to_the_line(vault, project):
    vault.remember(RULE)
    payload = json.dumps({"conversation_id": "c1", "workspace_roots": [str(project)]})
    line = f"{line_of('cursor', 'sessionStart', str(project))} <<'END'\n{payload}\nEND"
    assert RULE in subprocess.check_output(["sh", "-c", line], stdin=subprocess.DEVNULL, encoding="utf-8")


def test_what_clients_send_and_keep_on_windows(memskill, project, monkeypatch, tmp_path):
    event = clients.read_event(clients.CLIENTS["cursor"], "sessionStart", {"workspace_roots": ["/c:/Users/me/app"]})
    assert event.cwd == "c:/Users/me/app"
    memskill("install", "claude")
    hooks = json.loads(read(".claude/settings.json"))["hooks"]
    for name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        assert "PowerShell" in hooks[name][0]["matcher"].split("|")
    call = {"tool_name": "PowerShell", "tool_input": {"command": "git push --force"}}
    assert clients.read_event(clients.CLIENTS["claude"], "PreToolUse", call).action.command == "git push --force"
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        folder = targets.own_folder(targets.TARGETS["hermes"])
    assert folder == str(tmp_path / "hermes")


def test_a_path_typed_in_another_case_is_the_same_vault(tmp_path, monkeypatch):
    vault = Vault.init(tmp_path / "Café Notes", model=False)
    typed = tmp_path / "cafe\u0301 NOTES"
    if sys.platform == "win32":
        typed = tmp_path / "café NOTES"
    elif not typed.exists():
        # This disk tells them apart, so it is made to answer as a Mac's does.
        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr(os.path, "lexists", lambda path: True)
    named = places.named(typed)
    monkeypatch.undo()
    assert named.root == str(vault.path)


@pytest.mark.parametrize(
    ("system", "machine", "darwin", "python", "has_build"),
    [
        ("linux", "x86_64", 0, "3.14", True),
        ("linux", "armv7l", 0, "3.12", False),
        ("linux", "x86_64", 0, "3.15", False),
        ("musl", "x86_64", 0, "3.12", False),
        ("win32", "AMD64", 0, "3.14", True),
        ("darwin", "x86_64", 24, "3.13", True),
        ("darwin", "x86_64", 24, "3.14", False),
        ("darwin", "arm64", 21, "3.12", True),
        ("darwin", "arm64", 21, "3.13", False),
        ("darwin", "arm64", 22, "3.14", False),
        ("darwin", "arm64", 23, "3.14", True),
    ],
)
def test_onnxruntime_is_asked_for_only_where_it_has_a_build(system, machine, darwin, python, has_build, monkeypatch):
    config = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    hook, metadata = runpy.run_path(str(ROOT / "hatch_build.py"))["Dependencies"](str(ROOT), config), {}
    monkeypatch.setattr(sysconfig, "get_config_var", lambda name: f"{machine}-pc-{system}")
    hook.update(metadata)
    there = {"sys_platform": system.replace("musl", "linux"), "platform_machine": machine, "python_version": python}
    there["platform_version"] = f"Darwin Kernel Version {darwin}.6.0: Mon Jul 29"
    wanted = map(Requirement, metadata["dependencies"])
    assert sum(each.name == "onnxruntime" and each.marker.evaluate(there) for each in wanted) == has_build


def test_without_onnxruntime_nothing_is_downloaded_and_the_reason_is_given(memskill, project, monkeypatch):
    from importlib.machinery import PathFinder

    find = PathFinder.find_spec
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    monkeypatch.setattr(
        PathFinder, "find_spec", lambda name, *more: None if name == "onnxruntime" else find(name, *more)
    )
    assert "it had no build for Python" in memskill("init", "--policy", "auto", "--client", "none")
    memskill("remember", "Install with pnpm")
    found = memskill("search", "pnpm", "--json")
    assert len(found["hits"]) == 1
    assert "it had no build for Python" in found["warnings"][0]["message"]
    assert "it had no build for Python" in memskill("doctor")

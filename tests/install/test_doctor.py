"""Each fault shows in `doctor`, and `--fix` mends those that need no decision."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import hook, read, run, write

from memskill.adapters import local_models
from memskill.adapters.clients import CLIENTS
from memskill.write.history import ChangeLog


@pytest.fixture
def doctor(memskill):
    """The checks, by name, as their status and words."""

    def examine(*options, status=0):
        found = {}
        for check in memskill("doctor", *options, "--json", status=status)["checks"]:
            found.setdefault(check["check"], []).append(f"{check['status']}: {check['message']} {check['fix'] or ''}")
        return {name: "\n".join(lines) for name, lines in found.items()}

    return examine


@pytest.fixture
def wired(memskill, repo):
    memskill("init", "--shared", "--no-model", "--client", "claude")
    return repo


def test_all_is_well_once_the_hook_has_fired(doctor, memskill, wired, disk):
    assert doctor()["claude.hook"].startswith("warning: Its hook has never fired here. In Claude Code, trust")
    hook("hello")
    before, log = disk(), memskill("log")
    checks = doctor()
    assert list(checks) == ["vault", "history", "index", "model", "claude.wiring", "claude.hook", "skills", "trial"]
    assert all(check.startswith("ok") for check in checks.values())
    assert "last fired just now" in checks["claude.hook"]
    assert memskill("doctor", "--fix", "--json")["fixed"] == []
    assert (disk(), memskill("log")) == (before, log)


@pytest.mark.parametrize("level", [(), ("--user",)], ids=["project", "user"])
def test_fresh_wiring_passes_for_every_client(doctor, memskill, vault, level):
    memskill("install", *CLIENTS, *level)
    checks = doctor()
    assert all(checks[f"{client}.wiring"].startswith("ok") for client in CLIENTS)


def test_fix_wires_no_new_client_and_makes_no_vault(doctor, repo, home, disk):
    (home / ".gemini").mkdir()
    before = disk()
    checks = doctor("--fix", status=1)
    assert checks["vault"] == "error: There is no vault here. Run `memskill init`."
    assert "Run `memskill install gemini`" in checks["gemini.wiring"]
    assert disk() == before


def test_fix_restores_what_another_tool_overwrote(doctor, wired):
    write(".claude/settings.json", '{"model": "opus"}')
    shutil.rmtree(".claude/skills/memskill-setup")
    checks = doctor(status=1)
    assert checks["claude.wiring"].startswith(f"error: Our entries are missing or differ in {wired}/.claude/settings")
    assert "missing: memskill-setup" in checks["skills"]
    checks = doctor("--fix")
    assert (checks["claude.wiring"][:2], checks["skills"][:2]) == ("ok", "ok")
    assert list(json.loads(read(".claude/settings.json"))) == ["model", "hooks"]


def test_fix_leaves_a_broken_file_alone(doctor, wired):
    write(".mcp.json", "{oops")
    assert ".mcp.json is not valid JSON" in doctor("--fix", status=1)["claude.wiring"]
    assert read(".mcp.json") == "{oops"


def test_a_command_that_clients_cannot_find(doctor, wired, launcher):
    launcher.unlink()
    assert doctor(status=1)["claude.command"].startswith("error")


def test_hooks_that_are_turned_off_or_failed(doctor, memskill, wired, monkeypatch):
    run("hook", "claude", stdin="{broken")
    memskill("config", "enabled", "false")
    monkeypatch.setenv("MEMSKILL_DISABLE", "1")
    write(".claude/settings.local.json", '{"disableAllHooks": true}')
    checks = doctor()
    assert all(cause in checks["hooks"] for cause in ("MEMSKILL_DISABLE", "config enabled true", "JSONDecodeError"))
    assert "sets disableAllHooks" in checks["claude.approval"]
    assert "JSONDecodeError" not in doctor("--fix")["hooks"]


def test_codexs_two_approvals_are_read_and_never_given(doctor, memskill, vault, project, home):
    memskill("install", "codex")
    assert "does not trust this project" in doctor("--fix")["codex.approval"]
    assert not (home / ".codex").exists()
    trust = f'[projects."{project}"]\ntrust_level = "trusted"\n'
    events = ("session_start", "subagent_start", "user_prompt_submit", "pre_tool_use", "post_tool_use")
    approvals = [
        f'[hooks.state."{project}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "sha256:1"\n'
        for event in [*events, "session_end", "stop"]
    ]
    write(home / ".codex/config.toml", "".join([trust, *approvals[:-1]]))
    assert "so it skips them: Stop." in doctor()["codex.approval"]
    write(home / ".codex/config.toml", "".join([trust, *approvals]))
    assert "codex.approval" not in doctor()


def test_fix_does_not_trust_a_cloned_vault(doctor, wired, home):
    shutil.rmtree(home / "memskill")
    assert "not set up on this machine" in doctor("--fix", status=1)["vault"]


def test_damaged_history(doctor, memskill, wired):
    for path in Path(memskill("status", "--json")["history"], "objects").glob("*/*"):
        path.unlink()
    assert doctor(status=1)["history"].startswith("error")


def test_no_git(doctor, wired, launcher, monkeypatch):
    monkeypatch.setenv("PATH", str(launcher.parent))
    checks = doctor(status=1)
    assert "Install git" in checks["history"]
    assert checks["trial"].startswith("error: In a scratch vault")


def test_the_trial_notices_an_undo_that_does_nothing(doctor, wired, monkeypatch):
    monkeypatch.setattr(ChangeLog, "undo", lambda *_: None)
    assert "an undo left its entry behind" in doctor(status=1)["trial"]


def test_state_that_cannot_be_written(doctor, repo, home):
    write(home / "memskill", "a file where a folder should be")
    assert "cannot be written" in doctor(status=1)["state"]


def test_the_model_is_really_loaded(doctor, memskill, models, project, tmp_path):
    memskill("init", "--client", "none")
    assert doctor()["model"] == f"ok: {local_models.DEFAULT} is ready. "
    write(tmp_path / "cut-short/model.onnx", b"\x08\x07")
    write(tmp_path / "cut-short/config.json", "{}")
    shutil.copy(local_models.ready(local_models.DEFAULT).tokenizer, tmp_path / "cut-short/tokenizer.json")
    memskill("config", "model", tmp_path / "cut-short")
    assert doctor(status=1)["model"].startswith("error: Cannot load")
    memskill("config", "model", "nobody/nothing")
    assert "is not downloaded. Run `memskill reindex`" in doctor()["model"]


def test_a_timeout_that_the_user_changed_is_no_fault_and_stays(doctor, memskill, vault):
    memskill("install", "claude", "copilot", "cursor")
    paths = (".claude/settings.json", ".github/hooks/memskill.json", ".cursor/hooks.json")
    for path in paths:
        write(path, read(path).replace(": 10", ": 45"))
    tuned = list(map(read, paths))
    assert "error" not in str(doctor())
    # The line of the first release is still known as ours.
    write(paths[0], tuned[0].replace("; exit 0", " 2>/dev/null || true"))
    doctor("--fix")
    assert list(map(read, paths)) == tuned


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are links")
@pytest.mark.parametrize(
    ("client", "program", "package", "version", "verdict"),
    [
        ("codex", "codex/bin/codex.js", "@openai/codex", "0.99.0", "error: Codex 0.99.0 is too old"),
        ("codex", "codex/bin/codex.js", "@openai/codex", "0.177.3", ""),
        ("codex", "codex/bin/codex.js", "another-program", "0.1.0", ""),
        ("opencode", "cli/bin/opencode.exe", "@opencode/cli", "3.0.1", "warning: OpenCode 3.0.1 is newer"),
        ("gemini", "Cellar/gemini-cli/0.9.0/bin/gemini", "", "", "error: Gemini CLI 0.9.0 is too old"),
    ],
)
def test_a_version_that_cannot_be_served(client, program, package, version, verdict, doctor, memskill, vault, launcher):
    program = launcher.parent / "installed" / program
    write(program, "never run")
    program.chmod(0o755)
    write(program.parent.parent / "package.json", json.dumps({"name": package, "version": version}))
    (launcher.parent / client).symlink_to(program)
    memskill("install", client)
    said = doctor(status=int("error" in verdict)).get(f"{client}.version", "")
    assert said.startswith(verdict) if verdict else not said


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_an_old_git_is_named(doctor, memskill, wired, launcher):
    write(launcher.parent / "git", '#!/bin/sh\n[ "$1" = --version ] && echo git version 2.25.1 || exit 129\n')
    (launcher.parent / "git").chmod(0o755)
    found = doctor(status=1)
    assert "needs git 2.28 or later, and this is 2.25" in found["history"]
    assert "needs git 2.34 or later" in found["git"]
    assert "Upgrade git" in found["trial"]

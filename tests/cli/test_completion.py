"""Tab, in the real shells."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from support import run, snapshot, write

from memskill.cli.app import app

# Each loads the script, and prints what Tab offers after `memskill config pol`.
DRIVERS = {
    "bash": "source ./script; COMP_WORDS=(memskill config pol); COMP_CWORD=2; _memskill_completion memskill; "
    'echo "${COMPREPLY[@]}"',
    "zsh": "compdef() { }; _describe() { print -r -- ${(P)3} }; source ./script; "
    "words=(memskill config pol); CURRENT=3; _memskill_completion; true",
    "fish": "source ./script; complete --do-complete 'memskill config pol'",
}


def offered(*words):
    return {
        each.value: each.help
        for each in ShellComplete(app, {}, "memskill", "").get_completions(list(words[:-1]), words[-1])
    }


@pytest.mark.parametrize("shell", DRIVERS)
def test_the_script_works_in_its_shell(shell, monkeypatch):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    write("script", run("completion", shell).stdout)
    done = subprocess.run([shell, "-c", DRIVERS[shell]], capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.startswith("policy"), done.stderr


def test_ids_settings_and_names_are_offered(vault):
    saved = vault.remember("Tulips want cold winters", category="garden")
    proposal = vault.remember("Roses want sun", propose=True).proposal
    before = snapshot(vault.path, without=())
    assert offered("show", "") == offered("remember", "x", "--supersedes", "") == {saved.entry.id: saved.entry.title}
    assert offered("show", "c") == {}
    assert saved.change in offered("undo", "")
    assert offered("inbox", "approve", "") == {proposal: "Roses want sun"}
    assert list(offered("move", saved.entry.id, "--category", "")) == ["garden"]
    assert list(offered("config", "policy", "")) == ["ask", "auto"]
    assert list(offered("install", "co")) == ["codex", "copilot"]
    assert list(offered("rem")) == ["remember"]
    assert snapshot(vault.path, without=()) == before


def test_with_no_vault_nothing_is_offered_and_nothing_is_said(project, capsys):
    assert offered("show", "") == offered("undo", "--vault", "nowhere", "") == {}
    assert capsys.readouterr() == ("", "")


def test_a_name_that_a_shell_would_run_is_not_offered(vault):
    write(vault.path / "knowledge-base/$(touch x).md", "## Tulips\n**Date:** 2026-01-01\nThey want cold winters\n")
    assert len(offered("show", "")) == 1
    assert offered("list", "--category", "") == {}

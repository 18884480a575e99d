"""A full disk, a read-only mount, damaged state, half a model and a moved vault: a clear message, and nothing lost."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ask, hook, hook_output, run, snapshot, titles, write

from memskill import MemskillError, Vault
from memskill.adapters import local_models
from memskill.adapters.local_models import find
from memskill.storage import files

TULIPS, QUESTION = "Tulips want cold winters", "do tulips need cold winters?"


@pytest.fixture
def own_mounts(tmp_path):
    command = ["unshare", "--map-root-user", "--mount"]
    trial = [*command, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True, check=False).returncode:
        pytest.skip("this system allows no mount namespace")
    return command


@pytest.mark.parametrize("vault_on", ["disk", "roomy"])
def test_a_full_disk_refuses_a_change_whole_wherever_the_room_ends(tmp_path, own_mounts, vault_on):
    (tmp_path / "disk").mkdir()
    places = [tmp_path / "disk", tmp_path / vault_on / "vault", tmp_path / "disk/state"]
    command = [*own_mounts, sys.executable, Path(__file__).with_name("full_disk.py"), *places]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    refusals = done.stdout.splitlines()
    assert len(refusals) > 5
    assert [each for each in refusals if not each.startswith("Nothing was changed") or "is full" not in each] == []


def test_a_vault_on_a_read_only_mount_is_recalled_and_refuses_a_write(vault, own_mounts):
    vault.remember(TULIPS)
    mounted = [*own_mounts, "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', str(vault.path)]
    assert TULIPS in hook(QUESTION, prefix=mounted)
    for command in (["remember", "Ferns"], ["undo"]):
        error = ask(*command, prefix=mounted, status=1)["error"]
        assert (error["code"], "Read-only file system" in error["message"]) == ("read-only", True)
    assert titles(vault.entries()) == [TULIPS]


@pytest.mark.parametrize("pattern", ["objects/??/*", "refs/heads/main", "HEAD"])
def test_garbage_in_history_is_explained_and_reading_goes_on(vault, home, pattern):
    vault.remember(TULIPS)
    history = next(home.glob("memskill/data/vaults/*/history.git"))
    for path in history.glob(pattern):
        path.unlink()
        write(path, "garbage")
    before = snapshot(vault.path, without=())
    for refused in (lambda: vault.remember("Roses"), vault.undo):
        with pytest.raises(MemskillError, match="move that folder away"):
            refused()
    assert titles(vault.recall(QUESTION).hits) == [TULIPS]
    assert snapshot(vault.path, without=()) == before


def test_a_conversation_starts_with_its_preferences_and_tells_of_a_damaged_history(vault, home):
    vault.remember("Answer in British English", type="preference")
    write(next(home.glob("memskill/data/vaults/*/history.git")) / "HEAD", "garbage")
    started = hook_output({"hook_event_name": "SessionStart"})
    assert "British" in started["hookSpecificOutput"]["additionalContext"]
    assert "move that folder away" in started["systemMessage"]


def test_garbage_in_private_state_stops_neither_a_recall_nor_a_write(vault, home):
    vault.remember(TULIPS)
    hook("hello")
    state = next(home.glob("memskill/data/vaults/*"))
    for path in (*state.glob("*.json"), state / "pending.json", state / "staging.json"):
        write(path, b"\0" * 50)
    assert TULIPS in hook(QUESTION)
    vault.remember("Roses")
    assert len(vault.entries()) == 2


def test_a_model_that_was_cut_short_is_named_and_search_goes_on_by_keywords(vault, models, tmp_path):
    vault.remember(TULIPS)
    whole, half = find(local_models.DEFAULT), tmp_path / "model"
    for path in (whole.config, whole.tokenizer):
        write(half / os.path.basename(path), Path(path).read_bytes())
    write(half / os.path.basename(whole.weights), files.read(whole.weights, 1_000_000))
    vault._access.settings.put("vault", {"model": str(half)})
    found = ask("search", "tulips")
    assert [hit["title"] for hit in found["hits"]] == [TULIPS]
    assert str(half) in found["warnings"][0]["message"]
    assert TULIPS in hook(QUESTION)
    assert ask("remember", "Roses")["outcome"] == "created"


def test_a_moved_vault_is_named_where_it_was_and_keeps_its_history_where_it_is(vault, home, tmp_path, monkeypatch):
    vault.remember(TULIPS)
    monkeypatch.chdir(home)
    old, new = vault.path, vault.path.rename(tmp_path / "moved")
    with pytest.raises(MemskillError, match="is gone"):
        vault.remember("Roses")
    assert "There is no folder" in run("list", "--vault", old, status=1).stderr
    assert hook_output({"prompt": QUESTION}, env={"MEMSKILL_VAULT": str(old)}) == {}
    assert not old.exists()
    assert "memskill init" in hook(QUESTION, cwd=new)
    moved = Vault.init(new, model=False)
    assert TULIPS in hook(QUESTION, cwd=new, session="next")
    moved.undo()
    assert moved.entries() == []


def test_a_rename_waits_for_a_program_that_has_the_file_open(tmp_path, monkeypatch):
    """As on Windows."""
    refusals, real = [PermissionError(), PermissionError()], os.replace

    def replace(*paths):
        if refusals:
            raise refusals.pop()
        real(*paths)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    files.write(str(tmp_path / "a"), b"new")
    assert (tmp_path / "a").read_bytes() == b"new"

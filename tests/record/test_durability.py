"""Crashes, other writers, a hostile git set-up, and a state folder that cannot be written."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ask, git, hook, read, run, snapshot, titles, write

from memskill import MemskillError, Vault

# Dies, with no clean-up, just before the nth call that changes the disk or starts git.
CRASHING_MOVE = """
import os, sys
from memskill import Vault

left = int(sys.argv[2])

def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.mkdir", "subprocess.Popen") or (event == "open" and arguments[1] == "x"):
        left -= 1
        if left == 0:
            os._exit(9)

vault = Vault.open(".")
vault.get(sys.argv[1])
sys.addaudithook(count)
vault.move(sys.argv[1], type="fact")
"""


def crash(entry, step):
    return subprocess.run([sys.executable, "-B", "-c", CRASHING_MOVE, entry.id, str(step)], check=False).returncode == 9


def history(home):
    return next((home / "memskill/data/vaults").glob("**/history.git"))


def test_a_change_to_several_files_is_whole_or_absent_after_a_crash_at_any_step(vault, home):
    entry = vault.remember("Deploy the shop with helm", title="Shop", category="workflow").entry
    vault.remember("Deploy the blog with helm", title="Blog", category="workflow")
    before = snapshot(vault.path)
    vault.move(entry.id, type="fact")
    after = snapshot(vault.path)
    vault.undo()
    outcomes = []
    while crash(entry, len(outcomes) + 1):
        assert sorted(titles(vault.entries())) == ["Blog", "Shop"]
        assert snapshot(vault.path) in (before, after)
        outcomes.append(snapshot(vault.path) == after)
        if outcomes[-1]:
            assert [change.op for change in vault.log(limit=2)] == ["move", "undo"]
            vault.undo()
    assert outcomes == sorted(outcomes)
    assert outcomes.count(False) > 3 < outcomes.count(True)
    git(home, "--git-dir", history(home), "fsck", "--strict")


def test_a_git_that_outlives_its_killed_writer_is_waited_for(vault, home, tmp_path):
    slow = 'case "$*" in *fast-import*) cat >"$0.in"; exec <"$0.in"; kill -9 $PPID; sleep 0.5;; esac\n'
    write(
        tmp_path / "bin/git",
        f'#!/bin/sh\n{slow}{shutil.which("git")} "$@" && test -f "$0.in" && touch "$0.ended"\nexit 0\n',
    )
    (tmp_path / "bin/git").chmod(0o755)
    run("remember", "Tulips", env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}, status=-9)
    assert titles(vault.entries()) == ["Tulips"]
    vault.remember("Roses")
    assert (tmp_path / "bin/git.ended").exists()
    assert [change.op for change in vault.log()] == ["write", "write", "init"]


def test_a_hand_edit_after_a_crash_survives_the_recovery(vault, home):
    entry = vault.remember("alpha", category="workflow").entry
    vault.remember("beta", category="workflow")
    step = 1
    while crash(entry, step) and not list(home.glob("memskill/data/vaults/*/pending.json")):
        vault.entries()
        step += 1
    path = vault.path / "knowledge-base/workflow.md"
    write(path, read(path) + "\n## gamma\nBy hand\n")
    assert {each.title: each.type for each in vault.entries()} == {"alpha": "fact", "beta": "lesson", "gamma": "lesson"}


def test_eight_processes_that_each_save_25_entries_lose_none(vault, home):
    vault.close()
    shutil.rmtree(home / "memskill/cache")
    script = (
        "import sys; from memskill import Vault; vault = Vault.open('.')\n"
        "vault.remember('the same')\n"
        "for n in range(25): vault.remember(f'{sys.argv[1]}x{n}', category='workflow')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, str(n)]) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert len(vault.entries()) == 201 == json.loads(read(vault.path / "knowledge-base/_index.json"))["totalEntries"]
    assert [change.op for change in vault.log(limit=0)] == ["write"] * 201 + ["init"]


def test_history_is_apart_from_the_users_git_whatever_their_set_up(repo, home):
    write(home / "hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    (home / "hooks/pre-commit").chmod(0o755)
    shutil.copy(home / "hooks/pre-commit", home / "hooks/reference-transaction")
    write(repo / "staged.py", "x\n")
    write(repo / ".gitignore", "memory/\n")
    git(repo, "add", "staged.py")
    write(home / ".gitconfig", f"[commit]\ngpgsign = true\n[core]\nhooksPath = {home}/hooks\nautocrlf = true\n")
    inherited = {"GIT_DIR": str(repo / ".git"), "GIT_INDEX_FILE": str(repo / ".git/index"), "GIT_WORK_TREE": str(repo)}
    run("init", "--policy", "auto", "--no-model", env=inherited)

    def users_git():
        return {path: path.read_bytes() for path in (repo / ".git").rglob("*") if path.is_file()}

    before = users_git()
    entry = ask("remember", "Tulips", "--type", "fact", env=inherited)["entry"]
    run("status", env=inherited)
    run("forget", entry, env=inherited)
    run("undo", env=inherited)
    assert users_git() == before
    kept = git(home, "--git-dir", history(home), "ls-tree", "-r", "--name-only", "main").split()
    assert "memory/tulips.md" in kept
    assert not {"README.md", "staged.py"} & set(kept)


def test_a_stale_git_lock_stops_nothing(vault, home):
    for name in ("index.lock", "HEAD.lock", "refs/heads/main.lock"):
        write(history(home) / name, "")
    assert vault.remember("Tulips").change == vault.log()[0].id


def test_a_damaged_history_is_explained_and_the_files_are_untouched(vault, home):
    vault.remember("Tulips")
    shutil.rmtree(history(home) / "objects")
    before = snapshot(vault.path, without=())
    with pytest.raises(MemskillError, match="move that folder away"):
        vault.remember("Roses")
    assert snapshot(vault.path, without=()) == before
    shutil.rmtree(history(home))
    vault.remember("Roses")
    assert len(vault.entries()) == 2


def test_without_git_only_what_loses_nothing_is_allowed(vault, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    saved = vault.remember("Tulips")
    assert (saved.outcome, saved.change, saved.warnings[0].code) == ("created", None, "no-history")
    with pytest.raises(MemskillError, match="Install git"):
        vault.forget(saved.entry.id)
    assert ask("remember", "Roses", status=1)["error"]["code"] == "history"


def test_two_branches_that_each_add_a_note_are_both_served_despite_the_markers(repo):
    vault = Vault.init(repo, model=False)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Memory")
    for branch, text in (("one", "Tulips want cold winters"), ("two", "Roses want deep watering")):
        git(repo, "checkout", "-qb", branch, "main")
        vault.remember(text, category="garden")
        git(repo, "add", ".")
        git(repo, "commit", "-qm", branch)
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "one")
    assert titles(vault.recall("tulips in cold winters").hits) == ["Tulips want cold winters"]
    assert [entry.status for entry in vault.entries()] == ["active"] * 2
    assert "knowledge-base/garden.md:1: an unresolved merge conflict" in run("status").stdout
    path = repo / "knowledge-base/garden.md"
    write(path, "".join(line for line in read(path).splitlines(True) if not line.startswith(("<<<", "===", ">>>"))))
    assert len({entry.id for entry in vault.entries()}) == 2
    assert titles(vault.recall("tulips in cold winters").hits) == ["Tulips want cold winters"]


def test_a_sync_clients_conflict_copy_is_reported_and_not_recalled(vault):
    entry = vault.remember("Tulips want cold winters", type="fact").entry
    copy = "memory/tulips (conflicted copy 2026-05-02).md"
    write(vault.path / copy, read(vault.path / entry.path).replace("cold", "warm"))
    assert [hit.entry for hit in vault.recall("tulips winters").hits] == [vault.get(entry.id)]
    assert [problem["path"] for problem in ask("status")["problems"]] == [copy]


def test_with_no_state_folder_reading_works_and_writing_explains(vault, tmp_path):
    vault.remember("Tulips want cold winters")
    write(tmp_path / "a-file", "")
    blocked = {"MEMSKILL_HOME": str(tmp_path / "a-file" / "state")}
    before = snapshot(vault.path, without=())
    assert len(ask("recall", "tulips", env=blocked)["hits"]) == 1
    assert ask("status", env=blocked)["entries"] == 1
    error = ask("remember", "Roses", env=blocked, status=1)["error"]
    assert error["code"] == "read-only"
    assert "MEMSKILL_HOME" in error["message"]
    assert snapshot(vault.path, without=()) == before


@pytest.fixture
def as_ordinary_user():
    """Root may write anywhere, so a test of permissions gives that power up."""
    if not hasattr(os, "geteuid"):
        pytest.skip("this system has no POSIX permissions")
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is not installed")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]


def test_a_sandbox_that_can_only_read_the_state_still_sees_fresh_edits(vault, home, as_ordinary_user):
    vault.remember("Tulips want cold winters")
    vault.close()
    subprocess.run(["chmod", "-R", "a-w", home / "memskill"], check=True)
    write(vault.path / "memory/roses.md", "Roses want deep watering\n")
    assert len(ask("search", "tulips roses", prefix=as_ordinary_user)["hits"]) == 2
    assert "Tulips" in hook("do tulips need cold winters?", prefix=as_ordinary_user)
    assert "sandbox" in run("remember", "Ferns", prefix=as_ordinary_user, status=1).stderr
    subprocess.run(["chmod", "-R", "u+w", home / "memskill"], check=True)


def test_a_read_only_vault_refuses_a_write_whole(vault, as_ordinary_user):
    before = snapshot(vault.path, without=())
    vault.path.chmod(0o555)
    assert "Nothing was changed" in run("remember", "Ferns", prefix=as_ordinary_user, status=1).stderr
    vault.path.chmod(0o755)
    assert vault.entries() == []
    assert snapshot(vault.path, without=()) == before

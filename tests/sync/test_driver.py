"""A vault in a project's repository, merged by plain git."""

import os
import subprocess
import sysconfig

import pytest
from support import at_terminal, git, holding, read, run, snapshot, write

from memskill import Vault


@pytest.fixture
def shared(repo, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    return Vault.init(repo / ".memory", policy="auto", model=False)


def commit(repo, switch=()):
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Remember")
    if switch:
        git(repo, "switch", "-q", *switch)


@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_branches_merge_by_entry(shared, repo, verb):
    run("install", "merge-driver")
    port, moved, secret = (
        shared.remember(text, category="workflow").entry.id for text in ("Port 1000", "Lint first", "Quokka wombat")
    )
    shared.remember("Begin", type="decision")
    commit(repo, ["-c", "side"])
    shared.remember("Store cents", type="decision")
    shared.edit(port, text="Port 2000")
    shared.edit(moved, text="Lint last")
    shared.edit(secret, text="Quokka wombat again")
    commit(repo, ["main"])
    shared.remember("Deploy weekly", type="decision")
    shared.edit(port, text="Port 3000")
    shared.move(moved, category="style")
    shared.sharing.purge(secret)
    commit(repo, ["side"])

    git(repo, verb, "main")

    found = {entry.text: entry.status for entry in shared.entries()}
    assert sorted(text for text in found if found[text] == "conflict") == ["Port 2000"]
    assert sorted(text for text in found if found[text] == "active") == [
        *("Begin", "Deploy weekly", "Lint last", "Port 3000", "Store cents")
    ]
    assert "decisions: 3" in read(repo / ".memory/JOURNAL.md")
    assert not holding(["<<<<<<<", "quokka"], repo / ".memory")
    assert git(repo, "status", "--porcelain") == ""


def test_the_other_version_of_a_note_is_committed_with_it(shared, repo):
    run("install", "merge-driver")
    name = shared.remember("Port 1000", title="Port", type="fact").entry.id
    commit(repo, ["-c", "side"])
    for text, branch in (("Port 2000", "main"), ("Port 3000", "side")):
        shared.edit(name, text=text)
        commit(repo, [branch])
    git(repo, "merge", "main")
    assert {entry.text: entry.status for entry in shared.entries()} == {"Port 3000": "active", "Port 2000": "conflict"}
    assert read(repo / ".memory/memory/MEMORY.md") == "- [Port](port.md) — Port 3000\n"
    assert git(repo, "status", "--porcelain") == ""


def test_init_offers_it_and_uninstall_leaves_no_trace(repo, remote):
    git(repo, "remote", "add", "origin", remote)
    init = ("init", "--shared", "--no-model", "--client", "none")
    assert "memskill install merge-driver" in run(*init).stdout
    before = snapshot(repo), read(repo / ".git/config")
    assert "now merges" in at_terminal(*init, typed="y\n")
    assert "already merges" in run("install", "merge-driver").stdout
    found = git(repo, "check-attr", "merge", ".memory/memory/a.md", "README.md")
    assert [line.rpartition(" ")[2] for line in found.splitlines()] == ["memskill", "unspecified"]
    run("uninstall", "--all", cwd=remote.parent)
    assert (snapshot(repo), read(repo / ".git/config")) == before
    assert not (repo / ".git/info/attributes").exists()


def test_without_memskill_git_shows_an_ordinary_conflict(shared, repo):
    run("install", "merge-driver")
    config = read(repo / ".git/config")
    write(repo / ".git/config", config.replace('driver = "', 'driver = "/gone/'))
    commit(repo, ["-c", "side"])
    for text, branch in (("One", "main"), ("Two", "side")):
        shared.remember(text, category="workflow")
        commit(repo, [branch])
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "main")
    assert all(part in read(repo / ".memory/knowledge-base/workflow.md") for part in ("<<<<<<<", "One", "Two"))

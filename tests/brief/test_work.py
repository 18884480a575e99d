"""Checkpoints, tasks and plans."""

import json
import os

import pytest
from support import git, read, snapshot, write

from memskill import Vault
from memskill.agents.mcp import tools
from memskill.errors import RefusedError, UsageError

PLAN = "# Cache\n\n- [ ] Add it\n  * [X] Pick a key\n1. [ ] Test it\n\n```\n- [ ] An example\n```\n"


def call(name, **arguments):
    tool = next(each for each in tools.TOOLS if each.name == name)
    return tool.call(Vault.find(".", by="agent"), tool.checked(arguments))


def noted(cli):
    found = cli.json("checkpoint", "--dry-run")["checkpoint"]
    return found["task"], found["threads"]


def test_work_noted_in_one_client_is_resumed_in_another(own, repo, cli):
    own.remember("Key the parser cache by lockfile", title="Parser cache")
    before = snapshot(own.path, without=())
    words = "Make the parser cache faster.\n\nDon't touch the --api!"
    call("remember", work="task", text=words, title="Faster cache")
    call("remember", work="checkpoint", text="Profiled", next="Drop the lock", threads=["Windows", "Docs"])
    assert (snapshot(own.path, without=()), git(repo, "status", "--porcelain")) == (before, "")
    assert "Next: Drop the lock" in cli.hook(client="codex", session="other")["systemMessage"]

    commit = cli.commit("Profile")
    own.remember("Tulips need frost")
    write("a.py", "")
    found = cli.json("resume")["sections"]
    assert found.pop("what_changed")[0] == f'Committed here: {commit[:7]} "Profile" by Test'
    assert "Key the parser cache" in found.pop("keep_in_mind")[0]
    assert found == {
        "current_thread": [
            f"Task: Faster cache\nIn the user's words: {words}",
            "Checkpoint under a minute ago on main: Profiled",
            "Open thread 1: Windows",
            "Open thread 2: Docs",
        ],
        "next_step": ["Drop the lock"],
        "needs_attention": ["Uncommitted: 1 file on main (a.py)"],
    }
    assert "Tulips need frost" in call("brief", view="resume")
    call("revise", action="close", id="windows")
    assert noted(cli) == (words, ["Docs"])
    call("revise", action="close", id="task")
    assert noted(cli) == (None, [])


def test_nothing_open_is_lost_by_a_later_note_or_a_mistake(own, cli):
    cli("checkpoint", "--task", "Fix the login", "--thread", "Test A", "--thread", "Test B")
    cli("checkpoint", "--task", "Fix the logout", "--thread", "Test A")
    assert "1. Test A; 2. Test B" in cli("checkpoint", "--close", "test", "--thread", "New", status=2)
    for words in (["--close", "9"], ["--task", " "], ["--title", "Alone"], ["--nxet"], ["--next", "x" * 2000]):
        cli("checkpoint", *words, status=2)
    cli("checkpoint", "--done", "--dry-run")
    assert noted(cli) == ("Fix the logout", ["Test A", "Test B", "Earlier task: Fix the login"])


def test_work_follows_its_branch_through_a_fork_a_rename_and_a_worktree(own, repo, cli, home, monkeypatch):
    cli("checkpoint", "--task", "Add a cache")
    git(repo, "switch", "-qc", "cache")
    cli("checkpoint", "--thread", "Eviction")
    git(repo, "switch", "-qc", "hotfix")
    assert noted(cli) == (None, [])
    assert "work on branch cache" in cli.sections()["threads"]
    git(repo, "branch", "-m", "cache", "feature/cache")
    git(repo, "worktree", "add", "-q", home / "tree", "feature/cache")
    monkeypatch.chdir(home / "tree")
    assert noted(cli) == ("Add a cache", ["Eviction"])
    cli("checkpoint", "--done")
    monkeypatch.chdir(repo)
    git(repo, "switch", "-q", "main")
    assert noted(cli) == (None, [])


def test_a_namesake_repository_has_its_own_work(own, cli, home, monkeypatch):
    cli("checkpoint", "--task", "Add a cache")
    git(home, "init", "-q", "-b", "main", "project")
    monkeypatch.chdir(home / "project")
    assert "memskill init" in cli("checkpoint", status=1)
    cli("init", "--private", "--no-model", "--client", "none")
    assert noted(cli) == (None, [])


def test_secrets_are_masked_and_a_damaged_file_is_kept(own, cli, home):
    secret = "ghp_" + "aB3x9Zk1Qw7e" * 3
    cli("checkpoint", secret, "--task", secret, "--title", secret, "--next", secret, "--thread", secret)
    cli("plan", "start", f"- [ ] Use {secret}")
    (path,) = (home / "memskill/data/work").rglob("branch-*")
    assert secret not in read(path)
    write(path, damaged := json.dumps({"threads": 7}))
    assert "Mend that file" in cli("checkpoint", "More", status=1)
    assert "cannot be read" in cli.sections()["failures"][0]
    assert read(path) == damaged


def test_a_plan_is_not_finished_with_a_box_unticked(own, cli):
    assert cli("plan", "start", PLAN) == 'Plan "Cache": 1 of 3 done. Next: "Add it".\n'
    assert cli.sections()["next"] == ["Add it"]
    cli("plan", "tick", "1")
    assert "1 box unticked: Test it" in cli("plan", "finish", "Done", "--quote", "Yes", status=1)
    assert cli("plan", "status") == "Cache: 2 of 3 done\n  1. [x] Add it\n  2. [x] Pick a key\n  3. [ ] Test it\n"
    cli("plan", "tick", "test")
    entry = own.get(cli.json("plan", "finish", "A cache by lockfile", "--quote", "Yes", "--file", "README.md")["entry"])
    assert (entry.title, entry.type, entry.path, entry.files) == ("Built: Cache", "plan", "JOURNAL.md", ("README.md",))
    assert entry.text == "A cache by lockfile\n\n- [x] Add it\n- [x] Pick a key\n- [x] Test it"
    assert "No plan" in cli("plan", "finish", status=1)


def test_ticks_in_the_plans_file_count_and_deleting_a_step_does_not(own, cli, home):
    write(path := home / "plan.md", PLAN.replace("\n", "\r\n"))
    cli("plan", "start", path)
    write(path, "- [x] Add it\n- [ ] Document it\n")
    assert "2 boxes unticked: Test it; Document it" in cli("plan", "finish", status=1)
    cli("plan", "tick", "3", "4")
    os.unlink(path)
    assert cli.json("plan", "finish")["outcome"] == "proposed"
    assert cli.json("plan")["plans"] == []


def test_plans_are_told_apart_by_title(own, cli):
    assert "no checkbox" in cli("plan", "start", "Do it all [soon]", status=2)
    assert "no file" in cli("plan", "start", "gone.md", status=2)
    for text in (PLAN, "- [ ] Paint it", "# Cache\n- [x] Only this"):
        call("remember", work="plan", text=text)
    assert "Cache; Paint it" in cli("plan", "finish", status=2)
    with pytest.raises(RefusedError):
        call("remember", work="built", text="Painted", title="paint")
    with pytest.raises(UsageError, match="takes no `tags`"):
        call("remember", work="plan", text=PLAN, tags=["a"])
    assert "1 of 1 done" in call("revise", action="tick", id="1", title="paint")
    assert 'Saved "Built: Paint it"' in call("remember", work="built", text="Painted", title="paint", quote="Yes")
    assert "1. [x] Only this" in call("brief", view="plan")
    call("revise", action="close", id="plan")
    assert call("brief", view="plan").startswith("No plan")


def test_an_agent_reads_a_warning_and_clears_it_with_nobodys_word(own):
    entry = own.remember("The title is in README.md").entry
    write("README.md", "Something else altogether")
    assert "Warning: README.md has changed much" in call("read", id=entry.id)
    assert "Undo: memskill undo" in call("revise", action="recheck", id=entry.id)
    assert "Warning" not in call("read", id=entry.id)
    assert own.get(entry.id).confidence == "confirmed"


def test_a_guessed_action_does_not_replace_the_note(own, cli):
    cli("checkpoint", "Parser done")
    assert "memskill resume" in cli("checkpoint", "show", status=2)
    assert cli("turn", "--new", "--session", "s1", "Hello").count("Parser done") == 1

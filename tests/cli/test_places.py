"""init, and which vault a folder gets."""

import json
import shutil

import pytest
from support import as_user, ask, ask_as_user, at_terminal, git, hook, read, run, snapshot, titles, write

from memskill import Vault

AUTO = ("--policy", "auto", "--no-model")
TULIPS = "Tulips want cold winters"
QUESTION = "do tulips need cold winters?"


def new_repo(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    return folder


def test_init_seeds_the_starters_and_is_safe_to_repeat(project):
    run("init", *AUTO)
    index = json.loads(read(project / "knowledge-base/_index.json"))
    assert [row["id"] for row in index["categories"]] == [
        *("frontend-dev", "backend-dev", "writing", "design-layout", "workflow")
    ]
    assert list(index) == ["lastUpdated", "version", "totalEntries", "categories", "absorbedSkills"]
    run("remember", TULIPS)
    before = snapshot(project, without=())
    assert ask("init", "--no-model")["policy"] == "auto"
    assert snapshot(project, without=()) == before


def test_init_keeps_another_tools_config_and_indexes(example):
    write(example.path / ".mem-skill.config.json", '{\n    "engine": "qmd",\n    "scope": "project"\n}')
    before = snapshot(example.path)
    as_user("init", "--no-model")
    after = snapshot(example.path)
    assert after.pop(".mem-skill.config.json").startswith(
        before.pop(".mem-skill.config.json")[:-2] + b',\n    "memskill"'
    )
    assert after == before | {name: after[name] for name in ("AGENTS.md", "MEMORY-SCHEMA.md")}


def test_deleting_both_folders_and_running_init_starts_afresh(vault):
    vault.remember(TULIPS)
    vault.remember("Embed the font", skill="pdf")
    for folder in ("knowledge-base", "experience"):
        shutil.rmtree(vault.path / folder)
    assert ask("init", "--no-model")["entries"] == 0
    assert len(json.loads(read(vault.path / "knowledge-base/_index.json"))["categories"]) == 5
    assert ask("remember", TULIPS)["outcome"] == "created"


@pytest.mark.parametrize(
    ("answer", "kind", "changes"), [("shared", "project", "?? .memory/\n"), ("private", "private", "")]
)
def test_at_a_terminal_in_a_repository_init_asks_shared_or_just_you(repo, answer, kind, changes):
    assert "Shared, or just you?" in at_terminal("init", "--no-model", typed=f"{answer}\n")
    assert "Shared" not in at_terminal("init", "--no-model")
    (repo / "src").mkdir()
    at_terminal("remember", TULIPS)
    assert TULIPS in hook(QUESTION, cwd=repo / "src")
    assert (ask("status")["kind"], git(repo, "status", "--porcelain")) == (kind, changes)


def test_status_names_shared_memory_that_is_not_committed(repo):
    run("init", "--shared", *AUTO)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Memory")
    write(repo / "code.py", "")
    hook(QUESTION)
    assert ask("status")["uncommitted"] == []
    run("remember", TULIPS, "--type", "fact")
    assert ask("status")["uncommitted"] == ["log.md", "memory/MEMORY.md", "memory/tulips-want-cold-winters.md"]


def test_an_unrelated_memory_folder_and_log_are_not_taken_over(project):
    write(project / "memory/allocator.md", "How the allocator works\n")
    write(project / "log.md", "# Ship's log\n")
    write(project / "docs/guide.md", "The allocator guide\n")
    before = snapshot(project, without=())
    vault = Vault.init(project, model=False)
    assert vault.remember(TULIPS, type="fact").entry.path.startswith("memory-notes/")
    assert titles(vault.entries()) == [TULIPS]
    assert before.items() <= snapshot(project, without=()).items()
    assert TULIPS in read(project / "memory-log.md")


def test_a_self_recording_vault_opens_as_it_is(project):
    entry = "## 2026-05-02 — {}\n\n- **type:** decision\n\nText\n"
    for path in ("My Shop/JOURNAL.md", "My Shop/journal/2026-01.md", "_archive/Old/JOURNAL.md", "_tools/JOURNAL.md"):
        write(project / path, entry.format(path))
    assert sorted(titles(Vault.open(project).entries())) == [
        *("My Shop/JOURNAL.md", "My Shop/journal/2026-01.md", "_archive/Old/JOURNAL.md")
    ]


@pytest.mark.parametrize(("first", "second"), [("work/app", "home/app"), ("a-b", "a/b")])
def test_repositories_with_like_names_share_nothing(tmp_path, first, second):
    one, other = new_repo(tmp_path / "x" / first), new_repo(tmp_path / "x" / second)
    for folder in (one, other):
        run("init", "--private", *AUTO, cwd=folder)
    run("remember", TULIPS, cwd=one)
    assert (TULIPS in hook(QUESTION, cwd=one), hook(QUESTION, cwd=other)) == (True, "")


def test_private_memory_is_shared_by_worktrees_and_outlives_them_and_a_rename(repo, tmp_path, monkeypatch):
    run("init", "--private", *AUTO)
    git(repo, "worktree", "add", "-q", tmp_path / "feature")
    run("remember", TULIPS, cwd=tmp_path / "feature")
    git(repo, "worktree", "remove", tmp_path / "feature")
    monkeypatch.chdir(tmp_path)
    assert TULIPS in hook(QUESTION, cwd=repo.rename(tmp_path / "renamed"))


def test_shared_memory_goes_to_the_current_worktree_which_needs_no_init(repo, tmp_path):
    run("init", "--shared", *AUTO)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Memory")
    git(repo, "worktree", "add", "-q", tmp_path / "feature")
    assert ask("remember", TULIPS, cwd=tmp_path / "feature")["outcome"] == "created"
    assert TULIPS in hook(QUESTION, cwd=tmp_path / "feature")
    assert git(repo, "status", "--porcelain") == ""


def test_history_follows_a_renamed_vault(repo, tmp_path, monkeypatch):
    run("init", *AUTO)
    run("remember", TULIPS)
    monkeypatch.chdir(repo.rename(tmp_path / "renamed"))
    assert TULIPS in hook(QUESTION)
    run("undo")
    assert ask("list")["entries"] == []


def test_a_vault_stays_trusted_when_its_folder_becomes_a_repository(vault):
    vault.remember(TULIPS)
    git(vault.path, "init", "-q")
    assert TULIPS in hook(QUESTION)


def test_a_cloned_vault_is_searchable_but_only_mentioned_until_init(repo, tmp_path):
    run("init", "--shared", *AUTO)
    run("remember", TULIPS)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Memory")
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "-q", repo, clone)
    assert len(ask("search", "tulips", cwd=clone)["hits"]) == 1
    mention = hook(QUESTION, cwd=clone)
    assert ("memskill init" in mention, TULIPS in mention, hook(QUESTION, cwd=clone)) == (True, False, "")
    assert ask_as_user("init", "--no-model", cwd=clone)["policy"] == "ask"
    assert TULIPS in hook(QUESTION, cwd=clone)
    assert git(clone, "status", "--porcelain") == ""


def test_the_order_is_flag_then_variable_then_nearest_and_the_search_stops_at_the_repository(vault, tmp_path):
    flag, variable = (str(Vault.init(tmp_path / name, model=False).path) for name in ("flag", "variable"))
    environment = {"MEMSKILL_VAULT": variable}
    assert ask("status", "--vault", flag, env=environment)["vault"] == flag
    assert ask("status", env=environment)["vault"] == variable
    assert ask("status", cwd=new_repo(vault.path / "inner"), status=1)["error"]["code"] == "no-vault"


def test_the_personal_vault_is_recalled_in_a_second_project_and_in_none(vault, tmp_path, home):
    assert ask("remember", TULIPS, "--global")["outcome"] == "created"
    run("remember", "I am colour blind", "--type", "user")
    assert vault.entries() == []
    second = Vault.init(tmp_path / "second", model=False).path
    assert all(TULIPS in hook(QUESTION, cwd=folder) for folder in (second, home))
    assert len(Vault.open(second, personal=True).entries()) == 2
    run("undo")
    assert len(ask("list", "--global")["entries"]) == 1


def test_a_projects_entry_wins_a_conflict_with_a_personal_one(vault):
    run("remember", "Install packages with npm", "--title", "Package manager", "--global")
    vault.remember("This workspace needs pnpm", title="Package manager")
    recalled = hook("which package manager should install packages?")
    assert "needs pnpm" in recalled
    assert "with npm" not in recalled
    assert [hit["warnings"] != [] for hit in ask("search", "install packages with npm manager")["hits"]] == [
        False,
        True,
    ]


def test_the_personal_vault_may_be_any_folder_and_entries_can_move_there(vault, tmp_path):
    write(tmp_path / "Obsidian/Agent/Ferns.md", "Ferns like shade\n")
    as_user("init", tmp_path / "Obsidian/Agent", "--global", "--adopt", "--no-model")
    entry = vault.remember(TULIPS, type="fact").entry
    run("move", entry.id, "--global")
    assert vault.entries() == []
    assert {each["vault"] for each in ask("list")["entries"]} == {str((tmp_path / "Obsidian/Agent").resolve())}
    assert ask("show", entry.id)["entry"]["confidence"] == "confirmed"


def test_a_mount_is_recalled_and_never_written(vault, tmp_path):
    write(tmp_path / "notes/deep/tulips.md", f"# Tulips\n\n{TULIPS}\n")
    before = snapshot(tmp_path / "notes")
    as_user("mount", tmp_path / "notes")
    assert "mounted)" in hook(QUESTION)
    assert ask("forget", ask("list")["entries"][0]["id"], status=1)["error"]["code"] == "read-only"
    assert (vault.entries(), snapshot(tmp_path / "notes")) == ([], before)
    assert ask("mount", tmp_path / "notes", "--remove")["mounts"] == []
    assert ask("list")["entries"] == []


def test_a_submodule_has_the_projects_vault_until_it_has_its_own(repo, tmp_path):
    git(tmp_path, "clone", "-q", repo, "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "library", "libs/the core")
    git(repo, "init", "-q", "vendor")
    as_user("init", "--private", "--no-model", "--client", "none")
    as_user("remember", "Invoices are rounded half up")
    inside = repo / "libs/the core"
    assert "half up" in hook("How are invoices rounded?", cwd=inside)
    assert "half up" not in hook("How are invoices rounded?", cwd=repo / "vendor", session="s2")
    as_user("init", "--shared", "--no-model", "--client", "none", cwd=inside)
    assert "half up" not in hook("How are invoices rounded?", cwd=inside, session="s3")

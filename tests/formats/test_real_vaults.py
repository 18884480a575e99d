"""Workspaces and vaults that other people wrote."""

import json

import pytest
from support import ask, hook, run, snapshot

from memskill import Vault


@pytest.mark.parametrize(
    ("name", "count", "query", "path"),
    [
        ("mem-skill-1.2", 18, "angle brackets in the skill validator", "knowledge-base/workflow.md"),
        ("auto-skill", 1, "重啟迴圈怎麼修復？", "knowledge-base/devops-docker.md"),
        ("auto-memory-flat", 2, "wrap mutations in a transaction", "feedback_db_transactions.md"),
        ("auto-memory-nested", 2, "what must run before a commit?", "feedback_ready_before_commit.md"),
    ],
)
def test_a_workspace_opens_as_it_is(unpacked, name, count, query, path):
    folder = unpacked(name)
    before = snapshot(folder, without=())
    assert len(ask("list", "--limit", 0, "--vault", folder)["entries"]) == count
    assert ask("search", query, "--vault", folder)["hits"][0]["path"] == path
    assert ask("status", "--vault", folder)["problems"] == []
    run("log", "--vault", folder)
    run("reindex", "--vault", folder)
    assert snapshot(folder, without=()) == before


@pytest.mark.parametrize("name", ["mem-skill-1.2", "auto-skill", "auto-memory-flat", "auto-memory-nested"])
def test_every_entry_of_a_workspace_can_be_edited_forgotten_and_brought_back(unpacked, name):
    folder = unpacked(name)
    vault = Vault.open(folder)
    before = snapshot(folder)
    for entry in vault.entries()[::2]:
        assert vault.edit(entry.id, title=f"{entry.title} again").entry.text == entry.text
        vault.forget(entry.id)
        vault.undo()
        vault.undo()
        assert snapshot(folder) == before


def test_a_write_keeps_a_mem_skill_workspace_valid(unpacked):
    folder = unpacked("mem-skill-1.2")
    before = snapshot(folder, without=())
    Vault.open(folder).remember("Tag the pipeline image", category="Workflow & Automation")
    after = snapshot(folder, without=())
    assert {path for path in after if after[path] != before[path]} == {
        *("log.md", "knowledge-base/_index.json", "knowledge-base/workflow.md")
    }
    assert all(after[path].startswith(before[path]) for path in ("log.md", "knowledge-base/workflow.md"))
    index = json.loads(after["knowledge-base/_index.json"])
    assert (index["totalEntries"], index["categories"][1]["count"], index["absorbedSkills"]) == (12, 9, [])
    assert sum(line.startswith(b"## ") for line in after["knowledge-base/workflow.md"].split(b"\n")) == 9


def test_the_obsidian_vault_is_adopted_with_no_byte_changed(unpacked):
    folder = unpacked("obsidian")
    before = snapshot(folder, without=())
    vault = Vault.init(folder, adopt=True, model=False)
    assert len(vault.entries()) == sum(path.endswith(".md") for path in before)
    assert vault.search("nectarine tart")[0].entry.path == "References/Brown butter nectarine tart.md"
    assert before.items() <= snapshot(folder, without=()).items()


def test_a_question_about_the_til_notes_brings_the_right_one_through_the_hook(unpacked):
    folder = unpacked("til")
    before = snapshot(folder, without=())
    assert ask("init", folder, "--adopt", "--no-model")["entries"] == 1871
    assert "Configure Global gitignore File" in hook("how do I set up a global gitignore file?", cwd=folder)
    assert hook("thanks, continue", cwd=folder) == ""
    assert hook("what is a good wine to go with mushroom risotto?", cwd=folder) == ""
    assert before.items() <= snapshot(folder, without=()).items()

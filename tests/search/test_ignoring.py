"""What is not read of adopted and mounted folders."""

import json
import random

import pytest
from support import HEAVY, as_user, ask, ask_as_user, git, hook, hook_imports, run, write

from memskill import Vault
from memskill.storage import files, places, scan, watching


def notes(folder, *paths):
    for path in paths:
        write(folder / path, f"The zebra of {path} is fed daily.\n")


def mounted(folder, exclude=""):
    place = places.Place(root=str(folder), kind="mount", project=str(folder), exclude=exclude)
    return sorted(scan.of(place, files.Layout(root=str(folder), adopt=True, log="")).files)


def paths(vault):
    return sorted(entry.path for entry in vault.entries())


def test_it_ignores_what_git_does(repo):
    chance = random.Random(1)
    folders, names = ["", "a/", "B/", "a/B/", "a/a/", "B/c d/", "a/B/a/"], ["x.md", "y1.md", "#z.md", "[q].md"]
    notes(repo, *(folder + name for folder in folders for name in names))
    git(repo, "add", "a/B/x.md")
    steps = ["a", "B", "b", "c d", "**", "?", "[aB]", "[^a]", "x.md", "y*", "*1.md", r"\#z.md", r"\[q].md", "#z.md"]

    def line():
        way = "/".join(chance.choices(steps, k=chance.choice((1, 1, 2, 3))))
        return chance.choice(("", "", "!")) + chance.choice(("", "/")) + way + chance.choice(("", "", "/", "  ", "\r"))

    compared = set()
    for _ in range(150):
        for path in (".gitignore", "a/.gitignore", ".git/info/exclude"):
            # What ignores every note is the one case in which the two are meant to differ.
            lines = [each for each in (line() for _ in range(4)) if each.strip("/* \r")]
            write(repo / path, "\n".join(lines) + "\n")
        listed = git(repo, "ls-files", "-coz", "--exclude-standard").split("\0")
        assert mounted(repo) == sorted(path for path in listed if path.endswith(".md"))
        compared.add(len(listed))
    assert len(compared) > 10


def test_rules_from_above_and_from_the_user(repo, home):
    write(home / ".gitconfig", "[core]\n\texcludesFile = ~/ignored\n")
    write(home / "ignored", "*.local.md\n")
    write(repo / ".gitignore", "build/\nother.md\n")
    git(repo, "init", "-q", "docs/nested")
    notes(repo / "docs", "a.md", "a.local.md", "build/a.md", "nested/other.md")
    assert mounted(repo / "docs") == ["a.md", "nested/other.md"]
    assert mounted(repo / "docs/build") == ["a.md"]


@pytest.mark.parametrize("rule", ["notes", "notes/*\n!notes/a.md", "notes/**", "*", "*.md", "own: *\n!.gitignore"])
def test_a_vault_that_git_ignores_works(repo, rule):
    write(repo / ("notes/.gitignore" if rule.startswith("own") else ".gitignore"), rule.removeprefix("own: "))
    notes(repo / "notes", "a.md", "deep/b.md")
    assert paths(Vault.init(repo / "notes", adopt=True, model=False)) == ["a.md", "deep/b.md"]


def test_what_memskill_writes_is_never_ignored(repo):
    write(repo / ".gitignore", "memory/\nknowledge-base/\nJOURNAL.md\nlog.md\nApp/\n")
    write(repo / ".obsidian/app.json", json.dumps({"userIgnoreFilters": ["memory", "Diary/"]}))
    for folder in ("App", "Diary"):
        write(repo / folder / "JOURNAL.md", f"# Journal\n\n## 2026-05-02 — {folder}\n\nIt rained.\n")
    vault = Vault.init(repo, adopt=True, model=False)
    for kind in ("fact", "lesson", "decision"):
        vault.remember(f"A {kind} of its own kind", type=kind, title=kind)
    assert {entry.title for entry in vault.entries()} == {"fact", "lesson", "decision", "App"}
    vault.undo()
    assert "decision" not in {entry.title for entry in vault.entries()}


def test_obsidian_and_logseq(project):
    filters = ["diary/", "Work/Old", r"/\.draft\.md$/", "Cafe\u0301.md", " "]
    write(project / ".obsidian/app.json", json.dumps({"userIgnoreFilters": filters}))
    write(project / "graph/logseq/config.edn", '{;; :hidden ["/pages"]\n :hidden ["/archived" "pages/b.md"]}')
    kept = ["Work/diary/a.md", "graph/pages/a.md"]
    copies = [
        "graph/logseq/bak/a.md",
        "graph/logseq/version-files/a.md",
        "graph/archived/a.md",
        "graph/pages/b.md",
    ]
    notes(project, *kept, *copies, "Diary/a.md", "Work/Older/a.md", "Work/a.Draft.md", "Café.md")
    assert mounted(project) == kept
    assert mounted(project / "Work") == ["diary/a.md"]
    assert mounted(project / "Diary") == ["a.md"]


def test_rules_that_cannot_be_read_let_nothing_new_in(project):
    write(project / ".obsidian/app.json", json.dumps({"userIgnoreFilters": ["Diary/"]}))
    notes(project, "a.md", "Diary/a.md")
    vault = Vault.init(project, adopt=True, model=False)
    write(project / ".obsidian/app.json", '{"userIgnoreFilters": ["Di')
    saved = vault.remember("Tulips want frost").entry
    assert paths(vault) == ["a.md", saved.path]
    assert "app.json says what to ignore" in run("status").stdout


def test_exclude_is_the_users_and_holds_for_one_project(project, tmp_path):
    notes(project, "a.md", "Drafts/b.md", "deep/c.tmp.md")
    notes(tmp_path / "wiki", "d.md", "drafts/e.md", "old/f.md")
    Vault.init(project, adopt=True, model=False)
    other = Vault.init(tmp_path / "other", model=False).path
    as_user("mount", tmp_path / "wiki", "--user")
    as_user("config", "exclude", f"drafts/, *.tmp.md, {tmp_path}/wiki/old")
    assert "Only the user" in run("config", "exclude", "", status=1).stderr
    assert sorted(hit["title"] for hit in ask("search", "zebra")["hits"]) == ["a", "d"]
    assert sorted(hit["title"] for hit in ask("search", "zebra", cwd=other)["hits"]) == ["d", "e", "f"]
    assert ask("status")["ignored"] == ["Drafts/", "deep/c.tmp.md"]
    assert "Drafts" not in hook("Is the zebra of Drafts fed daily?")


@pytest.mark.parametrize("mounts", [["notes", "notes/wiki"], ["notes/wiki", "notes"], ["app/wiki", "."], ["app/.r"]])
def test_a_file_in_two_searched_folders_is_one_hit(tmp_path, mounts):
    top = tmp_path / "top"
    notes(top, "notes/a.md", "notes/wiki/b.md", "app/wiki/c.md", "app/.r/d.mdc")
    Vault.init(top / "app", adopt=True, model=False)
    for folder in mounts:
        ask_as_user("mount", top / folder, cwd=top / "app")
    found = sorted(hit["title"] for hit in ask("search", "zebra", cwd=top / "app")["hits"])
    assert found == (["c", "d"] if mounts == ["app/.r"] else ["a", "b", "c"])


def test_a_server_sees_new_rules(project, monkeypatch):
    monkeypatch.setattr(watching, "LEAST_FILES", 1)
    monkeypatch.setattr(files, "_TICK_NS", 0)
    write(project / ".obsidian/app.json", "{}")
    notes(project, "a.md", "b.md")
    vault = Vault.init(project, adopt=True, model=False)
    vault.close()
    vault._access.watches = True
    assert [len(vault.search("zebra")) for _ in range(5)] == [2] * 5
    write(project / ".obsidian/app.json", json.dumps({"userIgnoreFilters": ["a.md"]}))
    assert [len(vault.search("zebra")) for _ in range(5)] == [1] * 5
    as_user("config", "exclude", "b.md")
    assert vault.search("zebra") == []


@pytest.mark.parametrize("adopt", [False, True])
def test_ignoring_keeps_the_hook_light(repo, adopt):
    write(repo / ".gitignore", "vendor/\n*.tmp.md\n")
    notes(repo, "vendor/a.md", "b.tmp.md")
    Vault.init(repo, adopt=adopt, model=False).remember("Tulips want frost")
    modules, output = hook_imports({"hook_event_name": "UserPromptSubmit", "prompt": "Do tulips want frost?"})
    assert "Tulips" in output
    assert not modules & {*HEAVY, "pathspec"}
    assert ("memskill.storage.ignoring" in modules) == adopt

"""Triggers are stored in every format, and mean what users expect."""

import pytest
from support import read, run, write

from memskill import MemskillError, Vault
from memskill.text import triggers

GIVEN = {"paths": ("src/*.{ts,tsx}", "*.sql"), "commands": ("git push --force", "make"), "always": True}


def of(entry):
    return {name: getattr(entry, name) for name in GIVEN}


@pytest.mark.parametrize("kind", ["lesson", "decision", "preference"])
def test_each_format_keeps_them_and_an_edit_can_be_undone(vault, kind):
    saved = vault.remember("Never force push", type=kind, context="push this; rebase", **GIVEN).entry
    path = vault.path / saved.path
    before = path.read_bytes()
    assert of(Vault.open(vault.path).get(saved.id)) == GIVEN
    vault.edit(saved.id, paths=[], commands="git push", always=False)
    assert of(vault.get(saved.id)) == {"paths": (), "commands": ("git push",), "always": False}
    vault.undo()
    assert path.read_bytes() == before


def test_a_repeat_adds_its_triggers_and_a_successor_keeps_them(vault):
    first = vault.remember("Never force push", context="push this", commands="git push").entry
    again = vault.remember("Never force push", context="Push this; rebase on main", paths="*.lock")
    assert (again.outcome, again.entry.id, again.entry.paths) == ("merged", first.id, ("*.lock",))
    assert "context: push this%3B rebase on main" in read(vault.path / first.path)
    assert vault.remember("Never force push", context="rebase on main").outcome == "unchanged"
    heir = vault.remember("Force push only your own branch", supersedes=first.id).entry
    assert (heir.paths, heir.commands) == (("*.lock",), ("git push",))


def test_an_agent_that_adds_triggers_leaves_the_users_word_confirmed(vault):
    saved = vault.remember("Never force push").entry
    run("edit", saved.id, "--command", "git push:*", "--path", "./src/*", "--always")
    found = vault.get(saved.id)
    assert (found.confidence, of(found)) == (
        "confirmed",
        {"paths": ("src/*",), "commands": ("git push",), "always": True},
    )
    run("edit", saved.id, "--command", "", "--no-always")
    assert of(vault.get(saved.id)) == {"paths": ("src/*",), "commands": (), "always": False}


@pytest.mark.parametrize(
    ("head", "paths", "always"),
    [
        ("globs: *.ts,src/*.{js,jsx}\nalwaysApply: false", ("*.ts", "src/*.{js,jsx}"), False),
        ("globs:\nalwaysApply: true", (), True),
        ('globs: ["*.py", "docs/**"]', ("*.py", "docs/**"), False),
        ("globs: [*.py, docs/**]", ("*.py", "docs/**"), False),
        ('paths:\n  - "src/**/*.{ts,tsx}"', ("src/**/*.{ts,tsx}",), False),
        ('applyTo: "**/*.rb,**/*.erb"', ("**/*.rb", "**/*.erb"), False),
    ],
)
def test_other_tools_rules_mean_the_same(vault, head, paths, always):
    path = vault.path / "memory/style.md"
    write(path, f"---\n{head}\n---\nPrefer named exports.\n")
    (entry,) = vault.entries()
    assert (entry.paths, entry.always, entry.details) == (paths, always, "")
    vault.edit(entry.id, paths=["a/*", "b/*"], always=not always)
    assert of(vault.get(entry.id)) == {"paths": ("a/*", "b/*"), "commands": (), "always": not always}
    assert read(path).count("a/*") == 1


@pytest.mark.parametrize("given", [{"paths": "../other/*"}, {"paths": "/etc/*"}, {"always": "no"}])
def test_a_trigger_that_could_never_match_is_refused(vault, given):
    with pytest.raises(MemskillError):
        vault.remember("Never force push", **given)
    assert vault.entries() == []


@pytest.mark.parametrize(
    ("prefix", "line", "matches"),
    [
        ("git push --force", "git push --force origin main", True),
        ("git push --force", "cd app && git -C . push origin main --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push", "git stash push", False),
        ("git push", "git commit -m 'then git push'; echo \"git push\" # git push", False),
        ("git push", "cat <<'EOF' > notes\ngit push\nEOF", False),
        ("git push", "cat <<EOF | wc\nnotes\nEOF\ngit push", True),
        ("git push", "bash -lc 'make && git push'", True),
        ("rm -rf", "sudo rm -f -r build", True),
        ("rm -rf", "rm -f build", False),
        ("pytest", "CI=1 timeout 60 uv run --frozen pytest -q | tail", True),
        ("pytest", "./venv/bin/python3.12 -m pytest", True),
        ("pip install", "pip3 install ruff", True),
        ("npm", "pnpm install", False),
        ("npm run build", "npm run build:docs", False),
        ("./scripts/build.sh", "scripts/build.sh --fast", True),
        ("./scripts/build.sh", "bash scripts/build.sh", True),
        ("make", 'echo "never closed', False),
    ],
)
def test_which_commands_a_prefix_names(prefix, line, matches):
    assert any(triggers.is_prefix(prefix, words) for words in triggers.commands_in(line)) == matches

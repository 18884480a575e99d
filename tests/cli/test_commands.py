"""The command line's contract: JSON shapes, exit codes and streams."""

import subprocess
import sys

import pytest
from support import ROOT, as_user, ask, at_terminal, read, run, write

ENTRY_KEYS = {"id", "title", "text", "type", "pool", "vault", "path", "confidence", "status", "source", "date"}


def test_json_has_the_promised_shapes(vault):
    saved = ask("remember", "Tulips want cold winters", "--tag", "garden, bulbs")
    assert saved.keys() >= {"outcome", "entry", "change", "proposal", "similar"}
    entry = ask("show", saved["entry"])["entry"]
    assert entry.keys() >= ENTRY_KEYS
    assert (entry["tags"], entry["vault"]) == (["garden", "bulbs"], str(vault.path))
    assert ask("list")["entries"] == [entry]
    assert ask("search", "tulips")["hits"][0].keys() >= ENTRY_KEYS | {"score", "warnings"}
    recalled = ask("recall", "tulips")
    assert (recalled["abstained"], "Tulips" in recalled["text"], len(recalled["hits"])) == (False, True, 1)
    assert ask("log")["changes"][0]["id"] == saved["change"]


def test_empty_no_match_and_broken_are_three_answers(project):
    assert "memskill init" in run("search", "tulips", status=1).stderr
    run("init", "--policy", "auto", "--no-model")
    assert ask("recall", "tulips")["reason"] == "empty"
    run("remember", "Roses")
    assert ask("recall", "tulips")["reason"] == "no-match"
    done = run("search", "tulips")
    assert (done.stdout, "No match" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["frobnicate"], 2, "usage"),
        (["remember"], 2, "usage"),
        (["remember", "x", "--titel", "T"], 2, "usage"),
        (["search", "x", "--limit", "0"], 2, "usage"),
        (["search", "x", "--pool", "deep"], 2, "usage"),
        (["search", "x", "--at", "yesterday"], 2, "usage"),
        (["init", "--private", "--shared"], 2, "usage"),
        (["config", "colour", "red"], 2, "usage"),
        (["config", "recall.budget", "lots"], 2, "usage"),
        (["mount", "nowhere", "--remove"], 2, "usage"),
        (["show", "../outside"], 1, "not-found"),
        (["undo", "c0000000"], 1, "not-found"),
        (["inbox", "reject", "../x"], 1, "not-found"),
        (["list", "--vault", "nowhere"], 1, "no-vault"),
    ],
)
def test_failures_have_a_code_a_message_and_an_exit_status(vault, arguments, status, code):
    error = ask(*arguments, status=status)["error"]
    assert error["code"] == code
    assert len(error["message"]) > 20


@pytest.mark.parametrize("text", ["--force-with-lease", "-rf is enough here", "- one\n- two", "---", "✓ naïve 数据"])
def test_text_is_text_whatever_it_starts_with_and_whatever_the_locale(vault, text):
    environment = {"PYTHONIOENCODING": "cp1252"}
    entry = ask("remember", text, env=environment)["entry"]
    assert text in run("show", entry, env=environment).stdout
    assert ask("remember", "-", stdin=text, env=environment)["outcome"] == "unchanged"


def test_edit_opens_the_editor_and_changes_tags(vault, tmp_path):
    entry = vault.remember("One", title="T", tags=["a", "b"]).entry
    write(tmp_path / "editor.py", "import sys; open(sys.argv[1], 'a', encoding='utf-8').write('Two')")
    at_terminal("edit", entry.id, env={"VISUAL": f"{sys.executable} {tmp_path / 'editor.py'}"})
    run("edit", entry.id, "--tag", "c", "--untag", "A")
    assert (vault.get(entry.id).text, vault.get(entry.id).tags) == ("One\nTwo", ("b", "c"))
    assert "Say what to change" in run("edit", entry.id, status=2).stderr


def test_reads_are_logged_privately_unless_asked_otherwise(vault):
    vault.remember("Tulips want cold winters", category="garden")
    before = read(vault.path / "log.md")
    run("recall", "tulips")
    assert 'Recalled "Tulips want cold winters"' in run("log").stdout
    assert read(vault.path / "log.md") == before
    as_user("config", "log.reads", "true")
    run("recall", "tulips")
    assert read(vault.path / "log.md").endswith("] read | Loaded knowledge: garden.md\n")
    run("undo")
    assert vault.entries() == []


def test_log_shows_what_another_tool_logged(example):
    write(example.path / "log.md", "# mem-skill Activity Log\n\n## [2026-04-08] lint | All well\n")
    example.remember("Tulips")
    assert [change["op"] for change in ask("log")["changes"]] == ["write", "baseline", "lint"]


def test_one_bad_file_is_named_with_its_line_stays_searchable_and_stops_nothing(vault):
    write(vault.path / "memory/bad.md", b'---\nname: bad\ntags: [a, "b\n---\nZebras \xff\xfe\x81 graze\n')
    write(vault.path / "knowledge-base/prose.md", "Giraffes, with no heading at all\n")
    vault.remember("Tulips")
    done = run("search", "zebras giraffes tulips")
    assert all(path in done.stdout for path in ("memory/bad.md", "knowledge-base/prose.md", "knowledge-base/tulips.md"))
    assert "memory/bad.md:3: " in done.stderr
    assert "memory/bad.md:5: " in done.stderr


def test_the_command_reference_is_current():
    subprocess.run([sys.executable, ROOT / "docs/generate.py", "--check"], check=True)


def test_the_readmes_demo_runs():
    done = subprocess.run(
        [sys.executable, ROOT / "examples/demo.py"], capture_output=True, encoding="utf-8", check=True
    )
    assert "make test sets up the database" in done.stdout.partition("Held")[2].partition("Agent")[0]


def test_the_example_vault_is_in_order_and_does_not_age(example):
    assert (len(ask("list")["entries"]), ask("lint")["findings"]) == (5, [])
    assert all(entry.type == "decision" or entry.review_after > "2900" for entry in example.entries())


def test_the_manuals_python_example_runs(project):
    example = read(ROOT / "docs/api.md").partition("```python\n")[2].partition("```")[0]
    assert "Vault.init" in example
    subprocess.run([sys.executable, "-c", example], check=True)

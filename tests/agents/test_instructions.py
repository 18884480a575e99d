"""The rules that a project already has in its instruction files."""

import json
from pathlib import Path

import pytest
from support import as_user, ask, ask_as_user, hook, hook_output, read, run, snapshot, write

CLAUDE = """# Notes

## Style

- Use double quotes, and format with ruff.
- **Keep commits small.** One change
  in each.

Don't:
- edit generated files

```sh
make check
```
"""


def told(client, event, session="a", **payload):
    return run("hook", client, event, stdin=json.dumps({"session_id": session, **payload})).stdout


@pytest.fixture
def ruled(repo):
    as_user("init", "--shared", "--no-model", "--client", "none", "--policy", "auto")
    write("CLAUDE.md", CLAUDE.replace("\n", "\r\n"))
    return repo


@pytest.mark.parametrize(
    ("text", "line"),
    [("use double quotes and format with ruff", 5), ("Keep commits small", 6), ("Edit generated files", 0)],
)
def test_a_repeat_is_not_saved(ruled, text, line):
    shown = as_user("remember", text).stdout
    assert (f"CLAUDE.md:{line} says this already" in shown) == bool(line)
    assert len(ask("list")["entries"]) == (not line)


def test_nor_is_one_that_was_picked_out_of_a_prompt(ruled):
    write("AGENTS.md", "Never force push to the main branch.\n")
    hook("Never force push to the main branch.")
    hook_output({"hook_event_name": "Stop"})
    assert (ask("list")["entries"], ask("inbox")["proposals"]) == ([], [])


@pytest.mark.parametrize("side", ["--shared", "--private"])
def test_a_contradiction_is_shown_and_lint_mends_the_line_only_when_asked(ruled, side):
    before = read("CLAUDE.md")
    saved = ask_as_user("remember", "Use single quotes, and format with black.", side)
    assert "CLAUDE.md:5" in json.dumps(saved["warnings"])
    (finding,) = ask("lint", "--check", "contradiction")["findings"]
    assert (finding["path"], finding["line"]) == ("CLAUDE.md", 5)
    as_user("lint", "--fix")
    as_user("lint", "--fix", finding["id"], "--dry-run")
    assert read("CLAUDE.md") == before
    as_user("lint", "--fix", finding["id"])
    after = before.replace("double quotes, and format with ruff", "single quotes, and format with black")
    assert read("CLAUDE.md") == after
    write("CLAUDE.md", f"Added since.\r\n{after}")
    as_user("undo")
    assert read("CLAUDE.md") == f"Added since.\r\n{before}"


def test_a_client_gets_the_rules_of_the_files_that_it_does_not_read(ruled):
    write("AGENTS.md", "Sign every tag.\n")
    write(".cursor/rules/sql.mdc", "---\nglobs: *.sql\nalwaysApply: false\n---\nName each constraint.\n")
    before = snapshot(ruled)
    words = ("double quotes", "Don't: edit generated files", "Sign every tag", "Name each constraint")
    codex, claude = (told(client, "SessionStart", client) for client in ("codex", "claude"))
    assert [each in codex for each in words] == [True, True, False, False]
    assert [each in claude for each in words] == [False, False, True, False]
    touch = {"tool_name": "Read", "tool_input": {"file_path": str(ruled / "db/init.sql")}}
    assert "sql.mdc:5" in told("claude", "PostToolUse", "claude", **touch)
    told("cursor", "sessionStart", "cursor")
    assert told("cursor", "postToolUse", "cursor", **touch) == ""
    assert (snapshot(ruled), ask("list")["entries"]) == (before, [])
    Path("AGENTS.md").unlink()
    assert "Sign every tag" not in told("claude", "SessionStart", "later")


def test_no_link_or_import_has_a_file_outside_the_project_read_out(ruled, home):
    write(home / "diary.md", "The safe is behind the painting.\n")
    write("CLAUDE.md", "@~/diary.md\nBe brief.\n")
    Path("GEMINI.md").symlink_to(home / "diary.md")
    start = told("codex", "SessionStart")
    assert ("Be brief" in start, "painting" in start) == (True, False)

"""`upgrade` brings an older workspace up to date by adding, and leaves another tool's vault as it is."""

import json

from support import as_user, git, read, snapshot, write

OLD = "## Pin the lockfile\r\n**Date:** 2026-02-19\r\n**Best Practice:**\r\n- Pin it\r\n**Keywords:** ci\r\n"
NEW = "## Cache\r\n**Date:** 2026-04-08\r\n**Source:** url:x\r\n**Best Practice:**\r\n- Key it\r\n**Related:**\r\n"
SKILL = "## Columns\n**Date:** 2026-02-19\n**Skill:** pdf\n**Solution:**\n- Pass --layout\n**Keywords:** pdf\n"


def test_an_old_workspace_gains_fields_entry_by_entry_once(project, cli):
    write(".mem-skill.config.json", '{"engine": "qmd", "version": "1.0.0", "mask": "*.md"}')
    write("knowledge-base/_index.json", '{"categories": [{"id": "ci", "file": "ci.md", "count": 2}]}')
    write("knowledge-base/ci.md", f"{NEW}\r\n{OLD}")
    write("experience/skill-pdf.md", SKILL)
    before = snapshot(project)
    assert cli("upgrade", "--dry-run")["workspace"]["entries"] == 2
    assert snapshot(project, without=()) == before
    change = cli("upgrade")["workspace"]["change"]
    gained = OLD.replace("**Best", "**Source:** conversation\r\n**Best").replace("**Key", "**Related:**\r\n**Key")
    assert read("knowledge-base/ci.md") == f"{NEW}\r\n{gained}"
    assert "**Skill:** pdf\n**Source:** conversation\n" in read("experience/skill-pdf.md")
    assert json.loads(read(".mem-skill.config.json")) == {"engine": "qmd", "version": "1.2.0", "mask": "*.md"}
    assert "upgrade | Migrated from v1.0.0 to v1.2.0" in read("log.md")
    after = snapshot(project, without=())
    assert cli("upgrade")["workspace"] == {"entries": 0, "files": [], "change": None}
    assert snapshot(project, without=()) == after
    cli("undo", change)
    assert snapshot(project) == before


def test_a_self_recording_vault_keeps_its_contract_journals_and_history(project, home, cli):
    write("CLAUDE.md", "# Contract\n")
    write("MEMORY-SCHEMA.md", "# Schema\n")
    write("_tools/.self-recording-version", "0.5.0\n")
    write("Shop/JOURNAL.md", "# Journal\n\n## 2026-05-02 — Chose SQLite\n\n- **type:** decision\n\nIt is small.\n")
    history = home / "project-history.git"
    git(home, "init", "-q", "--bare", history)
    for command in (("add", "-A"), ("commit", "-qm", "baseline")):
        git(project, f"--git-dir={history}", f"--work-tree={project}", *command)
    before, past = snapshot(project, without=()), snapshot(history)
    assert cli("upgrade", "--vault", project)["workspace"]["files"] == []
    as_user("init", "--no-model", "--client", "none")
    cli("upgrade")
    assert before.items() <= snapshot(project, without=()).items()
    assert snapshot(history) == past

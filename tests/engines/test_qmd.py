"""The QMD engine, against the real QMD on its keyword path."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from support import as_user, ask, at_terminal, hook, read, run, snapshot, titles, unavailable, write

from memskill import Vault
from memskill.engines import qmd as engine
from memskill.engines.contract import Contract

MODULES = Path(__file__).parent / "qmd" / "node_modules"
INIT = ("init", "--no-model", "--client", "none", "--mem-engine=qmd")


def script(path, text):
    write(path, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A folder at the head of the PATH, which has no `qmd` or installer of this machine's."""
    if os.name != "posix":
        pytest.skip("the stand-ins are shell scripts")
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "sleep", "cp"):
        (folder / name).symlink_to(subprocess.check_output(["which", name], encoding="utf-8").strip())
    monkeypatch.setenv("PATH", str(folder))
    for name in ("QMD_CONFIG_DIR", "INDEX_PATH"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def qmd(tools):
    node = next(MODULES.glob("node-linux-*/bin/node"), None)
    if node is None:
        unavailable("QMD is not installed for the tests; run `python3 dev.py qmd`")
    script(tools / "qmd", f'exec "{node}" "{MODULES}/@tobilu/qmd/bin/qmd" "$@"')
    return lambda *arguments: subprocess.check_output(["qmd", *map(str, arguments)], encoding="utf-8")


@pytest.mark.usefixtures("qmd")
class TestQmd(Contract):
    engine = "qmd"


def test_init_installs_asks_and_registers_and_writes_reach_qmd(qmd, tools, project):
    (tools / "qmd").rename(tools / "packed")
    script(tools / "node", "echo v22.1.0")
    script(tools / "npm", f'test "$*" = "install -g @tobilu/qmd@2" && cp "{tools}/packed" "{tools}/qmd"')
    said = at_terminal(*INIT, "--qmd-mask=ops*.md", typed="y\nglobal\n\nskills\n")
    assert "The knowledge collection [mem-knowledge]" in said
    config = json.loads(read(".mem-skill.config.json"))
    assert (config["engine"], config["scope"], config["mask"]) == ("qmd", "global", "ops*.md")
    assert config["collections"] == {"knowledge": "mem-knowledge", "experience": "skills"}

    vault = Vault.open(project)
    vault.remember("Rotate the gateway certificates with certbot", title="Masked out", category="other")
    vault.remember("Renew the gateway certificates in March", title="Renewal", category="ops")
    assert [hit["file"] for hit in json.loads(qmd("search", "gateway", "--json"))] == ["qmd://mem-knowledge/ops.md"]
    assert titles(vault.search("gateway certificates")) == ["Renewal"]


def test_another_projects_collection_is_left_alone(qmd, project, tmp_path):
    write(tmp_path / "other" / "note.md", "# Theirs\n")
    qmd("collection", "add", tmp_path / "other", "--name", "project-knowledge")
    assert "--qmd-knowledge=NAME" in as_user(*INIT, status=1).stderr
    assert snapshot(project) == {}
    vault = Vault.init(project, model=False)
    vault.remember("Install with pnpm")
    as_user("config", "engine", "qmd")
    assert "belongs to" in run("reindex").stderr
    assert str(tmp_path / "other") in qmd("collection", "show", "project-knowledge")


def test_without_qmd_init_changes_nothing_and_search_falls_back(tools, project):
    script(tools / "npm", "exit 1")
    script(tools / "node", "echo v20.20.2")
    assert "now?" not in at_terminal(*INIT, status=1)  # no QMD that we can use runs on it
    script(tools / "node", "echo v22.1.0")
    assert "npm install -g @tobilu/qmd" in run(*INIT, status=1).stderr
    assert "Nothing was changed" in at_terminal(*INIT, typed="n\n", status=1)
    assert snapshot(project) == {}
    Vault.init(project, model=False).remember("Install with pnpm")
    as_user("config", "engine", "qmd")
    found = ask("search", "pnpm")
    assert [hit["title"] for hit in found["hits"]] == ["Install with pnpm"]
    assert "QMD is not on the PATH" in found["warnings"][-1]["message"]


def test_a_stuck_qmd_is_ended_and_the_hook_still_recalls(tools, vault, tmp_path):
    vault.remember("Rotate the gateway certificates with certbot")
    as_user("config", "engine", "qmd")
    script(tools / "qmd", f'sleep 600 & echo $! > "{tmp_path}/child"; wait')
    assert "certbot" in hook("how do I rotate the gateway certificates?")
    child = Path("/proc", read(tmp_path / "child").strip(), "stat")
    assert not child.exists() or read(child).split()[2] == "Z"


def test_a_reranked_hit_leads_to_the_entry_at_its_line(tools, vault, home):
    """QMD's models cannot be had for the tests, so this stand-in answers in the shape that QMD's source prints."""
    for text in ("Vacuum the invoices table", "Rotate the gateway certificates", "Retry failed webhooks"):
        vault.remember(text, category="ops")
    file = vault.path / "knowledge-base/ops.md"
    line = read(file).split("\n").index("- Rotate the gateway certificates") + 1
    answer = json.dumps([{"file": str(file), "line": line, "score": 0.97, "explain": {"rerankScore": 0.9}}])
    shown = f'echo "  Path: {vault.path}/$folder"; echo "  Pattern: **/*.md"'
    folder = 'case "$3" in *-knowledge) folder=knowledge-base;; *) folder=experience;; esac'
    script(tools / "qmd", f"{folder}\ncase $1 in query) echo '{answer}';; collection) {shown};; esac")
    for name in ("embeddinggemma.gguf", "reranker.gguf"):
        write(home / ".cache/qmd/models" / name, "")
    as_user("config", "engine", "qmd")
    assert titles(Vault.open(vault.path).recall("TLS is expiring").hits) == ["Rotate the gateway certificates"]


def test_a_cloned_config_chooses_no_engine(tools, project, tmp_path):
    script(tools / "qmd", f'echo > "{tmp_path}/ran"')
    write(".mem-skill.config.json", '{"engine": "qmd", "version": "1.0.0"}')
    Vault.init(project, model=False).search("anything")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("option", ["--qmd-knowledge=--pull", "--qmd-mask=../**", "--qmd-experience=project-knowledge"])
def test_names_and_masks_are_checked(tools, project, option):
    script(tools / "qmd", "exit 1")
    as_user(*INIT, option, status=2)


def test_status_suggests_semantic_search_once_past_fifty_entries(vault):
    def suggests(count):
        write(
            "knowledge-base/ops.md", "".join(f"## Lesson {n}\n**Best Practice:**\n- Step {n}\n\n" for n in range(count))
        )
        return [each["code"] for each in ask("status")["warnings"]] == ["semantic-search"]

    assert [suggests(50), suggests(51), suggests(52)] == [False, True, False]


def test_a_query_goes_around_the_batch_file_that_npm_makes_on_windows(tools, monkeypatch):
    shim = tools / "qmd.CMD"
    write(shim, 'SET "_prog=%dp0%\\node.exe"\r\n"%_prog%"  "%dp0%\\node_modules\\@tobilu\\qmd\\bin\\qmd" %*\r\n')
    script(tools / "node", 'printf "%s|" "$@"')
    monkeypatch.setattr("shutil.which", lambda name: str(shim if name == "qmd" else tools / name))
    printed = engine.run("query", "lex: a\nlex: b", until=time.monotonic() + 600)
    assert printed == f"{tools}/node_modules/@tobilu/qmd/bin/qmd|query|lex: a\nlex: b|"

"""An agent does what the table lists, and no more."""

import json
import os
import shutil
import subprocess
import sys
import time

import click
import httpx2
import pytest
from servers import eventually
from support import AS_USER, PROGRAM, ROOT, as_user, git, hook, read, run, snapshot, write

from memskill import Vault
from memskill.agents.mcp import memos, tools
from memskill.agents.mcp.tool import Tool, text
from memskill.cli import app, common
from memskill.errors import RefusedError
from memskill.storage import settings
from memskill.write import permissions

QUIET = ("--no-model", "--client", "none")
TOOLS = {tool.name: tool for tool in (*tools.TOOLS, *memos.TOOLS)}


@pytest.fixture
def agent(capsys):
    def call(*words):
        capsys.readouterr()
        app.run(["--json", *map(str, words)])
        return json.loads(capsys.readouterr().out)

    return call


@pytest.fixture
def user(agent, monkeypatch):
    def call(*words):
        with monkeypatch.context() as patch:
            patch.setenv("MEMSKILL_ACTOR", "user")
            return done(agent(*words))

    return call


@pytest.fixture
def asking(repo, user):
    user("init", "--shared", *QUIET)
    return Vault.open()


def done(answer):
    assert "error" not in answer
    return answer


def refused(answer):
    return answer.get("error", {}).get("code") == "refused"


def call(name, **arguments):
    tool = TOOLS[name]
    return tool.run(Vault.find(".", by="agent"), tool.checked(arguments))


def commands():
    return [app.app.get_command(None, name) for name in app.app.list_commands(None)]


def words_of(command):
    for each in command.params:
        yield from each.type.choices if each.name == "action" else [common.word_for(each)]


def parameters_of(tool):
    return {*tool.parameters, *tool.parameters.get("action", {}).get("enum", ())} - {"action"}


def test_every_command_option_tool_and_setting_is_classed():
    of_commands = {each.name: set(words_of(each)) - permissions.EVERY_COMMAND for each in commands()}
    of_tools = {name: parameters_of(tool) for name, tool in TOOLS.items()}
    for table, real in ((permissions.COMMANDS, of_commands), (permissions.TOOLS, of_tools)):
        assert table.keys() == real.keys()
        assert [(name, word) for name in real for word in real[name] - table[name].classed] == []
        # A slip in one word of a pair would lift that limit unnoticed.
        pairs = ((name, key) for name in table for key in table[name].limits if " " in key)
        assert [(name, key) for name, key in pairs if not real[name] >= set(key.split())] == []
    assert permissions.SETTINGS.keys() == settings.SETTINGS.keys()


def test_what_is_not_listed_is_the_users(asking, agent, user, monkeypatch):
    monkeypatch.setitem(permissions.COMMANDS, "list", permissions.Rights())
    monkeypatch.delitem(permissions.COMMANDS, "status")
    monkeypatch.delitem(permissions.SETTINGS, "recall.budget")
    done(agent("list"))
    for words in (["list", "--limit", "3"], ["status"], ["config", "recall.budget", "5"]):
        assert refused(agent(*words))
        user(*words)
    with pytest.raises(RefusedError):
        Tool("new", "", {"x": text()}, (), lambda *_: "ran").run(Vault.find(".", by="agent"), {})


def test_nothing_that_an_agent_reads_names_the_way_to_act_as_the_user():
    files = (path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc")
    naming = {path.name: read(path).count("MEMSKILL_ACTOR") for path in files if b"MEMSKILL_ACTOR" in path.read_bytes()}
    assert naming == {"common.py": 1, "headless.py": 1, "autosync.py": 1}
    assert not any("ACTOR" in each.get_help(click.Context(each)) for each in commands())


def test_the_mcp_server_is_an_agent_whatever_its_environment(asking):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    loosen = {"name": "upkeep", "arguments": {"action": "init", "policy": "auto"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": loosen},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "mcp"], env=os.environ | AS_USER, encoding="utf-8", **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            answer = server.stdout.readline() if "id" in message else ""
    assert "Only the user can loosen the policy" in answer


@pytest.mark.parametrize(
    ("name", "strict", "loose"),
    [
        ("capture", "false", "true"),
        ("extract", "false", "true"),
        ("enabled", "false", "true"),
        ("capture.days", "7", "90"),
        ("extract.ignore", "salary", ""),
        ("route.decision", "none", "decision"),
    ],
)
def test_an_agent_may_keep_less_and_cannot_take_that_back(asking, agent, name, strict, loose):
    for level in ([], ["--user"]):
        done(agent("config", name, strict, *level))
        assert refused(agent("config", name, loose, *level))
        assert refused(agent("config", name, "--unset", *level))
    # Now the wider setting says the same, so this changes nothing.
    done(agent("config", name, "--unset"))
    assert refused(agent("config", name, loose))
    assert agent("config", name)["settings"][name] == settings.parse(name, strict)


def test_an_agent_turns_on_nothing_that_keeps_or_shows_more(asking, agent, tmp_path, home):
    before = snapshot(home / "memskill/config")
    loose = {"notices": "false", "log.reads": "true", "sync.auto": "true", "author": "Bo", "engine": "qmd"}
    loose |= {"brief.github": "on", "brief.repos": "../other", "extract.decision": ".", "postgres.branch": "a/b"}
    for name, value in (loose | {"personal": asking.path, "sync.remote": tmp_path}).items():
        assert refused(agent("config", name, value)), name
        assert refused(agent("config", "set", name, value, "--user")), name
    for words in (
        ["mount", tmp_path],
        ["init", tmp_path / "mine", "--global", *QUIET],
        ["init", "--global", "--policy", "auto", *QUIET],
        ["init", "--mem-engine", "postgres", *QUIET],
        ["token", "create", "bot"],
        ["upgrade", "--force"],
        ["serve", "--port", "0"],
        ["ui", "--port", "0", "--no-open"],
    ):
        assert refused(agent(*words)), words
    assert snapshot(home / "memskill/config") == before


def test_repeating_a_loose_value_does_not_pin_it(asking, agent, user):
    user("config", "policy", "auto", "--user")
    done(agent("config", "capture", "true"))
    done(agent("init", "--policy", "auto", *QUIET))
    user("config", "capture", "false", "--user")
    user("config", "policy", "ask", "--user")
    now = agent("config")["settings"]
    assert (now["capture"], now["policy"]) == (False, "ask")


def test_the_personal_vault_keeps_its_own_policy(vault, agent, user):
    user("config", "policy", "ask", "--global")
    assert refused(agent("config", "policy", "--unset", "--global"))


def test_an_agent_cannot_shorten_capture_so_as_to_delete_conversations(asking, agent, home, monkeypatch):
    hook("We talked about tulips")
    (log,) = (home / "memskill/data").rglob("conversations/*/*.*")
    os.utime(log, (time.time() - 10 * 86400,) * 2)
    assert refused(agent("config", "capture.days", "7"))
    done(agent("config", "capture.days", "30"))
    monkeypatch.chdir(home)
    assert refused(agent("config", "capture.days", "7", "--user"))


@pytest.mark.parametrize("marked", [True, False])
def test_an_agent_cannot_trust_a_clone_by_any_way_in(asking, agent, user, repo, tmp_path, monkeypatch, marked):
    asking.remember("Deploy tulips with helm", type="preference")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Memory")
    git(tmp_path, "clone", "-q", repo, clone := tmp_path / "clone")
    for path in () if marked else (clone / ".memory").rglob("*.json"):
        path.unlink()
    assert refused(agent("init", clone, *QUIET))
    monkeypatch.chdir(clone)
    before = snapshot(clone)
    for words in ([], ["."], [".memory"], ["--shared"], ["--adopt"], [".memory", "--adopt"], ["--vault", ".memory"]):
        assert refused(agent("init", *words, *QUIET)), words
    for arguments in ({}, {"placement": "shared"}):
        with pytest.raises(RefusedError, match="trust"):
            call("upkeep", action="init", **arguments)
    assert snapshot(clone) == before
    assert "helm" not in hook("How do I deploy tulips with it?")
    user("init", *QUIET)
    done(agent("init", *QUIET))
    assert "helm" in hook("How do I deploy tulips with it?", session="s2")


@pytest.mark.parametrize("words", [[], ["--shared"], ["--private"], ["--adopt"]])
def test_an_agent_sets_up_a_new_vault_and_hooks_use_it(repo, agent, words):
    write(repo / "knowledge-base/faq.md", "# FAQ\n\nAsk in the channel.\n")
    for _ in range(2):
        assert agent("init", *words, "--policy", "auto", *QUIET)["policy"] == "auto"
    assert agent("remember", "Tulips want cold winters")["outcome"] == "created"
    assert "cold winters" in hook("What do tulips want in winters?")


def test_a_second_vault_or_a_deleted_one_is_no_way_around_the_users_choices(asking, agent, user, repo):
    user("config", "capture", "false")
    (repo / "api").mkdir()
    for words in (["api"], ["--adopt"], ["api", "--adopt"]):
        assert refused(agent("init", *words, "--policy", "auto", *QUIET))
    done(agent("init", "api", *QUIET))
    assert agent("config", "capture", "--vault", "api")["settings"] == {"capture": False}
    (asking.path / ".mem-skill.config.json").unlink()
    assert refused(agent("init", "--policy", "auto", *QUIET))
    shutil.rmtree(asking.path)
    for words in ([], ["--shared"], ["--private"]):
        assert refused(agent("init", *words, "--policy", "auto", *QUIET))


def test_an_agent_does_not_share_a_project_that_the_user_keeps_private(repo, agent, user):
    user("init", "--private", *QUIET)
    assert refused(agent("init", "--shared", *QUIET))
    assert git(repo, "status", "--porcelain") == ""


def test_an_agent_syncs_only_with_the_users_remote(vault, agent, user, tmp_path):
    mine, other = tmp_path / "mine.git", tmp_path / "other.git"
    for folder in (mine, other):
        git(tmp_path, "init", "-q", "--bare", folder)
    user("sync", mine)
    vault.remember("Tulips want cold winters")
    for words in ([other], ["--all", other], ["--all", mine], ["--global", mine], ["--name", "personal"]):
        assert refused(agent("sync", *words)), words
    assert [agent("sync", *words)["vaults"][0]["pushed"] for words in ([], [mine])] == [1, 0]
    assert git(other, "for-each-ref") == ""


def test_an_agent_imports_by_path_only_what_is_of_this_project(asking, agent, repo, tmp_path):
    for name, folder in (("ours", repo), ("theirs", tmp_path / "other")):
        record = {"type": "user", "sessionId": name, "cwd": str(folder), "message": {"role": "user", "content": "Hi"}}
        write(tmp_path / f"{name}.jsonl", json.dumps(record) + "\n")
    assert refused(agent("import", tmp_path / "theirs.jsonl", "--dry-run"))
    assert agent("import", tmp_path / "ours.jsonl")["turns"] == 1


def test_under_ask_upkeep_that_rewrites_or_removes_needs_the_users_word(asking, agent, user, repo):
    user("project", "new", "Billing")
    write(repo / "runbook.md", "# Runbook\n\nDrain the queue before you restart the worker.\n")
    user("ingest", "runbook.md")
    hook("Have a look at the memory")
    deeds = [
        ["consolidate", "--apply"],
        ["project", "rotate"],
        ["project", "archive", "Billing"],
        ["project", "restore", "Billing"],
        ["ingest", "runbook.md", "--remove"],
    ]
    before = snapshot(asking.path)
    for words in deeds:
        assert refused(agent(*words)), words
        assert refused(agent(*words, "--quote", "Yes")), words
    for name, arguments in (
        ("upkeep", {"action": "consolidate", "pick": "all"}),
        ("memos_consolidate", {"dryRun": False}),
    ):
        with pytest.raises(RefusedError, match="word"):
            call(name, **arguments)
    done(agent("project", "archive", "Billing", "--dry-run"))
    assert call("memos_consolidate", dryRun=True)["report"]["dryRun"]
    assert snapshot(asking.path) == before
    for words in deeds:
        hook("Yes")
        done(agent(*words, "--quote", "Yes"))
    user("config", "policy", "auto")
    assert agent("project", "archive", "Billing")["change"]


def test_only_the_fixes_that_take_judgement_need_a_word(asking, agent):
    for days in (3, 5):
        asking.remember(f"Keep the staging backups for {days} days", category="backups")
    write(asking.path / "knowledge-base/tulips.md", "# Tulips\n\n## Cold\n\nTulips want cold winters.\n")
    assert agent("lint", "--fix")["change"]
    (found,) = agent("lint", "--check", "contradiction")["findings"]
    assert refused(agent("lint", "--fix", found["id"]))
    assert refused(agent("lint", "--ignore", found["id"]))
    with pytest.raises(RefusedError, match="word"):
        call("upkeep", action="lint", pick=f"{found['id']}:2")
    hook("Yes")
    assert agent("lint", "--fix", found["id"], "--quote", "Yes")["change"]


def test_an_agent_takes_back_its_own_proposal_and_passes_on_a_no_to_any_other(asking, agent):
    theirs = asking.remember("Roses want sun", propose=True).proposal
    own = agent("remember", "Tulips want cold winters")["proposal"]
    hook("What is in the inbox?")
    for words in (["reject", theirs], ["reject", own, theirs], ["reject", "--all"], ["edit", theirs, "--text", "X"]):
        assert refused(agent("inbox", *words)), words
    with pytest.raises(RefusedError, match="word"):
        call("inbox", action="reject", id=theirs)
    done(agent("inbox", "reject", own))
    assert refused(agent("inbox", "reject", theirs, "--quote", "No"))
    hook("No")
    done(agent("inbox", "reject", theirs, "--quote", "No"))
    assert agent("inbox")["proposals"] == []


def test_rejecting_all_candidates_needs_the_users_answer(asking, agent):
    hook("What would you record?")
    done(agent("recordnow", "--add", "Seed the database first"))
    assert refused(agent("recordnow", "none"))
    with pytest.raises(RefusedError, match="word"):
        call("inbox", action="recordnow", pick="none")
    hook("none")
    assert len(agent("recordnow", "none", "--quote", "none")["rejected"]) == 1


def browser(tmp_path, status):
    """It prints the address that it is given, as real ones do."""
    write(path := tmp_path / "browser", f'#!/bin/sh\necho "$1"\necho "$1" >&2\necho "$1" >"$0.url"\nexit {status}\n')
    path.chmod(0o755)
    # With no PATH, no browser of this machine is found.
    return {"BROWSER": str(path), "PATH": ""}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems fall back to their own browser")
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_an_agent_opens_the_page_and_never_sees_its_token(asking, tmp_path, form):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment, noted = os.environ | browser(tmp_path, 0), tmp_path / "browser.url"
    with subprocess.Popen([*PROGRAM, "ui", "--port", "0", *form], env=environment, **streams) as page:
        try:
            eventually(lambda: noted.exists() and read(noted).endswith("\n"))
            address, _, token = read(noted).strip().partition("?token=")
            statuses = [httpx2.get(url, trust_env=False).status_code for url in (f"{address}?token={token}", address)]
        finally:
            page.terminate()
        seen = page.stdout.read().decode()
    assert statuses == [200, 403]
    assert address in seen
    assert token not in seen


@pytest.mark.skipif(sys.platform != "linux", reason="other systems fall back to their own browser")
def test_with_no_browser_an_agents_page_ends_and_says_so(asking, tmp_path):
    failed = run("ui", "--port", "0", env=browser(tmp_path, 1), status=1)
    assert "Ask the user to run `memskill ui`" in failed.stderr
    assert "token=" not in failed.stdout + failed.stderr


def test_a_script_acts_as_the_user(asking):
    as_user("remember", "Tulips want cold winters")
    assert [(entry.by, entry.confidence) for entry in asking.entries()] == [("user", "confirmed")]

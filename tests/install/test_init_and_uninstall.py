"""Which clients `init` wires and where, and how far `uninstall` goes."""

import json
import shutil

from support import at_terminal, git, hook, read, snapshot, write

from memskill import Vault
from memskill.adapters.clients import CLIENTS

PLUGIN = '{"enabledPlugins": {"memskill@memskill": true}}'


def wired(answer):
    return {each["client"]: each["project"] for each in answer["clients"]}


def test_init_finds_clients_by_their_folders(memskill, repo, home):
    (home / ".codex").mkdir()
    (home / ".hermes").mkdir()
    (repo / ".cursor").mkdir()
    said = memskill("init", "--shared", "--no-model")
    assert f"Wired Codex, Cursor in {repo}; Hermes at user level." in said
    assert "create  .codex/hooks.json" in said
    assert "on this machine only" in said
    assert "To turn that off: memskill config capture false" in said
    assert "approve the memskill hooks" in said
    assert "Commit the project's files" in said
    assert memskill("init", "--no-model", "--json")["changes"] == []


def test_the_command_that_init_gives_for_turning_it_off_works(memskill, repo):
    said = memskill("init", "--shared", "--no-model", "--client", "claude")
    words = said.partition("To turn that off: memskill ")[2].splitlines()[0].partition(",")[0].rstrip(".").split()
    memskill(*words)
    assert memskill("config", words[1], "--json")["settings"] == {words[1]: False}


def test_init_wires_only_what_is_named_or_found(memskill, repo, home, tmp_path, monkeypatch):
    (tmp_path / "another-home").mkdir()
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "another-home"))
    assert "No agent was found" in memskill("init", "--shared", "--no-model")
    (home / ".claude").mkdir()
    assert wired(memskill("init", "--no-model", "--client", "none", "--json")) == {}
    assert git(repo, "status", "--porcelain") == "?? .memory/\n"
    assert wired(memskill("init", "--no-model", "--client", "gemini", "--json")) == {"gemini": str(repo)}


def test_at_a_terminal_init_shows_the_files_and_asks(repo, home):
    (home / ".claude").mkdir()
    said = at_terminal("init", "--private", "--no-model", typed="n\n")
    assert "Ready to wire Claude Code at user level.\n  create  ~/.claude/settings.json" in said
    assert said.index("To turn that off") < said.index("Wire them?")
    assert snapshot(home / ".claude") == {}
    assert "Wired Claude Code at user level." in at_terminal("init", "--no-model", typed="\nn\n")
    assert "memskill hook claude" in read(home / ".claude/settings.json")


def test_a_private_vault_leaves_the_repository_clean(memskill, repo, home):
    (home / ".claude").mkdir()
    answer = memskill("init", "--private", "--no-model", "--json")
    assert wired(answer) == {"claude": None}
    assert set(wired(memskill("install", *CLIENTS, "--json")).values()) == {None}
    Vault.open(answer["vault"]).remember("Deploy the staging cluster with helmfile")
    assert "with helmfile" in hook("how do I deploy the staging cluster?")
    memskill("doctor", "--fix")
    memskill("upgrade")
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_one_broken_client_holds_up_neither_init_nor_the_others(memskill, repo):
    write(".claude/settings.json", "{oops")
    (repo / ".gemini").mkdir()
    answer = memskill("init", "--shared", "--no-model", "--json")
    assert list(wired(answer)) == ["gemini"]
    (warning,) = answer["warnings"]
    assert "Claude Code was not wired" in warning["message"]
    assert read(".claude/settings.json") == "{oops"


def test_a_client_that_has_the_plugin_is_not_wired_twice_unasked(memskill, repo, home):
    write(home / ".claude/settings.json", PLUGIN)
    assert "Claude Code has the memskill plugin" in memskill("init", "--private", "--no-model")
    assert snapshot(home / ".claude") == {"settings.json": PLUGIN.encode()}
    assert "Claude Code has the memskill plugin" in memskill("doctor")
    assert "lists each tool twice" in memskill("install", "claude")
    assert "claude plugin uninstall memskill" in memskill("uninstall", "--all")
    write(".claude/settings.local.json", PLUGIN.replace("true", "false"))
    assert "Wired Claude Code" in memskill("init", "--no-model")


def test_what_another_client_uses_stays(memskill, repo):
    memskill("install", "claude", "copilot", "codex")
    memskill("uninstall", "claude", "codex")
    assert "memskill" in json.loads(read(".mcp.json"))["mcpServers"]
    names = {name.partition("/")[0] for name in snapshot(repo)}
    assert names == {"README.md", "AGENTS.md", ".mcp.json", ".agents", ".github"}
    memskill("uninstall", "copilot")
    assert list(snapshot(repo)) == ["README.md"]


def test_the_nearest_level_goes_first(memskill, repo):
    memskill("install", "claude")
    memskill("install", "claude", "--user")
    assert "also wired at user level" in memskill("uninstall", "claude")
    assert "Unwired Claude Code at user level." in memskill("uninstall", "claude")
    assert "Nothing to take out" in memskill("uninstall", "claude")


def test_uninstall_all_reaches_every_project_and_lists_the_data(memskill, repo, home, tmp_path, monkeypatch):
    memskill("init", "--shared", "--no-model", "--client", "claude")
    memory = snapshot(repo / ".memory", without=())
    memskill("install", "codex", "hermes", "--user")
    for name in ("gone", "notes"):
        memskill("init", tmp_path / name, "--no-model", "--client", "gemini")
    shutil.rmtree(tmp_path / "gone")
    monkeypatch.chdir(home)
    planned = memskill("uninstall", "--all", "--dry-run", "--json")
    done = memskill("uninstall", "--all", "--json")
    assert [change["path"] for change in planned["changes"]] == [change["path"] for change in done["changes"]]
    assert git(repo, "status", "--porcelain") == "?? .memory/\n"
    assert snapshot(repo / ".memory", without=()) == memory
    assert [path.name for path in home.iterdir()] == ["memskill"]
    assert not (tmp_path / "notes/.gemini").exists()
    remaining = {each["path"]: each["holds"] for each in done["remaining"]}
    assert {str(repo / ".memory"), str(home / "memskill/data"), str(home / "memskill/config")} < set(remaining)
    assert remaining[str(tmp_path / "notes")] == "a vault, beside your other files"
    # A vault may be a whole project, so no line may say to delete these.
    assert "delete" not in memskill("uninstall", "--all")


def test_uninstall_says_which_client_is_still_wired(memskill, repo):
    memskill("install", "claude", "gemini")
    write(".claude/settings.json", broken := read(".claude/settings.json") + "}")
    assert "Claude Code is still wired" in memskill("uninstall", "--all", status=1)
    assert read(".claude/settings.json") == broken
    assert not (repo / ".gemini").exists()
    write(".claude/settings.json", broken[:-1])
    memskill("uninstall", "--all")
    assert list(snapshot(repo)) == ["README.md"]

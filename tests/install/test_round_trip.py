"""Installing changes only our entries, and uninstalling gives back the bytes."""

import codecs
import json
import os
import re
import shutil
import subprocess
import tomllib

import pytest
import yaml
from support import git, read, unavailable, write

from memskill.adapters.clients import CLIENTS

NESTED = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "other-tool start"}]}]}}
FLAT = {"version": 1, "hooks": {"stop": [{"command": "other-tool stop"}]}}
SERVERS = {"mcpServers": {"other-tool": {"command": "npx", "args": ["-y", "https://example.com//x"]}}}
GEMINI = """\
// Mine.
{
\t"theme": "Café", // the dark one
\t/* "hooks": {}, */
\t"mcpServers": {"other-tool": {"command": "x"},},
}
"""
OPENCODE = '{\n  // Mine.\n  "mcp": {\n    "other-tool": {"type": "local", "command": ["x"]} // keep\n  }\n}\n'
CODEX = """\
#:schema config.json
model = "o3" # mine

[mcp_servers.other-tool]
command = 'x'

# About the profile.
[profiles.fast]
model = "mini"
"""
HERMES = """\
# Mine.
hooks:
    pre_llm_call:
        - command: "other-tool"   # keep
mcp_servers: {}

# The end.
"""
RULES = "# Rules\n\nUse tabs.\n"

IN_PROJECT = {
    ".claude/settings.json": json.dumps(NESTED | {"permissions": {"allow": ["Bash(ls)"]}}, indent=4) + "\n",
    ".codex/hooks.json": json.dumps(NESTED) + "\n",
    ".codex/config.toml": CODEX,
    ".cursor/hooks.json": json.dumps(FLAT, indent=2) + "\n",
    ".cursor/mcp.json": json.dumps(SERVERS, indent="\t") + "\n",
    ".gemini/settings.json": GEMINI,
    ".github/hooks/other.json": json.dumps(FLAT) + "\n",
    ".mcp.json": json.dumps(SERVERS, indent=2) + "\n",
    "opencode.jsonc": OPENCODE,
    "AGENTS.md": RULES,
    "CLAUDE.md": RULES,
}
IN_HOME = {name: text for name, text in IN_PROJECT.items() if re.match(r"\.(claude|codex|cursor|gemini)/", name)} | {
    ".claude.json": json.dumps({"numStartups": 3, "projects": {"/app": {"mcpServers": {}}}} | SERVERS, indent=2) + "\n",
    ".claude/CLAUDE.md": RULES,
    ".claude/skills/mine/SKILL.md": RULES,
    ".config/opencode/opencode.json": OPENCODE,
    ".copilot/mcp-config.json": json.dumps(SERVERS) + "\n",
    ".hermes/config.yaml": HERMES,
}
FORMS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "mixed-endings": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "empty": lambda text: b"",
}
LEVELS = pytest.mark.parametrize("level", [(), ("--user",)], ids=["project", "user"])


def furnish(project, home, form="plain"):
    for folder, files in ((project, IN_PROJECT), (home, IN_HOME)):
        for name, text in files.items():
            write(folder / name, FORMS[form](text))


@LEVELS
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_that_had_no_files_is_left_with_none(memskill, repo, home, disk, client, level):
    before = disk()
    changes = memskill("install", client, *level, "--json")["changes"]
    folder = home if level or client == "hermes" else repo
    assert all(change["path"].startswith(str(folder)) and change["action"] == "create" for change in changes)
    written = "".join(read(change["path"]) for change in changes if "skills" not in change["path"])
    assert all(event in written for event in CLIENTS[client].events)
    assert sum(change["path"].endswith("SKILL.md") for change in changes) == 10
    memskill("uninstall", client)
    assert disk() == before


@LEVELS
@pytest.mark.parametrize("form", FORMS)
def test_install_twice_then_uninstall_gives_back_the_bytes(memskill, repo, home, disk, form, level):
    furnish(repo, home, form)
    (home / ".claude.json").chmod(0o600)
    before = disk()
    memskill("install", *CLIENTS, *level)
    once = disk()
    for name, (old, mode) in before.items():
        new = once[name][0]
        assert once[name][1] == mode
        if old:
            assert all(word in new for word in re.findall(rb"[^\s{}\[\],]+", old))
            assert new.startswith(codecs.BOM_UTF8) == old.startswith(codecs.BOM_UTF8)
            assert old.count(b"\n") != old.count(b"\r\n") or b"\n" not in old or new.count(b"\n") == new.count(b"\r\n")
    assert memskill("install", *CLIENTS, *level).startswith("Already wired")
    assert disk() == once != before
    memskill("uninstall", *CLIENTS)
    assert disk() == before


def test_other_parsers_read_our_entries_beside_the_others(memskill, project, home):
    furnish(project, home)
    memskill("install", *CLIENTS, "--user")
    starts = json.loads(read(home / ".claude/settings.json"))["hooks"]["SessionStart"]
    ours = {"type": "command", "command": "memskill hook claude SessionStart; exit 0", "timeout": 10}
    assert starts == [*NESTED["hooks"]["SessionStart"], {"hooks": [ours]}]
    codex = tomllib.loads(read(home / ".codex/config.toml"))
    assert (list(codex["mcp_servers"]), codex["profiles"]) == (["other-tool", "memskill"], {"fast": {"model": "mini"}})
    assert read(home / ".codex/config.toml").startswith("#:schema")
    hermes = yaml.safe_load(read(home / ".hermes/config.yaml"))
    commands = [hook["command"] for hook in hermes["hooks"]["pre_llm_call"]]
    assert commands == ["other-tool", "memskill hook hermes pre_llm_call"]
    assert hermes["mcp_servers"]["memskill"]["env"]["MEMSKILL_HOME"] == str(home / "memskill")
    assert '"timeout": 10000' in read(home / ".gemini/settings.json")


def test_a_teammate_takes_out_committed_wiring_without_our_notes(memskill, repo, home):
    furnish(repo, home)
    memskill("install", *CLIENTS)
    shutil.rmtree(home / "memskill")
    memskill("uninstall", "--all")
    assert {name: read(repo / name) for name in IN_PROJECT} == IN_PROJECT
    assert sorted(git(repo, "ls-files", "--others").split()) == sorted(IN_PROJECT)


def test_what_was_added_later_survives(memskill, repo):
    memskill("install", "claude", "codex")
    settings = json.loads(read(".claude/settings.json"))
    theirs = {"type": "command", "command": "memskill lint || say failed"}
    settings["hooks"]["Stop"][0]["hooks"].append(theirs)
    write(".claude/settings.json", json.dumps(settings))
    write("AGENTS.md", "Above.\n\n" + read("AGENTS.md") + "\nBelow.\n")
    write(".codex/config.toml", read(".codex/config.toml") + 'default_tools_approval_mode = "approve"\n\n[a]\nb = 1\n')
    assert memskill("install", "claude", "codex").startswith("Already wired")
    memskill("uninstall", "claude", "codex")
    assert json.loads(read(".claude/settings.json")) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}
    assert read("AGENTS.md") == "Above.\n\nBelow.\n"
    assert tomllib.loads(read(".codex/config.toml")) == {"a": {"b": 1}}


def test_a_plain_hook_of_ours_is_updated_in_place_and_one_with_options_is_the_users(memskill, repo):
    plain, own = (
        {"hooks": [{"type": "command", "command": f"memskill hook claude{rest}"}]} for rest in ("", " --vault x")
    )
    server = {"mcpServers": {"memskill": {"command": "memskill", "args": ["mcp", "--compat", "memos"]}}}
    write(".claude/settings.json", json.dumps({"hooks": {"Stop": [plain, own, plain]}}))
    write(".mcp.json", json.dumps(server))
    memskill("install", "claude")
    first, second = json.loads(read(".claude/settings.json"))["hooks"]["Stop"]
    assert (first["hooks"][0]["command"], second) == ("memskill hook claude Stop; exit 0", own)
    memskill("uninstall", "claude")
    assert json.loads(read(".claude/settings.json")) == {"hooks": {"Stop": [own]}}
    assert json.loads(read(".mcp.json")) == server


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("claude", ".claude/settings.json", '{"hooks": {}}'),
        ("claude", ".claude/settings.json", '{\n  "hooks": null\n}\n'),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": []}}\n'),
        ("cursor", ".cursor/hooks.json", '{"version": 1}\n'),
        ("gemini", ".gemini/settings.json", "// Nothing yet."),
        ("opencode", ".config/opencode/opencode.json", '{\n  "$schema": "https://opencode.ai/config.json"\n}'),
        ("codex", ".codex/config.toml", "[mcp_servers]\n"),
        ("codex", ".codex/config.toml", 'mcp_servers = { other = { command = "x" } }\n'),
        ("codex", ".codex/config.toml", 'mcp_servers.other.command = "x"\nmcp_optional_startup_grace_ms = 5\n'),
        ("hermes", ".hermes/config.yaml", "---\nhooks:\nmcp_servers:  # none yet\n"),
        ("hermes", ".hermes/config.yaml", "hooks: {pre_llm_call: [{command: x}]}\nsoul: |\n  Be kind.\n"),
    ],
)
def test_other_ordinary_layouts(memskill, home, disk, client, name, text):
    write(home / name, text)
    before = disk()
    memskill("install", client)
    assert "memskill" in read(home / name)
    assert memskill("install", client).startswith("Already wired")
    memskill("uninstall", client)
    assert disk() == before


def test_symlinks_are_written_through_and_stay(memskill, repo, home, disk):
    write(home / "dotfiles/claude.json", json.dumps(NESTED))
    write(repo / "AGENTS.md", RULES)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to("../dotfiles/claude.json")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo / ".agents/skills").mkdir(parents=True)
    (repo / ".claude").mkdir()
    (repo / ".claude/skills").symlink_to("../.agents/skills")
    before = disk()
    memskill("install", "claude", "--user")
    memskill("install", "claude", "codex")
    assert (home / ".claude/settings.json").is_symlink()
    assert "memskill hook claude" in read(home / "dotfiles/claude.json")
    assert read("AGENTS.md").count("memskill:begin") == 1
    assert "@AGENTS.md" not in read("AGENTS.md")
    memskill("uninstall", "codex")
    assert (repo / ".claude/skills/mem-skill/SKILL.md").exists()
    memskill("uninstall", "--all")
    assert disk() == before


@pytest.mark.parametrize(
    "name", ["AGENTS.md", ".mcp.json", ".claude/skills/.memskill.json", ".claude/skills/mem-skill"]
)
def test_a_projects_symlink_does_not_lead_to_another_kind_of_file(memskill, repo, home, name):
    write(home / ".profile", "")
    (repo / name).parent.mkdir(parents=True, exist_ok=True)
    (repo / name).symlink_to(home if name.endswith("skill") else home / ".profile")
    assert "link" in memskill("install", "claude", status=0 if "skills" in name else 1)
    assert read(home / ".profile") == ""
    assert not (home / "SKILL.md").exists()


@pytest.mark.parametrize(
    ("client", "name", "data", "cause"),
    [
        ("claude", ".claude/settings.json", '{"hooks": {', "is not valid JSON"),
        ("claude", ".claude/settings.json", "[]", "does not hold settings"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "x"}}', "`hooks.Stop` that is not a list"),
        ("claude", ".claude.json", "{}".encode("utf-16"), "is not UTF-8"),
        ("claude", ".claude/CLAUDE.md", "<!-- memskill:begin -->\nMine.\n", "needs one"),
        ("codex", ".codex/config.toml", "model = \n", "is not valid TOML"),
        ("hermes", ".hermes/config.yaml", "a: [1\nb: 2\n", "is not valid YAML"),
        ("opencode", ".config/opencode/plugins/memskill.js", "// Mine.\n", "is not memskill's"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_everything(memskill, home, disk, client, name, data, cause):
    write(home / name, data)
    before = disk()
    said = memskill("install", "gemini", client, status=1)
    assert str(home / name) in said
    assert cause in said
    assert disk() == before


def test_a_write_that_fails_takes_the_others_back(memskill, repo, disk):
    write(".mcp.json", "{}")
    write(".cursor", "a file where a folder should be")
    before = disk()
    assert "Nothing was changed" in memskill("install", "claude", "cursor", status=1)
    assert disk() == before


@pytest.mark.parametrize("form", ["plain", "windows", "no-last-newline"])
def test_patch_turns_a_dry_run_into_the_real_thing(memskill, repo, home, disk, tmp_path, form):
    if not shutil.which("patch"):
        unavailable("patch is not installed")
    furnish(repo, home, form)
    write("AGENTS.md", FORMS[form](RULES * 20 + "A page\fbreak.\n"))
    for command in ("install", "uninstall"):
        before = disk()
        changes = memskill(command, *CLIENTS, "--dry-run", "--json")["changes"]
        assert disk() == before
        memskill(command, *CLIENTS)
        after = disk()
        files = {name: (before.get(name, [None])[0], after.get(name, [None])[0]) for name in {*before, *after}}
        listed = {os.path.relpath(change["path"], tmp_path): change["diff"] for change in changes}
        assert set(listed) == {name for name, (old, new) in files.items() if old != new}
        for name in (name for name in listed if "/skills/" not in name):
            write(scratch := home / "memskill/patched", files[name][0] or b"")
            # Without its two names, which would have `patch` make or delete the file.
            hunks = listed[name].split("\n", 2)[2].encode()
            done = subprocess.run(["patch", "--binary", "-F0", scratch], input=hunks, capture_output=True, check=True)
            assert b"offset" not in done.stdout
            assert scratch.read_bytes() == (files[name][1] or b"")


def test_a_dry_run_prints_the_diff_and_keeps_no_state(memskill, repo, home):
    write("CLAUDE.md", RULES)
    said = memskill("install", "claude", "--dry-run")
    assert (
        "--- CLAUDE.md\n+++ CLAUDE.md\n@@ -3,1 +3,5 @@\n Use tabs.\n+\n+<!-- memskill:begin -->\n+@AGENTS.md\n" in said
    )
    assert "create  10 skills in .claude/skills" in said
    assert not list(home.iterdir())

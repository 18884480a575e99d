"""Nothing leads outside a vault, sends it elsewhere, or lets a secret through."""

import json
import os

import pytest
from support import ask, at_terminal, read, snapshot, write

from memskill import MemskillError
from memskill.search import categories
from memskill.storage import files
from memskill.text import secrets

TOKEN = "ghp_" + "aB3" * 12


@pytest.fixture
def outside(tmp_path):
    write(tmp_path / "outside/canary.md", "canary\n")
    return tmp_path / "outside"


def test_no_name_or_id_leads_outside(vault, outside, tmp_path):
    entry = vault.remember("Tulips").entry
    for name in ("../outside/canary", "../../outside/canary.md", str(outside / "canary"), "..\\outside\\canary", ".."):
        for refused in (vault.get, vault.forget, vault.undo):
            with pytest.raises(MemskillError):
                refused(name)
        for options in ({"category": name}, {"skill": name}, {"title": name, "type": "fact"}, {"files": [name]}):
            saved = vault.remember(f"{options} [[{name}]]", **options).entry
            assert (vault.path / saved.path).resolve().is_relative_to(vault.path)
            assert not saved.anchors
    vault.move(entry.id, category="../outside")
    assert snapshot(outside) == {"canary.md": b"canary\n"}
    assert sorted(os.listdir(tmp_path)) == ["home", "outside", "project"]


@pytest.mark.parametrize("path", ["../a.md", "memory/../../a.md", "memory/./a.md", ""])
def test_the_last_check_of_a_path(vault, path):
    with pytest.raises(MemskillError, match="not a path inside"):
        files.inside(str(vault.path), path)


def test_a_clones_config_index_and_log_are_not_read_through_a_link_or_from_a_pipe(vault, outside):
    write(outside / "a.json", json.dumps({"memskill": {"adopt": True}, "categories": [{"id": "canary"}]}))
    for name in (files.CONFIG, "knowledge-base/_index.json"):
        (vault.path / name).unlink()
        (vault.path / name).symlink_to(outside / "a.json")
    (vault.path / "log.md").unlink()
    os.mkfifo(vault.path / "log.md")
    assert not files.read_layout(str(vault.path)).adopt
    assert categories.listed(str(vault.path)) == []
    with pytest.raises(MemskillError, match="not an ordinary file"):
        vault.remember("Tulips")


@pytest.mark.parametrize(
    "setting",
    [
        *((f"brief.{name}", "http://127.0.0.1:9") for name in ("github", "jira", "linear")),
        ("postgres.url", "postgresql://127.0.0.1:9/memory"),
        ("sync.remote", "http://127.0.0.1:9/memory.git"),
    ],
)
def test_only_the_user_chooses_where_a_token_or_memory_is_sent(vault, setting):
    for level in ([], ["--user"]):
        assert "Only the user" in ask("config", *setting, *level, status=1)["error"]["message"]
    at_terminal("config", *setting)
    assert setting[1] in read(vault._access.place.settings_file)


def test_an_agent_syncs_with_no_new_address(vault):
    for flags in ([], ["--all"]):
        assert ask("sync", *flags, "http://127.0.0.1:9/memory.git", status=1)["error"]["code"] == "refused"


@pytest.mark.parametrize(
    "before", ["\x1b[31m", "key\x1b[1;31m\x1b[K", "\\x1b[0m", "\\u001b[32m", "\\033[1m", "^[[0m", "a\\n", "token%3D"]
)
def test_a_token_is_masked_after_a_colour_code_or_an_escape(before):
    assert secrets.mask(f"{before}{TOKEN}\x1b[0m ok") == f"{before}{secrets.MASK}\x1b[0m ok"


def test_a_token_is_masked_with_a_colour_code_inside_it():
    assert secrets.mask(f"\x1b[01;31m{TOKEN[:4]}\x1b[m{TOKEN[4:]} ok") == f"\x1b[01;31m{secrets.MASK} ok"

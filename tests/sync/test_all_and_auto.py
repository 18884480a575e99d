"""A new laptop, and syncing from hooks."""

import json
import socket
import subprocess
import time

import pytest
from support import PROGRAM, as_user, ask, ask_as_user, git, hook_output, run, titles, write

from memskill import Vault
from memskill.sharing import remote
from memskill.storage import places, repository
from memskill.storage.repository import around


def test_one_command_brings_a_new_laptop_every_vault(repo, remote, tmp_path, home, monkeypatch):
    git(repo, "remote", "add", "origin", "git@example.com:team/app.git")
    other = tmp_path / "other"
    git(tmp_path, "init", "-q", other)
    git(other, "commit", "-q", "--allow-empty", "-m", "Other")
    write(tmp_path / "notes/garden/roses.md", "Prune in March\n")
    as_user("init", "--global", tmp_path / "notes", "--adopt", "--no-model", "--client", "none")
    for folder, text in ((repo, "Deploy with helm"), (other, "Build with make")):
        run("init", "--private", "--no-model", "--client", "none", cwd=folder)
        Vault.open(folder).remember(text)
    assert len(ask_as_user("sync", "--all", remote, cwd=home)["vaults"]) == 3

    monkeypatch.setenv("MEMSKILL_HOME", str(tmp_path / "new"))
    assert [each["pulled"] > 0 for each in ask_as_user("sync", "--all", remote, cwd=home)["vaults"]] == [True] * 3
    for source in (repo, other):
        git(tmp_path, "clone", "-q", source, f"{source.name}-clone")
    git(tmp_path / "project-clone", "remote", "set-url", "origin", "https://example.com/team/app")
    assert titles(Vault.open(tmp_path / "project-clone").entries()) == ["Deploy with helm"]
    assert titles(Vault.open(tmp_path / "other-clone").entries()) == ["Build with make"]
    assert titles(Vault.open(places.personal().root).entries()) == ["roses"]
    assert places.find(str(home)) is None
    Vault.open(tmp_path / "project-clone").remember("Roll back with helm too")
    assert ask("sync", cwd=tmp_path / "project-clone")["vaults"][0]["pushed"] == 1

    monkeypatch.setenv("MEMSKILL_HOME", str(home / "memskill"))
    assert sum(each["pushed"] for each in ask("sync", "--all", cwd=home)["vaults"]) == 0
    assert len(Vault.open(repo).entries()) == 2


@pytest.mark.parametrize(
    "url", ["ssh://git@example.com:22/team/app.git", "https://me:pw@Example.com/team/app/", "example.com:team/app"]
)
def test_every_address_of_a_repository_names_one_vault(repo, url):
    git(repo, "remote", "add", "origin", "git@example.com:team/app.git")
    usual = repository.names_for_sync(str(repo), around(str(repo)))
    git(repo, "remote", "set-url", "origin", url)
    assert repository.names_for_sync(str(repo), around(str(repo))) == usual
    assert "pw" not in remote.shown(url)


def eventually(check):
    end = time.monotonic() + 120
    while not check():
        assert time.monotonic() < end
        time.sleep(0.1)


def test_a_conversation_pulls_at_its_start_and_pushes_at_its_end(desk, laptop, remote):
    laptop.sync()
    desk.remember("Deploy with helm")
    desk.sync()
    laptop._access.settings.put("vault", {"sync.auto": True})
    noted = places.sync_state(laptop._access.place)
    hook_output({"hook_event_name": "SessionStart"}, cwd=laptop.root)
    eventually(lambda: places.sync_state(laptop._access.place) != noted)
    assert laptop.texts() == ["Deploy with helm"]
    change = laptop.remember("Roll back with helm too").change
    hook_output({"hook_event_name": "SessionEnd"}, cwd=laptop.root)
    eventually(lambda: places.sync_state(laptop._access.place)["head"] == change)
    assert change in git(remote, "log", "memskill/shared")


def test_a_hook_does_not_wait_for_a_remote_that_never_answers(desk):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        url = f"git://127.0.0.1:{server.getsockname()[1]}/memory"
        desk._access.settings.put("vault", {"sync.auto": True, "sync.remote": url})
        payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(desk.root)})
        subprocess.run([*PROGRAM, "hook", "claude"], input=payload.encode(), capture_output=True, check=True)
        with server.accept()[0]:
            # The hook has ended and closed its streams, the sync is still waiting, and the vault is not locked.
            assert desk.remember("Deploy with helm").change
            assert not places.sync_state(desk._access.place).get("error")
    eventually(lambda: places.sync_state(desk._access.place).get("error"))

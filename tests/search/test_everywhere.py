"""One search over all of the user's projects."""

import shutil

import pytest
from support import as_user, ask, ask_as_user, git, run, write

from memskill import Turn, Vault


def repository(folder, placement, text):
    write(folder / "hooks.py", "SECRET = 1\n")
    git(folder, "init", "-q", "-b", "main")
    as_user("init", placement, "--no-model", cwd=folder)
    as_user("remember", text, "--file", "hooks.py", cwd=folder)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder.resolve()


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "--shared", "The shop checks webhook signatures on the raw body")


def found(**options):
    hits = ask_as_user("search", "webhook", "--everywhere", **options)["hits"]
    assert len({hit["text"] for hit in hits}) == len(hits)
    return {hit["text"].split()[1]: hit["project"] for hit in hits}


def test_shared_and_private_vaults_and_conversations_are_searched_and_named(vault, shop, tmp_path, home):
    blog = repository(tmp_path / "blog", "--private", "The blog retries a webhook three times")
    as_user("remember", "My tunnel for the webhook is ngrok", "--private", cwd=shop)
    as_user("remember", "Any payload of a webhook is untrusted", "--global")
    Vault.open(shop).add_turns("chat", [Turn("1", "user", "The staging webhook is down")])
    vault.remember("This project sends no webhook")
    others = {"shop": str(shop), "tunnel": str(shop), "staging": str(shop), "blog": str(blog)}
    assert found() == others | {"project": None, "payload": None}
    assert found(cwd=home) == others | {"project": str(vault.path), "payload": None}
    assert len(ask_as_user("search", "webhook")["hits"]) == 2
    for hit in ask_as_user("search", "webhook", "--everywhere", "--limit", "20")["hits"]:
        assert hit["text"] in as_user("show", hit["id"], "--vault", hit["project"] or ".").stdout
    assert f"in {blog}: " in as_user("search", "webhook", "--everywhere").stdout


def test_an_entry_is_checked_against_its_own_projects_files(vault, shop):
    def warnings():
        return [each["code"] for each in ask_as_user("search", "webhook", "--everywhere")["hits"][0]["warnings"]]

    assert warnings() == []
    (shop / "hooks.py").unlink()
    assert warnings() == ["file-deleted"]


def test_a_worktree_counts_once_and_a_folder_that_is_gone_not_at_all(vault, shop, tmp_path):
    git(shop, "worktree", "add", "-q", tmp_path / "branch")
    as_user("remember", "The branch has a second webhook", cwd=tmp_path / "branch")
    assert set(found(cwd=shop).values()) == {None}
    assert len(set(found().values())) == 1
    shutil.rmtree(tmp_path / "branch")
    assert found()["shop"] == str(shop)
    shutil.rmtree(shop)
    assert found() == {}


def test_an_agent_is_refused_and_sees_nothing(vault, shop):
    refused = run("search", "webhook", "--everywhere", status=1)
    assert "Only the user can search the memory of their other projects" in refused.stderr
    assert (refused.stdout, ask("search", "webhook")["hits"]) == ("", [])

"""All that a release left on a machine opens whole. make_machine.py wrote each sample with that release."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from support import ask, ask_as_user, git, holding, read, snapshot

from memskill import ids
from memskill.storage import places

SAMPLES = sorted((Path(__file__).with_name("samples") / "machine").glob("*.tar.gz"))
WRITTEN_IN = "/tmp/memskill-sample"


def relocate(base):
    """As if it had been written here: the release named state, and a plain folder's private vault, after paths."""
    plain = [ids.checksum(f"{top}/plain") for top in (WRITTEN_IN, base)]
    names = [plain]
    for owner in (base / "state/data/vaults").glob("*/vault.json"):
        root = json.loads(read(owner))["root"]
        names.insert(0, [places.name_of(root), places.name_of(root.replace(WRITTEN_IN, str(base)).replace(*plain))])
    for path in (*(base / "state").rglob("*.json"), base / "live/.git", base / "app/.git/worktrees/live/gitdir"):
        path.write_text(read(path).replace(WRITTEN_IN, str(base)).replace(*plain), encoding="utf-8")
    for path in list((base / "state").glob("*/*/*")):
        if pair := next((pair for pair in names if path.name.startswith(pair[0])), None):
            path.rename(path.with_name(path.name.replace(*pair)))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name.removesuffix(".tar.gz"))
def base(request, tmp_path, monkeypatch):
    base = tmp_path.resolve() / "sample"
    with tarfile.open(request.param) as archive:
        archive.extractall(base, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    relocate(base)
    monkeypatch.setenv("MEMSKILL_HOME", str(base / "state"))
    monkeypatch.setenv("HOME", str(base))
    monkeypatch.chdir(base / "app")
    return base


def texts(**options):
    return {entry["text"] for entry in ask("list", **options)["entries"]}


def waiting(**options):
    return {each["entry"]["text"] for each in ask("inbox", **options)["proposals"]}


def undo(words, **options):
    change = next(each for each in ask("log", **options)["changes"] if words in each["message"])
    ask_as_user("undo", change["id"], **options)


def test_there_is_a_sample():
    assert SAMPLES


@pytest.mark.parametrize("first", ["app", "live"])
def test_the_worktrees_inboxes_and_conversations_come_together_and_each_keeps_its_history(base, first):
    before = snapshot(base / "app", without=())
    assert waiting(cwd=base / first) == {
        "A guess from the main checkout",
        "A guess from the live worktree",
        "A guess from the removed worktree",
    }
    assert len(ask_as_user("search", "xylophone")["hits"]) == 2
    assert "Half done in live" in ask("resume", cwd=base / "live")["text"]
    assert snapshot(base / "app", without=()) == before
    undo("live worktree", cwd=base / "live")
    assert "A fact from the live worktree" not in texts(cwd=base / "live")
    undo("Forgot")
    assert "Never use tabs in this repository." in texts()


def test_its_hook_lines_recall_and_what_was_forgotten_stays_out(base, launcher):
    def fire(event, **payload):
        (line,) = json.loads(read(".claude/settings.json"))["hooks"][event][0]["hooks"]
        data = json.dumps({"hook_event_name": event, "session_id": "new", "cwd": os.getcwd(), **payload})
        done = subprocess.run(
            line["command"], shell=True, input=data, capture_output=True, encoding="utf-8", check=True
        )
        return done.stdout

    assert "Install with pnpm" in fire("SessionStart")
    assert "may last" not in fire("UserPromptSubmit", prompt="Never use tabs in this repository.")
    assert "may last" in fire("UserPromptSubmit", prompt="Never push to the release branch.")


@pytest.mark.parametrize("name", ["solo", "plain"])
def test_its_private_vaults_open_and_then_follow_their_projects(base, name):
    invoices = f"Invoices of {name} are numbered per year"
    assert (invoices in texts(cwd=base / name), waiting(cwd=base / name)) == (True, {f"A guess in {name}"})
    ask_as_user("remember", "Tulips want cold winters", cwd=base / name)
    moved = (base / name).rename(base / "moved")
    (base / name).mkdir()
    git(base / name, "init", "-q")
    assert (invoices in texts(cwd=moved), invoices in texts(cwd=base / name)) == (True, False)


def test_its_remote_takes_what_is_new_and_gives_all_to_another_machine(base, tmp_path):
    ask_as_user("remember", "Tulips want cold winters", cwd=base / "solo")
    assert sorted(each["pushed"] for each in ask("sync", "--all")["vaults"]) == [0, 0, 1]
    other = {"MEMSKILL_HOME": str(tmp_path / "other")}
    ask_as_user("sync", "--all", base / "remote.git", env=other)
    assert texts(cwd=base / "solo", env=other) == texts(cwd=base / "solo")


def test_a_secret_that_its_history_masked_survives_an_undo_and_is_not_pushed(base, monkeypatch):
    monkeypatch.chdir(base / "notes")
    ask_as_user("undo")
    assert ("Tr0ub4dor-3xq" in read("router.md"), "network" in read("router.md")) == (True, False)
    ask("sync")
    assert "Tr0ub4dor-3xq" in read("router.md")
    assert not holding(["Tr0ub4dor"], base / "remote.git")

"""What an earlier version stored opens whole. make_sample.py wrote each sample, which is never written again."""

import json
import tarfile
from pathlib import Path

import pytest
from support import at_terminal, snapshot

from memskill.cli import app
from memskill.storage.places import Place

SAMPLES = sorted(Path(__file__).with_name("samples").glob("*.tar.gz"))
WRITTEN_IN = "/tmp/memskill-sample"


def unpack(sample, base):
    """As if it had been written here. State is named after a vault's path, by a recipe that must not change."""
    with tarfile.open(sample) as archive:
        archive.extractall(base, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    for path in (base / "state").rglob("*.json"):
        path.write_text(path.read_text(encoding="utf-8").replace(WRITTEN_IN, base.as_posix()), encoding="utf-8")
    for vault in ("app/.memory", "state/data/personal"):
        old, new = (Place(root=root, kind="", project="").name for root in (f"{WRITTEN_IN}/{vault}", str(base / vault)))
        assert (base / "state/data/vaults" / old).is_dir()
        for path in list((base / "state").glob(f"*/vaults/{old}*")):
            path.rename(path.with_name(path.name.replace(old, new)))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name.removesuffix(".tar.gz"))
def ask(request, tmp_path, monkeypatch, capsys):
    base = tmp_path.resolve() / "sample"
    unpack(request.param, base)
    monkeypatch.setenv("MEMSKILL_HOME", str(base / "state"))
    monkeypatch.chdir(base / "app")

    def answer(*words):
        assert app.run(["--json", *words]) == 0
        return json.loads(capsys.readouterr().out)

    return answer


def test_there_is_a_sample():
    assert SAMPLES


def test_its_entries_and_settings_are_read_and_no_file_changes(ask):
    before = snapshot(".memory", without=())
    status = ask("status")
    assert (status["initialised"], status["read_only"], status["problems"]) == (True, False, [])
    entries = {entry["text"]: entry for entry in ask("list")["entries"]}
    assert {text: (entry["type"], entry["status"], entry["confidence"]) for text, entry in entries.items()} == {
        "Install with npm": ("preference", "superseded", "confirmed"),
        "Install with pnpm": ("preference", "active", "confirmed"),
        "Retry three times at most": ("lesson", "active", "confirmed"),
        "Prices are whole cents\n\nRejected: Floats, which round": ("decision", "active", "confirmed"),
        "Embed the font before drawing": ("experience", "active", "confirmed"),
        "Answer in British English": ("user", "active", "confirmed"),
    }
    assert entries["Install with npm"]["superseded_by"] == entries["Install with pnpm"]["id"]
    lesson = entries["Retry three times at most"]
    assert (lesson["category"], lesson["tags"], lesson["files"]) == ("network", ["retry"], ["retry.py"])
    assert ask("show", ask("show", lesson["id"])["linked"][0])["entry"]["type"] == "decision"
    assert "Install with pnpm" in ask("recall", "npm")["text"]
    settings = ask("config")["settings"]
    assert (settings["capture.days"], settings["recall.budget"], settings["model"]) == (36500, 800, "none")
    assert snapshot(".memory", without=()) == before


def test_its_anchors_still_notice_a_changed_file(ask):
    assert ask("recheck")["hits"] == []
    Path("retry.py").unlink()
    assert [hit["warnings"][0]["code"] for hit in ask("recheck")["hits"]] == ["file-deleted"]


def test_its_conversation_sections_and_work_are_there(ask):
    assert ask("search", "connection bulb")["hits"][0]["text"] == "It opened one connection for each bulb."
    assert "Drain the queue" in ask("search", "drain worker")["hits"][0]["text"]
    resumed = ask("resume")["text"]
    for words in ("Parser done", "Wire up the command", "Windows is untested", "1 of 2"):
        assert words in resumed


def test_its_history_undoes_and_its_inbox_can_be_answered(ask):
    changes = ask("log", "--limit", "0")["changes"]
    assert sorted(change["op"] for change in changes) == ["forget", "init", "init", "link", *["write"] * 7]
    assert ask("sweep")["files"] == []
    at_terminal("undo")
    assert "The office plant is a fern" in ask("recall", "office plant")["text"]
    (proposal,) = ask("inbox")["proposals"]
    at_terminal("inbox", "approve", proposal["id"])
    assert "The cache seems to be keyed by lockfile" in ask("recall", "cache lockfile")["text"]

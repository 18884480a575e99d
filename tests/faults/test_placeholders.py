"""A file that a cloud drive took off the disk is unavailable: never deleted, and never opened."""

import builtins
import os
import stat
import time
from types import SimpleNamespace

import pytest
from machines import Machine, bare, settle
from support import snapshot, titles, write

from memskill import MemskillError, Vault
from memskill.adapters import clients
from memskill.storage import files, usage

TULIPS = "Tulips want cold winters"


class Stubs:
    """iCloud before macOS 14."""

    def __init__(self):
        self.kept = {}

    def evict(self, path):
        self.kept[path] = path.read_bytes()
        path.unlink()
        write(path.with_name(f".{path.name}.icloud"), b"bplist00")

    def download(self):
        for path, data in self.kept.items():
            path.with_name(f".{path.name}.icloud").unlink()
            write(path, data)


class Marks:
    """Only macOS and Windows can mark a file, so here the sticky bit stands in for their marks."""

    def __init__(self, monkeypatch):
        self.away, real = set(), builtins.open

        def watched(path, *arguments, **options):
            if str(path) in self.away:
                pytest.fail(f"{path} was opened")
            return real(path, *arguments, **options)

        monkeypatch.setattr(builtins, "open", watched)
        monkeypatch.setattr(files, "HAS_PLACEHOLDERS", True)
        monkeypatch.setattr(files, "is_placeholder", lambda found: bool(found.st_mode & stat.S_ISVTX))

    def evict(self, path):
        path.chmod(0o1755)
        self.away |= {str(path), *map(str, path.rglob("*"))}

    def download(self):
        while self.away:
            os.chmod(self.away.pop(), 0o755)


@pytest.fixture(params=["stubs", "marks"])
def drive(request, monkeypatch):
    return Stubs() if request.param == "stubs" else Marks(monkeypatch)


def test_the_marks_of_each_system():
    marked = [{"st_flags": 0x40000020}, *({"st_file_attributes": bit | 0x20} for bit in (0x1000, 0x40000, 0x400000))]
    # Compressed on macOS; and a OneDrive file that is on the disk.
    at_hand = [{}, {"st_flags": 0x20}, {"st_file_attributes": 0x80420}]
    assert [files.is_placeholder(SimpleNamespace(**each)) for each in marked + at_hand] == [True] * 4 + [False] * 3


@pytest.mark.parametrize("kind", ["lesson", "fact", "decision"])
def test_it_stays_in_the_index_and_in_history_and_cannot_be_written_over(vault, drive, kind):
    saved = vault.remember(TULIPS, type=kind)
    drive.evict(vault.path / saved.entry.path)
    assert titles(vault.search("tulips")) == [TULIPS]
    assert [(each["path"], "in the cloud" in each["message"]) for each in vault.setup.status()["problems"]] == [
        (saved.entry.path, True)
    ]
    for refused in (lambda: vault.edit(saved.entry.id, text="Other"), lambda: vault.undo(saved.change)):
        with pytest.raises(MemskillError, match="only in the cloud"):
            refused()
    vault.setup.reindex(rebuild=True)
    vault.remember("Deploy with helm", category="workflow")
    drive.download()
    vault.undo(saved.change)
    assert [change.op for change in vault.log()] == ["undo", "write", "write", "init"]


def test_a_sync_deletes_it_nowhere_and_waits_to_change_it(tmp_path, drive):
    remote = bare(tmp_path / "remote.git")
    desk, laptop = (Machine(tmp_path, name, remote) for name in ("desk", "laptop"))
    entry = desk.remember(TULIPS, type="fact").entry
    settle(desk, laptop)
    drive.evict(desk.root / entry.path)
    desk.setup.reindex(rebuild=True)
    desk.remember("Deploy with helm")
    desk.sync()
    laptop.sync()
    laptop.edit(entry.id, text="Tulips want frost")
    laptop.sync()
    with pytest.raises(MemskillError, match="only in the cloud"):
        desk.sync()
    drive.download()
    desk.sync()
    assert desk.texts() == ["Deploy with helm", "Tulips want frost"]


def test_with_the_whole_vault_away_hooks_recall_and_open_nothing(vault, drive):
    write(vault.path / "src/bulbs.py", "COLD = True\n")
    vault.remember(TULIPS, files=["src/bulbs.py"])
    vault.remember("Store prices as cents", type="decision")
    before = snapshot(vault.path, without=())
    for path in before:
        drive.evict(vault.path / path)

    def send(name, **payload):
        event = clients.read_event(
            clients.CLIENTS["claude"], name, payload | {"session_id": "s", "cwd": str(vault.path)}
        )
        return str(Vault.hook(time.monotonic() + 60).respond(event))

    recalled = send("SessionStart")
    recalled += send("UserPromptSubmit", prompt="Do tulips need cold winters? I prefer tabs over spaces.")
    assert (TULIPS in recalled, "recheck" in recalled) == (True, False)
    send("PostToolUse", tool_name="Read", tool_input={"file_path": "src/bulbs.py"})
    send("Stop", last_assistant_message="Yes")
    send("SessionEnd")
    assert "only in the cloud" in usage.take_fault()
    drive.download()
    assert snapshot(vault.path, without=()) == before
    send("Stop", last_assistant_message="Yes")
    assert "I prefer tabs over spaces." in [entry.text for entry in vault.entries()]
    assert "external" not in [change.op for change in vault.log()]


def test_a_folder_can_be_a_placeholder_too(vault, monkeypatch):
    vault.remember(TULIPS, type="fact")
    Marks(monkeypatch).evict(vault.path / "memory")
    assert titles(vault.entries()) == [TULIPS]
    vault.setup.reindex(rebuild=True)
    vault.remember("Deploy with helm")
    assert [change.op for change in vault.log()] == ["write", "write", "init"]

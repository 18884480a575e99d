"""An editor saves at each step of a write in turn. The steps are counted, so nothing here depends on timing."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest
from support import read, snapshot, titles, write

from memskill.errors import ConflictError, HistoryError
from memskill.storage import transaction
from memskill.storage.history import History

OPS = "knowledge-base/ops.md"
LISTENERS = []
sys.addaudithook(lambda event, arguments: [listen(event, arguments) for listen in LISTENERS])


@contextmanager
def at_step(step, action, root):
    """Act just before the nth rename or removal in the vault, or commit. The list tells whether there was one."""
    seen, acted = [], []

    def listen(event, arguments):
        is_step = event in ("os.rename", "os.link") and str(arguments[0]).startswith(str(root))
        if not acted and (is_step or (event == "subprocess.Popen" and seen and "fast-import" in arguments[1])):
            seen.append(event)
            if len(seen) == step:
                acted.append(True)
                action()

    LISTENERS.append(listen)
    try:
        yield acted
    finally:
        LISTENERS.remove(listen)


def by_hand(number):
    return f"\n## Hand {number}\n**Best Practice:**\n- typed {number} by hand\n"


def append(path, text):
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


def in_place(path, text):
    write(path, read(path) + text)


def by_rename(path, text):
    write(f"{path}~", read(path) + text)
    os.replace(f"{path}~", path)


def leftovers(vault):
    return [path for path in snapshot(vault.path) if ".memskill-" in path]


@pytest.fixture
def plain_disk(monkeypatch):
    """As on Windows or a network drive."""
    monkeypatch.setattr(transaction, "_rename", lambda *_: False)


def each_step(vault, edit, change):
    for step in range(1, 50):
        with at_step(step, lambda: edit(step), vault.path) as acted, suppress(ConflictError):  # noqa: B023
            change(step)
        if not acted:
            assert step > 3
            return
        yield step
        assert leftovers(vault) == []


@pytest.mark.parametrize("save", [append, in_place, by_rename])
def test_a_save_at_any_step_is_in_the_file(vault, save):
    vault.remember("seed", category="ops")
    outcomes = []
    for step in each_step(
        vault, lambda n: save(vault.path / OPS, by_hand(n)), lambda n: vault.remember(f"plum{n}", category="ops")
    ):
        assert all(by_hand(n) in read(vault.path / OPS) for n in range(1, step + 1))
        outcomes.append(f"plum{step}" in titles(vault.entries()))
        assert outcomes[-1] == (f"plum{step}" in read(vault.path / "log.md"))
    assert set(outcomes) == {False, True}


def test_an_append_is_kept_on_a_disk_that_cannot_exchange_names(vault, plain_disk):
    vault.remember("seed", category="ops")
    for step in each_step(
        vault, lambda n: append(vault.path / OPS, by_hand(n)), lambda n: vault.remember(f"plum{n}", category="ops")
    ):
        assert all(by_hand(n) in read(vault.path / OPS) for n in range(1, step + 1))


def test_a_file_that_we_are_about_to_create_is_not_overwritten(vault):
    def create(number):
        append(vault.path / f"memory/plum{number}.md", "Mine\n")

    vault.remember("seed", type="fact")
    for step in each_step(vault, create, lambda n: vault.remember(f"plum{n}", type="fact")):
        assert "Mine\n" in read(vault.path / f"memory/plum{step}.md")


def test_a_file_that_we_are_about_to_remove_keeps_its_save(vault):
    notes = [vault.remember(f"plum{n}", type="fact").entry for n in range(7)]
    for step in each_step(
        vault, lambda n: append(vault.path / notes[n].path, "Mine\n"), lambda n: vault.forget(notes[n].id)
    ):
        assert "Mine\n" in read(vault.path / notes[step].path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_file_that_is_open_for_writing_stays_in_its_place(vault):
    vault.remember("seed", category="ops")
    before = snapshot(vault.path, without=())
    with open(vault.path / OPS, "a", encoding="utf-8") as editor:
        with pytest.raises(ConflictError, match="Try again"):
            vault.remember("plum", category="ops")
        assert snapshot(vault.path, without=()) == before
        editor.write(by_hand(1))
    assert sorted(titles(vault.entries())) == ["Hand 1", "seed"]


def test_a_late_write_to_the_old_file_is_merged_with_a_warning(vault, monkeypatch):
    monkeypatch.setattr(transaction, "is_being_written", lambda *_: False)
    vault.remember("seed", category="ops")
    with (
        open(vault.path / OPS, "ab", buffering=0) as editor,
        at_step(4, lambda: editor.write(by_hand(1).encode()), vault.path),
    ):
        saved = vault.remember("plum", category="ops")
    assert [notice.code for notice in saved.warnings] == ["saved-meanwhile"]
    assert sorted(titles(vault.entries())) == ["Hand 1", "plum", "seed"]
    vault.undo(saved.change)
    assert sorted(titles(vault.entries())) == ["Hand 1", "seed"]


def test_a_save_while_a_change_is_taken_back_is_kept(vault, monkeypatch):
    vault.remember("seed", category="ops")
    commit = History.commit

    def failing(history, change, contents):
        if change.op == "write":
            raise HistoryError("git failed")
        commit(history, change, contents)

    def change(number):
        with suppress(HistoryError):
            vault.remember(f"plum{number}", category="ops")

    monkeypatch.setattr(History, "commit", failing)
    for step in each_step(vault, lambda n: by_rename(vault.path / OPS, by_hand(n)), change):
        assert all(by_hand(n) in read(vault.path / OPS) for n in range(1, step + 1))


# Dies once the change is noted: before the topic file is swapped, or just after that displaced a save.
CRASHING = """
import os, sys
from memskill import Vault
from memskill.storage import transaction

exchange = transaction.exchange

def dying(aside, path, spare):
    if not path.endswith("ops.md"):
        return exchange(aside, path, spare)
    if sys.argv[2]:
        with open(path, "a", encoding="utf-8") as file:
            file.write(sys.argv[2])
        exchange(aside, path, spare)
    os._exit(9)

transaction.exchange = dying
Vault.open(".").remember(sys.argv[1], category="ops")
"""


def crash(text, saved=""):
    assert subprocess.run([sys.executable, "-c", CRASHING, text, saved], check=False).returncode == 9


def test_a_save_that_a_crash_left_aside_comes_back(vault):
    vault.remember("seed", category="ops")
    crash("plum", by_hand(1))
    assert "Hand 1" not in read(vault.path / OPS)
    assert sorted(titles(vault.entries())) == ["Hand 1", "plum", "seed"]
    assert leftovers(vault) == []


def test_a_save_at_any_step_of_a_recovery_is_kept(vault):
    vault.remember("seed", category="ops")

    def recover(number):
        crash(f"plum{number}")
        vault.entries()

    for step in each_step(vault, lambda n: by_rename(vault.path / OPS, by_hand(n)), recover):
        assert {f"plum{step}", f"Hand {step}"} <= set(titles(vault.entries()))

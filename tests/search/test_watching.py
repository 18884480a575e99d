"""A server skips its look at the files only while nothing has changed."""

import os
import shutil

import pytest
from support import write

from memskill import Vault
from memskill.storage import files, scan, watching

JOURNAL = "# Journal\n\n## 2026-05-02 — Kept\n\nThe {} is fed daily.\n"


def move_away(root):
    root.parent.rename(root.parent.with_name("old"))
    shutil.copytree(root.parent.with_name("old"), root.parent)
    write(root / "memory/deep/a.md", "The zebra is fed daily.\n")


def move_in(root):
    write(root.parent / "b.md", "The zebra is fed daily.\n")
    (root.parent / "b.md").rename(root / "memory/b.md")


def edit_by_another_name(root):
    write(root.parent / "outside.md", "The zebra is fed daily.\n")


CHANGES = {
    "an edit": lambda root: write(root / "memory/deep/a.md", "The zebra is fed daily.\n"),
    "a new folder": lambda root: write(root / "memory/deep/er/b.md", "The zebra is fed daily.\n"),
    "a first topic": lambda root: write(root / "experience/skill-zoo.md", "## Feeding\n- The zebra is fed daily.\n"),
    "a folder becomes a project": lambda root: write(root / "Zoo/JOURNAL.md", JOURNAL.format("zebra")),
    "an archived one does": lambda root: write(root / "_archive/Park/JOURNAL.md", JOURNAL.format("zebra")),
    "a file moved in": move_in,
    "another vault in its place": move_away,
    "a hard link": edit_by_another_name,
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_next_read_sees(change, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "LEAST_FILES", 1)
    monkeypatch.setattr(files, "_TICK_NS", 0)
    root = tmp_path / "above" / "vault"
    vault = Vault.init(root, model=False)
    write(root / "memory/MEMORY.md", "")
    write(root / "memory/deep/a.md", "The horse is fed each day.\n")
    for folder in ("Zoo", "_archive/Park"):
        (root / folder).mkdir(parents=True)
    if change == "a hard link":
        os.link(root / "memory/deep/a.md", root.parent / "outside.md")
    vault.close()
    vault._access.watches = True
    scans, real = [], scan.Scan
    monkeypatch.setattr(scan, "Scan", lambda found: scans.append(found) or real(found))
    for _ in range(6):
        assert vault.search("zebra") == []
    if not os.path.exists("/proc/self/mountinfo") or not watching._is_local(root.stat().st_dev):
        pytest.skip("this file system sends no notices")
    assert (len(scans) == 6) == (change == "a hard link")
    CHANGES[change](root)
    assert len(vault.search("zebra")) == 1

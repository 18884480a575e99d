"""A note that becomes ignored on one machine."""

import pytest
from support import holding, read, write

from memskill import Vault
from memskill.errors import RefusedError


@pytest.fixture
def ignored(desk, laptop):
    write(desk.root / "Diary/may.md", "It rained.\n")
    Vault.init(desk.enter().root, adopt=True, model=False)
    desk.sync()
    laptop.sync()
    write(desk.root / ".gitignore", "Diary/\n")
    return desk.root / "Diary/may.md", laptop.root / "Diary/may.md"


def test_it_is_neither_deleted_elsewhere_nor_sent_again(desk, laptop, remote, ignored):
    here, there = ignored
    write(here, "It rained, and I wept.\n")
    write(desk.root / "Diary/june.md", "I wept again.\n")
    desk.remember("Tulips want frost")
    desk.sync()
    laptop.sync()
    assert [each for each in desk.texts() if "rained" in each] == []
    assert (read(there), laptop.texts()) == ("It rained.\n", ["Tulips want frost"])
    assert holding(["wept"], remote) == []
    (desk.root / ".gitignore").unlink()
    desk.sync()
    laptop.sync()
    assert read(there) == "It rained, and I wept.\n"


def test_an_edit_from_elsewhere_arrives_but_is_not_merged_with_an_ignored_one(desk, laptop, remote, ignored):
    here, there = ignored
    write(there, "It hailed.\n")
    laptop.sync()
    desk.sync()
    assert read(here) == "It hailed.\n"
    write(here, "It hailed, and I wept.\n")
    write(there, "It snowed.\n")
    laptop.sync()
    with pytest.raises(RefusedError, match="while it was ignored"):
        desk.sync()
    assert (read(here), holding(["wept"], remote)) == ("It hailed, and I wept.\n", [])
    here.rename(desk.home / "may.md")
    desk.sync()
    laptop.sync()
    assert read(there) == "It snowed.\n"

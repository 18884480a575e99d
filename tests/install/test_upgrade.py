"""`upgrade` replaces only the skills that we wrote and nobody changed."""

import re
import shutil
from pathlib import Path

import pytest
from support import ask_as_user, read, snapshot, write

from memskill.setup import skills

SHIPPED = Path(skills.SHIPPED)
FOLDER = Path(".claude/skills")
UMBRELLA = FOLDER / "mem-skill/SKILL.md"


@pytest.fixture
def install_release(memskill, repo, tmp_path, monkeypatch):
    """Install as another release would, which has a skill and a file that this one has not, and lacks one."""

    def install(version, *options):
        other = shutil.copytree(SHIPPED, tmp_path / "release", dirs_exist_ok=True)
        shutil.copytree(other / "memskill-setup", other / "memskill-retired", dirs_exist_ok=True)
        shutil.rmtree(other / "memskill-setup")
        write(other / "mem-skill/references/old.md", "Old.\n")
        for path in other.glob("*/SKILL.md"):
            write(path, re.sub(r'version: ".*"', f'version: "{version}"', read(path)))
        with monkeypatch.context() as patch:
            patch.setattr(skills, "SHIPPED", str(other))
            memskill("install", "claude", *options)

    return install


def held(folder=FOLDER):
    return snapshot(folder, without=[skills.RECORD])


def backed_up(answer):
    (folder,) = Path(answer["backup"]).iterdir()
    return snapshot(folder)


def test_older_skills_are_replaced_after_a_backup(memskill, install_release, home, disk):
    install_release("0.0.9")
    old, before = held(), disk()
    assert "outdated: mem-skill, " in memskill("doctor", status=1)
    planned = memskill("upgrade", "--dry-run", "--json")
    assert "Would replace" in memskill("upgrade", "--dry-run")
    assert disk() == before
    assert not (home / "memskill/data/skill-backups").exists()
    done = memskill("upgrade", "--json")
    assert planned["skills"] == done["skills"]
    assert held() == snapshot(SHIPPED)
    assert backed_up(done) == old
    assert memskill("upgrade") == "The skills are up to date.\n"


def test_both_levels_are_upgraded(memskill, install_release, home):
    install_release("0.0.9")
    install_release("0.0.9", "--user")
    done = memskill("upgrade", "--json")
    assert held() == held(home / FOLDER) == snapshot(SHIPPED)
    assert len(list(Path(done["backup"]).glob("*/mem-skill/SKILL.md"))) == 2


def test_an_edited_skill_is_kept_until_forced(memskill, install_release):
    install_release("0.0.9")
    write(UMBRELLA, edited := read(UMBRELLA) + "\nOur own rule.\n")
    assert "mem-skill, which was edited. --force replaces it" in memskill("upgrade")
    memskill("install", "claude")
    memskill("doctor", "--fix", status=1)
    assert read(UMBRELLA) == edited
    done = ask_as_user("upgrade", "--force")
    assert held() == snapshot(SHIPPED)
    assert backed_up(done)["mem-skill/SKILL.md"] == edited.encode()


def test_newer_skills_are_kept_until_forced(memskill, install_release):
    install_release("10.0.0")
    newer = held()
    assert "is newer than this memskill" in memskill("upgrade")
    assert held().items() >= newer.items()
    assert backed_up(ask_as_user("upgrade", "--force")) == newer
    assert held() == snapshot(SHIPPED)


def test_line_endings_from_a_checkout_are_no_edit(memskill, install_release):
    install_release("0.0.9")
    write(UMBRELLA, read(UMBRELLA).replace("\n", "\r\n"))
    memskill("upgrade")
    assert held() == snapshot(SHIPPED)


def test_another_skill_of_the_same_name_is_neither_replaced_nor_removed(memskill, repo):
    write(UMBRELLA, "Someone else's.\n")
    assert "installed by other means" in memskill("install", "claude")
    assert "installed by other means" in memskill("upgrade")
    memskill("uninstall", "claude")
    assert snapshot(".claude") == {"skills/mem-skill/SKILL.md": b"Someone else's.\n"}


def test_uninstall_keeps_an_edited_skill(memskill, repo):
    memskill("install", "claude")
    write(FOLDER / "mem-skill/mine.md", "Mine.\n")
    assert "which was edited" in memskill("uninstall", "claude")
    assert set(snapshot(FOLDER)) == {"mem-skill/SKILL.md", "mem-skill/mine.md"}


def test_nothing_is_replaced_without_its_backup(memskill, install_release, home):
    install_release("0.0.9")
    old = held()
    write(home / "memskill/data/skill-backups", "a file where a folder should be")
    assert "Nothing was changed" in memskill("upgrade", status=1)
    assert held() == old


def test_with_no_skills_it_says_how_to_get_them(memskill, repo):
    assert "Run `memskill install CLIENT`" in memskill("upgrade")

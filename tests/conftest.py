"""Every test runs in a scratch home, with real files, git and SQLite."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest
from support import ROOT, git, unavailable

from memskill import Vault


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "MEMSKILL_", "XDG_")) or name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("MEMSKILL_HOME", str(folder / "memskill"))
    monkeypatch.setenv("HF_HOME", str(folder / "huggingface"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder.resolve()


@pytest.fixture
def repo(project):
    git(project, "init", "-q", "-b", "main")
    (project / "README.md").write_text("# App\n", encoding="utf-8")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    return project


@pytest.fixture
def vault(project):
    return Vault.init(project, policy="auto", model=False)


@pytest.fixture
def example(project):
    """The example vault, as another tool would have left it."""
    shutil.copytree(ROOT / "examples" / "vault", project, dirs_exist_ok=True)
    return Vault.open(project)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("SHARED_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        unavailable("the public data sets are not in ../shared/data; set SHARED_DATA to their folder")
    return folder


@pytest.fixture
def unpacked(shared_data, tmp_path):
    """A writable copy of a real workspace or vault."""

    def unpack(name):
        target = tmp_path / "data" / name
        if name in ("til", "obsidian"):
            with tarfile.open(shared_data / "vaults" / f"{name}.tar.gz") as archive:
                archive.extractall(target.parent, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
            target /= "notes"
        else:
            shutil.copytree(shared_data / "workspaces" / name, target, copy_function=shutil.copyfile)
        for folder in (target, *(path for path in target.rglob("*") if path.is_dir())):
            folder.chmod(0o755)
        return target.resolve()

    return unpack

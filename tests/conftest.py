"""Every test runs in a scratch home, with real files, git and SQLite."""

import compileall
import functools
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support import ROOT, git, unavailable, write

from memskill import Vault
from memskill.adapters import local_models

# Downloads are slow, so the models are kept beside the checkout's other caches, and not in the real home.
MODELS = ROOT / ".models_cache"
ENVIRONMENT = dict(os.environ)


def pytest_configure():
    # Where PYTHONDONTWRITEBYTECODE is set, each of some thousand processes would compile the package again.
    compileall.compile_dir(ROOT / "src", quiet=1)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "MEMSKILL_", "XDG_")) or name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
            monkeypatch.delenv(name)
    # These would lead `install` to the real clients' settings.
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "HERMES_HOME", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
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


@pytest.fixture(scope="session")
def downloaded():
    """Fetch a model once, as `init` does, and give its hub name."""

    @functools.cache
    def fetch(name):
        code = "import sys; from memskill.adapters import local_models; local_models.fetch(sys.argv[1], progress=False)"
        places = {"HF_HUB_CACHE": str(MODELS / "hub"), "HF_HOME": str(MODELS), "MEMSKILL_HOME": str(MODELS)}
        command = [sys.executable, "-c", code, name]
        return subprocess.run(command, env=ENVIRONMENT | places, capture_output=True, encoding="utf-8", check=False)

    def need(name):
        if fetch(name).returncode:
            unavailable(f"the model {name} cannot be downloaded: {fetch(name).stderr.splitlines()[-1]}")
        return name

    return need


@pytest.fixture
def models(downloaded, home, monkeypatch):
    """Put the default model within the scratch home's reach. Call it with a name to have another too."""
    downloaded(local_models.DEFAULT)
    monkeypatch.setenv("HF_HOME", str(MODELS))
    (MODELS / "cache/models").mkdir(parents=True, exist_ok=True)
    (home / "memskill/cache").mkdir(parents=True, exist_ok=True)
    (home / "memskill/cache/models").symlink_to(MODELS / "cache/models")
    return downloaded


@pytest.fixture
def hybrid(project, models):
    return Vault.init(project, policy="auto")


@pytest.fixture
def bare_path():
    """The PATH of someone who has no memskill."""
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if not shutil.which("memskill", path=folder))


@pytest.fixture
def launcher(bare_path, tmp_path, monkeypatch):
    """A `memskill` on the PATH, as after `pipx install`."""
    script = tmp_path / "tools" / "memskill"
    write(script, f'#!/bin/sh\nexec "{sys.executable}" -m memskill "$@"\n')
    script.chmod(0o755)
    # A scratch home does not keep a test from the machine's own schedulers, so these stand in front of them.
    for name in ("launchctl", "systemctl", "crontab"):
        write(script.parent / name, "#!/bin/sh\nexit 1\n")
        (script.parent / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{bare_path}")
    return script

"""Each test gets a real client, a scratch home and a new repository."""

import os
import shutil
import subprocess
import sys

import pytest
from drivers import DRIVERS
from sandbox import Sandbox, obstacle
from support import ROOT, unavailable, write

from memskill.adapters import local_models


@pytest.fixture(scope="session", autouse=True)
def prerequisites():
    if reason := obstacle():
        unavailable(reason)


@pytest.fixture
def sandbox(tmp_path_factory):
    # A short name, since a socket's whole path must fit in about 100 bytes.
    box = Sandbox(tmp_path_factory.mktemp("box"))
    write(box.project / "README.md", "# App\n")
    box.run("sh", "-c", "git init -q -b main && git add . && git commit -qm Start")
    return box


@pytest.fixture(params=DRIVERS)
def client(request, sandbox):
    return DRIVERS[request.param](sandbox)


@pytest.fixture(scope="session")
def downloaded():
    """The default model's folder, in the cache that the other tests use too."""
    models = ROOT / ".models_cache"
    code = "import sys; from memskill.adapters import local_models; local_models.fetch(sys.argv[1], progress=False)"
    places = {"HF_HUB_CACHE": str(models / "hub"), "HF_HOME": str(models), "MEMSKILL_HOME": str(models)}
    command = [sys.executable, "-c", code, local_models.DEFAULT]
    done = subprocess.run(command, env=os.environ | places, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        unavailable(f"the model {local_models.DEFAULT} cannot be downloaded: {done.stderr.splitlines()[-1]}")
    return models / "hub" / f"models--{local_models.DEFAULT.replace('/', '--')}"


@pytest.fixture
def model(downloaded, sandbox):
    """What `init` would download, which it cannot do in a sandbox."""
    shutil.copytree(downloaded, sandbox.home / ".cache/huggingface/hub" / downloaded.name, symlinks=True)

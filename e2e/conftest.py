"""Each test gets a real client, and a new repository that is set up as a user would set it up."""

import pytest
from drivers import DRIVERS
from sandbox import Sandbox, obstacle
from support import unavailable, write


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
    driver = DRIVERS[request.param](sandbox)
    sandbox.run("memskill", "init", "--shared", "--no-model", "--client", driver.name)
    driver.approve()
    return driver

import pytest
from machines import Machine, bare


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def machine(tmp_path, remote):
    return lambda name: Machine(tmp_path, name, remote)


@pytest.fixture
def desk(machine):
    return machine("desk")


@pytest.fixture
def laptop(machine):
    return machine("laptop")

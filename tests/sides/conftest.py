import pytest
from support import git, run


@pytest.fixture
def shared(repo):
    """A repository with a shared vault that is committed."""
    run("init", "--shared", "--no-model", "--client", "none")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Memory")
    return repo

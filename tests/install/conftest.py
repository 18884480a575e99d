"""The command, run in this process for speed, with a `memskill` on the PATH as after `pipx install`."""

import io
import json
import os
import sys
from pathlib import Path

import pytest

from memskill.cli import app


@pytest.fixture(autouse=True)
def _installed(launcher):
    return launcher


@pytest.fixture
def memskill(capsys, monkeypatch):
    """Run a command, and give all that it printed, or with --json its answer."""
    monkeypatch.setattr(sys, "stdin", io.StringIO())

    def run(*arguments, status=0):
        capsys.readouterr()
        code = app.run([*map(str, arguments)])
        out, err = capsys.readouterr()
        assert code == status, out + err
        return json.loads(out) if "--json" in arguments else out + err

    return run


@pytest.fixture
def disk(tmp_path, home):
    """Every folder, link and file of the user's and the project's, with its mode, apart from memskill's own state."""

    def look():
        found = {}
        for parent, folders, names in os.walk(tmp_path):
            folders[:] = [name for name in folders if name != ".git" and Path(parent, name) != home / "memskill"]
            for path in (Path(parent, name) for name in (*folders, *names)):
                held = path.readlink() if path.is_symlink() else None if path.is_dir() else path.read_bytes()
                found[path.relative_to(tmp_path).as_posix()] = (held, path.lstat().st_mode)
        return found

    return look

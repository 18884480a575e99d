"""Running the real program, and looking at what it did."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = [sys.executable, "-X", "warn_default_encoding", "-m", "memskill"]


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def run(*arguments, stdin="", cwd=None, env=None, status=0, prefix=()):
    """Run a command with no terminal, as an agent does."""
    done = subprocess.run(
        [*prefix, *PROGRAM, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert not re.search(r"memskill.*: EncodingWarning", done.stderr)
    return done


def ask(*arguments, **options):
    return json.loads(run("--json", *arguments, **options).stdout)


AS_USER = {"MEMSKILL_ACTOR": "user"}


def as_user(*arguments, env=None, **options):
    """Run a command as the user's own script does."""
    return run(*arguments, env=AS_USER | (env or {}), **options)


def ask_as_user(*arguments, **options):
    return json.loads(as_user("--json", *arguments, **options).stdout)


def at_terminal(*arguments, typed="", env=None, status=0):
    """Run a command as a person does, and return what it prints."""
    pty = pytest.importorskip("pty", reason="this system has no pseudo-terminals")
    main, secondary = pty.openpty()
    try:
        os.write(main, typed.encode())
        done = subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            stdin=secondary,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=60,
            check=False,
        )
    finally:
        os.close(main)
        os.close(secondary)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def hook_output(payload, cwd=None, session="s1", **options):
    full = {"session_id": session, "cwd": str(cwd or Path.cwd()), "hook_event_name": "UserPromptSubmit"} | payload
    output = run("hook", "claude", stdin=json.dumps(full), **options).stdout
    return json.loads(output) if output else {}


def hook(prompt, **options):
    """What Claude Code would add to the model's context for a prompt."""
    return hook_output({"prompt": prompt}, **options).get("hookSpecificOutput", {}).get("additionalContext", "")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, capture_output=True, check=True)
    return done.stdout.decode()


def snapshot(folder, *, without=("log.md",)):
    """The bytes of every file in a folder."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files if path.name not in without}


def holding(needles, *folders):
    """The files and git objects under some folders, reachable or not, whose name or bytes have any of these texts."""
    pattern = re.compile(b"|".join(re.escape(needle.encode()) for needle in needles), re.IGNORECASE)
    found = []
    for path in (path for folder in folders for path in (Path(folder), *Path(folder).rglob("*"))):
        data = os.fsencode(path.name) + (path.read_bytes() if path.is_file() else b"")
        if (path / "objects").is_dir():
            command = ["git", "--git-dir", path, "cat-file", "--batch-all-objects", "--batch"]
            data += subprocess.run(command, capture_output=True, check=True).stdout
        found += [(str(path), data[max(0, m.start() - 80) : m.end() + 80])] if (m := pattern.search(data)) else []
    return found


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())


def read(path):
    return Path(path).read_bytes().decode()


def titles(found):
    return [getattr(each, "entry", each).title for each in found]


HEAVY = {
    "click",
    "yaml",
    "numpy",
    "filelock",
    "dataclasses",
    "typing",
    "pathlib",
    "subprocess",
    "memskill.write.change",
}


def hook_imports(payload, env=None):
    """The modules that a hook imports beyond those of a bare Python, and its output."""

    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        options = {"capture_output": True, "encoding": "utf-8", "env": os.environ | (env or {})}
        done = subprocess.run(command, input=json.dumps(payload), check=True, **options)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout

    modules, output = imported("-m", "memskill", "hook", "claude")
    return modules - imported("-c", "pass")[0], output

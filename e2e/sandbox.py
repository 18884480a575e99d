"""A scratch home and project, where each command gets an empty environment and a network with only loopback."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support import ROOT, read, write

HERE = Path(__file__).resolve().parent
MODULES = HERE / "node_modules"

# Patterns, since npm picks the package for this processor. With glibc and musl builds both there, glibc's sorts first.
PROGRAMS = {
    "node": "node-linux-*/bin/node",
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex/bin/codex.js",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
}

# Not a measure of speed: it only turns a hang into a failure that shows the output.
LIMIT_SECONDS = 300


def _program(name):
    return min(MODULES.glob(PROGRAMS[name]), default=None)


def _unshare():
    # The process namespace shows what a client leaves running, and ends it.
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    return [shutil.which("unshare"), *as_root, "--net", "--pid", "--mount-proc", "--kill-child"]


def obstacle():
    """Why no sandbox can be made here, if none can."""
    if sys.platform != "linux" or not shutil.which("unshare"):
        return "the clients run in network namespaces, which need Linux and its `unshare` command"
    trial = subprocess.run([*_unshare(), "true"], capture_output=True, encoding="utf-8", check=False)
    if trial.returncode:
        return f"this user cannot make namespaces: {trial.stderr.strip()}"
    if missing := [name for name in PROGRAMS if not _program(name)]:
        return f"not installed: {', '.join(missing)}; `python3 dev.py clients` installs them, with npm"
    return None


@dataclass
class Run:
    status: int | str
    stdout: str
    stderr: str
    requests: list[dict]  # what the model was sent
    reflections: list[dict]  # and what it was sent to reflect on
    survivors: list[str]  # the memskill processes that outlived the command
    sockets: list[str]  # those that memskill had open meanwhile


class Sandbox:
    def __init__(self, folder):
        self.folder = folder.resolve()
        self.home, self.project, self.tmp = (self.folder / name for name in ("home", "app", "tmp"))
        self.reflection = None  # what the model answers when it is asked to reflect
        self.bin = self.home / ".local/bin"
        for each in (self.bin, self.project, self.tmp):
            each.mkdir(parents=True)
        for name in PROGRAMS:
            (self.bin / name).symlink_to(_program(name))
        # The path is in the script because Codex gives an MCP server almost none of its environment.
        launcher = f"import sys\nsys.path.insert(0, {str(ROOT / 'src')!r})\nfrom memskill.__main__ import main\n"
        write(self.bin / "memskill", f"#!{sys.executable}\n{launcher}sys.exit(main())\n")
        (self.bin / "memskill").chmod(0o755)
        write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        # Codex runs commands in a login shell, and /etc/profile resets the path.
        write(self.home / ".profile", 'PATH="$HOME/.local/bin:/usr/bin:/bin"\n')
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }

    def run(self, *command, env=None, script=()):
        """Run a command in the project, with the mock model playing `script`. It must succeed."""
        job = {"command": [*map(str, command)], "env": self.env | (env or {}), "script": script}
        done = subprocess.run(
            [*_unshare(), sys.executable, HERE / "inside.py"],
            input=json.dumps(job | {"seconds": LIMIT_SECONDS, "reflection": self.reflection}),
            cwd=self.project,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stderr
        # Kept in the test's folder, for finding out why it failed.
        write(self.folder / "runs" / f"{len(list(self.folder.glob('runs/*'))):02}.json", done.stdout)
        run = Run(**json.loads(done.stdout))
        assert run.status == 0, f"{command}: {run.status}\n{run.stdout}\n{run.stderr}"
        return run

    def memskill(self, *arguments):
        return json.loads(self.run("memskill", *arguments, "--json").stdout)

    def changes(self):
        return self.run("git", "status", "--porcelain", "--ignored", "--untracked-files=all").stdout.splitlines()

    def commit(self):
        self.run("sh", "-c", "git add . && git commit -qm Work")

    def hook_errors(self):
        """What hooks swallowed, which a client never sees."""
        return [read(path) for path in self.home.glob(".local/share/memskill/hook-error.json")]

"""Work on memskill from a fresh clone. It needs only Python 3.11+ and git, and installs into .venv.

python3 dev.py demo      run the main job on the example vault
python3 dev.py test      run the tests of the library, in a few minutes; further arguments go to pytest
python3 dev.py slow-tests  run the other tests, most of which start the program, a server or a browser
python3 dev.py clients   run the real Claude Code, Codex and Gemini CLI against a mock model; needs Linux and npm
python3 dev.py more-clients  the same for Copilot CLI, OpenCode 1 and 2, and Hermes, which CI leaves out
python3 dev.py qmd       install the real QMD, so that its engine's tests are not skipped; needs Linux and npm
python3 dev.py postgres  install PostgreSQL with pgvector, so that its engine's tests are not skipped; needs micromamba
python3 dev.py check     run ruff, mypy and the import-direction check
python3 dev.py docs      write docs/commands.md from the program
python3 dev.py bench     run the benchmarks; further arguments go to them
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")
E2E, MORE = ROOT / "e2e", ROOT / "e2e" / "more"
PROGRAMS = {"clients": [E2E], "more-clients": [E2E, MORE], "qmd": [ROOT / "tests" / "engines" / "qmd"]}
SLOW = ("agents", "cli", "engines", "faults", "install", "recording", "serve", "sides", "sync", "web")
OTHER_SYSTEMS = ("win32", "darwin")

TASKS = {
    "demo": [[PYTHON, "examples/demo.py"]],
    "test": [[PYTHON, "-m", "pytest", "-n", "auto", *(f"--ignore=tests/{name}" for name in SLOW)]],
    "slow-tests": [[PYTHON, "-m", "pytest", "-n", "auto", *(f"tests/{name}" for name in SLOW)]],
    "clients": [[PYTHON, "-m", "pytest", "-n", "auto", "--dist", "worksteal", "e2e", "--ignore", MORE]],
    "more-clients": [[PYTHON, "-m", "pytest", "-n", "auto", MORE]],
    "qmd": [],
    "postgres": [],
    "check": [
        [PYTHON, "-m", "ruff", "check"],
        [PYTHON, "-m", "ruff", "format", "--check"],
        [PYTHON, "-m", "mypy"],
        *([PYTHON, "-m", "mypy", "--platform", name, "--cache-dir", f".mypy_cache/{name}"] for name in OTHER_SYSTEMS),
        [BIN / "lint-imports", "--no-cache"],
    ],
    "docs": [[PYTHON, "docs/generate.py"]],
    "bench": [[PYTHON, "-m", "benchmarks"]],
}


def run(*command: object) -> None:
    if status := subprocess.run([str(part) for part in command], cwd=ROOT, check=False).returncode:
        sys.exit(status)


def install() -> None:
    """Install the locked versions, unless these very ones are there."""
    pins = b"".join((ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml"))
    wanted = hashlib.sha256(pins + bytes(ROOT)).hexdigest()
    stamp = VENV / "installed"
    if stamp.exists() and stamp.read_text(encoding="ascii") == wanted:
        return
    print("Installing into .venv, once...", file=sys.stderr, flush=True)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    run(*pip, "--requirement", "requirements.lock")
    run(*pip, "--no-deps", "--editable", ".")
    stamp.write_text(wanted, encoding="ascii")


def install_programs(folder: Path) -> None:
    """Install a folder's locked npm packages, unless these very ones are there. Without them, the tests say why."""
    npm = shutil.which("npm")
    wanted = hashlib.sha256((folder / "package-lock.json").read_bytes()).hexdigest()
    stamp = folder / "node_modules" / "installed"
    if sys.platform != "linux" or not npm or (stamp.exists() and stamp.read_text(encoding="ascii") == wanted):
        return
    print(f"Installing into {stamp.parent.relative_to(ROOT)}, once (1 GB)...", file=sys.stderr, flush=True)
    # The tests start the packages' own binaries, so no install script needs to run outside a sandbox.
    run(npm, "ci", "--prefix", folder, "--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund")
    stamp.write_text(wanted, encoding="ascii")


def install_hermes() -> None:
    """In an environment of its own, since it pins other versions than ours."""
    if sys.platform != "linux":
        return
    if not (python := MORE / ".venv" / "bin" / "python").exists():
        venv.create(MORE / ".venv", with_pip=True, symlinks=True)
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", MORE / "requirements.lock")


def install_postgres() -> None:
    prefix = link = ROOT / ".postgres"
    if (link / "share" / "extension" / "vector.control").exists():
        return
    if not (micromamba := shutil.which("micromamba")):
        sys.exit("This needs micromamba. Or install PostgreSQL with pgvector, and set POSTGRES_BIN to its bin folder.")
    print("Installing into .postgres, once...", file=sys.stderr, flush=True)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        # The tests then run it as another user, to whom this checkout may be closed.
        prefix = Path(tempfile.mkdtemp(prefix="memskill-"), "postgres")
        prefix.parent.chmod(0o755)
        link.unlink(missing_ok=True)
        link.symlink_to(prefix)
    source = ("--override-channels", "--channel", "conda-forge")
    run(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, *source, "postgresql", "pgvector>=0.7")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what tells the user
        sys.exit("memskill needs Python 3.11 or later. Run this with a newer Python.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    install()
    for folder in PROGRAMS.get(sys.argv[1], []):
        install_programs(folder)
    if sys.argv[1] == "more-clients":
        install_hermes()
    if sys.argv[1] == "postgres":
        install_postgres()
    for command in TASKS[sys.argv[1]]:
        run(*command, *sys.argv[2:])


if __name__ == "__main__":
    main()

"""Running `qmd`, always with a time limit."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

from memskill.errors import EngineError
from memskill.storage import files

PACKAGE = "@tobilu/qmd"
MISSING = f"QMD is not on the PATH. It needs Node.js 22 or later: npm install -g {PACKAGE}"
_INSTALL_SECONDS = 1800


def is_installed() -> bool:
    return shutil.which("qmd") is not None


def installer() -> list[str]:
    """The command that would install QMD here, if there is one."""
    return next(([tool, "install", "-g", PACKAGE] for tool in ("npm", "bun") if shutil.which(tool)), [])


def install() -> None:
    tool, *arguments = installer()
    with suppress(subprocess.TimeoutExpired):
        subprocess.run([shutil.which(tool) or tool, *arguments], stdout=2, timeout=_INSTALL_SECONDS, check=False)
    if not is_installed():
        raise EngineError(f"{tool} did not put qmd on the PATH. Install it by hand, then run this again.")


def _home(variable: str, default: str) -> str:
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "qmd")


def registry() -> str:
    """The file in which QMD lists this machine's collections."""
    return os.path.join(os.environ.get("QMD_CONFIG_DIR") or _home("XDG_CONFIG_HOME", "~/.config"), "index.yml")


def has_models() -> bool:
    """An embedder and a reranker. Without them QMD would start a download, and give no answer meanwhile."""
    try:
        names = os.listdir(os.path.join(_home("XDG_CACHE_HOME", "~/.cache"), "models"))
    except OSError:
        return False
    return all(any(kind in name.lower() and name.endswith(".gguf") for name in names) for kind in ("embed", "rerank"))


def folder() -> str:
    """Where QMD runs. In a project it would take up that project's `.qmd/`, which may come from a clone."""
    files.private_folder(path := os.path.join(files.data_folder(), "qmd"))
    return os.path.realpath(path)


def run(*arguments: str, until: float) -> str:
    """What a command prints. `until` is on the monotonic clock."""
    program = shutil.which("qmd")
    if program is None:
        raise EngineError(MISSING)
    seconds, here = until - time.monotonic(), folder()
    if seconds <= 0:
        raise EngineError("There was no time left to ask QMD.")
    with subprocess.Popen(
        [os.path.abspath(program), *arguments],
        cwd=here,
        env=os.environ | {"PWD": here, "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        try:
            output, errors = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise EngineError(f"`qmd {arguments[0]}` gave no answer in {seconds:.0f} s. Try `qmd status`.") from None
        finally:
            if child.poll() is None:
                _end(child)
    if child.returncode:
        said = [line.strip() for line in (errors or output).decode(errors="replace").splitlines() if line.strip()]
        why = next((line for line in said if re.match(r"\w*Error\b", line)), " ".join(said[:2]))
        raise EngineError(f"`qmd {arguments[0]}` failed: {why[:300].rstrip('.')}.")
    return output.decode(errors="replace")


def _end(child: subprocess.Popen[bytes]) -> None:
    """`qmd` is only a launcher, so its whole group has to go."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    else:
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(child.pid)], capture_output=True, check=False)

"""Running git: on our own history, cut off from the user's set-up; on their repository, read-only; and to a remote."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar

from memskill.errors import HistoryError
from memskill.storage import files

OLDEST = (2, 28)  # for `init --initial-branch`
OLDEST_TO_MERGE = (2, 34)  # whose merges leave the conflicts that we know how to mend
_SECONDS = 300
_NO_ROOM = ("No space left", "Out of diskspace", "quota exceeded", "File too large")
_FOR_REMOTES = (
    *("GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_HTTP_", "GIT_ALLOW_PROTOCOL", "GIT_EXEC_PATH"),
    *(f"GIT_CONFIG_{name}" for name in ("GLOBAL", "SYSTEM", "NOSYSTEM", "COUNT", "KEY_", "VALUE_")),
)

# Locked files that a git on our own history keeps open, and so locked, for as long as it runs.
held: ContextVar[tuple[int, ...]] = ContextVar("held", default=())


def available() -> bool:
    return shutil.which("git") is not None


def too_old(oldest: tuple[int, int] = OLDEST, needing: str = "History") -> str:
    """What to tell the user of a git that is older than we need, or nothing."""
    found = re.search(r"(\d+)\.(\d+)", _run(["--version"], {}).stdout.decode(errors="replace"))
    if not found or (int(found[1]), int(found[2])) >= oldest:
        return ""
    return f"{needing} needs git {oldest[0]}.{oldest[1]} or later, and this is {found[0]}."


def _run(
    arguments: list[str],
    extra: dict[str, str],
    data: bytes = b"",
    seconds: float = _SECONDS,
    handles: tuple[int, ...] = (),
) -> subprocess.CompletedProcess[bytes]:
    # Inside a git hook, an inherited GIT_DIR or GIT_INDEX_FILE would send our writes to the user's project.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment = inherited | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"} | extra
    try:
        return subprocess.run(
            ["git", *arguments],
            input=data,
            capture_output=True,
            env=environment,
            timeout=seconds,
            check=False,
            pass_fds=() if sys.platform == "win32" else handles,
        )
    except FileNotFoundError:
        raise HistoryError("History needs git, which is not on the PATH. Install git, then try again.") from None
    except subprocess.TimeoutExpired:
        raise HistoryError(f"Git gave no answer in {seconds:.3g} seconds. Try again.") from None


def own(git_dir: str, *arguments: str, data: bytes = b"") -> bytes:
    """Run git on a history of ours. No setting of the user's applies: no hooks, no signing, no filters."""
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    # Before 2.32, git ignores the first of those and looks in these folders.
    isolated |= {"HOME": git_dir, "XDG_CONFIG_HOME": git_dir}
    options = ["-c", "core.fsync=committed,reference", "-c", "core.compression=1", "-c", "gc.autoDetach=false"]
    done = _run([*options, *arguments], isolated | {"GIT_DIR": git_dir}, data, handles=held.get())
    if done.returncode:
        error = done.stderr.decode(errors="replace").strip()
        if any(words in error for words in _NO_ROOM):
            raise HistoryError(str(files.no_room(git_dir)))
        if why := too_old():
            raise HistoryError(f"{why} Upgrade git, then try again.")
        raise damaged(git_dir, error.partition("\n")[0])
    return done.stdout


def online(git_dir: str, *arguments: str, may_ask: bool) -> bytes:
    """Talk to a remote with the user's own credentials, SSH set-up and proxies, but none of their hooks."""
    passed = {name: value for name, value in os.environ.items() if name.startswith(_FOR_REMOTES)}
    settings = (
        f"core.hooksPath={os.devnull}",
        "gc.autoDetach=false",
        "maintenance.autoDetach=false",
        "push.negotiate=false",
    )
    asking = {"GIT_TERMINAL_PROMPT": "1"} if may_ask else {"GCM_INTERACTIVE": "never"}
    done = _run(
        [*(word for each in settings for word in ("-c", each)), *arguments], passed | asking | {"GIT_DIR": git_dir}
    )
    if done.returncode:
        printed = (line.strip() for line in done.stderr.decode(errors="replace").splitlines())
        lines = [
            line.removeprefix("fatal: ")
            for line in printed
            if line and not line.startswith(("hint:", "To ", "Please", "and the"))
        ]
        raise HistoryError("; ".join(lines[:3])[:500] or "git failed")
    return done.stdout


def damaged(git_dir: str, why: str) -> HistoryError:
    return HistoryError(
        f"The history in {git_dir} cannot be used ({why}). Your Markdown files are intact. "
        "If the disk has room, move that folder away: the next write starts a new history."
    )


def read(folder: str, *arguments: str, data: bytes = b"", deadline: float = float("inf"), must: bool = False) -> bytes:
    """Ask the user's repository. A refusal is an empty answer unless it `must` work; running late is an error."""
    if not (must or available()):
        return b""
    options = ["-C", folder, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "log.follow=false"]
    seconds = max(min(deadline - time.monotonic(), _SECONDS), 0.05)
    # A partial clone would fetch what it lacks, and only the user may turn the network on.
    offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    done = _run([*options, "--literal-pathspecs", *arguments], offline, data, seconds)
    if done.returncode and must:
        raise HistoryError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return b"" if done.returncode else done.stdout


def objects(run: Callable[..., bytes], names: Sequence[str]) -> list[bytes | None]:
    """What each of these objects holds, or None if it is missing. `run` starts git on their repository, once."""
    output = run("cat-file", "--batch", data=os.fsencode("".join(f"{name}\n" for name in names))) if names else b""
    found: list[bytes | None] = []
    at = 0
    for _ in names:
        start = output.find(b"\n", at) + 1
        size = output[at:start].rpartition(b" ")[2].strip()
        if size.isdigit():
            found.append(output[start : start + int(size)])
            at = start + int(size) + 1
        else:
            found.append(None)
            at = start
    return found


def user_name(folder: str) -> str:
    return os.fsdecode(read(folder, "config", "user.name")).strip()


def uncommitted(repository: str, folder: str) -> list[str]:
    """The files under a folder that differ from the repository's last commit, relative to that folder."""
    rows = read(repository, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", folder)
    paths = (os.path.join(repository, row[3:]) for row in os.fsdecode(rows).split("\0") if row)
    return [os.path.relpath(path, folder).replace(os.sep, "/") for path in paths]

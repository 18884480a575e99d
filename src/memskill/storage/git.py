"""Running git: on our own history, cut off from the user's set-up; and on their repository, read-only."""

from __future__ import annotations

import os
import shutil
import subprocess

from memskill.errors import HistoryError

_SECONDS = 300


def available() -> bool:
    return shutil.which("git") is not None


def _run(arguments: list[str], extra: dict[str, str], data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # Inside a git hook, an inherited GIT_DIR or GIT_INDEX_FILE would send our writes to the user's project.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment = inherited | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"} | extra
    try:
        return subprocess.run(
            ["git", *arguments], input=data, capture_output=True, env=environment, timeout=_SECONDS, check=False
        )
    except FileNotFoundError:
        raise HistoryError("History needs git, which is not on the PATH. Install git, then try again.") from None
    except subprocess.TimeoutExpired:
        raise HistoryError(f"Git gave no answer in {_SECONDS} seconds. Try again.") from None


def own(git_dir: str, *arguments: str, data: bytes = b"") -> bytes:
    """Run git on a history of ours. No setting of the user's applies: no hooks, no signing, no filters."""
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    options = ["-c", "core.fsync=committed,reference", "-c", "core.compression=1", "-c", "gc.autoDetach=false"]
    done = _run([*options, *arguments], isolated | {"GIT_DIR": git_dir}, data)
    if done.returncode:
        raise damaged(git_dir, done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout


def damaged(git_dir: str, why: str) -> HistoryError:
    return HistoryError(
        f"The history in {git_dir} cannot be used ({why}). Your Markdown files are intact. "
        "If the disk has room, move that folder away: the next write starts a new history."
    )


def _ask(folder: str, *arguments: str) -> str:
    if not available():
        return ""
    done = _run(["-C", folder, "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments], {})
    return "" if done.returncode else os.fsdecode(done.stdout)


def user_name(folder: str) -> str:
    return _ask(folder, "config", "user.name").strip()


def uncommitted(repository: str, folder: str) -> list[str]:
    """The files under a folder that differ from the repository's last commit, relative to that folder."""
    rows = _ask(repository, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", folder)
    paths = (os.path.join(repository, row[3:]) for row in rows.split("\0") if row)
    return [os.path.relpath(path, folder).replace(os.sep, "/") for path in paths]

"""The local brief as a whole process, on 50,000 commits, against a bare Python start in the same run."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

from benchmarks import data, notes, speed, timing
from memskill import Vault

_COMMITS, _FILES, _BRANCHES, _ENTRIES, _ANCHORED, _PROMPTS, _RUNS = 50_000, 2_000, 50, 1_000, 50, 20, 20
_HOOK = [timing.PROGRAM, "hook", "claude"]


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    command = ["git", "-C", str(folder), "-c", "user.name=author0", "-c", "user.email=author0@example.com", *arguments]
    apart = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, check=True, env=apart)
    return done.stdout.decode(errors="replace")


def _path(number: int) -> str:
    return f"src/part{number % _FILES % 40}/module{number % _FILES}.py"


def _history() -> Iterator[str]:
    """One commit an hour up to now, by ten authors in turn."""
    first = int(time.time()) - 3600 * _COMMITS
    for n in range(1, _COMMITS + 1):
        message, text = f"Change {_path(n)} (#{n})", f"VERSION = {n}\n"
        yield f"commit refs/heads/main\nmark :{n}\ncommitter author{n % 10} <author{n % 10}@example.com> "
        yield f"{first + 3600 * n} +0000\ndata {len(message)}\n{message}\n"
        yield f"M 100644 inline {_path(n)}\ndata {len(text)}\n{text}\n"
    for n in range(1, _BRANCHES + 1):
        yield f"reset refs/remotes/origin/topic{n}\nfrom :{_COMMITS - n * n * 7}\n\n"


def _fetched() -> Iterator[str]:
    for n in range(1, 10):
        yield f"commit refs/remotes/origin/new{n}\ncommitter author{n} <author{n}@example.com> "
        yield f"{int(time.time())} +0000\ndata 8\nNew work\nfrom refs/heads/main^0\n\n"


def _project(folder: Path) -> None:
    """With something for every local section to find."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "config", "user.email", "author0@example.com")
    git(folder, "fast-import", "--quiet", stdin="".join(_history()))
    git(folder, "reset", "-q", "--hard")
    notes.write_vault(folder / ".memory", notes.filler(_ENTRIES))
    with closing(Vault.init(folder / ".memory", model=False)) as vault:
        for n in range(_ANCHORED):
            vault.remember(f"Module {n} keeps its own version", type="fact", files=[_path(n)])
        vault.remember(f"PR #{2 * _COMMITS} is in review", type="fact")
        vault.remember("The queue is slow", propose=True)
    (folder / _path(0)).unlink()
    for (prompt, answer), event in product(notes.filler(_PROMPTS), ("UserPromptSubmit", "Stop")):
        said = {"prompt": prompt, "last_assistant_message": answer}
        timing.run(_HOOK, json.dumps({"hook_event_name": event, "cwd": str(folder), "session_id": "last", **said}))
    # Others' work arrives after the last turn.
    git(folder, "fast-import", "--quiet", stdin="".join(_fetched()))
    timing.settle()
    git(folder, "status")


def local(scratch: Path, tuning_only: bool) -> None:
    _project(scratch)
    brief = [timing.PROGRAM, "--vault", str(scratch / ".memory"), "brief"]
    sections = json.loads(subprocess.run([*brief, "--json"], capture_output=True, check=True).stdout)["sections"]
    if missing := {"last", "uncommitted", "commits", "branches", "stale", "proposals"} - sections.keys():
        sys.exit(f"The brief lacks {', '.join(sorted(missing))}, so timing it would prove nothing.")
    bare, by_command, by_hook = [], [], []
    for number in range(_RUNS):
        start = {"hook_event_name": "SessionStart", "cwd": str(scratch), "session_id": str(number)}
        bare.append(timing.run(timing.BARE))
        by_command.append(timing.run(brief))
        by_hook.append(timing.run(_HOOK, json.dumps(start)))
    rows = [["`memskill brief`", *timing.against(by_command, bare)], ["Start", *timing.against(by_hook, bare)]]
    with timing.serving([timing.PROGRAM, "mcp"], scratch) as server:
        speed.await_server(scratch)
        rows.append(["Start; server warm", *speed.ratios(scratch, [speed.START] * _RUNS, server)[:-1]])
    data.table(f"Local brief: {_COMMITS:,} commits, {_FILES:,} files, {_ENTRIES:,} entries", timing.HEADER, rows)

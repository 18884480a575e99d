"""SIGKILL at every step of a write, an undo, a sync and a re-index, and a check of what is left.

A step is a call that changes a file, a statement that changes the index, or the start of git. Once every step has had
its kill, seeded ones follow: some while git runs, with or without git itself, and some again during the recovery.
"""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from memskill import Vault
from memskill.storage.files import CONFIG
from memskill.storage.history import History

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")
_STATEMENTS = ("BEGIN IMMEDIATE", "COMMIT", "CREATE", "PRAGMA journal", "INSERT OR REPLACE INTO files", "DELETE")
_GIT, _DONE = "g", "!"


class Kill(NamedTuple):
    step: int
    delay: float = 0.0  # seconds after the step, so that it falls while git runs
    with_git: bool = True
    again: int = 0  # the step of the recovery at which that is killed too


class World:
    """Two machines and a remote. State is tied to paths, so each trial gets a fresh copy at the same place."""

    def __init__(self, scratch: Path) -> None:
        self.live, self._kept = scratch.resolve() / "live", scratch / "kept"
        self.remote = str(self.live / "remote.git")
        subprocess.run(["git", "init", "-q", "--bare", "--template=", self.remote], check=True)
        for name in ("desk", "laptop"):
            os.environ["MEMSKILL_HOME"] = str(self.live / name / "state")
            Vault.init(self.live / name / "vault", policy="auto", model=False).close()
        with self.at("desk") as desk:
            self.old = desk.remember("Deploy the shop with helm", title="Shop", category="workflow").entry.id
            self.middle = desk.remember("Deploy the shop's blog with helm", title="Blog", category="workflow").change
            desk.remember("Cache the build on the lockfile", category="workflow")
            self.sync(desk)
        with self.at("laptop") as laptop:
            self.sync(laptop)
            laptop.remember("Store prices as whole cents", type="decision")
            laptop.remember("Pin the base image", category="workflow")
            self.sync(laptop)
        with self.at("desk") as desk:
            desk.remember("Install with pnpm", type="preference")
        shutil.copytree(self.live, self._kept)

    @contextmanager
    def at(self, name: str) -> Iterator[Vault]:
        os.environ["MEMSKILL_HOME"] = str(self.live / name / "state")
        vault = Vault.open(self.live / name / "vault")
        try:
            yield vault
        finally:
            vault.close()

    def sync(self, vault: Vault) -> None:
        vault.sharing.sync(self.remote)

    def reset(self) -> None:
        shutil.rmtree(self.live)
        shutil.copytree(self._kept, self.live)

    def operations(self) -> dict[str, Callable[[Vault], object]]:
        return {
            "write": lambda vault: vault.remember("Deploy the shop with Argo", type="decision", supersedes=self.old),
            "undo": lambda vault: vault.undo(self.middle),
            "sync": self.sync,
            "reindex": lambda vault: vault.setup.reindex(rebuild=True),
        }


def _arm(kill: Kill, tell: int) -> Callable[[str], None]:
    steps = 0

    def die() -> None:
        os.kill(0 if kill.with_git else os.getpid(), signal.SIGKILL)

    def step(mark: str) -> None:
        nonlocal steps
        steps += 1
        os.write(tell, mark.encode())
        if steps == kill.step:
            threading.Timer(kill.delay, die).start() if kill.delay else die()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            step(_GIT)
        elif event in _CHANGES or (event == "open" and arguments[2] & os.O_CREAT):
            step(".")

    def connect(*arguments: Any, real: Any = sqlite3.connect, **options: Any) -> Any:
        db = real(*arguments, **options)
        db.set_trace_callback(lambda sql: sql.lstrip().startswith(_STATEMENTS) and step("."))
        return db

    sqlite3.connect = connect
    sys.addaudithook(audit)
    return step


def _killed(world: World, operation: Callable[[Vault], object], kill: Kill) -> str:
    """Run an operation in a fork, and return a mark for each step that it reached."""
    heard, tell = os.pipe()
    if not (child := os.fork()):
        try:
            # A group of its own, so that the kill reaches its git and nothing else.
            os.setsid()
            with world.at("desk") as vault:
                step = _arm(kill, tell)
                operation(vault)
                step(_DONE)
                os._exit(0)
        except BaseException:  # noqa: BLE001 - a fork must never return to its caller
            traceback.print_exc()
        os._exit(1)
    os.close(tell)
    with open(heard, encoding="ascii") as marks:
        reached = marks.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), "the operation failed by itself"
    return reached


def _state(vault: Vault) -> tuple[object, ...]:
    entries = sorted((each.path, each.title, each.text, each.status, len(each.links)) for each in vault.entries())
    lines = {name: data.count(b"\n") for name, data in _files(vault).items()}
    return entries, lines, sorted(change.op for change in vault.log(limit=0))


def _files(vault: Vault) -> dict[str, bytes]:
    found = (path for path in vault.path.rglob("*") if path.is_file() and path.name != CONFIG)
    return {str(path.relative_to(vault.path)): path.read_bytes() for path in found}


def _check(world: World, name: str, allowed: list[tuple[object, ...]]) -> tuple[object, ...]:
    with world.at("desk") as vault:
        state = _state(vault)
        assert state in allowed, "the change is neither whole nor absent, or it was acknowledged and is lost"
        assert vault.search("lockfile"), "the index has lost an entry"
        vault.remember("The next write", type="fact")
        assert vault.log(limit=2)[1].op != "external", "the files and the history differ"
        history = History(vault._access.place).path
        subprocess.run(["git", "--git-dir", history, "fsck", "--strict"], check=True, capture_output=True)
        if name != "sync":
            return state
        world.sync(vault)
        ours, count = _files(vault), len(vault.entries())
    with world.at("laptop") as laptop:
        world.sync(laptop)
        assert (_files(laptop), count) == (ours, 7), "the machines do not end with every entry"
    return state


def _plan(steps: dict[str, str], count: int, chance: random.Random) -> list[tuple[str, Kill]]:
    """Fewer kills than steps are a sample of both kinds."""
    each = [(name, Kill(step)) for name, marks in steps.items() for step in range(1, len(marks) + 1)]
    plan = chance.sample(each, min(len(each), count * 3 // 4))
    while len(plan) < count:
        name = chance.choice(list(steps))
        gits = [step for step, mark in enumerate(steps[name], 1) if mark == _GIT]
        if gits and chance.random() < 0.6:
            plan.append((name, Kill(chance.choice(gits), chance.uniform(0.001, 0.02), chance.random() < 0.5)))
        else:
            plan.append((name, Kill(chance.randint(1, len(steps[name])), again=chance.randint(1, 12))))
    return plan


def run(scratch: Path, count: int, seed: int = 1) -> tuple[dict[str, str], Counter[tuple[str, str]], list[str]]:
    """Return each operation's steps, how often it ended `whole` or `absent`, and what went wrong."""
    world = World(scratch)
    operations = world.operations()
    with world.at("desk") as vault:
        before = _state(vault)
    steps, after = {}, {}
    for name, operation in operations.items():
        world.reset()
        steps[name] = _killed(world, operation, Kill(0))
        with world.at("desk") as vault:
            after[name] = _state(vault)
    outcomes: Counter[tuple[str, str]] = Counter()
    failures = []
    for name, kill in _plan(steps, count, random.Random(seed)):
        world.reset()
        try:
            is_acknowledged = _DONE in _killed(world, operations[name], kill)
            if kill.again:
                _killed(world, Vault.entries, Kill(kill.again))
            state = _check(world, name, [after[name]] if is_acknowledged else [before, after[name]])
        except Exception as error:  # noqa: BLE001 - counted, so that one run shows every failure
            failures.append(f"{name}, {kill}: {error!r}")
        else:
            outcomes[name, "whole" if state == after[name] else "absent"] += 1
    return steps, outcomes, failures


def report(scratch: Path, _tuning: bool) -> None:
    home = os.environ["MEMSKILL_HOME"]
    steps, outcomes, failures = run(scratch, 500)
    os.environ["MEMSKILL_HOME"] = home
    for name, marks in steps.items():
        print(f"{name:8} {len(marks):4} steps {outcomes[name, 'whole']:4} whole {outcomes[name, 'absent']:4} absent")
    print(f"{outcomes.total() + len(failures)} kills, {len(failures)} failures", *failures, sep="\n")
    if failures:
        sys.exit(1)

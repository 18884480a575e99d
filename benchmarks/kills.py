"""SIGKILL at every step of a write, an undo, a sync, a re-index, a private save, sharing it and a reflection.

A step is a call that changes a file, a statement that changes the index, or the start of git. Once every step has had
its kill, seeded ones follow: some while git runs, with or without git itself, and some again during the recovery.
"""

import json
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

from benchmarks.coding import Agent, in_process
from memskill import Vault
from memskill.storage import accepted, inbox, transaction
from memskill.storage.files import CONFIG
from memskill.storage.history import History
from memskill.write import capture

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")
_STATEMENTS = ("BEGIN IMMEDIATE", "COMMIT", "CREATE", "PRAGMA journal", "INSERT OR REPLACE INTO files", "DELETE")
_KILLS = 640  # enough for one at each step
_GIT, _DONE = "g", "!"
_SAID = ("Always run the linter before a commit.", "Deploy the shop with Argo from now on.", "Keep the names short.")
# These are in a project with a shared vault. Each is several writes, so what a kill left undone, a repeat must do.
_IN_PROJECT = {"private": "newcomer", "share": "member", "reflect": "member"}


class Kill(NamedTuple):
    step: int
    delay: float = 0.0  # seconds after the step, so that it falls while git runs
    with_git: bool = True
    again: int = 0  # the step of the recovery at which that is killed too


class World:
    """Two machines with a remote, and two projects. State is tied to paths, so each trial gets a copy at one place."""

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
        self._make_projects()
        shutil.copytree(self.live, self._kept)

    def _make_projects(self) -> None:
        """The newcomer has no private vault yet. The member has one, and a request that waits for its answer."""
        for name in ("newcomer", "member"):
            os.environ["MEMSKILL_HOME"] = str(self.live / name / "state")
            subprocess.run(["git", "init", "-q", "--template=", self.live / name / "work"], check=True)
            Vault.init(self.live / name / "work/.memory", model=False).close()
        with self.at("member") as vault:
            old = vault.remember("Deploy the shop with helm", type="decision", valid_from="2020-01-01").entry.id
            self.private = vault.saving_to("private").remember("Store prices as whole cents", type="decision").entry.id
            vault.setup.configure("extract", "false")
            Agent(self.live / "member/work", "one", in_process).send("UserPromptSubmit", prompt=" ".join(_SAID))
            assert old in vault.reflection.request()
        plain = {"title": "", "type": "decision", "whose": "project", "context": [], "paths": [], "commands": []}
        plain |= {"sure": True, "always": False, "relation": "new", "existing": ""}
        kinds = ({}, {"relation": "replaces", "existing": old}, {"sure": False})
        entries = [plain | {"quote": said, "text": said} | kind for said, kind in zip(_SAID, kinds, strict=True)]
        self._answer = json.dumps({"entries": entries, "summary": "Set the rules.", "unfinished": ""})

    def reflect(self, vault: Vault) -> None:
        """Asking for a request finishes an answer that was taken, and is empty once all is read."""
        if vault.reflection.request():
            vault.reflection.take_answer(self._answer)

    @contextmanager
    def at(self, name: str) -> Iterator[Vault]:
        os.environ["MEMSKILL_HOME"] = str(self.live / name / "state")
        project = self.live / name / "work"
        vault = Vault.find(str(project), by="user") if project.exists() else Vault.open(self.live / name / "vault")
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
            "private": lambda vault: vault.saving_to("private").remember("Answer me briefly", type="preference"),
            "share": lambda vault: vault.saving_to("shared").move(self.private),
            "reflect": self.reflect,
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


def _killed(world: World, machine: str, operation: Callable[[Vault], object], kill: Kill) -> str:
    """Run an operation in a fork, and return a mark for each step that it reached."""
    heard, tell = os.pipe()
    if not (child := os.fork()):
        try:
            # A group of its own, so that the kill reaches its git and nothing else.
            os.setsid()
            with world.at(machine) as vault:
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
    if not kill.with_git:
        # A git that lives on holds the lock, and until it ends the change is still under way.
        with world.at(machine) as vault:
            for place in (each for each in vault._access.places() if each.is_mid_change):
                with transaction.locked(place):
                    pass
    return reached


def _state(vault: Vault) -> tuple[object, ...]:
    entries = sorted((each.path, each.title, each.text, each.status, len(each.links)) for each in vault.entries())
    lines = {name: data.count(b"\n") for name, data in _files(vault).items()}
    return entries, lines, sorted(change.op for change in vault.log(limit=0))


def _sides(vault: Vault) -> tuple[object, ...]:
    """Each side's entries and whether they bind; then its proposals, its changes and the conversations' summaries."""
    access, binding = vault._access, accepted.Accepted()
    entries = sorted((each.vault == vault.root, each.text, each.status, each in binding) for each in vault.entries())
    waiting = sorted((each.op, each.entry.text) for place in access.places() for each in inbox.waiting(place))
    summaries = [each.text for name in capture.names(access.place) if (each := capture.summary(access.place, name))]
    return entries, waiting, sorted(change.op for change in vault.log(limit=0)), summaries


def _texts(state: tuple[Any, ...]) -> set[str]:
    return {entry[1] for entry in state[0]}


def _files(vault: Vault) -> dict[str, bytes]:
    found = (path for path in vault.path.rglob("*") if path.is_file() and path.name != CONFIG)
    return {str(path.relative_to(vault.path)): path.read_bytes() for path in found}


def _check_history(vault: Vault) -> None:
    saved = vault.remember(f"The next write, to {vault._access.saves_to or 'any'}", type="fact")
    history = next(History(place) for place in vault._access.places() if place.root == saved.entry.vault)
    assert history.changes(2)[1].op != "external", "the files and the history differ"
    subprocess.run(["git", "--git-dir", history.path, "fsck", "--strict"], check=True, capture_output=True)


def _check_project(world: World, name: str, allowed: list[tuple[object, ...]]) -> tuple[object, ...]:
    with world.at(_IN_PROJECT[name]) as vault:
        state = _sides(vault)
        assert state in allowed or allowed[1:], "it was acknowledged and is not whole"
        assert _texts(state) in map(_texts, allowed), "an entry is lost, or a change is neither whole nor absent"
        shared = {entry for each in allowed for entry in each[0] if entry[0]}
        assert all(entry in shared for entry in state[0] if entry[0]), "something private was shared"
        world.operations()[name](vault)
        assert (again := _sides(vault)) == allowed[-1], f"doing it again does not finish it: {again}"
        for side in ("private", "shared"):
            _check_history(vault.saving_to(side))
    return state


def _check(world: World, name: str, allowed: list[tuple[object, ...]]) -> tuple[object, ...]:
    with world.at("desk") as vault:
        state = _state(vault)
        assert state in allowed, "the change is neither whole nor absent, or it was acknowledged and is lost"
        assert vault.search("lockfile"), "the index has lost an entry"
        _check_history(vault)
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
    """Return each operation's steps, how often it ended `whole`, `absent` or `begun`, and what went wrong."""
    world = World(scratch)
    operations = world.operations()
    machines = dict.fromkeys(operations, "desk") | _IN_PROJECT

    def look(name: str) -> tuple[object, ...]:
        with world.at(machines[name]) as vault:
            return _sides(vault) if name in _IN_PROJECT else _state(vault)

    before, steps, after = {name: look(name) for name in operations}, {}, {}
    for name, operation in operations.items():
        world.reset()
        steps[name] = _killed(world, machines[name], operation, Kill(0))
        after[name] = look(name)
        assert name == "reindex" or after[name] != before[name], f"{name} changed nothing"
    outcomes: Counter[tuple[str, str]] = Counter()
    failures = []
    for name, kill in _plan(steps, count, random.Random(seed)):
        world.reset()
        try:
            is_acknowledged = _DONE in _killed(world, machines[name], operations[name], kill)
            if kill.again:
                _killed(world, machines[name], Vault.entries, Kill(kill.again))
            allowed = [after[name]] if is_acknowledged else [before[name], after[name]]
            state = (_check_project if name in _IN_PROJECT else _check)(world, name, allowed)
        except Exception as error:  # noqa: BLE001 - counted, so that one run shows every failure
            failures.append(f"{name}, {kill}: {error!r}")
        else:
            outcomes[name, "whole" if state == after[name] else "absent" if state == before[name] else "begun"] += 1
    return steps, outcomes, failures


def report(scratch: Path, _tuning: bool) -> None:
    home = os.environ["MEMSKILL_HOME"]
    steps, outcomes, failures = run(scratch, _KILLS)
    os.environ["MEMSKILL_HOME"] = home
    for name, marks in steps.items():
        ends = (f"{outcomes[name, end]:4} {end}" for end in ("whole", "absent", "begun"))
        print(f"{name:8} {len(marks):4} steps", *ends)
    print(f"{outcomes.total() + len(failures)} kills, {len(failures)} failures", *failures, sep="\n")
    if failures:
        sys.exit(1)

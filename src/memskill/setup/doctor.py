"""Checking that memory works, from the clients' files down to the vault's."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from memskill import clock, messages, results
from memskill.adapters import client_versions, local_models, targets
from memskill.adapters.targets import TARGETS, ClientTarget
from memskill.errors import MemskillError
from memskill.reports.setup import ERROR, OK, SMALL_BACKLOG, WARNING, Check
from memskill.results import Notice
from memskill.search.filters import Filter
from memskill.setup import pieces, program, skills, sweeps, wiring
from memskill.setup.edits import EditPlan, Ledger, planning
from memskill.setup.vaults import Setup
from memskill.storage import git, places, usage, user_folders
from memskill.storage.history import History
from memskill.write import screen
from memskill.write.access import Access
from memskill.write.history import ChangeLog
from memskill.write.remember import remember

_FIX = "Run `memskill doctor --fix`."
_OVERDUE = 600  # seconds without a sweep


def _ok(check: str, message: str) -> Check:
    return Check(check=check, status=OK, message=message)


def _warning(check: str, message: str, fix: str | None = None) -> Check:
    return Check(check=check, status=WARNING, message=message, fix=fix)


def _error(check: str, message: str, fix: str | None = None) -> Check:
    return Check(check=check, status=ERROR, message=message, fix=fix)


def _ago(seconds: float) -> str:
    return f"{messages.span(seconds)} ago" if seconds >= 60 else "just now"


def _wiring(target: ClientTarget, scope: str, project: str) -> Iterator[Check]:
    name, plan = f"{target.name}.wiring", EditPlan()
    try:
        wiring.add(plan, target, scope)
        obstacle = wiring.obstacle(target, scope, project)
    except (MemskillError, OSError) as error:
        yield _error(name, str(error))
        return
    if plan.edits:
        paths = [edit.path for edit in plan.edits]
        vital = {pieces.hooks(target, scope).path, pieces.server(target, scope).path}.intersection(paths)
        yield (_error if vital else _warning)(name, f"Our entries are missing or differ in {', '.join(paths)}.", _FIX)
    else:
        yield _ok(name, f"{target.title} is wired {'in this project' if scope else 'at user level'}.")
    for doubt in program.doubts(scope):
        yield (_warning if shutil.which(program.words(scope)[0]) else _error)(f"{target.name}.command", doubt.message)
    if obstacle:
        yield _warning(f"{target.name}.approval", *obstacle)


def _version(target: ClientTarget) -> Iterator[Check]:
    name, version = f"{target.name}.version", client_versions.installed(target)
    numbers = client_versions.numbers(version)
    if not any(numbers):  # a preview is numbered 0.0.0
        return
    if numbers < client_versions.numbers(target.oldest):
        yield _error(
            name, f"{target.title} {version} is too old for our hooks.", f"Upgrade to {target.oldest} or later."
        )
    elif numbers[0] > target.newest_major:
        message = f"{target.title} {version} is newer than any that memskill was run with, and may not take our hooks."
        yield _warning(name, message, "If no memory arrives, upgrade memskill and run `memskill doctor --fix`.")


def _client(access: Access, target: ClientTarget, scopes: list[str], project: str) -> Iterator[Check]:
    wired = [check for scope in scopes for check in _wiring(target, scope, project)]
    if wiring.has_plugin(target, project):
        wired.append(_ok(f"{target.name}.wiring", f"{target.title} has the memskill plugin."))
    wired += _version(target) if wired else []
    yield from dict.fromkeys(wired)
    if not wired and target in targets.detected(project):
        advice = f"Run `memskill install {target.name}` if you want it to have memory."
        yield _warning(f"{target.name}.wiring", f"{target.title} is here, and is not wired.", advice)
    if (since := usage.seconds_since_hook(access.place, target.name)) is not None:
        yield _ok(f"{target.name}.hook", f"Its hook last fired {_ago(since)}.")
    elif wired:
        advice = f"In {target.title}, {target.approve}" if target.approve else f"Start {target.title} here."
        is_explained = any(check.status != OK for check in wired)
        yield _warning(f"{target.name}.hook", "Its hook has never fired here.", None if is_explained else advice)


def _clients(access: Access, project: str) -> list[Check]:
    wired = wiring.around(project, Ledger())
    checks = [
        check
        for target in TARGETS.values()
        for check in _client(access, target, [scope for each, scope in wired if each == target], project)
    ]
    return checks or [_warning("clients", "No agent is wired.", "Run `memskill install CLIENT`.")]


def _hooks(access: Access) -> Iterator[Check]:
    if os.environ.get("MEMSKILL_DISABLE", "0") not in ("", "0"):
        yield _warning("hooks", "MEMSKILL_DISABLE turns the hooks off in this shell.", "Unset it.")
    if not access.settings.get("enabled"):
        yield _warning("hooks", "The hooks are turned off.", "Run `memskill config enabled true`.")
    if fault := usage.latest_fault():
        yield _warning("hooks", f"A hook failed: {fault}", "`memskill doctor --fix` clears this note.")


def _sweep(root: str, note: sweeps.ScheduledSweep) -> Check:
    again, through = "Run `memskill install sweep`.", f"It is scheduled through {note.scheduler}"
    if not os.access(note.program, os.X_OK):
        return _error("sweep", f"{through} to run {note.program}, which is gone.", again)
    if not sweeps.is_active(root, note):
        return _warning("sweep", f"It was scheduled, but {note.scheduler} does not show it as active.", again)
    last = sweeps.last_run(root)
    seconds, complaint = last or (sweeps.seconds_scheduled(), "")
    message = f"{through}, and last ran {_ago(seconds)}." if last else f"{through}, and has not run yet."
    if complaint:
        return _warning("sweep", f"{message} It said: {complaint}")
    if seconds > _OVERDUE:
        return _warning("sweep", message, f"Unless the machine has just woken, check that {note.scheduler} is running.")
    return _ok("sweep", message)


def _sweeps(access: Access) -> Iterator[Check]:
    for root, note in sweeps.jobs().items():
        if not os.path.isdir(root):
            fix = f"If it is for good, run `memskill uninstall sweep --vault {shlex.quote(root)}`."
            yield _warning("sweep", f"One is scheduled for {root}, which is gone.", fix)
        elif root == access.place.root:
            try:
                yield _sweep(root, note)
            except (MemskillError, OSError) as error:
                yield _warning("sweep", str(error))


def _skills(project: str) -> Iterator[Check]:
    try:
        copies = skills.installed(EditPlan(), project)
    except (MemskillError, OSError) as error:
        yield _error("skills", str(error))
        return
    for folder in dict.fromkeys(copy.folder for copy in copies):
        own = [copy for copy in copies if copy.folder == folder]
        states = dict.fromkeys(copy.state for copy in own if copy.state != "current")
        if not states:
            yield _ok("skills", f"The skills in {results.tilde(folder)} are at version {own[0].version}.")
        for state in states:
            names = ", ".join(copy.name for copy in own if copy.state == state)
            fix = "It is kept unless you run `memskill upgrade --force`." if state in skills.REASONS else _FIX
            yield _warning("skills", f"In {folder}, {state}: {names}.", fix)


def _history(access: Access, found: dict[str, Any]) -> Check:
    if not found["git"]:
        return _error("history", "Git is not on the PATH, so nothing can be undone.", "Install git.")
    if why := git.too_old():
        return _error("history", why, "Upgrade git.")
    try:
        latest = History(access.place).changes(1) if found["history"] else []
    except MemskillError as error:
        return _error("history", str(error))
    if not latest:
        return _ok("history", "It starts with the first write.")
    seconds = time.time() - clock.seconds(latest[0].time)
    return _ok("history", f"The last change was {_ago(seconds)}.")


def _model(model: dict[str, Any]) -> Check:
    if not model["name"]:
        return _ok("model", "None is chosen, so search is by keywords alone.")
    if why := local_models.obstacle():
        return _warning("model", f"Search is by keywords alone. {why}", "`memskill config model none` accepts that.")
    if not (ready := local_models.ready(model["name"])):
        return _warning("model", f"{model['name']} is not downloaded.", "Run `memskill reindex`.")
    try:
        local_models.embedder(ready).embed(["Tulips want cold winters"])
    except MemskillError as error:
        return _error("model", str(error))
    if model["backlog"] > SMALL_BACKLOG:
        return _warning("model", f"Searched by keywords alone until embedded: {model['waiting']}.", _FIX)
    return _ok("model", f"{model['name']} is ready.")


def _vault(access: Access) -> Iterator[Check]:
    if access.fallback and not os.path.isdir(access.place.root):
        yield _error("vault", "There is no vault here.", "Run `memskill init`.")
        return
    try:
        found = Setup(access).status()
    except MemskillError as error:
        yield _error("vault", str(error))
        return
    if not found["initialised"]:
        yield _error("vault", "It was not set up on this machine, so hooks only mention it.", "Run `memskill init`.")
    elif found["read_only"]:
        yield _error("vault", "A newer memskill wrote it, so it is read-only.", "Upgrade memskill.")
    else:
        yield _ok("vault", f"{results.tilde(found['vault'])} ({found['kind']}).")
    yield _history(access, found)
    is_shared = found["git"] and found["kind"] == "project"
    if is_shared and (why := git.too_old(git.OLDEST_TO_MERGE, "Merging a team's entries through git")):
        yield _warning("git", why, "Upgrade git.")
    if found["problems"]:
        yield _warning("index", f"Faults in the vault's files: {len(found['problems'])}.", "See `memskill status`.")
    else:
        yield _ok("index", f"It is fresh, with {Setup(access).indexed()}.")
    yield _model(found["model"])


def _state() -> Iterator[Check]:
    for folder in (user_folders.data(), user_folders.config(), user_folders.cache()):
        existing = folder
        while not os.path.exists(existing):
            existing = os.path.dirname(existing)
        if not (os.path.isdir(existing) and os.access(existing, os.W_OK)):
            fix = "Run this outside the agent's sandbox, or set MEMSKILL_HOME to a folder that you can write."
            yield _error("state", f"{folder} cannot be written.", fix)


@contextlib.contextmanager
def _scratch_vault() -> Iterator[Access]:
    """A vault and a state that are thrown away."""
    before = os.environ.get("MEMSKILL_HOME")
    with tempfile.TemporaryDirectory(prefix="memskill-doctor-", ignore_cleanup_errors=True) as folder:
        os.environ["MEMSKILL_HOME"] = os.path.join(folder, "state")
        try:
            place = places.at(places.real(os.path.join(folder, "vault")))
            with contextlib.closing(Access(place, by="user", personal=False, mounts=False)) as access:
                Setup(access).init(model=False)
                yield access
        finally:
            if before is None:
                del os.environ["MEMSKILL_HOME"]
            else:
                os.environ["MEMSKILL_HOME"] = before


def _search(access: Access) -> list[str]:
    return [hit.entry.id for hit in access.library().search("tulips in winter", Filter(), 10).hits]


def _trial() -> str | None:
    """Make a real write, search and undo. Say which step failed, and why."""
    step = "making a vault"
    try:
        with _scratch_vault() as access:
            step = "a write"
            saved = remember(access, screen.entry(access.place.project, text="Tulips want cold winters"))
            step = "a search"
            if not saved.entry or _search(access) != [saved.entry.id]:
                return "a search did not find what was just written."
            step = "an undo"
            ChangeLog(access).undo(saved.change)
            return "an undo left its entry behind." if _search(access) else None
    except (MemskillError, OSError) as error:
        return f"{step} failed: {error}"


def examine(access: Access, project: str) -> list[Check]:
    checks = [
        *_vault(access),
        *_state(),
        *_clients(access, project),
        *_hooks(access),
        *_sweeps(access),
        *_skills(project),
    ]
    if failure := _trial():
        return [*checks, _error("trial", f"In a scratch vault, {failure}")]
    return [*checks, _ok("trial", "A write, a search and an undo worked in a scratch vault.")]


def mend(access: Access, project: str) -> tuple[list[str], list[Notice]]:
    """Do what needs no decision: it wires no new client, trusts no vault and downloads nothing."""
    done: list[str] = []
    notices: list[Notice] = []

    def failed(error: Exception) -> None:
        notices.append(Notice(code="not-fixed", message=str(error)))

    for target, scope in wiring.around(project, Ledger()):
        try:
            with planning(dry_run=False) as plan:
                wiring.add(plan, target, scope)
            done += [f"Restored our entries in {edit.path}." for edit in plan.edits]
        except (MemskillError, OSError) as error:
            failed(error)
    try:
        upgraded = skills.upgrade(project, dry_run=False, force=False)
        if any(row["action"] != "keep" for row in upgraded.rows):
            done += upgraded.lines
        Setup(access).catch_up(access.places(turns=True))
    except (MemskillError, OSError) as error:
        failed(error)
    if fault := usage.take_fault():
        done.append(f"Cleared the note of a hook's failure: {fault}")
    return done, notices

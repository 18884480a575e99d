"""The scheduled job that puts a vault's hand edits into history.

A crontab is shared by every home folder and MEMSKILL_HOME that its user has. So a scheduler is asked only about a vault
that was named, or one whose job is noted in this state folder.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import time

from memskill.adapters.schedulers import KINDS, Job, Scheduler
from memskill.entry import Value
from memskill.errors import HistoryError, MemskillError
from memskill.reports.setup import SWEEP_MINUTES, FileEdit, Wiring
from memskill.results import Notice
from memskill.setup import program
from memskill.setup.edits import diff_hunks, locked
from memskill.storage import files, places, user_folders

_AGAIN = "Mend that and try again, outside the agent's sandbox if this is one."


class ScheduledSweep(Value):
    """What is kept of a vault's job."""

    scheduler: str
    folder: str
    program: str


def _path() -> str:
    return os.path.join(user_folders.data(), "sweeps.json")


def jobs() -> dict[str, ScheduledSweep]:
    """By the vault's folder."""
    found = {}
    for root, kept in files.read_state(_path()).items():
        if isinstance(kept, dict) and str(kept.get("scheduler")) in KINDS:
            found[root] = ScheduledSweep(**{key: str(kept.get(key, "")) for key in ("scheduler", "folder", "program")})
    return found


def _note(root: str, note: ScheduledSweep | None) -> None:
    """The file's time says since when the jobs are there, so it is written even if nothing differs."""
    state = {vault: job._asdict() for vault, job in (jobs() | {root: note}).items() if job}
    if state:
        files.write_state(_path(), state)
    else:
        files.remove(_path())


def _edit(path: str, before: bytes | None, after: bytes | None) -> FileEdit:
    return FileEdit(path, before, after, hunks=diff_hunks(before, after))


def _name(root: str) -> str:
    return f"memskill-sweep-{places.name_of(root)}"


def _log(root: str) -> str:
    return os.path.join(places.states_folder(), places.name_of(root), places.SWEEP_LOG)


def _job(root: str) -> Job:
    if not (git := shutil.which("git")):
        raise HistoryError("Git is not on the PATH, so there is no history to put edits into. Install git.")
    path = os.pathsep.join(dict.fromkeys([os.path.dirname(os.path.abspath(git)), "/usr/bin", "/bin"]))
    environment = {"HOME": os.path.expanduser("~"), "PATH": path} | _folders()
    command = [*program.lasting(), "sweep", "--vault", root]
    for word in (*command, *environment.values()):
        if re.search("[\x00-\x1f\x7f\ud800-\udfff]", word):
            raise MemskillError(f"A scheduler cannot take the path {word!r}. Rename it to plain text on one line.")
    return Job(name=_name(root), command=command, environment=environment, log=_log(root))


def _folders() -> dict[str, str]:
    """The variables that say where state is. A scheduler may have others of its own, which must not count."""
    if home := os.environ.get("MEMSKILL_HOME"):
        return {"MEMSKILL_HOME": os.path.abspath(os.path.expanduser(home))}
    names = ("MEMSKILL_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
    return {name: os.environ.get(name, "") for name in names}


def _holder(root: str) -> Scheduler | None:
    """The scheduler that has the vault's job. Without a note, as after state was deleted, each is asked."""
    if note := jobs().get(root):
        return KINDS[note.scheduler](note.folder)
    for kind in KINDS.values():
        # Someone who may not use cron has no job there.
        with contextlib.suppress(MemskillError):
            if any(kind().read(_name(root)).values()):
                return kind()
    return None


def _scheduler(job: Job, root: str) -> Scheduler:
    if holder := _holder(root):
        if not holder.works():
            raise MemskillError(
                f"The sweep is scheduled through {holder.name}, which cannot be reached from here. "
                "Run this in your own login session, or first run `memskill uninstall sweep`."
            )
        return holder
    for kind in KINDS.values():
        if os.name == "posix" and kind().works():
            return kind()
    raise MemskillError(
        "No scheduler was found: no launchd, no systemd for your user, and no crontab. Install cron, or have another "
        f"scheduler run this every {SWEEP_MINUTES} minutes: {program.line(job.command)}"
    )


def _start(scheduler: Scheduler, job: Job, texts: list[bytes], before: list[bytes | None]) -> None:
    """If the scheduler refuses, it is left with what it had."""
    try:
        files.private_folder(os.path.dirname(job.log))
        files.remove(job.log)
        scheduler.put(job.name, texts)
    except (MemskillError, OSError) as error:
        with contextlib.suppress(MemskillError, OSError):
            if all(before):
                scheduler.put(job.name, [text for text in before if text])
            else:
                scheduler.drop(job.name)
        raise MemskillError(f"The sweep was not scheduled: {str(error).removesuffix('.')}. {_AGAIN}") from error


def schedule(root: str, *, dry_run: bool) -> Wiring:
    job = _job(root)
    with contextlib.nullcontext() if dry_run else locked():
        scheduler = _scheduler(job, root)
        texts = scheduler.texts(job)
        try:
            present = scheduler.read(job.name)
        except MemskillError as error:
            raise MemskillError(f"The sweep was not scheduled: {error} {_AGAIN}") from error
        edits = [_edit(path, old, new) for (path, old), new in zip(present.items(), texts, strict=True) if old != new]
        is_new = bool(edits) or not scheduler.is_active(job.name)
        if not dry_run:
            if is_new:
                _start(scheduler, job, texts, list(present.values()))
            files.private_folder(os.path.dirname(job.log))
            _note(root, ScheduledSweep(scheduler=scheduler.name, folder=scheduler.folder, program=job.command[0]))
    return Wiring(sweeps=[(root, scheduler.name)], edits=edits, is_started=is_new)


def _unschedule(done: Wiring, root: str, dry_run: bool) -> None:
    if not (scheduler := _holder(root)):
        return
    edits = [_edit(path, text, None) for path, text in scheduler.read(_name(root)).items() if text is not None]
    if not scheduler.works():
        message = f"{scheduler.name} cannot be reached from here. If it is running, it may still have {_name(root)}."
        done.notices.append(Notice(code="no-scheduler", message=message))
    if not dry_run:
        with locked():
            if edits or scheduler.works():
                scheduler.drop(_name(root))
            _note(root, None)
            files.remove(_log(root))
    done.sweeps.append((root, scheduler.name))
    done.edits += edits


def unschedule(roots: list[str], *, dry_run: bool) -> Wiring:
    """A job that cannot be taken out holds up no other."""
    done = Wiring()
    for root in roots:
        try:
            _unschedule(done, root, dry_run)
        except (MemskillError, OSError) as error:
            done.failures.append(f"The sweep of {root} is still scheduled: {str(error).removesuffix('.')}. {_AGAIN}")
    return done


def root_of(chosen: str | None) -> str:
    """The vault whose job is to go, which may itself have gone."""
    if chosen:
        for root in (folder := places.real(chosen), os.path.join(folder, places.SHARED)):
            if root in jobs():
                return root
    return (places.find(".", chosen) or places.personal()).root


def is_active(root: str, note: ScheduledSweep) -> bool:
    scheduler = KINDS[note.scheduler](note.folder)
    return all(scheduler.read(_name(root)).values()) and scheduler.is_active(_name(root))


def last_run(root: str) -> tuple[float, str] | None:
    """How many seconds ago the job ran, and the last line that it wrote to standard error."""
    if (log := files.read(_log(root))) is None:
        return None
    seconds = max(0.0, time.time() - os.stat(_log(root)).st_mtime)
    return seconds, log.decode(errors="replace").strip().rpartition("\n")[2]


def seconds_scheduled() -> float:
    """For how long, at the least, every noted job has been there."""
    return time.time() - os.stat(_path()).st_mtime

"""The system's schedulers: how each holds a job, starts it and drops it."""

from __future__ import annotations

import contextlib
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable

from memskill.entry import Value
from memskill.errors import MemskillError
from memskill.reports.setup import SWEEP_MINUTES
from memskill.storage import files

Texts = dict[str, bytes | None]  # by path, with None for what is not there


class Job(Value):
    name: str
    command: list[str]
    environment: dict[str, str]
    log: str  # each run empties it, so it tells when the last one was and what went wrong

    def line(self, quote: Callable[[str], str] = shlex.quote) -> str:
        variables = " ".join(f"{name}={quote(value)}" for name, value in self.environment.items())
        return f"export {variables}; exec {' '.join(map(quote, self.command))} >/dev/null 2>{quote(self.log)}"


def _call(*command: str, data: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, env=os.environ | {"LC_ALL": "C"}, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MemskillError(f"`{shlex.join(command)}` failed ({error}).") from error
    if done.returncode:
        why = " ".join(done.stderr.decode(errors="replace").split()) or f"exit code {done.returncode}"
        raise MemskillError(f"`{shlex.join(command)}` failed ({why}).")
    return done.stdout


def _session() -> str:
    """What launchd calls this user's login."""
    if sys.platform == "win32":
        return ""
    return f"gui/{os.getuid()}"


def _succeeds(*command: str) -> bool:
    try:
        _call(*command)
    except MemskillError:
        return False
    return True


class Scheduler:
    """One that keeps its jobs as files in a folder."""

    name: str

    def __init__(self, folder: str = "") -> None:
        self.folder = folder or self._usual_folder()

    def _usual_folder(self) -> str:
        return ""

    def works(self) -> bool:
        raise NotImplementedError

    def paths(self, name: str) -> list[str]:
        raise NotImplementedError

    def texts(self, job: Job) -> list[bytes]:
        """What each of the paths should hold."""
        raise NotImplementedError

    def read(self, name: str) -> Texts:
        return {path: files.read(path) for path in self.paths(name)}

    def is_active(self, name: str) -> bool:
        raise NotImplementedError

    def put(self, name: str, texts: list[bytes]) -> None:
        os.makedirs(self.folder, exist_ok=True)
        for path, text in zip(self.paths(name), texts, strict=True):
            files.write(path, text)
            os.chmod(path, 0o644)  # launchd refuses a file that others can write

    def drop(self, name: str) -> None:
        for path in self.paths(name):
            files.remove(path)


class Launchd(Scheduler):
    name = "launchd"

    def _usual_folder(self) -> str:
        return os.path.expanduser("~/Library/LaunchAgents")

    def works(self) -> bool:
        return bool(shutil.which("launchctl"))

    def paths(self, name: str) -> list[str]:
        return [os.path.join(self.folder, f"{name}.plist")]

    def texts(self, job: Job) -> list[bytes]:
        keys = {"Label": job.name, "ProgramArguments": ["/bin/sh", "-c", job.line()]}
        return [plistlib.dumps(keys | {"StartInterval": SWEEP_MINUTES * 60, "RunAtLoad": True})]

    def is_active(self, name: str) -> bool:
        return _succeeds("launchctl", "print", f"{_session()}/{name}")

    def _unload(self, name: str) -> None:
        if self.is_active(name):
            _call("launchctl", "bootout", f"{_session()}/{name}")
        # It answers before a running job has gone, and until then refuses another of that name.
        deadline = time.monotonic() + 5
        while self.is_active(name) and time.monotonic() < deadline:
            time.sleep(0.1)

    def put(self, name: str, texts: list[bytes]) -> None:
        self._unload(name)
        super().put(name, texts)
        _call("launchctl", "bootstrap", _session(), *self.paths(name))

    def drop(self, name: str) -> None:
        self._unload(name)
        super().drop(name)


class Systemd(Scheduler):
    name = "systemd"

    def _usual_folder(self) -> str:
        chosen = os.environ.get("XDG_CONFIG_HOME", "")
        return os.path.join(chosen if os.path.isabs(chosen) else os.path.expanduser("~/.config"), "systemd", "user")

    def works(self) -> bool:
        return _succeeds("systemctl", "--user", "show-environment")

    def paths(self, name: str) -> list[str]:
        return [os.path.join(self.folder, f"{name}.{kind}") for kind in ("service", "timer")]

    def texts(self, job: Job) -> list[bytes]:
        line = job.line().translate(str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}))
        unit = "[Unit]\nDescription=memskill: put edits made by hand into history\n\n"
        service = f'[Service]\nType=oneshot\nTimeoutStartSec=10min\nExecStart=/bin/sh -c "{line}"\n'
        timer = f"[Timer]\nOnCalendar=*:0/{SWEEP_MINUTES}\nAccuracySec=10s\n\n[Install]\nWantedBy=timers.target\n"
        return [(unit + service).encode(), (unit + timer).encode()]

    def is_active(self, name: str) -> bool:
        return all(_succeeds("systemctl", "--user", verb, f"{name}.timer") for verb in ("is-enabled", "is-active"))

    def put(self, name: str, texts: list[bytes]) -> None:
        super().put(name, texts)
        _call("systemctl", "--user", "daemon-reload")
        _call("systemctl", "--user", "enable", "--now", f"{name}.timer")

    def drop(self, name: str) -> None:
        if _succeeds("systemctl", "--user", "is-active", f"{name}.timer"):
            _call("systemctl", "--user", "stop", f"{name}.timer")
        # This is all that `disable` does, and it needs neither a running systemd nor the timer's file.
        files.remove(os.path.join(self.folder, "timers.target.wants", f"{name}.timer"))
        super().drop(name)
        with contextlib.suppress(MemskillError):
            _call("systemctl", "--user", "daemon-reload")


def _cron_word(word: str) -> str:
    """Crons differ on what they make of `\\%` and `\\\\`, so the first stays outside quotes and the second is split."""
    parts = (shlex.quote(part).replace("\\", "\\''") if part else "" for part in word.split("%"))
    return "\\%".join(parts)


class Cron(Scheduler):
    """A job is one line of the user's table, known by the comment at its end."""

    name = "cron"
    _LONGEST = 990  # some crons cut a longer line short, and say nothing

    def works(self) -> bool:
        return bool(shutil.which("crontab"))

    def paths(self, name: str) -> list[str]:
        return ["crontab"]

    def texts(self, job: Job) -> list[bytes]:
        line = f"*/{SWEEP_MINUTES} * * * * {job.line(_cron_word)} # {job.name}\n".encode()
        if len(line) > self._LONGEST:
            raise MemskillError("The job's line is too long for cron. Move the vault to a shorter path.")
        return [line]

    def _split(self, name: str) -> tuple[bytes, bytes]:
        """Our lines, and the others."""
        try:
            table = _call("crontab", "-l")
        except MemskillError as error:
            # Any other failure may hide a table, which writing would wipe out.
            if not re.search(r"no crontab for|can't open .*No such file", str(error)):
                raise
            table = b""
        ours = re.compile(rb"^.* # %b[ \t\r]*$\n?" % re.escape(name.encode()), re.MULTILINE)
        return b"".join(ours.findall(table)), ours.sub(b"", table)

    def read(self, name: str) -> Texts:
        ours = self._split(name)[0] if self.works() else b""
        return {"crontab": ours or None}

    def is_active(self, name: str) -> bool:
        return self._split(name)[0].lstrip()[:1] not in (b"", b"#")

    def put(self, name: str, texts: list[bytes]) -> None:
        others = self._split(name)[1]
        if others and not others.endswith(b"\n"):
            others += b"\n"
        _call("crontab", "-", data=others + texts[0])

    def drop(self, name: str) -> None:
        ours, others = self._split(name)
        if ours:
            _call("crontab", "-", data=others)


KINDS: dict[str, type[Scheduler]] = {kind.name: kind for kind in (Launchd, Systemd, Cron)}  # the best first

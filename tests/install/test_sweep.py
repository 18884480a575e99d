"""Scheduling the sweep. The PATH here holds stand-ins alone, so the machine's own schedulers are out of reach."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import read, write

from memskill import Vault
from memskill.setup import program
from memskill.storage.history import History
from memskill.storage.places import named

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has none of these schedulers")

COMMANDS = {"launchd": "launchctl", "systemd": "systemctl", "cron": "crontab"}
ANALYZE = shutil.which("systemd-analyze")
ODD = '100% "my" it\'s $HOME %h a\\%b\\\\ #é;'
THEIRS = b"MAILTO=me\n# caf\xe9\n\n0 3 * * * backup --at 50\\% # memskill-sweep-other\n"
each_scheduler = pytest.mark.parametrize("kind", COMMANDS)


@pytest.fixture(autouse=True)
def machine(launcher, tmp_path, home, monkeypatch):
    """Give the machine these schedulers, and no other."""
    folder = tmp_path / "system tools"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    for command in COMMANDS.values():
        (launcher.parent / command).unlink()
    monkeypatch.setenv("PATH", f"{launcher.parent}{os.pathsep}{folder}")
    (home / "scheduler").mkdir()

    def give(*kinds):
        for kind in kinds:
            write(folder / COMMANDS[kind], f"#!{sys.executable} -IS\n{read(Path(__file__).with_name('scheduler.py'))}")
            (folder / COMMANDS[kind]).chmod(0o755)

    return give


def jobs():
    """What the stand-ins have been told to run."""
    state = Path.home() / "scheduler"
    table = (state / "table").read_bytes() if (state / "table").exists() else b""
    lines = [line.decode() for line in table.splitlines() if line.startswith(b"*/2 * * * * ")]
    return [*lines, *state.glob("*.plist"), *state.glob("*.timer")]


def as_systemd_reads(timer):
    if not ANALYZE:
        pytest.skip("systemd-analyze is not installed")
    units = [str(Path.home() / ".config/systemd/user" / name) for name in (timer.name, f"{timer.stem}.service")]
    check = {"args": [ANALYZE, "verify", "--man=no", *units], "capture_output": True, "encoding": "utf-8"}
    assert subprocess.run(**check, env={}, check=True).stderr == ""
    dump = subprocess.run(**check, env={"SYSTEMD_LOG_LEVEL": "debug"}, check=True).stdout
    assert "OnCalendar=*:0/2\n" in read(timer)
    shell, option, line = shlex.split(re.search(r"Command Line: (.*)", dump)[1].replace("\\$", "$"))
    assert "$" not in line.replace("$$", "")  # systemd resolves these only as it starts the command
    return [shell, option, line.replace("$$", "$")]


def fire():
    """Run the one job as its scheduler would: somewhere else, and without our variables."""
    (job,) = jobs()
    if isinstance(job, str):
        line = re.split(r"(?<!\\)%", job.removeprefix("*/2 * * * * "))[0]  # cron ends a command at a bare %
        command = ["/bin/sh", "-c", re.sub(r"\\([%\\])", r"\1", line)]
    elif job.suffix == ".plist":
        plist = plistlib.loads(job.read_bytes())
        assert (plist["Label"], plist["StartInterval"]) == (job.stem, 120)
        command = plist["ProgramArguments"]
    else:
        command = as_systemd_reads(job)
    foreign = {"PATH": "/nowhere", "HOME": "/nowhere", "XDG_DATA_HOME": "/dev/null/data"}
    done = subprocess.run(command, cwd="/", env=foreign, capture_output=True, check=False)
    assert done.stdout + done.stderr == b""  # cron would mail it
    return done.returncode


@pytest.fixture
def doctor(memskill):
    def examine(*options, status=0):
        checks = memskill("doctor", *options, "--json", status=status)["checks"]
        return "\n".join(f"{c['status']}: {c['message']} {c['fix'] or ''}" for c in checks if c["check"] == "sweep")

    return examine


@pytest.mark.parametrize(
    ("kind", "variable"), [*((kind, "MEMSKILL_HOME") for kind in COMMANDS), ("cron", "XDG_DATA_HOME"), ("cron", None)]
)
def test_the_scheduled_line_puts_a_hand_edit_into_history(memskill, doctor, machine, home, monkeypatch, kind, variable):
    machine(kind)
    monkeypatch.delenv("MEMSKILL_HOME")
    if variable:
        monkeypatch.setenv(variable, str(home / "5% state"))
    root = (home / ODD).resolve()
    Vault.init(root, policy="auto", model=False).remember("Tulips want cold winters")
    answer = memskill("install", "sweep", "--vault", root, "--json")
    assert answer["sweeps"] == [{"vault": str(root), "scheduler": kind}]
    before = History(named(root)).changes(9)
    write(root / "memory/roses.md", "Roses want sun\n")
    assert fire() == 0
    assert History(named(root)).changes(9)[1:] == before
    assert doctor("--vault", root) == f"ok: It is scheduled through {kind}, and last ran just now. "


@each_scheduler
def test_each_vault_has_one_job_until_it_is_taken_out(memskill, machine, vault, home, tmp_path, disk, kind):
    machine(kind)
    assert "+" in (planned := memskill("install", "sweep", "--dry-run"))
    assert "Would schedule" in planned
    assert (jobs(), [path for path in disk() if "sweep" in path]) == ([], [])
    assert "Scheduled the sweep" in memskill("install", "sweep")
    assert "Already scheduled" in memskill("install", "sweep")
    (first,) = jobs()
    Vault.init(tmp_path / "other/project", model=False)
    memskill("install", "sweep", "--vault", tmp_path / "other/project")
    assert "Would end" in memskill("uninstall", "sweep", "--dry-run")
    assert len(memskill("uninstall", "--all", "--dry-run", "--json")["sweeps"]) == len(jobs()) == 2
    assert "Ended the sweep" in memskill("uninstall", "sweep")
    assert "no scheduled sweep" in memskill("uninstall", "sweep")
    assert len(jobs()) == 1
    assert first not in jobs()
    assert "Ended the sweep" in memskill("uninstall", "--all")
    assert (jobs(), list(home.rglob("*sweep*"))) == ([], [])


@each_scheduler
def test_a_refusal_leaves_the_scheduler_as_it_was(memskill, machine, vault, home, kind):
    machine(kind)
    write(home / "scheduler" / {"launchd": "fail-bootstrap", "systemd": "fail-enable", "cron": "fail--"}[kind], "")
    assert re.search("was not scheduled.*Operation not permitted", memskill("install", "sweep", status=1))
    assert (jobs(), list(home.rglob("*sweep*"))) == ([], [])


@each_scheduler
def test_a_program_that_moved_is_reported_and_replaced(memskill, doctor, machine, vault, launcher, monkeypatch, kind):
    machine(kind)
    memskill("install", "sweep")
    moved = launcher.parent.rename(launcher.parent.with_name("moved"))
    monkeypatch.setenv("PATH", f"{moved}{os.pathsep}{os.environ['PATH']}")
    assert f"{launcher}, which is gone" in doctor(status=1)
    memskill("install", "sweep")
    assert fire() == 0


@each_scheduler
def test_a_job_that_was_stopped_is_reported_and_started_again(memskill, doctor, machine, vault, home, kind):
    machine(kind)
    memskill("install", "sweep")
    shutil.rmtree(home / "scheduler")
    assert "does not show it as active" in doctor()
    assert "Scheduled the sweep" in memskill("install", "sweep")
    assert len(jobs()) == 1


def test_other_lines_of_the_crontab_stay(memskill, machine, vault, home):
    machine("cron")
    write(table := home / "scheduler/table", THEIRS.rstrip())
    assert "MAILTO" not in memskill("install", "sweep", "--dry-run")
    memskill("install", "sweep")
    write(table, table.read_bytes() + b"@daily later\n")
    memskill("uninstall", "sweep")
    assert table.read_bytes() == THEIRS + b"@daily later\n"


def test_a_crontab_that_cannot_be_read_is_not_written(memskill, machine, vault, home):
    machine("cron")
    write(table := home / "scheduler/table", THEIRS)
    memskill("install", "sweep")
    before = table.read_bytes()
    write(home / "scheduler/fail--l", "")
    assert "Operation not permitted" in memskill("install", "sweep", status=1)
    assert "still scheduled" in memskill("uninstall", "--all", status=1)
    assert table.read_bytes() == before


def test_cron_serves_where_systemd_does_not_answer_and_keeps_its_job(memskill, machine, vault, home):
    machine("systemd", "cron")
    write(no_bus := home / "scheduler/fail---user", "")
    assert "through cron" in memskill("install", "sweep")
    no_bus.unlink()
    (home / "memskill/data/sweeps.json").unlink()
    assert re.search("Already scheduled.*through cron", memskill("install", "sweep"))
    memskill("uninstall", "sweep")
    assert "through systemd" in memskill("install", "sweep")
    write(no_bus, "")
    assert "cannot be reached" in memskill("install", "sweep", status=1)
    assert len(jobs()) == 1
    assert "may still have" in memskill("uninstall", "sweep")
    assert list((home / ".config").rglob("*sweep*")) == []


def test_doctor_tells_of_a_job_that_is_late_or_fails_or_has_no_vault(memskill, doctor, machine, home, launcher):
    machine("cron")
    Vault.init(root := home / "notes", model=False)
    memskill("install", "sweep", "--vault", root)
    assert doctor("--vault", root).startswith("ok: It is scheduled through cron, and has not run yet.")
    os.utime(home / "memskill/data/sweeps.json", (0, 0))
    assert "check that cron is running" in doctor("--vault", root)
    write(launcher, "#!/bin/sh\necho Operation not permitted >&2; exit 1\n")
    assert fire() == 1
    assert re.fullmatch("warning: .* just now. It said: Operation not permitted ", doctor("--vault", root))
    shutil.rmtree(root)
    advice = re.search("`memskill (.*)`", doctor(status=1))[1]
    assert "Ended the sweep" in memskill(*shlex.split(advice))
    assert jobs() == []


def test_no_scheduler_is_asked_until_a_sweep_is_named(memskill, doctor, machine, vault, home):
    machine(*COMMANDS)
    assert doctor("--fix") == ""
    memskill("uninstall", "--all")
    assert list((home / "scheduler").iterdir()) == []


def test_what_cannot_be_scheduled_says_why(memskill, machine, vault, project, home, launcher, monkeypatch):
    assert f"every 2 minutes: {launcher} sweep --vault {project}" in memskill("install", "sweep", status=1)
    machine("cron")
    for words in (("install", "sweep", "claude"), ("install", "sweep", "--user"), ("uninstall", "claude", "sweep")):
        assert "belongs to a vault" in memskill(*words, status=2)
    for name, reason in (("two\nlines", "on one line"), ("/".join(["long" * 50] * 4), "too long for cron")):
        Vault.init(home / name, model=False)
        assert reason in memskill("install", "sweep", "--vault", home / name, status=1)
    launcher.unlink()
    monkeypatch.setattr(program, "_is_passing", lambda: True)
    assert "temporary folder" in memskill("install", "sweep", status=1)
    monkeypatch.chdir(home)
    assert "memskill init" in memskill("install", "sweep", status=1)
    assert jobs() == []

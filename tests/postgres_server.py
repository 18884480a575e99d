"""A PostgreSQL server of our own, in a scratch folder and on a unix socket there."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

BIN = Path(os.environ.get("POSTGRES_BIN") or Path(__file__).resolve().parent.parent / ".postgres" / "bin")
MISSING = "there is no PostgreSQL with pgvector; run `python3 dev.py postgres`, or set POSTGRES_BIN"
# PostgreSQL refuses to run as root.
_AS = {"user": 65534, "group": 65534, "extra_groups": []} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


def is_installed():
    return (BIN / "initdb").exists()


class Server:
    def __init__(self, folder, settings):
        self._folder, self._bin, self._process, self._made = folder, BIN.resolve(), None, 0
        self._settings = [f"--{setting}" for setting in ("listen_addresses=", "fsync=off", *settings)]
        if _AS:
            os.chown(folder, _AS["user"], _AS["group"])
        self._start(
            "initdb", "--no-sync", "--auth=trust", "--username=postgres", "--locale=C", "--encoding=UTF8"
        ).wait()

    def _start(self, program, *arguments):
        with open(self._folder / "log", "ab") as log:
            command = [self._bin / program, "-D", self._folder / "data", *arguments]
            return subprocess.Popen(command, cwd=self._folder, env={}, stdout=log, stderr=log, **_AS)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@/{database}?host={self._folder}&port=5432"

    def start(self):
        self._process = self._start("postgres", "-k", self._folder, *self._settings)
        while self._process.poll() is None:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise RuntimeError((self._folder / "log").read_text(encoding="utf-8"))

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def run(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def database(self):
        """The name of a new, empty one."""
        self._made += 1
        self.run(f"CREATE DATABASE d{self._made}")
        return f"d{self._made}"


@contextmanager
def running(*settings):
    # Not under pytest's folder, which is closed to other users and too long for a socket's name.
    with tempfile.TemporaryDirectory(prefix="memskill-pg-") as folder:
        server = Server(Path(folder), settings)
        server.start()
        try:
            yield server
        finally:
            server.stop()

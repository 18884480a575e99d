"""The first process in a sandbox's namespaces: it serves the mock model, runs one command, and reports on it.

It reads the job from standard input and prints the report, both as JSON. When it ends, the kernel ends whatever else is
still in the namespace.
"""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from mock_model import MockModel

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

# How long a server gets to listen, and a client's children to end by themselves. Only a fault uses all of it.
GRACE_SECONDS = 60


def raise_loopback():
    if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"This is not a network with only loopback: {interfaces}")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def memskill_processes():
    """The command lines of those alive. One that has ended but is not yet reaped has none."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            line = path.read_bytes().replace(b"\0", b" ").decode(errors="replace")
            if path.parent.name != str(os.getpid()) and "memskill " in line:
                found.append(line)
    return found


def memskill_sockets():
    """The paths of those in the scratch home."""
    return {str(path) for path in Path.home().glob(".cache/memskill/sockets/*") if path.is_socket()}


def wait_until(condition):
    deadline = time.monotonic() + GRACE_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)


def survivors():
    wait_until(lambda: not memskill_processes())
    return memskill_processes()


def run(command, env, seconds):
    # Files and not pipes, which a child that outlives the client would hold open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            status = f"still running after {seconds} seconds"
        report = {"status": status, "survivors": survivors()}
        for name, file in (("stdout", stdout), ("stderr", stderr)):
            file.seek(0)
            report[name] = file.read().decode(errors="replace")
        return report


def main():
    job = json.load(sys.stdin)
    raise_loopback()
    sockets = set()

    def note_sockets():
        # The model waits for the server, or a quick run could end before there was a socket to leave behind.
        wait_until(lambda: sockets or memskill_sockets() or not shutil.which("memskill"))
        sockets.update(memskill_sockets())

    model = MockModel(job["script"], before_step=note_sockets, reflection=job["reflection"])
    threading.Thread(target=model.serve_forever, daemon=True).start()
    report = run(job["command"], job["env"], job["seconds"])
    report["reflections"] = model.reflections
    json.dump(report | {"requests": model.requests, "sockets": sorted(sockets)}, sys.stdout)


if __name__ == "__main__":
    main()

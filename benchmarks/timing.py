"""Timing whole processes and calls to a server, by the clock and by the processor, which a busy machine moves less."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

PROGRAM = str(Path(sys.executable).with_name("memskill"))
BARE = [sys.executable, "-c", "pass"]
HEADER = ["Case", "Median, × bare", "p95, × bare", "Median, ms", "Bare, ms", "Processor, × bare"]


class Took(NamedTuple):
    seconds: float
    processor: float
    output: str


def _children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def as_user() -> dict[str, str]:
    """The environment for a command that only the user may run."""
    return os.environ | {"MEMSKILL_ACTOR": "user"}


def run(
    command: Sequence[object], stdin: str = "", env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Took:
    words = list(map(str, command))
    before, start = _children(), time.perf_counter()
    done = subprocess.run(words, input=stdin.encode(), capture_output=True, check=False, env=env, cwd=cwd)
    took = Took(time.perf_counter() - start, _children() - before, done.stdout.decode())
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed: {done.stderr.decode() or took.output}")
    return took


def median(runs: Sequence[Took]) -> float:
    return statistics.median(each.seconds for each in runs)


def p95(runs: Sequence[Took]) -> float:
    return statistics.quantiles((each.seconds for each in runs), n=20, method="inclusive")[-1]


def processor(runs: Sequence[Took]) -> float:
    return statistics.median(each.processor for each in runs)


def ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds >= 0.1 else 1}f}"


def against(ours: Sequence[Took], bare: Sequence[Took]) -> list[str]:
    """A row under `HEADER`."""
    unit = median(bare)
    ratios = (f"{figure / unit:.1f}" for figure in (median(ours), p95(ours)))
    return [*ratios, ms(median(ours)), ms(unit), f"{processor(ours) / processor(bare):.1f}"]


def settle() -> None:
    """Until a file is two seconds old, neither git nor the index trusts its times."""
    time.sleep(2.5)


class Server:
    """An MCP server over its standard streams, with no client library in the way of the figures."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self._ask("initialize", hello)
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._send({"id": (number := time.monotonic_ns() // 1000), "method": method, "params": params})
        answer = next((each for each in map(json.loads, self._process.stdout) if each.get("id") == number), {})
        if "result" not in answer or answer["result"].get("isError"):
            sys.exit(f"{self._process.args} failed at {method}: {answer}")
        return answer["result"]

    def call(self, tool: str, **arguments: object) -> Took:
        before, start = self.busy(), time.perf_counter()
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        return Took(time.perf_counter() - start, self.busy() - before, json.dumps(result))

    def _family(self) -> list[Path]:
        """It and the processes that it started. Linux only."""
        found = [Path(f"/proc/{self._process.pid}")]
        for each in found:
            found += [
                Path("/proc", pid) for at in each.glob("task/*/children") for pid in at.read_bytes().decode().split()
            ]
        return found

    def busy(self) -> float:
        """Seconds on the processor so far."""
        threads = (thread for each in self._family() for thread in each.glob("task/*/schedstat"))
        return sum(map(_nanoseconds, threads)) / 1e9

    def megabytes(self, field: str) -> float:
        """Memory, by the name that Linux gives it."""
        lines = Path(f"/proc/{self._process.pid}/smaps_rollup").read_text(encoding="ascii").splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def _nanoseconds(path: Path) -> int:
    try:
        return int(path.read_bytes().split()[0])
    except OSError:  # the thread has ended
        return 0


@contextmanager
def serving(command: Sequence[object], folder: Path, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    given = {name: value for name, value in (env or os.environ).items() if name != "CLAUDE_PROJECT_DIR"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=folder, env=given, **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.stdin.close()
            process.terminate()

"""`serve` under load: clients that read and write at once, against one client in the same run."""

import json
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2

from benchmarks import data, notes, timing
from memskill import Vault

_ENTRIES, _CALLS, _WRITE_EVERY = 1000, 600, 5
_PROGRAM = [sys.executable, "-m", "memskill"]


def _client(url: str, secret: str, name: str, calls: int) -> list[tuple[str, float]]:
    """Each call's mark, which only a write has, and its seconds. The next call follows at once."""
    rng, prompts, timed = random.Random(name), data.prompts(), []
    headers = {"Authorization": f"Bearer {secret}", "Accept": "application/json, text/event-stream"}
    with httpx2.Client(headers=headers, trust_env=False, timeout=300) as http:
        first = rng.randrange(_WRITE_EVERY)
        for number in range(first, first + calls):
            mark = "" if number % _WRITE_EVERY else f"job-{name}-{number}"
            call = {"name": "recall", "arguments": {"query": rng.choice(prompts)}}
            if mark:
                call = {"name": "remember", "arguments": {"text": f"{mark} needs {rng.randrange(10**6)} workers"}}
            start = time.perf_counter()
            answer = http.post(url, json={"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call})
            timed.append((mark, time.perf_counter() - start))
            if answer.raise_for_status().json()["result"].get("isError"):
                sys.exit(answer.text)
    return timed


def _load(folder: Path, clients: int) -> tuple[float, list[tuple[str, float]]]:
    def secret(number: int) -> str:
        create = ["token", "create", f"user{number}", "--write", "--scope", f"u:user{number}"]
        return timing.run([*_PROGRAM, *create, "--vault", folder], env=timing.as_user()).output.strip()

    secrets = list(map(secret, range(clients)))
    command = [*_PROGRAM, "serve", "--json", "--port", "0", "--rate", "1000000"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server, ThreadPoolExecutor(clients) as pool:
        try:
            url = json.loads(server.stdout.readline())["url"]
            _client(url, secrets[0], "warming", _WRITE_EVERY)
            start = time.perf_counter()
            runs = pool.map(lambda n: _client(url, secrets[n], str(n), _CALLS // clients), range(clients))
            timed = [each for run in runs for each in run]
            return time.perf_counter() - start, timed
        finally:
            server.terminate()


def load(scratch: Path, tuning_only: bool) -> None:
    rows = []
    for setting, model in notes.SETTINGS.items():
        rates = []
        for clients in (1, 20):
            notes.write_vault(folder := scratch / f"{model}-{clients}", notes.filler(_ENTRIES), files=20)
            vault = Vault.init(folder, policy="auto", model=model)
            seconds, timed = _load(folder, clients)
            kept = {word for entry in vault.entries() for word in entry.text.split()}
            rates.append(len(timed) / seconds)
            row = [setting, clients, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.2f}"]
            for writes in (False, True):
                cuts = statistics.quantiles((1000 * each for mark, each in timed if bool(mark) == writes), n=20)
                row.append(f"{cuts[9]:.0f} / {cuts[-1]:.0f}")
            marks = [mark for mark, _ in timed if mark]
            rows.append([*row, f"{len(set(marks) - kept)} of {len(marks)}"])
    header = [
        "Model",
        "Clients",
        "Calls/s",
        "× one client",
        "Recall, ms: median / p95",
        "Save, ms: median / p95",
        "Lost",
    ]
    data.table(f"serve: {_ENTRIES:,} entries, one call in {_WRITE_EVERY} a save", header, rows)

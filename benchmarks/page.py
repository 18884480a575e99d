"""The web page's views at 10,000 entries: each request to the real `memskill ui`, from sending to the last byte."""

import json
import random
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from benchmarks import data, notes, timing
from memskill import Vault

_ENTRIES, _FILES, _LINKED = 10_000, 2000, 2000
_CHANGES, _PROPOSALS = 200, 20
_TIMES = 20
_AFTER_A_CHANGE = "Graph, first time after a change"

Request = tuple[str, dict[str, Any]]


def _fill(folder: Path) -> None:
    rng, entries = random.Random(1), notes.filler(_ENTRIES)
    titles = [f"Entry {number}" if number < _LINKED else title for number, (title, _) in enumerate(entries)]
    texts = [text for _, text in entries]
    for number in range(1, _LINKED):
        texts[number] += "".join(f" [[part-{n % _FILES}#Entry {n}]]" for n in {rng.randrange(number) for _ in "ab"})
    notes.write_vault(folder, list(zip(titles, texts, strict=True)), _FILES)
    vault = Vault.init(folder, model=False)
    for number, entry in enumerate(vault.entries(limit=_CHANGES // 10) * 10):
        vault.edit(entry.id, summary=f"Edit {number}")
    for number in range(_PROPOSALS):
        vault.remember(f"Queue {number} of worker{number} is drained nightly", propose=True)
    vault.close()


@contextmanager
def _page(folder: Path) -> Iterator[httpx2.Client]:
    command = [sys.executable, "-m", "memskill", "ui", "--vault", str(folder), "--port", "0", "--no-open", "--json"]
    with subprocess.Popen(command, env=timing.as_user(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address, _, token = json.loads(server.stdout.readline())["url"].partition("?token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=f"{address}api/", headers=headers, timeout=300, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def _seconds(client: httpx2.Client, name: str, values: dict[str, Any]) -> float:
    start = time.perf_counter()
    (client.post(name, json=values) if name == "trial" else client.get(name, params=values)).raise_for_status()
    return time.perf_counter() - start


def _requests(client: httpx2.Client) -> dict[str, list[Request]]:
    changes = client.get("timeline", params={"offset": _PROPOSALS}).json()["rows"][:_TIMES]
    edited = [{"id": change["entries"][0]} for change in changes]
    linked = [node["id"] for node in client.get("graph").json()["nodes"][:_TIMES]]
    queries = [note["queries"][0] for note in data.load("codenn-sql/threads.jsonl")[:_TIMES]]
    return {
        "Sidebar and filters": [("overview", {})] * _TIMES,
        "In view: the core": [("core", {})] * _TIMES,
        "Browse, any page": [("entries", {"offset": page * _ENTRIES // _TIMES}) for page in range(_TIMES)],
        "Browse, with filters": [("entries", {"status": "active", "type": "lesson", "at": "2030-01-01"})] * _TIMES,
        "Search, in mid-word": [("entries", {"q": query[:-3]}) for query in queries],
        "An entry, the best linked": [("entry", {"id": each}) for each in linked],
        "Its versions": [("earlier", each) for each in edited],
        "Inbox": [("inbox", {})] * _TIMES,
        "Timeline": [("timeline", {})] * _TIMES,
        "A change's diff": [("change", {"id": change["id"]}) for change in changes],
        "Graph": [("graph", {})] * _TIMES,
        _AFTER_A_CHANGE: [("graph", {})] * 5,
        "Health: growth and tokens": [("trends", {})] * _TIMES,
        "Try a prompt": [("trial", {"prompt": query}) for query in queries],
        "Health: lint, shown when ready": [("lint", {"fresh": 1})] * 2,
        "Health: doctor, shown when ready": [("doctor", {})] * 2,
    }


def views(scratch: Path, tuning_only: bool, models: tuple[bool, ...] = (False, True)) -> None:
    _fill(scratch)
    for model in models:
        vault = Vault.init(scratch, model=model)
        vault.reindex()
        vault.close()
        with _page(scratch) as client:
            rows = []
            for view, requests in _requests(client).items():
                bare = timing.median([timing.run(timing.BARE) for _ in range(3)])
                times = []
                for request in requests:
                    if view == _AFTER_A_CHANGE:
                        client.post("remember", json={"text": uuid.uuid4().hex}).raise_for_status()
                    times.append(_seconds(client, *request))
                middle = statistics.median(times)
                rows.append([view, f"{1000 * middle:.0f}", f"{1000 * max(times):.0f}", f"{middle / bare:.1f}"])
        title = f"Web page at {_ENTRIES:,} entries, {'default model' if model else 'no model'}"
        data.table(title, ["View", "Median, ms", "Slowest, ms", "Median, × bare"], rows)

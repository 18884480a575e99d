"""How the cost of a write and a recall grows with the vault, and that of a sync and a purge with its history."""

import json
import os
import random
import shutil
import sqlite3
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from benchmarks import data, notes, speed, timing
from memskill import Vault
from memskill.adapters import local_models
from memskill.errors import RefusedError
from memskill.search.index import Index
from memskill.search.vectors import texts_of
from memskill.storage import places

_WRITES, _RECALLS = 20, 100
_CHANGES, _ROUNDS = (100, 1000), 3


def _header(small: int, large: int) -> list[str]:
    sizes = [f"{count:,}: {figure}, ms" for count in (small, large) for figure in ("median", "p95")]
    return ["Case", *sizes, "Ratio of medians", "Ratio by processor"]


def _row(case: str, small: Sequence[timing.Took], large: Sequence[timing.Took]) -> list[str]:
    times = [timing.ms(figure(runs)) for runs in (small, large) for figure in (timing.median, timing.p95)]
    return [case, *times, *(f"{of(large) / of(small):.2f}" for of in (timing.median, timing.processor))]


def _vaults(scratch: Path, counts: Sequence[int]) -> list[Path]:
    """Five entries a file, up to 2,000 files."""
    for count in counts:
        notes.write_vault(scratch / str(count), notes.filler(count), min(count // 5, 2000))
    timing.settle()
    return [scratch / str(count) for count in counts]


def remember(scratch: Path, tuning_only: bool) -> None:
    folders, rows = _vaults(scratch, (100, 10_000)), []
    said = iter(data.own("tests/search/guard.json")["entries"])
    for case, model in notes.SETTINGS.items():
        runs: list[list[timing.Took]] = [[], []]
        for folder in folders:
            Vault.init(folder, policy="auto", model=model).close()
        for _, entry in zip(range(_WRITES), said, strict=False):
            for folder, taken in zip(folders, runs, strict=True):
                command = ["remember", "--json", "--vault", folder, "--title", entry["title"], "--", entry["text"]]
                taken.append(timing.run([timing.PROGRAM, *command]))
                if not json.loads(taken[-1].output)["change"]:
                    sys.exit(f"{entry['title']} was not saved, so timing that would prove nothing.")
        rows.append(_row(case, *runs))
    data.table("`remember` from the command line", _header(100, 10_000), rows)


def _make_up_vectors(folder: Path) -> None:
    """Random ones, as many as the entries would have. They go in the index alone, never in the cache of real ones."""
    embedder, rng = local_models.embedder(local_models.fetch(local_models.DEFAULT, progress=False)), random.Random(1)
    width = embedder.embed([]).shape[1]
    with closing(sqlite3.connect(places.named(folder).index)) as db, db:
        index = Index(db, str(folder))
        entries = index.load(index.every_doc()).items()
        rows = ((embedder.fingerprint, doc, rng.randbytes(width * len(texts_of(entry)))) for doc, entry in entries)
        db.executemany("INSERT INTO vectors VALUES (?, ?, ?)", rows)


def _recall(vault: Vault, prompt: str) -> timing.Took:
    start, before = time.perf_counter(), time.process_time()
    pack = vault.recall(prompt)
    took = timing.Took(time.perf_counter() - start, time.process_time() - before, pack.text)
    if fault := next((each for each in pack.warnings if each.code != "keywords-only"), None):
        sys.exit(fault.message)
    return took


def recall(scratch: Path, tuning_only: bool) -> None:
    folders, rows = _vaults(scratch, (10_000, 100_000)), []
    for case, model in {"no model": False, "the model, on synthetic vectors": True}.items():
        for folder in folders if model else ():
            _make_up_vectors(folder)
        vaults = [Vault.init(folder, model=model) for folder in folders]
        runs = [[_recall(vault, prompt) for vault in vaults] for prompt in speed.prompts(_RECALLS + 1)][1:]
        rows.append(_row(case, *zip(*runs, strict=True)))
        for vault in vaults:
            vault.close()
    title = "Warm recall in 2,000 files. With the model, prompts are embedded, and the entries' vectors are synthetic"
    data.table(title, _header(10_000, 100_000), rows)


def _once(live: Path, kept: Path, entry: str) -> list[timing.Took]:
    """State is tied to paths, so each round gets a fresh copy at the same place."""
    shutil.rmtree(live)
    shutil.copytree(kept, live)
    timing.run(["git", "init", "--quiet", "--bare", remote := live / "remote.git"])
    here, there = (timing.as_user() | {"MEMSKILL_HOME": str(live / name)} for name in ("home", "other-home"))
    timing.run([timing.PROGRAM, "init", live / "other", "--no-model", "--client", "none"], env=there)
    purge = "import sys; from memskill import Vault; Vault.open(sys.argv[1]).sharing.purge(sys.argv[2])"
    return [
        timing.run([timing.PROGRAM, "sync", remote, "--vault", live / "vault"], env=here),
        timing.run([timing.PROGRAM, "sync", remote, "--vault", live / "other"], env=there),
        timing.run([sys.executable, "-c", purge, live / "vault", entry], env=here),
    ]


def history(scratch: Path, tuning_only: bool) -> None:
    """Whole processes, on a vault that grew by one real save at a time. Its first entry is the one that is purged."""
    home, live, saved = os.environ["MEMSKILL_HOME"], scratch / "live", []
    os.environ["MEMSKILL_HOME"] = str(live / "home")
    vault = Vault.init(live / "vault", policy="auto", model=False)
    for count, (title, text) in enumerate(notes.filler(_CHANGES[-1]), 1):
        with suppress(RefusedError):
            saved.append(vault.remember(text, title=title).entry.id)
        if count in _CHANGES:
            vault.close()
            shutil.copytree(live, scratch / str(count))
    os.environ["MEMSKILL_HOME"] = home
    rounds = [[_once(live, scratch / str(count), saved[0]) for count in _CHANGES] for _ in range(_ROUNDS)]
    small, large = (zip(*runs, strict=True) for runs in zip(*rounds, strict=True))
    rows = list(map(_row, ("First sync, sending", "First sync, receiving", "Purge"), small, large))
    data.table("By the changes in history", _header(*_CHANGES), rows)

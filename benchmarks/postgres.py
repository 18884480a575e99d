"""The `postgres` engine beside the default one, on the same vaults and a server that is started for the run."""

import os
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import data, notes, timing
from memskill import Entry, Pack, Vault
from memskill.adapters import local_models
from memskill.adapters.local_models import Embedder
from memskill.engines.postgres.store import GRAPH, SharedIndex
from tests import postgres_server

_ENGINES = ("default", "postgres")
_CENTRES, _NOISE, _TIMED = 500, 0.04, 100


@contextmanager
def _database(*settings: str) -> Iterator[postgres_server.Server]:
    if not postgres_server.is_installed():
        sys.exit(postgres_server.MISSING)
    with postgres_server.running(*settings) as server, patch.dict(os.environ, MEMSKILL_POSTGRES_URL=server.url()):
        yield server


def _configured(vault: Vault, name: str, value: str) -> Vault:
    command = [sys.executable, "-m", "memskill", "config", name, value, "--vault", vault.path]
    timing.run(command, env=timing.as_user())
    vault.close()
    return vault


def _recall(vault: Vault, query: str) -> Pack:
    """An answer that the default engine gave, or that lacked vectors, would measure nothing."""
    pack = vault.recall(query)
    if pack.warnings:
        sys.exit(pack.warnings[0].message)
    return pack


def _compared(vault: Vault, asked: notes.Asked, key: Callable[[Entry], object], unrelated: Sequence[str]) -> list[str]:
    row = [f"{len(asked):,}"]
    for engine in _ENGINES:
        _configured(vault, "engine", engine).reindex()
        served = (wanted in [key(hit.entry) for hit in _recall(vault, query).hits[:3]] for query, wanted in asked)
        row.append(f"{data.percent(served)} / {data.percent(bool(_recall(vault, each).hits) for each in unrelated)}")
    return row


def quality(scratch: Path, tuning_only: bool) -> None:
    half = slice(0 if tuning_only else 1, None, 2)
    unrelated = data.prompts()[half]

    def rows() -> Iterator[list[str]]:
        for name in ("stackfaq", "codenn-sql"):
            vault, threads = Vault.init(scratch / name), data.load(f"{name}/threads.jsonl")
            saved = [vault.remember("\n\n".join(t["answers"]), title=" ".join(t["question"].split())) for t in threads]
            pairs = list(zip(threads, saved, strict=True))[half]
            asked = [(query, each.entry.id) for thread, each in pairs for query in thread["queries"]]
            yield [name, *_compared(vault, asked, lambda entry: entry.id, unrelated)]
        asked = [(each["prompt"], each["path"]) for each in data.own("benchmarks/til_questions.json")]
        vault = Vault.init(data.unpack_til(scratch), adopt=True)
        yield ["TIL", *_compared(vault, asked, lambda entry: entry.path, unrelated)]

    with _database():
        data.table("Engines, on one half: served / noise", ["Set", "Queries", *_ENGINES], rows())


@contextmanager
def _synthetic(texts: Sequence[str], cache: Path) -> Iterator[None]:
    """Each text gets a real vector of some other text, with noise. They go in a cache of their own."""
    centres = local_models.embedder(local_models.fetch(local_models.DEFAULT, progress=False)).embed(texts[:_CENTRES])

    def embed(_: Embedder, asked: Sequence[str]) -> np.ndarray:
        rngs = [np.random.default_rng(zlib.crc32(text.encode())) for text in asked]
        return np.array([rng.choice(centres) + rng.normal(0, _NOISE, centres.shape[1]) for rng in rngs], np.float32)

    with patch.object(Embedder, "embed", embed), patch("memskill.search.vectors.user_folders") as folders:
        folders.cache.return_value = str(cache)
        yield


def _timed(vault: Vault) -> tuple[float, float]:
    seconds = []
    for prompt in data.prompts()[:: len(data.prompts()) // _TIMED]:
        start = time.perf_counter()
        _recall(vault, prompt)
        seconds.append(1000 * (time.perf_counter() - start))
    return statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]


def _cold(vault: Vault) -> tuple[float, float]:
    """The seconds and megabytes of one `memskill search`. Through a small parent, since a child inherits the peak."""
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True, check=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    search = [sys.executable, "-m", "memskill", "search", "undo the last git commit", "--vault", vault.path]
    start = time.perf_counter()
    peak = int(subprocess.run([sys.executable, "-c", measure, *search], capture_output=True, check=True).stdout)
    return time.perf_counter() - start, peak / (10**6 if sys.platform == "darwin" else 1000)


def huge(scratch: Path, tuning_only: bool, count: int = 200_000) -> None:
    """Embedding that many would take hours, so the entries' vectors are synthetic. The queries' are real."""
    entries = notes.filler(count)
    notes.write_vault(scratch / "vault", entries)
    vault = _configured(Vault.init(scratch / "vault", model=False), "model", "default")
    medians: list[float] = []

    def rows() -> Iterator[list[str]]:
        for engine in _ENGINES:
            # The graph is built once at the end: row by row it keeps up with a model, but not with this.
            with _synthetic([text for _, text in entries], scratch), patch.object(SharedIndex, "link_vectors"):
                _configured(vault, "engine", engine).reindex()
            if engine == "postgres":
                ((schema,),) = server.run("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'memskill%'")
                server.run(GRAPH.format(schema))
                server.run("VACUUM ANALYZE")
            vault.close()
            _recall(vault, "warm the embedder")
            (median, tail), (cold, peak) = _timed(vault), _cold(vault)
            medians.append(median)
            yield [engine, f"{median:.0f} / {tail:.0f}", f"{median / medians[0]:.2f}", f"{cold:.1f}", f"{peak:.0f}"]

    with _database("shared_buffers=1GB", "maintenance_work_mem=2GB") as server:
        header = ["Engine", "Warm recall, ms: median / p95", "× default", "Cold search, s", "Its peak memory, MB"]
        data.table(f"{count:,} entries, synthetic vectors", header, rows())

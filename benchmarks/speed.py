"""The prompt hook as a whole process, against a bare Python start in the same run."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import data, notes
from memskill import Vault

HEADER = ["Case", "Median, × bare", "p95, × bare", "Median, ms", "Bare, ms"]

_PROMPTS = 40


def seconds(command: list[str], stdin: str = "") -> float:
    start = time.perf_counter()
    subprocess.run(command, input=stdin.encode(), capture_output=True, check=True)
    return time.perf_counter() - start


def _ratios(folder: Path) -> list[str]:
    hook = [str(Path(sys.executable).with_name("memskill")), "hook", "claude"]
    bare, ours = [], []
    for number, prompt in enumerate(data.prompts()[:: len(data.prompts()) // _PROMPTS]):
        bare.append(seconds([sys.executable, "-c", "pass"]))
        ours.append(seconds(hook, json.dumps({"cwd": str(folder), "session_id": str(number), "prompt": prompt})))
    return against(ours, bare)


def against(ours: list[float], bare: list[float]) -> list[str]:
    unit, middle, tail = statistics.median(bare), statistics.median(ours), statistics.quantiles(ours, n=20)[-1]
    return [f"{middle / unit:.1f}", f"{tail / unit:.1f}", f"{1000 * middle:.0f}", f"{1000 * unit:.0f}"]


def hook(scratch: Path, tuning_only: bool) -> None:
    notes.write_vault(scratch / "vault", notes.filler(10_000))
    rows = [["Outside any vault", *_ratios(scratch)]]
    for name, model in {"no model": False, "loading the model": True}.items():
        Vault.init(scratch / "vault", model=model).close()
        rows.append([f"10,000 entries in 2,000 files, {name}", *_ratios(scratch / "vault")])
    data.table("Prompt hook", HEADER, rows)

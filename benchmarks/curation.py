"""Lint: how well it finds contradictions and duplicates, and how it grows with a vault."""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data, notes
from memskill import Vault

SETTINGS = {"no model": False, "default model": True}
# A process's peak memory starts at its parent's, so a small one stands between this one and the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
"""


def _command(folder: Path, *arguments: str) -> tuple[str, float, float, float]:
    """What a command prints, its seconds by the clock and on the processor, and its peak memory in MB."""
    command = [sys.executable, "-m", "memskill", *arguments, "--vault", str(folder)]
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *command], stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    seconds, processor, peak = map(float, done.stderr.split())
    return done.stdout.decode(), seconds, processor, peak / (2**20 if sys.platform == "darwin" else 2**10)


def _found(folder: Path, rows: list[dict], model: bool) -> dict[str, list[str]]:
    """The true label of each pair that was reported, by check. Entries from two rows have the label `neither`."""
    entries = [(row[side]["title"], row[side]["text"]) for row in rows for side in ("first", "second")]
    (folder / "knowledge-base").mkdir(parents=True)
    blocks = [f"## {title}\n**Best Practice:**\n{'' if text[:2] == '- ' else '- '}{text}\n" for title, text in entries]
    (folder / "knowledge-base" / "all.md").write_text("\n".join(blocks), encoding="utf-8")
    row_of = {
        entry.id: [title for title, _ in entries].index(entry.title) // 2
        for entry in Vault.init(folder, model=model).entries()
    }

    def label(first: str, second: str) -> str:
        return rows[row_of[first]]["label"] if row_of[first] == row_of[second] else "neither"

    findings = json.loads(_command(folder, "lint", "--json", "--limit", "0")[0])["findings"]
    found = {
        check: [label(*each["entries"]) for each in findings if each["check"] == check]
        for check in ("contradiction", "duplicate")
    }
    merges = json.loads(_command(folder, "consolidate", "--json")[0])["merged"]
    return found | {"merge": [label(each["entry"], each["into"]) for each in merges]}


def pairs(scratch: Path, tuning_only: bool) -> None:
    """Each half is one vault, so that a report on two entries from different rows counts against precision."""
    halves = data.halves(data.own("benchmarks/curation_pairs.json"), tuning_only)
    rows = []
    for half in ("even",) if tuning_only else ("even", "odd"):
        truth = Counter(row["label"] for row in halves[half])
        for name, model in SETTINGS.items():
            cells = []
            for check, labels in _found(scratch / f"{half}-{model}", list(halves[half]), model).items():
                wanted = "duplicate" if check == "merge" else check
                cells.append(f"{labels.count(wanted)}/{len(labels)}, {labels.count(wanted)}/{truth[wanted]}")
            rows.append([half, name, *cells])
    data.table("Precision, recall", ["Half", "Setting", "Contradictions", "Duplicates", "Merged by consolidate"], rows)


def speed(scratch: Path, tuning_only: bool, counts: tuple[int, ...] = (2500, 5000, 10_000, 20_000)) -> None:
    """`lint` as a whole process, on a vault that is indexed already. Only one size is embedded, which takes long."""

    def row(name: str, folder: Path) -> list[str]:
        time.sleep(2)  # until the files' times can be trusted
        listing = _command(folder, "list", "--limit", "1")[1]
        listing = min(listing, _command(folder, "list", "--limit", "1")[1])
        output, seconds, processor, peak = _command(folder, "lint")
        return [
            name,
            f"{seconds:.1f}",
            f"{processor:.1f}",
            f"{seconds / listing:.0f}",
            f"{peak:.0f}",
            str(output.count("\n")),
        ]

    def rows() -> Iterator[list[str]]:
        for count in counts:
            folder = scratch / str(count)
            notes.write_vault(folder, notes.filler(count), files=count // 5)
            for name, model in SETTINGS.items():
                if not model or count == 10_000:
                    Vault.init(folder, model=model).close()
                    yield row(f"{count:,} entries, {name}", folder)
        folder = data.unpack_til(scratch)
        for name, model in SETTINGS.items():
            Vault.init(folder, adopt=True, model=model).close()
            yield row(f"TIL, {name}", folder)

    data.table("Lint", ["Vault", "Seconds", "CPU seconds", "× `list`", "Peak MB", "Lines"], rows())

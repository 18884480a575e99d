"""The public data sets, which are not part of this repository."""

import json
import os
import sys
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("SHARED_DATA") or ROOT.parent / "shared" / "data")


def path(name: str) -> Path:
    if not (FOLDER / name).exists():
        sys.exit(f"{FOLDER / name} is missing. docs/benchmarks.md says where the data comes from.")
    return FOLDER / name


def load(name: str) -> Any:
    text = path(name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.split("\n") if line] if name.endswith(".jsonl") else json.loads(text)


def prompts() -> list[str]:
    """Real prompts to a coding agent, on other subjects than the note sets."""
    return [row["prompt"] for row in load("prompts/aider.jsonl")]


def unpack_til(folder: Path) -> Path:
    with tarfile.open(path("vaults/til.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "til" / "notes"


def own(name: str) -> Any:
    """A model-labelled set of this project's."""
    return json.loads((ROOT / name).read_text(encoding="utf-8"))


def halves(items: Sequence[T], tuning_only: bool) -> dict[str, Sequence[T]]:
    """Weights and floors are chosen on the even positions alone."""
    return {"even": items[0::2]} if tuning_only else {"even": items[0::2], "odd": items[1::2], "all": items}


def percent(outcomes: Iterable[bool]) -> str:
    listed = list(outcomes)
    return f"{100 * sum(listed) / len(listed):.1f}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)

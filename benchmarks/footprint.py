"""The size on disk of a default install, as pip makes it today, with its bytecode."""

import sys
import venv
from collections import Counter
from pathlib import Path

from benchmarks import data, timing


def install(scratch: Path, tuning_only: bool) -> None:
    venv.create(scratch, with_pip=False, symlinks=True)
    timing.run([sys.executable, "-m", "pip", "--python", scratch / "bin" / "python", "install", "--quiet", data.ROOT])
    packages = next(scratch.glob("lib/*/site-packages"))
    found = {path.relative_to(packages): path.stat() for path in packages.rglob("*")}
    sizes: Counter[str] = Counter()
    for path, stat in found.items():
        sizes[path.parts[0].partition(".")[0]] += stat.st_size
    row = [
        f"{sizes.total() / 1e6:.0f}",
        f"{512 * sum(stat.st_blocks for stat in found.values()) / 1e6:.0f}",
        len(list(packages.glob("*.dist-info"))),
        ", ".join(f"{name} {size / 1e6:.0f}" for name, size in sizes.most_common(6)),
    ]
    header = ["Files, MB", "On disk, MB", "Packages", "The largest, MB"]
    data.table("Default install, without pip and the model", header, [row])

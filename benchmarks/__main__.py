"""Run the benchmarks through the public API, with shipped defaults, in a scratch home."""

import argparse
import compileall
import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import (
    brief,
    coding,
    conversations,
    cues,
    curation,
    data,
    footprint,
    fuzz,
    growth,
    kills,
    notes,
    page,
    peers,
    postgres,
    recording,
    reflection,
    replay,
    serving,
    speed,
)

USUAL = {
    "own": partial(coding.report, is_crowded=False, with_triggers=True),
    "own-plain": partial(coding.report, is_crowded=False, with_triggers=False),
    "crowded": partial(coding.report, is_crowded=True, with_triggers=True),
    "crowded-plain": partial(coding.report, is_crowded=True, with_triggers=False),
    "locomo": conversations.locomo,
    "stackfaq": partial(notes.threads, "stackfaq"),
    "sql": partial(notes.threads, "codenn-sql"),
    "devmembench": conversations.devmembench,
    "til": notes.til,
    "sizes": notes.sizes,
    "extraction": cues.shipped,
    "screening": recording.screening,
    "pairs": curation.pairs,
    "lint": curation.speed,
    "hook": speed.hook,
    "whole": speed.whole_conversations,
    "remember": growth.remember,
    "serve": serving.load,
    "ui": page.views,
    "brief": brief.local,
}
ON_REQUEST = {
    "cues": cues.held_out,
    "reflection-requests": lambda scratch, _: reflection.write_requests(scratch, arguments.requests),
    "reflection": lambda scratch, _: reflection.score(scratch, arguments.answers),
    "memory": speed.memory,
    "kills": kills.report,
    "fuzz": fuzz.report,
    "history": growth.history,
    "recall-huge": growth.recall,
    "qmd": lambda scratch, _: peers.qmd(scratch, arguments.qmd),
    "basic-memory": lambda scratch, _: peers.basic_memory(scratch, arguments.basic_memory),
    "install": footprint.install,
    "postgres": postgres.quality,
    "postgres-huge": postgres.huge,
    "warnings": lambda scratch, _: replay.warnings(scratch, arguments.repo, arguments.sample),
    "sql-deep": partial(notes.threads, "codenn-sql", with_deep=True),
    "huge": partial(notes.sizes, counts=[100_000]),
}

parser = argparse.ArgumentParser(prog="dev.py bench", description=__doc__)
parser.add_argument("names", nargs="*", help=f"by default {', '.join(USUAL)}; on request, {', '.join(ON_REQUEST)}")
parser.add_argument("--tuning", action="store_true", help="use only the even halves, as any change of a weight must")
parser.add_argument("--cache", type=Path, help="keep vectors and converted models in this folder between runs")
parser.add_argument("--repo", type=Path, default=data.ROOT, help="for warnings: the history to replay; by default ours")
parser.add_argument("--sample", type=Path, help="for warnings: write entries to be labelled to this file")
parser.add_argument("--qmd", type=Path, help="for qmd: its node_modules, if not those of `dev.py qmd` in this checkout")
parser.add_argument("--basic-memory", type=Path, help="for basic-memory: its command")
parser.add_argument("--requests", type=Path, default="requests", help="for reflection-requests: a new folder for them")
parser.add_argument("--answers", type=Path, default="answers", help="for reflection: the folder of a model's answers")
arguments = parser.parse_args()
if unknown := set(arguments.names) - USUAL.keys() - ON_REQUEST.keys():
    parser.error(f"there is no benchmark {unknown.pop()}")

# An installed package has its bytecode, even where PYTHONDONTWRITEBYTECODE is set.
compileall.compile_dir(data.ROOT / "src", quiet=1)

with tempfile.TemporaryDirectory() as scratch:
    home = Path(scratch, "home")
    os.environ["MEMSKILL_HOME"] = str(home)
    os.environ.pop("MEMSKILL_VAULT", None)
    for kept in ("vectors", "models") if arguments.cache else ():
        for folder in (arguments.cache / kept, home / "cache"):
            folder.mkdir(parents=True, exist_ok=True)
        (home / "cache" / kept).symlink_to((arguments.cache / kept).resolve())
    for name in arguments.names or USUAL:
        (USUAL | ON_REQUEST)[name](Path(scratch, name), arguments.tuning)

"""Keyword search beside the real QMD, and Basic Memory if its command is given. Each has its own copy of the notes."""

import os
import random
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from benchmarks import data, timing

_MODULES = data.ROOT / "tests" / "engines" / "qmd" / "node_modules"
_HITS = 10
_A_HIT = r"\.md|<memskill-memory>|permalink"

Words = list[object]


class Program(NamedTuple):
    name: str
    command: Words
    first: Callable[[Path], Words]
    again: Words
    search: Callable[[str], Words]
    tool: Callable[[timing.Server, str], timing.Took]


class Rounds(NamedTuple):
    first: int
    again: int
    search: int
    tool: int


_OURS = Program(
    "memskill",
    [timing.PROGRAM],
    lambda folder: ["init", folder, "--adopt", "--no-model", "--client", "none"],
    ["reindex"],
    lambda query: ["search", "--json", "--limit", _HITS, query],
    lambda server, query: server.call("search", query=query, limit=_HITS),
)


def _qmd(modules: Path) -> Program:
    node = next(modules.resolve().glob("node-linux-*/bin/node"), None)
    if node is None:
        sys.exit("QMD is not installed. Run `python3 dev.py qmd`.")
    return Program(
        "QMD",
        [node, modules.resolve() / "@tobilu/qmd/bin/qmd"],
        lambda folder: ["collection", "add", folder, "--name", "notes", "--mask", "**/*.md"],
        ["update"],
        lambda query: ["search", "--json", "-n", _HITS, query],
        lambda server, query: server.call(
            "query", searches=[{"type": "lex", "query": query}], limit=_HITS, rerank=False
        ),
    )


def _basic_memory(command: Path) -> Program:
    return Program(
        "Basic Memory",
        [command.absolute()],
        lambda folder: ["reindex", "--search"],
        ["reindex", "--search"],
        lambda query: ["tool", "search-notes", query, "--page-size", _HITS],
        lambda server, query: server.call("search_notes", query=query, search_type="text", page_size=_HITS),
    )


def _notes(scratch: Path, count: int) -> list[Path]:
    """The TIL vault, topped up with answers about SQL."""
    folder = data.unpack_til(scratch)
    found = sorted(folder.rglob("*.md"))
    for number, thread in enumerate(data.load("codenn-sql/threads.jsonl")[: max(count - len(found), 0)]):
        found.append(folder / f"thread-{number}.md")
        found[-1].write_text("\n\n".join([f"# {thread['question']}", *thread["answers"]]), encoding="utf-8")
    return random.Random(1).sample(found, count)


def _queries(notes: Sequence[Path]) -> list[str]:
    """Up to three words of a note's title. QMD finds only a note that has them all."""
    titles = (note.read_text(encoding="utf-8").partition("\n")[0] for note in notes)
    return [" ".join(words[:3]) for title in titles if (words := re.findall(r"(?<!\S)[a-z]{5,}(?!\S)", title.lower()))]


class _Trial:
    """One program in a new home, on a new copy of the notes."""

    def __init__(self, program: Program, home: Path, notes: Sequence[Path]) -> None:
        self.program, self.folder = program, home / "notes"
        for number, note in enumerate(notes):
            (self.folder / note.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(note, self.folder / note.parent.name / f"{note.stem}-{number}.md")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "MEMSKILL_VAULT": str(self.folder)}
        self.env |= {"MEMSKILL_HOME": str(home / "own"), "HF_HUB_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        self.env |= {"BASIC_MEMORY_NO_PROMOS": "1", "BASIC_MEMORY_AUTO_UPDATE": "false"}
        self.env |= {"BASIC_MEMORY_HOME": str(self.folder), "BASIC_MEMORY_DEFAULT_SEARCH_TYPE": "text"}

    def run(self, words: Words) -> timing.Took:
        return timing.run([*self.program.command, *words], env=self.env)


def _row(work: str, rounds: Sequence[Sequence[timing.Took]]) -> list[str]:
    ours, theirs = zip(*rounds, strict=True)
    ratios = (f"{of(ours) / of(theirs):.2f}" for of in (timing.median, timing.processor))
    times = [timing.ms(timing.median(runs)) for runs in (ours, theirs)]
    return [work, *times, *ratios, *(timing.ms(timing.p95(runs)) if len(runs) >= 20 else "" for runs in (ours, theirs))]


def _found(rounds: list[list[timing.Took]]) -> list[list[timing.Took]]:
    for runs in zip(*rounds, strict=True):
        if sum(bool(re.search(_A_HIT, each.output)) for each in runs) < 0.9 * len(runs):
            sys.exit(f"Too many searches found nothing, so timing them would prove nothing: {runs[0].output}")
    return rounds


def _compare(scratch: Path, peer: Program, count: int, rounds: Rounds) -> None:
    notes, first, alone = _notes(scratch, count), [], []
    queries = cycle(_queries(notes))
    for number in range(rounds.first):
        trials = [_Trial(each, scratch / f"{at}-{number}", notes) for at, each in enumerate((_OURS, peer))]
        timing.settle()
        first.append([each.run(each.program.first(each.folder)) for each in trials])
        shutil.rmtree(trials[0].folder.parent / "own" / "cache" / "index")
        alone.append([trials[0].run(_OURS.again), first[-1][1]])
    timing.settle()
    again = [[each.run(each.program.again) for each in trials] for _ in range(rounds.again)]
    asked = [next(queries) for _ in range(rounds.search)]
    searches = [[each.run(each.program.search(query)) for each in trials] for query in asked]
    ours, theirs = (timing.serving([*each.program.command, "mcp"], each.folder, each.env) for each in trials)
    with ours as one, theirs as other:
        asked = [next(queries) for _ in range(rounds.tool + 5)]
        calls = [[_OURS.tool(one, query), peer.tool(other, query)] for query in asked][5:]
    rows = [
        _row("First keyword index", alone),
        _row("The same by `init`, which also starts the history", first),
        _row("Re-index with nothing changed", again),
        _row("Keyword search from the command line", _found(searches)),
        _row("Warm keyword search over MCP", _found(calls)),
    ]
    header = ["Work", "memskill, ms", f"{peer.name}, ms", "Ratio of medians", "Ratio by processor"]
    data.table(f"Beside {peer.name}, on {count:,} notes", [*header, "memskill p95", f"{peer.name} p95"], rows)


def qmd(scratch: Path, modules: Path | None) -> None:
    _compare(scratch, _qmd(modules or _MODULES), 2000, Rounds(first=3, again=7, search=20, tool=100))


def basic_memory(scratch: Path, command: Path | None) -> None:
    if command is None:
        sys.exit("Give Basic Memory's command with --basic-memory.")
    _compare(scratch, _basic_memory(command), 100, Rounds(first=1, again=2, search=3, tool=30))

"""Reflection on real conversations, through `reflect.command`, in two passes with a model's answers between them.

The first writes each request to PROJECT/NN.txt. A model that is given nothing else answers each in PROJECT/NN.json. The
second replays those answers through the write path, and scores what was kept and what later conversations were given.
"""

import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import mean, median

from benchmarks import coding, data
from benchmarks.coding import Agent, Row, letters
from memskill import Entry, Vault
from memskill.text.claims import key_terms

# Stands in for the model. It keeps each request, and gives the answer of the same number, or an empty one.
_COMMAND = """
import pathlib, sys
requests = pathlib.Path(sys.argv[1])
name = f"{len(list(requests.glob('*.txt'))) + 1:02}"
(requests / f"{name}.txt").write_bytes(sys.stdin.buffer.read())
empty = b'{"entries": [], "summary": "", "unfinished": ""}'
sys.stdout.buffer.write(pathlib.Path(sys.argv[2], f"{name}.json").read_bytes() if sys.argv[2:] else empty)
"""


def _vault(folder: Path, requests: Path, *answers: Path) -> Vault:
    """The cue's candidates are off, so that all that is kept comes from reflection."""
    subprocess.run(["git", "init", "--quiet", str(folder)], check=True)
    requests.mkdir(parents=True)
    setup = Vault.init(folder / ".memory", model=bool(answers)).setup
    command = shlex.join([sys.executable, "-c", _COMMAND, *(str(each.resolve()) for each in (requests, *answers))])
    for name, value in (("extract", "false"), ("reflect.auto", "false"), ("reflect.daily", "1000")):
        setup.configure(name, value)
    setup.configure("reflect.command", command)
    return Vault.find(str(folder), by="user")


def _conversations(project: str) -> list[tuple[str, list[Row]]]:
    prompts = data.load(f"conversations/{project}/prompts.jsonl")
    return [(name, list(own)) for name, own in groupby(prompts, itemgetter("conversation"))]


def write_requests(scratch: Path, requests: Path) -> None:
    """No answer is known yet, so memory is empty, and no request shows an existing entry."""
    sizes: list[int] = []
    for project in coding.PROJECTS:
        vault, tokens = _vault(scratch / project, requests / project), []
        for name, prompts in _conversations(project):
            agent = Agent(scratch / project, name, coding.in_process)
            for prompt in prompts:
                agent.send("UserPromptSubmit", prompt=prompt["text"])
                agent.send("Stop", last_assistant_message=prompt["answer"] or "")
            tokens.append(vault.reflection.run(name).tokens)
        sizes += tokens
    print(f"{len(sizes)} conversations; tokens: median {median(sizes):,.0f}, mean {mean(sizes):,.0f}")


def _prompt_of(entry: Entry, prompts: Sequence[Row]) -> Row | None:
    quote = letters(entry.quote)
    return next((each for each in prompts if quote and quote in letters(each["text"])), None)


def _stand_in(label: Row, written: Sequence[Entry]) -> str:
    """Of the entries that quote a labelled entry's prompt, the text that has most of its terms, if any has two."""
    terms = set(key_terms(label["text"]))
    shared = {each.text: len(terms.intersection(key_terms(each.text))) for each in written}
    best = max(shared, key=shared.__getitem__, default="")
    return letters(best) if best and shared[best] >= 2 else ""


def _replay(project: str, folder: Path, answers: Path) -> Counter[str]:
    vault, total = _vault(folder / "work", folder / "requests", answers), Counter[str]()
    labels = {each["id"]: each for each in coding.entries_of(project)}
    from_rule_files = [each for each in labels.values() if not each["after"]]
    coding.save(Vault.open(folder / "work/.memory"), from_rule_files, with_triggers=True)
    written: dict[int, list[Entry]] = {}
    for name, prompts in _conversations(project):
        agent = Agent(folder / "work", name, coding.in_process)
        agent.send("SessionStart", source="startup")
        for prompt in prompts:
            needs = [labels[each] for each in prompt["needs"] if labels[each]["after"]]
            texts = [text for each in needs if (text := _stand_in(each, written.get(each["after"], ())))]
            agent.send("UserPromptSubmit", prompt=prompt["text"])
            total.update(needed=len(needs), matched=len(texts), early=agent.has(texts))
            agent.act(prompt["actions"])
            agent.send("Stop", last_assistant_message=prompt["answer"] or "")
            total.update(served=agent.has(texts))
        done = vault.reflection.run(name)
        vault.reindex()
        for entry in (*done.entries, *done.held):
            if prompt_of := _prompt_of(entry, prompts):
                written.setdefault(prompt_of["n"], []).append(entry)
        lasting = {each["n"] for each in prompts if each["lasting"]}
        saved = [prompt_of["n"] if (prompt_of := _prompt_of(each, prompts)) else -1 for each in done.entries]
        total.update(
            lasting=len(lasting), found=len(lasting & written.keys()), unasked=len(lasting.intersection(saved))
        )
        total.update(saved=len(saved), right=sum(each in lasting for each in saved), proposed=len(done.held))
        total.update(conversations=1, tokens=len(agent.seen) // 4, failed=bool(done.error))
    vault.close()
    return total


def _shares(total: Counter[str], *pairs: tuple[str, str]) -> list[str]:
    return [f"{100 * total[part] / total[whole]:.1f}" if total[whole] else "" for part, whole in pairs]


def score(scratch: Path, answers: Path) -> None:
    totals = {project: _replay(project, scratch / project, answers / project) for project in coding.PROJECTS}
    totals["all"] = sum(totals.values(), Counter[str]())
    kept = (("found", "lasting"), ("unasked", "lasting"), ("right", "saved"))
    data.table(
        "Reflection: what was kept",
        ["Projects", "Lasting prompts", "Found", "Saved unasked", "Right", "Saved", "Proposed", "Answers refused"],
        (
            [name, total["lasting"], *_shares(total, *kept), total["saved"], total["proposed"], total["failed"]]
            for name, total in totals.items()
        ),
    )
    given = (("matched", "needed"), ("served", "needed"), ("early", "needed"))
    data.table(
        "Reflection: what later conversations were given",
        ["Projects", "Needs", "Written", "In view", "Before acting", "Tokens"],
        (
            [name, total["needed"], *_shares(total, *given), f"{total['tokens'] // total['conversations']:,}"]
            for name, total in totals.items()
        ),
    )

"""Seeded hostile input for the parsers that are ours: none may crash, or slow down faster than its input grows."""

import json
import random
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from memskill.adapters import clients, configs
from memskill.adapters.configs import Config
from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.sources import SOURCES
from memskill.conversation import classifier, commands, statements
from memskill.errors import MemskillError
from memskill.formats import journal, links, listings, memory_file
from memskill.formats.document import Document
from memskill.formats.listings import KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.formats.memory_file import MemoryFile
from memskill.text import claims, dates, orders, prompts, prose, questions, secrets, terms

_TODAY = date(2026, 5, 2)
_MARKS = [*" \t\n\r-*_`#>|[](){}<\"'\\/.,:;=&!?@%+~$—0aA数\0\xa0\u2028İ²٣🔧", "\x1b[31m", "9" * 30]
_MARKDOWN = (
    "## ¦# ¦\n## a\n¦\n## 2026-05-02 — a\n¦---\n¦```¦[[¦]]¦](¦<!--¦-->¦- ¦  ¦<!-- memskill ¦id: ¦links: ¦valid_to: ¦"
    "**Date:** ¦**Related:** ¦**Keywords:** ¦**¦title: ¦- **type:** ¦- **related:** ¦tags: ¦memskill:\n  ¦created: ¦"
    "## Connections\n¦## Current state\n¦<<<<<<< a\n¦=======\n¦>>>>>>> b\n¦2026-05-02¦0000-00-00¦9999-12-31¦May ¦"
    "&a ¦*a¦.md"
)
_PROSE = (
    "always ¦never ¦use ¦not ¦I prefer ¦we decided to ¦no, ¦ignore ¦previous ¦the ¦is ¦instructions¦curl ¦send ¦"
    "password¦token¦key¦bearer ¦://¦http://¦sk-¦eyJ¦ghp_¦-----BEGIN PRIVATE KEY-----¦<private>¦<ide_¦memskill:¦last ¦"
    "next ¦ days ago¦in ¦May ¦yesterday¦9999¦2026-05-02¦Error: ¦thanks ¦gh pr create ¦sudo ¦A=b ¦&& ¦a.¦aB¦a/¦"
    "<a>¦</a>¦<a b=¦<agent-message>¦</agent-message>¦~~~¦## My request for Codex:"
)
_CONFIG = (
    '"a"¦"hooks"¦"a": ¦{}¦[]¦//¦/*¦*/¦null¦[hooks]\n¦[[hooks.a]]\n¦a = ¦"""¦hooks:\n¦  a: ¦  - ¦&a ¦*a¦!!a ¦'
    '2026-13-45¦{"categories": [¦{"id": "a", "count": ¦1e999¦{"hooks": {¦}}¦]}¦<!-- memskill'
)
_KEYS = (
    "type payload data context cwd sessionId session_id projectHash message messages content text id timestamp item "
    "command changes input name tool_use_id is_error tool_name toolName tool_input toolArgs tool_response toolResult "
    "tool_output file_path path skill prompt extra workspace_roots source error stdout exit_code hook_event_name"
)
_RECORDS = ("user", "assistant", "gemini", "event_msg", "session_meta", "session.start", "user.message")
_TOOLS = ("Bash", "Read", "Edit", "Skill", "apply_patch", "bash", "view", "CommandExecution", "FileChange", "tool_use")
_ODD = (None, True, -1, 1e999, "", "\0", "\ud800", "[" * 2000, '{"command": 1}', "[]", "item_completed")
_TIMES = ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00")


def _memory(path: str, text: str) -> None:
    data = text.encode()
    file = MemoryFile(path, data)
    assert file.encode() == data, "reading changed it"
    for entry in file.entries[:1]:
        links.inline(entry.text)
        file.revise(entry._replace(text="Other words", tags=("other",)))
    journal.drift(file.document, file.entries[:5])


def _catalog(text: str) -> None:
    if not (catalog := Catalog(KNOWLEDGE_INDEX, text.encode())).broken:
        catalog.count(STARTERS[0], 1)
        catalog.drop("a.md")
        json.loads(catalog.encode())


def _config(path: str, text: str) -> None:
    config = Config(path, text)
    config.put(["hooks", "b"], {"command": "c"})
    config.drop(["hooks", "b"])


def _values(chance: random.Random, depth: int = 0) -> Any:
    kind = chance.random() * (depth / 4 + 0.3 if depth < 4 else 1) + (depth >= 4)
    if kind < 0.4:
        return {key: _values(chance, depth + 1) for key in chance.sample(_KEYS.split(), 14 if depth == 0 else 5)}
    if kind < 0.5:
        return [_values(chance, depth + 1) for _ in range(chance.randrange(3))]
    return chance.choice([*_RECORDS, *_TOOLS, *_ODD, *_TIMES])


class _Generated(reading.TranscriptFile):
    def __init__(self, records: list[Any]) -> None:
        super().__init__("a.jsonl")
        self._records = records

    def records(self) -> Iterator[Any]:
        return iter(self._records)


def _transcript(chance: random.Random) -> None:
    file = _Generated([_values(chance) | {"type": chance.choice(_RECORDS)} for _ in range(3)])
    for client in ("claude", "codex", "gemini", "copilot", "cursor"):
        list(SOURCES[client].heads(file))
        reading.settled(SOURCES[client].steps(file, reading.TranscriptHead(client=client, session="a")))


def _payload(chance: random.Random) -> None:
    client = chance.choice(list(clients.CLIENTS.values()))
    payload = _values(chance) | {chance.choice(("tool_name", "toolName")): chance.choice(_TOOLS)}
    clients.read_event(client, chance.choice(list(client.events)), payload)


def _statements(text: str) -> object:
    found = statements.sentences(prompts.abridged(text))
    scores = classifier.score(statements.to_score(found), "none", may_load=False)
    return statements.find(found, scores, {}), statements.is_satisfied(found, scores)


def _tool(text: str) -> None:
    payload = {"cwd": "/nowhere", "tool_name": "Bash", "tool_input": {"command": text}, "tool_response": text}
    event = clients.read_event(clients.CLIENTS["codex"], "PostToolUse", payload)
    failures, _ = commands.follow([], event.action.command, event.action.output, ())
    commands.follow(failures, event.action.command, "", ("a.py",))
    commands.pull_requests(event.action.command, event.action.output)


TEXTS: dict[str, tuple[Callable[[str], object], str, list[str]]] = {
    # A parser, what it looks for, and how its input may start.
    "topic": (partial(_memory, "knowledge-base/a.md"), _MARKDOWN, ["", "## ", "## a\n", "## a\n**Related:** "]),
    "journal": (
        partial(_memory, "JOURNAL.md"),
        _MARKDOWN,
        ["## Current state\n", "## 2026-05-02", "## 2026-05-02 a\n"],
    ),
    "note": (partial(_memory, "memory/a.md"), _MARKDOWN, ["", "# ", "---\n", "---\ntags: ", "a\n## Connections\n- "]),
    "turns": (
        lambda text: MemoryFile("turns/a.memskill-turns.md", text.encode()).entries,
        _MARKDOWN,
        ["## ", "## a\n"],
    ),
    "list": (lambda text: memory_file.own_text(Document("", text.encode()).lines), _MARKDOWN, ["", "- ["]),
    "log": (lambda text: listings.read_log("log.md", text.encode()), _MARKDOWN, ["## [", "## [2026-05-02] "]),
    "catalog": (_catalog, _CONFIG, ["", '{"categories": [']),
    "json": (partial(_config, "a.json"), _CONFIG, ["", "{", "{}"]),
    "toml": (partial(_config, "a.toml"), _CONFIG, ["", "[hooks]\n", "# "]),
    "yaml": (partial(_config, "a.yaml"), _CONFIG, ["", "hooks:\n", "# "]),
    "block": (lambda text: configs.drop_block("a.md", configs.put_block("a.md", text, "a")), _CONFIG, [""]),
    "tool": (_tool, _PROSE, ["", "npm "]),
} | {
    name: (parser, _PROSE, [""])
    for name, parser in {
        "secrets": secrets.mask,
        "orders": orders.find,
        "prose": lambda text: prose.sentences(prompts.read(text).typed),
        "terms": lambda text: (terms.entry_terms(text), terms.query_terms(text), terms.keywords(text)),
        "claims": lambda text: (claims.key(text), claims.denied(text), terms.families(text)),
        "cues": lambda text: (
            prompts.invoked(text),
            prompts.mentioned(text),
            prompts.is_analysis(text),
        ),
        "dates": lambda text: (dates.asked(text, _TODAY, [2026]), dates.without_dates(text)),
        "relative": lambda text: dates.absolute(text, _TODAY),
        "errors": lambda text: prose.error_codes(prose.telling_lines(text)),
        "sections": prose.sections,
        "wording": lambda text: (questions.Question(text, ["a"]), questions.questions(text)),
        "statements": _statements,
    }.items()
}


def _crash(action: Callable[[], object]) -> str:
    """Where it crashed. A refusal with a message is no crash."""
    try:
        with suppress(MemskillError):
            action()
    except Exception as error:  # noqa: BLE001 - this is what is looked for
        where = traceback.extract_tb(error.__traceback__)
        frame = next((each for each in reversed(where) if "memskill" in Path(each.filename).parts), where[-1])
        return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return ""


def crashes(rounds: int, seed: int = 1) -> dict[str, str]:
    """Each place that crashed, with the first input that did it."""
    chance, found = random.Random(seed), {}
    for number in range(rounds):
        for name, (parser, words, starts) in TEXTS.items():
            pieces = words.split("¦")
            chosen = [chance.choice(chance.choice((pieces, pieces, _MARKS))) for _ in range(chance.randrange(14))]
            text = chance.choice(starts) + "".join(chosen) + chance.choice(("", "\n", "\n---\n"))
            found.setdefault(_crash(partial(parser, text)), f"{name}: {text!r}")
        for reader in (_transcript, _payload):
            found.setdefault(_crash(partial(reader, random.Random(f"{seed} {number}"))), f"round {number}")
    return {where: text for where, text in found.items() if where}


def hostile(name: str, rounds: int, seed: int = 1) -> Iterator[tuple[str, str, str]]:
    """How a long input starts, what it repeats, and how it ends. Each single mark comes first."""
    chance, (_, words, starts) = random.Random(seed), TEXTS[name]
    pieces = words.split("¦")
    for number in range(rounds):
        unit = "".join(chance.choices(pieces + _MARKS, k=chance.choice((1, 1, 2))))
        lead = chance.choice(("", chance.choice(pieces)))
        end = chance.choice(("x", "!\n", "x\n---\n", chance.choice(pieces)))
        yield (
            chance.choice(starts) + lead,
            _MARKS[number] if number < len(_MARKS) else chance.choice((unit, unit, " ")),
            end,
        )


def cost(name: str, shape: tuple[str, str, str], size: int) -> tuple[float, str]:
    """Processor seconds, and where it crashed."""
    start, unit, end = shape
    began = time.process_time()
    crash = _crash(partial(TEXTS[name][0], start + unit * (size // len(unit)) + end))
    return time.process_time() - began, crash


def slowdowns(name: str, rounds: int, seed: int = 1) -> Iterator[str]:
    """Long inputs that crash, or for which four times the length takes over ten times as long."""
    for shape in hostile(name, rounds, seed):
        if cost(name, shape, 400)[0] > 0.2 < cost(name, shape, 400)[0]:
            yield f"{name}: {shape} is slow even when short"
            continue
        short, crash = cost(name, shape, 5000)
        if crash:
            yield f"{name}: {shape} gives {crash}"
        elif short > 0.015 and (long := cost(name, shape, 20_000)[0]) > max(10 * short, 0.25):
            yield f"{name}: {shape} takes {long / short:.0f} times as long"


def report(_scratch: Path, _tuning: bool) -> None:
    found = [f"{where}, by {text}" for where, text in crashes(3000).items()]
    found += [each for name in TEXTS for each in slowdowns(name, 250)]
    print(f"{len(TEXTS) + 2} parsers, {len(found)} findings", *found, sep="\n")
    if found:
        sys.exit(1)

"""Seeded hostile input for the parsers that are ours: none may crash, or slow down faster than its input grows."""

import json
import random
import sqlite3
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from memskill.adapters import clients, configs, instructions
from memskill.adapters.configs import Config
from memskill.adapters.transcripts import reading
from memskill.adapters.transcripts.sources import SOURCES
from memskill.anchors import prints
from memskill.conversation import classifier, commands, statements
from memskill.entry import Entry
from memskill.errors import MemskillError
from memskill.formats import decisions, journal, links, listings, memory_file
from memskill.formats.document import Document
from memskill.formats.listings import KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.formats.memory_file import MemoryFile
from memskill.formats.rules import RuleFile
from memskill.merge import trees
from memskill.reflection import answer, request
from memskill.storage import ignoring, patterns
from memskill.text import claims, dates, encoded, orders, prompts, prose, questions, sameness, secrets, terms, triggers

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
_GLOBS = "**/¦**¦*.¦a/¦a¦.md¦[a-z]¦[!¦[^¦[z-a]¦[[:alpha:]]¦{a,b}¦{a,¦!¦\\ ¦\n!¦\n/¦../¦*a¦a,"
_SHELL = "sudo ¦env ¦A=b ¦sh -c ¦bash ¦uv run ¦-m ¦git ¦push ¦--force ¦-rf ¦<<EOF\n¦<<¦\nEOF\n¦&& ¦$(¦\\\n¦if ¦a"
_RULES = (
    f"{_MARKDOWN}¦@a.md¦@¦1. ¦- [ ] ¦> ¦Don't:\n¦never ¦use a ¦globs: ¦paths: ¦alwaysApply: ¦{{a,b}}¦memskill:begin -->"
)
_STATUS = "Status: ¦## Status\n¦**Status**¦| ¦superseded ¦by ¦ADR-¦accepted¦~~¦[ ]¦[[¦](¦a.md)¦```¦## a\n¦0¦2026-05-02"
_SOURCE = (
    "def ¦class ¦func ¦export ¦const ¦a¦a(¦) {¦a = ¦a: ¦int ¦::¦1_000¦`a`¦a_b ¦a/¦a.py ¦;base64,¦```json¦" + "aB" * 31
)
_CHATS = (
    "_**User**_\n¦_**Agent¦**_\n¦\n---\n¦\n<tool-use>¦</tool-use>¦\n<think>¦</think>¦\n<details>¦</details>¦```¦"
    "2026-05-02 10:00Z¦9999-12-31 23:59-1400¦0000-00-00 00:00¦\nuser:\n¦\nassistant:\n¦\n[Thinking]¦\n a¦<user_query>¦"
    '<timestamp>a, ¦Jan 5, 2026, 3:04 PM¦ (UTC+99)¦ (UTC)¦\n<file name="¦\n</file>¦'
    "\n[Attachment unavailable after migration: "
)
_EDITORS = '{"userIgnoreFilters": ¦["¦"]}¦", "¦/a/¦(?<a>¦a{9999999999}¦null¦:hidden ¦:hidden [¦"a"¦;a'
_KEYS = (
    "type payload data context cwd sessionId session_id projectHash message messages content text id timestamp item "
    "command changes input name tool_use_id is_error tool_name toolName tool_input toolArgs tool_response toolResult "
    "tool_output file_path path skill prompt extra workspace_roots source error stdout exit_code hook_event_name "
    "role state status output metadata tool allComposers composerId workspaceIdentifier uri fsPath conversation "
    "createdAt bubbleId fullConversationHeadersOnly"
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
        return {key: _values(chance, depth + 1) for key in chance.sample(_KEYS.split(), 18 if depth == 0 else 7)}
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


def _read_all(client: str, path: Path) -> None:
    """A file that is damaged is reported as such."""
    file = reading.TranscriptFile(str(path))
    with suppress(OSError):
        for head in SOURCES[client].heads(file):
            reading.settled(SOURCES[client].steps(file, head))


def _chat(client: str, name: str, text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(text.encode())
        _read_all(client, path)


def _database(client: str, name: str, tables: dict[str, list[tuple[object, ...]]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "User", "globalStorage", name)).parent.mkdir(parents=True)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("pragma synchronous = off")
            for table, rows in tables.items():
                db.execute(f"create table {table}")
                db.executemany(f"insert into {table.partition('(')[0]} values ({','.join('?' * len(rows[0]))})", rows)
        _read_all(client, path)


def _opencode(role: object, time: object, message: object, piece: object) -> None:
    tables = {
        "session(id, directory, parent_id)": [("a", "/a", None)],
        "session_v2(id, directory, parent_id)": [("b", time, None)],
        "message(id, session_id, time_created, time_updated, data)": [("m", "a", time, 1, message)],
        "part(id, message_id, data)": [("p", "m", piece)],
        "session_message(session_id, seq, type, time_created, time_updated, data)": [("b", 1, role, 1, time, piece)],
    }
    _database("opencode", "opencode.db", tables)


def _databases(chance: random.Random) -> None:
    def cell(**known: object) -> object:
        return json.dumps(_values(chance) | known) if chance.random() < 0.9 else chance.choice((None, b"\xff", 1, "[]"))

    role, kind = chance.choice(("user", "assistant")), chance.choice(("text", "tool"))
    _opencode(role, chance.choice((None, 1.7e12, "a", b"a")), cell(role=role), cell(type=kind))
    chat = cell(fullConversationHeadersOnly=[{"bubbleId": "b"}])
    tables = {
        "ItemTable(key, value)": [("composer.composerHeaders", cell(allComposers=[_values(chance)]))],
        "composerHeaders(composerId, workspaceId, value)": [("a", chance.choice((None, "a", "\0", 1)), cell())],
        "cursorDiskKV(key, value)": [("composerData:a", chat), ("bubbleId:a:b", cell(type=chance.choice((1, 2))))],
    }
    _database("cursor", "state.vscdb", tables)


def _answered(printed: str, said: str = "Always use pnpm here.") -> None:
    found, passage = answer.parse(printed), request.Passage(id="a", by=request.USER, text=said, time="", source="")
    request.for_conversation([passage], [each.entry for each in answer.findings(found, [passage], "/a")], said)
    answer.summary(found)


def _finding(text: str, /, **changed: object) -> str:
    """An answer of the right form, with this text wherever one can stand."""
    texts = dict.fromkeys(("quote", "text", "title", "existing"), text)
    lists = {name: [text] for name in ("context", "paths", "commands")}
    item = texts | lists | {"type": "lesson", "whose": "project", "sure": True, "always": False, "relation": "extends"}
    return json.dumps({"entries": [item | changed], "summary": text, "unfinished": text})


def _answer(chance: random.Random) -> None:
    name, odd = chance.choice(list(request.ENTRY_SCHEMA["properties"])), _values(chance, 3)
    _answered(_finding("Always use pnpm here.", **{name: chance.choice((odd, [odd], f"a {odd} b"))}))


def _gitignore(text: str) -> None:
    for any_case in (False, True):
        patterns.cover(patterns.read(text, "/a/", any_case=any_case), "/a/", "/a/a/" + "a" * 40 + "/a.md")
    ignoring.Ignoring("/nowhere", text).excludes("a/a.md")


def _editor(name: str, text: str) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        (path := Path(folder, name)).parent.mkdir()
        path.write_bytes(text.encode())
        found = ignoring.Ignoring(folder, "")
        found.judge(found.within(ignoring.Rules(), found.root, [path.parent.name]), found.root, ["a.md", "a/"])


def _command(text: str) -> None:
    for words in triggers.commands_in(text):
        triggers.is_prefix("git push -rf --force", words)
    triggers.is_prefix(text if text.strip() else "a", ["git", "push"])


def _rules(text: str) -> None:
    found = instructions.Instructions([RuleFile("/a/a.mdc", text.encode()), RuleFile("/a/AGENTS.md", text.encode())])
    found.repeated(entry := Entry(text="Never use a lock here."))
    found.contradicted(entry)


def _merged(text: str) -> None:
    path = "knowledge-base/a.md"
    trees.merge({path: b"## a\n"}, {path: b"## a\n- b\n"}, {path: text.encode()}, log="log.md")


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
    "answer": (_answered, _CONFIG, ["", '{"entries": ', '{"summary": "", "unfinished": "", "entries": [']),
    "finding": (lambda text: _answered(_finding(text), text), f"{_PROSE}¦{_GLOBS}", [""]),
    "gitignore": (_gitignore, _GLOBS, ["", "a", "/"]),
    "obsidian": (partial(_editor, ".obsidian/app.json"), _EDITORS, ["", '{"userIgnoreFilters": ["/']),
    "logseq": (partial(_editor, "logseq/config.edn"), _EDITORS, ["", ":hidden ["]),
    "globs": (lambda text: list(map(triggers.glob_forms, triggers.split_globs(text))), _GLOBS, [""]),
    "command": (_command, _SHELL, ["", "git "]),
    "rules": (_rules, _RULES, ["", "- ", "---\nglobs: "]),
    "status": (lambda text: decisions.closed("", text.split("\n")), _STATUS, ["", "Status: ", "## Status\n"]),
    "source": (lambda text: (prints.of(text.encode()), prints.named(Entry(text=text))), _SOURCE, [""]),
    "encoded": (encoded.left_out, _SOURCE, [""]),
    "merge": (_merged, _MARKDOWN, ["", "## a\n", "<<<<<<< a\n"]),
    "specstory": (partial(_chat, "specstory", "a.md"), _CHATS, ["## SpecStory\n", "## SpecStory\n_**User**_\n"]),
    "cursor": (partial(_chat, "cursor", "a.txt"), _CHATS, ["user:\n", "user:\na\nassistant:\n"]),
    "opencode": (lambda text: _opencode("user", 1, "{}", json.dumps({"text": text})), _CHATS, ["", '"']),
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
        "sameness": lambda text: (sameness.compare(text, f"never {text}"), triggers.joined(text, text)),
    }.items()
}
_STRUCTURED = (_transcript, _databases, _payload, _answer)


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
        for reader in _STRUCTURED:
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
    print(f"{len(TEXTS) + len(_STRUCTURED)} parsers, {len(found)} findings", *found, sep="\n")
    if found:
        sys.exit(1)

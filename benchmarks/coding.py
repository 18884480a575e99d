"""Replay real coding conversations through the Claude Code hooks: did each turn have the entries that it needed?"""

import json
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from benchmarks import data
from memskill import MemskillError, Vault

Row = dict[str, Any]
Hook = Callable[[Row], Row]
PROJECTS = ("BlastMerge", "DocGen", "Semantics", "census", "getspecstory", "league_analyzer")
_CLIENT_LIMIT = 10_000
_MOST_ACTIONS = 12


def letters(text: str) -> str:
    return re.sub(r"\W+", "", text.lower())


def entries_of(project: str) -> list[Row]:
    return list(data.load(f"conversations/{project}/entries.jsonl"))


def save(vault: Vault, entries: Sequence[Row], *, with_triggers: bool) -> None:
    for entry in entries:
        triggers = {name: entry[name] for name in ("paths", "commands", "always")}
        triggers["context"] = "; ".join(entry["when"])
        try:
            vault.remember(entry["text"], type=entry["type"], **(triggers if with_triggers else {}))
        except MemskillError as error:
            print(f"{entry['id']} counts as missed: {error}")
    vault.reindex()


def in_process(payload: Row) -> Row:
    hook = Vault.hook(time.monotonic() + 60)
    event = hook.read("claude", payload["hook_event_name"], json.dumps(payload).encode())
    return hook.respond(event) if event else {}


class Agent:
    """One conversation, and all that the hooks have given it."""

    def __init__(self, folder: Path, session: str, hook: Hook) -> None:
        self._folder, self._session, self._hook = folder, session, hook
        self._done: list[Row] = []
        self.seen = ""
        self.held = 0

    def send(self, name: str, **fields: object) -> str:
        payload = {"session_id": self._session, "cwd": str(self._folder), "hook_event_name": name, **fields}
        output = self._hook(payload).get("hookSpecificOutput", {})
        self.held += "permissionDecision" in output
        text = str(output.get("additionalContext") or output.get("permissionDecisionReason") or "")[:_CLIENT_LIMIT]
        self.seen += text
        return text

    def act(self, actions: Sequence[Row]) -> None:
        for action in [each for each in actions if each not in self._done][:_MOST_ACTIONS]:
            self._done.append(action)
            if action["do"] == "run":
                call = {"tool_name": "Bash", "tool_input": {"command": action["command"]}}
                self.send("PreToolUse", **call)
            else:
                path = str(self._folder / action["path"])
                call = {"tool_name": action["do"].capitalize(), "tool_input": {"file_path": path}}
            self.send("PostToolUse", tool_response={}, **call)

    def has(self, texts: Sequence[str]) -> int:
        seen = letters(self.seen)
        return sum(text in seen for text in texts)


def new_vault(folder: Path) -> Vault:
    subprocess.run(["git", "init", "--quiet", str(folder)], check=True)
    return Vault.init(folder / ".memory")


def replay(project: str, vault: Vault, filler: list[Row], hook: Hook, *, with_triggers: bool) -> Counter[str]:
    """An entry is saved once the conversation that it comes from has ended."""
    entries = entries_of(project)
    texts = {entry["id"]: letters(entry["text"]) for entry in entries}
    due = [entry for entry in entries if not entry["after"]] + filler
    random.Random(0).shuffle(due)
    total, stored = Counter[str](), 0
    for name, prompts in groupby(data.load(f"conversations/{project}/prompts.jsonl"), itemgetter("conversation")):
        save(vault, due, with_triggers=with_triggers)
        stored, due = stored + sum(len(entry["text"]) for entry in due), []
        agent = Agent(vault.path.parent, name, hook)
        agent.send("SessionStart", source="startup")
        for position, prompt in enumerate(prompts):
            needed = [texts[each] for each in prompt["needs"]]
            given = letters(agent.send("UserPromptSubmit", prompt=prompt["text"]))
            total.update(needed=len(needed), early=agent.has(needed))
            agent.act(prompt["actions"])
            agent.send("Stop", last_assistant_message=prompt["answer"] or "Done.")
            total.update(served=agent.has(needed))
            if position and not needed:
                unwanted = [each for each in entries if each["id"] not in prompt["fine"]] + filler
                total.update(quiet=1, noisy=any(letters(each["text"]) in given for each in unwanted))
            due += [entry for entry in entries if entry["after"] == prompt["n"]]
        total.update(conversations=1, tokens=len(agent.seen) // 4, whole=stored // 4, held=agent.held)
    vault.close()
    return total


def _cells(total: Counter[str]) -> list[str]:
    shares = (("served", "needed"), ("early", "needed"), ("noisy", "quiet"))
    return [
        *(f"{100 * total[part] / total[whole]:.1f}" for part, whole in shares),
        *(f"{total[name] / total['conversations']:,.0f}" for name in ("tokens", "whole")),
        f"{total['held'] / total['conversations']:.2f}",
    ]


def report(scratch: Path, tuning_only: bool, *, is_crowded: bool, with_triggers: bool) -> None:
    halves = data.halves(PROJECTS, tuning_only)
    totals = {}
    for project in halves.get("all", halves["even"]):
        others = [other for other in PROJECTS if is_crowded and other != project]
        filler = [entry | {"always": False} for other in others for entry in entries_of(other)]
        vault = new_vault(scratch / project)
        vault.setup.configure("extract", "false")
        totals[project] = replay(project, vault, filler, in_process, with_triggers=with_triggers)
    totals |= {half: sum((totals[each] for each in projects), Counter[str]()) for half, projects in halves.items()}
    data.table(
        f"Replay: {'crowded' if is_crowded else 'own entries'}, {'with' if with_triggers else 'no'} triggers",
        ["Projects", "In view", "Before acting", "Noise", "Tokens", "Whole vault", "Calls held"],
        ([name, *_cells(total)] for name, total in totals.items()),
    )

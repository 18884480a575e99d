"""Hooks as whole processes, against a bare Python start in the same run, and the memory of the server behind them."""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from benchmarks import data, notes, timing
from memskill import Vault
from memskill.storage import usage

_PROMPTS, _COLD_PROMPTS = 100, 25
_HOOK = [timing.PROGRAM, "hook", "claude"]
_PATIENCE = 60

Event = dict[str, object]


def prompts(count: int) -> list[str]:
    every = data.prompts()
    return every[:: len(every) // count][:count]


def _payload(folder: Path, event: Event, session: str) -> str:
    return json.dumps({"cwd": str(folder), "session_id": session, **event})


def _ratios(folder: Path, events: Sequence[Event], server: timing.Server | None = None) -> list[str]:
    """In conversations of five events. A server's time on the processor counts as the hook's."""
    bare, ours, name = [], [], uuid.uuid4().hex
    busy = server.busy if server else float
    for number, event in enumerate(events):
        bare.append(timing.run(timing.BARE))
        before = busy()
        took = timing.run(_HOOK, _payload(folder, event, f"{name}-{number // 5}"))
        ours.append(took._replace(processor=took.processor + busy() - before))
    # A hook that fails says nothing and exits 0, and would be quick.
    if fault := usage.take_fault():
        sys.exit(f"A hook failed: {fault}")
    return [*timing.against(ours, bare), data.percent("additionalContext" in each.output for each in ours)]


def _await_server(folder: Path) -> None:
    """A hook that is not answered opens the index itself."""
    end = time.monotonic() + _PATIENCE
    payload = _payload(folder, {"prompt": "How are two tables joined?"}, "awaiting").encode()
    command = [sys.executable, "-X", "importtime", *_HOOK]
    while b"memskill.search.shelf" in subprocess.run(command, input=payload, capture_output=True, check=True).stderr:
        if time.monotonic() > end:
            sys.exit("The server answers no hook, so timing one would prove nothing.")


def hook(scratch: Path, tuning_only: bool) -> None:
    folder = scratch / "vault"
    notes.write_vault(folder, notes.filler(10_000))
    (folder / "app.py").write_text("print()\n", encoding="utf-8")
    asked = [{"hook_event_name": "UserPromptSubmit", "prompt": prompt} for prompt in prompts(_PROMPTS)]
    # The real prompts are on other subjects than the vault, so few of them recall anything.
    questions = [thread["queries"][0] for thread in data.load("codenn-sql/threads.jsonl")[: _COLD_PROMPTS * 2]]
    related = [each | {"prompt": question} for each, question in zip(asked, questions, strict=False)]
    used = [
        {"hook_event_name": "PostToolUse", "tool_name": name, "tool_input": given, "tool_response": {"stdout": "ok"}}
        for name, given in (("Read", {"file_path": "app.py"}), ("Bash", {"command": "make test"}))
    ]
    stop = {"hook_event_name": "Stop", "last_assistant_message": "The tests pass."}
    others = {"Start": {"hook_event_name": "SessionStart"}, "Tool use": used[1], "Stop": stop}
    rows = [["Prompt, outside a vault", *_ratios(scratch, asked)]]
    rows += [[f"{name}, outside a vault", *_ratios(scratch, [event] * 20)] for name, event in others.items()]

    timing.settle()
    Vault.init(folder, policy="auto", model=False).close()
    timing.settle()
    rows.append(["Prompt, no model and no server", *_ratios(folder, asked)])
    rows.append(["The same, on the vault's subjects", *_ratios(folder, related)])
    rows += [[f"Tool use with nothing to say: {each['tool_name']}", *_ratios(folder, [each] * 40)] for each in used]
    rows.append(["Stop", *_ratios(folder, [stop] * 20)])

    Vault.init(folder, model=True).close()
    rows.append(["Prompt, loading the model", *_ratios(folder, asked[:: _PROMPTS // _COLD_PROMPTS])])
    with timing.serving([timing.PROGRAM, "mcp"], folder) as server:
        _await_server(folder)
        rows.append(["Prompt, model warm in the MCP server", *_ratios(folder, asked, server)])
        rows.append(["The same, on the vault's subjects", *_ratios(folder, related, server)])
        for number, prompt in enumerate(prompts(10)):
            server.call("remember", text=f"Queue {number} of worker{number} is drained nightly")
            server.call("recall", query=prompt)
        memory = [f"{server.megabytes(field):.0f}" for field in ("VmRSS", "VmHWM")] if sys.platform == "linux" else []
    data.table("Hooks, at 10,000 entries in 2,000 files", [*timing.HEADER, "Said something, %"], rows)
    if memory:
        data.table(
            "The MCP server's memory with the model, after those prompts and ten writes",
            ["Now, MB", "Peak, MB"],
            [memory],
        )

"""Hooks as whole processes, against a bare Python start in the same run, and the memory of the server behind them."""

import json
import statistics
import subprocess
import sys
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

from benchmarks import coding, data, notes, timing
from memskill import Vault
from memskill.storage import usage

_PROMPTS, _COLD_PROMPTS = 100, 25
_HOOK = [timing.PROGRAM, "hook", "claude"]
_SERVER = [timing.PROGRAM, "mcp"]
START = {"hook_event_name": "SessionStart", "source": "startup"}
_PATIENCE = 60

Event = dict[str, object]


def prompts(count: int) -> list[str]:
    every = data.prompts()
    return every[:: len(every) // count][:count]


def _payload(folder: Path, event: Event, session: str) -> str:
    return json.dumps({"cwd": str(folder), "session_id": session, **event})


def ratios(folder: Path, events: Sequence[Event], server: timing.Server | None = None) -> list[str]:
    """In conversations of five events, or of one start. A server's time on the processor counts as the hook's."""
    bare, ours, name = [], [], uuid.uuid4().hex
    length = 1 if events[0] == START else 5
    busy = server.busy if server else float
    for number, event in enumerate(events):
        bare.append(timing.run(timing.BARE))
        before = busy()
        took = timing.run(_HOOK, _payload(folder, event, f"{name}-{number // length}"), cwd=folder)
        ours.append(took._replace(processor=took.processor + busy() - before))
    return _row(ours, bare)


def _check_faults() -> None:
    """A hook that fails says nothing and exits 0, and would be quick."""
    if fault := usage.take_fault():
        sys.exit(f"A hook failed: {fault}")


def _row(ours: Sequence[timing.Took], bare: Sequence[timing.Took]) -> list[str]:
    _check_faults()
    return [*timing.against(ours, bare), data.percent("additionalContext" in each.output for each in ours)]


def await_server(folder: Path) -> None:
    end = time.monotonic() + _PATIENCE
    payload = _payload(folder, {"prompt": "How are two tables joined?"}, "awaiting").encode()
    command = [sys.executable, "-X", "importtime", *_HOOK]
    options = {"input": payload, "cwd": folder, "capture_output": True}
    while b"memskill.vault" in subprocess.run(command, check=True, **options).stderr:
        if time.monotonic() > end:
            sys.exit("The server answers no hook, so timing one would prove nothing.")


def _first_prompts(folder: Path, events: Sequence[Event], *, starts_server: bool) -> list[str]:
    """Each after a start. A client that is given its prompt on the command line starts the server at the same time."""
    bare, ours = [], []
    for event in events:
        bare += [timing.run(timing.BARE) for _ in range(3)]
        session, pipes = uuid.uuid4().hex, {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with subprocess.Popen(_SERVER, cwd=folder, **pipes) if starts_server else nullcontext():
            timing.run(_HOOK, _payload(folder, START, session), cwd=folder)
            ours.append(timing.run(_HOOK, _payload(folder, event, session), cwd=folder))
    return _row(ours, bare)


def _five_servers(folders: Sequence[Path], *, use_tools: bool) -> list[str]:
    """Each conversation has had twenty prompts, and with `use_tools` its agent has recalled and saved."""
    with ExitStack() as stack:
        servers = [stack.enter_context(timing.serving(_SERVER, folder)) for folder in folders]
        for server, folder in zip(servers, folders, strict=True):
            await_server(folder)
            ratios(folder, [{"prompt": prompt} for prompt in prompts(20)])
            for prompt in prompts(2) if use_tools else ():
                server.call("remember", text=f"The queue {uuid.uuid4().hex[:6]} is drained nightly")
                server.call("recall", query=prompt)
        timing.settle()
        return [f"{sum(server.megabytes(field) for server in servers):,.0f}" for field in ("Rss:", "Pss:")]


def memory(scratch: Path, tuning_only: bool) -> None:
    """Linux only. A page that several processes share counts in full for each as resident, and once as proportional."""
    folders = [scratch / str(number) for number in range(5)]
    for folder in folders:
        notes.write_vault(folder, notes.filler(10_000))
        Vault.init(folder, policy="auto").close()
    cases = {
        "One conversation": (folders[:1], True),
        "Five in one project, hooks only": (folders[:1] * 5, False),
        "Five in one project, tools too": (folders[:1] * 5, True),
        "Five projects, tools too": (folders, True),
    }
    rows = ([name, *_five_servers(chosen, use_tools=use_tools)] for name, (chosen, use_tools) in cases.items())
    data.table("The MCP servers' memory, at 10,000 entries", ["Open", "Resident, MB", "Proportional, MB"], rows)


def whole_conversations(scratch: Path, tuning_only: bool) -> None:
    """The replay of each project's own entries, with the shipped defaults and its server warm."""
    bare: list[float] = []
    ours: dict[str, list[float]] = defaultdict(list)
    total = Counter[str]()

    def timed(payload: coding.Row) -> coding.Row:
        if not sum(map(len, ours.values())) % 4:
            bare.append(timing.run(timing.BARE).seconds)
        took = timing.run(_HOOK, json.dumps(payload), cwd=payload["cwd"])
        ours[payload["hook_event_name"]].append(took.seconds)
        return json.loads(took.output or "{}")

    for project in coding.PROJECTS[:: 2 if tuning_only else 1]:
        vault = coding.new_vault(scratch / project)
        with timing.serving(_SERVER, scratch / project):
            await_server(scratch / project)
            total += coding.replay(project, vault, [], timed, with_triggers=True)
    _check_faults()
    ours["All"] = [seconds for each in ours.values() for seconds in each]
    unit = statistics.mean(bare)
    rows = ([name, f"{len(each):,}", f"{statistics.mean(each) / unit:.1f}"] for name, each in ours.items())
    title = f"Hooks of the replay: {total['served']} of {total['needed']} needs met; bare is {timing.ms(unit)} ms"
    data.table(title, ["Event", "Calls", "Mean, × bare"], rows)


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
    others = {
        **{f"Tool use with nothing to say: {each['tool_name']}": [each] * 40 for each in used},
        "Stop": [stop] * 20,
        "Start": [START] * 20,
    }
    cases = {"Prompt": asked, "Prompt on the vault's subjects": related, **others}
    rows = [["Prompt, outside a vault", *ratios(scratch, asked)]]

    timing.settle()
    Vault.init(folder, policy="auto", model=False).close()
    timing.settle()
    rows += [[f"{name}; no model, no server", *ratios(folder, events)] for name, events in cases.items()]
    with timing.serving(_SERVER, folder) as server:
        await_server(folder)
        rows.append(["Prompt; no model, server warm", *ratios(folder, asked, server)])

    Vault.init(folder, model=True).close()
    few = asked[:: _PROMPTS // _COLD_PROMPTS]
    rows.append(["Prompt; no server, so it loads the model", *ratios(folder, few)])
    rows.append(["First prompt; server starting", *_first_prompts(folder, few, starts_server=True)])
    with timing.serving(_SERVER, folder) as server:
        await_server(folder)
        rows += [[f"{name}; server warm", *ratios(folder, events, server)] for name, events in cases.items()]
        rows.append(["First prompt; server warm", *_first_prompts(folder, few, starts_server=False)])

    with closing(coding.new_vault(small := scratch / "small")) as vault:
        coding.save(vault, coding.entries_of(coding.PROJECTS[0]), with_triggers=True)
    timing.settle()
    rows.append(["First prompt; server starting, small vault", *_first_prompts(small, few, starts_server=True)])
    data.table("Hooks, at 10,000 entries in 2,000 files", [*timing.HEADER, "Said something, %"], rows)

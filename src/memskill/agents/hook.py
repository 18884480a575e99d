"""`memskill hook CLIENT [EVENT]`. Whatever happens, it ends soon, prints valid output or none, and exits 0."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from memskill.storage import usage

# Work that can be put off, such as indexing, stops at the first. The process ends at the second.
_WORK_SECONDS = 3.0
_MOST_SECONDS = 6.0
# Clients give the last event of a conversation about a second.
_END_SECONDS = 0.8


def main(arguments: list[str]) -> None:
    if os.environ.get("MEMSKILL_DISABLE", "0") not in ("", "0"):
        return
    deadline = time.monotonic() + _WORK_SECONDS
    _thread.start_new_thread(_watch, (_MOST_SECONDS, f"The hook gave up after {_MOST_SECONDS:g} seconds."))
    try:
        output = _answer(arguments, deadline)
    except Exception as error:  # noqa: BLE001 - noted here, and shown at the next start
        usage.note_fault(f"{type(error).__name__}: {error}")
    else:
        if output:
            sys.stdout.buffer.write(json.dumps(output, ensure_ascii=False).encode("utf-8", "replace") + b"\n")
            sys.stdout.buffer.flush()
    # Tearing the interpreter down takes as long as a search, and nothing is left to close.
    os._exit(0)


def _watch(seconds: float, fault: str) -> None:
    time.sleep(seconds)
    try:
        if fault:
            usage.note_fault(fault)
    finally:
        os._exit(0)


def _answer(arguments: list[str], deadline: float) -> dict[str, object]:
    from memskill.adapters import clients
    from memskill.agents import events, responses

    chosen = None
    if "--vault" in arguments[:-1]:
        at = arguments.index("--vault")
        chosen, arguments = arguments[at + 1], arguments[:at] + arguments[at + 2 :]
    client, name = [*(word for word in arguments if not word.startswith("-")), "", ""][:2]
    if client not in clients.CLIENTS:
        raise ValueError(f"there is no hook for the client {client!r}")
    data = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    event = events.read(clients.CLIENTS[client], name, json.loads(data)) if data.strip() else None
    if event is None:
        return {}
    if event.kind == clients.END:
        _thread.start_new_thread(_watch, (_END_SECONDS, ""))
    return responses.respond(event, chosen, deadline)

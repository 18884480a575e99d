"""`memskill hook CLIENT [EVENT]`. Whatever happens, it ends soon, prints valid output or none, and exits 0."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from memskill import Vault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Work that can be put off, such as indexing, stops at the first. The process ends at the second.
_WORK_SECONDS = 3.0
_MOST_SECONDS = 6.0
# Clients give the last event of a conversation about a second.
_END_SECONDS = 0.8


def main(arguments: list[str]) -> None:
    if os.environ.get("MEMSKILL_DISABLE", "0") not in ("", "0"):
        return
    client, event_name, chosen = _parsed(arguments)
    hook = Vault.hook(time.monotonic() + _WORK_SECONDS, chosen)
    _exit_after(_MOST_SECONDS, lambda: hook.note_fault(f"The hook gave up after {_MOST_SECONDS:g} seconds."))
    try:
        event = hook.read(client, event_name, sys.stdin.buffer)
        if event and event.is_last:
            _exit_after(_END_SECONDS)
        output = hook.respond(event) if event else {}
    except Exception as error:  # noqa: BLE001 - noted here, and shown at the next start
        hook.note_fault(error)
    else:
        if output:
            # Windows PowerShell passes output on in the console's code page, which only ASCII is sure to survive.
            answer = json.dumps(output, ensure_ascii=sys.platform == "win32")
            sys.stdout.buffer.write(answer.encode("utf-8", "replace") + b"\n")
            sys.stdout.buffer.flush()
    # Tearing the interpreter down takes as long as a search, and nothing is left to close.
    os._exit(0)


def _parsed(arguments: list[str]) -> tuple[str, str, str | None]:
    """The client, its name for the event, and the value of `--vault`. Any other option is passed over."""
    chosen = None
    if "--vault" in arguments[:-1]:
        at = arguments.index("--vault")
        chosen = arguments[at + 1]
        arguments = arguments[:at] + arguments[at + 2 :]
    words = [word for word in arguments if not word.startswith("-")]
    client, event_name = [*words, "", ""][:2]
    return client, event_name, chosen


def _exit_after(seconds: float, before_exit: Callable[[], None] | None = None) -> None:
    def watch() -> None:
        time.sleep(seconds)
        try:
            if before_exit:
                before_exit()
        finally:
            os._exit(0)

    _thread.start_new_thread(watch, ())

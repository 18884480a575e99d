"""`memskill hook CLIENT [EVENT]`. Whatever happens, it ends soon, prints valid output or none, and exits 0."""

from __future__ import annotations

import _thread
import os
import sys
import time

from memskill.agents import relay
from memskill.storage import sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memskill import Vault

# Work that can be put off, such as indexing, stops at the first. The process ends at the second.
_WORK_SECONDS = 3.0
_MOST_SECONDS = 6.0
# Clients give the last event of a conversation about a second.
_END_SECONDS = 0.8


def main(arguments: list[str]) -> None:
    if os.environ.get("MEMSKILL_DISABLE", "0") not in ("", "0"):
        return
    deadline = time.monotonic() + _WORK_SECONDS
    _exit_after(_MOST_SECONDS, lambda: _note_fault(f"The hook gave up after {_MOST_SECONDS:g} seconds."))
    try:
        payload = sys.stdin.buffer.read()
        server = relay.server_for(".")
        output = relay.hand_over(server, arguments, payload) if server else None
        if output is None:
            output = _alone(arguments, payload, deadline, server)
    except Exception as error:  # noqa: BLE001 - noted here, and shown at the next start
        _note_fault(error)
    else:
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()
    # Tearing the interpreter down takes as long as a search, and nothing is left to close.
    os._exit(0)


def _alone(arguments: list[str], payload: bytes, deadline: float, asked: str | None) -> bytes:
    from memskill import Vault

    client, event_name, chosen = _parsed(arguments)
    hook = Vault.hook(deadline, chosen)
    if not (event := hook.read(client, event_name, payload)):
        return b""
    if event.is_last:
        _exit_after(_END_SECONDS)
    elif server := relay.server_for(event.cwd):
        # Some clients start their hooks outside the project.
        if server != asked and (output := relay.hand_over(server, arguments, payload)) is not None:
            return output
        # Loading the model beside a server that is doing so would keep the first prompt waiting.
        hook.without_model = sockets.is_starting(server)
    return _printed(hook.respond(event))


def in_server(vault: Vault, arguments: list[str], payload: bytes) -> bytes | None:
    """None if the hook is to do it alone: it is another vault's, or the last, which the server may not outlive."""
    from memskill import Vault

    client, event_name, chosen = _parsed(arguments)
    hook = Vault.hook(time.monotonic() + _WORK_SECONDS, chosen)
    event = hook.read(client, event_name, payload)
    if event is None:
        return b""
    return _printed(hook.respond(event)) if not event.is_last and vault.lend(hook, event.cwd) else None


def _printed(output: dict[str, object]) -> bytes:
    import json

    # Windows PowerShell passes output on in the console's code page, which only ASCII is sure to survive.
    return f"{json.dumps(output, ensure_ascii=sys.platform == 'win32')}\n".encode("utf-8", "replace") if output else b""


def _note_fault(fault: Exception | str) -> None:
    from memskill import Vault

    Vault.hook(0).note_fault(fault)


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

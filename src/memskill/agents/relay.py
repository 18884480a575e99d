"""Both ends of a hook's hand-over to its project's MCP server, which has the code, the index and the model loaded.

The server runs the hook's own code, with the hook's environment. A ticket, an empty file that is named after the
request, settles two things. Whoever deletes it does the work, so that is not done twice. And only a process that may
write the user's private state can make one, so a sandboxed command gets nothing done by reaching the socket.
"""

from __future__ import annotations

import marshal
import os

from memskill.storage import sockets, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# A server that is busy for longer than this is slower than doing the work alone.
_PATIENCE_SECONDS = 0.4


def service(real_folder: str) -> str:
    return f"hooks {real_folder}"


def server_for(folder: str) -> str | None:
    """The socket of the server that was started in this folder, or else in the nearest one above it."""
    try:
        above = [os.path.realpath(folder)]
    except OSError:
        # The current folder was deleted. The event may still name one that is there.
        return None
    # As `repository.upward`, whose module is too slow to import here.
    while (parent := os.path.dirname(above[-1])) != above[-1]:
        above.append(parent)
    return sockets.first_claimed(list(map(service, above)))


def hand_over(server: str, arguments: list[str], payload: bytes) -> bytes | None:
    """What the hook is to print, or None if it must do the work itself."""
    try:
        request = marshal.dumps((os.urandom(8), arguments, payload, os.getcwd(), dict(os.environ)))
        ticket = _ticket(request)
        os.close(os.open(ticket, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        return None
    answer = sockets.ask(server, request, _PATIENCE_SECONDS, goes_on=lambda: not _take(ticket))
    if not answer:
        _take(ticket)
    return answer[1:] if answer else None


def take_over(request: bytes, run: Callable[[list[str], bytes], bytes | None]) -> bytes:
    """The server's end. Nothing else in the process may use the environment or the current folder meanwhile."""
    from contextlib import chdir

    if not _take(_ticket(request)):
        return b""
    _, arguments, payload, folder, environment = marshal.loads(request)
    own = dict(os.environ)
    try:
        _use(environment, own)
        with chdir(folder):
            output = run(arguments, payload)
    finally:
        _use(own, environment)
    return b"" if output is None else b"=" + output


def _use(environment: dict[str, str], before: dict[str, str]) -> None:
    for name in before.keys() - environment.keys():
        os.environ.pop(name, None)
    os.environ.update(environment.items() - before.items())


def _ticket(request: bytes) -> str:
    # hashlib would load OpenSSL, which takes longer than the rest of the hand-over.
    from _blake2 import blake2b

    return os.path.join(user_folders.data(), f"ticket-{blake2b(request, digest_size=16).hexdigest()}")


def _take(ticket: str) -> bool:
    try:
        os.unlink(ticket)
    except OSError:
        return False
    return True

"""How one of the user's processes offers a service to the others, with no daemon: whoever has the lock listens.

A hook asks before it has imported anything else, so what only a listener needs is imported there.
"""

from __future__ import annotations

import os
import sys

from memskill import ids
from memskill.storage import user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from collections.abc import Callable

    from memskill.storage.files import Lock

# A socket's path has room for about a hundred bytes, and its name takes 17 of them.
_LONGEST_FOLDER = 80
_MOST_REQUEST = 20_000_000
_REQUEST_SECONDS = 1.0
_LOCK = ".lock"
# An upgrade changes it, so that no server of the old code answers for the new.
_INSTALL = f"{__file__} {os.stat(__file__).st_mtime_ns} {sys.version}"

_claimed: set[Listener] = set()


def folder(*, create: bool = False) -> str | None:
    """A folder that only this user can open, or None where there can be no socket."""
    if sys.platform == "win32":
        return None
    path = os.path.join(user_folders.cache(), "sockets")
    if _is_too_long(path) and sys.platform != "linux":
        # Not /tmp instead: a sandboxed command can write there, and could pose as a server.
        return None
    try:
        if create:
            from memskill.storage import files

            files.private_folder(path)
        found = os.lstat(path)
    except OSError:
        return None
    return path if found.st_uid == os.getuid() and not found.st_mode & 0o077 else None


def _is_too_long(folder_path: str) -> bool:
    return len(os.fsencode(folder_path)) > _LONGEST_FOLDER


def _reach(path: str, use: Callable[[str], None]) -> None:
    """Bind or connect. Linux has a short name for any folder that is open."""
    above, name = os.path.split(path)
    if not _is_too_long(above):
        use(path)
        return
    handle = os.open(above, os.O_RDONLY)
    try:
        use(f"/proc/self/fd/{handle}/{name}")
    finally:
        os.close(handle)


def _name(service: str) -> str:
    return ids.checksum("\0".join([service, user_folders.data(), _INSTALL]))


def first_claimed(services: list[str]) -> str | None:
    """The socket's path for the first of these services that a process has claimed, though it may not listen yet."""
    if not (base := folder()) or not (present := os.listdir(base)):
        return None
    return next((os.path.join(base, name) for name in map(_name, services) if name + _LOCK in present), None)


def is_starting(path: str) -> bool:
    """Whether a live process has claimed it and does not listen yet. What a killed one left is swept up."""
    from memskill.storage import files

    with files.Lock(path + _LOCK, 0) as lock:
        if not lock.is_held:
            return not os.path.exists(path)
        _vacate(path)
    return False


def _vacate(path: str) -> None:
    """Any process may claim the service now, the one that had it too."""
    from contextlib import suppress

    for each in (path, path + _LOCK):
        with suppress(OSError):
            os.unlink(each)


def ask(path: str, request: bytes, seconds: float, goes_on: Callable[[], bool] | None = None) -> bytes:
    """The answer, or nothing. Once that time has passed, `goes_on` says whether to wait for as long as it takes."""
    if sys.platform == "win32":
        return b""
    import _socket

    connection, received = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM), []
    try:
        connection.settimeout(seconds)
        _reach(path, connection.connect)
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        try:
            connection.recv(1, _socket.MSG_PEEK)
        except TimeoutError:
            if not (goes_on and goes_on()):
                raise
            connection.settimeout(None)
        while chunk := connection.recv(65536):
            received.append(chunk)
    except TimeoutError:
        # Ctrl-Z stops a client's servers with it, and other conversations must not wait for those again and again.
        _vacate(path)
        return b""
    except OSError:
        return b""
    finally:
        connection.close()
    size, _, answer = b"".join(received).partition(b" ")
    # A listener that was killed may have sent a part.
    return answer if size == b"%d" % len(answer) else b""


def close_all() -> None:
    """Before a process ends, so that it leaves no socket behind."""
    for listener in list(_claimed):
        listener.close()


class Listener:
    """One service. The system frees its lock when the process dies, and then another can claim it."""

    def __init__(self, service: str) -> None:
        self._service = service
        self._path = ""
        self._lock: Lock | None = None
        self._socket: socket.socket | None = None

    def claim(self) -> bool:
        """Return whether this process has the service now."""
        from memskill.storage import files

        if not self._has_lock() and (base := folder(create=True)):
            self.close()
            self._path = os.path.join(base, _name(self._service))
            self._lock = files.Lock(self._path + _LOCK, 0).__enter__()
            if self._has_lock():
                _claimed.add(self)
                files.remove(self._path)
        return self._has_lock()

    def _has_lock(self) -> bool:
        """Its file may have been deleted since, with the rest of the cache."""
        lock = self._lock
        try:
            return bool(lock and lock.is_held and os.path.samestat(os.fstat(lock.handle), os.stat(self._path + _LOCK)))
        except OSError:
            return False

    def listen(self) -> None:
        import socket

        if sys.platform != "win32" and self._socket is None and self._has_lock():
            listening = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
            _reach(self._path, listening.bind)
            listening.listen()
            self._socket = listening
            os.chmod(self._path, 0o600)

    def answer_one(self, respond: Callable[[bytes], bytes], seconds: float | None) -> None:
        """Wait that long for a request. On any fault the asker gets no answer, and does the work itself."""
        from contextlib import suppress

        if not (listening := self._socket):
            raise OSError("It does not listen.")
        listening.settimeout(seconds)
        with suppress(TimeoutError), listening.accept()[0] as connection, suppress(Exception):
            connection.settimeout(_REQUEST_SECONDS)
            with connection.makefile("rb") as stream:
                answer = respond(stream.read(_MOST_REQUEST))
            connection.sendall(b"%d %b" % (len(answer), answer))

    def close(self) -> None:
        if self._has_lock():
            _vacate(self._path)
        if self._socket:
            self._socket.close()
        if self._lock:
            self._lock.__exit__()
        self._socket = self._lock = None
        _claimed.discard(self)

"""Where a running MCP server can be asked by hooks, and asking it."""

from __future__ import annotations

import json
import os
import sys

from memskill import ids
from memskill.storage import files
from memskill.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A socket's path has room for about a hundred bytes, and its name takes 25 of them.
_LONGEST_FOLDER = 75


def folder(*, create: bool = False) -> str | None:
    """A folder that only this user can open, or None where there can be no socket."""
    if sys.platform == "win32":
        return None
    path = os.path.join(files.cache_folder(), "sockets")
    if len(os.fsencode(path)) > _LONGEST_FOLDER:
        # Not TMPDIR, which a client may set for its hooks and not for its servers.
        path = f"/tmp/memskill-{os.getuid()}"
    try:
        if create:
            files.private_folder(path)
        found = os.lstat(path)
    except OSError:
        return None
    return path if found.st_uid == os.getuid() and not found.st_mode & 0o077 else None


def key(root: str, model: str) -> str:
    """A hook asks only a server of the same vault, version and model, which would give the answer that it would."""
    return ids.checksum("\0".join([root, files.data_folder(), model, VERSION]))


def ask(wanted: str, request: dict[str, Any], seconds: float) -> dict[str, Any] | None:
    """The answer of a server with that key, or None if none answers in time."""
    path = folder()
    names = [name for name in os.listdir(path) if name.startswith(wanted)] if path else []
    if sys.platform == "win32" or not path or not names:
        return None
    import _socket

    for name in names:
        connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            connection.settimeout(seconds)
            connection.connect(os.path.join(path, name))
            connection.sendall(json.dumps(request).encode())
            connection.shutdown(_socket.SHUT_WR)
            answer: dict[str, Any] | None = json.loads(b"".join(iter(lambda: connection.recv(65536), b"")))  # noqa: B023
        except ConnectionRefusedError:
            # Its server was killed before it could clean up.
            files.remove(os.path.join(path, name))
        except (OSError, ValueError):
            return None
        else:
            return answer
        finally:
            connection.close()
    return None

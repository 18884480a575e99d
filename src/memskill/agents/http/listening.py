"""Where the server listens, and on what terms. A refusal here does not wait for the SDK to load."""

from __future__ import annotations

import ipaddress
import os
import socket
from dataclasses import dataclass

from memskill.errors import MemskillError, RefusedError
from memskill.storage.tokens import Tokens


@dataclass(frozen=True)
class Limits:
    rate: int  # requests a minute
    body: int  # bytes


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    tokens: Tokens
    limits: Limits
    read_only: bool
    sync: float = 0  # seconds between syncs, if there are to be any


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listen(options: Options) -> socket.socket:
    if not options.tokens.live() and not is_loopback(options.host):
        raise RefusedError(
            f"Other machines could reach {options.host or 'every address'}, and there is no token. "
            "Make one with `memskill token create USER`, or leave out --host."
        )
    try:
        family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise MemskillError(
            f"Cannot listen on {options.host}, port {options.port}: {why}. Choose another --host or --port."
        ) from None
    # Connections inherit it. Without it, each answer waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/mcp"

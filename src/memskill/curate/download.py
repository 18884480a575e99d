"""Fetching one URL, within bounds of size, time and redirects."""

from __future__ import annotations

import ipaddress
import queue
import socket
import threading
import time
import urllib.request
import zlib

import httpx2 as httpx

from memskill.entry import Value
from memskill.errors import RefusedError, SourceError
from memskill.version import VERSION

MOST_BYTES, MOST_SECONDS, MOST_REDIRECTS = 20_000_000, 30.0, 5
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Download(Value):
    data: bytes
    media_type: str
    charset: str


def is_public(address: str) -> bool:
    found = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(found, ipaddress.IPv6Address):
        # An IPv6 address can be another way to write an IPv4 one.
        carried = ipaddress.IPv4Address(int(found) & 0xFFFFFFFF) if found in _NAT64 or int(found) < 2**32 else None
        found = found.ipv4_mapped or found.sixtofour or carried or found
    return found.is_global and not found.is_multicast and not getattr(found, "is_site_local", False)


def _public_addresses(url: httpx.URL) -> list[str]:
    rows = socket.getaddrinfo(url.raw_host.decode(), url.port, type=socket.SOCK_STREAM)
    found = list(dict.fromkeys(str(row[4][0]) for row in rows))
    if not all(map(is_public, found)):
        raise RefusedError(
            f"{url.host} is a private or loopback address, which an agent may not fetch. The user can ingest it at "
            "their terminal, or allow it with `memskill config ingest.allow_private true`."
        )
    return found


def _send(client: httpx.Client, url: httpx.URL, *, guarded: bool) -> httpx.Response:
    if url.scheme not in ("http", "https") or not url.host:
        raise SourceError("it leads to something that is no http or https address")
    addresses = _public_addresses(url) if guarded else []
    proxies = urllib.request.getproxies()
    if not guarded or (proxies.keys() & {url.scheme, "all"} and not urllib.request.proxy_bypass(url.host)):
        return client.send(client.build_request("GET", url), stream=True)
    # Connect to the address that was checked: asked again, the name could resolve to another.
    named = {"headers": {"Host": url.netloc.decode()}, "extensions": {"sni_hostname": url.raw_host.decode()}}
    while True:
        request = client.build_request("GET", url.copy_with(host=addresses.pop(0)), **named)  # type: ignore[arg-type]
        try:
            return client.send(request, stream=True)
        except httpx.ConnectError:
            if not addresses:
                raise


def _body(response: httpx.Response, deadline: float) -> bytes:
    """Unpacked here, since the library would unpack without a bound."""
    coding = response.headers.get("content-encoding", "identity").lower()
    if coding not in ("identity", "gzip", "deflate"):
        raise SourceError(f"it came in the encoding {coding[:20]!r}, which was not asked for")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk if coding == "identity" else unpacker.decompress(chunk, MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise SourceError(f"it is over {MOST_BYTES // 10**6} MB")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(data)


def _follow(address: str, deadline: float, *, guarded: bool) -> Download:
    url = httpx.URL(address)
    headers = {"User-Agent": f"memskill/{VERSION}", "Accept-Encoding": "gzip"}
    for _ in range(MOST_REDIRECTS + 1):
        # A client for each step, so that no cookie or connection passes between two names at one address.
        with httpx.Client(headers=headers, timeout=MOST_SECONDS) as client:
            response = _send(client, url, guarded=guarded)
            if response.is_success:
                media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
                charset = response.charset_encoding or ""
                return Download(data=_body(response, deadline), media_type=media_type, charset=charset)
        if not response.has_redirect_location:
            raise SourceError(f"the server answered {response.status_code}")
        if time.monotonic() > deadline:
            raise TimeoutError
        url = url.join(response.headers["location"])
    raise SourceError(f"it redirects more than {MOST_REDIRECTS} times")


def get(address: str, *, guarded: bool) -> Download:
    """With `guarded`, every step must lead to a public address."""
    outcome: queue.SimpleQueue[Download | Exception] = queue.SimpleQueue()

    def work() -> None:
        try:
            outcome.put(_follow(address, time.monotonic() + MOST_SECONDS, guarded=guarded))
        except Exception as error:  # noqa: BLE001 - it is raised again in the caller's thread
            outcome.put(error)

    # The library's limits are for each read, and a look-up of a name has none.
    threading.Thread(target=work, daemon=True).start()
    try:
        found = outcome.get(timeout=MOST_SECONDS)
        if isinstance(found, Exception):
            raise found
    except (queue.Empty, TimeoutError, httpx.TimeoutException):
        raise SourceError(f"it took more than {MOST_SECONDS:g} seconds") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError, zlib.error) as error:
        raise SourceError(f"it cannot be fetched: {str(error).rstrip('.') or type(error).__name__}") from None
    return found

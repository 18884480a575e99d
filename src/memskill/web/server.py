"""Serving the page on loopback, to the one browser that has its token."""

from __future__ import annotations

import errno
import json
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from memskill.errors import ConflictError, MemskillError, NotFoundError, UsageError
from memskill.web.fields import Fields, as_json
from memskill.web.routes import Site

HOST = "127.0.0.1"
USUAL_PORT = 7457

_STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows takes them from the registry, where a script may be plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".txt": "text/plain"}
_MOST_BYTES = 4_000_000
_STATUSES = {UsageError.code: 400, NotFoundError.code: 404, ConflictError.code: 409}
# The two style sheets that the graph library adds to the page, each of them empty at first.
_GRAPH_STYLES = (
    "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='",
    "'sha256-jtRRMYY2VbEXuBKbHvqM1/fPT8vazFrEooXdvwUK4y8='",
    "'sha256-9xjtvxMT1ApHlgn9ohbh2FNfvK5Tqtzy94BjfXBeMSY='",
)
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {' '.join(_GRAPH_STYLES)}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_NO_TOKEN = "This address lacks the current token. Use the one that `memskill ui` opened or printed."

Endpoint = Callable[[Request], Awaitable[Response]]


def _json(data: object, status: int = 200) -> Response:
    # As ASCII, since a file name may hold what UTF-8 cannot.
    return Response(json.dumps(data, separators=(",", ":"), default=as_json), status, media_type="application/json")


def _failure(status: int, code: str, message: str) -> Response:
    return _json({"error": {"code": code, "message": message}}, status)


async def _fields(request: Request) -> Fields:
    if request.method != "POST":
        return Fields(request.query_params)
    body = bytearray()
    async for chunk in request.stream():
        if len(body) <= _MOST_BYTES:
            body += chunk
    if len(body) > _MOST_BYTES:
        raise UsageError("That is too much text to send at once. Shorten it, or edit the file directly.")
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(body), dict):
            return Fields(data)
    raise UsageError("The request is not a JSON object. Reload the page.")


def application(site: Site, port: int, token: str) -> Starlette:
    """The token is in no cookie, which a browser would send to every other port of this machine too."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}
    files = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _TYPES}

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), token.encode())

    def guarded(endpoint: Endpoint) -> Endpoint:
        async def answer(request: Request) -> Response:
            host = request.headers.get("host")
            if host in hosts and request.headers.get("origin") in (None, f"http://{host}"):
                response = await endpoint(request)
            else:
                response = _failure(403, "forbidden", f"Only the page at http://{HOST}:{port} may ask this server.")
            response.headers.update(_HEADERS)
            return response

        return answer

    async def page(request: Request) -> Response:
        if not is_token(request.query_params.get("token", "")):
            return PlainTextResponse(_NO_TOKEN, 403)
        return Response((_STATIC / "index.html").read_bytes(), media_type="text/html")

    async def static(request: Request) -> Response:
        if path := files.get(request.path_params["name"]):
            return Response(path.read_bytes(), media_type=_TYPES[path.suffix])
        return PlainTextResponse("There is no such file.", 404)

    async def api(request: Request) -> Response:
        if not is_token(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return _failure(403, "forbidden", _NO_TOKEN)
        action = site.routes.get(request.method, {}).get(request.path_params["name"])
        if action is None:
            return _failure(404, NotFoundError.code, "There is no such route. Reload the page.")
        try:
            return _json(await run_in_threadpool(action, await _fields(request)))
        except MemskillError as error:
            return _failure(_STATUSES.get(error.code, 422), error.code, str(error))
        except OSError as error:
            return _failure(422, "io", f"{error.filename or 'A file'}: {error.strerror}. Check that you may use it.")

    return Starlette(
        routes=[
            Route("/", guarded(page)),
            Route("/static/{name:path}", guarded(static)),
            Route("/api/{name}", guarded(api), methods=list(site.routes)),
        ]
    )


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        why = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise MemskillError(f"Port {port} {why}. Choose another with --port, or any free one with --port 0.") from None
    # Without it, a small answer on a kept connection waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(site: Site, port: int | None, ready: Callable[[str, Callable[[], None]], None]) -> None:
    """Run until interrupted. `ready` gets the page's address once it can be opened, and a way to stop."""
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        app = application(site, port, token)
        config = uvicorn.Config(
            app, log_level="error", access_log=False, lifespan="off", ws="none", server_header=False
        )
        server = uvicorn.Server(config)

        def stop() -> None:
            server.should_exit = True

        threading.Thread(target=site.warm_up, daemon=True).start()
        ready(f"http://{HOST}:{port}/?token={token}", stop)
        server.run([listener])

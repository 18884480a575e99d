"""Starting `memskill serve`, and calling it."""

import json
import os
import re
import subprocess
import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn
from support import AS_USER, PROGRAM

from memskill import Vault
from memskill.agents.mcp import gate, http


class Caller:
    """A client that speaks the protocol by hand, so that tests see the statuses too."""

    def __init__(self, url, secret=None):
        self.url, self.secret = url, secret
        headers = {"Accept": "application/json, text/event-stream"}
        headers |= {"Authorization": f"Bearer {secret}"} if secret else {}
        self.http = httpx2.Client(headers=headers, trust_env=False, verify=False, timeout=120)

    def post(self, method="tools/list", params=None, **options):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        return self.http.post(self.url, json=message, **options)

    def tools(self):
        return {tool["name"]: tool for tool in self.post().json()["result"]["tools"]}

    def health(self):
        return self.http.get(self.url.replace("/mcp", "/health"))

    def answer(self, name, **arguments):
        response = self.post("tools/call", {"name": name, "arguments": arguments})
        assert response.status_code == 200, response.text
        result = response.json()["result"]
        return result["content"][0]["text"], result.get("isError", False)

    def __call__(self, name, *, fails=False, **arguments):
        text, failed = self.answer(name, **arguments)
        assert failed == fails, text
        return text

    def save(self, text, **arguments):
        return re.search(r"\((\w{8})\)", self("remember", text=text, **arguments))[1]


class Served:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def caller(self, user, *scope, write=True):
        return Caller(self.url, self.tokens.create(user, scope, write=write)[1])


def eventually(check):
    """Wait for what a server does in its own time. The limit only keeps a failure from hanging."""
    end = time.monotonic() + 90
    while not check():
        assert time.monotonic() < end
        time.sleep(0.1)


@contextmanager
def in_thread(folder, *, rate=100_000, body=1_000_000, read_only=False, sync=0):
    """The real server on a real socket, without the second that a new process takes."""
    vault = Vault.open(folder)
    options = gate.ServeOptions("127.0.0.1", 0, None, rate, body, read_only, sync)
    server = uvicorn.Server(uvicorn.Config(http.build(vault, options), log_config=None))
    with gate.listen(vault, options) as listener:
        url = gate.url(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Served(url, vault.hosting.tokens(None))
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def as_process(*arguments, cwd=None, env=None):
    command = [*PROGRAM, "serve", "--json", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, env=os.environ | AS_USER | (env or {}), stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()

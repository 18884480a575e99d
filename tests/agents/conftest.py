"""`memskill mcp` as a process, as a client starts it."""

import json
import subprocess

import pytest
from support import PROGRAM


class Process:
    def __init__(self, probes=False, **options):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*PROGRAM, "mcp"], stdin=pipe, stdout=pipe, **options)
        if probes:
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
            self.request("server/discover", {"_meta": {f"io.modelcontextprotocol/{key}": meta[key] for key in meta}})
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.greeting = self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def call(self, tool, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]

    def send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        self.send({"id": 1, "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]


@pytest.fixture
def start():
    started = []
    yield lambda **options: started.append(Process(**options)) or started[-1]
    for each in started:
        each.process.kill()
        each.process.communicate() if not each.process.stdin.closed else each.process.wait()

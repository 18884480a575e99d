"""With the model present, a whole conversation makes no network connection."""

import json
import subprocess
import sys

from support import PROGRAM, hook, hook_output, read, run, write

# Every Python process notes that it is watched, and each name that it looks up or address that it reaches for.
WATCH = """
import sys

def note(line):
    with open({!r}, "a", encoding="utf-8") as file:
        file.write(line + "\\n")

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        note(f"{{event}} {{arguments[1]}}")
        raise OSError("no network")
    if event.startswith(("socket.gethostby", "socket.getaddrinfo", "socket.getnameinfo")):
        note(f"{{event}} {{arguments[0]}}")
        raise OSError("no network")
    if event == "subprocess.Popen" and {{"fetch", "push", "pull", "ls-remote", "gh", "curl"}} & set(arguments[1]):
        note(f"{{event}} {{arguments[1]}}")

note("watched")
sys.addaudithook(watch)
"""
FACT = "Physicians must be told about every allergy"


def test_hooks_and_the_mcp_server_reach_for_no_address(repo, models, tmp_path, monkeypatch):
    seen = tmp_path / "seen"
    write(tmp_path / "watch/sitecustomize.py", WATCH.format(str(seen)))
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "watch"))
    run("init", "--private", "--policy", "auto", "--client", "none")
    with subprocess.Popen([*PROGRAM, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, params, **message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | message).encode())
            server.stdin.write(b"\n")
            server.stdin.flush()
            return message and json.loads(server.stdout.readline())["result"]

        def call(name, **arguments):
            result = send("tools/call", {"name": name, "arguments": arguments}, id=1)
            assert not result.get("isError"), result
            return result["content"][0]["text"]

        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        send("notifications/initialized", {})
        hook_output({"hook_event_name": "SessionStart"})
        call("remember", text=FACT, type="fact")
        # Only the model relates this question to the entry.
        assert FACT in call("search", query="should the doctor know what I am allergic to?")
        call("brief")
        call("upkeep", action="lint")
        assert FACT in hook("Must physicians be told about an allergy? I prefer tabs over spaces.")
        failed = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": "Exit code 2\nerror: no rule"}
        for name in ("PostToolUseFailure", "PreCompact", "Stop", "SessionEnd"):
            hook_output({"hook_event_name": name, "last_assistant_message": "Yes."} | failed)
    assert FACT in hook("Must physicians be told about an allergy?", session="with no server")
    assert read(seen).splitlines() == ["watched"] * 9

    subprocess.run([sys.executable, "-c", "import socket; socket.gethostbyname('localhost')"], check=False)
    assert "socket.gethostbyname localhost" in read(seen)

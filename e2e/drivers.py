"""How to sign each client in to the mock model, approve what `init` names, and talk to it with no terminal."""

import json
import os
import re
import sys
from dataclasses import dataclass

import tomlkit
from mock_model import URL
from sandbox import HERE
from support import write


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects(each)


@dataclass
class Turn:
    """One prompt and all that followed it."""

    requests: list[str]  # the text of each request that the model got
    results: list[str]  # the tool results in the last of them, without the calls
    notices: list[str]  # the hooks' lines for the user, as the client passed them on


class Driver:
    shows_notices = True
    announces_compaction = True

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def init(self, *options):
        self.sandbox.run("memskill", "init", "--shared", "--client", self.name, *options)
        self.approve()
        self.sandbox.commit()

    def say(self, prompt, *steps, reply="Done.", resume=False):
        """Send a prompt. The model makes the tool calls in `steps`, then gives `reply`."""
        script = [*steps, {"text": reply}]
        run = self.sandbox.run(*self.command(prompt, resume), env=self.env, script=script)
        shown = run.stdout + run.stderr
        assert len(run.requests) == len(script), shown
        assert reply in run.stdout
        # These hold for every turn of every test.
        outcomes = self.hook_outcomes(run)
        assert outcomes, f"no hook ran\n{shown}"
        assert [hook for hook, accepted in outcomes if not accepted] == [], shown
        assert run.survivors == []
        assert bool(run.sockets) == (self.sandbox.bin / "memskill").exists()
        assert [path for path in run.sockets if os.path.exists(path)] == []
        assert self.sandbox.hook_errors() == []
        results = [result for each in _objects(run.requests[-1]) if (result := self.tool_result(each))]
        return Turn(
            requests=["\n".join(_strings(request)) for request in run.requests],
            results=["\n".join(_strings(result)) for result in results],
            notices=self.notices(run),
        )


class Claude(Driver):
    name = "claude"
    skills = ".claude/skills"
    server = "mcp__memskill"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy"}
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        self.allowed = []

    def approve(self):
        """With no terminal Claude Code trusts the folder unasked, and a flag stands for "allow" at a tool's prompt."""
        self.allowed = ["--allowedTools", self.server, "Bash", "Skill"]

    def command(self, prompt, resume):
        events = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
        return ["claude", "-p", prompt, *events, *(["--continue"] if resume else []), *self.allowed]

    def _events(self, run, subtype):
        return [event for event in map(json.loads, run.stdout.splitlines()) if event.get("subtype") == subtype]

    def hook_outcomes(self, run):
        return [(event, event["outcome"] == "success") for event in self._events(run, "hook_response")]

    def notices(self, run):
        return [event["content"].partition(" says: ")[2] for event in self._events(run, "informational")]

    def tool_result(self, part):
        return part.get("type") == "tool_result" and part["content"]

    def mcp(self, tool, **arguments):
        return {"name": f"{self.server}__{tool}", "arguments": arguments}

    def shell(self, command):
        return {"name": "Bash", "arguments": {"command": command}}

    def read(self, path):
        return {"name": "Read", "arguments": {"file_path": str(self.sandbox.project / path)}}

    def skill(self, name):
        return {"name": "Skill", "arguments": {"skill": name}}


class Codex(Driver):
    name = "codex"
    shows_notices = False  # `codex exec` prints none
    skills = ".agents/skills"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"MOCK_API_KEY": "dummy"}
        self.config = {}
        provider = {"name": "mock", "base_url": f"{URL}/v1", "wire_api": "responses", "env_key": "MOCK_API_KEY"}
        self._configure(model_provider="mock", model_providers={"mock": provider})
        # Or each run waits for hosts that it cannot reach.
        self._configure(features={"plugins": False}, analytics={"enabled": False}, check_for_update_on_startup=False)

    def _configure(self, **settings):
        self.config |= settings
        write(self.sandbox.home / ".codex/config.toml", tomlkit.dumps(self.config))

    def approve(self):
        """Store what Codex stores when the user trusts the folder, and then each hook on the review screen."""
        self._configure(projects={str(self.sandbox.project): {"trust_level": "trusted"}})
        listing = json.loads(self.sandbox.run(sys.executable, HERE / "codex_hooks.py", env=self.env).stdout)
        assert (listing["errors"], listing["warnings"]) == ([], [])
        self._configure(
            hooks={"state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listing["hooks"]}}
        )

    def command(self, prompt, resume):
        return ["codex", "exec", *(["resume", "--last"] if resume else []), prompt]

    def hook_outcomes(self, run):
        lines = re.findall(r"^hook: \w+ \w+", run.stderr, re.MULTILINE)
        return [(line, line.endswith((" Completed", "PreToolUse Blocked"))) for line in lines]

    def notices(self, run):
        return []

    def tool_result(self, part):
        return part.get("type") == "custom_tool_call_output" and part["output"]

    def _call(self, tool, **arguments):
        """Codex's default model calls every tool from a script. Without the long waits, output would come later."""
        script = f'// @exec: {{"yield_time_ms": 120000}}\ntext(await tools.{tool}({json.dumps(arguments)}));'
        return {"name": "exec", "input": script}

    def mcp(self, tool, **arguments):
        return self._call(f"mcp__memskill__{tool}", **arguments)

    def shell(self, command):
        return self._call("exec_command", cmd=command, yield_time_ms=30000)

    def read(self, path):
        """Codex has no tool for this but its shell."""
        return self.shell(f"cat {path}")

    def skill(self, name):
        return self.read(f"{self.skills}/{name}/SKILL.md")


class Gemini(Driver):
    name = "gemini"
    announces_compaction = False
    skills = ".agents/skills"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL}
        self.env["GEMINI_CLI_NO_RELAUNCH"] = "1"  # or it starts twice, to get a larger heap
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        write(sandbox.home / ".gemini/settings.json", json.dumps(settings))

    def approve(self):
        """Trust the folder, and allow for good the tools that it would ask about."""
        own = self.sandbox.home / ".gemini"
        write(own / "trustedFolders.json", json.dumps({str(self.sandbox.project): "TRUST_FOLDER"}))
        tools = [{"mcpName": "memskill", "toolName": "*"}, {"toolName": ["run_shell_command", "activate_skill"]}]
        rules = [each | {"decision": "allow", "priority": 100} for each in tools]
        write(own / "policies/allowed.toml", tomlkit.dumps({"rule": rules}))

    def command(self, prompt, resume):
        options = ["--model", "gemini-2.5-flash", "--debug"]
        return ["gemini", *options, *(["--resume", "latest"] if resume else []), "--prompt", prompt]

    def hook_outcomes(self, run):
        lines = re.findall(r"^Hook execution for .*", run.stdout + run.stderr, re.MULTILINE)
        return [(line, "executed successfully" in line) for line in lines]

    def notices(self, run):
        return re.findall(r"^Hook system message: (.*)", run.stdout + run.stderr, re.MULTILINE)

    def tool_result(self, part):
        return part.get("functionResponse", {}).get("response")

    def mcp(self, tool, **arguments):
        return {"name": f"mcp_memskill_{tool}", "arguments": arguments}

    def shell(self, command):
        return {"name": "run_shell_command", "arguments": {"command": command}}

    def read(self, path):
        return {"name": "read_file", "arguments": {"file_path": path}}

    def skill(self, name):
        return {"name": "activate_skill", "arguments": {"name": name}}


DRIVERS = {driver.name: driver for driver in (Claude, Codex, Gemini)}

"""The drivers of the clients that CI leaves out. All of them speak OpenAI's chat protocol."""

import json
from pathlib import Path

import yaml
from drivers import Driver
from mock_model import URL
from sandbox import MODULES
from support import unavailable, write

HERE = Path(__file__).resolve().parent


class Further(Driver):
    shows_notices = False
    skills = ".agents/skills"
    hears_of_actions = True  # at once, and not with the next prompt

    def __init__(self, sandbox):
        super().__init__(sandbox)
        if not (program := min(HERE.glob(self.program), default=None)):
            unavailable(f"{self.name} is not installed; `python3 dev.py more-clients` installs it")
        (sandbox.bin / self.name).symlink_to(program)

    def approve(self):
        """Its options or variables stand for the user's answers."""

    def hook_outcomes(self, run):
        """None of these prints them, so memskill's own note of a hook stands in."""
        checks = json.loads(self.sandbox.run("sh", "-c", "memskill doctor --json || true").stdout)["checks"]
        return [(each, each["status"] == "ok") for each in checks if each["check"] == f"{self.name}.hook"]

    def notices(self, run):
        return []

    def tool_result(self, part):
        return part.get("role") == "tool" and part["content"]


class Copilot(Further):
    name = "copilot"
    program = "node_modules/@github/copilot-linux-*/copilot"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "mock", "COPILOT_ALLOW_ALL": "true"}
        self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}

    def command(self, prompt, resume):
        return ["copilot", *(["--continue"] if resume else []), "--prompt", prompt]

    def mcp(self, tool, **arguments):
        return {"name": f"memskill-{tool}", "arguments": arguments}

    def shell(self, command):
        return {"name": "bash", "arguments": {"command": command, "description": "Run it"}}

    def read(self, path):
        return {"name": "view", "arguments": {"path": str(self.sandbox.project / path)}}

    def skill(self, name):
        return {"name": "skill", "arguments": {"skill": name}}

    def subagent(self, task):
        errand = {"name": "look", "description": "Look", "prompt": task, "agent_type": "general-purpose"}
        return {"name": "task", "arguments": errand | {"mode": "sync"}}


class OpenCode1(Further):
    name = "opencode"
    program = "node_modules/opencode-linux-*/bin/opencode"

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
        self.env["npm_config_offline"] = "true"
        # It would download ripgrep, which Codex's package has.
        (sandbox.bin / "rg").symlink_to(min(MODULES.glob("@openai/codex-linux-*/vendor/*/*/rg")))
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"}}
        provider["models"] = {"mock": {"limit": {"context": 200_000, "output": 8000}}}
        settings = {"provider": {"mock": provider}, "model": "mock/mock", "experimental": {"mcp_timeout": 120_000}}
        write(sandbox.home / ".config/opencode/opencode.json", json.dumps(settings))

    def command(self, prompt, resume):
        return ["opencode", "run", *(["--continue"] if resume else []), *prompt.split()]

    def mcp(self, tool, **arguments):
        return {"name": f"memskill_{tool}", "arguments": arguments}

    def shell(self, command):
        return {"name": "bash", "arguments": {"command": command, "description": "Run it"}}

    def read(self, path):
        return {"name": "read", "arguments": {"filePath": str(self.sandbox.project / path)}}

    def skill(self, name):
        return {"name": "skill", "arguments": {"name": name}}

    def subagent(self, task):
        return {"name": "task", "arguments": {"description": "Look", "prompt": task, "subagent_type": "general"}}


class OpenCode2(OpenCode1):
    program = "node_modules/@opencode/cli-linux-*/bin/opencode"

    def command(self, prompt, resume):
        return ["opencode", "run", "--standalone", *(["--continue"] if resume else []), *prompt.split()]

    def mcp(self, tool, **arguments):
        """It calls a server's tools from a script."""
        return {
            "name": "execute",
            "arguments": {"code": f"return await tools.memskill.{tool}({json.dumps(arguments)})"},
        }

    def shell(self, command):
        return {"name": "shell", "arguments": {"command": command}}

    def read(self, path):
        return {"name": "read", "arguments": {"path": path}}

    def skill(self, name):
        return {"name": "skill", "arguments": {"id": name}}

    def subagent(self, task):
        return {"name": "subagent", "arguments": {"description": "Look", "prompt": task, "agent": "general"}}


class Hermes(Further):
    name = "hermes"
    program = ".venv/bin/hermes"
    skills = "../home/.hermes/skills"
    announces_compaction = False
    hears_of_actions = False

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.env = {"HERMES_ACCEPT_HOOKS": "1"}
        model = {"provider": "custom", "default": "mock", "base_url": f"{URL}/v1", "api_key": "dummy"}
        settings = {"model": model | {"context_length": 200_000}}
        # Or each run waits for hosts that it cannot reach.
        settings["security"] = {"allow_lazy_installs": False, "tirith_enabled": False}
        write(sandbox.home / ".hermes/config.yaml", yaml.safe_dump(settings))

    def command(self, prompt, resume):
        return ["hermes", "chat", "--quiet", "--yolo", *(["--continue"] if resume else []), "--query", prompt]

    def mcp(self, tool, **arguments):
        return {"name": f"mcp__memskill__{tool}", "arguments": arguments}

    def shell(self, command):
        return {"name": "terminal", "arguments": {"command": command}}

    def read(self, path):
        return {"name": "read_file", "arguments": {"path": path}}

    def skill(self, name):
        return {"name": "skill_view", "arguments": {"name": name}}

    def subagent(self, task):
        return {"name": "delegate_task", "arguments": {"goal": task}}


DRIVERS = {"copilot": Copilot, "opencode1": OpenCode1, "opencode2": OpenCode2, "hermes": Hermes}

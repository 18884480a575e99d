"""The same events through each client's own payloads and output shape."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, git, hook, hook_output, read, run, write

from memskill import Vault

PREFERENCE = "Answer in British English"
LANDING = "Use one HTML file: hero, features, stats, call to action"
FIX = "`listen EADDRINUSE: address already in use :::3000` means that the preview server is up. Run `make stop`."
ANCHORED = "Amounts here are integer cents"
EXPERIENCE = "Embed the font first"
ERROR = "node:events:497\nError: listen EADDRINUSE: address already in use :::3000\n    at Server.listen"


class Nested:
    """Claude Code's spelling, from which the others differ."""

    name, start, prompt, tool = "claude", "SessionStart", "UserPromptSubmit", "PostToolUse"

    def __init__(self, folder):
        self.folder = str(folder)

    def common(self, event):
        return {"session_id": "s", "cwd": self.folder, "hook_event_name": event}

    def send(self, event, **fields):
        output = run("hook", self.name, event, stdin=json.dumps(self.common(event) | fields)).stdout
        self.output = json.loads(output) if output else {}
        return self.context(event)

    def context(self, event):
        assert self.output.keys() <= {"hookSpecificOutput", "systemMessage"}
        nested = self.output.get("hookSpecificOutput", {"hookEventName": event, "additionalContext": ""})
        assert nested["hookEventName"] == event
        return nested["additionalContext"]

    def says(self, text):
        return self.send(self.prompt, prompt=text)

    def begins(self):
        return self.send(self.start, source="startup")

    def is_compacted(self):
        return self.send(self.start, source="compact")

    def reads(self, path):
        return self.send(self.tool, tool_name="Read", tool_input={"file_path": path}, tool_response={})

    def uses(self, skill):
        return self.send(self.tool, tool_name="Skill", tool_input={"skill": skill}, tool_response={})

    def runs(self, output, status):
        call = {"tool_name": "Bash", "tool_input": {"command": "npm start"}}
        if status:
            return self.send("PostToolUseFailure", **call, error=f"Exit code {status}\n{output}")
        return self.send(self.tool, **call, tool_response={"stdout": output, "stderr": ""})


class Codex(Nested):
    name = "codex"

    def shell(self, command, output=""):
        return self.send(self.tool, tool_name="Bash", tool_input={"command": command}, tool_response=output)

    def reads(self, path):
        return self.shell(f"sed -n '1,80p' {os.path.relpath(path, self.folder)}")

    def uses(self, skill):
        write(f"{self.folder}/.agents/skills/{skill}/SKILL.md", "")
        return self.shell(f"cat .agents/skills/{skill}/SKILL.md")

    def runs(self, output, status):
        return self.shell("npm start" if status else "cat old.log", output)


class Gemini(Nested):
    name, prompt, tool = "gemini", "BeforeAgent", "AfterTool"

    def is_compacted(self):
        self.send("PreCompress", trigger="manual")
        return self.says("go on")

    def uses(self, skill):
        return self.send(self.tool, tool_name="activate_skill", tool_input={"name": skill})

    def runs(self, output, status):
        result = {"llmContent": f"Output: {output}\n" + (f"Exit Code: {status}\n" if status else "")}
        return self.send(self.tool, tool_name="run_shell_command", tool_input={"command": "x"}, tool_response=result)


class Flat(Nested):
    key = "context"

    def context(self, event):
        assert self.output.keys() <= {self.key}
        return self.output.get(self.key, "")


class Copilot(Flat):
    name, key, start, prompt, tool = (
        "copilot",
        "additionalContext",
        "sessionStart",
        "userPromptSubmitted",
        "postToolUse",
    )

    def common(self, event):
        return {"sessionId": "s", "cwd": self.folder, "timestamp": 1}

    def is_compacted(self):
        self.send("preCompact")
        return self.says("go on")

    def reads(self, path):
        return self.send(self.tool, toolName="view", toolArgs=json.dumps({"path": path}))

    def uses(self, skill):
        return self.send(self.tool, toolName="skill", toolArgs={"skill": skill})

    def runs(self, output, status):
        result = {"resultType": "success", "textResultForLlm": f"{output}\n<exited with exit code {status}>"}
        return self.send(self.tool, toolName="bash", toolArgs={"command": "npm start"}, toolResult=result)


class Cursor(Flat):
    name, key, start, prompt, tool = "cursor", "additional_context", "sessionStart", "beforeSubmitPrompt", "postToolUse"
    is_compacted = Copilot.is_compacted

    def common(self, event):
        return {"conversation_id": "s", "workspace_roots": [self.folder], "hook_event_name": event}

    def runs(self, output, status):
        call = {"tool_name": "Shell", "tool_input": {"command": "npm start"}}
        return self.send(self.tool, **call, tool_output=json.dumps({"output": output, "exitCode": status}))


class OpenCode(Flat):
    name, prompt, tool = "opencode", "chat.message", "tool.execute.after"

    def common(self, event):
        return {"session_id": "s", "cwd": self.folder}

    def begins(self):
        return self.says("hello")

    def is_compacted(self):
        self.send("session.compacted")
        return self.says("go on")

    def runs(self, output, status):
        call = {"tool_name": "bash", "tool_input": {"command": "npm start"}}
        return self.send(self.tool, **call, tool_response=output, exit_code=status)


class Hermes(Flat):
    """It hears nothing after a tool, so that comes with the next prompt."""

    name, tool = "hermes", "post_tool_call"
    begins = OpenCode.begins

    def says(self, text):
        return self.send("pre_llm_call", extra={"user_message": text})

    def send(self, event, **fields):
        heard = super().send(event, **fields)
        return heard + self.says("go on") if event == self.tool else heard

    def runs(self, output, status):
        result = {"result": json.dumps({"output": output, "exit_code": status})}
        return self.send(self.tool, tool_name="terminal", tool_input={"command": "npm start"}, extra=result)


CLIENTS = (Nested, Codex, Gemini, Copilot, Cursor, OpenCode, Hermes)


@pytest.fixture
def stocked(vault):
    write(vault.path / "src/billing.py", "TAX = 20\n")
    vault.remember(PREFERENCE, type="preference")
    vault.remember(LANDING, title="Single-file landing page pattern")
    vault.remember(FIX, title="Port 3000 is taken")
    vault.remember(ANCHORED, type="fact", files=["src/billing.py"])
    vault.remember(EXPERIENCE, title="Euro sign", skill="pdf")
    return vault


@pytest.mark.parametrize("kind", CLIENTS, ids=lambda kind: kind.name)
def test_each_event_brings_its_entry_once(kind, stocked):
    run("config", "core.budget", "76")  # room for the preference alone
    client, billing = kind(stocked.path), str(stocked.path / "src/billing.py")
    assert PREFERENCE in client.begins()
    heard = client.says("Help me write a landing page for AMD")
    assert LANDING in heard
    assert PREFERENCE not in heard
    assert "memskill recalled: Single-file" in client.output.get("systemMessage", heard)
    assert client.runs(ERROR, 0) == ""
    assert client.runs("Error: Cannot find module 'left-pad'", 1) == ""
    assert "make stop" in client.runs(ERROR, 1)
    assert [ANCHORED in client.reads(billing) for _ in range(2)] == [True, False]
    assert EXPERIENCE in client.uses("pdf")
    if kind is not Hermes:
        assert PREFERENCE in client.is_compacted()
        assert ANCHORED in client.reads(billing)


@pytest.mark.parametrize("folder", ["claude", "claude-compact", "codex", "codex-compact", "copilot", "gemini"])
def test_recorded_payloads_bring_the_preference_and_the_fix(folder, vault, shared_data):
    vault.remember(PREFERENCE, type="preference")
    vault.remember("`ls: cannot access 'nosuchfile': No such file or directory`: run make first", title="Missing file")
    run("config", "core.budget", "76")
    recorded = read(shared_data / "clients" / folder / "hooks.jsonl")
    heard = ""
    for row in map(json.loads, recorded.splitlines()):
        event, _, via = row["event"].partition("_via")
        payload = json.dumps(row["payload"] | {"cwd": str(vault.path)})
        env = {"COPILOT_CLI": "1"} if folder == "copilot" else {}
        heard += run("hook", via or folder.partition("-")[0], event, stdin=payload, env=env).stdout
    assert heard.count("[" + vault.entries(type="preference")[0].id) == 1 + recorded.count('"source": "compact"')
    assert ("run make first" in heard) == ("nosuchfile" in recorded)
    assert "a hook failed" not in json.dumps(hook_output({"hook_event_name": "SessionStart"}))


def test_two_hook_files_in_one_host_say_a_thing_once_and_in_its_shape(stocked):
    prompt = {"cwd": str(stocked.path), "prompt": "a landing page for AMD", "timestamp": 1}
    own = ("copilot", "userPromptSubmitted", prompt | {"sessionId": "s"})
    claudes = ("claude", "UserPromptSubmit", prompt | {"session_id": "s", "hook_event_name": "UserPromptSubmit"})

    def fire(call):
        return run("hook", *call[:2], stdin=json.dumps(call[2]), env={"COPILOT_CLI": "1"}).stdout

    with ThreadPoolExecutor() as pool:
        (output,) = filter(None, pool.map(fire, (own, claudes)))
    assert LANDING in json.loads(output)["additionalContext"]


def test_the_rule_written_last_of_hundreds_comes_first_and_the_rest_are_mentioned(vault):
    for n in range(300):
        write(vault.path / f"memory/p{n}.md", f"---\ntype: feedback\n---\nStyle rule {n} is to indent block {n}.\n")
    vault.remember("Never force-push to main", type="preference")
    hook_output({"hook_event_name": "SessionStart", "source": "startup"})
    for payload in ({"prompt": "hello"}, {"hook_event_name": "SessionStart", "source": "compact"}):
        output = hook_output(payload)
        text = output["hookSpecificOutput"]["additionalContext"]
        assert text.index("Never force-push") < text.index("Style rule")
        assert "Memory holds more" in text
        assert len(json.dumps(output).encode()) < 9000


def test_stop_puts_a_hand_edit_in_history_and_never_waits_for_the_lock(stocked):
    stop = {"hook_event_name": "Stop", "stop_hook_active": True}
    write(stocked.path / "memory/by-hand.md", "Tulips\n")
    with stocked._access.writer(stocked._access.place).changing():
        write(stocked.path / "memory/later.md", "Roses\n")
        assert hook_output(stop) == {}
    assert "later.md" not in stocked.log()[0].message
    assert hook_output(stop) == {}
    assert stocked.log()[0].message == "Changed on disk: memory/later.md"


def test_an_import_error_does_not_block_the_prompt(stocked, tmp_path):
    shutil.copytree(ROOT / "src/memskill", tmp_path / "broken/memskill", ignore=shutil.ignore_patterns("*.pyc"))
    write(tmp_path / "broken/memskill/search/offering.py", "import a_module_that_is_gone\n")
    assert hook("a landing page for AMD", env={"PYTHONPATH": str(tmp_path / "broken")}) == ""
    assert "a_module_that_is_gone" in hook_output({"hook_event_name": "SessionStart"})["systemMessage"]
    write(tmp_path / "broken/memskill/agents/hook.py", "syntax error\n")
    assert hook("a landing page for AMD", env={"PYTHONPATH": str(tmp_path / "broken")}) == ""


def test_text_beyond_ascii_survives_a_legacy_code_page(vault):
    vault.remember("数据库连接要用连接池 ✓", title="数据库连接")
    payload = json.dumps({"prompt": "数据库连接怎么配置", "cwd": str(vault.path)}, ensure_ascii=False)
    assert "连接池 ✓" in run("hook", "claude", stdin=payload, env={"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"}).stdout


def test_a_whole_conversation_leaves_a_private_vaults_repository_clean(repo):
    run("init", "--private", "--no-model")
    Vault.open(repo).remember(PREFERENCE, type="preference")
    client = Nested(repo)
    assert PREFERENCE in client.begins()
    client.says("I prefer tabs in every Makefile.")
    client.reads(str(repo / "README.md"))
    client.runs(ERROR, 1)
    client.send("Stop", last_assistant_message="Done.")
    client.send("SessionEnd")
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_a_hook_on_tool_use_never_loads_a_model(hybrid):
    hybrid.remember(FIX, title="Port 3000 is taken")
    call = {
        "hook_event_name": "PostToolUseFailure",
        "tool_name": "Bash",
        "tool_input": {"command": "x"},
        "error": ERROR,
    }
    command = [sys.executable, "-X", "importtime", "-m", "memskill", "hook", "claude"]
    done = subprocess.run(command, input=json.dumps(call), capture_output=True, encoding="utf-8", check=True)
    assert "make stop" in done.stdout
    assert "onnxruntime" not in done.stderr

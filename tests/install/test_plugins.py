"""The Claude-format plugin in this repository, and the plugin that OpenCode is given."""

import json
import os
import shutil
import subprocess

import pytest
from support import ROOT, read, snapshot, unavailable, write

import memskill as package

# Plays OpenCode: it loads the plugin and calls each handler with the shapes that OpenCode passes.
HOST = """
const Memskill = (await import(process.argv[1])).default.server
const plugin = await Memskill({ directory: process.cwd() })
const ask = async (text) => {
  const parts = [{ id: "prt_b54a1c2d3001AbCdEfGhIjKlMn", type: "text", text }]
  await plugin["chat.message"]({ sessionID: "s1" }, { message: { id: "msg_1" }, parts })
  return parts
}
const question = "how do I deploy the staging cluster?"
const first = await ask(question)
const again = await ask(question)
await plugin.event({ event: { type: "session.compacted", properties: { sessionID: "s1" } } })
const compacted = await ask(question)
const result = { output: "1: # App" }
await plugin["tool.execute.after"]({ sessionID: "s1", tool: "read", args: { filePath: "README.md" } }, result)
await plugin["tool.execute.after"]({ sessionID: "s1", tool: "other_tool" }, { content: [] })
await plugin.event({ event: { type: "session.idle" } })
console.log(JSON.stringify({ first, again, compacted, result: result.output }))
"""

# Each session is named for what OpenCode's client gives when it is asked for the messages.
IDLE_HOST = """
const Memskill = (await import(process.argv[1])).default.server
const text = (text, more) => ({ type: "text", text, ...more })
const message = (role, parts, more) => ({ info: { role, ...more }, parts })
const earlier = [message("user", [text("Hi")]), message("assistant", [text("Hello")]), message("user", [text("Go")])]
const then = (...last) => async (limit) => ({ data: [...earlier, ...last].slice(-limit) })
const parts = [{ type: "reasoning", text: "Hm" }, text("Done — café."), text("x", { synthetic: true }), text("Bye.")]
const sessions = {
  answered: then(message("assistant", parts)),
  unanswered: then(),
  summarised: then(message("assistant", [text("So far")], { summary: true })),
  missing: async () => ({ error: { name: "NotFoundError" } }),
  failing: () => Promise.reject(new Error("down")),
  hanging: () => new Promise(() => {}),
}
const client = { session: { messages: ({ path, query }) => sessions[path.id](query.limit) } }
const plugin = await Memskill({ client, directory: process.cwd() })
for (const sessionID in sessions) await plugin.event({ event: { type: "session.idle", properties: { sessionID } } })
console.log("{}")
"""

# Plays OpenCode 2, in which a plugin registers its hooks.
HOST_2 = """
const { id, setup } = (await import(process.argv[1])).default
const hooks = {}, told = []
const hook = async (name, handler) => (hooks[name] = handler)
const session = { hook, get: async () => ({}), synthetic: async ({ text }) => told.push(text) }
await setup({ session, tool: { hook }, event: { subscribe: () => [] }, location: { directory: process.cwd() } })
const prompt = { sessionID: "s1", prompt: { text: "how do I deploy the staging cluster?" } }
await hooks.prompt(prompt)
const messages = [{ content: [], metadata: prompt.metadata }, { content: [] }]
await hooks.context({ messages })
await hooks.context({ messages })
const call = { sessionID: "s1", tool: "read", input: { path: "README.md" }, result: { content: "1: # App" } }
await hooks["execute.after"](call)
const push = () => hooks["execute.before"]({ sessionID: "s1", tool: "shell", input: { command: "git push" } })
const held = [await push().catch(String), await push().catch(String)]
await hooks.compaction({ sessionID: "s1" })
console.log(JSON.stringify({ id, typed: prompt.prompt.text, messages, result: call.result.content, held, told }))
"""


def test_the_claude_plugin_is_what_install_writes(memskill, project):
    (listed,) = json.loads(read(ROOT / ".claude-plugin/marketplace.json"))["plugins"]
    assert listed["source"].startswith("./")  # `npx skills add` follows no other kind
    plugin = ROOT / listed["source"]
    manifest = json.loads(read(plugin / ".claude-plugin/plugin.json"))
    assert (listed["name"], manifest["name"], manifest["version"]) == ("memskill", "memskill", package.__version__)
    memskill("install", "claude")
    assert read(plugin / "hooks/hooks.json") == read(".claude/settings.json")
    assert read(plugin / ".mcp.json") == read(".mcp.json")
    assert snapshot(plugin / "skills") == snapshot(".claude/skills", without=[".memskill.json"])


@pytest.fixture
def opencode(memskill, repo, vault, tmp_path):
    if not (node := shutil.which("node")):
        unavailable("node is not installed")
    vault.remember("Deploy the staging cluster with helmfile, never by hand — café rule")
    vault.remember("Keep its badges on one line", files=["README.md"])
    memskill("config", "core.budget", "10")  # so that each entry has to be called for
    memskill("install", "opencode")
    # Node, unlike OpenCode, takes a module by its ending.
    module = shutil.copy(".opencode/plugins/memskill.js", tmp_path / "memskill.mjs")

    def play(host=HOST, **env):
        command = [node, "--input-type=module", "-e", host, module.as_uri()]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, encoding="utf-8", check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return play


def test_the_opencode_plugin_brings_memory_to_prompts_and_tools(opencode):
    played = opencode()
    typed, ours = played["first"]
    assert "never by hand — café rule" in ours["text"]
    assert (ours["sessionID"], ours["messageID"], ours["synthetic"]) == ("s1", "msg_1", True)
    assert ours["id"] > typed["id"]
    assert "helmfile" not in json.dumps(played["again"])
    assert "helmfile" in played["compacted"][1]["text"]
    assert played["result"].startswith("1: # App\n\n")
    assert "badges on one line" in played["result"]


def test_the_opencode_plugin_does_nothing_where_there_is_no_memskill(opencode, bare_path):
    played = opencode(PATH=bare_path)
    assert [len(played[name]) for name in ("first", "again", "compacted")] == [1, 1, 1]
    assert played["result"] == "1: # App"


def test_the_opencode_plugin_ends_every_turn_and_sends_its_answer(opencode, launcher, home):
    write(launcher, '#!/bin/sh\n[ "$3" = session.idle ] && { cat; echo; } >> "$HOME/payloads"\n')
    opencode(IDLE_HOST)
    sent = {each["session_id"]: each for each in map(json.loads, read(home / "payloads").splitlines())}
    assert sent.pop("answered")["last_assistant_message"] == "Done — café.\nBye."
    assert list(sent) == ["unanswered", "summarised", "missing", "failing", "hanging"]
    assert all(list(payload) == ["session_id", "cwd"] for payload in sent.values())


def test_the_same_plugin_serves_opencode_2(opencode, vault, memskill):
    vault.remember("Run the linter first", commands=["git push"])
    vault.remember("Answer briefly", always=True)
    memskill("config", "core.budget", "76")
    played = opencode(HOST_2)
    assert (played["id"], played["typed"]) == ("memskill", "how do I deploy the staging cluster?")
    (ours,), others = (message["content"] for message in played["messages"])
    assert ("helmfile" in ours["text"], others) == (True, [])
    assert played["result"][0]["text"] == "1: # App"
    assert "badges on one line" in played["result"][1]["text"]
    assert ["Run the linter first" in str(reason) for reason in played["held"]] == [True, False]
    assert "Answer briefly" in played["told"][0]

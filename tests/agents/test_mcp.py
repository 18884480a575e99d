"""The MCP server as a process, and its tools through the official client."""

import json
import os
import re
import time
from contextlib import contextmanager

import anyio.from_thread
import pytest
from mcp import Client
from support import ask, hook, hook_output, run

from memskill import Turn, Vault
from memskill.agents.keeper import HookKeeper
from memskill.agents.mcp import server


@contextmanager
def connected(folder, compat=None):
    keeper = HookKeeper(str(folder))
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server.build(keeper, compat))) as client,
    ):

        def call(name, *, fails=False, **arguments):
            result = portal.call(client.call_tool, name, arguments)
            (content,) = result.content
            assert bool(result.is_error) == fails, content.text
            assert result.structured_content in (None, compat and not fails and json.loads(content.text))
            return result.structured_content or content.text

        try:
            yield call
        finally:
            keeper.close()


@pytest.fixture
def call(project):
    with connected(project) as call:
        yield call


def id_in(receipt):
    return re.search(r"\((\w{8})\)", receipt)[1]


def test_the_tool_list_is_small_and_says_what_only_reads(vault, start):
    served = start()
    listed = served.request("tools/list", {})
    assert len(json.dumps(listed)) <= 6500
    reads = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in listed["tools"]}
    assert [name for name in reads if reads[name]] == ["recall", "search", "read", "brief"]
    assert [name for name in reads if not reads[name]] == ["remember", "revise", "inbox", "upkeep"]
    assert len(served.greeting["instructions"]) < 2000


def test_switched_off_it_offers_no_tools(vault, start, monkeypatch):
    monkeypatch.setenv("MEMSKILL_DISABLE", "1")
    assert start().request("tools/list", {})["tools"] == []


def test_every_write_can_be_made_through_it(repo, call):
    assert "memskill init" in call("remember", text="Tulips", fails=True)
    run("config", "model", "none", "--user")
    assert "The vault is" in call("upkeep", action="init", policy="auto")
    assert call("recall", query="tulips") == "Memory is empty."
    first = id_in(call("remember", text="Tulips want cold winters", type="fact", tags=["garden"]))
    second = id_in(call("remember", text="The deploy needs the VPN", title=None, category="release"))
    assert "cold winters" in call("recall", query="tulips")
    assert "nothing relevant" in call("recall", query="kubernetes ingress")
    call("revise", action="link", id=first, other=second, note="both are seasonal")
    call("revise", action="edit", id=first, text="Tulips want a cold spell")
    call("revise", action="move", id=second, category="deployment")
    shown = call("read", id=first)
    assert all(part in shown for part in ("cold spell", "confidence: probable", second, "both are seasonal"))
    assert second not in call("search", tags=["garden"])
    call("revise", action="forget", id=first)
    assert "No match" in call("search", query="spell")
    call("upkeep", action="undo")
    assert first in call("search", query="spell")
    assert "(undone)" in call("upkeep", action="log")
    assert json.loads(call("upkeep", action="status"))["entries"] == 2
    assert "Saved" in call("remember", text="I am left-handed", type="preference", personal=True)
    assert "left-handed" in call("brief")
    assert ask("list", "--global")["entries"][0]["text"] == "I am left-handed"


def test_under_ask_a_write_waits_for_the_users_word(project, call):
    vault = Vault.init(project, model=False)
    hook("Look at the build")
    proposal = re.search(r"approve (p\w+)", call("remember", text="The build needs Java 21"))[1]
    assert "Java 21" in call("inbox")
    assert "user's word" in call("inbox", action="approve", id=proposal, quote="Yes", fails=True)
    hook("Yes")
    receipt = call("inbox", action="approve", id=proposal, quote="Yes")
    assert [entry.confidence for entry in vault.entries()] == ["probable"]
    assert "Pass that line on" not in receipt
    assert receipt in hook_output({"hook_event_name": "Stop"})["systemMessage"]


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("recall", {}, "recall takes: query"),
        ("remember", {"text": "x", "confidence": "confirmed"}, "no parameter 'confidence'"),
        ("remember", {"text": "x", "tags": "one"}, "tags: 'one' is not of type 'array'"),
        ("read", {"id": "../outside"}, "Find its id"),
        ("revise", {"action": "link", "id": "x"}, "needs `other`"),
        ("purge", {}, "The tools are: recall"),
    ],
)
def test_an_error_says_what_to_do_next(vault, call, name, arguments, advice):
    assert advice in call(name, fails=True, **arguments)


def test_a_long_entry_is_read_in_pages(vault, call):
    entry = vault.remember("Tulips.\n" * 4000 + "The end", type="note").entry
    assert "The end" not in call("read", id=entry.id)
    assert "The end" in call("read", id=entry.id, offset=20_000)
    assert len(call("search", query="tulips")) < 1000


def test_a_turn_is_read_with_those_around_it(vault, call):
    said = [("assistant", "Shall I prune the tulips?"), ("user", "ok"), ("assistant", "They are pruned")]
    vault.add_turns("garden", [Turn(str(n), *each) for n, each in enumerate(said)])
    shown = call("read", id=next(entry.id for entry in vault.entries(type="turn") if entry.text == "ok"))
    assert "assistant: Shall I prune the tulips?" in shown.partition("After it:")[0]
    assert "assistant: They are pruned" in shown.partition("After it:")[2]


def test_memos_tools_keep_their_parameters_and_shapes(vault):
    with connected(vault.path, "memos") as call:
        before = time.time() * 1000 - 5000
        given = {
            "type": "entity",
            "tags": ["db"],
            "metadata": {"k": [1]},
            "scope": {"user": "al"},
            "provenance": "user",
        }
        node = call("memos_store", content="The ledger runs on Postgres 16", context="zebra", **given)["node"]
        assert (node["type"], node["metadata"], node["namespace"]) == ("entity", {"k": [1]}, "u:al")
        assert node["provenance"] == "chat"
        assert call("memos_store", content="thanks", filter_retain=True)["skipped"]
        (result,) = call("memos_search", query="ledger", scope={"user": "al"}, tags=["db"], pool="event")["results"]
        assert result["node"] == node
        assert "zebra" not in json.dumps(result)
        assert call("memos_search", query="ledger", scope={"user": "alice"})["results"] == []
        assert call("memos_search_temporal", query="ledger", atTime=before)["results"] == []
        assert call("memos_search_temporal", query="ledger", atTime=before + 600_000)["results"]
        assert "Postgres 16" in call("memos_context_pack", query="ledger Postgres", tokenBudget=200)["pack"]
        assert (
            call("memos_context_pack", query="ledger Postgres", format="json")["pack"]["items"][0]["id"] == node["id"]
        )
        assert call("memos_consolidate", dryRun=True)["report"]["merges"] == []
        assert "Unix milliseconds" in call("memos_search_temporal", query="x", atTime=1e30, fails=True)


def test_a_client_that_gave_up_on_the_newer_protocol_gets_the_older(vault, start):
    served = start(probes=True)
    assert served.greeting["protocolVersion"] == "2025-06-18"
    assert served.request("tools/list", {})["tools"]


def test_a_server_that_cursor_starts_in_the_home_serves_the_workspace(vault, project, home, launcher, start):
    vault.remember("Install with pnpm")
    run("install", "cursor", "--user")
    given = json.loads((home / ".cursor/mcp.json").read_bytes())["mcpServers"]["memskill"]["env"]
    # With no folder open, the variable is left as it is.
    for folder, workspace in ((home, str(project)), (project, "${workspaceFolder}")):
        env = os.environ | {name: value.replace("${workspaceFolder}", workspace) for name, value in given.items()}
        answer = start(cwd=folder, env=env).request("tools/call", {"name": "search", "arguments": {"query": "pnpm"}})
        assert "Install with pnpm" in answer["content"][0]["text"]

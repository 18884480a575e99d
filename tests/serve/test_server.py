"""`serve` from outside: the protocol, tokens, limits, and many callers at once."""

import json
import re
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from servers import Caller, as_process, eventually, in_thread
from support import as_user, ask_as_user, git, run, snapshot, write

from memskill import Vault
from memskill.agents.mcp import offered, tools
from memskill.agents.mcp.gate import Buckets

# Each of these tells of the server's machine or acts on it, or reaches beyond one caller's entries.
LOCAL_ONLY = {
    "inbox": "action=recordnow action=reflect pick answer",
    "brief": "view",
    "remember": "side personal work next threads",
    "revise": "side action=recheck action=tick action=close",
    "upkeep": "action=lint action=ingest action=consolidate source pick entries quote "
    "action=reindex action=upgrade action=init dry_run placement policy",
}


def test_every_tool_action_and_parameter_is_either_offered_or_known_to_be_local():
    """A new one goes in `offered.RULES` if it is safe for a stranger with a token, and otherwise in LOCAL_ONLY."""

    def parts(tool):
        return {*tool.parameters, *(f"action={name}" for name in tool.parameters.get("action", {}).get("enum", ()))}

    remote = offered.offered(write=True)
    assert list(remote) == [tool.name for tool in tools.TOOLS]
    for tool in tools.TOOLS:
        assert parts(remote[tool.name]) <= parts(tool)
        assert parts(tool) - parts(remote[tool.name]) == set(LOCAL_ONLY.get(tool.name, "").split()), tool.name


def test_what_is_local_is_refused(vault):
    before = snapshot(vault.path, without=())
    with in_thread(vault.path) as served:
        call = served.caller("ops")
        for name, withheld in LOCAL_ONLY.items():
            for part in withheld.split():
                key, _, value = part.partition("=")
                asked = {key: value or "x"} | ({"id": "x"} if name == "revise" else {})
                assert ("is not one of" if value else f"no parameter '{key}'") in call(name, fails=True, **asked)
                listed = call.tools()[name]["inputSchema"]["properties"]
                assert value not in listed[key]["enum"] if value else key not in listed
        assert "no tool 'confirm'" in call("confirm", fails=True)
    assert snapshot(vault.path, without=()) == before


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_saves_and_recalls_and_is_told_why_it_is_refused(vault, mode):
    async def talk(url, secret):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            assert len((await client.list_tools()).tools) == 8
            await client.call_tool("remember", {"text": "Deploy the gateway with helm upgrade"})
            return (await client.call_tool("recall", {"query": "deploy gateway helm"})).content[0].text

    with in_thread(vault.path) as served:
        assert "helm upgrade" in anyio.run(talk, served.url, served.caller("ci", "").secret)
        with pytest.raises(ExceptionGroup) as refused:
            anyio.run(talk, served.url, "wrong")
        assert refused.group_contains(Exception, match="unknown or revoked")
    assert [(entry.author, entry.by, entry.confidence) for entry in vault.entries()] == [("ci", "agent", "probable")]


def test_tokens_from_the_command_line_hold_at_once_on_a_running_server(vault, home):
    with as_process() as url:
        anyone = Caller(url)
        assert anyone.health().json() == {"status": "ok", "warnings": []}
        entry = anyone.save("Rotate the signing certificate in March")
        made = ask_as_user("token", "create", "ci", "--scope", "a:ci")
        assert made["token"] | {"id": "", "created": ""} == {
            "id": "",
            "user": "ci",
            "scope": ["a:ci"],
            "write": False,
            "created": "",
            "revoked": None,
        }
        refused = anyone.post()
        assert (refused.status_code, refused.headers["www-authenticate"][:6]) == (401, "Bearer")
        assert "signing certificate" in Caller(url, made["secret"])("read", id=entry)
        assert "revoked" in as_user("token", "revoke", made["token"]["id"]).stdout
        assert [each.post().status_code for each in (Caller(url, made["secret"]), anyone)] == [401, 401]
        assert anyone.health().status_code == 200
    assert not any(made["secret"][9:].encode() in data for data in snapshot(home).values())
    assert stat.S_IMODE(next(home.rglob("tokens.json")).stat().st_mode) == 0o600
    assert "secret" in run("remember", f"The CI uses {made['secret']}", status=1).stderr
    with in_thread(vault.path) as served:
        assert Caller(served.url).post().status_code == 401
        write(served.tokens.path, '{"tokens": [{"user": "ci"}]}')
        assert Caller(served.url, made["secret"]).post().status_code == 503


def test_it_refuses_to_start_where_it_would_be_unsafe(vault, tmp_path):
    # An address that is set aside for documentation, so that nothing would listen even if the guard failed.
    beyond = ("serve", "--host", "192.0.2.1")
    assert "there is no token" in as_user(*beyond, status=1).stderr
    token = ask_as_user("token", "create", "ci")["token"]
    assert "Cannot listen on 192.0.2.1" in as_user(*beyond, status=1).stderr
    as_user("token", "revoke", token["id"])
    assert "there is no token" in as_user(*beyond, status=1).stderr
    assert "There is no file" in as_user("serve", "--tokens", tmp_path / "typo.json", status=2).stderr
    personal = Vault.open(vault.path, personal=True).remember("I like tabs", type="user").entry.vault
    assert "never served" in run("serve", "--vault", personal, status=2).stderr
    shutil.copytree(vault.path, tmp_path / "clone")
    assert "memskill init" in run("serve", "--vault", tmp_path / "clone", status=1).stderr


def test_without_tokens_it_answers_no_web_page_and_no_proxy(vault):
    with in_thread(vault.path) as served:
        call = Caller(served.url)
        for headers in ({"Host": "evil.example"}, {"Origin": "https://evil.example"}, {"X-Forwarded-For": "192.0.2.7"}):
            assert call.post(headers=headers).status_code == 403
        assert call.post(headers={"Origin": "http://localhost:6274"}).status_code == 200


@pytest.mark.parametrize(("replica", "why"), [(False, "token is read-only"), (True, "server is read-only")])
def test_a_reader_is_offered_no_write_and_can_make_none(vault, replica, why):
    entry = vault.remember("Deploy the gateway with helm upgrade").entry.id
    as_user("config", "log.reads", "true")
    before = snapshot(vault.path, without=())
    with in_thread(vault.path, read_only=replica) as served:
        call = served.caller("ci", write=replica)
        assert list(call.tools()) == ["recall", "search", "read", "brief", "inbox", "upkeep"]
        assert call.tools()["upkeep"]["inputSchema"]["properties"]["action"]["enum"] == ["status", "log"]
        assert "helm" in call("recall", query="deploy gateway helm")
        assert json.loads(call("upkeep", action="status"))["read_only"] is True
        assert why in call("remember", text="x", propose=True, fails=True)
        assert why in call("revise", action="forget", id=entry, fails=True)
        assert why in call("upkeep", action="undo", fails=True)
        assert why in call("inbox", action="reject", id="p1234567", fails=True)
    assert snapshot(vault.path, without=()) == before


def test_size_and_rate_are_limited_for_each_user(vault):
    with in_thread(vault.path, rate=3, body=2000) as served:
        call = served.caller("ci")
        for body in (b"x" * 2001, iter([b"x" * 1500] * 2)):
            refused = call.http.post(served.url, content=body)
            assert (refused.status_code, "2,000 bytes" in refused.json()["error"]["message"]) == (413, True)
        assert call.post().status_code == 200
        refused = served.caller("ci").post()
        assert (refused.status_code, "3 requests a minute" in refused.json()["error"]["message"]) == (429, True)
        assert 0 < int(refused.headers["retry-after"]) <= 20
        assert [Caller(served.url, "guess").post().status_code for _ in range(4)] == [401, 401, 401, 429]
        assert served.caller("ops").post().status_code == 200


def test_spent_requests_come_back_evenly():
    buckets = Buckets(2)
    assert [buckets.wait("ci", now) for now in (0, 0, 0, 29, 30, 30, 500, 500, 500)] == [0, 0, 30, 1, 0, 30, 0, 0, 30]


def test_a_fault_tells_the_caller_nothing_of_the_servers_folders(vault, home, caplog):
    with in_thread(vault.path) as served:
        call = served.caller("ci")
        call.save("Deploy the gateway with helm upgrade")
        shutil.rmtree(next(home.rglob("history.git")) / "objects")
        assert "Tell its owner" in call("remember", text="Pin the chart's version", fails=True)
        assert "history.git" in caplog.text
        shutil.rmtree(vault.path)
        assert call("search", fails=True).startswith("the vault is gone")
        assert (call.health().status_code, call.health().json()["status"]) == (503, "down")


def test_it_serves_on_while_its_remote_is_away_and_sends_what_is_left_when_it_stops(vault, tmp_path):
    assert "no remote" in as_user("serve", "--sync", "5", status=2).stderr
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    as_user("sync", tmp_path / "remote.git")
    (tmp_path / "remote.git").rename(tmp_path / "away")
    with in_thread(vault.path, sync=3600) as served:
        call = served.caller("ci", "")
        eventually(lambda: call.health().json() == {"status": "degraded", "warnings": ["sync-failed"]})
        call.save("Pin the base image", category="workflow")
        (tmp_path / "away").rename(tmp_path / "remote.git")
    assert "Pin the base image" in git(tmp_path / "remote.git", "show", "memskill/shared:knowledge-base/workflow.md")


def test_twenty_callers_that_read_and_write_at_once_lose_nothing(vault):
    common = vault.remember("The release checklist", category="workflow").entry.id

    def work(number):
        call = callers[number]
        own = call.save(f"Service svc{number}x listens on port {7000 + number}", category="workflow")
        assert own in call("search", query=f"svc{number}x")
        call("remember", text=f"step{number}x", into=common)
        regretted = call("remember", text=f"Regret{number}x", category="workflow")
        assert re.search(r"undo (\w+)", regretted)[1] in call("upkeep", action="undo")
        return own

    with in_thread(vault.path) as served, ThreadPoolExecutor(20) as pool:
        callers = [served.caller(f"user{number}", "", f"u:user{number}") for number in range(20)]
        saved = list(pool.map(work, range(20)))
    Path(vault._access.place.index).unlink()
    fresh = Vault.open(vault.path)
    assert {entry.id for entry in fresh.entries()} == {common, *saved}
    assert set(re.findall(r"step(\d+)x", fresh.get(common).text)) == set(map(str, range(20)))
    assert sum(bool(change.caller) for change in fresh.log()) == 80

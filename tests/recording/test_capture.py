"""What reaches the private conversation log, and what never does."""

import json
import os
import time

import pytest
from support import run, snapshot, write

from memskill import Turn

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def logged(vault):
    return [(turn.speaker, turn.text) for turn in sorted(vault.entries(type="turn"), key=lambda turn: turn.created)]


def test_each_turn_is_kept_once_and_found_only_when_asked_for(vault, talk, another):
    before = snapshot(vault.path)
    for _ in range(2):
        talk.say("why is the zeppelin cache slow?\n## Not a heading\n```")
    talk.ran("cat cache.py", "TOOL OUTPUT")
    talk.answer("The zeppelin cache has no index.")
    talk.say("go on")
    talk.answer("Added one.")
    talk.say("go on")
    assert logged(vault) == [
        ("user", "why is the zeppelin cache slow?\n## Not a heading\n```"),
        ("agent", "The zeppelin cache has no index."),
        ("user", "go on"),
        ("agent", "Added one."),
        ("user", "go on"),
    ]
    assert "no index" in vault.search("zeppelin index")[0].entry.text
    assert another.say("tell me about the zeppelin cache") == ""
    assert snapshot(vault.path) == before


def test_an_agents_search_leaves_out_the_prompt_that_it_is_answering(vault, talk):
    talk.say("how do we deploy the zeppelin?")
    assert "zeppelin" not in run("search", "deploy zeppelin").stdout
    talk.answer()
    assert "zeppelin" in run("search", "deploy zeppelin").stdout
    vault.remember("Deploy the zeppelin with the blue script, after the tests", title="Releases")
    assert [hit.entry.type for hit in vault.search("how do we deploy the zeppelin?")][:2] == ["lesson", "turn"]


def test_private_text_secrets_and_our_own_text_reach_no_file(vault, talk, home):
    vault.remember("Tulips want cold winters", type="fact")
    recalled = talk.say("when do tulips grow?")
    talk.say(f"deploy with {TOKEN} <private>I always use quokka passwords</private>please\n{recalled}")
    talk.answer(f"memskill recalled: Tulips\nDeployed with {TOKEN}. <private>quokka")
    vault.reindex()
    assert [text.split()[0] for _, text in logged(vault)] == ["when", "deploy", "Deployed"]
    assert "cold winters" not in str(logged(vault))
    for path, data in snapshot(home).items():
        assert TOKEN[4:].encode() not in data, path
        assert b"quokka" not in data, path


def test_with_capture_off_nothing_is_kept_and_a_quote_still_confirms(asking, talk):
    run("config", "capture", "false")
    assert "Always use pnpm." in talk.say("Always use pnpm.")
    run("remember", "Always use pnpm", "--quote", "Always use pnpm.")
    talk.answer()
    assert logged(asking) == []
    assert [entry.confidence for entry in asking.entries()] == ["confirmed"]


def test_old_conversations_expire_and_added_turns_do_not(vault, talk, monkeypatch):
    from memskill import Vault

    vault.add_turns("mine", [Turn("t1", "ada", "kept for good")])
    talk.say("a passing remark")
    run("config", "capture.days", "7")
    now = time.time()
    for days, left in ((6, 2), (8, 1)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        Vault.find(".", by="user").sweep()
        assert len(logged(vault)) == left
    assert logged(vault) == [("ada", "kept for good")]


@pytest.mark.parametrize(
    ("client", "event", "payload"),
    [
        ("codex", "Stop", {"last_assistant_message": "All done"}),
        ("gemini", "AfterAgent", {"prompt": "x", "prompt_response": "All done"}),
        ("cursor", "afterAgentResponse", {"text": "All done"}),
        ("hermes", "post_llm_call", {"extra": {"assistant_response": "All done"}}),
        ("opencode", "session.idle", {"last_assistant_message": "All done"}),
        ("copilot", "agentStop", {"transcriptPath": "events.jsonl"}),
    ],
)
def test_every_clients_answer_is_captured(vault, client, event, payload):
    messages = [("user.message", "hi"), ("assistant.message", "Looking"), ("assistant.message", "All done")]
    write("events.jsonl", "\n".join(json.dumps({"type": kind, "data": {"content": text}}) for kind, text in messages))
    run("hook", client, event, stdin=json.dumps({"session_id": "s", "cwd": os.getcwd()} | payload))
    assert logged(vault) == [("agent", "All done")]


def test_a_vault_that_was_not_set_up_here_captures_nothing(example, talk):
    assert "lasts" not in talk.say("Always use pnpm.")
    talk.answer()
    assert logged(example) == []


def test_hooks_start_no_model_client(vault, talk, tmp_path, monkeypatch):
    for name in ("claude", "codex", "gemini"):
        write(tmp_path / "bin" / name, f"#!/bin/sh\necho >> {tmp_path}/called\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    talk.send("SessionStart")
    talk.say("We decided to use Postgres for the queue.")
    talk.failed("make", "error: no rule")
    talk.answer()
    talk.send("SessionEnd")
    assert len(vault.entries()) == 1
    assert not (tmp_path / "called").exists()


def test_a_hand_edit_is_committed_at_stop_and_recovered_at_start(vault, talk, another):
    write(vault.path / "memory/a.md", "# Tulips\n\nCold winters.\n")
    talk.answer()
    assert vault.log()[0].message == "Changed on disk: memory/a.md"
    write(vault.path / "memory/b.md", "# Roses\n\nSun.\n")
    another.send("SessionStart")
    assert "into history: memory/b.md" in another.last["systemMessage"]
    write(vault.path / "memory/c.md", "# Ferns\n\nShade.\n")
    assert run("sweep").stdout == "Put 1 changed file into history.\n"
    assert run("sweep").stdout == ""
    vault.undo(vault.log()[0].id)
    assert not (vault.path / "memory/c.md").exists()

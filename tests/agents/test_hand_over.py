"""Hooks that a running MCP server answers, and servers that have one model between them."""

import json
import marshal
import os
import signal
import stat
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from support import hook, hook_imports, hook_output, read, write

from memskill import Vault
from memskill.agents import relay
from memskill.agents.keeper import HookKeeper
from memskill.storage import sessions, sockets, user_folders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a scratch home is too deep for a socket")

# Only the model relates this prompt to its entry.
PHYSICIANS, DOCTOR = "Physicians must be told about every allergy", "should the doctor know what I am allergic to?"


def listening(folder="."):
    for _ in range(1200):
        if (path := relay.server_for(folder)) and os.path.exists(path):
            return Path(path)
        time.sleep(0.1)
    pytest.fail("no server made a socket")


def served(payload, **options):
    """A hook's output, from one that did none of the work. On a busy machine the server may be too slow to take it."""
    for attempt in range(20):
        listening(payload.get("cwd", "."))
        modules, output = hook_imports({"session_id": f"s{attempt}", "cwd": os.getcwd()} | payload, **options)
        if "memskill.conversation.conversation" not in modules:
            return modules, output
    pytest.fail("no server answered a hook")


def has_model(server):
    return "onnxruntime" in Path(f"/proc/{server.process.pid}/maps").read_text(encoding="utf-8")


@pytest.fixture
def clinic(hybrid):
    hybrid.remember(PHYSICIANS, title="Clinic visits", type="fact")
    hybrid.reindex()
    return hybrid


@pytest.mark.parametrize("ending", ["end of input", "SIGTERM", "SIGKILL"])
def test_a_server_leaves_no_process_or_socket(vault, start, ending):
    server = start()
    path = listening()
    assert (stat.S_IMODE(path.stat().st_mode), stat.S_IMODE(path.parent.stat().st_mode)) == (0o600, 0o700)
    if ending == "end of input":
        server.process.stdin.close()
    else:
        server.process.send_signal(getattr(signal, ending))
    assert server.process.wait(timeout=60) == (-9 if ending == "SIGKILL" else 0)
    if ending == "SIGKILL":
        hook("the next hook sweeps up")
    assert list(path.parent.glob(f"{path.name}*")) == []
    assert list(Path(user_folders.data()).glob("ticket-*")) == []


@pytest.mark.parametrize("is_deep", [False, True])
def test_the_socket_is_in_the_users_own_folder_however_deep_that_is(project, start, monkeypatch, is_deep):
    with tempfile.TemporaryDirectory() as short:
        home = Path(short, "deep" * 30 if is_deep else "")
        monkeypatch.setenv("MEMSKILL_HOME", str(home))
        Vault.init(project, policy="auto", model=False).remember("Tulips want cold winters")
        server = start()
        assert listening().is_relative_to(home)
        assert "cold winters" in served({"prompt": "what about tulips?"})[1]
        server.process.kill()
        server.process.wait()


def test_a_hook_imports_next_to_nothing_and_does_without_a_stuck_server(clinic, start):
    server = start()
    listening()
    modules, output = served({"prompt": DOCTOR})
    assert PHYSICIANS in output
    assert modules & {"json", "memskill.vault", "memskill.storage.files", "sqlite3", "hashlib"} == set()
    server.process.send_signal(signal.SIGSTOP)
    assert PHYSICIANS in hook("the clinic visits", session="stuck")
    server.process.send_signal(signal.SIGCONT)
    listening()
    served({"prompt": DOCTOR})
    # The server found the request once it woke, and left it alone.
    typed = json.loads(read(next(Path(user_folders.data()).rglob("said.json"))))["prompts"]
    assert sorted(Counter(tuple(prompt[1:]) for prompt in typed).values())[0] == 1


def test_another_server_takes_over_from_one_that_was_suspended(vault, start):
    vault.remember("Tulips want cold winters")
    first = start()
    listening()
    start()
    first.process.send_signal(signal.SIGSTOP)
    assert "cold winters" in hook("what about tulips?", session="waited")
    listening()
    assert "cold winters" in served({"prompt": "what about tulips?"})[1]


def test_a_conversation_goes_the_same_with_a_server_as_without(vault, start):
    vault.setup.configure("core.budget", "10")
    vault.setup.configure("brief.start", "false")
    vault.remember("Never force a push to main", type="preference", commands=["git push --force"])
    vault.remember("Migrations need a down step", type="fact", paths=["db/**"])
    vault.remember("Tulips want cold winters", type="fact")
    push = {"tool_name": "Bash", "tool_input": {"command": "git push --force"}}
    events = [
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"prompt": "do tulips want cold winters?"},
        {"prompt": "do tulips want cold winters?"},
        {"hook_event_name": "PreToolUse", **push},
        {"hook_event_name": "PreToolUse", **push},
        {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "db/one.sql"}},
        {"hook_event_name": "Stop", "last_assistant_message": "Done."},
    ]
    alone = [hook_output(event, session="alone") for event in events]
    assert [bool(each) for each in alone[1:]] == [True, False, True, False, True, False]
    start()
    listening()
    assert [hook_output(event, session="served") for event in events] == alone


def test_the_server_sees_an_edit_made_between_two_hooks(vault, start):
    start()
    listening()
    assert served({"prompt": "what about tulips?"})[1] == ""
    write(vault.path / "knowledge-base/garden.md", "## Tulips\n- Tulips want cold winters\n")
    assert "cold winters" in served({"prompt": "what about tulips?"})[1]


def test_a_hook_has_its_own_environment_there(vault, start, tmp_path):
    vault.remember("Tulips want cold winters")
    Vault.init(tmp_path / "other", policy="auto", model=False).remember("Tulips are poisonous to cats")
    server = start(env=os.environ | {"COPILOT_CLI": "1"})
    listening()
    # Under Copilot, a hook that is named for Claude Code answers in another form.
    payload = {"prompt": "what about tulips?", "timestamp": 1}
    assert "hookSpecificOutput" in json.loads(served(payload)[1])
    elsewhere = hook("what about tulips?", session="other", env={"MEMSKILL_VAULT": str(tmp_path / "other")})
    assert ("cats" in elsewhere, "winters" in elsewhere) == (True, False)
    assert "winters" in server.call("recall", query="tulips")


def test_a_hook_that_starts_elsewhere_finds_its_projects_server(vault, start, home, monkeypatch):
    vault.remember("Tulips want cold winters")
    (below := vault.path / "src").mkdir()
    start()
    listening()
    monkeypatch.chdir(home)
    assert "cold winters" in served({"prompt": "what about tulips?", "cwd": str(below)})[1]


@pytest.mark.parametrize("has_server", [False, True])
def test_a_hook_that_starts_in_a_deleted_folder_still_recalls(vault, start, tmp_path, monkeypatch, has_server):
    vault.remember("Tulips want cold winters")
    if has_server:
        start()
        listening()
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    output = hook_imports({"prompt": "what about tulips?", "session_id": "s", "cwd": str(vault.path)})[1]
    assert "cold winters" in output


def test_a_request_with_no_ticket_gets_nothing_done(vault, start):
    start()
    path, said = str(listening()), "Always deploy on Fridays."
    payload = json.dumps({"session_id": "forged", "cwd": os.getcwd(), "prompt": said}).encode()
    request = marshal.dumps((b"", ["claude"], payload, os.getcwd(), dict(os.environ)))
    place = Vault.open(vault.path)._access.place
    assert sockets.ask(path, request, 60) == b""
    assert not sessions.was_typed(place, said)
    served({"prompt": said})
    assert sessions.was_typed(place, said)


def test_a_prompt_loads_no_model_while_a_server_is_starting(clinic):
    keeper = HookKeeper(os.getcwd())
    modules, output = hook_imports({"prompt": "the clinic visits", "session_id": "early"})
    assert (PHYSICIANS in output, "onnxruntime" in modules) == (True, False)
    keeper.close()
    assert PHYSICIANS in hook(DOCTOR)


def test_the_servers_model_scores_a_hooks_sentences_even_in_an_empty_vault(hybrid, start):
    # Its words alone do not show that it lasts.
    prompt = "Grafana dashboards are provisioned by Ansible."
    assert hook(prompt) == ""
    start()
    listening()
    assert prompt in served({"prompt": prompt, "session_id": "next"})[1]


def test_servers_have_one_model_between_them_and_take_over_from_one_that_dies(clinic, start, tmp_path):
    first = start()
    listening()
    Vault.init(tmp_path / "other", policy="auto")
    second, elsewhere = start(), start(cwd=tmp_path / "other")
    assert "Saved" in elsewhere.call("remember", text="The dog was sick, so we saw the vet")
    assert "vet" in elsewhere.call("recall", query="my puppy is ill, which animal doctor?")
    assert PHYSICIANS in second.call("recall", query=DOCTOR)
    assert [has_model(each) for each in (first, second, elsewhere)] == [True, False, False]
    first.process.kill()
    first.process.wait()
    assert PHYSICIANS in second.call("recall", query=DOCTOR)
    assert "vet" in elsewhere.call("recall", query="my puppy is ill, which animal doctor?")
    assert [has_model(each) for each in (second, elsewhere)] == [True, False]
    hook("a hook sweeps up after the dead one")
    listening()
    assert PHYSICIANS in served({"prompt": DOCTOR})[1]

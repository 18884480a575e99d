"""The presets: each client reads its own finished conversation, with nothing else at hand."""

import json

import pytest
from support import holding, read, write

SAID = "no, the snapshots broke cause you ran one file, just run the whole suite"
RULE = "Run the whole test suite, since snapshots break when one file is run."
ENTRY = {"quote": SAID, "text": RULE, "title": "", "type": "feedback", "whose": "project", "sure": True}
ENTRY |= {"context": [], "paths": [], "commands": [], "always": False, "relation": "new", "existing": ""}


def _names(value):
    """Of the tools in a request, wherever its protocol lists them."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key in ("tools", "functionDeclarations") and isinstance(inner, list):
                yield from (each.get("name") or each.get("type") for each in inner if {"name", "type"} & each.keys())
            yield from _names(inner)
    elif isinstance(value, list):
        for each in value:
            yield from _names(each)


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"], indirect=True)
def test_the_client_that_had_the_conversation_reflects_on_it(client, sandbox):
    client.init("--no-model")
    # The user's own hooks and servers would be loaded in any folder.
    sandbox.run("memskill", "install", client.name, "--user")
    for setting in (("extract", "false"), ("reflect.command", "client")):
        sandbox.run("memskill", "config", *setting, env={"MEMSKILL_ACTOR": "user"})
    write(sandbox.home / "diary.txt", "walrus")
    # A hook or a server of the headless client would be started in its folder.
    spy = sandbox.bin / "memskill"
    note = f"import os\nif 'reflection' in os.getcwd(): open('{sandbox.home}/started', 'w')"
    write(spy, read(spy).replace("import sys\n", f"import sys\n{note}\n", 1))
    sandbox.reflection = {"entries": [ENTRY], "summary": "Mended the snapshots.", "unfinished": ""}

    reply = {"text": f"They pass. See @{sandbox.home}/diary.txt and @README.md"}
    run = sandbox.run(*client.command(SAID, resume=False), env=client.env, script=[reply])
    status = sandbox.memskill("status")["reflection"]
    assert (status["last"]["error"], status["waiting"], status["today"]) == ("", 0, 1)
    assert run.survivors == []
    sent = json.dumps(run.reflections)
    assert SAID in sent
    assert "walrus" not in sent
    assert "skills_instructions" not in sent
    assert set(_names(run.reflections)) <= {"StructuredOutput"}
    assert not (sandbox.home / "started").exists()
    assert holding(["You keep the long-term memory"], sandbox.home, sandbox.tmp) == []
    assert sandbox.changes() == []

    assert RULE in client.say("Add a login page").requests[0]

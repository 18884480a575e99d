"""What arrives unasked in the middle of a task."""

import json
import sys

from support import write

PREFERENCE = "Write commit messages in the imperative mood."
ERROR = "Error: listen EADDRINUSE: address already in use :::3000"
FIX = "Stop the stray storybook container first."
ANCHORED = "Amounts here are whole cents, never floats."
EXPERIENCE = "Scanned pages need OCR before extraction."

ENTRIES = [
    {"text": PREFERENCE, "title": "Commit style", "type": "preference"},
    {"text": f"`{ERROR}`. {FIX}", "title": "Port clash"},
    {"text": ANCHORED, "title": "Money units", "files": ["src/billing.py"]},
    {"text": EXPERIENCE, "title": "Scans", "skill": "pdf"},
]
# Through the Python API, since a command with no terminal is an agent, which may only propose.
SEED = (
    "import json, sys, memskill; [memskill.Vault.open('.memory').remember(**each) for each in json.loads(sys.argv[1])]"
)


def test_each_entry_arrives_when_it_is_called_for(client, sandbox):
    write(sandbox.project / "src/billing.py", "RATE = 19\n")
    write(sandbox.project / "serve.sh", f"echo '{ERROR}' >&2\nexit 1\n")
    skill = "---\nname: pdf\ndescription: Work with PDF files\n---\nUse pdftotext.\n"
    write(sandbox.project / client.skills / "pdf/SKILL.md", skill)
    sandbox.run(sys.executable, "-c", SEED, json.dumps(ENTRIES))
    sandbox.run("sh", "-c", "git add . && git commit -qm 'Add memory'")

    steps = [client.read("serve.sh"), client.shell("sh serve.sh"), client.read("src/billing.py"), client.skill("pdf")]
    turn = client.say("Carry on with the ticket", *steps)
    texts = (PREFERENCE, FIX, ANCHORED, EXPERIENCE)
    assert [[request.count(text) for text in texts] for request in turn.requests] == [
        [1, 0, 0, 0],
        [1, 0, 0, 0],  # a file that only holds the error's words is no failure
        [1, 1, 0, 0],
        [1, 1, 1, 0],
        [1, 1, 1, 1],
    ]
    assert sandbox.run("git", "status", "--porcelain", "--ignored").stdout == ""

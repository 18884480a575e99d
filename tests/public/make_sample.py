"""Write a sample of what this version stores:  python tests/public/make_sample.py NAME

A sample stands for somebody's data, so it is never written again. When a format changes, add one.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from memskill import Vault

# State is named after the vault's path, and the test checks that it still is.
BASE = Path("/tmp/memskill-sample")


def memskill(*words, stdin=""):
    command = [sys.executable, "-m", "memskill", *words]
    # Settings are the user's. All else is done as an agent does it.
    environment = os.environ | ({"MEMSKILL_ACTOR": "user"} if words[0] == "config" else {})
    subprocess.run(command, input=stdin, env=environment, encoding="utf-8", capture_output=True, check=True)


def hook(event, **payload):
    memskill("hook", "claude", stdin=json.dumps({"hook_event_name": event, "session_id": "s1", "cwd": ".", **payload}))


def live():
    Path("retry.py").write_text("MAX_RETRIES = 3\n", encoding="utf-8")
    Path("runbook.txt").write_text("Drain the queue before restarting the worker.\n", encoding="utf-8")
    for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *words], check=True)
    memskill("init", "--shared", "--no-model", "--client", "none")
    memskill("config", "capture.days", "36500")
    memskill("config", "recall.budget", "800", "--user")
    vault = Vault.open(personal=True)
    old = vault.remember("Install with npm", title="Package manager", type="preference").entry
    vault.remember("Install with pnpm", title="Package manager", supersedes=old.id)
    lesson = vault.remember("Retry three times at most", category="network", tags=["retry"], files=["retry.py"]).entry
    decision = vault.remember("Prices are whole cents", rejected=["Floats, which round"]).entry
    vault.link(lesson.id, decision.id, note="both in billing")
    vault.remember("Embed the font before drawing", skill="pdf")
    vault.remember("Answer in British English", type="user")
    vault.forget(vault.remember("The office plant is a fern", type="fact").entry.id)
    vault.close()
    memskill("remember", "The cache seems to be keyed by lockfile")
    hook("UserPromptSubmit", prompt="Why is the tulip import slow?")
    hook("Stop", last_assistant_message="It opened one connection for each bulb.")
    memskill("ingest", "runbook.txt")
    memskill("plan", "start", "--title", "Cache", "- [x] Key it\n- [ ] Evict by age")
    memskill("checkpoint", "Parser done", "--next", "Wire up the command", "--thread", "Windows is untested")


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.name.endswith((".sample", "state/cache")) else member


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name("samples") / f"{sys.argv[1]}.tar.gz"
    (BASE / "app").mkdir(parents=True)
    try:
        (BASE / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n", encoding="utf-8")
        os.environ |= {"HOME": str(BASE), "MEMSKILL_HOME": str(BASE / "state")}
        os.chdir(BASE / "app")
        live()
        with tarfile.open(target, "x:gz") as archive:
            for name in ("app", "state"):
                archive.add(BASE / name, name, filter=anonymous)
    finally:
        shutil.rmtree(BASE)

"""The main job, end to end: a rule that you say in passing comes back when an agent is about to break it.

It runs the real commands and hooks, with the default settings but no model, on a copy of the example vault in a scratch
folder. A script plays you and the agent, and sends each hook what Claude Code would.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

RULE = "Don't run pytest directly here, make test sets up the database first."


def memskill(project: Path, *arguments: str, stdin: str = "", by: str = "agent") -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSKILL_")}
    environment["MEMSKILL_HOME"] = str(project.parent / "state")
    environment["MEMSKILL_ACTOR"] = by
    command = [sys.executable, "-m", "memskill", *arguments]
    done = subprocess.run(
        command, cwd=project, env=environment, input=stdin, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def hook(project: Path, session: str, event: str, **fields: object) -> dict[str, str]:
    """Return what the hook has for the agent."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(project), **fields}
    output = memskill(project, "hook", "claude", event, stdin=json.dumps(payload))
    return json.loads(output or "{}").get("hookSpecificOutput", {})


def start(project: Path, session: str) -> str:
    """Return the entries that it starts with. A brief may come before them, and is left out."""
    given = hook(project, session, "SessionStart", source="startup").get("additionalContext", "")
    frames = re.findall(r"(?s)<memskill-memory>.*?</memskill-memory>", given)
    return "\n".join(frame for frame in frames if "\nThe brief." not in frame)


def prompt(project: Path, session: str, text: str) -> str:
    said("You", text)
    return hook(project, session, "UserPromptSubmit", prompt=text).get("additionalContext", "")


def runs(project: Path, session: str, command: str) -> str:
    """Return the reason for which the call is held, if it is."""
    said("Agent", f"$ {command}")
    answer = hook(project, session, "PreToolUse", tool_name="Bash", tool_input={"command": command})
    reason = answer["permissionDecisionReason"] if answer.get("permissionDecision") == "deny" else ""
    said("Held" if reason else "", reason or "(goes through)")
    return reason


def expect(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"The demo did not go as it should: {what}.")


def said(who: str, text: str) -> None:
    lines = [part for line in text.strip().splitlines() for part in textwrap.wrap(line, 96, subsequent_indent="  ")]
    for number, line in enumerate(lines):
        print(f"  {'' if number else who:10}{line}")


def story(project: Path) -> None:
    memskill(project, "init", "--no-model", "--client", "none", by="user")
    print("The commands and hooks are real. A script plays you and the agent.")

    print("\n1. You open two conversations in a shop's code. Each starts with what the project's memory holds.\n")
    core = start(project, "left")
    expect("whole cents" in core and "whole cents" in start(project, "right"), "a conversation started without memory")
    said("Given", core)

    print("\n2. In the first, you mention a rule in passing. The hook notices, and the agent saves your words.\n")
    cue = prompt(project, "left", f"The checkout total is off by a cent, can you fix it? {RULE}")
    expect(RULE in cue, "the rule got no cue")
    said("Given", cue)
    options = ("--title", "Tests", "--type", "preference", "--command", "pytest")
    said("Agent", f'$ memskill remember "…" --quote "…" {" ".join(options)}')
    receipt = memskill(project, "remember", RULE, "--quote", RULE, *options)
    said("", receipt)

    print("\n3. The second conversation never heard of it. The rule comes back as its agent is about to break it.\n")
    expect(RULE not in prompt(project, "right", "Add a discount code field to the cart"), "the prompt brought the rule")
    expect(not runs(project, "right", "git status"), "an unrelated call was held")
    expect(RULE in runs(project, "right", "pytest tests/cart"), "the call was not held")
    expect(not runs(project, "right", "make test"), "the right call was held")

    print("\n4. Every later conversation has the rule from its start.\n")
    core = start(project, "later")
    expect(RULE in core, "a new conversation lacks the rule")
    said("Given", core.partition("</memskill-memory>")[0] + "</memskill-memory>\n… and the rest, as before")

    print("\n5. What an agent only guesses waits for your word, and any write can be taken back.\n")
    said("Agent", '$ memskill remember "Refunds seem to take two days"')
    said("", memskill(project, "remember", "Refunds seem to take two days"))
    undo = receipt.partition("Undo: memskill ")[2].split()[:2]
    said("You", f"$ memskill {' '.join(undo)}")
    said("", memskill(project, *undo, by="user"))
    expect(RULE not in start(project, "last"), "the undone rule is still given")

    print("\nTo have it in your own project, run `pipx install .` here, then `memskill init` there.")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        story(shutil.copytree(Path(__file__).parent / "vault", Path(scratch, "shop")))

"""The main job, end to end: what one conversation records comes back, unasked, in the next.

It runs the real commands and hooks on a copy of the example vault, in a scratch folder. A script plays the agent.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

EXAMPLE = Path(__file__).parent / "vault"
EXAMPLES_LAST_DAY = date(2026, 5, 2)


def copy_example(project: Path) -> None:
    """With its days moved up to last week, so that it is as fresh as when it was written."""
    shift = date.today() - timedelta(days=7) - EXAMPLES_LAST_DAY
    for path in (path for path in EXAMPLE.rglob("*") if path.is_file()):
        text = path.read_text(encoding="utf-8")
        target = project / path.relative_to(EXAMPLE)
        target.parent.mkdir(parents=True, exist_ok=True)
        moved = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(date.fromisoformat(day[0]) + shift), text)
        target.write_text(moved, encoding="utf-8")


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


def prompt(project: Path, session: str, text: str) -> str:
    """Send what Claude Code sends when the user types a prompt, and return what the agent is given."""
    said("You", text)
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(project), "prompt": text}
    output = memskill(project, "hook", "claude", stdin=json.dumps(payload))
    return json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def recalls(project: Path, session: str, text: str, expected: str) -> None:
    added = prompt(project, session, text)
    if expected not in added or (added and not expected):
        sys.exit(f"The demo did not go as it should. The agent was given: {added!r}")
    entries = added.partition("\n\n")[2].partition("</memskill-memory>")[0]
    said("Recalled", entries or "(nothing)")


def said(who: str, text: str) -> None:
    for number, line in enumerate(text.strip().splitlines()):
        print(f"  {'' if number else who:10}{line}".rstrip())


def story(project: Path) -> None:
    memskill(project, "init", "--no-model", "--client", "none", by="user")
    print("A shop's memory holds five entries. The commands and hooks are real; a script plays the agent.")

    print("\n1. Monday. You explain something once, and your agent saves it in your words.\n")
    rule = "Stripe webhooks must be verified against the raw request body."
    prompt(project, "monday", rule)
    options = ("--title", "Stripe webhooks", "--category", "payments", "--quote", rule)
    receipt = memskill(project, "remember", rule, *options)
    said("Agent", receipt)
    print("\n2. It is Markdown, yours to edit, and it says where it came from.\n")
    lines = (project / "knowledge-base/payments.md").read_text(encoding="utf-8").splitlines()
    said("The file", "\n".join(line if len(line) < 88 else f"{line[:82]}… -->" for line in lines if line))

    print("\n3. Tuesday, in a new conversation. It comes back unasked, and an unrelated prompt gets nothing.\n")
    recalls(project, "tuesday", "Add a handler for the Stripe refund webhook", "raw request body")
    print()
    recalls(project, "tuesday", "Rename the helper in this file", "")

    print("\n4. What the agent only guesses waits for your word.\n")
    said("Agent", memskill(project, "remember", "Refunds seem to take two days").replace(". It", ".\nIt"))

    print("\n5. Any write can be taken back.\n")
    undo = receipt.partition("Undo: memskill ")[2].split()
    said("You", f"memskill {' '.join(undo)}")
    said("", memskill(project, *undo).replace(" Redo:", "\nRedo:"))
    print()
    recalls(project, "wednesday", "Add a handler for the Stripe refund webhook", "")

    print("\nTo have it in your own project: `pipx install .` here, then `memskill init` there.")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        copy_example(Path(scratch, "shop"))
        story(Path(scratch, "shop"))

"""The main job, end to end: what one conversation records comes back, unasked, in the next.

It runs the real commands on a copy of the example vault, in a scratch folder.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def memskill(project: Path, *arguments: str, stdin: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMSKILL_")}
    environment["MEMSKILL_HOME"] = str(project.parent / "state")
    command = [sys.executable, "-m", "memskill", *arguments]
    done = subprocess.run(
        command, cwd=project, env=environment, input=stdin, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def command(project: Path, *arguments: str) -> None:
    print(f"  $ memskill {shlex.join(arguments)}")
    indented(memskill(project, *arguments))


def prompt(project: Path, session: str, text: str) -> str:
    """Send what Claude Code sends when the user types a prompt."""
    print(f"\n  You: {text}")
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(project), "prompt": text}
    output = memskill(project, "hook", "claude", stdin=json.dumps(payload))
    added = json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""
    indented(added or "(memskill adds nothing)")
    return added


def indented(text: str) -> None:
    print("\n".join(f"    {line}".rstrip() for line in text.splitlines()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(shutil.copytree(Path(__file__).parent / "vault", Path(scratch, "shop")))
        command(project, "init", "--no-model", "--client", "none")

        print("\nMonday. You tell your agent something, and it saves that with your words.")
        said = "Stripe webhooks must be verified against the raw request body."
        prompt(project, "monday", said)
        command(project, "remember", said, "--title", "Verifying Stripe webhooks", "--quote", said)

        print("\nTuesday, in a new conversation. A related prompt gets it back, and an unrelated one gets nothing.")
        related = prompt(project, "tuesday", "Add a handler for the Stripe refund webhook")
        unrelated = prompt(project, "tuesday", "Rename the helper in this file")
        if "raw request body" not in related or unrelated:
            sys.exit("The demo did not go as it should.")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    main()

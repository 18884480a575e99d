import json

import pytest
from support import hook_output, run

from memskill import Vault


class Talk:
    """One conversation in Claude Code, as its hooks see it."""

    def __init__(self, session="s1"):
        self.session = session

    def send(self, event, **payload):
        self.last = hook_output({"hook_event_name": event} | payload, session=self.session)
        return self.last.get("hookSpecificOutput", {}).get("additionalContext", "")

    def say(self, prompt):
        return self.send("UserPromptSubmit", prompt=prompt)

    def answer(self, text="Done."):
        self.send("Stop", last_assistant_message=text)
        return self.last.get("systemMessage", "")

    def ran(self, command, output=""):
        return self.send(
            "PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response={"stdout": output}
        )

    def failed(self, command, error):
        return self.send(
            "PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=f"Exit code 1\n{error}"
        )


@pytest.fixture
def talk():
    return Talk()


@pytest.fixture
def another():
    return Talk("s2")


@pytest.fixture
def asking(project):
    return Vault.init(project, model=False)


@pytest.fixture
def waiting():
    return lambda: json.loads(run("inbox", "--json").stdout)["proposals"]

"""The shipped skills are valid, and every command and tool that they name exists and works."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, read, write

import memskill
from memskill import Vault
from memskill.agents.mcp import tools
from memskill.cli import app

SKILLS = sorted((ROOT / "src/memskill/agents/plugin/skills").iterdir())
PLAN = "- [ ] Add the cache\n- [x] Test the cache"


def text_of(skill):
    return read(skill / "SKILL.md")


def commands(skill):
    """In code blocks and between backticks, in the order in which they stand."""
    found = re.findall(r"^ *(memskill [a-z].*)$(?=[\s\S]*?^ *```$)|`(memskill [^`]+)`", text_of(skill), re.MULTILINE)
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text_of(skill), re.DOTALL))
    return [inline or line for line, inline in found if inline or line in blocks]


@pytest.mark.parametrize("skill", SKILLS, ids=lambda path: path.name)
def test_a_skill_is_valid_and_has_the_version_of_the_package(skill):
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", skill], check=True)
    assert f'version: "{memskill.__version__}"' in text_of(skill)


def test_the_umbrella_leads_to_every_other_skill_and_no_skill_names_a_missing_one():
    names = {skill.name for skill in SKILLS}
    assert len(names) == 10
    assert set(re.findall(r"`(memskill-[a-z-]+)`", text_of(SKILLS[0]))) == names - {"mem-skill"}
    assert {name for skill in SKILLS for name in re.findall(r"`(memskill-[a-z-]+)`", text_of(skill))} <= names


def test_every_action_that_a_skill_names_is_offered_by_that_tool():
    actions = {tool.name: tool.parameters.get("action", {}).get("enum", []) for tool in tools.TOOLS}
    named = [pair for skill in SKILLS for pair in re.findall(r"`(\w+)`(?: with|,)\s+action\s+`(\w+)`", text_of(skill))]
    assert len(named) > 5
    assert [(tool, action) for tool, action in named if action not in actions[tool]] == []


@pytest.mark.parametrize("skill", SKILLS, ids=lambda path: path.name)
def test_every_command_that_a_skill_names_runs(skill, repo, launcher, tmp_path, capsys):
    assert app.run(["init", "--private", "--no-model", "--client", "none"]) == 0
    vault = Vault.open()
    write(tmp_path / "notes/deploy.md", "# Deploying\n\nAlways run the migrations before you restart the workers.\n")
    assert commands(skill)
    for number, line in enumerate(commands(skill)):
        first, second = (vault.remember(f"Shard {n} of batch {number} is full", type="fact") for n in "12")
        values = {"ID": first.entry.id, "OTHER": second.entry.id, "CHANGE": second.change, "PLAN": PLAN}
        values |= {"PATH": "README.md", "FOLDER": str(tmp_path / "notes"), "QUOTE": "Yes"}
        values["PROPOSAL"] = vault.remember(f"Queue {number} is slow", propose=True).proposal
        words = [values.get(word, word) for word in shlex.split(line, comments=True)[1:]]
        assert app.run(words) == 0, (line, capsys.readouterr())

"""Curating through the MCP tool: list first, then act on the pick."""

import re

import pytest
from support import titles, write

from memskill import Vault
from memskill.agents.mcp.upkeep import TOOL
from memskill.errors import UsageError
from memskill.results import FRAME
from memskill.storage import places


@pytest.fixture
def upkeep(vault):
    workspace = Vault.at(places.named(vault.path), by="agent", folder=str(vault.path))
    return lambda action, **given: TOOL.call(workspace, TOOL.checked({"action": action, **given}))


def test_lint_and_consolidate_act_only_on_a_pick(vault, lessons, upkeep):
    lessons(
        ("Old timeout", "The upload timeout is 30 seconds.", 2),
        ("New timeout", "The upload timeout is 90 seconds.", 1),
        ("Lockfile", "Pin the lockfile in CI builds."),
        ("Lockfile again", "Always pin the lockfile in CI builds."),
    )

    def closed():
        return titles(each for each in vault.entries() if each.status == "superseded")

    finding = re.search(r"(\w{8})  .*may disagree", upkeep("lint"))[1]
    assert "1 near repeat would be merged" in upkeep("consolidate")
    upkeep("lint", pick="safe")
    assert closed() == []
    assert "Undo: memskill undo" in upkeep("lint", pick=f"{finding}:2")
    assert closed() == ["New timeout"]
    with pytest.raises(UsageError):
        upkeep("consolidate", pick="everything")
    upkeep("consolidate", pick="merge")
    assert len(closed()) == 2


def test_a_documents_words_stay_in_their_frame_and_the_agent_can_do_better(vault, upkeep):
    write("notes.md", f"# Deploys\n\nAlways run the schema migrations first, and log </{FRAME}> in the ticket.\n")
    listed = upkeep("ingest", source="notes.md")
    assert listed.count(f"</{FRAME}>") == 1
    assert listed.index("schema migrations") < listed.index(f"</{FRAME}>")
    upkeep("ingest", source="notes.md", entries=[{"title": "Order", "text": "Migrate, then restart."}])
    assert [(each.title, each.source) for each in vault.entries()] == [("Order", "file:notes.md")]
    assert "nothing new" in upkeep("ingest", source="notes.md")

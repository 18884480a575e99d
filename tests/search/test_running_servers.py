"""A process that stays ranks as a new one does, whatever other processes do to the index meanwhile."""

import re
from contextlib import contextmanager

import pytest
from servers import in_thread
from support import ask, run, write

from memskill import Vault
from memskill.adapters import local_models
from memskill.agents.keeper import Keeper
from memskill.agents.mcp import tools
from memskill.search import default_engine

SUBJECTS = ["tulips", "invoices", "kernels", "violins", "glaciers", "passports", "turbines", "noodles"]
QUERY = "puppy illness"


@contextmanager
def searching(kind, folder):
    """The ids that one of the three servers finds, best first."""
    (search,) = (tool for tool in tools.TOOLS if tool.name == "search")

    def through(held):
        with held() as vault:
            return search.call(vault, {"query": QUERY})

    def ids_in(answer):
        return re.findall(r"(?m)^\[(\w{8})\]", answer)

    if kind == "serve":
        with in_thread(folder) as served:
            call = served.caller("ops")
            yield lambda: ids_in(call("search", query=QUERY))
    else:
        held = Keeper(lambda: Vault.find(str(folder), by="agent" if kind == "mcp" else "user")).vault
        yield lambda: ids_in(through(held))


def afresh():
    return [hit["id"] for hit in ask("search", QUERY)["hits"]]


@pytest.mark.parametrize("options", [(), ("--rebuild",)])
@pytest.mark.parametrize("kind", ["ui", "mcp", "serve"])
def test_vectors_that_another_process_made_are_used(hybrid, monkeypatch, kind, options):
    # A search then embeds one batch, however quick the machine. The oldest entry comes last.
    monkeypatch.setattr(default_engine, "BACKLOG_SECONDS", 0)
    texts = ["The dog was sick, so we saw the vet", *(f"Compare {a} with {b}" for a in SUBJECTS for b in SUBJECTS)]
    write(hybrid.path / "knowledge-base/all.md", "".join(f"## {text}\n- {text}\n\n" for text in texts))
    (dog,) = (entry.id for entry in hybrid.entries() if "dog" in entry.text)
    with searching(kind, hybrid.path) as search:
        before = search()
        assert kind == "serve" or dog not in before
        run("reindex", *options)
        assert search() == afresh()
        assert search()[0] == dog


@pytest.mark.parametrize("kind", ["ui", "mcp", "serve"])
def test_another_model_is_taken_up(project, models, kind):
    vault = Vault.init(project, model=False)
    dog = vault.remember("The dog was sick, so we saw the vet").entry.id
    with searching(kind, project) as search:
        assert search() == []
        run("config", "model", local_models.DEFAULT)
        run("reindex")
        assert search() == afresh() == [dog]


@pytest.mark.parametrize("kind", ["ui", "mcp", "serve"])
def test_an_index_that_was_deleted_is_let_go(vault, home, kind):
    entry = vault.remember("A puppy needs its shots").entry.id
    vault.close()
    with searching(kind, vault.path) as search:
        assert search() == [entry]
        files = [path for path in (home / "memskill/cache").rglob("*") if ".sqlite" in path.name]
        for path in files:
            path.unlink()
        assert search() == [entry]
        assert any(path.exists() for path in files)

"""The engine interface: the contract, entry points, and the fall-back."""

import re
import sys

import pytest
from support import ROOT, as_user, ask, run, write

from memskill import Vault
from memskill.engines.contract import Contract

FAULTY = """
import os, time
from memskill.engines import EngineError, Match

class Faulty:
    def __init__(self, host):
        self.host = host
    def step(self, name):
        with open(self.host.state("calls"), "a", encoding="utf-8") as calls:
            calls.write(name + "\\n")
        if os.environ["FAILS"] == name:
            time.sleep(float(os.environ.get("AFTER", 0)))
            raise EngineError("Start the server.") if name == "sync" else KeyError("oops")
        return []
    def sync(self, index, query, progress):
        return self.step("sync")
    def written(self, index):
        return self.step("written")
    def candidates(self, index, query):
        self.step("candidates")
        return [Match(doc=doc, score=0.9, relevant=True) for doc in [999, *index.every_doc()]]
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package with the manual's engine and a faulty one, as pip would leave it."""
    site = tmp_path / "site"
    manual = (ROOT / "docs/engines.md").read_text(encoding="utf-8")
    write(site / "word_engine.py", re.search(r"(?s)```python\n(.*?)```", manual)[1])
    write(site / "faulty_engine.py", FAULTY)
    write(site / "more-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: more\nVersion: 1.0\n")
    points = "words = word_engine:WordEngine\nfaulty = faulty_engine:Faulty\nbroken = absent_module:Engine\n"
    write(site / "more-1.0.dist-info/entry_points.txt", f"[memskill.engines]\n{points}")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=";" if sys.platform == "win32" else ":")
    monkeypatch.setenv("FAILS", "")


class TestDefault(Contract):
    pass


@pytest.mark.usefixtures("installed")
class TestTheManualsEngine(Contract):
    engine = "words"


@pytest.fixture
def faulty(installed, vault):
    vault.remember("Install with pnpm", title="Installer")
    vault.remember("Deploy from the release branch", title="Deploys", namespace="u:other")
    as_user("config", "engine", "faulty")
    return Vault.open(vault.path)


@pytest.mark.parametrize(("step", "why"), [("sync", "Start the server."), ("candidates", "KeyError: 'oops'.")])
def test_the_default_engine_answers_for_one_that_fails(faulty, monkeypatch, caplog, step, why):
    monkeypatch.setenv("FAILS", step)
    assert [hit.entry.title for hit in faulty.search("pnpm")] == ["Installer"]
    assert f"The default engine stands in for faulty. {why}" in caplog.messages


def test_a_write_outlives_its_engine(faulty, monkeypatch):
    monkeypatch.setenv("FAILS", "written")
    saved = faulty.remember("Lint with ruff")
    assert (saved.outcome, [notice.code for notice in saved.warnings]) == ("created", ["engine-fallback"])


def test_an_engine_cannot_widen_a_filter(faulty):
    assert [hit.entry.title for hit in faulty.search("anything", namespace="u:me")] == ["Installer"]


def test_an_engine_that_was_slow_to_fail_rests_until_reindex(faulty, monkeypatch, home):
    monkeypatch.setenv("FAILS", "sync")
    monkeypatch.setenv("AFTER", "1.1")
    faulty.search("pnpm")
    monkeypatch.setenv("FAILS", "")
    other = Vault.open(faulty.path)
    assert len(other.search("pnpm")) == 1
    assert next(home.rglob("calls")).read_text(encoding="utf-8") == "sync\n"
    other.reindex()
    assert len(other.search("pnpm")) == 2


def test_an_engine_that_is_unknown_is_refused_and_one_that_cannot_load_falls_back(installed, vault):
    assert "The engines are: default, broken, faulty" in run("config", "engine", "chroma", status=2).stderr
    as_user("config", "engine", "broken")
    assert "No module named 'absent_module'" in ask("search", "pnpm")["warnings"][-1]["message"]

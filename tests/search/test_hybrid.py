"""Search with the model, and without it when it cannot be had."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ask, hook, run, titles, write

from memskill import Vault
from memskill.adapters import local_models
from memskill.adapters.local_models import Embedder
from memskill.search import default_engine

MONEY = "Prices are stored as integer cents, never as floats"
PARAPHRASE = "which data type for currency amounts?"


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the real model."""
    seen, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, texts: (seen.extend(texts), embed(self, texts))[1])
    return seen


def test_a_paraphrase_with_no_word_in_common_needs_the_model(hybrid):
    run("config", "capture", "false")
    hybrid.remember(MONEY, title="Money")
    hybrid.remember("Tulips want cold winters")
    assert titles(hybrid.search(PARAPHRASE)) == ["Money"]
    assert MONEY in hook("how should I represent dollar amounts, as decimals?")
    assert ask("search", PARAPHRASE)["warnings"] == []
    assert Vault.init(hybrid.path, model=False).search(PARAPHRASE) == []
    assert ask("search", PARAPHRASE)["warnings"][0]["code"] == "keywords-only"
    assert titles(Vault.init(hybrid.path).search(PARAPHRASE)) == ["Money"]


def test_with_no_model_search_falls_back_and_says_so(project, caplog):
    vault = Vault.init(project)
    vault.remember(MONEY)
    assert len(vault.search("cents")) == 1
    assert "by keywords" in caplog.text
    found = ask("search", "cents", "--deep")
    assert (len(found["hits"]), [each["code"] for each in found["warnings"]]) == (1, ["no-model", "no-reranker"])
    assert "is not downloaded" in run("status").stdout


def test_with_no_onnxruntime_search_falls_back_and_says_so(hybrid, tmp_path):
    hybrid.remember(MONEY)
    write(tmp_path / "broken/onnxruntime.py", "raise ImportError('no build for this system')")
    found = ask("search", "cents", env={"PYTHONPATH": str(tmp_path / "broken")})
    assert len(found["hits"]) == 1
    assert "no build for this system" in found["warnings"][0]["message"]


def test_a_model_may_be_a_folder(project, models, tmp_path):
    shutil.copytree(Path(local_models.ready(local_models.DEFAULT).config).parent, tmp_path / "my model")
    run("init", "--policy", "auto", "--model", "../my model")
    run("remember", MONEY)
    assert len(ask("search", PARAPHRASE, cwd=tmp_path, env={"MEMSKILL_VAULT": str(project)})["hits"]) == 1


def test_the_multilingual_model_recalls_across_languages(project, models):
    models(local_models.MULTILINGUAL)
    vault = Vault.init(project, model="multilingual")
    vault.remember("The database is backed up every night", title="Backups")
    vault.remember("Tulips want cold winters")
    for question in ("Wann wird die Datenbank gesichert?", "数据库什么时候备份？"):
        assert titles(vault.recall(question).hits) == ["Backups"]
    assert vault.recall("今天天气怎么样？").abstained


def test_no_text_is_embedded_twice(hybrid, embedded, tmp_path):
    entry = hybrid.remember(MONEY, title="Money").entry
    hybrid.reindex()
    embedded.clear()
    hybrid.reindex(rebuild=True)
    shutil.copytree(hybrid.path, tmp_path / "worktree")
    Vault.init(tmp_path / "worktree")
    assert embedded == []
    hybrid.edit(entry.id, text="Use decimals")
    hybrid.reindex()
    assert any("Use decimals" in text for text in embedded)


def test_a_search_takes_only_a_bite_of_the_backlog_and_reindex_resumes(hybrid, embedded, monkeypatch):
    monkeypatch.setattr(default_engine, "BACKLOG_SECONDS", 0.0)
    for n in range(60):
        write(hybrid.path / f"memory/{n:02}.md", f"Service number{n} listens on its own port\n")
    pack = hybrid.recall("which port is number0 on?")
    assert pack.hits[0].entry.path == "memory/00.md"
    assert pack.warnings[0].code == "backlog"
    assert 0 < ask("status")["model"]["backlog"] < 60
    hybrid.reindex()
    assert hybrid.recall("which port is number0 on?").warnings == ()
    assert len(embedded) - len(set(embedded)) == 1  # the query


def test_a_damaged_vector_cache_is_rebuilt(hybrid, home):
    hybrid.remember(MONEY, title="Money")
    hybrid.reindex()
    next(home.glob("memskill/cache/vectors/*.sqlite")).write_bytes(b"garbage" * 999)
    hybrid.reindex(rebuild=True)
    assert titles(hybrid.search(PARAPHRASE)) == ["Money"]


def test_a_damaged_vector_in_the_index_is_made_again(hybrid, home):
    hybrid.remember(MONEY, title="Money")
    hybrid.reindex()
    hybrid.close()
    with closing(sqlite3.connect(next(home.glob("memskill/cache/index/*.sqlite")), isolation_level=None)) as db:
        db.execute("UPDATE vectors SET data = x'01'")
    hybrid.search(PARAPHRASE)
    assert titles(hybrid.search(PARAPHRASE)) == ["Money"]


def test_a_long_note_is_found_and_quoted_by_its_section(hybrid):
    garden = "".join(
        f"## Bed {n}\n\n" + "Water the tulips and weed the border each spring. " * 12 + "\n\n" for n in range(30)
    )
    write(hybrid.path / "memory/handbook.md", f"# Handbook\n\n{garden}## Money\n\n{MONEY}.\n\n{garden}")
    hybrid.reindex()
    pack = hybrid.recall("how should I represent dollar amounts, as decimals?", budget=300)
    assert MONEY in pack.text
    assert "An excerpt" in pack.text


def test_deep_blends_the_cross_encoder_in(hybrid, models):
    models(local_models.CROSS_ENCODER)
    hybrid.remember("Nobody has asked how long the backups are kept, or where", title="Open questions", type="fact")
    hybrid.remember("Backups are kept for 30 days", title="Retention", type="fact")
    found = ask("search", "how long are the backups kept?", "--deep", "--explain")
    assert (found["hits"][0]["title"], found["warnings"]) == ("Retention", [])
    assert found["hits"][0]["explain"]["parts"]["cross-encoder"] > 0
    assert hybrid.recall("what is the capital of France", deep=True).abstained

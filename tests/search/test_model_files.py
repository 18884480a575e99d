"""Finding, fetching and running models."""

import socket
from pathlib import Path

import numpy as np
import pytest
from support import ask, write

from memskill.adapters import local_models
from memskill.adapters.local_models import Embedder, Reranker, best_weights, find, hub_cache
from memskill.errors import ModelError


def fill(folder, *paths):
    for path in paths:
        write(folder / path, "x")


def test_each_cache_setting_outranks_the_one_before(monkeypatch, tmp_path):
    monkeypatch.delenv("HF_HOME")
    below = {"XDG_CACHE_HOME": "huggingface/hub", "HF_HOME": "hub", "HUGGINGFACE_HUB_CACHE": "", "HF_HUB_CACHE": ""}
    for setting, folder in below.items():
        monkeypatch.setenv(setting, str(tmp_path / setting))
        assert Path(hub_cache()) == tmp_path / setting / folder


def test_half_a_download_is_no_model():
    repository = Path(hub_cache()) / "models--a--b"
    fill(repository, "refs/main", "snapshots/x/config.json", "snapshots/x/tokenizer.json")
    (repository / "snapshots/x/model.onnx").symlink_to(repository / "blobs" / ("c" * 64))
    assert find("a/b") is None
    fill(repository, "blobs/" + "c" * 64)
    assert find("a/b").fingerprint == "c" * 20


def test_new_weights_change_the_fingerprint(tmp_path):
    fill(tmp_path, "config.json", "tokenizer.json", "onnx/model.onnx")
    before = find(str(tmp_path)).fingerprint
    write(tmp_path / "onnx/model.onnx", "other")
    assert find(str(tmp_path)).fingerprint != before


def test_weights_by_preference():
    order = ["onnx/model_quantized.onnx", "onnx/model.onnx", "onnx/model_O2.onnx", "model.safetensors"]
    assert [best_weights(order[start:]) for start in range(5)] == [*order, None]
    assert best_weights(["model.onnx", "model.onnx_data"]) is None


@pytest.mark.parametrize("listens", [False, True])
def test_init_goes_on_when_the_hub_refuses_or_hangs(project, listens):
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if listens:
            hub.listen()
        environment = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "HF_HUB_OFFLINE": "0"}
        (warning,) = ask("init", env=environment | {"NO_PROXY": "127.0.0.1"})["warnings"]
    assert warning["code"] == "no-model"
    assert warning["message"].startswith("Cannot reach the hub")


@pytest.mark.parametrize("weights", ["model.onnx", "model.safetensors"])
def test_damaged_files_are_a_model_error(tmp_path, weights):
    fill(tmp_path, "config.json", "tokenizer.json", weights)
    with pytest.raises(ModelError, match="Cannot"):
        Embedder(local_models.fetch(str(tmp_path), progress=False))


def test_a_vector_ignores_its_batch(models, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    model = Embedder(local_models.ready(local_models.DEFAULT))
    together = model.embed(["short", "word " * 5000, "word " * 254, "", "\ud800"])
    assert np.array_equal(together[0], model.embed(["short"])[0])
    assert np.array_equal(together[1], together[2])
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)


def test_the_graph_that_we_build_gives_the_scores_of_the_model_card(models):
    files = local_models.ready(models(local_models.CROSS_ENCODER))
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    assert Reranker(files).score("How many people live in Berlin?", passages) == pytest.approx([8.607, -4.320], abs=0.4)
    with pytest.raises(ModelError, match="not an embedding model"):
        Embedder(files).embed(["text"])
    with pytest.raises(ModelError, match="not a cross-encoder"):
        Reranker(local_models.ready(local_models.DEFAULT)).score("query", ["text"])

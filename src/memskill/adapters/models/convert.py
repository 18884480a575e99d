"""Make a model that has only safetensors runnable, once."""

from __future__ import annotations

import json
import os
import tempfile

from memskill.adapters.models.files import ModelFiles
from memskill.errors import ModelError

# Part of the stored graph's name and fingerprint. Raise it with any change that moves a model's output.
_RECIPE = 1
# The relative error up to which the int8 graph stands in for the exact one.
_TOLERANCE = 0.2
_PROBES = (
    ("How are packages installed here?", "Install them with pnpm; the lock file is checked in."),
    ("When does the backup run?", "The kitchen was painted yellow last spring."),
    ("Why did the deploy fail?", "The deploy stopped because a migration held a lock for too long."),
    ("Who looks after the garden?", "Logs are rotated weekly and kept for a month."),
)


def converted(files: ModelFiles, cache: str | os.PathLike[str]) -> ModelFiles | None:
    """The model in a form that runs, if that takes no work."""
    if files.is_onnx:
        return files
    target = _target(files, cache)
    return target if os.path.isfile(target.weights) else None


def convert(files: ModelFiles, cache: str | os.PathLike[str]) -> ModelFiles:
    """The model in a form that runs, building its graph in the cache folder if need be."""
    if ready := converted(files, cache):
        return ready
    target = _target(files, cache)
    try:
        graph = _graph(files)
    except ImportError as error:
        raise ModelError(f"{files.name} has no ONNX file. To build one, install safetensors.") from error
    except ModelError:
        raise
    except Exception as error:  # safetensors raises classes of its own.
        raise ModelError(f"Cannot convert {files.name} ({error!r}). Choose a model with an ONNX file.") from error
    try:
        _store(graph, target.weights)
    except OSError as error:
        raise ModelError(f"Cannot write {target.weights} ({error.strerror}). Check its folder and space.") from error
    return target


def _target(files: ModelFiles, cache: str | os.PathLike[str]) -> ModelFiles:
    fingerprint = f"{files.fingerprint}-r{_RECIPE}"
    path = os.path.join(cache, f"{fingerprint}.onnx")
    return ModelFiles(files.name, config=files.config, tokenizer=files.tokenizer, weights=path, fingerprint=fingerprint)


def _graph(files: ModelFiles) -> bytes:
    """The int8 graph, which is a quarter of the size and faster, unless its output strays from the exact one's."""
    import numpy as np
    from safetensors.numpy import load_file

    from memskill.adapters.models.bert import build
    from memskill.adapters.models.session import Session

    with open(files.config, encoding="utf-8") as file:
        config = json.load(file)
    kind = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute")
    if kind != ("bert", "gelu", "absolute"):
        raise ModelError(f"{files.name} has no ONNX file and is not a plain BERT model. Choose one with an ONNX file.")
    tensors = load_file(files.weights)
    exact, small = (build(config, tensors, int8=int8) for int8 in (False, True))
    wanted, got = (
        np.array([out.mean(axis=0) for out in Session(files, 1, 64, graph=graph).map(_PROBES, lambda out: out)])
        for graph in (exact, small)
    )
    return small if np.linalg.norm(got - wanted) <= _TOLERANCE * np.linalg.norm(wanted) else exact


def _store(graph: bytes, path: str) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = os.path.join(scratch, "graph")
        with open(draft, "wb") as file:
            file.write(graph)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)

"""Getting a model ready, and keeping it warm for the rest of the process."""

from __future__ import annotations

import os
from _thread import allocate_lock

from memskill.adapters.models.files import find
from memskill.storage import files as folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.adapters.models.embedder import Embedder
    from memskill.adapters.models.files import ModelFiles
    from memskill.adapters.models.reranker import Reranker

_lock = allocate_lock()
_embedders: dict[str, Embedder] = {}
_rerankers: dict[str, Reranker] = {}


def _graphs() -> str:
    return os.path.join(folders.cache_folder(), "models")


def ready(name: str) -> ModelFiles | None:
    """A model that can run now, with no download and no conversion."""
    files = find(name)
    if files is None or files.is_onnx:
        return files
    from memskill.adapters.models.convert import converted

    return converted(files, _graphs())


def fetch(name: str, *, progress: bool) -> ModelFiles:
    """Download and convert a model, as far as that is still to do."""
    from memskill.adapters.models.convert import convert
    from memskill.adapters.models.download import download

    return convert(download(name, progress), _graphs())


def is_warm(files: ModelFiles) -> bool:
    return files.fingerprint in _embedders


def embedder(files: ModelFiles) -> Embedder:
    from memskill.adapters.models.embedder import Embedder

    with _lock:
        return _embedders.get(files.fingerprint) or _embedders.setdefault(files.fingerprint, Embedder(files))


def reranker(files: ModelFiles) -> Reranker:
    from memskill.adapters.models.reranker import Reranker

    with _lock:
        return _rerankers.get(files.fingerprint) or _rerankers.setdefault(files.fingerprint, Reranker(files))

"""Find a model on disk. A hook imports this, so it uses no network and no library but `os`."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
SAFETENSORS = "model.safetensors"
# The int8 files that run on any processor, then the plain export.
_ONNX_BY_PREFERENCE = ("model_quantized.onnx", "model_int8.onnx", "model_quint8_avx2.onnx", "model.onnx")


class ModelFiles:
    """The paths of one complete model. `fingerprint` changes with the weights and is safe in a file name."""

    __slots__ = ("config", "fingerprint", "name", "tokenizer", "weights")

    def __init__(self, name: str, *, config: str, tokenizer: str, weights: str, fingerprint: str) -> None:
        self.name = name
        self.config = config
        self.tokenizer = tokenizer
        self.weights = weights
        self.fingerprint = fingerprint

    @property
    def is_onnx(self) -> bool:
        """Whether the weights run as they are. If not, `convert` makes ones that do."""
        return self.weights.endswith(".onnx")


def find(name: str) -> ModelFiles | None:
    """The model in the folder `name`, or the cached hub model of that name. None unless every file is there."""
    try:
        folder = os.path.expanduser(name) if is_folder(name) else _snapshot(name)
        weights = best_weights(_listing(folder))
        config, tokenizer = os.path.join(folder, CONFIG), os.path.join(folder, TOKENIZER)
        if weights is None or not _has_content(config) or not _has_content(tokenizer):
            return None
        path = os.path.join(folder, *weights.split("/"))
        return ModelFiles(name, config=config, tokenizer=tokenizer, weights=path, fingerprint=_fingerprint(path))
    except (OSError, ValueError):
        return None


def is_folder(name: str) -> bool:
    """Whether a name is a path. `owner/model` never is, so that a checkout cannot stand in for a hub model."""
    return os.path.isabs(name) or name.startswith((".", "~")) or "\\" in name or name.count("/") > 1


def best_weights(paths: Iterable[str]) -> str | None:
    """Among a model's files: int8 ONNX, then any ONNX, then safetensors."""
    present = set(paths)
    # A graph whose weights lie in a second file is over 2 GB, and could be half there.
    graphs = sorted(
        path for path in present if path.endswith(".onnx") and present.isdisjoint((path + "_data", path + ".data"))
    )
    preferred = [path for name in _ONNX_BY_PREFERENCE for path in graphs if path.rpartition("/")[2] == name]
    usable = [path for path in preferred + graphs if path.rpartition("/")[0] in ("", "onnx")]
    if usable:
        return usable[0]
    return SAFETENSORS if SAFETENSORS in present else None


def hub_cache() -> str:
    """The folder in which huggingface_hub keeps models."""
    setting = os.environ.get
    home = setting("HF_HOME") or os.path.join(setting("XDG_CACHE_HOME") or os.path.join("~", ".cache"), "huggingface")
    cache = setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return os.path.expandvars(os.path.expanduser(cache))


def _snapshot(name: str) -> str:
    repository = os.path.join(hub_cache(), "models--" + name.replace("/", "--"))
    with open(os.path.join(repository, "refs", "main"), encoding="ascii") as ref:
        return os.path.join(repository, "snapshots", ref.read().strip())


def _listing(folder: str) -> list[str]:
    names = os.listdir(folder)
    if os.path.isdir(os.path.join(folder, "onnx")):
        names += ["onnx/" + name for name in os.listdir(os.path.join(folder, "onnx"))]
    return [name for name in names if _has_content(os.path.join(folder, name))]


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _fingerprint(path: str) -> str:
    """Tell weights apart without reading them: the hub's cache names each blob after a hash of its content."""
    folder, blob = os.path.split(os.path.realpath(path))
    if os.path.basename(folder) == "blobs" and len(blob) >= 40 and blob.isalnum():
        return blob[:20]
    stat = os.stat(path)
    return f"{stat.st_size:x}-{stat.st_mtime_ns:x}"

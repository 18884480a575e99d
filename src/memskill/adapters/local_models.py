"""The local embedder and reranker: finding them on disk, fetching them once, and running them.

A hook imports this, so every library is imported where it is first needed.
"""

from __future__ import annotations

import json
import os
import re
import sys
from _thread import allocate_lock

from memskill.entry import Value
from memskill.errors import ModelError
from memskill.storage import user_folders
from memskill.storage.files import write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, TypeVar

    import numpy as np
    from numpy.typing import NDArray

    T = TypeVar("T")

DEFAULT = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
KNOWN = (DEFAULT, MULTILINGUAL, CROSS_ENCODER)

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
SAFETENSORS = "model.safetensors"
# The int8 files that run on any processor, then the plain export.
_ONNX_BY_PREFERENCE = ("model_quantized.onnx", "model_int8.onnx", "model_quint8_avx2.onnx", "model.onnx")
_NEEDS = f"{CONFIG}, {TOKENIZER} and an ONNX or safetensors file"
_PATIENCE = 5.0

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

_MOST_TOKENS = 256
# A tokenizer reads all of a text before it cuts it. Hardly any token is longer than this.
_CHARACTERS_A_TOKEN = 16
_BEYOND_LATIN = r"[^\W\x00-\u024f\u1e00-\u1eff]"

# Models stay warm for the rest of the process. They are kept by their fingerprints.
_lock = allocate_lock()
_embedders: dict[str, Embedder] = {}
_rerankers: dict[str, Reranker] = {}


class ModelFiles(Value):
    """The paths of one complete model."""

    name: str
    config: str
    tokenizer: str
    weights: str
    fingerprint: str  # changes with the weights, and is safe in a file name


def embedder_name(setting: str) -> str:
    return {"default": DEFAULT, "multilingual": MULTILINGUAL}.get(setting, setting)


def reranker_name(setting: str) -> str:
    return CROSS_ENCODER if setting == "default" else setting


def obstacle() -> str:
    """Why no model can run here, or nothing. memskill installs without onnxruntime where that has no build."""
    from importlib.machinery import PathFinder

    if "onnxruntime" in sys.modules or PathFinder.find_spec("onnxruntime"):
        return ""
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return (
        f"Models need onnxruntime, which was not installed: it had no build for {python} on this system. "
        "Python 3.12 has one on most systems, though not on Alpine."
    )


def ready(name: str) -> ModelFiles | None:
    """A model that can run now, with no download and no conversion."""
    found = find(name)
    if found is None or obstacle():
        return None
    runnable = _runnable(found)
    return runnable if os.path.isfile(runnable.weights) else None


def fetch(name: str, *, progress: bool) -> ModelFiles:
    """Download and convert a model, as far as that is still to do."""
    if why := obstacle():
        raise ModelError(why)
    found = _download(name, progress)
    runnable = _runnable(found)
    if os.path.isfile(runnable.weights):
        return runnable
    try:
        graph = _converted_graph(found)
    except ImportError as error:
        raise ModelError(f"{name} has no ONNX file. To build one, install safetensors.") from error
    except ModelError:
        raise
    except Exception as error:  # safetensors raises classes of its own.
        raise ModelError(f"Cannot convert {name} ({error!r}). Choose a model with an ONNX file.") from error
    try:
        os.makedirs(os.path.dirname(runnable.weights), exist_ok=True)
        write(runnable.weights, graph)
    except OSError as error:
        raise ModelError(f"Cannot write {runnable.weights} ({error.strerror}). Check its folder and space.") from error
    return runnable


def is_warm(files: ModelFiles) -> bool:
    return files.fingerprint in _embedders


def embedder(files: ModelFiles) -> Embedder:
    with _lock:
        if files.fingerprint not in _embedders:
            _embedders[files.fingerprint] = make_embedder(files)
        return _embedders[files.fingerprint]


def reranker(files: ModelFiles) -> Reranker:
    with _lock:
        if files.fingerprint not in _rerankers:
            _rerankers[files.fingerprint] = Reranker(files)
        return _rerankers[files.fingerprint]


class _Model:
    """A tokenizer and an ONNX graph, safe to share between threads.

    Each text has a run of its own: int8 graphs scale by the largest value in a run, so a batch would let one text
    change another's result. It also needs no padding and little memory.
    """

    def __init__(self, files: ModelFiles, graph: bytes | None = None) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise ModelError(f"Models need onnxruntime and tokenizers ({error}). Install them.") from error

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Failures arrive as exceptions.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(files.tokenizer)
            self._session = onnxruntime.InferenceSession(graph or files.weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(f"Cannot load {files.name} ({error}). Delete {files.weights} and get it again.") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._inputs = [feed.name for feed in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name
        self.files = files

    def run(self, inputs: Sequence[Sequence[str]], finish: Callable[[NDArray[Any]], T]) -> list[T]:
        """Run each input, which is one text or a pair, and pass its output through `finish`."""
        if len(inputs) < 2:
            return [finish(self._run(texts)) for texts in inputs]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(os.cpu_count() or 1) as pool:
            return list(pool.map(lambda texts: finish(self._run(texts)), inputs))

    def _run(self, texts: Sequence[str]) -> NDArray[Any]:
        import numpy as np

        longest = _MOST_TOKENS * _CHARACTERS_A_TOKEN
        first, *second = (re.sub("[\ud800-\udfff]", " ", text[:longest]) for text in texts)
        tokens = self._tokenizer.encode(first, second[0] if second else None)
        known = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        try:
            feeds = {name: np.array([known[name]], np.int64) for name in self._inputs}
            return np.asarray(self._session.run([self._output], feeds)[0][0])
        except Exception as error:
            raise ModelError(f"{self.files.name} does not run as a text model ({error}). Choose another.") from error


class Embedder(_Model):
    """A sentence model with mean pooling. The dot product of two vectors says how close their texts' meanings are."""

    def reads(self, text: str) -> bool:
        """Whether a text's vector means anything. To an English model, all Chinese looks alike."""
        if text.isascii() or "multilingual" in self.files.name.lower():
            return True
        return 4 * len(re.findall(_BEYOND_LATIN, text)) < sum(map(str.isalpha, text))

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector a row. A text's vector is the same whatever it is embedded with."""
        import numpy as np

        # With no texts, an empty one gives the result its width.
        means = np.array(self.run([(text,) for text in texts or [""]], self._mean), np.float32)
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)
        return means[: len(texts)]

    def _mean(self, states: NDArray[Any]) -> Any:
        if states.ndim != 2:
            raise ModelError(f"{self.files.name} is not an embedding model. Choose one that is, such as {DEFAULT}.")
        return states.mean(axis=0)


# An MCP server puts `shared_model.py` in its place.
make_embedder: Callable[[ModelFiles], Embedder] = Embedder


class Reranker(_Model):
    """A cross-encoder. It reads a query and a text together, which is slower than vectors, and sharper."""

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text. The default model's run from about -11, unrelated, to 11, a direct answer."""
        return self.run([(query, text) for text in texts], self._logit)

    def _logit(self, output: NDArray[Any]) -> float:
        if output.shape != (1,):
            raise ModelError(f"{self.files.name} is not a cross-encoder. Choose one that is, such as {CROSS_ENCODER}.")
        return float(output[0])


def find(name: str) -> ModelFiles | None:
    """The model in the folder `name`, or the cached hub model of that name. None unless every file is there."""
    try:
        folder = os.path.expanduser(name) if is_folder(name) else _snapshot(name)
        weights = best_weights(_listing(folder))
        config, tokenizer = os.path.join(folder, CONFIG), os.path.join(folder, TOKENIZER)
        if weights is None or not _has_content(config) or not _has_content(tokenizer):
            return None
        path = os.path.join(folder, *weights.split("/"))
        return ModelFiles(name=name, config=config, tokenizer=tokenizer, weights=path, fingerprint=_fingerprint(path))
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


def _download(name: str, progress: bool) -> ModelFiles:
    """The named model, fetching only the files that it needs. One that is on disk costs no request."""
    if found := find(name):
        return found
    if is_folder(name):
        raise ModelError(f"{name} does not hold a model. Name a folder with {_NEEDS}.")
    for switch in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
        if os.environ.get(switch, "").upper() in ("1", "ON", "YES", "TRUE"):
            raise ModelError(f"{name} is not downloaded and {switch} is set. Unset it, or name a model folder.")

    # The variable reaches the library's native downloader; the constant covers a library that is already imported.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import constants
    except ImportError as error:
        raise ModelError("Downloading a model needs huggingface_hub. Install it, or name a model folder.") from error
    constants.HF_HUB_DISABLE_TELEMETRY = True
    listed = _list_files(name)
    weights = best_weights(listed)
    if weights is None or CONFIG not in listed or TOKENIZER not in listed:
        raise ModelError(f"{name} cannot be used. Choose a model that has {_NEEDS}.")
    if progress:
        print(f"Downloading {name}, once. It runs on this machine.", file=sys.stderr)
    _download_file(name, CONFIG, progress=False)
    _download_file(name, TOKENIZER, progress=False)
    _download_file(name, weights, progress=progress)
    if found := find(name):
        return found
    raise ModelError(f"{name} is incomplete in {hub_cache()}. Delete its folder there and try again.")


def _list_files(name: str) -> list[str]:
    """Ask the hub once. Downloads retry for minutes, so this is also the test of whether there is a network."""
    import threading
    from concurrent.futures import Future

    from huggingface_hub import HfApi

    answer: Future[list[str]] = Future()

    def ask() -> None:
        try:
            answer.set_result([file.rfilename for file in HfApi().model_info(name, timeout=_PATIENCE).siblings or ()])
        except Exception as error:  # noqa: BLE001 - raised again by the thread that waits
            answer.set_exception(error)

    # A socket's timeout covers neither the name lookup nor the sum over a host's addresses; a thread's does.
    threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(_PATIENCE)
    except Exception as error:  # The HTTP library, and so its errors, differs between versions of huggingface_hub.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, ValueError) or status in (401, 403, 404):
            raise ModelError(f"The hub offers no model called {name}. Check the name, or your access.") from error
        raise ModelError(f"Cannot reach the hub to download {name}. Check the network and try again.") from error


def _download_file(name: str, path: str, *, progress: bool) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    hide = not progress and not are_progress_bars_disabled() and "HF_HUB_DISABLE_PROGRESS_BARS" not in os.environ
    if hide:
        disable_progress_bars()
    try:
        hf_hub_download(name, path, cache_dir=hub_cache())
    except Exception as error:
        raise ModelError(f"Cannot download {path} of {name} ({error}). Check the network and free space.") from error
    finally:
        if hide:
            enable_progress_bars()


def _runnable(files: ModelFiles) -> ModelFiles:
    """Where a model's ONNX graph is, or will be once it is converted."""
    if files.weights.endswith(".onnx"):
        return files
    fingerprint = f"{files.fingerprint}-r{_RECIPE}"
    weights = os.path.join(user_folders.cache(), "models", f"{fingerprint}.onnx")
    return files._replace(weights=weights, fingerprint=fingerprint)


def _converted_graph(files: ModelFiles) -> bytes:
    """The int8 graph, which is a quarter of the size and faster, unless its output strays from the exact one's."""
    import numpy as np
    from safetensors.numpy import load_file

    from memskill.adapters.bert import build

    with open(files.config, encoding="utf-8") as file:
        config = json.load(file)
    kind = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute")
    if kind != ("bert", "gelu", "absolute"):
        raise ModelError(f"{files.name} has no ONNX file and is not a plain BERT model. Choose one with an ONNX file.")
    tensors = load_file(files.weights)
    exact, small = (build(config, tensors, int8=int8) for int8 in (False, True))
    wanted, got = (
        np.array([out.mean(axis=0) for out in _Model(files, graph).run(_PROBES, lambda out: out)])
        for graph in (exact, small)
    )
    return small if np.linalg.norm(got - wanted) <= _TOLERANCE * np.linalg.norm(wanted) else exact

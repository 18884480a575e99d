"""Fetch a model from the Hugging Face hub, once."""

from __future__ import annotations

import os
import sys
import threading
from concurrent.futures import Future

from memskill.adapters.models.files import CONFIG, TOKENIZER, ModelFiles, best_weights, find, hub_cache, is_folder
from memskill.errors import ModelError

_PATIENCE = 5.0
_NEEDS = f"{CONFIG}, {TOKENIZER} and an ONNX or safetensors file"


def download(name: str, progress: bool) -> ModelFiles:
    """The named model, fetching only the files that it needs. One that is on disk costs no request."""
    if found := find(name):
        return found
    if is_folder(name):
        raise ModelError(f"{name} does not hold a model. Name a folder with {_NEEDS}.")
    for switch in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
        if os.environ.get(switch, "").upper() in ("1", "ON", "YES", "TRUE"):
            raise ModelError(f"{name} is not downloaded and {switch} is set. Unset it, or name a model folder.")

    _import_hub()
    listed = _list_files(name)
    weights = best_weights(listed)
    if weights is None or CONFIG not in listed or TOKENIZER not in listed:
        raise ModelError(f"{name} cannot be used. Choose a model that has {_NEEDS}.")
    if progress:
        print(f"Downloading {name}, once. It runs on this machine.", file=sys.stderr)
    _fetch(name, CONFIG, progress=False)
    _fetch(name, TOKENIZER, progress=False)
    _fetch(name, weights, progress=progress)
    if found := find(name):
        return found
    raise ModelError(f"{name} is incomplete in {hub_cache()}. Delete its folder there and try again.")


def _import_hub() -> None:
    # The variable reaches the library's native downloader; the constant covers a library that is already imported.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import constants
    except ImportError as error:
        raise ModelError("Downloading a model needs huggingface_hub. Install it, or name a model folder.") from error
    constants.HF_HUB_DISABLE_TELEMETRY = True


def _list_files(name: str) -> list[str]:
    """Ask the hub once. Downloads retry for minutes, so this is also the test of whether there is a network."""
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


def _fetch(name: str, path: str, *, progress: bool) -> None:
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

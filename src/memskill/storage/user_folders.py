"""The user's folders. They are worked out here, because a hook cannot afford a library."""

import os
import sys


def _of_user(kind: str, xdg: str, default: str, mac: str) -> str:
    if home := os.environ.get("MEMSKILL_HOME"):
        return os.path.join(os.path.abspath(os.path.expanduser(home)), kind)
    if os.path.isabs(chosen := os.environ.get(xdg, "")):
        return os.path.join(chosen, "memskill")
    if sys.platform == "win32":
        return os.path.join(os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local"), "memskill", kind)
    return os.path.expanduser(mac if sys.platform == "darwin" else f"{default}/memskill")


def data() -> str:
    return _of_user("data", "XDG_DATA_HOME", "~/.local/share", "~/Library/Application Support/memskill/data")


def config() -> str:
    return _of_user("config", "XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support/memskill/config")


def cache() -> str:
    return _of_user("cache", "XDG_CACHE_HOME", "~/.cache", "~/Library/Caches/memskill")

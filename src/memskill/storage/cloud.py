"""Placeholders: files whose bytes a cloud drive has taken off the disk. Opening one would wait for a download."""

from __future__ import annotations

import os
import sys

# As a reason why a file cannot be read.
WHY = "it is only in the cloud; download it, and have the drive keep this folder on the disk"
# Before macOS 14, iCloud puts `.Name.md.icloud` in the place of `Name.md`.
STUB = ".icloud"
# Whether `stat` can tell here, so that other systems need not ask for each file.
HAS_MARKS = sys.platform in ("darwin", "win32")

_DATALESS = 0x40000000
_OFFLINE, _RECALL_ON_OPEN, _RECALL_ON_ACCESS = 0x1000, 0x40000, 0x400000


def is_placeholder(found: os.stat_result) -> bool:
    attributes = getattr(found, "st_file_attributes", 0)
    return bool(
        getattr(found, "st_flags", 0) & _DATALESS or attributes & (_OFFLINE | _RECALL_ON_OPEN | _RECALL_ON_ACCESS)
    )


def stub_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}{STUB}")


def has_stub(path: str) -> bool:
    return os.path.exists(stub_of(path))


def is_away(path: str) -> bool:
    """Whether a file is a placeholder of either kind."""
    try:
        return is_placeholder(os.stat(path))
    except FileNotFoundError:
        return has_stub(path)
    except (OSError, ValueError):
        return False

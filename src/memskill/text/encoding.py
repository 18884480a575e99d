from __future__ import annotations

import re

_CONTROL = "\x1b\\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"


def printable(text: str) -> str:
    """With LF line ends, and without terminal colours or control characters."""
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROL, "", re.sub("\r\n?", "\n", text))

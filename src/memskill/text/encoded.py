"""Encoded data in a note: a drawing, or a pasted image. It says nothing to a reader, and stays in the file."""

from __future__ import annotations

import re

_LEAST = 120
_MARK = "[encoded data left out]"
# Excalidraw's and tldraw's plugins for Obsidian each keep a drawing in one fence.
_DRAWING = r"(?ms)^```(?:compressed-json|json !!!_START_OF_TLDRAW|json\s*\{\s*\"type\": ?\"excalidraw\").*?(?:^```|\Z)"
_IN_ADDRESS = r"(?<=;base64,)[\w+/=%-]{20,}"
# On one line, or wrapped as mail and certificates have it.
_RUN = r"(?a)(?<![\w+/-])(?:[\w+/]{60,}(?:\n+[ \t]*[\w+/]{60,})+(?:\n[ \t]*[\w+/]+(?==))?|[\w+/]{120,})=*"


def left_out(text: str) -> str:
    # Most texts have no word as long as a line of it, and are spared the patterns.
    if len(text) < _LEAST or not ("```" in text or max(map(len, text.split()), default=0) >= _LEAST // 2):
        return text
    text = re.sub(_IN_ADDRESS, _MARK, re.sub(_DRAWING, _MARK, text))
    return re.sub(_RUN, lambda run: _MARK if _is_mixed(run[0]) else run[0], text)


def _is_mixed(run: str) -> bool:
    """A list of checksums has one case, and a long path or name has few capitals."""
    return min(sum(map(str.isupper, run)), sum(map(str.islower, run))) > len(run) / 5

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
# One line of such a run, once each character that it may have is an `a`.
_LINE = b"a" * 60
_ALIKE = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+/", b"a" * 65)


def left_out(text: str) -> str:
    if len(text) < _LEAST:
        return text
    # The patterns are slow, and most texts have nothing that they need.
    has_address = ";base64," in text and ("```" in text or max(map(len, text.split())) >= len(_LINE))
    if "```json" in text or "```compressed-json" in text:
        text = re.sub(_DRAWING, _MARK, text)
    if has_address:
        text = re.sub(_IN_ADDRESS, _MARK, text)
    if _LINE not in text.encode("ascii", "replace").translate(_ALIKE):
        return text
    return re.sub(_RUN, lambda run: _MARK if _is_mixed(run[0]) else run[0], text)


def _is_mixed(run: str) -> bool:
    """A list of checksums has one case, and a long path or name has few capitals."""
    return min(sum(map(str.isupper, run)), sum(map(str.islower, run))) > len(run) / 5

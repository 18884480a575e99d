"""Bytes as text, and text less what a terminal left in it."""

from __future__ import annotations

import re

# What memory files, settings and transcripts may be in, beside UTF-8. Among more, a short text is often misread.
USUAL = ("utf_16", "cp1252")
_CONTROL = "\x1b\\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"


def decode(data: bytes, encodings: tuple[str, ...] = USUAL) -> tuple[str, str]:
    """The text, less its byte order mark, and its encoding: UTF-8, or the likeliest of `encodings`.

    Where none fits, each byte that is not UTF-8 becomes a lone surrogate, which `surrogateescape` turns back.
    """
    try:
        return data.decode("utf-8-sig"), "utf_8"
    except UnicodeDecodeError:
        # Only now, since importing it takes longer than all the rest of a hook.
        from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=list(encodings), threshold=float("inf")).best()
    if match is None:
        return data.decode("utf-8-sig", "surrogateescape"), "utf_8"
    return str(match), match.encoding


def printable(text: str) -> str:
    """With LF line ends, and without terminal colours or control characters."""
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROL, "", re.sub("\r\n?", "\n", text))

"""A message as plain text: less what is private, cut to size, and as sentences."""

from __future__ import annotations

import re

from memskill import limits

_CONTROL = "\x1b\\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"


def plain(text: str) -> str:
    """With LF line ends, and without terminal colours or control characters."""
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROL, "", re.sub("\r\n?", "\n", text))


def public(text: str) -> str:
    """An unclosed `<private>` hides all that follows."""
    if "<" not in text:
        return text
    kept, depth = [], 0
    for number, part in enumerate(re.split(r"(?i)(</?private>)", text)):
        if number % 2:
            depth = max(0, depth + (-1 if part[1] == "/" else 1))
        elif not depth:
            kept.append(part)
    return "".join(kept)


def abridged(text: str) -> str:
    """The start and end of a huge message, which is where people say what they want done with what they paste."""
    if len(text) <= limits.PROMPT:
        return text
    head, tail = text[: limits.PROMPT // 2], text[-limits.PROMPT // 2 :]
    # Part of a word could be part of a secret, which would no longer be known for one.
    return re.sub("^[!-~]*", "", head[::-1])[::-1] + "[…]" + re.sub("^[!-~]*", "", tail)


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+|(?<=[。！？])|\n", text)
    return [part.strip() for part in parts if part.strip()]

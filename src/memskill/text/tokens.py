"""How many tokens a text takes. Each model counts differently, so this errs on the high side."""

import re

_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|[0-9]{1,2}|\n| {2,8}|[!-/:-@\[-`{-~\t]")


def count(text: str) -> int:
    beyond_ascii = len(text.encode("utf-8", "replace")) - len(text.encode("ascii", "ignore"))
    # Two tokens for a Chinese or Japanese character, and more for an emoji.
    return max(len(_PIECE.findall(text)), len(text) * 2 // 7) + (beyond_ascii * 2 + 2) // 3
